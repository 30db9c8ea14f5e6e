/* An array that grows along an inner axis is *turned* between runs: it is stored with that axis
 * outermost, so that what is appended lies beside what is there. Only hlo_run_donating gives one
 * out. It has no `data`, so a public call that reads a caller's elements uses literal_in_order.
 * Results are held by scratch(). */
#ifndef HLO_TURNED_H
#define HLO_TURNED_H

#include "hlo/literal.h"

/* The shape with `axis` moved to the front. */
hlo_shape shape_as_stored(const hlo_shape *shape, int axis);

/* The array whose stored form this is; and the same in row-major order, as a copy. */
hlo_literal *literal_turned(const hlo_literal *stored, int axis);
hlo_literal *literal_turned_back(const hlo_literal *stored, int axis);

/* The array's stored form for this axis, which may be 0. It is the array itself, or the one that a
 * turned array refers to, or else new. */
hlo_literal *literal_as_stored(const hlo_literal *array, int axis);

/* An equal value in which nothing is turned: itself, if it can be. Accepts NULL. A turned array
 * keeps the row-major copy that this makes. */
hlo_literal *literal_in_order(const hlo_literal *value);

#endif
