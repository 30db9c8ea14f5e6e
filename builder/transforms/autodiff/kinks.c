/* Smooth functions that are written with kinks. Op by op, each kink takes its conventional slope,
 * and those do not cancel. These rules make the ops of such a function agree on one side: that on
 * which abs has its slope at 0. They differ from the plain rules only exactly at the kink. */
#include "builder/transforms/autodiff/patterns.h"

/* ---- max(a, b) + f(exp(-|a - b|)), as in logaddexp and softplus ---- */

static const variable *sole_active_input(const equation *e) {
  const variable *found = NULL;
  for (size_t i = 0; i < e->inputs.count; i++) {
    if (!is_active(e->inputs.at[i])) continue;
    if (found) return NULL;
    found = e->inputs.at[i];
  }
  return found;
}

/* The d for which v is an element-wise function of an exponential of |d|; or NULL. */
static const variable *decaying_distance(const survey *known, const variable *v) {
  bool has_exponential = false;
  for (int step = 0; v && step < MOST_STEPS; step++) {
    const equation *e = definition_of(known, v);
    if (!e || !(op_row(e->op)->flags & ELEMENTWISE)) return NULL;
    v = sole_active_input(e);
    if (e->op->opcode == OP_ABS) return has_exponential ? v : NULL;
    has_exponential |= e->op->opcode == OP_EXPONENTIAL || e->op->opcode == OP_EXP2;
  }
  return NULL;
}

/* Whether d is a - b, or its negative. */
static bool is_gap(const survey *known, const variable *d, const variable *a, const variable *b) {
  const equation *difference = made_by(known, d, OP_SUBTRACT),
                 *negation = made_by(known, a, OP_NEGATE);
  if (difference && are_equal(known, difference->inputs.at[0], a) &&
      are_equal(known, difference->inputs.at[1], b))
    return true;
  return is_zero(known, b) &&
         (are_equal(known, d, a) || (negation && are_equal(known, d, negation->inputs.at[0])));
}

/* An extremum gives each operand half at a tie. Where d is taken to be just above 0, the maximum is
 * steeper than that by half of d's slope, and the minimum less steep. Gives how many such halves
 * the terms of v lack. */
static int missing_halves(const survey *known, const variable *v, const variable *d,
                          int steps_left) {
  const equation *e = steps_left ? definition_of(known, v) : NULL;
  if (!e) return 0;
  variable *const *x = e->inputs.at;
  switch (e->op->opcode) {
  case OP_ADD:
    return missing_halves(known, x[0], d, steps_left - 1) +
           missing_halves(known, x[1], d, steps_left - 1);
  case OP_SUBTRACT:
    return missing_halves(known, x[0], d, steps_left - 1) -
           missing_halves(known, x[1], d, steps_left - 1);
  case OP_NEGATE: return -missing_halves(known, x[0], d, steps_left - 1);
  case OP_MAXIMUM:
  case OP_MINIMUM:
    if (!is_gap(known, d, x[0], x[1]) && !is_gap(known, d, x[1], x[0])) return 0;
    return e->op->opcode == OP_MAXIMUM ? 1 : -1;
  default: return 0;
  }
}

typedef struct softened_sum {
  const variable *distance;
  int halves;
} softened_sum;

static softened_sum softened_sum_at(const survey *known, const equation *e) {
  enum { MOST_TERM_STEPS = 4 };
  opcode code = e->op->opcode;
  for (int side = 0; (code == OP_ADD || code == OP_SUBTRACT) && side < 2; side++) {
    const variable *d = decaying_distance(known, e->inputs.at[side]);
    int halves = d ? missing_halves(known, e->inputs.at[1 - side], d, MOST_TERM_STEPS) : 0;
    if (halves) return (softened_sum){d, side == 0 && code == OP_SUBTRACT ? -halves : halves};
  }
  return (softened_sum){0};
}

static hlo_op *jvp_softened_sum(jvp_site *s) {
  softened_sum sum = softened_sum_at(s->mode.survey, s->equation);
  if (!sum.distance->tangent) return jvp_add(s);
  hlo_op *d = sum.distance->value, *zero = filled_as(s->sk, d, 0);
  hlo_op *weight =
      hlo_select(s->b, hlo_eq(s->b, d, zero), filled_as(s->sk, d, 0.5 * sum.halves), zero);
  return hlo_add(
      s->b, jvp_add(s),
      converted(s->sk, hlo_mul(s->b, sum.distance->tangent, weight), s->op->shape->type));
}

/* ---- sign(x) * f(|x|), as in asinh ---- */

static bool depends_on_abs(const survey *known, const variable *v, const variable *x,
                           int *visits_left) {
  const equation *e = is_active(v) && --*visits_left >= 0 ? definition_of(known, v) : NULL;
  if (!e || !(op_row(e->op)->flags & ELEMENTWISE)) return false;
  if (e->op->opcode == OP_ABS && are_equal(known, e->inputs.at[0], x)) return true;
  for (size_t i = 0; i < e->inputs.count; i++)
    if (depends_on_abs(known, e->inputs.at[i], x, visits_left)) return true;
  return false;
}

/* Which operand is the sign; or -1. */
static int side_of_sign(const survey *known, const equation *e) {
  variable *const *x = e->inputs.at;
  for (int side = 0; e->op->opcode == OP_MULTIPLY && side < 2; side++) {
    const equation *sign = made_by(known, x[side], OP_SIGN);
    if (sign && depends_on_abs(known, x[1 - side], sign->inputs.at[0], &(int){MOST_VISITS}))
      return side;
  }
  return -1;
}

