#include "builder/inference/cell.h"

#include "interp/reference/reference.h"

#include <complex.h>
#include <math.h>
#include <string.h>

static wide wide_of(hlo_type type, scalar value) {
  return type_is(type, KIND_SIGNED) ? (wide)value.s : (wide)value.u;
}

interval type_range(hlo_type type) {
  return (interval){wide_of(type, type_lowest(type)), wide_of(type, type_highest(type))};
}

cell cell_of_range(interval range) {
  return (cell){.range = range, .is_constant = range.lower == range.upper};
}

cell cell_unknown(hlo_type type) {
  if (type_is(type, KINDS_BITS)) return cell_of_range(type_range(type));
  hlo_type real = type_real_of(type);
  return (cell){.low = type_lowest(real).f, .high = type_highest(real).f, .may_be_nan = true};
}

cell cell_of_scalar(hlo_type type, scalar value) {
  if (type_is(type, KINDS_BITS)) return cell_of_integer(wide_of(type, value));
  if (type_is(type, KIND_COMPLEX))
    return (cell){.low = creal(value.c), .high = cimag(value.c), .is_constant = true};
  return (cell){.low = value.f, .high = value.f, .is_constant = true, .may_be_nan = isnan(value.f)};
}

scalar cell_lower(hlo_type type, cell value) {
  if (type_is(type, KINDS_BITS)) return (scalar){.u = (uint64_t)value.range.lower};
  scalar number;
  memcpy(&number, (double[]){value.low, value.is_constant ? value.high : value.low}, sizeof number);
  return number;
}

scalar cell_upper(hlo_type type, cell value) {
  if (type_is(type, KINDS_BITS)) return (scalar){.u = (uint64_t)value.range.upper};
  if (!value.is_constant) value.low = value.high;
  return cell_lower(type, value);
}

static cell with_symbol(algebra *ring, symbol definition) {
  cell value = cell_of_range(definition.range);
  if (!value.is_constant) value.form = polynomial_symbol(ring, definition);
  return value;
}

cell cell_named(algebra *ring, cell value) {
  return value.form ? value : with_symbol(ring, (symbol){.range = value.range});
}

const polynomial *cell_form_modulo(algebra *ring, cell value) {
  return value.is_constant ? polynomial_constant(ring, value.range.lower) : value.form;
}

const polynomial *cell_form(algebra *ring, cell value) {
  if (!value.wraps) return cell_form_modulo(ring, value);
  /* The range tells apart the types that one form can wrap in. */
  return polynomial_symbol(
      ring, (symbol){value.range, value.form, value.form, SYMBOL_FUNCTION, .tag = OP_CONVERT});
}

cell cell_wrapped(algebra *ring, hlo_type type, interval range, const polynomial *form) {
  bool wraps = !interval_within(range, type_range(type));
  interval of_form = polynomial_range(ring, form);
  if (wraps && interval_within(of_form, type_range(type))) wraps = false;
  cell value = wraps ? cell_unknown(type) : cell_of_range(interval_meet(range, of_form));
  if (!value.is_constant) value.form = form;
  value.wraps = wraps && form;
  return value;
}

cell cell_restricted(algebra *ring, cell value, interval range) {
  if (interval_within(value.range, range)) return value;
  const polynomial *form = cell_form(ring, value);
  return with_symbol(
      ring, (symbol){interval_meet(value.range, range), form, form, .kind = SYMBOL_BETWEEN});
}

static cell join_floats(hlo_type type, cell a, cell b) {
  if (a.is_constant && b.is_constant && memcmp(&a.range, &b.range, 2 * sizeof a.low) == 0) return a;
  if (type_is(type, KIND_COMPLEX)) return cell_unknown(type);
  cell either = {.low = fmin(a.low, b.low), .high = fmax(a.high, b.high)};
  either.may_be_nan = a.may_be_nan || b.may_be_nan;
  return isnan(either.low) ? cell_unknown(type) : either;
}

cell cell_join(algebra *ring, hlo_type type, cell a, cell b) {
  if (!type_is(type, KINDS_BITS)) return join_floats(type, a, b);
  cell either = cell_of_range(interval_hull(a.range, b.range));
  if (a.form && a.form == b.form && a.wraps == b.wraps) {
    a.range = either.range;
    return a;
  }
  if (!ring || either.is_constant) return either;
  return with_symbol(
      ring, (symbol){either.range, cell_form(ring, a), cell_form(ring, b), .kind = SYMBOL_BETWEEN});
}

static interval difference(algebra *ring, cell a, cell b, const polynomial **form) {
  interval range = interval_subtract(a.range, b.range);
  *form =
      a.form || b.form ? polynomial_add(ring, cell_form(ring, a), -1, cell_form(ring, b)) : NULL;
  return interval_meet(range, polynomial_range(ring, *form));
}

interval cell_excess(algebra *ring, cell a, cell b) {
  const polynomial *form;
  return difference(ring, a, b, &form);
}

bool cell_same(algebra *ring, cell a, cell b) {
  return interval_within(cell_excess(ring, a, b), interval_of(0));
}

