/* One shape rule per op. On declared shapes it serves the builder and the verifier; on actual sizes
 * it serves both engines. docs/dynamic-shapes.md states the rules. */
#ifndef HLO_SHAPE_RULE_H
#define HLO_SHAPE_RULE_H

#include "hlo/ir.h"

/* Checks an op's operands, callees and attributes, and returns its result's shape, in which `<=`
 * marks exactly the dimensions that can vary. Raises, naming the op.
 *
 * op->shape may be NULL where the operands settle the result. Otherwise it gives what they leave
 * open: the type (convert, bitcast-convert, stochastic-convert, and optionally dot and
 * convolution), the bounds (broadcast, reshape, dynamic-reshape, iota, rng), or everything
 * (parameter, custom-call, infeed and the like). A reshape's `<=`, if it has any, says which
 * dimension of a group varies. */
const hlo_shape *shape_infer(arena *memory, const hlo_op *op);

/* Raises unless the op is well formed and its declared shape is compatible with shape_infer's. */
void op_verify(const hlo_op *op);

/* Whether shape_resolve applies: the op maps arrays to an array, or to a tuple of arrays. The other
 * ops (tuples, control flow, copies, custom-calls, feeds, collectives) pass sizes along with their
 * values. */
bool op_has_size_rule(const hlo_op *op);

/* Reduces a verified op on dynamic arrays to the static op.
 *
 * On entry operands[i] is operand i's actual shape. `sizes` has the values of the size operands of
 * set-dimension-size and dynamic-reshape, and is otherwise NULL. On return operands[i].dims are the
 * sizes at which the op reads operand i, and `result` has the result's actual sizes: those of each
 * array for a variadic op or topk, of the first for batch-norm, of the bits for rng-bit-generator.
 *
 * An engine fits each operand to its returned sizes and runs the static op. A smaller size cuts the
 * operand. A larger one repeats a dimension of size 1 for ELEMENTWISE ops, and for others extends
 * the operand with zeros. The static op takes these from the shapes, not from its attributes:
 *  - slice: how many elements; dynamic-slice and gather: the slice sizes (collapsed ones are 1);
 *  - convolution: the window's size, which is the kernel's; select-and-scatter: how many windows;
 *  - set-dimension-size: all, since its fitted operand is its result;
 *  - dynamic-reshape: the first elements in row-major order, then zeros; reshape: reshape_groups.
 *
 * Raises HLO_RUN_FAILED on a size above its bound, and on unequal tied sizes if `strict`. Allocates
 * nothing unless it raises. */
void shape_resolve(const hlo_op *op, bool strict, hlo_shape *operands, const int64_t *sizes,
                   hlo_shape *result);

/* A reshape views its operand as an array with one dimension per group, of sizes `held`; fits that
 * to sizes `kept`; and views what is left as the result. Unless a size fails to divide, the two are
 * equal. Returns the number of groups, at most MAX_RANK. */
int reshape_groups(const hlo_op *op, const hlo_shape *actual_operand, int64_t *held, int64_t *kept);

/* Where a reshape's result sizes come from. Result dimension d has the product of the operand's
 * sizes in the set dimensions[d], over divisors[d], rounded down; or its bound if that set is
 * empty. An empty operand dimension in the set `dropped` empties the result's first `<=` dimension.
 */
typedef struct reshape_sources {
  uint32_t dimensions[MAX_RANK], dropped;
  int64_t divisors[MAX_RANK];
} reshape_sources;

reshape_sources reshape_find_sources(const hlo_op *op);

/* How many windows of `window_size` fit along a dimension of `size`, padded and dilated. */
int64_t window_count(const window_dimension *dimension, int64_t size, int64_t window_size);

#endif
