/* VHLO's attributes and the builtin ones. Those of other dialects, such as Shardy's, are opaque. */
#include "stablehlo/mlir/bytecode/reader.h"
#include "stablehlo/mlir/parser.h"

#include <inttypes.h>

enum {
  VHLO_ARRAY = 1,
  VHLO_BOOLEAN,
  VHLO_DIRECTION,
  VHLO_ORDER,
  VHLO_API_VERSION,
  VHLO_DICTIONARY,
  VHLO_FFT_TYPE,
  VHLO_FLOAT,
  VHLO_INTEGER,
  VHLO_ALIAS,
  VHLO_PRECISION,
  VHLO_RNG_ALGORITHM,
  VHLO_RNG_DISTRIBUTION,
  VHLO_STRING,
  VHLO_TENSOR,
  VHLO_TRANSPOSE,
  VHLO_BOUNDS = 18,
  VHLO_SUB_AXIS = 21, /* Types and accuracies, which lie between, are opaque. */
  VHLO_AXIS_REFERENCE,
  VHLO_MESH_GROUPS,
  VHLO_MESH_AXIS,
  VHLO_MESH,
  VHLO_LAST = VHLO_MESH
};

enum {
  BUILTIN_ARRAY,
  BUILTIN_DICTIONARY,
  BUILTIN_STRING,
  BUILTIN_TYPED_STRING,
  BUILTIN_SYMBOL,
  BUILTIN_UNIT = 7,
  BUILTIN_INTEGER,
  BUILTIN_FLOAT,
  BUILTIN_NUMBERS = 17,
  BUILTIN_TENSOR
};

enum { STABLEHLO_BOUNDS = 13 };