/* Whether it is 1 where some polynomial is positive, and else 0. */
static bool is_test(const algebra *ring, cell truth) {
  return !truth.wraps && polynomial_as_symbol(ring, truth.form).kind == SYMBOL_POSITIVE;
}

static bool exclude_each_other(algebra *ring, cell a, cell b) {
  if (!is_test(ring, a) || !is_test(ring, b)) return false;
  const polynomial *both = polynomial_add(ring, polynomial_as_symbol(ring, a.form).a, 1,
                                          polynomial_as_symbol(ring, b.form).a);
  return polynomial_range(ring, both).upper < 2;
}

static cell negation(algebra *ring, cell truth) {
  symbol test = polynomial_as_symbol(ring, truth.form);
  cell one = cell_of_integer(1);
  if (!is_test(ring, truth)) return integer_apply(ring, OP_SUBTRACT, HLO_PRED, one, truth);
  test.a = test.b = polynomial_add(ring, cell_form(ring, one), -1, test.a);
  return with_symbol(ring, test);
}

static cell integer_compare(algebra *ring, int64_t direction, cell a, cell b) {
  if (direction == COMPARE_LT) return integer_compare(ring, COMPARE_GT, b, a);
  if (direction == COMPARE_LE) return negation(ring, integer_compare(ring, COMPARE_GT, a, b));
  if (direction == COMPARE_GE) return negation(ring, integer_compare(ring, COMPARE_GT, b, a));
  if (direction == COMPARE_EQ) return negation(ring, integer_compare(ring, COMPARE_NE, a, b));
  const polynomial *gap;
  interval range = difference(ring, a, b, &gap);
  if (direction == COMPARE_NE && range.upper <= 0) return integer_compare(ring, COMPARE_GT, b, a);
  /* A test of a test is that test, or its negation. */
  cell opposite = {.range = {0, 1},
                   .form = polynomial_add(ring, polynomial_constant(ring, 1), -1, gap)};
  if (range.lower < range.upper && is_test(ring, opposite)) return negation(ring, opposite);
  if (direction == COMPARE_GT || range.lower >= 0)
    return with_symbol(
        ring, (symbol){{range.lower > 0, range.upper > 0}, gap, gap, .kind = SYMBOL_POSITIVE});
  interval truth = {!interval_has(range, 0), !interval_within(range, interval_of(0))};
  return with_symbol(ring, (symbol){truth, gap, gap, .kind = SYMBOL_NONZERO});
}

static cell extreme(algebra *ring, bool is_minimum, cell a, cell b) {
  if (is_minimum && exclude_each_other(ring, a, b)) return cell_of_integer(0);
  const polynomial *gap;
  interval excess = difference(ring, a, b, &gap);
  if (excess.upper <= 0) return is_minimum ? a : b;
  if (excess.lower >= 0) return is_minimum ? b : a;
  wide (*pick)(wide, wide) = is_minimum ? wide_min : wide_max;
  interval range = {pick(a.range.lower, b.range.lower), pick(a.range.upper, b.range.upper)};
  if (!a.form && !b.form) return cell_of_range(range);
  const polynomial *first = cell_form(ring, a), *second = cell_form(ring, b);
  bool swap = (uintptr_t)first > (uintptr_t)second; /* So that either order gives one symbol. */
  return with_symbol(ring, (symbol){range, swap ? second : first, swap ? first : second,
                                    .kind = is_minimum ? SYMBOL_MINIMUM : SYMBOL_MAXIMUM});
}

static cell arithmetic(algebra *ring, opcode code, hlo_type type, cell a, cell b) {
  interval range = integer_range(code, type, a.range, b.range);
  const polynomial *form = NULL;
  if (a.form || b.form) {
    const polynomial *left = cell_form_modulo(ring, a), *right = cell_form_modulo(ring, b);
    form = code == OP_MULTIPLY ? polynomial_multiply(ring, left, right)
                               : polynomial_add(ring, left, code == OP_ADD ? 1 : -1, right);
  }
  if (!a.wraps && !b.wraps) return cell_wrapped(ring, type, range, form);
  /* The range is that of the wrapped values, and the form is of the unwrapped ones. */
  cell by_form = cell_wrapped(ring, type, polynomial_range(ring, form), form);
  bool fits = interval_within(range, type_range(type));
  return fits && (by_form.wraps || !form) ? cell_of_range(range) : by_form;
}

/* Division that leaves no remainder, as when an array's size is shared out among dimensions. */
static bool divide_exactly(algebra *ring, hlo_type type, cell a, cell b, cell *quotient) {
  if (!a.form || b.range.lower < 0) return false;
  const polynomial *form = polynomial_divide(ring, cell_form(ring, a), cell_form(ring, b));
  interval range = integer_range(OP_DIVIDE, type, a.range, b.range);
  if (!form) return false;
  if (b.range.lower > 0) {
    *quotient = cell_wrapped(ring, type, range, form);
    return true;
  }
  cell all_ones = cell_of_range(integer_range(OP_DIVIDE, type, a.range, interval_of(0)));
  cell whole = {.range = interval_meet(polynomial_range(ring, form), range), .form = form};
  *quotient = cell_join(ring, type, whole, all_ones);
  return true;
}

