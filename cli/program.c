#include "cli/program.h"

#include "cli/files.h"
#include "cli/values.h"
#include "dynhlo/formats.h"

#include <string.h>
#include <unistd.h>

const flag module_flags[] = {
    {"--bound", "N", "Bounds each `?` of a parameter; PARAM:DIM=N bounds one"},
    {"--entry", "NAME", "The function or computation to take, where there are several"},
    {"--platforms", "LIST",
     "What a JAX export's StableHLO is for, as in cuda,cpu; takes the CPU's part"},
    {"--vjp-order", "N", "Takes the VJP of this order from a serialized JAX export"},
    {0}};

const flag module_output_flags[] = {
    {"--output", "OUT", "Where to write: a proto if it ends in .pb, else HLO text; - for stdout"},
    {0}};

const flag input_flags[] = {
    {"--cast", NULL, "Converts each input to its parameter's element type"},
    {"--map", NULL, "Maps large inputs instead of reading them; they must not change meanwhile"},
    {0}};

const flag engine_flags[] = {{"--engine", "NAME", "fast (the default) or reference"}, {0}};

const flag run_flags[] = {
    {"--threads", "N", "The most threads to use (default: the cores allowed)"},
    {"--isa", "NAME", "Forces the fast engine's kernels: avx512, avx2 or portable"},
    {"--codegen", "WHEN", "When to generate machine code: hot, off, always or midway"},
    {"--strict", NULL, "Fails when dynamic sizes that an op needs equal differ"},
    {"--timeout", "SECONDS", "Fails a run that takes longer; 0 is no limit"},
    {"--memory-limit", "SIZE", "Fails a run that holds more, as in 512M or 2G"},
    {"--seed", "N", "Seeds the rng op (default: 0)"},
    {0}};

hlo_compile_options compile_options_from(const invocation *call) {
  static const char *const engines[] = {
      [HLO_ENGINE_FAST] = "fast", [HLO_ENGINE_REFERENCE] = "reference", NULL};
  flag_choice(call, "--isa", (const char *const[]){"avx512", "avx2", "portable", NULL});
  flag_choice(call, "--codegen", (const char *const[]){"hot", "off", "always", "midway", NULL});
  return (hlo_compile_options){.struct_size = sizeof(hlo_compile_options),
                               .engine = flag_choice(call, "--engine", engines),
                               .threads = (int32_t)flag_integer(call, "--threads", 1, 4096, 0),
                               .strict = has_flag(call, "--strict"),
                               .isa = flag_text(call, "--isa"),
                               .codegen = flag_text(call, "--codegen")};
}

hlo_run_options run_options_from(const invocation *call) {
  return (hlo_run_options){.struct_size = sizeof(hlo_run_options),
                           .memory_limit = flag_bytes(call, "--memory-limit"),
                           .timeout_seconds = flag_number(call, "--timeout", 0),
                           .seed = (uint64_t)flag_integer(call, "--seed", 0, INT64_MAX, 0)};
}

static bool read_one_bound(const char *rest, int64_t *triple) {
  return take_integer(&rest, &triple[0]) && *rest++ == ':' && take_integer(&rest, &triple[1]) &&
         *rest++ == '=' && take_integer(&rest, &triple[2]) && !*rest;
}

static hlo_read_options read_options_from(const invocation *call) {
  int64_t *triples = allocate(call->flag_count, 3 * sizeof *triples);
  hlo_read_options options = {.struct_size = sizeof options,
                              .bounds = triples,
                              .entry = flag_text(call, "--entry"),
                              .platforms = flag_text(call, "--platforms"),
                              .vjp_order = flag_integer(call, "--vjp-order", 0, INT32_MAX, 0)};
  const char *written;
  for (size_t i = 0; (written = flag_occurrence(call, "--bound", i)); i++) {
    const char *rest = written;
    int64_t bound;
    if (take_integer(&rest, &bound) && !*rest && bound > 0)
      options.bound = bound;
    else if (!read_one_bound(written, triples + 3 * options.bound_count++))
      usage_error(call, "--bound must be N from 1 up, or PARAM:DIM=N as in 0:1=128, not `%s`",
                  written);
  }
  return options;
}

static hlo_error *try_reading(program *loaded, const hlo_read_options *options) {
  double start = seconds_now();
  hlo_error *error = hlo_module_load(loaded->path, options, &loaded->module);
  loaded->read_seconds = seconds_now() - start;
  hold_module(loaded->module);
  return error;
}

hlo_module *load_module(const invocation *call) {
  hlo_read_options options = read_options_from(call);
  program loaded = {.path = input_path(call->operands[0])};
  must(try_reading(&loaded, &options));
  return loaded.module;
}

const char *module_output_path(const invocation *call) {
  const char *path = output_path(required_flag(call, "--output"));
  check_writable(path);
  return path;
}

bool is_snapshot(const char *path) {
  return is_regular_file(path) && !hold_error(hlo_snapshot_load(path, NULL, NULL, NULL));
}

const char **parameter_names(const hlo_computation *entry) {
  const char **names = allocate(hlo_computation_parameter_count(entry), sizeof *names);
  must(hlo_computation_parameter_names(entry, names));
  return names;
}

typedef struct input_lists {
  hlo_arrays **at;
  size_t count;
} input_lists;

