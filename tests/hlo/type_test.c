#include "hlo/base/arena.h"
#include "hlo/type.h"
#include "tests/support/support.h"

#include <math.h>

static bool is_small_float(hlo_type type) {
  return type_is(type, KIND_FLOAT) && type_size(type) < 4;
}

Test(small_floats, every_pattern_survives_and_halves_round_to_even) {
  for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++) {
    int faults = 0;
    for (uint32_t bits = 0; is_small_float(type) && bits >> type_table[type].bits == 0; bits++) {
      double value = small_float_decode(type, bits), next = small_float_decode(type, bits + 1);
      faults += small_float_encode(type, value) != bits;
      if (type == HLO_F8E8M0FNU || !isfinite(next) || signbit(value) || !(next > value)) continue;
      double half = (value + next) / 2;
      faults += small_float_encode(type, half) != bits + bits % 2;
      faults += small_float_encode(type, nextafter(half, 0)) != bits;
      faults += small_float_encode(type, nextafter(half, INFINITY)) != bits + 1;
    }
    cr_expect_eq(faults, 0, "%s", type_name(type));
  }
}

/* The largest and the least positive values, from the formats' definitions. */
Test(small_floats, have_their_published_ranges) {
  const struct {
    hlo_type type;
    double largest;
    int least_exponent;
  } formats[] = {
      {HLO_F16, 65504, -24},        {HLO_BF16, 0x1.fep127, -133}, {HLO_F8E5M2, 57344, -16},
      {HLO_F8E4M3, 240, -9},        {HLO_F8E4M3FN, 448, -9},      {HLO_F8E4M3FNUZ, 240, -10},
      {HLO_F8E4M3B11FNUZ, 30, -13}, {HLO_F8E5M2FNUZ, 57344, -17}, {HLO_F8E3M4, 15.5, -6},
      {HLO_F4E2M1FN, 6, -1},        {HLO_F6E2M3FN, 7.5, -3},      {HLO_F6E3M2FN, 28, -4}};
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    hlo_type type = formats[i].type;
    uint32_t top = small_float_encode(type, formats[i].largest);
    cr_expect_eq(small_float_decode(type, top), formats[i].largest, "%s", type_name(type));
    double beyond = small_float_decode(type, small_float_encode(type, 2 * formats[i].largest));
    cr_expect(type_table[type].bits < 8 ? beyond == formats[i].largest : !isfinite(beyond), "%s",
              type_name(type));
    cr_expect_eq(small_float_decode(type, 1), ldexp(1, formats[i].least_exponent), "%s",
                 type_name(type));
  }
  cr_expect_eq(type_highest(HLO_F8E8M0FNU).f, 0x1p127);
  cr_expect_eq(type_lowest(HLO_F8E8M0FNU).f, 0x1p-127);
}

Test(convert, an_integer_is_rounded_once) {
  /* Just above a tie in f32, by less than a double can hold. */
  scalar value = {.u = (UINT64_C(1) << 63) + (UINT64_C(1) << 39) + 1};
  cr_expect_eq(scalar_convert(HLO_U64, HLO_F32, value).f, 0x1.000002p63);
  cr_expect_eq(scalar_convert(HLO_S64, HLO_F64, (scalar){.s = INT64_MIN}).f, -0x1p63);
}

Test(convert, floats_saturate_and_integers_wrap) {
  cr_expect_eq(scalar_convert(HLO_F64, HLO_S64, (scalar){.f = 1e30}).s, INT64_MAX);
  cr_expect_eq(scalar_convert(HLO_F32, HLO_U8, (scalar){.f = -3.5}).u, 0);
  cr_expect_eq(scalar_convert(HLO_F32, HLO_S4, (scalar){.f = -3.5}).s, -3);
  cr_expect_eq(scalar_convert(HLO_F32, HLO_S32, (scalar){.f = NAN}).s, 0);
  cr_expect_eq(scalar_convert(HLO_S32, HLO_S4, (scalar){.s = 9}).s, -7);
  cr_expect_eq(scalar_convert(HLO_S32, HLO_PRED, (scalar){.s = 256}).u, 1);
}
