/* MLIR's types, as shapes. */
#include "stablehlo/mlir/parser.h"

static hlo_type parse_real_type(mlir_parser *parser) {
  if (!mlir_at_word(parser)) mlir_expected(parser, "a type");
  byte_string word = mlir_word(parser);
  return mlir_element_type(parser->module, mlir_offset(parser, word.at), word);
}

static hlo_type parse_complex_type(mlir_parser *parser) {
  mlir_expect(parser, "<");
  size_t at = mlir_offset(parser, mlir_place(parser));
  hlo_type type = mlir_complex_type(parser->module, at, parse_real_type(parser));
  mlir_expect(parser, ">");
  return type;
}

static const hlo_shape *parse_dialect_type(mlir_parser *parser) {
  static const hlo_shape token = {.type = HLO_TOKEN}, witness = {.type = HLO_PRED},
                         size = {.type = HLO_S64},
                         sizes = {.type = HLO_S64, .rank = 1, .dynamic = 1, .dims = {-1}};
  byte_string name = mlir_suffix(parser, "!");
  if (spells(name, "stablehlo.token") || spells(name, "mhlo.token")) return &token;
  if (spells(name, "shape.witness")) return &witness;
  if (spells(name, "shape.size")) return &size;
  if (spells(name, "shape.shape")) return &sizes;
  /* Each stands for what it holds. */
  if ((spells(name, "stablehlo.future") || spells(name, "util.ptr")) && mlir_accept(parser, "<")) {
    mlir_types held = mlir_parse_types(parser);
    mlir_expect(parser, ">");
    return held.count == 1 ? held.at[0] : shape_tuple(scratch(), held.at, held.count);
  }
  const hlo_shape *aliased = map_get(&parser->type_aliases, name.at, name.size);
  if (aliased) return aliased;
  if (name.size > 6 && !memcmp(name.at, "quant.", 6))
    mlir_refuse_quantized(parser->module, mlir_offset(parser, name.at - 1));
  SYNTAX_ERROR(parser, name.at - 1, "unknown type `!%.*s`", (int)name.size, name.at);
}

static hlo_shape parse_tensor_type(mlir_parser *parser) {
  hlo_shape type = {0};
  mlir_expect(parser, "<");
  const char *start = mlir_place(parser);
  if (mlir_peek(parser) == '*') mlir_refuse_unranked(parser->module, mlir_offset(parser, start));
  while (mlir_peek(parser) == '?' || mlir_at_number(parser)) {
    if (type.rank == MAX_RANK)
      FAIL_IN_TEXT(parser, start, HLO_LIMIT, "more than %d dimensions", MAX_RANK);
    bool is_dynamic = mlir_accept(parser, "?");
    type.dynamic |= (uint32_t)is_dynamic << type.rank;
    type.dims[type.rank++] = is_dynamic ? MLIR_UNBOUNDED : mlir_count(parser, MAX_ELEMENTS);
    if (mlir_peek(parser) != 'x') mlir_expected(parser, "`x`");
    parser->at++;
  }
  const char *at = mlir_place(parser);
  const hlo_shape *element = mlir_parse_type(parser);
  if (!shape_is_scalar(element)) SYNTAX_ERROR(parser, at, "expected an element type");
  type.type = element->type;
  if (mlir_accept(parser, ","))
    mlir_set_bounds(parser->module, &type, mlir_parse_attribute(parser, true));
  mlir_expect(parser, ">");
  mlir_require_fewer_elements(parser->module, mlir_offset(parser, start), &type);
  return type;
}

static mlir_types parse_enclosed_types(mlir_parser *parser, const char *closer) {
  mlir_types types = {0};
  for (size_t i = 0; mlir_next_item(parser, i, closer); i++)
    PUSH(scratch(), types, mlir_parse_type(parser));
  return types;
}

static const hlo_shape *parse_nested_type(mlir_parser *parser) {
  if (mlir_peek(parser) == '!') return parse_dialect_type(parser);
  const char *start = parser->at;
  if (mlir_accept(parser, "tuple")) {
    mlir_expect(parser, "<");
    mlir_types elements = parse_enclosed_types(parser, ">");
    return shape_tuple(scratch(), elements.at, elements.count);
  }
  hlo_shape type = mlir_accept(parser, "tensor")    ? parse_tensor_type(parser)
                   : mlir_accept(parser, "complex") ? shape_scalar(parse_complex_type(parser))
                                                    : shape_scalar(parse_real_type(parser));
  /* A shape is large, and a module writes the same few again and again. */
  void **known = map_slot(&parser->types, start, (size_t)(parser->token_end - start));
  if (!*known) *known = arena_copy(scratch(), &type, 1, sizeof type);
  return *known;
}

const hlo_shape *mlir_parse_type(mlir_parser *parser) {
  mlir_nest(parser);
  const hlo_shape *type = parse_nested_type(parser);
  parser->nesting--;
  return type;
}

mlir_types mlir_parse_types(mlir_parser *parser) {
  mlir_types types = {0};
  do PUSH(scratch(), types, mlir_parse_type(parser));
  while (mlir_accept(parser, ","));
  return types;
}

mlir_types mlir_parse_result_types(mlir_parser *parser) {
  if (mlir_accept(parser, "(")) return parse_enclosed_types(parser, ")");
  mlir_types types = {0};
  PUSH(scratch(), types, mlir_parse_type(parser));
  return types;
}
