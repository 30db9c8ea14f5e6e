/* Broadcasts, iotas and ranges of run-time sizes. Each is made at its bounds and then given its
 * sizes, a form that the engines never write out in full. */
#include "builder/dynamic/toolkit.h"

static hlo_op *set_sizes(hlo_builder *builder, hlo_op *x, const extent *extents) {
  for (int d = 0; d < x->shape->rank; d++)
    if (extents[d].size && !dim_is_dynamic(x->shape, d))
      x = hlo_set_dimension_size(builder, x, extents[d].size, d);
  return x;
}

static bool is_static_one(const hlo_shape *shape, int64_t d) {
  return shape->dims[d] == 1 && !dim_is_dynamic(shape, d);
}

hlo_op *broadcast_to_extents(hlo_builder *builder, hlo_op *x, const extent *extents, int rank,
                             const int64_t *dimensions) {
  for (int d = 0; d < x->shape->rank; d++)
    if (!is_static_one(x->shape, d)) x = resize_dimension(builder, x, d, extents[dimensions[d]]);
  hlo_shape shape = shape_of_extents(x->shape->type, extents, rank);
  return set_sizes(builder, broadcast_at_bounds(builder, x, &shape, dimensions), extents);
}

hlo_op *zeros_of_extents(hlo_builder *builder, hlo_type type, const extent *extents, int rank) {
  return broadcast_to_extents(builder, hlo_constant_int(builder, type, 0), extents, rank, NULL);
}

hlo_op *insert_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension, extent added) {
  extent extents[MAX_RANK + 1];
  int64_t places[MAX_RANK];
  for (int d = 0; d < x->shape->rank; d++) {
    places[d] = d + (d >= dimension);
    extents[places[d]] = extent_of_dimension(builder, x, d);
  }
  extents[dimension] = added;
  return broadcast_to_extents(builder, x, extents, x->shape->rank + 1, places);
}

static void read_places(const hlo_shape *from, const int64_t *dimensions, int rank,
                        int64_t *places) {
  if (from->rank > rank)
    fail(HLO_INVALID, "%s cannot be broadcast to rank %d", shape_string(from), rank);
  for (int d = 0; d < from->rank; d++)
    places[d] = dimensions ? dimensions[d] : d + rank - from->rank;
  checked_dimensions(places, (size_t)from->rank, rank);
}

/* Repeats a dynamic dimension if its size turns out to be 1, which is what the tie of an
 * element-wise op does when it meets another dynamic size. */
static hlo_op *repeat_if_one(hlo_builder *builder, hlo_op *x, int d, extent wanted) {
  if (!dim_is_dynamic(x->shape, d) || has_size(builder, x, d, wanted)) return x;
  int_range sizes = inference_size(builder_inference(builder), x, d);
  if (sizes.lower > 1 || sizes.upper < 1 || wanted.bound <= 1) return x;
  x = change_bound(builder, x, d, wanted.bound);
  hlo_shape shape = *x->shape;
  shape.type = HLO_PRED;
  hlo_op *size = wanted.size ? wanted.size : s32_constant(builder, wanted.bound);
  return hlo_select(builder,
                    hlo_set_dimension_size(builder, builder_filled(builder, &shape, true), size, d),
                    x, x);
}

static void require_broadcastable(hlo_builder *builder, hlo_op *x, int d, extent wanted) {
  const char *message = arena_printf(
      scratch(), "broadcast: dimension %d has size {0}, but must have size {1} or 1", d);
  if (!dim_is_dynamic(x->shape, d) || has_size(builder, x, d, wanted)) {
    require_same_size(builder, x, d, wanted, message);
    return;
  }
  hlo_op *own = wide_size(builder, x, d), *size = extent_value(builder, wanted);
  hlo_op *is_one = hlo_eq(builder, own, wide_constant(builder, 1));
  require_equal_sizes(builder, hlo_select(builder, is_one, size, own), size, message);
}

/* Each dimension of x must have its extent's size, or size 1. */
static hlo_op *broadcast_checked(hlo_builder *builder, hlo_op *x, const extent *extents, int rank,
                                 const int64_t *places) {
  for (int d = 0; d < x->shape->rank; d++) {
    extent wanted = extents[places[d]];
    if (is_static_one(x->shape, d)) continue;
    if (!wanted.size && !dim_is_dynamic(x->shape, d) && wanted.bound != x->shape->dims[d])
      fail(HLO_INVALID, "dimension %d of %s cannot be broadcast to size %" PRId64, d,
           shape_string(x->shape), wanted.bound);
    if (builder_checks(builder)) require_broadcastable(builder, x, d, wanted);
  }
  builder_trust_sizes(builder);
  for (int d = 0; d < x->shape->rank; d++) x = repeat_if_one(builder, x, d, extents[places[d]]);
  return broadcast_to_extents(builder, x, extents, rank, places);
}

