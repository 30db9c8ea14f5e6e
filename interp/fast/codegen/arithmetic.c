#include "interp/fast/codegen/arithmetic.h"

#include <math.h>
#include <string.h>

static bool is_float(hlo_type type) { return type == HLO_F32 || type == HLO_F64; }
static bool is_integer(hlo_type type) {
  return type_is(type, KINDS_INTEGER) && type_table[type].bits >= 8;
}
static bool is_signed(hlo_type type) { return type_is(type, KIND_SIGNED); }

ssa_type part_type(hlo_type type, int lanes) {
  return (ssa_type){lanes > 1 || is_float(type_real_of(type)) ? VECTORS : GENERAL,
                    part_size(type) == 8 ? 8 : 4, (uint8_t)lanes};
}

number number_constant(ssa *f, hlo_type type, const void *element) {
  number made = {type, {0}};
  size_t size = (size_t)part_size(type);
  for (int p = 0; p < type_parts(type); p++) {
    int64_t bits = 0;
    memcpy(&bits, (const char *)element + (size_t)p * size, size);
    if (is_integer(type)) bits = scalar_load(type, element, 0).s;
    made.part[p] = ssa_constant(f, part_type(type, 1), bits);
  }
  return made;
}

number number_unknown(ssa *f, hlo_type type, int lanes) {
  ssa_value v = ssa_pure(f, (ssa_instruction){.op = SSA_UNKNOWN, .type = part_type(type, lanes)});
  return (number){type, {v, type_parts(type) > 1 ? v : 0}};
}

number number_load(ssa *f, hlo_type type, int lanes, ssa_place from) {
  number loaded = {type, {0}};
  ssa_type each = part_type(type, lanes);
  for (int p = 0; p < type_parts(type); p++, from.offset++)
    loaded.part[p] = ssa_load(f, each, from, is_signed(type) && is_integer(type));
  if (type == HLO_PRED && lanes > 1)
    loaded.part[0] = ssa_binary(f, SSA_SUBTRACT, ssa_constant(f, each, 0), loaded.part[0]);
  return loaded;
}

/* 0 or 1, in integers of 32 bits. */
static ssa_value truth_as_integer(ssa *f, ssa_value truth) {
  int lanes = ssa_type_of(f, truth).lanes;
  truth = ssa_truth_as(f, part_type(HLO_PRED, lanes), truth);
  return lanes > 1 ? ssa_with_number(f, SSA_SHIFT_RIGHT, truth, 31) : truth;
}

void number_store(ssa *f, ssa_place to, number value) {
  if (value.type == HLO_PRED) value.part[0] = truth_as_integer(f, value.part[0]);
  for (int p = 0; p < type_parts(value.type); p++, to.offset++) ssa_store(f, to, value.part[p]);
}

number number_splat(ssa *f, number value, int lanes) {
  ssa_value v = value.part[0];
  if (value.type == HLO_PRED)
    v = ssa_truth_as(f, part_type(HLO_PRED, lanes), ssa_truth_as(f, SSA_INT, v));
  else
    v = ssa_convert(
        f, SSA_SPLAT, part_type(value.type, lanes),
        ssa_convert(f, SSA_TRANSFER, (ssa_type){VECTORS, ssa_type_of(f, v).width, 1}, v));
  return (number){value.type, {v}};
}

number number_select(ssa *f, ssa_value truth, number a, number b) {
  if (a.type == HLO_PRED) b.part[0] = ssa_truth_as(f, ssa_type_of(f, a.part[0]), b.part[0]);
  for (int p = 0; p < type_parts(a.type); p++)
    a.part[p] = ssa_select(f, truth, a.part[p], b.part[p]);
  return a;
}

static ssa_value like(ssa *f, ssa_value v, int64_t bits) {
  return ssa_constant(f, ssa_type_of(f, v), bits);
}

static ssa_value float_like(ssa *f, ssa_value v, double value) {
  int64_t bits = 0;
  scalar_store(ssa_type_of(f, v).width == 4 ? HLO_F32 : HLO_F64, &bits, 0, (scalar){.f = value});
  return like(f, v, bits);
}

static int64_t greatest(const ssa *f, ssa_value v) {
  return ssa_type_of(f, v).width == 4 ? INT32_MAX : INT64_MAX;
}

static ssa_value resized(ssa *f, ssa_value v, bool keeps_sign, int width) {
  ssa_op op = width == 4 ? SSA_NARROW : keeps_sign ? SSA_EXTEND_SIGNED : SSA_EXTEND_UNSIGNED;
  return ssa_convert(f, op, ssa_with_width(ssa_type_of(f, v), width), v);
}

