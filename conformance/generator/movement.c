#include "conformance/generator/generator.h"

static void list_bounds(const form *shape, int64_t *bounds) {
  for (int64_t d = 0; d < shape->rank; d++) bounds[d] = shape->dims[d].bound;
}

static hlo_op *transposition(generator *g, const term *x) {
  int64_t order[MOST_RANK] = {0};
  for (int64_t d = 1; d < x->form.rank; d++) {
    int64_t other = draw_integer(g, 0, d - 1);
    order[d] = order[other];
    order[other] = d;
  }
  return x->form.rank > 1 ? hlo_transpose(g->builder, x->op, order, (size_t)x->form.rank) : NULL;
}

static hlo_op *reversal(generator *g, const term *x) {
  return hlo_rev(g->builder, x->op, &(int64_t){draw_dimension(g, x)}, 1);
}

static hlo_op *broadcasting(generator *g, const term *x) {
  if (x->form.rank == MOST_RANK) return NULL;
  int64_t added = draw_integer(g, 0, x->form.rank), sizes[MOST_RANK], places[MOST_RANK];
  extent grown_by = draw_extent(g);
  sizes[added] = grown_by.bound;
  for (int64_t d = 0; d < x->form.rank; d++) {
    places[d] = d + (d >= added);
    sizes[places[d]] = x->form.dims[d].bound;
  }
  hlo_op *wide = hlo_broadcast_in_dim(g->builder, x->op, sizes, (size_t)x->form.rank + 1, places);
  return grown_by.size_op ? hlo_set_dimension_size(g->builder, wide, grown_by.size_op, added)
                          : wide;
}

static hlo_op *merging(generator *g, const term *x) {
  return x->form.rank > 1 ? hlo_collapse(g->builder, x->op, draw_integer(g, 0, x->form.rank - 2), 2)
                          : NULL;
}

/* Only where the actual size splits evenly too. */
static hlo_op *splitting(generator *g, const term *x) {
  int64_t split = draw_dimension(g, x), factor = draw_integer(g, 2, 3), sizes[MOST_RANK];
  extent whole = x->form.dims[split];
  if (x->form.rank == MOST_RANK || whole.bound <= factor || whole.bound % factor ||
      whole.size % factor)
    return NULL;
  for (int64_t d = 0; d < x->form.rank; d++) sizes[d + (d >= split)] = x->form.dims[d].bound;
  sizes[split] = whole.bound / factor;
  sizes[split + 1] = factor;
  return hlo_reshape(g->builder, x->op, sizes, (size_t)x->form.rank + 1);
}

static hlo_op *flattening(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  if (x->form.rank < 2) return NULL;
  hlo_op *size = hlo_get_dimension_size(b, x->op, 0);
  for (int64_t d = 1; d < x->form.rank; d++)
    size = hlo_mul(b, size, hlo_get_dimension_size(b, x->op, d));
  int64_t bound = shape_element_count(hlo_op_shape(x->op));
  return hlo_dynamic_reshape(b, x->op, &size, 1,
                             hlo_array_shape(b, x->form.type, &bound, &(int32_t){1}, 1));
}

/* A dynamic dimension is taken to its end, from a start that it has. */
static hlo_op *slicing(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x), stride = draw_integer(g, 1, 2);
  extent along = x->form.dims[d];
  if (along.size == 0) return NULL;
  int64_t start = draw_integer(g, 0, along.size - 1);
  int64_t limit = along.size_op ? along.bound : draw_integer(g, start + 1, along.bound);
  return hlo_slice_in_dim(g->builder, x->op, start, limit, stride, d);
}

static hlo_op *padding(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x), low[MOST_RANK] = {0}, high[MOST_RANK] = {0},
          interior[MOST_RANK] = {0};
  low[d] = draw_integer(g, x->form.dims[d].size > 2 ? -1 : 0, 2);
  high[d] = draw_integer(g, 0, 2);
  interior[d] = x->form.dims[d].size ? draw_integer(g, 0, 1) : 0;
  hlo_op *filler = new_input(g, (form){.type = x->form.type});
  return hlo_pad(g->builder, x->op, filler, low, high, interior, (size_t)x->form.rank);
}

static hlo_op *concatenation(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x), place = draw_integer(g, 0, 1);
  form shape = x->form;
  if (draw_integer(g, 0, 2)) shape.dims[d] = draw_extent(g);
  hlo_op *parts[2];
  parts[place] = x->op;
  parts[1 - place] = partner(g, shape);
  return hlo_concat_in_dim(g->builder, parts, 2, d);
}

