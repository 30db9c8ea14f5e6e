/* Interval arithmetic for the integer ops. */
#include "builder/inference/cell.h"

#include "interp/reference/reference.h"

static const interval unlimited = {-WIDE_LIMIT, WIDE_LIMIT};

static wide power_of_two(wide exponent) { return (wide)1 << (int)exponent; }
static wide largest_magnitude(interval a) { return wide_max(-a.lower, a.upper); }

static int bit_length(wide value) {
  int length = 0;
  while (value >> length) length++;
  return length;
}

/* For a function that is monotonic in each argument. */
static interval at_corners(wide (*function)(wide, wide), interval a, interval b) {
  interval range = interval_of(function(a.lower, b.lower));
  range = interval_hull(range, interval_of(function(a.lower, b.upper)));
  range = interval_hull(range, interval_of(function(a.upper, b.lower)));
  return interval_hull(range, interval_of(function(a.upper, b.upper)));
}

static wide quotient(wide a, wide b) { return a / b; }
static wide shifted_right(wide a, wide b) { return a >> (int)b; }

static wide raised(wide base, wide exponent) {
  interval result = interval_of(1);
  if (base <= 1) return exponent ? base : 1;
  for (; exponent > 0 && result.upper < WIDE_LIMIT; exponent--)
    result = interval_multiply(result, interval_of(base));
  return result.upper;
}

static const interval nothing = {WIDE_LIMIT, -WIDE_LIMIT};

static interval divide_range(hlo_type type, interval a, interval b) {
  interval range = nothing;
  if (interval_has(b, 0))
    range = interval_of(type_is(type, KIND_SIGNED) ? -1 : type_range(type).upper);
  if (b.upper > 0)
    range =
        interval_hull(range, at_corners(quotient, a, (interval){wide_max(b.lower, 1), b.upper}));
  if (b.lower < 0)
    range =
        interval_hull(range, at_corners(quotient, a, (interval){b.lower, wide_min(b.upper, -1)}));
  return range;
}

static interval remainder_range(interval a, interval b) {
  if (b.lower == b.upper && b.lower && a.lower / b.lower == a.upper / b.lower)
    return (interval){a.lower % b.lower, a.upper % b.lower};
  wide most = interval_has(b, 0) ? WIDE_LIMIT : largest_magnitude(b) - 1;
  return (interval){wide_max(wide_min(a.lower, 0), -most), wide_min(wide_max(a.upper, 0), most)};
}

static interval bitwise_range(opcode code, interval a, interval b) {
  interval both = interval_hull(a, b);
  wide top = power_of_two(bit_length(wide_max(both.upper, -both.lower - 1)));
  interval range = {both.lower < 0 ? -top : 0, top - 1};
  if (code == OP_AND) {
    range.upper = both.upper;
    if (a.lower >= 0) range = interval_meet(range, (interval){0, a.upper});
    if (b.lower >= 0) range = interval_meet(range, (interval){0, b.upper});
  } else if (code == OP_OR) {
    range.lower = both.lower >= 0 ? wide_max(a.lower, b.lower) : both.lower;
    if (a.upper < 0 || b.upper < 0) range.upper = -1;
  }
  return range;
}

static interval shift_range(opcode code, hlo_type type, interval a, interval amount) {
  int bits = type_table[type].bits;
  /* An amount that is negative, or too large, shifts every bit out. */
  if (amount.lower < 0) amount = (interval){amount.upper < 0 ? bits : 0, bits};
  amount = (interval){wide_min(amount.lower, bits), wide_min(amount.upper, bits)};
  if (code == OP_SHIFT_LEFT)
    return interval_multiply(a, (interval){power_of_two(amount.lower), power_of_two(amount.upper)});
  if (code == OP_SHIFT_RIGHT_ARITHMETIC)
    return a.upper < power_of_two(bits - 1) ? at_corners(shifted_right, a, amount) : unlimited;
  return at_corners(shifted_right, a.lower < 0 ? (interval){0, power_of_two(bits) - 1} : a, amount);
}

static interval by_rule(opcode code, hlo_type type, interval a, interval b) {
  int bits = type_table[type].bits;
  switch (code) {
  case OP_ABS: return (interval){wide_max(0, wide_max(a.lower, -a.upper)), largest_magnitude(a)};
  case OP_SIGN:
    return (interval){wide_max(-1, wide_min(a.lower, 1)), wide_max(-1, wide_min(a.upper, 1))};
  case OP_DIVIDE: return divide_range(type, a, b);
  case OP_REMAINDER: return remainder_range(a, b);
  case OP_AND:
  case OP_OR:
  case OP_XOR: return bitwise_range(code, a, b);
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT_ARITHMETIC:
  case OP_SHIFT_RIGHT_LOGICAL: return shift_range(code, type, a, b);
  case OP_POWER: return a.lower >= 0 && b.lower >= 0 ? at_corners(raised, a, b) : unlimited;
  case OP_POPCNT: return (interval){!interval_has(a, 0), a.lower < 0 ? bits : bit_length(a.upper)};
  case OP_COUNT_LEADING_ZEROS:
    if (a.lower < 0) return (interval){0, a.upper < 0 ? 0 : bits};
    return (interval){bits - bit_length(a.upper), bits - bit_length(a.lower)};
  default: return unlimited;
  }
}

/* Exact, for ops whose rules are coarse, where the operands have few values. */
static interval by_enumeration(opcode code, hlo_type type, interval a, interval b) {
  hlo_shape shape = shape_scalar(type);
  hlo_op operand = {.shape = &shape}, op = op_blank(code);
  op.shape = &shape;
  op.operands = (hlo_op *[]){&operand, &operand};
  op.operand_count = (size_t)op_table[code].arity;
  interval range = nothing;
  for (wide x = a.lower; x <= a.upper; x++)
    for (wide y = b.lower; y <= b.upper; y++) {
      scalar value = reference_scalar(&op, (scalar[]){{.u = (uint64_t)x}, {.u = (uint64_t)y}});
      range = interval_hull(range, cell_of_scalar(type, value).range);
    }
  return range;
}

interval integer_range(opcode code, hlo_type type, interval a, interval b) {
  enum { FEW_VALUES = 64 };
  if (code == OP_ADD) return interval_add(a, b);
  if (code == OP_SUBTRACT) return interval_subtract(a, b);
  if (code == OP_MULTIPLY) return interval_multiply(a, b);
  if (op_table[code].arity == 1) b = interval_of(0);
  wide a_count = a.upper - a.lower + 1, b_count = b.upper - b.lower + 1;
  bool few = a_count <= FEW_VALUES && b_count <= FEW_VALUES / a_count;
  return few && code != OP_DIVIDE ? by_enumeration(code, type, a, b) : by_rule(code, type, a, b);
}
