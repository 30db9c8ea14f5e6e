/* CHLO's special functions. */
#include "builder/special/special.h"
#include "stablehlo/lowering.h"

#include <math.h>

static hlo_type float_type_of(const site *at) {
  hlo_type type = site_array(at, 0)->type;
  if (!type_is(type, KIND_FLOAT)) fail(HLO_INVALID, "it takes floats, not %s", type_name(type));
  return type;
}

static hlo_op *lower_special(const site *at) {
  float_type_of(at);
  return add_special(at->builder, special_function_named(at->rule->name), at->in[0],
                     at->in[at->count - 1]);
}

/* Neighbouring floats of one sign have neighbouring bits. */
static hlo_op *lower_next_after(const site *at) {
  hlo_builder *b = at->builder;
  hlo_type type = float_type_of(at), integers = type_of_kind(KIND_UNSIGNED, type_table[type].bits);
  hlo_op *x = at->in[0], *target = at->in[1], *one = hlo_constant_int(b, integers, 1);
  hlo_op *bits = hlo_bitcast_convert_type(b, x, integers), *rises = hlo_lt(b, x, target);
  hlo_op *sign = hlo_shift_left(b, one, hlo_constant_int(b, integers, type_table[type].bits - 1));
  hlo_op *zero = hlo_constant_float(b, type, 0), *inwards = hlo_eq(b, rises, hlo_lt(b, x, zero));
  hlo_op *next = hlo_select(b, inwards, hlo_sub(b, bits, one), hlo_add(b, bits, one));
  next = hlo_select(b, hlo_eq(b, x, zero), hlo_select(b, rises, one, hlo_or(b, sign, one)), next);
  hlo_op *y = hlo_select(b, hlo_eq(b, x, target), target, hlo_bitcast_convert_type(b, next, type));
  return hlo_select(b, hlo_or(b, hlo_ne(b, x, x), hlo_ne(b, target, target)),
                    hlo_constant_float(b, type, NAN), y);
}

const lowering_rule special_lowerings[] = {
    {"bessel_i1e", 1, .lower = lower_special, .is_elementwise = true},
    {"digamma", 1, .lower = lower_special, .is_elementwise = true},
    {"erf_inv", 1, .lower = lower_special, .is_elementwise = true},
    {"erfc", 1, .lower = lower_special, .is_elementwise = true},
    {"lgamma", 1, .lower = lower_special, .is_elementwise = true},
    {"next_after", 2, .lower = lower_next_after, .is_elementwise = true},
    {"polygamma", 2, .lower = lower_special, .is_elementwise = true},
    {"zeta", 2, .lower = lower_special, .is_elementwise = true},
    {0},
};
