/* Looks through a view of an element-wise node or a copy, at what that is made from. */
#ifndef INTERP_FAST_GRAPH_SOURCES_H
#define INTERP_FAST_GRAPH_SOURCES_H

#include "interp/fast/graph/lower.h"

/* A dimension that would have to be two, of which the second has the size `inner`. */
typedef struct dimension_split {
  int dimension;
  int64_t inner; /* 0 if there is none. */
} dimension_split;

/* `input` has the sizes of the view's base. Gives the same view of it, or NULL if no strides can;
 * it then sets `wanted`, unless that is set or no split would help. */
node *same_view_of(graph *g, node *view, node *input, dimension_split *wanted);

/* For a view of a reduction that repeats it along its last dimension: the same view of what is
 * reduced, where that dimension runs along the reduced one. NULL as above. */
node *reduced_by(graph *g, node *view, dimension_split *wanted);

/* The view's base if that computes `code` element-wise, or else NULL. */
const node *computed_by(node *view, opcode code);

/* The same view of an input of the base, if that computes `code`; or NULL, as for a NULL view. */
node *viewed_input(graph *g, node *view, opcode code, size_t index, dimension_split *wanted);

/* The same values, from before any copies and any converts that only widen them. */
node *as_stored(graph *g, node *view, dimension_split *wanted);

node *array_split(graph *g, node *array, dimension_split split);

#endif
