/* Sliding windows. HLO's have a fixed size and padding; StableHLO may compute both at run time. */
#include "stablehlo/lowering.h"

static hlo_window window_of(const site *at, opcode code, size_t rank) {
#define COLUMN(member) site_column(at, code, offsetof(window_dimension, member), rank)
  const int64_t *edges = COLUMN(padding_low), *reversed = COLUMN(reversal);
  int64_t *low = NEW_ARRAY(scratch(), int64_t, rank), *high = NEW_ARRAY(scratch(), int64_t, rank);
  int32_t *reversals = reversed ? NEW_ARRAY(scratch(), int32_t, rank) : NULL;
  for (size_t d = 0; d < rank; d++) {
    low[d] = edges[2 * d];
    high[d] = edges[2 * d + 1];
    if (reversals) reversals[d] = reversed[d] != 0;
  }
  return (hlo_window){.struct_size = sizeof(hlo_window),
                      .rank = rank,
                      .sizes = COLUMN(size),
                      .strides = COLUMN(stride),
                      .padding_low = low,
                      .padding_high = high,
                      .base_dilations = COLUMN(base_dilation),
                      .window_dilations = COLUMN(window_dilation),
                      .reversals = reversals};
#undef COLUMN
}

static hlo_op *lower_reduce_window(const site *at) {
  reduction r = reduction_of(at, lower_computation(at, site_region(at, 0)), at->count);
  hlo_window window = window_of(at, OP_REDUCE_WINDOW, (size_t)site_array(at, 0)->rank);
  return hlo_reduce_window(at->builder, r.inputs, r.initial, r.count, r.reducer, &window);
}

/* A comparison of two scalars, for values that have been promoted to a wider type. */
static const hlo_computation *comparing_promoted(const site *at, const hlo_computation *compare,
                                                 hlo_type narrow, hlo_type wide) {
  hlo_builder *builder = hlo_builder_new("promoted", at->builder);
  hlo_shape scalar = shape_scalar(wide);
  hlo_op *pair[2];
  for (int i = 0; i < 2; i++)
    pair[i] = hlo_convert_element_type(builder, hlo_parameter(builder, i, &scalar, NULL), narrow);
  return hlo_build_computation(builder, hlo_call(builder, compare, pair, 2));
}

static hlo_op *lower_select_and_scatter(const site *at) {
  const hlo_computation *select = lower_computation(at, site_region(at, 0));
  const hlo_computation *scatter = lower_computation(at, site_region(at, 1));
  hlo_window window = window_of(at, OP_SELECT_AND_SCATTER, (size_t)site_array(at, 0)->rank);
  hlo_op *in[3];
  for (int i = 0; i < 3; i++) in[i] = *promoted_for(at->builder, scatter, &at->in[i], 1);
  if (in[0] != at->in[0])
    select = comparing_promoted(at, select, at->in[0]->shape->type, in[0]->shape->type);
  return hlo_select_and_scatter(at->builder, in[0], select, &window, in[1], in[2], scatter);
}

/* One dimension of a window whose numbers are scalars of the program, all s64. */
typedef struct computed_window {
  hlo_op *size, *stride, *base_dilation, *window_dilation, *low, *high;
} computed_window;

static hlo_op *integer(hlo_builder *builder, int64_t value) {
  return hlo_constant_int(builder, HLO_S64, value);
}

static hlo_op **wide_entries(hlo_builder *builder, hlo_op *array, size_t count) {
  hlo_op *vector = hlo_reshape(builder, array, DIMS((int64_t)count));
  return vector_entries(builder, hlo_convert_element_type(builder, vector, HLO_S64), count);
}

static bool is_known_as(hlo_builder *builder, hlo_op *value, int64_t wanted) {
  int64_t known;
  return known_integer(builder, value, &known) && known == wanted;
}

