#include "cli/program.h"
#include "cli/subject.h"
#include "cli/values.h"

static int32_t show_trial(void *context, const char *trial) {
  (void)context;
  show_progress("%s", trial);
  return false;
}

static const char *stored_difference(subject runner, const program *loaded,
                                     const hlo_literal *arguments, const char *path,
                                     hlo_tolerance allowed) {
  hlo_literal *got, *want;
  runner.compile.engine = HLO_ENGINE_REFERENCE;
  must_for(loaded->path, try_subject(&runner, loaded->module, arguments, &want));
  hold_literal(want);
  must(load_result(path, &got));
  return mismatch_text(hold_literal(got), want, allowed);
}

static const char *traced_difference(subject runner, const program *loaded,
                                     const hlo_literal *arguments, hlo_tolerance allowed) {
  hlo_diff_options options = {.struct_size = sizeof options,
                              .backend = runner.backend ? try_subject : NULL,
                              .context = &runner,
                              .compile = &runner.compile,
                              .run = &runner.run,
                              .tolerance = &allowed,
                              .progress = show_trial};
  char *report;
  must_for(loaded->path, hlo_diff(loaded->module, arguments, &options, &report, NULL));
  return hold(hlo_free, report);
}

static int diff(const invocation *call) {
  const char *stored = flag_text(call, "--against");
  subject runner = subject_from(call);
  hlo_tolerance allowed = tolerance_from(call);
  refuse_both(call, "--against", "--backend");
  refuse_both(call, "--against", "--isa");
  program loaded = load_program(call);
  const hlo_literal *arguments = held_tuple(loaded.arguments, loaded.argument_count);
  const char *report = stored ? stored_difference(runner, &loaded, arguments, stored, allowed)
                              : traced_difference(runner, &loaded, arguments, allowed);
  const char *other = stored ? stored : runner.backend ? "The backend" : "The engine";
  clear_progress();
  if (report)
    printf("%s differs from the reference: %s\n", other, report);
  else
    printf("%s agrees with the reference.\n", other);
  return report ? STATUS_FAILED : STATUS_OK;
}

const command diff_command = {
    .name = "diff",
    .usage = "MODULE [INPUT...]",
    .summary = "Finds where the fast engine, or another backend, departs from the reference",
    .details =
        "If the results differ, it names the first instruction that does, looking inside\n"
        "calls, branches and loops. Inputs are as for `run`, and tolerances and backends as\n"
        "for `test`. The exit status is 1 if there is a difference.",
    .example = "dynhlo diff model.hlo x.npy --rtol 1e-6",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS({"--against", "FILE", "Compares with a snapshot's result, or an array file"}),
              subject_flags, input_flags, module_flags, run_flags},
    .run = diff};
