/* Ops in their generic form, regions, the scope of names, and the file as a whole. */
#include "stablehlo/mlir/parser.h"

/* A name such as `%x`, which stands for `%x#0` and as many more as its op declares. */
typedef struct mlir_binding {
  byte_string name;
  size_t count, level; /* `level` counts the ops around it. */
  mlir_value **values; /* NULL once out of scope. */
} mlir_binding;

static void bind(mlir_parser *parser, mlir_binding given) {
  mlir_binding *binding = arena_copy(scratch(), &given, 1, sizeof given);
  binding->level = parser->open_ops.count;
  void **slot = map_slot(&parser->values, given.name.at, given.name.size);
  if (*slot && ((mlir_binding *)*slot)->values)
    SYNTAX_ERROR(parser, given.name.at - 1, "`%%%.*s` is defined twice", (int)given.name.size,
                 given.name.at);
  *slot = binding;
  PUSH(scratch(), parser->bindings, binding);
}

mlir_value *mlir_parse_use(mlir_parser *parser) {
  byte_string name = mlir_suffix(parser, "%");
  size_t index = 0;
  if (parser->at < parser->end && *parser->at == '#') {
    parser->at++;
    index = (size_t)mlir_count(parser, INT32_MAX);
  }
  const mlir_binding *binding = map_get(&parser->values, name.at, name.size);
  if (!binding || !binding->values || binding->level < parser->function_level ||
      index >= binding->count)
    SYNTAX_ERROR(parser, name.at - 1, "`%%%.*s` is not defined here",
                 (int)(parser->token_end - name.at), name.at);
  mlir_capture(&parser->captures, parser->open_ops, binding->values[index], binding->level);
  return binding->values[index];
}

mlir_arguments mlir_parse_arguments(mlir_parser *parser) {
  mlir_arguments arguments = {0};
  mlir_expect(parser, "(");
  for (size_t i = 0; mlir_next_item(parser, i, ")"); i++) {
    mlir_argument argument = {0};
    if (mlir_peek(parser) == '%') { /* A function that is only declared names none. */
      argument.name = mlir_suffix(parser, "%");
      mlir_expect(parser, ":");
    }
    argument.value = mlir_new_value(parser->module, mlir_parse_type(parser));
    if (mlir_peek(parser) == '{') argument.value->attributes = mlir_parse_dictionary(parser);
    argument.value->location = mlir_parse_trailing_location(parser);
    PUSH(scratch(), arguments, argument);
  }
  return arguments;
}

static mlir_types parse_generic(mlir_parser *parser, mlir_op *op) {
  mlir_expect(parser, "(");
  for (size_t i = 0; mlir_next_item(parser, i, ")"); i++)
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
  if (mlir_accept(parser, "["))
    for (size_t i = 0; mlir_next_item(parser, i, "]"); i++) mlir_parse_successor(parser, op);
  if (mlir_accept(parser, "<")) {
    mlir_add_attributes(op, mlir_parse_dictionary(parser));
    mlir_expect(parser, ">");
  }
  if (mlir_accept(parser, "("))
    for (size_t i = 0; mlir_next_item(parser, i, ")"); i++)
      mlir_parse_region(parser, op, (mlir_arguments){0});
  if (mlir_peek(parser) == '{') mlir_add_attributes(op, mlir_parse_dictionary(parser));
  mlir_expect(parser, ":");
  mlir_parse_result_types(parser);
  mlir_expect(parser, "->");
  return mlir_parse_result_types(parser);
}

static const char *parse_op_name(mlir_parser *parser) {
  if (mlir_peek(parser) != '"' && !mlir_at_word(parser)) mlir_expected(parser, "an op");
  const char *name = mlir_name(parser).at;
  if (!strcmp(name, "module")) return "builtin.module";
  if (!strcmp(name, "util.func") || !strcmp(name, "util.call")) name += strlen("util.");
  if (!strcmp(name, "func") || !strcmp(name, "call") || !strcmp(name, "return"))
    return arena_printf(scratch(), "func.%s", name);
  return name;
}

static int32_t line_of(mlir_parser *parser, const char *at) {
  const char *next;
  while ((next = memchr(parser->counted, '\n', (size_t)(at - parser->counted)))) {
    parser->counted = next + 1;
    parser->line += parser->line < INT32_MAX;
  }
  parser->counted = at;
  return parser->line;
}

