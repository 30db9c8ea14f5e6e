/* Builds arithmetic: folds what is known, and spells out what the processor lacks. No rule here
 * changes a float's rounding. */
#include "interp/fast/codegen/processor.h"

static ssa_value if_possible(ssa *f, ssa_instruction made) {
  return has_encoding(f, &made) ? ssa_pure(f, made) : 0;
}

static uint64_t as_unsigned(ssa_type type, int64_t number) {
  return type.width == 4 ? (uint32_t)number : (uint64_t)number;
}

static bool is_commutative(ssa_op op) {
  return op == SSA_ADD || op == SSA_MULTIPLY || (op >= SSA_AND && op <= SSA_XOR) ||
         (op >= SSA_MIN_SIGNED && op <= SSA_MAX_UNSIGNED) || op == SSA_FLOAT_ADD ||
         op == SSA_FLOAT_MULTIPLY || op == SSA_FLOAT_MINIMUM || op == SSA_FLOAT_MAXIMUM;
}

static ssa_value fold(ssa *f, ssa_op op, ssa_type type, int64_t a, int64_t b) {
  uint64_t x = as_unsigned(type, a), y = as_unsigned(type, b), by = y % (8u * type.width), bits;
  switch (op) {
  case SSA_ADD: bits = x + y; break;
  case SSA_SUBTRACT: bits = x - y; break;
  case SSA_MULTIPLY: bits = x * y; break;
  case SSA_AND: bits = x & y; break;
  case SSA_OR: bits = x | y; break;
  case SSA_XOR: bits = x ^ y; break;
  case SSA_SHIFT_LEFT: bits = x << by; break;
  case SSA_SHIFT_RIGHT: bits = x >> by; break;
  case SSA_SHIFT_SIGNED: bits = (uint64_t)(a >> by); break;
  case SSA_MIN_SIGNED: bits = a < b ? x : y; break;
  case SSA_MAX_SIGNED: bits = a > b ? x : y; break;
  case SSA_MIN_UNSIGNED: bits = x < y ? x : y; break;
  case SSA_MAX_UNSIGNED: bits = x > y ? x : y; break;
  default: return 0;
  }
  return ssa_constant(f, type, (int64_t)bits);
}

/* The next pass of a loop waits for min(x, y) + b, if x is carried. Adding to both while they are
 * compared shortens that wait. */
static ssa_value add_before_choosing(ssa *f, ssa_value a, ssa_value b) {
  ssa_instruction chosen = *ssa_at(f, a);
  ssa_value x = chosen.in[0], y = chosen.in[1];
  if ((chosen.op != SSA_MIN_SIGNED && chosen.op != SSA_MAX_SIGNED) || chosen.type.bank != GENERAL ||
      ssa_at(f, y)->op == SSA_CONSTANT ||
      (ssa_at(f, x)->op != SSA_PHI && ssa_at(f, y)->op != SSA_PHI))
    return 0;
  ssa_value takes_x =
      chosen.op == SSA_MIN_SIGNED ? ssa_compare(f, IS_LESS, x, y) : ssa_compare(f, IS_LESS, y, x);
  x = ssa_binary(f, SSA_ADD, x, b);
  return ssa_select(f, takes_x, x, ssa_binary(f, SSA_ADD, y, b));
}

static ssa_value simplify_with_number(ssa *f, ssa_op op, ssa_value a, ssa_value b, int64_t number) {
  ssa_range range = ssa_at(f, a)->range;
  switch (op) {
  case SSA_ADD: return number ? add_before_choosing(f, a, b) : a;
  case SSA_SUBTRACT:
  case SSA_OR:
  case SSA_XOR:
  case SSA_SHIFT_LEFT:
  case SSA_SHIFT_RIGHT:
  case SSA_SHIFT_SIGNED: return number ? 0 : a;
  case SSA_AND: return number == -1 ? a : number ? 0 : b;
  case SSA_MULTIPLY:
    if (number <= 0 || number & (number - 1)) return number ? 0 : b;
    return ssa_with_number(f, SSA_SHIFT_LEFT, a, __builtin_ctzll((uint64_t)number));
  case SSA_MIN_SIGNED: return range.most <= number ? a : 0;
  case SSA_MAX_SIGNED: return range.least >= number ? a : 0;
  default: return 0;
  }
}

static ssa_value find_rotation(ssa *f, ssa_value a, ssa_value b) {
  const ssa_instruction *left = ssa_at(f, a), *right = ssa_at(f, b);
  int64_t up, down;
  if (left->op != SSA_SHIFT_LEFT || right->op != SSA_SHIFT_RIGHT || left->in[0] != right->in[0] ||
      !ssa_is_constant(f, left->in[1], &up) || !ssa_is_constant(f, right->in[1], &down) ||
      up + down != 8 * left->type.width)
    return 0;
  return if_possible(f, (ssa_instruction){.op = SSA_ROTATE_LEFT,
                                          .type = left->type,
                                          .in = {left->in[0], left->in[1]}});
}

