/* Regions of several blocks. The first block is lowered in place. The others are the branches of a
 * switch in a loop, which carries the number of the next block and every value that leaves one. */
#include "builder/dynamic/toolkit.h"
#include "hlo/base/integers.h"
#include "stablehlo/lowering.h"

typedef struct block_graph {
  const site *at; /* The first block's last op. */
  const mlir_region *blocks;
  size_t count;          /* Of blocks after the first. It also numbers the way out. */
  map labels;            /* To blocks. */
  map owners;            /* From values to the later blocks that define them. */
  map slots;             /* From the variables to their places in the loop's tuple. */
  mlir_values variables; /* The tuple has the next block, these, and then the results. */
  mlir_values results;   /* Those of some return, for their types. */
  op_list first;         /* The tuple's elements before the first jump. */
} block_graph;

static const mlir_op *last_op(const block_graph *graph, const mlir_region *block) {
  const mlir_op *last = block->ops.count ? block->ops.at[block->ops.count - 1] : NULL;
  if (last) graph->at->lowering->module->place = last->at;
  if (!last || !(last->successors.count || is_return(last)))
    fail(HLO_INVALID, "a block must end with a branch or a return");
  return last;
}

static const mlir_region *block_named(const block_graph *graph, byte_string label) {
  const mlir_region *block = map_get(&graph->labels, label.at, label.size);
  if (!block) fail(HLO_INVALID, "there is no block ^%.*s to go to", (int)label.size, label.at);
  return block;
}

static size_t slot_of(const block_graph *graph, const mlir_value *value) {
  const size_t *slot = map_get_pointer(&graph->slots, value);
  return slot ? *slot : 0;
}

static void add_variable(block_graph *graph, mlir_value *value) {
  if (slot_of(graph, value)) return;
  PUSH(scratch(), graph->variables, value);
  *map_pointer_slot(&graph->slots, value) =
      arena_copy(scratch(), &graph->variables.count, 1, sizeof(size_t));
}

/* The blocks that a run can reach without passing through `avoided`. */
static const bool *reached_without(const block_graph *graph, const mlir_region *avoided) {
  bool *is_reached = NEW_ARRAY(scratch(), bool, graph->count);
  VECTOR(const mlir_op *) jumps = {0};
  PUSH(scratch(), jumps, graph->at->op);
  spend_ops(graph->at->lowering, graph->count);
  for (size_t i = 0; i < jumps.count; i++)
    for (size_t k = 0; k < jumps.at[i]->successors.count; k++) {
      const mlir_region *block = block_named(graph, jumps.at[i]->successors.at[k]);
      if (block == avoided || is_reached[block - graph->blocks]) continue;
      is_reached[block - graph->blocks] = true;
      PUSH(scratch(), jumps, last_op(graph, block));
    }
  return is_reached;
}

/* Outer constants are not carried: a block repeats them, as a region does. */
static void add_uses(block_graph *graph, size_t user, const mlir_op *op, const bool **reached) {
  lowering *state = graph->at->lowering;
  for (size_t i = 0; i < op->operands.count + op->captures.count; i++) {
    mlir_value *value =
        i < op->operands.count ? op->operands.at[i] : op->captures.at[i - op->operands.count];
    const mlir_region *owner = map_get_pointer(&graph->owners, value);
    if (owner == &graph->blocks[user]) continue;
    if (owner && !reached[owner - graph->blocks])
      reached[owner - graph->blocks] = reached_without(graph, owner);
    if (owner && reached[owner - graph->blocks][user])
      mlir_fail(state->module, op->at, HLO_INVALID,
                "it uses a value of ^%.*s, which a run need not pass through first",
                (int)owner->label.size, owner->label.at);
    if (owner || must_be_passed(graph->at, value)) add_variable(graph, value);
  }
}

