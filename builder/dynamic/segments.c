/* Reducing slices into segments, and its converse: repeating each slice into one. */
#include "builder/dynamic/toolkit.h"

static hlo_op *reduce_into(hlo_builder *builder, hlo_op *x, hlo_op *ids, extent count,
                           const char *opcode) {
  int rank = x->shape->rank;
  extent extents[MAX_RANK];
  int64_t dimensions[MAX_RANK] = {0};
  extents_of_array(builder, x, extents);
  extents[0] = count;
  for (int d = 0; d < rank; d++) dimensions[d] = d;
  hlo_op *identity = starting_value(builder, opcode, x->shape->type);
  hlo_op *empty = broadcast_to_extents(builder, identity, extents, rank, NULL);
  if (!count.bound) return filler_only_along(builder, empty, 0);
  hlo_indexing by_rows = {.struct_size = sizeof by_rows,
                          .window_dims = dimensions + 1,
                          .window_dim_count = (size_t)rank - 1,
                          .collapsed_dims = dimensions,
                          .collapsed_dim_count = 1,
                          .index_map = dimensions,
                          .index_map_count = 1,
                          .index_vector_dim = 1};
  return hlo_scatter(builder, &empty, ids, &x, 1, hlo_reducer(builder, opcode, x->shape->type),
                     &by_rows);
}

static hlo_op *segment_reduce(hlo_builder *builder, hlo_op *x, hlo_op *ids, hlo_op *count,
                              const char *opcode) {
  const hlo_shape *shape = checked_dimension(builder, x, 0), *named = checked_array(builder, ids);
  if (!type_is(named->type, KINDS_INTEGER) || named->rank != 1 ||
      (!named->dynamic && !dim_is_dynamic(shape, 0) && named->dims[0] != shape->dims[0]))
    fail(HLO_INVALID, "it needs an integer id for each slice of %s, not %s", shape_string(shape),
         shape_string(named));
  return reduce_into(builder, x, ids, extent_of_size(builder, count), opcode);
}

hlo_op *hlo_segment_reduce(hlo_builder *builder, hlo_op *x, hlo_op *ids, hlo_op *count,
                           const char *opcode) {
  RETURN_OP(builder, segment_reduce(builder, x, ids, count, opcode));
}

static extent repeated_extent(hlo_builder *builder, hlo_op *total, int64_t bound) {
  if (!bound) return extent_of_size(builder, total);
  return extent_of_size(builder,
                        hlo_check_range(builder, total, wide_constant(builder, 0),
                                        wide_constant(builder, bound),
                                        "repeat: the result has size {0}, above its bound {2}"));
}

static hlo_op *sources_by_one_count(hlo_builder *builder, hlo_op *size, hlo_op *count,
                                    int64_t bound) {
  extent total = repeated_extent(builder, size_mul(builder, size, wide(builder, count)), bound);
  builder_trust_sizes(builder);
  return hlo_div(builder, count_up(builder, HLO_S32, total),
                 hlo_convert_element_type(builder, count, HLO_S32));
}

/* A position's source is the number of runs that have ended at or before it. */
static hlo_op *sources_by_counts(hlo_builder *builder, hlo_op *size, hlo_op *counts,
                                 int64_t bound) {
  counts = hlo_broadcast_to(builder, counts, hlo_size_vector(builder, &size, 1), NULL);
  extent total = repeated_extent(builder, hlo_reduce_by(builder, counts, "add", DIMS(0)), bound);
  builder_trust_sizes(builder);
  hlo_op *ends = hlo_cumsum(builder, hlo_convert_element_type(builder, counts, HLO_S32), 0, false);
  hlo_op *ones = hlo_broadcast_like(builder, s32_constant(builder, 1), ends, NULL);
  return hlo_cumsum(builder, reduce_into(builder, ones, ends, total, "add"), 0, false);
}

static hlo_op *repeat(hlo_builder *builder, hlo_op *x, hlo_op *counts, int64_t dimension,
                      int64_t bound) {
  checked_dimension(builder, x, dimension);
  const hlo_shape *given = checked_array(builder, counts);
  if (!type_is(given->type, KINDS_INTEGER) || given->rank > 1)
    fail(HLO_INVALID, "counts are integers of rank 0 or 1, not %s", shape_string(given));
  if (bound < 0 || bound >= MAX_DYNAMIC_BOUND)
    fail(HLO_INVALID, "%" PRId64 " cannot be a bound", bound);
  counts = hlo_check_range(builder, as_index(builder, counts, HLO_S64), wide_constant(builder, 0),
                           wide_constant(builder, INT32_MAX),
                           "repeat: a count is {0}, but must be from {1} to {2}");
  hlo_op *sources = (given->rank ? sources_by_counts : sources_by_one_count)(
      builder, wide_size(builder, x, dimension), counts, bound);
  return hlo_take(builder, x, sources, dimension);
}

hlo_op *hlo_repeat(hlo_builder *builder, hlo_op *x, hlo_op *counts, int64_t dimension,
                   int64_t bound) {
  RETURN_OP(builder, repeat(builder, x, counts, dimension, bound));
}
