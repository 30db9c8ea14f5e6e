#include "cli/inferred.h"
#include "cli/program.h"

#include <inttypes.h>
#include <string.h>

static void print_json_list(FILE *out, const char *key, integers values) {
  fprintf(out, "\"%s\": [", key);
  for (int64_t i = 0; i < values.count; i++) {
    if (i) fputs(", ", out);
    if (values.is_signed)
      fprintf(out, "%" PRId64, (int64_t)values.at[i]);
    else
      fprintf(out, "%" PRIu64, values.at[i]);
  }
  fputc(']', out);
}

static void print_json(FILE *out, const void *entry) {
  hlo_inference *inference = new_inference();
  const char *separator = "";
  fputc('{', out);
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++) {
    const hlo_op *op = hlo_computation_op(entry, i);
    if (!holds_integers(op)) continue;
    size_t mark = held_count();
    fprintf(out, "%s\n  ", separator);
    print_json_string(out, hlo_op_name(op));
    fputs(": {", out);
    print_json_list(out, "lower", infer_bound(inference, op, HLO_LOWER_BOUND));
    fputs(", ", out);
    print_json_list(out, "upper", infer_bound(inference, op, HLO_UPPER_BOUND));
    fputc('}', out);
    separator = ",";
    release_to(mark);
  }
  fputs("\n}\n", out);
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

static int bounds(const invocation *call) {
  const hlo_computation *entry = hlo_module_entry(load_module(call));
  if (has_flag(call, "--json")) {
    size_t size;
    fputs(printed(print_json, entry, &size), stdout);
  } else {
    print_table(new_inference(), entry);
  }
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
