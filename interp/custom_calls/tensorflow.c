/* The custom-calls with which TensorFlow handles dynamic sizes. */
#include "hlo/shape_rule.h"
#include "interp/custom_calls/builtins.h"
#include "interp/reference/arrays.h"
#include "interp/reference/reference.h"

#include <inttypes.h>

static int64_t checked_size(const hlo_op *op, int64_t dimension, int64_t size) {
  if (size > op->shape->dims[dimension])
    fail_at(op, HLO_RUN_FAILED,
            "size %" PRId64 " of dimension %" PRId64 " is above its bound %" PRId64, size,
            dimension, op->shape->dims[dimension]);
  return greater(size, 0);
}

static void check_pad_to_static(const hlo_op *op) {
  const hlo_shape *result = op->shape;
  bool fits = op->operand_count == 1 && shape_is_array(operand_shape(op, 0)) &&
              result->count == 1 + (size_t)operand_shape(op, 0)->rank &&
              shape_compatible(result->elements[0], operand_shape(op, 0));
  for (size_t i = 1; i < result->count; i++) fits &= shape_is_integer_scalar(result->elements[i]);
  builtin_require(op, fits, "an array, and gives it at its bounds and then each of its sizes");
}

static hlo_literal *pad_to_static(run_context *run, const hlo_op *op,
                                  hlo_literal *const *operands) {
  hlo_literal *results[1 + MAX_RANK] = {array_resized(run, operands[0], operand_shape(op, 0))};
  for (int d = 0; d < operands[0]->shape.rank; d++)
    results[1 + d] =
        literal_scalar(op->shape->elements[1 + d]->type, (scalar){.s = operands[0]->shape.dims[d]});
  return literal_tuple(results, op->shape->count);
}

static void check_slice_to_dynamic(const hlo_op *op) {
  bool fits = shape_is_array(op->shape) && op->operand_count == 1 + (size_t)op->shape->rank &&
              shape_compatible(operand_shape(op, 0), op->shape);
  for (size_t i = 1; i < op->operand_count; i++)
    fits &= shape_is_integer_scalar(operand_shape(op, i));
  builtin_require(op, fits, "an array with its result's bounds, and one size per dimension");
}

static hlo_literal *slice_to_dynamic(run_context *run, const hlo_op *op,
                                     hlo_literal *const *operands) {
  hlo_shape shape = *op->shape;
  for (int d = 0; d < shape.rank; d++)
    shape.dims[d] = checked_size(op, d, index_at(operands[1 + d], 0));
  return literal_hold(scratch(), array_resized(run, operands[0], &shape));
}

/* The literal may pair the bounds with whether each value is dynamic. */
static const hlo_literal *bounds_of(const hlo_op *op) {
  const hlo_literal *literal = op->custom.literal;
  return literal && literal->shape.count > 0 ? literal->elements[0] : literal;
}

static void check_set_bound(const hlo_op *op) {
  const hlo_literal *bounds = bounds_of(op);
  builtin_require(op,
                  op->operand_count == 1 && shape_compatible(operand_shape(op, 0), op->shape) &&
                      type_is(op->shape->type, KINDS_BITS) && bounds &&
                      type_is(bounds->shape.type, KINDS_BITS) &&
                      (bounds->shape.rank == 0 ||
                       int_list_equal(shape_dims(&bounds->shape), shape_dims(op->shape))),
                  "integers, which it returns, and a literal with one bound or one for each");
}

static hlo_literal *set_bound(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  const hlo_literal *bounds = bounds_of(op);
  placement in_bounds = row_major(&bounds->shape);
  int64_t offset = 0;
  FOR_EACH_INDEX (index, &operands[0]->shape) {
    run_spend(run, 1);
    int64_t value = index_at(operands[0], offset++);
    int64_t bound = index_at(bounds, offset_at(&in_bounds, bounds->shape.rank, index));
    if (value > bound)
      fail_at(op, HLO_RUN_FAILED, "the value %" PRId64 " is above its bound %" PRId64, value,
              bound);
  }
  return literal_hold(scratch(), operands[0]);
}

