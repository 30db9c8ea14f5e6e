/* The reader's entry: text or bytecode to a module, and errors' places. */
#include "hlo/annotations.h"
#include "hlo/text/hlo_text.h"
#include "stablehlo/entry.h"
#include "stablehlo/signature.h"
#include "stablehlo/stablehlo.h"

#include <inttypes.h>

typedef struct reading {
  mlir_module text;
  size_t offset; /* Of that in the file. */
  entry_request request;
  hlo_module *module;
} reading;

/* As in HLO's own header, these make a compile refuse a collective over all the devices. */
static void keep_device_counts(const lowering *state, arena *memory, module_annotations *notes) {
  if (state->replica_count == 1 && state->partition_count == 1) return;
  const string_pair counts[] = {
      {"replica_count", arena_printf(memory, "%" PRId64, state->replica_count)},
      {"num_partitions", arena_printf(memory, "%" PRId64, state->partition_count)}};
  notes->text_only = (string_pairs){arena_copy(memory, counts, 2, sizeof *counts), 2};
}

/* JAX's marks for `donate_argnums`. XLA wants an alias to join equal shapes, one to each result. */
static void keep_donations(mlir_module *text, mlir_values declared, op_list arguments,
                           hlo_module *module, module_annotations *notes) {
  const hlo_shape *root = module->entry->root->shape;
  size_t result_count = shape_is_tuple(root) ? root->count : 1;
  bool *is_taken = NEW_ARRAY(scratch(), bool, result_count);
  VECTOR(buffer_alias) aliases = {0}, donors = {0};
  for (size_t i = 0; i < arguments.count; i++) {
    const mlir_attribute *alias = mlir_find(declared.at[i]->attributes, "tf.aliasing_output"),
                         *donor = mlir_find(declared.at[i]->attributes, "jax.buffer_donor");
    const hlo_op *parameter = arguments.at[i];
    if (parameter->opcode != OP_PARAMETER || !shape_is_array(parameter->shape)) continue;
    buffer_alias made = {.source = parameter->parameter_number};
    int64_t result = alias ? mlir_integer(text, alias) : -1;
    if ((uint64_t)result < result_count && !is_taken[result] &&
        shape_equal(shape_is_tuple(root) ? root->elements[result] : root, parameter->shape)) {
      is_taken[result] = true;
      made.output_index = int_list_copy(&module->memory, &result, shape_is_tuple(root));
      made.kind = ALIAS_MAY;
      PUSH(&module->memory, aliases, made);
    } else if (alias || (donor && mlir_integer(text, donor))) {
      PUSH(&module->memory, donors, made);
    }
  }
  notes->aliases = (buffer_aliases){aliases.at, aliases.count};
  notes->donors = (buffer_aliases){donors.at, donors.count};
}

static void read_module(reading *input) {
  lowering state;
  (mlir_is_bytecode(input->text.source) ? mlir_decode : mlir_parse)(&input->text);
  lowering_start(&state, &input->text, input->request.options->name);
  const site entry = {.lowering = &state, .op = entry_function(&state, &input->request)};
  input->text.place = entry.op->at;
  const mlir_region *body = site_region(&entry, 0);
  hlo_builder *builder = state.entry = builder_new(state.name);
  builder_set_checks(builder, SIZES_EXACT);
  hlo_builder_keep_unused_checks(builder);

  op_list arguments = entry_arguments(&state, &input->request, entry.op);
  hlo_op *root = packed_results(builder, lower_region_on(&state, builder, body, arguments));
  const hlo_computation *function = hlo_build_computation(builder, root);
  const char *signature = site_text_or(&entry, SIGNATURE_KEY, NULL);
  if (signature) function = with_nested_signature(builder, function, signature);
  hlo_module *module = builder_module(builder, function);
  module_annotations *notes = NEW(&module->memory, module_annotations);
  keep_device_counts(&state, &module->memory, notes);
  if (!signature) keep_donations(&input->text, body->arguments, arguments, module, notes);
  module->annotations = notes;
  input->module = hlo_module_retain(module);
}

/* Bytecode has no line to show, so this names the op, and its line in the user's program. */
static hlo_error *error_in_bytecode(const reading *input, hlo_error *error) {
  const char *name = input->request.options->name;
  const mlir_op *op = mlir_op_at(&input->text.top, input->text.place);
  op_source source = op ? mlir_locate(op->location) : (op_source){0};
  if (source.file)
    error = error_prefix(error, "%.200s, from %.200s:%d: ", op->name, source.file, source.line);
  else if (op)
    error = error_prefix(error, "%.200s: ", op->name);
  return error_prefix(error, "%s: at byte %zu: ", name ? name : "<bytecode>",
                      input->offset + input->text.place);
}

static hlo_error *try_reading(reading *input) {
  trap attempt;
  TRY (attempt) read_module(input);
  const mlir_module *text = &input->text;
  if (attempt.error) /* The tree is needed for this, and ends with the trap. */
    attempt.error = mlir_is_bytecode(text->source) ? error_in_bytecode(input, attempt.error)
                                                   : error_with_place(attempt.error, text->source,
                                                                      text->source.at + text->place,
                                                                      input->request.options->name);
  return trap_end(&attempt);
}

static void release_module(void *module) { hlo_module_release(module); }

/* Takes the module out of its file, and finds how it is to be called. */
static void unwrap(reading *input, byte_string source) {
  const hlo_read_options *options = input->request.options;
  if (source.size >= 3 && !memcmp(source.at, "\xef\xbb\xbf", 3))
    source = (byte_string){source.at + 3, source.size - 3};
  input->text.source = source;
  if (looks_like_export(source)) {
    jax_export *export = NEW(scratch(), jax_export);
    *export = export_read(source, options->vjp_order);
    input->request.export = export;
    input->text.source = export->bytecode;
    input->offset = (size_t)(export->bytecode.at - source.at);
  }
  input->request.platform = cpu_position(options->platforms, input->request.export);
}

hlo_module *stablehlo_read(byte_string source, const hlo_read_options *options,
                           const char *volatile *blamed) {
  reading input = {.request.options = options};
  unwrap(&input, source);
  *blamed = NULL;
  hlo_error *error = try_reading(&input);
  /* Products of a generous bound can pass the limits, though the sample arguments are far below. */
  bool may_retry = options->bound && options->argument_count;
  if (error && hlo_error_code(error) != HLO_OUT_OF_MEMORY && may_retry) {
    input.request.prefers_samples = true;
    hlo_error *again = try_reading(&input);
    hlo_error_free(again ? again : error);
    if (!again) error = NULL;
  }
  raise_if(error);
  arena_defer(scratch(), release_module, input.module);
  return input.module;
}
