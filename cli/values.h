/* Values and text. What is returned is held by the session. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "cli/session.h"

const char *shape_text(const hlo_shape *shape);
const char *value_text(const hlo_literal *value, bool is_whole);

hlo_literal *held_tuple(hlo_literal *const *elements, size_t count);

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void print_json_string(FILE *out, const char *string);

#endif
