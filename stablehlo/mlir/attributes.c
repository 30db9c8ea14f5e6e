/* Attributes: their syntax, and their values. */
#include "stablehlo/mlir/parser.h"

enum { MAX_RECORD_FIELDS = 16 }; /* More than any record has. Each op that names one copies them. */

static mlir_attributes parse_items(mlir_parser *parser, const char *closer) {
  mlir_attributes items = {0};
  for (size_t i = 0; mlir_next_item(parser, i, closer); i++)
    PUSH(scratch(), items, mlir_parse_attribute(parser, true));
  return items;
}

/* `(2)4`, as a list. */
static mlir_attribute parse_sub_axis(mlir_parser *parser) {
  mlir_attribute pair = {.kind = MLIR_LIST, .at = mlir_offset(parser, mlir_place(parser))};
  for (int i = 0; i < 2; i++) {
    mlir_expect(parser, i ? ")" : "(");
    PUSH(scratch(), pair.items, mlir_parse_attribute(parser, false));
  }
  return pair;
}

static mlir_attributes parse_fields(mlir_parser *parser, const char *closer) {
  mlir_attributes fields = {0};
  for (size_t i = 0; mlir_next_item(parser, i, closer); i++) {
    mlir_attribute field = {.kind = MLIR_UNIT, .at = mlir_offset(parser, mlir_place(parser))};
    const char *name = mlir_name(parser).at;
    if (mlir_accept(parser, "="))
      field = strcmp(name, "sub_axis_info") ? mlir_parse_attribute(parser, true)
                                            : parse_sub_axis(parser);
    field.name = name;
    PUSH(scratch(), fields, field);
  }
  return fields;
}

mlir_attributes mlir_parse_dictionary(mlir_parser *parser) {
  mlir_expect(parser, "{");
  return parse_fields(parser, "}");
}

typedef struct label_names {
  const char *letters[2], *fields[2], *spatial_field;
} label_names;

static void parse_label_list(mlir_parser *parser, const label_names *names,
                             mlir_attributes *fields) {
  mlir_attribute list = mlir_parse_attribute(parser, false);
  if (list.kind != MLIR_LIST || list.items.count < 2)
    SYNTAX_ERROR(parser, list.written.at, "expected dimension labels, such as [b, 0, 1, f]");
  size_t count = list.items.count - 2;
  mlir_attribute *places = NEW_ARRAY(scratch(), mlir_attribute, count + 2);
  for (size_t d = 0; d < list.items.count; d++) {
    const mlir_attribute *label = &list.items.at[d];
    int letter = spells(label->text, names->letters[0])   ? 0
                 : spells(label->text, names->letters[1]) ? 1
                                                          : -1;
    uint64_t place = letter < 0 ? (uint64_t)mlir_integer(parser->module, label) : count + letter;
    if ((letter < 0 && place >= count) || places[place].kind)
      SYNTAX_ERROR(parser, label->written.at, "this label is repeated or out of range");
    places[place] = mlir_integer_attribute(letter < 0 ? NULL : names->fields[letter], d, label->at);
  }
  list.name = names->spatial_field;
  list.items = (mlir_attributes){places, count, count};
  PUSH(scratch(), *fields, list);
  PUSH(scratch(), *fields, places[count]);
  PUSH(scratch(), *fields, places[count + 1]);
}

