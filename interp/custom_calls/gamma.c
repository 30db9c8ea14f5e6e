/* JAX's targets for the logarithm of the gamma function, and for its derivative. */
#include "interp/custom_calls/builtins.h"
#include "interp/reference/arrays.h"

#include <math.h>

static double digamma(double x) {
  /* B(2k) / 2k, for the Bernoulli numbers B. */
  static const double series[] = {1. / 12,  -1. / 120,     1. / 252, -1. / 240,
                                  1. / 132, -691. / 32760, 1. / 12};
  enum { SERIES_HOLDS_FROM = 10 };
  double sum = 0;
  if (x == 0) return -1 / x;
  if (x < 0) {
    if (x == floor(x)) return NAN;
    sum = -M_PI / tan(M_PI * (x - nearbyint(x)));
    x = 1 - x;
  }
  while (x < SERIES_HOLDS_FROM) sum -= 1 / x++;
  double tail = 0;
  for (size_t k = COUNT_OF(series); k-- > 0;) tail = (tail + series[k]) / (x * x);
  return sum + (log(x) - 0.5 / x - tail);
}

static void check(const hlo_op *op) {
  builtin_require(op,
                  op->operand_count == 1 && type_is(op->shape->type, KIND_FLOAT) &&
                      shape_compatible(operand_shape(op, 0), op->shape),
                  "an array of floats, and gives one like it");
}

static hlo_literal *apply(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  hlo_literal *result = literal_new(&operands[0]->shape);
  for (int64_t i = 0, count = shape_element_count(&result->shape); i < count; i++) {
    run_spend(run, 16);
    double x = literal_get(operands[0], i).f;
    literal_set(
        result, i,
        (scalar){.f = op_target(op) == TARGET_LGAMMA ? lgamma_r(x, &(int){0}) : digamma(x)});
  }
  return result;
}

const builtin_target gamma_target = {check, apply};
