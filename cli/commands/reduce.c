#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <math.h>
#include <string.h>

typedef struct specimen {
  hlo_module *module;
  hlo_literal *arguments, *result; /* Either may be NULL. */
} specimen;

typedef struct search {
  const char *input, *test, *match, *output;
  const char *suffix; /* Of the files that the test is given. */
  double timeout_seconds;
  ending failure; /* How the test ends on the input. */
  size_t tests;
  specimen smallest;
} search;

static size_t op_total(const hlo_module *module) {
  size_t total = 0;
  for (size_t c = 0; c < hlo_module_computation_count(module); c++)
    total += hlo_computation_op_count(hlo_module_computation(module, c));
  return total;
}

static void release_specimen(void *held) {
  const specimen *done = held;
  hlo_module_release(done->module);
  hlo_literal_release(done->arguments);
  hlo_literal_release(done->result);
}

static void save(const hlo_module *module, const hlo_literal *arguments, const hlo_literal *result,
                 const char *path) {
  must(arguments && has_suffix(path, ".pb") ? hlo_snapshot_save(module, arguments, result, path)
                                            : hlo_module_save(module, HLO_FORMAT_AUTO, path));
}

/* An edit can make a loop endless, so a candidate gets only so much longer than the input took. */
static void learn_failure(search *s, ending end, double seconds, bool has_result) {
  if (succeeded(end))
    die("the test succeeds on %s%s; it must fail on what is to be kept", s->input,
        has_result ? ", given the reference's result" : "");
  if (!strstr(end.output, s->match))
    die("the test does not print `%s`; it %s", s->match, ending_text(end));
  fprintf(stderr, "The test %s\n", ending_text(end));
  s->failure = (ending){.how = end.how, .number = end.number};
  s->timeout_seconds = fmin(s->timeout_seconds ? s->timeout_seconds : INFINITY, 5 + 10 * seconds);
}

/* A file gets each success at once, so that an interrupted search has still done some good. */
static hlo_error *run_test(void *context, const hlo_module *module, const hlo_literal *arguments,
                           const hlo_literal *result, int32_t *fails) {
  search *s = context;
  size_t mark = held_count();
  char *folder = temporary_folder(), *path = formatted("%s/candidate%s", folder, s->suffix);
  save(module, arguments, result, path);
  double start = seconds_now();
  ending end = run_shell(s->test, path, NULL, s->timeout_seconds);
  remove_folder(folder);
  if (!s->tests++) learn_failure(s, end, seconds_now() - start, result);
  *fails =
      end.how == s->failure.how && end.number == s->failure.number && strstr(end.output, s->match);
  if (*fails) {
    release_specimen(&s->smallest);
    s->smallest = (specimen){hlo_module_retain(module), hlo_literal_retain(arguments),
                             hlo_literal_retain(result)};
    if (!is_stream(s->output)) save(module, arguments, result, s->output);
  }
  show_progress("%zu instructions left after %zu tests", op_total(s->smallest.module), s->tests);
  release_to(mark);
  return NULL;
}

static specimen load_specimen(const invocation *call, const char *path) {
  specimen input = {.module = load_module(call)};
  if (is_snapshot(path)) must(hlo_snapshot_load(path, NULL, &input.arguments, &input.result));
  hold_literal(input.arguments);
  if (!hold_literal(input.result) && !hlo_shape_tuple_size(hlo_literal_shape(input.arguments)))
    input.arguments = NULL;
  return input;
}

static const char *default_output(const char *input, const char *suffix) {
  if (is_stream(input)) return "/dev/stdout";
  const char *dot = strrchr(basename(input), '.');
  return formatted("%.*s.reduced%s", (int)(dot ? (size_t)(dot - input) : strlen(input)), input,
                   suffix);
}

static int reduce(const invocation *call) {
  search *s = allocate(1, sizeof *s);
  *s = (search){.input = call->operands[0],
                .test = required_flag(call, "--test"),
                .match = has_flag(call, "--match") ? flag_text(call, "--match") : "",
                .timeout_seconds = flag_number(call, "--timeout", COMMAND_SECONDS)};
  hold(release_specimen, &s->smallest);
  if (has_flag(call, "--output")) s->output = module_output_path(call);
  const char *path = input_path(s->input);
  specimen input = load_specimen(call, path);
  s->suffix = input.arguments || has_suffix(path, ".pb") ? ".pb" : ".hlo";
  if (!s->output) s->output = default_output(path, s->suffix);

  hlo_shrink_options options = {sizeof options, s, input.result != NULL, s->timeout_seconds};
  must_for(path, hlo_shrink(input.module, input.arguments, run_test, &options, NULL, NULL));
  clear_progress();
  if (is_stream(s->output))
    save(s->smallest.module, s->smallest.arguments, s->smallest.result, s->output);
  fprintf(stderr, "Reduced %zu instructions to %zu in %zu tests: %s\n", op_total(input.module),
          op_total(s->smallest.module), s->tests, s->output);
  return STATUS_OK;
}

const command reduce_command = {
    .name = "reduce",
    .usage = "MODULE --test COMMAND",
    .summary = "Shrinks a module's instructions and bounds while a command still fails on it",
    .details =
        "COMMAND is run by the shell with a candidate's path appended, or as $1. It must keep\n"
        "failing with the same status or signal. A snapshot's arguments shrink with it, and\n"
        "its result is computed anew by the reference engine.",
    .example = "dynhlo reduce crash.hlo --test 'my-compiler --verify' --match 'Check failed'",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {FLAGS({"--test", "COMMAND", "Fails on the modules to keep"},
                    {"--match", "TEXT", "What it must also print"},
                    {"--timeout", "SECONDS", "When it counts as hung (default: 60); 0 is no limit"},
                    {"--output", "OUT",
                     "Where to write (default: MODULE's name with .reduced); - for stdout"}),
              module_flags},
    .run = reduce};
