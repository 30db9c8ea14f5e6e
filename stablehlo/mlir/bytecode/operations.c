/* Ops, their regions, and the numbering of values. */
#include "stablehlo/mlir/bytecode/reader.h"

enum {
  HAS_ATTRIBUTES = 0x01,
  HAS_RESULTS = 0x02,
  HAS_OPERANDS = 0x04,
  HAS_SUCCESSORS = 0x08,
  HAS_REGIONS = 0x10,
  HAS_USE_ORDERS = 0x20,
  HAS_PROPERTIES = 0x40,
  ALL_PARTS = 0x7f
};

enum { TEXT_BYTES_PER_BYTE = 8 }; /* About, for ops. */

typedef struct numbered_value {
  mlir_value *value; /* NULL until it is defined. */
  size_t level;      /* Counts the ops around it. */
} numbered_value;

/* A region's values are numbered after all those of the regions around it, back to one that is
 * isolated. */
typedef struct scope {
  size_t first;          /* The value that has the number 0. */
  size_t next, end;      /* This region's own, which are not yet defined. */
  size_t function_level; /* Values from below this many open ops are hidden. */
} scope;

typedef struct op_reader {
  bytecode_reader file;
  VECTOR(numbered_value) values;
  mlir_ops open_ops;
  map captures;
} op_reader;

static void read_block(op_reader *reader, cursor *in, scope *names, mlir_region *region);

static bool is_named(const mlir_op *op, const char *name) { return !strcmp(op->name, name); }

static void define(op_reader *reader, cursor *in, scope *names, mlir_value *value, size_t level) {
  if (names->next == names->end)
    BAD_BYTECODE(in, in->at, "a region has more values than it declares");
  reader->values.at[names->next++] = (numbered_value){value, level};
}

static numbered_value take_use(op_reader *reader, cursor *in, const scope *names) {
  size_t at = in->at, number = take_index(in, reader->values.count - names->first, "value");
  numbered_value used = reader->values.at[names->first + number];
  if (!used.value || used.level < names->function_level)
    BAD_BYTECODE(in, at, "value %zu is not defined here", number);
  mlir_capture(&reader->captures, reader->open_ops, used.value, used.level);
  return used;
}

/* The order of each value's uses matters only to MLIR's own passes. */
static void skip_use_orders(cursor *in, size_t value_count) {
  for (size_t left = value_count > 1 ? take_count(in) : 1; left; left--) {
    bool is_paired;
    if (value_count > 1) take_varint(in);
    for (uint64_t uses = take_flagged(in, &is_paired); uses; uses--) take_varint(in);
  }
}

_Noreturn static void refuse_unversioned(const bytecode_reader *file, const mlir_op *op) {
  mlir_fail(file->module, op->at, HLO_UNSUPPORTED,
            "`%s` is stored in a form that changes between releases of MLIR; pass the module as "
            "text, or as the portable bytecode that `stablehlo-translate --serialize` writes",
            op->name);
}

static const op_form *form_of(bytecode_reader *file, bytecode_op_name *stored, size_t at) {
  if (stored->form) return stored->form;
  spend_copies(file, at, strlen(stored->dialect) + strlen(stored->name));
  op_form *plain = NEW(scratch(), op_form);
  plain->name = arena_printf(scratch(), "%s.%s", stored->dialect, stored->name);
  stored->form = strcmp(stored->dialect, "vhlo") != 0 ? plain : vhlo_form(stored->name);
  if (!stored->form) fail_as_unknown(file, at, arena_printf(scratch(), "the op `%s`", plain->name));
  return stored->form;
}

/* Before there were properties, and for an op that its writer did not know, all are named. */
static void add_dictionary(bytecode_reader *file, cursor *in, mlir_op *op, const op_form *form) {
  mlir_attributes given = take_attribute_of(file, in, MLIR_DICTIONARY).items;
  spend_copies(file, op->at, given.count);
  for (size_t i = 0; i < given.count; i++) {
    op_property property = {.name = given.at[i].name};
    for (size_t k = 0; k < form->properties.count; k++)
      if (!strcmp(form->properties.at[k].stored_name, given.at[i].name))
        property = form->properties.at[k];
    if (property.usual) spend_copies(file, op->at, given.at[i].items.count);
    add_property(op, &property, given.at[i]);
  }
}

