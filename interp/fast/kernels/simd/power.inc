/* f64 powers, as exp(y log x) with the logarithm in two parts. Polynomials go by Estrin's scheme,
 * since a solver's next step waits for this result. */

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)

/* A sum whose second part is the smaller. */
typedef struct two_parts {
  f64 high, low;
} two_parts;

/* The first part of ln 2 is short enough to multiply exactly. */
static const two_parts ln2 = {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};

ALWAYS_INLINE two_parts exact_sum(f64 larger, f64 smaller) {
  f64 sum = larger + smaller;
  return (two_parts){sum, (larger - sum) + smaller};
}

ALWAYS_INLINE two_parts long_product(f64 a, two_parts b) {
  f64 product = a * b.high;
  return (two_parts){product, __builtin_fma(a, b.low, __builtin_fma(a, b.high, -product))};
}

/* 1 / d0 + x / d1 + x^2 / d2 + x^3 / d3 */
ALWAYS_INLINE f64 four_terms(f64 x, f64 d0, f64 d1, f64 d2, f64 d3) {
  return __builtin_fma(x * x, __builtin_fma(x, 1 / d3, 1 / d2), __builtin_fma(x, 1 / d1, 1 / d0));
}

/* Twelve terms, from three lots of four. */
ALWAYS_INLINE f64 twelve_terms(f64 x, f64 first, f64 second, f64 third) {
  f64 fourth_power = (x * x) * (x * x);
  return __builtin_fma(fourth_power, __builtin_fma(fourth_power, third, second), first);
}

/* Half the logarithm of a normal x = 2^n m, by atanh's series in s = (m - 1) / (m + 1). */
ALWAYS_INLINE two_parts half_log(f64 x) {
  u64 biased = (bits_of_f64(x) + (bits_of_f64(1) - bits_of_f64(M_SQRT1_2))) >> 52;
  f64 half_n = f64_of_bits(bits_of_f64(0x1p51) | biased) - (0x1p51 + 1023 / 2.0);
  f64 f = f64_of_bits(bits_of_f64(x) + bits_of_f64(1) - (biased << 52)) - 1;
  two_parts divisor = exact_sum(2, f);
  f64 s = f / divisor.high, z = s * s;
  /* What s lacks, times the slope 1 / (1 - z); 1 / divisor is (1 - s) / 2. */
  f64 lack = __builtin_fma(-s, divisor.low, __builtin_fma(-s, divisor.high, f));
  lack *= __builtin_fma(s, -0.5, 0.5) * __builtin_fma(z, z, 1 + z);
  two_parts cube = long_product(s, (two_parts){z, __builtin_fma(s, s, -z)});
  two_parts third = long_product(cube.high, (two_parts){1.0 / 3, 0x1p-54 / 3});
  f64 tail = twelve_terms(z, four_terms(z, 5, 7, 9, 11), four_terms(z, 13, 15, 17, 19),
                          four_terms(z, 21, 23, 25, 27));
  two_parts head = exact_sum(half_n * ln2.high, s), sum = exact_sum(head.high, third.high);
  f64 low = __builtin_fma(cube.low, 1.0 / 3, third.low) + __builtin_fma(half_n, ln2.low, lack);
  return (two_parts){sum.high, __builtin_fma(cube.high * z, tail, low + (head.low + sum.low))};
}

/* A NaN unless x is positive and normal, and the result is far from overflow and underflow. */
ALWAYS_INLINE f64 usual_power(f64 x, f64 y) {
  const f64 rounder = 0x1.8p52;
  two_parts e = long_product(y + y, half_log(x));
  f64 rounded = __builtin_fma(e.high, M_LOG2E, rounder), n = rounded - rounder;
  two_parts reduced =
      exact_sum(__builtin_fma(n, -ln2.high, e.high), __builtin_fma(n, -ln2.low, e.low));
  f64 r = reduced.high;
  f64 tail =
      twelve_terms(r, four_terms(r, 6, 24, 120, 720), four_terms(r, 5040, 40320, 362880, 3628800),
                   four_terms(r, 39916800, 479001600, 6227020800, 87178291200));
  two_parts head = exact_sum(1, r);
  f64 rest = __builtin_fma(0.5 * r, r, __builtin_fma(reduced.low, head.high, head.low));
  f64 scale = f64_of_bits(bits_of_f64(1) + (bits_of_f64(rounded) << 52));
  bool is_usual = (x >= 0x1p-1022) & (x < INFINITY) & (fabs(e.high) < 700);
  return (head.high + __builtin_fma(r * r * r, tail, rest)) * (is_usual ? scale : NAN);
}

#else
ALWAYS_INLINE f64 usual_power(f64 x, f64 y) { return (void)x, (void)y, NAN; }
#endif

/* The C library's function serves for what is not usual. */
TILE_SIGNATURE(POWER_f64) {
  enum { CHUNK = 64 };
  for (int64_t done = 0; done < count; done += CHUNK) {
    const f64 *x = (const f64 *)as + done, *y = (const f64 *)bs + done;
    int64_t length = lesser(CHUNK, count - done);
    f64 powers[CHUNK];
    EACH_LANE for (int64_t i = 0; i < length; i++) powers[i] = usual_power(x[i], y[i]);
    for (int64_t i = 0; i < length; i++)
      ((f64 *)out)[done + i] = isnan(powers[i]) ? pow(x[i], y[i]) : powers[i];
  }
}
