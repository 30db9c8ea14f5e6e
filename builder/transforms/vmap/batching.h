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
  bool pads; /* Results whose sizes differ are extended with zeros. Otherwise the run fails. */
  bool *may_be_ragged; /* Unless it is NULL, set if their sizes could differ. */
} batch_plan;

const hlo_computation *batched_computation(hlo_builder *builder, const hlo_computation *function,
                                           const batch_plan *plan);

static inline bool is_mapped(const variable *v) { return v->reached[DOWNSTREAM]; }

/* Whether its sizes may differ between elements, so that it exists only for one at a time. */
static inline bool is_ragged(const variable *v) { return v->sizes && is_mapped(v->sizes); }

/* One attempt at mapping a function. */
typedef struct batch_job {
  const batch_plan *plan;
  bool loses_sizes;           /* Some value would lack its other sizes when the axis is empty. */
  variable_list found_ragged; /* If there are any, the attempt is void. */
} batch_job;

/* The new axis, in one sketch. */
typedef struct batch_axis {
  sketch *sk;
  int64_t bound;
  run_size *size; /* NULL if it is static. */
  batch_job *job;
  struct activity *activity; /* NULL unless some elements may be idle. */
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
    batch_gather, batch_scatter, batch_while, batch_conditional, batch_call_with_rules;

/* For an equation whose mapped outputs turn out to have sizes that may differ. */
void note_ragged(const batch_site *s);

/* ---- ragged.c ---- */

/* The routine's equations in three parts. Only those of the middle, which has all that are ragged,
 * run once for each element. */
typedef struct ragged_split {
  routine before, middle, after;
} ragged_split;

bool has_ragged_equation(const routine *r); /* Of its own, not in inner routines. */
ragged_split split_at_ragged(const routine *r);

/* ---- loop.c ---- */

/* A loop over the elements, for a routine whose inputs have their values. Gives its outputs. */
op_vector map_by_loop(batch_axis axis, const routine *r);

/* ---- idle.c: under a mapped predicate, a routine runs even for elements that would not run it.
 * ---- */

typedef struct activity {
  hlo_op *is_active; /* By element. */
  bool may_be_none;
  bool has_derivative; /* Floats come out, so an idle element must not make NaN of a gradient. */
  size_t first_op;     /* Of the routine, in the sketch. */
  hlo_op *taker;       /* An active element's index or -1, once something has needed it. */
  map guarded;         /* From an op to one that is safe to compute with, which may be itself. */
  map *updated; /* From an op to the array of which it changes only active elements. By sketch. */
} activity;

/* The axis for a routine that these elements run, of those that are active now. */
batch_axis with_activity(batch_axis axis, hlo_op *is_active, bool may_be_none,
                         variable_list results);

hlo_op *select_elements(sketch *sk, hlo_op *takes_first, hlo_op *first, hlo_op *second);

/* These go round an equation's rule. The first replaces values of its inputs. */
void guard_inputs(batch_axis axis, const equation *s);
void guard_outputs(batch_axis axis, const equation *s);

batch_rule batch_active_check; /* A check of a range, which only active elements can fail. */

/* A scatter's indices, with those of idle elements moved to where it skips them. */
hlo_op *active_indices(batch_axis axis, hlo_op *indices);
hlo_op *as_update_of(batch_axis axis, hlo_op *result, hlo_op *array); /* Returns `result`. */

/* The array that x comes from by such updates since `first_op`, or x; but no older than `stop`. */
hlo_op *updated_array(const activity *now, hlo_op *x, size_t first_op, const hlo_op *stop);

/* Each dimension moved up by one; and the same with 0 put first. In scratch(). */
int_list after_axis(int_list dimensions);
int_list axis_and(int_list dimensions);

#endif