/* The padding that gives ceil(size / stride) windows, each of which spans `reach`. */
static int64_t same_padding(int64_t size, int64_t stride, int64_t reach) {
  return greater(((size + stride - 1) / stride - 1) * stride + reach - size, 0);
}

static void pad_same(window_dimension *along, int64_t size, int64_t window_size) {
  int64_t total = same_padding(dilated(size, along->base_dilation), along->stride,
                               dilated(window_size, along->window_dilation));
  along->padding_low = total / 2;
  along->padding_high = total - along->padding_low;
}

/* The padding, in all, that gives `count` windows. */
static int64_t padding_for(const window_dimension *along, int64_t size, int64_t window_size,
                           int64_t count) {
  return (count - 1) * along->stride + dilated(window_size, along->window_dilation) -
         dilated(size, along->base_dilation);
}

/* The windowed targets are ordinary ops whose padding depends on sizes. They are verified with the
 * padding for the bounds, and run with the padding for the actual sizes. */
static window_dimension *own_window(hlo_op *op) {
  window_dimension *copy = arena_copy(scratch(), op->window.at, op->window.count, sizeof *copy);
  op->window.at = copy;
  return copy;
}

static hlo_op as_written_reduce_window(const hlo_op *op) {
  bool is_gradient = op_target(op) == TARGET_SELECT_AND_SCATTER_SAME;
  hlo_op reduction = builtin_as(op, is_gradient ? OP_SELECT_AND_SCATTER : OP_REDUCE_WINDOW);
  reduction.window = op->window;
  reduction.callees = op->callees;
  reduction.callee_count = op->callee_count;
  return reduction;
}

static hlo_op as_reduce_window(const hlo_op *op, const hlo_shape *input) {
  hlo_op reduction = as_written_reduce_window(op);
  window_dimension *along = own_window(&reduction);
  for (int d = 0; d < input->rank; d++) pad_same(&along[d], input->dims[d], along[d].size);
  return reduction;
}

static void check_reduce_window(const hlo_op *op) {
  builtin_require(op, op->operand_count == 2, "an array and an initial value");
  hlo_op reduction = as_written_reduce_window(op);
  shape_infer(scratch(), &reduction);
  reduction = as_reduce_window(op, operand_shape(op, 0));
  op_verify(&reduction);
}

/* The written padding need not give as many windows as the source has, so it cannot be verified. */
static void check_select_and_scatter(const hlo_op *op) {
  bool fits = op->operand_count == 3 && op->window.count == (size_t)operand_shape(op, 0)->rank;
  for (size_t d = 0; fits && d < op->window.count; d++) {
    window_dimension along = op->window.at[d];
    fits = along.size > 0 && along.stride > 0 && along.base_dilation == 1 &&
           along.window_dilation == 1 && greater(along.size, along.stride) <= MAX_ELEMENTS;
  }
  builtin_require(op, fits, "an array, a source, an initial value, and a window with no dilation");
  hlo_op scatter = as_reduce_window(op, operand_shape(op, 0));
  op_verify(&scatter);
}

static hlo_literal *reduce_window(run_context *run, const hlo_op *op,
                                  hlo_literal *const *operands) {
  hlo_op reduction = as_reduce_window(op, &operands[0]->shape);
  return reference_evaluate(run, &reduction, operands);
}

static bool is_input_gradient(const hlo_op *op) {
  return op_target(op) == TARGET_CONVOLUTION_INPUT_GRAD;
}

static bool is_kernel_gradient(const hlo_op *op) {
  return op_target(op) == TARGET_CONVOLUTION_KERNEL_GRAD;
}

static hlo_op as_written_convolution(const hlo_op *op) {
  hlo_op convolution = builtin_as(op, OP_CONVOLUTION);
  convolution.operands += is_input_gradient(op);
  convolution.operand_count = 2;
  convolution.window = op->window;
  convolution.labels = op->labels;
  convolution.feature_group_count = op->feature_group_count;
  convolution.batch_group_count = op->batch_group_count;
  return convolution;
}

