/* From what is known of an op's operands to what is known of its value. */
#include "builder/inference/facts.h"
#include "interp/custom_calls/custom_call.h"
#include "interp/reference/reference.h"

hlo_literal *try_evaluate(const hlo_op *op, hlo_literal *const *operands, int64_t work_limit) {
  run_context run = {.work_limit = work_limit};
  hlo_literal *volatile value = NULL;
  trap attempt;
  TRY (attempt) value = hlo_literal_retain(reference_evaluate(&run, op, operands));
  hlo_error *error = trap_end(&attempt);
  if (hlo_error_code(error) == HLO_OUT_OF_MEMORY) raise_error(error);
  hlo_error_free(error);
  return value ? literal_adopt(value) : NULL;
}

/* Whether an op gives the same value on every run, and on every device. */
static bool is_foldable(inference *known, const hlo_op *op);

bool meet_computation(inference *known, const hlo_computation *computation) {
  enum { STEPS_PER_OP = 48 };
  static const bool answers[] = {false, true};
  const bool *answer = map_get_pointer(&known->computations, computation);
  if (answer) return *answer;
  bool foldable = true;
  for (size_t i = 0; i < computation->op_count; i++)
    foldable &= is_foldable(known, computation->ops[i]);
  *map_pointer_slot(&known->computations, computation) = (void *)&answers[foldable];
  known->steps += STEPS_PER_OP * (int64_t)computation->op_count;
  return foldable;
}

static bool is_foldable(inference *known, const hlo_op *op) {
  bool foldable = !(op_row(op)->flags & (SIDE_EFFECT | COLLECTIVE)) &&
                  op->opcode != OP_CUSTOM_CALL && op->opcode != OP_REPLICA_ID &&
                  op->opcode != OP_PARTITION_ID;
  for (size_t i = 0; i < op->callee_count; i++) foldable &= meet_computation(known, op->callees[i]);
  return foldable;
}

/* The elements in a shape, counted no further than MAX_ELEMENTS. */
static int64_t total_elements(const hlo_shape *shape) {
  int64_t total = shape_is_array(shape) ? shape_element_count(shape) : 0;
  for (size_t i = 0; i < shape->count && total < MAX_ELEMENTS; i++)
    total += total_elements(shape->elements[i]);
  return total;
}

/* The value of an op whose operands are all known, if it is cheap enough to compute; else NULL. */
static const facts *fold(inference *known, const hlo_op *op, const facts *const *in) {
  enum { WORK_PER_CELL = 64, LEAST_WORK = 1 << 16 };
  int64_t limit = known->detail, cost = total_elements(op->shape);
  for (size_t i = 0; i < op->operand_count; i++) {
    if (shape_is_array(in[i]->shape) && !facts_are_detailed(in[i]) && !in[i]->all.is_constant)
      return NULL;
    if (in[i]->constant && shape_element_count(in[i]->shape) > limit)
      limit = shape_element_count(in[i]->shape);
  }
  if (cost > limit || known->cells <= 0 || !is_foldable(known, op)) return NULL;
  arena_mark mark = arena_position(scratch());
  hlo_literal **operands = NEW_ARRAY(scratch(), hlo_literal *, op->operand_count), *value = NULL;
  size_t count = 0;
  for (; count < op->operand_count; count++) {
    operands[count] = facts_literal(in[count], limit);
    if (!operands[count]) break;
    cost += total_elements(&operands[count]->shape);
  }
  if (op->opcode == OP_WHILE) cost += LEAST_WORK / WORK_PER_CELL;
  if (count == op->operand_count && afford(known, cost / 4))
    value = try_evaluate(op, operands, LEAST_WORK + WORK_PER_CELL * cost);
  const facts *folded = value ? facts_of_literal(known, op->shape, value) : NULL;
  arena_rewind(scratch(), mark);
  return folded;
}

/* Whether a size of 1 may be repeated to meet the result's, so that positions do not line up. */
static bool may_be_repeated(inference *known, const facts *operand, const facts *result) {
  for (int d = 0; d < operand->shape->rank; d++) {
    cell own = facts_size(operand, d), tied = facts_size(result, d);
    if (interval_has(own.range, 1) && tied.range.upper > 1 && !cell_same(&known->ring, own, tied))
      return true;
  }
  return false;
}

