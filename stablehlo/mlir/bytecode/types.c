/* VHLO's types, and the builtin ones that Shardy's ops and a module's attributes have. */
#include "stablehlo/mlir/bytecode/reader.h"
#include "stablehlo/mlir/parser.h"

#include <inttypes.h>

typedef enum type_form {
  TYPE_UNKNOWN,
  TYPE_ELEMENT, /* Its name says all. */
  TYPE_INTEGER,
  TYPE_COMPLEX,
  TYPE_TENSOR,
  TYPE_BOUNDED_TENSOR,
  TYPE_UNRANKED,
  TYPE_TUPLE,
  TYPE_TOKEN,
  TYPE_QUANTIZED,
  TYPE_FOREIGN /* No HLO shape stands for it. */
} type_form;

typedef struct type_code {
  type_form form;
  const char *name;
} type_code;

#define ELEMENT(name)                                                                              \
  { TYPE_ELEMENT, name }
#define FOREIGN(name)                                                                              \
  { TYPE_FOREIGN, name }
#define FORM(form)                                                                                 \
  { TYPE_##form, NULL }

// clang-format off
static const type_code vhlo_types[] = {
    [0] = ELEMENT("i1"), FORM(COMPLEX), ELEMENT("bf16"), ELEMENT("f16"), ELEMENT("f32"),
    [5] = ELEMENT("f64"), ELEMENT("f8E4M3FN"), ELEMENT("f8E5M2"), FOREIGN("function"),
    [9] = ELEMENT("index"),
    [10] = ELEMENT("i4"), ELEMENT("i8"), ELEMENT("i16"), ELEMENT("i32"), ELEMENT("i64"),
    [15] = ELEMENT("ui4"), ELEMENT("ui8"), ELEMENT("ui16"), ELEMENT("ui32"), ELEMENT("ui64"),
    [20] = FORM(TENSOR), FORM(BOUNDED_TENSOR), FORM(TOKEN), FORM(TUPLE), FORM(QUANTIZED),
    [25] = FORM(UNRANKED), ELEMENT("i1") /* A witness. */,
    [27] = ELEMENT("f8E4M3FNUZ"), ELEMENT("f8E5M2FNUZ"), ELEMENT("f8E4M3B11FNUZ"),
    [30] = FORM(QUANTIZED), ELEMENT("i2"), ELEMENT("ui2"), FOREIGN("none"), ELEMENT("tf32"),
    [35] = ELEMENT("f8E4M3"), ELEMENT("f8E3M4"), ELEMENT("f4E2M1FN"), ELEMENT("f6E2M3FN"),
    [39] = ELEMENT("f6E3M2FN"), ELEMENT("f8E8M0FNU"), FOREIGN("memref"), FOREIGN("future"),
    [43] = ELEMENT("f8E5M3FNU")};

static const type_code builtin_types[] = {
    [0] = FORM(INTEGER), ELEMENT("index"), FOREIGN("function"), ELEMENT("bf16"), ELEMENT("f16"),
    [5] = ELEMENT("f32"), ELEMENT("f64"), ELEMENT("f80"), ELEMENT("f128"), FORM(COMPLEX),
    [10] = FOREIGN("memref"), FOREIGN("memref"), FOREIGN("none"), FORM(TENSOR),
    [14] = FORM(BOUNDED_TENSOR), FORM(TUPLE), FOREIGN("memref"), FOREIGN("memref"), FORM(UNRANKED),
    [19] = FOREIGN("vector"), FOREIGN("vector"), ELEMENT("tf32"), ELEMENT("f8E5M2"),
    [23] = ELEMENT("f8E4M3"), ELEMENT("f8E4M3FN"), ELEMENT("f8E5M2FNUZ"), ELEMENT("f8E4M3FNUZ"),
    [27] = ELEMENT("f8E4M3B11FNUZ"), ELEMENT("f8E3M4"), ELEMENT("f4E2M1FN"), ELEMENT("f6E2M3FN"),
    [31] = ELEMENT("f6E3M2FN"), ELEMENT("f8E8M0FNU")};

/* Beside Shardy's ops, a value keeps the type that it had before it was versioned. */
static const type_code stablehlo_types[] = {FORM(TOKEN)};
// clang-format on

static type_code code_in(const char *dialect, uint64_t code) {
  if (!strcmp(dialect, "vhlo") && code < COUNT_OF(vhlo_types)) return vhlo_types[code];
  if (!strcmp(dialect, "builtin") && code < COUNT_OF(builtin_types)) return builtin_types[code];
  if (!strcmp(dialect, "stablehlo") && code < COUNT_OF(stablehlo_types))
    return stablehlo_types[code];
  return (type_code){0};
}

static hlo_type type_called(cursor *in, size_t at, const char *name) {
  return mlir_element_type(in->module, at, (byte_string){name, strlen(name)});
}

/* The width, above two bits that are 2 for an unsigned type. */
static hlo_type take_integer_type(cursor *in) {
  size_t at = in->at;
  uint64_t both = take_varint(in);
  return type_called(in, at,
                     arena_printf(scratch(), "%si%" PRIu64, both % 4 == 2 ? "u" : "", both / 4));
}

static hlo_type take_element_type(bytecode_reader *reader, cursor *in) {
  size_t at = in->at;
  const hlo_shape *element = take_type(reader, in);
  if (!shape_is_scalar(element)) BAD_BYTECODE(in, at, "expected an element type");
  return element->type;
}

static hlo_shape take_tensor_type(bytecode_reader *reader, cursor *in, bool has_bounds) {
  size_t start = in->at;
  mlir_attribute bounds = has_bounds ? take_attribute(reader, in) : (mlir_attribute){0};
  size_t rank = take_count(in);
  if (rank > MAX_RANK) mlir_fail(in->module, start, HLO_LIMIT, "more than %d dimensions", MAX_RANK);
  hlo_shape type = {.rank = (int)rank};
  for (size_t d = 0; d < rank; d++) {
    int64_t size = take_signed(in);
    if (size < 0 && size != BYTECODE_DYNAMIC) BAD_BYTECODE(in, start, "a size is negative");
    type.dynamic |= (uint32_t)(size < 0) << d;
    type.dims[d] = size < 0 ? MLIR_UNBOUNDED : size;
  }
  type.type = take_element_type(reader, in);
  if (has_bounds) mlir_set_bounds(in->module, &type, bounds);
  mlir_require_fewer_elements(in->module, start, &type);
  return type;
}

static const hlo_shape *take_tuple_type(bytecode_reader *reader, cursor *in) {
  mlir_types elements = {0};
  for (size_t left = take_count(in); left; left--) PUSH(scratch(), elements, take_type(reader, in));
  return shape_tuple(scratch(), elements.at, elements.count);
}

static const hlo_shape *decode_type(bytecode_reader *reader, cursor *in, const char *dialect) {
  size_t at = in->at;
  uint64_t number = take_varint(in);
  type_code code = code_in(dialect, number);
  hlo_shape type = {0};
  switch (code.form) {
  case TYPE_ELEMENT: type.type = type_called(in, at, code.name); break;
  case TYPE_INTEGER: type.type = take_integer_type(in); break;
  case TYPE_COMPLEX:
    type.type = mlir_complex_type(in->module, at, take_element_type(reader, in));
    break;
  case TYPE_TENSOR:
  case TYPE_BOUNDED_TENSOR:
    type = take_tensor_type(reader, in, code.form == TYPE_BOUNDED_TENSOR);
    break;
  case TYPE_TOKEN: type.type = HLO_TOKEN; break;
  case TYPE_TUPLE: return take_tuple_type(reader, in);
  case TYPE_UNRANKED: mlir_refuse_unranked(in->module, at);
  case TYPE_QUANTIZED: mlir_refuse_quantized(in->module, at);
  case TYPE_FOREIGN:
    mlir_fail(in->module, at, HLO_UNSUPPORTED, "`%s` types are not supported", code.name);
  case TYPE_UNKNOWN:
    fail_as_unknown(reader, at, arena_printf(scratch(), "type %" PRIu64 " of %s", number, dialect));
  }
  return arena_copy(scratch(), &type, 1, sizeof type);
}

const hlo_shape *bytecode_type(bytecode_reader *reader, const cursor *from, uint64_t index) {
  bytecode_entry *entry =
      &reader->types.at[checked_index(from, index, reader->types.count, "type")];
  if (entry->type) return entry->type;
  cursor in = enter_entry(reader, entry, "a type");
  if (entry->is_text) {
    mlir_parser parser = mlir_parser_over(in.module, take_bytes(&in, in.end - in.at));
    parser.nesting = reader->nesting;
    entry->type = mlir_parse_type(&parser);
  } else {
    entry->type = decode_type(reader, &in, entry->dialect);
    require_end(&in);
  }
  leave_entry(reader, entry);
  return entry->type;
}

const hlo_shape *take_type(bytecode_reader *reader, cursor *in) {
  return bytecode_type(reader, in, take_varint(in));
}