static void add_module_properties(bytecode_reader *file, cursor *in, mlir_op *op) {
  static const op_property properties[] = {{.name = "sym_name"}, {.name = "sym_visibility"}};
  for (size_t i = 0; i < COUNT_OF(properties); i++) {
    bool is_given;
    uint64_t index = take_flagged(in, &is_given);
    if (is_given) add_property(op, &properties[i], bytecode_attribute(file, in, index));
  }
}

static void add_properties(bytecode_reader *file, cursor in, mlir_op *op,
                           const bytecode_op_name *stored) {
  const op_form *form = stored->form;
  if (!stored->is_registered) {
    add_dictionary(file, &in, op, form);
  } else if (is_named(op, "builtin.module")) {
    add_module_properties(file, &in, op);
    return; /* Some releases of MLIR store more, but a module computes nothing. */
  } else if (!form->properties.count) {
    fail_as_unknown(file, op->at, arena_printf(scratch(), "the op `vhlo.%s`", stored->name));
  } else {
    for (size_t i = 0; i < form->properties.count; i++) {
      mlir_attribute value = take_attribute(file, &in);
      if (form->properties.at[i].usual) spend_copies(file, op->at, value.items.count);
      add_property(op, &form->properties.at[i], value);
    }
  }
  require_end(&in);
}

/* Shardy's attributes only say how to split the work, so its properties are passed over. */
static void read_attributes(bytecode_reader *file, cursor *in, mlir_op *op,
                            const bytecode_op_name *stored, uint8_t parts) {
  bool is_shardy = !strcmp(stored->dialect, "sdy");
  bool is_known =
      is_shardy || !strcmp(stored->dialect, "vhlo") || !strcmp(stored->dialect, "builtin");
  if (!is_known && parts & (HAS_ATTRIBUTES | HAS_PROPERTIES)) refuse_unversioned(file, op);
  if (parts & HAS_ATTRIBUTES) add_dictionary(file, in, op, stored->form);
  if (parts & HAS_PROPERTIES) {
    size_t index = take_index(in, file->properties.count, "property list");
    if (!is_shardy) add_properties(file, file->properties.at[index], op, stored);
  } else if (stored->is_registered && stored->form->properties.count) {
    BAD_BYTECODE(in, op->at, "%s lacks its attributes", op->name);
  }
}

static void read_region(op_reader *reader, cursor *in, scope names, mlir_op *op) {
  size_t start = in->at, blocks = take_count(in), outer_count = reader->values.count;
  mlir_region region = {0};
  if (blocks > 1) mlir_fail(in->module, start, HLO_UNSUPPORTED, "a region may have only one block");
  if (blocks) {
    bytecode_nest(&reader->file, start);
    size_t count = take_count(in);
    spend_copies(&reader->file, start, count);
    while (count--) PUSH(scratch(), reader->values, (numbered_value){0});
    names.next = outer_count;
    names.end = reader->values.count;
    read_block(reader, in, &names, &region);
    if (names.next != names.end)
      BAD_BYTECODE(in, start, "a region has fewer values than it declares");
    reader->values.count = outer_count;
    reader->file.nesting--;
  }
  if (blocks || !is_named(op, "func.func")) PUSH(scratch(), op->regions, region);
}

static void read_regions(op_reader *reader, cursor *in, scope names, mlir_op *op) {
  bool is_isolated;
  size_t count = checked_count(in, take_flagged(in, &is_isolated));
  bool has_section = count && is_isolated && reader->file.version >= BYTECODE_REGION_SECTIONS;
  cursor section = has_section ? take_section_of(in, SECTION_OPS) : (cursor){0};
  if (is_isolated) names.first = reader->values.count;
  if (is_named(op, "func.func")) names.function_level = reader->open_ops.count;
  while (count--) read_region(reader, has_section ? &section : in, names, op);
  require_end(&section);
}

