/* The fast engine, as hlo_compile and hlo_run see it. Everything here raises on failure. */
#ifndef INTERP_FAST_FAST_H
#define INTERP_FAST_FAST_H

#include "interp/run_context.h"

typedef struct fast_executable fast_executable;

/* Plans a runnable module, which outlives the result. `memory` owns that and all that it holds. */
fast_executable *fast_compile(arena *memory, const hlo_module *module,
                              const hlo_compile_options *options);

/* Runs on arguments that fit the parameters; several threads may do so at once. The result is held
 * by scratch(), and stays valid after the executable is freed. */
hlo_literal *fast_run(fast_executable *executable, run_context *run, hlo_literal *const *arguments);

/* Verifies the plan, and appends it as text. */
void fast_print_plan(const fast_executable *executable, text *out);

#endif
