/* The first lanes of a vector, read and written without touching the memory of the others. Lanes
 * have 4 or 8 bytes, and a part is from one lane to all. */
#ifndef INTERP_FAST_KERNELS_SIMD_PARTS_H
#define INTERP_FAST_KERNELS_SIMD_PARTS_H

#include "interp/fast/kernels/simd/vectors.h"

enum { VECTOR_WORDS = VECTOR_BYTES / 4 };

#if defined(__AVX512F__) && VECTOR_BYTES == 64

typedef __mmask16 part;
ALWAYS_INLINE part part_of(int64_t bytes) { return (part)((1u << bytes / 4) - 1); }
ALWAYS_INLINE vector_u32 load_part(const void *from, part lanes) {
  return (vector_u32)_mm512_maskz_loadu_epi32(lanes, from);
}
ALWAYS_INLINE void store_part(void *to, part lanes, vector_u32 value) {
  _mm512_mask_storeu_epi32(to, lanes, (__m512i)value);
}

#elif defined(__FMA__) && VECTOR_BYTES == 32

typedef __m256i part;
ALWAYS_INLINE part part_of(int64_t bytes) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)bytes),
                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}
ALWAYS_INLINE vector_u32 load_part(const void *from, part lanes) {
  return (vector_u32)_mm256_maskload_epi32(from, lanes);
}
ALWAYS_INLINE void store_part(void *to, part lanes, vector_u32 value) {
  _mm256_maskstore_epi32(to, lanes, (__m256i)value);
}

#else

typedef int64_t part;
typedef u32 any_word __attribute__((may_alias));
ALWAYS_INLINE part part_of(int64_t bytes) { return bytes / 4; }
ALWAYS_INLINE vector_u32 load_part(const void *from, part lanes) {
  vector_u32 value = {0};
  UNROLLED for (int i = 0; i < VECTOR_WORDS; i++) if (i < lanes) value[i] =
      ((const any_word *)from)[i];
  return value;
}
ALWAYS_INLINE void store_part(void *to, part lanes, vector_u32 value) {
  UNROLLED for (int i = 0; i < VECTOR_WORDS; i++) if (i < lanes)((any_word *)to)[i] = value[i];
}

#endif

/* The other lanes of what is read are zero. */
#define PART_OF(count) part_of((count) * (int64_t)sizeof(T))
#define LOAD_PART(from, lanes) ((V)load_part(from, lanes))
#define STORE_PART(to, lanes, value) store_part(to, lanes, (vector_u32)(value))

/* X(i) for each even lane i, between commas: the indices of a shuffle of complex numbers. */
#define PAIRS_IN_2(X) X(0)
#define PAIRS_IN_4(X) X(0), X(2)
#define PAIRS_IN_8(X) PAIRS_IN_4(X), X(4), X(6)
#define PAIRS_IN_16(X) PAIRS_IN_8(X), X(8), X(10), X(12), X(14)
#if VECTOR_BYTES == 64
#define PAIRS_f32 PAIRS_IN_16
#define PAIRS_f64 PAIRS_IN_8
#elif VECTOR_BYTES == 32
#define PAIRS_f32 PAIRS_IN_8
#define PAIRS_f64 PAIRS_IN_4
#else
#define PAIRS_f32 PAIRS_IN_4
#define PAIRS_f64 PAIRS_IN_2
#endif
#define PAIRS_u32 PAIRS_f32

#define BOTH_REAL(i) i, i
#define BOTH_IMAGINARY(i) (i) + 1, (i) + 1
#define SWAPPED(i) (i) + 1, i
#define MINUS_PLUS(i) -1, 1

#endif
