/* Shape rules of tuples, calls and control flow. These ops pass sizes along with their values, so
 * their rules see declared shapes only, and read them from the op. */
#include "hlo/rules/rules.h"

static const hlo_shape **operand_shapes(const shape_query *q) {
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, q->op->operand_count);
  for (size_t i = 0; i < q->op->operand_count; i++) shapes[i] = operand_shape(q->op, i);
  return shapes;
}

/* One of two compatible shapes, made dynamic wherever either is. */
static const hlo_shape *either_shape(arena *memory, const hlo_shape *a, const hlo_shape *b) {
  if (shape_equal(a, b)) return a;
  hlo_shape merged = *a;
  merged.dynamic |= b->dynamic;
  if (!shape_is_tuple(a)) return shape_keep(memory, merged);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, a->count);
  for (size_t i = 0; i < a->count; i++)
    elements[i] = either_shape(memory, a->elements[i], b->elements[i]);
  return shape_tuple(memory, elements, a->count);
}

void declared_rule(shape_query *q) { q->whole = declared_result(q); }
void identity_rule(shape_query *q) { q->whole = operand_shape(q->op, 0); }

void custom_call_rule(shape_query *q) {
  CHECK(q, q->op->custom.target, "it needs a custom_call_target");
  declared_rule(q);
}

void constant_rule(shape_query *q) {
  const hlo_literal *value = q->op->literal;
  q->whole = value && !q->op->shape ? &value->shape : declared_result(q);
  /* Text has no way to write a constant that is shorter than its bounds. */
  CHECK(q, !value || shape_compatible(&value->shape, q->whole),
        "its value is %s, but it is declared as %s", shape_string(&value->shape),
        shape_string(q->whole));
}

void tuple_rule(shape_query *q) {
  q->whole = shape_tuple(q->memory, operand_shapes(q), q->op->operand_count);
}

void get_tuple_element_rule(shape_query *q) {
  const hlo_shape *tuple = operand_shape(q->op, 0);
  int64_t index = q->op->tuple_index;
  CHECK(q, shape_is_tuple(tuple), "its operand must be a tuple");
  CHECK(q, index >= 0 && (size_t)index < tuple->count, "the tuple has no element %" PRId64, index);
  q->whole = tuple->elements[index];
}

void call_rule(shape_query *q) {
  check_callee(q, 0, operand_shapes(q), q->op->operand_count, NULL);
  q->whole = q->op->callees[0]->root->shape;
}

void conditional_rule(shape_query *q) {
  const hlo_op *op = q->op;
  const hlo_shape *selector = operand_shape(op, 0);
  CHECK(q, selector->rank == 0 && (selector->type == HLO_PRED || selector->type == HLO_S32),
        "its first operand must be pred[] or s32[]");
  CHECK(q, selector->type == HLO_PRED ? op->callee_count == 2 : op->callee_count >= 1,
        "it cannot have %zu branches", op->callee_count);
  check_operand_count(q, 1 + op->callee_count);
  q->whole = op->callees[0]->root->shape;
  for (size_t i = 0; i < op->callee_count; i++) {
    check_callee(q, i, &op->operands[1 + i]->shape, 1, q->whole);
    q->whole = either_shape(q->memory, q->whole, op->callees[i]->root->shape);
  }
}

void while_loop_rule(shape_query *q) {
  const hlo_shape *state = operand_shape(q->op, 0);
  check_callee(q, 0, &state, 1, &(hlo_shape){.type = HLO_PRED});
  check_callee(q, 1, &state, 1, state);
  q->whole = either_shape(q->memory, state, q->op->callees[1]->root->shape);
}

static void append_like(hlo_shape *to, const hlo_shape *from, int64_t dimension) {
  shape_append(to, from->dims[dimension], dim_is_dynamic(from, dimension));
}

static const hlo_shape *without_dimension(const hlo_shape *shape, int64_t dimension) {
  hlo_shape rest = shape_scalar(shape->type);
  for (int d = 0; d < shape->rank; d++)
    if (d != dimension) append_like(&rest, shape, d);
  return shape_keep(scratch(), rest);
}

static const hlo_shape *stack_like(const shape_query *q, const hlo_shape *step, int64_t dimension) {
  CHECK(q, shape_is_array(step) && dimension <= step->rank,
        "its output %s cannot be stacked along dimension %" PRId64, shape_string(step), dimension);
  hlo_shape stacked = shape_scalar(step->type);
  for (int d = 0; d <= step->rank; d++) {
    if (d == dimension) append_like(&stacked, operand_shape(q->op, 0), d);
    if (d < step->rank) append_like(&stacked, step, d);
  }
  shape_check(&stacked);
  return shape_keep(q->memory, stacked);
}

/* Inputs then carries; the callee maps one slice of each input, and the carries, to one slice of
 * each output, and the next carries. */
void scan_rule(shape_query *q) {
  const hlo_op *op = q->op;
  CHECK(q, op->scan.carry_count >= 0 && (size_t)op->scan.carry_count < op->operand_count,
        "it needs an input beside its carries");
  size_t carries = (size_t)op->scan.carry_count, inputs = op->operand_count - carries;
  const hlo_shape **parameters = operand_shapes(q);
  for (size_t i = 0; i < inputs; i++) {
    int64_t d = sole_dimension(q, parameters[i]->rank);
    CHECK(q, parameters[i]->dims[d] == input(q, 0)->dims[d], "its inputs differ in length");
    parameters[i] = without_dimension(parameters[i], d);
  }
  check_callee(q, 0, parameters, op->operand_count, NULL);

  const hlo_shape *step = op->callees[0]->root->shape;
  size_t count = shape_is_tuple(step) ? step->count : 1;
  CHECK(q, count >= carries, "%s must return every carry", op->callees[0]->name);
  const hlo_shape **results =
      arena_copy(scratch(), shape_is_tuple(step) ? step->elements : &step, count, sizeof(void *));
  for (size_t i = 0; i < count - carries; i++)
    results[i] = stack_like(q, results[i], op->dimensions.at[0]);
  for (size_t i = 0; i < carries; i++)
    CHECK(q, shape_compatible(results[count - carries + i], parameters[inputs + i]),
          "%s changes the shape of carry %zu", op->callees[0]->name, i);
  q->whole = shape_is_tuple(step) ? shape_tuple(q->memory, results, count) : results[0];
}
