/* What each element-wise op does to one element. */
#include "interp/reference/scalar_math.h"

#include "interp/reference/reference.h"

enum { UNORDERED = 2 };

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static int float_order(double a, double b) {
  return isunordered(a, b) ? UNORDERED : ORDER_OF(a, b);
}

/* -1, 0, 1 or UNORDERED. Complex numbers go by their real parts, then their imaginary ones. */
static int order(hlo_type type, scalar a, scalar b) {
  switch (type_table[type].kind) {
  case KIND_SIGNED: return ORDER_OF(a.s, b.s);
  case KIND_FLOAT: return float_order(a.f, b.f);
  case KIND_COMPLEX:
    return creal(a.c) == creal(b.c) ? float_order(cimag(a.c), cimag(b.c))
                                    : float_order(creal(a.c), creal(b.c));
  default: return ORDER_OF(a.u, b.u);
  }
}

int scalar_total_order(hlo_type type, scalar a, scalar b) {
  if (!type_is(type, KIND_FLOAT)) return order(type, a, b);
  int64_t a_rank = a.s < 0 ? a.s ^ INT64_MAX : a.s, b_rank = b.s < 0 ? b.s ^ INT64_MAX : b.s;
  return ORDER_OF(a_rank, b_rank);
}

static bool compare(const hlo_op *op, hlo_type type, scalar a, scalar b) {
  int sign = op->compare.order == ORDER_TOTAL ? scalar_total_order(type, a, b) : order(type, a, b);
  if (sign == UNORDERED && op->compare.order == ORDER_WEAK) sign = !!isnan(a.f) - !!isnan(b.f);
  switch (op->compare.direction) {
  case COMPARE_EQ: return sign == 0;
  case COMPARE_NE: return sign != 0;
  case COMPARE_GE: return sign == 0 || sign == 1;
  case COMPARE_GT: return sign == 1;
  case COMPARE_LE: return sign <= 0;
  default: return sign < 0;
  }
}

/* The maximum for `side` 1 and the minimum for -1. A NaN wins, and -0 is less than 0. */
static scalar extreme(hlo_type type, int side, scalar a, scalar b) {
  int sign = order(type, a, b);
  if (sign == UNORDERED) return order(type, a, a) == UNORDERED ? a : b;
  if (sign == 0) sign = scalar_total_order(type, a, b);
  return sign == -side ? b : a;
}

static uint64_t integer_power(bool is_signed, scalar base, scalar exponent) {
  if (is_signed && exponent.s < 0 && base.s != 1 && base.s != -1) return 0;
  uint64_t result = 1;
  for (; exponent.u; exponent.u >>= 1, base.u *= base.u)
    if (exponent.u & 1) result *= base.u;
  return result;
}

static uint64_t integer_quotient(bool is_signed, scalar a, scalar b) {
  if (b.u == 0) return UINT64_MAX;
  if (!is_signed) return a.u / b.u;
  return b.s == -1 ? 0 - a.u : (uint64_t)(a.s / b.s);
}

static uint64_t integer_high_product(bool is_signed, unsigned bits, scalar a, scalar b) {
  if (bits < 64) return a.u * b.u >> bits;
  uint64_t high = high_product(a.u, b.u);
  return is_signed ? high - (a.s < 0 ? b.u : 0) - (b.s < 0 ? a.u : 0) : high;
}

/* Works on unsigned numbers, which wrap. Also serves pred, where any result but 0 is true. */
static uint64_t integer_arithmetic(opcode code, hlo_type type, scalar a, scalar b) {
  bool is_signed = type_is(type, KIND_SIGNED);
  unsigned bits = type == HLO_PRED ? 1 : (unsigned)type_table[type].bits, spare = 64 - bits;
  uint64_t own_bits = a.u << spare >> spare;
  switch (code) {
  case OP_ABS: return is_signed && a.s < 0 ? 0 - a.u : a.u;
  case OP_ADD: return a.u + b.u;
  case OP_AND: return a.u & b.u;
  case OP_COUNT_LEADING_ZEROS: return own_bits ? (unsigned)__builtin_clzll(own_bits) - spare : bits;
  case OP_DIVIDE: return integer_quotient(is_signed, a, b);
  case OP_IMAG: return 0;
  case OP_MULHI: return integer_high_product(is_signed, bits, a, b);
  case OP_MULTIPLY: return a.u * b.u;
  case OP_NEGATE: return 0 - a.u;
  case OP_NOT: return ~a.u << spare >> spare;
  case OP_OR: return a.u | b.u;
  case OP_POPCNT: return (uint64_t)__builtin_popcountll(own_bits);
  case OP_POWER: return integer_power(is_signed, a, b);
  case OP_REMAINDER: return a.u - integer_quotient(is_signed, a, b) * b.u;
  case OP_SHIFT_LEFT: return b.u < bits ? a.u << b.u : 0;
  case OP_SHIFT_RIGHT_ARITHMETIC:
    return (uint64_t)((int64_t)(a.u << spare) >> spare >> (b.u < bits ? b.u : 63));
  case OP_SHIFT_RIGHT_LOGICAL: return b.u < bits ? own_bits >> b.u : 0;
  case OP_SIGN: return is_signed && a.s < 0 ? UINT64_MAX : a.u != 0;
  case OP_SUBTRACT: return a.u - b.u;
  case OP_XOR: return a.u ^ b.u;
  default: return a.u;
  }
}

