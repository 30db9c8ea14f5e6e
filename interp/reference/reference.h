/* The reference interpreter: the definition of what a program means. Operands are borrowed and have
 * their actual sizes. Results are held by scratch(). Everything here raises on failure. */
#ifndef INTERP_REFERENCE_REFERENCE_H
#define INTERP_REFERENCE_REFERENCE_H

#include "interp/run_context.h"

/* Raises, naming the op, if the module cannot run here: an unknown or ill-formed custom-call, an
 * elided constant, or an op that needs more devices. `registry` may be NULL. */
void reference_check_runnable(const hlo_module *module, const hlo_registry *registry);

/* Runs a finished computation, of a module or of a builder. */
hlo_literal *reference_call(run_context *run, const hlo_computation *computation,
                            hlo_literal *const *arguments);

/* Computes any one op but a parameter. It reads the declared shapes of op->operands, but no op's
 * parent or index. An op that cannot run here raises as in reference_check_runnable. */
hlo_literal *reference_evaluate(run_context *run, const hlo_op *op, hlo_literal *const *operands);

/* One element of any ELEMENTWISE op but map, narrowed to the result's type. Never raises. */
scalar reference_scalar(const hlo_op *op, const scalar *operands);

#endif
