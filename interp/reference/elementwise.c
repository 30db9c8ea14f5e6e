/* Ops that compute each element of the result on its own. */
#include "interp/reference/scalar_function.h"
#include "interp/reference/static_ops.h"

#include <string.h>

/* A scalar operand stands for every element. */
static int64_t offset_in(const hlo_literal *operand, int64_t element) {
  return operand->shape.rank == 0 ? 0 : element;
}

static void load_operands(const static_op *task, int64_t element, scalar *values) {
  for (size_t i = 0; i < task->op->operand_count; i++)
    values[i] = literal_get(task->operands[i], offset_in(task->operands[i], element));
}

hlo_literal *static_elementwise(const static_op *task) {
  hlo_literal *result = literal_new(task->shape);
  scalar operands[3] = {{0}};
  for (int64_t i = 0, count = shape_element_count(task->shape); i < count; i++) {
    run_spend(task->run, 1);
    load_operands(task, i, operands);
    if (task->op->range_check)
      range_check_apply(task->op, operands[0].s, operands[1].s, operands[2].s);
    literal_set(result, i, reference_scalar(task->op, operands));
  }
  return result;
}

/* Moves bits, so that even a signalling NaN arrives unchanged. */
hlo_literal *static_select(const static_op *task) {
  const hlo_literal *predicate = task->operands[0];
  hlo_literal *result = literal_new(task->shape);
  for (int64_t i = 0, count = shape_element_count(task->shape); i < count; i++) {
    run_spend(task->run, 1);
    hlo_literal *chosen = task->operands[literal_get(predicate, offset_in(predicate, i)).u ? 1 : 2];
    memcpy(element_address(result, i), element_address(chosen, offset_in(chosen, i)),
           type_size(result->shape.type));
  }
  return result;
}

hlo_literal *static_map(const static_op *task) {
  scalar_function *function = scalar_function_new(task->self, task->op->callees[0]);
  hlo_literal *result = literal_new(task->shape);
  for (int64_t i = 0, count = shape_element_count(task->shape); i < count; i++) {
    load_operands(task, i, function->arguments);
    scalar_function_call(function);
    literal_set(result, i, function->results[0]);
  }
  return result;
}

hlo_literal *static_iota(const static_op *task) {
  hlo_literal *result = literal_new(task->shape);
  int64_t axis = task->op->dimensions.at[0], offset = 0;
  FOR_EACH_INDEX (index, task->shape) {
    run_spend(task->run, 1);
    literal_set(result, offset++,
                scalar_convert(HLO_S64, task->shape->type, (scalar){.s = index[axis]}));
  }
  return result;
}
