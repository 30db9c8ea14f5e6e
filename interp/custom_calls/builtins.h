/* The built-in custom-call targets. The verifier does not know them, so each has a check of its
 * own, which raises on an op that it could not run safely. */
#ifndef INTERP_CUSTOM_CALLS_BUILTINS_H
#define INTERP_CUSTOM_CALLS_BUILTINS_H

#include "interp/run_context.h"

typedef struct builtin_target {
  const char *name;
  void (*check)(const hlo_op *op);
  hlo_literal *(*run)(run_context *run, const hlo_op *op, hlo_literal *const *operands);
} builtin_target;

/* Both return NULL for a name that is not theirs. */
const builtin_target *tensorflow_target(const char *name);
const builtin_target *lapack_target(const char *name);

/* Unless the condition holds, raises "<op>: <target> takes <expected>". */
void builtin_require(const hlo_op *op, bool condition, const char *expected);

/* An op of another kind that stands in for a custom-call, with its name, operands and shape. */
hlo_op builtin_as(const hlo_op *op, opcode code);

static inline bool shape_is_integer_scalar(const hlo_shape *shape) {
  return shape->rank == 0 && type_is(shape->type, KINDS_INTEGER);
}

#endif
