/* The windows of gather and scatter, as derivatives and batching both need them. */
#ifndef BUILDER_TRANSFORMS_FLAT_INDEXING_H
#define BUILDER_TRANSFORMS_FLAT_INDEXING_H

#include "builder/transforms/flat/sketch.h"

/* Scatter skips a window that gather would move. These are the indices with every window moved
 * inside the operand. `window` has the operand's rank. */
hlo_op *indices_moved_inside(sketch *sk, hlo_op *indices, const indexing_attributes *map,
                             const form *operand, const form *window);

/* A window whose sizes may be known only at run time, at a vector of starts. */
hlo_op *window_at(sketch *sk, hlo_op *array, hlo_op *starts, const form *window);

/* The elements of `array` that each update of a scatter lands on, in the form of the updates, and 0
 * for those that it skips. */
hlo_op *scatter_targets(sketch *sk, hlo_op *array, hlo_op *indices, const indexing_attributes *map,
                        const form *updates);

/* A NULL `combiner` overwrites. */
hlo_op *scatter_by(sketch *sk, const char *combiner, hlo_op *array, hlo_op *indices,
                   hlo_op *updates, const indexing_attributes *map);

hlo_op *gather_by(sketch *sk, hlo_op *array, hlo_op *indices, const indexing_attributes *map);

/* x at `positions` along one dimension. In the others, the two have equal sizes. */
hlo_op *take_along(sketch *sk, hlo_op *x, hlo_op *positions, int64_t dimension);

#endif
