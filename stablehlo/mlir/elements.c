/* Constant arrays: nested lists, splats, hexadecimal strings and resources. */
#include "hlo/text/hlo_text.h"
#include "stablehlo/mlir/parser.h"

/* A resource's bytes follow those of its alignment. */
enum { RESOURCE_HEADER_BYTES = 4 };

/* A resource is decoded again for another type, up to this many times the text's size in all. */
enum { MOST_DECODINGS = 8 };

typedef struct mlir_resource {
  byte_string digits;
  const hlo_literal *literal; /* As last decoded. */
} mlir_resource;

static bool store_number(byte_string number, hlo_type type, void *data, int64_t index) {
  const type_info *info = &type_table[type];
  bool is_hex = number.size > 1 && number.at[1] == 'x', is_negative;
  if (info->kind == KIND_FLOAT && !is_hex) {
    double value;
    if (parse_float(number, type, &value) != number.size) return false;
    scalar_store(type, data, index, (scalar){.f = value});
    return true;
  }
  /* An `i8` has no sign of its own: both -1 and 255 are all ones. */
  uint64_t magnitude, all_ones = UINT64_MAX >> (64 - (type == HLO_PRED ? 1 : info->bits));
  if (!mlir_magnitude(number, &is_negative, &magnitude)) return false;
  if (is_negative && info->kind == KIND_UNSIGNED) return false;
  if (magnitude > (is_negative ? all_ones / 2 + 1 : all_ones)) return false;
  hlo_type stored = info->kind == KIND_FLOAT ? type_of_kind(KIND_UNSIGNED, 8 * info->size) : type;
  scalar_store(stored, data, index, (scalar){.u = is_negative ? -magnitude : magnitude});
  return true;
}

static void require_number(mlir_parser *parser, byte_string number, hlo_type type, void *data,
                           int64_t index) {
  if (!store_number(number, type, data, index))
    SYNTAX_ERROR(parser, number.at, "this is not a value of type %s", type_name(type));
}

static void parse_real(mlir_parser *parser, hlo_type type, void *data, int64_t index) {
  byte_string number = mlir_at_word(parser) ? mlir_word(parser) : mlir_number(parser);
  require_number(parser, number, type, data, index);
}

static void parse_element(mlir_parser *parser, hlo_literal *literal, int64_t index) {
  hlo_type type = literal->shape.type;
  if (!type_is(type, KIND_COMPLEX)) {
    parse_real(parser, type, literal->data, index);
    return;
  }
  for (int part = 0; part < 2; part++) {
    mlir_expect(parser, part ? "," : "(");
    parse_real(parser, type_real_of(type), literal->data, 2 * index + part);
  }
  mlir_expect(parser, ")");
}

static void parse_rows(mlir_parser *parser, hlo_literal *literal, int dimension, int64_t *next) {
  if (dimension == literal->shape.rank) {
    parse_element(parser, literal, (*next)++);
    return;
  }
  const char *start = mlir_place(parser);
  size_t size = (size_t)literal->shape.dims[dimension], count = 0;
  mlir_expect(parser, "[");
  for (; mlir_next_item(parser, count, "]"); count++) {
    if (count == size) SYNTAX_ERROR(parser, start, "this list has more than %zu items", size);
    parse_rows(parser, literal, dimension + 1, next);
  }
  if (count < size) SYNTAX_ERROR(parser, start, "this list has %zu of %zu items", count, size);
}

static hlo_literal *new_splat(hlo_type type) { return literal_new(&(hlo_shape){.type = type}); }

static uint8_t hex_byte(mlir_parser *parser, const char *digits) {
  int high = mlir_hex_digit(digits[0]), low = mlir_hex_digit(digits[1]);
  if (high < 0 || low < 0) SYNTAX_ERROR(parser, digits, "expected two hexadecimal digits");
  return (uint8_t)(high << 4 | low);
}

static const hlo_literal *decode_hex(mlir_parser *parser, byte_string string, size_t skipped,
                                     const hlo_shape *type) {
  if (string.size < 2 + 2 * skipped || string.size % 2 || memcmp(string.at, "0x", 2) != 0)
    SYNTAX_ERROR(parser, string.at, "expected 0x and pairs of hexadecimal digits");
  const char *digits = string.at + 2 + 2 * skipped;
  size_t given = string.size / 2 - 1 - skipped;
  hlo_literal *literal =
      mlir_literal_for_bytes(parser->module, mlir_offset(parser, string.at), type, given);
  uint8_t *bytes = literal->data;
  for (size_t i = 0; i < given; i++) bytes[i] = hex_byte(parser, digits + 2 * i);
  mlir_unpack_bytes(literal, given);
  return literal;
}

