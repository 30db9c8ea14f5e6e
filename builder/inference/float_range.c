/* Interval arithmetic for the element-wise ops on floats. Rounding is monotonic, so evaluating the
 * op itself at the ends of the intervals bounds it. */
#include "builder/inference/cell.h"

#include "interp/reference/reference.h"

#include <math.h>

static bool spans_zero(cell x) { return x.low <= 0 && x.high >= 0; }
static bool is_unbounded(cell x) { return isinf(x.low) || isinf(x.high); }

/* For an op that is monotonic in each operand. */
static cell at_corners(const hlo_op *op, const cell *operands) {
  hlo_type to = op->shape->type;
  cell result = {0};
  bool may_be_nan = false;
  for (unsigned corner = 0; corner < 1U << op->operand_count; corner++) {
    scalar values[3];
    for (size_t i = 0; i < op->operand_count; i++) {
      values[i] =
          (corner >> i & 1 ? cell_upper : cell_lower)(operand_shape(op, i)->type, operands[i]);
      may_be_nan |= operands[i].may_be_nan;
    }
    cell value = cell_of_scalar(to, reference_scalar(op, values));
    if (value.may_be_nan) return cell_unknown(to);
    result = corner ? cell_join(NULL, to, result, value) : value;
  }
  if (type_is(to, KINDS_BITS))
    return may_be_nan ? cell_join(NULL, to, result, cell_of_integer(0)) : result;
  /* A type with no NaN turns one into some number. */
  if (may_be_nan && type_table[to].style == FLOAT_FINITE) return cell_unknown(to);
  result.may_be_nan = may_be_nan;
  /* Equal ends make a constant, unless they are zeros, whose sign may vary. */
  result.is_constant = result.low == result.high && result.low != 0 && !may_be_nan;
  return result;
}

/* For an increasing op that gives NaN below `least`. */
static cell from_least(const hlo_op *op, cell x, double least) {
  if (x.high < least) return cell_unknown(op->shape->type);
  x.may_be_nan |= x.low < least;
  x.low = fmax(x.low, least);
  return at_corners(op, &x);
}

static cell or_nan(cell x, bool may_be_nan) {
  x.may_be_nan |= may_be_nan;
  x.is_constant &= !may_be_nan;
  return x;
}

static cell compare_floats(const hlo_op *op, const cell *operands) {
  cell a = operands[0], b = operands[1], unknown = cell_unknown(HLO_PRED);
  int64_t direction = op->compare.direction;
  bool total = compare_orders_nans(op), apart = a.high < b.low || b.high < a.low;
  if (total && (a.may_be_nan || b.may_be_nan || (spans_zero(a) && spans_zero(b)))) return unknown;
  if (direction != COMPARE_EQ && direction != COMPARE_NE) return at_corners(op, operands);
  return apart ? cell_of_integer(direction == COMPARE_NE) : unknown;
}

static cell convert_range(const hlo_op *op, cell x) {
  hlo_type from = operand_shape(op, 0)->type, to = op->shape->type;
  if (to == HLO_PRED) return spans_zero(x) ? cell_unknown(to) : cell_of_integer(1);
  cell result = at_corners(op, &x);
  /* A float that holds the integer exactly still stands for it, so converting back restores it. */
  if (type_is(from, KINDS_BITS) && type_table[to].style == FLOAT_IEEE && !x.wraps &&
      wide_max(-x.range.lower, x.range.upper) <= (wide)2 << type_table[to].mantissa_bits &&
      !is_unbounded(result))
    result.form = x.form;
  if (type_is(from, KIND_FLOAT) && type_is(to, KINDS_INTEGER) && !result.is_constant &&
      (double)result.range.lower == x.low && (double)result.range.upper == x.high)
    result.form = x.form;
  return result;
}

cell float_apply(const hlo_op *op, const cell *operands) {
  hlo_type from = operand_shape(op, 0)->type, to = op->shape->type;
  cell a = operands[0], b = operands[op->operand_count > 1], unknown = cell_unknown(to);
  if (type_is(from, KIND_COMPLEX) || type_is(to, KIND_COMPLEX)) return unknown;
  for (size_t i = 0; i < op->operand_count; i++)
    if (operands[i].is_constant && operands[i].may_be_nan) return unknown;
  switch (op->opcode) {
  case OP_CONVERT: return convert_range(op, a);
  case OP_COMPARE: return compare_floats(op, operands);
  case OP_IS_FINITE: return a.may_be_nan || is_unbounded(a) ? unknown : cell_of_integer(1);
  case OP_FMA:
  case OP_MULTIPLY: return or_nan(at_corners(op, operands), is_unbounded(a) || is_unbounded(b));
  case OP_DIVIDE: return spans_zero(b) ? unknown : at_corners(op, operands);
  case OP_RSQRT: return a.low > 0 ? at_corners(op, operands) : unknown;
  case OP_POWER: return a.low > 0 ? at_corners(op, operands) : unknown;
  case OP_SQRT:
  case OP_LOG2:
  case OP_LOG: return from_least(op, a, 0);
  case OP_LOG_PLUS_ONE: return from_least(op, a, -1);
  case OP_ABS:
    return (cell){.low = fmax(0, fmax(a.low, -a.high)),
                  .high = fmax(-a.low, a.high),
                  .may_be_nan = a.may_be_nan};
  case OP_SINE:
  case OP_COSINE: return (cell){.low = fmax(-1, unknown.low), .high = 1, .may_be_nan = true};
  default: return op_row(op)->flags & MONOTONIC ? at_corners(op, operands) : unknown;
  }
}
