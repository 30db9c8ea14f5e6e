/* Changes of bounds and `<=` marks. Some shape rules treat a bound of 1 specially; nothing here
 * lets that show. */
#include "builder/parts.h"

hlo_op *s32_constant(hlo_builder *builder, int64_t value) {
  if (value > MAX_DYNAMIC_BOUND) fail(HLO_LIMIT, "the size %" PRId64 " does not fit in s32", value);
  return builder_scalar(builder, HLO_S32, (scalar){.s = value});
}

static hlo_op *dimension_size(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  const hlo_shape *shape = checked_dimension(builder, x, dimension);
  if (!dim_is_dynamic(shape, dimension)) {
    note_static_size(builder);
    return s32_constant(builder, shape->dims[dimension]);
  }
  op_key key = {{OP_GET_DIMENSION_SIZE, x->index, (uint64_t)dimension}};
  hlo_op *size = *remembered_op(builder, key);
  if (!size) size = add_along(builder, OP_GET_DIMENSION_SIZE, INTS(dimension), &x, 1);
  return *remembered_op(builder, key) = size;
}

hlo_op *hlo_get_dimension_size(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  RETURN_OP(builder, dimension_size(builder, x, dimension));
}

hlo_op *hlo_set_dimension_size(hlo_builder *builder, hlo_op *x, hlo_op *size, int64_t dimension) {
  RETURN_OP(builder, add_along(builder, OP_SET_DIMENSION_SIZE, INTS(dimension), OPS(x, size)));
}

static hlo_op *make_static(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  hlo_shape shape = *checked_dimension(builder, x, dimension);
  if (!dim_is_dynamic(&shape, dimension)) return x;
  shape.dynamic &= ~only_dimension(dimension);
  hlo_op op = op_blank(OP_SET_DIMENSION_SIZE);
  op.shape = &shape;
  op.dimensions = INTS(dimension);
  return builder_add_on(builder, &op, OPS(x, s32_constant(builder, shape.dims[dimension])));
}

hlo_op *hlo_remove_dynamic_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  RETURN_OP(builder, make_static(builder, x, dimension));
}

hlo_op *restore_short_size(hlo_builder *builder, hlo_op *sliced, hlo_op *x, int64_t d,
                           int64_t start) {
  if (!dim_is_dynamic(x->shape, d) || dim_is_dynamic(sliced->shape, d)) return sliced;
  hlo_op *size = dimension_size(builder, x, d);
  if (start) size = hlo_sub(builder, size, s32_constant(builder, start));
  if (x->shape->dims[d] - start > sliced->shape->dims[d])
    size = hlo_min(builder, size, s32_constant(builder, sliced->shape->dims[d]));
  return hlo_set_dimension_size(builder, sliced, size, d);
}

static hlo_op slice_prototype(const hlo_shape *shape, int64_t dimension, slice_dimension range) {
  slice_dimension *ranges = NEW_ARRAY(scratch(), slice_dimension, (size_t)shape->rank);
  for (int d = 0; d < shape->rank; d++) ranges[d] = (slice_dimension){0, shape->dims[d], 1};
  ranges[dimension] = range;
  hlo_op op = op_blank(OP_SLICE);
  op.slice = (slice_list){ranges, (size_t)shape->rank};
  return op;
}

/* Every other dimension keeps its size. */
static hlo_op *slice_along(hlo_builder *builder, hlo_op *x, int64_t dimension,
                           slice_dimension range, bool is_checked) {
  const hlo_shape *shape = checked_dimension(builder, x, dimension);
  if (range.start == 0 && range.limit == shape->dims[dimension] && range.stride == 1) return x;
  hlo_op op = slice_prototype(shape, dimension, range);
  hlo_op *sliced = (is_checked ? add_matched : builder_add_on)(builder, &op, &x, 1);
  for (int d = 0; d < shape->rank; d++)
    if (d != dimension) sliced = restore_short_size(builder, sliced, x, d, 0);
  return sliced;
}

