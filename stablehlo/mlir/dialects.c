/* The pretty forms of the dialects that are found around StableHLO: branches, globals, slices of
 * tensors, meshes and tests. */
#include "stablehlo/mlir/parser.h"

static void add(mlir_op *op, const char *name, mlir_attribute attribute) {
  attribute.name = name;
  PUSH(scratch(), op->attributes, attribute);
}

static mlir_attribute gathered(mlir_kind kind, size_t at, mlir_attributes items) {
  return mlir_weighed((mlir_attribute){.kind = kind, .at = at, .items = items}, 1);
}

static void accept_dictionary(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '{') mlir_add_attributes(op, mlir_parse_dictionary(parser));
}

static size_t parse_operands(mlir_parser *parser, mlir_op *op) {
  size_t count = 0;
  mlir_expect(parser, "(");
  for (; mlir_next_item(parser, count, ")"); count++)
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
  return count;
}

void mlir_parse_successor(mlir_parser *parser, mlir_op *op) {
  PUSH(scratch(), op->successors, mlir_suffix(parser, "^"));
  if (!mlir_accept(parser, "(")) return;
  do PUSH(scratch(), op->operands, mlir_parse_use(parser));
  while (mlir_accept(parser, ","));
  mlir_expect(parser, ":");
  mlir_parse_types(parser);
  mlir_expect(parser, ")");
}

static mlir_types parse_branch(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '%') {
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
    if (mlir_accept(parser, "weights")) mlir_skip_brackets(parser);
    mlir_expect(parser, ",");
  }
  do mlir_parse_successor(parser, op);
  while (mlir_accept(parser, ","));
  accept_dictionary(parser, op);
  return (mlir_types){0};
}

static mlir_types parse_assertion(mlir_parser *parser, mlir_op *op) {
  PUSH(scratch(), op->operands, mlir_parse_use(parser));
  mlir_expect(parser, ",");
  add(op, "msg", mlir_parse_attribute(parser, false));
  accept_dictionary(parser, op);
  return (mlir_types){0};
}

/* A value that is kept elsewhere, as in #ml_program.extern, has no elements. */
static void parse_initial_value(mlir_parser *parser, mlir_op *op) {
  add(op, "value", mlir_parse_attribute(parser, true));
  if (mlir_accept(parser, ":")) mlir_parse_type(parser);
}

/* `private mutable @name(VALUE) : type`, `@name = VALUE`, or `@name : type = VALUE` */
static mlir_types parse_global(mlir_parser *parser, mlir_op *op) {
  while (mlir_at_word(parser))
    if (spells(mlir_word(parser), "mutable"))
      add(op, "is_mutable", (mlir_attribute){.kind = MLIR_UNIT});
  add(op, "sym_name", mlir_parse_attribute(parser, false));
  accept_dictionary(parser, op);
  if (mlir_accept(parser, "(")) {
    parse_initial_value(parser, op);
    mlir_expect(parser, ")");
  }
  if (mlir_accept(parser, ":")) mlir_parse_type(parser);
  if (mlir_accept(parser, "=")) parse_initial_value(parser, op);
  accept_dictionary(parser, op);
  return (mlir_types){0};
}

static mlir_types parse_access(mlir_parser *parser, mlir_op *op) {
  mlir_accept(parser, "immutable");
  add(op, "global", mlir_parse_attribute(parser, false));
  if (mlir_accept(parser, "=")) PUSH(scratch(), op->operands, mlir_parse_use(parser));
  accept_dictionary(parser, op);
  mlir_expect(parser, ":");
  return mlir_parse_result_types(parser);
}

/* A list of numbers and values. Each value becomes an operand. */
static mlir_attribute parse_mixed_list(mlir_parser *parser, mlir_op *op) {
  size_t at = mlir_offset(parser, mlir_place(parser));
  mlir_attributes items = {0};
  mlir_expect(parser, "[");
  for (size_t i = 0; mlir_next_item(parser, i, "]"); i++) {
    bool is_value = mlir_peek(parser) == '%';
    if (is_value) PUSH(scratch(), op->operands, mlir_parse_use(parser));
    PUSH(scratch(), items,
         is_value ? mlir_integer_attribute(NULL, MLIR_FROM_OPERAND, at)
                  : mlir_parse_attribute(parser, false));
  }
  return gathered(MLIR_LIST, at, items);
}

static mlir_types parse_conversion(mlir_parser *parser, mlir_op *op) {
  accept_dictionary(parser, op);
  mlir_expect(parser, ":");
  mlir_parse_type(parser);
  if (!mlir_accept(parser, "into")) mlir_expect(parser, "to");
  return mlir_parse_result_types(parser);
}

/* `%x [into %y] [offsets] [sizes] [strides]` */
static mlir_types parse_slice(mlir_parser *parser, mlir_op *op) {
  static const char *const names[] = {"static_offsets", "static_sizes", "static_strides"};
  do PUSH(scratch(), op->operands, mlir_parse_use(parser));
  while (mlir_accept(parser, "into"));
  for (size_t i = 0; i < COUNT_OF(names); i++) add(op, names[i], parse_mixed_list(parser, op));
  return parse_conversion(parser, op);
}

/* `%x [[0, 1], [2]] [output_shape [sizes]]` */
static mlir_types parse_regrouping(mlir_parser *parser, mlir_op *op) {
  PUSH(scratch(), op->operands, mlir_parse_use(parser));
  add(op, "reassociation", mlir_parse_attribute(parser, false));
  if (mlir_accept(parser, "output_shape"))
    add(op, "static_output_shape", parse_mixed_list(parser, op));
  return parse_conversion(parser, op);
}

