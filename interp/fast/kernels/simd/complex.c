/* The commonest complex ops. As in the reference, products are the textbook's, made in f64. */
#include "interp/fast/kernels/simd/parts.h"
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

/* Given the plain expression, GCC 12 fuses its products in vector code, whatever it is told. */
TILE_SIGNATURE(multiply_c128) {
  for (int64_t done = 0, bytes = count * (int64_t)sizeof(c128); done < bytes;
       done += VECTOR_BYTES) {
    part lanes = part_of(lesser(VECTOR_BYTES, bytes - done));
    vector_f64 a = (vector_f64)load_part((const char *)as + done, lanes);
    vector_f64 b = (vector_f64)load_part((const char *)bs + done, lanes);
    vector_f64 crossed = __builtin_shufflevector(a, a, PAIRS_f64(BOTH_IMAGINARY)) *
                         __builtin_shufflevector(b, b, PAIRS_f64(SWAPPED));
    vector_f64 product = __builtin_shufflevector(a, a, PAIRS_f64(BOTH_REAL)) * b +
                         crossed * (vector_f64){PAIRS_f64(MINUS_PLUS)};
    if (bytes - done >= VECTOR_BYTES)
      *(vector_f64 *)((char *)out + done) = product;
    else
      store_part((char *)out + done, lanes, (vector_u32)product);
  }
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
  FORM(X, DIVIDE, C, 2, 0, (c128)a / (c128)b)                                                      \
  UNARY(X, NEGATE, C, -a)                                                                          \
  MIXED(X, REAL, 1, F, C, __real__ a)                                                              \
  MIXED(X, IMAG, 1, F, C, __imag__ a)                                                              \
  MIXED(X, ABS, 1, F, C, size_of_##C(a))                                                           \
  MIXED(X, COMPLEX, 2, C, F, OF_PARTS(F, a, b))                                                    \
  MIXED(X, CONVERT, 1, C, F, OF_PARTS(F, a, 0))

#define ROWS(X)                                                                                    \
  COMPLEX(X, c64, f32)                                                                             \
  COMPLEX(X, c128, f64)                                                                            \
  FORM(X, MULTIPLY, c64, 2, 0, product_of_c64(a, b))                                               \
  X(widen_c64, OP_CONVERT, 0, 0, 1, c128, c64, c64, a)                                             \
  X(narrow_c128, OP_CONVERT, 0, 0, 1, c64, c128, c128, a)

ROWS(TILE_FUNCTION)
const tile_row PER_ISA(complex_rows)[] = {
    {multiply_c128, TYPES_c128, TYPES_c128, OP_MULTIPLY, 0, 0, 4}, ROWS(TILE_ROW){0}};
