/* Forward rules of the element-wise ops. At ties and kinks they follow JAX. */
#include "builder/transforms/autodiff/derivatives.h"

#include <math.h>

static hlo_op *number(jvp_site *s, const hlo_op *like, double value) {
  return filled_as(s->sk, like, value);
}

static hlo_op *scaled(hlo_builder *b, hlo_op *tangent, hlo_op *factor) {
  return tangent ? hlo_mul(b, tangent, factor) : NULL;
}

/* x as the op reads it: cut, or repeated from size 1, to the result's sizes. */
static hlo_op *as_read(jvp_site *s, hlo_op *x) {
  hlo_op *result = site_result(s);
  if (!x) return NULL;
  form sizes = form_of(s->sk, result);
  sizes.shape.type = x->shape->type;
  if (x->shape->rank == 0) return broadcast_to_form(s->sk, x, (int_list){0}, &sizes);
  if (same_sizes(s->sk, x, result)) return x;
  return assume_sizes(s->sk, hlo_add(s->b, x, filled_form(s->sk, &sizes, 0)), result);
}

static hlo_op *ones_for_zeros(jvp_site *s, hlo_op *x) {
  return hlo_select(s->b, hlo_eq(s->b, x, number(s, x, 0)), number(s, x, 1), x);
}

/* 1 - x^2, without the cancellation. */
static hlo_op *one_less_square(jvp_site *s, hlo_op *x) {
  hlo_op *one = number(s, x, 1);
  return hlo_mul(s->b, hlo_sub(s->b, one, x), hlo_add(s->b, one, x));
}

hlo_op *jvp_unary(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *x = s->x[0], *dx = s->dx[0], *z = site_result(s), *one = number(s, x, 1);
  switch (s->op->opcode) {
  case OP_ACOS: return hlo_mul(b, dx, hlo_neg(b, hlo_rsqrt(b, one_less_square(s, x))));
  case OP_ACOSH:
    return hlo_mul(b, dx,
                   hlo_mul(b, hlo_rsqrt(b, hlo_sub(b, x, one)), hlo_rsqrt(b, hlo_add(b, x, one))));
  case OP_ASIN: return hlo_mul(b, dx, hlo_rsqrt(b, one_less_square(s, x)));
  case OP_ASINH: return hlo_mul(b, dx, hlo_rsqrt(b, hlo_add(b, hlo_mul(b, x, x), one)));
  case OP_ATAN: return hlo_div(b, dx, hlo_add(b, hlo_mul(b, x, x), one));
  case OP_ATANH: return hlo_div(b, dx, one_less_square(s, x));
  case OP_CBRT: return hlo_div(b, dx, hlo_mul(b, hlo_mul(b, z, z), number(s, x, 3)));
  case OP_COSH: return hlo_mul(b, dx, hlo_sinh(b, x));
  case OP_COSINE: return hlo_mul(b, dx, hlo_neg(b, hlo_sin(b, x)));
  case OP_ERF:
    return hlo_mul(b, dx,
                   hlo_mul(b, hlo_exp(b, hlo_neg(b, hlo_mul(b, x, x))), number(s, x, M_2_SQRTPI)));
  case OP_EXP2: return hlo_mul(b, dx, hlo_mul(b, z, number(s, x, M_LN2)));
  case OP_EXPONENTIAL: return hlo_mul(b, dx, z);
  case OP_EXPONENTIAL_MINUS_ONE: return hlo_mul(b, dx, hlo_add(b, z, one));
  case OP_LOG: return hlo_div(b, dx, x);
  case OP_LOG_PLUS_ONE: return hlo_div(b, dx, hlo_add(b, x, one));
  case OP_LOG2: return hlo_div(b, dx, hlo_mul(b, x, number(s, x, M_LN2)));
  case OP_LOGISTIC: return hlo_mul(b, dx, hlo_mul(b, z, hlo_sub(b, one, z)));
  case OP_RSQRT: return hlo_mul(b, dx, hlo_mul(b, hlo_div(b, z, x), number(s, x, -0.5)));
  case OP_SINE: return hlo_mul(b, dx, hlo_cos(b, x));
  case OP_SINH: return hlo_mul(b, dx, hlo_cosh(b, x));
  case OP_SQRT: return hlo_mul(b, dx, hlo_div(b, number(s, x, 0.5), z));
  case OP_TAN: return hlo_mul(b, dx, hlo_add(b, hlo_mul(b, z, z), one));
  case OP_TANH: return hlo_mul(b, dx, one_less_square(s, z));
  default: refuse_derivative(s->op, "");
  }
}

hlo_op *jvp_abs(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *x = s->x[0], *dx = s->dx[0];
  if (!type_is(x->shape->type, KIND_COMPLEX))
    return hlo_select(b, hlo_ge(b, x, number(s, x, 0)), dx, hlo_neg(b, dx));
  return hlo_div(b, hlo_real(b, hlo_mul(b, dx, hlo_conj(b, x))), ones_for_zeros(s, site_result(s)));
}

/* A complex sign turns with its operand. */
hlo_op *jvp_sign(jvp_site *s) {
  hlo_builder *b = s->b;
  if (!type_is(s->op->shape->type, KIND_COMPLEX)) return NULL;
  hlo_op *turn = hlo_imag(b, hlo_div(b, s->dx[0], ones_for_zeros(s, s->x[0])));
  return hlo_mul(b, hlo_complex(b, number(s, turn, 0), turn), site_result(s));
}

