/* A builder's life: its memory, its first error, and the computations and modules that it makes. */
#include "builder/state.h"
#include "hlo/annotations.h"
#include "hlo/base/memory.h"

#include <string.h>

/* Stands for a builder that could not be allocated. It has no root, and never changes. */
static hlo_builder unallocated;

static void release_shared(void *object) {
  shared_memory *shared = object;
  if (atomic_fetch_sub(&shared->references, 1) != 1) return;
  arena_free(&shared->memory);
  memory_free(shared);
}

arena *builder_memory(hlo_builder *builder) { return &builder->root->shared->memory; }
arena *builder_workspace(hlo_builder *builder) { return &builder->root->workspace; }
const hlo_computation *builder_computation(const hlo_builder *builder) {
  return &builder->computation;
}

inference *builder_inference(hlo_builder *builder) {
  builder_root *root = builder->root;
  if (!root->inference) root->inference = inference_new(&root->workspace);
  return root->inference;
}

static hlo_builder *start_builder(hlo_builder *builder, builder_root *root, const char *name) {
  builder->root = root;
  builder->remembered.memory = &root->workspace;
  builder->computation.name =
      arena_printf(builder_memory(builder), "%s", name && *name ? name : "computation");
  return builder;
}

static void start_root(builder_root *root, const char *name) {
  root->shared = memory_allocate(sizeof *root->shared);
  root->shared->memory = (arena){0};
  atomic_init(&root->shared->references, 1);
  arena_defer(&root->workspace, release_shared, root->shared);
  root->computations.memory = root->standard_computations.memory = &root->workspace;
  root->checks = SIZES_CHECKED;
  start_builder(&root->top, root, name);
}

static void free_root(void *object) {
  builder_root *root = object;
  hlo_error_free(root->error);
  arena_free(&root->workspace);
  memory_free(root);
}

static hlo_builder *new_root(const char *name) {
  builder_root *root = memory_try_allocate(sizeof *root);
  if (!root) return &unallocated;
  memset(root, 0, sizeof *root);
  trap attempt;
  TRY (attempt) start_root(root, name);
  root->error = trap_end(&attempt);
  if (!root->error) return &root->top;
  free_root(root);
  return &unallocated;
}

/* Hands an error to the library's own caller, or else keeps it if it is the first. */
static void report(builder_root *root, hlo_error *error) {
  if (root->raising) raise_error(error);
  if (root->error)
    hlo_error_free(error);
  else
    root->error = error;
}

hlo_builder *hlo_builder_new(const char *name, hlo_builder *parent) {
  if (!parent) return new_root(name);
  builder_root *root = parent->root;
  if (!root) return &unallocated;
  hlo_builder *volatile child = &unallocated;
  trap attempt;
  TRY (attempt) child = start_builder(NEW(&root->workspace, hlo_builder), root, name);
  hlo_error *error = trap_end(&attempt);
  if (error) report(root, error);
  return child;
}

hlo_builder *builder_new(const char *name) {
  builder_root *root = new_root(name)->root;
  if (!root) memory_raise_refusal();
  arena_defer(scratch(), free_root, root);
  root->raising = true;
  return &root->top;
}

void hlo_builder_free(hlo_builder *builder) {
  if (builder && builder->root && builder == &builder->root->top) free_root(builder->root);
}

const hlo_error *hlo_builder_error(const hlo_builder *builder) {
  if (!builder) return NULL;
  return builder->root ? builder->root->error : error_out_of_memory();
}

hlo_error *hlo_builder_take_error(hlo_builder *builder) {
  if (!builder || !builder->root) return builder_error_copy(builder);
  hlo_error *error = builder->root->error;
  builder->root->error = NULL;
  return error;
}

hlo_error *builder_error_copy(const hlo_builder *builder) {
  if (!builder) return error_printf(HLO_INVALID, "the argument `builder` is NULL");
  const hlo_error *error = hlo_builder_error(builder);
  return hlo_error_new(hlo_error_code(error), hlo_error_message(error));
}

bool builder_call_begin(builder_call *call, hlo_builder *builder) {
  if (!builder || hlo_builder_error(builder)) return false;
  call->builder = builder;
  call->was_raising = builder->root->raising;
  call->outer_checks = builder->root->checks;
  call->first_op = builder->computation.op_count;
  builder->root->raising = true;
  return true;
}

hlo_error *builder_call_error(builder_call *call) {
  call->builder->root->raising = call->was_raising;
  call->builder->root->checks = call->outer_checks;
  return trap_end(&call->attempt);
}

/* A shape rule's message cites its op's source already. */
static hlo_error *cite_source(hlo_error *error, const op_source *source) {
  const char *place = !source ? NULL : source->file ? source->file : source->name;
  if (!place || strstr(hlo_error_message(error), place)) return error;
  if (source->file) return error_prefix(error, "%s:%d: ", place, source->line);
  return error_prefix(error, "%s: ", place);
}

