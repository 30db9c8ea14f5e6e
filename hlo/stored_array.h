/* Arrays as files store them, in any order of dimensions and with any bits in a narrow type's spare
 * ones. Results are held by scratch(), and are the argument itself where nothing has to change. */
#ifndef HLO_STORED_ARRAY_H
#define HLO_STORED_ARRAY_H

#include "hlo/literal.h"

/* Kernels rely on a pred being 0 or 1, and on the spare bits of a narrow type being 0. */
bool has_spare_bits_set(const hlo_shape *shape, const void *data);

/* Row-major strides, in bytes. */
void shape_byte_strides(const hlo_shape *shape, int64_t *strides);

/* A new array of the elements that lie at these strides, in bytes, from `first`. */
hlo_literal *array_from_strided(const hlo_shape *shape, const void *first, const int64_t *strides);

/* `stored` has the array's logical shape, but its elements lie in the order of `minor_to_major`, a
 * permutation or empty. Gives them in row-major order, with spare bits zero. */
hlo_literal *array_from_stored(hlo_literal *stored, int_list minor_to_major);

/* The other way. */
const hlo_literal *array_to_stored(const hlo_literal *array, int_list minor_to_major);

#endif
