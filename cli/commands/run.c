#include "cli/files.h"
#include "cli/program.h"
#include "cli/values.h"

#include <string.h>

typedef struct watcher {
  hlo_module *module;
  bool traces, checks_nan;
  double start;
} watcher;

static hlo_error *observe(void *context, const hlo_op *op, hlo_literal *const *operands,
                          size_t operand_count, hlo_literal *value) {
  const watcher *watch = context;
  if (watch->traces) {
    char *line;
    hlo_error *error = hlo_op_value_to_string(op, value, &line);
    if (error) return error;
    fprintf(stderr, "%s\n", line);
    hlo_free(line);
  }
  return watch->checks_nan ? hlo_observe_nan(watch->module, op, operands, operand_count, value)
                           : NULL;
}

static int32_t report_time(void *context) {
  show_progress("running for %.1f s", seconds_now() - ((const watcher *)context)->start);
  return 0;
}

static hlo_error *print_outfeed(void *context, const hlo_op *op, hlo_literal *value) {
  (void)context;
  size_t mark = held_count();
  clear_progress();
  fprintf(stderr, "%s: %s\n", hlo_op_name(op), value_text(value, false));
  release_to(mark);
  return NULL;
}

static void check_output(const invocation *call, const char *path) {
  static const char *const suffixes[] = {".npy", ".npz", ".safetensors", ".pb", ".txt", NULL};
  const char *const *suffix = suffixes;
  while (*suffix && !has_suffix(path, *suffix)) suffix++;
  if (!*suffix && !has_no_extension(path))
    usage_error(call, "the output must end in .npy, .npz, .safetensors, .pb or .txt, unlike `%s`",
                path);
  check_writable(output_path(path));
}

static int run(const invocation *call) {
  hlo_compile_options compile_options = compile_options_from(call);
  hlo_run_options options = run_options_from(call);
  const char *output = flag_text(call, "--output");
  if (output) check_output(call, output);
  if (has_flag(call, "--trace") || has_flag(call, "--check-nan")) {
    if (has_flag(call, "--engine") && compile_options.engine != HLO_ENGINE_REFERENCE)
      usage_error(call, "--trace and --check-nan need the reference engine");
    compile_options.engine = HLO_ENGINE_REFERENCE;
    options.observe = observe;
  }
  program loaded = load_program(call);
  watcher watch = {loaded.module, has_flag(call, "--trace"), has_flag(call, "--check-nan"),
                   seconds_now()};
  options.context = &watch;
  options.outfeed = print_outfeed;
  if (!watch.traces) options.should_stop = report_time;

  hlo_executable *executable;
  hlo_literal *result;
  must_for(loaded.path, hlo_compile(loaded.module, &compile_options, &executable));
  must_for(loaded.path, hlo_run(hold_executable(executable), loaded.arguments,
                                loaded.argument_count, &options, &result));
  hold_literal(result);
  clear_progress();
  if (output && strcmp(output, "-") != 0)
    must(hlo_literal_save(result, NULL, 0, output));
  else
    puts(value_text(result, output || has_flag(call, "--full")));
  return STATUS_OK;
}

const command run_command = {
    .name = "run",
    .usage = "MODULE [INPUT...] [-o OUT]",
    .summary = "Runs a module, and prints or saves its result",
    .details = "An INPUT is a .npy, .npz, .safetensors, .pb or .txt file, or a literal such as\n"
               "'f32[2] {1, 2}'. Named entries go to the parameters of those names, and the rest\n"
               "to the other parameters in order. With no INPUT, a snapshot supplies its own.\n"
               "--trace and --check-nan use the reference engine.",
    .example = "dynhlo run model.mlir weights.safetensors tokens.npy -o logits.npy",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS({"--output", "OUT",
                     "Saves the result as .npy, .npz, .safetensors, .pb or .txt; - for stdout"},
                    {"--full", NULL, "Prints large arrays whole"},
                    {"--trace", NULL, "Shows each instruction's actual shape and value"},
                    {"--check-nan", NULL, "Stops at the first instruction that gives a NaN"}),
              input_flags, module_flags, engine_flags, run_flags},
    .run = run};
