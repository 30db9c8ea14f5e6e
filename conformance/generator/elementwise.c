#include "conformance/generator/generator.h"

typedef hlo_op *unary(hlo_builder *builder, hlo_op *x);
typedef hlo_op *binary(hlo_builder *builder, hlo_op *x, hlo_op *y);

static hlo_op *number_like(generator *g, const term *x, double value) {
  return hlo_constant_float(g->builder, x->form.type, value);
}

static hlo_op *arithmetic(generator *g, const term *x) {
  static binary *const ops[] = {hlo_add, hlo_sub, hlo_mul, hlo_max, hlo_min};
  if (x->form.type == HLO_PRED) return NULL;
  binary *op = DRAW_FROM(g, ops);
  return op(g->builder, x->op, partner(g, x->form));
}

static hlo_op *signs(generator *g, const term *x) {
  static unary *const ops[] = {hlo_neg, hlo_abs, hlo_sign};
  bool is_signed = type_is(x->form.type, KINDS_INEXACT | KIND_SIGNED);
  return is_signed ? DRAW_FROM(g, ops)(g->builder, x->op) : NULL;
}

static hlo_op *logic(generator *g, const term *x) {
  static binary *const ops[] = {hlo_and, hlo_or, hlo_xor};
  if (type_is(x->form.type, KINDS_INEXACT)) return NULL;
  if (!draw_integer(g, 0, 3)) return hlo_not(g->builder, x->op);
  binary *op = DRAW_FROM(g, ops);
  return op(g->builder, x->op, partner(g, x->form));
}

static hlo_op *bit_counts(generator *g, const term *x) {
  if (!type_is(x->form.type, KINDS_INTEGER)) return NULL;
  return (draw_integer(g, 0, 1) ? hlo_clz : hlo_population_count)(g->builder, x->op);
}

/* No divisor is 0 or -1, and no shift reaches the width. */
static hlo_op *by_small_integer(generator *g, const term *x) {
  static binary *const ops[] = {hlo_div, hlo_rem, hlo_shift_left, hlo_shift_right_arithmetic,
                                hlo_shift_right_logical};
  if (!type_is(x->form.type, KINDS_INTEGER)) return NULL;
  binary *op = DRAW_FROM(g, ops);
  return op(g->builder, x->op, input_between(g, x->form, 1, 7));
}

static hlo_op *rounding(generator *g, const term *x) {
  static unary *const ops[] = {hlo_floor, hlo_ceil, hlo_round, hlo_round_nearest_even};
  if (!type_is(x->form.type, KINDS_INEXACT)) return NULL;
  return DRAW_FROM(g, ops)(g->builder, hlo_div(g->builder, x->op, number_like(g, x, 4)));
}

static hlo_op *comparison(generator *g, const term *x) {
  hlo_direction direction = (hlo_direction)draw_integer(g, HLO_EQ, HLO_LT);
  hlo_op *holds = hlo_compare(g->builder, x->op, partner(g, x->form), direction, false);
  return draw_integer(g, 0, 3) ? hlo_select(g->builder, holds, x->op, partner(g, x->form)) : holds;
}

static hlo_op *selection(generator *g, const term *x) {
  if (x->form.type != HLO_PRED) return NULL;
  form shape = with_type(x->form, draw_type(g));
  hlo_op *on_true = partner(g, shape);
  return hlo_select(g->builder, x->op, on_true, new_input(g, shape));
}

static hlo_op *clamping(generator *g, const term *x) {
  if (x->form.type == HLO_PRED) return NULL;
  hlo_op *low = input_between(g, x->form, 0, 3);
  return hlo_clamp(g->builder, low, x->op, number_like(g, x, (double)draw_integer(g, 3, 9)));
}

/* A float outside an integer type's range converts as the backend likes, so floats go by s32. */
static hlo_op *conversion(generator *g, const term *x) {
  hlo_type type = draw_type(g);
  hlo_op *from = type_is(x->form.type, KINDS_INEXACT) && type_is(type, KINDS_INTEGER)
                     ? hlo_convert_element_type(g->builder, x->op, HLO_S32)
                     : x->op;
  return hlo_convert_element_type(g->builder, from, type);
}

static hlo_op *reinterpretation(generator *g, const term *x) {
  hlo_type type = draw_type(g);
  if (!type_is(x->form.type, KINDS_INTEGER) || !type_is(type, KINDS_INTEGER) ||
      x->form.rank == MOST_RANK || hlo_type_size(type) > hlo_type_size(x->form.type))
    return NULL;
  return hlo_bitcast_convert_type(g->builder, x->op, type);
}

/* Each function gets exact operands in a range where it is tame. Its value is rounded, so it goes
 * straight to the result, and the program carries on from the operand. */
static hlo_op *function(generator *g, const term *x) {
  static unary *const of_any[] = {hlo_exp,  hlo_expm1,    hlo_sin, hlo_cos, hlo_tan,
                                  hlo_tanh, hlo_logistic, hlo_erf, hlo_cbrt};
  static unary *const of_positive[] = {hlo_log, hlo_log1p, hlo_sqrt, hlo_rsqrt};
  static binary *const of_positives[] = {hlo_div, hlo_pow, hlo_atan2};
  hlo_builder *b = g->builder;
  if (!type_is(x->form.type, KINDS_INEXACT)) return NULL;
  hlo_op *small = hlo_rem(b, x->op, number_like(g, x, 11));
  hlo_op *operand = hlo_mul(b, small, number_like(g, x, 0.125));
  int64_t kind = draw_integer(g, 0, 3);
  if (kind >= 2) operand = hlo_add(b, operand, number_like(g, x, 1.5));
  hlo_op *other = kind == 3 ? input_between(g, x->form, 1, 3) : NULL;
  add_result(g, other       ? DRAW_FROM(g, of_positives)(b, operand, other)
                : kind == 2 ? DRAW_FROM(g, of_positive)(b, operand)
                            : DRAW_FROM(g, of_any)(b, operand));
  return small;
}

static hlo_op *complex_product(generator *g, const term *x) {
  hlo_builder *b = g->builder;
  if (x->form.type != HLO_F32 && x->form.type != HLO_F64) return NULL;
  hlo_op *other = partner(g, x->form), *z = hlo_complex(b, x->op, other);
  hlo_op *product = hlo_mul(b, z, hlo_complex(b, new_input(g, x->form), other));
  if (draw_integer(g, 0, 1)) add_result(g, product);
  return (draw_integer(g, 0, 1) ? hlo_real : hlo_imag)(b, product);
}

static hlo_op *mapping(generator *g, const term *x) {
  const hlo_computation *each =
      hlo_reducer(g->builder, draw_reducer(g, x->form.type), x->form.type);
  return hlo_map(g->builder, (hlo_op *[]){x->op, partner(g, x->form)}, 2, each);
}

move *const elementwise_moves[] = {
    arithmetic, arithmetic, signs,           logic,    bit_counts, by_small_integer,
    rounding,   comparison, selection,       clamping, conversion, reinterpretation,
    function,   function,   complex_product, mapping,  NULL};
