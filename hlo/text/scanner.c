#include "hlo/text/scanner.h"

#include "hlo/text/hlo_text.h"

#include <stdarg.h>

/* Errors */

enum { EXCERPT_BEFORE = 60, EXCERPT_AFTER = 40 };

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

static size_t character_count(const char *from, const char *to) {
  size_t count = 0;
  for (; from < to; from++) count += !continues_character(*from);
  return count;
}

static bool ends_line(char byte) { return byte == '\n' || byte == '\r'; }

hlo_error *error_with_place(hlo_error *cause, byte_string source, const char *place,
                            const char *name) {
  if (!cause || hlo_error_code(cause) == HLO_OUT_OF_MEMORY) return cause;
  if (!name) name = "<text>";
  if (!place) return error_prefix(cause, "%s: ", name);
  const char *line = source.at, *end = source.at + source.size;
  size_t number = 1;
  if (place == end)
    while (place > line && ends_line(place[-1])) place--;
  for (const char *at = line; at < place; at++)
    if (ends_line(*at)) {
      number += *at == '\n' || at + 1 == end || at[1] != '\n';
      line = at + 1;
    }

  const char *from = place - line > EXCERPT_BEFORE ? place - EXCERPT_BEFORE : line, *to = place;
  while (from < place && continues_character(*from)) from++;
  while (to < end && to - place < EXCERPT_AFTER && !ends_line(*to)) to++;
  while (to < end && to > place && continues_character(*to)) to--;
  char excerpt[EXCERPT_BEFORE + EXCERPT_AFTER + 1] = "";
  for (const char *at = from; at < to; at++)
    excerpt[at - from] = (unsigned char)*at < ' ' || *at == 0x7f ? ' ' : *at;

  const char *opening = from > line ? "..." : "";
  const char *closing = to < end && !ends_line(*to) ? "..." : "";
  hlo_error *error =
      error_printf(hlo_error_code(cause), "%s:%zu:%zu: %s\n  %s%s%s\n  %*s^", name, number,
                   character_count(line, place) + 1, hlo_error_message(cause), opening, excerpt,
                   closing, (int)(strlen(opening) + character_count(from, place)), "");
  hlo_error_free(cause);
  return error;
}

static void read_whole(scanner *in, void (*read)(scanner *, void *), void *result) {
  read(in, result);
  if (scan_peek(in) != END_OF_TEXT) scan_fail_expected(in, "the end of the text");
}

void scan_source(byte_string source, const char *name, arena *memory,
                 void (*read)(scanner *, void *), void *result) {
  if (!source.size) source.at = "";
  if (source.size >= 3 && !memcmp(source.at, "\xef\xbb\xbf", 3)) /* A byte-order mark. */
    source = (byte_string){source.at + 3, source.size - 3};
  scanner *in = NEW(scratch(), scanner);
  in->at = source.at;
  in->end = source.at + source.size;
  in->memory = memory;
  in->shapes.memory = in->groups.memory = &in->temporary;

  trap attempt;
  TRY (attempt) read_whole(in, read, result);
  hlo_error *error = trap_end(&attempt);
  arena_free(&in->temporary);
  raise_if(error_with_place(error, source, in->at, name));
}

void scan_fail(scanner *in, const char *place, const char *format, ...) {
  text message = {.memory = scratch()};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&message, format, arguments);
  va_end(arguments);
  in->at = place;
  fail(HLO_INVALID, "%s", text_string(&message));
}

void scan_fail_expected(scanner *in, const char *what) {
  int next = scan_peek(in);
  const char *place = in->at;
  if (next == END_OF_TEXT) scan_fail(in, place, "expected %s, but the text ends", what);
  if (next < ' ' || next >= 0x7f)
    scan_fail(in, place, "expected %s, but found the byte 0x%02x", what, (unsigned)next);
  byte_string word = scan_word(in);
  word.size += !word.size;
  scan_fail(in, place, "expected %s, but found `%.*s`", what, QUOTED(word));
}

