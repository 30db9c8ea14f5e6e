#include "tests/fast/random_program.h"

#include "tests/support/support.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_ELEMENTS = 24000, MOST_RANK = 4, LARGEST_INPUT = 4, LARGEST_EXACT = 1 << 22 };

typedef struct value {
  int id;
  hlo_shape shape;
  double largest; /* No finite element is larger. */
} value;

typedef struct generator {
  uint64_t seed;
  int64_t sizes[3]; /* Few, so that shapes meet. */
  bool is_dynamic;
  int next_id, parameter_count;
  text module;
} generator;

typedef struct scope {
  generator *g;
  int depth;
  text body;
  VECTOR(value) values;
} scope;

static int64_t pick(scope *s, int64_t count) { return random_between(&s->g->seed, 0, count - 1); }
static bool one_in(scope *s, int64_t count) { return pick(s, count) == 0; }
static int64_t any_size(scope *s) { return s->g->sizes[pick(s, 3)]; }
#define ONE_OF(s, type, ...)                                                                       \
  ((type[]){__VA_ARGS__}[pick(s, sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

static const char *list(const int64_t *values, int count) {
  return int_list_string((int_list){values, (size_t)count});
}

static hlo_shape retyped(hlo_shape shape, hlo_type type) {
  shape.type = type;
  return shape;
}

__attribute__((format(printf, 4, 5))) static value emit(scope *s, hlo_shape shape, double largest,
                                                        const char *format, ...) {
  /* Frontends do not always declare what is short. */
  if (one_in(s, 12) && strncmp(format, "parameter", 9) != 0) shape.dynamic = 0;
  value made = {s->g->next_id++, shape, largest};
  text_printf(&s->body, "  v%d = %s ", made.id, shape_string(&shape));
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&s->body, format, arguments);
  va_end(arguments);
  text_add(&s->body, "\n");
  PUSH(scratch(), s->values, made);
  return made;
}

static value number(scope *s, hlo_type type, int64_t n) {
  if (type == HLO_PRED) return emit(s, shape_scalar(type), 1, "constant(%s)", n ? "true" : "false");
  return emit(s, shape_scalar(type), fabs((double)n), "constant(%" PRId64 ")", n);
}

static value converted(scope *s, value x, hlo_type type) {
  if (x.shape.type == type) return x;
  /* NaNs and infinities become integers of any size. */
  bool saturates = type_is(x.shape.type, KIND_FLOAT) && type_is(type, KINDS_INTEGER);
  return emit(s, retyped(x.shape, type), saturates ? 1e19 : x.largest, "convert(v%d)", x.id);
}

static value bounded(scope *s, value x, double largest) {
  if (x.largest <= largest) return x;
  value low = number(s, x.shape.type, -3), high = number(s, x.shape.type, 3);
  return emit(s, x.shape, 3, "clamp(v%d, v%d, v%d)", low.id, x.id, high.id);
}

static value of_shape(scope *s, hlo_shape shape);

static value broadcast_of_part(scope *s, hlo_shape shape) {
  hlo_shape part = shape_scalar(shape.type);
  int64_t places[MAX_RANK], dropped = pick(s, shape.rank);
  for (int d = 0; d < shape.rank; d++) {
    if (d == dropped || one_in(s, 3)) continue;
    places[part.rank] = d;
    shape_append(&part, shape.dims[d], dim_is_dynamic(&shape, d));
  }
  value x = of_shape(s, part);
  shape.dynamic = 0;
  for (int d = 0; d < part.rank; d++)
    shape.dynamic |= (uint32_t)dim_is_dynamic(&x.shape, d) << places[d];
  return emit(s, shape, x.largest, "broadcast(v%d), dimensions=%s", x.id, list(places, part.rank));
}

/* An existing or a new value with these bounds and this type. */
static value of_shape(scope *s, hlo_shape shape) {
  for (size_t i = s->values.count; i-- > 0;) {
    value x = s->values.at[i];
    if (int_list_equal(shape_dims(&x.shape), shape_dims(&shape)) &&
        one_in(s, x.shape.type == shape.type ? 2 : 6))
      return converted(s, x, shape.type);
  }
  if (s->depth == 0 && one_in(s, 2))
    return emit(s, shape, LARGEST_INPUT, "parameter(%d)", s->g->parameter_count++);
  if (!shape.rank) return number(s, shape.type, pick(s, 5) - 1);
  if (shape.type == HLO_PRED || !one_in(s, 3)) return broadcast_of_part(s, shape);
  int64_t d = pick(s, shape.rank);
  shape.dynamic = 0;
  return emit(s, shape, (double)shape.dims[d], "iota(), iota_dimension=%" PRId64, d);
}

static value fresh(scope *s) {
  hlo_shape shape = shape_scalar(ONE_OF(s, hlo_type, HLO_F32, HLO_F32, HLO_F64, HLO_S32, HLO_S64));
  for (int64_t rank = 1 + pick(s, 3); rank > 0; rank--) {
    int64_t size = any_size(s);
    if (shape_element_count(&shape) * size <= MOST_ELEMENTS)
      shape_append(&shape, size, s->g->is_dynamic && one_in(s, 2));
  }
  return of_shape(s, shape);
}

/* Usually a recent array. */
static value any_value(scope *s) {
  for (size_t i = s->values.count; i-- > 0;) {
    value x = s->values.at[i];
    if (x.shape.type != HLO_PRED && one_in(s, x.shape.rank ? 2 : 12)) return x;
  }
  return fresh(s);
}

static value any_index(scope *s) {
  value x = any_value(s);
  if (!x.shape.rank || !one_in(s, 2)) return of_shape(s, shape_scalar(HLO_S32));
  return emit(s, shape_scalar(HLO_S32), MOST_ELEMENTS, "get-dimension-size(v%d), dimensions={%d}",
              x.id, (int)pick(s, x.shape.rank));
}

static value size_within(scope *s, int64_t bound) {
  if (one_in(s, 4)) return number(s, HLO_S32, pick(s, 1 + (bound < 2 ? bound : 2)));
  value n = any_index(s);
  if (one_in(s, 3))
    n = emit(s, n.shape, 1e19, "subtract(v%d, v%d)", number(s, HLO_S32, bound).id, n.id);
  return emit(s, n.shape, 1e19, "minimum(v%d, v%d)", n.id, number(s, HLO_S32, bound).id);
}

static const char *starts(scope *s, int rank) {
  text out = {.memory = scratch()};
  for (int d = 0; d < rank; d++) text_printf(&out, ", v%d", any_index(s).id);
  return text_string(&out);
}

static void add_unary(scope *s, value x) {
  if (one_in(s, 2))
    converted(s, x, ONE_OF(s, hlo_type, HLO_F32, HLO_F64, HLO_S32, HLO_S64));
  else
    emit(s, x.shape, x.largest, "%s(v%d)", ONE_OF(s, const char *, "negate", "abs", "sign", "copy"),
         x.id);
}

static void add_binary(scope *s, value x) {
  value y = of_shape(s, x.shape);
  const char *name = ONE_OF(s, const char *, "add", "subtract", "multiply", "maximum", "minimum");
  double largest = strcmp(name, "multiply") != 0 ? x.largest + y.largest : x.largest * y.largest;
  x.shape.dynamic |= y.shape.dynamic;
  bool swaps = one_in(s, 2);
  emit(s, x.shape, fmin(largest, 1e19), "%s(v%d, v%d)", name, swaps ? y.id : x.id,
       swaps ? x.id : y.id);
}

static void add_select(scope *s, value x) {
  value y = of_shape(s, x.shape), z = of_shape(s, x.shape);
  value is = emit(s, retyped(x.shape, HLO_PRED), 1, "compare(v%d, v%d), direction=%s", x.id, y.id,
                  ONE_OF(s, const char *, "LT", "EQ", "GE"));
  emit(s, x.shape, x.largest + z.largest, "select(v%d, v%d, v%d)", is.id, z.id, x.id);
}

static const char *combiner(scope *s, hlo_type type, const char *name) {
  int id = s->g->next_id++;
  const char *t = type_name(type);
  text_printf(&s->g->module, "c%d {\n  a = %s[] parameter(0)\n  b = %s[] parameter(1)\n", id, t, t);
  text_printf(&s->g->module, "  ROOT c = %s[] %s(a, b)\n}\n", t, name);
  return arena_printf(scratch(), "c%d", id);
}

/* Often followed, as in a softmax, by the result's broadcast back over the operand. */
static void add_reduce(scope *s, value x) {
  x = bounded(s, x, (double)LARGEST_EXACT / MOST_ELEMENTS);
  hlo_shape shape = shape_scalar(x.shape.type);
  int64_t reduced[MAX_RANK], kept[MAX_RANK], first = one_in(s, 2) ? pick(s, x.shape.rank + 1) : -1;
  int count = 0;
  for (int d = 0; d < x.shape.rank; d++) {
    if (first >= 0 ? d >= first : one_in(s, 2)) {
      reduced[count++] = d;
      continue;
    }
    kept[shape.rank] = d;
    shape_append(&shape, x.shape.dims[d], dim_is_dynamic(&x.shape, d));
  }
  const char *name = ONE_OF(s, const char *, "add", "add", "maximum", "minimum");
  value initial = bounded(s, of_shape(s, shape_scalar(shape.type)), 9);
  value total = emit(s, shape, LARGEST_EXACT, "reduce(v%d, v%d), dimensions=%s, to_apply=%s", x.id,
                     initial.id, list(reduced, count), combiner(s, shape.type, name));
  if (one_in(s, 3)) return;
  if (one_in(s, 2)) total = bounded(s, total, 9);
  value spread = emit(s, x.shape, total.largest, "broadcast(v%d), dimensions=%s", total.id,
                      list(kept, shape.rank));
  emit(s, x.shape, x.largest + total.largest, "subtract(v%d, v%d)", x.id, spread.id);
}

static void add_broadcast(scope *s, value x) {
  int64_t size = any_size(s), at = pick(s, x.shape.rank + 1), places[MAX_RANK];
  if (x.shape.rank == MOST_RANK || shape_element_count(&x.shape) * size > MOST_ELEMENTS) return;
  hlo_shape shape = shape_scalar(x.shape.type);
  for (int d = 0; d <= x.shape.rank; d++) {
    if (d == at) shape_append(&shape, size, false);
    places[d] = shape.rank;
    if (d < x.shape.rank) shape_append(&shape, x.shape.dims[d], dim_is_dynamic(&x.shape, d));
  }
  emit(s, shape, x.largest, "broadcast(v%d), dimensions=%s", x.id, list(places, x.shape.rank));
}

static void add_transpose(scope *s, value x) {
  int64_t order[MAX_RANK] = {0};
  for (int d = 1; d < x.shape.rank; d++) {
    int64_t other = pick(s, d + 1);
    order[d] = order[other];
    order[other] = d;
  }
  hlo_shape shape = shape_scalar(x.shape.type);
  for (int d = 0; d < x.shape.rank; d++)
    shape_append(&shape, x.shape.dims[order[d]], dim_is_dynamic(&x.shape, order[d]));
  emit(s, shape, x.largest, "transpose(v%d), dimensions=%s", x.id, list(order, shape.rank));
}

static void add_reverse(scope *s, value x) {
  emit(s, x.shape, x.largest, "reverse(v%d), dimensions={%d}", x.id, (int)pick(s, x.shape.rank));
}

static hlo_shape regrouped(scope *s, hlo_shape from) {
  hlo_shape shape = shape_scalar(from.type);
  for (int d = 0; d < from.rank; d++) {
    int64_t size = from.dims[d], factor = 1 + pick(s, 5);
    bool is_dynamic = dim_is_dynamic(&from, d);
    if (d + 1 < from.rank && one_in(s, 2))
      size *= from.dims[++d], is_dynamic |= dim_is_dynamic(&from, d);
    bool splits = shape.rank + from.rank - d < MOST_RANK && size % factor == 0,
         leads = one_in(s, 2);
    if (splits && leads) shape_append(&shape, factor, false);
    if (size > 1 || one_in(s, 2)) shape_append(&shape, splits ? size / factor : size, is_dynamic);
    if (splits && !leads) shape_append(&shape, factor, false);
  }
  return shape_element_count(&shape) == shape_element_count(&from) ? shape : from;
}

static void add_reshape(scope *s, value x) {
  hlo_shape shape = regrouped(s, x.shape);
  if (!s->g->is_dynamic || !one_in(s, 4)) {
    emit(s, shape, x.largest, "reshape(v%d)", x.id);
    return;
  }
  text sizes = {.memory = scratch()};
  for (int d = 0; d < shape.rank; d++) {
    value size = one_in(s, 2) ? size_within(s, shape.dims[d]) : number(s, HLO_S32, shape.dims[d]);
    text_printf(&sizes, ", v%d", size.id);
    shape.dynamic |= 1u << d;
  }
  emit(s, shape, x.largest, "dynamic-reshape(v%d%s)", x.id, text_string(&sizes));
}

static void add_slice(scope *s, value x) {
  text ranges = {.memory = scratch()};
  for (int d = 0; d < x.shape.rank; d++) {
    int64_t size = x.shape.dims[d], start = 0, limit = size, stride = 1;
    if (size && one_in(s, 2)) {
      start = one_in(s, 2) ? 0 : pick(s, size);
      limit = one_in(s, 2) ? size : start + pick(s, size - start + 1);
      stride = ONE_OF(s, int64_t, 1, 1, 2, 3);
    }
    text_printf(&ranges, "%s[%" PRId64 ":%" PRId64 ":%" PRId64 "]", d ? "," : "", start, limit,
                stride);
    x.shape.dims[d] = (limit - start + stride - 1) / stride;
  }
  emit(s, x.shape, x.largest, "slice(v%d), slice={%s}", x.id, text_string(&ranges));
}

static hlo_shape window_in(scope *s, hlo_shape shape) {
  for (int d = 0; d < shape.rank; d++)
    if (shape.dims[d] && one_in(s, 2))
      shape_set_dim(&shape, d, one_in(s, 2) ? 1 : 1 + pick(s, shape.dims[d]), false);
  return shape;
}

static value dynamic_slice(scope *s, value x) {
  hlo_shape shape = window_in(s, x.shape);
  return emit(s, shape, x.largest, "dynamic-slice(v%d%s), dynamic_slice_sizes=%s", x.id,
              starts(s, shape.rank), list(shape.dims, shape.rank));
}

static void add_dynamic_slice(scope *s, value x) { dynamic_slice(s, x); }

static void add_update(scope *s, value x) {
  value y = one_in(s, 3) ? dynamic_slice(s, x) : of_shape(s, window_in(s, x.shape));
  emit(s, x.shape, x.largest + y.largest, "dynamic-update-slice(v%d, v%d%s)", x.id, y.id,
       starts(s, x.shape.rank));
}

static void add_set_size(scope *s, value x) {
  if (!s->g->is_dynamic) return;
  int d = (int)pick(s, x.shape.rank);
  value size = size_within(s, x.shape.dims[d]);
  x.shape.dynamic |= 1u << d;
  emit(s, x.shape, x.largest, "set-dimension-size(v%d, v%d), dimensions={%d}", x.id, size.id, d);
}

static void add_concatenate(scope *s, value x) {
  int d = (int)pick(s, x.shape.rank);
  hlo_shape shape = x.shape;
  if (one_in(s, 2)) shape.dims[d] = pick(s, 4);
  if (shape_element_count(&shape) + shape_element_count(&x.shape) > MOST_ELEMENTS) return;
  value y = of_shape(s, shape);
  shape.dims[d] += x.shape.dims[d];
  emit(s, shape, x.largest + y.largest, "concatenate(v%d, v%d), dimensions={%d}", x.id, y.id, d);
}

static void add_pad(scope *s, value x) {
  text padding = {.memory = scratch()};
  for (int d = 0; d < x.shape.rank; d++) {
    int low = 0, high = 0, interior = 0;
    if (one_in(s, 2))
      low = (int)pick(s, 5) - 2, high = (int)pick(s, 5) - 2, interior = one_in(s, 3);
    int64_t size = x.shape.dims[d];
    if ((x.shape.dims[d] += low + high + (size ? size - 1 : 0) * interior) < 0) return;
    text_printf(&padding, "%s%d_%d_%d", d ? "x" : "", low, high, interior);
  }
  if (shape_element_count(&x.shape) > MOST_ELEMENTS) return;
  value filler = of_shape(s, shape_scalar(x.shape.type));
  emit(s, x.shape, x.largest + filler.largest, "pad(v%d, v%d), padding=%s", x.id, filler.id,
       text_string(&padding));
}

static void add_dot(scope *s, value x) {
  int d = (int)pick(s, x.shape.rank), side = (int)pick(s, 2);
  int64_t width = any_size(s), count = shape_element_count(&x.shape);
  if (count * width > 16 * MOST_ELEMENTS) width = 2;
  hlo_shape right = shape_array(x.shape.type, (int64_t[]){width, width}, 2),
            shape = shape_scalar(x.shape.type);
  shape_set_dim(&right, side, x.shape.dims[d], dim_is_dynamic(&x.shape, d));
  for (int i = 0; i < x.shape.rank; i++)
    if (i != d) shape_append(&shape, x.shape.dims[i], dim_is_dynamic(&x.shape, i));
  shape_append(&shape, width, false);
  if (shape_element_count(&shape) > MOST_ELEMENTS || shape_element_count(&right) > MOST_ELEMENTS)
    return;
  x = bounded(s, x, 12);
  value y = bounded(s, of_shape(s, right), 12);
  emit(s, shape, LARGEST_EXACT,
       "dot(v%d, v%d), lhs_contracting_dims={%d}, rhs_contracting_dims={%d}", x.id, y.id, d, side);
}

/* Takes rows, and often adds them back at the same indices. */
static void add_gather(scope *s, value x) {
  hlo_shape shape = x.shape;
  shape_set_dim(&shape, 0, one_in(s, 3) ? 1 : any_size(s), s->g->is_dynamic && one_in(s, 2));
  if (!x.shape.dims[0] || shape_element_count(&shape) > MOST_ELEMENTS) return;
  hlo_shape index_shape = shape_scalar(HLO_S32);
  shape_append(&index_shape, shape.dims[0], dim_is_dynamic(&shape, 0));
  x = bounded(s, x, 100);
  value indices = of_shape(s, index_shape);
  int64_t window[] = {1, 2, 3}, sizes[MAX_RANK];
  for (int d = 0; d < shape.rank; d++) sizes[d] = d ? shape.dims[d] : 1;
  value rows = emit(s, shape, x.largest,
                    "gather(v%d, v%d), offset_dims=%s, collapsed_slice_dims={0}, "
                    "start_index_map={0}, index_vector_dim=1, slice_sizes=%s",
                    x.id, indices.id, list(window, shape.rank - 1), list(sizes, shape.rank));
  if (one_in(s, 2)) return;
  emit(s, x.shape, LARGEST_EXACT,
       "scatter(v%d, v%d, v%d), update_window_dims=%s, inserted_window_dims={0}, "
       "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=%s",
       x.id, indices.id, rows.id, list(window, shape.rank - 1), combiner(s, shape.type, "add"));
}

/* Along any axis, with indices that are shared, or are the first dimension's own. */
static void add_take(scope *s, value x) {
  int axis = (int)pick(s, x.shape.rank);
  bool is_batched = axis > 0 && one_in(s, 2), keeps_axis = one_in(s, 3), leads = one_in(s, 2);
  hlo_shape index_shape = shape_scalar(one_in(s, 2) ? HLO_S32 : HLO_S64),
            shape = shape_scalar(x.shape.type);
  if (is_batched) shape_append(&index_shape, x.shape.dims[0], dim_is_dynamic(&x.shape, 0));
  shape_append(&index_shape, any_size(s), s->g->is_dynamic && one_in(s, 2));
  int64_t sizes[MAX_RANK], window[MAX_RANK];
  int window_count = 0;
  for (int d = 0; d < x.shape.rank; d++) {
    for (int i = 0; d == (leads ? 0 : axis) && i < index_shape.rank; i++)
      shape_append(&shape, index_shape.dims[i], dim_is_dynamic(&index_shape, i));
    sizes[d] = d == axis || (is_batched && d == 0) ? 1 : x.shape.dims[d];
    if ((d == axis && !keeps_axis) || (is_batched && d == 0)) continue;
    window[window_count++] = shape.rank;
    shape_append(&shape, sizes[d], d != axis && dim_is_dynamic(&x.shape, d));
  }
  if (!shape_element_count(&x.shape) || shape.rank > MOST_RANK ||
      shape_element_count(&shape) > MOST_ELEMENTS)
    return;
  emit(s, shape, x.largest,
       "gather(v%d, v%d), offset_dims=%s, collapsed_slice_dims=%s, start_index_map={%d}, "
       "index_vector_dim=%d, slice_sizes=%s%s",
       x.id, of_shape(s, index_shape).id, list(window, window_count),
       list(&(int64_t){axis}, !keeps_axis), axis, index_shape.rank, list(sizes, x.shape.rank),
       is_batched ? ", operand_batching_dims={0}, start_indices_batching_dims={0}" : "");
}

/* Along the first two axes at once, with indices that are often stacked for it. */
static void add_points(scope *s, value x) {
  if (x.shape.rank < 2 || !x.shape.dims[0] || !x.shape.dims[1]) return;
  hlo_shape column = shape_scalar(one_in(s, 2) ? HLO_S32 : HLO_S64),
            shape = shape_scalar(x.shape.type);
  shape_append(&column, any_size(s), s->g->is_dynamic && one_in(s, 2));
  shape_append(&shape, column.dims[0], dim_is_dynamic(&column, 0));
  int64_t window[] = {1, 2, 3}, sizes[MAX_RANK] = {1, 1};
  for (int d = 2; d < x.shape.rank; d++)
    shape_append(&shape, sizes[d] = x.shape.dims[d], dim_is_dynamic(&x.shape, d));
  if (shape_element_count(&shape) > MOST_ELEMENTS) return;
  hlo_shape pairs = column;
  shape_append(&column, 1, false);
  shape_append(&pairs, 2, false);
  value indices = of_shape(s, pairs);
  if (one_in(s, 2)) {
    value first = of_shape(s, column), second = of_shape(s, column);
    indices = emit(s, pairs, first.largest + second.largest,
                   "concatenate(v%d, v%d), dimensions={1}", first.id, second.id);
  }
  emit(s, shape, x.largest,
       "gather(v%d, v%d), offset_dims=%s, collapsed_slice_dims={0,1}, start_index_map=%s, "
       "index_vector_dim=1, slice_sizes=%s",
       x.id, indices.id, list(window, shape.rank - 1), one_in(s, 2) ? "{0,1}" : "{1,0}",
       list(sizes, x.shape.rank));
}

/* Sorts integers stably, and carries along another array, which is often an iota. */
static void add_sort(scope *s, value x) {
  value keys = converted(s, x, HLO_S32), carried = of_shape(s, keys.shape);
  int less = s->g->next_id++, sorted = s->g->next_id++;
  text_printf(&s->g->module, "c%d {\n", less);
  for (int i = 0; i < 4; i++) text_printf(&s->g->module, "  p%d = s32[] parameter(%d)\n", i, i);
  text_add(&s->g->module, "  ROOT c = compare(p0, p1), direction=LT\n}\n");
  text_printf(&s->body, "  t%d = sort(v%d, v%d), dimensions={%d}, is_stable=true, to_apply=c%d\n",
              sorted, keys.id, carried.id, (int)pick(s, x.shape.rank), less);
  emit(s, keys.shape, keys.largest + carried.largest, "get-tuple-element(t%d), index=%d", sorted,
       (int)pick(s, 2));
}

/* Computes on the same bytes as another type. */
static void add_bitcast(scope *s, value x) {
  x = converted(s, x, HLO_S32);
  value bits = emit(s, retyped(x.shape, HLO_U32), 1e19, "bitcast-convert(v%d)", x.id);
  value flipped = emit(s, bits.shape, 1e19, "not(v%d)", bits.id);
  s->values.count -= 2; /* Not every op takes an unsigned type. */
  emit(s, x.shape, x.largest + 1, "bitcast-convert(v%d)", flipped.id);
}

static void add_ops(scope *s, int64_t count);

enum { STATE_SIZE = 4 }; /* A counter and three arrays. */

static const char *tuple_shape(const value *values, int count) {
  text out = {.memory = scratch()};
  for (int i = 0; i < count; i++)
    text_printf(&out, "%s%s", i ? ", " : "(", shape_string(&values[i].shape));
  return arena_printf(scratch(), "%s)", text_string(&out));
}

static const char *tuple_of(const value *values, int count) {
  text out = {.memory = scratch()};
  for (int i = 0; i < count; i++) text_printf(&out, "%sv%d", i ? ", " : "", values[i].id);
  return arena_printf(scratch(), "%s tuple(%s)", tuple_shape(values, count), text_string(&out));
}

static void unpack(scope *s, int tuple, const value *like, value *out) {
  for (int i = 0; i < STATE_SIZE; i++)
    out[i] = emit(s, like[i].shape, 1e19, "get-tuple-element(t%d), index=%d", tuple, i);
}

static scope open_scope(scope *outer, const value *state, value *inner_state) {
  scope inner = {outer->g, outer->depth + 1, .body.memory = scratch()};
  int tuple = outer->g->next_id++;
  text_printf(&inner.body, "  t%d = %s parameter(0)\n", tuple, tuple_shape(state, STATE_SIZE));
  unpack(&inner, tuple, state, inner_state);
  return inner;
}

static int close_scope(scope *inner, const char *root) {
  int id = inner->g->next_id++;
  text_printf(&inner->g->module, "c%d {\n%s  ROOT r = %s\n}\n", id, text_string(&inner->body),
              root);
  return id;
}

/* Counts up, and keeps, swaps or replaces each array. */
static int state_function(scope *outer, const value *state) {
  value own[STATE_SIZE];
  scope inner = open_scope(outer, state, own), *s = &inner;
  add_ops(s, pick(s, 7));
  own[0] = emit(s, own[0].shape, 9, "add(v%d, v%d)", own[0].id, number(s, HLO_S32, 1).id);
  for (int i = 1; i < STATE_SIZE; i++)
    if (!one_in(s, 4)) own[i] = of_shape(s, state[i].shape);
  return close_scope(s, tuple_of(own, STATE_SIZE));
}

/* Counts to 3, or to a limit that it computes from the state. */
static int loop_condition(scope *outer, const value *state) {
  value own[STATE_SIZE];
  scope inner = open_scope(outer, state, own), *s = &inner;
  value limit = number(s, HLO_S32, 3);
  if (one_in(s, 2)) {
    add_ops(s, pick(s, 3));
    value x = bounded(s, converted(s, any_value(s), HLO_S32), 3), least = number(s, HLO_S32, 1);
    limit = emit(s, limit.shape, 3, "reduce(v%d, v%d), dimensions=%s, to_apply=%s", x.id, least.id,
                 list((int64_t[]){0, 1, 2, 3}, x.shape.rank), combiner(s, HLO_S32, "maximum"));
  }
  return close_scope(
      s, arena_printf(scratch(), "pred[] compare(v%d, v%d), direction=LT", own[0].id, limit.id));
}

static void add_control(scope *s, value x) {
  if (s->depth == 2) return;
  value counter = one_in(s, 2) ? number(s, HLO_S32, pick(s, 4)) : bounded(s, any_index(s), 4);
  value state[STATE_SIZE] = {counter, x, of_shape(s, x.shape), any_value(s)};
  int in = s->g->next_id++, out = s->g->next_id++, body = state_function(s, state);
  text_printf(&s->body, "  t%d = %s\n", in, tuple_of(state, STATE_SIZE));
  text_printf(&s->body, "  t%d = %s ", out, tuple_shape(state, STATE_SIZE));
  if (one_in(s, 5))
    text_printf(&s->body, "call(t%d), to_apply=c%d\n", in, body);
  else if (one_in(s, 3))
    text_printf(&s->body, "conditional(v%d, t%d, t%d), branch_computations={c%d, c%d}\n",
                counter.id, in, in, body, state_function(s, state));
  else
    text_printf(&s->body, "while(t%d), condition=c%d, body=c%d\n", in, loop_condition(s, state),
                body);
  unpack(s, out, state, state);
}

static void add_ops(scope *s, int64_t count) {
  typedef void (*adder)(scope *, value);
  for (; count > 0; count--) {
    value x = any_value(s);
    adder any_rank = ONE_OF(s, adder, add_unary, add_binary, add_binary, add_binary, add_select,
                            add_reduce, add_reduce, add_broadcast, add_reshape, add_control);
    adder arrays_only = ONE_OF(s, adder, add_transpose, add_reverse, add_slice, add_dynamic_slice,
                               add_update, add_set_size, add_set_size, add_concatenate, add_pad,
                               add_dot, add_gather, add_take, add_points, add_sort, add_bitcast);
    (x.shape.rank && one_in(s, 2) ? arrays_only : any_rank)(s, x);
  }
}

const char *random_program(uint64_t seed) {
  generator g = {.seed = seed, .module.memory = scratch()};
  scope entry = {&g, .body.memory = scratch()}, *s = &entry;
  g.is_dynamic = !one_in(s, 3);
  g.sizes[0] = ONE_OF(s, int64_t, 1, 2, 3, 4, 6);
  g.sizes[1] = ONE_OF(s, int64_t, 3, 5, 10, 12, 33);
  g.sizes[2] = ONE_OF(s, int64_t, 2, 7, 20, 70, 130, 300, 1100, 4000);
  add_ops(s, 2 + pick(s, 16));
  value results[] = {any_value(s), any_value(s), any_value(s)};
  return arena_printf(scratch(), "HloModule random\n%sENTRY main {\n%s  ROOT r = %s\n}\n",
                      text_string(&g.module), text_string(&s->body), tuple_of(results, 3));
}

static int64_t random_size(uint64_t *seed, int64_t bound) {
  int64_t choices[] = {
      0, 1, bound - 1, bound - 1, bound, bound / 2, random_between(seed, 0, bound)};
  int64_t size = choices[random_between(seed, 0, COUNT_OF(choices) - 1)];
  return size < 0 || size > bound ? bound : size;
}

hlo_literal *random_argument(uint64_t *seed, const hlo_shape *parameter) {
  hlo_shape shape = shape_array(parameter->type, parameter->dims, (size_t)parameter->rank);
  for (int d = 0; d < shape.rank; d++)
    if (dim_is_dynamic(parameter, d)) shape.dims[d] = random_size(seed, shape.dims[d]);
  hlo_literal *argument = literal_new(&shape);
  int64_t count = shape_element_count(&shape);
  for (int64_t i = 0; i < count; i++) {
    scalar whole = {.s = random_between(seed, -1, LARGEST_INPUT)};
    literal_set(argument, i, scalar_convert(HLO_S64, shape.type, whole));
  }
  double specials[] = {NAN, INFINITY, -INFINITY};
  for (size_t i = 0; count > 4 && type_is(shape.type, KIND_FLOAT) && i < COUNT_OF(specials); i++)
    if (random_between(seed, 0, 5) == 0)
      literal_set(argument, random_between(seed, 0, count - 1), (scalar){.f = specials[i]});
  return argument;
}
