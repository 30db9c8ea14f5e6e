/* Derivatives. Each op has one forward rule, which writes its result's tangent as a linear function
 * of its operands' tangents. Reverse mode applies those rules to placeholders, and then transposes
 * the ops that depend on them, last first.
 *
 * A tangent or cotangent has exactly the form of its primal. NULL is zero. */
#ifndef BUILDER_TRANSFORMS_AUTODIFF_DERIVATIVES_H
#define BUILDER_TRANSFORMS_AUTODIFF_DERIVATIVES_H

#include "builder/transforms/flat/flat.h"

typedef struct derivative_mode {
  bool is_reverse;
  int64_t trip_bound; /* The caller's, or 0. */
  work_tally *tally;
  const struct survey *survey; /* Of the function that is being differentiated. */
} derivative_mode;

/* Values, each with its tangent. */
typedef struct duals {
  op_vector values, tangents;
} duals;

/* Whether the variable depends on a tangent, and a result depends on it. */
static inline bool is_active(const variable *v) {
  return v->reached[DOWNSTREAM] && v->reached[UPSTREAM];
}
static inline bool is_inexact(const hlo_shape *shape) {
  return type_is(shape->type, KINDS_INEXACT);
}

/* Adds the function's ops and their tangents to the sketch. The duals are by leaf. */
duals differentiate_function(sketch *sk, derivative_mode mode, const hlo_computation *function,
                             duals inputs);

/* ---- Forward rules ---- */

/* An equation whose rule is being applied. */
typedef struct jvp_site {
  sketch *sk;
  hlo_builder *b;
  derivative_mode mode;
  const equation *equation;
  const hlo_op *op;
  hlo_op **x, **dx; /* By input. At least one tangent is not zero. */
  /* The walk that applies rules, for those that have a routine or a computation to go into. */
  duals (*differentiate_routine)(sketch *sk, derivative_mode mode, const routine *r, duals inputs);
  duals (*differentiate_function)(sketch *sk, derivative_mode mode, const hlo_computation *function,
                                  duals inputs);
  duals outputs; /* A rule that does not set the values leaves them to site_result. */
} jvp_site;

/* Returns the first output's tangent, and sets any others. */
typedef hlo_op *jvp_rule(jvp_site *s);

/* NULL if the op has no derivative. */
jvp_rule *jvp_rule_of(const hlo_op *op);

/* The value of the first output. */
hlo_op *site_result(jvp_site *s);

hlo_op *tangent_or_zeros(jvp_site *s, size_t input);
hlo_op *tangent_sum(hlo_builder *b, hlo_op *x, hlo_op *y);

/* The site's op on other operands that have the same forms. */
hlo_op *site_op_on(jvp_site *s, hlo_op *const *operands, size_t count);

/* Takes values and tangents from an equal computation of the inputs. */
hlo_op *differentiate_instead(jvp_site *s, const hlo_computation *equal);

_Noreturn void refuse_derivative(const hlo_op *op, const char *why);

jvp_rule jvp_unary, jvp_abs, jvp_sign, jvp_add, jvp_multiply, jvp_fma, jvp_divide, jvp_remainder,
    jvp_power, jvp_atan2, jvp_extremum, jvp_clamp, jvp_map;
jvp_rule jvp_reduce, jvp_reduce_window, jvp_select_and_scatter, jvp_scatter, jvp_sort, jvp_topk;
jvp_rule jvp_cholesky, jvp_triangular_solve, jvp_potrf, jvp_getrf, jvp_eigh;
jvp_rule jvp_qr, jvp_householder_product, jvp_svd, jvp_eigenvalues;
jvp_rule jvp_call_with_rules, jvp_special, jvp_gamma_target, jvp_convolution_gradient;
jvp_rule jvp_while, jvp_conditional, linearize_while, linearize_conditional;

/* If the function is just a call whose source has a VJP for the inputs that have tangents, that
 * rule, which gives the value too; else NULL. */