/* Division by a constant stays related to the dividend, so that `n - 2 * (n / 2)` is 0 or 1. */
static cell divide_by_constant(algebra *ring, opcode code, hlo_type type, cell a, cell b) {
  wide most = b.range.lower - 1;
  const polynomial *whole = cell_form(ring, a);
  symbol definition = {
      integer_range(OP_DIVIDE, type, a.range, b.range),
      polynomial_add(ring, whole, -1, polynomial_constant(ring, a.range.upper > 0 ? most : 0)),
      polynomial_add(ring, whole, 1, polynomial_constant(ring, a.range.lower < 0 ? most : 0)),
      SYMBOL_QUOTIENT, .tag = (int32_t)b.range.lower};
  cell quotient = with_symbol(ring, definition);
  if (code == OP_DIVIDE) return quotient;
  const polynomial *rest = polynomial_add(ring, whole, -definition.tag, cell_form(ring, quotient));
  return with_symbol(ring, (symbol){integer_range(code, type, a.range, b.range), rest, rest,
                                    .kind = SYMBOL_BETWEEN});
}

static opcode as_arithmetic(opcode code, hlo_type type) {
  if (type != HLO_PRED) return code;
  if (code == OP_AND || code == OP_MULTIPLY) return OP_MINIMUM;
  return code == OP_OR || code == OP_ADD ? OP_MAXIMUM : code;
}

cell integer_apply(algebra *ring, opcode code, hlo_type type, cell a, cell b) {
  cell zero = cell_of_integer(0), quotient;
  code = as_arithmetic(code, type);
  switch (code) {
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_MULTIPLY: return arithmetic(ring, code, type, a, b);
  case OP_MINIMUM:
  case OP_MAXIMUM: return extreme(ring, code == OP_MINIMUM, a, b);
  case OP_NEGATE: return arithmetic(ring, OP_SUBTRACT, type, zero, a);
  case OP_REAL: return a;
  case OP_IMAG: return zero;
  case OP_NOT:
    if (type == HLO_PRED) return negation(ring, a);
    b = cell_of_integer(type_is(type, KIND_SIGNED) ? -1 : type_range(type).upper);
    return arithmetic(ring, OP_SUBTRACT, type, b, a);
  case OP_ABS:
    if (a.range.lower >= 0) return a;
    if (a.range.upper <= 0) return arithmetic(ring, OP_SUBTRACT, type, zero, a);
    break;
  case OP_SIGN:
    if (a.range.lower >= 0) return integer_compare(ring, COMPARE_GT, a, zero);
    break;
  case OP_DIVIDE:
  case OP_REMAINDER:
    if (divide_exactly(ring, type, a, b, &quotient)) return code == OP_DIVIDE ? quotient : zero;
    if (a.range.lower >= 0 && a.range.upper < b.range.lower) return code == OP_DIVIDE ? zero : a;
    if (a.form && b.is_constant && interval_within(b.range, (interval){2, INT32_MAX}))
      return divide_by_constant(ring, code, type, a, b);
    break;
  default: break;
  }
  interval range = integer_range(code, type, a.range, b.range);
  if (!interval_within(range, type_range(type))) range = type_range(type);
  if (!a.form && !b.form) return cell_of_range(range);
  return with_symbol(ring, (symbol){range, cell_form(ring, a), cell_form(ring, b), SYMBOL_FUNCTION,
                                    .tag = (int32_t)code + OPCODE_COUNT * type});
}

static cell convert_integer(algebra *ring, hlo_type from, hlo_type to, cell value) {
  if (to == HLO_PRED && from != HLO_PRED)
    return integer_compare(ring, COMPARE_NE, value, cell_of_integer(0));
  if (value.wraps && type_table[to].bits <= type_table[from].bits)
    return cell_wrapped(ring, to, polynomial_range(ring, value.form), value.form);
  return cell_wrapped(ring, to, value.range, value.form ? cell_form(ring, value) : NULL);
}

cell cell_apply(algebra *ring, const hlo_op *op, const cell *operands) {
  hlo_type from = operand_shape(op, 0)->type, to = op->shape->type;
  scalar values[3];
  size_t constants = 0;
  for (; constants < op->operand_count && operands[constants].is_constant; constants++)
    values[constants] = cell_lower(operand_shape(op, constants)->type, operands[constants]);
  if (constants == op->operand_count) return cell_of_scalar(to, reference_scalar(op, values));

  cell a = operands[0], b = operands[op->operand_count > 1];
  if (op->opcode == OP_SELECT)
    return a.is_constant ? operands[2 - a.range.lower] : cell_join(ring, to, b, operands[2]);
  if (!type_is(from, KINDS_BITS) || !type_is(to, KINDS_BITS)) return float_apply(op, operands);
  if (op->opcode == OP_CONVERT) return convert_integer(ring, from, to, a);
  if (op->opcode == OP_COMPARE) return integer_compare(ring, op->compare.direction, a, b);
  if (op->opcode == OP_CLAMP) return extreme(ring, true, extreme(ring, false, b, a), operands[2]);
  return integer_apply(ring, op->opcode, to, a, b);
}
