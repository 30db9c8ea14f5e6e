#include "hlo/conventions.h"

#include "hlo/annotations.h"

#include <string.h>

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

/* LAPACK's matrices are column-major; they are the arrays of `matrix_rank`, which is 0 for other
 * targets. Those have the layouts of `model`. */
static const hlo_shape *laid_like(arena *memory, const hlo_shape *shape, const hlo_shape *model,
                                  int matrix_rank) {
  if (shape_is_tuple(shape)) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = laid_like(memory, shape->elements[i],
                              i < model->count ? model->elements[i] : model, matrix_rank);
    return shape_tuple(memory, elements, shape->count);
  }
  int rank = shape->rank;
  bool is_given = !matrix_rank && model->layout && model->rank == rank;
  int64_t order[MAX_RANK];
  for (int d = 0; d < rank; d++)
    order[d] = is_given                       ? model->layout->minor_to_major.at[d]
               : rank == matrix_rank && d < 2 ? rank - 2 + d
                                              : rank - 1 - d;
  return laid_out(memory, shape, (int_list){order, (size_t)rank});
}

static void inherit_layouts(arena *memory, hlo_op *call, const hlo_op *model,
                            op_annotations *notes) {
  const op_annotations *given = annotations_of(model);
  size_t count = call->operand_count;
  int matrix_rank = target_is(op_target(call), LAPACK) ? 2 : 0;
  if (!matrix_rank && !(given->constrain_layout && given->operand_layouts.count == count)) return;
  for (size_t i = 0; matrix_rank && i < count; i++)
    if (operand_shape(call, i)->rank > matrix_rank) matrix_rank = operand_shape(call, i)->rank;
  const hlo_shape **operands = NEW_ARRAY(memory, const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *shape = operand_shape(call, i);
    operands[i] =
        laid_like(memory, shape, matrix_rank ? shape : given->operand_layouts.at[i], matrix_rank);
  }
  notes->constrain_layout = true;
  notes->operand_layouts.at = operands;
  notes->operand_layouts.count = count;
  call->shape =
      laid_like(memory, call->shape, model->shape ? model->shape : call->shape, matrix_rank);
}

static buffer_aliases copied_aliases(arena *memory, buffer_aliases given) {
  buffer_alias *aliases = arena_copy(memory, given.at, given.count, sizeof *aliases);
  for (size_t i = 0; i < given.count; i++) {
    int_list output = given.at[i].output_index, source = given.at[i].source_index;
    aliases[i].output_index = int_list_copy(memory, output.at, output.count);
    aliases[i].source_index = int_list_copy(memory, source.at, source.count);
  }
  return (buffer_aliases){aliases, given.count};
}

/* The pairs that hold our own checks are written from the op itself. */
static string_pairs foreign_pairs(arena *memory, string_pairs given) {
  VECTOR(string_pair) pairs = {0};
  for (size_t i = 0; i < given.count; i++) {
    string_pair pair = given.at[i];
    if (!pair.key || strncmp(pair.key, "dynhlo_", strlen("dynhlo_")) == 0) continue;
    PUSH(memory, pairs,
         (string_pair){arena_printf(memory, "%s", pair.key),
                       arena_printf(memory, "%s", pair.value ? pair.value : "")});
  }
  return (string_pairs){pairs.at, pairs.count};
}

void inherit_convention(arena *memory, hlo_op *call, const hlo_op *model) {
  bool is_jax_kernel = op_target(call) && strstr(call->custom.target, "_ffi");
  if (!model->annotations && !is_jax_kernel) return;
  const op_annotations *given = annotations_of(model);
  op_annotations *notes = NEW(memory, op_annotations);
  notes->stands_alone = true;
  notes->api_version = is_jax_kernel ? API_VERSION_TYPED_FFI : given->api_version;
  notes->output_aliasing = copied_aliases(memory, given->output_aliasing);
  notes->frontend_attributes = foreign_pairs(memory, given->frontend_attributes);
  inherit_layouts(memory, call, model, notes);
  call->annotations = notes;
}
