/* The law of dynamic shapes: resolve the sizes, fit the operands to them, run the static op. */
#include "interp/reference/static_ops.h"

#include "hlo/size_rule.h"
#include "interp/reference/deferred.h"

hlo_literal **static_op_outputs(const static_op *task, size_t count) {
  const hlo_shape *declared = task->op->shape;
  hlo_literal **outputs = NEW_ARRAY(scratch(), hlo_literal *, count);
  hlo_shape shape = *task->shape;
  for (size_t i = 0; i < count; i++) {
    shape.type = shape_is_tuple(declared) ? declared->elements[i]->type : declared->type;
    outputs[i] = literal_new(&shape);
  }
  return outputs;
}

hlo_literal *static_op_value(const static_op *task, hlo_literal *const *outputs) {
  const hlo_shape *declared = task->op->shape;
  return shape_is_tuple(declared) ? literal_tuple(outputs, declared->count) : outputs[0];
}

static hlo_literal *empty_value(const static_op *task) {
  const hlo_shape *declared = task->op->shape;
  size_t count = shape_is_tuple(declared) ? declared->count : 1;
  return static_op_value(task, static_op_outputs(task, count));
}

/* An empty result needs no work, however long its other dimensions are. */
static bool gives_nothing(const static_op *task) {
  opcode code = task->op->opcode;
  bool has_other_results =
      code == OP_BATCH_NORM_TRAINING || code == OP_BATCH_NORM_GRAD || code == OP_RNG_BIT_GENERATOR;
  return !has_other_results && shape_element_count(task->shape) == 0;
}

static hlo_literal *static_transpose(const static_op *task) {
  return array_transposed(task->run, task->operands[0], task->op->dimensions.at);
}

hlo_literal *static_op_run(const static_op *task) {
  static hlo_literal *(*const definitions[OPCODE_COUNT])(const static_op *) = {
#define OP(id, name, arity, callees, kinds, flags, rule, reference, ...) reference,
#include "hlo/ops.def"
  };
  return gives_nothing(task) ? empty_value(task) : definitions[task->op->opcode](task);
}

/* An element-wise op repeats an operand's dimensions of size 1 where it wants more. */
static hlo_literal *fitted(interpreter *self, const hlo_op *op, hlo_literal *operand,
                           const hlo_shape *shape) {
  if (int_list_equal(shape_dims(&operand->shape), shape_dims(shape))) return operand;
  hlo_shape distinct = *shape;
  uint32_t repeated = 0;
  for (int d = 0; d < shape->rank && op_row(op)->flags & ELEMENTWISE; d++) {
    if (operand->shape.dims[d] != 1 || shape->dims[d] <= 1) continue;
    distinct.dims[d] = 1;
    repeated |= UINT32_C(1) << d;
  }
  operand = value_resized(self, operand, &distinct);
  if (!repeated) return operand;
  placement from = row_major(&distinct);
  for (int d = 0; d < shape->rank; d++)
    if (set_has(repeated, d)) from.strides[d] = 0;
  return array_read(self->run, shape, value_settled(self, operand), &from);
}

static known_size actual_size(const void *context, size_t operand, int dimension) {
  const hlo_literal *array = ((hlo_literal *const *)context)[operand];
  int64_t size = dimension == OPERAND_VALUE ? index_at(array, 0) : array->shape.dims[dimension];
  return (known_size){.least = size, .most = size};
}

static bool has_short_operand(const hlo_op *op, hlo_literal *const *operands) {
  for (size_t i = 0; i < op->operand_count; i++)
    if (!int_list_equal(shape_dims(&operands[i]->shape), shape_dims(operand_shape(op, i))))
      return true;
  return false;
}

/* With every size known, each term of the rule is a constant, and only unmet requirements are left.
 */
static void resolve_and_fit(interpreter *self, const hlo_op *op, hlo_literal **operands,
                            hlo_shape *result) {
  *result = *sized_result(op);
  result->dynamic = 0;
  result->layout = NULL;
  /* TensorFlow's calls pad a convolution for one run, so it may be short though its operands are
   * not. */
  if (!op_takes_sizes(op) && op->opcode != OP_CONVOLUTION && !has_short_operand(op, operands))
    return;
  size_question question = {actual_size, operands, self->run->strict ? SIZES_STRICT : SIZES_CUT,
                            false};
  const size_rule *rule = size_rule_of(op, &question);
  const size_requirement *unmet = rule->requirements.at;
  if (unmet) size_requirement_fail(op, unmet, unmet->a->least, unmet->b->least);
  for (int d = 0; d < result->rank; d++) result->dims[d] = rule->result[d]->least;
  for (size_t i = 0; i < op->operand_count; i++) {
    hlo_shape read = operands[i]->shape;
    for (int d = 0; d < read.rank; d++) read.dims[d] = rule->reads[i][d].term->least;
    slot_set(&operands[i], fitted(self, op, operands[i], &read));
  }
}

static bool only_cuts(const hlo_op *op) {
  if (op->opcode != OP_SLICE) return op->opcode == OP_SET_DIMENSION_SIZE;
  for (size_t d = 0; d < op->slice.count; d++)
    if (op->slice.at[d].start != 0 || op->slice.at[d].stride != 1) return false;
  return true;
}

hlo_literal *interpret_array_op(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  if (op->opcode == OP_GET_DIMENSION_SIZE)
    return literal_scalar(op->shape->type,
                          (scalar){.s = operands[0]->shape.dims[op->dimensions.at[0]]});
  hlo_shape shape;
  arena_mark mark = arena_position(scratch());
  resolve_and_fit(self, op, operands, &shape);
  arena_rewind(scratch(), mark);
  if (only_cuts(op)) return value_resized(self, operands[0], &shape);

  static_op task = {self, self->run, op, operands, &shape};
  if (gives_nothing(&task)) return empty_value(&task);
  hlo_literal *deferred = value_deferred(&task);
  if (deferred) return deferred;
  for (size_t i = 0; i < op->operand_count; i++)
    slot_set(&operands[i], value_settled(self, operands[i]));
  return static_op_run(&task);
}
