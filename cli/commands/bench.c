#include "cli/files.h"
#include "cli/program.h"
#include "cli/values.h"
#include "dynhlo/formats.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct profiled_step {
  const char *kind;
  const hlo_op **ops;
  size_t op_count;
  uint64_t calls;
  double seconds;
} profiled_step;

typedef struct measurements {
  double prepare, first_run, median, fastest;
  size_t runs;
  uint64_t peak_bytes;
  profiled_step *steps;
  size_t step_count;
} measurements;

static double time_run(const program *loaded, const hlo_executable *executable,
                       const hlo_run_options *options) {
  hlo_literal *result;
  double start = seconds_now();
  hlo_error *error =
      hlo_run(executable, loaded->arguments, loaded->argument_count, options, &result);
  double seconds = seconds_now() - start;
  must_for(loaded->path, error);
  hlo_literal_release(result);
  return seconds;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_runs(measurements *found, const program *loaded, const hlo_executable *executable,
                      const hlo_run_options *options, double duration) {
  enum { LEAST_RUNS = 3, MOST_RUNS = 1 << 22 };
  double *times = NULL, start = seconds_now(), elapsed = 0;
  while (found->runs < LEAST_RUNS || (elapsed < duration && found->runs < MOST_RUNS)) {
    times = grown(times, found->runs, sizeof *times);
    times[found->runs++] = time_run(loaded, executable, options);
    elapsed = seconds_now() - start;
    show_progress("%zu runs, %.1f of %g s", found->runs, elapsed, duration);
  }
  clear_progress();
  qsort(times, found->runs, sizeof *times, ascending);
  found->fastest = times[0];
  found->median = (times[found->runs / 2] + times[(found->runs - 1) / 2]) / 2;
}

static void record_step(void *context, const char *kind, const hlo_op *const *ops, size_t op_count,
                        uint64_t calls, double seconds) {
  measurements *found = context;
  profiled_step step = {formatted("%s", kind), allocate(op_count, sizeof *step.ops), op_count,
                        calls, seconds};
  for (size_t i = 0; i < op_count; i++) step.ops[i] = ops[i];
  found->steps = grown(found->steps, found->step_count, sizeof step);
  found->steps[found->step_count++] = step;
}

static int slowest_first(const void *a, const void *b) {
  return ascending(&((const profiled_step *)b)->seconds, &((const profiled_step *)a)->seconds);
}

static const char *duration_text(double seconds) {
  if (seconds >= 1) return formatted("%.3f s", seconds);
  return seconds >= 1e-3 ? formatted("%.3f ms", seconds * 1e3)
                         : formatted("%.3f us", seconds * 1e6);
}

static void print_profile(const measurements *found) {
  enum { MOST_STEPS = 40, MOST_OPS = 6 };
  double total = 0;
  for (size_t i = 0; i < found->step_count; i++) total += found->steps[i].seconds;
  printf("\n%12s %6s %8s  %-16s %s\n", "time", "share", "calls", "step", "instructions");
  for (size_t i = 0; i < found->step_count && i < MOST_STEPS; i++) {
    const profiled_step *step = &found->steps[i];
    printf("%12s %5.1f%% %8" PRIu64 "  %-16s", duration_text(step->seconds),
           total > 0 ? 100 * step->seconds / total : 0, step->calls, step->kind);
    for (size_t k = 0; k < step->op_count && k < MOST_OPS; k++)
      printf("%s %s", k ? "," : "", hlo_op_name(step->ops[k]));
    puts(step->op_count > MOST_OPS ? formatted(" and %zu more", step->op_count - MOST_OPS) : "");
  }
  if (found->step_count > MOST_STEPS)
    printf("and %zu quicker steps, which --json lists\n", found->step_count - MOST_STEPS);
}

static void print_report(const measurements *found) {
  printf("prepare      %s\n", duration_text(found->prepare));
  printf("first run    %s\n", duration_text(found->first_run));
  printf("median run   %s (%zu runs, the fastest %s)\n", duration_text(found->median), found->runs,
         duration_text(found->fastest));
  printf("peak memory  %" PRIu64 " bytes\n", found->peak_bytes);
  if (found->step_count) print_profile(found);
}

static void print_json_step(const profiled_step *step) {
  fputs("\n  {\"kind\": ", stdout);
  print_json_string(stdout, step->kind);
  printf(", \"calls\": %" PRIu64 ", \"total_s\": %.6g, \"instructions\": [", step->calls,
         step->seconds);
  for (size_t i = 0; i < step->op_count; i++) {
    if (i) fputs(", ", stdout);
    print_json_string(stdout, hlo_op_name(step->ops[i]));
  }
  fputs("]}", stdout);
}

static void print_json(const measurements *found, bool has_profile) {
  printf("{\"prepare_s\": %.6g, \"first_run_s\": %.6g, \"median_s\": %.6g, \"min_s\": %.6g, "
         "\"runs\": %zu, \"peak_bytes\": %" PRIu64,
         found->prepare, found->first_run, found->median, found->fastest, found->runs,
         found->peak_bytes);
  if (has_profile) fputs(", \"profile\": [", stdout);
  for (size_t i = 0; i < found->step_count; i++) {
    if (i) fputc(',', stdout);
    print_json_step(&found->steps[i]);
  }
  puts(has_profile ? "]}" : "}");
}

/* From memory, since most of the file may be arguments, whose loading does not count. */
static double time_reading_snapshot(const char *path) {
  size_t mark = held_count(), size;
  const char *bytes = read_file(path, &size);
  hlo_module *module;
  double start = seconds_now();
  must_for(path, hlo_module_read(bytes, size, NULL, &module));
  double seconds = seconds_now() - start;
  hlo_module_release(module);
  release_to(mark);
  return seconds;
}

static int bench(const invocation *call) {
  hlo_compile_options compile_options = compile_options_from(call);
  hlo_run_options options = run_options_from(call);
  double duration = flag_number(call, "--seconds", 1);
  bool profiles = has_flag(call, "--profile");
  if (profiles && compile_options.engine != HLO_ENGINE_FAST)
    usage_error(call, "--profile shows the steps of the fast engine, so it needs that engine");
  const char *path = input_path(call->operands[0]);
  double read_seconds = is_snapshot(path) ? time_reading_snapshot(path) : 0;
  program loaded = load_program(call);
  if (read_seconds > 0) loaded.read_seconds = read_seconds;

  measurements found = {0};
  hlo_executable *executable;
  double start = seconds_now();
  must_for(loaded.path, hlo_compile(loaded.module, &compile_options, &executable));
  found.prepare = loaded.read_seconds + seconds_now() - start;
  options.peak_bytes = &found.peak_bytes;
  found.first_run = time_run(&loaded, hold_executable(executable), &options);
  options.peak_bytes = NULL;
  time_runs(&found, &loaded, executable, &options, duration);
  if (profiles) {
    options.context = &found;
    options.profile = record_step;
    time_run(&loaded, executable, &options);
    if (found.steps) qsort(found.steps, found.step_count, sizeof *found.steps, slowest_first);
  }
  if (has_flag(call, "--json"))
    print_json(&found, profiles);
  else
    print_report(&found);
  return STATUS_OK;
}

const command bench_command = {
    .name = "bench",
    .usage = "MODULE [INPUT...]",
    .summary = "Times preparing and running a module, and measures its memory",
    .details = "Inputs are as for `dynhlo run`, and neither their loading nor their memory counts.",
    .example = "dynhlo bench model.hlo inputs.npz --seconds 2 --profile",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS(
                  {"--seconds", "SECONDS", "How long to keep running (default: 1)"},
                  {"--profile", NULL, "Shows each step's time, and the instructions it came from"},
                  {"--json", NULL, "Prints JSON"}),
              input_flags, module_flags, engine_flags, run_flags},
    .run = bench};
