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

/* Takes a donated f32[2,<=999,WIDTH], a donated f32[WIDTH,WIDTH] and weights like that. Appends to
 * the first, and adds its product with the weights to the second. */
extern const char cached_layer[];

/* The weights that it takes: the identity. */
hlo_error *identity_weights(hlo_literal **weights);

/* Runs it a few times from an empty cache, or from `start`, which it only reads. Returns an error
 * if the results are not what arithmetic gives. `*end`, if given, receives the cache. */
hlo_error *serve_cached_layer(const hlo_executable *executable, hlo_literal *weights,
                              const hlo_literal *start, hlo_literal **end);

hlo_executable *compiled(const char *text, hlo_engine engine);

#endif
