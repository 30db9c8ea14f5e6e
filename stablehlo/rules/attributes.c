/* Reads an op's attributes by the table of forms. */
#include "stablehlo/forms.h"
#include "stablehlo/lowering.h"

static int64_t read_enumerator(const site *at, const op_field *field) {
  const char *word = site_text(at, field->name);
  for (int64_t value = 0; value < (int64_t)COUNT_OF(field_row(field)->words); value++)
    if (field_word(field, value) && !strcmp(field_word(field, value), word)) return value;
  fail(HLO_INVALID, "`%s` cannot be %s", field->name, word);
}

static int_list read_list(const site *at, const op_field *field, int_list before) {
  if (field->flags & FIELD_REQUIRED) site_attribute(at, field->name);
  if (field->flags & FIELD_SINGLE) {
    if (!mlir_find(at->op->attributes, field->name)) return (int_list){0};
    return int_list_copy(scratch(), (int64_t[]){site_integer(at, field->name)}, 1);
  }
  if (!(field->flags & (FIELD_PAIRED | FIELD_PER_DIMENSION))) return site_list(at, field->name);
  size_t count = field->flags & FIELD_PAIRED ? before.count : (size_t)site_array(at, 0)->rank;
  return (int_list){site_list_of(at, field->name, count), count};
}

hlo_op site_attributes(const site *at, opcode code) {
  hlo_op op = op_blank(code);
  int_list list = {0};
  for (const op_field *field = op_forms[code].fields; field->name; field++) {
    void *value = (char *)&op + field_row(field)->offset;
    bool is_required = field->flags & FIELD_REQUIRED;
    switch (field_row(field)->kind) {
    case HOLDS_INT:
      *(int64_t *)value = is_required ? site_integer(at, field->name)
                                      : site_integer_or(at, field->name, *(int64_t *)value);
      break;
    case HOLDS_BOOL:
      *(bool *)value = is_required ? site_integer(at, field->name) : site_flag(at, field->name);
      break;
    case HOLDS_ENUM: *(int64_t *)value = read_enumerator(at, field); break;
    case HOLDS_FLOAT:
      *(double *)value = mlir_float(at->lowering->module, site_attribute(at, field->name));
      break;
    case HOLDS_INT_LIST:
    case HOLDS_ONE_DIMENSION: *(int_list *)value = list = read_list(at, field, list); break;
    default: break;
    }
  }
  return op;
}

const int64_t *site_column(const site *at, opcode code, size_t column, size_t count) {
  for (const op_field *field = op_forms[code].fields; field->name; field++) {
    if (!field_is_column(field) || field->column != column) continue;
    if (field->flags & FIELD_REQUIRED) return site_list_of(at, field->name, count);
    return site_list_or(at, field->name, field->flags & FIELD_EDGES ? 2 * count : count,
                        !(field->flags & (FIELD_EDGES | FIELD_NARROW)));
  }
  return NULL;
}

string_pairs site_frontend_attributes(const site *at) {
  const mlir_attribute *given = mlir_find(at->op->attributes, "mhlo.frontend_attributes");
  VECTOR(string_pair) pairs = {0};
  for (size_t i = 0; given && i < given->items.count; i++) {
    const mlir_attribute *entry = &given->items.at[i];
    if (entry->name && entry->kind == MLIR_TEXT)
      PUSH(scratch(), pairs, (string_pair){entry->name, entry->text.at});
  }
  return (string_pairs){pairs.at, pairs.count};
}
