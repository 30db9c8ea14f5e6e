/* Arithmetic on single elements that several static ops share. */
#ifndef INTERP_REFERENCE_SCALAR_MATH_H
#define INTERP_REFERENCE_SCALAR_MATH_H

#include "hlo/op_table.h"

#include <complex.h>
#include <math.h>

/* Unlike `real + imaginary * I`, this keeps infinities and the signs of zeros. */
static inline double complex complex_from(double real, double imaginary) {
  return __builtin_complex(real, imaginary);
}

/* XLA's product: the textbook one, without C's recovery of infinities from NaNs. */
static inline double complex complex_product(double complex a, double complex b) {
  return complex_from(creal(a) * creal(b) - cimag(a) * cimag(b),
                      creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* Adds `term` to a sum that is kept as its rounded value and what that has lost (Knuth's two-sum).
 * Any number of terms then round about as one does. */
static inline void add_exactly(double *sum, double *lost, double term) {
  double rounded = *sum + term, taken = rounded - *sum;
  double rest = (*sum - (rounded - taken)) + (term - taken) + *lost;
  bool counts = islessgreater(rest, 0) && isfinite(rounded + rest);
  *sum = counts ? rounded + rest : rounded;
  *lost = counts ? rest - (*sum - rounded) : 0;
}

/* The same for each part. */
static inline void add_complex_exactly(double complex *sum, double complex *lost,
                                       double complex term) {
  add_exactly((double *)sum, (double *)lost, creal(term));
  add_exactly((double *)sum + 1, (double *)lost + 1, cimag(term));
}

/* Whether double precision is no more than the type's own, and so leaves no room for long sums. */
static inline bool type_is_double(hlo_type type) { return type == HLO_F64 || type == HLO_C128; }

/* Any element-wise op from complex numbers to a complex number; a unary one ignores `b`. */
double complex complex_arithmetic(opcode code, double complex a, double complex b);

/* -1, 0 or 1, with floats in their total order: -NaN < -inf < -0 < 0 < inf < NaN. */
int scalar_total_order(hlo_type type, scalar a, scalar b);

/* The high half of a 128-bit product. */
static inline uint64_t high_product(uint64_t a, uint64_t b) {
  uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
  uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
  return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
}

#endif
