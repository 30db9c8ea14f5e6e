/* An op's rule on declared shapes, which serves the builder and the verifier. size_rule.h has the
 * same rule for sizes at run time. */
#ifndef HLO_SHAPE_RULE_H
#define HLO_SHAPE_RULE_H

#include "hlo/size_rule.h"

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

#endif
