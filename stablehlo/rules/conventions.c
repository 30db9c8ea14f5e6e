/* Reads a custom-call's convention. */
#include "hlo/conventions.h"
#include "stablehlo/lowering.h"

static const hlo_shape **all_laid_out(const site *at, mlir_attributes layouts,
                                      const hlo_shape *const *shapes, size_t count) {
  if (layouts.count != count)
    fail(HLO_INVALID, "it has %zu layouts for %zu arrays", layouts.count, count);
  const hlo_shape **laid = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++)
    laid[i] = laid_out(scratch(), shapes[i], mlir_integers(at->lowering->module, &layouts.at[i]));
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
          ? shape_tuple(scratch(), all_laid_out(at, results, shape->elements, shape->count),
                        shape->count)
          : *all_laid_out(at, results, &shape, 1);
}

static buffer_aliases aliases_of(const site *at) {
  const mlir_attribute *given = mlir_find(at->op->attributes, "output_operand_aliases");
  VECTOR(buffer_alias) aliases = {0};
  for (size_t i = 0; given && i < given->items.count; i++) {
    site fields = *at;
    fields.op = &(mlir_op){.name = "an alias", .attributes = given->items.at[i].items};
    PUSH(scratch(), aliases,
         (buffer_alias){.output_index = site_list(&fields, "output_tuple_indices"),
                        .source = site_integer(&fields, "operand_index"),
                        .source_index = site_list(&fields, "operand_tuple_indices")});
  }
  return (buffer_aliases){aliases.at, aliases.count};
}

void keep_calling_convention(const site *at, hlo_op *call, bool is_typed) {
  op_annotations *notes = NEW(scratch(), op_annotations);
  hlo_op model = *call;
  model.annotations = notes;
  notes->api_version = is_typed ? API_VERSION_TYPED_FFI : site_integer_or(at, "api_version", 0);
  if ((uint64_t)notes->api_version > API_VERSION_TYPED_FFI)
    fail(HLO_INVALID, "its `api_version` is unknown");
  notes->output_aliasing = aliases_of(at);
  notes->frontend_attributes = site_frontend_attributes(at);
  const mlir_attribute *in = mlir_find(at->op->attributes, "operand_layouts"),
                       *out = mlir_find(at->op->attributes, "result_layouts");
  if (in && out && (in->items.count || out->items.count)) keep_layouts(at, &model, notes);
  inherit_convention(builder_memory(at->builder), call, &model);
}
