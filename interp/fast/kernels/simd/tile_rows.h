/* A file of tile kernels is a list of rows, each with an expression of the elements a, b and c. It
 * is expanded once with TILE_FUNCTION for X, and once with TILE_ROW. */
#ifndef INTERP_FAST_KERNELS_SIMD_TILE_ROWS_H
#define INTERP_FAST_KERNELS_SIMD_TILE_ROWS_H

#include "interp/fast/kernels/simd/simd.h"

#define TILE_SIGNATURE(name)                                                                       \
  static void name(const tile_kernel *self __attribute__((unused)), void *out, const void *as,     \
                   const void *bs __attribute__((unused)), const void *cs __attribute__((unused)), \
                   int64_t count)

/* `First` is the type of a, and `In` that of b and c. */
#define TILE_FUNCTION(name, code, variant, scalars, arity, Out, First, In, ...)                    \
  TILE_SIGNATURE(name) {                                                                           \
    const First first_a = (scalars)&1 ? *(const First *)as : 0;                                    \
    const In first_b = (scalars)&2 ? *(const In *)bs : 0;                                          \
    const In first_c = (scalars)&4 ? *(const In *)cs : 0;                                          \
    EACH_LANE for (int64_t i = 0; i < count; i++) {                                                \
      First a = (scalars)&1 ? first_a : ((const First *)as)[i];                                    \
      In b = arity < 2 || (scalars)&2 ? first_b : ((const In *)bs)[i];                             \
      In c = arity < 3 || (scalars)&4 ? first_c : ((const In *)cs)[i];                             \
      (void)b, (void)c;                                                                            \
      ((Out *)out)[i] = (Out)(__VA_ARGS__);                                                        \
    }                                                                                              \
  }

#define TILE_COST(code, In)                                                                        \
  ((sizeof(In) + 3) / 4 *                                                                          \
   (code == OP_DIVIDE || code == OP_SQRT || code == OP_RSQRT ? 4                                   \
    : code == OP_REMAINDER                                   ? 20                                  \
                                                             : 1))

#define TILE_ROW(name, code, variant, scalars, arity, Out, First, In, ...)                         \
  {name, TYPES_##In, TYPES_##Out, code, variant, scalars, TILE_COST(code, In)},

/* One form of an op whose operands and result have one type. */
#define FORM(X, code, T, arity, scalars, ...)                                                      \
  X(code##_##T##_##scalars, OP_##code, 0, scalars, arity, T, T, T, __VA_ARGS__)

#define UNARY(X, code, T, ...) FORM(X, code, T, 1, 0, __VA_ARGS__)

/* With no scalar, or a scalar b. tiles.c swaps operands or repeats scalars for other forms. */
#define BINARY(X, code, T, ...)                                                                    \
  FORM(X, code, T, 2, 0, __VA_ARGS__) FORM(X, code, T, 2, 2, __VA_ARGS__)

#define BINARY_BOTH_WAYS(X, code, T, ...)                                                          \
  BINARY(X, code, T, __VA_ARGS__) FORM(X, code, T, 2, 1, __VA_ARGS__)

/* (a FIRST b) SECOND c */
#define PAIR_FORM(X, first, second, T, scalars, ...)                                               \
  X(first##_##second##_##T##_##scalars, OP_##first, VARIANT_PAIR + OP_##second, scalars, 3, T, T,  \
    T, __VA_ARGS__)

#endif
