#include "cli/subject.h"

#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <unistd.h>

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

static const double *number_if_given(const invocation *call, const char *name) {
  double *number = has_flag(call, name) ? allocate(1, sizeof *number) : NULL;
  if (number) *number = flag_number(call, name, 0);
  return number;
}

hlo_tolerance tolerance_from(const invocation *call) {
  return (hlo_tolerance){
      sizeof(hlo_tolerance), number_if_given(call, "--rtol"), number_if_given(call, "--atol"),
      .ignores_nesting = has_flag(call, "--backend") || has_flag(call, "--against")};
}

hlo_error *load_result(const char *path, hlo_literal **result) {
  if (access(path, F_OK) == 0 && !is_regular_file(path))
    return hlo_error_new(HLO_IO, formatted("%s: a result must be in a regular file", path));
  if (is_snapshot(path)) {
    hlo_error *error = hlo_snapshot_load(path, NULL, NULL, result);
    if (error || *result) return error;
    return hlo_error_new(HLO_INVALID, formatted("%s: the snapshot has no result", path));
  }
  hlo_arrays *arrays;
  hlo_error *error = hlo_arrays_load(path, NULL, &arrays);
  if (error) return error;
  size_t count = hlo_arrays_count(hold_arrays(arrays));
  hlo_literal **values = allocate(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = hlo_arrays_value(arrays, i);
  return hlo_literal_tuple(values, count, result);
}

const char *mismatch_text(const hlo_literal *got, const hlo_literal *want, hlo_tolerance allowed) {
  char *text;
  must(hlo_literal_mismatch(got, want, &allowed, &text));
  return hold(hlo_free, text);
}

static hlo_error *run_backend(const subject *runner, const hlo_module *module,
                              const hlo_literal *arguments, hlo_literal **result) {
  const char *folder = temporary_folder(), *question = formatted("%s/case.pb", folder),
             *answer = formatted("%s/result.pb", folder);
  must(hlo_snapshot_save(module, arguments, NULL, question));
  ending end = run_shell(runner->backend, question, answer, runner->backend_seconds);
  if (!succeeded(end))
    return hlo_error_new(end.how == EXITED   ? REFUSED
                         : end.how == KILLED ? CRASHED
                                             : HUNG,
                         formatted("the backend %s", ending_text(end)));
  if (access(answer, F_OK) != 0) return hlo_error_new(WRONG, "the backend wrote no result");
  const hlo_error *error = hold_error(load_result(answer, result));
  return error ? hlo_error_new(WRONG, hlo_error_message(error)) : NULL;
}

static hlo_error *run_engine(const subject *runner, const hlo_module *module,
                             const hlo_literal *arguments, hlo_literal **result) {
  size_t count = hlo_shape_tuple_size(hlo_literal_shape(arguments));
  hlo_literal **each = allocate(count, sizeof *each);
  for (size_t i = 0; i < count; i++) each[i] = hlo_literal_tuple_element(arguments, i);
  hlo_executable *executable;
  hlo_error *error = hlo_compile(module, &runner->compile, &executable);
  return error ? error : hlo_run(hold_executable(executable), each, count, &runner->run, result);
}

hlo_error *try_subject(void *context, const hlo_module *module, const hlo_literal *arguments,
                       hlo_literal **result) {
  const subject *runner = context;
  size_t mark = held_count();
  hlo_error *error =
      (runner->backend ? run_backend : run_engine)(runner, module, arguments, result);
  release_to(mark);
  return error;
}
