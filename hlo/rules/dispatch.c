/* Applies an op's rule: to infer its shape, to verify it, or to find its actual sizes. */
#include "hlo/rules/rules.h"

static void (*const rules[OPCODE_COUNT])(shape_query *) = {
#define OP(id, name, arity, callees, kinds, flags, rule, ...) rule##_rule,
#include "hlo/ops.def"
};

bool op_has_size_rule(const hlo_op *op) { return op_row(op)->flags & (ELEMENTWISE | SIZED); }

/* What the op's row in the table says, which its rule then takes for granted. */
static void check_row(const shape_query *q) {
  const hlo_op *op = q->op;
  const op_info *row = op_row(op);
  if (row->arity != ANY_COUNT) check_operand_count(q, (size_t)row->arity);
  CHECK(q, row->callee_count == ANY_COUNT || op->callee_count == (size_t)row->callee_count,
        "it calls %d computation%s, not %zu", row->callee_count, row->callee_count == 1 ? "" : "s",
        op->callee_count);
  for (size_t i = 0; op_has_size_rule(op) && i < op->operand_count; i++)
    CHECK(q, shape_is_array(operand_shape(op, i)), "operand %zu must be an array", i);
  if (!row->kinds) return;
  CHECK(q, op->operand_count > 0, "it needs an operand");
  CHECK(q, type_is(operand_shape(op, 0)->type, row->kinds), "it is not defined on %s",
        type_name(operand_shape(op, 0)->type));
}

/* Leaves the result in `out` if it is a new array, so that the verifier need not keep one. */
static const hlo_shape *infer(arena *memory, const hlo_op *op, hlo_shape *out) {
  hlo_shape few[4];
  shape_query q = {.op = op, .in = few, .out = out, .memory = memory};
  check_row(&q);
  if (op_has_size_rule(op)) {
    if (op->operand_count > COUNT_OF(few))
      q.in = arena_allocate_uninitialized(scratch(), op->operand_count, sizeof *q.in);
    for (size_t i = 0; i < op->operand_count; i++) {
      q.in[i] = *operand_shape(op, i);
      q.in[i].layout = NULL;
    }
  }
  *out = shape_scalar(HLO_NO_TYPE);
  rules[op->opcode](&q);
  if (q.whole) return q.whole;
  out->layout = NULL;
  shape_check(out);
  return out;
}

const hlo_shape *shape_infer(arena *memory, const hlo_op *op) {
  hlo_shape out;
  const hlo_shape *shape = infer(memory, op, &out);
  /* The declared shape may be on the caller's stack. */
  if (shape != &out) return shape == op->shape ? shape_keep(memory, *shape) : shape;
  for (size_t i = 0; i < op->operand_count && i < 2; i++)
    if (!operand_shape(op, i)->layout && shape_equal(operand_shape(op, i), &out))
      return operand_shape(op, i);
  return shape_keep(memory, out);
}

static void verify_shape(const shape_query *q, const hlo_shape *shape) {
  for (size_t i = 0; i < shape->count; i++) verify_shape(q, shape->elements[i]);
  shape_check(shape);
  if (!shape->layout || !shape_is_array(shape)) return;
  int_list order = shape->layout->minor_to_major;
  CHECK(q, order.count == (size_t)shape->rank, "the layout %s does not fit %s",
        int_list_string(order), shape_string(shape));
  check_dimensions(q, "layout", order, shape->rank, 0);
}

void op_verify(const hlo_op *op) {
  arena_mark mark = arena_position(scratch());
  shape_query q = {.op = op};
  hlo_shape out;
  verify_shape(&q, declared_result(&q));
  const hlo_shape *inferred = infer(scratch(), op, &out);
  CHECK(&q, shape_compatible(inferred, op->shape), "its result is %s, but is declared as %s",
        shape_string(inferred), shape_string(op->shape));
  arena_rewind(scratch(), mark);
}

void shape_resolve(const hlo_op *op, bool strict, hlo_shape *operands, const int64_t *sizes,
                   hlo_shape *result) {
  for (size_t i = 0; i < op->operand_count; i++) {
    const hlo_shape *declared = operand_shape(op, i);
    operands[i].dynamic = declared->dynamic;
    for (int d = 0; d < declared->rank; d++)
      operands[i].dynamic |= (uint32_t)(operands[i].dims[d] < declared->dims[d]) << d;
  }
  *result = shape_scalar(HLO_NO_TYPE);
  rules[op->opcode](&(shape_query){
      .op = op, .in = operands, .out = result, .actual = true, .strict = strict, .sizes = sizes});
  for (size_t i = 0; i < op->operand_count; i++) operands[i].dynamic = 0;
  result->dynamic = 0;
  result->layout = NULL;
}
