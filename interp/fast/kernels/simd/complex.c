/* The commonest complex ops. As in the reference, products are the textbook's, made in f64. */
#include "interp/fast/kernels/simd/tile_rows.h"

#include <math.h>

typedef float _Complex c64;
typedef double _Complex c128;
enum { TYPES_c64 = 1 << HLO_C64, TYPES_c128 = 1 << HLO_C128 };

#define RE(z) ((f64) __real__(z))
#define IM(z) ((f64) __imag__(z))
#define OF_PARTS(F, real, imaginary) __builtin_complex((F)(real), (F)(imaginary))

ALWAYS_INLINE c64 product_of_c64(c64 a, c64 b) {
  return OF_PARTS(f32, RE(a) * RE(b) - IM(a) * IM(b), RE(a) * IM(b) + IM(a) * RE(b));
}

/* GCC 12 fuses this pattern in vector code, whatever it is told; these products are not exact. */
ALWAYS_INLINE c128 product_of_c128(c128 a, c128 b) {
  volatile f64 terms[] = {RE(a) * RE(b), IM(a) * IM(b), RE(a) * IM(b), IM(a) * RE(b)};
  return OF_PARTS(f64, terms[0] - terms[1], terms[2] + terms[3]);
}

/* The squares of f32 parts cannot overflow. */
ALWAYS_INLINE f64 size_of_c64(c64 z) {
  bool is_infinite = (fabs(RE(z)) == INFINITY) | (fabs(IM(z)) == INFINITY);
  return is_infinite ? INFINITY : sqrt(RE(z) * RE(z) + IM(z) * IM(z));
}
ALWAYS_INLINE f64 size_of_c128(c128 z) { return hypot(RE(z), IM(z)); }

#define MIXED(X, code, arity, Out, In, ...)                                                        \
  X(code##_##In, OP_##code, 0, 0, arity, Out, In, In, __VA_ARGS__)

#define COMPLEX(X, C, F)                                                                           \
  FORM(X, ADD, C, 2, 0, a + b)                                                                     \
  FORM(X, SUBTRACT, C, 2, 0, a - b)                                                                \
  FORM(X, MULTIPLY, C, 2, 0, product_of_##C(a, b))                                                 \
  UNARY(X, NEGATE, C, -a)                                                                          \
  MIXED(X, REAL, 1, F, C, __real__ a)                                                              \
  MIXED(X, IMAG, 1, F, C, __imag__ a)                                                              \
  MIXED(X, ABS, 1, F, C, size_of_##C(a))                                                           \
  MIXED(X, COMPLEX, 2, C, F, OF_PARTS(F, a, b))                                                    \
  MIXED(X, CONVERT, 1, C, F, OF_PARTS(F, a, 0))

#define ROWS(X) COMPLEX(X, c64, f32) COMPLEX(X, c128, f64)

ROWS(TILE_FUNCTION)
const tile_row PER_ISA(complex_rows)[] = {ROWS(TILE_ROW){0}};
