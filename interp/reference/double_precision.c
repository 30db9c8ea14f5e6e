#include "interp/reference/double_precision.h"

#include "interp/reference/arrays.h"

static bool depends_on_formats(const hlo_op *op) {
  switch (op->opcode) {
  case OP_BITCAST:
  case OP_BITCAST_CONVERT:
    return type_is(op->shape->type, KINDS_INEXACT) ||
           type_is(operand_shape(op, 0)->type, KINDS_INEXACT);
  case OP_CONSTANT: return !op->literal || shape_is_tuple(op->shape);
  case OP_CUSTOM_CALL:
  case OP_REDUCE_PRECISION:
  case OP_RNG:
  case OP_RNG_BIT_GENERATOR:
  case OP_STOCHASTIC_CONVERT: return true;
  default: return false;
  }
}

static const hlo_shape *widened_shape(arena *memory, const hlo_shape *shape) {
  hlo_shape *wide = arena_copy(memory, shape, 1, sizeof *shape);
  if (type_is(shape->type, KIND_FLOAT)) wide->type = HLO_F64;
  if (type_is(shape->type, KIND_COMPLEX)) wide->type = HLO_C128;
  if (!shape_is_tuple(shape)) return wide;
  const hlo_shape **elements = NEW_ARRAY(memory, const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++) elements[i] = widened_shape(memory, shape->elements[i]);
  wide->elements = elements;
  return wide;
}

static const hlo_computation *widened(interpreter *self, const hlo_computation *computation) {
  if (computation->has_side_effect) return computation;
  arena *memory = self->memory;
  hlo_op **ops = NEW_ARRAY(memory, hlo_op *, computation->op_count);
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    if (depends_on_formats(op)) return computation;
    run_spend(self->run, 1 + (int64_t)op->shape->leaves);
    hlo_op *copy = ops[i] = arena_copy(memory, op, 1, sizeof *op);
    copy->shape = widened_shape(memory, op->shape);
    if (op->opcode == OP_CONSTANT)
      copy->literal = literal_hold(
          memory, array_converted(self->run, (hlo_literal *)op->literal, copy->shape->type));
    hlo_op **operands = NEW_ARRAY(memory, hlo_op *, op->operand_count);
    for (size_t j = 0; j < op->operand_count; j++) operands[j] = ops[op->operands[j]->index];
    const hlo_computation **callees = NEW_ARRAY(memory, const hlo_computation *, op->callee_count);
    for (size_t j = 0; j < op->callee_count; j++)
      if ((callees[j] = in_double_precision(self, op->callees[j])) == op->callees[j])
        return computation;
    copy->operands = operands;
    copy->callees = callees;
  }
  hlo_computation *copy = NEW(memory, hlo_computation);
  *copy = (hlo_computation){.name = computation->name,
                            .ops = ops,
                            .op_count = computation->op_count,
                            .root = ops[computation->root->index]};
  computation_finish(memory, copy);
  return copy;
}

const hlo_computation *in_double_precision(interpreter *self, const hlo_computation *computation) {
  const hlo_computation *copy = map_get_pointer(&self->widened, computation);
  if (copy) return copy;
  copy = widened(self, computation);
  *map_pointer_slot(&self->widened, computation) = (void *)copy;
  return copy;
}