/* StableHLO's `%x, VALUE, tolerance = 0.1`, and IREE's `(%x, VALUE, atol 0.1) : type`. */
static mlir_types parse_expectation(mlir_parser *parser, mlir_op *op) {
  bool is_enclosed = mlir_accept(parser, "(");
  do {
    const char *start = mlir_place(parser);
    const char *name = mlir_at_word(parser) ? mlir_name(parser).at : NULL;
    if (name && mlir_peek(parser) != '<') {
      mlir_accept(parser, "=");
      add(op, name, mlir_parse_attribute(parser, false));
    } else if (!name && mlir_peek(parser) == '%') {
      PUSH(scratch(), op->operands, mlir_parse_use(parser));
    } else {
      parser->at = start;
      add(op, "value", mlir_parse_attribute(parser, true));
    }
  } while (mlir_accept(parser, ","));
  if (is_enclosed) mlir_expect(parser, ")");
  accept_dictionary(parser, op);
  if (mlir_accept(parser, ":")) {
    accept_dictionary(parser, op);
    mlir_parse_types(parser);
  }
  return (mlir_types){0};
}

/* `@name = <["x"=2, "y"=4], device_ids=[...]>`, in the form of a #stablehlo.mesh. */
static mlir_types parse_mesh(mlir_parser *parser, mlir_op *op) {
  mlir_attributes axes = {0};
  add(op, "sym_name", mlir_parse_attribute(parser, false));
  mlir_expect(parser, "=");
  mlir_expect(parser, "<");
  mlir_expect(parser, "[");
  for (size_t i = 0; mlir_next_item(parser, i, "]"); i++) {
    mlir_op axis = {0};
    add(&axis, "name", mlir_parse_attribute(parser, false));
    mlir_expect(parser, "=");
    add(&axis, "size", mlir_parse_attribute(parser, false));
    PUSH(scratch(), axes, gathered(MLIR_DICTIONARY, op->at, axis.attributes));
  }
  add(op, "axes", gathered(MLIR_LIST, op->at, axes));
  if (mlir_accept(parser, ",")) {
    mlir_expect(parser, "device_ids");
    mlir_expect(parser, "=");
    add(op, "device_ids", mlir_parse_attribute(parser, false));
  }
  mlir_expect(parser, ">");
  accept_dictionary(parser, op);
  return (mlir_types){0};
}

/* `(%inputs) inits(%carries) dimension=0 [attributes {...}] {...} : types` */
static mlir_types parse_scan(mlir_parser *parser, mlir_op *op) {
  mlir_attributes counts = {0};
  for (int i = 0; i < 2; i++) {
    if (i) mlir_expect(parser, "inits");
    int64_t count = (int64_t)parse_operands(parser, op);
    PUSH(scratch(), counts, mlir_integer_attribute(NULL, count, op->at));
  }
  add(op, "operandSegmentSizes", gathered(MLIR_LIST, op->at, counts));
  mlir_expect(parser, "dimension");
  mlir_expect(parser, "=");
  add(op, "dimension", mlir_parse_attribute(parser, false));
  if (mlir_accept(parser, "attributes")) accept_dictionary(parser, op);
  mlir_parse_region(parser, op, (mlir_arguments){0});
  mlir_expect(parser, ":");
  mlir_parse_result_types(parser);
  mlir_expect(parser, "->");
  return mlir_parse_result_types(parser);
}

mlir_form *mlir_dialect_form(const char *name) {
  static const struct {
    const char *op;
    mlir_form *parse;
  } forms[] = {{"cf.assert", parse_assertion},
               {"cf.br", parse_branch},
               {"cf.cond_br", parse_branch},
               {"chlo.scan", parse_scan},
               {"mhlo.scan", parse_scan},
               {"ml_program.global", parse_global},
               {"sdy.mesh", parse_mesh},
               {"tensor.collapse_shape", parse_regrouping},
               {"tensor.expand_shape", parse_regrouping},
               {"tensor.extract_slice", parse_slice},
               {"tensor.insert_slice", parse_slice},
               {"util.global", parse_global},
               {"util.global.address", parse_access},
               {"util.global.load", parse_access},
               {"ml_program.global_load", parse_access},
               {"ml_program.global_load_const", parse_access},
               {"ml_program.global_store", parse_access}};
  for (size_t i = 0; i < COUNT_OF(forms); i++)
    if (!strcmp(name, forms[i].op)) return forms[i].parse;
  return strncmp(name, "check.", 6) ? NULL : parse_expectation;
}

bool mlir_is_foreign(const char *name) {
  static const char *const own[] = {"builtin.", "chlo.", "func.", "mhlo.", "stablehlo.", "vhlo."};
  for (size_t i = 0; i < COUNT_OF(own); i++)
    if (!strncmp(name, own[i], strlen(own[i]))) return false;
  return strchr(name, '.') && !mlir_dialect_form(name);
}

static bool starts_line(mlir_parser *parser) {
  for (const char *at = mlir_place(parser); at > parser->token_end; at--)
    if (at[-1] == '\n' || at[-1] == '\r') return true;
  return false;
}

void mlir_skip_op(mlir_parser *parser) {
  for (char next; (next = mlir_peek(parser)) && next != '}' && !starts_line(parser);) {
    if (next == '"')
      mlir_quoted(parser);
    else if (strchr("<([{", next))
      mlir_skip_brackets(parser);
    else
      parser->token_end = ++parser->at;
  }
}
