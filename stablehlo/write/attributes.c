/* Attributes: those in the table of forms, and annotations. */
#include "hlo/text/syntax.h"
#include "stablehlo/forms.h"
#include "stablehlo/write/writer.h"

#include <inttypes.h>
#include <string.h>

static void write_array(text *out, int_list list, bool of_flags) {
  text_add(out, of_flags ? "array<i1" : "array<i64");
  for (size_t i = 0; i < list.count; i++) {
    text_add(out, i ? ", " : ": ");
    if (of_flags)
      text_add(out, list.at[i] ? "true" : "false");
    else
      emit_integer(out, list.at[i]);
  }
  text_add_char(out, '>');
}

static void write_column(text *out, const hlo_op *op, const op_field *field) {
  attribute_kind kind = field_row(field)->kind;
  size_t count = kind == HOLDS_SLICE     ? op->slice.count
                 : kind == HOLDS_PADDING ? op->padding.count
                                         : op->window.count;
  int64_t width = field->flags & FIELD_EDGES ? 2 : 1;
  hlo_shape shape = shape_array(HLO_S64, DIMS((int64_t)count, width));
  hlo_literal *column = literal_new(&shape);
  for (size_t d = 0; d < count; d++) {
    const void *row = kind == HOLDS_SLICE     ? (const void *)&op->slice.at[d]
                      : kind == HOLDS_PADDING ? (const void *)&op->padding.at[d]
                                              : &op->window.at[d];
    memcpy((int64_t *)column->data + d * width, (const char *)row + field->column,
           width * sizeof(int64_t));
  }
  if (field->flags & FIELD_EDGES)
    write_elements(out, column, &shape);
  else
    write_array(out, (int_list){column->data, count}, field->flags & FIELD_NARROW);
}

static void add_integer(text *out, const op_field *field, int64_t value) {
  emit_integer(add_key(out, field->name), value);
  if (!(field->flags & FIELD_IN_RECORD))
    text_add(out, field->flags & FIELD_NARROW ? " : i32" : " : i64");
}

static void add_list(text *out, const op_field *field, int_list list) {
  if (field->flags & FIELD_SINGLE) {
    add_integer(out, field, list.at[0]);
  } else if (!(field->flags & FIELD_IN_RECORD)) {
    write_array(add_key(out, field->name), list, false);
  } else if (list.count) {
    text_add_char(add_key(out, field->name), '[');
    write_integers(out, list);
    text_add_char(out, ']');
  }
}

static void add_flag(text *out, const op_field *field, bool value) {
  if (value && field->flags & FIELD_UNIT)
    text_printf(out, "%s%s", out->size ? ", " : "", field->name);
  else if (value || field->flags & FIELD_REQUIRED)
    text_add(add_key(out, field->name), value ? "true" : "false");
}

static void add_field(text *out, const hlo_op *op, const op_field *field) {
  const void *value = (const char *)op + field_row(field)->offset;
  switch (field_row(field)->kind) {
  case HOLDS_INT: add_integer(out, field, *(const int64_t *)value); break;
  case HOLDS_BOOL: add_flag(out, field, *(const bool *)value); break;
  case HOLDS_INT_LIST:
  case HOLDS_ONE_DIMENSION: add_list(out, field, *(const int_list *)value); break;
  case HOLDS_ENUM:
    text_printf(add_key(out, field->name), "#stablehlo<%s %s>", field->enumeration,
                field_word(field, *(const int64_t *)value));
    break;
  case HOLDS_FLOAT:
    write_float(add_key(out, field->name), HLO_F32, *(const double *)value);
    text_add(out, " : f32");
    break;
  default: write_column(add_key(out, field->name), op, field);
  }
}

static void add_precision(text *out, const hlo_op *op) {
  static const char *const words[] = {"DEFAULT", "HIGH", "HIGHEST"};
  int_list given = annotations_of(op)->operand_precision;
  int64_t pair[2] = {0};
  for (size_t i = 0; i < given.count && i < 2; i++)
    if ((uint64_t)given.at[i] < COUNT_OF(words)) pair[i] = given.at[i];
  if (pair[0] || pair[1])
    text_printf(add_key(out, "precision_config"),
                "[#stablehlo<precision %s>, #stablehlo<precision %s>]", words[pair[0]],
                words[pair[1]]);
}

