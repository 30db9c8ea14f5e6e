/* Transposition: the table of rules, the walk that applies them, and the rules of the element-wise
 * and reshaping ops. A rule may hand on a cotangent that is too long or too short: what the op did
 * not read has cotangent 0, so add_cotangent just resizes it. */
#include "builder/transforms/autodiff/derivatives.h"

/* For an operand of an element-wise op, which repeats a dynamic dimension of size 1. */
static void add_tied_cotangent(sketch *sk, hlo_op *linear, hlo_op *x, hlo_op *support) {
  if (!is_linear(sk, linear)) return;
  form operand = form_of(sk, linear);
  for (int d = 0; d < operand.shape.rank; d++) {
    if (!operand.sizes[d] || operand.sizes[d] == form_of(sk, x).sizes[d]) continue;
    hlo_op *resized = resize_along(sk, x, d, operand.shape.dims[d], operand.sizes[d]);
    form target = form_of(sk, resized);
    int_list others = dimensions_in(first_dimensions(target.shape.rank) & ~only_dimension(d));
    hlo_op *sum = broadcast_to_form(sk, sum_dimensions(sk, x, only_dimension(d)), others, &target);
    hlo_op *was_repeated =
        hlo_eq(sk->builder, form_size(sk, &operand, d), s32_constant(sk->builder, 1));
    x = hlo_select(sk->builder, was_repeated, sum, resized);
    if (support)
      support = hlo_or(sk->builder, was_repeated,
                       resize_along(sk, support, d, operand.shape.dims[d], operand.sizes[d]));
  }
  add_supported_cotangent(sk, linear, x, support);
}

/* A branch that a select drops may have an infinite slope, which must not turn its 0 into NaN. */
static hlo_op *zero_outside(sketch *sk, hlo_op *support, hlo_op *x) {
  return support ? assume_sizes(sk, hlo_select(sk->builder, support, x, filled_as(sk, x, 0)), x)
                 : x;
}

static hlo_op *narrowed(sketch *sk, hlo_op *support, hlo_op *is_chosen, const hlo_op *select) {
  form flags = form_of(sk, select);
  flags.shape.type = HLO_PRED;
  if (!support && is_chosen->shape->rank == flags.shape.rank && same_sizes(sk, is_chosen, select))
    return is_chosen;
  if (!support) support = filled_form(sk, &flags, 1);
  return assume_sizes(sk, hlo_and(sk->builder, support, is_chosen), select);
}

static void transpose_elementwise(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_builder *b = sk->builder;
  hlo_op *const *x = op->operands, *shares[3] = {cotangent, cotangent};
  hlo_op *known = op->operand_count == 2 ? x[is_linear(sk, x[0])] : x[0];
  hlo_op *support = notes_of(sk, op)->support, *supports[3] = {support, support};
  switch (op->opcode) {
  case OP_COMPLEX:
    shares[0] = hlo_real(b, cotangent);
    shares[1] = hlo_neg(b, hlo_imag(b, cotangent));
    break;
  case OP_DIVIDE: shares[0] = zero_outside(sk, support, hlo_div(b, cotangent, known)); break;
  case OP_IMAG:
    if (!type_is(x[0]->shape->type, KIND_COMPLEX)) return;
    shares[0] = hlo_complex(b, filled_as(sk, cotangent, 0), hlo_neg(b, cotangent));
    break;
  case OP_MULTIPLY:
    shares[0] = shares[1] = zero_outside(sk, support, hlo_mul(b, cotangent, known));
    break;
  case OP_NEGATE:
  case OP_REDUCE_PRECISION: shares[0] = hlo_copy_op(b, op, &cotangent, 1, NULL, NULL); break;
  case OP_SELECT:
    shares[1] = hlo_select(b, known, cotangent, filled_as(sk, cotangent, 0));
    shares[2] = hlo_select(b, known, filled_as(sk, cotangent, 0), cotangent);
    supports[1] = narrowed(sk, support, known, op);
    supports[2] = narrowed(sk, support, hlo_not(b, known), op);
    break;
  case OP_SUBTRACT: shares[1] = hlo_neg(b, cotangent); break;
  default: break;
  }
  for (size_t i = 0; i < op->operand_count; i++)
    add_tied_cotangent(sk, x[i], shares[i], supports[i]);
}

