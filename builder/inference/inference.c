/* The questions that can be asked, and the memory of what has been found. */
#include "builder/inference/facts.h"

static inference *inference_with(arena *memory, int64_t detail, int64_t cells) {
  enum { FIRST_STEPS = 1 << 14 };
  inference *known = NEW(memory, inference);
  known->memory = known->ring.memory = memory;
  known->ring.polynomials.memory = known->ring.functions.memory = memory;
  known->of_op.memory = known->computations.memory = memory;
  known->steps = FIRST_STEPS;
  known->detail = detail;
  known->cells = cells;
  return known;
}

inference *inference_new(arena *memory) { return inference_with(memory, 256, 1 << 20); }
inference *inference_new_thorough(arena *memory) {
  return inference_with(memory, 1 << 20, 1 << 23);
}

static void learn(inference *known, const hlo_op *op) {
  enum { STEPS_PER_OP = 16, CELLS_PER_OP = 64 };
  const facts **operands = NEW_ARRAY(known->memory, const facts *, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++)
    operands[i] = map_get_pointer(&known->of_op, op->operands[i]);
  known->steps += STEPS_PER_OP;
  known->cells += CELLS_PER_OP;
  const facts *found = infer_op(known, op, operands);
  *map_pointer_slot(&known->of_op, op) = (void *)found;
}

/* Learns an op after its operands, with a stack of its own, since chains of ops can be long. */
static const facts *facts_of(inference *known, const hlo_op *wanted) {
  struct visit {
    const hlo_op *op;
    size_t next;
  };
  arena_mark mark = arena_position(scratch());
  VECTOR(struct visit) stack = {0};
  if (!map_get_pointer(&known->of_op, wanted)) PUSH(scratch(), stack, (struct visit){wanted, 0});
  while (stack.count) {
    struct visit *top = &stack.at[stack.count - 1];
    if (top->next == top->op->operand_count) {
      learn(known, top->op);
      stack.count--;
      continue;
    }
    const hlo_op *operand = top->op->operands[top->next++];
    if (!map_get_pointer(&known->of_op, operand))
      PUSH(scratch(), stack, (struct visit){operand, 0});
  }
  arena_rewind(scratch(), mark);
  return map_get_pointer(&known->of_op, wanted);
}

static int_range range_of(cell value) {
  return (int_range){(int64_t)wide_min(value.range.lower, INT64_MAX),
                     (int64_t)wide_min(value.range.upper, INT64_MAX)};
}

int_range inference_element(inference *known, const hlo_op *op, int64_t position) {
  return range_of(facts_cell(facts_of(known, op), position));
}

int_range inference_size(inference *known, const hlo_op *op, int dimension) {
  return range_of(facts_size(facts_of(known, op), dimension));
}

bool inference_size_is(inference *known, const hlo_op *array, int dimension, const hlo_op *sizes,
                       int64_t position) {
  cell size = facts_size(facts_of(known, array), dimension);
  return cell_same(&known->ring, size, facts_cell(facts_of(known, sizes), position));
}

bool inference_same_size(inference *known, const hlo_op *a, int a_dimension, const hlo_op *b,
                         int b_dimension) {
  if (a == b && a_dimension == b_dimension) return true;
  cell size = facts_size(facts_of(known, a), a_dimension);
  return cell_same(&known->ring, size, facts_size(facts_of(known, b), b_dimension));
}

bool inference_is_at_most(inference *known, const hlo_op *a, const hlo_op *b) {
  cell low = facts_of(known, a)->all;
  return cell_excess(&known->ring, low, facts_of(known, b)->all).upper <= 0;
}

static bool hides_marks(const facts *value, const hlo_shape *declared) {
  for (size_t i = 0; i < declared->count; i++)
    if (hides_marks(value->elements[i], declared->elements[i])) return true;
  for (int d = 0; d < declared->rank; d++)
    if (!dim_is_dynamic(declared, d) && facts_size(value, d).range.lower < declared->dims[d])
      return true;
  return false;
}

bool inference_hides_marks(inference *known, const hlo_op *op) {
  return hides_marks(facts_of(known, op), op->shape);
}

static const facts **facts_of_operands(inference *known, const hlo_op *op) {
  const facts **operands = NEW_ARRAY(scratch(), const facts *, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) operands[i] = facts_of(known, op->operands[i]);
  return operands;
}

const size_rule *inference_size_rule(inference *known, const hlo_op *op) {
  return size_rule_given(op, facts_of_operands(known, op));
}

const bool *inference_proofs(inference *known, const hlo_op *op, const size_rule *rule) {
  return prove_requirements(known, rule, facts_of_operands(known, op));
}