void scan_fail_unknown(scanner *in, const char *what, byte_string word,
                       const char *const *candidates, size_t count) {
  const char *typed = arena_printf(scratch(), "%.*s", QUOTED(word));
  const char *meant = closest_word(typed, candidates, count);
  if (meant) scan_fail(in, word.at, "unknown %s `%s`; did you mean `%s`?", what, typed, meant);
  scan_fail(in, word.at, "unknown %s `%s`", what, typed);
}

/* Space and punctuation */

static bool skip_comment(scanner *in) {
  if (in->end - in->at < 2) return false;
  if (in->at[1] == '/') {
    while (in->at < in->end && !ends_line(*in->at)) in->at++;
    return true;
  }
  if (in->at[1] != '*') return false;
  for (const char *at = in->at + 2; at + 1 < in->end; at++)
    if (at[0] == '*' && at[1] == '/') {
      in->at = at + 2;
      return true;
    }
  scan_fail(in, in->at, "this comment is never closed");
}

int scan_skip_space(scanner *in) {
  while (in->at < in->end) {
    unsigned char next = (unsigned char)*in->at;
    if (next == ' ' || (next >= '\t' && next <= '\r'))
      in->at++;
    else if (next != '/' || !skip_comment(in))
      return next;
  }
  return END_OF_TEXT;
}

void scan_expect(scanner *in, char character) {
  if (!scan_accept(in, character)) scan_fail_expected(in, (char[]){'`', character, '`', 0});
}

bool scan_accept_symbol(scanner *in, const char *symbol) {
  if (scan_peek(in) != *symbol) return false;
  size_t size = strlen(symbol);
  if ((size_t)(in->end - in->at) < size || memcmp(in->at, symbol, size) != 0) return false;
  in->at += size;
  return true;
}

void scan_expect_symbol(scanner *in, const char *symbol) {
  if (!scan_accept_symbol(in, symbol))
    scan_fail_expected(in, arena_printf(scratch(), "`%s`", symbol));
}

bool scan_item(scanner *in, const char *brackets, size_t index) {
  if (index == 0)
    scan_expect(in, brackets[0]);
  else if (!scan_accept(in, ',') && scan_peek(in) != brackets[1])
    scan_fail_expected(in, arena_printf(scratch(), "`,` or `%c`", brackets[1]));
  return !scan_accept(in, brackets[1]);
}

/* Words */

/* Unlike XLA, we take any character outside ASCII as a letter. */
static bool starts_word(unsigned char byte) {
  return (unsigned)(byte | 0x20) - 'a' < 26 || byte == '_' || byte >= 0x80;
}

static bool continues_word(unsigned char byte) {
  /* One bit a byte, to spare branches: `-`, `.` and digits; letters and `_`; all outside ASCII. */
  static const uint64_t set[] = {0x03ff600000000000, 0x07fffffe87fffffe, UINT64_MAX, UINT64_MAX};
  return set[byte / 64] >> byte % 64 & 1;
}

byte_string scan_word(scanner *in) {
  const char *start = scan_place(in), *at = start;
  if (at < in->end && starts_word((unsigned char)*at))
    while (at < in->end && continues_word((unsigned char)*at)) at++;
  in->at = at;
  return (byte_string){start, (size_t)(at - start)};
}

bool scan_accept_word(scanner *in, const char *word) {
  if (scan_peek(in) != *word) return false;
  byte_string found = scan_word(in);
  if (word_equals(found, word)) return true;
  in->at = found.at;
  return false;
}

byte_string scan_name(scanner *in, const char *what) {
  scan_accept(in, '%');
  byte_string name = scan_word(in);
  if (!name.size) scan_fail_expected(in, what);
  return name;
}

byte_string scan_key(scanner *in) {
  byte_string key = scan_word(in);
  if (!key.size) scan_fail_expected(in, "an attribute's name");
  scan_expect(in, '=');
  return key;
}