static ssa_value high_half(ssa *f, ssa_op op, ssa_value a, ssa_value b) {
  ssa_op extend = op == SSA_HIGH_SIGNED ? SSA_EXTEND_SIGNED : SSA_EXTEND_UNSIGNED;
  ssa_value wide = ssa_convert(f, extend, SSA_WORD, a);
  wide = ssa_binary(f, SSA_MULTIPLY, wide, ssa_convert(f, extend, SSA_WORD, b));
  return ssa_convert(f, SSA_NARROW, SSA_INT, ssa_with_number(f, SSA_SHIFT_RIGHT, wide, 32));
}

/* The two orders of comparing differ only for NaNs and zeros. */
static ssa_value float_extreme(ssa *f, bool is_maximum, ssa_value a, ssa_value b) {
  ssa_op pick = is_maximum ? SSA_FLOAT_GREATER : SSA_FLOAT_LESSER;
  ssa_type type = ssa_type_of(f, a);
  int64_t bits, infinity = type.width == 4 ? 0x7f800000 : INT64_C(0x7ff) << 52;
  ssa_value picked = ssa_binary(f, pick, b, a);
  if (ssa_is_constant(f, b, &bits)) {
    int64_t size = bits & (type.width == 4 ? INT32_MAX : INT64_MAX);
    if (size && size <= infinity) return picked;
    if (!bits && is_maximum) return ssa_binary(f, SSA_FLOAT_ADD, picked, b);
  }
  ssa_value ordered =
      ssa_binary(f, is_maximum ? SSA_AND : SSA_OR, picked, ssa_binary(f, pick, a, b));
  ssa_value nan = ssa_binary(f, SSA_FLOAT_ADD, a, b);
  return ssa_select(f, ssa_compare(f, FLOAT_IS_UNORDERED, a, b), nan, ordered);
}

static ssa_value spell_out(ssa *f, ssa_op op, ssa_value a, ssa_value b) {
  switch (op) {
  case SSA_MIN_SIGNED: return ssa_select(f, ssa_compare(f, IS_LESS, a, b), a, b);
  case SSA_MAX_SIGNED: return ssa_select(f, ssa_compare(f, IS_LESS, a, b), b, a);
  case SSA_MIN_UNSIGNED: return ssa_select(f, ssa_compare(f, IS_BELOW, a, b), a, b);
  case SSA_MAX_UNSIGNED: return ssa_select(f, ssa_compare(f, IS_BELOW, a, b), b, a);
  case SSA_FLOAT_MINIMUM:
  case SSA_FLOAT_MAXIMUM: return float_extreme(f, op == SSA_FLOAT_MAXIMUM, a, b);
  case SSA_HIGH_SIGNED:
  case SSA_HIGH_UNSIGNED:
    return ssa_same_type(ssa_type_of(f, a), SSA_INT) ? high_half(f, op, a, b) : 0;
  default: return 0;
  }
}

ssa_value ssa_binary(ssa *f, ssa_op op, ssa_value a, ssa_value b) {
  if (!a || !b) return 0;
  ssa_type type = ssa_type_of(f, a);
  int64_t x, y;
  bool knows_a = ssa_is_constant(f, a, &x), knows_b = ssa_is_constant(f, b, &y);
  if (knows_a && !knows_b && is_commutative(op)) return ssa_binary(f, op, b, a);
  ssa_value made = knows_a && knows_b ? fold(f, op, type, x, y) : 0;
  if (!made && knows_b) made = simplify_with_number(f, op, a, b, y);
  if (!made && op == SSA_OR && !(made = find_rotation(f, a, b))) made = find_rotation(f, b, a);
  if (!made) made = if_possible(f, (ssa_instruction){.op = op, .type = type, .in = {a, b}});
  return made ? made : spell_out(f, op, a, b);
}

ssa_value ssa_with_number(ssa *f, ssa_op op, ssa_value a, int64_t b) {
  return ssa_binary(f, op, a, ssa_constant(f, ssa_type_of(f, a), b));
}

ssa_value ssa_unary(ssa *f, ssa_op op, ssa_value a) {
  return a ? if_possible(f, (ssa_instruction){.op = op, .type = ssa_type_of(f, a), .in = {a}}) : 0;
}

ssa_value ssa_convert(ssa *f, ssa_op op, ssa_type type, ssa_value a) {
  if (!a) return 0;
  const ssa_instruction *source = ssa_at(f, a);
  if (op <= SSA_FLOAT_RESIZE && ssa_same_type(source->type, type)) return a;
  if (op <= SSA_SPLAT && source->op == SSA_CONSTANT)
    return ssa_constant(f, type,
                        op == SSA_EXTEND_UNSIGNED ? (uint32_t)source->number : source->number);
  bool was_extended = source->op == SSA_EXTEND_SIGNED || source->op == SSA_EXTEND_UNSIGNED;
  if ((op == SSA_NARROW && was_extended) || (op == SSA_TRANSFER && source->op == SSA_TRANSFER))
    return source->in[0];
  return if_possible(f, (ssa_instruction){.op = op, .type = type, .in = {a}});
}

ssa_value ssa_multiply_add(ssa *f, ssa_value a, ssa_value b, ssa_value c) {
  ssa_instruction made = {.op = SSA_MULTIPLY_ADD, .type = ssa_type_of(f, a), .in = {a, b, c}};
  return a && b && c ? if_possible(f, made) : 0;
}

