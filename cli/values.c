#include "cli/values.h"

#include "dynhlo/formats.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* numpy's defaults. */
enum { SUMMARY_THRESHOLD = 1000, EDGE_ITEMS = 3, LINE_WIDTH = 100 };

const char *shape_text(const hlo_shape *shape) {
  char *text;
  must(hlo_shape_to_string(shape, &text));
  return hold(hlo_free, text);
}

int64_t element_count(const hlo_shape *shape) {
  int64_t count = 1;
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) count *= hlo_shape_dims(shape)[d];
  return count;
}

bool is_inexact(hlo_type type) { return strchr("fbc", hlo_type_name(type)[0]); }

bool has_dynamic_dimension(const hlo_shape *shape) { return strstr(shape_text(shape), "<="); }

static const char *literal_text(const hlo_literal *literal) {
  char *text;
  must(hlo_literal_write(literal, HLO_FORMAT_TEXT, &text, NULL));
  return hold(hlo_free, text);
}

const char *element_text(const hlo_literal *array, int64_t position) {
  hlo_type type = hlo_shape_type(hlo_literal_shape(array));
  const char *data = hlo_literal_data(array);
  hlo_literal *element;
  must(hlo_literal_new(type, NULL, 0, data + (size_t)position * hlo_type_size(type), &element));
  return strchr(literal_text(hold_literal(element)), ' ') + 1;
}

const char *index_text(const hlo_shape *shape, int64_t position) {
  const char *rest = "]";
  for (size_t d = hlo_shape_rank(shape); d-- > 0; position /= hlo_shape_dims(shape)[d])
    rest = formatted("%s%" PRId64 "%s", d ? "," : "", position % hlo_shape_dims(shape)[d], rest);
  return formatted("[%s", rest);
}

hlo_literal *tuple_of(hlo_literal *const *elements, size_t count) {
  hlo_literal *tuple;
  must(hlo_literal_tuple(elements, count, &tuple));
  return hold_literal(tuple);
}

hlo_literal **elements_of_tuple(const hlo_literal *tuple) {
  size_t count = hlo_shape_tuple_size(hlo_literal_shape(tuple));
  hlo_literal **elements = allocate(count, sizeof *elements);
  for (size_t i = 0; i < count; i++) elements[i] = hlo_literal_tuple_element(tuple, i);
  return elements;
}

hlo_literal *converted_array(const hlo_literal *array, hlo_type type) {
  hlo_literal *result;
  must(hlo_literal_convert(array, type, &result));
  return hold_literal(result);
}

const double *complex_elements(const hlo_literal *array) {
  return hlo_literal_data(converted_array(array, HLO_C128));
}

typedef struct array_printer {
  FILE *out;
  const hlo_literal *array;
  const int64_t *dims;
  size_t rank;
  bool is_summarized;
} array_printer;

static bool is_skipped(const array_printer *printer, int64_t index, int64_t size) {
  return printer->is_summarized && index == EDGE_ITEMS && size > 2 * EDGE_ITEMS;
}

static void print_row(const array_printer *printer, int64_t start, int64_t size, int indent) {
  int column = indent + fprintf(printer->out, "{");
  for (int64_t i = 0; i < size; i++) {
    size_t mark = held_count();
    bool skips = is_skipped(printer, i, size);
    const char *element = skips ? "..." : element_text(printer->array, start + i);
    if (i && column + (int)strlen(element) + 3 > LINE_WIDTH)
      column = fprintf(printer->out, ",\n%*s", indent + 1, "") - 2;
    else if (i)
      column += fprintf(printer->out, ", ");
    column += fprintf(printer->out, "%s", element);
    if (skips) i = size - EDGE_ITEMS - 1;
    release_to(mark);
  }
  fputc('}', printer->out);
}

/* `position` counts blocks of the dimensions from `d` on. */
static void print_block(const array_printer *printer, size_t d, int64_t position, int indent) {
  int64_t size = printer->dims[d];
  if (d + 1 == printer->rank) {
    print_row(printer, position * size, size, indent);
    return;
  }
  fputc('{', printer->out);
  for (int64_t i = 0; i < size; i++) {
    fprintf(printer->out, "%s\n%*s", i ? "," : "", indent + 2, "");
    if (is_skipped(printer, i, size)) {
      fputs("...", printer->out);
      i = size - EDGE_ITEMS - 1;
    } else {
      print_block(printer, d + 1, position * size + i, indent + 2);
    }
  }
  fprintf(printer->out, "\n%*s}", indent, "");
}

