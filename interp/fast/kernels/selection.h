/* Kernels for results whose sizes depend on the data. They stand for patterns of several ops. Every
 * operand is dense, and masks and keys are vectors of at most INT32_MAX elements. */
#ifndef INTERP_FAST_KERNELS_SELECTION_H
#define INTERP_FAST_KERNELS_SELECTION_H

#include "interp/fast/kernels/kernels.h"

/* A mask is cut into parts for threads. Its tally has how many elements hold before each part, and
 * last of all the total. */
enum { TALLY_PARTS = 63, TALLY_LENGTH = TALLY_PARTS + 1 };

/* mask -> s32[TALLY_LENGTH] */
extern const array_kernel tally_kernel;

/* mask, tally -> the s32 positions at which the mask holds. */
extern const array_kernel positions_kernel;

/* mask, tally, table[a, n, b] -> [a, total, b], as a gather at those positions gives it. The last
 * dimension is one that compress_takes. */
extern const array_kernel compress_kernel;

static inline bool compress_takes(int64_t bytes) { return bytes > 0 && bytes <= 32; }

/* keys -> a mask of their first appearances, and for each key how many of those precede its own, as
 * s32. Keys have 32 or 64 bits and are equal if those are, but a NaN equals nothing. */
extern const array_kernel distinct_kernel;

#endif
