/* The public face of shapes and literals. */
#include "api/call.h"
#include "hlo/stored_array.h"
#include "hlo/turned.h"

#include <string.h>

hlo_type hlo_shape_type(const hlo_shape *shape) { return shape ? shape->type : HLO_NO_TYPE; }
size_t hlo_shape_rank(const hlo_shape *shape) { return shape ? (size_t)shape->rank : 0; }
const int64_t *hlo_shape_dims(const hlo_shape *shape) { return shape ? shape->dims : NULL; }
size_t hlo_shape_tuple_size(const hlo_shape *shape) { return shape ? shape->count : 0; }

hlo_kind hlo_type_kind(hlo_type type) {
  _Static_assert(KIND_PRED == (int)HLO_KIND_PRED && KIND_SIGNED == (int)HLO_KIND_SIGNED &&
                     KIND_UNSIGNED == (int)HLO_KIND_UNSIGNED && KIND_FLOAT == (int)HLO_KIND_FLOAT &&
                     KIND_COMPLEX == (int)HLO_KIND_COMPLEX,
                 "the table's kinds are the public ones");
  return type_is_valid(type) ? (hlo_kind)type_table[type].kind : HLO_KIND_NONE;
}

int64_t hlo_shape_element_count(const hlo_shape *shape) {
  return shape && shape_is_array(shape) ? shape_element_count(shape) : 0;
}

int32_t hlo_shape_is_dynamic(const hlo_shape *shape, size_t dimension) {
  return dimension < hlo_shape_rank(shape) && dim_is_dynamic(shape, (int64_t)dimension);
}

const hlo_shape *hlo_shape_tuple_element(const hlo_shape *shape, size_t index) {
  return index < hlo_shape_tuple_size(shape) ? shape->elements[index] : NULL;
}

static char *export_shape(const hlo_shape *shape) {
  REQUIRE_ARGUMENT(shape);
  const char *written = shape_string(shape);
  char *copy;
  bytes_export((byte_string){written, strlen(written)}, &copy, NULL);
  return copy;
}

hlo_error *hlo_shape_to_string(const hlo_shape *shape, char **text) {
  RETURN_THROUGH(text, export_shape(shape));
}

static hlo_literal *copy_array(hlo_type type, const int64_t *dims, size_t rank, const void *data) {
  hlo_shape shape = shape_array(type, dims, rank);
  if (!data || !shape_is_array(&shape)) return literal_zeros(&shape);
  hlo_literal *literal = literal_new(&shape);
  memcpy(literal->data, data, shape_byte_size(&shape));
  return array_from_stored(literal, (int_list){0});
}

hlo_error *hlo_literal_new(hlo_type type, const int64_t *dims, size_t rank, const void *data,
                           hlo_literal **literal) {
  RETURN_THROUGH(literal, hlo_literal_retain(copy_array(type, dims, rank, data)));
}

static hlo_literal *wrap_array(hlo_type type, const int64_t *dims, size_t rank, const void *data,
                               void (*release)(void *), void *context) {
  hlo_shape shape = shape_array(type, dims, rank);
  if (!shape_is_array(&shape)) fail(HLO_INVALID, "a %s has no elements to wrap", type_name(type));
  if (shape_byte_size(&shape)) REQUIRE_ARGUMENT(data);
  if ((uintptr_t)data % type_size(type_real_of(type)))
    fail(HLO_INVALID,
         "the memory to wrap is not aligned to the %zu bytes of %s, so it must be copied",
         type_size(type_real_of(type)), type_name(type_real_of(type)));
  if (has_spare_bits_set(&shape, data))
    fail(HLO_INVALID,
         "the memory to wrap has bits set that %s does not use; copy it with "
         "hlo_literal_new",
         type_name(type));
  hlo_literal *literal = literal_wrap(&shape, data, NULL, context);
  literal->release = release;
  literal->is_lent = true;
  return literal;
}

hlo_error *hlo_literal_wrap(hlo_type type, const int64_t *dims, size_t rank, const void *data,
                            void (*release)(void *), void *context, hlo_literal **literal) {
  RETURN_THROUGH(literal, hlo_literal_retain(wrap_array(type, dims, rank, data, release, context)));
}

static hlo_literal *make_tuple(hlo_literal *const *elements, size_t count) {
  if (count) REQUIRE_ARGUMENT(elements);
  for (size_t i = 0; i < count; i++)
    if (!elements[i]) fail(HLO_INVALID, "element %zu of the tuple is NULL", i);
  return literal_tuple(elements, count);
}

hlo_error *hlo_literal_tuple(hlo_literal *const *elements, size_t count, hlo_literal **literal) {
  RETURN_THROUGH(literal, hlo_literal_retain(make_tuple(elements, count)));
}

static hlo_literal *convert_array(const hlo_literal *literal, hlo_type type) {
  REQUIRE_ARGUMENT(literal);
  if (!hlo_type_size(type)) fail(HLO_INVALID, "%d is not an element type", type);
  if (!shape_is_array(&literal->shape))
    fail(HLO_INVALID, "only arrays can be converted, not %s", shape_string(&literal->shape));
  return literal_convert(literal_in_order(literal), type);
}

hlo_error *hlo_literal_convert(const hlo_literal *literal, hlo_type type, hlo_literal **converted) {
  RETURN_THROUGH(converted, hlo_literal_retain(convert_array(literal, type)));
}

const hlo_shape *hlo_literal_shape(const hlo_literal *literal) {
  return literal ? &literal->shape : NULL;
}

static hlo_error *try_ordering(const hlo_literal *turned, const void **data) {
  RETURN_THROUGH(data, literal_in_order(turned)->data);
}

const void *hlo_literal_data(const hlo_literal *literal) {
  const void *data = literal ? literal->data : NULL;
  if (literal && literal->turned_axis) hlo_error_free(try_ordering(literal, &data));
  return data;
}

hlo_literal *hlo_literal_tuple_element(const hlo_literal *literal, size_t index) {
  return literal && index < literal->shape.count ? literal->elements[index] : NULL;
}