hlo_literal *inference_constant(inference *known, const hlo_op *op) {
  enum { LARGEST_CONSTANT = 1 << 20 };
  return facts_literal(facts_of(known, op), LARGEST_CONSTANT);
}

int_range inference_trip_count(inference *known, const hlo_op *loop, uint32_t *steady) {
  cell trips;
  known->steps += steps_for_loop(loop);
  infer_loop(known, loop, facts_of(known, loop->operands[0]), &trips, steady);
  return range_of(trips);
}

/* An assumption about a tuple's element also holds for whatever else reads that element. The tuple
 * is copied only once, so that assuming something of each element takes linear time. */
static void assume(inference *known, const hlo_op *op, const facts *assumed) {
  *map_pointer_slot(&known->of_op, op) = (void *)assumed;
  if (op->opcode != OP_GET_TUPLE_ELEMENT) return;
  const hlo_op *whole = op->operands[0];
  const facts *tuple = facts_of(known, whole);
  if (tuple->assumed_of != whole) {
    facts *own = facts_new(known, tuple->shape, NULL, (cell){0});
    own->elements = arena_copy(known->memory, tuple->elements, tuple->shape->count, sizeof(void *));
    own->assumed_of = whole;
    tuple = own;
  }
  tuple->elements[op->tuple_index] = assumed;
  assume(known, whole, tuple);
}

/* `target` with the sizes of `source`, and with what holds of all its elements if `values_too`. */
static const facts *like(inference *known, const facts *target, const facts *source,
                         bool values_too) {
  const hlo_shape *shape = target->shape;
  if (values_too && shape_compatible(shape, source->shape)) return source;
  if (shape->rank != source->shape->rank || shape->count != source->shape->count) return target;
  if (!shape_is_array(shape)) {
    const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = like(known, target->elements[i], source->elements[i], values_too);
    return facts_of_tuple(known, shape, elements);
  }
  cell *sizes = NEW_ARRAY(known->memory, cell, shape->rank);
  for (int d = 0; d < shape->rank; d++)
    sizes[d] = size_from_operand(known, facts_size(source, d), shape->dims[d]);
  cell all = values_too && shape->type == source->shape->type ? source->all : target->all;
  return facts_finish(known, facts_new(known, shape, sizes, all), NULL);
}

void inference_assume_equal(inference *known, const hlo_op *op, const hlo_op *source) {
  const facts *target = facts_of(known, op);
  assume(known, op, like(known, target, facts_of(known, source), true));
}

void inference_assume_sizes(inference *known, const hlo_op *op, const hlo_op *source) {
  const facts *target = facts_of(known, op);
  assume(known, op, like(known, target, facts_of(known, source), false));
}

void inference_assume_range(inference *known, const hlo_op *op, int_range range) {
  const facts *target = facts_of(known, op);
  interval allowed = {range.lower, range.upper == INT64_MAX ? WIDE_LIMIT : range.upper};
  cell all = cell_of_range(interval_meet(allowed, target->all.range));
  assume(known, op, facts_finish(known, facts_new(known, op->shape, target->sizes, all), NULL));
}

void inference_assume_length(inference *known, const hlo_op *op, int dimension, int64_t least) {
  const facts *target = facts_of(known, op);
  cell *sizes = NEW_ARRAY(known->memory, cell, op->shape->rank);
  for (int d = 0; d < op->shape->rank; d++) sizes[d] = facts_size(target, d);
  interval allowed = interval_meet(sizes[dimension].range, (interval){least, WIDE_LIMIT});
  sizes[dimension] = cell_named(&known->ring, cell_of_range(allowed));
  assume(known, op, facts_finish(known, facts_new(known, op->shape, sizes, target->all), NULL));
}

static hlo_literal *answer(const facts *value, inference_question question) {
  hlo_shape shape = *value->shape;
  if (shape_is_tuple(&shape)) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, shape.count);
    for (size_t i = 0; i < shape.count; i++) elements[i] = answer(value->elements[i], question);
    return literal_tuple(elements, shape.count);
  }
  hlo_type type = shape.type;
  if (!shape_is_array(&shape)) return literal_new(&shape);
  if (question == ASK_IS_DYNAMIC) shape.type = HLO_PRED;
  hlo_literal *answers = literal_zeros(&shape);
  for (int64_t i = 0, count = shape_element_count(&shape); i < count; i++) {
    cell element = facts_cell(value, i);
    if (question == ASK_IS_DYNAMIC)
      literal_set(answers, i, (scalar){.u = !element.is_constant});
    else if (question != ASK_CONSTANT || element.is_constant)
      literal_set(answers, i, (question == ASK_UPPER ? cell_upper : cell_lower)(type, element));
  }
  return answers;
}

hlo_literal *inference_answer(inference *known, const hlo_op *op, inference_question question) {
  return answer(facts_of(known, op), question);
}
