#include "conformance/generator/generator.h"

static hlo_op *reduction(generator *g, const term *x) {
  int64_t dimensions[MOST_RANK], certain = draw_dimension(g, x);
  size_t count = 0;
  for (int64_t d = 0; d < x->form.rank; d++)
    if (d == certain || !draw_integer(g, 0, 3)) dimensions[count++] = d;
  return hlo_reduce_by(g->builder, x->op, draw_reducer(g, x->form.type), dimensions, count);
}

static hlo_op *extreme_position(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x);
  if (x->form.type == HLO_PRED || x->form.dims[d].size == 0) return NULL;
  return (draw_integer(g, 0, 1) ? hlo_arg_max : hlo_arg_min)(g->builder, x->op, HLO_S32, d);
}

static hlo_op *running_sum(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x);
  return sums_exactly(x->form.type)
             ? hlo_cumsum(g->builder, x->op, d, (int32_t)draw_integer(g, 0, 1))
             : NULL;
}

typedef struct window_arrays {
  int64_t sizes[MOST_RANK], strides[MOST_RANK], low[MOST_RANK], high[MOST_RANK],
      dilations[MOST_RANK];
} window_arrays;

static hlo_window plain_window(window_arrays *arrays, int64_t rank) {
  for (int64_t d = 0; d < rank; d++) {
    arrays->sizes[d] = arrays->strides[d] = arrays->dilations[d] = 1;
    arrays->low[d] = arrays->high[d] = 0;
  }
  return (hlo_window){.struct_size = sizeof(hlo_window),
                      .rank = (size_t)rank,
                      .sizes = arrays->sizes,
                      .strides = arrays->strides,
                      .padding_low = arrays->low,
                      .padding_high = arrays->high,
                      .window_dilations = arrays->dilations};
}

/* At least one window fits. A dimension whose result would have a bound of 1 is left alone. */
static void draw_sliding(generator *g, window_arrays *arrays, int64_t d, extent along) {
  int64_t size = draw_integer(g, 1, 3), stride = draw_integer(g, 1, 2),
          dilation = draw_integer(g, 1, 4) / 4 + 1;
  int64_t low = draw_integer(g, 0, size - 1), high = draw_integer(g, 0, size - 1);
  int64_t slack = low + high - (size - 1) * dilation - 1;
  if (along.size == 0 || along.size + slack < 0 || along.bound + slack < stride) return;
  arrays->sizes[d] = size;
  arrays->strides[d] = stride;
  arrays->dilations[d] = dilation;
  arrays->low[d] = low;
  arrays->high[d] = high;
}

static hlo_op *pooling(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  hlo_type type = x->form.type;
  if (!sums_exactly(type)) return NULL;
  window_arrays arrays;
  hlo_window window = plain_window(&arrays, x->form.rank);
  for (int64_t d = 0; d < x->form.rank; d++) draw_sliding(g, &arrays, d, x->form.dims[d]);
  bool adds = draw_integer(g, 0, 1);
  hlo_op *initial = adds ? hlo_constant_int(b, type, 0) : hlo_min_value(b, type);
  return hlo_reduce_window(b, &x->op, &initial, 1, hlo_reducer(b, adds ? "add" : "maximum", type),
                           &window);
}

/* Compares the first two of `count` scalars, to which -0 and +0 are alike. */
static const hlo_computation *comparator(generator *g, const hlo_type *types, int64_t count,
                                         hlo_direction direction) {
  hlo_builder *b = hlo_builder_new("compare", g->builder);
  hlo_op *parameters[4];
  for (int64_t i = 0; i < count; i++)
    parameters[i] = hlo_parameter(b, i, hlo_array_shape(b, types[i / 2], NULL, NULL, 0), NULL);
  return hlo_build_computation(b, hlo_compare(b, parameters[0], parameters[1], direction, false));
}

/* The gradient of a maximum over pairs of neighbours. */
static hlo_op *unpooling(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  hlo_type type = x->form.type;
  int64_t d = draw_dimension(g, x);
  if (!sums_exactly(type) || x->form.dims[d].size < 2 || x->form.dims[d].bound < 3) return NULL;
  window_arrays arrays;
  hlo_window window = plain_window(&arrays, x->form.rank);
  arrays.sizes[d] = 2;
  const hlo_computation *add = hlo_reducer(b, "add", type);
  hlo_op *zero = hlo_constant_int(b, type, 0);
  hlo_op *source = hlo_reduce_window(b, &x->op, &zero, 1, add, &window);
  return hlo_select_and_scatter(b, x->op, comparator(g, &type, 2, HLO_GE), &window, source, zero,
                                add);
}

static hlo_op *sorting(generator *g, const term *x) {
  hlo_type types[] = {x->form.type, draw_type(g)};
  int64_t d = draw_dimension(g, x), count = draw_integer(g, 1, 2);
  hlo_op *operands[] = {x->op, count == 2 ? new_input(g, with_type(x->form, types[1])) : NULL};
  hlo_op *sorted =
      hlo_sort(g->builder, operands, (size_t)count,
               comparator(g, types, 2 * count, draw_integer(g, 0, 1) ? HLO_LT : HLO_GT), d, true);
  return count == 2 ? hlo_get_tuple_element(g->builder, sorted, 1) : sorted;
}

/* The values alone: which of two zeros comes first depends on signs that a backend may lose. */
static hlo_op *greatest_few(generator *g, const term *x) {
  int64_t size = x->form.dims[x->form.rank - 1].size;
  if (x->form.type == HLO_PRED || size == 0) return NULL;
  return hlo_get_tuple_element(g->builder,
                               hlo_top_k(g->builder, x->op, draw_integer(g, 1, size), true), 0);
}

static hlo_op *product(generator *g, const term *x) {
  int64_t contracted = draw_dimension(g, x), batch = draw_dimension(g, x);
  if (!sums_exactly(x->form.type)) return NULL;
  form shape = {.type = x->form.type, .rank = 2};
  int64_t place = draw_integer(g, 0, 1);
  shape.dims[place] = x->form.dims[contracted];
  shape.dims[1 - place] = draw_extent(g);
  if (batch != contracted) shape.dims[shape.rank++] = x->form.dims[batch];
  hlo_dot_options options = {.struct_size = sizeof options,
                             .lhs_contracting = &contracted,
                             .rhs_contracting = &place,
                             .contracting_count = 1,
                             .lhs_batch = &batch,
                             .rhs_batch = &(int64_t){2},
                             .batch_count = batch != contracted};
  return hlo_dot_general(g->builder, x->op, new_input(g, shape), &options);
}

static hlo_op *convolution(generator *g, const term *x) {
  if (x->form.rank < 3 || !sums_exactly(x->form.type)) return NULL;
  window_arrays arrays;
  hlo_window window = plain_window(&arrays, x->form.rank - 2);
  form kernel = x->form;
  kernel.dims[0] = fixed_extent(draw_integer(g, 1, 4));
  for (int64_t d = 2; d < x->form.rank; d++) {
    draw_sliding(g, &arrays, d - 2, x->form.dims[d]);
    kernel.dims[d] = fixed_extent(arrays.sizes[d - 2]);
  }
  return hlo_conv(g->builder, x->op, new_input(g, kernel), &window, NULL);
}

move *const reduction_moves[] = {
    reduction,    reduction, extreme_position, running_sum, pooling,     unpooling, sorting,
    greatest_few, product,   product,          convolution, convolution, NULL};
