/* CHLO's special functions, against the C library, identities and known values. */
#include "tests/stablehlo/helpers.h"

#include <math.h>
#include <stdio.h>

enum { COUNT = 400 };

static const char *unary_text(const char *name, const char *type) {
  static char text[256];
  snprintf(
      text, sizeof text,
      "!t = tensor<?x%s> func.func @main(%%x: !t) { %%0 = chlo.%s %%x : !t -> !t return %%0 : !t }",
      type, name);
  return text;
}

static const char *binary_text(const char *name, const char *type) {
  static char text[256];
  snprintf(text, sizeof text,
           "!t = tensor<?x%s> func.func @main(%%x: !t, %%y: !t) { %%0 = chlo.%s %%x, %%y : !t, !t "
           "-> !t return %%0 : !t }",
           type, name);
  return text;
}

/* Frees the literal that it is given. */
static hlo_literal *converted(hlo_literal *literal, hlo_type type) {
  hlo_literal *result;
  OK(hlo_literal_convert(literal, type, &result));
  hlo_literal_release(literal);
  return result;
}

/* The error is relative to the right value, or to `floor` where that is greater. */
static void expect_accurate(const char *name, hlo_type type, long double (*right)(long double),
                            double low, double high, double floor, double tolerance) {
  double points[COUNT];
  uint64_t seed = 1;
  for (int i = 0; i < COUNT; i++) points[i] = low + (high - low) * random_unit(&seed);
  hlo_module *module = mlir_module_of(unary_text(name, hlo_type_name(type)), COUNT);
  hlo_literal *x, *y;
  OK(hlo_literal_new(HLO_F64, (int64_t[]){COUNT}, 1, points, &x));
  x = converted(x, type);
  OK(run_on(HLO_ENGINE_FAST, module, &x, 1, &y));
  x = converted(x, HLO_F64);
  y = converted(y, HLO_F64);
  const double *given = hlo_literal_data(x), *got = hlo_literal_data(y);
  for (int i = 0; i < COUNT; i++) {
    double want = (double)right(given[i]);
    cr_assert(got[i] == want || fabs(got[i] - want) <= tolerance * fmax(fabs(want), floor),
              "%s(%.17g) is %.17g, not %.17g", name, given[i], got[i], want);
  }
  hlo_literal_release(x);
  hlo_literal_release(y);
  hlo_module_release(module);
}

static long double erf_inverse_by_bisection(long double x) {
  long double low = 0, high = 7;
  for (int i = 0; i < 90; i++) {
    long double middle = (low + high) / 2;
    bool is_below = fabsl(x) < 0.5L ? erfl(middle) < fabsl(x) : erfcl(middle) > 1 - fabsl(x);
    *(is_below ? &low : &high) = middle;
  }
  return fabsl(x) == 1 ? x * INFINITY : copysignl(low, x);
}

static long double i1e_by_series(long double x) {
  long double term = x / 2, sum = term;
  for (int k = 1; k < 200; k++) sum += term *= x * x / (4.0L * k * (k + 1));
  return sum * expl(-fabsl(x));
}

Test(special, erfc) {
  expect_accurate("erfc", HLO_F64, erfcl, -6, 26, 0, 2e-15);
  expect_accurate("erfc", HLO_F32, erfcl, -4, 9, 0, 6e-7);
  expect_accurate("erfc", HLO_BF16, erfcl, -4, 9, 0, 4e-3);
  EXPECT_MLIR_CLOSE(unary_text("erfc", "f32"), 3, ARGS("f32[3] {inf, -inf, nan}"),
                    "f32[3] {0, 2, nan}", 0);
}

Test(special, erf_inv) {
  expect_accurate("erf_inv", HLO_F64, erf_inverse_by_bisection, -1, 1, 0, 2e-15);
  expect_accurate("erf_inv", HLO_F64, erf_inverse_by_bisection, 1 - 1e-13, 1, 0, 2e-15);
  expect_accurate("erf_inv", HLO_F32, erf_inverse_by_bisection, -1, 1, 0, 6e-7);
  expect_accurate("erf_inv", HLO_F32, erf_inverse_by_bisection, -1, -0.999, 0, 6e-7);
  expect_accurate("erf_inv", HLO_F16, erf_inverse_by_bisection, -1, 1, 0, 5e-4);
  EXPECT_MLIR_CLOSE(unary_text("erf_inv", "f64"), 4, ARGS("f64[4] {1, -1, 0, 2}"),
                    "f64[4] {inf, -inf, 0, nan}", 0);
}

