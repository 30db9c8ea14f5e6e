#include "hlo/base/text.h"

#include "hlo/base/memory.h"
#include "hlo/base/trap.h"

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

enum { LONGEST_WORD = 48 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
  for (size_t i = 0; i <= a_length; i++)
    for (size_t j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                         cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return cost[a_length][b_length];
}

const char *closest_word(const char *word, const char *const *candidates, size_t count) {
  size_t length = strlen(word), best_distance = length / 3 + 2;
  const char *best = NULL;
  if (length > LONGEST_WORD) return NULL;
  for (size_t i = 0; i < count; i++) {
    if (!candidates[i] || strlen(candidates[i]) > LONGEST_WORD) continue;
    bool abbreviates = length >= 3 && strncmp(word, candidates[i], length) == 0;
    size_t distance =
        abbreviates ? 1 : edit_distance(word, length, candidates[i], strlen(candidates[i]));
    if (distance < best_distance) {
      best = candidates[i];
      best_distance = distance;
    }
  }
  return best;
}
