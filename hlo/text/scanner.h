/* The lexical layer of HLO text. Tokens depend on their place (`2x2`, `b01f`, `{...}`), so there is
 * no token stream: the parser asks for what it expects. Each call first skips space and comments.
 */
#ifndef HLO_TEXT_SCANNER_H
#define HLO_TEXT_SCANNER_H

#include "hlo/base/map.h"
#include "hlo/ir.h"

#include <string.h>

typedef struct scanner {
  const char *at, *end;
  arena *memory;            /* For what is read. */
  arena temporary;          /* For what only reading needs. */
  VECTOR(int64_t) integers; /* The list being read. */
  map shapes;               /* By their text. */
  map groups;               /* For compact_groups_expand. */
  const hlo_shape *last_shape;
  byte_string last_shape_text;
  bool takes_unbounded, has_unbounded; /* Whether scan_shape may meet a `?`, and has. */
} scanner;

/* Calls `read`, in a trap of its own, on a scanner over `source`, and expects it to take all of it.
 * Whatever it raises is raised again with the name and, unless `at` is NULL, that place. */
void scan_source(byte_string source, const char *name, arena *memory,
                 void (*read)(scanner *in, void *result), void *result);

_Noreturn void scan_fail(scanner *in, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "expected WHAT, but found ..." */
_Noreturn void scan_fail_expected(scanner *in, const char *what);

/* "unknown WHAT `word`", with the nearest of the candidates. `word` points into the source. */
_Noreturn void scan_fail_unknown(scanner *in, const char *what, byte_string word,
                                 const char *const *candidates, size_t count);

/* For "%.*s", so that a message stays short whatever it quotes. */
#define QUOTED(word) (int)((word).size < 80 ? (word).size : 80), (word).at

enum { END_OF_TEXT = -1 };

int scan_skip_space(scanner *in);

/* The next character, which it does not take. */
static inline int scan_peek(scanner *in) {
  const unsigned char *next = (const unsigned char *)in->at;
  return in->at<in->end && * next> ' ' && *next != '/' ? *next : scan_skip_space(in);
}

/* Where the next token starts. */
static inline const char *scan_place(scanner *in) {
  scan_peek(in);
  return in->at;
}

/* Whether the very next byte, with no space between, is this one. */
static inline bool scan_touches(const scanner *in, char character) {
  return in->at < in->end && *in->at == character;
}

static inline bool scan_accept_touching(scanner *in, char character) {
  if (!scan_touches(in, character)) return false;
  in->at++;
  return true;
}

static inline bool scan_accept(scanner *in, char character) {
  if (scan_peek(in) != character) return false;
  in->at++;
  return true;
}

static inline bool is_decimal_digit(int character) { return character >= '0' && character <= '9'; }

static inline bool word_equals(byte_string word, const char *string) {
  size_t i = 0;
  while (i < word.size && word.at[i] == string[i]) i++;
  return i == word.size && !string[i];
}

void scan_expect(scanner *in, char character);
bool scan_accept_symbol(scanner *in, const char *symbol); /* Such as "->". */
void scan_expect_symbol(scanner *in, const char *symbol);
bool scan_accept_word(scanner *in, const char *word);

/* An identifier, or an empty word if none is next. It points into the source. */
byte_string scan_word(scanner *in);

/* An identifier, with or without `%`. */
byte_string scan_name(scanner *in, const char *what);

/* `key=` */
byte_string scan_key(scanner *in);
void scan_expect_key(scanner *in, const char *key);

/* The position of the next word among `words`, in either case. Those may be NULL. */
int64_t scan_choice(scanner *in, const char *what, const char *const *words, size_t count);

/* Drives a list with commas: `for (size_t i = 0; scan_item(in, "{}", i); i++)`. */
bool scan_item(scanner *in, const char *brackets, size_t index);

uint64_t scan_digits(scanner *in); /* With no space before them. */
int64_t scan_integer(scanner *in);
bool scan_bool(scanner *in);

/* Lists in brackets, and one without: `1,2,3`. */
int_list scan_list_of(scanner *in, const char *brackets, int64_t (*read)(scanner *in));
int_list scan_integers(scanner *in, const char *brackets);
int_list scan_bare_integers(scanner *in);

/* A quoted string with C's escapes. scan_string refuses one that holds a NUL. */
byte_string scan_bytes(scanner *in);
const char *scan_string(scanner *in);

/* The size of the `{...}` that starts the text, such as JSON, or 0 if it is not closed. */
size_t dictionary_size(byte_string source);

/* A quoted string, or a dictionary as it stands. */
byte_string scan_bytes_or_dictionary(scanner *in);

/* A dictionary, a string or a word, as it stands in the source. */
byte_string scan_verbatim(scanner *in);
bool is_one_value(const char *string); /* Whether scan_verbatim would take all of it. */

#endif
