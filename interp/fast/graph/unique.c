/* The toolkit's unique sorts keys stably, marks where runs begin, and sorts the runs by where their
 * first keys came from. A hash table gives the same. */
#include "interp/fast/graph/patterns.h"
#include "interp/fast/kernels/ordering.h"
#include "interp/fast/kernels/selection.h"

node *distinct_of(const matcher *m, node *keys) {
  graph *g = m->g;
  keys = array_dense(g, array_convert(g, m->op, keys, key_type(keys->type)));
  node *call = graph_add(g, &(node){.kind = NODE_KERNEL,
                                    .op = m->op,
                                    .data = &distinct_kernel,
                                    .inputs = &keys,
                                    .input_count = 1,
                                    .dims = keys->dims,
                                    .rank = 1});
  const hlo_shape mask = shape_array(HLO_PRED, &keys->dims[0]->bound, 1),
                  numbers = shape_array(HLO_S32, &keys->dims[0]->bound, 1);
  add_outputs(g, call, (shape_vector){.at = (const hlo_shape *[]){&mask, &numbers}, .count = 2},
              keys->dims, false);
  return call;
}

static bool is_positive_zero(const matcher *m, const hlo_op *op) {
  static const char zeros[8];
  node *array = value_of(m, op);
  const void *element = array_is_splat(array) ? array_constant_data(array) : NULL;
  return element && !memcmp(element, zeros, type_size(array->type)) &&
         scalar_load(array->type, element, 0).f == 0;
}

/* Whether keys that compare equal also sort equal. -0 and 0 would not. */
static bool has_one_zero(const matcher *m, const hlo_op *keys) {
  if (!type_is(keys->shape->type, KIND_FLOAT)) return type_is(keys->shape->type, KINDS_REAL);
  const hlo_op *test = operand_of(m, keys, OP_SELECT, 0);
  const node *length = value_of(m, keys)->dims[0];
  return is_comparison(test, COMPARE_EQ) && test->compare.order != ORDER_TOTAL &&
         has_length(m, test, length) && has_length(m, test->operands[0], length) &&
         value_of(m, test->operands[0]) == value_of(m, keys->operands[2]) &&
         is_positive_zero(m, test->operands[1]) && is_positive_zero(m, keys->operands[1]);
}

/* Whether it sorts a vector stably, along with its positions. */
static bool sorts_with_positions(const matcher *m, const hlo_op *op, const node *length) {
  return sorts_by_first(m, op, length) && op->operand_count == 2 && op->is_stable &&
         counts_up(m, op->operands[1], length);
}

/* If `mask` is `sorted != the one before || position == 0`, the sort of the keys; or NULL. */
static const hlo_op *sort_of_runs(const matcher *m, const hlo_op *mask) {
  const hlo_op *differs = operand_of(m, mask, OP_OR, 0), *is_first = operand_of(m, mask, OP_OR, 1);
  const hlo_op *sorted = operand_of(m, differs, OP_COMPARE, 0),
               *before = operand_of(m, differs, OP_COMPARE, 1), *sort = tuple_of(m, sorted, 0);
  if (!sort || sorted->shape->rank != 1 || operand_of(m, before, OP_PAD, 0) != sorted) return NULL;
  const node *length = value_of(m, sorted)->dims[0];
  pad_dimension pad = before->padding.at[0];
  bool holds = sorts_with_positions(m, sort, length) &&
               has_one_zero(m, source_of(m, sort->operands[0])) && pad.low == 1 && pad.high == -1 &&
               !pad.interior && is_comparison(differs, COMPARE_NE) &&
               differs->compare.order != ORDER_TOTAL && is_comparison(is_first, COMPARE_EQ) &&
               counts_up(m, is_first->operands[0], length) &&
               is_filled_with(m, is_first->operands[1], 0, 0) && has_length(m, is_first, length) &&
               has_length(m, differs, length) && has_length(m, mask, length);
  return holds ? sort : NULL;
}

node *first_appearances(const matcher *m, const hlo_op *mask) {
  const hlo_op *sort = sort_of_runs(m, mask);
  return sort ? distinct_of(m, value_of(m, sort->operands[0]))->outputs[0] : NULL;
}

/* If `op` sorts the runs by the origins of their first keys, the mask of those keys; or NULL. */
static const hlo_op *runs_ordered_by(const matcher *m, const hlo_op *op) {
  const hlo_op *origins = operand_of(m, op, OP_SORT, 0),
               *cut = operand_of(m, origins, OP_GATHER, 1);
  const hlo_op *mask = mask_sorted_by(m, operand_of(m, cut, OP_SET_DIMENSION_SIZE, 0));
  const hlo_op *sort = sort_of_runs(m, mask);
  if (!sort || !is_take(m, origins) || tuple_of(m, source_of(m, origins->operands[0]), 1) != sort)
    return NULL;
  const node *count = mask_count(m, first_appearances(m, mask));
  return has_length(m, cut, count) && sorts_with_positions(m, op, count) ? mask : NULL;
}

/* Whether it is a scatter of vectors, all of this length. */
static bool permutes(const matcher *m, const hlo_op *op, const node *length) {
  return is_put(op) && has_length(m, op->operands[0], length) &&
         has_length(m, op->operands[1], length) && has_length(m, op->operands[2], length);
}

/* The op must put each sorted key's run's place back where that key came from. */
static node *numbers_of_keys(const matcher *m, const hlo_op *op) {
  const hlo_op *numbers = operand_of(m, op, OP_SCATTER, 2),
               *places = operand_of(m, numbers, OP_GATHER, 0),
               *runs = operand_of(m, numbers, OP_GATHER, 1),
               *runs_so_far = operand_of(m, runs, OP_SUBTRACT, 0),
               *order = operand_of(m, places, OP_SCATTER, 1);
  const hlo_op *mask = runs_ordered_by(m, tuple_of(m, order, 1)), *sort = sort_of_runs(m, mask);
  if (!sort || tuple_of(m, source_of(m, op->operands[1]), 1) != sort) return NULL;
  const node *length = value_of(m, mask)->dims[0], *count = value_of(m, order)->dims[0];
  bool holds = permutes(m, op, length) && is_take(m, numbers) && permutes(m, places, count) &&
               counts_up(m, places->operands[2], count) && is_cumulative_sum(m, runs_so_far) &&
               converted_mask(m, source_of(m, runs_so_far->operands[0])) == mask &&
               has_length(m, runs_so_far, length) && is_filled_with(m, runs->operands[1], 1, 1);
  return holds ? distinct_of(m, value_of(m, sort->operands[0]))->outputs[1] : NULL;
}

node *graph_of_unique(const matcher *m) {
  if (m->op->opcode == OP_SCATTER) return numbers_of_keys(m, m->op);
  const hlo_op *mask = runs_ordered_by(m, tuple_of(m, m->op, 0));
  return mask ? mask_positions(m, first_appearances(m, mask)) : NULL;
}