void scan_expect_key(scanner *in, const char *key) {
  if (!scan_accept_word(in, key)) scan_fail_expected(in, arena_printf(scratch(), "`%s=`", key));
  scan_expect(in, '=');
}

static int lower_case(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

static bool equal_but_for_case(byte_string word, const char *string) {
  for (size_t i = 0; i < word.size; i++)
    if (lower_case(word.at[i]) != lower_case(string[i])) return false;
  return !string[word.size];
}

int64_t scan_choice(scanner *in, const char *what, const char *const *words, size_t count) {
  byte_string word = scan_word(in);
  for (size_t i = 0; i < count; i++)
    if (words[i] && equal_but_for_case(word, words[i])) return (int64_t)i;
  text choices = {.memory = scratch()};
  for (size_t i = 0; i < count; i++)
    if (words[i]) text_printf(&choices, "%s%s", choices.size ? ", " : "", words[i]);
  in->at = word.at;
  scan_fail_expected(in, arena_printf(scratch(), "%s (%s)", what, text_string(&choices)));
}

bool scan_bool(scanner *in) {
  return scan_choice(in, "a truth value", (const char *const[]){"false", "true"}, 2);
}

/* Integers */

uint64_t scan_digits(scanner *in) {
  const char *at = in->at;
  uint64_t value = 0;
  for (; at < in->end && is_decimal_digit(*at); at++)
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, *at - '0', &value))
      scan_fail(in, in->at, "this integer does not fit in 64 bits");
  if (at == in->at) scan_fail_expected(in, "an integer");
  in->at = at;
  return value;
}

int64_t scan_integer(scanner *in) {
  const char *place = scan_place(in);
  bool is_negative = scan_accept(in, '-');
  uint64_t magnitude = scan_digits(in);
  if (magnitude > (uint64_t)INT64_MAX + is_negative)
    scan_fail(in, place, "this integer does not fit in 64 bits");
  return (int64_t)(is_negative ? -magnitude : magnitude);
}

static int_list keep_integers(scanner *in) {
  int_list list = int_list_copy(in->memory, in->integers.at, in->integers.count);
  in->integers.count = 0;
  return list;
}

int_list scan_list_of(scanner *in, const char *brackets, int64_t (*read)(scanner *)) {
  for (size_t i = 0; scan_item(in, brackets, i); i++) PUSH(&in->temporary, in->integers, read(in));
  return keep_integers(in);
}

int_list scan_integers(scanner *in, const char *brackets) {
  return scan_list_of(in, brackets, scan_integer);
}

int_list scan_bare_integers(scanner *in) {
  do PUSH(&in->temporary, in->integers, scan_integer(in));
  while (scan_accept_touching(in, ','));
  return keep_integers(in);
}

/* Strings */

/* The quote that closes the string which opens at `at`, or NULL. */
static const char *closing_quote(const char *at, const char *end) {
  for (char quote = *at++; at < end; at++) {
    if (*at == quote) return at;
    if (*at == '\\' && at + 1 < end) at++;
  }
  return NULL;
}

static int digit_value(char digit) {
  int letter = lower_case(digit);
  return is_decimal_digit(digit)          ? digit - '0'
         : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                          : 16;
}

/* The closing quote is no digit, so this stays within the string. */
static uint32_t escaped_number(scanner *in, int base, int fewest, int most, uint32_t limit) {
  const char *place = in->at;
  uint32_t value = 0;
  for (; in->at - place < most && digit_value(*in->at) < base; in->at++)
    value = value * (uint32_t)base + (uint32_t)digit_value(*in->at);
  if (in->at - place < fewest || value > limit) scan_fail(in, place, "bad escape in a string");
  return value;
}

static char *put_utf8(char *to, uint32_t code) {
  int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *to++ = (char)(rest ? (0xff80u >> rest) | code >> 6 * rest : code);
  while (rest-- > 0) *to++ = (char)(0x80 | (code >> 6 * rest & 0x3f));
  return to;
}