/* False if the dot names no algorithm. The rows go by XLA's numbers. */
static bool add_algorithm(text *out, const hlo_op *op) {
  static const struct {
    const char *factors, *sums; /* No factors: the operands' own types. */
    int products;
    bool is_imprecise;
  } algorithms[] = {
      {NULL, "f32", 1, false},   {NULL, "f32", 1, true},     {"f16", "f16", 1, false},
      {"f16", "f32", 1, false},  {"bf16", "bf16", 1, false}, {"bf16", "f32", 1, false},
      {"bf16", "f32", 3, false}, {"bf16", "f32", 6, false},  {"tf32", "f32", 1, false},
      {"tf32", "f32", 3, false}, {"f32", "f32", 1, false},   {"f64", "f64", 1, false},
      {"bf16", "f32", 9, false}};
  uint64_t row = (uint64_t)annotations_of(op)->precision_algorithm - 1;
  if (op->opcode != OP_DOT || row >= COUNT_OF(algorithms)) return false;
  text_add(add_key(out, "algorithm"), "#stablehlo.dot_algorithm<");
  for (size_t side = 0; side < 2; side++) {
    text_printf(out, "%s_precision_type = ", side ? "rhs" : "lhs");
    if (algorithms[row].factors)
      text_add(out, algorithms[row].factors);
    else
      write_element_type(out, operand_shape(op, side)->type);
    text_add(out, ", ");
  }
  text_printf(out,
              "accumulation_type = %s, lhs_component_count = 1, rhs_component_count = 1, "
              "num_primitive_operations = %d, allow_imprecise_accumulation = %s>",
              algorithms[row].sums, algorithms[row].products,
              algorithms[row].is_imprecise ? "true" : "false");
  return true;
}

static void add_accuracy(text *out, const result_accuracy *wanted) {
  if (!wanted || (!wanted->has_tolerance && !wanted->mode)) return;
  text_add(add_key(out, "result_accuracy"), "#stablehlo.result_accuracy<");
  if (wanted->has_tolerance) {
    text_add(out, "atol = ");
    write_float(out, HLO_F64, wanted->atol);
    text_add(out, ", rtol = ");
    write_float(out, HLO_F64, wanted->rtol);
    text_printf(out, ", ulps = %" PRId64 ", ", wanted->ulps);
  }
  text_printf(out, "mode = #stablehlo.result_accuracy_mode<%s>>",
              wanted->has_tolerance ? "TOLERANCE" : "HIGHEST");
}

void add_form_attributes(text *attributes, const hlo_op *op) {
  const op_form *form = &op_forms[op->opcode];
  text record = {.memory = scratch()};
  for (const op_field *field = form->fields; field->name; field++)
    add_field(field->flags & FIELD_IN_RECORD ? &record : attributes, op, field);
  if (form->record_name)
    text_printf(add_key(attributes, form->record_name), "%s<%s>", form->record_kind,
                text_string(&record));
  bool multiplies = op->opcode == OP_DOT || op->opcode == OP_CONVOLUTION;
  if (multiplies && !add_algorithm(attributes, op)) add_precision(attributes, op);
  if (op_row(op)->flags & APPROXIMATE)
    add_accuracy(attributes, annotations_of(op)->result_accuracy);
}

const sharding *leaf_sharding(const sharding *split, size_t leaf) {
  if (!split || split->type != SHARDING_TUPLE) return split;
  return leaf < split->elements.count ? &split->elements.at[leaf] : NULL;
}

void add_sharding(text *attributes, const sharding *split, size_t results) {
  if (results == 1) split = leaf_sharding(split, 0);
  if (!split || (split->type == SHARDING_TUPLE && split->elements.count != results)) return;
  text written = {.memory = scratch()};
  sharding_syntax.write(&written, &split);
  write_quoted(add_key(attributes, "mhlo.sharding"), (byte_string){written.at, written.size});
}

/* A key of MLIR's is not empty, and does not repeat. As in XLA, the last value counts. */
void add_frontend_attributes(text *attributes, string_pairs pairs) {
  map last = {.memory = scratch()};
  text entries = {.memory = scratch()};
  for (size_t i = 0; i < pairs.count; i++)
    if (pairs.at[i].key && *pairs.at[i].key)
      *map_slot(&last, pairs.at[i].key, strlen(pairs.at[i].key)) = (void *)&pairs.at[i];
  for (size_t i = 0; i < pairs.count; i++) {
    const char *key = pairs.at[i].key;
    if (!key || map_get(&last, key, strlen(key)) != &pairs.at[i]) continue;
    emit_separator(&entries, ", ", entries.size);
    write_string(&entries, key);
    text_add(&entries, " = ");
    write_string(&entries, pairs.at[i].value);
  }
  if (entries.size)
    text_printf(add_key(attributes, "mhlo.frontend_attributes"), "{%s}", text_string(&entries));
}
