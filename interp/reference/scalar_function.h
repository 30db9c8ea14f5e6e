/* Reducers, comparators and mapped computations, which are called once per element. */
#ifndef INTERP_REFERENCE_SCALAR_FUNCTION_H
#define INTERP_REFERENCE_SCALAR_FUNCTION_H

#include "interp/reference/interpreter.h"

typedef struct scalar_function {
  scalar *arguments; /* The caller sets one per parameter. */
  scalar *results;   /* A call sets one, or one per element of a tuple. */

  interpreter *self;
  const hlo_computation *computation;
  size_t result_count;
  /* Unless it has control flow or arrays, the computation is a list of steps on registers. The
   * first registers are the arguments. */
  bool is_flat;
  VECTOR(struct scalar_step) steps;
  VECTOR(scalar) registers;
  size_t *result_registers;
} scalar_function;

/* In scratch(). */
scalar_function *scalar_function_new(interpreter *self, const hlo_computation *computation);

void scalar_function_call(scalar_function *function);

#endif
