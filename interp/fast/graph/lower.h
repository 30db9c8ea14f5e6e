/* From HLO to the graph. */
#ifndef INTERP_FAST_GRAPH_LOWER_H
#define INTERP_FAST_GRAPH_LOWER_H

#include "interp/fast/graph/graph.h"

/* An op's value while planning: an array, a tuple, or neither for a token. */
typedef struct lowered {
  node *array;
  const struct lowered *elements;
  size_t count;
} lowered;

/* entry.c: builds the whole graph, given its memory and options. */
void graph_of_module(graph *g, const hlo_module *module);

/* lower.c */

/* Sets the graph's `has_check`. */
void find_checks(graph *g, const hlo_module *module);

lowered graph_of_computation(graph *g, const hlo_computation *computation,
                             const lowered *arguments);

/* Appends the value's arrays to a vector in scratch(). */
void lowered_flatten(graph *g, lowered value, node_vector *arrays);

/* A value of this shape, made of the arrays at `*next`, which it moves past them. */
lowered lowered_assemble(const hlo_shape *shape, node ***next);

/* Appends the shapes of the arrays in `shape` to a vector in scratch(). */
typedef VECTOR(const hlo_shape *) shape_vector;
void shape_collect_arrays(const hlo_shape *shape, shape_vector *arrays);

/* Gives a node one output per shape. Their sizes are `dims`; or without those the node's to set,
 * wherever they are declared `<=` or `any_can_vary`. */
void add_outputs(graph *g, node *producer, shape_vector shapes, node **dims, bool any_can_vary);

/* One of the `outputs` of a node. */
node *output_of(graph *g, node *producer, hlo_type type, node **dims, int rank);

/* lapack.c: a LAPACK target as a kernel, or no value if a result could pass its declared sizes. */
lowered graph_of_lapack(graph *g, const hlo_op *op, const lowered *operands);

/* resolve.c */

/* The sizes of an op that has a size rule, as terms. */
typedef struct resolution {
  const hlo_op *op;
  node *const *operands;
  const size_rule *rule; /* NULL if every size is its bound. */
  node **terms;          /* One for each of the rule's. */
  int rank;
  node *dims[MAX_RANK];
} resolution;

/* Fails a run in which the two terms do not meet the requirement. */
void graph_require(graph *g, const hlo_op *op, const size_requirement *requirement, node *a,
                   node *b);

/* Also adds the checks that the rule requires. */
void resolve_sizes(graph *g, const hlo_op *op, node *const *operands, resolution *out);

/* An operand, cut or extended to the sizes at which the op reads it. */
node *fitted_operand(graph *g, const resolution *sizes, size_t operand);

/* Whether the array always has the sizes that `declared` has as bounds. */
bool array_is_full(const node *array, const hlo_shape *declared);

/* movement.c */

void bounds_as_terms(graph *g, const hlo_shape *shape, node **dims);

/* The window of sizes `dims` at the clamped scalars `starts`, and the array with it replaced. */
node *array_window(graph *g, node *array, node *const *starts, node *const *dims);
node *array_update(graph *g, const hlo_op *op, node *target, node *update, node *const *starts,
                   node *cancels);

/* Joins fitted parts as the concatenate `op` does. May change `parts`. */
node *array_concatenate(graph *g, const hlo_op *op, node **parts, size_t count, node **dims);

/* Copies a small slice of a loop's state, or of a donated argument. A view would keep the old
 * contents alive, and so stop their update in place. */
node *array_detach_from_state(graph *g, const hlo_op *op, node *slice);

/* arithmetic.c: reduces the neighbouring dimensions begin..end as the NODE_REDUCE `pattern` says.
 */
node *reduce_run(graph *g, node *pattern, node *array, node *initial, int begin, int end);

/* components.c: for a lazy array whose last dimension is short, or else NULL. The first reduces
 * that dimension, from no initial value, and the second a set of the others. */
node *combined_components(graph *g, const node *pattern, node *array);
node *reduce_each_component(graph *g, node *pattern, node *array, node *initial, uint32_t reduced);

/* simplify.c: a cheaper form of what array_elementwise is given, or NULL. */
node *simpler_elementwise(graph *g, const node *n);

/* weights.c: a dot that reads an operand from before it was widened or scaled, or NULL. */
node *graph_of_coded_dot(graph *g, resolution *sizes);

/* asserted_sizes.c: for a custom-call that has been lowered, and its first operand. */
void merge_asserted_sizes(graph *g, const hlo_op *call, const node *holds);

/* attention.c: the array, from an attention kernel if it is a dot that ends one. */
node *graph_of_attention(graph *g, node *dot);

/* Goes back to ordinary nodes where the scores are needed whole anyway, as by a gradient. */
void unfuse_needed_scores(graph *g);

/* These return NULL where they leave the op to a kernel or to the reference. */
node *graph_of_elementwise(graph *g, resolution *sizes);                   /* arithmetic.c */
node *graph_of_reduce(graph *g, const hlo_op *op, node *const *operands);  /* arithmetic.c */
node *graph_of_dot(graph *g, resolution *sizes);                           /* arithmetic.c */
node *graph_of_movement(graph *g, resolution *sizes);                      /* movement.c */
node *graph_of_gather(graph *g, const hlo_op *op, node *const *operands);  /* indexing.c */
node *graph_of_scatter(graph *g, const hlo_op *op, node *const *operands); /* indexing.c */

/* indexing.c: a scatter that has a kernel, by one index in place of several; or NULL. */
node *scatter_by_merged_indices(graph *g, const hlo_op *op, node *const *operands);

/* indexing.c: an integer in each place of an array, and an op without attributes on such arrays. */
node *filled_like(graph *g, const node *array, int64_t value);
node *index_arithmetic(graph *g, const hlo_op *op, opcode code, node **inputs);

/* control.c */
lowered graph_of_while(graph *g, const hlo_op *op, lowered state);
lowered graph_of_conditional(graph *g, const hlo_op *op, const lowered *operands);

#endif
