#include "tests/fast/measured.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 8 };

static void note_step(void *context, const char *kind, const hlo_op *const *ops, size_t op_count,
                      uint64_t calls, double seconds) {
  cr_assert_geq(seconds, 0);
  if (!strcmp(kind, "move") || !strcmp(kind, "sizes")) return;
  FILE *steps = context;
  fprintf(steps, "%s(", kind);
  for (size_t i = 0; i < op_count; i++) fprintf(steps, "%s%s", i ? "," : "", ops[i]->name);
  fprintf(steps, ")x%" PRIu64 " ", calls);
}

measured measure_alone(const char *text, const char *const *scalars, const char *want) {
  hlo_module *module = module_of(text);
  hlo_literal *arguments[MOST_ARGUMENTS], *got, *expected;
  size_t count = module->entry->parameter_count;
  uint64_t seed = 1;
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *shape = module->entry->parameters[i]->shape;
    arguments[i] = *scalars ? literal_of(*scalars++)
                            : random_literal(&seed, shape->type, shape->dims, (size_t)shape->rank);
  }
  measured run = {0};
  FILE *steps = fmemopen(run.steps, sizeof run.steps - 1, "w");
  hlo_executable *executable;
  OK(hlo_compile(module, &(hlo_compile_options){sizeof(hlo_compile_options), .threads = 2},
                 &executable));
  OK(verify_plan(executable));
  hlo_run_options options = {sizeof options, .peak_bytes = &run.peak_bytes};
  OK(hlo_run(executable, arguments, count, &options, &got));
  hlo_literal_release(got);
  options = (hlo_run_options){sizeof options, .context = steps, .profile = note_step};
  OK(hlo_run(executable, arguments, count, &options, &got));
  fclose(steps);
  hlo_executable_release(executable); /* The result outlives it. */

  if (want)
    expected = literal_of(want);
  else
    OK(run_on(HLO_ENGINE_REFERENCE, module, arguments, count, &expected));
  EXPECT_CLOSE(got, expected, 1e-4);
  hlo_literal_release(got);
  hlo_literal_release(expected);
  for (size_t i = 0; i < count; i++) hlo_literal_release(arguments[i]);
  hlo_module_release(module);
  return run;
}

measured measure(const char *text, const char *const *scalars) {
  return measure_alone(text, scalars, NULL);
}
