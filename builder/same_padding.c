/* SAME padding, whose amount follows the actual sizes, though a window's own is fixed. */
#include "builder/parts.h"

#include <math.h>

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

/* How many windows there are. */
static hlo_op *window_count_of(hlo_builder *builder, const window_dimension *along, hlo_op *size) {
  return hlo_div(builder, with_last_stride(builder, along, size),
                 s64_constant(builder, along->stride));
}

/* Puts `values` before the inputs, as the low padding that their size needs. Returns how many
 * windows to keep. */
static hlo_op *pad_inputs(hlo_builder *builder, window_dimension *along, hlo_op **inputs,
                          hlo_op *const *values, size_t count, int64_t dimension) {
  hlo_op *size = hlo_get_dimension_size(builder, inputs[0], dimension);
  for (size_t i = 1; i < count; i++)
    size = hlo_min(builder, size, hlo_get_dimension_size(builder, inputs[i], dimension));
  hlo_op *low = low_padding(builder, along, size);
  for (size_t i = 0; i < count; i++)
    inputs[i] = pad_start(builder, inputs[i], values[i], low, dimension);
  set_low_padding(along, 0);
  return window_count_of(builder, along, size);
}

static hlo_op *cut_results(hlo_builder *builder, hlo_op *result, hlo_op *size, int64_t dimension) {
  if (!size) return result;
  if (!shape_is_tuple(result->shape))
    return hlo_set_dimension_size_with_rebound(builder, result, size, dimension);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, result->shape->count);
  for (size_t i = 0; i < result->shape->count; i++)
    elements[i] =
        cut_results(builder, hlo_get_tuple_element(builder, result, (int64_t)i), size, dimension);
  return hlo_tuple(builder, elements, result->shape->count);
}

static window_dimension *own_window(hlo_op *op) {
  window_dimension *copy = arena_copy(scratch(), op->window.at, op->window.count, sizeof *copy);
  op->window.at = copy;
  return copy;
}

hlo_op *add_same_reduce_window(hlo_builder *builder, const hlo_op *prototype,
                               hlo_op *const *operands, size_t count) {
  hlo_op op = *prototype, **given = checked_operands(builder, operands, count, 0),
         *cuts[MAX_RANK] = {0};
  match_sizes(builder, &op, given, count);
  window_dimension *dimensions = own_window(&op);
  reduction r = {op.callees[0], given, given + count / 2, count / 2};
  hlo_shape tied = *given[0]->shape;
  for (size_t i = 1; i < r.count; i++) tied.dynamic |= given[i]->shape->dynamic;
  uint32_t varying = 0;
  for (int d = 0; d < tied.rank; d++)
    if (!set_fixed_same_padding(&dimensions[d], &tied, d)) varying |= only_dimension(d);
  if (!varying) return builder_add_on(builder, &op, given, count);

  hlo_op **padding = neutral_elements(builder, &r);
  for (int d = 0; d < tied.rank; d++)
    if (set_has(varying, d))
      cuts[d] = pad_inputs(builder, &dimensions[d], r.inputs, padding, r.count, d);
  hlo_op **all = checked_operands(builder, r.inputs, r.count, r.count);
  for (size_t i = 0; i < r.count; i++) all[r.count + i] = r.initial[i];
  op.callees = &r.reducer;
  op.shape = NULL;
  size_checks checks = builder_checks(builder);
  builder_trust_sizes(builder);
  hlo_op *result = first_results(builder, add_matched(builder, &op, all, 2 * r.count), count / 2);
  builder_set_checks(builder, checks);
  for (int d = 0; d < tied.rank; d++) result = cut_results(builder, result, cuts[d], d);
  return result;
}

static bool is_known_finite(const hlo_op *x) {
  if (!type_is(x->shape->type, KINDS_INEXACT)) return true;
  if (x->opcode != OP_CONSTANT || !x->literal || !type_is(x->shape->type, KIND_FLOAT)) return false;
  for (int64_t i = 0, count = shape_element_count(&x->literal->shape); i < count; i++)
    if (!isfinite(literal_get(x->literal, i).f)) return false;
  return true;
}

