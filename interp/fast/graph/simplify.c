/* Element-wise ops that have cheaper forms with the very same values. */
#include "interp/fast/graph/lower.h"

#include <math.h>

static bool find_constant(node *array, scalar *value) {
  const void *element = array_is_splat(array) ? array_constant_data(array) : NULL;
  if (element) *value = scalar_load(array->type, element, 0);
  return element;
}

/* A float zero must be positive. */
static bool is_number(node *array, int64_t number) {
  scalar value;
  if (!find_constant(array, &value) || type_is(array->type, KIND_COMPLEX)) return false;
  return type_is(array->type, KIND_FLOAT) ? value.f == (double)number && !signbit(value.f)
                                          : value.s == number;
}

static node *combine(graph *g, const node *origin, opcode code, node *a, node *b) {
  return index_arithmetic(g, origin->op, code, (node *[]){a, b});
}

static node *with_number(graph *g, const node *origin, opcode code, node *a, int64_t number) {
  return combine(g, origin, code, a, filled_like(g, a, number));
}

static bool computes(const node *n, opcode code) {
  return n->kind == NODE_ELEMENTWISE && n->code == code;
}

/* The array that `n` compares with a number, or NULL. */
static node *compared(const node *n, int64_t direction, int64_t number) {
  bool matches = computes(n, OP_COMPARE) && n->op->compare.direction == direction &&
                 is_number(n->inputs[1], number);
  return matches ? n->inputs[0] : NULL;
}

static bool is_by(const node *n, opcode code, int64_t number) {
  return n && computes(n, code) && is_number(n->inputs[1], number);
}

/* -1 where a signed integer is negative, and otherwise 0. */
static node *sign_mask(graph *g, const node *origin, node *x) {
  return with_number(g, origin, OP_SHIFT_RIGHT_ARITHMETIC, x, type_table[x->type].bits - 1);
}

/* The complement of a negative number is not negative, and so rounds down. */
static node *floor_quotient(graph *g, const node *origin, node *x, int64_t divisor) {
  if (!(divisor & (divisor - 1)))
    return with_number(g, origin, OP_SHIFT_RIGHT_ARITHMETIC, x, __builtin_ctzll((uint64_t)divisor));
  node *sign = sign_mask(g, origin, x), *size = combine(g, origin, OP_XOR, x, sign);
  return combine(g, origin, OP_XOR, with_number(g, origin, OP_DIVIDE, size, divisor), sign);
}

static node *floor_modulus(graph *g, const node *origin, node *remainder, int64_t divisor) {
  if (!(divisor & (divisor - 1)))
    return with_number(g, origin, OP_AND, remainder->inputs[0], divisor - 1);
  node *lift = with_number(g, origin, OP_AND, sign_mask(g, origin, remainder), divisor);
  return combine(g, origin, OP_ADD, remainder, lift);
}

/* Frontends round down by mending a quotient q or a remainder r of x by a positive d:
 * select(sign(x) != 1 & r != 0, q - 1, q) and select(r < 0 & r != 0, r + d, r). */
static node *rounded_down(graph *g, const node *n) {
  node *test = n->inputs[0], *mended = n->inputs[1], *plain = n->inputs[2];
  scalar divisor;
  if (!type_is(n->type, KIND_SIGNED) || !computes(test, OP_AND) ||
      !(computes(plain, OP_DIVIDE) || computes(plain, OP_REMAINDER)) ||
      !find_constant(plain->inputs[1], &divisor) || divisor.s <= 0 ||
      mended->kind != NODE_ELEMENTWISE || mended->inputs[0] != plain)
    return NULL;
  node *x = plain->inputs[0];
  for (int i = 0; i < 2; i++) {
    const node *remainder = compared(test->inputs[i], COMPARE_NE, 0), *other = test->inputs[1 - i];
    if (!is_by(remainder, OP_REMAINDER, divisor.s) || remainder->inputs[0] != x) continue;
    if (remainder == plain && compared(other, COMPARE_LT, 0) == plain &&
        is_by(mended, OP_ADD, divisor.s))
      return floor_modulus(g, n, plain, divisor.s);
    const node *sign = compared(other, COMPARE_NE, 1);
    if (plain->code == OP_DIVIDE && sign && computes(sign, OP_SIGN) && sign->inputs[0] == x &&
        is_by(mended, OP_SUBTRACT, 1))
      return floor_quotient(g, n, x, divisor.s);
  }
  return NULL;
}

