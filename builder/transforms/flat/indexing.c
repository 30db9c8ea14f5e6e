#include "builder/transforms/flat/indexing.h"

static hlo_type index_type_for(const hlo_op *indices, const form *operand) {
  bool fits = indices->shape->type == HLO_S32;
  for (int d = 0; d < operand->shape.rank; d++) fits &= operand->shape.dims[d] <= INT32_MAX;
  return fits ? HLO_S32 : HLO_S64;
}

/* The last start at which a window fits along a dimension, which is negative if there is none. */
static hlo_op *last_start(sketch *sk, const form *operand, const form *window, int64_t d,
                          hlo_type type) {
  if (!operand->sizes[d] && !window->sizes[d])
    return hlo_constant_int(sk->builder, type, operand->shape.dims[d] - window->shape.dims[d]);
  return converted(sk, hlo_sub(sk->builder, form_size(sk, operand, d), form_size(sk, window, d)),
                   type);
}

/* The same for each entry of `indices`, or a scalar for all. */
static hlo_op *last_starts(sketch *sk, hlo_op *indices, const indexing_attributes *map,
                           const form *operand, const form *window) {
  op_vector starts = op_vector_new(map->index_map.count);
  for (size_t i = 0; i < starts.count; i++)
    starts.at[i] = last_start(sk, operand, window, map->index_map.at[i], indices->shape->type);
  if (starts.count == 1) return starts.at[0];
  form target = form_of(sk, indices);
  hlo_op *vector =
      converted(sk, hlo_size_vector(sk->builder, starts.at, starts.count), indices->shape->type);
  return broadcast_to_form(sk, vector, INTS(map->index_vector_dim), &target);
}

hlo_op *indices_moved_inside(sketch *sk, hlo_op *indices, const indexing_attributes *map,
                             const form *operand, const form *window) {
  hlo_builder *b = sk->builder;
  indices = as_index(sk->builder, indices, index_type_for(indices, operand));
  hlo_op *lowered = hlo_min(b, indices, last_starts(sk, indices, map, operand, window));
  return hlo_max(b, lowered, hlo_constant_int(b, indices->shape->type, 0));
}

/* The window of a scatter, with the operand's rank. */
static form scatter_window(sketch *sk, const indexing_attributes *map, const form *operand,
                           const form *updates) {
  uint32_t dropped = dimension_set(map->collapsed_dims) | dimension_set(map->operand_batching);
  form window = {.shape = {.rank = operand->shape.rank}};
  for (int d = 0, next = 0; d < window.shape.rank; d++) {
    window.shape.dims[d] = 1;
    if (set_has(dropped, d)) continue;
    int64_t along = map->window_dims.at[next++], bound = updates->shape.dims[along];
    run_size *size = updates->sizes[along];
    if (bound == operand->shape.dims[d] && operand->sizes[d] && operand->sizes[d] != size)
      size = run_size_of(
          sk, hlo_min(sk->builder, form_size(sk, updates, along), form_size(sk, operand, d)));
    form_set(&window, d, bound, size);
  }
  return window;
}

static bool is_one_window(const hlo_op *indices, const indexing_attributes *map, int rank) {
  return indices->shape->rank == 1 && !indices->shape->dynamic && map->index_vector_dim == 0 &&
         map->window_dims.count == (size_t)rank &&
         int_list_equal(map->index_map, dimensions_in(first_dimensions(rank)));
}

hlo_op *window_at(sketch *sk, hlo_op *array, hlo_op *starts, const form *window) {
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < window->shape.rank; d++) sizes[d] = form_size(sk, window, d);
  return hlo_slice_window(sk->builder, array, starts,
                          hlo_size_vector(sk->builder, sizes, (size_t)window->shape.rank));
}

