/* The reader's entry: the main function, its parameters' bounds and names, and errors' places. */
#include "hlo/annotations.h"
#include "hlo/text/hlo_text.h"
#include "stablehlo/lowering.h"
#include "stablehlo/signature.h"
#include "stablehlo/stablehlo.h"

#include <inttypes.h>

typedef struct reading {
  mlir_module text;
  const hlo_read_options *options;
  bool prefers_samples; /* To the common bound. */
  hlo_module *module;
} reading;

static void refuse_bytecode(byte_string source, const char *name) {
  static const char magic[] = "ML\xefR";
  const char *found = memmem(source.at, source.size, magic, sizeof magic - 1);
  if (found == source.at)
    fail(HLO_UNSUPPORTED,
         "%s: this is MLIR bytecode; pass StableHLO text, such as a JAX export's mlir_module(), or "
         "what `stablehlo-translate --deserialize` writes",
         name);
  if (found)
    fail(HLO_UNSUPPORTED,
         "%s: this is a serialized export, which holds MLIR bytecode; pass the text of "
         "jax.export.deserialize(data).mlir_module()",
         name);
}

static int64_t default_bound(const reading *input, size_t number, int dimension,
                             const hlo_shape *type, const hlo_literal *sample, const char *name) {
  int64_t bound = input->options->bound;
  if (sample && (!bound || input->prefers_samples)) {
    int64_t size = sample->shape.dims[dimension] ? sample->shape.dims[dimension] : 1;
    return bound && bound < size ? bound : size;
  }
  if (!bound)
    fail(HLO_INVALID,
         "dimension %d of parameter %zu (%s%s%s) has no bound; pass --bound N or --bound %zu:%d=N, "
         "or set `bound` in the read options",
         dimension, number, name ? name : "", name ? ": " : "", mlir_type_string(type), number,
         dimension);
  return bound;
}

static const hlo_shape *bounded_parameter(const reading *input, size_t number, hlo_shape type,
                                          const hlo_literal *sample, const char *name) {
  if (shape_is_tuple(&type)) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, type.count);
    for (size_t i = 0; i < type.count; i++) {
      const hlo_literal *part = sample && i < sample->shape.count ? sample->elements[i] : NULL;
      elements[i] = bounded_parameter(input, number, *type.elements[i], part, name);
    }
    return shape_tuple(scratch(), elements, type.count);
  }
  hlo_shape shape = type;
  for (int d = 0; d < type.rank; d++) {
    if (type.dims[d] != MLIR_UNBOUNDED) continue;
    if (sample && sample->shape.rank != type.rank)
      fail(HLO_INVALID, "parameter %zu is %s, but its argument is %s", number,
           mlir_type_string(&type), shape_string(&sample->shape));
    shape.dims[d] = default_bound(input, number, d, &type, sample, name);
  }
  return shape_keep(scratch(), shape);
}

static void check_bound(int64_t bound) {
  if (bound < 0 || bound > MAX_DYNAMIC_BOUND)
    fail(bound < 0 ? HLO_INVALID : HLO_LIMIT, "the bound %" PRId64 " does not lie in 0..%" PRId64,
         bound, MAX_DYNAMIC_BOUND);
}

/* The parameters' types, with the bounds that the caller gives for single dimensions. */
static hlo_shape *types_with_bounds(const mlir_region *body, const hlo_read_options *options) {
  hlo_shape *types = NEW_ARRAY(scratch(), hlo_shape, body->arguments.count);
  for (size_t i = 0; i < body->arguments.count; i++) types[i] = *body->arguments.at[i]->type;
  check_bound(options->bound);
  for (size_t i = 0; i < options->bound_count; i++) {
    const int64_t *triple = options->bounds + 3 * i, number = triple[0], dimension = triple[1];
    if (number < 0 || (size_t)number >= body->arguments.count)
      fail(HLO_INVALID, "a bound is given for parameter %" PRId64 ", but there are only %zu",
           number, body->arguments.count);
    hlo_shape *type = &types[number];
    if (dimension < 0 || dimension >= type->rank || !dim_is_dynamic(type, dimension))
      fail(HLO_INVALID, "parameter %" PRId64 " is %s, whose dimension %" PRId64 " is not a `?`",
           number, mlir_type_string(type), dimension);
    check_bound(triple[2]);
    type->dims[dimension] = triple[2];
  }
  return types;
}

static const char *argument_name(lowering *state, const mlir_value *argument) {
  const mlir_attribute *given = mlir_find(argument->attributes, "jax.arg_info");
  if (!given) given = mlir_find(argument->attributes, "jax.global_constant");
  const char *name = given ? mlir_text(state->module, given) : mlir_locate(argument->location).name;
  if (name) spend_on_bytes(state, strlen(name));
  return name;
}

