/* Integer and pred arithmetic. `1u *` keeps narrow unsigned values from promotion to int. */
#include "interp/fast/kernels/simd/tile_rows.h"

#define SHIFTED(I, bits, shift, by) ((1u * a shift((by) & (bits - 1))) & ((by) < bits ? (I)-1 : 0))

#define ANY_SIGN(X, I, B, S, bits)                                                                 \
  BINARY(X, ADD, I, a + b)                                                                         \
  BINARY_BOTH_WAYS(X, SUBTRACT, I, a - b)                                                          \
  BINARY(X, MULTIPLY, I, 1u * a * b)                                                               \
  UNARY(X, NEGATE, I, 0u - a)                                                                      \
  UNARY(X, NOT, I, ~a)                                                                             \
  BINARY(X, AND, B, a &b)                                                                          \
  BINARY(X, OR, B, a | b)                                                                          \
  BINARY(X, XOR, B, a ^ b)                                                                         \
  BINARY(X, SHIFT_LEFT, I, SHIFTED(I, bits, <<, b))                                                \
  BINARY(X, SHIFT_RIGHT_LOGICAL, I, SHIFTED(I, bits, >>, b))                                       \
  BINARY(X, SHIFT_RIGHT_ARITHMETIC, I, (S)a >> (b < bits ? b : bits - 1))                          \
  UNARY(X, POPCNT, I, __builtin_popcountll(a))                                                     \
  UNARY(X, COUNT_LEADING_ZEROS, I, a ? __builtin_clzll(a) - (64 - bits) : bits)

#define ORDERED(X, T)                                                                              \
  BINARY(X, MAXIMUM, T, a > b ? a : b)                                                             \
  BINARY(X, MINIMUM, T, a < b ? a : b)                                                             \
  FORM(X, CLAMP, T, 3, 5, (a > b ? a : b) < c ? (a > b ? a : b) : c)

/* Doubles have vector instructions, and a scalar's reciprocal is found once. It is a little too
 * large: enough to lift an exact quotient over any rounding, and too little to carry another up to
 * the next integer, which is at least one part in 2^32 away. */
#define BY_RECIPROCAL(a, b) ((f64)(a) * ((1 + 0x1p-40) / (b)))
#define QUOTIENT_s32(a, b) ((s32)BY_RECIPROCAL(a, b))
#define QUOTIENT_s8 QUOTIENT_s32
#define QUOTIENT_s16 QUOTIENT_s32
#define QUOTIENT_s64(a, b) ((a) / (b))
#define QUOTIENT_u8 QUOTIENT_s32
#define QUOTIENT_u16 QUOTIENT_s32
#define QUOTIENT_u32(a, b) ((u32)BY_RECIPROCAL(a, b))
#define QUOTIENT_u64 QUOTIENT_s64

/* Dividing by 0 or -1 could trap, so those divide by 1 and mend the result. */
#define SAFE_QUOTIENT(S, U) ((U)QUOTIENT_##S(a, (S)((U)b + 1u * (b == 0) + 2u * (b == -1))))

