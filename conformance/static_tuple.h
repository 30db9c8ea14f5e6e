#ifndef CONFORMANCE_STATIC_TUPLE_H
#define CONFORMANCE_STATIC_TUPLE_H

#include "dynhlo/builder.h"

/* A flat tuple of the arrays in `values`, for a backend that cannot return dynamic shapes. Each
 * array is padded with zeros to its bounds, and comes after the sizes of its dynamic dimensions. */
hlo_op *static_tuple(hlo_builder *builder, hlo_op *const *values, size_t count);

#endif
