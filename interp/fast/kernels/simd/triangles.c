/* The inner loops of factorizations and triangular solves. None skips a zero or multiplies by a
 * reciprocal, so NaNs, infinities and tiny pivots come out as arithmetic has them. */
#include "interp/fast/kernels/triangles.h"
#include "interp/fast/kernels/simd/vectors.h"

#include <math.h>

/* A panel is as wide as leaves TILE_ROWS rows of sums in registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 3
#endif
enum { TILE_ROWS = 4, VECTOR_BLOCK = 8 };

#define CELL(matrix, row, column)                                                                  \
  ((T *)(matrix).data)[(row) * (matrix).row_stride + (column) * (matrix).column_stride]

#define BLEND(mask, a, b) ((V)(((mask) & (MASK)(a)) | (~(mask) & (MASK)(b))))

#define T f32
#define T_BITS s32
#define ROOT sqrtf
#define MAGNITUDE fabsf
#include "interp/fast/kernels/simd/triangles.inc"

#define T f64
#define T_BITS s64
#define ROOT sqrt
#define MAGNITUDE fabs
#include "interp/fast/kernels/simd/triangles.inc"
