/* Filler: the static dimensions along which an array is made of broadcasts and iotas alone. */
#include "builder/state.h"

static uint32_t filler_of(const hlo_builder *builder, const hlo_op *op, size_t operand) {
  return builder->notes.at[op->operands[operand]->index].filler;
}

static uint32_t filler_of_all(const hlo_builder *builder, const hlo_op *op) {
  uint32_t filler = UINT32_MAX;
  for (size_t i = 0; i < op->operand_count; i++)
    if (operand_shape(op, i)->rank) filler &= filler_of(builder, op, i);
  return filler;
}

/* The dimensions that a reshape keeps whole, as when it only adds or drops those of size 1. */
static uint32_t filler_of_reshape(const hlo_builder *builder, const hlo_op *op) {
  const hlo_shape *from = operand_shape(op, 0), *to = op->shape;
  uint32_t filler = 0;
  for (int d = 0, source = 0; d < to->rank; d++) {
    if (to->dims[d] == 1) continue;
    while (source < from->rank && from->dims[source] == 1) source++;
    if (source == from->rank || from->dims[source] != to->dims[d]) break;
    filler |= (uint32_t)set_has(filler_of(builder, op, 0), source++) << d;
  }
  return filler;
}

uint32_t find_filler(const hlo_builder *builder, const hlo_op *op) {
  uint32_t filler = 0;
  switch (op->opcode) {
  case OP_IOTA: return UINT32_MAX;
  case OP_BROADCAST:
    for (size_t d = 0; d < op->dimensions.count; d++)
      filler |= (uint32_t)set_has(filler_of(builder, op, 0), (int64_t)d) << op->dimensions.at[d];
    return filler | ~dimension_set(op->dimensions);
  case OP_TRANSPOSE:
    for (size_t d = 0; d < op->dimensions.count; d++)
      filler |= (uint32_t)set_has(filler_of(builder, op, 0), op->dimensions.at[d]) << d;
    return filler;
  case OP_CALL: return op->rules && op->rules->function ? filler_of_all(builder, op) : 0;
  case OP_RESHAPE: return filler_of_reshape(builder, op);
  case OP_CONCATENATE:
  case OP_REVERSE:
  case OP_SET_DIMENSION_SIZE: return filler_of_all(builder, op) & ~dimension_set(op->dimensions);
  case OP_BITCAST_CONVERT:
  case OP_COPY:
  case OP_SLICE: return filler_of(builder, op, 0);
  default: return op_row(op)->flags & ELEMENTWISE ? filler_of_all(builder, op) : 0;
  }
}

hlo_op *filler_only_along(hlo_builder *builder, hlo_op *x, uint32_t dimensions) {
  builder->notes.at[x->index].filler &= dimensions;
  return x;
}

uint32_t filler_dimensions(const hlo_builder *builder, const hlo_op *x) {
  return builder->notes.at[x->index].filler & ~x->shape->dynamic;
}

bool is_filler(const hlo_builder *builder, const hlo_op *x, int64_t dimension) {
  return set_has(filler_dimensions(builder, x), dimension);
}
