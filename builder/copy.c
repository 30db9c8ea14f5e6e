/* Copies ops and computations onto new operands. */
#include "builder/parts.h"

/* The dimensions from the most major to the most minor. */
static void physical_order(const hlo_shape *shape, int64_t *order) {
  for (int d = 0; d < shape->rank; d++)
    order[d] = shape->layout ? shape->layout->minor_to_major.at[shape->rank - 1 - d] : d;
}

/* A builder's ops have no layouts, so a bitcast is spelled out. */
static hlo_op *copy_bitcast(hlo_builder *builder, const hlo_op *op, hlo_op *x) {
  const hlo_shape *from = operand_shape(op, 0), *to = op->shape;
  if (type_table[from->type].bits != type_table[to->type].bits)
    fail_at(op, HLO_UNSUPPORTED, "a bitcast between types of different widths cannot be copied");
  int64_t order[MAX_RANK], sizes[MAX_RANK], places[MAX_RANK];
  physical_order(from, order);
  x = hlo_transpose(builder, x, order, (size_t)from->rank);
  for (int d = 0; d < from->rank; d++) x = hlo_remove_dynamic_dimension(builder, x, d);
  physical_order(to, order);
  for (int d = 0; d < to->rank; d++) {
    sizes[d] = to->dims[order[d]];
    places[order[d]] = d;
  }
  x = hlo_transpose(builder, hlo_reshape(builder, x, sizes, (size_t)to->rank), places,
                    (size_t)to->rank);
  return hlo_bitcast_convert_type(builder, x, to->type);
}

/* Whether the op's rule would take its old shape for the new one, whatever the operands. */
static bool operands_settle_shape(const hlo_op *op) {
  bool resizes = op->opcode == OP_ALL_GATHER || op->opcode == OP_REDUCE_SCATTER;
  bool one_to_one =
      (op_row(op)->flags & (COLLECTIVE | COMPILER_ONLY)) == COLLECTIVE && op->operand_count == 1;
  return (one_to_one && !resizes && !shape_is_tuple(op->shape)) || op->opcode == OP_TUPLE ||
         op->opcode == OP_GET_TUPLE_ELEMENT || op->opcode == OP_CALL || op->opcode == OP_WHILE;
}

static hlo_op *copy_op(hlo_builder *builder, const hlo_op *op, hlo_op *const *operands,
                       size_t count, const hlo_computation *const *callees,
                       const hlo_shape *shape) {
  REQUIRE_ARGUMENT(op);
  check_array_argument(operands, count, MAX_TUPLE_LEAVES, "operands");
  if (op->opcode == OP_BITCAST && count == 1) return copy_bitcast(builder, op, operands[0]);
  hlo_op copy = *op;
  if (op->opcode == OP_FUSION) copy.opcode = OP_CALL;
  if (callees) copy.callees = callees;
  if (shape || operands_settle_shape(&copy)) copy.shape = shape;
  return builder_add_on(builder, &copy, operands, count);
}

hlo_op *hlo_copy_op(hlo_builder *builder, const hlo_op *op, hlo_op *const *operands, size_t count,
                    const hlo_computation *const *callees, const hlo_shape *shape) {
  RETURN_OP(builder, copy_op(builder, op, operands, count, callees, shape));
}

static void check_arguments(hlo_builder *builder, const hlo_computation *computation,
                            hlo_op *const *operands, size_t count) {
  check_computation(builder, computation);
  check_array_argument(operands, count, MAX_TUPLE_LEAVES, "operands");
  if (count != computation->parameter_count)
    fail(HLO_INVALID, "%s takes %zu operands, not %zu", computation->name,
         computation->parameter_count, count);
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *wanted = computation->parameters[i]->shape;
    if (!shape_compatible(checked_shape(builder, operands[i]), wanted))
      fail(HLO_INVALID, "operand %zu of %s must be %s, but is %s", i, computation->name,
           shape_string(wanted), shape_string(operands[i]->shape));
  }
}

static hlo_op *inline_computation(hlo_builder *builder, const hlo_computation *computation,
                                  hlo_op *const *operands, size_t count) {
  check_arguments(builder, computation, operands, count);
  hlo_op **copies = NEW_ARRAY(scratch(), hlo_op *, computation->op_count);
  VECTOR(hlo_op *) inputs = {0};
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    inputs.count = 0;
    for (size_t k = 0; k < op->operand_count; k++)
      PUSH(scratch(), inputs, copies[op->operands[k]->index]);
    copies[i] = op->opcode == OP_PARAMETER
                    ? operands[op->parameter_number]
                    : copy_op(builder, op, inputs.at, inputs.count, NULL, NULL);
  }
  return copies[computation->root->index];
}

hlo_op *hlo_inline(hlo_builder *builder, const hlo_computation *computation,
                   hlo_op *const *operands, size_t count) {
  RETURN_OP(builder, inline_computation(builder, computation, operands, count));
}
