#include "hlo/base/text.h"

#include "hlo/base/memory.h"
#include "hlo/base/trap.h"
#include "hlo/base/words.h"

#include <stdio.h>
#include <string.h>

/* Makes room for `size` more bytes and a NUL. */
static void reserve(text *out, size_t size) {
  if (size < out->capacity - out->size) return;
  size_t capacity = 2 * out->capacity + size + 16;
  char *moved = arena_allocate_uninitialized(out->memory, capacity, 1);
  if (out->size) memcpy(moved, out->at, out->size);
  out->at = moved;
  out->capacity = capacity;
}

void text_append(text *out, const char *bytes, size_t size) {
  reserve(out, size);
  if (size) memcpy(out->at + out->size, bytes, size);
  out->size += size;
  out->at[out->size] = '\0';
}

void text_add(text *out, const char *string) { text_append(out, string, strlen(string)); }
void text_add_char(text *out, char character) { text_append(out, &character, 1); }

void text_vprintf(text *out, const char *format, va_list arguments) {
  char brief[128];
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(brief, sizeof brief, format, again);
  va_end(again);
  if (length < 0) fail(HLO_LIMIT, "a piece of text is longer than 2 GiB");
  if ((size_t)length < sizeof brief) {
    text_append(out, brief, (size_t)length);
    return;
  }
  reserve(out, (size_t)length);
  out->size += (size_t)vsnprintf(out->at + out->size, (size_t)length + 1, format, arguments);
}

void text_printf(text *out, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(out, format, arguments);
  va_end(arguments);
}

const char *text_string(const text *out) { return out->at ? out->at : ""; }

void bytes_export(byte_string source, char **bytes, size_t *size) {
  char *copy = memory_allocate(source.size + 1);
  if (source.size) memcpy(copy, source.at, source.size);
  copy[source.size] = '\0';
  *bytes = copy;
  if (size) *size = source.size;
}

const char *closest_word(const char *word, const char *const *candidates, size_t count) {
  suggestion found = {.word = word};
  for (size_t i = 0; i < count; i++)
    if (candidates[i]) consider_spelling(&found, candidates[i]);
  return found.best;
}
