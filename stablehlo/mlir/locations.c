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
