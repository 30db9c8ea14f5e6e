/* What the parts of the MLIR parser share. Every function first skips blanks and comments. */
#ifndef STABLEHLO_MLIR_PARSER_H
#define STABLEHLO_MLIR_PARSER_H

#include "stablehlo/mlir/tree.h"

/* Elements whose bytes come at the end of the file. */
typedef struct mlir_resource_use {
  byte_string key;
  mlir_elements *elements;
} mlir_resource_use;

typedef struct mlir_parser {
  mlir_module *module;
  const char *at, *end;
  const char *token_end; /* Of the last token taken. */
  const char *counted;   /* `line` is the line of this place. */
  int32_t line;
  int nesting;
  map types, type_aliases, attribute_aliases, location_aliases, values, captures, resources;
  VECTOR(struct mlir_binding *) bindings; /* Those in scope, oldest first. */
  mlir_ops open_ops;                      /* Those being read, outermost first. */
  size_t function_level;                  /* Values from below this many open ops are hidden. */
  VECTOR(mlir_resource_use) resource_uses;
} mlir_parser;

static inline size_t mlir_offset(const mlir_parser *parser, const char *at) {
  return (size_t)(at - parser->module->source.at);
}

#define FAIL_IN_TEXT(parser, at, ...)                                                              \
  mlir_fail((parser)->module, mlir_offset(parser, at), __VA_ARGS__)
#define SYNTAX_ERROR(parser, at, ...) FAIL_IN_TEXT(parser, at, HLO_INVALID, __VA_ARGS__)

/* scanner.c */

/* The next character, or 0 at the end. */
char mlir_peek(mlir_parser *parser);
const char *mlir_place(mlir_parser *parser);

/* A token that ends in a letter matches only a whole word. */
bool mlir_accept(mlir_parser *parser, const char *token);
void mlir_expect(mlir_parser *parser, const char *token);
_Noreturn void mlir_expected(mlir_parser *parser, const char *what);

/* Steps through a list: `for (size_t i = 0; mlir_next_item(parser, i, "]"); i++)`. */
bool mlir_next_item(mlir_parser *parser, size_t index, const char *closer);

bool mlir_at_word(mlir_parser *parser);
bool mlir_at_number(mlir_parser *parser);
byte_string mlir_word(mlir_parser *parser);

/* What follows `%`, `#`, `!` or `^`. */
byte_string mlir_suffix(mlir_parser *parser, const char *sigil);
byte_string mlir_number(mlir_parser *parser);

/* Decimal digits, up to `most`. */
int64_t mlir_count(mlir_parser *parser, int64_t most);

/* What is between the quotes, as written. */
byte_string mlir_quoted(mlir_parser *parser);

/* A string with its escapes decoded, or else a word; a NUL follows it. */
byte_string mlir_name(mlir_parser *parser);

/* Skips an opening bracket and all up to its match. */
void mlir_skip_brackets(mlir_parser *parser);

/* Counts one more level of nesting; the caller takes it off again. */
void mlir_nest(mlir_parser *parser);

/* -1 if the character is not a digit. */
int mlir_hex_digit(char character);

/* Reads the whole of a decimal or hexadecimal integer, or `true` or `false`. */
bool mlir_magnitude(byte_string number, bool *is_negative, uint64_t *magnitude);

/* types.c */
const hlo_shape *mlir_parse_type(mlir_parser *parser);
mlir_types mlir_parse_types(mlir_parser *parser);

/* One type, or a list in parentheses. */
mlir_types mlir_parse_result_types(mlir_parser *parser);

/* attributes.c */

/* With `is_typed`, a `: type` after a number or string belongs to it. */
mlir_attribute mlir_parse_attribute(mlir_parser *parser, bool is_typed);
mlir_attributes mlir_parse_dictionary(mlir_parser *parser);

/* `[b, 0, f]x[0, i, o]->[b, 0, f]`, as a record. */
mlir_attribute mlir_parse_labels(mlir_parser *parser);

/* elements.c: each starts after its keyword or opening bracket. */
const mlir_elements *mlir_parse_dense(mlir_parser *parser);
const mlir_elements *mlir_parse_dense_resource(mlir_parser *parser);
void mlir_parse_resources(mlir_parser *parser);
void mlir_require_resources(mlir_parser *parser);

/* With HLO_NO_TYPE, the spelling gives the type, and what spells no number is MLIR_OPAQUE. */
mlir_attribute mlir_number_attribute(mlir_parser *parser, byte_string number, hlo_type type);

/* locations.c */

/* Nothing, unless `loc(` comes next. */
mlir_location mlir_parse_location(mlir_parser *parser);

/* The same after an op or an argument, where it also knows the form that cannot be read. */
mlir_location mlir_parse_trailing_location(mlir_parser *parser);

/* Where an alias's location is kept. It may be used before it is defined. */
mlir_location *mlir_location_alias(mlir_parser *parser, byte_string name);

/* operations.c */

/* A parser for some part of a module's source. */
mlir_parser mlir_parser_over(mlir_module *module, byte_string part);

mlir_value *mlir_parse_use(mlir_parser *parser);

typedef struct mlir_argument {
  byte_string name;
  mlir_value *value;
} mlir_argument;
typedef VECTOR(mlir_argument) mlir_arguments;

/* `(%name: type, ...)` */
mlir_arguments mlir_parse_arguments(mlir_parser *parser);

/* Adds a region to the op; `arguments` are those written before its brace. */
void mlir_parse_region(mlir_parser *parser, mlir_op *op, mlir_arguments arguments);

/* dialects.c */

/* How the rest of a pretty op of that name is read; NULL if it has no form there. */
typedef mlir_types mlir_form(mlir_parser *parser, mlir_op *op);
mlir_form *mlir_dialect_form(const char *name);

/* `^label`, perhaps with `(%values : types)`. */
void mlir_parse_successor(mlir_parser *parser, mlir_op *op);

/* Whether an op in a module is of no concern to its functions. Its syntax is then unknown, so it is
 * skipped to the end of the line that its brackets close on. */
bool mlir_is_foreign(const char *name);
void mlir_skip_op(mlir_parser *parser);

/* pretty.c: the rest of an op whose name is not quoted. Returns the types of its results. */
mlir_types mlir_parse_pretty(mlir_parser *parser, mlir_op *op, size_t result_count);

#endif
