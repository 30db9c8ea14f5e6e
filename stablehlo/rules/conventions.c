/* How XLA would call a custom-call's target. No result of ours depends on it, but one of XLA's
 * does, so it is kept for the writers. */
#include "stablehlo/lowering.h"

const hlo_shape *laid_out(arena *memory, const hlo_shape *shape, int_list minor_to_major) {
  uint32_t seen = 0;
  for (size_t i = 0; i < minor_to_major.count; i++)
    if ((uint64_t)minor_to_major.at[i] < (uint64_t)shape->rank)
      seen |= UINT32_C(1) << minor_to_major.at[i];
  if (minor_to_major.count &&
      (minor_to_major.count != (size_t)shape->rank || __builtin_popcount(seen) != shape->rank))
    fail(HLO_INVALID, "the layout %s does not order the dimensions of %s",
         int_list_string(minor_to_major), shape_string(shape));
  layout order = {.minor_to_major = int_list_copy(memory, minor_to_major.at, minor_to_major.count)};
  hlo_shape copy = *shape;
  copy.layout = minor_to_major.count ? arena_copy(memory, &order, 1, sizeof order) : NULL;
  return shape_keep(memory, copy);
}

static const hlo_shape **all_laid_out(const site *at, mlir_attributes layouts,
                                      const hlo_shape *const *shapes, size_t count) {
  arena *memory = builder_memory(at->builder);
  if (layouts.count != count)
    fail(HLO_INVALID, "it has %zu layouts for %zu arrays", layouts.count, count);
  const hlo_shape **laid = NEW_ARRAY(memory, const hlo_shape *, count);
  for (size_t i = 0; i < count; i++)
    laid[i] = laid_out(memory, shapes[i], mlir_integers(at->lowering->module, &layouts.at[i]));
  return laid;
}

/* Operands that only gave sizes are gone, and their positions have been checked. */
static mlir_attributes operand_layouts(const site *at) {
  mlir_attributes given = site_attribute(at, "operand_layouts")->items, kept = {0};
  int_list positions = site_list(at, "indices_of_shape_operands");
  bool *is_gone = NEW_ARRAY(scratch(), bool, at->op->operands.count);
  for (size_t i = 0; i < positions.count; i++) is_gone[positions.at[i]] = true;
  for (size_t i = 0; i < given.count; i++)
    if (i >= at->op->operands.count || !is_gone[i]) PUSH(scratch(), kept, given.at[i]);
  return kept;
}

static void keep_layouts(const site *at, hlo_op *call, op_annotations *notes) {
  const hlo_shape **operands = NEW_ARRAY(scratch(), const hlo_shape *, call->operand_count);
  for (size_t i = 0; i < call->operand_count; i++) operands[i] = operand_shape(call, i);
  notes->constrain_layout = true;
  notes->operand_layouts.at = all_laid_out(at, operand_layouts(at), operands, call->operand_count);
  notes->operand_layouts.count = call->operand_count;
  const hlo_shape *shape = call->shape;
  mlir_attributes results = site_attribute(at, "result_layouts")->items;
  call->shape =
      shape_is_tuple(shape)
          ? shape_tuple(builder_memory(at->builder),
                        all_laid_out(at, results, shape->elements, shape->count), shape->count)
          : *all_laid_out(at, results, &shape, 1);
}

static int_list kept_list(const site *at, const char *name) {
  int_list list = site_list(at, name);
  return int_list_copy(builder_memory(at->builder), list.at, list.count);
}

static buffer_aliases aliases_of(const site *at) {
  const mlir_attribute *given = mlir_find(at->op->attributes, "output_operand_aliases");
  VECTOR(buffer_alias) aliases = {0};
  for (size_t i = 0; given && i < given->items.count; i++) {
    site fields = *at;
    fields.op = &(mlir_op){.name = "an alias", .attributes = given->items.at[i].items};
    PUSH(builder_memory(at->builder), aliases,
         (buffer_alias){.output_index = kept_list(&fields, "output_tuple_indices"),
                        .source = site_integer(&fields, "operand_index"),
                        .source_index = kept_list(&fields, "operand_tuple_indices")});
  }
  return (buffer_aliases){aliases.at, aliases.count};
}

/* The op's own pairs, for its checks, and then those given that are not checks of ours. */
static string_pairs with_frontend_attributes(const site *at, string_pairs own) {
  arena *memory = builder_memory(at->builder);
  string_pairs given = site_frontend_attributes(at);
  VECTOR(string_pair) pairs = {0};
  for (size_t i = 0; i < own.count; i++) PUSH(memory, pairs, own.at[i]);
  for (size_t i = 0; i < given.count; i++)
    if (strncmp(given.at[i].key, "dynhlo_", 7) != 0)
      PUSH(memory, pairs,
           (string_pair){arena_printf(memory, "%s", given.at[i].key),
                         arena_printf(memory, "%s", given.at[i].value)});
  return (string_pairs){pairs.at, pairs.count};
}

void keep_calling_convention(const site *at, hlo_op *call, bool is_typed) {
  op_annotations *notes = NEW(builder_memory(at->builder), op_annotations);
  *notes = annotations_to_write(call);
  notes->stands_alone = true;
  notes->api_version = is_typed ? API_VERSION_TYPED_FFI : site_integer_or(at, "api_version", 0);
  if ((uint64_t)notes->api_version > API_VERSION_TYPED_FFI)
    fail(HLO_INVALID, "its `api_version` is unknown");
  notes->output_aliasing = aliases_of(at);
  notes->frontend_attributes = with_frontend_attributes(at, notes->frontend_attributes);
  const mlir_attribute *in = mlir_find(at->op->attributes, "operand_layouts"),
                       *out = mlir_find(at->op->attributes, "result_layouts");
  if (in && out && (in->items.count || out->items.count)) keep_layouts(at, call, notes);
  call->annotations = notes;
}
