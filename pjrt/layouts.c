/* Our row-major layout, and copying to those of the host. */
#include "pjrt/plugin.h"

#include <stdio.h>
#include <stdlib.h>

array_sizes sizes_of(const hlo_shape *shape) {
  return (array_sizes){hlo_shape_dims(shape), hlo_shape_rank(shape),
                       hlo_type_size(hlo_shape_type(shape))};
}

size_t byte_count(array_sizes sizes) {
  size_t count = sizes.width;
  for (size_t d = 0; d < sizes.rank; d++) count *= (size_t)sizes.dims[d];
  return count;
}

pjrt_error *strides_of(const pjrt_Buffer_MemoryLayout *layout, array_sizes sizes,
                       int64_t *strides) {
  bool has_strides = layout && layout->type == PJRT_Buffer_MemoryLayout_Type_Strides;
  size_t rank = !layout       ? sizes.rank
                : has_strides ? layout->strides.num_byte_strides
                              : layout->tiled.minor_to_major_size;
  if (rank != sizes.rank)
    return INVALID("the layout has %zu dimensions, but the array has %zu", rank, sizes.rank);
  if (has_strides) {
    for (size_t d = 0; d < rank; d++) strides[d] = layout->strides.byte_strides[d];
    return NULL;
  }
  if (layout && layout->tiled.num_tiles)
    return failure(PJRT_Error_Code_UNIMPLEMENTED, "dynhlo has no tiled layouts");
  uint64_t seen = 0, stride = sizes.width;
  for (size_t i = 0; i < rank; i++) {
    uint64_t d = layout ? (uint64_t)layout->tiled.minor_to_major[i] : rank - 1 - i;
    if (d >= rank || seen >> d & 1) return INVALID("the layout is no order of the dimensions");
    seen |= UINT64_C(1) << d;
    strides[d] = (int64_t)stride;
    stride *= (uint64_t)sizes.dims[d];
  }
  return NULL;
}

bool is_row_major(array_sizes sizes, const int64_t *strides) {
  if (!byte_count(sizes)) return true;
  uint64_t stride = sizes.width;
  for (size_t d = sizes.rank; d--; stride *= (uint64_t)sizes.dims[d])
    if (sizes.dims[d] != 1 && (uint64_t)strides[d] != stride) return false;
  return true;
}

void copy_in_order(array_sizes sizes, char *to, const int64_t *strides, const char *from) {
  if (!byte_count(sizes)) return;
  if (is_row_major(sizes, strides)) {
    memcpy(to, from, byte_count(sizes));
    return;
  }
  array_sizes row = {sizes.dims + 1, sizes.rank - 1, sizes.width};
  for (int64_t i = 0; i < *sizes.dims; i++)
    copy_in_order(row, to + i * *strides, strides + 1, from + (size_t)i * byte_count(row));
}

static pjrt_error *layout_new(size_t rank, pjrt_layout **layout) {
  if (!(*layout = malloc(sizeof **layout))) return out_of_memory();
  (*layout)->rank = rank;
  return NULL;
}

pjrt_error *Layouts_PJRT_Client_GetDefaultLayout(pjrt_Layouts_PJRT_Client_GetDefaultLayout *args) {
  return layout_new(args->num_dims, &args->layout);
}

pjrt_error *
Layouts_PJRT_Topology_GetDefaultLayout(pjrt_Layouts_PJRT_Topology_GetDefaultLayout *args) {
  return layout_new(args->num_dims, &args->layout);
}

pjrt_error *Layouts_PJRT_Buffer_MemoryLayout(pjrt_Layouts_PJRT_Buffer_MemoryLayout *args) {
  return layout_new(buffer_rank(args->buffer), &args->layout);
}

ANSWER(Layouts_MemoryLayout_Destroy, free(args->layout))

/* In HLO's syntax, as in {1,0}. */
pjrt_error *Layouts_MemoryLayout_Serialize(pjrt_Layouts_MemoryLayout_Serialize *args) {
  enum { MOST_PER_DIMENSION = 21 };
  size_t rank = args->layout->rank;
  char *text = calloc(rank + 1, MOST_PER_DIMENSION), *end = text;
  if (!text) return out_of_memory();
  *end++ = '{';
  while (rank--) end += sprintf(end, rank ? "%zu," : "%zu", rank);
  *end = '}';
  SET_TEXT(serialized_bytes, text);
  args->serialized_layout = text;
  args->serialized_layout_deleter = free;
  return NULL;
}
