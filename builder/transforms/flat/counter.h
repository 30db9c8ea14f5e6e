/* Loops that count up by 1 to a limit that they do not change, as scans and `fori_loop`s do. */
#ifndef BUILDER_TRANSFORMS_FLAT_COUNTER_H
#define BUILDER_TRANSFORMS_FLAT_COUNTER_H

#include "builder/transforms/flat/flat.h"

typedef struct loop_counter {
  size_t index;          /* In the state. */
  const variable *limit; /* In the condition. NULL for any other loop. */
} loop_counter;

loop_counter counter_of(const equation *loop);

/* How often the body will run, as s64, once the condition has been written for the first state. */
hlo_op *trips_to_come(sketch *sk, const equation *loop, loop_counter counter);

/* By element of the state, in scratch(): whether the body does nothing with it but write the row at
 * the counter, as a scan does with its outputs. */
const bool *written_at_counter(const equation *loop, loop_counter counter);

#endif
