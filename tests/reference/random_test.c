/* Random numbers. The expected bits are XLA's. */
#include "tests/reference/checks.h"

#include <math.h>
#include <stdio.h>

Test(random, three_fry_bits) {
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u32[]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 18446744073709551615}, u32[] 247816488)", 0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u32[5]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 1}, u32[5] {247816488, 3103328271, 2161373712, 2526410611, "
        "1649262347})",
        0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u32[3,2]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 1}, u32[3,2] {{247816488, 3103328271}, {2161373712, "
        "2526410611}, {1649262347, 2850344865}})",
        0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u16[3,5]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 7}, u16[3,5] {{24872, 2063, 61968, 63347, 48907}, {28937, "
        "21535, 48111, 4973, 17650}, {23751, 55546, 45628, 16896, 24496}})",
        0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u8[2,3]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 1}, u8[2,3] {{40, 16, 11}, {15, 115, 161}})", 0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u64[3]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 1}, u64[3] {13328693432945041704, 10850850952673751568, "
        "12242137979145797387})",
        0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551614})\n"
        "ROOT r = (u64[2], u32[1,3,1]) rng-bit-generator(s), algorithm=rng_three_fry",
        "(u64[2] {1099511627783, 0}, u32[1,3,1] {{{247816488}, {3103328271}, {2161373712}}})", 0);
}

Test(random, philox_bits) {
  GIVES("s = u64[3] constant({1099511627783, 18446744073709551615, 9})\n"
        "ROOT r = (u64[3], u32[2,3]) rng-bit-generator(s), algorithm=rng_philox",
        "(u64[3] {1099511627783, 1, 10}, u32[2,3] {{2629153639, 1048862458, 1295224769}, "
        "{868929479, 2887761488, 1816933293}})",
        0);
  GIVES("s = u64[2] constant({1099511627783, 18446744073709551615})\n"
        "ROOT r = (u64[2], u32[5]) rng-bit-generator(s), algorithm=rng_philox",
        "(u64[2] {1099511627783, 1}, u32[5] {517311830, 3112606537, 931237448, 2020703986, "
        "430424354})",
        0);
  GIVES("s = u64[3] constant({1, 2, 3})\n"
        "ROOT r = (u64[3], u64[3]) rng-bit-generator(s), algorithm=rng_philox",
        "(u64[3] {1, 4, 3}, u64[3] {5869932932755744586, 13107052260063114245, "
        "8234580641674714347})",
        0);
  GIVES("s = u64[3] constant({1, 2, 3})\n"
        "ROOT r = (u64[3], u8[5]) rng-bit-generator(s), algorithm=rng_philox",
        "(u64[3] {1, 4, 3}, u8[5] {74, 230, 5, 150, 235})", 0);
  GIVES("s = u64[3] constant({1, 2, 3})\n"
        "ROOT r = (u64[3], u16[]) rng-bit-generator(s), algorithm=rng_philox",
        "(u64[3] {1, 3, 3}, u16[] 59210)", 0);
  GIVES("s = u64[2] constant({5, 6})\n"
        "ROOT r = (u64[2], u32[2]) rng-bit-generator(s), algorithm=rng_default",
        "(u64[2] {5, 7}, u32[2] {1465900379, 1469274632})", 0);
}

Test(random, the_state_counts_from_the_seed) {
  GIVES("a = u64[2] rng-get-and-update-state(), delta=5\n"
        "b = u64[2] rng-get-and-update-state(), delta=1\n"
        "ROOT t = tuple(a, b)",
        "(u64[2] {0, 0}, u64[2] {5, 0})", 0);
}

Test(random, a_short_state_is_refused) {
  RUN_FAILS("s = u64[1] constant({1})\n"
            "ROOT r = (u64[1], u32[2]) rng-bit-generator(s), algorithm=rng_philox",
            "at least 128 bits");
}

static hlo_literal *drawn(const char *type, const char *distribution, uint64_t seed) {
  char text[200];
  snprintf(
      text, sizeof text,
      "a = %s[] constant(2)\nb = %s[] constant(6)\nROOT r = %s[10000] rng(a, b), distribution=%s",
      type, type, type, distribution);
  hlo_literal *values, *converted;
  OK(run_text(text, NULL, &(hlo_run_options){.seed = seed}, &values));
  OK(hlo_literal_convert(values, HLO_F64, &converted));
  hlo_literal_release(values);
  return converted;
}

/* The tolerances are five standard errors or more. */
static void expect_moments(hlo_literal *sample, double mean, double deviation, bool is_uniform) {
  const double *values = hlo_literal_data(sample);
  double sum = 0, squares = 0;
  for (int i = 0; i < 10000; i++) {
    cr_assert(!is_uniform || (values[i] >= 2 && values[i] < 6));
    sum += values[i];
    squares += (values[i] - mean) * (values[i] - mean);
  }
  cr_assert_float_eq(sum / 10000, mean, deviation / 20);
  cr_assert_float_eq(sqrt(squares / 10000), deviation, deviation / 20);
  hlo_literal_release(sample);
}

Test(random, rng_follows_its_distribution) {
  expect_moments(drawn("f32", "rng_uniform", 1), 4, sqrt(16.0 / 12), true);
  expect_moments(drawn("bf16", "rng_uniform", 2), 4, sqrt(16.0 / 12), true);
  expect_moments(drawn("s8", "rng_uniform", 3), 3.5, sqrt(15.0 / 12), true);
  expect_moments(drawn("f64", "rng_normal", 4), 2, 6, false);
}

Test(random, the_seed_alone_decides) {
  hlo_literal *first = drawn("f32", "rng_normal", 7), *again = drawn("f32", "rng_normal", 7);
  hlo_literal *other = drawn("f32", "rng_normal", 8);
  cr_assert(literals_close(first, again, 0));
  cr_assert_not(literals_close(first, other, 0));
  hlo_literal_release(first);
  hlo_literal_release(again);
  hlo_literal_release(other);
}
