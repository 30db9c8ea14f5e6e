/* Showing and comparing values. What is returned is held by the session. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "cli/session.h"

#include <stdio.h>

const char *shape_text(const hlo_shape *shape);
int64_t element_count(const hlo_shape *shape);
bool is_inexact(hlo_type type);
bool has_dynamic_dimension(const hlo_shape *shape);

/* An element of an array by its row-major position: its value, and its index as in "[1,2]". */
const char *element_text(const hlo_literal *array, int64_t position);
const char *index_text(const hlo_shape *shape, int64_t position);

hlo_literal *tuple_of(hlo_literal *const *elements, size_t count);
hlo_literal **elements_of_tuple(const hlo_literal *tuple);
hlo_literal *converted_array(const hlo_literal *array, hlo_type type);

/* The array as pairs of doubles: real and imaginary parts. */
const double *complex_elements(const hlo_literal *array);

/* In HLO syntax, a row to a line. Unless `is_full`, a large array shows only its edges. */
void print_value(FILE *out, const hlo_literal *value, bool is_full);

/* One line: the shape, and a few elements or else their range. */
const char *value_summary(const hlo_literal *value);

bool has_nan(const hlo_literal *value);

/* Floats pass where |got - want| <= atol + rtol * |want|. A negative field means the default for
 * each array's type. */
typedef struct tolerance {
  double rtol, atol;
} tolerance;

/* How `got` differs from `want`, or NULL. Integers must be equal, and NaNs in the same places. */
const char *describe_mismatch(const hlo_literal *got, const hlo_literal *want, tolerance allowed);

/* The length of the well-formed UTF-8 sequence at `at`, or 0. */
size_t utf8_length(const unsigned char *at);

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void print_json_string(FILE *out, const char *string);

#endif