static const facts *infer_elementwise(inference *known, const hlo_op *op, const facts *const *in,
                                      const cell *sizes) {
  facts *result = facts_new(known, op->shape, sizes, (cell){0});
  int64_t count = shape_element_count(op->shape);
  const facts *source = NULL;
  cell operands[3] = {0};
  bool lines_up[3] = {0}, all_equal = true;
  for (size_t k = 0; k < op->operand_count; k++) {
    operands[k] = in[k]->all;
    all_equal &= operands[k].form || operands[k].is_constant;
    lines_up[k] =
        in[k]->shape->rank && facts_are_detailed(in[k]) && !may_be_repeated(known, in[k], result);
    if (lines_up[k]) source = in[k];
  }
  result->all = cell_apply(&known->ring, op, operands);
  if (!all_equal) result->all = cell_without_form(result->all);
  cell *cells = source ? facts_new_cells(known, op->shape, source) : NULL;
  for (int64_t i = 0; cells && i < count; i++) {
    for (size_t k = 0; k < op->operand_count; k++) {
      if (lines_up[k]) operands[k] = facts_cell(in[k], i);
      if (count > SYMBOLIC_ELEMENTS) operands[k] = cell_without_form(operands[k]);
    }
    cells[i] = cell_apply(&known->ring, op, operands);
  }
  return facts_finish(known, result, cells);
}

/* Its literal is the bound, or a tuple that starts with it. A run checks nothing else in that. */
static const facts *infer_set_bound(inference *known, const hlo_op *op, const facts *operand) {
  const hlo_literal *bound = op->custom.literal;
  hlo_type type = op->shape->type;
  int64_t count = shape_element_count(op->shape);
  if (bound && bound->shape.count) bound = bound->elements[0];
  if (!bound || !type_is(type, KINDS_INTEGER) || !type_is(bound->shape.type, KINDS_INTEGER))
    return operand;
  int64_t given = shape_element_count(&bound->shape);
  cell *cells = given == 1 || (given == count && !operand->sizes)
                    ? facts_new_cells(known, op->shape, operand)
                    : NULL;
  for (int64_t i = 0; cells && i < count; i++) {
    wide most = cell_of_scalar(bound->shape.type, literal_get(bound, i % given)).range.upper;
    cells[i] = cell_restricted(&known->ring, facts_cell(operand, i),
                               interval_meet((interval){-WIDE_LIMIT, most}, type_range(type)));
  }
  return cells
             ? facts_finish(known, facts_new(known, op->shape, operand->sizes, operand->all), cells)
             : operand;
}

static const facts *infer_pad_to_static(inference *known, const hlo_op *op, const facts *operand) {
  const hlo_shape *shape = op->shape;
  if (!shape_is_array(operand->shape) || shape->count != 1 + (size_t)operand->shape->rank ||
      !shape_compatible(shape->elements[0], operand->shape))
    return NULL;
  const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
  elements[0] = facts_resized(known, operand, shape->elements[0], NULL);
  for (size_t i = 1; i < shape->count; i++) {
    if (shape->elements[i]->type != HLO_S32 || shape->elements[i]->rank) return NULL;
    elements[i] = facts_of_scalar(known, shape->elements[i], facts_size(operand, (int64_t)i - 1));
  }
  return facts_of_tuple(known, shape, elements);
}

static const facts *infer_slice_to_dynamic(inference *known, const hlo_op *op,
                                           const facts *const *in) {
  if (op->operand_count != 1 + (size_t)op->shape->rank) return NULL;
  cell *sizes = NEW_ARRAY(known->memory, cell, op->shape->rank);
  for (int d = 0; d < op->shape->rank; d++) {
    if (!type_is(in[1 + d]->shape->type, KINDS_INTEGER)) return NULL;
    sizes[d] = size_from_operand(known, in[1 + d]->all, op->shape->dims[d]);
  }
  return facts_resized(known, in[0], op->shape, sizes);
}

/* The verifier does not know these targets, so their shapes are checked here. */
static const facts *infer_custom_call(inference *known, const hlo_op *op, const facts *const *in) {
  if (op->operand_count == 0) return NULL;
  if (op_target(op) == TARGET_PAD_TO_STATIC) return infer_pad_to_static(known, op, in[0]);
  if (!shape_compatible(in[0]->shape, op->shape)) return NULL;
  if (custom_call_is_identity(op, NULL)) return in[0];
  if (!shape_is_array(op->shape)) return NULL;
  if (op_target(op) == TARGET_SET_BOUND) return infer_set_bound(known, op, in[0]);
  return op_target(op) == TARGET_SLICE_TO_DYNAMIC ? infer_slice_to_dynamic(known, op, in) : NULL;
}

static const facts *infer_conditional(inference *known, const hlo_op *op, const facts *const *in) {
  interval selector = in[0]->all.range;
  wide last = (wide)op->callee_count - 1;
  if (in[0]->shape->type == HLO_PRED) selector = (interval){1 - selector.upper, 1 - selector.lower};
  const facts *any = NULL;
  for (size_t i = 0; i < op->callee_count; i++) {
    bool by_default = (wide)i == last && (selector.lower < 0 || selector.upper > last);
    if (!interval_has(selector, (wide)i) && !by_default) continue;
    const facts *branch = infer_call(known, op->callees[i], &in[1 + i]);
    any = any ? facts_join(known, any, branch) : branch;
  }
  return any;
}

