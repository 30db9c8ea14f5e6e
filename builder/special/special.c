/* The special functions, in terms of HLO's ops. Where a select discards a formula, the formula gets
 * a harmless argument. */
#include "builder/special/special.h"

#include <math.h>
#include <string.h>

#include "builder/special/series.inc"

/* The asymptotic series are exact to f64 from this argument on. */
enum { SHIFT = 10, ERFC_F32_TERMS = 14 };

static const double euler_gamma = 0.5772156649015329;

/* The Bernoulli numbers B2, B4 and so on. */
static const double bernoulli[] = {1. / 6,       -1. / 30,       1. / 42,       -1. / 30,
                                   5. / 66,      -691. / 2730,   7. / 6,        -3617. / 510,
                                   43867. / 798, -174611. / 330, 854513. / 138, -236364091. / 2730};

/* Shorthand for formulas over a builder `b`, with constants in the type of `x`. */
#define NUMBER(value) hlo_constant_float(b, x->shape->type, value)
#define ADD(p, q) hlo_add(b, p, q)
#define SUB(p, q) hlo_sub(b, p, q)
#define MUL(p, q) hlo_mul(b, p, q)
#define DIV(p, q) hlo_div(b, p, q)
#define WHERE(condition, p, q) hlo_select(b, condition, p, q)
#define BELOW(p, value) hlo_lt(b, p, NUMBER(value))
#define EQUALS(p, value) hlo_eq(b, p, NUMBER(value))

/* Clenshaw's recurrence. */
static hlo_op *chebyshev(hlo_builder *b, hlo_op *x, const double *terms, size_t count) {
  hlo_op *twice = ADD(x, x), *next = NUMBER(terms[count - 1]), *after = NUMBER(0);
  for (size_t i = count - 1; i-- > 0;) {
    hlo_op *sum = ADD(MUL(i ? twice : x, next), SUB(NUMBER(terms[i]), after));
    after = next;
    next = sum;
  }
  return next;
}

static hlo_op *is_integer(hlo_builder *b, hlo_op *x) { return hlo_eq(b, x, hlo_floor(b, x)); }

static hlo_op *is_pole(hlo_builder *b, hlo_op *x) {
  return hlo_and(b, hlo_le(b, x, NUMBER(0)), is_integer(b, x));
}

static hlo_op *erfc_of(hlo_builder *b, hlo_op *x) {
  hlo_op *is_negative = BELOW(x, 0);
  hlo_op *a = hlo_min(b, WHERE(is_negative, hlo_neg(b, x), x), NUMBER(28));
  size_t count = x->shape->type == HLO_F64 ? COUNT_OF(erfc_series) : ERFC_F32_TERMS;
  hlo_op *series = chebyshev(b, DIV(SUB(a, NUMBER(3)), ADD(a, NUMBER(3))), erfc_series, count);
  /* exp(-a^2) would magnify the rounding of a^2, but the square of `head` is exact. */
  hlo_op *head = MUL(hlo_floor(b, MUL(a, NUMBER(64))), NUMBER(1. / 64));
  hlo_op *rest = hlo_exp(b, MUL(SUB(head, a), ADD(head, a)));
  hlo_op *scaled = DIV(MUL(series, rest), ADD(ADD(a, a), NUMBER(1)));
  hlo_op *tail = MUL(scaled, hlo_exp(b, MUL(head, hlo_neg(b, head))));
  return WHERE(is_negative, SUB(NUMBER(2), tail), tail);
}

/* One step of Halley's method towards erf(y) = x, for x >= 0, triples y's correct digits. */
static hlo_op *refined_inverse(hlo_builder *b, hlo_op *x, hlo_op *y) {
  hlo_op *near_zero = SUB(hlo_erf(b, y), x), *near_one = SUB(SUB(NUMBER(1), x), erfc_of(b, y));
  hlo_op *slope = MUL(NUMBER(M_2_SQRTPI), hlo_exp(b, hlo_neg(b, MUL(y, y))));
  hlo_op *step = DIV(WHERE(BELOW(x, 0.5), near_zero, near_one), slope);
  return SUB(y, DIV(step, ADD(NUMBER(1), MUL(y, step))));
}

