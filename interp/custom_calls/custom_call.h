/* Custom-calls: the registry's targets first, then the built-in ones. */
#ifndef INTERP_CUSTOM_CALLS_CUSTOM_CALL_H
#define INTERP_CUSTOM_CALLS_CUSTOM_CALL_H

#include "interp/run_context.h"

/* The op's built-in target, unless a registered function takes its place. */
target_id custom_call_builtin(const hlo_op *op, const hlo_registry *registry);

/* Raises, naming the op, if its target is unknown or it is not what a built-in target takes. */
void custom_call_check(const hlo_op *op, const hlo_registry *registry);

/* Checks and runs. The operands are borrowed, and the result is held by scratch(). */
hlo_literal *custom_call_run(run_context *run, const hlo_op *op, hlo_literal *const *operands);

/* An option of a LAPACK target, such as 76 for `uplo = 76`. Raises if the op lacks it. */
int lapack_option(const hlo_op *op, const char *name);

/* Whether the op is a built-in annotation, such as Sharding, whose value is its one operand's. */
bool custom_call_is_identity(const hlo_op *op, const hlo_registry *registry);

#endif
