/* Sliding windows. Padding and the holes of dilation are never visited. */
#ifndef INTERP_REFERENCE_WINDOWS_H
#define INTERP_REFERENCE_WINDOWS_H

#include "interp/reference/arrays.h"

/* The places where a window meets elements of the base array. They always form a box. */
typedef struct window_overlap {
  hlo_shape box;
  placement in_base, in_window;
} window_overlap;

/* A window sliding over the leading dimensions of a base array. */
typedef struct sliding_window {
  window attributes;
  const int64_t *base_sizes, *base_strides;
  const int64_t *window_sizes, *window_strides; /* Both NULL if the window holds no elements. */
} sliding_window;

void window_overlap_at(run_context *run, const sliding_window *sliding, const int64_t *position,
                       window_overlap *overlap);

#endif