Test(special, lgamma) {
  expect_accurate("lgamma", HLO_F64, lgammal, -30, 30, 1, 2e-14);
  expect_accurate("lgamma", HLO_F64, lgammal, 0, 1e300, 1, 1e-15);
  expect_accurate("lgamma", HLO_F32, lgammal, -5, 5, 0, 1e-7);
  EXPECT_MLIR_CLOSE(unary_text("lgamma", "f64"), 7, ARGS("f64[7] {1, 2, 0, -3, inf, -inf, nan}"),
                    "f64[7] {0, 0, inf, inf, inf, inf, nan}", 0);
  EXPECT_REFUSED(unary_text("lgamma", "i32"), "takes floats");
}

Test(special, bessel_i1e) {
  expect_accurate("bessel_i1e", HLO_F64, i1e_by_series, -40, 40, 0, 5e-15);
  expect_accurate("bessel_i1e", HLO_F32, i1e_by_series, -40, 40, 0, 1e-7);
}

/* digamma(1) is -gamma, digamma(1/2) is -gamma - 2 log 2, and digamma(x + 1) adds 1 / x. */
Test(special, digamma) {
  EXPECT_MLIR_CLOSE(unary_text("digamma", "f64"), 5, ARGS("f64[5] {1, 0.5, -0.5, 11, -2}"),
                    "f64[5] {-0.5772156649015329, -1.9635100260214235, 0.03648997397857652, "
                    "2.351752589066721, nan}",
                    2e-15);
}

/* zeta(2, 1) is pi^2 / 6, zeta(4, 1) is pi^4 / 90, and zeta(2, 1/2) is pi^2 / 2. */
Test(special, zeta_and_polygamma) {
  EXPECT_MLIR_CLOSE(binary_text("zeta", "f64"), 7,
                    ARGS("f64[7] {2, 4, 2, 2, 1, 0.5, 2}", "f64[7] {1, 1, 0.5, -0.5, 1, 1, -1}"),
                    "f64[7] {1.6449340668482264, 1.0823232337111381, 4.934802200544679, "
                    "8.934802200544679, inf, nan, inf}",
                    2e-15);
  EXPECT_MLIR_CLOSE(binary_text("polygamma", "f64"), 5,
                    ARGS("f64[5] {0, 1, 2, 3, 1.5}", "f64[5] {1, 1, 1, 1, 1}"),
                    "f64[5] {-0.5772156649015329, 1.6449340668482264, -2.4041138063191885, "
                    "6.493939402266829, nan}",
                    2e-14);
}

/* From mpmath. */
Test(special, zeta_and_polygamma_of_negative_numbers) {
  EXPECT_MLIR_CLOSE(
      binary_text("zeta", "f64"), 5,
      ARGS("f64[5] {2, 3, 4, 3, 2.5}", "f64[5] {-9.5, -10.25, -1000.125, -20.5, -7.5}"),
      "f64[5] {9.769687445030232, -62.00823601074355, 4098.500387426304, 0.0011331449598188984, "
      "nan}",
      4e-15);
  EXPECT_MLIR_CLOSE(binary_text("polygamma", "f64"), 3,
                    ARGS("f64[3] {1, 2, 5}", "f64[3] {-12.75, -8.5, -100.25}"),
                    "f64[3] {19.663772856722737, -0.012307845807709338, 492231.26711055357}",
                    2e-14);
}

Test(special, next_after) {
  EXPECT_MLIR_CLOSE(
      binary_text("next_after", "f16"), 7,
      ARGS("f16[7] {2048, 2048, -2048, 0, inf, 3, nan}", "f16[7] {inf, 0, 0, -1, 0, 3, 1}"),
      "f16[7] {2050, 2047, -2047, -6e-8, 65504, 3, nan}", 0);
}
