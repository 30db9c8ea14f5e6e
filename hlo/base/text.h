/* Growing text in an arena: `text out = {.memory = scratch()};` */
#ifndef HLO_BASE_TEXT_H
#define HLO_BASE_TEXT_H

#include "hlo/base/arena.h"

#include <stdarg.h>

/* Bytes that may hold a NUL. Where `at` is not NULL in an op or a module, a NUL follows them. */
typedef struct byte_string {
  const char *at;
  size_t size;
} byte_string;

typedef struct text {
  arena *memory;
  char *at;
  size_t size, capacity;
} text;

void text_append(text *out, const char *bytes, size_t size);
void text_add(text *out, const char *string);
void text_add_char(text *out, char character);
void text_printf(text *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(text *out, const char *format, va_list arguments);

/* The text so far, NUL-terminated. */
const char *text_string(const text *out);

/* Gives a public call's caller a NUL-terminated copy, for hlo_free. `size` may be NULL. */
void bytes_export(byte_string source, char **bytes, size_t *size);

/* The candidate that `word` is likeliest to be a misspelling of, or NULL. Skips NULL candidates. */
const char *closest_word(const char *word, const char *const *candidates, size_t count);

#endif
