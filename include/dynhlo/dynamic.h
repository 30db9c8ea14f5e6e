/* The dynamic-shape toolkit: ops whose sizes are known only at run time, built from plain HLO.
 * builder.h has the rules on errors, ownership and threads.
 *
 * A *size* is an integer scalar of any type, and counts as 0 if negative. A *vector* is a static
 * integer array with an entry per dimension. Each result gets the tightest bounds that value
 * inference finds, and is static where a size is a known constant. Where it finds no bound, the
 * error asks for one. No result depends on the bounds, and work follows the actual sizes. */
#ifndef DYNHLO_DYNAMIC_H
#define DYNHLO_DYNAMIC_H

#include "dynhlo/ops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sizes and bounds ---- */

/* The vector of x's actual sizes, in an integer type. */
HLO_API hlo_op *hlo_shape_vector(hlo_builder *builder, hlo_op *x, hlo_type type);

/* A vector of integer scalars: s32 if they all are, and else s64. */
HLO_API hlo_op *hlo_size_vector(hlo_builder *builder, hlo_op *const *sizes, size_t count);

/* One entry of a vector, as a scalar of its type. */
HLO_API hlo_op *hlo_size_at(hlo_builder *builder, hlo_op *vector, int64_t index);

/* An integer scalar, with the promise that it is at most `bound`. A run checks the promise. */
HLO_API hlo_op *hlo_set_bound(hlo_builder *builder, hlo_op *size, int64_t bound);

/* Fails the run unless a scalar predicate holds. In `message`, {0}, {1}... stand for `values`,
 * which are integer scalars. Adds nothing if the predicate is known to hold. Returns (). */
HLO_API hlo_op *hlo_assert(hlo_builder *builder, hlo_op *predicate, const char *message,
                           hlo_op *const *values, size_t count);

/* The integer array x, with the promise that its elements lie between two integer scalars, both
 * included. A run checks the promise. In `message`, {0} stands for the element, and {1} and {2} for
 * `low` and `high`. Unlike hlo_assert it adds only plain ops, which XLA runs as a clamp. */
HLO_API hlo_op *hlo_check_range(hlo_builder *builder, hlo_op *x, hlo_op *low, hlo_op *high,
                                const char *message);

/* hlo_set_dimension_size that first slices x to the size's upper bound, if that is lower. */
HLO_API hlo_op *hlo_set_dimension_size_with_rebound(hlo_builder *builder, hlo_op *x, hlo_op *size,
                                                    int64_t dimension);

/* The same for every dimension, from a vector. */
HLO_API hlo_op *hlo_set_all_dimension_sizes(hlo_builder *builder, hlo_op *x, hlo_op *sizes);

/* Makes a dimension dynamic with a higher or lower bound, and keeps its size and contents. A size
 * above the new bound is a run-time error. */
HLO_API hlo_op *hlo_set_dimension_bound(hlo_builder *builder, hlo_op *x, int64_t dimension,
                                        int64_t bound);

/* Gives an array or tuple exactly the bounds and `<=` marks of `shape`. Dynamic dimensions keep
 * their sizes, as in hlo_set_dimension_bound; static ones are cut, or extended with zeros. */
HLO_API hlo_op *hlo_conform(hlo_builder *builder, hlo_op *x, const hlo_shape *shape);

/* Cuts x, or extends it with zeros, to a vector of sizes. Bounds rise as well as fall. */
HLO_API hlo_op *hlo_resize(hlo_builder *builder, hlo_op *x, hlo_op *sizes);

/* The same, to exactly the bounds, `<=` marks and actual sizes of the array `like`. */
HLO_API hlo_op *hlo_resize_like(hlo_builder *builder, hlo_op *x, hlo_op *like);

/* Cuts each dimension of x to the size of `other`'s, if that is less. Tie each to the other before
 * an op whose operands' sizes may differ, and it neither fails nor repeats a size of 1. */
HLO_API hlo_op *hlo_tie(hlo_builder *builder, hlo_op *x, hlo_op *other);

/* ---- Arrays of run-time sizes ---- */

