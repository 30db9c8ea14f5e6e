/* From sizes to bounds, and resizing arrays to both. */
#include "builder/dynamic/toolkit.h"

/* An s32 about which nothing is known is still no bound after a little arithmetic. */
bool size_has_bound(hlo_builder *builder, const hlo_op *size) {
  int_range range = known_range(builder, size);
  bool spans_s32 = range.upper > INT32_MAX / 2 && range.lower < INT32_MIN / 2;
  return range.lower == range.upper || (range.upper < MAX_DYNAMIC_BOUND && !spans_s32);
}

hlo_op *narrow_size(hlo_builder *builder, hlo_op *size) {
  if (size->shape->type == HLO_S32) return size;
  size = wide(builder, size);
  if (size->opcode == OP_CONVERT && operand_shape(size, 0)->type == HLO_S32)
    return size->operands[0];
  size =
      size_min(builder, size_at_least(builder, size, INT32_MIN), wide_constant(builder, INT32_MAX));
  return hlo_convert_element_type(builder, size, HLO_S32);
}

extent extent_within(hlo_builder *builder, hlo_op *size, int64_t most) {
  int_range range = known_range(builder, checked_integer(builder, size));
  if (range.upper <= 0) return (extent){0, NULL};
  if (range.lower == range.upper && range.upper <= most) return (extent){range.upper, NULL};
  return (extent){lesser(range.upper, lesser(most, MAX_DYNAMIC_BOUND)), narrow_size(builder, size)};
}

extent extent_of_size(hlo_builder *builder, hlo_op *size) {
  if (!size_has_bound(builder, checked_integer(builder, size)))
    fail(HLO_INVALID, "no bound below 2^31 can be inferred for a size; give what it is computed "
                      "from one, with hlo_set_bound or hlo_min");
  return extent_within(builder, size, INT64_MAX);
}

extent extent_or_bound(hlo_builder *builder, hlo_op *size, int64_t bound) {
  return extent_within(builder, size,
                       size_has_bound(builder, checked_integer(builder, size)) ? INT64_MAX : bound);
}

extent extent_of_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  bool is_dynamic = dim_is_dynamic(x->shape, dimension);
  if (!is_dynamic) note_static_size(builder);
  return (extent){x->shape->dims[dimension],
                  is_dynamic ? hlo_get_dimension_size(builder, x, dimension) : NULL};
}

void extents_of_array(hlo_builder *builder, hlo_op *x, extent *extents) {
  for (int d = 0; d < x->shape->rank; d++) extents[d] = extent_of_dimension(builder, x, d);
}

hlo_op *extent_value(hlo_builder *builder, extent of) {
  return of.size ? size_at_least(builder, wide(builder, of.size), 0)
                 : wide_constant(builder, of.bound);
}

bool has_size(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted) {
  extent actual = extent_of_dimension(builder, x, dimension);
  if (actual.size == wanted.size) return actual.size || actual.bound == wanted.bound;
  return wanted.size &&
         inference_size_is(builder_inference(builder), x, (int)dimension, wanted.size, 0);
}

hlo_shape shape_of_extents(hlo_type type, const extent *extents, int rank) {
  hlo_shape shape = shape_scalar(type);
  for (int d = 0; d < rank; d++) shape_append(&shape, extents[d].bound, extents[d].size);
  shape_check(&shape);
  return shape;
}

hlo_op *resize_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted) {
  int64_t missing = wanted.bound - x->shape->dims[dimension];
  if (missing > 0 && !wanted.size && !dim_is_dynamic(x->shape, dimension))
    return hlo_pad_in_dim(builder, x, hlo_constant_int(builder, x->shape->type, 0), dimension, 0,
                          missing);
  x = change_bound(builder, x, dimension, wanted.bound);
  if (!wanted.size) return hlo_remove_dynamic_dimension(builder, x, dimension);
  /* Inference counts on a size being checked against a lower bound, so that check always stays. */
  if (missing >= 0 && dim_is_dynamic(x->shape, dimension) &&
      has_size(builder, x, dimension, wanted))
    return x;
  return hlo_set_dimension_size(builder, x, wanted.size, dimension);
}

