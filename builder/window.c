/* Sliding windows and their padding; convolution, and select-and-scatter. */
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

/* How far a window reaches. */
static int64_t checked_reach(const window_dimension *along) {
  if (along->size < 1 || along->stride < 1 || along->window_dilation < 1 ||
      along->base_dilation != 1)
    fail(HLO_INVALID,
         "SAME padding needs positive sizes, strides and dilations, and no base dilation");
  if (along->size > MAX_DYNAMIC_BOUND / along->window_dilation || along->stride > MAX_DYNAMIC_BOUND)
    fail(HLO_LIMIT, "the window is too large");
  return dilated(along->size, along->window_dilation);
}

/* Sets SAME padding for a dimension of any size n that puts `low` of it first. What goes last is
 * the most that could be needed, and still gives ceil(n / stride) windows. */
static void set_low_padding(window_dimension *along, int64_t low) {
  along->padding_low = low;
  along->padding_high = checked_reach(along) - 1 - low;
}

/* The low padding that some size needs. */
static int_range possible_low_padding(const window_dimension *along) {
  int64_t reach = checked_reach(along);
  return (int_range){greater(reach - along->stride, 0) / 2, (reach - 1) / 2};
}

/* False if the padding depends on the actual size. */
static bool set_fixed_same_padding(window_dimension *along, const hlo_shape *shape, int64_t d) {
  int_range low = possible_low_padding(along);
  if (dim_is_dynamic(shape, d)) {
    set_low_padding(along, low.lower);
    return low.lower == low.upper;
  }
  int64_t last_stride = shape->dims[d] ? (shape->dims[d] - 1) % along->stride + 1 : 1;
  int64_t total = greater(checked_reach(along) - last_stride, 0);
  along->padding_low = total / 2;
  along->padding_high = total - total / 2;
  return true;
}

static hlo_op *s64_constant(hlo_builder *builder, int64_t value) {
  return hlo_constant_int(builder, HLO_S64, value);
}

/* size + stride - 1, as s64. */
static hlo_op *with_last_stride(hlo_builder *builder, const window_dimension *along, hlo_op *size) {
  return hlo_add(builder, hlo_convert_element_type(builder, size, HLO_S64),
                 s64_constant(builder, along->stride - 1));
}

/* What is left of the input after the last window's start needs no padding. */
static hlo_op *low_padding(hlo_builder *builder, const window_dimension *along, hlo_op *size) {
  hlo_op *left = hlo_rem(builder, with_last_stride(builder, along, size),
                         s64_constant(builder, along->stride));
  hlo_op *total = hlo_sub(builder, s64_constant(builder, checked_reach(along) - 1), left);
  return hlo_div(builder, hlo_max(builder, total, s64_constant(builder, 0)),
                 s64_constant(builder, 2));
}

static hlo_op *pad_start(hlo_builder *builder, hlo_op *x, hlo_op *value, hlo_op *amount,
                         int64_t dimension) {
  hlo_op *amounts[MAX_RANK];
  int rank = checked_dimension(builder, x, dimension)->rank;
  for (int d = 0; d < rank; d++) amounts[d] = d == dimension ? amount : s32_constant(builder, 0);
  return hlo_pad_by(builder, x, value, hlo_size_vector(builder, amounts, (size_t)rank), NULL, NULL);
}

hlo_op *pad_same(hlo_builder *builder, window_dimension *along, hlo_op **inputs,
                 hlo_op *const *values, size_t count, int64_t dimension) {
  hlo_shape tied = *inputs[0]->shape;
  for (size_t i = 1; i < count; i++) tied.dynamic |= inputs[i]->shape->dynamic;
  if (set_fixed_same_padding(along, &tied, dimension)) return NULL;
  hlo_op *size = hlo_get_dimension_size(builder, inputs[0], dimension);
  for (size_t i = 1; i < count; i++)
    size = hlo_min(builder, size, hlo_get_dimension_size(builder, inputs[i], dimension));
  hlo_op *low = low_padding(builder, along, size);
  for (size_t i = 0; i < count; i++)
    inputs[i] = pad_start(builder, inputs[i], values[i], low, dimension);
  match_operands(builder, inputs, count, 0);
  set_low_padding(along, 0);
  return hlo_div(builder, with_last_stride(builder, along, size),
                 s64_constant(builder, along->stride));
}

hlo_op *cut_results(hlo_builder *builder, hlo_op *result, hlo_op *size, int64_t dimension) {
  if (!size) return result;
  if (!shape_is_tuple(result->shape))
    return hlo_set_dimension_size_with_rebound(builder, result, size, dimension);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, result->shape->count);
  for (size_t i = 0; i < result->shape->count; i++)
    elements[i] =
        cut_results(builder, hlo_get_tuple_element(builder, result, (int64_t)i), size, dimension);
  return hlo_tuple(builder, elements, result->shape->count);
}