static const char *const enumerators[VHLO_LAST + 1][6] = {
    [VHLO_DIRECTION] = {"EQ", "NE", "GE", "GT", "LE", "LT"},
    [VHLO_ORDER] = {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"},
    [VHLO_FFT_TYPE] = {"FFT", "IFFT", "RFFT", "IRFFT"},
    [VHLO_PRECISION] = {"DEFAULT", "HIGH", "HIGHEST"},
    [VHLO_RNG_ALGORITHM] = {"DEFAULT", "THREE_FRY", "PHILOX"},
    [VHLO_RNG_DISTRIBUTION] = {NULL, "UNIFORM", "NORMAL"},
    [VHLO_TRANSPOSE] = {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}};

static mlir_attribute text_attribute(byte_string text) {
  return (mlir_attribute){.kind = MLIR_TEXT, .text = text};
}

static mlir_attribute number_attribute(hlo_type type, uint64_t bits) {
  int width = type == HLO_PRED ? 1 : type_table[type].bits;
  return (mlir_attribute){
      .kind = MLIR_NUMBER, .type = type, .bits = bits & UINT64_MAX >> (64 - width)};
}

static mlir_attribute take_enumerator(bytecode_reader *reader, cursor *in, uint64_t code) {
  size_t at = in->at;
  uint64_t value = take_varint(in);
  const char *word = value < COUNT_OF(*enumerators) ? enumerators[code][value] : NULL;
  if (!word)
    fail_as_unknown(
        reader, at,
        arena_printf(scratch(), "value %" PRIu64 " beside %s", value, enumerators[code][1]));
  return text_attribute((byte_string){word, strlen(word)});
}

static hlo_type take_number_type(bytecode_reader *reader, cursor *in) {
  size_t at = in->at;
  const hlo_shape *type = take_type(reader, in);
  if (!shape_is_scalar(type) || !type_is(type->type, KINDS_REAL))
    BAD_BYTECODE(in, at, "a number cannot have the type %s", mlir_type_string(type));
  return type->type;
}

/* Floats too are stored as their bits. */
static mlir_attribute take_number(bytecode_reader *reader, cursor *in) {
  hlo_type type = take_number_type(reader, in);
  return number_attribute(type, type_size(type) == 1 ? take_byte(in) : (uint64_t)take_signed(in));
}

static mlir_attribute take_items(bytecode_reader *reader, cursor *in, mlir_kind kind) {
  size_t count = take_count(in);
  mlir_attribute *items = NEW_ARRAY(scratch(), mlir_attribute, count);
  for (size_t i = 0; i < count; i++) {
    byte_string name = {0};
    if (kind == MLIR_DICTIONARY) name = take_attribute_of(reader, in, MLIR_TEXT).text;
    items[i] = take_attribute(reader, in);
    items[i].name = name.at;
    items[i].weight += name.size;
  }
  return (mlir_attribute){.kind = kind, .items = {items, count, count}};
}

static mlir_attribute elements_attribute(cursor *in, size_t at, const hlo_shape *type) {
  byte_string bytes = take_bytes(in, take_varint(in));
  hlo_literal *literal = mlir_literal_for_bytes(in->module, at, type, bytes.size);
  if (bytes.size) memcpy(literal->data, bytes.at, bytes.size);
  mlir_unpack_bytes(literal, bytes.size);
  return (mlir_attribute){.kind = MLIR_ELEMENTS,
                          .elements = arena_copy(scratch(),
                                                 &(mlir_elements){.type = type, .literal = literal},
                                                 1, sizeof(mlir_elements))};
}

static mlir_attribute take_tensor(bytecode_reader *reader, cursor *in) {
  size_t at = in->at;
  const hlo_shape *type = take_type(reader, in);
  mlir_require_static_tensor(in->module, at, type);
  return elements_attribute(in, at, type);
}

/* As in array<i64: 1, 2>. */
static mlir_attribute take_numbers(bytecode_reader *reader, cursor *in) {
  size_t at = in->at;
  hlo_shape type = {.type = take_number_type(reader, in), .rank = 1};
  type.dims[0] = (int64_t)take_count(in);
  return elements_attribute(in, at, shape_keep(scratch(), type));
}

static mlir_attribute take_bounds(cursor *in) {
  mlir_attribute bounds = {.kind = MLIR_LIST};
  for (size_t left = take_count(in); left; left--) {
    size_t at = in->at;
    int64_t bound = take_signed(in);
    PUSH(scratch(), bounds.items,
         bound == BYTECODE_DYNAMIC ? text_attribute((byte_string){"?", 1})
                                   : mlir_integer_attribute(NULL, bound, at));
  }
  return bounds;
}

typedef enum field_form {
  INTEGER = 1,
  INTEGERS,
  ATTRIBUTE,
  ANNOUNCED_ATTRIBUTE, /* After a number that says whether it is there. */
  FLAGGED_ATTRIBUTE    /* The low bit of its index says so. */
} field_form;

typedef struct field {
  const char *name;
  field_form form;
} field;

/* With the names that text gives them. It writes a part of an axis as a list. */
static const field records[VHLO_LAST + 1][4] = {
    [VHLO_ALIAS] = {{"output_tuple_indices", INTEGERS},
                    {"operand_index", INTEGER},
                    {"operand_tuple_indices", INTEGERS}},
    [VHLO_SUB_AXIS] = {{NULL, INTEGER}, {NULL, INTEGER}},
    [VHLO_AXIS_REFERENCE] = {{"name", ATTRIBUTE}, {"sub_axis_info", ANNOUNCED_ATTRIBUTE}},
    [VHLO_MESH_GROUPS] = {{"mesh", ATTRIBUTE}, {"axes", ATTRIBUTE}},
    [VHLO_MESH_AXIS] = {{"name", ATTRIBUTE}, {"size", INTEGER}},
    [VHLO_MESH] = {{"axes", ATTRIBUTE}, {"device_ids", FLAGGED_ATTRIBUTE}}};

static mlir_attribute take_integer(cursor *in) {
  size_t at = in->at;
  return mlir_integer_attribute(NULL, take_signed(in), at);
}

static mlir_attribute take_record(bytecode_reader *reader, cursor *in, const field *fields) {
  mlir_attribute record = {.kind = fields->name ? MLIR_DICTIONARY : MLIR_LIST};
  for (; fields->form; fields++) {
    mlir_attribute item = {.kind = MLIR_LIST, .at = in->at};
    if (fields->form == INTEGER) {
      item = take_integer(in);
    } else if (fields->form == INTEGERS) {
      for (size_t left = take_count(in); left; left--)
        PUSH(scratch(), item.items, take_integer(in));
    } else {
      uint64_t flag = fields->form == ATTRIBUTE ? 1 : take_varint(in);
      if (!(flag & 1)) continue;
      item = bytecode_attribute(reader, in,
                                fields->form == FLAGGED_ATTRIBUTE ? flag >> 1 : take_varint(in));
    }
    item.name = fields->name;
    PUSH(scratch(), record.items, item);
  }
  return record;
}

static mlir_attribute decode_vhlo(bytecode_reader *reader, cursor *in) {
  size_t at = in->at;
  uint64_t code = take_varint(in);
  if (code > VHLO_LAST)
    fail_as_unknown(reader, at, arena_printf(scratch(), "attribute %" PRIu64 " of vhlo", code));
  if (enumerators[code][1]) return take_enumerator(reader, in, code);
  if (records[code]->form) return take_record(reader, in, records[code]);
  switch (code) {
  case VHLO_ARRAY: return take_items(reader, in, MLIR_LIST);
  case VHLO_DICTIONARY: return take_items(reader, in, MLIR_DICTIONARY);
  case VHLO_BOOLEAN: return number_attribute(HLO_PRED, take_index(in, 2, "truth value"));
  case VHLO_API_VERSION: return number_attribute(HLO_S32, take_varint(in));
  case VHLO_FLOAT:
  case VHLO_INTEGER: return take_number(reader, in);
  case VHLO_STRING: return text_attribute(take_string(reader, in));
  case VHLO_TENSOR: return take_tensor(reader, in);
  case VHLO_BOUNDS: return take_bounds(in);
  default: return (mlir_attribute){0};
  }
}

static mlir_attribute decode_builtin(bytecode_reader *reader, cursor *in) {
  mlir_attribute string;
  switch (take_varint(in)) {
  case BUILTIN_ARRAY: return take_items(reader, in, MLIR_LIST);
  case BUILTIN_DICTIONARY: return take_items(reader, in, MLIR_DICTIONARY);
  case BUILTIN_STRING: return text_attribute(take_string(reader, in));
  case BUILTIN_TYPED_STRING:
    string = text_attribute(take_string(reader, in));
    take_varint(in);
    return string;
  case BUILTIN_SYMBOL: return take_attribute_of(reader, in, MLIR_TEXT);
  case BUILTIN_UNIT: return (mlir_attribute){.kind = MLIR_UNIT};
  case BUILTIN_INTEGER:
  case BUILTIN_FLOAT: return take_number(reader, in);
  case BUILTIN_NUMBERS: return take_numbers(reader, in);
  case BUILTIN_TENSOR: return take_tensor(reader, in);
  default: return (mlir_attribute){0};
  }
}

static mlir_attribute decode(bytecode_reader *reader, cursor *in, const bytecode_entry *entry) {
  if (entry->is_text) {
    mlir_parser parser = mlir_parser_over(in->module, take_bytes(in, in->end - in->at));
    parser.nesting = reader->nesting;
    mlir_attribute attribute = mlir_parse_attribute(&parser, true);
    mlir_require_resources(&parser);
    return attribute;
  }
  if (!strcmp(entry->dialect, "vhlo")) return decode_vhlo(reader, in);
  if (!strcmp(entry->dialect, "builtin")) return decode_builtin(reader, in);
  if (!strcmp(entry->dialect, "stablehlo") && take_varint(in) == STABLEHLO_BOUNDS)
    return take_bounds(in);
  return (mlir_attribute){0};
}

mlir_attribute bytecode_attribute(bytecode_reader *reader, const cursor *from, uint64_t index) {
  bytecode_entry *entry =
      &reader->attributes.at[checked_index(from, index, reader->attributes.count, "attribute")];
  if (entry->attribute) return *entry->attribute;
  cursor in = enter_entry(reader, entry, "an attribute");
  mlir_attribute attribute = decode(reader, &in, entry);
  if (attribute.kind != MLIR_OPAQUE) require_end(&in);
  leave_entry(reader, entry);
  attribute.at = entry->at;
  attribute = mlir_weighed(attribute, entry->end - entry->at + attribute.text.size);
  entry->attribute = arena_copy(scratch(), &attribute, 1, sizeof attribute);
  return attribute;
}

mlir_attribute take_attribute(bytecode_reader *reader, cursor *in) {
  return bytecode_attribute(reader, in, take_varint(in));
}

mlir_attribute take_attribute_of(bytecode_reader *reader, cursor *in, mlir_kind kind) {
  size_t at = in->at;
  mlir_attribute attribute = take_attribute(reader, in);
  if (attribute.kind != kind)
    BAD_BYTECODE(in, at, "expected %s", kind == MLIR_TEXT ? "a string" : "a dictionary");
  return attribute;
}
