/* StableHLO's consumers want a flat signature, so the writer takes the entry's tuples apart. It
 * says in an attribute how they were nested, and the reader puts them together again. */
#ifndef STABLEHLO_SIGNATURE_H
#define STABLEHLO_SIGNATURE_H

#include "builder/builder.h"

#define SIGNATURE_KEY "dynhlo.signature"

/* The arrays and tokens in a shape, at any depth. */
size_t count_leaves(const hlo_shape *shape);

/* The attribute: the shape of a tuple of the parameters and then the result, in HLO's syntax. NULL
 * if the flat signature reads back the same. */
const char *nested_signature(const hlo_computation *entry);

/* A computation with that signature, which calls the flat one. */
const hlo_computation *with_nested_signature(hlo_builder *builder, const hlo_computation *flat,
                                             const char *signature);

#endif
