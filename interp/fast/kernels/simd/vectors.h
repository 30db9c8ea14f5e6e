/* Whole vectors of an element type T, for files that are included once for each type. */
#ifndef INTERP_FAST_KERNELS_SIMD_VECTORS_H
#define INTERP_FAST_KERNELS_SIMD_VECTORS_H

#include "interp/fast/kernels/simd/simd.h"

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

#define TYPED(name) JOIN(name, T)
#define V TYPED(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))
#define FUSED TYPED(FUSED)
#define AT(pointer) (*(V *)(pointer))
#define SPLAT(value) ((value) - (V){0})

#define VECTOR_OF(type)                                                                            \
  typedef type vector_##type                                                                       \
      __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(type)), may_alias))
VECTOR_OF(f32);
VECTOR_OF(f64);
VECTOR_OF(u32);
VECTOR_OF(s32);

/* Each lane of `holds` is all ones or all zeros. */
ALWAYS_INLINE vector_f32 choose_lanes(vector_s32 holds, vector_f32 a, vector_f32 b) {
  return (vector_f32)((holds & (vector_s32)a) | (~holds & (vector_s32)b));
}

#endif
