/* Ops that move elements to places known when building. */
#include "builder/parts.h"

static hlo_op *broadcast_leading(hlo_builder *builder, hlo_op *x, int_list sizes) {
  const hlo_shape *from = checked_array(builder, x);
  hlo_shape shape = shape_array(from->type, sizes.at, sizes.count);
  int64_t places[MAX_RANK];
  for (int d = 0; d < from->rank; d++) {
    places[d] = shape.rank;
    shape_append(&shape, from->dims[d], false);
  }
  return broadcast_at_bounds(builder, x, &shape, places);
}

hlo_op *hlo_broadcast(hlo_builder *builder, hlo_op *x, const int64_t *sizes, size_t count) {
  RETURN_OP(builder, broadcast_leading(builder, x, checked_list(sizes, count)));
}

static hlo_op *broadcast_in_dim(hlo_builder *builder, hlo_op *x, int_list sizes,
                                const int64_t *dimensions) {
  const hlo_shape *from = checked_array(builder, x);
  hlo_shape shape = shape_array(from->type, sizes.at, sizes.count);
  checked_dimensions(dimensions, (size_t)from->rank, shape.rank);
  return broadcast_at_bounds(builder, x, &shape, dimensions);
}

hlo_op *hlo_broadcast_in_dim(hlo_builder *builder, hlo_op *x, const int64_t *sizes, size_t rank,
                             const int64_t *dimensions) {
  RETURN_OP(builder, broadcast_in_dim(builder, x, checked_list(sizes, rank), dimensions));
}

static hlo_op *reshape(hlo_builder *builder, hlo_op *x, int_list sizes) {
  const hlo_shape *from = checked_array(builder, x);
  int64_t dims[MAX_RANK], rest = int_list_find(sizes, -1);
  for (size_t d = 0; d < sizes.count; d++) dims[d] = (int64_t)d == rest ? 1 : sizes.at[d];
  hlo_shape shape = shape_array(from->type, dims, sizes.count);
  hlo_op op = op_blank(OP_RESHAPE);
  op.shape = &shape;
  if (rest >= 0) {
    int64_t others = shape_element_count(&shape);
    shape_set_dim(&shape, rest, others ? shape_element_count(from) / others : 0, from->dynamic);
    if (from->dynamic) op.dimensions = (int_list){&rest, 1};
  }
  return shape_compatible(from, &shape) ? x : add_matched(builder, &op, &x, 1);
}

hlo_op *hlo_reshape(hlo_builder *builder, hlo_op *x, const int64_t *sizes, size_t rank) {
  RETURN_OP(builder, reshape(builder, x, checked_list(sizes, rank)));
}

static hlo_op *dynamic_reshape(hlo_builder *builder, hlo_op *x, hlo_op *const *sizes, size_t count,
                               const hlo_shape *shape) {
  check_array_argument(sizes, count, MAX_RANK, "sizes");
  hlo_op *operands[1 + MAX_RANK] = {x};
  for (size_t d = 0; d < count; d++) operands[1 + d] = sizes[d];
  hlo_op op = op_blank(OP_DYNAMIC_RESHAPE);
  op.shape = shape;
  return add_matched(builder, &op, operands, 1 + count);
}

hlo_op *hlo_dynamic_reshape(hlo_builder *builder, hlo_op *x, hlo_op *const *sizes, size_t count,
                            const hlo_shape *shape) {
  RETURN_OP(builder, dynamic_reshape(builder, x, sizes, count, shape));
}

static hlo_op *collapse(hlo_builder *builder, hlo_op *x, int64_t first, size_t count) {
  const hlo_shape *from = checked_dimension(builder, x, first);
  if (count < 1 || count > (size_t)(from->rank - first))
    fail(HLO_INVALID, "%s lacks %zu dimensions from %" PRId64 " on", shape_string(from), count,
         first);
  if (count == 1) return x;
  hlo_shape shape = shape_scalar(from->type);
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < from->rank; d++) {
    hlo_op *size = from->dynamic ? hlo_get_dimension_size(builder, x, d) : NULL;
    if (d <= first || d >= first + (int64_t)count) {
      sizes[shape.rank] = size;
      shape_append(&shape, from->dims[d], dim_is_dynamic(from, d));
      continue;
    }
    if (size) sizes[first] = hlo_mul(builder, sizes[first], size);
    shape_set_dim(&shape, first, shape.dims[first] * from->dims[d],
                  dim_is_dynamic(&shape, first) || dim_is_dynamic(from, d));
  }
  if (!from->dynamic) return reshape(builder, x, shape_dims(&shape));
  if (dim_is_dynamic(&shape, first) && shape.dims[first] > MAX_DYNAMIC_BOUND) {
    sizes[first] = s32_constant(builder, -1); /* The toolkit settles for the highest bound. */
    return hlo_reshape_to(builder, x, hlo_size_vector(builder, sizes, (size_t)shape.rank));
  }
  return dynamic_reshape(builder, x, sizes, (size_t)shape.rank, &shape);
}

