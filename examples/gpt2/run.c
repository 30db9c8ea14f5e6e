/* Compiles the distilgpt2 that export.py wrote once, and runs it at each case's length:
 *
 *   gpt2 gpt2.mlir weights.safetensors length_5.npz length_64.npz length_200.npz */
#include <dynhlo/dynhlo.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST = 1024, MOST_PARAMETERS = 128, RUNS = 7 };

static void check(hlo_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", hlo_error_message(error));
  exit(1);
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns whether the logits match those in the case's file. */
static int run_case(const hlo_module *module, const hlo_executable *model, hlo_arrays *weights,
                    const char *path) {
  hlo_arrays *inputs[2] = {weights};
  hlo_literal *arguments[MOST_PARAMETERS] = {NULL}, *logits = NULL;
  size_t count = hlo_computation_parameter_count(hlo_module_entry(module));
  if (count > MOST_PARAMETERS) check(hlo_error_new(HLO_INVALID, "this is not distilgpt2"));
  check(hlo_arrays_load(path, NULL, &inputs[1]));
  check(hlo_arrays_match(inputs, 2, module, NULL, arguments, count)); /* By name. */

  double times[RUNS];
  for (int i = 0; i < RUNS; i++) {
    double start = milliseconds();
    hlo_literal_release(logits);
    check(hlo_run(model, arguments, count, NULL, &logits));
    times[i] = milliseconds() - start;
  }
  qsort(times, RUNS, sizeof *times, ascending);

  const int64_t *sizes = hlo_shape_dims(hlo_literal_shape(logits));
  const float *got = hlo_literal_data(logits);
  const hlo_literal *stored = hlo_arrays_value(inputs[1], 1);
  const hlo_shape *shape = hlo_literal_shape(stored);
  if (hlo_shape_type(shape) != HLO_F32 || hlo_shape_rank(shape) != 2 ||
      hlo_shape_dims(shape)[0] != sizes[0] || hlo_shape_dims(shape)[1] != sizes[1])
    check(hlo_error_new(HLO_INVALID, "a case holds tokens, and then their logits"));
  const float *want = hlo_literal_data(stored);
  float worst = 0;
  for (int64_t i = 0; i < sizes[0] * sizes[1] && !isnan(worst); i++)
    if (!(fabsf(got[i] - want[i]) <= worst)) worst = fabsf(got[i] - want[i]);
  printf("%4d tokens: %6.1f ms, logits within %.1e\n", (int)sizes[0], times[RUNS / 2], worst);

  for (size_t i = 0; i < count; i++) hlo_literal_release(arguments[i]);
  hlo_literal_release(logits);
  hlo_arrays_free(inputs[1]);
  return worst < 2e-3f;
}

int main(int argc, char **argv) {
  if (argc < 4) {
    fprintf(stderr, "usage: %s MODULE WEIGHTS CASE...\n", argv[0]);
    return 2;
  }
  hlo_read_options options = {.struct_size = sizeof options, .bound = LONGEST};
  hlo_module *module;
  hlo_executable *model;
  hlo_arrays *weights;
  double start = milliseconds();
  check(hlo_module_load(argv[1], &options, &module));
  check(hlo_compile(module, NULL, &model));
  hlo_arrays_options mapped = {.struct_size = sizeof mapped, .map = 1};
  check(hlo_arrays_load(argv[2], &mapped, &weights));
  printf("ready in %.1f ms\n", milliseconds() - start);

  int all_match = 1;
  for (int i = 3; i < argc; i++) all_match &= run_case(module, model, weights, argv[i]);
  hlo_arrays_free(weights);
  hlo_executable_release(model);
  hlo_module_release(module);
  return !all_match;
}