/* From the lower limit to short of the upper one; an empty range gives the lower. */
static cell uniform_draw(hlo_type type, cell low, cell high) {
  if (type_is(type, KINDS_BITS))
    return cell_of_range(
        (interval){low.range.lower, wide_max(low.range.upper, high.range.upper - 1)});
  if (low.is_constant && low.may_be_nan) return cell_unknown(type);
  return (cell){.low = low.low,
                .high = high.high > low.high ? high.high : low.high,
                .may_be_nan = low.may_be_nan};
}

static const facts *infer_array_op(inference *known, const hlo_op *op, const facts *const *in) {
  hlo_type type = op->shape->type;
  if (op->opcode == OP_GET_DIMENSION_SIZE)
    return facts_of_scalar(known, op->shape, facts_size(in[0], op->dimensions.at[0]));
  bool is_elementwise = op_row(op)->flags & ELEMENTWISE && op->opcode != OP_MAP;
  /* Operands that are the same throughout are cheaper to reason about than to fold. */
  bool is_uniform = is_elementwise || op->opcode == OP_BROADCAST;
  for (size_t i = 0; i < op->operand_count; i++) is_uniform &= !facts_are_detailed(in[i]);
  const facts *result = is_uniform ? NULL : fold(known, op, in);
  if (result) return result;

  const cell *sizes = infer_sizes(known, op, in);
  if (is_elementwise) return infer_elementwise(known, op, in, sizes);
  if (op->opcode == OP_BITCAST_CONVERT && type_is(type, KINDS_INTEGER) &&
      type_is(in[0]->shape->type, KINDS_INTEGER) && in[0]->shape->rank == op->shape->rank) {
    hlo_op convert = *op;
    convert.opcode = OP_CONVERT;
    return infer_elementwise(known, &convert, in, sizes);
  }
  result = infer_movement(known, op, in, sizes);
  if (!result) result = infer_reduction(known, op, in, sizes);
  if (result || shape_is_tuple(op->shape)) return result;
  cell all = cell_unknown(type);
  if (op->opcode == OP_IOTA && type_is(type, KINDS_INTEGER))
    all = cell_wrapped(&known->ring, type,
                       (interval){0, wide_max(op->shape->dims[op->dimensions.at[0]] - 1, 0)}, NULL);
  if (op->opcode == OP_RNG && op->distribution == DISTRIBUTION_UNIFORM)
    all = uniform_draw(type, in[0]->all, in[1]->all);
  return facts_finish(known, facts_new(known, op->shape, sizes, all), NULL);
}

static const facts *infer_by_rule(inference *known, const hlo_op *op, const facts *const *in) {
  if (op_has_size_rule(op)) return infer_array_op(known, op, in);
  if (op_row(op)->flags & IDENTITY) return in[0];
  switch (op->opcode) {
  case OP_CONSTANT: return op->literal ? facts_of_literal(known, op->shape, op->literal) : NULL;
  case OP_TUPLE:
    return facts_of_tuple(known, op->shape,
                          arena_copy(known->memory, in, op->operand_count, sizeof(void *)));
  case OP_GET_TUPLE_ELEMENT: return in[0]->elements[op->tuple_index];
  case OP_CALL:
  case OP_FUSION: return infer_call(known, op->callees[0], in);
  case OP_CONDITIONAL: return infer_conditional(known, op, in);
  case OP_CUSTOM_CALL: return infer_custom_call(known, op, in);
  case OP_WHILE: {
    cell trips;
    const facts *folded = fold(known, op, in);
    return folded ? folded : infer_loop(known, op, in[0], &trips, NULL);
  }
  default: return NULL;
  }
}

static bool any_may_be_short(const facts *const *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (facts_may_be_short(values[i])) return true;
  return false;
}

const facts *infer_op(inference *known, const hlo_op *op, const facts *const *in) {
  const facts *result = infer_by_rule(known, op, in);
  if (result) return result;
  /* A scan's body may set sizes that its shape does not declare. */
  return facts_unknown(known, op->shape,
                       op->callee_count || any_may_be_short(in, op->operand_count));
}

const facts *infer_call(inference *known, const hlo_computation *callee, const facts *const *in) {
  meet_computation(known, callee);
  if (known->steps < (int64_t)callee->op_count)
    return facts_unknown(known, callee->root->shape, true);
  known->steps -= (int64_t)callee->op_count;
  arena_mark mark = arena_position(scratch());
  const facts **values = NEW_ARRAY(scratch(), const facts *, callee->root->index + 1);
  for (size_t i = 0; i <= callee->root->index; i++) {
    const hlo_op *op = callee->ops[i];
    const facts **operands = NEW_ARRAY(scratch(), const facts *, op->operand_count);
    for (size_t k = 0; k < op->operand_count; k++) operands[k] = values[op->operands[k]->index];
    values[i] =
        op->opcode == OP_PARAMETER ? in[op->parameter_number] : infer_op(known, op, operands);
  }
  const facts *result = values[callee->root->index];
  arena_rewind(scratch(), mark);
  return result;
}