/* Dilates and pads one dimension of x, as a window would. */
static hlo_op *padded_for(hlo_builder *builder, hlo_op *x, hlo_op *value, int64_t dimension,
                          const computed_window *window) {
  size_t rank = (size_t)checked_dimension(builder, x, dimension)->rank;
  hlo_op *amounts[] = {window->low, window->high,
                       hlo_sub(builder, window->base_dilation, integer(builder, 1))};
  hlo_op *entries[MAX_RANK], *zero = integer(builder, 0);
  for (size_t i = 0; i < COUNT_OF(amounts); i++) {
    for (size_t d = 0; d < rank; d++) entries[d] = d == (size_t)dimension ? amounts[i] : zero;
    amounts[i] = hlo_size_vector(builder, entries, rank);
  }
  return hlo_pad_by(builder, x, value, amounts[0], amounts[1], amounts[2]);
}

/* The arrays of an hlo_window, filled in a dimension at a time. */
typedef struct fixed_window {
  int64_t sizes[MAX_RANK], strides[MAX_RANK], low[MAX_RANK], high[MAX_RANK];
  int64_t base_dilations[MAX_RANK], window_dilations[MAX_RANK];
} fixed_window;

static void fix_no_padding(fixed_window *fixed, size_t d) {
  fixed->low[d] = fixed->high[d] = 0;
  fixed->base_dilations[d] = 1;
}

/* Takes over the padding if it is known; else the caller has to pad. */
static bool fix_padding(hlo_builder *builder, const computed_window *window, fixed_window *fixed,
                        size_t d) {
  if (known_integer(builder, window->low, &fixed->low[d]) &&
      known_integer(builder, window->high, &fixed->high[d]) &&
      known_integer(builder, window->base_dilation, &fixed->base_dilations[d]))
    return true;
  fix_no_padding(fixed, d);
  return false;
}

static bool fix_size(hlo_builder *builder, const computed_window *window, fixed_window *fixed,
                     size_t d) {
  return known_integer(builder, window->size, &fixed->sizes[d]) &&
         known_integer(builder, window->stride, &fixed->strides[d]) &&
         known_integer(builder, window->window_dilation, &fixed->window_dilations[d]);
}

/* A cumulative sum has a window of n, padded by n - 1 at one end. Only padding is added to each
 * window if both grow to the bound. */
static bool fix_cumulative(hlo_builder *builder, hlo_op *x, const computed_window *window,
                           fixed_window *fixed, size_t d) {
  bool is_forward = is_known_as(builder, window->high, 0);
  hlo_op *padding = is_forward ? window->low : window->high;
  int64_t bound = x->shape->dims[d];
  if (!bound || !(is_forward || is_known_as(builder, window->low, 0)) ||
      !is_known_as(builder, hlo_sub(builder, window->size, padding), 1) ||
      !is_known_as(builder, window->stride, 1) || !is_known_as(builder, window->base_dilation, 1) ||
      !is_known_as(builder, window->window_dilation, 1) ||
      !inference_size_is(builder_inference(builder), x, (int)d, window->size, 0))
    return false;
  fix_no_padding(fixed, d);
  fixed->sizes[d] = bound;
  fixed->strides[d] = fixed->window_dilations[d] = 1;
  (is_forward ? fixed->low : fixed->high)[d] = bound - 1;
  return true;
}

/* The positions of every window's elements in a dimension of x, a row per window. */
static hlo_op *window_positions(hlo_builder *builder, hlo_op *x, int d,
                                const computed_window *window) {
  hlo_op *one = integer(builder, 1);
  hlo_op *length =
      hlo_convert_element_type(builder, hlo_get_dimension_size(builder, x, d), HLO_S64);
  hlo_op *reach = hlo_mul(builder, hlo_sub(builder, window->size, one), window->window_dilation);
  hlo_op *starts = hlo_sub(builder, length, reach);
  hlo_op *count = hlo_div(builder, hlo_add(builder, starts, hlo_sub(builder, window->stride, one)),
                          window->stride);
  hlo_op *rows = size_within_operand(builder, count, x, d);
  hlo_op *sizes =
      hlo_size_vector(builder, OPS(rows, size_within_operand(builder, window->size, x, d)));
  hlo_op *first = hlo_mul(builder, hlo_iota_to(builder, HLO_S64, sizes, 0), window->stride);
  return hlo_add(
      builder, first,
      hlo_mul(builder, hlo_iota_to(builder, HLO_S64, sizes, 1), window->window_dilation));
}

