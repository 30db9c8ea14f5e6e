/* The limits that docs/limits.md states. Recursion is allowed only over what one of them bounds. */
#ifndef HLO_BASE_LIMITS_H
#define HLO_BASE_LIMITS_H

#include <stdint.h>

enum {
  MAX_RANK = 32, /* A set of dimensions fits a uint32_t. */
  MAX_TUPLE_DEPTH = 64,
  MAX_CALL_DEPTH = 128,
  MAX_TUPLE_LEAVES = 1 << 20, /* Counted through every level, since tuples can share elements. */
  MAX_MODULE_TUPLE_LEAVES = 1 << 26, /* Counted again for each op that takes or gives the tuple. */
};

/* Bounds each dimension and the product of the non-zero ones, so that byte counts, and sums of a
 * few sizes, cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* Dynamic sizes are s32 values. */
#define MAX_DYNAMIC_BOUND INT64_C(2147483647)

#define MAX_MODULE_FILE_BYTES (INT64_C(1) << 32)

#endif
