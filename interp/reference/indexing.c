/* Gather and scatter. Both pair windows of the operand, which the indices place, with the windows
 * stacked in another array: gather's result, or scatter's updates. */
#include "interp/reference/scalar_function.h"
#include "interp/reference/static_ops.h"

typedef struct window_pairs {
  const indexing_attributes *numbers;
  const hlo_literal *indices;
  hlo_shape batch;  /* One index per window. */
  hlo_shape window; /* Of the operand's rank. */
  placement batch_in_indices, batch_in_stack, window_in_stack, window_in_operand;
  int64_t component_stride; /* Between the components of an index vector. */
} window_pairs;

static window_pairs pair_windows(const hlo_op *op, const hlo_shape *operand,
                                 const hlo_literal *indices, const hlo_shape *stack) {
  const indexing_attributes *numbers = &op->indexing;
  window_pairs pairs = {.numbers = numbers, .indices = indices, .window = *operand};
  pairs.window_in_operand = row_major(operand);
  placement in_indices = row_major(&indices->shape), in_stack = row_major(stack);
  if (numbers->index_vector_dim < indices->shape.rank)
    pairs.component_stride = in_indices.strides[numbers->index_vector_dim];

  uint32_t window_dims = dimension_set(numbers->window_dims);
  for (int d = 0; d < stack->rank; d++) {
    if (set_has(window_dims, d)) continue;
    int b = pairs.batch.rank++;
    pairs.batch.dims[b] = stack->dims[d];
    pairs.batch_in_stack.strides[b] = in_stack.strides[d];
    pairs.batch_in_indices.strides[b] = in_indices.strides[b + (b >= numbers->index_vector_dim)];
  }

  uint32_t absent =
      dimension_set(numbers->collapsed_dims) | dimension_set(numbers->operand_batching);
  for (int d = 0, next = 0; d < operand->rank; d++) {
    pairs.window.dims[d] = 1;
    if (set_has(absent, d)) continue;
    int64_t stacked = numbers->window_dims.at[next++];
    pairs.window.dims[d] = stack->dims[stacked];
    pairs.window_in_stack.strides[d] = in_stack.strides[stacked];
  }
  return pairs;
}

/* Places both windows for one batch index, moving the operand's inside the operand if it is not.
 * Returns whether it was inside. */
static bool place_windows(window_pairs *pairs, const hlo_shape *operand, const int64_t *batch) {
  const indexing_attributes *numbers = pairs->numbers;
  int64_t start[MAX_RANK];
  for (int d = 0; d < operand->rank; d++) start[d] = 0;
  int64_t vector = offset_at(&pairs->batch_in_indices, pairs->batch.rank, batch);
  for (size_t i = 0; i < numbers->index_map.count; i++)
    start[numbers->index_map.at[i]] =
        index_at(pairs->indices, vector + (int64_t)i * pairs->component_stride);
  for (size_t i = 0; i < numbers->operand_batching.count; i++) {
    int64_t d = numbers->index_batching.at[i];
    start[numbers->operand_batching.at[i]] = batch[d - (d > numbers->index_vector_dim)];
  }

  bool is_inside = true;
  pairs->window_in_operand.start = 0;
  for (int d = 0; d < operand->rank; d++) {
    int64_t length = pairs->window.dims[d], size = operand->dims[d];
    is_inside &= start[d] >= 0 && start[d] <= size - length;
    pairs->window_in_operand.start +=
        clamped_start(start[d], length, size) * pairs->window_in_operand.strides[d];
  }
  pairs->window_in_stack.start = offset_at(&pairs->batch_in_stack, pairs->batch.rank, batch);
  return is_inside;
}

hlo_literal *static_gather(const static_op *task) {
  const hlo_literal *operand = task->operands[0];
  hlo_literal *result = literal_new(task->shape);
  window_pairs pairs = pair_windows(task->op, &operand->shape, task->operands[1], task->shape);
  FOR_EACH_INDEX (batch, &pairs.batch) {
    place_windows(&pairs, &operand->shape, batch);
    array_copy_box(task->run, &pairs.window, result, &pairs.window_in_stack, operand,
                   &pairs.window_in_operand);
  }
  return result;
}

static void combine_window(scalar_function *combiner, const window_pairs *pairs,
                           hlo_literal *const *results, hlo_literal *const *updates) {
  size_t count = combiner->result_count;
  FOR_EACH_INDEX (index, &pairs->window) {
    int64_t target = offset_at(&pairs->window_in_operand, pairs->window.rank, index);
    int64_t source = offset_at(&pairs->window_in_stack, pairs->window.rank, index);
    for (size_t i = 0; i < count; i++) {
      combiner->arguments[i] = literal_get(results[i], target);
      combiner->arguments[count + i] = literal_get(updates[i], source);
    }
    scalar_function_call(combiner);
    for (size_t i = 0; i < count; i++) literal_set(results[i], target, combiner->results[i]);
  }
}

hlo_literal *static_scatter(const static_op *task) {
  size_t count = task->op->operand_count / 2;
  hlo_literal *const *updates = task->operands + count + 1;
  if (shape_element_count(&updates[0]->shape) == 0) return static_op_value(task, task->operands);
  hlo_literal **results = NEW_ARRAY(scratch(), hlo_literal *, count);
  for (size_t i = 0; i < count; i++) results[i] = array_writable(task->run, task->operands[i]);

  const hlo_computation *callee = task->op->callees[0];
  bool overwrites = count == 1 && callee->root == callee->parameters[1] &&
                    !callee->has_side_effect && updates[0]->shape.type == results[0]->shape.type;
  scalar_function *combiner = scalar_function_new(task->self, callee);
  window_pairs pairs =
      pair_windows(task->op, task->shape, task->operands[count], &updates[0]->shape);
  FOR_EACH_INDEX (batch, &pairs.batch) {
    run_spend(task->run, 1);
    if (!place_windows(&pairs, task->shape, batch)) continue;
    if (overwrites)
      array_copy_box(task->run, &pairs.window, results[0], &pairs.window_in_operand, updates[0],
                     &pairs.window_in_stack);
    else
      combine_window(combiner, &pairs, results, updates);
  }
  return static_op_value(task, results);
}