static hlo_op *jvp_odd_function(jvp_site *s) {
  int side = side_of_sign(s->mode.survey, s->equation);
  hlo_op *sign = s->x[side], *zero = filled_as(s->sk, sign, 0);
  hlo_op *is_origin = hlo_and(s->b, hlo_eq(s->b, sign, zero), hlo_eq(s->b, s->x[1 - side], zero));
  return hlo_mul(s->b, s->dx[1 - side],
                 hlo_select(s->b, is_origin, filled_as(s->sk, sign, 1), sign));
}

/* ---- y == 0 ? 0 : y, and p == q ? y - y : y, which only settle the sign of a zero ---- */

/* Which operand is y; or 0. */
static int side_of_unpatched(const jvp_site *s) {
  const survey *known = s->mode.survey;
  variable *const *x = s->equation->inputs.at;
  const equation *test = made_by(known, x[0], OP_COMPARE);
  if (!test ||
      (test->op->compare.direction != COMPARE_EQ && test->op->compare.direction != COMPARE_NE))
    return 0;
  int side = test->op->compare.direction == COMPARE_EQ ? 2 : 1;
  const variable *y = x[side], *patch = x[3 - side];
  const equation *difference = made_by(known, patch, OP_SUBTRACT);
  if (!y->tangent) return 0;
  if (difference && difference->inputs.at[0] == y && difference->inputs.at[1] == y) return side;
  for (int i = 0; i < 2; i++)
    if (test->inputs.at[i] == y && !patch->tangent &&
        are_equal(known, test->inputs.at[1 - i], patch))
      return side;
  return 0;
}

static hlo_op *jvp_patched_value(jvp_site *s) {
  int side = side_of_unpatched(s);
  hlo_op *is_patched = side == 2 ? s->x[0] : hlo_not(s->b, s->x[0]);
  hlo_op *is_changed = hlo_and(s->b, is_patched, hlo_ne(s->b, site_result(s), s->x[side]));
  return hlo_select(s->b, is_changed, filled_as(s->sk, site_result(s), 0), s->dx[side]);
}

/* ---- x > 0 ? f(|x|) : g(|x|), as in log_ndtr: at 0, only f is on the side that abs takes ---- */

typedef struct branch_search {
  const survey *known;
  const variable *x;
  map seen;
  bool has_abs;
} branch_search;

/* Whether v is an element-wise function of x and of nothing else that is active. */
static bool varies_with_x_alone(branch_search *in, const variable *v) {
  enum { MOST_OPS = 1024 };
  if (v == in->x || !is_active(v) || map_get_pointer(&in->seen, v)) return true;
  const equation *e = definition_of(in->known, v);
  if (!e || !(op_row(e->op)->flags & ELEMENTWISE) || in->seen.count == MOST_OPS) return false;
  *map_pointer_slot(&in->seen, v) = in;
  in->has_abs |= e->op->opcode == OP_ABS && e->inputs.at[0] == in->x;
  for (size_t i = 0; i < e->inputs.count; i++)
    if (!varies_with_x_alone(in, e->inputs.at[i])) return false;
  return true;
}

/* Which operand is f; or 0. Sets `x`. */
static int side_of_positives(const jvp_site *s, const variable **x) {
  const survey *known = s->mode.survey;
  const equation *test = made_by(known, s->equation->inputs.at[0], OP_COMPARE);
  if (!test || !s->dx[1] || !s->dx[2]) return 0;
  int64_t direction = test->op->compare.direction;
  bool is_mirrored = direction == COMPARE_LT || direction == COMPARE_GE;
  if (direction == COMPARE_EQ || direction == COMPARE_NE ||
      !is_zero(known, test->inputs.at[!is_mirrored]))
    return 0;
  *x = test->inputs.at[is_mirrored];
  for (size_t i = 1; i <= 2; i++) {
    branch_search in = {known, *x, {.memory = scratch()}, false};
    if (!varies_with_x_alone(&in, s->equation->inputs.at[i]) || !in.has_abs) return 0;
  }
  return direction == COMPARE_GT || direction == COMPARE_LT ? 1 : 2;
}

static hlo_op *jvp_mirrored_branches(jvp_site *s) {
  hlo_builder *b = s->b;
  const variable *x;
  int side = side_of_positives(s, &x);
  hlo_op *f = s->x[side], *g = s->x[3 - side];
  hlo_op *slack = hlo_mul(b, hlo_abs(b, g), filled_as(s->sk, g, 1. / 128));
  hlo_op *meet = hlo_and(b, hlo_eq(b, x->value, filled_as(s->sk, x->value, 0)),
                         hlo_le(b, hlo_abs(b, hlo_sub(b, f, g)), slack));
  hlo_op *is_positive = side == 1 ? s->x[0] : hlo_not(b, s->x[0]);
  return hlo_select(b, hlo_or(b, is_positive, meet), s->dx[side], s->dx[3 - side]);
}

jvp_rule *rule_across_kinks(const survey *known, const equation *e) {
  if (!type_is(e->op->shape->type, KIND_FLOAT)) return NULL;
  if (softened_sum_at(known, e).halves) return jvp_softened_sum;
  return side_of_sign(known, e) >= 0 ? jvp_odd_function : NULL;
}

jvp_rule *smoothing_rule(const jvp_site *s) {
  if (!type_is(s->op->shape->type, KIND_FLOAT)) return NULL;
  if (s->op->opcode != OP_SELECT) return rule_across_kinks(s->mode.survey, s->equation);
  if (side_of_unpatched(s)) return jvp_patched_value;
  return side_of_positives(s, &(const variable *){NULL}) ? jvp_mirrored_branches : NULL;
}
