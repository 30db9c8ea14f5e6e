#include "builder/dynamic/closure.h"

#include "builder/inference/inference.h"
#include "builder/state.h"

closure *closure_of(const hlo_builder *builder) { return builder->closure; }

built_function function_start(hlo_builder *outer, const char *name, const hlo_shape *operand) {
  closure around = outer->closure ? *outer->closure : (closure){0};
  if (around.depth == MAX_CALL_DEPTH)
    fail(HLO_LIMIT, "loops and branches nest more than %d deep", MAX_CALL_DEPTH);
  hlo_builder *builder = hlo_builder_new(name, outer);
  builder->closure = NEW(builder_workspace(outer), closure);
  *builder->closure = (closure){outer, .depth = around.depth + 1, .draft = around.draft};
  return (built_function){builder, hlo_parameter(builder, 0, operand, NULL), NULL};
}

static hlo_op *capture(hlo_builder *builder, hlo_op *op) {
  REQUIRE_ARGUMENT(op);
  if (op->parent == &builder->computation) return op;
  op_key key = {{OP_PARAMETER, (uintptr_t)op, true}};
  hlo_op *inner = *remembered_op(builder, key);
  if (inner) return inner;
  if (op->opcode == OP_CONSTANT) {
    inner = hlo_copy_op(builder, op, NULL, 0, NULL, NULL);
    return *remembered_op(builder, key) = inner;
  }
  closure *own = builder->closure;
  if (!own)
    fail(HLO_INVALID,
         "%s is from outside %s; only the functions that build a branch or a loop can use such ops",
         op_description(op), builder->computation.name);
  hlo_op *outer = capture(own->outer, op);
  inner = hlo_parameter(builder, 1 + (int64_t)own->captured.count, outer->shape, NULL);
  PUSH(builder_workspace(builder), own->captured, outer);
  inference_assume_equal(builder_inference(builder), inner, outer);
  return *remembered_op(builder, key) = inner;
}

hlo_op *hlo_capture(hlo_builder *builder, hlo_op *op) { RETURN_OP(builder, capture(builder, op)); }

/* From each op to its entry in the list. */
static map entries_of(captured_ops all) {
  map entries = {.memory = scratch()};
  for (size_t i = 0; i < all.count; i++) *map_pointer_slot(&entries, all.at[i]) = &all.at[i];
  return entries;
}

void add_captured(captured_ops *all, built_function function) {
  map listed = entries_of(*all);
  captured_ops own = function.builder->closure->captured;
  for (size_t i = 0; i < own.count; i++)
    if (!map_get_pointer(&listed, own.at[i])) PUSH(scratch(), *all, own.at[i]);
}

hlo_op *with_captured(hlo_builder *builder, hlo_op *operand, captured_ops all) {
  if (!all.count) return operand;
  hlo_op **elements = checked_operands(builder, &operand, 1, all.count);
  for (size_t i = 0; i < all.count; i++) elements[1 + i] = capture(builder, all.at[i]);
  return hlo_tuple(builder, elements, 1 + all.count);
}

const hlo_computation *function_finish(built_function function, captured_ops all, bool hands_on) {
  const hlo_computation *open = hlo_build_computation(function.builder, function.result);
  if (!all.count) return open;
  const closure *own = function.builder->closure;
  hlo_builder *builder = hlo_builder_new(open->name, own->outer);
  size_t count = 1 + all.count;
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) shapes[i] = (i ? all.at[i - 1] : function.parameter)->shape;
  hlo_op *tuple = hlo_parameter(builder, 0, shape_tuple(scratch(), shapes, count), NULL);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++)
    elements[i] = hlo_get_tuple_element(builder, tuple, (int64_t)i);

  map entries = entries_of(all);
  hlo_op **arguments = checked_operands(builder, elements, 1, own->captured.count);
  for (size_t i = 0; i < own->captured.count; i++)
    arguments[1 + i] =
        elements[1 + ((hlo_op **)map_get_pointer(&entries, own->captured.at[i]) - all.at)];
  elements[0] = hlo_inline(builder, open, arguments, 1 + own->captured.count);
  return hlo_build_computation(builder,
                               hands_on ? hlo_tuple(builder, elements, count) : elements[0]);
}
