/* The functions that rest on the exponential, for one type T. The includer gives
 * TYPED(expm1_near_zero) for half of ln 2 either way. exp(OVERFLOWS) is infinite, and adding 1 to
 * exp(SWAMPS_ONE) changes nothing. */

/* Adding it rounds to an integer, which is left in the low bits. */
#define ROUNDER ((T)((BITS)3 << (MANTISSA_BITS - 1)))

/* Both keep a NaN. */
ALWAYS_INLINE T TYPED(at_most)(T limit, T x) { return limit < x ? limit : x; }
ALWAYS_INLINE T TYPED(at_least)(T limit, T x) { return limit > x ? limit : x; }

/* exp(x) is 2^n * (1 + exp_fraction(x)), where exp_rounded(x) is ROUNDER + n. */
ALWAYS_INLINE T TYPED(exp_rounded)(T x) { return TYPED(multiply_add)(x, (T)M_LOG2E, ROUNDER); }

ALWAYS_INLINE T TYPED(exp_fraction)(T x) {
  T n = TYPED(exp_rounded)(x) - ROUNDER;
  return TYPED(expm1_near_zero)(
      TYPED(multiply_add)(n, -TYPED(LN2_LOW), TYPED(multiply_add)(n, -TYPED(LN2_HIGH), x)));
}

/* Only as many low bits of n count as a sign and an exponent have. */
ALWAYS_INLINE T TYPED(power_of_two)(BITS n) {
  return JOIN(T, of_bits)((n << MANTISSA_BITS) + TYPED(bits_of)(1));
}

/* 2^n * (1 + fraction). Scaling in two steps reaches infinity and the subnormals. */
ALWAYS_INLINE T TYPED(scaled)(BITS n, T fraction) {
  T half_scale = TYPED(power_of_two)(n >> 1);
  return TYPED(multiply_add)(fraction, half_scale, half_scale) * TYPED(power_of_two)(n - (n >> 1));
}

ALWAYS_INLINE T TYPED(exp)(T x) {
  x = COPYSIGN(TYPED(at_most)((T)1.5 * OVERFLOWS, FABS(x)), x);
  return TYPED(scaled)(TYPED(bits_of)(TYPED(exp_rounded)(x)), TYPED(exp_fraction)(x));
}

ALWAYS_INLINE T TYPED(exp2)(T x) {
  x = COPYSIGN(TYPED(at_most)(2 * OVERFLOWS, FABS(x)), x);
  T rounded = x + ROUNDER;
  return TYPED(scaled)(TYPED(bits_of)(rounded),
                       TYPED(expm1_near_zero)((x - (rounded - ROUNDER)) * (T)M_LN2));
}

/* Past the range of one scale, subtracting 1 changes nothing. */
ALWAYS_INLINE T TYPED(expm1)(T x) {
  x = TYPED(at_least)(-SWAMPS_ONE, TYPED(at_most)(OVERFLOWS, x));
  BITS n = TYPED(bits_of)(TYPED(exp_rounded)(x)), spare = x > 50 ? 64 : 0;
  T scale = TYPED(power_of_two)(n - spare);
  T less_one = TYPED(multiply_add)(TYPED(exp_fraction)(x), scale, scale - (x > 50 ? 0 : 1));
  return COPYSIGN(less_one * TYPED(power_of_two)(spare), x);
}

ALWAYS_INLINE T TYPED(tanh)(T x) {
  T twice = TYPED(at_most)(SWAMPS_ONE, FABS(x + x));
  T scale = TYPED(power_of_two)(TYPED(bits_of)(TYPED(exp_rounded)(twice)));
  T grown = TYPED(multiply_add)(TYPED(exp_fraction)(twice), scale, scale - 1);
  return COPYSIGN(grown / (grown + 2), x);
}

ALWAYS_INLINE T TYPED(logistic)(T x) {
  T small = TYPED(exp)(-FABS(x));
  return (x < 0 ? small : 1) / (1 + small);
}

#undef T
#undef BITS
#undef MANTISSA_BITS
#undef ROUNDER
#undef OVERFLOWS
#undef SWAMPS_ONE
#undef COPYSIGN
#undef FABS
