#include "tests/text/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *literal_reprinted(const char *source) {
  static char buffer[200];
  hlo_literal *literal = literal_of(source);
  char *bytes;
  OK(hlo_literal_write(literal, HLO_FORMAT_TEXT, &bytes, NULL));
  snprintf(buffer, sizeof buffer, "%s", bytes);
  hlo_free(bytes);
  hlo_literal_release(literal);
  return buffer;
}

Test(numbers, literals) {
  static const char *const cases[][2] = {{"f32[2]{1,2}", "f32[2] {1, 2}"},
                                         {"s32[1]{0}", "s32[1] {0}"},
                                         {"s32[1]{0} {7}", "s32[1] {7}"},
                                         {"f32[]{:T(128)} +.5", "f32[] 0.5"},
                                         {"pred[2] {1, False}", "pred[2] {true, false}"},
                                         {"f32[2,0] {}", "f32[2,0] {{}, {}}"},
                                         {"f32[5] {100000, 1000000, 1e-4, 1e-5, 123456792}",
                                          "f32[5] {100000, 1e+06, 0.0001, 1e-05, 1.2345679e+08}"},
                                         {"( s32[] 1, (c64[1] {(1, -2)}, token[]), () )",
                                          "(s32[] 1, (c64[1] {(1, -2)}, token[]), ())"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    cr_expect_str_eq(literal_reprinted(cases[i][0]), cases[i][1]);
  hlo_literal *literal;
  FAILS(hlo_literal_read("s32[] 1 2", 9, HLO_FORMAT_TEXT, &literal), "the end of the text");
}

Test(numbers, nans_have_their_bits) {
  hlo_literal *floats = literal_of("f32[4] {nan, -nan, nan(0x1), -nan(0x7FffFF)}");
  uint32_t want[] = {0x7fc00000, 0xffc00000, 0x7f800001, 0xffffffff};
  cr_expect_arr_eq(floats->data, want, sizeof want);
  hlo_literal_release(floats);
}

static double parsed(const char *digits, hlo_type type) {
  double value = NAN;
  size_t size = strlen(digits);
  if (parse_float((byte_string){digits, size}, type, &value) != size) cr_assert_fail("%s", digits);
  return value;
}

Test(numbers, a_number_ends_where_it_should) {
  static const struct {
    const char *source;
    size_t size;
  } cases[] = {{"", 0},   {"-", 0},   {".", 0},   {"e5", 0},
               {"1e", 1}, {"1e+", 1}, {"1.,", 2}, {"2E-1x", 4}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    byte_string source = {cases[i].source, strlen(cases[i].source)};
    cr_expect_eq(parse_float(source, HLO_F64, &(double){0}), cases[i].size, "%s", source.at);
  }
  cr_expect_eq(parsed("1e99999999999999999999999", HLO_F64), INFINITY);
  cr_expect_eq(parsed("1e-99999999999999999999999", HLO_F64), 0);
}

Test(numbers, ties_are_rounded_once) {
  cr_expect_eq(parsed("2049", HLO_F16), 2048);
  cr_expect_eq(parsed("2051", HLO_F16), 2052);
  cr_expect_eq(parsed("2049.00000000000000000001", HLO_F16), 2050);
  cr_expect_eq(parsed("-2050.99999999999999999999", HLO_F16), -2050);
  cr_expect_eq(parsed("65519.99999999999999999999", HLO_F16), 65504);
  cr_expect_eq(parsed("464", HLO_F8E4M3FN), 448);

  char digits[2000] = "9007199254740993.";
  memset(digits + strlen(digits), '0', 1500);
  cr_expect_eq(parsed(digits, HLO_F64), 9007199254740992);
  cr_expect_eq(parsed(strcat(digits, "1"), HLO_F64), 9007199254740994);
}

Test(numbers, reading_agrees_with_the_c_library) {
  uint64_t seed = 1;
  for (int trial = 0; trial < 20000; trial++) {
    char digits[200];
    float low = (float)ldexp(random_unit(&seed), (int)random_between(&seed, -150, 128));
    double tie = ((double)low + nextafterf(low, INFINITY)) / 2;
    double any = ldexp(random_unit(&seed), (int)random_between(&seed, -1080, 1023));
    snprintf(digits, sizeof digits, "%.*e", (int)random_between(&seed, 0, 40),
             trial % 2 ? tie : any);
    if (parsed(digits, HLO_F32) != strtof(digits, NULL) ||
        parsed(digits, HLO_F64) != strtod(digits, NULL))
      cr_assert_fail("%s", digits);
  }
}

static void expect_round_trip(const hlo_literal *literal) {
  text out = {.memory = scratch()};
  print_literal(&out, literal);
  cr_expect(literal_equal(parse_literal((byte_string){out.at, out.size}, NULL), literal), "%s",
            type_name(literal->shape.type));
}

/* Every bit pattern of the narrow types, and random ones of the others. */
static void try_every_type(void) {
  uint64_t seed = 1;
  for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++) {
    if (!type_is(type, KINDS_ALL)) continue;
    int bits = type == HLO_PRED ? 1 : type_table[type].bits;
    int64_t count = bits <= 16 ? 1 << bits : 10000;
    hlo_shape shape = shape_array(type, &count, 1);
    hlo_literal *literal = literal_new(&shape);
    for (int64_t i = 0; i < (int64_t)shape_byte_size(&shape); i++)
      ((uint8_t *)literal->data)[i] = (uint8_t)(bits <= 8    ? (uint64_t)i
                                                : bits == 16 ? (uint64_t)i / 2 >> 8 * (i % 2)
                                                             : random_bits(&seed));
    expect_round_trip(literal);
  }
}

Test(numbers, bits_survive_printing) {
  trap attempt;
  TRY (attempt) try_every_type();
  OK(trap_end(&attempt));
}

static int significant_digits(const char *number) {
  int count = 0, zeros = 0;
  for (; *number && *number != 'e'; number++) {
    if (*number == '0') zeros += count > 0;
    if (*number > '0' && *number <= '9') count += zeros + 1, zeros = 0;
  }
  return count;
}

static void try_shortness(void) {
  uint64_t seed = 2;
  for (int trial = 0; trial < 3000; trial++) {
    float value = (float)ldexp(random_unit(&seed) + 1, (int)random_between(&seed, -140, 126));
    char shortest[40];
    int count = 0;
    do snprintf(shortest, sizeof shortest, "%.*e", count++, value);
    while (strtof(shortest, NULL) != value);
    text out = {.memory = scratch()};
    print_element(&out, HLO_F32, &value, 0);
    if (significant_digits(text_string(&out)) > count)
      fail(HLO_INVALID, "%s is longer than %s", text_string(&out), shortest);
  }

  /* Its shortest form, 7.038531e-26, gives another float to a reader that goes through a double. */
  text out = {.memory = scratch()};
  print_element(&out, HLO_F32, &(float){7.038531e-26f}, 0);
  cr_expect_eq((float)strtod(text_string(&out), NULL), 7.038531e-26f);
}

Test(numbers, printing_takes_the_fewest_digits) {
  trap attempt;
  TRY (attempt) try_shortness();
  OK(trap_end(&attempt));
}
