/* The pretty forms. Most are operands and attributes in some order, then a colon and types, so one
 * loop reads them, and a table gives each attribute its generic name. */
#include "stablehlo/mlir/parser.h"

typedef struct spelling {
  const char *op;     /* Without its dialect; NULL for any. */
  const char *pretty; /* "0" and "1" are the attributes written without a name, in order. */
  const char *generic;
} spelling;

static const spelling spellings[] = {
    {"broadcast", "sizes", "broadcast_sizes"},
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"call", "0", "callee"},
    {"cmpi", "0", "predicate"},
    {"compare", "0", "comparison_direction"},
    {"compare", "1", "compare_type"},
    {"composite", "0", "name"},
    {"custom_call", "0", "call_target_name"},
    {"dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"dynamic_iota", "dim", "iota_dimension"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"einsum", "config", "einsum_config"},
    {"fft", "length", "fft_length"},
    {"fft", "type", "fft_type"},
    {"get_tuple_element", "0", "index"},
    {"iota", "dim", "iota_dimension"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"pad", "low", "edge_padding_low"},
    {"reverse", "dims", "dimensions"},
    {"rng", "distribution", "rng_distribution"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"transpose", "dims", "permutation"},
    {"unary_einsum", "config", "einsum_config"},
    {"const_shape", "0", "shape"},
    {NULL, "0", "value"},
    {NULL, "dim", "dimension"},
    {NULL, "lhs_dilate", "lhs_dilation"},
    {NULL, "pad", "padding"},
    {NULL, "reverse", "window_reversal"},
    {NULL, "rhs_dilate", "rhs_dilation"},
    {NULL, "stride", "window_strides"},
};

static bool is_op(const mlir_op *op, const char *name) {
  const char *dot = strchr(op->name, '.');
  return dot && !strcmp(dot + 1, name);
}

static void add_attribute(mlir_op *op, const char *name, mlir_attribute attribute) {
  attribute.name = name;
  for (size_t i = 0; i < COUNT_OF(spellings) && attribute.name == name; i++)
    if (!strcmp(spellings[i].pretty, name) && (!spellings[i].op || is_op(op, spellings[i].op)))
      attribute.name = spellings[i].generic;
  mlir_add_attributes(op, (mlir_attributes){&attribute, 1, 1});
}

/* `format = e5m10` */
static void parse_float_format(mlir_parser *parser, mlir_op *op) {
  static const char *const names[] = {"exponent_bits", "mantissa_bits"};
  for (int i = 0; i < 2; i++) {
    if (mlir_peek(parser) != "em"[i]) mlir_expected(parser, "a format such as e5m10");
    size_t at = mlir_offset(parser, parser->at++);
    add_attribute(op, names[i], mlir_integer_attribute(NULL, mlir_count(parser, INT32_MAX), at));
  }
}

static void parse_named_attribute(mlir_parser *parser, mlir_op *op, const char *name) {
  if (!strcmp(name, "dim_numbers")) {
    add_attribute(op, name, mlir_parse_labels(parser));
  } else if (!strcmp(name, "format")) {
    parse_float_format(parser, op);
  } else if (!strcmp(name, "window")) {
    mlir_attributes fields = mlir_parse_dictionary(parser);
    for (size_t i = 0; i < fields.count; i++) add_attribute(op, fields.at[i].name, fields.at[i]);
  } else if (!strcmp(name, "batching_dims") || !strcmp(name, "contracting_dims")) {
    bool is_batch = name[0] == 'b';
    add_attribute(op, is_batch ? "lhs_batching_dimensions" : "lhs_contracting_dimensions",
                  mlir_parse_attribute(parser, false));
    mlir_expect(parser, "x");
    add_attribute(op, is_batch ? "rhs_batching_dimensions" : "rhs_contracting_dimensions",
                  mlir_parse_attribute(parser, false));
  } else {
    add_attribute(op, name, mlir_parse_attribute(parser, false));
  }
}

/* `[0:4, 1:9:2]` */
static void parse_ranges(mlir_parser *parser, mlir_op *op) {
  static const char *const names[] = {"start_indices", "limit_indices", "strides"};
  size_t at = mlir_offset(parser, mlir_place(parser));
  mlir_attributes lists[3] = {0};
  mlir_expect(parser, "[");
  for (size_t i = 0; mlir_next_item(parser, i, "]"); i++) {
    PUSH(scratch(), lists[0], mlir_parse_attribute(parser, false));
    mlir_expect(parser, ":");
    PUSH(scratch(), lists[1], mlir_parse_attribute(parser, false));
    PUSH(scratch(), lists[2],
         mlir_accept(parser, ":") ? mlir_parse_attribute(parser, false)
                                  : mlir_integer_attribute(NULL, 1, at));
  }
  for (int i = 0; i < 3; i++)
    add_attribute(
        op, names[i],
        mlir_weighed((mlir_attribute){.kind = MLIR_LIST, .at = at, .items = lists[i]}, 1));
}