static hlo_op *erf_inverse_of(hlo_builder *b, hlo_op *x) {
  hlo_op *w = hlo_neg(b, hlo_log(b, MUL(SUB(NUMBER(1), x), ADD(NUMBER(1), x))));
  hlo_op *middle = chebyshev(b, SUB(MUL(w, NUMBER(0.4)), NUMBER(1)), erf_inverse_middle,
                             COUNT_OF(erf_inverse_middle));
  hlo_op *root = hlo_sqrt(b, hlo_max(b, w, NUMBER(5)));
  hlo_op *tail = chebyshev(b, SUB(MUL(root, NUMBER(0.5)), NUMBER(2.1)), erf_inverse_tail,
                           COUNT_OF(erf_inverse_tail));
  hlo_op *y = MUL(WHERE(BELOW(w, 5), middle, tail), x);
  if (x->shape->type == HLO_F64) {
    hlo_op *sign = WHERE(BELOW(x, 0), NUMBER(-1), NUMBER(1));
    y = MUL(sign, refined_inverse(b, MUL(sign, x), MUL(sign, y)));
  }
  hlo_op *is_end = EQUALS(hlo_abs(b, x), 1);
  return WHERE(is_end, WHERE(BELOW(x, 0), NUMBER(-INFINITY), NUMBER(INFINITY)), y);
}

static hlo_op *bessel_i1e_of(hlo_builder *b, hlo_op *x) {
  hlo_op *a = hlo_abs(b, x), *small = hlo_min(b, a, NUMBER(8)), *large = hlo_max(b, a, NUMBER(8));
  hlo_op *near =
      chebyshev(b, SUB(MUL(small, NUMBER(0.25)), NUMBER(1)), i1e_near, COUNT_OF(i1e_near));
  hlo_op *far = chebyshev(b, SUB(DIV(NUMBER(16), large), NUMBER(1)), i1e_far, COUNT_OF(i1e_far));
  return WHERE(BELOW(a, 8), MUL(x, near), MUL(hlo_sign(b, x), DIV(far, hlo_sqrt(b, large))));
}

static hlo_op *bessel_i0e_of(hlo_builder *b, hlo_op *x) {
  hlo_op *a = hlo_abs(b, x), *small = hlo_min(b, a, NUMBER(8)), *large = hlo_max(b, a, NUMBER(8));
  hlo_op *near =
      chebyshev(b, SUB(MUL(small, NUMBER(0.25)), NUMBER(1)), i0e_near, COUNT_OF(i0e_near));
  hlo_op *far = chebyshev(b, SUB(DIV(NUMBER(16), large), NUMBER(1)), i0e_far, COUNT_OF(i0e_far));
  return WHERE(BELOW(a, 8), near, DIV(far, hlo_sqrt(b, large)));
}

/* The sum over k of B(2k) / (2k x^2k); for Stirling's series, each term is over 2k - 1 too. */
static hlo_op *bernoulli_series(hlo_builder *b, hlo_op *x, bool is_stirling) {
  hlo_op *ratio = DIV(NUMBER(1), MUL(x, x)), *sum = NUMBER(0);
  for (int k = 8; k > 0; k--)
    sum = MUL(ADD(sum, NUMBER(bernoulli[k - 1] / (2 * k) / (is_stirling ? 2 * k - 1 : 1))), ratio);
  return sum;
}

/* How lgamma and digamma reach their series: 1 - x in place of a negative x, and then SHIFT steps
 * up from what is small. */
typedef struct gamma_argument {
  hlo_op *is_reflected, *is_small, *small, *large;
  hlo_op *angle; /* Pi times x's distance from the nearest integer. */
} gamma_argument;

static gamma_argument reduce_gamma_argument(hlo_builder *b, hlo_op *x) {
  gamma_argument g = {.is_reflected = BELOW(x, 0)};
  hlo_op *y = WHERE(g.is_reflected, SUB(NUMBER(1), x), x);
  g.is_small = BELOW(y, SHIFT);
  g.small = WHERE(g.is_small, y, NUMBER(1));
  g.large = WHERE(g.is_small, ADD(y, NUMBER(SHIFT)), y);
  hlo_op *fraction = SUB(x, hlo_round_nearest_even(b, x));
  g.angle = MUL(WHERE(g.is_reflected, fraction, NUMBER(0.25)), NUMBER(M_PI));
  return g;
}

