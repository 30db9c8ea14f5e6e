/* What padding holds, and changing that. A mask is a select: a product would keep NaNs. */
#include "builder/transforms/pad/padding.h"

uint32_t short_dimensions(const padded *x) {
  uint32_t set = 0;
  for (int d = 0; d < x->data->shape->rank; d++)
    if (x->sizes[d]) set |= only_dimension(d);
  return set;
}

bool is_zero_constant(const hlo_op *x) {
  if (x->opcode != OP_CONSTANT || x->shape->rank || !x->literal) return false;
  const unsigned char *bytes = x->literal->data;
  for (size_t i = 0; i < type_size(x->shape->type); i++)
    if (bytes[i]) return false;
  return true;
}

static bool is_all_zero(const hlo_op *data) {
  return data->opcode == OP_BROADCAST && is_zero_constant(data->operands[0]);
}

padded *padded_new(hlo_op *data, hlo_op *const *sizes, uint32_t dirty) {
  padded *x = NEW(scratch(), padded);
  x->data = data;
  for (int d = 0; sizes && d < data->shape->rank; d++) x->sizes[d] = sizes[d];
  x->dirty = is_all_zero(data) ? 0 : dirty & short_dimensions(x);
  return x;
}

/* All bits clear, as in the engines: one float type has no zero. */
hlo_op *zero_of(padder *p, hlo_type type) {
  return builder_scalar(p->b, type, scalar_load(type, &(scalar){.c = 0}, 0));
}

hlo_op *positions_along(padder *p, const hlo_shape *like, hlo_type type, int64_t dimension) {
  hlo_shape shape = shape_array(type, like->dims, (size_t)like->rank);
  return hlo_iota(p->b, &shape, dimension);
}

hlo_op *both_hold(padder *p, hlo_op *a, hlo_op *b) {
  return a && b ? hlo_and(p->b, a, b) : a ? a : b;
}

hlo_op *presence(padder *p, const padded *x, uint32_t dimensions) {
  hlo_op *present = NULL;
  int_list along = dimensions_in(dimensions & short_dimensions(x));
  for (size_t i = 0; i < along.count; i++) {
    hlo_op *positions = positions_along(p, x->data->shape, HLO_S32, along.at[i]);
    present = both_hold(p, present, hlo_lt(p->b, positions, x->sizes[along.at[i]]));
  }
  return present;
}

hlo_op *masked_with(padder *p, padded *x, uint32_t dimensions, hlo_op *filler) {
  if (is_zero_constant(filler)) return zeroed(p, x, dimensions);
  hlo_op *present = presence(p, x, dimensions);
  return present ? hlo_select(p->b, present, x->data, filler) : x->data;
}

hlo_op *zeroed(padder *p, padded *x, uint32_t dimensions) {
  hlo_op *present = presence(p, x, dimensions & x->dirty);
  if (present) x->data = hlo_select(p->b, present, x->data, zero_of(p, x->data->shape->type));
  x->dirty &= ~dimensions;
  return x->data;
}

padded *resized(padder *p, padded *x, int64_t dimension, hlo_op *size) {
  hlo_op *own = x->sizes[dimension];
  if (own == size) return x;
  bool may_grow = own && !(size && is_at_most(p, size, own));
  bool may_shrink = size && !(own && is_at_most(p, own, size));
  if (may_grow) zeroed(p, x, only_dimension(dimension));
  padded result = *x;
  result.sizes[dimension] = size;
  return padded_new(x->data, result.sizes, x->dirty | (uint32_t)may_shrink << dimension);
}

static hlo_op *with_room(padder *p, hlo_op *x, int64_t dimension, int64_t low, int64_t high) {
  if (!low && !high) return x;
  return hlo_pad_in_dim(p->b, x, zero_of(p, x->shape->type), dimension, low, high);
}

padded *rebounded(padder *p, padded *x, int64_t dimension, int64_t bound) {
  int64_t own = x->data->shape->dims[dimension];
  if (own == bound) return x;
  padded result = *x;
  result.sizes[dimension] = as_size(p, size_along(p, x, dimension), bound);
  return padded_new(with_room(p, x->data, dimension, 0, bound - own), result.sizes, x->dirty);
}

hlo_op *window_of(padder *p, hlo_op *x, int64_t dimension, hlo_op *start, int_range range,
                  int64_t length) {
  int64_t high = range.upper + length - x->shape->dims[dimension];
  if (range.lower == range.upper) return with_room(p, x, dimension, -range.lower, high);
  int64_t low = greater(-range.lower, 0);
  x = with_room(p, x, dimension, low, greater(high, 0));
  hlo_shape taken = *x->shape;
  taken.dims[dimension] = length;
  hlo_op *starts[MAX_RANK];
  for (int d = 0; d < taken.rank; d++)
    starts[d] =
        d == dimension ? scalar_op(p, OP_ADD, start, s32_constant(p->b, low)) : zero_of(p, HLO_S32);
  return hlo_dynamic_slice(p->b, x, starts, taken.dims, (size_t)taken.rank);
}