ssa_value number_as_index(ssa *f, number value) {
  if (value.type == HLO_PRED)
    value.part[0] = truth_as_integer(f, value.part[0]);
  else if (!is_integer(value.type))
    fail(HLO_UNSUPPORTED, "an index of a rare type");
  ssa_value word = resized(f, value.part[0], is_signed(value.type), 8);
  return value.type == HLO_U64 ? ssa_with_number(f, SSA_MIN_UNSIGNED, word, INT64_MAX) : word;
}

/* Extends the lowest bits. */
static ssa_value wrapped(ssa *f, ssa_value v, int bits, bool keeps_sign) {
  if (bits >= 32) return v;
  if (!keeps_sign) return ssa_with_number(f, SSA_AND, v, (1 << bits) - 1);
  v = ssa_with_number(f, SSA_SHIFT_LEFT, v, 32 - bits);
  return ssa_with_number(f, SSA_SHIFT_SIGNED, v, 32 - bits);
}

static ssa_value shifted(ssa *f, opcode code, int bits, ssa_value a, ssa_value by) {
  if (code == OP_SHIFT_RIGHT_ARITHMETIC)
    return ssa_binary(f, SSA_SHIFT_SIGNED, wrapped(f, a, bits, true),
                      ssa_with_number(f, SSA_MIN_UNSIGNED, by, bits - 1));
  ssa_value moved = code == OP_SHIFT_LEFT
                        ? ssa_binary(f, SSA_SHIFT_LEFT, a, by)
                        : ssa_binary(f, SSA_SHIFT_RIGHT, wrapped(f, a, bits, false), by);
  return ssa_select(f, ssa_compare(f, IS_BELOW, by, like(f, by, bits)), moved, like(f, a, 0));
}

/* The result is yet to be wrapped. */
static ssa_value on_integers(ssa *f, opcode code, hlo_type type, ssa_value a, ssa_value b) {
  bool has_sign = is_signed(type);
  switch (code) {
  case OP_ADD: return ssa_binary(f, SSA_ADD, a, b);
  case OP_SUBTRACT: return ssa_binary(f, SSA_SUBTRACT, a, b);
  case OP_MULTIPLY: return ssa_binary(f, SSA_MULTIPLY, a, b);
  case OP_DIVIDE:
  case OP_REMAINDER: return integer_division(f, code, has_sign, a, b);
  case OP_AND: return ssa_binary(f, SSA_AND, a, b);
  case OP_OR: return ssa_binary(f, SSA_OR, a, b);
  case OP_XOR: return ssa_binary(f, SSA_XOR, a, b);
  case OP_NOT: return ssa_with_number(f, SSA_XOR, a, -1);
  case OP_NEGATE: return ssa_binary(f, SSA_SUBTRACT, like(f, a, 0), a);
  case OP_MINIMUM: return ssa_binary(f, has_sign ? SSA_MIN_SIGNED : SSA_MIN_UNSIGNED, a, b);
  case OP_MAXIMUM: return ssa_binary(f, has_sign ? SSA_MAX_SIGNED : SSA_MAX_UNSIGNED, a, b);
  case OP_ABS:
    return has_sign ? ssa_binary(f, SSA_MAX_SIGNED, a, on_integers(f, OP_NEGATE, type, a, 0)) : a;
  case OP_SIGN:
    if (!has_sign) return ssa_with_number(f, SSA_MIN_UNSIGNED, a, 1);
    return ssa_with_number(f, SSA_MIN_SIGNED, ssa_with_number(f, SSA_MAX_SIGNED, a, -1), 1);
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT_LOGICAL:
  case OP_SHIFT_RIGHT_ARITHMETIC: return shifted(f, code, type_table[type].bits, a, b);
  default: return 0;
  }
}

static ssa_value on_truths(ssa *f, opcode code, ssa_value a, ssa_value b) {
  if (code == OP_NOT) return ssa_not(f, a);
  if (ssa_at(f, a)->op == SSA_CONSTANT)
    a = ssa_truth_as(f, ssa_type_of(f, b), a);
  else if (ssa_type_of(f, b).bank == GENERAL && ssa_at(f, b)->op != SSA_CONSTANT)
    a = ssa_truth_as(f, SSA_INT, a);
  b = ssa_truth_as(f, ssa_type_of(f, a), b);
  if (code == OP_AND || code == OP_MINIMUM || code == OP_MULTIPLY)
    return ssa_binary(f, SSA_AND, a, b);
  if (code == OP_OR || code == OP_MAXIMUM || code == OP_ADD) return ssa_binary(f, SSA_OR, a, b);
  return code == OP_XOR ? ssa_binary(f, SSA_XOR, a, b) : 0;
}

