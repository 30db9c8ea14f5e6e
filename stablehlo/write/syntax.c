/* MLIR's types, strings, numbers, constants and locations. */
#include "hlo/text/syntax.h"
#include "hlo/text/decimal.h"
#include "hlo/text/hlo_text.h"
#include "stablehlo/write/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Larger constants are written as hexadecimal strings, which are read many times as fast. */
enum { MOST_LISTED_ELEMENTS = 100 };

static const char HEX_DIGITS[] = "0123456789ABCDEF";

void write_element_type(text *out, hlo_type type) {
  const type_info *info = &type_table[type];
  if (type == HLO_PRED) {
    text_add(out, "i1");
  } else if (info->kind == KIND_COMPLEX) {
    text_printf(out, "complex<%s>", type_name(type_real_of(type)));
  } else if (info->kind == KIND_FLOAT) {
    for (const char *at = info->name; *at; at++)
      text_add_char(out, at > info->name && info->bits <= 8 && *at >= 'a' ? (char)(*at - 32) : *at);
  } else if (info->bits > 1) {
    text_add(out, info->kind == KIND_SIGNED ? "i" : "ui");
    emit_integer(out, info->bits);
  } else {
    fail(HLO_UNSUPPORTED, "StableHLO has no type for %s", info->name);
  }
}

void write_type(text *out, const hlo_shape *type) {
  if (type->type == HLO_TOKEN) {
    text_add(out, "!stablehlo.token");
    return;
  }
  text_add(out, shape_is_tuple(type) ? "tuple<" : "tensor<");
  for (size_t i = 0; i < type->count; i++) {
    emit_separator(out, ", ", i);
    write_type(out, type->elements[i]);
  }
  for (int d = 0; d < type->rank; d++) {
    emit_integer(out, type->dims[d]);
    text_add_char(out, 'x');
  }
  if (!shape_is_tuple(type)) write_element_type(out, type->type);
  text_add_char(out, '>');
}

void write_types(text *out, type_list types) {
  for (size_t i = 0; i < types.count; i++) {
    emit_separator(out, ", ", i);
    write_type(out, types.at[i]);
  }
}

static void write_byte(text *out, uint8_t byte) {
  text_append(out, (char[]){HEX_DIGITS[byte >> 4], HEX_DIGITS[byte & 15]}, 2);
}

void write_quoted(text *out, byte_string bytes) {
  text_add_char(out, '"');
  for (size_t i = 0; i < bytes.size; i++) {
    uint8_t byte = (uint8_t)bytes.at[i];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      text_add_char(out, (char)byte);
    } else {
      text_add_char(out, '\\');
      write_byte(out, byte);
    }
  }
  text_add_char(out, '"');
}

void write_string(text *out, const char *string) {
  write_quoted(out, (byte_string){string, string ? strlen(string) : 0});
}

void write_integers(text *out, int_list list) {
  for (size_t i = 0; i < list.count; i++) {
    emit_separator(out, ", ", i);
    emit_integer(out, list.at[i]);
  }
}

/* MLIR's floats need a point, and those that are not finite are written as their bits. */
static void write_stored_float(text *out, hlo_type type, const void *data, int64_t index) {
  double value = scalar_load(type, data, index).f;
  if (!isfinite(value)) {
    const uint8_t *bytes = (const uint8_t *)data + (size_t)index * type_size(type);
    text_add(out, "0x");
    for (size_t i = type_size(type); i-- > 0;) write_byte(out, bytes[i]);
    return;
  }
  size_t start = out->size;
  emit_decimal(out, type, value);
  size_t size = out->size - start;
  if (memchr(out->at + start, '.', size)) return;
  const char *exponent = memchr(out->at + start, 'e', size);
  size_t place = exponent ? (size_t)(exponent - out->at) : out->size, rest = out->size - place;
  text_add(out, ".0");
  memmove(out->at + place + 2, out->at + place, rest);
  memcpy(out->at + place, (char[]){'.', '0'}, 2);
}

void write_float(text *out, hlo_type type, double value) {
  double stored;
  scalar_store(type, &stored, 0, (scalar){.f = value});
  write_stored_float(out, type, &stored, 0);
}

static void write_element(text *out, const hlo_literal *literal, int64_t index) {
  hlo_type type = literal->shape.type;
  if (type_is(type, KINDS_BITS)) {
    print_element(out, type, literal->data, index);
  } else if (type_is(type, KIND_FLOAT)) {
    write_stored_float(out, type, literal->data, index);
  } else {
    for (int part = 0; part < 2; part++) {
      text_add_char(out, part ? ',' : '(');
      write_stored_float(out, type_real_of(type), literal->data, 2 * index + part);
    }
    text_add_char(out, ')');
  }
}

static void write_rows(text *out, const hlo_literal *literal, int dimension, int64_t *next) {
  if (dimension == literal->shape.rank) {
    write_element(out, literal, (*next)++);
    return;
  }
  text_add_char(out, '[');
  for (int64_t i = 0; i < literal->shape.dims[dimension]; i++) {
    emit_separator(out, ", ", (size_t)i);
    write_rows(out, literal, dimension + 1, next);
  }
  text_add_char(out, ']');
}

/* Versions of MLIR differ on how a string packs elements narrower than a byte. */
static void write_contents(text *out, const hlo_literal *literal) {
  hlo_type type = literal->shape.type;
  const uint8_t *bytes = literal->data;
  size_t size = shape_byte_size(&literal->shape), each = type_size(type);
  if (!size) return;
  if (!memcmp(bytes, bytes + each, size - each)) {
    write_element(out, literal, 0);
  } else if (size / each <= MOST_LISTED_ELEMENTS || type == HLO_PRED || type_table[type].bits < 8) {
    write_rows(out, literal, 0, &(int64_t){0});
  } else {
    text_add(out, "\"0x");
    for (size_t i = 0; i < size; i++) write_byte(out, bytes[i]);
    text_add_char(out, '"');
  }
}

void write_elements(text *out, const hlo_literal *literal, const hlo_shape *type) {
  text_add(out, literal ? "dense<" : "dense_resource<__elided__");
  if (literal) write_contents(out, literal);
  text_add(out, "> : ");
  write_type(out, type);
}

void write_location(text *out, const op_source *source) {
  if (!source || (!source->name && !source->file)) return;
  text_add(out, " loc(");
  if (source->name) write_string(out, source->name);
  if (source->file) {
    if (source->name) text_add_char(out, '(');
    write_string(out, source->file);
    text_printf(out, ":%" PRId32 ":%" PRId32 "%s", source->line < 0 ? 0 : source->line,
                source->column < 0 ? 0 : source->column, source->name ? ")" : "");
  }
  text_add_char(out, ')');
}

text *add_key(text *attributes, const char *name) {
  text_printf(attributes, "%s%s = ", attributes->size ? ", " : "", name);
  return attributes;
}
