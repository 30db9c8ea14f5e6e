/* Elements as values of the four domains: loading, storing and converting. */
#include "hlo/type.h"

#include <complex.h>
#include <math.h>

static double _Complex complex_of(double real, double imaginary) {
  union {
    double parts[2];
    double _Complex value;
  } number = {{real, imaginary}};
  return number.value;
}

static uint64_t load_bits(int size, const void *data, int64_t index) {
  switch (size) {
  case 1: return ((const uint8_t *)data)[index];
  case 2: return ((const uint16_t *)data)[index];
  case 4: return ((const uint32_t *)data)[index];
  default: return ((const uint64_t *)data)[index];
  }
}

static void store_bits(int size, void *data, int64_t index, uint64_t bits) {
  switch (size) {
  case 1: ((uint8_t *)data)[index] = (uint8_t)bits; break;
  case 2: ((uint16_t *)data)[index] = (uint16_t)bits; break;
  case 4: ((uint32_t *)data)[index] = (uint32_t)bits; break;
  default: ((uint64_t *)data)[index] = bits;
  }
}

static scalar wrap_integer(const type_info *type, uint64_t bits) {
  int spare = 64 - type->bits;
  if (type->kind == KIND_PRED) return (scalar){.u = bits != 0};
  if (type->kind == KIND_SIGNED) return (scalar){.s = (int64_t)(bits << spare) >> spare};
  return (scalar){.u = bits << spare >> spare};
}

scalar scalar_load(hlo_type type, const void *data, int64_t index) {
  const float *floats = data;
  const double *doubles = data;
  switch (type) {
  case HLO_F32: return (scalar){.f = floats[index]};
  case HLO_F64: return (scalar){.f = doubles[index]};
  case HLO_C64: return (scalar){.c = complex_of(floats[2 * index], floats[2 * index + 1])};
  case HLO_C128: return (scalar){.c = complex_of(doubles[2 * index], doubles[2 * index + 1])};
  default: break;
  }
  const type_info *info = &type_table[type];
  uint64_t bits = load_bits(info->size, data, index);
  if (info->kind == KIND_FLOAT) return (scalar){.f = small_float_decode(type, (uint32_t)bits)};
  return wrap_integer(info, bits);
}

void scalar_store(hlo_type type, void *data, int64_t index, scalar value) {
  float *floats = data;
  double *doubles = data;
  const type_info *info = &type_table[type];
  switch (type) {
  case HLO_PRED: ((uint8_t *)data)[index] = value.u != 0; break;
  case HLO_F32: floats[index] = (float)value.f; break;
  case HLO_F64: doubles[index] = value.f; break;
  case HLO_C64:
    floats[2 * index] = (float)creal(value.c);
    floats[2 * index + 1] = (float)cimag(value.c);
    break;
  case HLO_C128:
    doubles[2 * index] = creal(value.c);
    doubles[2 * index + 1] = cimag(value.c);
    break;
  default:
    store_bits(info->size, data, index,
               info->kind == KIND_FLOAT ? small_float_encode(type, value.f)
                                        : value.u & UINT64_MAX >> (64 - info->bits));
  }
}

scalar scalar_narrow(hlo_type type, scalar value) {
  switch (type) {
  case HLO_F32: return (scalar){.f = (float)value.f};
  case HLO_F64:
  case HLO_C128: return value;
  case HLO_C64: {
    /* Through memory, since GCC 12's vectorizer drops a pair of round trips through float. */
    volatile float real = (float)creal(value.c), imaginary = (float)cimag(value.c);
    return (scalar){.c = complex_of(real, imaginary)};
  }
  default: break;
  }
  if (type_is(type, KIND_FLOAT))
    return (scalar){.f = small_float_decode(type, small_float_encode(type, value.f))};
  return wrap_integer(&type_table[type], value.u);
}

/* For a type narrower than f64 this rounds to odd, so that rounding again gives what one rounding
 * of the integer would. */
static double integer_to_float(hlo_type from, hlo_type to, scalar value) {
  bool negative = type_is(from, KIND_SIGNED) && value.s < 0;
  uint64_t magnitude = negative ? 0 - value.u : value.u;
  if (to != HLO_F64 && magnitude >> 53) {
    uint64_t excess = (UINT64_C(1) << 11) - 1;
    if (magnitude & excess) magnitude = (magnitude & ~excess) | (excess + 1);
  }
  return negative ? -(double)magnitude : (double)magnitude;
}

static scalar float_to_integer(hlo_type to, double value) {
  scalar lowest = type_lowest(to), highest = type_highest(to);
  if (isnan(value)) return (scalar){.u = 0};
  if (value >= (double)highest.u) return highest;
  if (value <= (double)lowest.s) return lowest;
  return type_is(to, KIND_SIGNED) ? (scalar){.s = (int64_t)value} : (scalar){.u = (uint64_t)value};
}

scalar scalar_convert(hlo_type from, hlo_type to, scalar value) {
  if (type_is(from, KIND_COMPLEX)) {
    if (type_is(to, KIND_COMPLEX)) return scalar_narrow(to, value);
    if (to == HLO_PRED) return (scalar){.u = value.c != 0};
    value = (scalar){.f = creal(value.c)};
  }
  bool from_float = type_is(from, KINDS_INEXACT);
  if (to == HLO_PRED) return (scalar){.u = from_float ? value.f != 0 : value.u != 0};
  if (type_is(to, KINDS_INTEGER))
    return from_float ? float_to_integer(to, value.f) : scalar_narrow(to, value);
  double real = from_float ? value.f : integer_to_float(from, type_real_of(to), value);
  return scalar_narrow(to, (scalar){.c = complex_of(real, 0)});
}

int64_t scalar_load_index(hlo_type type, const void *data, int64_t index) {
  scalar value = scalar_load(type, data, index);
  return type == HLO_U64 && value.s < 0 ? INT64_MAX : value.s;
}

scalar type_highest(hlo_type type) {
  const type_info *info = &type_table[type];
  if (info->kind == KIND_PRED) return (scalar){.u = 1};
  if (info->kind == KIND_UNSIGNED) return (scalar){.u = UINT64_MAX >> (64 - info->bits)};
  if (info->kind == KIND_SIGNED) return (scalar){.u = (UINT64_C(1) << (info->bits - 1)) - 1};
  if (info->style == FLOAT_IEEE) return (scalar){.f = INFINITY};
  uint32_t all_ones = (UINT32_C(1) << (info->exponent_bits + info->mantissa_bits)) - 1;
  bool top_is_nan = info->style == FLOAT_FN || info->style == FLOAT_EXPONENT;
  return (scalar){.f = small_float_decode(type, all_ones - top_is_nan)};
}

scalar type_lowest(hlo_type type) {
  if (type_is(type, KIND_PRED | KIND_UNSIGNED)) return (scalar){.u = 0};
  if (type_is(type, KIND_SIGNED)) return (scalar){.s = -type_highest(type).s - 1};
  if (type_table[type].style == FLOAT_EXPONENT) return (scalar){.f = small_float_decode(type, 0)};
  return (scalar){.f = -type_highest(type).f};
}