const hlo_computation *vjp_of_whole(hlo_builder *builder, const hlo_computation *function,
                                    op_vector tangents);

/* The condition of the site's while, for a state that starts with its inputs. */
const hlo_computation *loop_condition(jvp_site *s, op_vector state);

/* Equals of a map, or of a reduce or reduce-window with any associative reducer, that apply their
 * callee to whole arrays. */
const hlo_computation *expand_map(hlo_builder *builder, const equation *s);
const hlo_computation *expand_reduce(hlo_builder *builder, const equation *s);
const hlo_computation *expand_reduce_window(hlo_builder *builder, const equation *s);

/* 1 if all the op's windows reach the start of a dimension, -1 if they reach its end, or else 0. */
int cumulative_direction(const hlo_op *op, int dimension);

/* A scatter per array. Raises unless the combiner treats each by itself. */
const hlo_computation *expand_scatter(hlo_builder *builder, const equation *s);

/* A plain dot, whose left operand has a masked copy for each group. */
const hlo_computation *expand_ragged_dot(hlo_builder *builder, const equation *s);

/* Whether a scatter's combiner returns the update. */
bool scatter_overwrites(const hlo_op *scatter);

/* ---- Transposition ---- */

static inline bool is_linear(sketch *sk, const hlo_op *op) { return notes_of(sk, op)->is_linear; }

/* A linear function that is no single op. It is put at the start of a struct of its own. */
typedef struct linear_call {
  /* Adds to its inputs' cotangents, from those of its outputs. */
  void (*transpose)(sketch *sk, struct linear_call *call);
} linear_call;

/* Puts the call next in the order of ops. Its outputs are the placeholders that are made next. */
void add_linear_call(sketch *sk, linear_call *call);

/* A tangent of `primal` that stands for any. */
hlo_op *tangent_placeholder(sketch *sk, const hlo_op *primal);

/* Gives `x` the form and type of `linear` and adds it to its cotangent, if that op is linear. */
void add_cotangent(sketch *sk, hlo_op *linear, hlo_op *x);

/* The same for an x that is 0 where `support`, which has its sizes, is false. That may be NULL. */
void add_supported_cotangent(sketch *sk, hlo_op *linear, hlo_op *x, hlo_op *support);

/* The cotangent of a broadcast's operand, from that of its result. */
hlo_op *unbroadcast(sketch *sk, const hlo_op *op, hlo_op *cotangent);

hlo_op *cotangent_of(sketch *sk, const hlo_op *linear); /* Which may be NULL. */

/* The same, which the op then no longer has: the caller adds to it in place, and gives it back. */
hlo_op *take_cotangent(sketch *sk, const hlo_op *linear);

typedef void transpose_rule_function(sketch *sk, const hlo_op *op, hlo_op *cotangent);

/* What an op gives to a small part of an operand's cotangent. */
typedef struct waiting_part {
  transpose_rule_function *rule;
  const hlo_op *op;
  hlo_op *cotangent;
} waiting_part;

/* In a loop, adding a part in place is cheap only once the whole is there. So while `linear` has no
 * cotangent, this keeps the rule for when that is asked for. Otherwise it applies it. */
void add_part(sketch *sk, const hlo_op *linear, waiting_part part);

/* Carries cotangents back through every linear op of the sketch. */
void transpose_sketch(sketch *sk);

/* If the op ends a chain of cuts and turns that takes a window, adds to just that window of the
 * chain's first array, and returns true. */
bool transposes_as_window(sketch *sk, const hlo_op *op, hlo_op *cotangent);

transpose_rule_function transpose_slice, transpose_pad, transpose_concatenate,
    transpose_dynamic_slice, transpose_dynamic_update_slice, transpose_gather, transpose_scatter;
transpose_rule_function transpose_dot, transpose_convolution, transpose_reduce_window,
    transpose_fft, transpose_triangular_solve;

#endif
