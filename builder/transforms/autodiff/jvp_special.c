/* Forward rules of the special functions, each in terms of others and not of its series. */
#include "builder/special/special.h"
#include "builder/transforms/autodiff/derivatives.h"

#include <math.h>

static hlo_op *special(jvp_site *s, special_id id, hlo_op *first, hlo_op *last) {
  return assume_sizes(s->sk, add_special(s->b, &special_functions[id], first, last), last);
}

static hlo_op *slope_of_i1e(jvp_site *s, hlo_op *x, hlo_op *y) {
  hlo_builder *b = s->b;
  hlo_op *is_zero = hlo_eq(b, x, filled_as(s->sk, x, 0));
  hlo_op *ratio = hlo_select(b, is_zero, filled_as(s->sk, x, 0.5),
                             hlo_div(b, y, hlo_select(b, is_zero, filled_as(s->sk, x, 1), x)));
  return hlo_sub(b, hlo_sub(b, special(s, SPECIAL_BESSEL_I0E, x, x), ratio), hlo_abs(b, y));
}

/* By the last operand. */
static hlo_op *slope_of(jvp_site *s, special_id id) {
  hlo_builder *b = s->b;
  hlo_op *first = s->x[0], *x = s->x[s->op->operand_count - 1], *y = site_result(s);
  hlo_op *one = filled_as(s->sk, x, 1), *scale = filled_as(s->sk, x, M_2_SQRTPI);
  switch (id) {
  case SPECIAL_BESSEL_I0E:
    return hlo_sub(b, special(s, SPECIAL_BESSEL_I1E, x, x), hlo_mul(b, hlo_sign(b, x), y));
  case SPECIAL_BESSEL_I1E: return slope_of_i1e(s, x, y);
  case SPECIAL_DIGAMMA: return special(s, SPECIAL_POLYGAMMA, one, x);
  case SPECIAL_ERF_INV: return hlo_div(b, hlo_exp(b, hlo_mul(b, y, y)), scale);
  case SPECIAL_ERFC: return hlo_mul(b, hlo_exp(b, hlo_neg(b, hlo_mul(b, x, x))), hlo_neg(b, scale));
  case SPECIAL_LGAMMA: return special(s, SPECIAL_DIGAMMA, x, x);
  case SPECIAL_POLYGAMMA: return special(s, SPECIAL_POLYGAMMA, hlo_add(b, first, one), x);
  default:
    return hlo_mul(b, hlo_neg(b, first), special(s, SPECIAL_ZETA, hlo_add(b, first, one), x));
  }
}

hlo_op *jvp_special(jvp_site *s) {
  const special_function *function = special_function_of(s->op);
  /* Zeta's slope by its exponent is no special function. */
  if (!function || (function == &special_functions[SPECIAL_ZETA] && s->dx[0]))
    return differentiate_instead(s, s->op->callees[0]);
  hlo_op *dx = s->dx[s->op->operand_count - 1];
  return dx ? hlo_mul(s->b, dx, slope_of(s, (special_id)(function - special_functions))) : NULL;
}

hlo_op *jvp_gamma_target(jvp_site *s) {
  return hlo_mul(s->b, s->dx[0],
                 slope_of(s, op_target(s->op) == TARGET_LGAMMA ? SPECIAL_LGAMMA : SPECIAL_DIGAMMA));
}
