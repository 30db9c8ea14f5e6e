/* Gathers whose results depend on no bound, with slice sizes that may vary at run time. */
#include "builder/dynamic/toolkit.h"

/* A gather as it is rewritten. Each index vector lies along the last dimension of `indices`. */
typedef struct gather_plan {
  hlo_op *x, *indices;
  indexing_attributes map;
  uint32_t collapsed, windows; /* Dimensions of x, and of the result. */
  int64_t index_batching[MAX_RANK], slice_sizes[MAX_RANK];
} gather_plan;

static int_list members_of(uint32_t set, int64_t *members) {
  size_t count = 0;
  for (int d = 0; d < MAX_RANK; d++)
    if (set_has(set, d)) members[count++] = d;
  return (int_list){members, count};
}

static void move_index_vectors_last(hlo_builder *builder, gather_plan *plan) {
  int rank = plan->indices->shape->rank;
  int64_t from = plan->map.index_vector_dim, order[MAX_RANK];
  if (from == rank) {
    plan->indices = insert_dimension(builder, plan->indices, rank++, (extent){1, NULL});
  } else {
    for (int d = 0; d < rank; d++) order[d] = d == rank - 1 ? from : d + (d >= from);
    plan->indices = hlo_transpose(builder, plan->indices, order, (size_t)rank);
  }
  for (size_t i = 0; i < plan->map.index_batching.count; i++)
    plan->index_batching[i] -= plan->index_batching[i] > from;
  plan->map.index_vector_dim = rank - 1;
}

/* A window cannot have a run-time size, but a dimension of the indices can. So the window in
 * dimension `d` of x, which is dimension `place` of the result, becomes one index per element. */
static void spell_out_window(hlo_builder *builder, gather_plan *plan, int d, int place,
                             extent window) {
  move_index_vectors_last(builder, plan);
  hlo_op *size = wide_size(builder, plan->x, d);
  extent inside =
      extent_within(builder, size_min(builder, extent_value(builder, window), size), window.bound);
  int added = place - __builtin_popcount(plan->windows & (only_dimension(place) - 1));
  hlo_op *indices =
      insert_dimension(builder, as_index(builder, plan->indices, HLO_S64), added, inside);

  hlo_op *last_start = size_sub(builder, size, extent_value(builder, inside));
  hlo_op *starts = hlo_clamp(builder, wide_constant(builder, 0), indices, last_start);
  hlo_op *positions = hlo_add(builder, starts, hlo_iota(builder, indices->shape, added));
  hlo_op *column = wide_constant(builder, int_list_find(plan->map.index_map, d));
  hlo_op *is_column =
      hlo_eq(builder, hlo_iota(builder, indices->shape, indices->shape->rank - 1), column);
  plan->indices = plan->map.index_map.count == 1
                      ? positions
                      : hlo_select(builder, is_column, positions, indices);

  for (size_t i = 0; i < plan->map.index_batching.count; i++)
    plan->index_batching[i] += plan->index_batching[i] >= added;
  plan->map.index_vector_dim++;
  plan->map.indices_are_sorted = false;
  plan->windows &= ~only_dimension(place);
  plan->collapsed |= only_dimension(d);
}

static void plan_window(hlo_builder *builder, gather_plan *plan, int d, int place, extent window) {
  plan->slice_sizes[d] = window.bound;
  if (int_list_find(plan->map.index_map, d) < 0 || has_size(builder, plan->x, d, window))
    plan->x = resize_dimension(builder, plan->x, d, window);
  else if (window.size)
    spell_out_window(builder, plan, d, place, window);
  else
    plan->x = raise_bound_to(builder, plan->x, d, window.bound);
}

/* Has the rule check the attributes and match the batches, for windows that ask nothing of bounds.
 */
static hlo_op *checked_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                              indexing_attributes map) {
  static const int64_t empty[MAX_RANK];
  map.slice_sizes = (int_list){empty, (size_t)x->shape->rank};
  return add_gather(builder, x, indices, &map);
}

static hlo_op *gather_extents(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                              indexing_attributes map, const extent *windows) {
  hlo_op *const *matched = checked_gather(builder, x, indices, map)->operands;
  builder_trust_sizes(builder);
  gather_plan plan = {.x = matched[0],
                      .indices = matched[1],
                      .map = map,
                      .collapsed = dimension_set(map.collapsed_dims),
                      .windows = dimension_set(map.window_dims)};
  for (size_t i = 0; i < map.index_batching.count; i++)
    plan.index_batching[i] = map.index_batching.at[i];
  uint32_t dropped = plan.collapsed | dimension_set(map.operand_batching);
  for (int d = 0, kept = 0; d < x->shape->rank; d++) {
    if (!set_has(dropped, d))
      plan_window(builder, &plan, d, (int)map.window_dims.at[kept++], windows[d]);
    if (set_has(plan.collapsed, d)) plan.x = raise_bound_to(builder, plan.x, d, 1);
    if (set_has(plan.collapsed | dropped, d))
      plan.slice_sizes[d] = lesser(plan.x->shape->dims[d], 1);
  }
  int64_t collapsed[MAX_RANK], window_dims[MAX_RANK];
  plan.map.collapsed_dims = members_of(plan.collapsed, collapsed);
  plan.map.window_dims = members_of(plan.windows, window_dims);
  plan.map.index_batching.at = plan.index_batching;
  plan.map.slice_sizes = (int_list){plan.slice_sizes, (size_t)x->shape->rank};
  hlo_op *result = add_gather(builder, plan.x, plan.indices, &plan.map);
  for (int d = 0, kept = 0; d < x->shape->rank; d++)
    if (!set_has(dropped, d))
      result = resize_dimension(builder, result, map.window_dims.at[kept++], windows[d]);
  return result;
}

static hlo_op *gather_windows(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                              const hlo_indexing *indexing, hlo_op *slice_sizes) {
  const hlo_shape *shape = checked_array(builder, x);
  hlo_op *entries[MAX_RANK];
  extent windows[MAX_RANK];
  read_vector(builder, slice_sizes, shape->rank, entries);
  for (int d = 0; d < shape->rank; d++)
    windows[d] = extent_or_bound(builder, entries[d], shape->dims[d]);
  return gather_extents(builder, x, indices, read_indexing(indexing), windows);
}

hlo_op *hlo_gather_windows(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                           const hlo_indexing *indexing, hlo_op *slice_sizes) {
  RETURN_OP(builder, gather_windows(builder, x, indices, indexing, slice_sizes));
}

static hlo_op *take(hlo_builder *builder, hlo_op *x, hlo_op *indices, int64_t dimension) {
  int rank = checked_dimension(builder, x, dimension)->rank,
      index_rank = checked_array(builder, indices)->rank;
  int64_t window_dims[MAX_RANK];
  for (int d = 0; d < rank - 1; d++) window_dims[d] = d < dimension ? d : d + index_rank;
  extent windows[MAX_RANK];
  extents_of_array(builder, x, windows);
  builder_trust_sizes(builder);
  indexing_attributes map = {.window_dims = {window_dims, (size_t)rank - 1},
                             .collapsed_dims = INTS(dimension),
                             .index_map = INTS(dimension),
                             .index_vector_dim = index_rank};
  return gather_extents(builder, x, indices, map, windows);
}

hlo_op *hlo_take(hlo_builder *builder, hlo_op *x, hlo_op *indices, int64_t dimension) {
  RETURN_OP(builder, take(builder, x, indices, dimension));
}
