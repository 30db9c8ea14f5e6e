/* The inner loops of products and convolutions, for each type that they compute in. */
#include "interp/fast/kernels/simd/parts.h"

/* A panel is as wide as leaves PRODUCT_ROWS rows of sums in registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 2
#endif

#define T f32
#define T_TYPE HLO_F32
#include "interp/fast/kernels/simd/products.inc"

#define T f64
#define T_TYPE HLO_F64
#include "interp/fast/kernels/simd/products.inc"

#define T u32
#define T_TYPE HLO_U32
#include "interp/fast/kernels/simd/products.inc"