static ssa_value on_floats(ssa *f, opcode code, ssa_value a, ssa_value b) {
  int64_t size_bits = greatest(f, a);
  switch (code) {
  case OP_ADD: return ssa_binary(f, SSA_FLOAT_ADD, a, b);
  case OP_SUBTRACT: return ssa_binary(f, SSA_FLOAT_SUBTRACT, a, b);
  case OP_MULTIPLY: return ssa_binary(f, SSA_FLOAT_MULTIPLY, a, b);
  case OP_DIVIDE: return ssa_binary(f, SSA_FLOAT_DIVIDE, a, b);
  case OP_MINIMUM: return ssa_binary(f, SSA_FLOAT_MINIMUM, a, b);
  case OP_MAXIMUM: return ssa_binary(f, SSA_FLOAT_MAXIMUM, a, b);
  case OP_NEGATE: return ssa_with_number(f, SSA_XOR, a, ~size_bits);
  case OP_ABS: return ssa_with_number(f, SSA_AND, a, size_bits);
  case OP_SQRT: return ssa_unary(f, SSA_SQUARE_ROOT, a);
  case OP_RSQRT: return on_floats(f, OP_DIVIDE, float_like(f, a, 1), on_floats(f, OP_SQRT, a, 0));
  case OP_FLOOR: return ssa_unary(f, SSA_ROUND_DOWN, a);
  case OP_CEIL: return ssa_unary(f, SSA_ROUND_UP, a);
  case OP_ROUND_NEAREST_EVEN: return ssa_unary(f, SSA_ROUND_EVEN, a);
  case OP_ROUND_NEAREST_AFZ:
    /* Adding just under a half carries nothing that is nearer to zero past an integer. */
    b = ssa_with_number(f, SSA_SUBTRACT, float_like(f, a, 0.5), 1);
    b = ssa_binary(f, SSA_OR, ssa_with_number(f, SSA_AND, a, ~size_bits), b);
    return ssa_unary(f, SSA_ROUND_TO_ZERO, ssa_binary(f, SSA_FLOAT_ADD, a, b));
  case OP_SIGN:
    b = ssa_binary(f, SSA_OR, ssa_with_number(f, SSA_AND, a, ~size_bits), float_like(f, a, 1));
    return ssa_select(f, ssa_compare(f, FLOAT_IS_LESS, like(f, a, 0), on_floats(f, OP_ABS, a, 0)),
                      b, a);
  case OP_IS_FINITE:
    return ssa_compare(f, FLOAT_IS_LESS, on_floats(f, OP_ABS, a, 0), float_like(f, a, INFINITY));
  default: return 0;
  }
}

static ssa_value float_resized(ssa *f, ssa_value v, int width) {
  return ssa_convert(f, SSA_FLOAT_RESIZE, ssa_with_width(ssa_type_of(f, v), width), v);
}

/* The textbook's product, made in f64. */
static number complex_product(ssa *f, number a, number b) {
  ssa_value terms[2][2];
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      terms[i][j] = ssa_binary(f, SSA_FLOAT_MULTIPLY, float_resized(f, a.part[i], 8),
                               float_resized(f, b.part[j], 8));
  int width = part_size(a.type);
  a.part[0] = float_resized(f, ssa_binary(f, SSA_FLOAT_SUBTRACT, terms[0][0], terms[1][1]), width);
  a.part[1] = float_resized(f, ssa_binary(f, SSA_FLOAT_ADD, terms[0][1], terms[1][0]), width);
  return a;
}

static number on_complex(ssa *f, opcode code, number a, number b) {
  if (code == OP_REAL || code == OP_IMAG)
    return (number){type_real_of(a.type), {a.part[code == OP_IMAG]}};
  if (code == OP_MULTIPLY) return complex_product(f, a, b);
  bool is_by_parts = code == OP_ADD || code == OP_SUBTRACT || code == OP_NEGATE;
  for (int p = 0; p < 2; p++)
    a.part[p] = is_by_parts ? on_floats(f, code, a.part[p], b.part[p]) : 0;
  return a;
}

number number_combine(ssa *f, opcode code, number a, number b) {
  hlo_type type = a.type;
  ssa_value x = a.part[0], y = b.part[0], made = 0;
  if (!x) return a;
  if (type_is(type, KIND_COMPLEX)) return on_complex(f, code, a, b);
  if (code == OP_COMPLEX && is_float(type) && ssa_type_of(f, x).lanes == 1)
    return (number){type_complex_of(type), {x, y}};
  if (type == HLO_PRED) made = on_truths(f, code, x, y);
  if (is_float(type)) made = on_floats(f, code, x, y);
  if (is_integer(type))
    made = wrapped(f, on_integers(f, code, type, x, y), type_table[type].bits, is_signed(type));
  return (number){code == OP_IS_FINITE ? HLO_PRED : type, {made}};
}