hlo_op *hlo_slice_in_dim(hlo_builder *builder, hlo_op *x, int64_t start, int64_t limit,
                         int64_t stride, int64_t dimension) {
  RETURN_OP(builder,
            slice_along(builder, x, dimension, (slice_dimension){start, limit, stride}, true));
}

hlo_op *slice_exactly(hlo_builder *builder, hlo_op *x, int64_t dimension, slice_dimension range) {
  return restore_short_size(builder, slice_along(builder, x, dimension, range, false), x, dimension,
                            range.start);
}

hlo_op *lower_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound) {
  if (x->shape->dims[dimension] <= bound) return x;
  return slice_exactly(builder, x, dimension, (slice_dimension){0, bound, 1});
}

/* A pad writes all that it adds to the bound. Past a small amount, an empty array that has the
 * missing bound is appended instead, which costs only the actual size. */
hlo_op *raise_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound) {
  enum { MOST_PADDED_ELEMENTS = 1024 };
  hlo_shape added = *x->shape;
  if (added.dims[dimension] >= bound) return x;
  int64_t missing = added.dims[dimension] = bound - added.dims[dimension];
  shape_check(&added);
  hlo_op *zero = hlo_constant_int(builder, added.type, 0);
  if (shape_element_count(&added) <= MOST_PADDED_ELEMENTS)
    return hlo_set_dimension_size(builder, hlo_pad_in_dim(builder, x, zero, dimension, 0, missing),
                                  dimension_size(builder, x, dimension), dimension);
  hlo_op *empty = hlo_set_dimension_size(builder, hlo_broadcast(builder, zero, &missing, 1),
                                         s32_constant(builder, 0), 0);
  empty = broadcast_at_bounds(builder, empty, &added, &dimension);
  return add_along(builder, OP_CONCATENATE, INTS(dimension), OPS(x, empty));
}

hlo_op *change_bound(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound) {
  return raise_bound_to(builder, lower_bound_to(builder, x, dimension, bound), dimension, bound);
}

hlo_op *drop_dimensions(hlo_builder *builder, hlo_op *x, uint32_t dropped) {
  if (!dropped) return x;
  hlo_shape kept = shape_scalar(x->shape->type);
  hlo_op *sizes[MAX_RANK];
  bool is_ambiguous = false; /* A reshape cannot tell a `<=1` from the 1s beside it. */
  for (int d = 0; d < x->shape->rank; d++)
    is_ambiguous |= dim_is_dynamic(x->shape, d) && x->shape->dims[d] == 1;
  for (int d = 0; d < x->shape->rank; d++) {
    if (set_has(dropped, d)) continue;
    if (is_ambiguous) sizes[kept.rank] = dimension_size(builder, x, d);
    shape_append(&kept, x->shape->dims[d], dim_is_dynamic(x->shape, d));
  }
  if (is_ambiguous) return hlo_dynamic_reshape(builder, x, sizes, (size_t)kept.rank, &kept);
  return hlo_reshape(builder, x, kept.dims, (size_t)kept.rank);
}

hlo_op *broadcast_at_bounds(hlo_builder *builder, hlo_op *x, const hlo_shape *shape,
                            const int64_t *dimensions) {
  int64_t places[MAX_RANK];
  size_t count = 0;
  uint32_t expanded = 0;
  bool is_identity = x->shape->rank == shape->rank;
  for (int d = 0; d < x->shape->rank; d++) {
    is_identity &= dimensions[d] == d && x->shape->dims[d] == shape->dims[d];
    if (x->shape->dims[d] == 1 && !dim_is_dynamic(x->shape, d) && shape->dims[dimensions[d]] != 1)
      expanded |= only_dimension(d);
    else
      places[count++] = dimensions[d];
  }
  if (is_identity) return x;
  hlo_op op = op_blank(OP_BROADCAST);
  op.shape = shape;
  op.dimensions = (int_list){places, count};
  return builder_add_on(builder, &op, OPS(drop_dimensions(builder, x, expanded)));
}