static hlo_op *gather_windows(sketch *sk, hlo_op *array, hlo_op *indices, indexing_attributes map,
                              const form *window) {
  if (window->shape.dynamic && is_one_window(indices, &map, array->shape->rank))
    return window_at(sk, array, indices, window);
  map.slice_sizes = shape_dims(&window->shape);
  form whole = form_of(sk, array);
  /* A gather takes a window at its bound. Room for that keeps it from moving one that fits. */
  pad_dimension room[MAX_RANK] = {0};
  for (size_t i = 0; i < map.index_map.count; i++) {
    int64_t d = map.index_map.at[i];
    if (window->sizes[d] && window->sizes[d] != whole.sizes[d] && window->shape.dims[d] > 1)
      room[d].high = window->shape.dims[d];
  }
  return gather_by(sk, pad_with_zeros(sk, array, room), indices, &map);
}

/* Which windows lie inside the operand, with the dimensions of `indices` but the vector's. */
static hlo_op *windows_inside(sketch *sk, hlo_op *indices, const indexing_attributes *map,
                              const form *operand, const form *window) {
  hlo_builder *b = sk->builder;
  indices = as_index(sk->builder, indices, index_type_for(indices, operand));
  hlo_op *zero = hlo_constant_int(b, indices->shape->type, 0);
  hlo_op *inside = hlo_and(b, hlo_ge(b, indices, zero),
                           hlo_le(b, indices, last_starts(sk, indices, map, operand, window)));
  if (map->index_vector_dim < indices->shape->rank)
    inside = hlo_reduce_by(b, inside, "and", DIMS(map->index_vector_dim));
  for (int d = 0; d < operand->shape.rank; d++)
    if (operand->sizes[d] != window->sizes[d] && int_list_find(map->index_map, d) < 0)
      inside = hlo_and(b, inside,
                       hlo_ge(b, last_start(sk, operand, window, d, zero->shape->type), zero));
  return inside;
}

hlo_op *scatter_targets(sketch *sk, hlo_op *array, hlo_op *indices, const indexing_attributes *map,
                        const form *updates) {
  form operand = form_of(sk, array), window = scatter_window(sk, map, &operand, updates);
  hlo_op *targets = resize_to_form(sk, gather_windows(sk, array, indices, *map, &window), updates);
  uint32_t index_dims = first_dimensions(updates->shape.rank) & ~dimension_set(map->window_dims);
  hlo_op *inside = broadcast_to_form(sk, windows_inside(sk, indices, map, &operand, &window),
                                     dimensions_in(index_dims), updates);
  return hlo_select(sk->builder, inside, targets, filled_as(sk, targets, 0));
}

hlo_op *scatter_by(sketch *sk, const char *combiner, hlo_op *array, hlo_op *indices,
                   hlo_op *updates, const indexing_attributes *map) {
  hlo_type type = array->shape->type;
  const hlo_computation *callee =
      combiner ? hlo_reducer(sk->builder, combiner, type) : overwriter(sk->builder, &array, 1);
  hlo_op op = op_calling(OP_SCATTER, &callee, 1);
  op.indexing = *map;
  op.indexing.slice_sizes = (int_list){0};
  return builder_add_on(sk->builder, &op, OPS(array, indices, updates));
}

hlo_op *gather_by(sketch *sk, hlo_op *array, hlo_op *indices, const indexing_attributes *map) {
  hlo_op op = op_blank(OP_GATHER);
  op.indexing = *map;
  op.indexing.unique_indices = false;
  return builder_add_on(sk->builder, &op, OPS(array, indices));
}

hlo_op *take_along(sketch *sk, hlo_op *x, hlo_op *positions, int64_t dimension) {
  int rank = x->shape->rank;
  int64_t ones[MAX_RANK];
  for (int d = 0; d < rank; d++) ones[d] = 1;
  int_list others = dimensions_in(first_dimensions(rank) & ~only_dimension(dimension));
  indexing_attributes map = {.collapsed_dims = INTS(dimension),
                             .index_map = INTS(dimension),
                             .operand_batching = others,
                             .index_batching = others,
                             .slice_sizes = {ones, (size_t)rank},
                             .index_vector_dim = rank};
  return assume_sizes(sk, gather_by(sk, x, positions, &map), positions);
}