#define BY_SIGN(X, S, U)                                                                           \
  ORDERED(X, S)                                                                                    \
  ORDERED(X, U)                                                                                    \
  UNARY(X, ABS, S, a < 0 ? 0u - (U)a : (U)a)                                                       \
  UNARY(X, SIGN, S, (a > 0) - (a < 0))                                                             \
  BINARY(X, DIVIDE, S, (SAFE_QUOTIENT(S, U) * (b == -1 ? (U)-1 : 1u)) | (b ? 0 : (U)-1))           \
  BINARY(X, REMAINDER, S, ((U)a - 1u * SAFE_QUOTIENT(S, U) * (U)b) & (b == -1 ? 0 : (U)-1))        \
  BINARY(X, DIVIDE, U, (U)QUOTIENT_##U(a, b + (b == 0)) | (b ? 0 : (U)-1))                         \
  BINARY(X, REMAINDER, U, a - 1u * QUOTIENT_##U(a, b + (b == 0)) * b)

/* The steps of hashes, random numbers and index arithmetic. */
#define PAIRS(X, I, bits)                                                                          \
  PAIR_FORM(X, SHIFT_LEFT, SHIFT_RIGHT_LOGICAL, I, 6,                                              \
            SHIFTED(I, bits, <<, b) | SHIFTED(I, bits, >>, c))                                     \
  PAIR_FORM(X, SHIFT_LEFT, XOR, I, 2, (a << (b & (bits - 1)) | a >> (-b & (bits - 1))) ^ c)        \
  PAIR_FORM(X, SHIFT_RIGHT_LOGICAL, XOR, I, 2, SHIFTED(I, bits, >>, b) ^ c)                        \
  PAIR_FORM(X, SHIFT_RIGHT_LOGICAL, OR, I, 6, SHIFTED(I, bits, >>, b) | c)                         \
  PAIR_FORM(X, ADD, ADD, I, 2, a + b + c)                                                          \
  PAIR_FORM(X, ADD, ADD, I, 6, a + b + c)                                                          \
  PAIR_FORM(X, MULTIPLY, ADD, I, 2, (a * b) + c)                                                   \
  PAIR_FORM(X, MULTIPLY, ADD, I, 6, (a * b) + c)

#define ROWS(X)                                                                                    \
  ANY_SIGN(X, i32, b32, s32, 32)                                                                   \
  BY_SIGN(X, s32, u32)                                                                             \
  ANY_SIGN(X, i64, b64, s64, 64)                                                                   \
  BY_SIGN(X, s64, u64)                                                                             \
  ANY_SIGN(X, i8, b8, s8, 8)                                                                       \
  BY_SIGN(X, s8, u8)                                                                               \
  ANY_SIGN(X, i16, b16, s16, 16)                                                                   \
  BY_SIGN(X, s16, u16)                                                                             \
  PAIRS(X, i32, 32)                                                                                \
  PAIRS(X, i64, 64)                                                                                \
  UNARY(X, NOT, pred, a ^ 1)                                                                       \
  BINARY(X, MAXIMUM, pred, a | b)                                                                  \
  BINARY(X, MINIMUM, pred, a &b)

ROWS(TILE_FUNCTION)

__extension__ typedef unsigned __int128 u128;

/* Many 64-bit integers are divided by one as Granlund and Montgomery do, with a multiplication. */
ALWAYS_INLINE void divide_longs(bool is_signed, bool keeps_rest, u64 *out, const u64 *in,
                                u64 divisor, int64_t count) {
  u64 divisor_sign = is_signed ? (u64)((s64)divisor >> 63) : 0;
  u64 size = (divisor ^ divisor_sign) - divisor_sign;
  int log = 64 - __builtin_clzll(size - 1);
  u64 factor = (u64)(((((u128)1 << log) - size) << 64) / size + 1);
  for (int64_t i = 0; i < count; i++) {
    u64 sign = is_signed ? (u64)((s64)in[i] >> 63) : 0, a = (in[i] ^ sign) - sign;
    u64 high = (u64)((u128)a * factor >> 64), quotient = (high + ((a - high) >> 1)) >> (log - 1);
    sign ^= keeps_rest ? 0 : divisor_sign;
    out[i] = ((keeps_rest ? a - quotient * size : quotient) ^ sign) - sign;
  }
}

/* Most of them are small, and then divide as s32 does. Returns false, and does nothing, if not. */
ALWAYS_INLINE bool divide_as_s32(bool is_signed, bool keeps_rest, u64 *out, const u64 *in,
                                 u64 divisor, int64_t count) {
  u64 bias = is_signed ? (u64)1 << 31 : 0, bits = divisor + bias;
  _Pragma("omp simd reduction(|:bits)") for (int64_t i = 0; i < count; i++) bits |= in[i] + bias;
  if (bits >> (is_signed ? 32 : 31)) return false;
  s32 by = (s32)divisor;
  EACH_LANE for (int64_t i = 0; i < count; i++) {
    s32 a = (s32)in[i], quotient = QUOTIENT_s32(a, by);
    out[i] = (u64)(s64)(keeps_rest ? a - quotient * by : quotient);
  }
  return true;
}

#define BY_SCALAR(code, T)                                                                         \
  TILE_SIGNATURE(code##_##T##_by_scalar) {                                                         \
    u64 divisor = *(const u64 *)bs;                                                                \
    if (count < 8 || divisor + 1 <= 2)                                                             \
      code##_##T##_2(self, out, as, bs, cs, count);                                                \
    else if (!divide_as_s32(TYPES_##T == TYPES_s64, OP_##code == OP_REMAINDER, out, as, divisor,   \
                            count))                                                                \
      divide_longs(TYPES_##T == TYPES_s64, OP_##code == OP_REMAINDER, out, as, divisor, count);    \
  }
#define BY_SCALAR_ROW(code, T) {code##_##T##_by_scalar, TYPES_##T, TYPES_##T, OP_##code, 0, 2, 16},
#define BY_SCALAR_ROWS(X) X(DIVIDE, s64) X(DIVIDE, u64) X(REMAINDER, s64) X(REMAINDER, u64)
BY_SCALAR_ROWS(BY_SCALAR)

/* The first row that matches is taken. */
const tile_row PER_ISA(integer_rows)[] = {BY_SCALAR_ROWS(BY_SCALAR_ROW) ROWS(TILE_ROW){0}};
