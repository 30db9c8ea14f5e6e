/* Spelling and UTF-8. It needs nothing but libc, so the command includes it too. */
#ifndef HLO_BASE_WORDS_H
#define HLO_BASE_WORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { LONGEST_WORD = 48 };

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static inline size_t edit_distance(const char *a, const char *b) {
  size_t rows = strlen(a), columns = strlen(b), cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
  if (rows > LONGEST_WORD || columns > LONGEST_WORD) return SIZE_MAX;
  for (size_t i = 0; i <= rows; i++) {
    for (size_t j = 0; j <= columns; j++) {
      size_t best = i && j ? cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]) : i + j;
      if (i && cost[i - 1][j] + 1 < best) best = cost[i - 1][j] + 1;
      if (j && cost[i][j - 1] + 1 < best) best = cost[i][j - 1] + 1;
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] &&
          cost[i - 2][j - 2] + 1 < best)
        best = cost[i - 2][j - 2] + 1;
      cost[i][j] = best;
    }
  }
  return cost[rows][columns];
}

/* Keeps the candidate that `word` is likeliest to be a misspelling of. */
typedef struct suggestion {
  const char *word, *best;
  size_t distance;
} suggestion;

static inline void consider_spelling(suggestion *found, const char *candidate) {
  const char *word = found->word + strspn(found->word, "-");
  const char *name = candidate + strspn(candidate, "-");
  size_t length = strlen(word);
  bool abbreviates = length >= 3 && strncmp(word, name, length) == 0;
  size_t distance = abbreviates ? 1 : edit_distance(word, name);
  if (distance >= (found->best ? found->distance : length / 3 + 2)) return;
  found->best = candidate;
  found->distance = distance;
}

/* The length of the well-formed UTF-8 sequence at `at`, or 0. The text must end in a NUL. */
static inline size_t utf8_length(const unsigned char *at) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  if (*at < 0x80) return 1;
  size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
  uint32_t point = *at & (0x7f >> length);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    point = point << 6 | (at[i] & 0x3f);
  }
  bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

#endif
