#include "cli/cases.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <string.h>

typedef struct tester {
  hlo_compile_options compile;
  hlo_run_options run;
  tolerance given;
} tester;

/* Without the path, which the report gives anyway. */
static const char *message_about(const char *path, hlo_error *error) {
  const char *message = hlo_error_message(hold_error(error)), *prefix = formatted("%s: ", path);
  return message + (strncmp(message, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

/* Why the case fails, or NULL. */
static const char *judge(const tester *with, test_case snapshot) {
  hlo_module *module;
  hlo_literal *tuple, *want, *got;
  hlo_error *error = hlo_snapshot_load(snapshot.path, &module, &tuple, &want);
  if (error) return message_about(snapshot.path, error);
  hold_module(module);
  hold_literal(tuple);
  hold_literal(want);
  if (!module || !want) return module ? "the snapshot has no result" : "the snapshot has no module";

  size_t count = hlo_shape_tuple_size(hlo_literal_shape(tuple));
  hlo_literal **arguments = allocate(count, sizeof *arguments);
  for (size_t i = 0; i < count; i++) arguments[i] = hlo_literal_tuple_element(tuple, i);
  hlo_executable *executable;
  error = hlo_compile(module, &with->compile, &executable);
  if (!error) error = hlo_run(hold_executable(executable), arguments, count, &with->run, &got);
  if (error) return message_about(snapshot.path, error);
  if (with->given.rtol >= 0) snapshot.allowed.rtol = with->given.rtol;
  if (with->given.atol >= 0) snapshot.allowed.atol = with->given.atol;
  return describe_mismatch(hold_literal(got), want, snapshot.allowed);
}

static int test(const invocation *call) {
  tester with = {compile_options_from(call),
                 run_options_from(call),
                 {flag_number(call, "--rtol", -1), flag_number(call, "--atol", -1)}};
  case_list cases = find_cases(call->operands, call->operand_count, flag_text(call, "--only"));
  size_t failed = 0;
  for (size_t i = 0; i < cases.count; i++) {
    show_progress("%zu of %zu, %zu failed: %s", i + 1, cases.count, failed, cases.at[i].name);
    size_t mark = held_count();
    double start = seconds_now();
    const char *why = judge(&with, cases.at[i]);
    if (why || has_flag(call, "--verbose")) {
      clear_progress();
      if (why)
        printf("FAIL %s: %s\n", cases.at[i].path, why);
      else
        printf("ok %s (%.1f ms)\n", cases.at[i].path, (seconds_now() - start) * 1e3);
      fflush(stdout);
    }
    failed += why != NULL;
    release_to(mark);
  }
  clear_progress();
  if (!cases.count) fputs("dynhlo: no snapshot (.pb) was found\n", stderr);
  printf("%zu passed, %zu failed\n", cases.count - failed, failed);
  return failed || !cases.count ? STATUS_FAILED : STATUS_OK;
}

const command test_command = {
    .name = "test",
    .usage = "PATH...",
    .summary = "Runs snapshots, or folders of them, against their stored results",
    .details =
        "Integers must be equal, and floats within atol + rtol * |want|. The tolerances come\n"
        "from the options, else from the columns name, rtol and atol of an index.tsv beside\n"
        "the snapshots, else from the element type.",
    .example = "dynhlo test snapshots/ --engine reference --only 'conv*'",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS({"--only", "PATTERN", "Runs the snapshots whose names match"},
                    {"--rtol", "X", "The relative tolerance"},
                    {"--atol", "X", "The absolute tolerance"},
                    {"--verbose", NULL, "Also lists each snapshot that passes, with its time"}),
              engine_flags},
    .run = test};