mlir_attribute mlir_parse_labels(mlir_parser *parser) {
  static const label_names names[] = {
      {{"b", "f"},
       {"input_batch_dimension", "input_feature_dimension"},
       "input_spatial_dimensions"},
      {{"i", "o"},
       {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
       "kernel_spatial_dimensions"},
      {{"b", "f"},
       {"output_batch_dimension", "output_feature_dimension"},
       "output_spatial_dimensions"}};
  mlir_attribute labels = {.kind = MLIR_RECORD};
  parse_label_list(parser, &names[0], &labels.items);
  mlir_expect(parser, "x");
  parse_label_list(parser, &names[1], &labels.items);
  mlir_expect(parser, "->");
  parse_label_list(parser, &names[2], &labels.items);
  return labels;
}

static mlir_attribute parse_record(mlir_parser *parser) {
  const char *start = mlir_place(parser);
  mlir_attributes fields = parse_fields(parser, ">");
  if (fields.count > MAX_RECORD_FIELDS)
    SYNTAX_ERROR(parser, start, "this attribute has too many fields");
  return (mlir_attribute){.kind = MLIR_RECORD, .items = fields};
}

/* What follows `#DIALECT.KIND`, where the dialect is one of ours. */
static mlir_attribute parse_hlo_attribute(mlir_parser *parser, byte_string kind) {
  static const char *const records[] = {"gather",         "scatter",         "dot", "ragged_dot",
                                        "channel_handle", "type_extensions", "conv"};
  mlir_attribute attribute = {0};
  if (!kind.size) { /* #stablehlo<comparison_direction GE> */
    mlir_expect(parser, "<");
    mlir_word(parser);
    attribute = mlir_parse_attribute(parser, false);
    mlir_expect(parser, ">");
    return attribute;
  }
  if (spells(kind, "bounds") && mlir_accept(parser, "<"))
    return (mlir_attribute){.kind = MLIR_LIST, .items = parse_items(parser, ">")};
  bool is_dictionary = spells(kind, "output_operand_alias") ||
                       spells(kind, "replica_group_mesh_axes") || spells(kind, "mesh") ||
                       spells(kind, "mesh_axis") || spells(kind, "axis_ref");
  if (is_dictionary && mlir_accept(parser, "<"))
    return (mlir_attribute){.kind = MLIR_DICTIONARY, .items = parse_fields(parser, ">")};
  if ((spells(kind, "rng_algorithm") || spells(kind, "rng_distribution")) &&
      mlir_accept(parser, "<")) {
    attribute = mlir_parse_attribute(parser, false);
    mlir_expect(parser, ">");
    return attribute;
  }
  for (size_t i = 0; i < COUNT_OF(records); i++) {
    if (!spells(kind, records[i])) continue;
    mlir_expect(parser, "<");
    if (!spells(kind, "conv") || mlir_accept(parser, "raw")) return parse_record(parser);
    attribute = mlir_parse_labels(parser);
    mlir_expect(parser, ">");
    return attribute;
  }
  mlir_skip_brackets(parser);
  return attribute;
}

static mlir_attribute parse_hashed(mlir_parser *parser) {
  byte_string name = mlir_suffix(parser, "#");
  const char *dot = memchr(name.at, '.', name.size), *end = name.at + name.size;
  if (mlir_peek(parser) != '<') {
    const mlir_attribute *aliased = map_get(&parser->attribute_aliases, name.at, name.size);
    if (aliased) return *aliased;
    if (!dot && !map_get(&parser->location_aliases, name.at, name.size))
      SYNTAX_ERROR(parser, name.at - 1, "`#%.*s` is not defined above", (int)name.size, name.at);
    return (mlir_attribute){0};
  }
  byte_string dialect = {name.at, (size_t)((dot ? dot : end) - name.at)};
  if (spells(dialect, "stablehlo") || spells(dialect, "mhlo") || spells(dialect, "chlo"))
    return parse_hlo_attribute(parser,
                               dot ? (byte_string){dot + 1, end - dot - 1} : (byte_string){0});
  mlir_skip_brackets(parser);
  return (mlir_attribute){0};
}

static mlir_attribute parse_keyword(mlir_parser *parser) {
  if (mlir_accept(parser, "dense"))
    return (mlir_attribute){.kind = MLIR_ELEMENTS, .elements = mlir_parse_dense(parser)};
  if (mlir_accept(parser, "dense_resource") || mlir_accept(parser, "opaque"))
    return (mlir_attribute){.kind = MLIR_ELEMENTS, .elements = mlir_parse_dense_resource(parser)};
  if (mlir_accept(parser, "array")) {
    mlir_expect(parser, "<");
    mlir_parse_type(parser);
    mlir_accept(parser, ":");
    return (mlir_attribute){.kind = MLIR_LIST, .items = parse_items(parser, ">")};
  }
  byte_string word = mlir_name(parser);
  if (mlir_peek(parser) == '<' || spells(word, "loc")) {
    mlir_skip_brackets(parser);
    return (mlir_attribute){0};
  }
  if (spells(word, "true") || spells(word, "false"))
    return mlir_number_attribute(parser, word, HLO_PRED);
  return (mlir_attribute){.kind = MLIR_TEXT, .text = word};
}

static mlir_attribute parse_bare_attribute(mlir_parser *parser, bool is_typed) {
  char first = mlir_peek(parser);
  mlir_attribute attribute = {0};
  if (first == '"' || mlir_at_number(parser)) {
    byte_string token = first == '"' ? mlir_name(parser) : mlir_number(parser);
    hlo_type type =
        is_typed && mlir_accept(parser, ":") ? mlir_parse_type(parser)->type : HLO_NO_TYPE;
    attribute =
        first == '"'
            ? (mlir_attribute){.kind = MLIR_TEXT, .text = token}
            : mlir_number_attribute(parser, token, type_is(type, KINDS_REAL) ? type : HLO_NO_TYPE);
  } else if (mlir_accept(parser, "[")) {
    attribute = (mlir_attribute){.kind = MLIR_LIST, .items = parse_items(parser, "]")};
  } else if (first == '{') {
    attribute = (mlir_attribute){.kind = MLIR_DICTIONARY, .items = mlir_parse_dictionary(parser)};
  } else if (mlir_accept(parser, "@")) {
    attribute = (mlir_attribute){.kind = MLIR_TEXT, .text = mlir_name(parser)};
  } else if (mlir_accept(parser, "?")) {
    attribute = (mlir_attribute){.kind = MLIR_TEXT, .text = {"?", 1}};
  } else if (first == '#') {
    attribute = parse_hashed(parser);
  } else if (first == '<') {
    mlir_skip_brackets(parser);
  } else if (first == '(' || first == '!') {
    mlir_parse_result_types(parser);
    if (first == '(' && mlir_accept(parser, "->")) mlir_parse_result_types(parser);
  } else if (mlir_at_word(parser)) {
    attribute = parse_keyword(parser);
  } else {
    mlir_expected(parser, "an attribute");
  }
  return attribute;
}

mlir_attribute mlir_parse_attribute(mlir_parser *parser, bool is_typed) {
  mlir_nest(parser);
  const char *start = mlir_place(parser);
  mlir_attribute attribute = parse_bare_attribute(parser, is_typed);
  parser->nesting--;
  bool is_alias = attribute.written.at && attribute.written.at < start;
  if (is_alias) return attribute; /* It keeps its own text. */
  attribute.at = mlir_offset(parser, start);
  attribute.written = (byte_string){start, (size_t)(parser->token_end - start)};
  return mlir_weighed(attribute, attribute.written.size);
}
