#include "hlo/stored_array.h"

#include <string.h>

static bool is_row_major(int_list minor_to_major) {
  for (size_t i = 0; i < minor_to_major.count; i++)
    if (minor_to_major.at[i] != (int64_t)(minor_to_major.count - 1 - i)) return false;
  return true;
}

static hlo_literal *reorder(const hlo_literal *from, int_list minor_to_major, bool to_stored) {
  const hlo_shape *shape = &from->shape;
  hlo_literal *to = literal_new(shape);
  size_t width = type_size(shape->type), count = (size_t)shape_element_count(shape);
  int64_t strides[MAX_RANK], index[MAX_RANK] = {0}, logical = 0;
  shape_strides(shape, strides);
  for (size_t stored = 0; stored < count; stored++) {
    memcpy((char *)to->data + (to_stored ? stored : (size_t)logical) * width,
           (const char *)from->data + (to_stored ? (size_t)logical : stored) * width, width);
    for (size_t i = 0; i < minor_to_major.count; i++) {
      int64_t d = minor_to_major.at[i];
      logical += strides[d];
      if (++index[d] < shape->dims[d]) break;
      logical -= strides[d] * index[d];
      index[d] = 0;
    }
  }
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
