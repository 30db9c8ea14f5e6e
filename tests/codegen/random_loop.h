#ifndef TESTS_CODEGEN_RANDOM_LOOP_H
#define TESTS_CODEGEN_RANDOM_LOOP_H

#include <stdint.h>

/* HLO text of nested loops and branches over scalars and arrays of a few lengths. The entry takes
 * and returns one tuple. It needs a trap. */
const char *random_loop(uint64_t seed);

#endif