/* Repeats x to a vector of sizes. Its dimension i becomes `dimensions[i]`, and must have that size
 * or, whether static or dynamic, size 1. NULL `dimensions` are the last ones. */
HLO_API hlo_op *hlo_broadcast_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes,
                                 const int64_t *dimensions);

/* The same, to exactly the bounds, `<=` marks and actual sizes of the array `like`. */
HLO_API hlo_op *hlo_broadcast_like(hlo_builder *builder, hlo_op *x, hlo_op *like,
                                   const int64_t *dimensions);

/* Zeros with the shape and actual sizes of an array or tuple. */
HLO_API hlo_op *hlo_zeros_like(hlo_builder *builder, hlo_op *like);

/* An array with a vector of sizes that counts from 0 along one dimension. */
HLO_API hlo_op *hlo_iota_to(hlo_builder *builder, hlo_type type, hlo_op *sizes, int64_t dimension);

/* start, start + step... up to but excluding `limit`, from scalars of one integer or float type.
 * A reversed range is empty, and a step of 0 is a run-time error. NULL `step` is 1. */
HLO_API hlo_op *hlo_range(hlo_builder *builder, hlo_op *start, hlo_op *limit, hlo_op *step);

/* x's actual elements, in row-major order, under a vector of sizes. One may be the constant -1,
 * for what is left. A run fails unless the sizes hold just the elements of x. */
HLO_API hlo_op *hlo_reshape_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes);

/* Repeats x as often along each dimension as a vector says. */
HLO_API hlo_op *hlo_tile(hlo_builder *builder, hlo_op *x, hlo_op *multiples);

/* hlo_pad by vectors, any of which may be NULL for zeros. */
HLO_API hlo_op *hlo_pad_by(hlo_builder *builder, hlo_op *x, hlo_op *value, hlo_op *low,
                           hlo_op *high, hlo_op *interior);

/* Takes start:limit:stride in each dimension, from vectors. Starts and limits are clamped to
 * 0..size, and a start past its limit gives nothing. Strides below 1, or NULL ones, count as 1. */
HLO_API hlo_op *hlo_slice_range(hlo_builder *builder, hlo_op *x, hlo_op *starts, hlo_op *limits,
                                hlo_op *strides);

/* The same in one dimension, from scalars, and as in Python: negative positions count from the
 * actual end, and NULL stands for the start, the end, or a stride of 1. A stride below 1 is an
 * error, at run time if need be. */
HLO_API hlo_op *hlo_slice_range_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *start,
                                       hlo_op *limit, hlo_op *stride, int64_t dimension);

/* A window with vectors of starts and sizes. Starts are moved to keep it inside x, and what still
 * lies outside is 0. */
HLO_API hlo_op *hlo_slice_window(hlo_builder *builder, hlo_op *x, hlo_op *starts, hlo_op *sizes);

/* x with `update` written at a vector of starts, which are moved to keep it inside. What still
 * lies outside is dropped: the result has the sizes of x. */
HLO_API hlo_op *hlo_update_window(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op *starts);

/* Picks positions along a dimension, whose place the dimensions of `indices` take. Positions are
 * clamped to the actual size, and an empty dimension gives zeros. */
HLO_API hlo_op *hlo_take(hlo_builder *builder, hlo_op *x, hlo_op *indices, int64_t dimension);

/* hlo_gather with a vector of slice sizes, which act as hlo_slice_window's do. */
HLO_API hlo_op *hlo_gather_windows(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                                   const hlo_indexing *indexing, hlo_op *slice_sizes);

/* ---- Sizes that depend on the data ---- */

/* The coordinates of the elements that are not zero, in row-major order: s32[<=count, rank]. */
HLO_API hlo_op *hlo_nonzero(hlo_builder *builder, hlo_op *x);

/* Keeps the slices of x where `mask` holds. The mask covers dimensions of x from `dimension` on,
 * whose sizes it must have, and they become one. */
HLO_API hlo_op *hlo_boolean_mask(hlo_builder *builder, hlo_op *x, hlo_op *mask, int64_t dimension);

/* For an array of rank 1, the tuple of its distinct values, in order of first appearance, and each
 * element's position among them, as s32. Every NaN is distinct. */