static hlo_op *lgamma_of(hlo_builder *b, hlo_op *x) {
  gamma_argument g = reduce_gamma_argument(b, x);
  hlo_op *product = g.small;
  for (int i = 1; i < SHIFT; i++) product = MUL(product, ADD(g.small, NUMBER(i)));
  hlo_op *y = MUL(SUB(g.large, NUMBER(0.5)), SUB(hlo_log(b, g.large), NUMBER(1)));
  y = ADD(ADD(y, NUMBER(0.5 * log(2 * M_PI) - 0.5)),
          MUL(bernoulli_series(b, g.large, true), g.large));
  y = SUB(y, WHERE(g.is_small, hlo_log(b, product), NUMBER(0)));
  hlo_op *mirror = SUB(NUMBER(log(M_PI)), hlo_log(b, hlo_abs(b, hlo_sin(b, g.angle))));
  y = WHERE(g.is_reflected, SUB(mirror, y), y);
  /* Makes the two zeros exact, and keeps the slope there. */
  hlo_op *fall = WHERE(EQUALS(x, 1), NUMBER(euler_gamma), NUMBER(euler_gamma - 1));
  y = WHERE(hlo_or(b, EQUALS(x, 1), EQUALS(x, 2)),
            ADD(MUL(SUB(hlo_floor(b, x), x), fall), NUMBER(0)), y);
  return WHERE(hlo_or(b, is_pole(b, x), EQUALS(x, INFINITY)), NUMBER(INFINITY), y);
}

static hlo_op *digamma_of(hlo_builder *b, hlo_op *x) {
  gamma_argument g = reduce_gamma_argument(b, x);
  hlo_op *steps = NUMBER(0);
  for (int i = SHIFT - 1; i >= 0; i--) steps = ADD(steps, DIV(NUMBER(1), ADD(g.small, NUMBER(i))));
  hlo_op *y = SUB(hlo_log(b, g.large), DIV(NUMBER(0.5), g.large));
  y = SUB(SUB(y, bernoulli_series(b, g.large, false)), WHERE(g.is_small, steps, NUMBER(0)));
  y = WHERE(g.is_reflected, SUB(y, DIV(NUMBER(M_PI), hlo_tan(b, g.angle))), y);
  return WHERE(is_pole(b, x), NUMBER(NAN), y);
}

/* Hurwitz's zeta for a positive q: the first terms of the sum of (q + i)^-x, and Euler-Maclaurin
 * for the rest. */
static hlo_op *zeta_by_series(hlo_builder *b, hlo_op *x, hlo_op *q) {
  hlo_op *power = hlo_neg(b, x), *end = ADD(q, NUMBER(SHIFT));
  hlo_op *ratio = DIV(NUMBER(1), MUL(end, end)), *series = NUMBER(0);
  for (int k = COUNT_OF(bernoulli); k > 0; k--) {
    hlo_op *rise = MUL(ADD(x, NUMBER(2 * k - 1)), ADD(x, NUMBER(2 * k)));
    hlo_op *growth = MUL(MUL(rise, ratio), NUMBER(1. / ((2 * k + 1) * (2 * k + 2))));
    series = ADD(NUMBER(bernoulli[k - 1]), MUL(growth, series));
  }
  series = ADD(NUMBER(0.5), DIV(MUL(x, series), ADD(end, end)));
  hlo_op *last = hlo_pow(b, end, power);
  hlo_op *y = MUL(last, ADD(DIV(end, SUB(x, NUMBER(1))), series));
  y = WHERE(EQUALS(last, 0), NUMBER(0), y);
  for (int i = SHIFT - 1; i >= 0; i--) y = ADD(y, hlo_pow(b, ADD(q, NUMBER(i)), power));
  return y;
}

/* For a negative q, the terms before the sign changes mirror those from ceil(q) - q up to 1 - q.
 * They are real only for an integer x. */
static hlo_op *zeta_of(hlo_builder *b, hlo_op *x, hlo_op *q) {
  hlo_op *is_even = is_integer(b, MUL(x, NUMBER(0.5)));
  hlo_op *is_reflected = hlo_and(b, BELOW(q, 0), hlo_not(b, is_integer(b, q)));
  hlo_op *sign = WHERE(is_even, NUMBER(1), NUMBER(-1));
  hlo_op *y = zeta_by_series(b, x, WHERE(is_reflected, SUB(q, hlo_floor(b, q)), q));
  hlo_op *near = zeta_by_series(b, x, WHERE(is_reflected, SUB(hlo_ceil(b, q), q), NUMBER(1)));
  hlo_op *far = zeta_by_series(b, x, WHERE(is_reflected, SUB(NUMBER(1), q), NUMBER(1)));
  hlo_op *reflected = SUB(ADD(y, MUL(sign, near)), MUL(sign, far));
  y = WHERE(is_reflected, WHERE(is_integer(b, x), reflected, NUMBER(NAN)), y);
  y = WHERE(is_pole(b, q), WHERE(is_even, NUMBER(INFINITY), NUMBER(NAN)), y);
  return WHERE(EQUALS(x, 1), NUMBER(INFINITY), WHERE(BELOW(x, 1), NUMBER(NAN), y));
}

