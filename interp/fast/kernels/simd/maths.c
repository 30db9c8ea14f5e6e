/* Transcendental functions: our own polynomials for the commonest, and SLEEF's for the rest. */
#include "interp/fast/kernels/simd/tile_rows.h"

#include <math.h>
#include <sleef.h>

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define multiply_add_f32 __builtin_fmaf
#define multiply_add_f64 __builtin_fma
#else
#define multiply_add_f32(a, b, c) ((a) * (b) + (c))
#define multiply_add_f64 multiply_add_f32
#endif

ALWAYS_INLINE f32 cubic(f32 x, f32 c3, f32 c2, f32 c1, f32 c0) {
  return multiply_add_f32(multiply_add_f32(multiply_add_f32(c3, x, c2), x, c1), x, c0);
}

ALWAYS_INLINE f32 quintic(f32 x, f32 c5, f32 c4, f32 c3, f32 c2, f32 c1, f32 c0) {
  return cubic(x, multiply_add_f32(multiply_add_f32(c5, x, c4), x, c3), c2, c1, c0);
}

ALWAYS_INLINE f32 expm1_near_zero_f32(f32 r) {
  f32 tail = cubic(r, multiply_add_f32(0.00138825178f, r, 0.00836653821f), 0.0416672006f,
                   0.166665435f, 0.49999997f);
  return multiply_add_f32(r * r, tail, r);
}

/* Taylor's series, as two sums that overlap in the processor. */
ALWAYS_INLINE f64 expm1_near_zero_f64(f64 r) {
  f64 square = r * r, even = 1.0 / 479001600, odd = 1.0 / 6227020800;
  const f64 factorials[][2] = {
      {3628800, 39916800}, {40320, 362880}, {720, 5040}, {24, 120}, {2, 6}};
  UNROLLED for (int i = 0; i < 5; i++) {
    even = multiply_add_f64(even, square, 1 / factorials[i][0]);
    odd = multiply_add_f64(odd, square, 1 / factorials[i][1]);
  }
  return multiply_add_f64(square, multiply_add_f64(odd, r, even), r);
}

/* ln 2 in two parts, of which the first is short enough to multiply exactly. */
#define LN2_HIGH_f32 0x1.62e4p-1f
#define LN2_LOW_f32 0x1.7f7d1cp-20f
#define LN2_HIGH_f64 0x1.62e42feep-1
#define LN2_LOW_f64 0x1.a39ef35793c76p-33

#define TYPED(name) JOIN(name, T)

#define T f32
#define BITS u32
#define MANTISSA_BITS 23
#define OVERFLOWS 100
#define SWAMPS_ONE 20
#define COPYSIGN copysignf
#define FABS fabsf
#include "interp/fast/kernels/simd/exponentials.inc"

#define T f64
#define BITS u64
#define MANTISSA_BITS 52
#define OVERFLOWS 720
#define SWAMPS_ONE 40
#define COPYSIGN copysign
#define FABS fabs
#include "interp/fast/kernels/simd/exponentials.inc"

ALWAYS_INLINE f32 erf_f32(f32 x) {
  f32 size = at_most_f32(4, fabsf(x)), square = size * size;
  f32 above = quintic(square, 2.05008769e-06f, 0.000284883456f, 0.00376563659f, 0.0527487844f,
                      0.190406889f, 1.12837911f);
  f32 below = quintic(square, 3.80917554e-05f, 0.00116254075f, 0.0149692558f, 0.114109293f,
                      0.502076447f, 1);
  return copysignf(size > 3.92f ? 1 : at_most_f32(1, size * above / below), x);
}

/* log(x / 2^shift) + correction, for a normal x. */
ALWAYS_INLINE f32 log_of_normal(f32 x, f32 shift, f32 correction) {
  u32 above_root = bits_of_f32(x) - bits_of_f32((f32)M_SQRT1_2);
  f32 n = (f32)((s32)above_root >> 23) - shift;
  f32 f = f32_of_bits(bits_of_f32(x) - (above_root & 0xff800000)) - 1;
  f32 tail = multiply_add_f32(multiply_add_f32(0.0873483643f, f, -0.143075183f), f, 0.149179742f);
  tail = quintic(f, tail, -0.165705085f, 0.199620724f, -0.250017554f, 0.333339512f, -0.499999911f);
  f32 small = multiply_add_f32(f * f, tail, multiply_add_f32(n, LN2_LOW_f32, correction));
  return multiply_add_f32(n, LN2_HIGH_f32, small + f);
}

