#include "cli/program.h"
#include "cli/values.h"
#include "dynhlo/inference.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_signed(hlo_type type) { return hlo_type_name(type)[0] == 's'; }

static bool holds_integers(const hlo_op *op) {
  hlo_type type = hlo_shape_type(hlo_op_shape(op));
  return hlo_type_size(type) && !is_inexact(type);
}

static hlo_literal *converted(const hlo_literal *array, hlo_type type) {
  hlo_literal *result;
  must(hlo_literal_convert(array, type, &result));
  return hold_literal(result);
}

/* Integers of any type, in 64 bits. */
typedef struct integers {
  const uint64_t *at;
  int64_t count;
  bool is_signed;
} integers;

static integers integers_of(const hlo_literal *array) {
  const hlo_shape *shape = hlo_literal_shape(array);
  bool has_sign = is_signed(hlo_shape_type(shape));
  return (integers){hlo_literal_data(converted(array, has_sign ? HLO_S64 : HLO_U64)),
                    element_count(shape), has_sign};
}

static integers infer_bound(hlo_inference *inference, const hlo_op *op, hlo_question question) {
  hlo_literal *answer;
  must_for(hlo_op_name(op), hlo_infer(inference, op, question, &answer));
  return integers_of(hold_literal(answer));
}

static void print_json_list(const char *key, integers values) {
  printf("\"%s\": [", key);
  for (int64_t i = 0; i < values.count; i++) {
    if (i) fputs(", ", stdout);
    if (values.is_signed)
      printf("%" PRId64, (int64_t)values.at[i]);
    else
      printf("%" PRIu64, values.at[i]);
  }
  fputc(']', stdout);
}

static void print_json(hlo_inference *inference, const hlo_computation *entry) {
  const char *separator = "";
  fputc('{', stdout);
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++) {
    const hlo_op *op = hlo_computation_op(entry, i);
    if (!holds_integers(op)) continue;
    size_t mark = held_count();
    printf("%s\n  ", separator);
    print_json_string(stdout, hlo_op_name(op));
    fputs(": {", stdout);
    print_json_list("lower", infer_bound(inference, op, HLO_LOWER_BOUND));
    fputs(", ", stdout);
    print_json_list("upper", infer_bound(inference, op, HLO_UPPER_BOUND));
    fputc('}', stdout);
    separator = ",";
    release_to(mark);
  }
  puts("\n}");
}

/* What one instruction's elements can be, beside what its type allows. */
typedef struct ranges {
  hlo_type type;
  integers lower, upper, limits;
} ranges;

/* Conversion saturates. */
static integers limits_of(hlo_type type) {
  double extremes[] = {type == HLO_PRED ? 0 : -INFINITY, INFINITY};
  hlo_literal *pair;
  must(hlo_literal_new(HLO_F64, &(int64_t){2}, 1, extremes, &pair));
  return integers_of(converted(hold_literal(pair), type));
}

static const char *number_text(const ranges *known, uint64_t value) {
  if (known->type == HLO_PRED) return value ? "true" : "false";
  return is_signed(known->type) ? formatted("%" PRId64, (int64_t)value)
                                : formatted("%" PRIu64, value);
}

static const char *range_text(const ranges *known, uint64_t lower, uint64_t upper) {
  if (lower == upper) return number_text(known, lower);
  bool has_lower = lower != known->limits.at[0], has_upper = upper != known->limits.at[1];
  if (!has_lower && !has_upper) return "?";
  return formatted("%s..%s", has_lower || !lower ? number_text(known, lower) : "?",
                   has_upper ? number_text(known, upper) : "?");
}