/* Reduces windows of any size along one dimension, already padded, by gathering them. */
static hlo_op *reduce_gathered(hlo_builder *builder, const reduction *r, int d,
                               const computed_window *window) {
  hlo_op *positions = window_positions(builder, r->inputs[0], d, window);
  for (size_t i = 0; i < r->count; i++)
    r->inputs[i] = hlo_take(builder, r->inputs[i], positions, d);
  return hlo_reduce(builder, r->inputs, r->initial, r->count, r->reducer, DIMS(d + 1));
}

static void fix_no_window(fixed_window *fixed, size_t d) {
  fix_no_padding(fixed, d);
  fixed->sizes[d] = fixed->strides[d] = fixed->window_dilations[d] = 1;
}

static bool has_window(const fixed_window *fixed, size_t d) {
  return fixed->sizes[d] != 1 || fixed->strides[d] != 1 || fixed->low[d] || fixed->high[d] ||
         fixed->base_dilations[d] != 1;
}

static hlo_op *reduce_fixed(hlo_builder *builder, const reduction *r, const fixed_window *fixed) {
  hlo_window window = {sizeof window,
                       (size_t)r->inputs[0]->shape->rank,
                       fixed->sizes,
                       fixed->strides,
                       fixed->low,
                       fixed->high,
                       fixed->base_dilations,
                       fixed->window_dilations,
                       NULL,
                       false};
  return hlo_reduce_window(builder, r->inputs, r->initial, r->count, r->reducer, &window);
}

/* A reduce-window as far as its numbers are known, and the sets of dimensions that need more. */
typedef struct window_plan {
  computed_window computed[MAX_RANK];
  fixed_window fixed;
  uint32_t padded, gathered, sliding; /* The last includes the second. */
} window_plan;

static void plan_dimension(hlo_builder *builder, hlo_op *x, window_plan *plan, size_t d) {
  const computed_window *window = &plan->computed[d];
  fixed_window *fixed = &plan->fixed;
  uint32_t own = UINT32_C(1) << d;
  if (fix_size(builder, window, fixed, d)) {
    if (!fix_padding(builder, window, fixed, d)) plan->padded |= own;
  } else if (!fix_cumulative(builder, x, window, fixed, d)) {
    fix_no_window(fixed, d);
    plan->gathered |= own;
    if (!fix_padding(builder, window, fixed, d) || has_window(fixed, d)) plan->padded |= own;
    fix_no_padding(fixed, d);
  }
  if (plan->gathered & own || has_window(fixed, d)) plan->sliding |= own;
}

/* One dimension at a time, the last first, which keeps the row-major order. Only the final pass
 * starts from the initial values. */
static hlo_op *reduce_in_passes(hlo_builder *builder, reduction r, hlo_op **neutral,
                                const window_plan *plan) {
  fixed_window *only = NEW(scratch(), fixed_window);
  for (uint32_t left = plan->sliding;;) {
    int d = 31 - __builtin_clz(left);
    left ^= UINT32_C(1) << d;
    reduction pass = r;
    if (left) pass.initial = neutral;
    *only = plan->fixed;
    for (size_t other = 0; other < MAX_RANK; other++)
      if (other != (size_t)d) fix_no_window(only, other);
    hlo_op *result = set_has(plan->gathered, d)
                         ? reduce_gathered(builder, &pass, d, &plan->computed[d])
                         : reduce_fixed(builder, &pass, only);
    if (!left) return result;
    for (size_t i = 0; i < r.count; i++)
      r.inputs[i] = r.count == 1 ? result : hlo_get_tuple_element(builder, result, (int64_t)i);
  }
}