static void study_blocks(block_graph *graph) {
  for (size_t b = 0; b < graph->count; b++) {
    const mlir_region *block = &graph->blocks[b];
    void **slot = map_slot(&graph->labels, block->label.at, block->label.size);
    if (*slot) fail(HLO_INVALID, "^%.*s is defined twice", (int)block->label.size, block->label.at);
    *slot = (void *)block;
    for (size_t i = 0; i < block->arguments.count; i++) {
      *map_pointer_slot(&graph->owners, block->arguments.at[i]) = (void *)block;
      add_variable(graph, block->arguments.at[i]);
    }
    for (size_t i = 0; i < block->ops.count; i++)
      for (size_t k = 0; k < block->ops.at[i]->results.count; k++)
        *map_pointer_slot(&graph->owners, block->ops.at[i]->results.at[k]) = (void *)block;
    if (is_return(last_op(graph, block))) graph->results = last_op(graph, block)->operands;
  }
  const bool **reached = NEW_ARRAY(scratch(), const bool *, graph->count);
  for (size_t b = 0; b < graph->count; b++)
    for (size_t i = 0; i < graph->blocks[b].ops.count; i++)
      add_uses(graph, b, graph->blocks[b].ops.at[i], reached);
}

/* What a variable holds until it is set. A `?` is empty, under a bound that the loop may raise. */
static hlo_op *unset_value(hlo_builder *builder, const hlo_shape *type, int64_t bound) {
  if (type->type == HLO_TOKEN) return hlo_after_all(builder, NULL, 0);
  if (shape_is_tuple(type)) {
    hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, type->count);
    for (size_t i = 0; i < type->count; i++)
      elements[i] = unset_value(builder, type->elements[i], bound);
    return hlo_tuple(builder, elements, type->count);
  }
  hlo_shape empty = *type, bounded = *type;
  for (int d = 0; d < type->rank; d++) {
    if (dim_is_dynamic(type, d)) shape_set_dim(&empty, d, 0, false);
    if (type->dims[d] == MLIR_UNBOUNDED) bounded.dims[d] = bound;
  }
  return hlo_conform(builder, builder_filled(builder, &empty, 0), &bounded);
}

static op_list first_values(const block_graph *graph) {
  const site *at = graph->at;
  size_t variables = graph->variables.count, count = 1 + variables + graph->results.count;
  op_list values = {NEW_ARRAY(scratch(), hlo_op *, count), count};
  int64_t bound = 1;
  const hlo_computation *open = builder_computation(at->builder);
  spend_on_bytes(at->lowering, open->op_count);
  for (size_t i = 0; i < open->op_count; i++)
    for (int d = 0; open->ops[i]->opcode == OP_PARAMETER && d < open->ops[i]->shape->rank; d++)
      if (dim_is_dynamic(open->ops[i]->shape, d))
        bound = greater(bound, open->ops[i]->shape->dims[d]);
  for (size_t i = 1; i < count; i++) {
    const mlir_value *value =
        i <= variables ? graph->variables.at[i - 1] : graph->results.at[i - 1 - variables];
    bool is_outer = i <= variables && !map_get_pointer(&graph->owners, value);
    values.at[i] = is_outer ? at->lowering->values[value->number].op
                            : unset_value(at->builder, value->type, bound);
  }
  return values;
}

/* The tuple once a jump to `block` has passed it `values`. A return has no block. */
static hlo_op *after_jump(const block_graph *graph, hlo_builder *builder, op_list before,
                          const mlir_region *block, op_list values) {
  mlir_values targets = block ? block->arguments : graph->results;
  hlo_op **after = arena_copy(scratch(), before.at, before.count, sizeof *after);
  spend_ops(graph->at->lowering, before.count);
  after[0] = s32_constant(builder, block ? block - graph->blocks : (int64_t)graph->count);
  for (size_t i = 0; i < targets.count; i++)
    after[block ? slot_of(graph, targets.at[i]) : 1 + graph->variables.count + i] =
        fitted_to_type(graph->at->lowering, builder, values.at[i], targets.at[i]->type);
  return hlo_tuple(builder, after, before.count);
}

static const hlo_computation *identity_on(hlo_builder *parent, const hlo_op *value) {
  hlo_builder *builder = hlo_builder_new("jump", parent);
  return hlo_build_computation(builder, hlo_parameter(builder, 0, value->shape, NULL));
}

