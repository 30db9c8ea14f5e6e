/* One codec for every float narrower than f32, driven by the type table. */
#include "hlo/type.h"

#include <math.h>
#include <string.h>

enum { DOUBLE_MANTISSA = 52, DOUBLE_BIAS = 1023 };

static uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static double double_of(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double power_of_two(int exponent) {
  return double_of((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA);
}

static uint32_t low_bits(int count) { return (UINT32_C(1) << count) - 1; }

double small_float_decode(hlo_type type, uint32_t bits) {
  const type_info *format = &type_table[type];
  int width = format->exponent_bits + format->mantissa_bits;
  uint32_t magnitude = bits & low_bits(width), mantissa = bits & low_bits(format->mantissa_bits);
  int exponent = (int)(magnitude >> format->mantissa_bits);
  if (format->style == FLOAT_EXPONENT)
    return magnitude == low_bits(width) ? NAN : power_of_two(exponent - format->bias);

  bool negative = bits >> width & 1;
  double value;
  if (format->style == FLOAT_IEEE && exponent == (int)low_bits(format->exponent_bits))
    value = double_of(bits_of(INFINITY) | (uint64_t)mantissa
                                              << (DOUBLE_MANTISSA - format->mantissa_bits));
  else if ((format->style == FLOAT_FN && magnitude == low_bits(width)) ||
           (format->style == FLOAT_FNUZ && negative && magnitude == 0))
    value = NAN;
  else if (exponent == 0)
    value = mantissa * power_of_two(1 - format->bias - format->mantissa_bits);
  else
    value = (mantissa | UINT32_C(1) << format->mantissa_bits) *
            power_of_two(exponent - format->bias - format->mantissa_bits);
  return negative ? -value : value;
}

/* The bits of a magnitude, rounded to nearest even, as if the exponent had no upper limit. */
static uint64_t round_magnitude(const type_info *format, double magnitude) {
  uint64_t bits = bits_of(magnitude);
  int exponent = (int)(bits >> DOUBLE_MANTISSA) - DOUBLE_BIAS + format->bias;
  int dropped = DOUBLE_MANTISSA - format->mantissa_bits;
  uint64_t leading_one = UINT64_C(1) << DOUBLE_MANTISSA;
  bits &= leading_one - 1;
  if (exponent >= 1) {
    bits |= (uint64_t)exponent << DOUBLE_MANTISSA;
  } else {
    bits |= leading_one;
    dropped += 1 - exponent;
    if (dropped > DOUBLE_MANTISSA + 1) return 0;
  }
  return (bits + (UINT64_C(1) << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

/* With no mantissa there is no even neighbour: halves round up. */
static uint32_t encode_exponent_only(const type_info *format, double value) {
  uint32_t not_a_number = low_bits(format->exponent_bits);
  if (!(value > 0) || isinf(value)) return not_a_number;
  uint64_t rounded = bits_of(value) + (UINT64_C(1) << (DOUBLE_MANTISSA - 1));
  int exponent = (int)(rounded >> DOUBLE_MANTISSA) - DOUBLE_BIAS + format->bias;
  if (exponent <= 0) return value > power_of_two(-format->bias);
  return exponent < (int)not_a_number ? (uint32_t)exponent : not_a_number;
}

uint32_t small_float_encode(hlo_type type, double value) {
  const type_info *format = &type_table[type];
  if (format->style == FLOAT_EXPONENT) return encode_exponent_only(format, value);
  int width = format->exponent_bits + format->mantissa_bits;
  uint32_t all_ones = low_bits(width), sign_bit = all_ones + 1;
  uint32_t sign = signbit(value) ? sign_bit : 0;
  uint64_t magnitude = isfinite(value) ? round_magnitude(format, fabs(value)) : UINT64_MAX;

  if (format->style == FLOAT_FNUZ) {
    if (magnitude > all_ones) return sign_bit;
    return magnitude ? sign | (uint32_t)magnitude : 0;
  }
  if (format->style == FLOAT_FINITE && isnan(value)) return sign ^ sign_bit;
  if (format->style != FLOAT_IEEE)
    return sign | (magnitude < all_ones ? (uint32_t)magnitude : all_ones);

  uint32_t infinity = all_ones & ~low_bits(format->mantissa_bits);
  if (!isnan(value)) return sign | (magnitude < infinity ? (uint32_t)magnitude : infinity);
  uint32_t payload = (uint32_t)(bits_of(value) >> (DOUBLE_MANTISSA - format->mantissa_bits)) &
                     low_bits(format->mantissa_bits);
  return sign | infinity | (payload ? payload : UINT32_C(1) << (format->mantissa_bits - 1));
}