/* Text writes each argument's attributes beside it. */
static void attach_argument_attributes(bytecode_reader *file, const mlir_op *function) {
  const mlir_attribute *lists = mlir_find(function->attributes, "arg_attrs");
  if (!lists || !function->regions.count) return;
  mlir_values arguments = function->regions.at->arguments;
  for (size_t i = 0; i < arguments.count && i < lists->items.count; i++) {
    arguments.at[i]->attributes = lists->items.at[i].items;
    spend_copies(file, function->at, arguments.at[i]->attributes.count);
  }
}

/* These join VHLO's types to the builtin ones of Shardy's ops, which are the same to us. */
static bool is_idle_cast(bytecode_reader *file, const mlir_op *op) {
  if (!is_named(op, "builtin.unrealized_conversion_cast") || op->operands.count != 1 ||
      op->results.count != 1)
    return false;
  spend_copies(file, op->at, op->results.at[0]->type->leaves);
  return shape_equal(op->operands.at[0]->type, op->results.at[0]->type);
}

static void read_op(op_reader *reader, cursor *in, scope *names, mlir_region *region) {
  bytecode_reader *file = &reader->file;
  mlir_op *op = NEW(scratch(), mlir_op);
  op->at = in->at;
  bytecode_op_name *stored = &file->op_names.at[take_index(in, file->op_names.count, "op")];
  op->name = form_of(file, stored, op->at)->name;
  size_t level = reader->open_ops.count;
  if (level && level == names->function_level && is_named(op, "stablehlo.return"))
    op->name = "func.return";
  uint8_t parts = take_byte(in);
  if (parts & ~ALL_PARTS) BAD_BYTECODE(in, op->at, "an op has a part of no known kind");
  op->location = take_location(file, in);
  read_attributes(file, in, op, stored, parts);

  PUSH(scratch(), reader->open_ops, op);
  for (size_t left = parts & HAS_RESULTS ? take_count(in) : 0; left; left--)
    PUSH(scratch(), op->results, mlir_new_value(in->module, take_type(file, in)));
  numbered_value used = {0};
  for (size_t left = parts & HAS_OPERANDS ? take_count(in) : 0; left; left--)
    PUSH(scratch(), op->operands, (used = take_use(reader, in, names)).value);
  if (parts & HAS_SUCCESSORS) refuse_unversioned(file, op);
  if (parts & HAS_USE_ORDERS) skip_use_orders(in, op->results.count);
  if (parts & HAS_REGIONS) read_regions(reader, in, *names, op);
  reader->open_ops.count--;

  if (is_idle_cast(file, op)) {
    define(reader, in, names, used.value, used.level);
    return;
  }
  for (size_t i = 0; i < op->results.count; i++)
    define(reader, in, names, op->results.at[i], level);
  if (is_named(op, "func.func")) attach_argument_attributes(file, op);
  PUSH(scratch(), region->ops, op);
}

static void read_arguments(op_reader *reader, cursor *in, scope *names, mlir_region *region) {
  bytecode_reader *file = &reader->file;
  for (size_t left = take_count(in); left; left--) {
    bool has_location = true;
    uint64_t type = file->version < BYTECODE_OPTIONAL_LOCATIONS ? take_varint(in)
                                                                : take_flagged(in, &has_location);
    mlir_value *argument = mlir_new_value(in->module, bytecode_type(file, in, type));
    if (has_location) argument->location = take_location(file, in);
    define(reader, in, names, argument, reader->open_ops.count);
    PUSH(scratch(), region->arguments, argument);
  }
  if (file->version >= BYTECODE_USE_ORDERS && take_byte(in))
    skip_use_orders(in, region->arguments.count);
}

static void read_block(op_reader *reader, cursor *in, scope *names, mlir_region *region) {
  bool has_arguments;
  size_t count = checked_count(in, take_flagged(in, &has_arguments));
  if (has_arguments) read_arguments(reader, in, names, region);
  while (count--) read_op(reader, in, names, region);
}

void mlir_decode(mlir_module *module) {
  *module = (mlir_module){.source = module->source};
  op_reader reader = {.captures.memory = scratch()};
  cursor ops = bytecode_open(&reader.file, module);
  module->text_size = module->source.size + TEXT_BYTES_PER_BYTE * (ops.end - ops.at);
  read_block(&reader, &ops, &(scope){0}, &module->top);
  require_end(&ops);
}