static hlo_op *polygamma_of(hlo_builder *b, hlo_op *n, hlo_op *x) {
  hlo_op *order = ADD(hlo_max(b, n, NUMBER(1)), NUMBER(1));
  hlo_op *y = MUL(hlo_exp(b, lgamma_of(b, order)), zeta_of(b, order, x));
  y = WHERE(is_integer(b, MUL(n, NUMBER(0.5))), hlo_neg(b, y), y);
  y = WHERE(EQUALS(n, 0), digamma_of(b, x), y);
  return WHERE(hlo_and(b, is_integer(b, n), hlo_ge(b, n, NUMBER(0))), y, NUMBER(NAN));
}

const special_function special_functions[SPECIAL_COUNT] = {
    [SPECIAL_BESSEL_I0E] = {"bessel_i0e", .unary = bessel_i0e_of},
    [SPECIAL_BESSEL_I1E] = {"bessel_i1e", .unary = bessel_i1e_of},
    [SPECIAL_DIGAMMA] = {"digamma", .unary = digamma_of},
    [SPECIAL_ERF_INV] = {"erf_inv", .unary = erf_inverse_of, .is_accurate_in_f32 = true},
    [SPECIAL_ERFC] = {"erfc", .unary = erfc_of, .is_accurate_in_f32 = true},
    [SPECIAL_LGAMMA] = {"lgamma", .unary = lgamma_of},
    [SPECIAL_POLYGAMMA] = {"polygamma", .binary = polygamma_of},
    [SPECIAL_ZETA] = {"zeta", .binary = zeta_of}};

const special_function *special_function_named(const char *name) {
  for (int id = 0; id < SPECIAL_COUNT; id++)
    if (!strcmp(special_functions[id].name, name)) return &special_functions[id];
  return NULL;
}

const special_function *special_function_of(const hlo_op *op) {
  const special_function *function =
      rules_of(op) && op->rules->function ? special_function_named(op->rules->function) : NULL;
  if (!function || op->operand_count != (function->unary ? 1 : 2) ||
      !type_is(op->shape->type, KIND_FLOAT))
    return NULL;
  for (size_t i = 0; i < op->operand_count; i++)
    if (!shape_compatible(operand_shape(op, i), op->shape)) return NULL;
  return function;
}

static const hlo_computation *expansion_of(hlo_builder *parent, const special_function *function,
                                           const hlo_shape *shape) {
  hlo_builder *b = hlo_builder_new(function->name, parent);
  hlo_type wide = function->is_accurate_in_f32 && shape->type != HLO_F64 ? HLO_F32 : HLO_F64;
  size_checks checks = builder_checks(b);
  builder_trust_sizes(b);
  hlo_op *x = hlo_convert_element_type(b, hlo_parameter(b, 0, shape, NULL), wide);
  hlo_op *y = function->unary
                  ? function->unary(b, x)
                  : function->binary(
                        b, x, hlo_convert_element_type(b, hlo_parameter(b, 1, shape, NULL), wide));
  y = hlo_convert_element_type(b, y, shape->type);
  builder_set_checks(b, checks); /* Which lets the computation be built again for other sizes. */
  return hlo_build_computation(b, y);
}

hlo_op *add_special(hlo_builder *b, const special_function *function, hlo_op *first, hlo_op *last) {
  hlo_op *operands[] = {first, last};
  if (function->binary) {
    hlo_op *joint = hlo_eq(b, first, last); /* It ties their sizes, and checks them. */
    for (int i = 0; i < 2; i++) operands[i] = WHERE(joint, operands[i], operands[i]);
  }
  const hlo_shape *shape = operands[0]->shape;
  const char *key = arena_printf(scratch(), "%s of %s", function->name, shape_string(shape));
  const hlo_computation *expansion = *remembered_computation(b, key);
  if (!expansion) expansion = expansion_of(b, function, shape);
  *remembered_computation(b, key) = expansion;
  return add_call(b, expansion, operands, function->unary ? 1 : 2,
                  &(derivative_rules){.function = function->name});
}
