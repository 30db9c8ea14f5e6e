/* Results whose sizes depend on the data. */
#include "builder/dynamic/toolkit.h"

static hlo_op *positions_of(hlo_builder *builder, hlo_op *vector) {
  return count_up(builder, HLO_S32, extent_of_dimension(builder, vector, 0));
}

/* Sorts keys, and returns the tuple of them and the positions that they came from. */
static hlo_op *sort_with_positions(hlo_builder *builder, hlo_op *keys) {
  const hlo_computation *less =
      hlo_comparator(builder, (hlo_type[]){keys->shape->type, HLO_S32}, 2, false);
  return hlo_sort(builder, OPS(keys, positions_of(builder, keys)), less, 0, true);
}

/* The row-major positions at which a mask holds, found by sorting the others to the end. */
static hlo_op *sort_true_positions(hlo_builder *builder, hlo_op *mask) {
  mask = mask->shape->rank ? hlo_collapse(builder, mask, 0, (size_t)mask->shape->rank)
                           : hlo_reshape(builder, mask, DIMS(1));
  int64_t most = mask->shape->dims[0];
  hlo_op *keys =
      hlo_select(builder, mask, positions_of(builder, mask), s32_constant(builder, most));
  keys = hlo_sort(builder, &keys, 1, hlo_comparator(builder, (hlo_type[]){HLO_S32}, 1, false), 0,
                  false);
  hlo_op *count =
      hlo_reduce_by(builder, hlo_convert_element_type(builder, mask, HLO_S32), "add", DIMS(0));
  return resize_dimension(builder, keys, 0, extent_within(builder, count, most));
}

/* Made once for a mask, so that all that it selects is known to have one size. */
static hlo_op *true_positions(hlo_builder *builder, hlo_op *mask) {
  op_key key = {{OP_SORT, mask->index}};
  hlo_op *positions = *remembered_op(builder, key);
  if (!positions) positions = sort_true_positions(builder, mask);
  return *remembered_op(builder, key) = positions;
}

static hlo_op *nonzero(hlo_builder *builder, hlo_op *x) {
  builder_trust_sizes(builder);
  const hlo_shape *shape = checked_array(builder, x);
  hlo_op *mask =
      shape->type == HLO_PRED ? x : hlo_ne(builder, x, hlo_constant_int(builder, shape->type, 0));
  hlo_op *rest = true_positions(builder, mask), *columns[MAX_RANK];
  if (!shape->rank) return insert_dimension(builder, rest, 1, (extent){0, NULL});
  for (int d = shape->rank - 1; d >= 0; d--) {
    hlo_op *size = hlo_get_dimension_size(builder, x, d);
    columns[d] =
        insert_dimension(builder, d ? hlo_rem(builder, rest, size) : rest, 1, (extent){1, NULL});
    rest = hlo_div(builder, rest, size);
  }
  return hlo_concat_in_dim(builder, columns, (size_t)shape->rank, 1);
}

hlo_op *hlo_nonzero(hlo_builder *builder, hlo_op *x) { RETURN_OP(builder, nonzero(builder, x)); }

