/* The gathers and scatters that have simpler forms: those of one window are a slice and an update,
 * and a gather of whole rows is a lookup, which can be fused. */
#include "interp/fast/graph/lower.h"

/* Whether the op has static operands and one index vector. */
static bool has_one_window(const hlo_op *op, node *const *operands) {
  for (size_t i = 0; i < op->operand_count; i++)
    if (!array_is_full(operands[i], operand_shape(op, i)) ||
        !shape_element_count(operand_shape(op, i)))
      return false;
  return !op->indexing.operand_batching.count &&
         shape_element_count(operand_shape(op, 1)) == (int64_t)op->indexing.index_map.count;
}

/* The scalar start of the window in each of the operand's dimensions. */
static void find_starts(graph *g, const hlo_op *op, node *indices, node **starts) {
  int_list index_map = op->indexing.index_map;
  node *length = term_constant(g, (int64_t)index_map.count);
  strided element;
  strided_of(g, array_reshape(g, indices, &length, 1), &element);
  element.rank = 0;
  for (int d = 0; d < operand_shape(op, 0)->rank; d++)
    starts[d] = array_scalar(g, HLO_S32, (scalar){0});
  for (size_t i = 0; i < index_map.count; i++) {
    starts[index_map.at[i]] = strided_finish(g, &element);
    element.offset = term_sum(g, element.offset, element.strides[0]);
  }
}

static node *gather_one_window(graph *g, const hlo_op *op, node *const *operands) {
  node *starts[MAX_RANK], *dims[MAX_RANK];
  find_starts(g, op, operands[1], starts);
  for (int d = 0; d < operands[0]->rank; d++)
    dims[d] = term_constant(g, op->indexing.slice_sizes.at[d]);
  node *window = array_detach_from_state(g, op, array_window(g, operands[0], starts, dims));
  bounds_as_terms(g, op->shape, dims);
  return array_reshape(g, window, dims, op->shape->rank);
}

/* Whether the result is table[indices], where the table's rows have fixed sizes. */
static bool takes_whole_rows(const hlo_op *op, node *table, const node *indices) {
  const indexing_attributes *numbers = &op->indexing;
  int batch_rank = op->shape->rank - (table->rank - 1);
  if (!int_list_equal(numbers->index_map, INTS(0)) ||
      !int_list_equal(numbers->collapsed_dims, INTS(0)) || numbers->operand_batching.count ||
      numbers->index_vector_dim != batch_rank ||
      (indices->rank > batch_rank && !term_is(indices->dims[batch_rank], 1)) ||
      (indices->type != HLO_S32 && indices->type != HLO_S64))
    return false;
  for (int d = 1; d < table->rank; d++)
    if (numbers->window_dims.at[d - 1] != batch_rank + d - 1 ||
        numbers->slice_sizes.at[d] != operand_shape(op, 0)->dims[d] ||
        !term_is(table->dims[d], numbers->slice_sizes.at[d]))
      return false;
  return array_is_dense(table) && array_base(table)->kind != NODE_IOTA;
}

static node *look_up_rows(graph *g, const hlo_op *op, node *table, node *indices) {
  int batch_rank = (int)op->indexing.index_vector_dim, rank = 0;
  node *dims[MAX_RANK], *kept[MAX_RANK];
  for (int d = 0; d < op->shape->rank; d++) {
    dims[d] = d < batch_rank ? indices->dims[d] : table->dims[1 + d - batch_rank];
    if (dims[d] != g->one) kept[rank++] = dims[d];
  }
  node *rows = graph_add(g, &(node){.kind = NODE_LOOKUP,
                                    .type = table->type,
                                    .op = op,
                                    .inputs = (node *[]){table, array_dense(g, indices)},
                                    .input_count = 2,
                                    .dims = kept,
                                    .rank = rank});
  return array_reshape(g, rows, dims, op->shape->rank);
}

node *graph_of_gather(graph *g, const hlo_op *op, node *const *operands) {
  if (!shape_element_count(op->shape) || int_list_find(op->indexing.slice_sizes, 0) >= 0)
    return NULL;
  if (has_one_window(op, operands)) return gather_one_window(g, op, operands);
  if (!takes_whole_rows(op, operands[0], operands[1])) return NULL;
  return look_up_rows(g, op, operands[0], operands[1]);
}

node *graph_of_scatter(graph *g, const hlo_op *op, node *const *operands) {
  if (op->operand_count != 3 || !has_one_window(op, operands)) return NULL;
  const hlo_computation *callee = op->callees[0];
  const hlo_op *combiner = computation_as_binary_op(callee);
  if (combiner ? !(op_row(combiner)->flags & ELEMENTWISE) || combiner->opcode == OP_MAP
               : callee->root != callee->parameters[1])
    return NULL;
  node *target = operands[0], *starts[MAX_RANK], *dims[MAX_RANK], *outside = g->zero;
  find_starts(g, op, operands[1], starts);
  for (int d = 0, next = 0; d < target->rank; d++) {
    bool is_inserted = int_list_find(op->indexing.collapsed_dims, d) >= 0;
    dims[d] = is_inserted ? g->one : operands[2]->dims[op->indexing.window_dims.at[next++]];
    node *last_start = term_difference(g, target->dims[d], dims[d]);
    outside = term_sum(g, outside, term_outside(g, starts[d], last_start));
  }
  node *update = array_reshape(g, operands[2], dims, target->rank);
  if (combiner) {
    node *inputs[] = {array_window(g, target, starts, dims), update};
    update = array_elementwise(g, &(node){.type = target->type,
                                          .code = combiner->opcode,
                                          .op = combiner,
                                          .inputs = inputs,
                                          .input_count = 2});
  }
  return array_update(g, op, target, update, starts, outside);
}