static mlir_op *parse_op(mlir_parser *parser) {
  VECTOR(mlir_binding) names = {0};
  size_t result_count = 0;
  if (mlir_peek(parser) == '%')
    for (size_t i = 0; mlir_next_item(parser, i, "="); i++) {
      mlir_binding name = {.name = mlir_suffix(parser, "%")};
      name.count = mlir_accept(parser, ":") ? (size_t)mlir_count(parser, INT32_MAX) : 1;
      result_count += name.count;
      PUSH(scratch(), names, name);
    }
  mlir_op *op = NEW(scratch(), mlir_op);
  const char *start = mlir_place(parser);
  parser->module->place = op->at = mlir_offset(parser, start);
  op->line = line_of(parser, start);
  op->name = parse_op_name(parser);

  const mlir_op *parent =
      parser->open_ops.count ? parser->open_ops.at[parser->open_ops.count - 1] : NULL;
  if (!names.count && (!parent || !strcmp(parent->name, "builtin.module")) &&
      mlir_is_foreign(op->name)) {
    mlir_skip_op(parser);
    return op;
  }
  bool is_generic = *start == '"' || (strstr(op->name, ".constant") && mlir_peek(parser) == '(');

  size_t outer_level = parser->function_level;
  PUSH(scratch(), parser->open_ops, op);
  if (!strcmp(op->name, "func.func")) parser->function_level = parser->open_ops.count;
  mlir_types types =
      is_generic ? parse_generic(parser, op) : mlir_parse_pretty(parser, op, result_count);
  parser->open_ops.count--;
  parser->function_level = outer_level;
  op->location = mlir_parse_trailing_location(parser);

  if (names.count && types.count != result_count)
    mlir_fail(parser->module, op->at, HLO_INVALID, "%zu results are named, but %zu have a type",
              result_count, types.count);
  for (size_t i = 0; i < types.count; i++)
    PUSH(scratch(), op->results, mlir_new_value(parser->module, types.at[i]));
  for (size_t i = 0, first = 0; i < names.count; first += names.at[i++].count) {
    names.at[i].values = names.at[i].count ? op->results.at + first : NULL;
    bind(parser, names.at[i]);
  }
  return op;
}

static mlir_region parse_block(mlir_parser *parser, const mlir_op *op, mlir_arguments arguments) {
  mlir_region block = {0};
  if (mlir_peek(parser) == '^') {
    block.label = mlir_suffix(parser, "^");
    if (mlir_peek(parser) == '(') arguments = mlir_parse_arguments(parser);
    mlir_expect(parser, ":");
  }
  for (size_t i = 0; i < arguments.count; i++) {
    mlir_argument *argument = &arguments.at[i];
    if (!argument->name.size)
      mlir_fail(parser->module, op->at, HLO_INVALID, "argument %zu has no name", i);
    argument->value->name = argument->name;
    PUSH(scratch(), block.arguments, argument->value);
    bind(parser, (mlir_binding){.name = argument->name, .count = 1, .values = &argument->value});
  }
  while (mlir_peek(parser) != '}' && mlir_peek(parser) != '^')
    PUSH(scratch(), block.ops, parse_op(parser));
  return block;
}

void mlir_parse_region(mlir_parser *parser, mlir_op *op, mlir_arguments arguments) {
  size_t outer_bindings = parser->bindings.count;
  mlir_nest(parser);
  mlir_expect(parser, "{");
  mlir_region region = parse_block(parser, op, arguments);
  while (!mlir_accept(parser, "}"))
    PUSH(scratch(), region.later_blocks, parse_block(parser, op, (mlir_arguments){0}));
  while (parser->bindings.count > outer_bindings)
    parser->bindings.at[--parser->bindings.count]->values = NULL;
  parser->nesting--;
  PUSH(scratch(), op->regions, region);
}

static void parse_attribute_alias(mlir_parser *parser) {
  byte_string name = mlir_suffix(parser, "#");
  mlir_expect(parser, "=");
  const char *start = mlir_place(parser);
  mlir_location location = mlir_parse_location(parser);
  if (parser->at != start) {
    *mlir_location_alias(parser, name) = location;
  } else {
    mlir_attribute attribute = mlir_parse_attribute(parser, true);
    void *kept = arena_copy(scratch(), &attribute, 1, sizeof attribute);
    *map_slot(&parser->attribute_aliases, name.at, name.size) = kept;
  }
}

static void parse_type_alias(mlir_parser *parser) {
  byte_string name = mlir_suffix(parser, "!");
  mlir_expect(parser, "=");
  const hlo_shape *type = mlir_parse_type(parser);
  *map_slot(&parser->type_aliases, name.at, name.size) = (void *)type;
}

mlir_parser mlir_parser_over(mlir_module *module, byte_string part) {
  const map empty = {.memory = scratch()};
  mlir_parser parser = {.module = module, .end = part.at + part.size, .line = 1};
  parser.at = parser.token_end = parser.counted = part.at;
  parser.types = parser.type_aliases = parser.attribute_aliases = parser.location_aliases = empty;
  parser.values = parser.captures = parser.resources = empty;
  return parser;
}

void mlir_parse(mlir_module *module) {
  *module = (mlir_module){.source = module->source, .text_size = module->source.size};
  mlir_parser parser = mlir_parser_over(module, module->source);
  while (mlir_place(&parser) < parser.end) {
    if (*parser.at == '#')
      parse_attribute_alias(&parser);
    else if (*parser.at == '!')
      parse_type_alias(&parser);
    else if (mlir_accept(&parser, "{-#"))
      mlir_parse_resources(&parser);
    else
      PUSH(scratch(), module->top.ops, parse_op(&parser));
  }
  mlir_require_resources(&parser);
}

static void parse_lone_dictionary(byte_string source) {
  mlir_module module = {.source = source};
  mlir_parser parser = mlir_parser_over(&module, source);
  mlir_parse_dictionary(&parser);
  mlir_require_resources(&parser);
  if (parser.token_end != parser.end) mlir_expected(&parser, "the end");
}

bool mlir_is_dictionary(byte_string source) {
  if (!source.size || source.at[0] != '{') return false;
  trap attempt;
  TRY (attempt) parse_lone_dictionary(source);
  hlo_error *error = trap_end(&attempt);
  if (hlo_error_code(error) == HLO_OUT_OF_MEMORY) raise_error(error);
  hlo_error_free(error);
  return !error;
}
