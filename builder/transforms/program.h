/* A computation as transforms read it: with calls inlined and tuples taken apart, so that each
 * variable is one array or token, and with `<=` on every dimension that can vary. */
#ifndef BUILDER_TRANSFORMS_PROGRAM_H
#define BUILDER_TRANSFORMS_PROGRAM_H

#include "builder/transforms/graph.h"

typedef enum flow_direction { DOWNSTREAM, UPSTREAM } flow_direction;

typedef struct variable {
  const hlo_shape *shape;
  hlo_op *value, *tangent; /* In the graph that its region is being written to. */
  bool reached[2];         /* By flow_spread, in each direction. */
  struct flow_link *links[2];
} variable;

typedef VECTOR(variable *) variable_list;

/* An op, on the leaves of all its operands. A while's regions are its condition and its body, and
 * each takes all the inputs. A conditional's take the inputs after the first, each its share. */
typedef struct step {
  const hlo_op *op;
  variable_list inputs, outputs;
  struct region *regions;
  size_t region_count;
} step;

typedef struct region {
  const char *name;
  variable_list inputs, outputs;
  VECTOR(step) steps;
  /* Running it where the module would not might be seen, fail a check, or never end. */
  bool must_not_idle;
  bool has_loop;
} region;

/* Counts what a transform has flattened, which calls and nested reducers can double at each level.
 */
typedef struct work_tally {
  size_t ops, arrays;
} work_tally;

region *program_of(hlo_builder *builder, const hlo_computation *computation, work_tally *tally);

/* Whether a size operand provably equals its dimension's bound. */
bool is_full_size(hlo_builder *builder, const hlo_op *size, int64_t bound);

/* Whether a loop hands on its input `index` unchanged. Nothing then uses that output. */
static inline bool is_invariant(const region *body, size_t index) {
  return body->inputs.at[index] == body->outputs.at[index];
}

op_vector values_of(variable_list variables);
void set_values(variable_list variables, op_vector values);

/* Each value, declared dynamic at least where its variable is. */
op_vector with_marks_of(graph *g, op_vector values, variable_list variables);

/* Adds the step's op as it is, on these inputs, and returns its outputs. */
op_vector emit_step(graph *g, const step *s, op_vector inputs);
op_vector emit_region(graph *g, const region *r, op_vector inputs);

/* Makes a graph with a parameter for each of `shapes`, and gives their leaves. */
graph *graph_with_parameters(hlo_builder *parent, const char *name, variable_list shapes,
                             op_vector *parameters);

/* A computation of simpler ops that equals the step's, or NULL if transforms take it as it is. Its
 * parameters are the step's inputs. `is_as_declared`: what inference knows of the op holds here. */
const hlo_computation *lowering_of(hlo_builder *builder, const step *s, bool is_as_declared);

/* ---- What depends on what ---- */

typedef struct flow_rules {
  bool (*carries)(const hlo_shape *shape);
  bool (*blocks)(const hlo_op *op); /* Nothing passes from the op's inputs to its outputs. */
  bool through_predicates;          /* From a selector or a condition to what it decides. */
} flow_rules;

void flow_connect(const region *program, const flow_rules *rules);

/* Sets `reached` on the variable and on all that it leads to. */
void flow_spread(variable *from, flow_direction direction);

#endif
