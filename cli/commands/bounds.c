#include "cli/program.h"
#include "cli/values.h"

#include <inttypes.h>
#include <string.h>

static void free_inference(void *inference) { hlo_inference_free(inference); }

static hlo_inference *new_inference(void) {
  hlo_inference *inference;
  must(hlo_inference_new(&inference));
  return hold(free_inference, inference);
}

static hlo_kind kind_of(const hlo_op *op) {
  return hlo_type_kind(hlo_shape_type(hlo_op_shape(op)));
}

static void print_json_list(FILE *out, const char *key, hlo_inference *inference, const hlo_op *op,
                            hlo_question question) {
  bool is_signed = kind_of(op) == HLO_KIND_SIGNED;
  hlo_literal *answer, *wide;
  must_for(hlo_op_name(op), hlo_infer(inference, op, question, &answer));
  must(hlo_literal_convert(hold_literal(answer), is_signed ? HLO_S64 : HLO_U64, &wide));
  const uint64_t *values = hlo_literal_data(hold_literal(wide));
  fprintf(out, "\"%s\": [", key);
  for (int64_t i = 0, count = hlo_shape_element_count(hlo_op_shape(op)); i < count; i++) {
    if (i) fputs(", ", out);
    if (is_signed)
      fprintf(out, "%" PRId64, (int64_t)values[i]);
    else
      fprintf(out, "%" PRIu64, values[i]);
  }
  fputc(']', out);
}

static void print_json(FILE *out, const void *entry) {
  hlo_inference *inference = new_inference();
  const char *separator = "";
  fputc('{', out);
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++) {
    const hlo_op *op = hlo_computation_op(entry, i);
    if (!(kind_of(op) & (HLO_KIND_PRED | HLO_KIND_SIGNED | HLO_KIND_UNSIGNED))) continue;
    size_t mark = held_count();
    fprintf(out, "%s\n  ", separator);
    print_json_string(out, hlo_op_name(op));
    fputs(": {", out);
    print_json_list(out, "lower", inference, op, HLO_LOWER_BOUND);
    fputs(", ", out);
    print_json_list(out, "upper", inference, op, HLO_UPPER_BOUND);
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

static void print_table(hlo_inference *inference, const hlo_computation *entry) {
  table_row *rows = allocate(hlo_computation_op_count(entry) + 1, sizeof *rows);
  size_t count = 0;
  rows[count++] = (table_row){{"instruction", "opcode", "shape", "sizes", "values"}};
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++) {
    const hlo_op *op = hlo_computation_op(entry, i);
    char *values, *sizes;
    must_for(hlo_op_name(op), hlo_infer_values_string(inference, op, &values));
    hold(hlo_free, values);
    must_for(hlo_op_name(op), hlo_infer_sizes_string(inference, op, &sizes));
    hold(hlo_free, sizes);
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
