/* The built-in custom-call targets. The verifier does not know them, so each has a check of its
 * own, which raises on an op that it could not run safely. */
#ifndef INTERP_CUSTOM_CALLS_BUILTINS_H
#define INTERP_CUSTOM_CALLS_BUILTINS_H

#include "interp/run_context.h"

typedef struct builtin_target {
  void (*check)(const hlo_op *op);
  hlo_literal *(*run)(run_context *run, const hlo_op *op, hlo_literal *const *operands);
} builtin_target;

#define TARGET(id, name, flags, how) extern const builtin_target how##_target;
#include "hlo/targets.def"
#undef TARGET

/* Raises: the op's target is neither built in nor registered. */
_Noreturn void fail_unknown_target(const hlo_op *op);

/* Unless the condition holds, raises "<op>: <target> takes <expected>". */
void builtin_require(const hlo_op *op, bool condition, const char *expected);

/* An op of another kind that stands in for a custom-call, with its name, operands and shape. */
hlo_op builtin_as(const hlo_op *op, opcode code);

static inline bool shape_is_integer_scalar(const hlo_shape *shape) {
  return shape->rank == 0 && type_is(shape->type, KINDS_INTEGER);
}

#endif
