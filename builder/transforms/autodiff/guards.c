/* A function that is pieced together from series keeps each one's argument in range, as in
 * x < 1 ? f(x) : g(max(x, 1)). At x = 1 that maximum is no tie: wherever g counts, it is just x. */
#include "builder/transforms/autodiff/patterns.h"

/* A variable's elements reach a result only where `test` is `truth`, and the outer guards hold. */
typedef struct guard {
  const variable *test;
  bool truth;
  int depth;
  const struct guard *outer;
} guard;

enum { MOST_GUARDS = 32 };
static const guard unguarded;

static void note_use(survey *known, const variable *v, const guard *use) {
  const guard **slot = (const guard **)map_pointer_slot(&known->guards, v);
  for (const guard *other = *slot; other && other != use;)
    if (use->depth > other->depth)
      use = use->outer;
    else
      other = other->outer;
  *slot = use;
}

static const guard *guard_of_branch(const equation *select, size_t input, const guard *outer) {
  if (outer->depth == MOST_GUARDS) return outer;
  guard inner = {select->inputs.at[0], input == 1, outer->depth + 1, outer};
  return arena_copy(scratch(), &inner, 1, sizeof inner);
}

void note_guards(survey *known, const routine *r) {
  for (size_t i = 0; i < r->outputs.count; i++) note_use(known, r->outputs.at[i], &unguarded);
  for (size_t i = r->equations.count; i--;) {
    const equation *s = &r->equations.at[i];
    for (size_t k = 0; k < s->routine_count; k++) note_guards(known, &s->routines[k]);
    const guard *own = &unguarded;
    if (op_row(s->op)->flags & ELEMENTWISE) own = map_get_pointer(&known->guards, s->outputs.at[0]);
    if (!own) continue; /* No derivative passes through it. */
    if (own != &unguarded && rule_across_kinks(known, s)) own = &unguarded;
    for (size_t k = 0; k < s->inputs.count; k++)
      if (is_active(s->inputs.at[k]))
        note_use(known, s->inputs.at[k],
                 s->op->opcode == OP_SELECT ? guard_of_branch(s, k, own) : own);
  }
}

/* That `low` is at most `high`; a NULL `high` is 0. */
typedef struct ordering {
  const variable *low, *high;
  bool of_magnitude; /* It is |low| that is. */
} ordering;

static bool says(const survey *known, const variable *low, const variable *high, ordering wanted) {
  const equation *magnitude = made_by(known, low, OP_ABS);
  if (wanted.of_magnitude && !magnitude) return false;
  return are_equal(known, wanted.of_magnitude ? magnitude->inputs.at[0] : low, wanted.low) &&
         (wanted.high ? are_equal(known, high, wanted.high) : is_zero(known, high));
}

static bool implies(const survey *known, const variable *test, bool truth, ordering wanted,
                    int steps_left) {
  const equation *e = steps_left ? definition_of(known, test) : NULL;
  if (!e) return false;
  variable *const *x = e->inputs.at;
  if (e->op->opcode == OP_NOT) return implies(known, x[0], !truth, wanted, steps_left - 1);
  if (e->op->opcode == (truth ? OP_AND : OP_OR))
    return implies(known, x[0], truth, wanted, steps_left - 1) ||
           implies(known, x[1], truth, wanted, steps_left - 1);
  if (e->op->opcode != OP_COMPARE) return false;
  int64_t direction = e->op->compare.direction;
  if (direction == COMPARE_EQ || direction == COMPARE_NE) return false;
  bool is_rising = (direction == COMPARE_LT || direction == COMPARE_LE) == truth;
  return says(known, x[!is_rising], x[is_rising], wanted);
}

static bool is_assured(const jvp_site *s, ordering wanted) {
  enum { MOST_CONNECTIVES = 4 };
  const guard *g = map_get_pointer(&s->mode.survey->guards, s->equation->outputs.at[0]);
  for (; g && g->test; g = g->outer)
    if (implies(s->mode.survey, g->test, g->truth, wanted, MOST_CONNECTIVES)) return true;
  return false;
}

static bool inputs_rise(const jvp_site *s, int low, int high) {
  return is_assured(s,
                    (ordering){s->equation->inputs.at[low], s->equation->inputs.at[high], false});
}

static hlo_op *tangent_where(jvp_site *s, hlo_op *is_edge, size_t input, hlo_op *elsewhere) {
  return hlo_select(s->b, is_edge, tangent_or_zeros(s, input), elsewhere);
}

static hlo_op *jvp_guarded_extremum(jvp_site *s) {
  size_t winner = inputs_rise(s, 0, 1) == (s->op->opcode == OP_MAXIMUM);
  return tangent_where(s, hlo_eq(s->b, s->x[0], s->x[1]), winner, jvp_extremum(s));
}

static bool has_guarded_magnitude(const jvp_site *s) {
  return is_assured(s, (ordering){s->equation->inputs.at[1], s->equation->inputs.at[2], true});
}

static hlo_op *jvp_guarded_clamp(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *x = s->x[1], *tangent = jvp_clamp(s);
  if (inputs_rise(s, 0, 1)) tangent = tangent_where(s, hlo_eq(b, x, s->x[0]), 1, tangent);
  if (inputs_rise(s, 1, 2)) tangent = tangent_where(s, hlo_eq(b, x, s->x[2]), 1, tangent);
  if (!has_guarded_magnitude(s)) return tangent;
  hlo_op *is_edge = hlo_and(b, hlo_eq(b, hlo_abs(b, x), s->x[2]), hlo_eq(b, x, site_result(s)));
  return tangent_where(s, is_edge, 1, tangent);
}

static hlo_op *jvp_abs_of_negative(jvp_site *s) { return hlo_neg(s->b, s->dx[0]); }

jvp_rule *one_sided_rule(const jvp_site *s) {
  if (!type_is(s->op->shape->type, KIND_FLOAT)) return NULL;
  switch (s->op->opcode) {
  case OP_MAXIMUM:
  case OP_MINIMUM:
    return inputs_rise(s, 0, 1) != inputs_rise(s, 1, 0) ? jvp_guarded_extremum : NULL;
  case OP_CLAMP:
    return inputs_rise(s, 0, 1) || inputs_rise(s, 1, 2) || has_guarded_magnitude(s)
               ? jvp_guarded_clamp
               : NULL;
  case OP_ABS:
    return type_is(s->equation->inputs.at[0]->shape->type, KIND_FLOAT) &&
                   is_assured(s, (ordering){.low = s->equation->inputs.at[0]})
               ? jvp_abs_of_negative
               : NULL;
  default: return NULL;
  }
}
