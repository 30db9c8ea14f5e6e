/* Reducers run in double precision, so that a long reduction rounds to its type only once. */
#ifndef INTERP_REFERENCE_DOUBLE_PRECISION_H
#define INTERP_REFERENCE_DOUBLE_PRECISION_H

#include "interp/reference/interpreter.h"

/* A copy with f64 and c128 for all its floats and complex numbers. It lasts as long as the
 * interpreter, which knows computations and ops by their addresses. It is the
 * computation itself if that depends on their formats, as a bitcast does, or has side effects. */
const hlo_computation *in_double_precision(interpreter *self, const hlo_computation *computation);

#endif
