/* Complex functions. C's own follow the usual branch cuts, and are used wherever there is one. */
#include "interp/reference/scalar_math.h"

/* Past this, exp(x) - 1 is exp(x), and log(1 + z) loses nothing to the addition. */
#define FAR_FROM_ZERO 40.0

static double complex times_i(double complex z) { return complex_from(-cimag(z), creal(z)); }
static bool has_infinity(double complex z) { return isinf(creal(z)) || isinf(cimag(z)); }
static bool has_nan(double complex z) { return isnan(creal(z)) || isnan(cimag(z)); }

static double complex plus_real(double complex z, double x) {
  return complex_from(creal(z) + x, cimag(z));
}

static double complex exp_minus_one(double complex z) {
  double x = creal(z), y = cimag(z);
  if (y == 0) return complex_from(expm1(x), y);
  if (isinf(y)) return complex_from(NAN, NAN);
  if (!(fabs(x) < FAR_FROM_ZERO)) return plus_real(cexp(z), -1);
  double half_sine = sin(y / 2);
  return complex_from(expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y));
}

static double complex tangent(double complex z) {
  return isinf(creal(z)) && cimag(z) == 0 ? complex_from(NAN, NAN) : ctan(z);
}

/* 2x + x^2 + y^2, which cancels near the circle |1 + z| = 1, so rounding errors are carried. */
static double squared_distance_less_one(double x, double y) {
  double terms[] = {x * x, y * y}, sum = 2 * x;
  double error = fma(x, x, -terms[0]) + fma(y, y, -terms[1]);
  for (int i = 0; i < 2; i++) {
    double next = sum + terms[i], added = next - sum;
    error += (sum - (next - added)) + (terms[i] - added);
    sum = next;
  }
  return sum + error;
}

static double complex log_plus_one(double complex z) {
  double x = creal(z), y = cimag(z);
  /* From -2 to -0.5, adding 1 is exact. */
  if (!(x > -0.5 && x < FAR_FROM_ZERO && fabs(y) < FAR_FROM_ZERO)) return clog(plus_real(z, 1));
  return complex_from(log1p(squared_distance_less_one(x, y)) / 2, atan2(y, 1 + x));
}

static double complex two_to_the(double complex z) {
  if (cimag(z) == 0) return complex_from(exp2(creal(z)), cimag(z));
  return cexp(complex_from(creal(z) * M_LN2, cimag(z) * M_LN2));
}

static double complex binary_log(double complex z) {
  double complex natural = clog(z);
  return complex_from(cimag(z) == 0 ? log2(fabs(creal(z))) : creal(natural) / M_LN2,
                      cimag(natural) / M_LN2);
}

static double complex logistic(double complex z) {
  if (creal(z) >= 0) return 1 / plus_real(cexp(-z), 1);
  double complex power = cexp(z);
  return power / plus_real(power, 1);
}

static double complex unit(double complex z) {
  if (has_nan(z)) return complex_from(NAN, NAN);
  if (z == 0) return z;
  if (has_infinity(z)) return complex_from(creal(z) / INFINITY, cimag(z) / INFINITY);
  double largest = fmax(fabs(creal(z)), fabs(cimag(z)));
  double x = creal(z) / largest, y = cimag(z) / largest, length = hypot(x, y);
  return complex_from(x / length, y / length);
}

static double complex reciprocal_root(double complex z) {
  if (z == 0) return complex_from(INFINITY, NAN);
  if (has_infinity(z)) return complex_from(0, copysign(0, -cimag(z)));
  double complex root = csqrt(z);
  double length = cabs(root);
  return complex_from(creal(root) / length / length, -cimag(root) / length / length);
}

static double complex cube_root(double complex z) {
  double length = cabs(z), angle = carg(z) / 3;
  length = isinf(length) ? 2 * cbrt(hypot(creal(z) / 8, cimag(z) / 8)) : cbrt(length);
  return complex_from(length * cos(angle), angle == 0 ? angle : length * sin(angle));
}

static double complex power(double complex base, double complex exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (cimag(exponent) == 0 && cimag(base) == 0 && creal(base) >= 0 &&
      (base != 0 || creal(exponent) > 0))
    return pow(creal(base), creal(exponent));
  return cexp(complex_product(exponent, clog(base)));
}

/* atan2(y, x) = -i log((x + iy) / sqrt(x^2 + y^2)) */
static double complex angle_of(double complex y, double complex x) {
  if (cimag(x) == 0 && cimag(y) == 0) return atan2(creal(y), creal(x));
  double scale = fmax(fmax(fabs(creal(x)), fabs(cimag(x))), fmax(fabs(creal(y)), fabs(cimag(y))));
  if (isnormal(scale)) {
    x *= ldexp(1, -ilogb(scale));
    y *= ldexp(1, -ilogb(scale));
  }
  return -times_i(clog((x + times_i(y)) / csqrt(complex_product(x, x) + complex_product(y, y))));
}

double complex complex_arithmetic(opcode code, double complex a, double complex b) {
  switch (code) {
#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, mlir_name, real, on_complex, ...) \
  case OP_##id: {                                                                                  \
    return on_complex;                                                                             \
  }
#include "hlo/ops.def"
  default: return a;
  }
}