static bool is_less(const ranges *known, uint64_t a, uint64_t b) {
  return known->lower.is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static const char *hull_text(const ranges *known) {
  uint64_t least = known->lower.at[0], greatest = known->upper.at[0];
  for (int64_t i = 1; i < known->lower.count; i++) {
    if (is_less(known, known->lower.at[i], least)) least = known->lower.at[i];
    if (is_less(known, greatest, known->upper.at[i])) greatest = known->upper.at[i];
  }
  return formatted("all %s", range_text(known, least, greatest));
}

static const char *values_text(hlo_inference *inference, const hlo_op *op) {
  enum { MOST_LISTED = 6, MOST_EXAMINED = 1 << 24 };
  const hlo_shape *shape = hlo_op_shape(op);
  if (element_count(shape) == 0) return "{}";
  if (element_count(shape) > MOST_EXAMINED) return "too large to show";
  ranges known = {hlo_shape_type(shape), infer_bound(inference, op, HLO_LOWER_BOUND),
                  infer_bound(inference, op, HLO_UPPER_BOUND), limits_of(hlo_shape_type(shape))};
  if (known.lower.count > MOST_LISTED) return hull_text(&known);
  const char *list = "";
  for (int64_t i = 0; i < known.lower.count; i++)
    list = formatted("%s%s%s", list, i ? ", " : "",
                     range_text(&known, known.lower.at[i], known.upper.at[i]));
  return hlo_shape_rank(shape) ? formatted("{%s}", list) : list;
}

/* "" for a static shape. */
static const char *sizes_text(hlo_inference *inference, const hlo_op *op) {
  const hlo_shape *shape = hlo_op_shape(op);
  const char *list = "";
  bool is_dynamic = false;
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) {
    int64_t lower, upper;
    must_for(hlo_op_name(op), hlo_infer_size(inference, op, d, &lower, &upper));
    is_dynamic |= hlo_shape_is_dynamic(shape, d) || lower != upper;
    list = formatted("%s%s%" PRId64, list, d ? ", " : "", lower);
    if (lower != upper) list = formatted("%s..%" PRId64, list, upper);
  }
  return is_dynamic ? formatted("[%s]", list) : "";
}

enum { COLUMNS = 5 };

typedef struct table_row {
  const char *cells[COLUMNS];
} table_row;

static void print_rows(const table_row *rows, size_t count) {
  size_t widths[COLUMNS] = {0};
  for (size_t i = 0; i < count; i++)
    for (int c = 0; c < COLUMNS; c++)
      if (strlen(rows[i].cells[c]) > widths[c]) widths[c] = strlen(rows[i].cells[c]);
  for (size_t i = 0; i < count; i++) {
    int last = *rows[i].cells[COLUMNS - 1] ? COLUMNS - 1 : COLUMNS - 2;
    for (int c = 0; c < last; c++) printf("%-*s  ", (int)widths[c], rows[i].cells[c]);
    puts(rows[i].cells[last]);
  }
}

/* Lets go of the large arrays that a cell was made from. */
static const char *kept_alone(size_t mark, const char *cell) {
  char copy[512];
  snprintf(copy, sizeof copy, "%s", cell);
  release_to(mark);
  return formatted("%s", copy);
}

static void print_table(hlo_inference *inference, const hlo_computation *entry) {
  table_row *rows = allocate(hlo_computation_op_count(entry) + 1, sizeof *rows);
  size_t count = 0;
  rows[count++] = (table_row){{"instruction", "opcode", "shape", "sizes", "values"}};
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++) {
    const hlo_op *op = hlo_computation_op(entry, i);
    size_t mark = held_count();
    const char *values = holds_integers(op) ? kept_alone(mark, values_text(inference, op)) : "";
    const char *sizes = sizes_text(inference, op);
    if (*values || *sizes)
      rows[count++] = (table_row){
          {hlo_op_name(op), hlo_op_opcode(op), shape_text(hlo_op_shape(op)), sizes, values}};
  }
  if (count > 1)
    print_rows(rows, count);
  else
    puts("The entry computation has no integers, predicates or dynamic dimensions.");
}

static void free_inference(void *inference) { hlo_inference_free(inference); }

static int bounds(const invocation *call) {
  const hlo_computation *entry = hlo_module_entry(load_module(call));
  hlo_inference *inference;
  must(hlo_inference_new(&inference));
  hold(free_inference, inference);
  (has_flag(call, "--json") ? print_json : print_table)(inference, entry);
  return STATUS_OK;
}

const command bounds_command = {
    .name = "bounds",
    .usage = "MODULE [--json]",
    .summary = "Shows what value inference knows of integers, predicates and sizes",
    .details =
        "In the table, 0..8 is a range and ? is unknown. JSON maps each integer or pred\n"
        "instruction of the entry computation to its flat \"lower\" and \"upper\" bounds, which\n"
        "are the type's limits where nothing is known.",
    .example = "dynhlo bounds model.hlo",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {FLAGS({"--json", NULL, "Prints JSON"}), module_flags},
    .run = bounds};
