/* Copies ops and computations onto new operands. */
#include "builder/dynamic/toolkit.h"

/* The dimensions from the most major to the most minor. */
static void physical_order(const hlo_shape *shape, int64_t *order) {
  for (int d = 0; d < shape->rank; d++)
    order[d] = shape->layout ? shape->layout->minor_to_major.at[shape->rank - 1 - d] : d;
}

/* A builder's ops have no layouts, so a bitcast is spelled out. */
hlo_op *bitcast_between(hlo_builder *builder, hlo_op *x, const hlo_shape *from,
                        const hlo_shape *to) {
  if (type_table[from->type].bits != type_table[to->type].bits)
    fail(HLO_UNSUPPORTED, "a bitcast between types of different widths cannot be copied");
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
  if (from->type == to->type) return x;
  hlo_op cast = op_blank(OP_BITCAST_CONVERT);
  cast.shape = to;
  cast.pred_is_byte = true;
  return builder_add_on(builder, &cast, &x, 1);
}

/* Whether the op's rule would take its old shape for the new one, whatever the operands. */
static bool operands_settle_shape(const hlo_op *op) {
  bool resizes = op->opcode == OP_ALL_GATHER || op->opcode == OP_REDUCE_SCATTER;
  bool one_to_one =
      (op_row(op)->flags & (COLLECTIVE | COMPILER_ONLY)) == COLLECTIVE && op->operand_count == 1;
  return (one_to_one && !resizes && !shape_is_tuple(op->shape)) || op->opcode == OP_TUPLE ||
         op->opcode == OP_GET_TUPLE_ELEMENT || op->opcode == OP_CALL || op->opcode == OP_WHILE;
}

static uint32_t gained_marks(const hlo_op *op, size_t operand, const hlo_shape *shape) {
  return shape->dynamic & ~operand_shape(op, operand)->dynamic;
}

/* A dimension that is not declared `<=` neither repeats a size of 1 nor imposes its own size when
 * it is at its bound. One that is declared so does. */
bool marks_change_meaning(const hlo_op *op, const hlo_shape *const *shapes) {
  if (op->opcode == OP_DYNAMIC_UPDATE_SLICE) return gained_marks(op, 1, shapes[1]);
  uint32_t gained = 0, marked = 0, marked_twice = 0;
  for (size_t i = 0; op_row(op)->flags & ELEMENTWISE && i < op->operand_count; i++) {
    gained |= gained_marks(op, i, shapes[i]);
    marked_twice |= marked & shapes[i]->dynamic;
    marked |= shapes[i]->dynamic;
  }
  return gained & marked_twice;
}

/* Each dimension that gains a mark is first cut as the original would cut it. */
hlo_op *copy_keeping_meaning(hlo_builder *builder, const hlo_op *op, hlo_op *const *given) {
  const size_rule *rule = declared_size_rule(builder, op, given);
  hlo_op **sizes = size_rule_values(builder, rule, given), copy = *op;
  hlo_op **operands = checked_operands(builder, given, op->operand_count, 0);
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < given[i]->shape->rank; d++) {
      if (!set_has(gained_marks(op, i, given[i]->shape), d)) continue;
      hlo_op *size =
          size_min(builder, wide_size(builder, given[i], d), sizes[rule->reads[i][d].term->index]);
      operands[i] = hlo_set_dimension_size(builder, operands[i], narrow_size(builder, size), d);
    }
  return builder_add_on(builder, &copy, operands, op->operand_count);
}

/* An op whose operands were truly static is built anew for dynamic ones, with their checks. */
static hlo_op *build_again(hlo_builder *builder, hlo_op *op, hlo_op *const *operands,
                           size_t count) {
  const hlo_computation *const *callees = op->callees;
  if (op_row(op)->flags & ELEMENTWISE) return add_broadcasting(builder, op, operands, count);
  switch (op->opcode) {
  case OP_CALL: return add_call(builder, callees[0], operands, count, op->rules);
  case OP_WHILE: return hlo_while(builder, callees[0], callees[1], operands[0]);
  case OP_CONDITIONAL:
    return add_conditional(builder, operands[0], callees, operands + 1, count - 1);
  case OP_SCAN:
    return hlo_scan(builder, operands, count, (size_t)op->scan.carry_count, callees[0],
                    op->dimensions.at[0], op->scan.is_reverse);
  default:
    return (op_has_size_rule(op) ? add_matched : builder_add_on)(builder, op, operands, count);
  }
}

/* For operands that have the original's shapes but for their `<=`. NULL for any others. */
static hlo_op *copy_onto_marks(hlo_builder *builder, const hlo_op *op, hlo_op *copy,
                               hlo_op *const *operands) {
  size_t count = op->operand_count;
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  bool gains = false, loses = false, was_hidden = false;
  for (size_t i = 0; i < count; i++) {
    shapes[i] = checked_shape(builder, operands[i]);
    if (!shape_compatible(shapes[i], operand_shape(op, i))) return NULL;
    loses |= varies_more(operand_shape(op, i), shapes[i]);
    if (!varies_more(shapes[i], operand_shape(op, i))) continue;
    gains = true;
    was_hidden |= inference_hides_marks(builder_inference(builder), op->operands[i]);
  }
  /* The op's own check would take static data for filler. */
  bool loses_check = loses && op->size_checks;
  if ((gains || loses_check) && !was_hidden) return build_again(builder, copy, operands, count);
  if (!gains || !marks_change_meaning(op, shapes)) return NULL;
  copy->operands = op->operands;
  return copy_keeping_meaning(builder, copy, operands);
}

static hlo_op *copy_op(hlo_builder *builder, const hlo_op *op, hlo_op *const *operands,
                       size_t count, const hlo_computation *const *callees,
                       const hlo_shape *shape) {
  REQUIRE_ARGUMENT(op);
  check_array_argument(operands, count, MAX_TUPLE_LEAVES, "operands");
  if (op->opcode == OP_BITCAST && count == 1)
    return bitcast_between(builder, operands[0], operand_shape(op, 0), op->shape);
  hlo_op copy = *op;
  if (op->opcode == OP_FUSION) copy.opcode = OP_CALL;
  if (callees) copy.callees = callees;
  if (shape || operands_settle_shape(&copy)) copy.shape = shape;
  bool may_check =
      builder_checks(builder) && count == op->operand_count && op->opcode != OP_GET_TUPLE_ELEMENT;
  hlo_op *made = may_check ? copy_onto_marks(builder, op, &copy, operands) : NULL;
  if (!made) made = builder_add_on(builder, &copy, operands, count);
  if (op_has_check(op)) keep_check(builder, made);
  return made;
}

hlo_op *hlo_copy_op(hlo_builder *builder, const hlo_op *op, hlo_op *const *operands, size_t count,
                    const hlo_computation *const *callees, const hlo_shape *shape) {
  RETURN_OP(builder, copy_op(builder, op, operands, count, callees, shape));
}

static void check_arguments(hlo_builder *builder, const hlo_computation *computation,
                            hlo_op *const *operands, size_t count) {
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
  operands = fitted_arguments(builder, computation, operands, count);
  check_arguments(builder, computation, operands, count);
  if (!is_generic_in_sizes(builder, computation)) note_static_size(builder);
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
