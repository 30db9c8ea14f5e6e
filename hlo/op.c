/* Questions about a single op. */
#include "hlo/ir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

hlo_op op_blank(opcode code) {
  hlo_op op;
  memset(&op, 0, sizeof op);
  op.opcode = code;
  for (const attribute *id = op_table[code].attributes; *id; id++) {
    const attribute_info *info = &attribute_table[*id];
    void *field = (char *)&op + info->offset;
    if (info->kind == HOLDS_BOOL) *(bool *)field = info->default_value;
    if (info->kind == HOLDS_INT || info->kind == HOLDS_ENUM)
      *(int64_t *)field = info->default_value;
  }
  return op;
}

const char *const order_words[] = {
    [ORDER_DEFAULT] = "PARTIAL", [ORDER_TOTAL] = "TOTAL", [ORDER_WEAK] = "WEAK"};

void drop_usual_order(hlo_op *op) {
  if (!op->operand_count) return;
  hlo_type type = operand_shape(op, 0)->type;
  int64_t usual = type_is(type, KINDS_INEXACT) ? ORDER_FLOAT
                  : type_is(type, KIND_SIGNED) ? ORDER_SIGNED
                                               : ORDER_UNSIGNED;
  if (op->compare.order == usual || (compare_orders_nans(op) && usual != ORDER_FLOAT))
    op->compare.order = ORDER_DEFAULT;
}

bool op_has_side_effect(const hlo_op *op) {
  if (op_row(op)->flags & SIDE_EFFECT) return true;
  for (size_t i = 0; i < op->callee_count; i++)
    if (op->callees[i]->has_side_effect) return true;
  return op->opcode == OP_CUSTOM_CALL && op->custom.has_side_effect;
}

bool op_has_foreign_call(const hlo_op *op) {
  for (size_t i = 0; i < op->callee_count; i++)
    if (op->callees[i]->has_foreign_call) return true;
  return op->opcode == OP_CUSTOM_CALL && !op->custom.builtin;
}

bool op_has_check(const hlo_op *op) {
  for (size_t i = 0; i < op->callee_count; i++)
    if (op->callees[i]->has_check) return true;
  return op->size_checks || op->range_check || target_is(op_target(op), CHECKS_VALUES);
}

