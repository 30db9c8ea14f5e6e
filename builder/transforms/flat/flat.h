/* A computation as transforms read it: with calls inlined and tuples taken apart, so that each
 * variable is one array or token, and with `<=` on every dimension that can vary. */
#ifndef BUILDER_TRANSFORMS_FLAT_FLAT_H
#define BUILDER_TRANSFORMS_FLAT_FLAT_H

#include "builder/transforms/flat/sketch.h"

typedef enum flow_direction { DOWNSTREAM, UPSTREAM } flow_direction;

typedef struct variable {
  const hlo_shape *shape;
  hlo_op *value, *tangent; /* In the sketch that its routine is being written to. */
  struct padded *padded;   /* Likewise, for the padder. */
  bool reached[2];         /* By flow_spread, in each direction. */
  struct flow_link *links[2];
  struct variable *sizes; /* In a flow that `follows_sizes`, the junction for its dynamic ones. */
} variable;

typedef VECTOR(variable *) variable_list;

/* An op, on the leaves of all its operands. A while's routines are its condition and its body, and
 * each takes all the inputs. A conditional's take the inputs after the first, each its share. */
typedef struct equation {
  const hlo_op *op;
  variable_list inputs, outputs;
  struct routine *routines;
  size_t routine_count;
} equation;

/* The whole computation, a branch, or a loop's condition or body. */
typedef struct routine {
  const char *name;
  variable_list inputs, outputs;
  VECTOR(equation) equations;
  /* Running it where the module would not might be seen, never end, or fail a check other than a
   * range's. */
  bool must_not_idle;
  bool has_loop;
} routine;

/* Counts what a transform has flattened, which calls and nested reducers can double at each level.
 */
typedef struct work_tally {
  size_t ops, arrays;
} work_tally;

routine *flat_form_of(hlo_builder *builder, const hlo_computation *computation, work_tally *tally);

/* The same, but a call that has derivative rules stays one equation. */
routine *flat_form_with_rules(hlo_builder *builder, const hlo_computation *computation,
                              work_tally *tally);

static inline bool checks_only_range(const hlo_op *op) {
  return op->range_check && !op->size_checks;
}

/* Whether a size operand provably equals its dimension's bound. */
bool is_full_size(hlo_builder *builder, const hlo_op *size, int64_t bound);

/* Whether a loop hands on its input `index` unchanged. Nothing then uses that output. */
static inline bool is_invariant(const routine *body, size_t index) {
  return body->inputs.at[index] == body->outputs.at[index];
}

op_vector values_of(variable_list variables);
void set_values(variable_list variables, op_vector values);

/* Each value, declared dynamic at least where its variable is. */
op_vector with_marks_of(sketch *sk, op_vector values, variable_list variables);

/* Adds the equation's op as it is, on these inputs, and returns its outputs. */
op_vector emit_equation(sketch *sk, const equation *s, op_vector inputs);
op_vector emit_routine(sketch *sk, const routine *r, op_vector inputs);

/* Makes a sketch with a parameter for each of `shapes`, and gives their leaves. */
sketch *sketch_with_parameters(hlo_builder *parent, const char *name, variable_list shapes,
                               op_vector *parameters);

/* A computation of simpler ops that equals the equation's, or NULL if transforms take it as it is.
 * Its parameters are the equation's inputs. `is_as_declared`: what inference knows of the op holds
 * here. */
const hlo_computation *lowering_of(hlo_builder *builder, const equation *s, bool is_as_declared);

/* ---- What depends on what ---- */

typedef struct flow_rules {
  bool (*carries)(const hlo_shape *shape);
  bool (*blocks)(const hlo_op *op); /* Nothing passes from the op's inputs to its outputs. */
  bool through_predicates;          /* From a selector or a condition to what it decides. */
  /* Sizes flow too: from a size operand, to the sizes of what is made from them, and to values. */
  bool follows_sizes;
} flow_rules;

void flow_connect(const routine *flat, const flow_rules *rules);

/* Adds a dependence that no op shows. */
void flow_join(variable *from, variable *to);

/* Sets `reached` on the variable and on all that it leads to. */
void flow_spread(variable *from, flow_direction direction);

#endif
