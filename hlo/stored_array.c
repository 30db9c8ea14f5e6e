#include "hlo/stored_array.h"

#include <stdlib.h>
#include <string.h>

static bool is_row_major(int_list minor_to_major) {
  for (size_t i = 0; i < minor_to_major.count; i++)
    if (minor_to_major.at[i] != (int64_t)(minor_to_major.count - 1 - i)) return false;
  return true;
}

void shape_byte_strides(const hlo_shape *shape, int64_t *strides) {
  shape_strides(shape, strides);
  for (int d = 0; d < shape->rank; d++) strides[d] *= (int64_t)type_size(shape->type);
}

/* Copies the first `rank` dimensions, whose elements are runs of `width` bytes. Returns the end. */
static char *gather(char *to, const char *from, const int64_t *dims, const int64_t *strides,
                    int rank, size_t width) {
  if (!rank) return (char *)memcpy(to, from, width) + width;
  /* A transposed matrix goes a strip of columns at a time, whose cache lines serve many rows. */
  enum { STRIP = 16 };
  if (rank == 2 && llabs(strides[0]) < llabs(strides[1])) {
    for (int64_t column = 0; column < dims[1]; column += STRIP) {
      int64_t count = dims[1] - column < STRIP ? dims[1] - column : STRIP;
      for (int64_t row = 0; row < dims[0]; row++)
        gather(to + (size_t)(row * dims[1] + column) * width,
               from + row * strides[0] + column * strides[1], &count, strides + 1, 1, width);
    }
    return to + (size_t)(dims[0] * dims[1]) * width;
  }
  for (int64_t i = 0; i < *dims; i++)
    if (rank == 1 && width == 4)
      to = (char *)memcpy(to, from + i * *strides, 4) + 4;
    else
      to = gather(to, from + i * *strides, dims + 1, strides + 1, rank - 1, width);
  return to;
}

hlo_literal *array_from_strided(const hlo_shape *shape, const void *first, const int64_t *strides) {
  hlo_literal *array = literal_new(shape);
  if (!shape_element_count(shape)) return array;
  int rank = shape->rank;
  size_t width = type_size(shape->type);
  while (rank && (shape->dims[rank - 1] == 1 || strides[rank - 1] == (int64_t)width))
    width *= (size_t)shape->dims[--rank];
  gather(array->data, first, shape->dims, strides, rank, width);
  return array;
}

static hlo_literal *reorder(const hlo_literal *from, int_list minor_to_major, bool to_stored) {
  hlo_shape shape = from->shape, stored = shape;
  int64_t logical[MAX_RANK], physical[MAX_RANK], strides[MAX_RANK];
  const int64_t *major = minor_to_major.at + shape.rank - 1;
  for (int i = 0; i < shape.rank; i++) stored.dims[i] = shape.dims[major[-i]];
  shape_byte_strides(&shape, logical);
  shape_byte_strides(&stored, physical);
  for (int i = 0; i < shape.rank; i++)
    if (to_stored)
      strides[i] = logical[major[-i]];
    else
      strides[major[-i]] = physical[i];
  hlo_literal *to = array_from_strided(to_stored ? &stored : &shape, from->data, strides);
  to->shape = shape;
  return to;
}

bool has_spare_bits_set(const hlo_shape *shape, const void *data) {
  int bits = shape->type == HLO_PRED ? 1 : type_table[shape->type].bits;
  if (bits >= 8) return false;
  const uint8_t *bytes = data;
  uint64_t used = 0, words[4];
  size_t i = 0, size = shape_byte_size(shape);
  for (; i + sizeof words <= size; i += sizeof words) {
    memcpy(words, bytes + i, sizeof words);
    used |= words[0] | words[1] | words[2] | words[3];
  }
  for (; i < size; i++) used |= bytes[i];
  return used & UINT64_C(0x0101010101010101) * (uint8_t)(0xff << bits);
}

hlo_literal *array_from_stored(hlo_literal *stored, int_list minor_to_major) {
  if (has_spare_bits_set(&stored->shape, stored->data))
    stored = literal_convert(stored, stored->shape.type);
  return is_row_major(minor_to_major) ? stored : reorder(stored, minor_to_major, false);
}

const hlo_literal *array_to_stored(const hlo_literal *array, int_list minor_to_major) {
  return is_row_major(minor_to_major) ? array : reorder(array, minor_to_major, true);
}
