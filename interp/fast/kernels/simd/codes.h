/* Widens a vector's worth of codes to f32. */
#ifndef INTERP_FAST_KERNELS_SIMD_CODES_H
#define INTERP_FAST_KERNELS_SIMD_CODES_H

#include "interp/fast/kernels/simd/vectors.h"
#include "interp/fast/kernels/weights.h"

#if defined(__AVX512F__) && VECTOR_BYTES == 64
#define LOAD_8(codes) _mm_loadu_si128((const void *)(codes))
#define LOAD_16(codes) _mm256_loadu_si256((const void *)(codes))
#define BYTES_TO_HALVES _mm256_cvtepi8_epi16
#define X86(name) _mm512_##name
#elif defined(__FMA__) && VECTOR_BYTES == 32
#define LOAD_8(codes) _mm_loadl_epi64((const void *)(codes))
#define LOAD_16(codes) _mm_loadu_si128((const void *)(codes))
#define BYTES_TO_HALVES _mm_cvtepi8_epi16
#define X86(name) _mm256_##name
#endif

#ifdef X86
ALWAYS_INLINE vector_s32 load_bytes(const char *codes) {
  return (vector_s32)X86(cvtepi8_epi32)(LOAD_8(codes));
}
ALWAYS_INLINE vector_s32 load_halves(const char *codes) {
  return (vector_s32)X86(cvtepu16_epi32)(LOAD_16(codes));
}
#else
typedef s8 some_bytes __attribute__((vector_size(VECTOR_BYTES / 4), aligned(1), may_alias));
typedef s16 some_halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));
typedef u16 some_words __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));
ALWAYS_INLINE vector_s32 load_bytes(const char *codes) {
  return __builtin_convertvector(__builtin_convertvector(*(const some_bytes *)codes, some_halves),
                                 vector_s32);
}
ALWAYS_INLINE vector_s32 load_halves(const char *codes) {
  return __builtin_convertvector(*(const some_words *)codes, vector_s32);
}
#endif

ALWAYS_INLINE vector_f32 floats_of(vector_s32 integers) {
  return __builtin_convertvector(integers, vector_f32);
}

ALWAYS_INLINE vector_f32 decode_integers(const weight_codec *codec, vector_s32 codes) {
  return floats_of(((codes & (s32)codec->mask) ^ (s32)codec->sign) - (s32)codec->sign);
}

/* It makes no subnormal on the way, which some processors are slow to multiply. */
ALWAYS_INLINE vector_f32 decode_floats(const weight_codec *codec, vector_s32 codes) {
  vector_s32 size = codes & (s32)(codec->sign - 1), sign = codes & (s32)codec->sign;
  vector_s32 bits = (vector_s32)choose_lanes(
      size < (s32)codec->least_normal, floats_of(size) * codec->least_value,
      (vector_f32)((size << codec->shift) + (s32)codec->rebias));
  bits |= (size >= (s32)codec->least_special) & 0x7f800000;
  bits |= codes == (s32)codec->lone_nan;
  return (vector_f32)((vector_u32)bits | (vector_u32)sign << codec->sign_shift);
}

#ifdef X86
/* As an f16 it is 256 times too small. The sign, extended, also fills the exponent's top bit, which
 * stays set only if a carry out of the NaN's magnitude flips its copy. */
ALWAYS_INLINE vector_f32 widen_e4m3fn(const char *codes) {
  typedef u16 halves __attribute__((vector_size(VECTOR_BYTES / 2)));
  halves bits = (halves)BYTES_TO_HALVES(LOAD_8(codes)) << 7;
  return X86(cvtph_ps)((__typeof__(LOAD_16(codes)))(bits ^ ((bits + 0x80) & 0x4000))) * 256;
}
#endif

ALWAYS_INLINE vector_f32 widen_nibbles(const weight_codec *codec, const char *codes) {
#if VECTOR_BYTES == 64
  u64 word;
  memcpy(&word, codes, sizeof word);
  vector_u32 lanes = (vector_u32)_mm512_set1_epi64((s64)word) >>
                     (vector_u32){0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20, 24, 24, 28, 28};
  const vector_s32 all = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return _mm512_permutexvar_ps((__m512i)lanes, decode_integers(codec, all));
#elif VECTOR_BYTES == 32
  u32 word;
  memcpy(&word, codes, sizeof word);
  vector_s32 highest = (vector_s32)(word << (vector_u32){28, 24, 20, 16, 12, 8, 4, 0});
  return floats_of(highest >> 28 & (codec->sign ? -1 : 15));
#else
  u16 word;
  memcpy(&word, codes, sizeof word);
  return decode_integers(codec, (vector_s32){word, word >> 4, word >> 8, word >> 12});
#endif
}

/* Sixteen nibbles are quickest to widen with their two halves interleaved. These two put other
 * vectors into that order, and back. */
ALWAYS_INLINE vector_f32 as_widened(weight_format format, vector_f32 lanes) {
#if VECTOR_BYTES == 64
  if (format == FORMAT_NIBBLES)
    return __builtin_shufflevector(lanes, lanes, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7,
                                   15);
#endif
  (void)format;
  return lanes;
}

ALWAYS_INLINE vector_f32 in_order(weight_format format, vector_f32 lanes) {
#if VECTOR_BYTES == 64
  if (format == FORMAT_NIBBLES)
    return __builtin_shufflevector(lanes, lanes, 0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13,
                                   15);
#endif
  (void)format;
  return lanes;
}

ALWAYS_INLINE vector_f32 widen_vector(weight_format format, const weight_codec *codec,
                                      const char *codes) {
  switch (format) {
  case FORMAT_F32: return *(const vector_f32 *)codes;
  case FORMAT_BF16: return (vector_f32)((vector_u32)load_halves(codes) << 16);
#ifdef X86
  case FORMAT_F16: return X86(cvtph_ps)(LOAD_16(codes));
  case FORMAT_E4M3FN: return widen_e4m3fn(codes);
#else
  case FORMAT_F16: return decode_floats(codec, load_halves(codes));
#endif
  case FORMAT_S8: return floats_of(load_bytes(codes));
  case FORMAT_BITS: return decode_integers(codec, load_bytes(codes));
  case FORMAT_NIBBLES: return widen_nibbles(codec, codes);
  default: return decode_floats(codec, load_bytes(codes));
  }
}

/* Elsewhere it shares the next case. */
#ifdef X86
#define OWN_E4M3FN(call)                                                                           \
  call;                                                                                            \
  break;
#else
#define OWN_E4M3FN(call)
#endif

/* Calls a function whose first parameter is a constant format. */
#define FOR_FORMAT(format, function, ...)                                                          \
  switch (format) {                                                                                \
  case FORMAT_F32: function(FORMAT_F32, __VA_ARGS__); break;                                       \
  case FORMAT_BF16: function(FORMAT_BF16, __VA_ARGS__); break;                                     \
  case FORMAT_F16: function(FORMAT_F16, __VA_ARGS__); break;                                       \
  case FORMAT_S8: function(FORMAT_S8, __VA_ARGS__); break;                                         \
  case FORMAT_BITS: function(FORMAT_BITS, __VA_ARGS__); break;                                     \
  case FORMAT_E4M3FN: OWN_E4M3FN(function(FORMAT_E4M3FN, __VA_ARGS__))                             \
  case FORMAT_FLOAT8: function(FORMAT_FLOAT8, __VA_ARGS__); break;                                 \
  case FORMAT_NIBBLES: function(FORMAT_NIBBLES, __VA_ARGS__); break;                               \
  }

#endif
