/* Converts. tiles.c takes f16 and bf16 to and from other types by way of f32. */
#include "interp/fast/kernels/simd/tile_rows.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

ALWAYS_INLINE f32 widen_f16(u32 half) {
  u32 magnitude = half & 0x7fff, normal = (magnitude << 13) + (112u << 23);
  u32 subnormal = bits_of_f32((f32)(s32)magnitude * 0x1p-24f);
  u32 bits = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? normal : normal | 0x7f800000;
  return f32_of_bits(bits | (magnitude > 0x7c00 ? 0x400000 : 0) | (half & 0x8000) << 16);
}

ALWAYS_INLINE u32 narrow_f16(f32 value) {
  u32 magnitude = bits_of_f32(value) & 0x7fffffff;
  u32 normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  /* Beside 0.5, f32 has just the spacing of f16's subnormals. */
  u32 subnormal = bits_of_f32(f32_of_bits(magnitude) + 0.5f) - bits_of_f32(0.5f);
  u32 half = magnitude < 0x38800000 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
  if (magnitude > 0x7f800000) half = 0x7e00 | (magnitude >> 13 & 0x3ff);
  return half | (bits_of_f32(value) >> 16 & 0x8000);
}

ALWAYS_INLINE u32 narrow_bf16(f32 value) {
  u32 bits = bits_of_f32(value);
  return (value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

TILE_SIGNATURE(from_f16) {
  int64_t done = 0;
#ifdef __F16C__
  for (; done + 8 <= count; done += 8)
    _mm256_storeu_ps((f32 *)out + done,
                     _mm256_cvtph_ps(_mm_loadu_si128((void *)((f16 *)as + done))));
#endif
  EACH_LANE for (int64_t i = done; i < count; i++)((f32 *)out)[i] = widen_f16(((f16 *)as)[i]);
}

TILE_SIGNATURE(to_f16) {
  int64_t done = 0;
#ifdef __F16C__
  for (; done + 8 <= count; done += 8)
    _mm_storeu_si128((void *)((f16 *)out + done),
                     _mm256_cvtps_ph(_mm256_loadu_ps((f32 *)as + done), 0));
#endif
  EACH_LANE for (int64_t i = done; i < count; i++)((f16 *)out)[i] = (f16)narrow_f16(((f32 *)as)[i]);
}

#define CONVERT(X, From, To, ...)                                                                  \
  X(From##_to_##To, OP_CONVERT, 0, 0, 1, To, From, From, __VA_ARGS__)
#define CAST(X, From, To) CONVERT(X, From, To, a)

/* What is out of range, or NaN, is cast as 0 and then mended. */
#define SATURATE(X, F, To, min, max)                                                               \
  CONVERT(X, F, To,                                                                                \
          (To)(((a > (F)min) & (a < (F)max)) ? a : 0) | (a >= (F)max ? max : 0) |                  \
              (a <= (F)min ? min : 0))

#define FROM_FLOAT(X, F)                                                                           \
  CONVERT(X, F, pred, a != 0)                                                                      \
  SATURATE(X, F, s8, INT8_MIN, INT8_MAX)                                                           \
  SATURATE(X, F, s16, INT16_MIN, INT16_MAX)                                                        \
  SATURATE(X, F, s32, INT32_MIN, INT32_MAX)                                                        \
  SATURATE(X, F, s64, INT64_MIN, INT64_MAX)                                                        \
  SATURATE(X, F, u8, 0, UINT8_MAX)                                                                 \
  SATURATE(X, F, u16, 0, UINT16_MAX)                                                               \
  SATURATE(X, F, u32, 0, UINT32_MAX)                                                               \
  SATURATE(X, F, u64, 0, UINT64_MAX)

#define TO_FLOATS(X, From) CAST(X, From, f32) CAST(X, From, f64)
#define FROM_32_BITS(X, From) TO_FLOATS(X, From) CAST(X, From, i64)
#define FROM_16_BITS(X, From) FROM_32_BITS(X, From) CAST(X, From, i32)
#define FROM_8_BITS(X, From) FROM_16_BITS(X, From) CAST(X, From, i16)
#define TO_8_BITS(X, From) CONVERT(X, From, pred, a != 0) CAST(X, From, i8)

#define ROWS(X)                                                                                    \
  CONVERT(X, bf16, f32, f32_of_bits((u32)a << 16))                                                 \
  CONVERT(X, f32, bf16, narrow_bf16(a))                                                            \
  CAST(X, f32, f64)                                                                                \
  CAST(X, f64, f32)                                                                                \
  FROM_FLOAT(X, f32)                                                                               \
  FROM_FLOAT(X, f64)                                                                               \
  FROM_8_BITS(X, pred)                                                                             \
  FROM_8_BITS(X, s8)                                                                               \
  FROM_8_BITS(X, u8)                                                                               \
  FROM_16_BITS(X, s16)                                                                             \
  FROM_16_BITS(X, u16)                                                                             \
  FROM_32_BITS(X, s32)                                                                             \
  FROM_32_BITS(X, u32)                                                                             \
  TO_FLOATS(X, s64)                                                                                \
  TO_FLOATS(X, u64)                                                                                \
  TO_8_BITS(X, b8)                                                                                 \
  TO_8_BITS(X, i16)                                                                                \
  TO_8_BITS(X, i32)                                                                                \
  TO_8_BITS(X, i64)                                                                                \
  CAST(X, i32, i16)                                                                                \
  CAST(X, i64, i16)                                                                                \
  CAST(X, i64, i32)

ROWS(TILE_FUNCTION)
const tile_row PER_ISA(convert_rows)[] = {{from_f16, TYPES_f16, TYPES_f32, OP_CONVERT, 0, 0, 1},
                                          {to_f16, TYPES_f32, TYPES_f16, OP_CONVERT, 0, 0, 1},
                                          ROWS(TILE_ROW){0}};
