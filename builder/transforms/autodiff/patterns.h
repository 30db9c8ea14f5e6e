/* For rules that look beyond their own op: how a function's variables are made, and where they
 * matter. */
#ifndef BUILDER_TRANSFORMS_AUTODIFF_PATTERNS_H
#define BUILDER_TRANSFORMS_AUTODIFF_PATTERNS_H

#include "builder/transforms/autodiff/derivatives.h"

/* Both are by variable. */
typedef struct survey {
  map definitions, guards;
} survey;

/* A search gives up after so many steps along a chain, or visits in all. */
enum { MOST_STEPS = 8, MOST_VISITS = 64 };

/* patterns.c */

void note_definitions(survey *known, const routine *r);

/* NULL for an input of a routine; made_by is also NULL for any other op. */
const equation *definition_of(const survey *known, const variable *v);
const equation *made_by(const survey *known, const variable *v, opcode code);

/* The constant whose elements v repeats, or NULL. */
const hlo_literal *constant_behind(const survey *known, const variable *v);

bool is_zero(const survey *known, const variable *v);
bool are_equal(const survey *known, const variable *a, const variable *b);

/* guards.c. Activity must be known. */

void note_guards(survey *known, const routine *r);

/* A rule for an op whose kink lies on the edge of the only branch that uses it; else NULL. */
jvp_rule *one_sided_rule(const jvp_site *s);

/* kinks.c: a rule for an equation that is part of a smooth function, though its op has a kink there
 * or ignores a change; else NULL. */
jvp_rule *smoothing_rule(const jvp_site *s);

/* Those of them that count on the plain rules of the kinks in their operands. */
jvp_rule *rule_across_kinks(const survey *known, const equation *e);

/* float_bits.c: makes each float that is put together from another's bits depend on that one. */
void connect_through_bits(const survey *known, const routine *r);
jvp_rule jvp_float_from_bits;

#endif