static bool starts_with_shape(const char *operand) {
  size_t type_length = strspn(operand, "abcdefghijklmnopqrstuvwxyz0123456789 \t\r\n");
  return operand[type_length] == '[' || operand[type_length] == '(';
}

static bool is_only_numbers(const char *operand) {
  return !operand[strspn(operand, "+-.,0123456789e {}[]")];
}

static hlo_arrays *load_input(const invocation *call, const char *operand, size_t number) {
  hlo_arrays *arrays;
  const char *path = input_path(operand);
  bool exists = access(path, F_OK) == 0;
  if (!exists && is_only_numbers(path))
    die("input %zu: `%s` is not a file; a literal starts with its shape, as in 'f32[] 1.5' or "
        "'s32[2] {1, 2}'",
        number, operand);
  if (exists || !starts_with_shape(operand)) {
    hlo_arrays_options options = {
        .struct_size = sizeof options, .map = has_flag(call, "--map"), .skip_unsupported = true};
    must(hlo_arrays_load(path, &options, &arrays));
    return hold_arrays(arrays);
  }
  hlo_literal *literal;
  must_for(formatted("input %zu", number),
           hlo_literal_read(operand, strlen(operand), HLO_FORMAT_TEXT, &literal));
  hold_literal(literal);
  must(hlo_arrays_new(&literal, NULL, 1, &arrays));
  return hold_arrays(arrays);
}

static void match_inputs(const invocation *call, program *loaded, input_lists inputs) {
  const hlo_computation *entry = hlo_module_entry(loaded->module);
  size_t count = hlo_computation_parameter_count(entry), given = 0;
  hlo_match_options options = {.struct_size = sizeof options, .cast = has_flag(call, "--cast")};
  loaded->arguments = allocate(count, sizeof *loaded->arguments);
  loaded->argument_count = count;
  must_for(loaded->path, hlo_arrays_match(inputs.at, inputs.count, loaded->module, &options,
                                          loaded->arguments, count));
  for (size_t i = 0; i < count; i++) given += hold_literal(loaded->arguments[i]) != NULL;
  for (size_t i = 0; i < count; i++) {
    const hlo_op *parameter = hlo_computation_parameter(entry, i);
    if (!loaded->arguments[i])
      die("%s: %s takes %zu argument%s, but was given %zu: nothing is given for parameter %zu, "
          "%s: %s",
          loaded->path, hlo_module_name(loaded->module), count, count == 1 ? "" : "s", given, i,
          parameter_names(entry)[i], shape_text(hlo_op_shape(parameter)));
  }
}

/* The inputs' values in order, and their largest dimension. False if any has a name. */
static bool list_values(input_lists inputs, hlo_read_options *options, int64_t *largest) {
  hlo_literal **values = NULL;
  bool has_names = false;
  for (size_t i = 0; i < inputs.count; i++) {
    for (size_t k = 0; k < hlo_arrays_count(inputs.at[i]); k++) {
      hlo_literal *value = hlo_arrays_value(inputs.at[i], k);
      values = grown(values, options->argument_count, sizeof *values);
      values[options->argument_count++] = value;
      has_names |= hlo_arrays_name(inputs.at[i], k) != NULL;
      const hlo_shape *shape = hlo_literal_shape(value);
      for (size_t d = 0; d < hlo_shape_rank(shape); d++)
        if (hlo_shape_dims(shape)[d] > *largest) *largest = hlo_shape_dims(shape)[d];
    }
  }
  options->arguments = values;
  return !has_names;
}

/* StableHLO takes missing bounds from the arguments, but it takes a module to match inputs by name,
 * or to tell that one is missing. So one is read with a stand-in bound, for its parameters. */
static void read_after_matching(const invocation *call, program *loaded, input_lists inputs,
                                int64_t largest) {
  enum { MODEST_BOUND = 64 };
  hlo_read_options options = read_options_from(call), trial = options;
  trial.bound = largest;
  hlo_error *error = hold_error(try_reading(loaded, &trial));
  trial.bound = MODEST_BOUND;
  if (error && hold_error(try_reading(loaded, &trial))) die("%s", hlo_error_message(error));
  match_inputs(call, loaded, inputs);
  options.arguments = loaded->arguments;
  options.argument_count = loaded->argument_count;
  must(try_reading(loaded, &options));
}

program load_program(const invocation *call) {
  program loaded = {.path = input_path(call->operands[0])};
  hlo_read_options options = read_options_from(call);
  input_lists inputs = {allocate(call->operand_count, sizeof *inputs.at), call->operand_count - 1};
  for (size_t i = 0; i < inputs.count; i++)
    inputs.at[i] = load_input(call, call->operands[i + 1], i);

  int64_t largest = 1;
  if (!list_values(inputs, &options, &largest)) options.argument_count = 0;
  hlo_error *error = hold_error(try_reading(&loaded, &options));
  if (error && !(inputs.count && is_regular_file(loaded.path))) die("%s", hlo_error_message(error));
  if (error) read_after_matching(call, &loaded, inputs, largest);

  if (!inputs.count && hlo_computation_parameter_count(hlo_module_entry(loaded.module)) &&
      is_snapshot(loaded.path))
    inputs.at[inputs.count++] = load_input(call, loaded.path, 0);
  match_inputs(call, &loaded, inputs);
  return loaded;
}