static hlo_op *broadcast_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes,
                            const int64_t *dimensions) {
  const hlo_shape *from = checked_array(builder, x);
  int rank = vector_length(builder, sizes);
  hlo_op *entries[MAX_RANK];
  int64_t places[MAX_RANK];
  extent extents[MAX_RANK];
  read_vector(builder, sizes, rank, entries);
  read_places(from, dimensions, rank, places);
  for (int place = 0; place < rank; place++) {
    int d = int_list_find((int_list){places, (size_t)from->rank}, place);
    bool is_kept = d >= 0 && !is_static_one(from, d);
    extents[place] = is_kept ? extent_or_bound(builder, entries[place], from->dims[d])
                             : extent_of_size(builder, entries[place]);
    /* Static data can have only its own size, so the result stays static. */
    if (!is_kept || !extents[place].size || dim_is_dynamic(from, d) || is_filler(builder, x, d))
      continue;
    if (builder_checks(builder)) require_broadcastable(builder, x, d, extents[place]);
    extents[place] = (extent){from->dims[d], NULL};
  }
  return broadcast_checked(builder, x, extents, rank, places);
}

hlo_op *hlo_broadcast_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes,
                         const int64_t *dimensions) {
  RETURN_OP(builder, broadcast_to(builder, x, sizes, dimensions));
}

static hlo_op *broadcast_like(hlo_builder *builder, hlo_op *x, hlo_op *like,
                              const int64_t *dimensions) {
  int rank = checked_array(builder, like)->rank;
  int64_t places[MAX_RANK];
  extent extents[MAX_RANK];
  read_places(checked_array(builder, x), dimensions, rank, places);
  extents_of_array(builder, like, extents);
  hlo_op *result = broadcast_checked(builder, x, extents, rank, places);
  return result == x ? x : filler_only_along(builder, result, filler_dimensions(builder, like));
}

hlo_op *hlo_broadcast_like(hlo_builder *builder, hlo_op *x, hlo_op *like,
                           const int64_t *dimensions) {
  RETURN_OP(builder, broadcast_like(builder, x, like, dimensions));
}

static hlo_op *zeros_like(hlo_builder *builder, hlo_op *like) {
  const hlo_shape *shape = checked_shape(builder, like);
  if (shape->type == HLO_TOKEN) return hlo_after_all(builder, NULL, 0);
  if (!shape_is_tuple(shape))
    return broadcast_like(builder, hlo_constant_int(builder, shape->type, 0), like, NULL);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = zeros_like(builder, hlo_get_tuple_element(builder, like, (int64_t)i));
  return hlo_tuple(builder, elements, shape->count);
}

hlo_op *hlo_zeros_like(hlo_builder *builder, hlo_op *like) {
  RETURN_OP(builder, zeros_like(builder, like));
}

static hlo_op *iota_of_extents(hlo_builder *builder, hlo_type type, const extent *extents, int rank,
                               int64_t dimension) {
  hlo_shape shape = shape_of_extents(type, extents, rank);
  return set_sizes(builder, hlo_iota(builder, &shape, dimension), extents);
}

hlo_op *count_up(hlo_builder *builder, hlo_type type, extent length) {
  return iota_of_extents(builder, type, &length, 1, 0);
}

static hlo_op *iota_to(hlo_builder *builder, hlo_type type, hlo_op *sizes, int64_t dimension) {
  check_type(type);
  int rank = vector_length(builder, sizes);
  extent extents[MAX_RANK];
  for (int d = 0; d < rank; d++)
    extents[d] = extent_of_size(builder, hlo_size_at(builder, sizes, d));
  return iota_of_extents(builder, type, extents, rank, dimension);
}

hlo_op *hlo_iota_to(hlo_builder *builder, hlo_type type, hlo_op *sizes, int64_t dimension) {
  RETURN_OP(builder, iota_to(builder, type, sizes, dimension));
}

/* How far `to` lies above `from`; 0 or less if it does not. */
static hlo_op *distance(hlo_builder *builder, hlo_op *from, hlo_op *to) {
  bool fits_s64 = from->shape->type != HLO_U64;
  hlo_op *low = hlo_convert_element_type(builder, from, HLO_S64);
  hlo_op *difference = hlo_sub(builder, hlo_convert_element_type(builder, to, HLO_S64), low);
  if (type_table[from->shape->type].bits == 64 &&
      !(fits_s64 && size_has_bound(builder, difference)))
    difference = hlo_sub(builder, hlo_max(builder, to, from), from);
  return wide(builder, difference);
}

