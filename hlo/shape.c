#include "hlo/shape.h"

#include "hlo/base/trap.h"
#include "hlo/unbounded.h"

#include <inttypes.h>
#include <string.h>

int_list int_list_copy(arena *memory, const int64_t *values, size_t count) {
  return (int_list){count ? arena_copy(memory, values, count, sizeof *values) : NULL, count};
}

bool int_list_equal(int_list a, int_list b) {
  return a.count == b.count && (!a.count || memcmp(a.at, b.at, a.count * sizeof *a.at) == 0);
}

int int_list_find(int_list list, int64_t value) {
  for (size_t i = 0; i < list.count; i++)
    if (list.at[i] == value) return (int)i;
  return -1;
}

uint32_t dimension_set(int_list dimensions) {
  uint32_t set = 0;
  for (size_t i = 0; i < dimensions.count; i++) set |= UINT32_C(1) << dimensions.at[i];
  return set;
}

const char *int_list_string(int_list list) {
  text out = {.memory = scratch()};
  text_add_char(&out, '{');
  for (size_t i = 0; i < list.count; i++) text_printf(&out, "%s%" PRId64, i ? "," : "", list.at[i]);
  text_add_char(&out, '}');
  return out.at;
}

static void check_rank(size_t rank) {
  if (rank > MAX_RANK) fail(HLO_LIMIT, "rank %zu is above the limit of %d", rank, MAX_RANK);
}

void shape_check(const hlo_shape *shape) {
  if (!type_is_valid(shape->type)) fail(HLO_INVALID, "%d is not an element type", shape->type);
  check_rank((size_t)shape->rank);
  if (!shape_is_array(shape) && shape->rank)
    fail(HLO_INVALID, "a %s has no dimensions", type_name(shape->type));
  int64_t product = 1;
  for (int d = 0; d < shape->rank; d++) {
    int64_t size = shape->dims[d];
    if (size < 0) fail(HLO_INVALID, "%s has a negative dimension", shape_string(shape));
    if (dim_is_dynamic(shape, d) && size > MAX_DYNAMIC_BOUND)
      fail(HLO_LIMIT, "%s has a bound above the limit of %" PRId64, shape_string(shape),
           MAX_DYNAMIC_BOUND);
    if (size && (__builtin_mul_overflow(product, size, &product) || product > MAX_ELEMENTS))
      fail(HLO_LIMIT, "%s has more elements than the limit of 2^56", shape_string(shape));
  }
}

hlo_shape shape_array(hlo_type type, const int64_t *dims, size_t rank) {
  check_rank(rank);
  if (type == HLO_TUPLE) fail(HLO_INVALID, "tuple is not an element type");
  if (rank) REQUIRE_ARGUMENT(dims);
  hlo_shape shape = {.type = type, .rank = (int)rank};
  for (size_t d = 0; d < rank; d++) shape.dims[d] = dims[d];
  shape_check(&shape);
  return shape;
}

void shape_set_dim(hlo_shape *shape, int64_t dimension, int64_t size, bool dynamic) {
  shape->dims[dimension] = size;
  shape->dynamic = (shape->dynamic & ~(UINT32_C(1) << dimension)) | (uint32_t)dynamic << dimension;
}

void shape_append(hlo_shape *shape, int64_t size, bool dynamic) {
  check_rank((size_t)shape->rank + 1);
  shape_set_dim(shape, shape->rank++, size, dynamic);
}

const hlo_shape *shape_keep(arena *memory, hlo_shape shape) {
  return arena_copy(memory, &shape, 1, sizeof shape);
}

void shape_make_tuple(hlo_shape *tuple, const hlo_shape *const *elements, size_t count) {
  *tuple = (hlo_shape){.type = HLO_TUPLE, .depth = 1, .count = count, .elements = elements};
  for (size_t i = 0; i < count; i++) {
    tuple->leaves += 1 + elements[i]->leaves;
    if (elements[i]->depth >= tuple->depth) tuple->depth = elements[i]->depth + 1;
  }
  if (tuple->depth > MAX_TUPLE_DEPTH)
    fail(HLO_LIMIT, "tuples are nested deeper than the limit of %d", MAX_TUPLE_DEPTH);
  if (tuple->leaves > MAX_TUPLE_LEAVES)
    fail(HLO_LIMIT, "a tuple has more elements than the limit of %d", MAX_TUPLE_LEAVES);
}

const hlo_shape *shape_tuple(arena *memory, const hlo_shape *const *elements, size_t count) {
  hlo_shape *tuple = NEW(memory, hlo_shape);
  shape_make_tuple(tuple, arena_copy(memory, elements, count, sizeof(void *)), count);
  return tuple;
}

int64_t shape_element_count(const hlo_shape *shape) {
  int64_t count = 1;
  for (int d = 0; d < shape->rank; d++) count *= shape->dims[d];
  return count;
}

size_t shape_byte_size(const hlo_shape *shape) {
  return (size_t)shape_element_count(shape) * type_size(shape->type);
}

void shape_strides(const hlo_shape *shape, int64_t *strides) {
  int64_t stride = 1;
  for (int d = shape->rank - 1; d >= 0; d--) {
    strides[d] = stride;
    stride *= shape->dims[d];
  }
}

bool shape_has_dynamic(const hlo_shape *shape) {
  for (size_t i = 0; i < shape->count; i++)
    if (shape_has_dynamic(shape->elements[i])) return true;
  return shape->dynamic != 0;
}

typedef enum likeness { WITHIN, COMPATIBLE, EQUAL } likeness;

static bool shapes_alike(const hlo_shape *a, const hlo_shape *b, likeness wanted) {
  if (a == b) return true;
  if (a->type != b->type || a->rank != b->rank || a->count != b->count) return false;
  if (wanted == EQUAL && a->dynamic != b->dynamic) return false;
  for (int d = 0; d < a->rank; d++)
    if (wanted == WITHIN ? a->dims[d] > b->dims[d] : a->dims[d] != b->dims[d]) return false;
  for (size_t i = 0; i < a->count; i++)
    if (!shapes_alike(a->elements[i], b->elements[i], wanted)) return false;
  return true;
}

bool shape_compatible(const hlo_shape *a, const hlo_shape *b) {
  return shapes_alike(a, b, COMPATIBLE);
}

bool shape_equal(const hlo_shape *a, const hlo_shape *b) { return shapes_alike(a, b, EQUAL); }

bool shape_within(const hlo_shape *actual, const hlo_shape *declared) {
  return shapes_alike(actual, declared, WITHIN);
}

void shape_write(text *out, const hlo_shape *shape) {
  if (shape_is_tuple(shape)) {
    text_add_char(out, '(');
    for (size_t i = 0; i < shape->count; i++) {
      if (i) text_add(out, ", ");
      shape_write(out, shape->elements[i]);
    }
    text_add_char(out, ')');
    return;
  }
  text_add(out, type_name(shape->type));
  text_add_char(out, '[');
  for (int d = 0; d < shape->rank; d++)
    if (dim_is_dynamic(shape, d) && shape->dims[d] == UNBOUNDED)
      text_add(out, d ? ",?" : "?");
    else
      text_printf(out, "%s%s%" PRId64, d ? "," : "", dim_is_dynamic(shape, d) ? "<=" : "",
                  shape->dims[d]);
  text_add_char(out, ']');
}

const char *shape_string(const hlo_shape *shape) {
  text out = {.memory = scratch()};
  shape_write(&out, shape);
  return out.at;
}
