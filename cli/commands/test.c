#include "cli/cases.h"
#include "cli/program.h"
#include "cli/subject.h"
#include "dynhlo/formats.h"

#include <string.h>

/* Without the path, which the report gives anyway. */
static const char *message_about(const char *path, hlo_error *error) {
  const char *message = hlo_error_message(hold_error(error)), *prefix = formatted("%s: ", path);
  return message + (strncmp(message, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

/* NULL if the case passes. */
static hlo_error *judge(subject *runner, hlo_tolerance allowed, const test_case *snapshot) {
  hlo_module *module;
  hlo_literal *arguments, *want, *got;
  hlo_error *error = hlo_snapshot_load(snapshot->path, &module, &arguments, &want);
  if (error) return hlo_error_new(REFUSED, message_about(snapshot->path, error));
  hold_module(module);
  hold_literal(arguments);
  hold_literal(want);
  if (!module || !want)
    return hlo_error_new(REFUSED,
                         formatted("the snapshot has no %s", module ? "result" : "module"));
  if (!allowed.rtol && snapshot->rtol >= 0) allowed.rtol = &snapshot->rtol;
  if (!allowed.atol && snapshot->atol >= 0) allowed.atol = &snapshot->atol;
  if ((error = try_subject(runner, module, arguments, &got))) return error;
  const char *why = mismatch_text(hold_literal(got), want, allowed);
  return why ? hlo_error_new(WRONG, why) : NULL;
}

static int test(const invocation *call) {
  static const char *const for_engines[] = {"--engine",       "--threads", "--strict",
                                            "--memory-limit", "--seed",    NULL};
  for (const char *const *name = for_engines; *name; name++) refuse_both(call, "--backend", *name);
  subject runner = subject_from(call);
  hlo_tolerance given = tolerance_from(call);
  case_list cases = find_cases(call->operands, call->operand_count, flag_text(call, "--only"));
  size_t failed = 0, counts[HLO_IO + 1] = {0};
  for (size_t i = 0; i < cases.count; i++) {
    show_progress("%zu of %zu, %zu failed: %s", i + 1, cases.count, failed, cases.at[i].name);
    size_t mark = held_count();
    double start = seconds_now();
    const hlo_error *why = hold_error(judge(&runner, given, &cases.at[i]));
    counts[hlo_error_code(why)]++;
    if (why || has_flag(call, "--verbose")) {
      clear_progress();
      if (why)
        printf("FAIL %s: %s\n", cases.at[i].path, hlo_error_message(why));
      else
        printf("ok %s (%.1f ms)\n", cases.at[i].path, (seconds_now() - start) * 1e3);
      fflush(stdout);
    }
    failed += why != NULL;
    release_to(mark);
  }
  clear_progress();
  if (!cases.count) fputs("dynhlo: no snapshot (.pb) was found\n", stderr);
  if (runner.backend && failed)
    printf("%zu wrong, %zu refused, %zu crashed, %zu timed out\n", counts[WRONG], counts[REFUSED],
           counts[CRASHED], counts[HUNG]);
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
        "the snapshots, else from the element type.\n\n"
        "A backend gets a snapshot without its result, and the path at which to write one:\n"
        "a LiteralProto, a snapshot or an array file. They are $1 and $2 if COMMAND says so.\n"
        "Its --timeout is 60 by default.",
    .example = "dynhlo test snapshots/ --engine reference --only 'conv*'",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS({"--only", "PATTERN", "Runs the snapshots whose names match"},
                    {"--verbose", NULL, "Also lists each snapshot that passes, with its time"}),
              subject_flags, engine_flags, run_flags},
    .run = test};