static void print_indented(FILE *out, const hlo_literal *value, bool is_full, int indent) {
  const hlo_shape *shape = hlo_literal_shape(value);
  size_t count = hlo_shape_tuple_size(shape), rank = hlo_shape_rank(shape);
  if (count) {
    fputc('(', out);
    for (size_t i = 0; i < count; i++) {
      fprintf(out, "%s\n%*s", i ? "," : "", indent + 2, "");
      print_indented(out, hlo_literal_tuple_element(value, i), is_full, indent + 2);
    }
    fprintf(out, "\n%*s)", indent, "");
  } else if (rank == 0) {
    fputs(literal_text(value), out);
  } else if (element_count(shape) == 0) {
    fprintf(out, "%s {}", shape_text(shape));
  } else {
    array_printer printer = {out, value, hlo_shape_dims(shape), rank,
                             !is_full && element_count(shape) > SUMMARY_THRESHOLD};
    fprintf(out, "%s ", shape_text(shape));
    print_block(&printer, 0, 0, indent);
  }
}

void print_value(FILE *out, const hlo_literal *value, bool is_full) {
  print_indented(out, value, is_full, 0);
  fputc('\n', out);
}

static bool is_complex(hlo_type type) { return type == HLO_C64 || type == HLO_C128; }

static const char *range_summary(const hlo_literal *array) {
  const hlo_shape *shape = hlo_literal_shape(array);
  const double *parts = complex_elements(array);
  bool by_magnitude = is_complex(hlo_shape_type(shape));
  double least = INFINITY, greatest = -INFINITY, sum = 0;
  int64_t count = element_count(shape), nans = 0;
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
  if (nans == count) return formatted("%s all nan", shape_text(shape));
  return formatted("%s %smin %g, max %g, mean %g%s", shape_text(shape),
                   by_magnitude ? "magnitude " : "", least, greatest, sum / (double)(count - nans),
                   nans ? formatted(", %" PRId64 " nan", nans) : "");
}

const char *value_summary(const hlo_literal *value) {
  enum { MOST_ELEMENTS = 8, MOST_PARTS = 4 };
  const hlo_shape *shape = hlo_literal_shape(value);
  size_t count = hlo_shape_tuple_size(shape);
  if (count > MOST_PARTS) return shape_text(shape);
  if (count) {
    const char *parts = "";
    for (size_t i = 0; i < count; i++)
      parts = formatted("%s%s%s", parts, i ? ", " : "",
                        value_summary(hlo_literal_tuple_element(value, i)));
    return formatted("(%s)", parts);
  }
  if (element_count(shape) == 0) return formatted("%s {}", shape_text(shape));
  return element_count(shape) <= MOST_ELEMENTS ? literal_text(value) : range_summary(value);
}

bool has_nan(const hlo_literal *value) {
  const hlo_shape *shape = hlo_literal_shape(value);
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    if (has_nan(hlo_literal_tuple_element(value, i))) return true;
  if (!is_inexact(hlo_shape_type(shape))) return false;
  size_t mark = held_count();
  const double *parts = complex_elements(value);
  bool found = false;
  for (int64_t i = 0, count = 2 * element_count(shape); i < count; i++) found |= isnan(parts[i]);
  release_to(mark);
  return found;
}

size_t utf8_length(const unsigned char *at) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  if (*at < 0x80) return 1;
  size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
  uint32_t point = *at & (0x7f >> length);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    point = point << 6 | (at[i] & 0x3f);
  }
  bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

void print_json_string(FILE *out, const char *string) {
  fputc('"', out);
  for (const unsigned char *at = (const unsigned char *)string; *at;) {
    size_t length = utf8_length(at);
    if (*at == '"' || *at == '\\')
      fprintf(out, "\\%c", *at);
    else if (*at < ' ')
      fprintf(out, "\\u%04x", *at);
    else if (length)
      fwrite(at, 1, length, out);
    else
      fputs("\\ufffd", out);
    at += length ? length : 1;
  }
  fputc('"', out);
}
