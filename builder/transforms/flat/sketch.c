/* Sketches: making, copying and finishing them, and passing flat lists through control flow. */
#include "builder/transforms/flat/sketch.h"

#include "builder/state.h"

/* Ops are marked with the source of what they come from. A raise must not leave that mark on. */
static void restore_source(void *object) {
  sketch *sk = object;
  sk->builder->root->source = sk->outer_source;
}

sketch *sketch_under(hlo_builder *parent, const char *name) {
  sketch *sk = NEW(scratch(), sketch);
  sk->builder = hlo_builder_new(name, parent);
  sk->outer_source = parent->root->source;
  arena_defer(scratch(), restore_source, sk);
  sk->ties.memory = scratch();
  builder_trust_sizes(parent);
  return sk;
}

sketch *sketch_open(hlo_builder *parent, const char *name, op_vector like, op_vector *elements) {
  sketch *sk = sketch_under(parent, name);
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, like.count);
  for (size_t i = 0; i < like.count; i++) shapes[i] = like.at[i]->shape;
  const hlo_shape *tuple = shape_tuple(scratch(), shapes, like.count);
  *elements = leaves_of(sk, hlo_parameter(sk->builder, 0, tuple, NULL));
  return sk;
}

const hlo_computation *sketch_close(sketch *sk, op_vector results) {
  return hlo_build_computation(sk->builder, hlo_tuple(sk->builder, results.at, results.count));
}

hlo_op *sketch_placeholder(sketch *sk, const hlo_shape *shape) {
  return hlo_custom_call(sk->builder, "placeholder", NULL, 0, shape, NULL);
}

op_vector sketch_ops(sketch *sk) {
  const hlo_computation *so_far = builder_computation(sk->builder);
  return (op_vector){so_far->ops, so_far->op_count, so_far->op_count};
}

void sketch_copy(sketch *to, sketch *from, hlo_op **images, op_vector roots, size_t effects_end) {
  op_vector ops = sketch_ops(from), operands = {0};
  bool *needed = NEW_ARRAY(scratch(), bool, ops.count);
  for (size_t i = 0; i < roots.count; i++)
    if (roots.at[i]) needed[roots.at[i]->index] = true;
  for (size_t i = ops.count; i--;) {
    needed[i] = !images[i] && (needed[i] || (i < effects_end && op_stays_if_unused(ops.at[i])));
    for (size_t k = 0; needed[i] && k < ops.at[i]->operand_count; k++)
      needed[ops.at[i]->operands[k]->index] = true;
  }
  for (size_t i = 0; i < ops.count; i++) {
    if (!needed[i]) continue;
    operands.count = 0;
    for (size_t k = 0; k < ops.at[i]->operand_count; k++)
      APPEND(operands, images[ops.at[i]->operands[k]->index]);
    images[i] = hlo_copy_op(to->builder, ops.at[i], operands.at, operands.count, NULL, NULL);
  }
}

op_vector op_vector_new(size_t count) {
  return (op_vector){NEW_ARRAY(scratch(), hlo_op *, count), count, count};
}

void op_vector_extend(op_vector *list, op_vector more) {
  for (size_t i = 0; i < more.count; i++) APPEND(*list, more.at[i]);
}

static void append_leaves(sketch *sk, hlo_op *value, op_vector *leaves) {
  if (!shape_is_tuple(value->shape)) APPEND(*leaves, value);
  for (size_t i = 0; i < value->shape->count; i++)
    append_leaves(sk, hlo_get_tuple_element(sk->builder, value, (int64_t)i), leaves);
}

op_vector leaves_of(sketch *sk, hlo_op *value) {
  op_vector leaves = op_vector_new(1);
  leaves.count = 0;
  append_leaves(sk, value, &leaves);
  return leaves;
}

hlo_op *nest_leaves(sketch *sk, const hlo_shape *structure, op_vector leaves, size_t *next) {
  if (!shape_is_tuple(structure)) return leaves.at[(*next)++];
  op_vector elements = op_vector_new(structure->count);
  for (size_t i = 0; i < elements.count; i++)
    elements.at[i] = nest_leaves(sk, structure->elements[i], leaves, next);
  return hlo_tuple(sk->builder, elements.at, elements.count);
}

op_vector flat_while(sketch *sk, const hlo_computation *condition, const hlo_computation *body,
                     op_vector state) {
  hlo_op loop = op_calling(OP_WHILE, (const hlo_computation *const[]){condition, body}, 2);
  hlo_op *initial = hlo_tuple(sk->builder, state.at, state.count);
  return leaves_of(sk, builder_add_on(sk->builder, &loop, &initial, 1));
}

op_vector flat_conditional(sketch *sk, hlo_op *selector, const hlo_computation *const *branches,
                           const op_vector *operands, size_t count) {
  op_vector tuples = op_vector_new(1 + count);
  tuples.at[0] = selector;
  for (size_t i = 0; i < count; i++)
    tuples.at[1 + i] = hlo_tuple(sk->builder, operands[i].at, operands[i].count);
  hlo_op conditional = op_calling(OP_CONDITIONAL, branches, count);
  return leaves_of(sk, builder_add_on(sk->builder, &conditional, tuples.at, tuples.count));
}

hlo_op *branch_numbers(sketch *sk, hlo_op *selectors, size_t count) {
  hlo_builder *b = sk->builder;
  if (selectors->shape->type == HLO_PRED) return converted(sk, hlo_not(b, selectors), HLO_S32);
  hlo_op *last = s32_constant(b, (int64_t)count - 1);
  return hlo_select(b, hlo_lt(b, selectors, s32_constant(b, 0)), last, hlo_min(b, selectors, last));
}

hlo_op prototype_of(const hlo_op *op) {
  hlo_op prototype = *op;
  prototype.name = NULL;
  prototype.size_checks = SIZES_CUT;
  return prototype;
}

int_list dimensions_in(uint32_t set) {
  int64_t members[MAX_RANK];
  size_t count = 0;
  for (int d = 0; d < MAX_RANK; d++)
    if (set_has(set, d)) members[count++] = d;
  return int_list_copy(scratch(), members, count);
}

opcode reducer_opcode(const hlo_computation *reducer) {
  const hlo_op *root = computation_as_binary_op(reducer);
  return root ? root->opcode : OPCODE_COUNT;
}

void check_count(const char *what, int64_t count) {
  if (count < 0 || count > MAX_DYNAMIC_BOUND)
    fail(HLO_INVALID, "%s is %" PRId64 ", but must lie in 0..%" PRId64, what, count,
         MAX_DYNAMIC_BOUND);
}