void op_count_tuple_leaves(const hlo_op *op, size_t *total) {
  bool walks_operands = op->opcode != OP_GET_TUPLE_ELEMENT && op->opcode != OP_TUPLE;
  if (op->shape) *total += op->shape->leaves;
  for (size_t i = 0; walks_operands && i < op->operand_count; i++)
    *total += operand_shape(op, i)->leaves;
  if (*total > MAX_MODULE_TUPLE_LEAVES)
    fail_at(op, HLO_LIMIT,
            "the module's ops take and give more tuple elements than the limit of %d",
            MAX_MODULE_TUPLE_LEAVES);
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size) {
  return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

static bool same_labels(const convolution_labels *a, const convolution_labels *b) {
  if (!a || !b) return a == b;
  return memcmp(a, b, offsetof(convolution_labels, input_spatial)) == 0 &&
         int_list_equal(a->input_spatial, b->input_spatial) &&
         int_list_equal(a->kernel_spatial, b->kernel_spatial) &&
         int_list_equal(a->output_spatial, b->output_spatial);
}

static bool same_lists(const int_lists *a, const int_lists *b) {
  if (a->count != b->count) return false;
  for (size_t i = 0; i < a->count; i++)
    if (!int_list_equal(a->at[i], b->at[i])) return false;
  return true;
}

static bool same_literals(const hlo_literal *a, const hlo_literal *b) {
  return a && b ? literal_equal(a, b) : a == b;
}

#define AS(type, field) (*(type const *)(field))
#define SAME_ITEMS(type)                                                                           \
  same_bytes(AS(type, a).at, AS(type, a).count * sizeof *AS(type, a).at, AS(type, b).at,           \
             AS(type, b).count * sizeof *AS(type, b).at)

static bool same_attribute(attribute_kind kind, const void *a, const void *b) {
  switch (kind) {
  case HOLDS_INT:
  case HOLDS_ENUM:
  case HOLDS_FLOAT: return memcmp(a, b, sizeof(int64_t)) == 0;
  case HOLDS_BOOL: return AS(bool, a) == AS(bool, b);
  case HOLDS_INT_LIST:
  case HOLDS_ONE_DIMENSION: return SAME_ITEMS(int_list);
  case HOLDS_WINDOW: return SAME_ITEMS(window);
  case HOLDS_SLICE: return SAME_ITEMS(slice_list);
  case HOLDS_PADDING: return SAME_ITEMS(pad_list);
  case HOLDS_INT_LISTS: return same_lists(a, b);
  case HOLDS_STRING: return strcmp(AS(char *, a), AS(char *, b)) == 0;
  case HOLDS_BYTES:
    return same_bytes(AS(byte_string, a).at, AS(byte_string, a).size, AS(byte_string, b).at,
                      AS(byte_string, b).size);
  case HOLDS_LITERAL: return same_literals(AS(hlo_literal *, a), AS(hlo_literal *, b));
  case HOLDS_LABELS: return same_labels(AS(convolution_labels *, a), AS(convolution_labels *, b));
  }
  return false;
}

bool op_attributes_equal(const hlo_op *a, const hlo_op *b) {
  if (a->opcode != b->opcode) return false;
  for (const attribute *id = op_row(a)->attributes; *id; id++) {
    const attribute_info *info = &attribute_table[*id];
    if (!same_attribute(info->kind, (const char *)a + info->offset, (const char *)b + info->offset))
      return false;
  }
  return true;
}

static void describe_call(text *out, const hlo_op *op) {
  enum { MOST_OPERANDS = 6, LONGEST_SHAPE = 120 };
  if (op->name) text_printf(out, "%s = ", op->name);
  text_printf(out, "%s(", op_row(op)->name);
  for (size_t i = 0; i < op->operand_count && i < MOST_OPERANDS; i++) {
    const char *shape = shape_string(operand_shape(op, i));
    text_printf(out, "%s%.*s%s", i ? ", " : "", LONGEST_SHAPE, shape,
                strlen(shape) > LONGEST_SHAPE ? "..." : "");
  }
  text_add(out, op->operand_count > MOST_OPERANDS ? ", ...)" : ")");
}

const char *op_description(const hlo_op *op) {
  text out = {.memory = scratch()};
  /* A range check's message names the op that it serves. */
  if (op->range_check && op->name)
    text_add(&out, op->name);
  else
    describe_call(&out, op);
  const op_source *source = op->source;
  if (source && source->file && *source->file)
    text_printf(&out, " at %s:%d", source->file, source->line);
  else if (source && source->name && *source->name)
    text_printf(&out, " from %s", source->name);
  return out.at;
}

void fail_at(const hlo_op *op, hlo_code code, const char *format, ...) {
  text cause = {.memory = scratch()};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&cause, format, arguments);
  va_end(arguments);
  fail(code, "%s: %s", op_description(op), cause.at);
}

const char *message_of_words(const char *message, const char *const *words, size_t count) {
  text out = {.memory = scratch()};
  for (const char *next = message; *next; next++) {
    size_t digits = *next == '{' ? strspn(next + 1, "0123456789") : 0;
    size_t number = digits > 0 && next[1 + digits] == '}' ? strtoul(next + 1, NULL, 10) : SIZE_MAX;
    if (number >= count) {
      text_add_char(&out, *next);
      continue;
    }
    text_add(&out, words[number]);
    next += 1 + digits;
  }
  return text_string(&out);
}

const char *message_of_numbers(const char *message, int_list numbers) {
  const char **words = NEW_ARRAY(scratch(), const char *, numbers.count);
  for (size_t i = 0; i < numbers.count; i++)
    words[i] = arena_printf(scratch(), "%" PRId64, numbers.at[i]);
  return message_of_words(message, words, numbers.count);
}

void range_check_apply(const hlo_op *op, int64_t low, int64_t value, int64_t high) {
  if (value < low || value > high)
    fail_at(op, HLO_RUN_FAILED, "%s", message_of_numbers(op->range_check, INTS(value, low, high)));
}
