#include "interp/fast/graph/patterns.h"

/* Longer runs of ops that change nothing are not seen through, which keeps planning linear. */
enum { MAX_SKIPPED = 16 };

node *value_of(const matcher *m, const hlo_op *op) {
  return op ? m->values[op->index].array : NULL;
}

const hlo_op *source_of(const matcher *m, const hlo_op *op) {
  for (int i = 0; i < MAX_SKIPPED && value_of(m, op) && op->operand_count &&
                  value_of(m, op->operands[0]) == value_of(m, op);
       i++)
    op = op->operands[0];
  return op;
}

const hlo_op *operand_of(const matcher *m, const hlo_op *op, opcode code, size_t index) {
  if (!op || op->opcode != code || index >= op->operand_count) return NULL;
  return source_of(m, op->operands[index]);
}

const hlo_op *tuple_of(const matcher *m, const hlo_op *op, int64_t index) {
  const hlo_op *tuple = operand_of(m, op, OP_GET_TUPLE_ELEMENT, 0);
  return tuple && op->tuple_index == index ? tuple : NULL;
}

bool has_length(const matcher *m, const hlo_op *op, const node *length) {
  const node *array = value_of(m, op);
  return array && array->rank == 1 && array->dims[0] == length;
}

bool is_filled_with(const matcher *m, const hlo_op *op, int64_t least, int64_t most) {
  node *array = value_of(m, op);
  if (!array || !type_is(array->type, KINDS_INTEGER) || !array_is_splat(array)) return false;
  const void *element = array_constant_data(array);
  if (!element) return false;
  int64_t value = scalar_load_index(array->type, element, 0);
  return least <= value && value <= most;
}

bool counts_up(const matcher *m, const hlo_op *op, const node *length) {
  node *array = value_of(m, op);
  return array && array->rank == 1 && array->type == HLO_S32 &&
         array_base(array)->kind == NODE_IOTA && term_is(array->inputs[1], 0) &&
         term_is(array->strides[0], 1) && term_is_at_most(length, array->dims[0]) &&
         length->bound <= INT32_MAX;
}

bool is_comparison(const hlo_op *op, int direction) {
  return op && op->opcode == OP_COMPARE && op->compare.direction == direction;
}

bool sorts_by_first(const matcher *m, const hlo_op *op, const node *length) {
  if (!op || op->opcode != OP_SORT || op->operand_count > 2) return false;
  for (size_t i = 0; i < op->operand_count; i++)
    if (!has_length(m, op->operands[i], length)) return false;
  const hlo_computation *less = op->callees[0];
  return less->op_count == less->parameter_count + 1 && is_comparison(less->root, COMPARE_LT) &&
         less->root->operands[0] == less->parameters[0] &&
         less->root->operands[1] == less->parameters[1] &&
         (!type_is(operand_shape(op, 0)->type, KIND_FLOAT) ||
          less->root->compare.order == ORDER_TOTAL);
}

bool sums_integers(const matcher *m, const hlo_op *op) {
  if (op->operand_count != 2 || op->shape->type != HLO_S32) return false;
  const hlo_op *combiner = computation_as_binary_op(op->callees[0]);
  return combiner && combiner->opcode == OP_ADD && is_filled_with(m, op->operands[1], 0, 0);
}

bool is_cumulative_sum(const matcher *m, const hlo_op *op) {
  if (!op || op->opcode != OP_REDUCE_WINDOW || !sums_integers(m, op) || op->shape->rank != 1)
    return false;
  const window_dimension *along = op->window.at;
  return along->size >= operand_shape(op, 0)->dims[0] && along->padding_low == along->size - 1 &&
         along->padding_high == 0 && along->stride == 1 && along->base_dilation == 1 &&
         along->window_dilation == 1;
}

const hlo_op *converted_mask(const matcher *m, const hlo_op *op) {
  const hlo_op *mask = operand_of(m, op, OP_CONVERT, 0);
  const node *array = value_of(m, mask);
  bool is_mask = array && array->type == HLO_PRED && array->rank == 1 &&
                 array->dims[0]->bound <= INT32_MAX && op->shape->type == HLO_S32;
  return is_mask ? mask : NULL;
}

/* Whether each index is one number, which picks a place along an axis that the window lacks. */
static bool indexes_one_axis(const hlo_op *op) {
  const indexing_attributes *numbers = &op->indexing;
  return numbers->index_map.count == 1 && numbers->collapsed_dims.count == 1 &&
         numbers->collapsed_dims.at[0] == numbers->index_map.at[0] &&
         !numbers->operand_batching.count && numbers->index_vector_dim == 1 &&
         operand_shape(op, 1)->rank <= 2 &&
         int_list_find(numbers->window_dims, numbers->index_map.at[0]) < 0;
}

bool is_take(const matcher *m, const hlo_op *op) {
  if (!op || op->opcode != OP_GATHER || !indexes_one_axis(op)) return false;
  const node *table = value_of(m, op->operands[0]), *indices = value_of(m, op->operands[1]);
  for (int d = 0; d < table->rank; d++) {
    int64_t size = op->indexing.slice_sizes.at[d];
    bool is_whole =
        size == operand_shape(op, 0)->dims[d] && (size > 1 || term_is(table->dims[d], 1));
    if (d == op->indexing.index_map.at[0] ? size != 1 : !is_whole) return false;
  }
  return indices->rank == 1 || term_is(indices->dims[1], 1);
}

bool is_put(const hlo_op *op) {
  if (!op || op->opcode != OP_SCATTER || op->operand_count != 3 || !indexes_one_axis(op) ||
      op->indexing.index_map.at[0] != 0 || shape_is_tuple(op->shape))
    return false;
  for (int d = 1; d < op->shape->rank; d++)
    if (operand_shape(op, 2)->dims[d] != op->shape->dims[d]) return false;
  const hlo_computation *combiner = op->callees[0];
  return combiner->op_count == 2 && combiner->root == combiner->parameters[1];
}

/* A bound is raised by padding the end of a dimension, and then cutting it back to its size. */
static node *with_raised_bound(const matcher *m) {
  const hlo_op *pad = m->op->operands[0];
  if (pad->opcode != OP_PAD) return NULL;
  int64_t axis = m->op->dimensions.at[0];
  for (size_t d = 0; d < pad->padding.count; d++) {
    pad_dimension by = pad->padding.at[d];
    if (by.low || by.interior || ((int64_t)d == axis ? by.high < 0 : by.high)) return NULL;
  }
  node *array = value_of(m, pad->operands[0]), *size = value_of(m, m->op->operands[1]);
  return size->kind == NODE_FROM_TERM && size->inputs[0] == array->dims[axis] ? array : NULL;
}

node *graph_of_pattern(const matcher *m) {
  node *found;
  switch (m->op->opcode) {
  case OP_SET_DIMENSION_SIZE:
    if (!(found = with_raised_bound(m))) found = cut_to_count(m);
    break;
  case OP_SORT: return sort_by_mask(m);
  case OP_GATHER: return take_by_mask(m);
  case OP_SCATTER:
  case OP_GET_TUPLE_ELEMENT: found = graph_of_unique(m); break;
  default: return NULL;
  }
  return found ? found : graph_of_tensorflow_unique(m);
}
