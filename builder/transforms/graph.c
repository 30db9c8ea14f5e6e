/* Graphs: making, copying and finishing them, and passing flat lists through control flow. */
#include "builder/transforms/graph.h"

#include "builder/state.h"

/* Ops are marked with the source of what they come from. A raise must not leave that mark on. */
static void restore_source(void *object) {
  graph *g = object;
  g->builder->root->source = g->outer_source;
}

graph *graph_under(hlo_builder *parent, const char *name) {
  graph *g = NEW(scratch(), graph);
  g->builder = hlo_builder_new(name, parent);
  g->outer_source = parent->root->source;
  arena_defer(scratch(), restore_source, g);
  g->ties.memory = scratch();
  builder_trust_sizes(parent);
  return g;
}

graph *graph_open(hlo_builder *parent, const char *name, op_vector like, op_vector *elements) {
  graph *g = graph_under(parent, name);
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, like.count);
  for (size_t i = 0; i < like.count; i++) shapes[i] = like.at[i]->shape;
  const hlo_shape *tuple = shape_tuple(scratch(), shapes, like.count);
  *elements = leaves_of(g, hlo_parameter(g->builder, 0, tuple, NULL));
  return g;
}

const hlo_computation *graph_close(graph *g, op_vector results) {
  return hlo_build_computation(g->builder, hlo_tuple(g->builder, results.at, results.count));
}

op_facts *facts_of(graph *g, const hlo_op *op) {
  while (g->facts.count <= op->index) {
    hlo_op *next = op->parent->ops[g->facts.count];
    op_facts *facts = NEW(scratch(), op_facts);
    PUSH(scratch(), g->facts, facts);
    for (size_t i = 0; i < next->operand_count; i++)
      facts->is_linear |= g->facts.at[next->operands[i]->index]->is_linear;
    study_sizes(g, next, facts);
  }
  return g->facts.at[op->index];
}

hlo_op *graph_placeholder(graph *g, const hlo_shape *shape) {
  return hlo_custom_call(g->builder, "placeholder", NULL, 0, shape, NULL);
}

op_vector graph_ops(graph *g) {
  const hlo_computation *so_far = builder_computation(g->builder);
  return (op_vector){so_far->ops, so_far->op_count, so_far->op_count};
}

void graph_copy(graph *to, graph *from, hlo_op **images, op_vector roots, size_t effects_end) {
  op_vector ops = graph_ops(from), operands = {0};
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

static void append_leaves(graph *g, hlo_op *value, op_vector *leaves) {
  if (!shape_is_tuple(value->shape)) APPEND(*leaves, value);
  for (size_t i = 0; i < value->shape->count; i++)
    append_leaves(g, hlo_get_tuple_element(g->builder, value, (int64_t)i), leaves);
}

op_vector leaves_of(graph *g, hlo_op *value) {
  op_vector leaves = op_vector_new(1);
  leaves.count = 0;
  append_leaves(g, value, &leaves);
  return leaves;
}

hlo_op *nest_leaves(graph *g, const hlo_shape *structure, op_vector leaves, size_t *next) {
  if (!shape_is_tuple(structure)) return leaves.at[(*next)++];
  op_vector elements = op_vector_new(structure->count);
  for (size_t i = 0; i < elements.count; i++)
    elements.at[i] = nest_leaves(g, structure->elements[i], leaves, next);
  return hlo_tuple(g->builder, elements.at, elements.count);
}

op_vector flat_while(graph *g, const hlo_computation *condition, const hlo_computation *body,
                     op_vector state) {
  hlo_op loop = op_calling(OP_WHILE, (const hlo_computation *const[]){condition, body}, 2);
  hlo_op *initial = hlo_tuple(g->builder, state.at, state.count);
  return leaves_of(g, builder_add_on(g->builder, &loop, &initial, 1));
}

op_vector flat_conditional(graph *g, hlo_op *selector, const hlo_computation *const *branches,
                           const op_vector *operands, size_t count) {
  op_vector tuples = op_vector_new(1 + count);
  tuples.at[0] = selector;
  for (size_t i = 0; i < count; i++)
    tuples.at[1 + i] = hlo_tuple(g->builder, operands[i].at, operands[i].count);
  hlo_op conditional = op_calling(OP_CONDITIONAL, branches, count);
  return leaves_of(g, builder_add_on(g->builder, &conditional, tuples.at, tuples.count));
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
