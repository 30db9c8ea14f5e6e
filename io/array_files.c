#include "io/array_files.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "array files assume a little-endian host");

hlo_literal *array_in_file(const hlo_literal *contents, const hlo_shape *shape, const char *data) {
  if ((uintptr_t)data % type_size(type_real_of(shape->type)) == 0)
    return literal_alias(contents, shape, data);
  hlo_literal *copy = literal_new(shape);
  memcpy(copy->data, data, shape_byte_size(shape));
  return copy;
}

uint64_t little_endian_load(const char *bytes, size_t size) {
  uint64_t value = 0;
  memcpy(&value, bytes, size);
  return value;
}

void little_endian_store(char *bytes, size_t size, uint64_t value) { memcpy(bytes, &value, size); }
