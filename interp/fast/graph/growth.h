/* Arrays that a loop lengthens or shortens along one axis, and donated arguments that a run
 * lengthens. Such an array is *stored* with that axis outermost, so that a cut at either end is a
 * dense view, and what is appended lies beside what is there. A NODE_EXTEND then writes only what
 * is new. No result depends on what is taken to grow. */
#ifndef INTERP_FAST_GRAPH_GROWTH_H
#define INTERP_FAST_GRAPH_GROWTH_H

#include "interp/fast/graph/graph.h"

enum { NO_GROWTH = -1 };

/* The axis along which a loop's body makes `next` by cutting or extending `state`, or NO_GROWTH. */
int growth_between(const node *state, node *next);

/* The same for a result of the entry, and the donated argument that it extends. */
int growth_from_argument(node *result, const node **argument);

/* Whether the array is a donated argument, or one that has been changed in place. */
bool array_is_donated(node *array);

/* Copies a result that is the lesser part of such an array, and would keep it from being written.
 */
node *array_apart_from_donated(graph *g, node *array);

/* The axis along which the array may be extended in place, or NO_GROWTH. */
int growth_axis(graph *g, node *array);

/* Moves the entry for `axis` to the front. These three do nothing for NO_GROWTH. */
void list_as_stored(node **list, int axis);
node *array_as_stored(graph *g, node *array, int axis);
node *array_as_declared(graph *g, node *stored, int axis);

/* Says that a NODE_MERGE is the stored form of an array that grows. */
static inline void merge_set_growth(node *merge, int axis) { merge->number = axis - NO_GROWTH; }

/* Says that an output of NODE_ARGUMENTS is donated, and perhaps the stored form of one that grows.
 */
static inline void argument_set_donated(node *argument, int axis) {
  argument->number = 1 + axis - NO_GROWTH;
}

/* A concatenation of fitted parts, a pad and a resize of an array that grows. Each returns NULL for
 * any other array. */
node *grow_by_parts(graph *g, const hlo_op *op, node **parts, size_t count, int axis, node **dims);
node *grow_by_padding(graph *g, const hlo_op *op, node *array, node *value, node **dims);
node *grow_to_sizes(graph *g, node *array, node **dims);

/* reads_first.c: these reorder the body of a loop in which an array grows, and the entry. */
void put_reads_first(const graph *g, const node *loop);
void put_reads_of_arguments_first(const graph *g);

#endif