static bool is_vast(hlo_builder *builder, const hlo_op *scalar) {
  int_range range = known_range(builder, scalar);
  return range.lower > MAX_ELEMENTS || range.upper < -MAX_ELEMENTS;
}

/* For a span that size arithmetic would clamp or wrap. Any span, and any step's magnitude, fits
 * u64. */
static hlo_op *vast_range_length(hlo_builder *builder, hlo_op *start, hlo_op *limit, hlo_op *step) {
  hlo_op *falls = hlo_lt(builder, step, hlo_constant_int(builder, step->shape->type, 0));
  hlo_op *from = hlo_select(builder, falls, limit, start);
  hlo_op *to = hlo_max(builder, hlo_select(builder, falls, start, limit), from);
  hlo_op *span = hlo_convert_element_type(builder, hlo_sub(builder, to, from), HLO_U64);
  hlo_op *stride = hlo_convert_element_type(
      builder, hlo_select(builder, falls, hlo_neg(builder, step), step), HLO_U64);
  hlo_op *last_step =
      hlo_min(builder, hlo_rem(builder, span, stride), hlo_constant_int(builder, HLO_U64, 1));
  return hlo_add(builder, hlo_div(builder, span, stride), last_step);
}

static hlo_op *integer_range_length(hlo_builder *builder, hlo_op *start, hlo_op *limit,
                                    hlo_op *step) {
  int_range steps = known_range(builder, step);
  hlo_op *zero = wide_constant(builder, 0), *forward = wide(builder, step);
  hlo_op *span =
      steps.lower >= 0 ? distance(builder, start, limit) : distance(builder, limit, start);
  if (steps.lower < 0 && steps.upper > 0)
    span =
        hlo_select(builder, hlo_gt(builder, forward, zero), distance(builder, start, limit), span);
  if (known_range(builder, span).upper >= MAX_ELEMENTS || is_vast(builder, start) ||
      is_vast(builder, limit))
    return vast_range_length(builder, start, limit, step);
  hlo_op *stride =
      size_at_least(builder, size_max(builder, forward, size_sub(builder, zero, forward)), 1);
  /* A span without a bound is passed on to be refused: dividing it would make up a vast one. */
  return size_has_bound(builder, span) || known_range(builder, span).lower >= 0
             ? steps_in(builder, span, stride)
             : span;
}

static hlo_op *range(hlo_builder *builder, hlo_op *start, hlo_op *limit, hlo_op *step) {
  hlo_type type = checked_array(builder, start)->type;
  if (!step) step = hlo_constant_int(builder, type, 1);
  if (!type_is(type, KINDS_INTEGER | KIND_FLOAT) || start->shape->rank ||
      !shape_equal(start->shape, checked_shape(builder, limit)) ||
      !shape_equal(start->shape, checked_shape(builder, step)))
    fail(HLO_INVALID, "it needs integer or float scalars of one type, not %s, %s and %s",
         shape_string(start->shape), shape_string(checked_shape(builder, limit)),
         shape_string(checked_shape(builder, step)));
  /* A narrow float cannot count its own steps. */
  if (type_is(type, KIND_FLOAT) && type_table[type].bits < 32) {
    hlo_op *given[] = {start, limit, step};
    for (int i = 0; i < 3; i++) given[i] = hlo_convert_element_type(builder, given[i], HLO_F32);
    return hlo_convert_element_type(builder, range(builder, given[0], given[1], given[2]), type);
  }
  hlo_assert(builder, hlo_ne(builder, step, hlo_constant_int(builder, type, 0)),
             "the step of a range is 0", NULL, 0);
  hlo_op *length =
      type_is(type, KIND_FLOAT)
          ? hlo_convert_element_type(
                builder, hlo_ceil(builder, hlo_div(builder, hlo_sub(builder, limit, start), step)),
                HLO_S64)
          : integer_range_length(builder, start, limit, step);
  hlo_op *counts = count_up(builder, type, extent_of_size(builder, length));
  return hlo_add(builder, hlo_mul(builder, counts, step), start);
}

hlo_op *hlo_range(hlo_builder *builder, hlo_op *start, hlo_op *limit, hlo_op *step) {
  RETURN_OP(builder, range(builder, start, limit, step));
}
