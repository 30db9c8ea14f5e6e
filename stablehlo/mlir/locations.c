/* Places: in the user's program, as `loc(...)` gives them, and in the text itself. */
#include "stablehlo/mlir/parser.h"

static mlir_location parse_inner_location(mlir_parser *parser);

mlir_location *mlir_location_alias(mlir_parser *parser, byte_string name) {
  void **slot = map_slot(&parser->location_aliases, name.at, name.size);
  if (!*slot) *slot = NEW(scratch(), mlir_location);
  return *slot;
}

/* `"file":line:column`, perhaps with the end of a range; or `"name"`, perhaps with a child. */
static mlir_location parse_quoted_location(mlir_parser *parser) {
  mlir_location location = {0};
  const char *name = mlir_name(parser).at;
  if (mlir_accept(parser, ":")) {
    location.source.file = name;
    location.source.line = (int32_t)mlir_count(parser, INT32_MAX);
    if (mlir_accept(parser, ":")) location.source.column = (int32_t)mlir_count(parser, INT32_MAX);
    if (mlir_accept(parser, "to"))
      while (mlir_accept(parser, ":") || mlir_at_number(parser)) mlir_count(parser, INT32_MAX);
    return location;
  }
  if (mlir_accept(parser, "(")) {
    location = parse_inner_location(parser);
    mlir_expect(parser, ")");
  }
  location.source.name = name;
  return location;
}

/* The first that has a line or may lead to one, under the first name. */
static mlir_location parse_fused_location(mlir_parser *parser) {
  mlir_location location = {0};
  if (mlir_peek(parser) == '<') mlir_skip_brackets(parser);
  mlir_expect(parser, "[");
  for (size_t i = 0; mlir_next_item(parser, i, "]"); i++) {
    mlir_location part = parse_inner_location(parser);
    if (location.source.name) part.source.name = location.source.name;
    if (!location.source.file && !location.alias) location = part;
  }
  return location;
}

static mlir_location parse_inner_location(mlir_parser *parser) {
  mlir_location location = {0};
  mlir_nest(parser);
  if (mlir_peek(parser) == '#') {
    location.alias = mlir_location_alias(parser, mlir_suffix(parser, "#"));
  } else if (mlir_peek(parser) == '"') {
    location = parse_quoted_location(parser);
  } else if (mlir_accept(parser, "callsite")) {
    mlir_expect(parser, "(");
    location = parse_inner_location(parser);
    mlir_expect(parser, "at");
    parse_inner_location(parser);
    mlir_expect(parser, ")");
  } else if (mlir_accept(parser, "fused")) {
    location = parse_fused_location(parser);
  } else if (!mlir_accept(parser, "unknown")) {
    mlir_expected(parser, "a location");
  }
  parser->nesting--;
  return location;
}

mlir_location mlir_parse_location(mlir_parser *parser) {
  if (!mlir_accept(parser, "loc")) return (mlir_location){0};
  mlir_expect(parser, "(");
  mlir_location location = parse_inner_location(parser);
  mlir_expect(parser, ")");
  return location;
}

/* As in `model.py:4:9`, perhaps before the `,` or `)` of a list. */
static bool at_bare_location(const mlir_parser *parser) {
  enum { LONGEST = 256 };
  const char *start = parser->at, *end = start;
  while (end < parser->end && end - start < LONGEST && !strchr(" \r\n%,()", *end)) end++;
  for (int part = 0; part < 2; part++) {
    const char *digits_end = end;
    while (end > start && end[-1] >= '0' && end[-1] <= '9') end--;
    if (end == digits_end || end == start || *--end != ':') return false;
  }
  return true;
}

/* A quoted name is an op's if its operands follow. */
static bool at_bare_name(mlir_parser ahead) {
  if (mlir_peek(&ahead) != '"') return false;
  mlir_quoted(&ahead);
  return !mlir_accept(&ahead, "(") || !strchr("%)", mlir_peek(&ahead));
}

mlir_location mlir_parse_trailing_location(mlir_parser *parser) {
  const char *before = parser->token_end, *at = mlir_place(parser);
  mlir_parser ahead = *parser;
  if (!memchr(before, '\n', (size_t)(at - before)) &&
      (at_bare_location(parser) || at_bare_name(ahead) || mlir_accept(&ahead, "[unknown]")))
    FAIL_IN_TEXT(parser, at, HLO_UNSUPPORTED,
                 "this location is in the pretty form, which not even MLIR reads back; print the "
                 "module without pretty_debug_info or --mlir-pretty-debuginfo");
  return mlir_parse_location(parser);
}
