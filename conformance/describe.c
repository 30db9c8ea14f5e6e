#include "conformance/describe.h"

#include "api/call.h"
#include "hlo/text/hlo_text.h"
#include "hlo/turned.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* numpy's defaults. */
enum { SUMMARY_THRESHOLD = 1000, EDGE_ITEMS = 3, LINE_WIDTH = 100 };

char *exported_text(const char *string) {
  char *copy = NULL;
  if (string) bytes_export((byte_string){string, strlen(string)}, &copy, NULL);
  return copy;
}

const char *element_text(const hlo_literal *array, int64_t position) {
  text out = {.memory = scratch()};
  print_element(&out, array->shape.type, array->data, position);
  return text_string(&out);
}

const char *index_text(const hlo_shape *shape, int64_t position) {
  const char *rest = "]";
  for (int d = shape->rank; d-- > 0; position /= shape->dims[d])
    rest =
        arena_printf(scratch(), "%s%" PRId64 "%s", d ? "," : "", position % shape->dims[d], rest);
  return arena_printf(scratch(), "[%s", rest);
}

const double *complex_elements(const hlo_literal *array) {
  return literal_convert(array, HLO_C128)->data;
}

typedef struct array_printer {
  text *out;
  text element;
  const hlo_literal *array;
  bool is_summarized;
} array_printer;

static bool is_skipped(const array_printer *printer, int64_t index, int64_t size) {
  return printer->is_summarized && index == EDGE_ITEMS && size > 2 * (int64_t)EDGE_ITEMS;
}

static void print_row(array_printer *printer, int64_t start, int64_t size, int indent) {
  text *out = printer->out, *element = &printer->element;
  size_t line_start = out->size - (size_t)indent;
  text_add_char(out, '{');
  for (int64_t i = 0; i < size; i++) {
    element->size = 0;
    if (is_skipped(printer, i, size)) {
      text_add(element, "...");
      i = size - EDGE_ITEMS - 1;
    } else {
      print_element(element, printer->array->shape.type, printer->array->data, start + i);
    }
    if (i && out->size - line_start + element->size + 3 > LINE_WIDTH) {
      line_start = out->size + 2;
      text_printf(out, ",\n%*s", indent + 1, "");
    } else if (i) {
      text_add(out, ", ");
    }
    text_append(out, element->at, element->size);
  }
  text_add_char(out, '}');
}

/* `position` counts blocks of the dimensions from `d` on. */
static void print_block(array_printer *printer, int d, int64_t position, int indent) {
  int64_t size = printer->array->shape.dims[d];
  if (d + 1 == printer->array->shape.rank) {
    print_row(printer, position * size, size, indent);
    return;
  }
  text_add_char(printer->out, '{');
  for (int64_t i = 0; i < size; i++) {
    text_printf(printer->out, "%s\n%*s", i ? "," : "", indent + 2, "");
    if (is_skipped(printer, i, size)) {
      text_add(printer->out, "...");
      i = size - EDGE_ITEMS - 1;
    } else {
      print_block(printer, d + 1, position * size + i, indent + 2);
    }
  }
  text_printf(printer->out, "\n%*s}", indent, "");
}

static void print_indented(text *out, const hlo_literal *value, bool is_whole, int indent) {
  const hlo_shape *shape = &value->shape;
  if (shape->count) {
    text_add_char(out, '(');
    for (size_t i = 0; i < shape->count; i++) {
      text_printf(out, "%s\n%*s", i ? "," : "", indent + 2, "");
      print_indented(out, value->elements[i], is_whole, indent + 2);
    }
    text_printf(out, "\n%*s)", indent, "");
  } else if (shape->rank == 0) {
    print_literal(out, value);
  } else if (shape_element_count(shape) == 0) {
    text_printf(out, "%s {}", shape_string(shape));
  } else {
    bool is_summarized = !is_whole && shape_element_count(shape) > SUMMARY_THRESHOLD;
    text_printf(out, "%s ", shape_string(shape));
    print_block(&(array_printer){out, {.memory = scratch()}, value, is_summarized}, 0, 0, indent);
  }
}

static char *export_value(const hlo_literal *literal, bool is_whole) {
  REQUIRE_ARGUMENT(literal);
  text out = {.memory = scratch()};
  print_indented(&out, literal_in_order(literal), is_whole, 0);
  return exported_text(text_string(&out));
}

hlo_error *hlo_literal_to_string(const hlo_literal *literal, int32_t whole, char **text) {
  RETURN_THROUGH(text, export_value(literal, whole));
}

static void print_range(text *out, const hlo_literal *array) {
  const double *parts = complex_elements(array);
  bool by_magnitude = type_is(array->shape.type, KIND_COMPLEX);
  double least = INFINITY, greatest = -INFINITY, sum = 0;
  int64_t count = shape_element_count(&array->shape), nans = 0;
  for (int64_t i = 0; i < count; i++) {
    double value = by_magnitude ? hypot(parts[2 * i], parts[2 * i + 1]) : parts[2 * i];
    if (isnan(parts[2 * i]) || isnan(parts[2 * i + 1])) {
      nans++;
      continue;
    }
    least = fmin(least, value);
    greatest = fmax(greatest, value);
    sum += value;
  }
  shape_write(out, &array->shape);
  if (nans == count) {
    text_add(out, " all nan");
    return;
  }
  text_printf(out, " %smin %g, max %g, mean %g", by_magnitude ? "magnitude " : "", least, greatest,
              sum / (double)(count - nans));
  if (nans) text_printf(out, ", %" PRId64 " nan", nans);
}