/* The bits of a float, as an integer that is in the total order. */
static ssa_value rank_of(ssa *f, number value) {
  ssa_type type = ssa_type_of(f, value.part[0]);
  ssa_value bits = ssa_convert(
      f, SSA_TRANSFER, part_type(type.width == 4 ? HLO_S32 : HLO_S64, type.lanes), value.part[0]);
  ssa_value sign = ssa_with_number(f, SSA_SHIFT_SIGNED, bits, 8 * type.width - 1);
  return ssa_binary(f, SSA_XOR, bits, ssa_with_number(f, SSA_SHIFT_RIGHT, sign, 1));
}

/* NaNs are equal to each other, and above all else. */
static ssa_value in_weak_order(ssa *f, int64_t direction, ssa_value a, ssa_value b) {
  if (direction == COMPARE_LT) return ssa_not(f, in_weak_order(f, COMPARE_LE, b, a));
  if (direction == COMPARE_LE)
    return ssa_binary(f, SSA_OR, ssa_compare(f, FLOAT_IS_AT_MOST, a, b),
                      ssa_compare(f, FLOAT_IS_UNEQUAL, b, b));
  ssa_value are_equal = ssa_binary(f, SSA_AND, in_weak_order(f, COMPARE_LE, a, b),
                                   in_weak_order(f, COMPARE_LE, b, a));
  return direction == COMPARE_EQ ? are_equal : ssa_not(f, are_equal);
}

static ssa_value compared(ssa *f, int64_t direction, int64_t order, number a, number b) {
  /* By direction: for signed integers, unsigned ones and floats. */
  static const ssa_condition conditions[][3] = {
      [COMPARE_EQ] = {IS_EQUAL, IS_EQUAL, FLOAT_IS_EQUAL},
      [COMPARE_NE] = {IS_UNEQUAL, IS_UNEQUAL, FLOAT_IS_UNEQUAL},
      [COMPARE_LE] = {IS_AT_MOST, IS_NOT_ABOVE, FLOAT_IS_AT_MOST},
      [COMPARE_LT] = {IS_LESS, IS_BELOW, FLOAT_IS_LESS}};
  if (direction == COMPARE_GE || direction == COMPARE_GT)
    return compared(f, direction == COMPARE_GE ? COMPARE_LE : COMPARE_LT, order, b, a);
  const ssa_condition *row = conditions[direction];
  ssa_value x = a.part[0], y = b.part[0];
  if (is_integer(a.type)) return ssa_compare(f, row[!is_signed(a.type)], x, y);
  if (a.type == HLO_PRED && direction == COMPARE_NE) return on_truths(f, OP_XOR, x, y);
  if (a.type == HLO_PRED)
    return ssa_compare(f, row[1], truth_as_integer(f, x), truth_as_integer(f, y));
  if (!is_float(a.type) || (order == ORDER_TOTAL && direction <= COMPARE_NE)) return 0;
  if (order == ORDER_WEAK) return in_weak_order(f, direction, x, y);
  return order == ORDER_TOTAL ? ssa_compare(f, row[0], rank_of(f, a), rank_of(f, b))
                              : ssa_compare(f, row[2], x, y);
}

/* Saturates, and gives 0 for NaN. Shorter and unsigned types go by way of a longer one. */
static ssa_value float_to_integer(ssa *f, hlo_type to, ssa_value x) {
  ssa_type type = ssa_type_of(f, x);
  int bits = type_table[to].bits, width = bits == 64 || to == HLO_U32 ? 8 : 4;
  if (to == HLO_U64) return 0;
  if (type.lanes > 1 && width < type.width) width = type.width;
  if (type.lanes > 1) x = float_resized(f, x, width);
  ssa_value whole =
      ssa_convert(f, SSA_TO_INTEGER, part_type(width == 4 ? HLO_S32 : HLO_S64, type.lanes), x);
  ssa_value is_high =
      ssa_compare(f, FLOAT_IS_AT_MOST, float_like(f, x, ldexp(1, 8 * width - 1)), x);
  whole = ssa_select(f, is_high, like(f, whole, greatest(f, whole)), whole);
  whole = ssa_select(f, ssa_compare(f, FLOAT_IS_EQUAL, x, x), whole, like(f, whole, 0));
  whole = ssa_with_number(f, SSA_MAX_SIGNED, whole, type_lowest(to).s);
  whole = ssa_with_number(f, SSA_MIN_SIGNED, whole, type_highest(to).s);
  return resized(f, whole, true, bits == 64 ? 8 : 4);
}

