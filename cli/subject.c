#include "cli/subject.h"

#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <unistd.h>

const subject reference_subject = {
    .compile = {.struct_size = sizeof(hlo_compile_options), .engine = HLO_ENGINE_REFERENCE},
    .run = {.struct_size = sizeof(hlo_run_options)}};

const flag subject_flags[] = {
    {"--backend", "COMMAND", "Runs `COMMAND SNAPSHOT RESULT` instead of an engine"},
    {"--rtol", "X", "The relative tolerance"},
    {"--atol", "X", "The absolute tolerance"},
    {0}};

subject subject_from(const invocation *call) {
  refuse_both(call, "--backend", "--isa");
  refuse_both(call, "--backend", "--codegen");
  return (subject){flag_text(call, "--backend"), flag_number(call, "--timeout", COMMAND_SECONDS),
                   compile_options_from(call), run_options_from(call)};
}

tolerance tolerance_from(const invocation *call) {
  return (tolerance){flag_number(call, "--rtol", -1), flag_number(call, "--atol", -1)};
}

hlo_error *load_result(const char *path, hlo_literal **result) {
  if (access(path, F_OK) == 0 && !is_regular_file(path))
    return hlo_error_new(HLO_IO, formatted("%s: a result must be in a regular file", path));
  if (is_snapshot(path)) {
    hlo_error *error = hlo_snapshot_load(path, NULL, NULL, result);
    if (error || hold_literal(*result)) return error;
    return hlo_error_new(HLO_INVALID, formatted("%s: the snapshot has no result", path));
  }
  hlo_arrays *arrays;
  hlo_error *error = hlo_arrays_load(path, NULL, &arrays);
  if (error) return error;
  size_t count = hlo_arrays_count(hold_arrays(arrays));
  hlo_literal **values = allocate(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = hlo_arrays_value(arrays, i);
  *result = tuple_of(values, count);
  return NULL;
}

typedef struct leaf_list {
  hlo_literal **at;
  size_t count;
} leaf_list;

static void add_leaves(leaf_list *leaves, const hlo_literal *value) {
  const hlo_shape *shape = hlo_literal_shape(value);
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    add_leaves(leaves, hlo_literal_tuple_element(value, i));
  if (!hlo_type_size(hlo_shape_type(shape))) return;
  leaves->at = grown(leaves->at, leaves->count, sizeof *leaves->at);
  leaves->at[leaves->count++] = hold_literal(hlo_literal_retain(value));
}

static const hlo_literal *flattened(const hlo_literal *value) {
  leaf_list leaves = {0};
  add_leaves(&leaves, value);
  return leaves.count == 1 ? leaves.at[0] : tuple_of(leaves.at, leaves.count);
}

const char *describe_stored_mismatch(const hlo_literal *got, const hlo_literal *want,
                                     tolerance allowed) {
  return describe_mismatch(flattened(got), flattened(want), allowed);
}

static attempt run_backend(const subject *runner, const hlo_module *module,
                           const hlo_literal *arguments, const char *folder) {
  const char *question = formatted("%s/case.pb", folder),
             *answer = formatted("%s/result.pb", folder);
  must(hlo_snapshot_save(module, arguments, NULL, question));
  ending end = run_shell(runner->backend, question, answer, runner->backend_seconds);
  if (!succeeded(end))
    return (attempt){end.how == EXITED   ? REFUSED
                     : end.how == KILLED ? CRASHED
                                         : HUNG,
                     NULL, formatted("the backend %s", ending_text(end))};
  if (access(answer, F_OK) != 0) return (attempt){WRONG, NULL, "the backend wrote no result"};
  hlo_literal *result;
  hlo_error *error = hold_error(load_result(answer, &result));
  return error ? (attempt){WRONG, NULL, hlo_error_message(error)} : (attempt){PASSED, result, NULL};
}

static attempt run_engine(const subject *runner, const hlo_module *module,
                          const hlo_literal *arguments) {
  hlo_executable *executable;
  hlo_literal *result;
  hlo_error *error = hlo_compile(module, &runner->compile, &executable);
  if (!error)
    error = hlo_run(hold_executable(executable), elements_of_tuple(arguments),
                    hlo_shape_tuple_size(hlo_literal_shape(arguments)), &runner->run, &result);
  if (!error) return (attempt){PASSED, hold_literal(result), NULL};
  return (attempt){hlo_error_code(error) == HLO_CANCELLED ? HUNG : REFUSED, NULL,
                   hlo_error_message(hold_error(error))};
}

attempt run_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments) {
  if (!runner->backend) return run_engine(runner, module, arguments);
  char *folder = temporary_folder();
  attempt run = run_backend(runner, module, arguments, folder);
  remove_folder(folder);
  return run;
}

attempt judge_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments,
                      const hlo_literal *want, tolerance allowed) {
  attempt run = run_subject(runner, module, arguments);
  if (!run.result) return run;
  run.failure =
      (runner->backend ? describe_stored_mismatch : describe_mismatch)(run.result, want, allowed);
  run.verdict = run.failure ? WRONG : PASSED;
  return run;
}
