/* Ops that the planner replaces by cheaper ones, which must give the very same values. */
#include "tests/fast/agreement.h"
#include "tests/fast/measured.h"

#include <string.h>

/* x // d and x % d as JAX writes them, on values of both signs. */
static const char *floor_division(const char *type, const char *divisor) {
  return FORMAT(
      "ENTRY main { p = %s[70] parameter(0)  k = %s[] constant(-77)  d = %s[] constant(%s)"
      "  zero = %s[] constant(0)  one = %s[] constant(1)  i = %s[70] iota(), iota_dimension=0"
      "  ks = %s[70] broadcast(k), dimensions={}  ds = %s[70] broadcast(d), dimensions={}"
      "  z = %s[70] broadcast(zero), dimensions={}  o = %s[70] broadcast(one), dimensions={}"
      "  m = multiply(p, ks)  x = add(m, i)  q = divide(x, ds)  r = remainder(x, ds)"
      "  s = sign(x)  ds_sign = sign(ds)  other = compare(s, ds_sign), direction=NE"
      "  rest = compare(r, z), direction=NE  lower = and(other, rest)  less = subtract(q, o)"
      "  floor = select(lower, less, q)  below = compare(r, z), direction=LT"
      "  negative = compare(ds, z), direction=LT  unlike = compare(below, negative), direction=NE"
      "  lift = and(unlike, rest)  more = add(r, ds)  modulus = select(lift, more, r)"
      "  ROOT t = tuple(floor, modulus) }",
      type, type, type, divisor, type, type, type, type, type, type, type);
}

static char *plan_text(const char *source) {
  hlo_module *module = module_of(source);
  hlo_executable *executable;
  char *text;
  OK(hlo_compile(module, NULL, &executable));
  OK(hlo_executable_plan(executable, &text));
  char *kept = FORMAT("%s", text);
  hlo_free(text);
  hlo_executable_release(executable);
  hlo_module_release(module);
  return kept;
}

TRAPPED_TEST(simplify, floor_division_by_a_constant_needs_no_select) {
  const char *const types[] = {"s8", "s16", "s32", "s64"};
  const char *const divisors[] = {"1", "2", "13", "64", "127", "0", "-1", "-8", "-13"};
  for (size_t t = 0; t < COUNT_OF(types); t++)
    for (size_t d = 0; d < COUNT_OF(divisors); d++) {
      const char *source = floor_division(types[t], divisors[d]);
      expect_agreement(seed, source, 3);
      if (d < 5) cr_expect_null(strstr(plan_text(source), "select"), "%s", plan_text(source));
    }
  expect_near_misses_agree(seed, floor_division("s32", "13"), NULL);
}

TRAPPED_TEST(simplify, neutral_constants_keep_signed_zeros_and_nans) {
  const char *const codes[] = {"add", "subtract", "multiply", "divide"};
  const char *const numbers[] = {"0",  "-0", "1", "-1", "2", "-0.25", "5.877471754111438e-39",
                                 "inf"};
  for (size_t i = 0; i < COUNT_OF(codes) * COUNT_OF(numbers); i++) {
    const char *code = codes[i % COUNT_OF(codes)], *number = numbers[i / COUNT_OF(codes)];
    /* Dividing by a zero shows its sign. */
    expect_agreement(
        seed,
        FORMAT("ENTRY main { p = f32[90] parameter(0)  x = negate(p)  k = f32[] constant(%s)"
               "  ks = f32[90] broadcast(k), dimensions={}  a = %s(x, ks)  b = %s(ks, x)"
               "  e = is-finite(x)  f = f32[90] convert(e)  c = divide(f, a)  d = divide(f, b)"
               "  ROOT t = tuple(a, b, c, d) }",
               number, code, code),
        2);
  }
}

Test(simplify, an_outer_product_is_element_wise) {
  measured run = measure("ENTRY main { x = f32[5,40,1] parameter(0)  y = f32[30,5,1] parameter(1)"
                         "  p = dot(x, y), lhs_batch_dims={0}, rhs_batch_dims={1},"
                         "    lhs_contracting_dims={2}, rhs_contracting_dims={2}"
                         "  ROOT z = abs(p) }",
                         NO_ARGS);
  EXPECT_STEPS(run, "elementwise(p,z)x1 ");
}
