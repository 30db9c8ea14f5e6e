/* Float arithmetic that IEEE 754 defines exactly. `f` is the suffix of a type's C functions. */
#include "interp/fast/kernels/simd/tile_rows.h"

#include <math.h>

#define PAIR(X, first, second, F, ...)                                                             \
  PAIR_FORM(X, first, second, F, 0, __VA_ARGS__)                                                   \
  PAIR_FORM(X, first, second, F, 2, __VA_ARGS__)                                                   \
  PAIR_FORM(X, first, second, F, 4, __VA_ARGS__)                                                   \
  PAIR_FORM(X, first, second, F, 6, __VA_ARGS__)

#define ARITHMETIC(X, F, f)                                                                        \
  BINARY(X, ADD, F, a + b)                                                                         \
  BINARY(X, MULTIPLY, F, (a * b))                                                                  \
  BINARY_BOTH_WAYS(X, SUBTRACT, F, a - b)                                                          \
  BINARY_BOTH_WAYS(X, DIVIDE, F, a / b)                                                            \
  BINARY(X, MAXIMUM, F, maximum_##F(a, b))                                                         \
  BINARY(X, MINIMUM, F, minimum_##F(a, b))                                                         \
  FORM(X, CLAMP, F, 3, 0, minimum_##F(maximum_##F(a, b), c))                                       \
  FORM(X, CLAMP, F, 3, 5, minimum_##F(maximum_##F(a, b), c))                                       \
  FORM(X, FMA, F, 3, 0, fma##f(a, b, c))                                                           \
  FORM(X, FMA, F, 3, 4, fma##f(a, b, c))                                                           \
  UNARY(X, NEGATE, F, -a)                                                                          \
  UNARY(X, ABS, F, fabs##f(a))                                                                     \
  UNARY(X, SIGN, F, a > 0 ? 1 : a < 0 ? -1 : a)                                                    \
  UNARY(X, SQRT, F, sqrt##f(a))                                                                    \
  UNARY(X, RSQRT, F, 1 / sqrt##f(a))                                                               \
  UNARY(X, FLOOR, F, floor##f(a))                                                                  \
  UNARY(X, CEIL, F, ceil##f(a))                                                                    \
  UNARY(X, ROUND_NEAREST_EVEN, F, rint##f(a))                                                      \
  UNARY(X, ROUND_NEAREST_AFZ, F, round##f(a))                                                      \
  BINARY(X, REMAINDER, F, fmod##f(a, b))                                                           \
  X(IS_FINITE_##F, OP_IS_FINITE, 0, 0, 1, pred, F, F, fabs##f(a) < INFINITY)                       \
  PAIR(X, MULTIPLY, ADD, F, (a * b) + c)                                                           \
  PAIR(X, MULTIPLY, SUBTRACT, F, (a * b) - c)                                                      \
  PAIR(X, MULTIPLY, MULTIPLY, F, (a * b) * c)                                                      \
  PAIR(X, ADD, ADD, F, (a + b) + c)                                                                \
  PAIR_FORM(X, ADD, MAXIMUM, F, 4, maximum_##F(a + b, c))                                          \
  PAIR_FORM(X, MAXIMUM, MINIMUM, F, 6, minimum_##F(maximum_##F(a, b), c))                          \
  PAIR(X, ADD, MULTIPLY, F, (a + b) * c)                                                           \
  PAIR(X, SUBTRACT, MULTIPLY, F, (a - b) * c)

ALWAYS_INLINE f32 fma_to_odd(f64 a, f64 b, f64 c) {
  f64 product = a * b, sum = product + c, added = sum - product;
  f32 rounded = (f32)sum;
  f64 lost = (sum - rounded) + ((product - (sum - added)) + (c - added));
  f64 outward = lost * rounded;
  u32 toward_zero = bits_of_f32(rounded) - (outward < 0);
  return f32_of_bits(toward_zero | (outward < 0) | (outward > 0));
}

#define ROWS(X)                                                                                    \
  ARITHMETIC(X, f32, f)                                                                            \
  ARITHMETIC(X, f64, )                                                                             \
  X(FMA_TO_ODD, OP_FMA, VARIANT_TO_ODD, 0, 3, f32, f32, f32, fma_to_odd(a, b, c))

ROWS(TILE_FUNCTION)

/* Where the quotient is a small integer, it comes out right or one too large, and a fused
 * multiply-add gives the rest exactly. */
#define QUICK_REMAINDER(F, f, scalars, most)                                                       \
  TILE_SIGNATURE(quick_remainder_##F##_##scalars) {                                                \
    const F *a = as, *b = bs;                                                                      \
    int is_hard = 0;                                                                               \
    _Pragma("omp simd reduction(|:is_hard)") for (int64_t i = 0; i < count; i++) {                 \
      F size = fabs##f(b[scalars ? 0 : i]);                                                        \
      is_hard |= (fabs##f(a[i]) < size * (most)) + (size < INFINITY) - 2;                          \
    }                                                                                              \
    if (is_hard) {                                                                                 \
      REMAINDER_##F##_##scalars(self, out, as, bs, cs, count);                                     \
      return;                                                                                      \
    }                                                                                              \
    EACH_LANE for (int64_t i = 0; i < count; i++) {                                                \
      F x = fabs##f(a[i]), size = fabs##f(b[scalars ? 0 : i]);                                     \
      F rest = fma##f(-trunc##f(x / size), size, x);                                               \
      ((F *)out)[i] = copysign##f(rest + (rest < 0 ? size : 0), a[i]);                             \
    }                                                                                              \
  }
#define QUICK_ROW(F, f, scalars, most)                                                             \
  {quick_remainder_##F##_##scalars, TYPES_##F, TYPES_##F, OP_REMAINDER, 0, scalars, 2 * sizeof(F)},

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define QUICK_ROWS(X)                                                                              \
  X(f32, f, 0, 0x1p22f) X(f32, f, 2, 0x1p22f) X(f64, , 0, 0x1p51) X(f64, , 2, 0x1p51)
#else
#define QUICK_ROWS(X)
#endif
QUICK_ROWS(QUICK_REMAINDER)

/* The first row that matches is taken. */
const tile_row PER_ISA(float_rows)[] = {QUICK_ROWS(QUICK_ROW) ROWS(TILE_ROW){0}};
