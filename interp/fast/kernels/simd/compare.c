/* Compare and select. tiles.c turns GT and GE round, and selects by the element's size alone. */
#include "interp/fast/kernels/simd/tile_rows.h"

#define COMPARE_FORM(X, direction, order, T, scalars, ...)                                         \
  X(direction##_##order##_##T##_##scalars, OP_COMPARE, COMPARE_##direction + order, scalars, 2,    \
    pred, T, T, __VA_ARGS__)

#define EQUALITY(X, T)                                                                             \
  COMPARE_FORM(X, EQ, 0, T, 0, a == b)                                                             \
  COMPARE_FORM(X, EQ, 0, T, 2, a == b)                                                             \
  COMPARE_FORM(X, NE, 0, T, 0, a != b)                                                             \
  COMPARE_FORM(X, NE, 0, T, 2, a != b)

#define ORDER(X, T)                                                                                \
  COMPARE_FORM(X, LT, 0, T, 0, a < b)                                                              \
  COMPARE_FORM(X, LT, 0, T, 1, a < b)                                                              \
  COMPARE_FORM(X, LT, 0, T, 2, a < b)                                                              \
  COMPARE_FORM(X, LE, 0, T, 0, a <= b)                                                             \
  COMPARE_FORM(X, LE, 0, T, 1, a <= b)                                                             \
  COMPARE_FORM(X, LE, 0, T, 2, a <= b)

/* The total order is that of the bits as a sign and a magnitude. */
#define RANK(S, max, x) ((S)(x) < 0 ? (S)(x) ^ max : (S)(x))
#define TOTAL_ORDER(X, F, S, max)                                                                  \
  COMPARE_FORM(X, LT, VARIANT_TOTAL_ORDER, F, 0,                                                   \
               RANK(S, max, bits_of_##F(a)) < RANK(S, max, bits_of_##F(b)))                        \
  COMPARE_FORM(X, LE, VARIANT_TOTAL_ORDER, F, 0,                                                   \
               RANK(S, max, bits_of_##F(a)) <= RANK(S, max, bits_of_##F(b)))

/* In the weak order, NaNs are equal to each other and above all else. */
#define WEAK_ORDER(X, F)                                                                           \
  COMPARE_FORM(X, EQ, VARIANT_WEAK_ORDER, F, 0, (a == b) | ((a != a) & (b != b)))                  \
  COMPARE_FORM(X, NE, VARIANT_WEAK_ORDER, F, 0, (a != b) & ((a == a) | (b == b)))                  \
  COMPARE_FORM(X, LT, VARIANT_WEAK_ORDER, F, 0, !(a >= b) & (a == a))                              \
  COMPARE_FORM(X, LE, VARIANT_WEAK_ORDER, F, 0, (a <= b) | (b != b))

#define SELECT_FORM(X, U, scalars)                                                                 \
  X(SELECT_##U##_##scalars, OP_SELECT, 0, scalars, 3, U, pred, U, c ^ ((b ^ c) & (a ? (U)-1 : 0)))

#define INTEGERS(X, B, S, U)                                                                       \
  EQUALITY(X, B)                                                                                   \
  ORDER(X, S)                                                                                      \
  ORDER(X, U)                                                                                      \
  SELECT_FORM(X, U, 0) SELECT_FORM(X, U, 2) SELECT_FORM(X, U, 4) SELECT_FORM(X, U, 6)

#define ROWS(X)                                                                                    \
  EQUALITY(X, f32)                                                                                 \
  ORDER(X, f32)                                                                                    \
  TOTAL_ORDER(X, f32, s32, INT32_MAX)                                                              \
  WEAK_ORDER(X, f32)                                                                               \
  WEAK_ORDER(X, f64)                                                                               \
  EQUALITY(X, f64)                                                                                 \
  ORDER(X, f64)                                                                                    \
  TOTAL_ORDER(X, f64, s64, INT64_MAX)                                                              \
  INTEGERS(X, b32, s32, u32)                                                                       \
  INTEGERS(X, b64, s64, u64)                                                                       \
  INTEGERS(X, b8, s8, u8)                                                                          \
  INTEGERS(X, b16, s16, u16)

ROWS(TILE_FUNCTION)
const tile_row PER_ISA(compare_rows)[] = {ROWS(TILE_ROW){0}};
