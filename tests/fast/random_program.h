/* Random programs whose floats are small whole numbers, NaNs and infinities. Sums of those are
 * exact in any order, so the engines must agree exactly. */
#ifndef TESTS_FAST_RANDOM_PROGRAM_H
#define TESTS_FAST_RANDOM_PROGRAM_H

#include "hlo/ir.h"

/* HLO text, in scratch(). */
const char *random_program(uint64_t seed);

/* An argument of random actual sizes for one of its parameters, held by scratch(). */
hlo_literal *random_argument(uint64_t *seed, const hlo_shape *parameter);

#endif
