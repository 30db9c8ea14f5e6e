/* Recognizes the ordinary HLO in which masks, nonzero and unique are stored. A pattern's structure
 * is read from the ops, and its sizes, constants and equal values from the nodes that those became.
 * Its earlier ops have been lowered as usual, and go as dead code if nothing else needs them.
 *
 * Every test accepts a NULL op and then fails, so a pattern reads as a list of its parts. */
#ifndef INTERP_FAST_GRAPH_PATTERNS_H
#define INTERP_FAST_GRAPH_PATTERNS_H

#include "interp/fast/graph/lower.h"

typedef struct matcher {
  graph *g;
  lowered *values;  /* Of the computation's ops so far. */
  const hlo_op *op; /* The one being lowered, which new nodes name as their origin. */
} matcher;

/* patterns.c */

/* The value of m->op if that ends a pattern, or else NULL. */
node *graph_of_pattern(const matcher *m);

node *value_of(const matcher *m, const hlo_op *op);

/* The op from before any that changed nothing. */
const hlo_op *source_of(const matcher *m, const hlo_op *op);

/* The source of an operand, if the op is a `code`. */
const hlo_op *operand_of(const matcher *m, const hlo_op *op, opcode code, size_t index);

/* The source of the tuple, if the op takes this element of one. */
const hlo_op *tuple_of(const matcher *m, const hlo_op *op, int64_t index);

/* Whether it is a vector of this length. */
bool has_length(const matcher *m, const hlo_op *op, const node *length);

/* Whether it is one integer throughout, from `least` to `most`. */
bool is_filled_with(const matcher *m, const hlo_op *op, int64_t least, int64_t most);

/* Whether it is the s32 vector 0, 1, 2... of at least this length. */
bool counts_up(const matcher *m, const hlo_op *op, const node *length);

bool is_comparison(const hlo_op *op, int direction);

/* Whether it sorts vectors of this length by the first, rising; floats by their total order. */
bool sorts_by_first(const matcher *m, const hlo_op *op, const node *length);

/* Whether the reduce or reduce-window sums one s32 array, from 0. */
bool sums_integers(const matcher *m, const hlo_op *op);

/* Whether it is the inclusive cumulative sum of an s32 vector. */
bool is_cumulative_sum(const matcher *m, const hlo_op *op);

/* The mask that the op converts to s32, or NULL. */
const hlo_op *converted_mask(const matcher *m, const hlo_op *op);

/* Whether it is a gather that takes whole slices along one axis, in place of that, by a vector. */
bool is_take(const matcher *m, const hlo_op *op);

/* Whether it is a scatter that overwrites whole slices along the first axis, one for each index. */
bool is_put(const hlo_op *op);

/* masks.c */

/* The value of a sort, a set-dimension-size and a gather, or NULL. The second also makes a size
 * that counts a mask come from its tally, for this op and all later ones. */
node *sort_by_mask(const matcher *m);
node *cut_to_count(const matcher *m);
node *take_by_mask(const matcher *m);

/* For a pred vector: the term that counts where it holds, those positions, and the slices of a
 * table at them, or NULL where a lookup does as well. */
node *mask_count(const matcher *m, node *mask);
node *mask_positions(const matcher *m, node *mask);
node *mask_compress(const matcher *m, node *mask, node *table, int axis);

/* If `op` sorts the positions at which a mask holds to the front, that mask; or NULL. */
const hlo_op *mask_sorted_by(const matcher *m, const hlo_op *op);

/* scattered_masks.c: the first rows of `op`, if it scatters there the coordinates at which the mask
 * holds, as TensorFlow's `where` does; or NULL. */
node *scattered_coordinates(const matcher *m, const hlo_op *op, const hlo_op *mask);

/* unique.c */

/* If `mask` marks where runs begin among sorted keys, a mask of the keys' first appearances, which
 * holds as often; or NULL. */
node *first_appearances(const matcher *m, const hlo_op *mask);

/* The value of m->op if it is a result of the toolkit's unique, or else NULL. */
node *graph_of_unique(const matcher *m);

/* The distinct_kernel's node, for a vector of a real type. */
node *distinct_of(const matcher *m, node *keys);

/* tensorflow_unique.c */

/* The value of m->op if it is a result of TensorFlow's unique, or else NULL. */
node *graph_of_tensorflow_unique(const matcher *m);

/* That program, for a column of at least two keys; in scratch(). */
const char *tensorflow_unique_text(hlo_type type, int64_t count);

#endif