hlo_op *resize_array(hlo_builder *builder, hlo_op *x, const extent *extents) {
  for (int d = 0; d < x->shape->rank; d++) x = resize_dimension(builder, x, d, extents[d]);
  return x;
}

static hlo_op *rebound(hlo_builder *builder, hlo_op *x, hlo_op *size, int64_t dimension) {
  const hlo_shape *shape = checked_dimension(builder, x, dimension);
  int64_t value;
  if (known_constant(builder, checked_integer(builder, size), &value) &&
      value > shape->dims[dimension])
    fail(HLO_INVALID, "the size %" PRId64 " is above the bound of dimension %" PRId64 " of %s",
         value, dimension, shape_string(shape));
  return resize_dimension(builder, x, dimension,
                          extent_within(builder, size, shape->dims[dimension]));
}

hlo_op *hlo_set_dimension_size_with_rebound(hlo_builder *builder, hlo_op *x, hlo_op *size,
                                            int64_t dimension) {
  RETURN_OP(builder, rebound(builder, x, size, dimension));
}

static hlo_op *resize(hlo_builder *builder, hlo_op *x, hlo_op *sizes, bool may_raise_bounds) {
  int rank = checked_array(builder, x)->rank;
  hlo_op *entries[MAX_RANK];
  read_vector(builder, sizes, rank, entries);
  for (int d = 0; d < rank; d++)
    x = may_raise_bounds ? resize_dimension(builder, x, d, extent_of_size(builder, entries[d]))
                         : rebound(builder, x, entries[d], d);
  return x;
}

hlo_op *hlo_set_all_dimension_sizes(hlo_builder *builder, hlo_op *x, hlo_op *sizes) {
  RETURN_OP(builder, resize(builder, x, sizes, false));
}

hlo_op *hlo_resize(hlo_builder *builder, hlo_op *x, hlo_op *sizes) {
  RETURN_OP(builder, resize(builder, x, sizes, true));
}

static hlo_op *resize_like(hlo_builder *builder, hlo_op *x, hlo_op *like) {
  checked_rank(builder, x, (size_t)checked_array(builder, like)->rank);
  extent extents[MAX_RANK];
  extents_of_array(builder, like, extents);
  return resize_array(builder, x, extents);
}

hlo_op *hlo_resize_like(hlo_builder *builder, hlo_op *x, hlo_op *like) {
  RETURN_OP(builder, resize_like(builder, x, like));
}

static hlo_op *set_dimension_bound(hlo_builder *builder, hlo_op *x, int64_t dimension,
                                   int64_t bound) {
  if (bound < 0 || bound > MAX_DYNAMIC_BOUND)
    fail(HLO_INVALID, "%" PRId64 " cannot be a bound", bound);
  return resize_dimension(builder, x, dimension,
                          (extent){bound, hlo_get_dimension_size(builder, x, dimension)});
}

hlo_op *hlo_set_dimension_bound(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound) {
  RETURN_OP(builder, set_dimension_bound(builder, x, dimension, bound));
}

static hlo_op *tie_to(hlo_builder *builder, hlo_op *x, hlo_op *other) {
  const hlo_shape *shape = checked_rank(builder, other, (size_t)checked_array(builder, x)->rank);
  for (int d = 0; d < shape->rank; d++) {
    hlo_op *least = size_min(builder, wide_size(builder, x, d), wide_size(builder, other, d));
    x = resize_dimension(builder, x, d,
                         extent_within(builder, least, lesser(shape->dims[d], x->shape->dims[d])));
  }
  return x;
}

hlo_op *hlo_tie(hlo_builder *builder, hlo_op *x, hlo_op *other) {
  RETURN_OP(builder, tie_to(builder, x, other));
}