/* One line: the shape, and a few elements or else their range. */
static void print_summary(text *out, const hlo_literal *value) {
  enum { MOST_ELEMENTS = 8, MOST_PARTS = 4 };
  const hlo_shape *shape = &value->shape;
  if (shape->count > MOST_PARTS) {
    shape_write(out, shape);
  } else if (shape->count) {
    for (size_t i = 0; i < shape->count; i++) {
      text_add(out, i ? ", " : "(");
      print_summary(out, value->elements[i]);
    }
    text_add_char(out, ')');
  } else if (shape_element_count(shape) == 0) {
    text_printf(out, "%s {}", shape_string(shape));
  } else {
    (shape_element_count(shape) <= MOST_ELEMENTS ? print_literal : print_range)(out, value);
  }
}

enum { MOST_OPERANDS = 8 };

static const char *name_of(const hlo_op *op) { return op->name ? op->name : op_row(op)->name; }

static text op_text(const hlo_op *op) {
  text out = {.memory = scratch()};
  text_printf(&out, "%s = %s(", name_of(op), op_row(op)->name);
  for (size_t i = 0; i < op->operand_count && i <= MOST_OPERANDS; i++)
    text_printf(&out, "%s%s", i ? ", " : "", i < MOST_OPERANDS ? name_of(op->operands[i]) : "...");
  text_add_char(&out, ')');
  return out;
}

const char *located_op_text(const hlo_op *op) {
  text out = op_text(op);
  if (op->source && op->source->file)
    text_printf(&out, " at %s:%" PRId32, op->source->file, op->source->line);
  return text_string(&out);
}

const char *operand_lines(const hlo_op *op, hlo_literal *const *values) {
  text out = {.memory = scratch()};
  for (size_t i = 0; i < op->operand_count && i < MOST_OPERANDS; i++) {
    text_printf(&out, "\n  %s: ", name_of(op->operands[i]));
    print_summary(&out, values[i]);
  }
  return text_string(&out);
}

static char *export_op_value(const hlo_op *op, const hlo_literal *value) {
  REQUIRE_ARGUMENT(op);
  REQUIRE_ARGUMENT(value);
  text out = op_text(op);
  text_add(&out, " -> ");
  print_summary(&out, literal_in_order(value));
  return exported_text(text_string(&out));
}

hlo_error *hlo_op_value_to_string(const hlo_op *op, const hlo_literal *value, char **text) {
  RETURN_THROUGH(text, export_op_value(op, value));
}

static bool has_nan(const hlo_literal *value) {
  for (size_t i = 0; i < value->shape.count; i++)
    if (has_nan(value->elements[i])) return true;
  if (!type_is(value->shape.type, KINDS_INEXACT)) return false;
  hlo_type part = type_real_of(value->shape.type);
  int64_t count = shape_element_count(&value->shape) * (part == value->shape.type ? 1 : 2);
  for (int64_t i = 0; i < count; i++)
    if (isnan(scalar_load(part, value->data, i).f)) return true;
  return false;
}

/* Frontends spread a NaN constant as a filler that a select then discards, so a NaN that is merely
 * passed along counts only if it is an argument or in the result. */
static bool is_passing_along(const hlo_computation *entry, const hlo_op *op,
                             hlo_literal *const *operands) {
  if (op == entry->root) return false;
  switch (op->opcode) {
  case OP_BROADCAST:
  case OP_CONSTANT:
  case OP_COPY:
  case OP_GET_TUPLE_ELEMENT:
  case OP_RESHAPE:
  case OP_TUPLE: return true;
  case OP_CONVERT: return has_nan(operands[0]);
  case OP_PARAMETER: return op->parent != entry;
  default: return false;
  }
}

static void refuse_nan(const hlo_module *module, const hlo_op *op, hlo_literal *const *operands,
                       size_t operand_count, const hlo_literal *value) {
  if (!module || !op || !value || operand_count != op->operand_count ||
      (operand_count && !operands))
    fail(HLO_INVALID, "hlo_observe_nan takes the module, and what an observer is given");
  if (is_passing_along(module->entry, op, operands) || !has_nan(value)) return;
  text out = {.memory = scratch()};
  if (hlo_op_source_name(op)) text_printf(&out, " (%s)", hlo_op_source_name(op));
  text_add(&out, "\n  its value: ");
  print_summary(&out, value);
  fail(HLO_RUN_FAILED, "NaN in %s%s%s", located_op_text(op), text_string(&out),
       operand_lines(op, operands));
}

hlo_error *hlo_observe_nan(void *module, const hlo_op *op, hlo_literal *const *operands,
                           size_t operand_count, hlo_literal *value) {
  trap attempt;
  TRY (attempt) refuse_nan(module, op, operands, operand_count, value);
  return trap_end(&attempt);
}
