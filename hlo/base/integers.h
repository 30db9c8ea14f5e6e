/* Arithmetic on sizes and positions. */
#ifndef HLO_BASE_INTEGERS_H
#define HLO_BASE_INTEGERS_H

#include <stdint.h>

static inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }

/* The greatest. */
static inline int64_t common_divisor(int64_t a, int64_t b) {
  return b ? common_divisor(b, a % b) : a;
}

/* How far `size` elements reach when they lie `dilation` apart. */
static inline int64_t dilated(int64_t size, int64_t dilation) {
  return size > 0 ? (size - 1) * dilation + 1 : 0;
}

#endif
