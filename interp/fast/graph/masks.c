/* The positions at which a mask holds are stored as a sort that is cut to the mask's count. They
 * become a compaction, as does a gather by them. */
#include "interp/fast/graph/patterns.h"
#include "interp/fast/kernels/selection.h"

static node *call(const matcher *m, const array_kernel *kernel, node pattern) {
  pattern.kind = NODE_KERNEL;
  pattern.op = m->op;
  pattern.data = kernel;
  return graph_add(m->g, &pattern);
}

static node *tally_of(const matcher *m, node *mask) {
  mask = array_dense(m->g, mask);
  node *length = term_constant(m->g, TALLY_LENGTH);
  return call(
      m, &tally_kernel,
      (node){.type = HLO_S32, .inputs = &mask, .input_count = 1, .dims = &length, .rank = 1});
}

node *mask_count(const matcher *m, node *mask) {
  graph *g = m->g;
  strided total = {.base = tally_of(m, mask), term_constant(g, TALLY_PARTS), HLO_S32, .rank = 0};
  return term_clamp(g, strided_finish(g, &total), term_constant(g, mask->dims[0]->bound));
}

static node *positions_of(const matcher *m, node *mask, node *count) {
  node *tally = tally_of(m, mask), *inputs[] = {tally->inputs[0], tally};
  return call(
      m, &positions_kernel,
      (node){.type = HLO_S32, .inputs = inputs, .input_count = 2, .dims = &count, .rank = 1});
}

node *mask_positions(const matcher *m, node *mask) {
  return positions_of(m, mask, mask_count(m, mask));
}

static node *compress(const matcher *m, node *tally, node *count, node *table, int axis) {
  graph *g = m->g;
  int64_t width = terms_static_count(table->dims + axis + 1, table->rank - axis - 1);
  if (!compress_takes(width * (int64_t)type_size(table->type)) || !array_is_dense(table) ||
      array_base(table)->kind == NODE_IOTA)
    return NULL;
  node *lines[] = {term_product_of(g, table->dims, axis), table->dims[axis],
                   term_constant(g, width)};
  node *inputs[] = {tally->inputs[0], tally, array_reshape(g, table, lines, COUNT_OF(lines))};
  node *dims[MAX_RANK];
  for (int d = 0; d < table->rank; d++) dims[d] = d == axis ? count : table->dims[d];
  return call(m, &compress_kernel,
              (node){.type = table->type,
                     .inputs = inputs,
                     .input_count = COUNT_OF(inputs),
                     .dims = dims,
                     .rank = table->rank});
}

node *mask_compress(const matcher *m, node *mask, node *table, int axis) {
  return compress(m, tally_of(m, mask), mask_count(m, mask), table, axis);
}

const hlo_op *mask_sorted_by(const matcher *m, const hlo_op *op) {
  const hlo_op *keys = operand_of(m, op, OP_SORT, 0), *mask = operand_of(m, keys, OP_SELECT, 0);
  if (!mask || op->operand_count != 1 || mask->shape->rank != 1) return NULL;
  const node *length = value_of(m, mask)->dims[0];
  bool holds = sorts_by_first(m, op, length) && counts_up(m, keys->operands[1], length) &&
               is_filled_with(m, keys->operands[2], length->bound, INT32_MAX);
  return holds ? mask : NULL;
}

node *sort_by_mask(const matcher *m) {
  graph *g = m->g;
  node *mask = value_of(m, mask_sorted_by(m, m->op));
  if (!mask || shape_is_tuple(m->op->shape)) return NULL;
  node *positions = mask_positions(m, mask);
  node *rest = term_difference(g, mask->dims[0], positions->dims[0]);
  node *last_key = value_of(m, operand_of(m, operand_of(m, m->op, OP_SORT, 0), OP_SELECT, 2));
  node *filler = array_constant(g, HLO_S32, NULL, 0, array_constant_data(last_key));
  node *parts[] = {positions, array_broadcast(g, filler, &rest, 1, NULL)};
  return array_concatenate(g, m->op, parts, COUNT_OF(parts), mask->dims);
}

node *cut_to_count(const matcher *m) {
  const hlo_op *sum = source_of(m, m->op->operands[1]), *array = source_of(m, m->op->operands[0]);
  const hlo_op *mask = converted_mask(m, operand_of(m, sum, OP_REDUCE, 0));
  if (!mask || !sums_integers(m, sum)) return NULL;
  node *firsts = first_appearances(m, mask);
  node *count = mask_count(m, firsts ? firsts : value_of(m, mask));
  m->values[sum->index].array = m->values[m->op->operands[1]->index].array =
      array_of_term(m->g, sum, HLO_S32, count);
  if (m->op->dimensions.at[0] != 0 || count->bound > m->op->shape->dims[0]) return NULL;
  if (value_of(m, mask_sorted_by(m, array)) == value_of(m, mask))
    return positions_of(m, value_of(m, mask), count);
  return scattered_coordinates(m, array, mask);
}

/* The compaction that has these very positions, perhaps before they were widened; or NULL. */
static node *as_positions(node *indices) {
  if (indices->kind == NODE_VIEW && !indices->is_whole) return NULL;
  node *base = array_base(indices);
  if (base->type != indices->type) return NULL;
  if (base->kind == NODE_ELEMENTWISE && base->code == OP_CONVERT && base->type == HLO_S64)
    base = base->inputs[0];
  return base->kind == NODE_KERNEL && base->data == &positions_kernel ? base : NULL;
}

node *take_by_mask(const matcher *m) {
  node *indices = value_of(m, m->op->operands[1]), *positions = as_positions(indices);
  if (!positions || !is_take(m, m->op)) return NULL;
  return compress(m, positions->inputs[1], indices->dims[0], value_of(m, m->op->operands[0]),
                  (int)m->op->indexing.index_map.at[0]);
}