static double float_arithmetic(opcode code, double a, double b) {
  switch (code) {
#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, mlir_name, real, ...)             \
  case OP_##id: {                                                                                  \
    return real;                                                                                   \
  }
#include "hlo/ops.def"
  default: return a;
  }
}

/* The exponent with which a float type holds a finite value; subnormals share the least. */
static int exponent_in(const type_info *type, double value) {
  int least = type->style == FLOAT_EXPONENT ? -type->bias : 1 - type->bias;
  return value == 0 || ilogb(value) < least ? least : ilogb(value);
}

static double reduce_precision(const hlo_op *op, const type_info *type, double value) {
  if (!isfinite(value)) return value;
  double magnitude = fabs(value);
  if (op->precision.mantissa_bits < type->mantissa_bits) {
    int kept = (int)op->precision.mantissa_bits, exponent = exponent_in(type, value);
    double units = ldexp(magnitude, kept - exponent);
    /* With no mantissa left, it is the stored exponent that a tie makes even. */
    bool ties_down = kept == 0 && units == 1.5 && (exponent + type->bias) % 2 == 0;
    magnitude = ldexp(ties_down ? 1 : nearbyint(units), exponent - kept);
  }
  if (op->precision.exponent_bits < type->exponent_bits) {
    int bias = (1 << (op->precision.exponent_bits - 1)) - 1;
    if (magnitude >= ldexp(1, bias + 1)) magnitude = INFINITY;
    if (magnitude < ldexp(1, 1 - bias)) magnitude = 0;
  }
  return copysign(magnitude, value);
}

/* Rounds away from zero if the random bits, read as a fraction, are less than what is cut off. */
static scalar stochastic_convert(const hlo_op *op, double value, uint64_t random) {
  const type_info *target = &type_table[op->shape->type];
  if (isfinite(value)) {
    int unit = target->kind == KIND_FLOAT ? exponent_in(target, value) - target->mantissa_bits : 0;
    double whole, fraction = modf(ldexp(fabs(value), -unit), &whole);
    uint64_t threshold = (uint64_t)ldexp(fraction, type_table[operand_shape(op, 1)->type].bits);
    value = copysign(ldexp(whole + (random < threshold), unit), value);
  }
  return scalar_convert(HLO_F64, op->shape->type, (scalar){.f = value});
}

/* Below f64 the product is exact, and the sum is rounded to odd, so that rounding it again to the
 * type gives what one rounding would. */
static scalar fused_multiply_add(hlo_type type, double a, double b, double c) {
  scalar sum = {.f = fma(a, b, c)};
  if (type == HLO_F64 || !isfinite(sum.f) || sum.u & 1) return sum;
  double product = a * b, added = sum.f - product;
  double lost = (product - (sum.f - added)) + (c - added);
  if (lost != 0) sum.f = nextafter(sum.f, copysign(INFINITY, lost));
  return sum;
}

static scalar arithmetic(opcode code, hlo_type type, scalar a, scalar b) {
  if (type_is(type, KIND_FLOAT)) return (scalar){.f = float_arithmetic(code, a.f, b.f)};
  if (type_is(type, KINDS_BITS)) return (scalar){.u = integer_arithmetic(code, type, a, b)};
  switch (code) {
  case OP_ABS: return (scalar){.f = cabs(a.c)};
  case OP_IMAG: return (scalar){.f = cimag(a.c)};
  case OP_REAL: return (scalar){.f = creal(a.c)};
  default: return (scalar){.c = complex_arithmetic(code, a.c, b.c)};
  }
}

scalar reference_scalar(const hlo_op *op, const scalar *operands) {
  hlo_type type = operand_shape(op, 0)->type;
  scalar a = operands[0], b = operands[op->operand_count > 1], result;
  switch (op->opcode) {
  case OP_COMPARE: return (scalar){.u = compare(op, type, a, b)};
  case OP_CONVERT: return scalar_convert(type, op->shape->type, a);
  case OP_IS_FINITE: return (scalar){.u = isfinite(a.f) != 0};
  case OP_STOCHASTIC_CONVERT: return stochastic_convert(op, a.f, b.u);
  case OP_CLAMP: result = extreme(type, -1, extreme(type, 1, b, a), operands[2]); break;
  case OP_COMPLEX: result.c = complex_from(a.f, b.f); break;
  case OP_FMA: result = fused_multiply_add(type, a.f, b.f, operands[2].f); break;
  case OP_MAXIMUM: result = extreme(type, 1, a, b); break;
  case OP_MINIMUM: result = extreme(type, -1, a, b); break;
  case OP_REDUCE_PRECISION:
    result = (scalar){.f = reduce_precision(op, &type_table[type], a.f)};
    break;
  case OP_SELECT: result = a.u ? b : operands[2]; break;
  default: result = arithmetic(op->opcode, type, a, b);
  }
  return scalar_narrow(op->shape->type, result);
}
