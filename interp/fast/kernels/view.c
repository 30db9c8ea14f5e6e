#include "interp/fast/kernels/strides.h"

#include <stdlib.h>

void view_set_dense(array_view *view, void *data, hlo_type type, const int64_t *dims, int rank) {
  view->data = data;
  view->type = type;
  view->rank = rank;
  int64_t stride = 1;
  for (int d = rank - 1; d >= 0; d--) {
    view->dims[d] = dims[d];
    view->strides[d] = stride;
    stride *= dims[d];
  }
}

int64_t view_element_count(const array_view *view) {
  int64_t count = 1;
  for (int d = 0; d < view->rank; d++) count *= view->dims[d];
  return count;
}

bool view_is_dense(const array_view *view) {
  int64_t stride = 1;
  bool dense = true;
  for (int d = view->rank - 1; d >= 0; d--) {
    dense &= view->dims[d] == 1 || view->strides[d] == stride;
    stride *= view->dims[d];
  }
  return dense || stride == 0;
}

void view_simplify(array_view *view) {
  int rank = view->rank;
  view->rank = 0;
  for (int d = 0; d < rank; d++) {
    int64_t size = view->dims[d], stride = view->strides[d];
    if (size == 1) continue;
    int last = view->rank - 1;
    if (last >= 0 && view->strides[last] == size * stride) {
      view->dims[last] *= size;
      view->strides[last] = stride;
    } else {
      view_append(view, size, stride);
    }
  }
}

int view_memory_order(const array_view *view, int *order) {
  int count = 0;
  for (int d = 0; d < view->rank; d++) {
    if (view->dims[d] == 1) continue;
    int at = count++;
    for (; at > 0 && llabs(view->strides[order[at - 1]]) < llabs(view->strides[d]); at--)
      order[at] = order[at - 1];
    order[at] = d;
  }
  return count;
}

typedef int64_t two_offsets __attribute__((vector_size(16)));

void view_offsets(const array_view *view, int64_t first, int64_t count, int64_t *offsets) {
  int64_t columns = view->rank ? view->dims[view->rank - 1] : INT64_MAX / 2;
  int64_t stride = view_last_stride(view, 0);
  for (int64_t done = 0; done < count;) {
    int64_t offset = view_offset(view, first + done);
    int64_t end = lesser(count, done + columns - (first + done) % columns);
    for (two_offsets pair = {offset, offset + stride}; done + 2 <= end;
         done += 2, offset += 2 * stride, pair += 2 * stride)
      memcpy(offsets + done, &pair, sizeof pair);
    for (; done < end; done++, offset += stride) offsets[done] = offset;
  }
}

/* Cuts the range into stacks of matrices over the last three dimensions, and parts of those. */
ALWAYS_INLINE void transfer(const array_view *view, int64_t first, int64_t count, char *tile,
                            bool writes) {
  size_t size = type_size(view->type);
  int last = view->rank - 1;
  int64_t width = last >= 0 ? view->dims[last] : 1, height = last >= 1 ? view->dims[last - 1] : 1;
  matrix_view strided = {NULL, last >= 1 ? view->strides[last - 1] : 0,
                         last >= 0 ? view->strides[last] : 0};
  int64_t layer_stride = last >= 2 ? view->strides[last - 2] : 0;
  while (count > 0) {
    int64_t column = first % width, layers = 1, rows = 1, columns = lesser(count, width - column);
    if (columns == width) rows = lesser(count / width, height - first / width % height);
    int64_t area = rows * columns;
    if (last >= 2 && area == width * height)
      layers = lesser(count / area, view->dims[last - 2] - first / area % view->dims[last - 2]);
    strided.data = element_at(view->data, view_offset(view, first), size);
    matrix_view dense = {tile, columns, 1};
    if (writes)
      copy_matrices(size, layers, layer_stride, area, &strided, &dense, rows, columns);
    else
      copy_matrices(size, layers, area, layer_stride, &dense, &strided, rows, columns);
    tile = element_at(tile, layers * area, size);
    first += layers * area;
    count -= layers * area;
  }
}

void view_read(const array_view *view, int64_t first, int64_t count, void *tile) {
  transfer(view, first, count, tile, false);
}

void view_write(const array_view *view, int64_t first, int64_t count, const void *tile) {
  transfer(view, first, count, (char *)tile, true);
}
