/* Pairwise summation. A total that takes terms one by one loses more of each as it grows. So a long
 * sum starts afresh now and then, and sets what it has aside here, where only totals of equal
 * length meet. The error then grows with the logarithm of the length. Workers may use it. */
#ifndef INTERP_FAST_KERNELS_CASCADE_H
#define INTERP_FAST_KERNELS_CASCADE_H

#include "interp/fast/kernels/strides.h"

typedef struct cascade {
  const tile_reducer *reducer;
  size_t size;  /* Of an element. */
  void *totals; /* The caller's matrix of running totals. */
  int64_t rows, columns, stride;
  void *levels;  /* Room for cascade_levels such matrices, row-major. */
  uint64_t held; /* How many have been set aside; its bits are the levels in use. */
} cascade;

/* For a sum that is set aside at most `times` times. */
static inline int64_t cascade_levels(int64_t times) {
  return times > 0 ? 64 - __builtin_clzll((uint64_t)times) : 0;
}

/* Takes the totals, which the caller must then start afresh. */
void cascade_set_aside(cascade *sums);

/* Folds all that was set aside back into the totals. */
void cascade_collect(cascade *sums);

#endif