HLO_API hlo_op *hlo_unique(hlo_builder *builder, hlo_op *x);

/* Repeats each slice along a dimension, in place, as often as `counts` says: an integer scalar, or
 * an array of rank 1 with that dimension's size or size 1. A negative count fails the run. So does
 * a total above `bound`, which may be 0 if inference finds one. */
HLO_API hlo_op *hlo_repeat(hlo_builder *builder, hlo_op *x, hlo_op *counts, int64_t dimension,
                           int64_t bound);

/* ---- Orders and segments. In these orders -0 equals 0, and NaNs are equal and greatest. ---- */

/* The s32 positions that sort x along a dimension. Equal elements keep their order. */
HLO_API hlo_op *hlo_argsort(hlo_builder *builder, hlo_op *x, int64_t dimension, int32_t descending);

/* For each of `values`, as s32, how many elements of an ascending array of rank 1 are less than it;
 * or, if `right`, are not greater. */
HLO_API hlo_op *hlo_searchsorted(hlo_builder *builder, hlo_op *sorted, hlo_op *values,
                                 int32_t right);

/* Reduces the slices of x along its first dimension into `count` segments, which is a size, by an
 * opcode as in hlo_reduce_by. `ids` has each slice's segment, in any order. A slice whose id is out
 * of range is dropped, and an empty segment holds the opcode's identity. */
HLO_API hlo_op *hlo_segment_reduce(hlo_builder *builder, hlo_op *x, hlo_op *ids, hlo_op *count,
                                   const char *opcode);

/* ---- Control flow over shapes that differ ---- */

/* hlo_conditional whose branches need agree only in tuple structure, types and ranks. Each array
 * gets the largest bounds, and is dynamic where the branches differ or either is dynamic. */
HLO_API hlo_op *hlo_dynamic_conditional(hlo_builder *builder, hlo_op *predicate,
                                        hlo_op *true_operand, const hlo_computation *on_true,
                                        hlo_op *false_operand, const hlo_computation *on_false);

/* The same for hlo_switch. */
HLO_API hlo_op *hlo_dynamic_switch(hlo_builder *builder, hlo_op *index,
                                   const hlo_computation *const *branches, hlo_op *const *operands,
                                   size_t count);

/* Builds a branch, a loop's condition or its body from `operand`, with `builder`, and returns the
 * result. It is called on the caller's thread. To fail, it returns hlo_builder_fail's result. */
typedef hlo_op *(*hlo_build_function)(void *context, hlo_builder *builder, hlo_op *operand);

/* For use in such a function: an op of a builder around `builder`, as one of its own. It is passed
 * in beside the operand, and what is known of it is known inside. */
HLO_API hlo_op *hlo_capture(hlo_builder *builder, hlo_op *op);

/* If the predicate is known now, builds only the branch taken, in place. Otherwise builds both, for
 * an hlo_dynamic_conditional. What is known of the operand's integers is known in the branches. */
HLO_API hlo_op *hlo_smart_conditional(hlo_builder *builder, hlo_op *predicate, hlo_op *operand,
                                      hlo_build_function on_true, hlo_build_function on_false,
                                      void *context);

/* The same for hlo_dynamic_switch. */
HLO_API hlo_op *hlo_smart_switch(hlo_builder *builder, hlo_op *index, hlo_op *operand,
                                 const hlo_build_function *branches, size_t count, void *context);

/* A loop whose value may grow or shrink. The functions are called again for each shape that is
 * tried. A growing dimension takes its bound from the trip count, from a limit that the
 * condition or the body puts on its size, or from an array that it grows in step with. Or give the
 * value's shape as `bounds`, with `()` for each element to be inferred; it may otherwise be NULL.
 * The body knows the bounds of integer scalars that keep them or that the condition limits. */
HLO_API hlo_op *hlo_dynamic_while(hlo_builder *builder, hlo_op *initial,
                                  hlo_build_function condition, hlo_build_function body,
                                  void *context, const hlo_shape *bounds);

#ifdef __cplusplus
}
#endif
#endif
