#include "interp/reference/double_precision.h"

#include "interp/reference/arrays.h"

enum { MOST_COPIED_OPS = 1 << 16 }; /* Nested calls can multiply a computation's size. */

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

static const hlo_shape *widened_shape(const hlo_shape *shape) {
  hlo_shape *wide = arena_copy(scratch(), shape, 1, sizeof *shape);
  if (type_is(shape->type, KIND_FLOAT)) wide->type = HLO_F64;
  if (type_is(shape->type, KIND_COMPLEX)) wide->type = HLO_C128;
  if (!shape_is_tuple(shape)) return wide;
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++) elements[i] = widened_shape(shape->elements[i]);
  wide->elements = elements;
  return wide;
}

/* NULL if there is none. */
static const hlo_computation *widened(run_context *run, const hlo_computation *computation,
                                      int64_t *budget) {
  if (computation->has_side_effect || (*budget -= (int64_t)computation->op_count) < 0) return NULL;
  hlo_op **ops = NEW_ARRAY(scratch(), hlo_op *, computation->op_count);
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    if (depends_on_formats(op)) return NULL;
    run_spend(run, 1 + (int64_t)op->shape->leaves);
    hlo_op *copy = ops[i] = arena_copy(scratch(), op, 1, sizeof *op);
    copy->shape = widened_shape(op->shape);
    if (op->opcode == OP_CONSTANT)
      copy->literal = array_converted(run, (hlo_literal *)op->literal, copy->shape->type);
    hlo_op **operands = NEW_ARRAY(scratch(), hlo_op *, op->operand_count);
    for (size_t j = 0; j < op->operand_count; j++) operands[j] = ops[op->operands[j]->index];
    const hlo_computation **callees =
        NEW_ARRAY(scratch(), const hlo_computation *, op->callee_count);
    for (size_t j = 0; j < op->callee_count; j++)
      if (!(callees[j] = widened(run, op->callees[j], budget))) return NULL;
    copy->operands = operands;
    copy->callees = callees;
  }
  hlo_computation *copy = NEW(scratch(), hlo_computation);
  *copy = (hlo_computation){.name = computation->name,
                            .ops = ops,
                            .op_count = computation->op_count,
                            .root = ops[computation->root->index]};
  computation_finish(scratch(), copy);
  return copy;
}

const hlo_computation *in_double_precision(run_context *run, const hlo_computation *computation) {
  const hlo_computation *copy = widened(run, computation, &(int64_t){MOST_COPIED_OPS});
  return copy ? copy : computation;
}
