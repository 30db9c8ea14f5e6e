/* Strided views of arrays. */
#ifndef INTERP_FAST_KERNELS_VIEW_H
#define INTERP_FAST_KERNELS_VIEW_H

#include "hlo/shape.h"

/* `data` is the element at index 0. Strides count elements, and may be zero or negative. Nothing
 * reads `dims` or `strides` past `rank`. */
typedef struct array_view {
  void *data;
  hlo_type type;
  int rank;
  int64_t dims[MAX_RANK], strides[MAX_RANK];
} array_view;

/* Makes `view` a row-major array. */
void view_set_dense(array_view *view, void *data, hlo_type type, const int64_t *dims, int rank);

int64_t view_element_count(const array_view *view);
bool view_is_dense(const array_view *view);

/* Drops dimensions of size 1 and merges neighbours, keeping the elements' row-major order. */
void view_simplify(array_view *view);

/* Copy the elements first..first+count, in the view's row-major order, from or to a contiguous
 * tile. They are quickest on a simplified view, and workers may call them. */
void view_read(const array_view *view, int64_t first, int64_t count, void *tile);
void view_write(const array_view *view, int64_t first, int64_t count, const void *tile);

#endif