static mlir_elements *parse_elements_type(mlir_parser *parser) {
  mlir_expect(parser, ":");
  const char *at = mlir_place(parser);
  mlir_elements *elements = NEW(scratch(), mlir_elements);
  elements->type = mlir_parse_type(parser);
  mlir_require_static_tensor(parser->module, mlir_offset(parser, at), elements->type);
  return elements;
}

static const hlo_literal *parse_contents(mlir_parser *parser, const hlo_shape *type, size_t size) {
  int64_t count = shape_element_count(type), next = 0;
  char first = mlir_peek(parser);
  if (first == '"') return decode_hex(parser, mlir_quoted(parser), 0, type);
  if (first == '>' && count == 0) return literal_new(type);
  if (first == '[' && (uint64_t)count > size)
    SYNTAX_ERROR(parser, parser->at, "too few elements for %s", mlir_type_string(type));
  hlo_literal *literal = first == '[' ? literal_new(type) : new_splat(type->type);
  parse_rows(parser, literal, 0, &next);
  return literal;
}

/* The type comes after the elements, so they are skipped and then returned to. */
const mlir_elements *mlir_parse_dense(mlir_parser *parser) {
  mlir_expect(parser, "<");
  const char *contents = parser->at;
  parser->at--;
  mlir_skip_brackets(parser);
  mlir_elements *elements = parse_elements_type(parser);
  const char *end = parser->token_end;
  parser->at = contents;
  elements->literal = parse_contents(parser, elements->type, (size_t)(end - contents));
  mlir_expect(parser, ">");
  parser->token_end = parser->at = end;
  return elements;
}

mlir_attribute mlir_number_attribute(mlir_parser *parser, byte_string number, hlo_type type) {
  mlir_attribute attribute = {.kind = MLIR_NUMBER, .type = type};
  if (type) {
    require_number(parser, number, type, &attribute.bits, 0);
    return attribute;
  }
  bool is_negative, is_integer = mlir_magnitude(number, &is_negative, &attribute.bits);
  attribute.type = spells(number, "true") || spells(number, "false") ? HLO_PRED
                   : !is_integer                                     ? HLO_F64
                   : attribute.bits > INT64_MAX && !is_negative      ? HLO_U64
                                                                     : HLO_S64;
  return store_number(number, attribute.type, &attribute.bits, 0) ? attribute : (mlir_attribute){0};
}

static byte_string parse_key(mlir_parser *parser) {
  return mlir_peek(parser) == '"' ? mlir_quoted(parser) : mlir_word(parser);
}

const mlir_elements *mlir_parse_dense_resource(mlir_parser *parser) {
  mlir_expect(parser, "<");
  byte_string key = parse_key(parser);
  if (mlir_accept(parser, ","))
    mlir_quoted(parser); /* opaque<"elided_large_const", "0xDEADBEEF"> */
  mlir_expect(parser, ">");
  mlir_elements *elements = parse_elements_type(parser);
  PUSH(scratch(), parser->resource_uses, (mlir_resource_use){key, elements});
  return elements;
}

/* Entries are `key: value`, grouped by section and then by dialect. */
static void parse_resource_group(mlir_parser *parser, const char *closer) {
  mlir_nest(parser);
  for (size_t i = 0; mlir_next_item(parser, i, closer); i++) {
    byte_string key = parse_key(parser);
    mlir_expect(parser, ":");
    if (mlir_accept(parser, "{")) {
      parse_resource_group(parser, "}");
    } else {
      mlir_resource *resource = NEW(scratch(), mlir_resource);
      resource->digits = parse_key(parser);
      *map_slot(&parser->resources, key.at, key.size) = resource;
    }
  }
  parser->nesting--;
}

void mlir_parse_resources(mlir_parser *parser) { parse_resource_group(parser, "#-}"); }

void mlir_require_resources(mlir_parser *parser) {
  size_t digits_left = MOST_DECODINGS * parser->module->source.size;
  for (size_t i = 0; i < parser->resource_uses.count; i++) {
    mlir_resource_use use = parser->resource_uses.at[i];
    mlir_resource *resource = map_get(&parser->resources, use.key.at, use.key.size);
    if (!resource) continue;
    if (!resource->literal || !shape_equal(&resource->literal->shape, use.elements->type)) {
      if (resource->digits.size > digits_left)
        FAIL_IN_TEXT(parser, use.key.at, HLO_LIMIT,
                     "this resource is used with too many different types");
      digits_left -= resource->digits.size;
      resource->literal =
          decode_hex(parser, resource->digits, RESOURCE_HEADER_BYTES, use.elements->type);
    }
    use.elements->literal = resource->literal;
  }
}