/* The gradients are padded to give the spatial sizes of `result`. */
static hlo_op as_convolution(const hlo_op *op, const hlo_shape *input, const hlo_shape *kernel,
                             const hlo_shape *result) {
  hlo_op convolution = as_written_convolution(op);
  window_dimension *along = own_window(&convolution);
  bool is_same = op->custom.padding_type == PADDING_SAME;
  for (size_t i = 0; i < op->window.count; i++, along++) {
    int64_t size = input->dims[op->labels->input_spatial.at[i]];
    int64_t taps = kernel->dims[op->labels->kernel_spatial.at[i]];
    int64_t count = result->dims[op->labels->output_spatial.at[i]];
    if (is_input_gradient(op)) {
      int64_t reach = dilated(taps, along->window_dilation);
      int64_t forward_low = is_same ? same_padding(count, along->base_dilation, reach) / 2 : 0;
      along->padding_low = reach - 1 - forward_low;
    } else if (is_kernel_gradient(op)) {
      along->padding_low = is_same ? greater(padding_for(along, size, taps, count) / 2, 0) : 0;
    } else {
      if (is_same) pad_same(along, size, taps);
      continue;
    }
    along->padding_high = padding_for(along, size, taps, count) - along->padding_low;
  }
  return convolution;
}

static void check_convolution(const hlo_op *op) {
  builtin_require(op, op->operand_count == (is_input_gradient(op) ? 3 : 2),
                  is_input_gradient(op) ? "sizes, a gradient and a kernel" : "two arrays");
  builtin_require(op, op->custom.padding_type != PADDING_NONE, "a padding_type");
  hlo_op convolution = as_written_convolution(op);
  int rank = shape_infer(scratch(), &convolution)->rank;
  builtin_require(op, op->shape->rank == rank, "operands of its result's rank");
  const hlo_shape *sizes = operand_shape(op, 0);
  builtin_require(op,
                  !is_input_gradient(op) || (type_is(sizes->type, KINDS_INTEGER) &&
                                             sizes->rank == 1 && sizes->dims[0] == rank),
                  "a vector with one size per dimension first");
  for (size_t i = 0; i < op->window.count; i++) {
    int64_t count = op->shape->dims[op->labels->output_spatial.at[i]];
    builtin_require(op, count <= MAX_ELEMENTS / op->window.at[i].stride, "a smaller stride");
  }
  convolution =
      as_convolution(op, operand_shape(&convolution, 0), operand_shape(&convolution, 1), op->shape);
  op_verify(&convolution);
}

static hlo_literal *convolve(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  const convolution_labels *labels = op->labels;
  hlo_shape wanted = *op->shape;
  if (is_input_gradient(op)) {
    const hlo_literal *sizes = array_resized(run, *operands++, operand_shape(op, 0));
    for (size_t i = 0; i < op->window.count; i++) {
      int64_t d = labels->output_spatial.at[i];
      wanted.dims[d] = checked_size(op, d, index_at(sizes, labels->input_spatial.at[i]));
    }
  }
  hlo_op convolution = as_convolution(op, &operands[0]->shape, &operands[1]->shape, &wanted);
  hlo_literal *result = reference_evaluate(run, &convolution, operands);
  if (op_target(op) == TARGET_CONVOLUTION_FORWARD) return result;
  /* No padding turns an empty window into exactly one position. */
  wanted.dims[labels->output_batch] = result->shape.dims[labels->output_batch];
  wanted.dims[labels->output_feature] = result->shape.dims[labels->output_feature];
  return array_resized(run, result, &wanted);
}

const builtin_target convolution_target = {check_convolution, convolve},
                     pad_to_static_target = {check_pad_to_static, pad_to_static},
                     reduce_window_target = {check_reduce_window, reduce_window},
                     select_and_scatter_target = {check_select_and_scatter, reduce_window},
                     set_bound_target = {check_set_bound, set_bound},
                     slice_to_dynamic_target = {check_slice_to_dynamic, slice_to_dynamic};
