/* Loops that count up by 1 to a limit that they do not change, as scans and `fori_loop`s do. */
#ifndef BUILDER_TRANSFORMS_FLAT_COUNTER_H
#define BUILDER_TRANSFORMS_FLAT_COUNTER_H

#include "builder/transforms/flat/flat.h"

typedef struct loop_counter {
  size_t index;  /* In the state. */
  hlo_op *trips; /* An s64 scalar that is known before the loop runs; NULL for any other loop. */
} loop_counter;

loop_counter counter_of(sketch *sk, const equation *loop, op_vector initial);

#endif