/* Reads `name =`, if that comes next. */
static const char *accept_key(mlir_parser *parser) {
  const char *start = mlir_place(parser);
  if (mlir_at_word(parser)) {
    byte_string name = mlir_word(parser);
    if (mlir_accept(parser, "=")) return arena_string(scratch(), name.at, name.size);
  }
  parser->at = start;
  return NULL;
}

/* Operands and attributes, up to and including the colon before the types. */
static void parse_items(mlir_parser *parser, mlir_op *op) {
  bool brackets_group = is_op(op, "get_tuple_element") || is_op(op, "extract");
  int unnamed = 0;
  while (!mlir_accept(parser, ":")) {
    char next = mlir_peek(parser);
    const char *name;
    if (next == '(' && is_op(op, "composite")) {
      parser->at++;
      for (size_t i = 0; mlir_next_item(parser, i, ")"); i++)
        mlir_parse_region(parser, op, (mlir_arguments){0});
    } else if (next && strchr(brackets_group ? ",()[]" : ",()", next)) {
      parser->at++;
    } else if (next == '%') {
      PUSH(scratch(), op->operands, mlir_parse_use(parser));
    } else if (next == '{') {
      mlir_add_attributes(op, mlir_parse_dictionary(parser));
    } else if (next == '[' && is_op(op, "slice")) {
      parse_ranges(parser, op);
    } else if ((name = accept_key(parser))) {
      size_t first = op->attributes.count;
      parse_named_attribute(parser, op, name);
      while (first < op->attributes.count) op->attributes.at[first++].must_be_read = true;
    } else if (next == '}' || !next || unnamed == 2) {
      mlir_expected(parser, arena_printf(scratch(), "`:` and the types of %s", op->name));
    } else {
      add_attribute(op, unnamed++ ? "1" : "0", mlir_parse_attribute(parser, false));
    }
  }
}

/* Without an arrow, the last types are those of the results. */
static mlir_types parse_signature(mlir_parser *parser, size_t result_count) {
  bool is_function = mlir_peek(parser) == '(';
  mlir_types types = is_function ? mlir_parse_result_types(parser) : mlir_parse_types(parser);
  if (mlir_accept(parser, "->") || mlir_accept(parser, "to"))
    return mlir_parse_result_types(parser);
  if (is_function) mlir_expected(parser, "`->`");
  if (!result_count || result_count > types.count) return types;
  return (mlir_types){types.at + types.count - result_count, result_count, result_count};
}

static void accept_attributes(mlir_parser *parser, mlir_op *op) {
  if (mlir_accept(parser, "attributes")) mlir_add_attributes(op, mlir_parse_dictionary(parser));
}

static void accept_symbol(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '@') add_attribute(op, "sym_name", mlir_parse_attribute(parser, false));
}

static mlir_types parse_module_op(mlir_parser *parser, mlir_op *op) {
  accept_symbol(parser, op);
  accept_attributes(parser, op);
  mlir_parse_region(parser, op, (mlir_arguments){0});
  return (mlir_types){0};
}

static mlir_types parse_function(mlir_parser *parser, mlir_op *op) {
  if (mlir_at_word(parser))
    add_attribute(op, "sym_visibility", mlir_parse_attribute(parser, false));
  accept_symbol(parser, op);
  mlir_arguments arguments = mlir_parse_arguments(parser);
  if (mlir_accept(parser, "->")) { /* The returned values say as much. */
    if (mlir_peek(parser) == '(')
      mlir_skip_brackets(parser);
    else
      mlir_parse_type(parser);
  }
  accept_attributes(parser, op);
  if (mlir_peek(parser) == '{') mlir_parse_region(parser, op, arguments);
  return (mlir_types){0};
}

static mlir_types parse_return(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '{') mlir_parse_dictionary(parser);
  if (mlir_peek(parser) == '%') {
    parse_items(parser, op);
    mlir_parse_types(parser);
  }
  return (mlir_types){0};
}

static mlir_types parse_constant(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '{') mlir_parse_dictionary(parser);
  mlir_attribute value = mlir_parse_attribute(parser, true);
  const mlir_elements *elements = mlir_elements_of(&value);
  if (!elements) SYNTAX_ERROR(parser, value.written.at, "expected dense<...> and a type");
  add_attribute(op, "value", value);
  mlir_types types = {0};
  PUSH(scratch(), types, elements->type);
  return types;
}

/* `(%x = %start, ...) : types cond {...} do {...}` */
static mlir_types parse_while(mlir_parser *parser, mlir_op *op) {
  VECTOR(byte_string) names = {0};
  mlir_types types = {0};
  mlir_expect(parser, "(");
  for (size_t i = 0; mlir_next_item(parser, i, ")"); i++) {
    PUSH(scratch(), names, mlir_suffix(parser, "%"));
    mlir_expect(parser, "=");
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
  }
  if (mlir_accept(parser, ":")) types = mlir_parse_types(parser);
  if (types.count != names.count)
    mlir_fail(parser->module, op->at, HLO_INVALID, "%zu values have %zu types", names.count,
              types.count);
  accept_attributes(parser, op);
  for (int region = 0; region < 2; region++) {
    mlir_arguments arguments = {0};
    for (size_t i = 0; i < names.count; i++)
      PUSH(scratch(), arguments,
           (mlir_argument){names.at[i], mlir_new_value(parser->module, types.at[i])});
    mlir_expect(parser, region ? "do" : "cond");
    mlir_parse_region(parser, op, arguments);
  }
  return types;
}