static void transpose_broadcast(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  add_cotangent(sk, op->operands[0], unbroadcast(sk, op, cotangent));
}

/* The only linear reduce is a sum from zero. */
static void transpose_reduce(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  form operand = form_of(sk, op->operands[0]);
  uint32_t kept = first_dimensions(operand.shape.rank) & ~dimension_set(op->dimensions);
  add_cotangent(sk, op->operands[0],
                broadcast_to_form(sk, cotangent, dimensions_in(kept), &operand));
}

static void transpose_transpose(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  int64_t inverse[MAX_RANK];
  for (size_t d = 0; d < op->dimensions.count; d++) inverse[op->dimensions.at[d]] = (int64_t)d;
  add_cotangent(sk, op->operands[0],
                hlo_transpose(sk->builder, cotangent, inverse, op->dimensions.count));
}

static void transpose_reverse(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  add_cotangent(sk, op->operands[0], hlo_copy_op(sk->builder, op, &cotangent, 1, NULL, NULL));
}

/* Sizes that were set one after another are undone at once, since the ops between are as large as
 * their bounds. */
static void transpose_set_dimension_size(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  uint32_t undone = dimension_set(op->dimensions);
  hlo_op *operand = op->operands[0];
  while (operand->opcode == OP_SET_DIMENSION_SIZE &&
         !(undone & dimension_set(operand->dimensions))) {
    undone |= dimension_set(operand->dimensions);
    operand = operand->operands[0];
  }
  add_cotangent(sk, operand, cotangent);
}

static void transpose_dynamic_reshape(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  form operand = form_of(sk, op->operands[0]);
  add_cotangent(sk, op->operands[0], reshape_to_form(sk, cotangent, &operand));
}

/* One dimension for each run of dimensions whose bounds multiply to the next of `groups`. */
static form grouped_form(sketch *sk, const hlo_op *array, const int64_t *groups, int count) {
  form whole = form_of(sk, array), grouped = {.shape = shape_scalar(array->shape->type)};
  for (int k = 0, first = 0, end = 0; k < count; k++, first = end) {
    for (int64_t product = 1; product < groups[k];) product *= whole.shape.dims[end++];
    form_append_merged(sk, &grouped, &whole, first, end);
  }
  return grouped;
}

/* Where a dynamic group splits, the reshape drops what does not divide. */
static void transpose_reshape(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *operand = op->operands[0];
  int64_t groups[MAX_RANK] = {0}, unused[MAX_RANK];
  int count =
      operand->shape->dynamic ? reshape_groups(op, operand->shape, op->shape, groups, unused) : 0;
  form kept = grouped_form(sk, op, groups, count), held = grouped_form(sk, operand, groups, count);
  bool may_drop = false;
  for (int k = 0; k < count; k++) may_drop |= kept.sizes[k] != held.sizes[k];
  if (may_drop) cotangent = resize_to_form(sk, reshape_to_form(sk, cotangent, &kept), &held);
  transpose_dynamic_reshape(sk, op, cotangent);
}

static transpose_rule_function *const rules[OPCODE_COUNT] = {
#define OP(id, name, arity, callees, kinds, flags, rule, reference, jvp, transpose, ...) transpose,
#include "hlo/ops.def"
};

void transpose_sketch(sketch *sk) {
  const op_source *outer = builder_set_source(sk->builder, NULL);
  for (size_t i = sketch_ops(sk).count; i--;) {
    const hlo_op *op = sketch_ops(sk).at[i];
    sketch_notes *notes = notes_of(sk, op);
    if (!notes->call && (op->operand_count == 0 || !cotangent_of(sk, op))) continue;
    builder_set_source(sk->builder, op->source);
    if (notes->call)
      notes->call->transpose(sk, notes->call);
    else if (transposes_as_window(sk, op, notes->cotangent))
      continue;
    else if (rules[op->opcode])
      rules[op->opcode](sk, op, notes->cotangent);
    else
      refuse_derivative(op, " in reverse mode");
  }
  builder_set_source(sk->builder, outer);
}