static ssa_value integer_to_float(ssa *f, hlo_type to, number from) {
  ssa_value v = from.part[0];
  int lanes = ssa_type_of(f, v).lanes;
  if (from.type == HLO_U64) return 0;
  if (from.type == HLO_U32 || (lanes > 1 && to == HLO_F64))
    v = resized(f, v, is_signed(from.type), 8);
  return ssa_convert(f, SSA_TO_FLOAT, part_type(to, lanes), v);
}

static ssa_value converted(ssa *f, hlo_type to, number from) {
  ssa_value v = from.part[0];
  if (from.type == HLO_PRED && is_float(to)) {
    v = ssa_truth_as(f, part_type(to, ssa_type_of(f, v).lanes), v);
    return ssa_binary(f, SSA_AND, v, float_like(f, v, 1));
  }
  if (from.type == HLO_PRED) return converted(f, to, (number){HLO_S32, {truth_as_integer(f, v)}});
  if (to == HLO_PRED)
    return compared(f, COMPARE_NE, ORDER_DEFAULT, from, (number){from.type, {like(f, v, 0)}});
  if (is_float(from.type) && is_float(to)) return float_resized(f, v, part_size(to));
  if (is_float(from.type) && is_integer(to)) return float_to_integer(f, to, v);
  if (is_integer(from.type) && is_float(to)) return integer_to_float(f, to, from);
  if (!is_integer(from.type) || !is_integer(to)) return 0;
  v = resized(f, v, is_signed(from.type), part_type(to, 1).width);
  return wrapped(f, v, type_table[to].bits, is_signed(to));
}

number number_convert(ssa *f, opcode code, hlo_type to, number from) {
  ssa_value v = from.part[0];
  int lanes = ssa_type_of(f, v).lanes;
  if (to == from.type) return from;
  if (!v || (lanes > 1 && !type_has_lanes(to))) return (number){to, {0}};
  if (code == OP_CONVERT && type_real_of(to) == from.type) return (number){to, {v, like(f, v, 0)}};
  if (code == OP_CONVERT || (is_integer(to) && is_integer(from.type)))
    return (number){to, {converted(f, to, from)}};
  bool are_plain = type_size(to) >= 4 && type_size(to) == type_size(from.type) &&
                   type_has_lanes(to) && type_has_lanes(from.type);
  return (number){to, {are_plain ? ssa_convert(f, SSA_TRANSFER, part_type(to, lanes), v) : 0}};
}

static number single(ssa *f, const formula *how, hlo_type result, const number *in) {
  switch (how->code) {
  case OP_CONVERT:
  case OP_BITCAST_CONVERT: return number_convert(f, how->code, result, in[0]);
  case OP_SELECT: return number_select(f, in[0].part[0], in[1], in[2]);
  case OP_FMA:
    return (number){
        result,
        {is_float(result) ? ssa_multiply_add(f, in[0].part[0], in[1].part[0], in[2].part[0]) : 0}};
  case OP_CLAMP:
    return number_combine(f, OP_MINIMUM, number_combine(f, OP_MAXIMUM, in[0], in[1]), in[2]);
  case OP_COMPARE:
    return (number){HLO_PRED,
                    {compared(f, how->attributes->compare.direction, how->attributes->compare.order,
                              in[0], in[1])}};
  default: return number_combine(f, how->code, in[0], in[1]);
  }
}

static number either_shift(ssa *f, number a, number left, number right) {
  left = number_combine(f, OP_SHIFT_LEFT, a, left);
  return number_combine(f, OP_OR, left, number_combine(f, OP_SHIFT_RIGHT_LOGICAL, a, right));
}

number number_compute(ssa *f, const formula *how, hlo_type result, const number *in) {
  number back = in[1];
  switch (how->form) {
  case FORMULA_SINGLE: return single(f, how, result, in);
  case FORMULA_PAIR:
    return number_combine(f, how->then, number_combine(f, how->code, in[0], in[1]), in[2]);
  case FORMULA_SHIFTS: return either_shift(f, in[0], in[1], in[2]);
  case FORMULA_ROTATE:
    back.part[0] =
        ssa_binary(f, SSA_SUBTRACT, like(f, back.part[0], type_table[result].bits), back.part[0]);
    return number_combine(f, OP_XOR, either_shift(f, in[0], in[1], back), in[2]);
  default: return (number){result, {0}};
  }
}