static hlo_op *is_all_finite(hlo_builder *builder, hlo_op *x) {
  int64_t all[MAX_RANK];
  for (int d = 0; d < x->shape->rank; d++) all[d] = d;
  hlo_op *flags =
      hlo_eq(builder, hlo_sub(builder, x, x), hlo_constant_int(builder, x->shape->type, 0));
  return hlo_reduce_by(builder, flags, "and", all, (size_t)x->shape->rank);
}

/* Takes an input and a kernel, and never multiplies padding: along the `varying` spatial dimensions
 * it computes a window at every position, and picks among those. */
static const hlo_computation *picking_windows(hlo_builder *parent, hlo_op op, uint32_t varying,
                                              const hlo_shape *pair) {
  hlo_builder *builder = hlo_builder_new("same_padding", parent);
  hlo_op *operands = hlo_parameter(builder, 0, pair, NULL);
  hlo_op *input = hlo_get_tuple_element(builder, operands, 0);
  const window_dimension *strided = op.window.at;
  window_dimension *dimensions = own_window(&op);
  for (size_t i = 0; i < op.window.count; i++) {
    if (!set_has(varying, (int64_t)i)) continue;
    dimensions[i].stride = 1;
    dimensions[i].padding_low = dimensions[i].padding_high = checked_reach(&strided[i]) - 1;
  }
  hlo_op *result =
      builder_add_on(builder, &op, OPS(input, hlo_get_tuple_element(builder, operands, 1)));
  for (size_t i = 0; i < op.window.count; i++) {
    if (!set_has(varying, (int64_t)i)) continue;
    hlo_op *size = hlo_get_dimension_size(builder, input, op.labels->input_spatial.at[i]);
    hlo_op *first = hlo_sub(builder, s64_constant(builder, dimensions[i].padding_low),
                            low_padding(builder, &strided[i], size));
    int64_t along = op.labels->output_spatial.at[i];
    result = hlo_slice_range_in_dim(builder, result, first, NULL,
                                    s64_constant(builder, strided[i].stride), along);
    result = cut_results(builder, result, window_count_of(builder, &strided[i], size), along);
  }
  return hlo_build_computation(builder, result);
}

/* Zeros serve as padding, except where they would turn an infinite weight into NaN. */
hlo_op *add_same_convolution(hlo_builder *builder, const hlo_op *prototype, hlo_op *input,
                             hlo_op *kernel) {
  hlo_op op = *prototype, *padded = input, *cuts[MAX_RANK] = {0};
  hlo_op *zero = hlo_constant_int(builder, input->shape->type, 0);
  window_dimension *dimensions = own_window(&op);
  uint32_t varying = 0;
  for (size_t i = 0; i < op.window.count; i++) {
    int64_t along = op.labels->input_spatial.at[i];
    if (set_fixed_same_padding(&dimensions[i], input->shape, along)) continue;
    varying |= only_dimension((int64_t)i);
    cuts[op.labels->output_spatial.at[i]] =
        pad_inputs(builder, &dimensions[i], &padded, &zero, 1, along);
  }
  hlo_op *result = builder_add_on(builder, &op, OPS(padded, kernel));
  for (int d = 0; d < result->shape->rank; d++) result = cut_results(builder, result, cuts[d], d);
  if (!varying || is_known_finite(kernel)) return result;

  hlo_builder *keep = hlo_builder_new("finite_kernel", builder);
  hlo_op *pair = hlo_tuple(builder, OPS(input, kernel));
  hlo_op *chosen = hlo_dynamic_conditional(
      builder, is_all_finite(builder, kernel), result,
      hlo_build_computation(keep, hlo_parameter(keep, 0, result->shape, NULL)), pair,
      picking_windows(builder, op, varying, pair->shape));
  return hlo_resize_like(builder, chosen, result);
}

/* No value can stand in for padding, which `select` never sees. So where the low padding of the
 * dimensions in `varying` depends on their sizes, each amount gets a branch of its own. */
hlo_op *scatter_by_padding(hlo_builder *builder, hlo_op *op, window_dimension *dimensions,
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

uint32_t set_same_paddings(window_dimension *dimensions, const hlo_shape *shape) {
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