/* The region that `applies NAME` stands for. */
static void add_reducer(mlir_parser *parser, mlir_op *op, const char *name) {
  const hlo_shape *type = op->operands.at[1]->type;
  mlir_region region = {0};
  mlir_op *ops = NEW_ARRAY(scratch(), mlir_op, 2);
  for (int i = 0; i < 2; i++) {
    PUSH(scratch(), region.arguments, mlir_new_value(parser->module, type));
    ops[i] = (mlir_op){.name = i ? "stablehlo.return" : name, .at = op->at, .line = op->line};
    PUSH(scratch(), region.ops, &ops[i]);
  }
  PUSH(scratch(), ops[0].results, mlir_new_value(parser->module, type));
  ops[0].operands = region.arguments;
  ops[1].operands = ops[0].results;
  PUSH(scratch(), op->regions, region);
}

/* `reducer(%a: t, %b: t) (%i: u, %j: u) {...}`, whose arguments are a, i, b and j. */
static void parse_reducer(mlir_parser *parser, mlir_op *op) {
  size_t count = op->operands.count;
  mlir_arguments arguments = {NEW_ARRAY(scratch(), mlir_argument, count), count, count};
  mlir_expect(parser, "reducer");
  for (size_t i = 0; i < count / 2; i++) {
    const char *start = mlir_place(parser);
    mlir_arguments pair = mlir_parse_arguments(parser);
    if (pair.count != 2) SYNTAX_ERROR(parser, start, "expected two arguments");
    arguments.at[i] = pair.at[0];
    arguments.at[count / 2 + i] = pair.at[1];
  }
  mlir_parse_region(parser, op, arguments);
}

/* `(%x init: %zero), ... [applies NAME] across dimensions = [...] : types [reducer...]` */
static mlir_types parse_reduce(mlir_parser *parser, mlir_op *op) {
  mlir_values initial = {0};
  do {
    mlir_expect(parser, "(");
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
    mlir_expect(parser, "init");
    mlir_expect(parser, ":");
    PUSH(scratch(), initial, mlir_parse_use(parser));
    mlir_expect(parser, ")");
  } while (mlir_accept(parser, ","));
  for (size_t i = 0; i < initial.count; i++) PUSH(scratch(), op->operands, initial.at[i]);
  if (mlir_accept(parser, "applies")) add_reducer(parser, op, mlir_name(parser).at);
  mlir_expect(parser, "across");
  parse_items(parser, op);
  mlir_types types = parse_signature(parser, initial.count);
  if (!op->regions.count) parse_reducer(parser, op);
  return types;
}

/* `[<"name">](%x) in_shardings=[...] ... (%argument: type) {...} : types` */
static mlir_types parse_sharded_region(mlir_parser *parser, mlir_op *op) {
  if (mlir_peek(parser) == '<') mlir_skip_brackets(parser);
  mlir_expect(parser, "(");
  for (size_t i = 0; mlir_next_item(parser, i, ")"); i++)
    PUSH(scratch(), op->operands, mlir_parse_use(parser));
  while (accept_key(parser)) mlir_skip_brackets(parser);
  mlir_parse_region(parser, op, mlir_parse_arguments(parser));
  parse_items(parser, op);
  return parse_signature(parser, 0);
}

/* `%witness -> (types) {...}` */
static mlir_types parse_assuming(mlir_parser *parser, mlir_op *op) {
  mlir_parse_use(parser);
  mlir_types types = mlir_accept(parser, "->") ? mlir_parse_result_types(parser) : (mlir_types){0};
  mlir_parse_region(parser, op, (mlir_arguments){0});
  return types;
}

static const struct {
  const char *op; /* Without its dialect. */
  mlir_form *parse;
} own_forms[] = {
    {"assuming", parse_assuming},
    {"assuming_yield", parse_return},
    {"constant", parse_constant},
    {"func", parse_function},
    {"manual_computation", parse_sharded_region},
    {"module", parse_module_op},
    {"named_computation", parse_sharded_region},
    {"reduce", parse_reduce},
    {"return", parse_return},
    {"unfoldable_constant", parse_constant},
    {"while", parse_while},
};

mlir_types mlir_parse_pretty(mlir_parser *parser, mlir_op *op, size_t result_count) {
  if (!strchr(op->name, '.'))
    mlir_fail(parser->module, op->at, HLO_INVALID,
              "expected an op, such as func.func or stablehlo.add");
  mlir_form *form = mlir_dialect_form(op->name);
  if (form) return form(parser, op);
  for (size_t i = 0; i < COUNT_OF(own_forms); i++)
    if (is_op(op, own_forms[i].op)) return own_forms[i].parse(parser, op);
  if (is_op(op, "optimization_barrier") && !result_count && mlir_accept(parser, "()"))
    return (mlir_types){0};
  parse_items(parser, op);
  return parse_signature(parser, result_count);
}
