/* Reducers, comparators and mapped computations, which are called once per element. */
#ifndef INTERP_REFERENCE_SCALAR_FUNCTION_H
#define INTERP_REFERENCE_SCALAR_FUNCTION_H

#include "interp/reference/interpreter.h"

typedef struct scalar_function {
  scalar *arguments; /* The caller sets one per parameter. */
  scalar *results;   /* A call sets one, or one per element of a tuple. */
  /* NULL, or beside each of those, what double precision has rounded away from it. */
  scalar *lost_of_arguments, *lost_of_results;

  interpreter *self;
  const hlo_computation *computation;
  size_t result_count;
  /* Unless it has loops or arrays, the computation is a list of steps on registers. The
   * first registers are the arguments. */
  bool is_flat;
  VECTOR(struct scalar_step) steps;
  VECTOR(scalar) registers;
  size_t *result_registers;
} scalar_function;

/* In scratch(). */
scalar_function *scalar_function_new(interpreter *self, const hlo_computation *computation);

/* Has sums carry what they round away, and sets `lost_of_arguments` to zeros. */
void scalar_function_keep_lost(scalar_function *function);

void scalar_function_call(scalar_function *function);

#endif
