/* The table of batching rules, and those for ops that only need to be told of one more dimension.
 */
#include "builder/transforms/vmap/batching.h"

/* Puts `first` before the entries of an attribute that has one per dimension. */
#define PREPEND(list, type, ...)                                                                   \
  do {                                                                                             \
    type *longer = NEW_ARRAY(scratch(), type, 1 + (list).count);                                   \
    longer[0] = (type){__VA_ARGS__};                                                               \
    for (size_t k = 0; k < (list).count; k++) longer[1 + k] = (list).at[k];                        \
    (list).at = longer;                                                                            \
    (list).count++;                                                                                \
  } while (0)

/* The shape with the axis in each of its arrays. */
static const hlo_shape *shape_with_axis(batch_axis axis, const hlo_shape *shape) {
  if (shape_is_tuple(shape)) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = shape_with_axis(axis, shape->elements[i]);
    return shape_tuple(scratch(), elements, shape->count);
  }
  hlo_shape mapped = with_axis(axis, &(form){.shape = *shape}).shape;
  mapped.dynamic |= shape->dynamic << 1;
  return shape_keep(scratch(), mapped);
}

/* Adds the op with its first `mapped` operands given the axis. NULL if another is mapped. */
static hlo_op *add_with_axis(const batch_site *s, hlo_op *op, size_t mapped) {
  op_vector operands = op_vector_new(op->operand_count);
  for (size_t i = 0; i < operands.count; i++) {
    if (i >= mapped && input_is_mapped(s, i)) return NULL;
    operands.at[i] = i < mapped ? mapped_input(s, i) : input_value(s, i);
  }
  op->shape = shape_with_axis(s->axis, s->op->shape);
  return builder_add_on(s->b, op, operands.at, operands.count);
}

/* For ops whose leading dimensions are batches already. */
static hlo_op *batch_leading(const batch_site *s) {
  hlo_op op = *s->op;
  return add_with_axis(s, &op, op.operand_count);
}

static hlo_op *batch_elementwise(const batch_site *s) {
  hlo_op op = *s->op;
  op.shape = shape_with_axis(s->axis, op.shape);
  if (op.opcode == OP_MAP) op.dimensions = dimensions_in(first_dimensions(op.shape->rank));
  op_vector operands = op_vector_new(op.operand_count);
  for (size_t i = 0; i < operands.count; i++) {
    operands.at[i] = mapped_input(s, i);
    if (operands.at[i]->shape->rank < op.shape->rank)
      operands.at[i] = broadcast_at_bounds(s->b, operands.at[i], op.shape, &(int64_t){0});
  }
  return builder_add_on(s->b, &op, operands.at, operands.count);
}

/* For ops whose `dimensions` are those that they work on. */
static hlo_op *batch_along(const batch_site *s) {
  hlo_op op = *s->op;
  op.dimensions = after_axis(op.dimensions);
  return add_with_axis(s, &op, op.opcode == OP_REDUCE ? op.operand_count / 2 : op.operand_count);
}

/* For ops whose `dimensions` has an entry for each of the operand's. */
static hlo_op *batch_placing(const batch_site *s) {
  hlo_op op = *s->op;
  op.dimensions = axis_and(op.dimensions);
  return add_with_axis(s, &op, 1);
}

static hlo_op *batch_slice(const batch_site *s) {
  hlo_op op = *s->op;
  PREPEND(op.slice, slice_dimension, 0, s->axis.bound, 1);
  return add_with_axis(s, &op, 1);
}

static hlo_op *batch_pad(const batch_site *s) {
  hlo_op op = *s->op;
  PREPEND(op.padding, pad_dimension, 0);
  if (!input_is_mapped(s, 1)) return add_with_axis(s, &op, 1);
  hlo_op *x = mapped_input(s, 0);
  form flags = form_of(s->sk, x);
  flags.shape.type = HLO_PRED;
  hlo_op *is_element = pad_with_zeros(s->sk, filled_form(s->sk, &flags, 1), op.padding.at);
  hlo_op *padding = broadcast_at_bounds(s->b, input_value(s, 1), is_element->shape, &(int64_t){0});
  return hlo_select(s->b, is_element, pad_with_zeros(s->sk, x, op.padding.at), padding);
}

static hlo_op *batch_windows(const batch_site *s) {
  hlo_op op = *s->op;
  PREPEND(op.window, window_dimension, .size = 1, .stride = 1, .window_dilation = 1,
          .base_dilation = 1);
  return add_with_axis(s, &op, op.opcode == OP_REDUCE_WINDOW ? op.operand_count / 2 : 2);
}

static hlo_op *batch_set_dimension_size(const batch_site *s) {
  hlo_op op = *s->op;
  op.dimensions = after_axis(op.dimensions);
  return add_with_axis(s, &op, 1);
}

static hlo_op *batch_get_dimension_size(const batch_site *s) {
  form x = form_of(s->sk, input_value(s, 0));
  return form_size(s->sk, &x, s->op->dimensions.at[0] + 1);
}

/* Each element is cut or extended by itself, as a row. */
static hlo_op *batch_dynamic_reshape(const batch_site *s) {
  sketch *sk = s->sk;
  hlo_op *x = mapped_input(s, 0);
  form from = form_of(sk, x), to = {.shape = *s->op->shape};
  for (int d = 0; d < to.shape.rank; d++) {
    if (!dim_is_dynamic(&to.shape, d)) continue;
    hlo_op *size = converted(sk, input_value(s, 1 + (size_t)d), HLO_S32);
    to.sizes[d] = run_size_of(sk, hlo_max(s->b, size, s32_constant(s->b, 0)));
  }
  to = with_axis(s->axis, &to);
  form held = with_axis(s->axis, &(form){.shape.type = to.shape.type}), kept = held;
  form_append_merged(sk, &held, &from, 1, from.shape.rank);
  form_append_merged(sk, &kept, &to, 1, to.shape.rank);
  return reshape_to_form(sk, resize_to_form(sk, reshape_to_form(sk, x, &held), &kept), &to);
}

static hlo_op *batch_stop_gradient(const batch_site *s) {
  op_vector leaves = values_of(s->equation->inputs);
  for (size_t i = 0; i < leaves.count; i++) {
    if (!shape_is_array(leaves.at[i]->shape)) continue;
    hlo_op op = prototype_of(s->op), *x = mapped_input(s, i);
    op.shape = x->shape;
    leaves.at[i] = builder_add_on(s->b, &op, &x, 1);
  }
  return hlo_tuple(s->b, leaves.at, leaves.count);
}

static hlo_op *batch_identity(const batch_site *s) { return input_value(s, 0); }

static batch_rule *const rules[OPCODE_COUNT] = {
#define OP(id, name, arity, callees, kinds, flags, rule, reference, jvp, transpose, batch, ...)    \
  batch,
#include "hlo/ops.def"
};

batch_rule *batch_rule_of(const hlo_op *op) {
  if (rules_of(op)) return batch_call_with_rules;
  if (op_target(op) == TARGET_STOP_GRADIENT) return batch_stop_gradient;
  return target_is(op_target(op), LAPACK) ? batch_leading : rules[op->opcode];
}