static hlo_op *boolean_mask(hlo_builder *builder, hlo_op *x, hlo_op *mask, int64_t dimension) {
  const hlo_shape *shape = checked_dimension(builder, x, dimension),
                  *covered = checked_array(builder, mask);
  bool fits =
      covered->type == HLO_PRED && covered->rank >= 1 && dimension + covered->rank <= shape->rank;
  for (int d = 0; fits && d < covered->rank; d++)
    fits = dim_is_dynamic(covered, d) || dim_is_dynamic(shape, dimension + d) ||
           covered->dims[d] == shape->dims[dimension + d];
  if (!fits)
    fail(HLO_INVALID, "%s cannot mask %s from dimension %" PRId64, shape_string(covered),
         shape_string(shape), dimension);
  for (int d = 0; builder_checks(builder) && d < covered->rank; d++)
    require_same_size(builder, mask, d, extent_of_dimension(builder, x, dimension + d),
                      arena_printf(scratch(),
                                   "boolean_mask: the mask has size {0} where dimension %" PRId64
                                   " has size {1}",
                                   dimension + d));
  builder_trust_sizes(builder);
  for (int d = 0; d < covered->rank; d++) {
    hlo_op *least =
        size_min(builder, wide_size(builder, mask, d), wide_size(builder, x, dimension + d));
    extent tied =
        extent_within(builder, least, lesser(covered->dims[d], shape->dims[dimension + d]));
    mask = resize_dimension(builder, mask, d, tied);
    if (d) x = resize_dimension(builder, x, dimension + d, tied);
  }
  return hlo_take(builder, hlo_collapse(builder, x, dimension, (size_t)covered->rank),
                  true_positions(builder, mask), dimension);
}

hlo_op *hlo_boolean_mask(hlo_builder *builder, hlo_op *x, hlo_op *mask, int64_t dimension) {
  RETURN_OP(builder, boolean_mask(builder, x, mask, dimension));
}

/* Puts values[i] at places[i], for a permutation. */
static hlo_op *move_to(hlo_builder *builder, hlo_op *values, hlo_op *places) {
  const int64_t first = 0;
  hlo_indexing indexing = {.struct_size = sizeof indexing,
                           .collapsed_dims = &first,
                           .collapsed_dim_count = 1,
                           .index_map = &first,
                           .index_map_count = 1,
                           .index_vector_dim = 1,
                           .unique_indices = true};
  hlo_op *zeros = hlo_zeros_like(builder, values);
  return hlo_scatter(builder, &zeros, places, &values, 1, NULL, &indexing);
}

/* A stable sort gathers equal values in runs, each led by its first appearance. */
static hlo_op *unique(hlo_builder *builder, hlo_op *x) {
  builder_trust_sizes(builder);
  hlo_type type = checked_rank(builder, x, 1)->type;
  if (!type_is(type, KINDS_REAL))
    fail(HLO_UNSUPPORTED, "%s has no order to sort by", type_name(type));
  if (!x->shape->dims[0]) return hlo_tuple(builder, OPS(x, positions_of(builder, x)));
  hlo_op *zero = hlo_constant_int(builder, type, 0);
  /* The sort would tell -0 from 0. */
  hlo_op *keys =
      type_is(type, KIND_FLOAT) ? hlo_select(builder, hlo_eq(builder, x, zero), zero, x) : x;
  hlo_op *sorted = sort_with_positions(builder, keys);
  hlo_op *values = hlo_get_tuple_element(builder, sorted, 0),
         *origins = hlo_get_tuple_element(builder, sorted, 1);

  hlo_op *differs = hlo_ne(builder, values, hlo_pad_in_dim(builder, values, zero, 0, 1, -1));
  hlo_op *leads =
      hlo_or(builder, differs, hlo_eq(builder, positions_of(builder, x), s32_constant(builder, 0)));
  hlo_op *runs_so_far =
      hlo_cumsum(builder, hlo_convert_element_type(builder, leads, HLO_S32), 0, false);
  hlo_op *run_of_value = hlo_sub(builder, runs_so_far, s32_constant(builder, 1));

  hlo_op *leaders = sort_with_positions(builder, boolean_mask(builder, origins, leads, 0));
  hlo_op *distinct = hlo_take(builder, x, hlo_get_tuple_element(builder, leaders, 0), 0);
  hlo_op *runs = hlo_get_tuple_element(builder, leaders, 1);
  hlo_op *place_of_run = move_to(builder, positions_of(builder, runs), runs);
  return hlo_tuple(
      builder,
      OPS(distinct, move_to(builder, hlo_take(builder, place_of_run, run_of_value, 0), origins)));
}

hlo_op *hlo_unique(hlo_builder *builder, hlo_op *x) { RETURN_OP(builder, unique(builder, x)); }
