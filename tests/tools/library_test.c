/* The tools as a C test suite calls them. */
#include "dynhlo/conformance.h"
#include "tests/support/files.h"

#include <string.h>

static const char *const source = "ENTRY e { x = f32[<=3] parameter(0)\n  n = negate(x)\n"
                                  "  a = abs(n)\n  ROOT s = add(a, x) }";

static bool has_abs(const hlo_module *module) {
  const hlo_computation *entry = hlo_module_entry(module);
  for (size_t i = 0; i < hlo_computation_op_count(entry); i++)
    if (strcmp(hlo_op_opcode(hlo_computation_op(entry, i)), "abs") == 0) return true;
  return false;
}

static hlo_error *without_abs(void *context, const hlo_module *module, const hlo_literal *arguments,
                              hlo_literal **result) {
  (void)context;
  if (has_abs(module)) return hlo_error_new(HLO_UNSUPPORTED, "no abs");
  hlo_literal *x = hlo_literal_tuple_element(arguments, 0);
  return run_on(HLO_ENGINE_REFERENCE, module, &x, 1, result);
}

static hlo_error *fails_on_abs(void *context, const hlo_module *module,
                               const hlo_literal *arguments, const hlo_literal *result,
                               int32_t *fails) {
  (void)context, (void)arguments, (void)result;
  *fails = has_abs(module);
  return NULL;
}

static hlo_module *module;
static hlo_literal *arguments;

static void load(void) {
  module = module_of(source);
  arguments = literal_of("(f32[2] {1, -2})");
}

static void unload(void) {
  hlo_module_release(module);
  hlo_literal_release(arguments);
}

TestSuite(library, .init = load, .fini = unload);

static hlo_error *trace_abs(void *context) {
  (void)context;
  hlo_diff_options options = {.struct_size = sizeof options, .backend = without_abs};
  char *report;
  const hlo_op *culprit;
  hlo_error *error = hlo_diff(module, arguments, &options, &report, &culprit);
  if (!error)
    cr_assert_str_eq(report, "no abs\nFirst at a = abs(n)\n  no abs\n  n: f32[2] {-1, 2}");
  if (!error) cr_assert_str_eq(hlo_op_name(culprit), "a");
  hlo_free(report);
  return error;
}

static hlo_error *shrink_to_abs(void *context) {
  (void)context;
  hlo_module *smallest;
  hlo_literal *values;
  hlo_error *error = hlo_shrink(module, arguments, fails_on_abs, NULL, &smallest, &values);
  if (!error) cr_assert_eq(hlo_computation_op_count(hlo_module_entry(smallest)), 2);
  if (!error) cr_assert_eq(hlo_shape_tuple_size(hlo_literal_shape(values)), 1);
  hlo_module_release(smallest);
  hlo_literal_release(values);
  return error;
}

static hlo_error *generate_and_draw(void *number) {
  hlo_generate_options options = {sizeof options, .steps = 3, .padded = *(uint64_t *)number == 0};
  hlo_module *made;
  hlo_literal *given, *result;
  char *dot = NULL;
  hlo_error *error = hlo_generate(1, *(uint64_t *)number, &options, &made, &given, &result);
  if (!error) error = hlo_module_draw(made, NULL, &dot);
  if (!error) cr_assert(strstr(dot, "ENTRY"));
  hlo_free(dot);
  hlo_module_release(made);
  hlo_literal_release(given);
  hlo_literal_release(result);
  return error;
}

Test(library, each_tool_works_and_survives_running_out_of_memory) {
  fail_each_allocation(trace_abs, NULL);
  fail_each_allocation(shrink_to_abs, NULL);
  for (uint64_t number = 0; number < 4; number++) fail_each_allocation(generate_and_draw, &number);
}

Test(library, bad_arguments_are_named) {
  char *text;
  FAILS(hlo_diff(module, hlo_literal_tuple_element(arguments, 0), NULL, &text, NULL), "in a tuple");
  FAILS(hlo_diff(NULL, arguments, NULL, &text, NULL), "`module` is NULL");
  FAILS(hlo_shrink(module, NULL, NULL, NULL, NULL, NULL), "`test` is NULL");
  FAILS(hlo_literal_mismatch(arguments, NULL, NULL, &text), "`want` is NULL");
  FAILS(hlo_generate(0, 0, NULL, NULL, NULL, NULL), "`module` is NULL");
  FAILS(
      hlo_module_draw(module, &(hlo_draw_options){sizeof(hlo_draw_options), .most_ops = 3}, &text),
      "4 instructions are too many");
  FAILS(hlo_observe_nan(NULL, NULL, NULL, 0, NULL), "takes the module");
}

Test(library, kinds_and_counts) {
  cr_assert_eq(hlo_type_kind(HLO_BF16), HLO_KIND_FLOAT);
  cr_assert_eq(hlo_type_kind(HLO_U4), HLO_KIND_UNSIGNED);
  cr_assert_eq(hlo_type_kind(HLO_TOKEN) | hlo_type_kind(-1) | hlo_type_kind(99), HLO_KIND_NONE);
  const hlo_shape *tuple = hlo_literal_shape(arguments);
  cr_assert_eq(hlo_shape_element_count(hlo_shape_tuple_element(tuple, 0)), 2);
  cr_assert_eq(hlo_shape_element_count(tuple), 0);
}
