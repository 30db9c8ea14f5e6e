/* Arithmetic on sizes, strides and views, which the kernels share. */
#ifndef INTERP_FAST_KERNELS_STRIDES_H
#define INTERP_FAST_KERNELS_STRIDES_H

#include "hlo/base/integers.h"
#include "interp/fast/kernels/kernels.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline int64_t clamped(int64_t value, int64_t low, int64_t high) {
  return greater(low, lesser(value, high));
}

/* For a positive divisor and a dividend that is not negative. */
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/* A product of sizes as a cost for parallel_for, which cannot overflow. */
static inline int64_t cost_of(int64_t a, int64_t b) {
  return lesser(a, INT32_MAX) * lesser(b, INT32_MAX);
}

static inline char *element_at(const void *data, int64_t index, size_t size) {
  return (char *)data + index * (int64_t)size;
}

/* Copies one element, without a call. */
ALWAYS_INLINE void copy_element(void *to, const void *from, size_t size) {
  switch (size) {
  case 1: memcpy(to, from, 1); break;
  case 2: memcpy(to, from, 2); break;
  case 4: memcpy(to, from, 4); break;
  case 8: memcpy(to, from, 8); break;
  default: memcpy(to, from, 16);
  }
}

/* Starts a view of no dimensions, without clearing its arrays. */
static inline void view_begin(array_view *view, const void *data, hlo_type type) {
  view->data = (void *)data;
  view->type = type;
  view->rank = 0;
}

static inline void view_append(array_view *view, int64_t size, int64_t stride) {
  view->dims[view->rank] = size;
  view->strides[view->rank++] = stride;
}

static inline void view_append_from(array_view *view, const array_view *from, int64_t dimension) {
  view_append(view, from->dims[dimension], from->strides[dimension]);
}

/* Like an assignment, but of the dimensions in use only. */
static inline void view_assign(array_view *view, const array_view *from) {
  view_begin(view, from->data, from->type);
  for (int d = 0; d < from->rank; d++) view_append_from(view, from, d);
}

/* How far from `data` the element at a row-major position lies. */
static inline int64_t view_offset(const array_view *view, int64_t position) {
  int64_t offset = 0;
  for (int d = view->rank - 1; d > 0; d--) {
    offset += position % view->dims[d] * view->strides[d];
    position /= view->dims[d];
  }
  return view->rank ? offset + position * view->strides[0] : 0;
}

/* Where a line along `axis` starts, counting the lines in row-major order. */
static inline char *view_line(const array_view *view, int axis, int64_t line) {
  int64_t offset = 0;
  for (int d = view->rank - 1; d >= 0 && line; d--) {
    if (d == axis) continue;
    offset += line % view->dims[d] * view->strides[d];
    line /= view->dims[d];
  }
  return element_at(view->data, offset, type_size(view->type));
}

/* view_offset for `count` positions from `first` on. */
void view_offsets(const array_view *view, int64_t first, int64_t count, int64_t *offsets);

/* Lists the dimensions whose size is not 1, widest stride first, and returns their count. */
int view_memory_order(const array_view *view, int *order);

/* The last stride, or `otherwise` for a scalar. */
static inline int64_t view_last_stride(const array_view *view, int64_t otherwise) {
  return view->rank ? view->strides[view->rank - 1] : otherwise;
}

/* A matrix, as copy_matrix sees it. */
typedef struct matrix_view {
  void *data;
  int64_t row_stride, column_stride;
} matrix_view;

/* Copies elements of `size` bytes, on this thread. */
void copy_matrix(size_t size, matrix_view to, matrix_view from, int64_t rows, int64_t columns);

/* The same for `count` matrices, which lie `to_step` and `from_step` elements apart. */
void copy_matrices(size_t size, int64_t count, int64_t to_step, int64_t from_step,
                   const matrix_view *to, const matrix_view *from, int64_t rows, int64_t columns);

/* `count` elements of `size` bytes, from the context. */
void *kernel_temporary(const kernel_context *context, int64_t count, size_t size);

/* Points the view at a row-major copy in a temporary, unless it is row-major already. */
void kernel_make_dense(const kernel_context *context, array_view *view);

/* Points the view at a converted copy in a temporary, unless `convert` is NULL. */
void kernel_retype(const kernel_context *context, array_view *view, hlo_type type,
                   const tile_kernel *convert);

/* Converts a contiguous array, on threads. */
void kernel_convert(const kernel_context *context, const tile_kernel *convert, void *to,
                    hlo_type to_type, const void *from, hlo_type from_type, int64_t count);

/* Sets every element of a view, on threads. A NULL `element` is zero. */
void kernel_fill(const kernel_context *context, const array_view *to, const void *element);

#endif
