/* Integer division. A constant divisor becomes a multiplication, after Granlund and Montgomery. */
#include "interp/fast/codegen/arithmetic.h"

__extension__ typedef unsigned __int128 wide;

static int ceiling_log(uint64_t divisor) { return 64 - __builtin_clzll(divisor - 1); }

/* The divisor is at least 2, here and below. */
static ssa_value unsigned_by_constant(ssa *f, ssa_value a, uint64_t divisor) {
  int bits = 8 * ssa_type_of(f, a).width, log = ceiling_log(divisor);
  if (!(divisor & (divisor - 1))) return ssa_with_number(f, SSA_SHIFT_RIGHT, a, log);
  uint64_t factor = (uint64_t)(((((wide)1 << log) - divisor) << bits) / divisor + 1);
  ssa_value high = ssa_with_number(f, SSA_HIGH_UNSIGNED, a, (int64_t)factor);
  ssa_value half = ssa_with_number(f, SSA_SHIFT_RIGHT, ssa_binary(f, SSA_SUBTRACT, a, high), 1);
  return ssa_with_number(f, SSA_SHIFT_RIGHT, ssa_binary(f, SSA_ADD, half, high), log - 1);
}

static ssa_value signed_by_constant(ssa *f, ssa_value a, uint64_t divisor) {
  int bits = 8 * ssa_type_of(f, a).width, log = ceiling_log(divisor);
  ssa_value sign = ssa_with_number(f, SSA_SHIFT_SIGNED, a, bits - 1);
  if (!(divisor & (divisor - 1))) {
    ssa_value bias = ssa_with_number(f, SSA_SHIFT_RIGHT, log == 1 ? a : sign, bits - log);
    return ssa_with_number(f, SSA_SHIFT_SIGNED, ssa_binary(f, SSA_ADD, a, bias), log);
  }
  uint64_t factor = (uint64_t)(((wide)1 << (bits + log - 1)) / divisor + 1);
  ssa_value high =
      ssa_binary(f, SSA_ADD, a, ssa_with_number(f, SSA_HIGH_SIGNED, a, (int64_t)factor));
  return ssa_binary(f, SSA_SUBTRACT, ssa_with_number(f, SSA_SHIFT_SIGNED, high, log - 1), sign);
}

static ssa_value by_constant(ssa *f, bool is_signed, ssa_value a, int64_t divisor) {
  ssa_type type = ssa_type_of(f, a);
  uint64_t size = is_signed && divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
  if (type.width == 4) size = (uint32_t)size;
  if (!size) return ssa_constant(f, type, -1);
  if (size > 1) a = (is_signed ? signed_by_constant : unsigned_by_constant)(f, a, size);
  return is_signed && divisor < 0 ? ssa_binary(f, SSA_SUBTRACT, ssa_constant(f, type, 0), a) : a;
}

/* Dividing by 0 or -1 could trap, so those divide by 1 and mend the result. */
static ssa_value by_variable(ssa *f, bool is_signed, ssa_value a, ssa_value b) {
  ssa_type type = ssa_type_of(f, a);
  ssa_value one = ssa_constant(f, type, 1);
  ssa_value is_zero = ssa_compare(f, IS_EQUAL, b, ssa_constant(f, type, 0));
  ssa_value is_awkward =
      is_signed ? ssa_compare(f, IS_NOT_ABOVE, ssa_binary(f, SSA_ADD, b, one), one) : is_zero;
  ssa_value quotient = ssa_binary(f, is_signed ? SSA_DIVIDE_SIGNED : SSA_DIVIDE_UNSIGNED, a,
                                  ssa_select(f, is_awkward, one, b));
  ssa_value mended = ssa_constant(f, type, -1);
  if (is_signed) mended = ssa_select(f, is_zero, mended, ssa_binary(f, SSA_MULTIPLY, a, mended));
  return ssa_select(f, is_awkward, mended, quotient);
}

ssa_value integer_division(ssa *f, opcode code, bool is_signed, ssa_value a, ssa_value b) {
  int64_t divisor;
  ssa_value quotient = ssa_is_constant(f, b, &divisor) ? by_constant(f, is_signed, a, divisor)
                                                       : by_variable(f, is_signed, a, b);
  if (code == OP_DIVIDE) return quotient;
  return ssa_binary(f, SSA_SUBTRACT, a, ssa_binary(f, SSA_MULTIPLY, quotient, b));
}