static node *simpler_select(graph *g, const node *n) {
  scalar choice;
  if (find_constant(n->inputs[0], &choice)) return n->inputs[choice.u ? 1 : 2];
  return n->inputs[1] == n->inputs[2] ? n->inputs[1] : rounded_down(g, n);
}

static node *simpler_compare(graph *g, const node *n) {
  node *a = n->inputs[0];
  int64_t direction = n->op->compare.direction;
  if (!is_number(n->inputs[1], 0)) return NULL;
  if (a->type == HLO_PRED && direction == COMPARE_NE) return a;
  if (!type_is(a->type, KIND_UNSIGNED) || direction != COMPARE_LT) return NULL;
  return array_broadcast(g, array_scalar(g, HLO_PRED, (scalar){0}), a->dims, a->rank, NULL);
}

/* A power of two divides by a shift, a mask or an exact reciprocal. */
static node *simpler_division(graph *g, const node *n) {
  node *a = n->inputs[0];
  scalar divisor;
  int exponent;
  if (!find_constant(n->inputs[1], &divisor)) return NULL;
  if (type_is(n->type, KIND_UNSIGNED) && __builtin_popcountll(divisor.u) == 1)
    return n->code == OP_DIVIDE
               ? with_number(g, n, OP_SHIFT_RIGHT_LOGICAL, a, __builtin_ctzll(divisor.u))
               : with_number(g, n, OP_AND, a, (int64_t)(divisor.u - 1));
  if (n->code != OP_DIVIDE || (n->type != HLO_F32 && n->type != HLO_F64) ||
      fabs(frexp(divisor.f, &exponent)) != 0.5 || exponent < -100 || exponent > 100)
    return NULL;
  node *reciprocal = array_scalar(g, n->type, (scalar){.f = 1 / divisor.f});
  return combine(g, n, OP_MULTIPLY, a, array_broadcast(g, reciprocal, a->dims, a->rank, NULL));
}

/* `a code b`, if the constant b decides that. */
static node *decided_by(opcode code, node *a, node *b) {
  bool is_float = type_is(a->type, KIND_FLOAT), is_pred = a->type == HLO_PRED;
  switch (code) {
  case OP_MULTIPLY: return is_number(b, 1) ? a : NULL;
  case OP_SUBTRACT: return is_number(b, 0) ? a : NULL;
  case OP_ADD:
  case OP_OR:
  case OP_XOR: return !is_float && is_number(b, 0) ? a : NULL;
  case OP_AND: return is_number(b, 0) ? b : is_pred && is_number(b, 1) ? a : NULL;
  default: return NULL;
  }
}

node *simpler_elementwise(graph *g, const node *n) {
  node *const *in = n->inputs;
  switch (n->code) {
  case OP_SELECT: return simpler_select(g, n);
  case OP_COMPARE: return simpler_compare(g, n);
  case OP_DIVIDE:
  case OP_REMAINDER: return simpler_division(g, n);
  case OP_POWER: /* A product rounds as the square should. */
    return type_is(n->type, KIND_FLOAT) && is_number(in[1], 2)
               ? combine(g, n, OP_MULTIPLY, in[0], in[0])
               : NULL;
  default: break;
  }
  if (n->input_count != 2 || in[0]->type != n->type) return NULL;
  node *decided = decided_by(n->code, in[0], in[1]);
  return !decided && op_table[n->code].flags & COMMUTATIVE ? decided_by(n->code, in[1], in[0])
                                                           : decided;
}
