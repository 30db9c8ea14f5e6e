/* The inner loops of products and convolutions, for each type that they compute in. */
#include "interp/fast/kernels/simd/simd.h"

/* A panel is as wide as leaves PRODUCT_ROWS rows of sums in registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 2
#endif

#define SHORT_BYTES (VECTOR_BYTES < 32 ? VECTOR_BYTES : 32)

#if defined(__AVX512F__) && VECTOR_BYTES == 64
#include <immintrin.h>
#define FUSED_f32 _mm512_fmadd_ps
#define FUSED_f64 _mm512_fmadd_pd
#elif defined(__FMA__) && VECTOR_BYTES == 32
#include <immintrin.h>
#define FUSED_f32 _mm256_fmadd_ps
#define FUSED_f64 _mm256_fmadd_pd
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#include <arm_neon.h>
#define FUSED_f32(a, b, c) vfmaq_f32(c, a, b)
#define FUSED_f64(a, b, c) vfmaq_f64(c, a, b)
#else
#define FUSED_f32 FUSED_u32
#define FUSED_f64 FUSED_u32
#endif
#define FUSED_u32(a, b, c) ((a) * (b) + (c))

#define T f32
#define T_TYPE HLO_F32
#include "interp/fast/kernels/simd/products.inc"

#define T f64
#define T_TYPE HLO_F64
#include "interp/fast/kernels/simd/products.inc"

#define T u32
#define T_TYPE HLO_U32
#include "interp/fast/kernels/simd/products.inc"