static ssa_value truth_constant(ssa *f, ssa_type type, bool holds) {
  return ssa_constant(f, type, type.bank == GENERAL ? holds : -holds);
}

/* 1 or 0 if the operands' ranges decide a comparison of integers; otherwise -1. */
static int decide(ssa_condition condition, ssa_range a, ssa_range b) {
  bool are_known = a.least == a.most && b.least == b.most;
  if (condition == IS_EQUAL || condition == IS_UNEQUAL) {
    if (!are_known && a.most >= b.least && b.most >= a.least) return -1;
    return (a.least == b.least) == (condition == IS_EQUAL);
  }
  if (condition >= IS_BELOW && (a.least < 0 || b.least < 0)) return -1;
  bool is_strict = condition == IS_LESS || condition == IS_BELOW;
  if (is_strict ? a.most < b.least : a.most <= b.least) return 1;
  return (is_strict ? a.least >= b.most : a.least > b.most) ? 0 : -1;
}

ssa_value ssa_compare(ssa *f, ssa_condition condition, ssa_value a, ssa_value b) {
  if (!a || !b) return 0;
  ssa_type type = ssa_type_of(f, a), result = type.bank == GENERAL ? SSA_INT : type;
  if (condition < FLOAT_IS_EQUAL) {
    int known = decide(condition, ssa_at(f, a)->range, ssa_at(f, b)->range);
    if (known >= 0) return truth_constant(f, result, known);
  }
  ssa_value made = if_possible(
      f,
      (ssa_instruction){.op = SSA_COMPARE, .condition = condition, .type = result, .in = {a, b}});
  if (made) return made;
  int64_t sign = type.width == 4 ? INT32_MIN : INT64_MIN;
  switch (condition) {
  case IS_UNEQUAL: return ssa_not(f, ssa_compare(f, IS_EQUAL, a, b));
  case IS_AT_MOST: return ssa_not(f, ssa_compare(f, IS_LESS, b, a));
  case IS_NOT_ABOVE: return ssa_not(f, ssa_compare(f, IS_BELOW, b, a));
  case FLOAT_IS_UNEQUAL: return ssa_not(f, ssa_compare(f, FLOAT_IS_EQUAL, a, b));
  case IS_BELOW:
    a = ssa_with_number(f, SSA_XOR, a, sign);
    return ssa_compare(f, IS_LESS, a, ssa_with_number(f, SSA_XOR, b, sign));
  default: return 0;
  }
}

ssa_value ssa_not(ssa *f, ssa_value truth) {
  return ssa_binary(f, SSA_XOR, truth, truth_constant(f, ssa_type_of(f, truth), true));
}

ssa_value ssa_truth_as(ssa *f, ssa_type type, ssa_value truth) {
  ssa_type from = ssa_type_of(f, truth), narrow = {VECTORS, 4, type.lanes};
  if (!truth || (from.bank == GENERAL && type.bank == GENERAL)) return truth;
  if (type.bank == GENERAL) {
    truth = ssa_convert(f, SSA_TRANSFER, ssa_with_width(SSA_INT, from.width), truth);
    return ssa_with_number(f, SSA_AND, ssa_convert(f, SSA_NARROW, SSA_INT, truth), 1);
  }
  if (from.bank == VECTORS)
    return ssa_convert(f, from.width < type.width ? SSA_EXTEND_SIGNED : SSA_NARROW, type, truth);
  narrow.lanes = 1;
  truth = ssa_binary(f, SSA_SUBTRACT, ssa_constant(f, SSA_INT, 0), truth);
  truth = ssa_truth_as(f, ssa_with_width(narrow, type.width),
                       ssa_convert(f, SSA_TRANSFER, narrow, truth));
  return ssa_convert(f, SSA_SPLAT, type, truth);
}

void ssa_test(ssa *f, ssa_value truth, ssa_instruction *user) {
  truth = ssa_truth_as(f, SSA_INT, truth);
  ssa_value zero = ssa_constant(f, SSA_INT, 0);
  const ssa_instruction *source = ssa_at(f, truth);
  bool compares = source->op == SSA_COMPARE;
  user->condition = compares ? source->condition : IS_UNEQUAL;
  user->in[0] = compares ? source->in[0] : truth;
  user->in[1] = compares ? source->in[1] : zero;
}

ssa_value ssa_select(ssa *f, ssa_value truth, ssa_value a, ssa_value b) {
  int64_t known;
  if (!truth || !a || !b) return 0;
  if (ssa_is_constant(f, truth, &known)) return known ? a : b;
  if (a == b) return a;
  ssa_type type = ssa_type_of(f, a);
  if (type.bank == VECTORS) {
    truth = ssa_truth_as(f, type, truth);
    return ssa_pure(f, (ssa_instruction){.op = SSA_BLEND, .type = type, .in = {truth, a, b}});
  }
  ssa_instruction made = {.op = SSA_CHOOSE, .type = type, .in = {0, 0, a, b}};
  ssa_test(f, truth, &made);
  return ssa_pure(f, made);
}
