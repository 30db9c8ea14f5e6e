#ifndef TESTS_ROBUSTNESS_PROGRAMS_H
#define TESTS_ROBUSTNESS_PROGRAMS_H

#include "dynhlo/dynhlo.h"
#include "tests/support/support.h"

/* Takes f32[<=4096,WIDTH], and gives the sum of `tanh(x @ ones)` doubled three times in a loop. */
enum { WIDTH = 64 };
extern const char pooled_layer[];

/* Runs it on `rows` rows of 1/WIDTH, and returns whether the result is what arithmetic gives. */
bool pooled_layer_is_right(const hlo_executable *executable, int64_t rows,
                           const hlo_run_options *options, hlo_error **error);

hlo_executable *compiled(const char *text, hlo_engine engine);

#endif
