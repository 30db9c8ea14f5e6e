/* Vectorized map. A variable that depends on a mapped parameter has the new axis as its first
 * dimension; the others are computed once, as they were. */
#ifndef BUILDER_TRANSFORMS_VMAP_BATCHING_H
#define BUILDER_TRANSFORMS_VMAP_BATCHING_H

#include "builder/transforms/flat/flat.h"

typedef struct batch_plan {
  int64_t size;
  bool is_dynamic;
  const int64_t *in_axes; /* By parameter; NULL for all 0. */
  /* For a derivative, which returns a tuple that starts with its function's value: only the
   * (co)tangents are mapped, so that value gets no axis and random numbers are drawn once. */
  bool shares_primal;
} batch_plan;

const hlo_computation *batched_computation(hlo_builder *builder, const hlo_computation *function,
                                           const batch_plan *plan);

static inline bool is_mapped(const variable *v) { return v->reached[DOWNSTREAM]; }

/* The new axis, in one sketch. */
typedef struct batch_axis {
  sketch *sk;
  int64_t bound;
  run_size *size;    /* NULL if it is static. */
  bool *loses_sizes; /* Set if some value would lack its other sizes when the axis is empty. */
} batch_axis;

/* `inner` with the axis put before its dimensions. */
form with_axis(batch_axis axis, const form *inner);

/* One element, repeated for each place on the axis. */
hlo_op *repeated_along(batch_axis axis, hlo_op *x);

/* Declares dynamic what the variable does, and notes that the axis has its one size. */
hlo_op *conformed(batch_axis axis, hlo_op *x, const variable *v);

/* The value of `from`, as that of `to`: repeated along the axis if only that is mapped. */
hlo_op *value_as(batch_axis axis, const variable *from, const variable *to);

/* An equation with a mapped input or output. */
typedef struct batch_site {
  batch_axis axis;
  sketch *sk;
  hlo_builder *b;
  const equation *equation;
  const hlo_op *op;
  /* The walk that applies rules, to a routine whose inputs have their values. */
  void (*batch_routine)(batch_axis axis, const routine *r);
} batch_site;

static inline bool input_is_mapped(const batch_site *s, size_t input) {
  return is_mapped(s->equation->inputs.at[input]);
}
static inline hlo_op *input_value(const batch_site *s, size_t input) {
  return s->equation->inputs.at[input]->value;
}

/* The input with the axis, whether it is mapped or not. */
hlo_op *mapped_input(const batch_site *s, size_t input);

/* Returns the op's value, with the axis in every mapped output, or NULL to ask for a loop. */
typedef hlo_op *batch_rule(const batch_site *s);

batch_rule *batch_rule_of(const hlo_op *op); /* Which may be NULL. */

batch_rule batch_dot, batch_convolution, batch_dynamic_slice, batch_dynamic_update_slice,
    batch_gather, batch_scatter, batch_while, batch_conditional, batch_by_loop,
    batch_call_with_rules;

/* Whether the equation is a while or a conditional whose predicate is mapped. */
bool diverges(const equation *s);
bool has_dynamic_output(const equation *s); /* Among those that are mapped. */

_Noreturn void refuse_ragged(const hlo_op *op);

/* Each dimension moved up by one; and the same with 0 put first. In scratch(). */
int_list after_axis(int_list dimensions);
int_list axis_and(int_list dimensions);

#endif