/* After the arrays and initial values come the sizes, strides, two dilations and padding. */
static hlo_op *lower_dynamic_reduce_window(const site *at) {
  hlo_builder *builder = at->builder;
  size_t rank = (size_t)site_array(at, 0)->rank, first = at->count - 5;
  reduction r = reduction_of(at, site_callee(at), first);
  hlo_op **numbers[5];
  for (size_t i = 0; i < 5; i++)
    numbers[i] = wide_entries(builder, at->in[first + i], i < 4 ? rank : 2 * rank);
  window_plan *plan = NEW(scratch(), window_plan);
  for (size_t d = 0; d < rank; d++) {
    plan->computed[d] = (computed_window){numbers[0][d], numbers[1][d],     numbers[2][d],
                                          numbers[3][d], numbers[4][2 * d], numbers[4][2 * d + 1]};
    plan_dimension(builder, r.inputs[0], plan, d);
  }
  bool has_passes = plan->gathered && __builtin_popcount(plan->sliding) > 1;
  hlo_op **neutral = plan->padded || has_passes ? neutral_elements(builder, &r) : r.initial;
  for (size_t d = 0; d < rank; d++)
    for (size_t i = 0; set_has(plan->padded, (int64_t)d) && i < r.count; i++)
      r.inputs[i] = padded_for(builder, r.inputs[i], neutral[i], (int64_t)d, &plan->computed[d]);
  hlo_op *results = plan->gathered ? reduce_in_passes(builder, r, neutral, plan)
                                   : reduce_fixed(builder, &r, &plan->fixed);
  return first_results(builder, results, first / 2);
}

static const int64_t *dimensions_by_role(const site *at, const char *first, const char *second,
                                         const char *spatial, size_t count) {
  int64_t *dimensions = NEW_ARRAY(scratch(), int64_t, count + 2);
  dimensions[0] = site_integer_or(at, first, 0);
  dimensions[1] = site_integer_or(at, second, 0);
  memcpy(dimensions + 2, site_list_of(at, spatial, count), count * sizeof *dimensions);
  return dimensions;
}

static hlo_conv_options convolution_options(const site *at, size_t count) {
  hlo_op op = site_attributes(at, OP_CONVOLUTION);
  return (hlo_conv_options){
      .struct_size = sizeof(hlo_conv_options),
      .input_dims = dimensions_by_role(at, "input_batch_dimension", "input_feature_dimension",
                                       "input_spatial_dimensions", count),
      .kernel_dims =
          dimensions_by_role(at, "kernel_output_feature_dimension",
                             "kernel_input_feature_dimension", "kernel_spatial_dimensions", count),
      .output_dims = dimensions_by_role(at, "output_batch_dimension", "output_feature_dimension",
                                        "output_spatial_dimensions", count),
      .feature_group_count = op.feature_group_count,
      .batch_group_count = op.batch_group_count,
      .result_type = site_type(at, 0)->type};
}

/* Puts dynamic_conv's padding into the window where it is known, and elsewhere pads the input. */
static hlo_op *with_computed_padding(const site *at, hlo_op *input, const int64_t *spatial,
                                     hlo_window *window) {
  hlo_builder *builder = at->builder;
  hlo_op **padding = wide_entries(builder, at->in[2], 2 * window->rank);
  fixed_window *fixed = NEW(scratch(), fixed_window);
  for (size_t d = 0; d < window->rank; d++) {
    computed_window computed = {.base_dilation = integer(builder, window->base_dilations[d]),
                                .low = padding[2 * d],
                                .high = padding[2 * d + 1]};
    if (fix_padding(builder, &computed, fixed, d)) continue;
    hlo_op *zero = hlo_constant_int(builder, input->shape->type, 0);
    input = padded_for(builder, input, zero, spatial[d], &computed);
  }
  window->padding_low = fixed->low;
  window->padding_high = fixed->high;
  window->base_dilations = fixed->base_dilations;
  return input;
}

static hlo_op *lower_convolution(const site *at) {
  if (site_array(at, 0)->rank < 2) fail(HLO_INVALID, "its input needs at least two dimensions");
  size_t count = (size_t)site_array(at, 0)->rank - 2;
  hlo_conv_options options = convolution_options(at, count);
  hlo_window window = window_of(at, OP_CONVOLUTION, count);
  factors pair = factors_of(at);
  if (at->count == 3)
    pair.lhs = with_computed_padding(at, pair.lhs, options.input_dims + 2, &window);
  return hlo_conv(at->builder, pair.lhs, pair.rhs, &window, &options);
}

const lowering_rule window_lowerings[] = {
    {"@stablehlo.dynamic_reduce_window", AT_LEAST(7), .lower = lower_dynamic_reduce_window},
    {"convolution", 2, .lower = lower_convolution},
    {"dynamic_conv", 3, .lower = lower_convolution},
    {"reduce_window", AT_LEAST(2), .lower = lower_reduce_window},
    {"select_and_scatter", 3, .lower = lower_select_and_scatter},
    {0},
};