hlo_op *hlo_collapse(hlo_builder *builder, hlo_op *x, int64_t first, size_t count) {
  RETURN_OP(builder, collapse(builder, x, first, count));
}

static hlo_op *transpose(hlo_builder *builder, hlo_op *x, int_list permutation) {
  bool is_identity = (size_t)checked_array(builder, x)->rank == permutation.count;
  for (size_t d = 0; d < permutation.count; d++) is_identity &= permutation.at[d] == (int64_t)d;
  return is_identity ? x : add_along(builder, OP_TRANSPOSE, permutation, &x, 1);
}

hlo_op *hlo_transpose(hlo_builder *builder, hlo_op *x, const int64_t *permutation, size_t rank) {
  RETURN_OP(builder, transpose(builder, x, checked_list(permutation, rank)));
}

hlo_op *hlo_rev(hlo_builder *builder, hlo_op *x, const int64_t *dimensions, size_t count) {
  RETURN_OP(builder, add_along(builder, OP_REVERSE, checked_list(dimensions, count), &x, 1));
}

static hlo_op *slice(hlo_builder *builder, hlo_op *x, int_list starts, int_list limits,
                     const int64_t *strides) {
  slice_dimension ranges[MAX_RANK];
  for (size_t d = 0; d < starts.count; d++)
    ranges[d] = (slice_dimension){starts.at[d], limits.at[d], strides ? strides[d] : 1};
  hlo_op op = op_blank(OP_SLICE);
  op.slice = (slice_list){ranges, starts.count};
  hlo_op *sliced = add_matched(builder, &op, &x, 1);
  for (int d = 0; d < x->shape->rank; d++)
    if (x->shape->dims[d] == 1 && sliced->shape->dims[d] == 1)
      sliced = restore_short_size(builder, sliced, x, d, 0);
  return sliced;
}

hlo_op *hlo_slice(hlo_builder *builder, hlo_op *x, const int64_t *starts, const int64_t *limits,
                  const int64_t *strides, size_t rank) {
  RETURN_OP(builder,
            slice(builder, x, checked_list(starts, rank), checked_list(limits, rank), strides));
}

static hlo_op *concatenate(hlo_builder *builder, hlo_op *const *given, size_t count,
                           int64_t dimension) {
  hlo_op **operands = checked_operands(builder, given, count, 0);
  if (count) checked_dimension(builder, operands[0], dimension);
  hlo_op op = op_blank(OP_CONCATENATE);
  op.dimensions = INTS(dimension);
  return count == 1 ? operands[0] : add_matched(builder, &op, operands, count);
}

hlo_op *hlo_concat_in_dim(hlo_builder *builder, hlo_op *const *operands, size_t count,
                          int64_t dimension) {
  RETURN_OP(builder, concatenate(builder, operands, count, dimension));
}

static hlo_op *pad(hlo_builder *builder, hlo_op *x, hlo_op *value, const int64_t *low,
                   const int64_t *high, const int64_t *interior, size_t rank) {
  checked_rank(builder, x, rank);
  pad_dimension amounts[MAX_RANK];
  for (size_t d = 0; d < rank; d++)
    amounts[d] = (pad_dimension){low ? low[d] : 0, high ? high[d] : 0, interior ? interior[d] : 0};
  hlo_op op = op_blank(OP_PAD);
  op.padding = (pad_list){amounts, rank};
  return add_matched(builder, &op, OPS(x, value));
}

hlo_op *hlo_pad(hlo_builder *builder, hlo_op *x, hlo_op *value, const int64_t *low,
                const int64_t *high, const int64_t *interior, size_t rank) {
  RETURN_OP(builder, pad(builder, x, value, low, high, interior, rank));
}

static hlo_op *pad_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *value, int64_t dimension,
                          int64_t low, int64_t high) {
  int rank = checked_dimension(builder, x, dimension)->rank;
  int64_t lows[MAX_RANK] = {0}, highs[MAX_RANK] = {0};
  lows[dimension] = low;
  highs[dimension] = high;
  return pad(builder, x, value, lows, highs, NULL, (size_t)rank);
}

hlo_op *hlo_pad_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *value, int64_t dimension,
                       int64_t low, int64_t high) {
  RETURN_OP(builder, pad_in_dim(builder, x, value, dimension, low, high));
}
