/* Deferred arrays. Frontends make broadcasts and iotas at a bound and then cut them, so these ops,
 * and element-wise ops on them alone, are computed only once it is known how much is wanted. A
 * deferred array is a literal that has a shape but no elements; none leaves the interpreter. */
#ifndef INTERP_REFERENCE_DEFERRED_H
#define INTERP_REFERENCE_DEFERRED_H

#include "interp/reference/static_ops.h"

/* The op's value as a deferred array, or NULL if it is to be computed now. */
hlo_literal *value_deferred(const static_op *task);

/* The array at the dimensions of `shape`: cut, which leaves it deferred, or extended with zeros. */
hlo_literal *value_resized(interpreter *self, hlo_literal *array, const hlo_shape *shape);

/* The value with every array in it computed. */
hlo_literal *value_settled(interpreter *self, hlo_literal *value);

#endif