static hlo_op *lower_jump(const block_graph *graph, hlo_builder *builder, const mlir_op *op,
                          op_list before) {
  graph->at->lowering->module->place = op->at;
  op_list values = lowered_operands(graph->at->lowering, builder, op);
  size_t ways = op->successors.count, wanted = ways ? ways - 1 : graph->results.count;
  if (ways && strcmp(op->name, ways == 1 ? "cf.br" : ways == 2 ? "cf.cond_br" : "") != 0)
    fail(HLO_UNSUPPORTED, "only cf.br may name a block, and cf.cond_br two");
  for (size_t i = 0; i < ways; i++)
    wanted += block_named(graph, op->successors.at[i])->arguments.count;
  if (values.count != wanted)
    fail(HLO_INVALID, "%s has %zu operands, but needs %zu", op->name, values.count, wanted);
  if (!ways) return after_jump(graph, builder, before, NULL, values);
  hlo_op *after[2];
  for (size_t i = 0, next = ways - 1; i < ways; i++) {
    const mlir_region *block = block_named(graph, op->successors.at[i]);
    size_t count = block->arguments.count;
    after[i] = after_jump(graph, builder, before, block, (op_list){values.at + next, count});
    next += count;
  }
  if (ways == 1) return after[0];
  return hlo_dynamic_conditional(builder, values.at[0], after[0], identity_on(builder, after[0]),
                                 after[1], identity_on(builder, after[1]));
}

static const hlo_computation *lower_block(const block_graph *graph, hlo_builder *parent,
                                          const mlir_region *block, const hlo_op *tuple) {
  lowering *state = graph->at->lowering;
  hlo_builder *builder = hlo_builder_new("block", parent);
  op_list values = tuple_elements(builder, hlo_parameter(builder, 0, tuple->shape, NULL));
  spend_on_types(state, graph->variables);
  for (size_t i = 0; i < graph->variables.count; i++) {
    const mlir_value *variable = graph->variables.at[i];
    if (!map_get_pointer(&graph->owners, variable))
      inference_assume_equal(builder_inference(builder), values.at[1 + i], graph->first.at[1 + i]);
    state->values[variable->number] = (lowered_value){values.at[1 + i], builder};
  }
  lower_all_but_last(state, builder, block);
  for (size_t i = 0; i < graph->variables.count; i++)
    values.at[1 + i] = state->values[graph->variables.at[i]->number].op;
  return hlo_build_computation(builder, lower_jump(graph, builder, last_op(graph, block), values));
}

static hlo_op *lower_next_block(void *context, hlo_builder *builder, hlo_op *tuple) {
  const block_graph *graph = context;
  builder_start_raising(builder);
  return_to_site(graph->at);
  const hlo_computation **blocks = NEW_ARRAY(scratch(), const hlo_computation *, graph->count);
  hlo_op **operands = NEW_ARRAY(scratch(), hlo_op *, graph->count);
  for (size_t b = 0; b < graph->count; b++) {
    operands[b] = tuple;
    blocks[b] = lower_block(graph, builder, &graph->blocks[b], tuple);
  }
  return hlo_dynamic_switch(builder, hlo_get_tuple_element(builder, tuple, 0), blocks, operands,
                            graph->count);
}

static hlo_op *has_next_block(void *context, hlo_builder *builder, hlo_op *tuple) {
  const block_graph *graph = context;
  return hlo_lt(builder, hlo_get_tuple_element(builder, tuple, 0),
                hlo_constant_int(builder, HLO_S32, (int64_t)graph->count));
}

op_list lower_later_blocks(const site *at, const mlir_region *region) {
  block_graph graph = {at, region->later_blocks.at, .count = region->later_blocks.count};
  graph.labels = graph.owners = graph.slots = (map){.memory = scratch()};
  study_blocks(&graph);
  return_to_site(at);
  graph.first = first_values(&graph);
  hlo_op *start = lower_jump(&graph, at->builder, at->op, graph.first);
  op_list values = tuple_elements(at->builder, hlo_dynamic_while(at->builder, start, has_next_block,
                                                                 lower_next_block, &graph, NULL));
  for (size_t i = 0; i < graph.variables.count; i++)
    at->lowering->values[graph.variables.at[i]->number] =
        (lowered_value){graph.first.at[1 + i], at->builder};
  return (op_list){values.at + 1 + graph.variables.count, graph.results.count};
}