bool builder_call_end(builder_call *call, const char *function) {
  builder_root *root = call->builder->root;
  hlo_error *error = builder_call_error(call);
  if (!error) return true;
  if (!root->raising) error = cite_source(error_prefix(error, "%s: ", function), root->source);
  report(root, error);
  return false;
}

hlo_op *builder_call_result(const builder_call *call, hlo_op *result) {
  const hlo_computation *open = &call->builder->computation;
  for (size_t i = call->first_op; result && i < open->op_count; i++) {
    if (!open->ops[i]->range_check) continue;
    op_notes *notes = &call->builder->notes.at[i];
    notes->is_always_kept |= result->index < i;
    if (notes->is_always_kept) continue;
    notes->kept_with = result->index;
    call->builder->notes.at[result->index].holds_checks = true;
  }
  return result;
}

bool holds_checks(const hlo_builder *builder, const hlo_op *op) {
  return builder->notes.at[op->index].holds_checks;
}

void keep_check(hlo_builder *builder, const hlo_op *op) {
  builder->notes.at[op->index].is_always_kept |= op_has_check(op);
}

void hlo_builder_keep_unused_checks(hlo_builder *builder) {
  if (builder && builder->root) builder->root->keeps_unused_checks = true;
}

hlo_op *hlo_builder_fail(hlo_builder *builder, const char *message) {
  if (builder && builder->root)
    report(builder->root, cite_source(hlo_error_new(HLO_INVALID, message), builder->root->source));
  return NULL;
}

size_checks builder_checks(const hlo_builder *builder) { return builder->root->checks; }
void builder_set_checks(hlo_builder *builder, size_checks checks) {
  builder->root->checks = checks;
}

void builder_start_raising(hlo_builder *builder) { builder->root->raising = true; }

hlo_op *builder_callback(hlo_builder *builder, hlo_build_function function, void *context,
                         hlo_op *operand) {
  REQUIRE_ARGUMENT(function);
  builder->root->raising = false;
  hlo_op *result = function(context, builder, operand);
  builder->root->raising = true;
  raise_if(hlo_builder_take_error(builder));
  if (!result || result->parent != &builder->computation)
    fail(HLO_INVALID, "a function must return an op of the builder that it is given");
  return result;
}

const op_source *builder_set_source(hlo_builder *builder, const op_source *source) {
  const op_source *before = builder->root->source;
  builder->root->source = own_source(builder, source);
  return before;
}

void hlo_builder_set_source(hlo_builder *builder, const char *name, const char *file,
                            int32_t line) {
  builder_call call;
  if (!builder_call_begin(&call, builder)) return;
  TRY (call.attempt) builder_set_source(builder, &(op_source){name, file, line, 0});
  builder_call_end(&call, __func__);
}

hlo_op **remembered_op(hlo_builder *builder, op_key key) {
  return (hlo_op **)map_slot(&builder->remembered, &key, sizeof key);
}

const hlo_computation **remembered_computation(hlo_builder *builder, const char *description) {
  map *table = &builder->root->standard_computations;
  return (const hlo_computation **)map_slot(table, description, strlen(description));
}

static const bool truth_values[] = {false, true};

static void accept_computation(hlo_builder *builder, const hlo_computation *computation,
                               bool is_generic) {
  *map_pointer_slot(&builder->root->computations, computation) = (void *)&truth_values[is_generic];
}

void note_static_size(hlo_builder *builder) { builder->reads_static_size = true; }

bool is_generic_in_sizes(const hlo_builder *builder, const hlo_computation *computation) {
  check_computation(builder, computation);
  return *(const bool *)map_get_pointer(&builder->root->computations, computation);
}

void check_computation(const hlo_builder *builder, const hlo_computation *computation) {
  if (!computation) fail(HLO_INVALID, "a computation is NULL");
  if (!map_get_pointer(&builder->root->computations, computation))
    fail(HLO_INVALID, "the computation %s is foreign to this builder; hlo_import its module",
         computation->name);
}

static const bool *needed_ops(const hlo_builder *builder, const hlo_op *root, size_t *count) {
  const hlo_computation *open = &builder->computation;
  bool *needed = NEW_ARRAY(scratch(), bool, open->op_count);
  needed[root->index] = true;
  for (size_t i = open->op_count; i-- > 0;) {
    const hlo_op *op = open->ops[i];
    op_notes notes = builder->notes.at[i];
    needed[i] |= op->opcode == OP_PARAMETER || op_has_side_effect(op) || notes.is_always_kept ||
                 needed[notes.kept_with];
    *count += needed[i];
    for (size_t k = 0; needed[i] && k < op->operand_count; k++)
      needed[op->operands[k]->index] = true;
  }
  return needed;
}

