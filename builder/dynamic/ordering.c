/* Sorting and searching in numpy's order, where -0 equals 0 and NaNs come last. */
#include "builder/dynamic/toolkit.h"

#include <math.h>

static void check_ordered(const hlo_shape *shape, int64_t dimension) {
  if (!type_is(shape->type, KINDS_REAL))
    fail(HLO_UNSUPPORTED, "%s has no order to sort by", type_name(shape->type));
  if (shape->dims[dimension] > INT32_MAX)
    fail(HLO_LIMIT, "the positions along dimension %" PRId64 " of %s do not fit in s32", dimension,
         shape_string(shape));
}

/* Keys with one zero and one NaN, so that their total order is the one wanted. */
static hlo_op *sort_keys(hlo_builder *builder, hlo_op *x) {
  if (!type_is(x->shape->type, KIND_FLOAT)) return x;
  /* Some of the small floats have no zero, or no positive NaN. */
  if (type_table[x->shape->type].bits < 16) x = hlo_convert_element_type(builder, x, HLO_F32);
  hlo_op *zero = hlo_constant_int(builder, x->shape->type, 0);
  hlo_op *number = hlo_select(builder, hlo_eq(builder, x, zero), zero, x);
  return hlo_select(builder, hlo_ne(builder, x, x),
                    hlo_constant_float(builder, x->shape->type, NAN), number);
}

static hlo_op *argsort(hlo_builder *builder, hlo_op *x, int64_t dimension, bool descending) {
  check_ordered(checked_dimension(builder, x, dimension), dimension);
  builder_trust_sizes(builder);
  hlo_op *keys = sort_keys(builder, x);
  hlo_op *positions =
      hlo_iota_to(builder, HLO_S32, hlo_shape_vector(builder, x, HLO_S64), dimension);
  const hlo_computation *order =
      hlo_comparator(builder, (hlo_type[]){keys->shape->type, HLO_S32}, 2, descending);
  return hlo_get_tuple_element(builder,
                               hlo_sort(builder, OPS(keys, positions), order, dimension, true), 1);
}

hlo_op *hlo_argsort(hlo_builder *builder, hlo_op *x, int64_t dimension, int32_t descending) {
  RETURN_OP(builder, argsort(builder, x, dimension, descending));
}

static hlo_op *comes_before(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  hlo_op *is_less = hlo_lt(builder, a, b);
  if (!type_is(a->shape->type, KIND_FLOAT)) return is_less;
  return hlo_or(builder, is_less, hlo_and(builder, hlo_eq(builder, a, a), hlo_ne(builder, b, b)));
}

/* A search finds one bit of every count on each trip, from the highest that the size has. */
enum { BITS_LEFT, COUNTS, SORTED, VALUES, SEARCH_FIELDS };

static const hlo_computation *search_goes_on(hlo_builder *builder, const hlo_shape *state) {
  hlo_builder *test = hlo_builder_new("search_goes_on", builder);
  hlo_op *left = hlo_get_tuple_element(test, hlo_parameter(test, 0, state, NULL), BITS_LEFT);
  return hlo_build_computation(test, hlo_gt(test, left, s32_constant(test, 0)));
}

static const hlo_computation *search_step(hlo_builder *builder, const hlo_shape *state,
                                          bool right) {
  hlo_builder *body = hlo_builder_new("search_step", builder);
  hlo_op *parameter = hlo_parameter(body, 0, state, NULL), *one = s32_constant(body, 1);
  hlo_op *at[SEARCH_FIELDS];
  for (int i = 0; i < SEARCH_FIELDS; i++) at[i] = hlo_get_tuple_element(body, parameter, i);
  at[BITS_LEFT] = hlo_sub(body, at[BITS_LEFT], one);
  hlo_op *tried = hlo_add(body, at[COUNTS], hlo_shift_left(body, one, at[BITS_LEFT]));
  hlo_op *last = hlo_take(body, at[SORTED], hlo_sub(body, tried, one), 0);
  hlo_op *counts = right ? hlo_not(body, comes_before(body, at[VALUES], last))
                         : comes_before(body, last, at[VALUES]);
  hlo_op *exists = hlo_le(body, tried, hlo_get_dimension_size(body, at[SORTED], 0));
  at[COUNTS] = hlo_select(body, hlo_and(body, exists, counts), tried, at[COUNTS]);
  return hlo_build_computation(body, hlo_tuple(body, at, SEARCH_FIELDS));
}

static hlo_op *searchsorted(hlo_builder *builder, hlo_op *sorted, hlo_op *values, bool right) {
  check_ordered(checked_rank(builder, sorted, 1), 0);
  if (checked_array(builder, values)->type != sorted->shape->type)
    fail(HLO_INVALID, "%s cannot be searched for %s", shape_string(sorted->shape),
         shape_string(values->shape));
  builder_trust_sizes(builder);
  hlo_op *zero = s32_constant(builder, 0), *size = hlo_get_dimension_size(builder, sorted, 0);
  hlo_op *bits = hlo_sub(builder, s32_constant(builder, 32), hlo_clz(builder, size));
  hlo_op *start = hlo_tuple(
      builder, OPS(bits, hlo_broadcast_like(builder, zero, values, NULL), sorted, values));
  const hlo_computation *condition = search_goes_on(builder, start->shape);
  hlo_op *end = hlo_while(builder, condition, search_step(builder, start->shape, right), start);
  /* The clamp changes nothing, but tells value inference of the range. */
  return hlo_clamp(builder, zero, hlo_get_tuple_element(builder, end, COUNTS), size);
}

hlo_op *hlo_searchsorted(hlo_builder *builder, hlo_op *sorted, hlo_op *values, int32_t right) {
  RETURN_OP(builder, searchsorted(builder, sorted, values, right));
}
