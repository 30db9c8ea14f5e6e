#include "tokenizer.h"

#include <ctype.h>
#include <locale.h>
#include <regex.h>
#include <search.h>
#include <string.h>

enum { VOCABULARY = 49152, LONGEST_TOKEN = 255 };

static const char *texts[VOCABULARY];
static regex_t word; /* No token spans two. */

int tokenizer_start(const char *vocabulary, size_t size) {
  const char *end = vocabulary + size;
  if (!size || end[-1] || !hcreate((size_t)2 * VOCABULARY)) return 0;
  for (int token = 0; token < VOCABULARY; token++, vocabulary += strlen(vocabulary) + 1) {
    if (vocabulary == end) return 0;
    texts[token] = vocabulary;
    hsearch((ENTRY){(char *)vocabulary, &texts[token]}, ENTER);
  }
  setlocale(LC_CTYPE, "C.UTF-8");
  return !regcomp(&word,
                  "^('(s|t|re|ve|m|ll|d)| ?[[:alpha:]]+| ?[^[:space:][:alnum:]]+|[[:space:]]+)",
                  REG_EXTENDED);
}

const char *token_text(int32_t token) { return texts[token]; }

/* VOCABULARY if the bytes are not one token. */
static int32_t token_of(const char *bytes, size_t length) {
  char key[LONGEST_TOKEN + 1] = {0};
  if (length > LONGEST_TOKEN) return VOCABULARY;
  const ENTRY *found = hsearch((ENTRY){memcpy(key, bytes, length), NULL}, FIND);
  return found ? (int32_t)((const char **)found->data - texts) : VOCABULARY;
}

/* `parts` holds the length of each part while they merge, and then their tokens. */
static int32_t *tokenize_word(const char *text, int count, int32_t *parts) {
  for (int i = 0; i < count; i++) parts[i] = 1;
  for (;; count--) {
    int32_t least = VOCABULARY, best = 0;
    for (int i = 0, start = 0; i + 1 < count; start += parts[i++]) {
      int32_t merged = token_of(text + start, (size_t)parts[i] + (size_t)parts[i + 1]);
      if (merged < least) least = merged, best = i;
    }
    if (least == VOCABULARY) break;
    parts[best + 1] += parts[best];
    memmove(parts + best, parts + best + 1, (size_t)(count - best - 1) * sizeof *parts);
  }
  int32_t *end = parts;
  for (int i = 0; i < count; i++) {
    int32_t length = parts[i], token = token_of(text, (size_t)length);
    if (token < VOCABULARY) *end++ = token; /* A few bytes have none. */
    text += length;
  }
  return end;
}

int32_t *tokenize(const char *text, int32_t *tokens) {
  for (int length; *text; text += length) {
    regmatch_t match;
    length = regexec(&word, text, 1, &match, 0) ? 1 : (int)match.rm_eo; /* Digits stand alone. */
    unsigned char last = text[length - 1], next = text[length];
    if (length > 1 && isspace(last) && next && !isdigit(next)) length--; /* It starts the next. */
    tokens = tokenize_word(text, length, tokens);
  }
  return tokens;
}
