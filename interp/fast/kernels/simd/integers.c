/* Integer and pred arithmetic. `1u *` keeps narrow unsigned values from promotion to int. */
#include "interp/fast/kernels/simd/tile_rows.h"

#define ANY_SIGN(X, I, B, S, bits)                                                                 \
  BINARY(X, ADD, I, a + b)                                                                         \
  BINARY_BOTH_WAYS(X, SUBTRACT, I, a - b)                                                          \
  BINARY(X, MULTIPLY, I, 1u * a * b)                                                               \
  UNARY(X, NEGATE, I, 0u - a)                                                                      \
  UNARY(X, NOT, I, ~a)                                                                             \
  BINARY(X, AND, B, a &b)                                                                          \
  BINARY(X, OR, B, a | b)                                                                          \
  BINARY(X, XOR, B, a ^ b)                                                                         \
  BINARY(X, SHIFT_LEFT, I, (1u * a << (b & (bits - 1))) & (b < bits ? (I)-1 : 0))                  \
  BINARY(X, SHIFT_RIGHT_LOGICAL, I, (a >> (b & (bits - 1))) & (b < bits ? (I)-1 : 0))              \
  BINARY(X, SHIFT_RIGHT_ARITHMETIC, I, (S)a >> (b < bits ? b : bits - 1))                          \
  UNARY(X, POPCNT, I, __builtin_popcountll(a))                                                     \
  UNARY(X, COUNT_LEADING_ZEROS, I, a ? __builtin_clzll(a) - (64 - bits) : bits)

#define ORDERED(X, T)                                                                              \
  BINARY(X, MAXIMUM, T, a > b ? a : b)                                                             \
  BINARY(X, MINIMUM, T, a < b ? a : b)                                                             \
  FORM(X, CLAMP, T, 3, 5, (a > b ? a : b) < c ? (a > b ? a : b) : c)

/* Doubles divide 32-bit integers exactly, and have vector instructions for it. */
#define QUOTIENT_s32(a, b) ((s32)((f64)(a) / (b)))
#define QUOTIENT_s8 QUOTIENT_s32
#define QUOTIENT_s16 QUOTIENT_s32
#define QUOTIENT_s64(a, b) ((a) / (b))

/* Dividing by 0 or -1 could trap, so those divide by 1 and mend the result. */
#define SAFE_QUOTIENT(S, U) ((U)QUOTIENT_##S(a, (S)((U)b + 1u * (b == 0) + 2u * (b == -1))))

#define BY_SIGN(X, S, U)                                                                           \
  ORDERED(X, S)                                                                                    \
  ORDERED(X, U)                                                                                    \
  UNARY(X, ABS, S, a < 0 ? 0u - (U)a : (U)a)                                                       \
  UNARY(X, SIGN, S, (a > 0) - (a < 0))                                                             \
  BINARY(X, DIVIDE, S, (SAFE_QUOTIENT(S, U) * (b == -1 ? (U)-1 : 1u)) | (b ? 0 : (U)-1))           \
  BINARY(X, REMAINDER, S, ((U)a - 1u * SAFE_QUOTIENT(S, U) * (U)b) & (b == -1 ? 0 : (U)-1))        \
  BINARY(X, DIVIDE, U, b ? a / b : (U)-1)                                                          \
  BINARY(X, REMAINDER, U, b ? a % b : a)

#define FUNNEL(X, I, bits)                                                                         \
  PAIR_FORM(X, SHIFT_LEFT, SHIFT_RIGHT_LOGICAL, I, 6,                                              \
            ((a << (b & (bits - 1))) & (b < bits ? (I)-1 : 0)) |                                   \
                ((a >> (c & (bits - 1))) & (c < bits ? (I)-1 : 0)))

#define ROWS(X)                                                                                    \
  ANY_SIGN(X, i32, b32, s32, 32)                                                                   \
  BY_SIGN(X, s32, u32)                                                                             \
  ANY_SIGN(X, i64, b64, s64, 64)                                                                   \
  BY_SIGN(X, s64, u64)                                                                             \
  ANY_SIGN(X, i8, b8, s8, 8)                                                                       \
  BY_SIGN(X, s8, u8)                                                                               \
  ANY_SIGN(X, i16, b16, s16, 16)                                                                   \
  BY_SIGN(X, s16, u16)                                                                             \
  FUNNEL(X, i32, 32)                                                                               \
  FUNNEL(X, i64, 64)                                                                               \
  UNARY(X, NOT, pred, a ^ 1)                                                                       \
  BINARY(X, MAXIMUM, pred, a | b)                                                                  \
  BINARY(X, MINIMUM, pred, a &b)

ROWS(TILE_FUNCTION)
const tile_row PER_ISA(integer_rows)[] = {ROWS(TILE_ROW){0}};