ALWAYS_INLINE f32 log_at_edges(f32 x, f32 usual) {
  f32 positive = x < INFINITY ? usual : x, other = x == 0 ? -INFINITY : NAN;
  return x > 0 ? positive : other;
}

ALWAYS_INLINE f32 log_f32(f32 x) {
  f32 scale = x < 0x1p-126f ? 0x1p24f : 1, shift = x < 0x1p-126f ? 24 : 0;
  return log_at_edges(x, log_of_normal(x * scale, shift, 0));
}

ALWAYS_INLINE f32 log1p_f32(f32 x) {
  f32 sum = 1 + x;
  return copysignf(log_at_edges(sum, log_of_normal(sum, 0, (x - (sum - 1)) / sum)), x);
}

/* sin(x + phase * pi), for x within WAVE_RANGE. Made in f64, it is nearly always correctly rounded,
 * as XLA's is; checks of gradients by finite differences depend on that. */
#define WAVE_RANGE 0x1p20f
ALWAYS_INLINE f32 wave(f32 x, f64 phase) {
  const f64 rounder = 0x1.8p52, pi_high = 0x1.921fb544p1, pi_low = 0x1.0b4611a626331p-33;
  f64 rounded = multiply_add_f64(x, M_1_PI, phase) + rounder, turns = rounded - rounder - phase;
  f64 r = multiply_add_f64(turns, -pi_low, multiply_add_f64(turns, -pi_high, x)), square = r * r;
  f64 tail = multiply_add_f64(-2.388875319835967e-08, square, 2.7525375750124683e-06);
  tail = multiply_add_f64(tail, square, -0.00019840868044626508);
  tail = multiply_add_f64(tail, square, 0.008333331107368941);
  tail = multiply_add_f64(tail, square, -0.16666666626121127);
  u64 half_turns, sine;
  memcpy(&half_turns, &rounded, sizeof rounded);
  r *= multiply_add_f64(tail, square, 1);
  memcpy(&sine, &r, sizeof r);
  sine ^= half_turns << 63;
  memcpy(&r, &sine, sizeof r);
  return (f32)r;
}

