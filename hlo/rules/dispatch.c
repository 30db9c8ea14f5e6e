/* Applies an op's rule: to infer its shape, to verify it, or to give its sizes as terms. */
#include "hlo/rules/rules.h"

static void (*const rules[OPCODE_COUNT])(shape_query *) = {
#define OP(id, name, arity, callees, kinds, flags, rule, ...) rule##_rule,
#include "hlo/ops.def"
};

/* What the op's row in the table says, which its rule then takes for granted. */
static void check_row(const shape_query *q) {
  const hlo_op *op = q->op;
  const op_info *row = op_row(op);
  if (row->arity != ANY_COUNT) check_operand_count(q, (size_t)row->arity);
  CHECK(q, row->callee_count == ANY_COUNT || op->callee_count == (size_t)row->callee_count,
        "it calls %d computation%s, not %zu", row->callee_count, row->callee_count == 1 ? "" : "s",
        op->callee_count);
  for (size_t i = 0; op_has_size_rule(op) && i < op->operand_count; i++)
    CHECK(q, shape_is_array(operand_shape(op, i)), "operand %zu must be an array", i);
  if (!row->kinds) return;
  CHECK(q, op->operand_count > 0, "it needs an operand");
  CHECK(q, type_is(operand_shape(op, 0)->type, row->kinds), "it is not defined on %s",
        type_name(operand_shape(op, 0)->type));
}

static void apply_rule(shape_query *q) {
  const hlo_op *op = q->op;
  check_row(q);
  if (op_has_size_rule(op)) {
    q->dims = arena_allocate_uninitialized(scratch(), op->operand_count, sizeof *q->dims);
    for (size_t i = 0; i < op->operand_count; i++) {
      int rank = input(q, i)->rank;
      q->dims[i] = arena_allocate_uninitialized(scratch(), (size_t)rank, sizeof **q->dims);
      for (int d = 0; d < rank; d++) {
        dim size = dim_of_operand(q, i, d);
        q->dims[i][d] = (operand_dim){NULL, size, !size.is_dynamic, size.bound};
      }
    }
  }
  *q->out = shape_scalar(HLO_NO_TYPE);
  rules[op->opcode](q);
}

/* Leaves the result in `out` if it is a new array, so that the verifier need not keep one. */
static const hlo_shape *infer(arena *memory, const hlo_op *op, hlo_shape *out) {
  shape_query q = {.op = op, .out = out, .memory = memory};
  apply_rule(&q);
  if (q.whole) return q.whole;
  shape_check(out);
  return out;
}

const hlo_shape *shape_infer(arena *memory, const hlo_op *op) {
  hlo_shape out;
  const hlo_shape *shape = infer(memory, op, &out);
  /* The declared shape may be on the caller's stack. */
  if (shape != &out) return shape == op->shape ? shape_keep(memory, *shape) : shape;
  for (size_t i = 0; i < op->operand_count && i < 2; i++)
    if (!operand_shape(op, i)->layout && shape_equal(operand_shape(op, i), &out))
      return operand_shape(op, i);
  return shape_keep(memory, out);
}

static void verify_shape(const shape_query *q, const hlo_shape *shape) {
  for (size_t i = 0; i < shape->count; i++) verify_shape(q, shape->elements[i]);
  shape_check(shape);
  if (!shape->layout || !shape_is_array(shape)) return;
  int_list order = shape->layout->minor_to_major;
  CHECK(q, order.count == (size_t)shape->rank, "the layout %s does not fit %s",
        int_list_string(order), shape_string(shape));
  check_dimensions(q, "layout", order, shape->rank, 0);
}

void op_verify(const hlo_op *op) {
  arena_mark mark = arena_position(scratch());
  shape_query q = {.op = op};
  hlo_shape out;
  verify_shape(&q, declared_result(&q));
  const hlo_shape *inferred = infer(scratch(), op, &out);
  CHECK(&q, shape_compatible(inferred, op->shape), "its result is %s, but is declared as %s",
        shape_string(inferred), shape_string(op->shape));
  arena_rewind(scratch(), mark);
}

const size_rule *size_rule_of(const hlo_op *op, const size_question *question) {
  size_rule *rule = NEW(scratch(), size_rule);
  hlo_shape out;
  shape_query q = {.op = op,
                   .is_verified = !question->is_draft,
                   .out = &out,
                   .memory = scratch(),
                   .rule = rule,
                   .question = question,
                   .checks =
                       op->size_checks > question->checks ? op->size_checks : question->checks};
  apply_rule(&q);
  rule->reads = NEW_ARRAY(scratch(), const size_read *, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) {
    size_read *reads = NEW_ARRAY(scratch(), size_read, (size_t)input(&q, i)->rank);
    for (int d = 0; d < input(&q, i)->rank; d++) {
      dim size = read_size(&q, i, d);
      reads[d] = (size_read){size.term, size.bound};
    }
    rule->reads[i] = reads;
  }
  return rule;
}