hlo_op *jvp_add(jvp_site *s) {
  if (s->dx[0] && s->dx[1]) return site_op_on(s, s->dx, 2);
  if (s->dx[0]) return as_read(s, s->dx[0]);
  return as_read(s, s->op->opcode == OP_SUBTRACT ? hlo_neg(s->b, s->dx[1]) : s->dx[1]);
}

hlo_op *jvp_multiply(jvp_site *s) {
  hlo_builder *b = s->b;
  if (s->x[0] == s->x[1] && s->dx[0] == s->dx[1])
    return hlo_mul(b, s->dx[0], hlo_add(b, s->x[0], s->x[0]));
  return tangent_sum(b, scaled(b, s->dx[0], s->x[1]), scaled(b, s->dx[1], s->x[0]));
}

hlo_op *jvp_fma(jvp_site *s) {
  hlo_op *sum = as_read(s, s->dx[2]);
  for (int i = 0; i < 2; i++)
    sum = tangent_sum(s->b, sum, scaled(s->b, as_read(s, s->dx[i]), as_read(s, s->x[1 - i])));
  return sum;
}

/* Frontends write the logistic function as 1 / (1 + exp(u)). Where that exp overflows, the chain
 * rule would give 0 * inf, so this differentiates x / (c + exp(u)) by u at once. NULL for others.
 */
static hlo_op *through_exponential(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *sum = s->x[1], *change = s->dx[1], *z = site_result(s);
  if (s->dx[0] || sum->opcode != OP_ADD || change->opcode != OP_MULTIPLY) return NULL;
  hlo_op *power = change->operands[1], *rest = sum->operands[sum->operands[0] == power];
  if (power->opcode != OP_EXPONENTIAL || sum->operands[sum->operands[0] != power] != power)
    return NULL;
  hlo_op *share = rest == s->x[0] ? z : hlo_div(b, rest, sum);
  return hlo_mul(b, change->operands[0], hlo_mul(b, z, hlo_sub(b, share, number(s, share, 1))));
}

hlo_op *jvp_divide(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *logistic = through_exponential(s);
  if (logistic) return logistic;
  hlo_op *numerator = s->dx[1] ? hlo_mul(b, s->dx[1], hlo_neg(b, site_result(s))) : NULL;
  return hlo_div(b, tangent_sum(b, as_read(s, s->dx[0]), numerator), as_read(s, s->x[1]));
}

hlo_op *jvp_remainder(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *whole = hlo_round(b, hlo_div(b, hlo_sub(b, site_result(s), s->x[0]), s->x[1]));
  return tangent_sum(b, as_read(s, s->dx[0]), scaled(b, s->dx[1], whole));
}

hlo_op *jvp_power(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *x = as_read(s, s->x[0]), *y = as_read(s, s->x[1]), *zero = number(s, x, 0);
  /* x^0 has slope 0 even at 0, where x^-1 is infinite. */
  hlo_op *is_flat = hlo_and(b, hlo_eq(b, x, zero), hlo_eq(b, y, zero));
  hlo_op *lowered = hlo_select(b, is_flat, zero, hlo_sub(b, y, number(s, y, 1)));
  hlo_op *by_base = hlo_mul(b, y, hlo_pow(b, x, lowered));
  hlo_op *by_exponent = hlo_mul(b, hlo_log(b, ones_for_zeros(s, x)), site_result(s));
  return tangent_sum(b, scaled(b, s->dx[0], by_base), scaled(b, s->dx[1], by_exponent));
}

hlo_op *jvp_atan2(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *x = s->x[0], *y = s->x[1], *square = hlo_add(b, hlo_mul(b, x, x), hlo_mul(b, y, y));
  return tangent_sum(b, scaled(b, s->dx[0], hlo_div(b, y, square)),
                     scaled(b, s->dx[1], hlo_neg(b, hlo_div(b, x, square))));
}

/* Equal operands take half each. */
hlo_op *jvp_extremum(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *z = site_result(s), *sum = NULL;
  for (int i = 0; i < 2; i++) {
    if (!s->dx[i]) continue;
    hlo_op *share = hlo_select(b, hlo_eq(b, s->x[1 - i], z), number(s, z, 0.5), number(s, z, 1));
    hlo_op *weight = hlo_select(b, hlo_eq(b, s->x[i], z), share, number(s, z, 0));
    sum = tangent_sum(b, sum, hlo_mul(b, s->dx[i], weight));
  }
  return sum;
}

/* Where the operand equals a limit, nothing passes. */
hlo_op *jvp_clamp(jvp_site *s) {
  hlo_builder *b = s->b;
  if (type_is(s->op->shape->type, KIND_COMPLEX)) refuse_derivative(s->op, " on complex numbers");
  hlo_op *low = as_read(s, s->x[0]), *x = as_read(s, s->x[1]), *high = as_read(s, s->x[2]);
  hlo_op *is_chosen[] = {hlo_and(b, hlo_gt(b, low, x), hlo_lt(b, low, high)),
                         hlo_and(b, hlo_gt(b, x, low), hlo_lt(b, x, high)),
                         hlo_lt(b, high, hlo_max(b, x, low))};
  hlo_op *tangent = number(s, x, 0);
  for (int i = 0; i < 3; i++)
    if (s->dx[i]) tangent = hlo_select(b, is_chosen[i], as_read(s, s->dx[i]), tangent);
  return tangent;
}

hlo_op *jvp_map(jvp_site *s) {
  if (s->op->size_checks) site_result(s); /* For its check alone. */
  return differentiate_instead(s, expand_map(s->b, s->equation));
}