/* No value can stand in for padding, which `select` never sees. So where the low padding of the
 * dimensions in `varying` depends on their sizes, each amount gets a branch of its own. */
static hlo_op *scatter_by_padding(hlo_builder *builder, hlo_op *op, window_dimension *dimensions,
                                  uint32_t varying, hlo_op *operands) {
  hlo_op *x = hlo_get_tuple_element(builder, operands, 0);
  if (!varying)
    return builder_add_on(builder, op,
                          OPS(x, hlo_get_tuple_element(builder, operands, 1),
                              hlo_get_tuple_element(builder, operands, 2)));
  int d = __builtin_ctz(varying);
  int_range low = possible_low_padding(&dimensions[d]);
  size_t count = (size_t)(low.upper - low.lower + 1);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  hlo_op **given = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++) {
    hlo_builder *branch = hlo_builder_new("same_padding", builder);
    set_low_padding(&dimensions[d], low.lower + (int64_t)i);
    branches[i] = hlo_build_computation(
        branch, scatter_by_padding(branch, op, dimensions, varying & ~only_dimension(d),
                                   hlo_parameter(branch, 0, operands->shape, NULL)));
    given[i] = operands;
  }
  hlo_op *needed = low_padding(builder, &dimensions[d], hlo_get_dimension_size(builder, x, d));
  hlo_op *index = hlo_sub(builder, needed, s64_constant(builder, low.lower));
  return hlo_switch(builder, hlo_convert_element_type(builder, index, HLO_S32), branches, given,
                    count);
}

/* Sets SAME padding, and returns the dimensions in which it depends on the actual size. */
static uint32_t set_same_paddings(window_dimension *dimensions, const hlo_shape *shape) {
  enum { MOST_BRANCHES = 4096 };
  uint32_t varying = 0;
  int64_t branches = 1;
  for (int d = 0; d < shape->rank; d++) {
    if (set_fixed_same_padding(&dimensions[d], shape, d)) continue;
    int_range low = possible_low_padding(&dimensions[d]);
    varying |= only_dimension(d);
    branches *= low.upper - low.lower + 1;
    if (branches > MOST_BRANCHES)
      fail(HLO_LIMIT, "the strides are too long for SAME padding of %s", shape_string(shape));
  }
  return varying;
}

static hlo_op *select_and_scatter(hlo_builder *builder, hlo_op *op, hlo_op *x, hlo_op *source,
                                  hlo_op *initial, const hlo_window *given) {
  const hlo_shape *shape = checked_array(builder, x);
  bool same;
  window_dimension *dimensions = read_window(given, (size_t)shape->rank, NULL, &same);
  uint32_t varying = same ? set_same_paddings(dimensions, shape) : 0;
  op->window = (window){dimensions, (size_t)shape->rank};
  hlo_op pooling = op_calling(
      OP_REDUCE_WINDOW, (const hlo_computation *[]){hlo_reducer(builder, "add", shape->type)}, 1);
  pooling.window = op->window;
  const hlo_shape *windows = builder_add_on(builder, &pooling, OPS(x, initial))->shape;
  checked_rank(builder, source, (size_t)shape->rank);
  for (int d = 0; d < shape->rank; d++)
    if (dim_is_dynamic(windows, d) || dim_is_dynamic(source->shape, d))
      source = change_bound(builder, source, d, windows->dims[d]);
  return scatter_by_padding(builder, op, dimensions, varying,
                            hlo_tuple(builder, OPS(x, source, initial)));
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
  hlo_op *cuts[MAX_RANK] = {0}, *zero = hlo_constant_int(builder, shape->type, 0);
  for (size_t i = 0; i < count; i++) {
    int64_t along = labels.input_spatial.at[i];
    int tap = (int)labels.kernel_spatial.at[i];
    if (same && dim_is_dynamic(taps, tap))
      fail(HLO_UNSUPPORTED, "SAME padding needs a static window, but the kernel is %s",
           shape_string(taps));
    if (same) cuts[i] = pad_same(builder, &dimensions[i], &input, &zero, 1, along);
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
  if (op.feature_group_count == 1)
    match_pair(builder, &input, labels.input_feature, &kernel, labels.kernel_input_feature);
  hlo_op *result = builder_add_on(builder, &op, OPS(input, kernel));
  for (size_t i = 0; i < count; i++)
    result = cut_results(builder, result, cuts[i], labels.output_spatial.at[i]);
  return result;
}

hlo_op *hlo_conv(hlo_builder *builder, hlo_op *input, hlo_op *kernel, const hlo_window *window,
                 const hlo_conv_options *options) {
  RETURN_OP(builder, convolve(builder, input, kernel, window, options));
}