static char *put_escaped(scanner *in, char *to) {
  static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
  char letter = *in->at;
  const char *simple = memchr(letters, letter, sizeof letters - 1);
  if (!is_decimal_digit(letter) && (simple || letter == 'x' || lower_case(letter) == 'u')) in->at++;
  if (letter == 'u') return put_utf8(to, escaped_number(in, 16, 4, 4, 0xffff));
  if (letter == 'U') return put_utf8(to, escaped_number(in, 16, 8, 8, 0x10ffff));
  *to = simple          ? meanings[simple - letters]
        : letter == 'x' ? (char)escaped_number(in, 16, 1, 2, 0xff)
                        : (char)escaped_number(in, 8, 1, 3, 0xff);
  return to + 1;
}

/* Takes a string, and returns what lies between its quotes. */
static byte_string scan_quoted(scanner *in) {
  int quote = scan_peek(in);
  if (quote != '"' && quote != '\'') scan_fail_expected(in, "a quoted string");
  const char *start = in->at + 1, *close = closing_quote(in->at, in->end);
  if (!close) scan_fail(in, in->at, "this string is never closed");
  in->at = close + 1;
  return (byte_string){start, (size_t)(close - start)};
}

byte_string scan_bytes(scanner *in) {
  byte_string quoted = scan_quoted(in);
  char *bytes = arena_string(in->memory, quoted.at, quoted.size), *to = bytes;
  if (!memchr(quoted.at, '\\', quoted.size)) return (byte_string){bytes, quoted.size};
  for (in->at = quoted.at; in->at < quoted.at + quoted.size;) {
    char byte = *in->at++;
    if (byte == '\\')
      to = put_escaped(in, to);
    else
      *to++ = byte;
  }
  in->at++;
  *to = 0;
  return (byte_string){bytes, (size_t)(to - bytes)};
}

const char *scan_string(scanner *in) {
  const char *place = scan_place(in);
  byte_string bytes = scan_bytes(in);
  if (strlen(bytes.at) != bytes.size) scan_fail(in, place, "this string may not hold a NUL");
  return bytes.at;
}

size_t dictionary_size(byte_string source) {
  if (!source.size || *source.at != '{') return 0;
  const char *end = source.at + source.size;
  size_t depth = 0;
  for (const char *at = source.at; at < end; at++) {
    if (*at == '"' && !(at = closing_quote(at, end))) break;
    depth += *at == '{';
    if (*at == '}' && --depth == 0) return (size_t)(at + 1 - source.at);
  }
  return 0;
}

/* Of the dictionary, string or word that starts the text; 0 if there is none. */
static size_t value_size(byte_string source) {
  if (!source.size || *source.at == '{') return dictionary_size(source);
  if (*source.at == '"') {
    const char *close = closing_quote(source.at, source.at + source.size);
    return close ? (size_t)(close + 1 - source.at) : 0;
  }
  size_t size = *source.at == '%';
  while (size < source.size && continues_word((unsigned char)source.at[size])) size++;
  return size;
}

bool is_one_value(const char *string) {
  size_t size = strlen(string);
  return size && value_size((byte_string){string, size}) == size;
}

byte_string scan_verbatim(scanner *in) {
  const char *start = scan_place(in);
  size_t size = value_size((byte_string){start, (size_t)(in->end - start)});
  if (!size && scan_touches(in, '{')) scan_fail(in, start, "this `{` is never closed");
  if (!size) scan_fail_expected(in, "a value");
  in->at += size;
  return (byte_string){start, size};
}

byte_string scan_bytes_or_dictionary(scanner *in) {
  if (scan_peek(in) != '{') return scan_bytes(in);
  byte_string dictionary = scan_verbatim(in);
  return (byte_string){arena_string(in->memory, dictionary.at, dictionary.size), dictionary.size};
}