#define OWN_ROW(name, code, variant, scalars, arity, F, ...)                                       \
  {name, TYPES_##F, TYPES_##F, code, 0, 0, 2 * sizeof(F) - 2},
#define EXPONENTIALS(X, F)                                                                         \
  UNARY(X, EXPONENTIAL, F, exp_##F(a))                                                             \
  UNARY(X, EXPONENTIAL_MINUS_ONE, F, expm1_##F(a))                                                 \
  UNARY(X, EXP2, F, exp2_##F(a))                                                                   \
  UNARY(X, TANH, F, tanh_##F(a))                                                                   \
  UNARY(X, LOGISTIC, F, logistic_##F(a))
#define OWN_ROWS(X)                                                                                \
  EXPONENTIALS(X, f32)                                                                             \
  EXPONENTIALS(X, f64)                                                                             \
  UNARY(X, ERF, f32, erf_f32(a))                                                                   \
  UNARY(X, LOG, f32, log_f32(a))                                                                   \
  UNARY(X, LOG_PLUS_ONE, f32, log1p_f32(a))

/* The variants whose result for one lane does not depend on the others. */
#if defined(__AVX512F__)
#define SLEEF_BYTES 64
#define SLEEF_f32(name, ulp) Sleef_finz_##name##f16_##ulp##avx512f
#define SLEEF_f64(name, ulp) Sleef_finz_##name##d8_##ulp##avx512f
#elif defined(__AVX2__)
#define SLEEF_BYTES 32
#define SLEEF_f32(name, ulp) Sleef_finz_##name##f8_##ulp##avx2
#define SLEEF_f64(name, ulp) Sleef_finz_##name##d4_##ulp##avx2
#elif defined(__SSE2__)
#define SLEEF_BYTES 16
#define SLEEF_f32(name, ulp) Sleef_cinz_##name##f4_##ulp##sse2
#define SLEEF_f64(name, ulp) Sleef_cinz_##name##d2_##ulp##sse2
#else
#define SLEEF_BYTES 16
#define SLEEF_f32(name, ulp) Sleef_finz_##name##f4_##ulp##advsimd
#define SLEEF_f64(name, ulp) Sleef_finz_##name##d2_##ulp##advsimd
#endif

typedef f32 f32_lanes __attribute__((vector_size(SLEEF_BYTES)));
typedef f64 f64_lanes __attribute__((vector_size(SLEEF_BYTES)));

#define ARGUMENTS_1(a, b) (a)
#define ARGUMENTS_2(a, b) (a, b)
#define CALL(function, arguments) function arguments

/* Fewer lanes than a vector go in one by one, since a load that spans several stores must wait for
 * them all. The others are 1. */
#define SOME_LANES(F)                                                                              \
  __attribute__((noinline)) static F##_lanes first_lanes_##F(const F *from, int64_t count) {       \
    F##_lanes lanes = (F##_lanes){0} + 1;                                                          \
    UNROLLED for (int lane = 0; lane < (int)(SLEEF_BYTES / sizeof(F)) - 1; lane++) {               \
      lanes[lane] = from[lane];                                                                    \
      if (lane + 1 == count) break;                                                                \
    }                                                                                              \
    return lanes;                                                                                  \
  }                                                                                                \
  ALWAYS_INLINE F##_lanes load_##F(const F *from, int64_t count) {                                 \
    F##_lanes lanes;                                                                               \
    if (count * sizeof(F) < SLEEF_BYTES) return first_lanes_##F(from, count);                      \
    memcpy(&lanes, from, SLEEF_BYTES);                                                             \
    return lanes;                                                                                  \
  }                                                                                                \
  ALWAYS_INLINE void store_##F(F *to, F##_lanes lanes, int64_t count) {                            \
    if (count * sizeof(F) >= SLEEF_BYTES)                                                          \
      memcpy(to, &lanes, SLEEF_BYTES);                                                             \
    else                                                                                           \
      for (int64_t lane = 0; lane < count; lane++) to[lane] = lanes[lane];                         \
  }
SOME_LANES(f32)
SOME_LANES(f64)

/* The last elements go as one vector, unless they are very few. */
#define OWN_FUNCTION(name, code, variant, scalars, arity, F, ...)                                  \
  __attribute__((noinline))                                                                        \
  TILE_FUNCTION(name##_each, code, variant, scalars, arity, F, __VA_ARGS__) TILE_SIGNATURE(name) { \
    enum { LANES = SLEEF_BYTES / sizeof(F) };                                                      \
    int64_t rest = count % LANES > 2 ? count % LANES : 0, whole = count - rest;                    \
    if (whole) name##_each(self, out, as, NULL, NULL, whole);                                      \
    if (!rest) return;                                                                             \
    F##_lanes last = first_lanes_##F((const F *)as + whole, rest);                                 \
    name##_each(self, &last, &last, NULL, NULL, LANES);                                            \
    store_##F((F *)out + whole, last, rest);                                                       \
  }

/* Past WAVE_RANGE the C library's function serves. */
#define WAVE_FUNCTION(name, phase, scalar_function)                                                \
  OWN_FUNCTION(name##_near, 0, 0, 0, 1, f32, f32, f32, wave(a, phase))                             \
  TILE_SIGNATURE(name) {                                                                           \
    const f32 *x = as;                                                                             \
    u32 is_far = 0;                                                                                \
    _Pragma("omp simd reduction(| : is_far)") for (int64_t i = 0; i < count; i++) is_far |=        \
        fabsf(x[i]) > WAVE_RANGE;                                                                  \
    if (!is_far) name##_near(self, out, as, NULL, NULL, count);                                    \
    for (int64_t i = 0; is_far && i < count; i++)                                                  \
      ((f32 *)out)[i] = fabsf(x[i]) > WAVE_RANGE ? scalar_function(x[i]) : wave(x[i], phase);      \
  }

/* SLEEF overflows early in several functions. Where `is_doubtful` holds of its first argument x,
 * the C library's function serves. */
#define SLEEF_FUNCTION(code, F, arity, is_doubtful, function, scalar_function)                     \
  TILE_SIGNATURE(code##_##F) {                                                                     \
    enum { LANES = SLEEF_BYTES / sizeof(F) };                                                      \
    for (int64_t i = 0; i < count; i += LANES) {                                                   \
      F##_lanes a = load_##F((const F *)as + i, count - i);                                        \
      F##_lanes b __attribute__((unused)) =                                                        \
          arity == 2 ? load_##F((const F *)bs + i, count - i) : a;                                 \
      F##_lanes result = (F##_lanes)CALL(function, ARGUMENTS_##arity(a, b));                       \
      store_##F((F *)out + i, result, count - i);                                                  \
      for (int64_t lane = 0; lane < lesser(LANES, count - i); lane++) {                            \
        F x = a[lane];                                                                             \
        if (is_doubtful)                                                                           \
          ((F *)out)[i + lane] = (F)CALL(scalar_function, ARGUMENTS_##arity(x, b[lane]));          \
      }                                                                                            \
    }                                                                                              \
  }

#define SLEEF_ROW(code, F, ...) {code##_##F, TYPES_##F, TYPES_##F, OP_##code, 0, 0, 5 * sizeof(F)},
#define SLEEF(X, code, F, arity, is_doubtful, name, ulp)                                           \
  X(code, F, arity, is_doubtful, SLEEF_##F(name, ulp), name)

#define EITHER_TYPE(X, F)                                                                          \
  SLEEF(X, TAN, F, 1, false, tan, u35)                                                             \
  SLEEF(X, ASIN, F, 1, false, asin, u35)                                                           \
  SLEEF(X, ACOS, F, 1, false, acos, u35)                                                           \
  SLEEF(X, ATAN, F, 1, false, atan, u35)                                                           \
  SLEEF(X, ATAN2, F, 2, false, atan2, u35)                                                         \
  SLEEF(X, SINH, F, 1, fabs(x) > 88, sinh, u10)                                                    \
  SLEEF(X, COSH, F, 1, fabs(x) > 88, cosh, u10)                                                    \
  SLEEF(X, ASINH, F, 1, fabs(x) > 1e18, asinh, u10)                                                \
  SLEEF(X, ACOSH, F, 1, fabs(x) > 1e18, acosh, u10)                                                \
  SLEEF(X, ATANH, F, 1, false, atanh, u10)                                                         \
  SLEEF(X, LOG2, F, 1, false, log2, u10)                                                           \
  SLEEF(X, CBRT, F, 1, false, cbrt, u10)

#define SLEEF_ROWS(X)                                                                              \
  EITHER_TYPE(X, f32)                                                                              \
  EITHER_TYPE(X, f64)                                                                              \
  SLEEF(X, POWER, f32, 2, false, pow, u10)                                                         \
  SLEEF(X, SINE, f64, 1, false, sin, u35)                                                          \
  SLEEF(X, COSINE, f64, 1, false, cos, u35)                                                        \
  SLEEF(X, ERF, f64, 1, false, erf, u10)                                                           \
  SLEEF(X, LOG, f64, 1, false, log, u35)                                                           \
  SLEEF(X, LOG_PLUS_ONE, f64, 1, fabs(x) > 1e300, log1p, u10)

OWN_ROWS(OWN_FUNCTION)
WAVE_FUNCTION(SINE_f32, 0, sinf)
WAVE_FUNCTION(COSINE_f32, 0.5, cosf)
SLEEF_ROWS(SLEEF_FUNCTION)
#include "interp/fast/kernels/simd/power.inc"
const tile_row PER_ISA(maths_rows)[] = {SLEEF_ROW(POWER, f64, ) SLEEF_ROW(SINE, f32, )
                                            SLEEF_ROW(COSINE, f32, ) OWN_ROWS(OWN_ROW)
                                                SLEEF_ROWS(SLEEF_ROW){0}};