/* The computation has copies of the ops, so that the builder can go on. */
static hlo_computation *finish(hlo_builder *builder, const hlo_op *root, arena *memory) {
  checked_shape(builder, root);
  const hlo_computation *open = &builder->computation;
  size_t count = 0;
  const bool *needed = needed_ops(builder, root, &count);
  hlo_op **copies = NEW_ARRAY(scratch(), hlo_op *, open->op_count);
  hlo_computation *finished = NEW(memory, hlo_computation);
  finished->name = open->name;
  finished->ops = NEW_ARRAY(memory, hlo_op *, count);
  for (size_t i = 0; i < open->op_count; i++) {
    if (!needed[i]) continue;
    hlo_op *op = arena_copy(memory, open->ops[i], 1, sizeof *op);
    hlo_op **operands = NEW_ARRAY(memory, hlo_op *, op->operand_count);
    for (size_t k = 0; k < op->operand_count; k++) operands[k] = copies[op->operands[k]->index];
    op->operands = operands;
    finished->ops[finished->op_count++] = copies[i] = op;
  }
  finished->root = copies[root->index];
  computation_finish(memory, finished);
  return finished;
}

static const hlo_computation *build_computation(hlo_builder *builder, const hlo_op *root) {
  const hlo_computation *computation = finish(builder, root, builder_workspace(builder));
  accept_computation(builder, computation, !builder->reads_static_size && builder_checks(builder));
  return computation;
}

const hlo_computation *hlo_build_computation(hlo_builder *builder, hlo_op *root) {
  RETURN_COMPUTATION(builder, build_computation(builder, root));
}

/* A collective that names no devices spans all that its module's header counts. */
static void inherit_device_counts(hlo_module *module, const hlo_module *imported) {
  string_pairs header = annotations_of_module(imported)->text_only;
  VECTOR(string_pair) counts = {0};
  for (size_t i = 0; i < header.count; i++)
    if (is_device_count(header.at[i].key)) PUSH(&module->memory, counts, header.at[i]);
  if (!counts.count || module->annotations) return;
  module_annotations *notes = NEW(&module->memory, module_annotations);
  notes->text_only = (string_pairs){counts.at, counts.count};
  module->annotations = notes;
}

static hlo_module *extract(builder_root *root, const hlo_computation *entry) {
  hlo_module *module = module_extract(entry->name, entry);
  atomic_fetch_add(&root->shared->references, 1);
  arena_defer(&module->memory, release_shared, root->shared);
  for (size_t i = 0; i < root->imports.count; i++) {
    module_hold(&module->memory, root->imports.at[i]);
    inherit_device_counts(module, root->imports.at[i]);
  }
  return module;
}

hlo_module *builder_module(hlo_builder *builder, const hlo_computation *entry) {
  check_computation(builder, entry);
  return extract(builder->root, entry);
}

static void give_module(const hlo_module *built, hlo_module **module) {
  REQUIRE_ARGUMENT(module);
  *module = hlo_module_retain(built);
}

hlo_error *hlo_build(hlo_builder *builder, hlo_op *root, hlo_module **module) {
  if (module) *module = NULL;
  RETURN_ERROR(builder,
               give_module(extract(builder->root, finish(builder, root, scratch())), module));
}

hlo_error *hlo_build_module(hlo_builder *builder, const hlo_computation *computation,
                            hlo_module **module) {
  if (module) *module = NULL;
  RETURN_ERROR(builder, give_module(builder_module(builder, computation), module));
}

static const hlo_computation *import(hlo_builder *builder, const hlo_module *module) {
  REQUIRE_ARGUMENT(module);
  builder_root *root = builder->root;
  const hlo_computation *entry = map_get_pointer(&root->computations, module);
  if (entry) return entry;
  module_hold(&root->workspace, module);
  PUSH(&root->workspace, root->imports, module);
  for (size_t i = 0; i < module->computation_count; i++)
    accept_computation(builder, module->computations[i], false);
  entry = module->entry;
  if (module->rule_source)
    entry = with_rules(builder, entry, &(derivative_rules){.source = module->rule_source});
  *map_pointer_slot(&root->computations, module) = (void *)entry;
  return entry;
}

const hlo_computation *hlo_import(hlo_builder *builder, const hlo_module *module) {
  RETURN_COMPUTATION(builder, import(builder, module));
}

const hlo_shape *checked_shape(const hlo_builder *builder, const hlo_op *op) {
  if (!op) fail(HLO_INVALID, "an operand is NULL");
  if (op->parent != &builder->computation)
    fail(HLO_INVALID, "the operand %s belongs to another builder than %s; pass it as a parameter",
         op_description(op), builder->computation.name);
  return op->shape;
}