/* A window that is whole but in one dimension, where it lies inside the actual size. */
typedef struct inner_window {
  int64_t dimension, last_start;
  form shape;
} inner_window;

static bool draw_window(generator *g, const term *x, inner_window *window) {
  int64_t d = draw_dimension(g, x);
  extent along = x->form.dims[d];
  if (along.size == 0 || along.bound < 2) return false;
  int64_t length = draw_integer(g, 1, along.size < along.bound ? along.size : along.bound - 1);
  *window = (inner_window){d, along.size - length, x->form};
  window->shape.dims[d] = fixed_extent(length);
  return true;
}

static hlo_op *windowing(generator *g, const term *x) {
  inner_window window;
  if (!draw_window(g, x, &window)) return NULL;
  hlo_op *starts[MOST_RANK];
  int64_t sizes[MOST_RANK];
  list_bounds(&window.shape, sizes);
  for (int64_t d = 0; d < x->form.rank; d++)
    starts[d] = d == window.dimension
                    ? scalar_input(g, HLO_S32, draw_integer(g, -1, window.last_start))
                    : hlo_constant_int(g->builder, HLO_S32, 0);
  size_t rank = (size_t)x->form.rank;
  if (draw_integer(g, 0, 1)) return hlo_dynamic_slice(g->builder, x->op, starts, sizes, rank);
  return hlo_dynamic_update_slice(g->builder, x->op, partner(g, window.shape), starts, rank);
}

/* Gathers or scatters whole slices at a vector of positions, which may repeat. */
static hlo_op *indexing(generator *g, const term *x) {
  int64_t d = draw_dimension(g, x), others[MOST_RANK], sizes[MOST_RANK];
  if (x->form.dims[d].size == 0) return NULL;
  size_t rank = (size_t)x->form.rank;
  for (int64_t i = 0; i + 1 < x->form.rank; i++) others[i] = i + (i >= d);
  hlo_indexing how = {.struct_size = sizeof how,
                      .window_dims = others,
                      .window_dim_count = rank - 1,
                      .collapsed_dims = &d,
                      .collapsed_dim_count = 1,
                      .index_map = &d,
                      .index_map_count = 1,
                      .index_vector_dim = 1};
  form slices = x->form;
  slices.dims[d] = draw_extent(g);
  hlo_op *positions =
      input_between(g, (form){HLO_S32, 1, {slices.dims[d]}}, 0, x->form.dims[d].size - 1);
  if (draw_integer(g, 0, 1)) {
    list_bounds(&x->form, sizes);
    sizes[d] = 1;
    return hlo_gather(g->builder, x->op, positions, &how, sizes, rank);
  }
  hlo_op *updates = partner(g, slices);
  return hlo_scatter(g->builder, &x->op, positions, &updates, 1,
                     hlo_reducer(g->builder, draw_reducer(g, x->form.type), x->form.type), &how);
}

/* To a size that depends on data. */
static hlo_op *shrinking(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  int64_t d = draw_dimension(g, x);
  if (x->form.dims[d].bound < 2) return NULL;
  hlo_op *kept = input_between(g, (form){HLO_S32, 1, {x->form.dims[d]}}, 0, 1);
  return hlo_set_dimension_size(b, x->op, hlo_reduce_by(b, kept, "add", &(int64_t){0}, 1), d);
}

/* Each element's distance from the actual end, added to it. */
static hlo_op *counting(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  int64_t d = draw_dimension(g, x), bounds[MOST_RANK];
  if (!sums_exactly(x->form.type)) return NULL;
  list_bounds(&x->form, bounds);
  hlo_op *places = hlo_iota(b, hlo_array_shape(b, HLO_S32, bounds, NULL, (size_t)x->form.rank), d);
  for (int64_t i = 0; i < x->form.rank; i++)
    if (x->form.dims[i].size_op)
      places = hlo_set_dimension_size(b, places, x->form.dims[i].size_op, i);
  hlo_op *distances = hlo_sub(b, hlo_get_dimension_size(b, x->op, d), places);
  return hlo_add(b, x->op, hlo_convert_element_type(b, distances, x->form.type));
}

move *const movement_moves[] = {
    transposition, reversal,  broadcasting, merging,  splitting, flattening, slicing,  padding,
    concatenation, windowing, windowing,    indexing, indexing,  shrinking,  counting, NULL};
