/* Tokens. MLIR's depend on their context (`2x3xf32`), so the parser asks for the kind it needs. */
#include "stablehlo/mlir/parser.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_'; }
static bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '$'; }

static char ahead(const mlir_parser *parser, size_t offset) {
  return offset < (size_t)(parser->end - parser->at) ? parser->at[offset] : 0;
}

static byte_string take(mlir_parser *parser, size_t size) {
  byte_string token = {parser->at, size};
  parser->token_end = parser->at += size;
  return token;
}

char mlir_peek(mlir_parser *parser) {
  for (;; parser->at++) {
    if (ahead(parser, 0) == '/' && ahead(parser, 1) == '/')
      while (parser->at < parser->end && *parser->at != '\n' && *parser->at != '\r') parser->at++;
    char next = ahead(parser, 0);
    if (next != ' ' && (next < '\t' || next > '\r')) return next;
  }
}

const char *mlir_place(mlir_parser *parser) {
  mlir_peek(parser);
  return parser->at;
}

bool mlir_accept(mlir_parser *parser, const char *token) {
  if (mlir_peek(parser) != token[0]) return false;
  size_t size = 1;
  for (; token[size]; size++)
    if (ahead(parser, size) != token[size]) return false;
  if (is_letter(token[size - 1]) && is_in_word(ahead(parser, size))) return false;
  take(parser, size);
  return true;
}

void mlir_expected(mlir_parser *parser, const char *what) {
  const char *at = mlir_place(parser);
  if (at == parser->end) SYNTAX_ERROR(parser, at, "expected %s, but the text ends", what);
  unsigned char next = (unsigned char)*at;
  if (next < ' ' || next > '~') /* It may not show in the line. */
    SYNTAX_ERROR(parser, at, "expected %s, but found the byte 0x%02x", what, next);
  SYNTAX_ERROR(parser, at, "expected %s", what);
}

void mlir_expect(mlir_parser *parser, const char *token) {
  if (!mlir_accept(parser, token)) mlir_expected(parser, arena_printf(scratch(), "`%s`", token));
}

bool mlir_next_item(mlir_parser *parser, size_t index, const char *closer) {
  if (mlir_accept(parser, closer)) return false;
  if (index == 0) return true;
  if (!mlir_accept(parser, ","))
    mlir_expected(parser, arena_printf(scratch(), "`,` or `%s`", closer));
  return !mlir_accept(parser, closer);
}

bool mlir_at_word(mlir_parser *parser) { return is_letter(mlir_peek(parser)); }

bool mlir_at_number(mlir_parser *parser) {
  char first = mlir_peek(parser);
  return is_digit(ahead(parser, first == '-'));
}

byte_string mlir_word(mlir_parser *parser) {
  if (!mlir_at_word(parser)) mlir_expected(parser, "a name");
  size_t size = 1;
  while (is_in_word(ahead(parser, size))) size++;
  return take(parser, size);
}

byte_string mlir_suffix(mlir_parser *parser, const char *sigil) {
  mlir_expect(parser, sigil);
  size_t size = 0;
  while (is_in_word(ahead(parser, size)) ||
         (ahead(parser, size) == '-' && ahead(parser, size + 1) != '>'))
    size++;
  if (!size) SYNTAX_ERROR(parser, parser->at, "expected a name after `%s`", sigil);
  return take(parser, size);
}

byte_string mlir_number(mlir_parser *parser) {
  if (!mlir_at_number(parser)) mlir_expected(parser, "a number");
  size_t size = 1;
  for (;; size++) {
    char next = ahead(parser, size);
    bool is_exponent_sign = (next == '+' || next == '-') && (parser->at[size - 1] | 32) == 'e';
    if (!is_in_word(next) && !is_exponent_sign) return take(parser, size);
  }
}

int mlir_hex_digit(char character) {
  if (is_digit(character)) return character - '0';
  return (character | 32) >= 'a' && (character | 32) <= 'f' ? (character | 32) - 'a' + 10 : -1;
}

bool mlir_magnitude(byte_string number, bool *is_negative, uint64_t *magnitude) {
  *is_negative = number.size && number.at[0] == '-';
  *magnitude = spells(number, "true");
  if (*magnitude || spells(number, "false")) return true;
  size_t next = *is_negative;
  int base = number.size > next + 2 && !memcmp(number.at + next, "0x", 2) ? 16 : 10;
  if (base == 16) next += 2;
  if (next == number.size) return false;
  for (; next < number.size; next++) {
    int digit = mlir_hex_digit(number.at[next]);
    if (digit < 0 || digit >= base || __builtin_mul_overflow(*magnitude, base, magnitude) ||
        __builtin_add_overflow(*magnitude, digit, magnitude))
      return false;
  }
  return true;
}

int64_t mlir_count(mlir_parser *parser, int64_t most) {
  if (!is_digit(mlir_peek(parser))) mlir_expected(parser, "a number");
  size_t size = 1;
  while (is_digit(ahead(parser, size))) size++;
  byte_string digits = take(parser, size);
  bool is_negative;
  uint64_t count;
  if (!mlir_magnitude(digits, &is_negative, &count) || count > (uint64_t)most)
    FAIL_IN_TEXT(parser, digits.at, HLO_LIMIT, "this number is above %lld", (long long)most);
  return (int64_t)count;
}

byte_string mlir_quoted(mlir_parser *parser) {
  if (mlir_peek(parser) != '"') mlir_expected(parser, "a string");
  size_t size = 1, left = (size_t)(parser->end - parser->at);
  while (size < left && parser->at[size] != '"' && parser->at[size] != '\n')
    size += parser->at[size] == '\\' ? 2 : 1;
  if (ahead(parser, size) != '"') SYNTAX_ERROR(parser, parser->at, "this string never ends");
  return (byte_string){take(parser, size + 1).at + 1, size - 1};
}

/* `*at` is on a backslash, and moves to the escape's last character. */
static char unescape(mlir_parser *parser, const char **at) {
  char first = *++*at;
  if (first == '\\' || first == '"') return first;
  if (first == 'n' || first == 't') return first == 'n' ? '\n' : '\t';
  int high = mlir_hex_digit(first), low = mlir_hex_digit((*at)[1]);
  if (high < 0 || low < 0) SYNTAX_ERROR(parser, *at - 1, "unknown escape in a string");
  ++*at;
  return (char)(high << 4 | low);
}

byte_string mlir_name(mlir_parser *parser) {
  byte_string written = mlir_peek(parser) == '"' ? mlir_quoted(parser) : mlir_word(parser);
  char *name = NEW_ARRAY(scratch(), char, written.size + 1);
  size_t size = 0;
  for (const char *at = written.at; at < written.at + written.size; at++)
    name[size++] = *at == '\\' ? unescape(parser, &at) : *at;
  return (byte_string){name, size};
}

void mlir_skip_brackets(mlir_parser *parser) {
  const char *start = mlir_place(parser);
  size_t open = 0;
  do {
    char next = mlir_peek(parser);
    if (!next) SYNTAX_ERROR(parser, start, "this bracket is never closed");
    if (next == '"') {
      mlir_quoted(parser);
    } else if (!mlir_accept(parser, "->")) {
      open += strchr("<([{", next) != NULL;
      open -= strchr(">)]}", next) != NULL;
      take(parser, 1);
    }
  } while (open);
}

void mlir_nest(mlir_parser *parser) {
  if (++parser->nesting > MLIR_MAX_NESTING)
    FAIL_IN_TEXT(parser, mlir_place(parser), HLO_LIMIT, "nested more than %d levels deep",
                 MLIR_MAX_NESTING);
}
