/* Sliding windows: convolution, and select-and-scatter. */
#include "builder/parts.h"

static int64_t entry_or(const int64_t *values, size_t index, int64_t otherwise) {
  return values ? values[index] : otherwise;
}

window_dimension *read_window(const hlo_window *given, size_t count, const int64_t *sizes,
                              bool *same_padding) {
  hlo_window options;
  options_read(&options, sizeof options, given);
  if (given && options.rank != count)
    fail(HLO_INVALID, "the window has %zu dimensions, but needs %zu", options.rank, count);
  window_dimension *dimensions = NEW_ARRAY(scratch(), window_dimension, count);
  for (size_t d = 0; d < count; d++)
    dimensions[d] = (window_dimension){
        .size = entry_or(sizes ? sizes : options.sizes, d, 1),
        .stride = entry_or(options.strides, d, 1),
        .padding_low = entry_or(options.padding_low, d, 0),
        .padding_high = entry_or(options.padding_high, d, 0),
        .window_dilation = entry_or(options.window_dilations, d, 1),
        .base_dilation = entry_or(options.base_dilations, d, 1),
        .reversal = options.reversals && options.reversals[d],
    };
  *same_padding = options.same_padding;
  return dimensions;
}

static hlo_op *select_and_scatter(hlo_builder *builder, hlo_op *op, hlo_op *x, hlo_op *source,
                                  hlo_op *initial, const hlo_window *given) {
  const hlo_shape *shape = checked_array(builder, x);
  bool same;
  window_dimension *dimensions = read_window(given, (size_t)shape->rank, NULL, &same);
  uint32_t varying = same ? set_same_paddings(dimensions, shape) : 0;
  op->window = (window){dimensions, (size_t)shape->rank};
  hlo_op *operands[] = {x, source, initial};
  match_sizes(builder, op, operands, 3);
  return scatter_by_padding(builder, op, dimensions, varying, hlo_tuple(builder, operands, 3));
}

hlo_op *hlo_select_and_scatter(hlo_builder *builder, hlo_op *x, const hlo_computation *select,
                               const hlo_window *window, hlo_op *source, hlo_op *initial,
                               const hlo_computation *scatter) {
  const hlo_computation *callees[] = {select, scatter};
  hlo_op op = op_calling(OP_SELECT_AND_SCATTER, callees, 2);
  RETURN_OP(builder, select_and_scatter(builder, &op, x, source, initial, window));
}

static const int64_t *roles_or_default(const int64_t *roles, int rank) {
  if (roles) return checked_dimensions(roles, (size_t)rank, rank).at;
  int64_t *in_order = NEW_ARRAY(scratch(), int64_t, (size_t)rank);
  for (int d = 0; d < rank; d++) in_order[d] = d;
  return in_order;
}

static convolution_labels read_labels(const hlo_conv_options *options, int rank) {
  const int64_t *input = roles_or_default(options->input_dims, rank);
  const int64_t *kernel = roles_or_default(options->kernel_dims, rank);
  const int64_t *output = roles_or_default(options->output_dims, rank);
  size_t spatial = (size_t)rank - 2;
  return (convolution_labels){
      .input_batch = input[0],
      .input_feature = input[1],
      .input_spatial = {input + 2, spatial},
      .kernel_output_feature = kernel[0],
      .kernel_input_feature = kernel[1],
      .kernel_spatial = {kernel + 2, spatial},
      .output_batch = output[0],
      .output_feature = output[1],
      .output_spatial = {output + 2, spatial},
  };
}

/* A shorter kernel fits in more places, but the result's bound is reckoned with the longest. */
static hlo_op *with_room_for_kernel(hlo_builder *builder, hlo_op *input, int64_t dimension,
                                    const window_dimension *along, int64_t shortest) {
  if (along->window_dilation < 1 || along->size > MAX_DYNAMIC_BOUND / along->window_dilation)
    return input;
  int64_t slack = (along->size - shortest) * along->window_dilation;
  return raise_bound_to(builder, input, dimension, input->shape->dims[dimension] + slack);
}

static hlo_op *convolve(hlo_builder *builder, hlo_op *input, hlo_op *kernel,
                        const hlo_window *given, const hlo_conv_options *given_options) {
  hlo_conv_options options;
  options_read(&options, sizeof options, given_options);
  const hlo_shape *shape = checked_dimension(builder, input, 1);
  const hlo_shape *taps = checked_rank(builder, kernel, (size_t)shape->rank);
  convolution_labels labels = read_labels(&options, shape->rank);
  size_t count = labels.input_spatial.count;
  int64_t sizes[MAX_RANK];
  for (size_t i = 0; i < count; i++) sizes[i] = taps->dims[labels.kernel_spatial.at[i]];
  bool same;
  window_dimension *dimensions = read_window(given, count, sizes, &same);
  for (size_t i = 0; i < count; i++) {
    int64_t along = labels.input_spatial.at[i];
    int tap = (int)labels.kernel_spatial.at[i];
    if (same && dim_is_dynamic(taps, tap))
      fail(HLO_UNSUPPORTED, "SAME padding needs a static window, but the kernel is %s",
           shape_string(taps));
    if (dim_is_dynamic(taps, tap))
      input = with_room_for_kernel(builder, input, along, &dimensions[i],
                                   inference_size(builder_inference(builder), kernel, tap).lower);
  }

  hlo_op op = op_blank(OP_CONVOLUTION);
  hlo_shape typed = shape_scalar(options.result_type);
  op.shape = options.result_type ? &typed : NULL;
  op.labels = &labels;
  op.window = (window){dimensions, count};
  if (options.feature_group_count) op.feature_group_count = options.feature_group_count;
  if (options.batch_group_count) op.batch_group_count = options.batch_group_count;
  hlo_op *operands[] = {input, kernel};
  match_sizes(builder, &op, operands, 2);
  return same ? add_same_convolution(builder, &op, operands[0], operands[1])
              : builder_add_on(builder, &op, operands, 2);
}

hlo_op *hlo_conv(hlo_builder *builder, hlo_op *input, hlo_op *kernel, const hlo_window *window,
                 const hlo_conv_options *options) {
  RETURN_OP(builder, convolve(builder, input, kernel, window, options));
}
