#include "stablehlo/write/configuration.h"

#include "hlo/text/hlo_text.h"
#include "stablehlo/mlir/tree.h"
#include "stablehlo/write/writer.h"

enum { MOST_GROWTH = 64 }; /* A bit of a packed array becomes `false, `. */

typedef struct speller {
  mlir_module *module;
  size_t at;
  text out;
} speller;

static void spell_name(text *out, const char *name) {
  static const char in_word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.$";
  if (*name >= 'A' && !name[strspn(name, in_word)])
    text_add(out, name);
  else
    write_string(out, name);
}

static void spell_number(text *out, const mlir_attribute *number) {
  if (type_is(number->type, KIND_FLOAT))
    write_float(out, number->type, scalar_load(number->type, &number->bits, 0).f);
  else
    print_element(out, number->type, &number->bits, 0);
  if (number->type == HLO_PRED) return;
  text_add(out, " : ");
  write_element_type(out, number->type);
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
  case MLIR_TEXT: write_quoted(out, attribute->text); break;
  case MLIR_ELEMENTS:
    write_elements(out, attribute->elements->literal, attribute->elements->type);
    break;
  case MLIR_LIST:
  case MLIR_DICTIONARY: spell_items(s, attribute, depth); break;
  case MLIR_NUMBER: spell_number(out, attribute); break;
  default:
    mlir_fail(s->module, s->at, HLO_UNSUPPORTED,
              "its configuration holds more than numbers, strings, arrays and dictionaries; pass "
              "the module as text");
  }
}

byte_string configuration_text(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->written.size) return attribute->written;
  speller s = {module, attribute->at, {.memory = scratch()}};
  spell(&s, attribute, 0);
  return (byte_string){s.out.at, s.out.size};
}
