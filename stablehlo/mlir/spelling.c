/* Text for an attribute from bytecode. A custom-call's configuration reaches its target as text. */
#include "hlo/text/hlo_text.h"
#include "stablehlo/mlir/tree.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_GROWTH = 64 }; /* A bit of a packed array becomes `false, `. */

typedef struct speller {
  mlir_module *module;
  size_t at;
  text out;
} speller;

static void spell_type(text *out, hlo_type type) {
  const char *name = type_name(type);
  if (type_is(type, KIND_COMPLEX)) {
    text_printf(out, "complex<%s>", type_name(type_real_of(type)));
  } else if (type_is(type, KINDS_BITS)) {
    text_printf(out, "%si%s", type_is(type, KIND_UNSIGNED) ? "u" : "",
                type == HLO_PRED ? "1" : name + 1);
  } else {
    for (const char *at = name; *at; at++)
      text_add_char(out, at > name + 1 && *at >= 'a' ? (char)(*at - 'a' + 'A') : *at);
  }
}

/* MLIR's floats need a point, and what is not finite is written as its bits. */
static void spell_real(text *out, hlo_type type, const void *data, int64_t index) {
  bool is_float = type_is(type, KIND_FLOAT);
  if (is_float && !isfinite(scalar_load(type, data, index).f)) {
    hlo_type bits = type_of_kind(KIND_UNSIGNED, 8 * type_table[type].size);
    text_printf(out, "0x%" PRIX64, scalar_load(bits, data, index).u);
    return;
  }
  size_t start = out->size;
  print_element(out, type, data, index);
  if (!is_float || strchr(text_string(out) + start, '.')) return;
  size_t digits = start + strcspn(text_string(out) + start, "e");
  text_add(out, ".0");
  memmove(out->at + digits + 2, out->at + digits, out->size - 2 - digits);
  out->at[digits] = '.';
  out->at[digits + 1] = '0';
}

static void spell_element(text *out, const hlo_literal *literal, int64_t index) {
  hlo_type type = literal->shape.type;
  if (!type_is(type, KIND_COMPLEX)) {
    spell_real(out, type, literal->data, index);
    return;
  }
  for (int part = 0; part < 2; part++) {
    text_add_char(out, part ? ',' : '(');
    spell_real(out, type_real_of(type), literal->data, 2 * index + part);
  }
  text_add_char(out, ')');
}

static void spell_rows(text *out, const hlo_literal *literal, int dimension, int64_t *next) {
  if (dimension == literal->shape.rank) {
    spell_element(out, literal, (*next)++);
    return;
  }
  for (int64_t i = 0; i < literal->shape.dims[dimension]; i++) {
    text_add(out, i ? ", " : "[");
    spell_rows(out, literal, dimension + 1, next);
  }
  text_add_char(out, ']');
}

static void spell_elements(text *out, const mlir_elements *elements) {
  text_add(out, "dense<");
  if (shape_element_count(elements->type)) spell_rows(out, elements->literal, 0, &(int64_t){0});
  text_add(out, "> : tensor<");
  for (int d = 0; d < elements->type->rank; d++)
    text_printf(out, "%" PRId64 "x", elements->type->dims[d]);
  spell_type(out, elements->type->type);
  text_add_char(out, '>');
}

static void spell_string(text *out, byte_string string) {
  text_add_char(out, '"');
  for (size_t i = 0; i < string.size; i++) {
    uint8_t byte = (uint8_t)string.at[i];
    if (byte == '\\')
      text_add(out, "\\\\");
    else if (byte < ' ' || byte > '~' || byte == '"')
      text_printf(out, "\\%02X", byte);
    else
      text_add_char(out, (char)byte);
  }
  text_add_char(out, '"');
}

static void spell_name(text *out, const char *name) {
  static const char in_word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.$";
  if (*name >= 'A' && !name[strspn(name, in_word)])
    text_add(out, name);
  else
    spell_string(out, (byte_string){name, strlen(name)});
}

static void spell(speller *s, const mlir_attribute *attribute, int depth);

static void spell_items(speller *s, const mlir_attribute *attribute, int depth) {
  bool is_list = attribute->kind == MLIR_LIST;
  text_add_char(&s->out, is_list ? '[' : '{');
  for (size_t i = 0; i < attribute->items.count; i++) {
    const mlir_attribute *item = &attribute->items.at[i];
    if (i) text_add(&s->out, ", ");
    if (!is_list) {
      spell_name(&s->out, item->name);
      text_add(&s->out, " = ");
    }
    spell(s, item, depth + 1);
  }
  text_add_char(&s->out, is_list ? ']' : '}');
}

static void spell(speller *s, const mlir_attribute *attribute, int depth) {
  text *out = &s->out;
  if (depth > MLIR_MAX_NESTING || out->size / MOST_GROWTH > s->module->text_size)
    mlir_fail(s->module, s->at, HLO_LIMIT, "its configuration is too large to write out");
  if (attribute->written.size) {
    text_append(out, attribute->written.at, attribute->written.size);
    return;
  }
  switch (attribute->kind) {
  case MLIR_UNIT: text_add(out, "unit"); break;
  case MLIR_TEXT: spell_string(out, attribute->text); break;
  case MLIR_ELEMENTS: spell_elements(out, attribute->elements); break;
  case MLIR_LIST:
  case MLIR_DICTIONARY: spell_items(s, attribute, depth); break;
  case MLIR_NUMBER:
    spell_real(out, attribute->type, &attribute->bits, 0);
    if (attribute->type == HLO_PRED) break;
    text_add(out, " : ");
    spell_type(out, attribute->type);
    break;
  default:
    mlir_fail(s->module, s->at, HLO_UNSUPPORTED,
              "its configuration holds more than numbers, strings, arrays and dictionaries; pass "
              "the module as text");
  }
}

byte_string mlir_attribute_text(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->written.size) return attribute->written;
  speller s = {module, attribute->at, {.memory = scratch()}};
  spell(&s, attribute, 0);
  return (byte_string){s.out.at, s.out.size};
}
