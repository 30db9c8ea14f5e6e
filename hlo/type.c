#include "hlo/type.h"

#include <string.h>

#define INTEGER(name, kind, bits)                                                                  \
  { name, kind, bits, ((bits) + 7) / 8, 0, 0, 0, FLOAT_IEEE }
#define FLOAT(name, bits, exponent, mantissa, bias, style)                                         \
  { name, KIND_FLOAT, bits, ((bits) + 7) / 8, exponent, mantissa, bias, FLOAT_##style }

const type_info type_table[TYPE_COUNT] = {
    [HLO_NO_TYPE] = {.name = "invalid"},
    [HLO_PRED] = {.name = "pred", .kind = KIND_PRED, .bits = 8, .size = 1},
    [HLO_S1] = INTEGER("s1", KIND_SIGNED, 1),
    [HLO_S2] = INTEGER("s2", KIND_SIGNED, 2),
    [HLO_S4] = INTEGER("s4", KIND_SIGNED, 4),
    [HLO_S8] = INTEGER("s8", KIND_SIGNED, 8),
    [HLO_S16] = INTEGER("s16", KIND_SIGNED, 16),
    [HLO_S32] = INTEGER("s32", KIND_SIGNED, 32),
    [HLO_S64] = INTEGER("s64", KIND_SIGNED, 64),
    [HLO_U1] = INTEGER("u1", KIND_UNSIGNED, 1),
    [HLO_U2] = INTEGER("u2", KIND_UNSIGNED, 2),
    [HLO_U4] = INTEGER("u4", KIND_UNSIGNED, 4),
    [HLO_U8] = INTEGER("u8", KIND_UNSIGNED, 8),
    [HLO_U16] = INTEGER("u16", KIND_UNSIGNED, 16),
    [HLO_U32] = INTEGER("u32", KIND_UNSIGNED, 32),
    [HLO_U64] = INTEGER("u64", KIND_UNSIGNED, 64),
    [HLO_F4E2M1FN] = FLOAT("f4e2m1fn", 4, 2, 1, 1, FINITE),
    [HLO_F6E2M3FN] = FLOAT("f6e2m3fn", 6, 2, 3, 1, FINITE),
    [HLO_F6E3M2FN] = FLOAT("f6e3m2fn", 6, 3, 2, 3, FINITE),
    [HLO_F8E3M4] = FLOAT("f8e3m4", 8, 3, 4, 3, IEEE),
    [HLO_F8E4M3] = FLOAT("f8e4m3", 8, 4, 3, 7, IEEE),
    [HLO_F8E4M3FN] = FLOAT("f8e4m3fn", 8, 4, 3, 7, FN),
    [HLO_F8E4M3FNUZ] = FLOAT("f8e4m3fnuz", 8, 4, 3, 8, FNUZ),
    [HLO_F8E4M3B11FNUZ] = FLOAT("f8e4m3b11fnuz", 8, 4, 3, 11, FNUZ),
    [HLO_F8E5M2] = FLOAT("f8e5m2", 8, 5, 2, 15, IEEE),
    [HLO_F8E5M2FNUZ] = FLOAT("f8e5m2fnuz", 8, 5, 2, 16, FNUZ),
    [HLO_F8E8M0FNU] = FLOAT("f8e8m0fnu", 8, 8, 0, 127, EXPONENT),
    [HLO_F16] = FLOAT("f16", 16, 5, 10, 15, IEEE),
    [HLO_BF16] = FLOAT("bf16", 16, 8, 7, 127, IEEE),
    [HLO_F32] = FLOAT("f32", 32, 8, 23, 127, IEEE),
    [HLO_F64] = FLOAT("f64", 64, 11, 52, 1023, IEEE),
    [HLO_C64] = {"c64", KIND_COMPLEX, 64, 8, 8, 23, 127, FLOAT_IEEE},
    [HLO_C128] = {"c128", KIND_COMPLEX, 128, 16, 11, 52, 1023, FLOAT_IEEE},
    [HLO_TUPLE] = {.name = "tuple"},
    [HLO_OPAQUE] = {.name = "opaque"},
    [HLO_TOKEN] = {.name = "token"},
    [XLA_BUFFER_TYPE] = {.name = "buffer"},
};

hlo_type type_named(const char *name, size_t length) {
  for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++)
    if (type_is_valid(type) && strlen(type_name(type)) == length &&
        memcmp(type_name(type), name, length) == 0)
      return type;
  return HLO_NO_TYPE;
}

hlo_type type_of_kind(type_kind kind, int bits) {
  for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++)
    if (type_table[type].kind == kind && type_table[type].bits == bits) return type;
  return HLO_NO_TYPE;
}

hlo_type type_complex_of(hlo_type part) {
  return part == HLO_F32 ? HLO_C64 : part == HLO_F64 ? HLO_C128 : HLO_NO_TYPE;
}

hlo_type type_real_of(hlo_type type) {
  return type == HLO_C64 ? HLO_F32 : type == HLO_C128 ? HLO_F64 : type;
}

static bool fits_f32(hlo_type type) {
  return type_table[type_real_of(type)].bits <= (type_is(type, KINDS_INEXACT) ? 32 : 16);
}

hlo_type type_for_product(hlo_type a, hlo_type b) {
  if (a == b) return a;
  hlo_type part = fits_f32(a) && fits_f32(b) ? HLO_F32 : HLO_F64;
  return type_is(a, KIND_COMPLEX) || type_is(b, KIND_COMPLEX) ? type_complex_of(part) : part;
}

const char *hlo_type_name(hlo_type type) { return type_is_valid(type) ? type_name(type) : NULL; }
size_t hlo_type_size(hlo_type type) { return type_is_valid(type) ? type_size(type) : 0; }
