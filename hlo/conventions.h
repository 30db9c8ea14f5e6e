/* How XLA calls a custom-call's target: its API, layouts and aliases. No result of ours depends on
 * that, but XLA's do, so every copy of a call keeps it. */
#ifndef HLO_CONVENTIONS_H
#define HLO_CONVENTIONS_H

#include "hlo/ir.h"

/* A copy of an array's shape with that layout, or with none if the list is empty. */
const hlo_shape *laid_out(arena *memory, const hlo_shape *shape, int_list minor_to_major);

/* Gives a custom-call the convention of `model`, from which it was made. That of LAPACK's targets
 * is known, and holds for any number of batch dimensions. */
void inherit_convention(arena *memory, hlo_op *call, const hlo_op *model);

#endif