/* A polymorphic export's main only checks sizes; the function that it then calls has the names. */
static const char **parameter_names(lowering *state, const mlir_region *body) {
  static const char wrapped[] = "_wrapped_jax_export_main";
  size_t count = body->arguments.count;
  const mlir_op *inner = map_get(&state->functions, wrapped, sizeof wrapped - 1);
  mlir_values named = body->arguments;
  if (inner && inner->regions.count && inner->regions.at->arguments.count >= count)
    named = inner->regions.at->arguments;
  const char **names = NEW_ARRAY(scratch(), const char *, count);
  for (size_t i = 0; i < count; i++) {
    names[i] = argument_name(state, body->arguments.at[i]);
    if (!names[i]) names[i] = argument_name(state, named.at[named.count - count + i]);
  }
  return names;
}

/* @main, or else the only function that is not private. */
static const mlir_op *entry_function(lowering *state) {
  const mlir_op *entry = map_get(&state->functions, "main", 4);
  if (entry) return entry;
  state->module->place = 0;
  if (state->public_functions.count != 1)
    fail(HLO_INVALID, "there is no function @main, and %zu public functions to stand in for it",
         state->public_functions.count);
  return state->public_functions.at[0];
}

/* As in HLO's own header, these make a compile refuse a collective over all the devices. */
static void keep_device_counts(const lowering *state, hlo_module *module) {
  if (state->replica_count == 1 && state->partition_count == 1) return;
  arena *memory = &module->memory;
  const string_pair counts[] = {
      {"replica_count", arena_printf(memory, "%" PRId64, state->replica_count)},
      {"num_partitions", arena_printf(memory, "%" PRId64, state->partition_count)}};
  module_annotations *notes = NEW(memory, module_annotations);
  notes->text_only = (string_pairs){arena_copy(memory, counts, 2, sizeof *counts), 2};
  module->annotations = notes;
}

static void read_module(reading *input) {
  lowering state;
  mlir_parse(&input->text);
  lowering_start(&state, &input->text, input->options->name);
  const site entry = {.lowering = &state, .op = entry_function(&state)};
  input->text.place = entry.op->at;
  const mlir_region *body = site_region(&entry, 0);
  hlo_builder *builder = state.entry = builder_new(state.name);
  builder_set_checks(builder, SIZES_EXACT);
  hlo_builder_keep_unused_checks(builder);

  size_t count = body->arguments.count;
  spend_on_types(&state, body->arguments);
  const hlo_shape *types = types_with_bounds(body, input->options);
  const char **names = parameter_names(&state, body);
  op_list parameters = {NEW_ARRAY(scratch(), hlo_op *, count), count};
  for (size_t i = 0; i < count; i++) {
    const hlo_read_options *options = input->options;
    const hlo_literal *sample = i < options->argument_count ? options->arguments[i] : NULL;
    const hlo_shape *shape = bounded_parameter(input, i, types[i], sample, names[i]);
    builder_set_source(builder, names[i] ? &(op_source){.name = names[i]} : NULL);
    parameters.at[i] =
        hlo_parameter(builder, (int64_t)i, shape, arena_printf(scratch(), "arg%zu", i));
  }
  builder_set_source(builder, NULL);
  hlo_op *root = packed_results(builder, lower_region_on(&state, builder, body, parameters));
  const hlo_computation *function = hlo_build_computation(builder, root);
  const char *signature = site_text_or(&entry, SIGNATURE_KEY, NULL);
  if (signature) function = with_nested_signature(builder, function, signature);
  hlo_module *module = builder_module(builder, function);
  keep_device_counts(&state, module);
  input->module = hlo_module_retain(module);
}

static hlo_error *try_reading(reading *input) {
  trap attempt;
  TRY (attempt) read_module(input);
  return error_with_place(trap_end(&attempt), input->text.source,
                          input->text.source.at + input->text.place, input->options->name);
}

static void release_module(void *module) { hlo_module_release(module); }

hlo_module *stablehlo_read(byte_string source, const hlo_read_options *options) {
  if (!source.size) source.at = "";
  refuse_bytecode(source, options->name ? options->name : "<text>");
  if (source.size >= 3 && !memcmp(source.at, "\xef\xbb\xbf", 3))
    source = (byte_string){source.at + 3, source.size - 3};
  reading input = {.text.source = source, .options = options};
  hlo_error *error = try_reading(&input);
  /* Products of a generous bound can pass the limits, though the sample arguments are far below. */
  bool may_retry = options->bound && options->argument_count;
  if (error && hlo_error_code(error) != HLO_OUT_OF_MEMORY && may_retry) {
    input.prefers_samples = true;
    hlo_error *again = try_reading(&input);
    hlo_error_free(again ? again : error);
    if (!again) error = NULL;
  }
  raise_if(error);
  arena_defer(scratch(), release_module, input.module);
  return input.module;
}
