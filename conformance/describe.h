/* Values and ops as text for people. What is returned is in scratch(). */
#ifndef CONFORMANCE_DESCRIBE_H
#define CONFORMANCE_DESCRIBE_H

#include "conformance/subject.h"

/* An element of an array by its row-major position: its value, and its index as in "[1,2]". */
const char *element_text(const hlo_literal *array, int64_t position);
const char *index_text(const hlo_shape *shape, int64_t position);

/* The array as pairs of doubles: real and imaginary parts. */
const double *complex_elements(const hlo_literal *array);

/* As in "y = add(a, b) at model.py:7". */
const char *located_op_text(const hlo_op *op);

/* "\n  NAME: VALUE" for each operand that located_op_text names. */
const char *operand_lines(const hlo_op *op, hlo_literal *const *values);

/* A copy for a public call's caller; NULL stays NULL. */
char *exported_text(const char *string);

#endif
