/* Smooth functions that are written with kinks, branches or bits have their true slopes. */
#include "tests/transforms/laws.h"

#include <stdio.h>

#define NUMBER(name, value) name " = f64[] constant(" #value ");"
#define BITS(name, value) name " = u64[] constant(" #value ");"

/* `ops` make a function of the scalar x, and may use zero and one. Both modes are tried. */
static void expect_slope(const char *ops, double x, double slope) {
  char entry[2048], point[64], want[64];
  snprintf(entry, sizeof entry, "x = f64[] parameter(0);" NUMBER("zero", 0) NUMBER("one", 1) "%s",
           ops);
  snprintf(point, sizeof point, "f64[] %.17g", x);
  snprintf(want, sizeof want, "f64[] %.17g", slope);
  hlo_module *function = module_around(entry, NULL), *jacobian;
  for (int reverse = 0; reverse < 2; reverse++) {
    hlo_builder *b = hlo_builder_new("slope", NULL);
    hlo_derivative_options options = {sizeof options, .reverse = reverse};
    OK(hlo_build_module(b, hlo_jacobian(b, hlo_import(b, function), &options), &jacobian));
    EXPECT_RUN(jacobian, ARGS(point), want, 1e-14);
    hlo_module_release(jacobian);
    hlo_builder_free(b);
  }
  hlo_module_release(function);
}

#define SOFT(gap) "a = abs(" gap "); n = negate(a); e = exponential(n); soft = log-plus-one(e);"
#define SOFTPLUS SOFT("x") "m = maximum(x, zero); y = add(m, soft);"

Test(kinks, kinks_that_cancel) {
  expect_slope(SOFTPLUS, 0, 0.5);
  expect_slope(SOFT("x") "m = minimum(x, zero); y = subtract(m, soft)", 0, 0.5);
  expect_slope(
      "t = add(x, x); d = subtract(one, t);" SOFT("d") "m = maximum(t, one); y = add(soft, m)", 0.5,
      1);
  expect_slope("s = sign(x); a = abs(x); l = log-plus-one(a); y = multiply(s, l)", 0, 1);
  expect_slope(SOFTPLUS "p = compare(x, zero), direction=LE; r = select(p, y, one)", 0, 0.5);
}

Test(kinks, true_kinks_keep_their_conventions) {
  expect_slope("y = maximum(x, zero)", 0, 0.5);
  expect_slope("y = abs(x)", 0, 1);
  expect_slope("p = compare(x, zero), direction=GT; y = select(p, x, zero)", 0, 0);
  expect_slope("m = maximum(x, one); p = compare(x, one), direction=GE; s = select(p, m, one);"
               "y = add(s, m)",
               1, 1);
}

Test(kinks, a_dropped_branch_adds_no_nan) {
  expect_slope("s = sine(x); q = divide(s, x); p = compare(x, zero), direction=EQ;"
               "y = select(p, one, q)",
               0, 0);
  expect_slope("s = sqrt(x); p = compare(x, zero), direction=GT; y = select(p, s, x)", -1, 1);
}

Test(kinks, a_limit_on_the_edge_of_its_branch_is_no_tie) {
  expect_slope("m = maximum(x, one); s = multiply(m, m); p = compare(x, one), direction=LT;"
               "y = select(p, zero, s)",
               1, 2);
  for (int sign = -1; sign <= 1; sign += 2)
    expect_slope("n = negate(one); c = clamp(n, x, one); a = abs(x);"
                 "p = compare(a, one), direction=LE; y = select(p, c, zero)",
                 sign, 1);
  expect_slope("a = abs(x); n = negate(a); p = compare(x, zero), direction=GT;"
               "y = select(p, x, n)",
               0, 1);
}

Test(kinks, branches_that_mirror_each_other) {
  expect_slope("a = abs(x); e = exponential(a); i = divide(one, e);"
               "p = compare(x, zero), direction=GT; y = select(p, e, i)",
               0, 1);
}

#define OF_BITS(ops) "u = u64[] bitcast-convert(x);" ops "; y = f64[] bitcast-convert(v)"

Test(kinks, floats_that_are_put_together_from_bits) {
  const char *mantissa = OF_BITS(BITS("low", 4503599627370495) BITS(
      "unit", 4607182418800017408) "m = and(u, low); v = or(unit, m)");
  expect_slope(mantissa, 12, 0.125);
  expect_slope(mantissa, -0.3, -4);
  const char *negated = OF_BITS(BITS("top", 9223372036854775808) "v = xor(u, top)");
  expect_slope(negated, 0, -1);
  expect_slope(negated, 3, -1);
  const char *flushed =
      OF_BITS(BITS("none", 0) "p = compare(x, one), direction=LT; v = select(p, none, u)");
  expect_slope(flushed, 0.5, 0);
  expect_slope(flushed, 2, 1);
  expect_slope(OF_BITS(BITS("high", 18446744069414584320) "v = and(u, high)"), 1, 0);
}
