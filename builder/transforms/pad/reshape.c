/* Reshapes. Actual elements keep their row-major order, which padding would interrupt. */
#include "builder/transforms/pad/padding.h"

/* Adjacent dimensions of an array, seen as one. */
typedef struct span {
  const int64_t *bounds;
  hlo_op *const *sizes;
  int start, end;
} span;

static int64_t span_bound(span of) {
  int64_t product = 1;
  for (int d = of.start; d < of.end; d++) product *= of.bounds[d];
  return product;
}

static hlo_op *span_size(padder *p, span of, int d, hlo_type type) {
  return of.sizes[d] ? scalar_as(p, of.sizes[d], type) : hlo_constant_int(p->b, type, of.bounds[d]);
}

static hlo_op *span_count(padder *p, span of, hlo_type type) {
  hlo_op *product = hlo_constant_int(p->b, type, 1);
  for (int d = of.start; d < of.end; d++)
    product = scalar_op(p, OP_MULTIPLY, product, span_size(p, of, d, type));
  return product;
}

/* Whether padding lies between its elements, and not only after them. */
static bool has_gaps(span of) {
  int64_t rows = 1;
  for (int d = of.start; d < of.end; rows *= of.bounds[d++])
    if (of.sizes[d] && rows > 1) return true;
  return false;
}

static bool spans_match(span a, span b) {
  bool match = a.end - a.start == b.end - b.start;
  for (int i = a.start, k = b.start; match && i < a.end; i++, k++)
    match = a.bounds[i] == b.bounds[k] && a.sizes[i] == b.sizes[k];
  return match;
}

/* From places in row-major order at the bounds to those among the actual elements, or back. */
static hlo_op *renumbered(padder *p, hlo_op *places, span of, bool to_actual) {
  if (!has_gaps(of)) return places;
  hlo_type type = places->shape->type;
  hlo_op *one = hlo_constant_int(p->b, type, 1), *stride = one, *sum = NULL;
  for (int d = of.end - 1; d >= of.start; d--) {
    hlo_op *bound = hlo_constant_int(p->b, type, of.bounds[d]), *size = span_size(p, of, d, type);
    hlo_op *radix = to_actual ? bound : scalar_op(p, OP_MAXIMUM, size, one);
    hlo_op *digit = d == of.start ? places : hlo_rem(p->b, places, radix);
    sum = sum ? hlo_add(p->b, sum, hlo_mul(p->b, digit, stride)) : digit;
    places = hlo_div(p->b, places, radix);
    stride = scalar_op(p, OP_MULTIPLY, stride, to_actual ? size : bound);
  }
  return sum;
}

/* Dimension `along` of x stands for `from`, and is to stand for `to`. Missing elements are zero. */
static hlo_op *regrouped(padder *p, hlo_op *x, int64_t along, span from, span to, bool may_grow) {
  if (spans_match(from, to)) return x;
  int64_t length = span_bound(to);
  hlo_type type = length > INT32_MAX ? HLO_S64 : HLO_S32;
  hlo_op *held = span_count(p, from, type);
  may_grow = may_grow && !is_at_most(p, span_count(p, to, type), held);
  if (!may_grow && !has_gaps(from) && !has_gaps(to)) return x;
  hlo_shape line = shape_array(type, &length, 1);
  hlo_op *places = renumbered(p, hlo_iota(p->b, &line, 0), to, true);
  if (has_gaps(from) || has_gaps(to))
    x = hlo_take(p->b, x, renumbered(p, places, from, false), along);
  if (!may_grow) return x;
  hlo_op *present = broadcast_at_bounds(p->b, hlo_lt(p->b, places, held), x->shape, &along);
  return hlo_select(p->b, present, x, zero_of(p, x->shape->type));
}

static hlo_op *reshaped(padder *p, hlo_op *x, int_list bounds) {
  if (int_list_equal(shape_dims(x->shape), bounds)) return x;
  return hlo_reshape(p->b, x, bounds.at, bounds.count);
}

hlo_op *pad_reshape(pad_site *site) {
  padder *p = site->p;
  padded *x = site->inputs[0];
  const hlo_shape *in = x->data->shape, *out = site->op->shape;
  span from[MAX_RANK], to[MAX_RANK];
  int64_t lengths[MAX_RANK];
  size_t count = 0;
  site->dirty = 0;
  for (reshape_group at = {0}; next_reshape_group(in, out, &at);) {
    uint32_t dimensions = first_dimensions(at.in_end) & ~first_dimensions(at.in_start);
    if (at.out_start == at.out_end) zeroed(p, x, dimensions);
    if (!dimensions || at.out_start == at.out_end) continue;
    from[count] = (span){in->dims, x->sizes, at.in_start, at.in_end};
    to[count] = (span){out->dims, site->sizes, at.out_start, at.out_end};
    lengths[count] = span_bound(to[count]);
    if (x->dirty & dimensions || !spans_match(from[count], to[count]))
      site->dirty |= first_dimensions(at.out_end) & ~first_dimensions(at.out_start);
    count++;
  }
  if (reshape_dropped_dimensions(site->op) & short_dimensions(x)) site->dirty = UINT32_MAX;
  hlo_op *grouped = reshaped(p, x->data, (int_list){lengths, count}), *result = grouped;
  for (size_t i = 0; i < count; i++)
    result = regrouped(p, result, (int64_t)i, from[i], to[i], false);
  return reshaped(p, result == grouped ? x->data : result, shape_dims(out));
}

/* The last dimensions that the two shapes share move as whole rows. */
hlo_op *pad_dynamic_reshape(pad_site *site) {
  padder *p = site->p;
  const padded *x = site->inputs[0];
  const hlo_shape *in = x->data->shape, *out = site->op->shape;
  span from = {in->dims, x->sizes, 0, in->rank}, to = {out->dims, site->sizes, 0, out->rank};
  while (from.end && to.end && from.bounds[from.end - 1] == to.bounds[to.end - 1] &&
         from.sizes[from.end - 1] == to.sizes[to.end - 1])
    from.end--, to.end--;
  int64_t rows = span_bound(to);
  hlo_op *grouped = reshaped(p, x->data, INTS(rows, shape_element_count(out) / rows));
  hlo_op *result = regrouped(p, grouped, 0, from, to, true);
  return reshaped(p, result == grouped ? x->data : result, shape_dims(out));
}
