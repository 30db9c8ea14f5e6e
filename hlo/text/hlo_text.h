/* XLA's HLO text. Everything here raises on failure; what it returns is held by scratch(). `name`
 * is what errors call the input, and may be NULL. The input need not end in a NUL. */
#ifndef HLO_TEXT_HLO_TEXT_H
#define HLO_TEXT_HLO_TEXT_H

#include "dynhlo/formats.h"
#include "hlo/ir.h"

hlo_module *parse_module(byte_string source, const hlo_read_options *options);
hlo_literal *parse_literal(byte_string source, const char *name);

/* The shape is in `memory`. */
const hlo_shape *parse_shape(arena *memory, byte_string source);

void print_module(text *out, const hlo_module *module);

/* As in "f32[2] {1, 2}". */
void print_literal(text *out, const hlo_literal *literal);

/* One element, in the fewest digits that read back to the same bits, whatever the locale. Floats
 * of 8 bits or fewer are written as the doubles that they equal. */
void print_element(text *out, hlo_type type, const void *data, int64_t index);

/* Reads a decimal number at the start of `source`, correctly rounded to the float type `type`,
 * whatever the locale. Returns how many bytes it took: 0 if there is no number. */
size_t parse_float(byte_string source, hlo_type type, double *value);

/* Takes over `cause`, and returns it with "name:line:column: " before it, and after it the line at
 * `place` with a caret. With no place, adds only the name. NULL and out-of-memory errors pass
 * through. Never raises. */
hlo_error *error_with_place(hlo_error *cause, byte_string source, const char *place,
                            const char *name);

#endif
