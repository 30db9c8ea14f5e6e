/* Names as XLA needs them. Ours may be any string, and may repeat. Results are in scratch(). */
#ifndef HLO_TEXT_NAMES_H
#define HLO_TEXT_NAMES_H

#include "hlo/base/text.h"

#include <stdbool.h>
#include <stddef.h>

/* The word, or one like it, in the characters that XLA's lexer allows. It may be NULL. */
const char *readable_word(const char *word);

/* The same, and also not reserved as XLA reserves `f32` and `__name`. */
const char *readable_name(const char *name);

/* Whether XLA takes it for a name only after `%`. */
bool is_keyword(const char *word);

/* Makes each name readable and distinct. The first to have a readable name keeps it. */
void make_names_readable(const char **names, size_t count);

/* Raises if an opcode or attribute is one of XLA's that changes a result, and that we lack. */
void refuse_unsupported_name(byte_string name);

#endif
