/* Lets a dot read its operands as they are stored. The converts, zeros and scales that it takes
 * over have been lowered as usual, and go as dead code if nothing else needs them. */
#include "interp/fast/graph/sources.h"
#include "interp/fast/kernels/dot_side.h"

/* Operands with fewer elements may suit a small dot. */
enum { LEAST_CODES = 1024 };

enum { MOST_SPLITS = 3 };

enum { BATCH, FREE, DEPTH, ROLES };

/* An operand as (codes - zeros) * scales, each a view whose dimensions are in the order of roles.
 */
typedef struct quantized_match {
  node *codes, *zeros, *scales;
  int roundings;
  int ranks[ROLES];
  dimension_split wanted;
} quantized_match;

static bool has_codec(hlo_type type) {
  weight_codec codec;
  return weight_codec_of(type, &codec);
}

static bool is_large(const node *array) {
  int64_t count = terms_static_count(array->dims, array->rank);
  return count < 0 || count >= LEAST_CODES;
}

static node *by_roles(graph *g, node *array, int_list batch, int_list depth, int *ranks) {
  int64_t order[MAX_RANK];
  int at = 0;
  for (size_t i = 0; i < batch.count; i++) order[at++] = batch.at[i];
  for (int d = 0; d < array->rank; d++)
    if (!set_has(dimension_set(batch) | dimension_set(depth), d)) order[at++] = d;
  ranks[BATCH] = (int)batch.count, ranks[FREE] = at - ranks[BATCH], ranks[DEPTH] = (int)depth.count;
  for (size_t i = 0; i < depth.count; i++) order[at++] = depth.at[i];
  return array_transpose(g, array, order);
}

/* False unless the array's sizes and strides are constants. */
static bool static_side(const quantized_match *m, const node *array, dot_side *side) {
  array_view view;
  if (!array_static_view(array, &view)) return false;
  int64_t all[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++) all[d] = d;
  split_side(side, &view, (int_list){all, (size_t)m->ranks[BATCH]},
             (int_list){all + m->ranks[BATCH] + m->ranks[FREE], (size_t)m->ranks[DEPTH]});
  return true;
}

static node *factor_of(graph *g, quantized_match *m, node *view, opcode code, size_t index) {
  if (view->type != HLO_F32 && view->type != HLO_BF16) return NULL;
  return as_stored(g, viewed_input(g, view, code, index, &m->wanted), &m->wanted);
}

static bool are_codes(const node *array) {
  for (int d = 0; array && array->strides && d < array->rank; d++)
    if (term_is(array->strides[d], 0) && !term_is(array->dims[d], 1)) return false;
  return array && type_size(array->type) == 1 && has_codec(array->type);
}

static bool match_difference(graph *g, quantized_match *m, node *view) {
  m->codes = view, m->zeros = NULL;
  if (!view || !computed_by(view, OP_SUBTRACT) || type_size(view->type) == 1)
    return are_codes(view);
  m->codes = factor_of(g, m, view, OP_SUBTRACT, 0);
  m->zeros = factor_of(g, m, view, OP_SUBTRACT, 1);
  if (!m->zeros || !are_codes(m->codes)) return false;
  if (view->type == HLO_BF16) m->roundings |= ROUNDS_DIFFERENCE;
  return true;
}

static bool match_factors(graph *g, quantized_match *m, node *view) {
  m->roundings = 0, m->scales = NULL;
  view = as_stored(g, view, &m->wanted);
  const node *narrowing = computed_by(view, OP_CONVERT);
  if (narrowing && view->type == HLO_BF16 && narrowing->inputs[0]->type == HLO_F32) {
    m->roundings = ROUNDS_PRODUCT;
    if (!(view = factor_of(g, m, view, OP_CONVERT, 0))) return false;
  }
  if (!computed_by(view, OP_MULTIPLY)) return match_difference(g, m, view);
  if (view->type == HLO_BF16) m->roundings = ROUNDS_PRODUCT;
  node *factors[] = {factor_of(g, m, view, OP_MULTIPLY, 0), factor_of(g, m, view, OP_MULTIPLY, 1)};
  for (int i = 0; i < 2; i++)
    if ((m->scales = factors[1 - i]) && match_difference(g, m, factors[i])) return true;
  return false;
}

/* A reshape merges the groups of a dimension, which must come apart again. */
static bool match_quantized(graph *g, quantized_match *m, node *view) {
  for (int splits = 0;; splits++) {
    m->wanted.inner = 0;
    bool matches = match_factors(g, m, view);
    if (!m->wanted.inner || splits == MOST_SPLITS) return matches;
    view = array_split(g, view, m->wanted);
    int role = BATCH;
    for (int d = m->wanted.dimension; d >= m->ranks[role]; role++) d -= m->ranks[role];
    m->ranks[role]++;
  }
}

/* Writes out the columns of scales that serve blocks of them. */
static node *with_even_columns(graph *g, const quantized_match *m, node *scales) {
  strided view;
  strided_of(g, scales, &view);
  for (int d = view.rank - m->ranks[DEPTH]; d < view.rank; d++)
    if (view.strides[d] == g->zero) view.dims[d] = g->one;
  strided_of(g, array_dense(g, strided_finish(g, &view)), &view);
  memcpy(view.dims, scales->dims, (size_t)view.rank * sizeof *view.dims);
  return strided_finish(g, &view);
}

/* Describes zeros or scales. If they vary with the depth they set `group`, or must agree with it.
 */
static bool describe_groups(graph *g, const quantized_match *m, node **array, code_matrix *matrix,
                            int64_t *group) {
  dot_side side;
  weight_codec codec;
  *array = array_in_memory(g, *array);
  if (!weight_codec_of((*array)->type, &codec) || !static_side(m, *array, &side)) return false;
  if (side.free.rank > 1) static_side(m, *array = with_even_columns(g, m, *array), &side);
  int64_t shared = 1;
  if (side.depth.rank && !view_last_stride(&side.depth, 0))
    shared = side.depth.dims[--side.depth.rank];
  if (!is_matrix(&side) || (side.depth.rank && *group && *group != shared)) return false;
  *matrix = codes_of_side(&side, codec);
  if (side.depth.rank)
    *group = shared;
  else
    matrix->depth_stride = 0;
  return true;
}

/* If the codes are all of a bitcast of bytes to pairs of 4-bit integers, those bytes. */
static node *packed_nibbles(node *codes, const dot_side *side) {
  const node *base = array_base(codes);
  if ((codes->type != HLO_S4 && codes->type != HLO_U4) || base->kind != NODE_OUTPUT ||
      base->inputs[0]->kind != NODE_REFERENCE || base->op->opcode != OP_BITCAST_CONVERT ||
      (codes != base && !term_is(codes->inputs[1], 0)))
    return NULL;
  node *bytes = base->inputs[0]->inputs[0];
  int64_t across = view_last_stride(&side->free, 0), down = view_last_stride(&side->depth, 0);
  bool is_even = across == 1 ? down % 2 == 0 : down == 1 && across % 2 == 0;
  for (int d = 0; d < side->batch.rank; d++) is_even &= side->batch.strides[d] % 2 == 0;
  return is_even && type_is(bytes->type, KINDS_INTEGER) && type_table[bytes->type].bits >= 8 &&
                 array_is_full(bytes, operand_shape(base->op, 0))
             ? bytes
             : NULL;
}

/* On success replaces inputs[index] by the codes, and appends the zeros and scales. */
static bool find_quantized(graph *g, const hlo_op *op, size_t index, node **inputs, size_t *count,
                           quantized_side *found) {
  const dot_attributes *dot = &op->dot;
  if (terms_static_count(inputs[index]->dims, inputs[index]->rank) < LEAST_CODES) return false;
  quantized_match m;
  node *view = by_roles(g, inputs[index], index ? dot->rhs_batch : dot->lhs_batch,
                        index ? dot->rhs_contracting : dot->lhs_contracting, m.ranks);
  dot_side side;
  if (!match_quantized(g, &m, view) || !static_side(&m, m.codes, &side) || !is_matrix(&side))
    return false;
  node *bytes = packed_nibbles(m.codes, &side);
  if (!m.zeros && !m.scales && !bytes) return false;
  *found = (quantized_side){!index, m.zeros, m.scales, .weights.roundings = m.roundings};
  weights *w = &found->weights;
  if ((m.zeros && !describe_groups(g, &m, &m.zeros, &found->zeros, &w->group)) ||
      (m.scales && !describe_groups(g, &m, &m.scales, &found->scales, &w->group)))
    return false;
  weight_codec codec = nibble_codec(m.codes->type);
  if (!bytes) weight_codec_of(m.codes->type, &codec);
  w->codes = codes_of_side(&side, codec);
  w->depth = view_element_count(&side.depth);
  w->columns = view_element_count(&side.free);
  if (!w->group) w->group = w->depth;
  inputs[index] = bytes ? array_dense(g, bytes) : array_in_memory(g, m.codes);
  if (m.zeros) inputs[(*count)++] = m.zeros;
  if (m.scales) inputs[(*count)++] = m.scales;
  return true;
}

node *graph_of_coded_dot(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  if (op->operand_count != 2 || !type_is(op->shape->type, KIND_FLOAT) ||
      op->shape->type == HLO_F64 || !has_codec(sizes->operands[0]->type) ||
      !has_codec(sizes->operands[1]->type))
    return NULL;
  node *inputs[4] = {fitted_operand(g, sizes, 0), fitted_operand(g, sizes, 1)};
  hlo_type types[] = {inputs[0]->type, inputs[1]->type};
  size_t count = 2;
  quantized_side quantized;
  bool is_quantized = find_quantized(g, op, 1, inputs, &count, &quantized) ||
                      find_quantized(g, op, 0, inputs, &count, &quantized);
  bool is_narrowed = false;
  for (int i = 0; i < 2; i++) {
    if (is_quantized && i == !quantized.is_left) continue;
    node *stored = as_stored(g, inputs[i], &(dimension_split){0});
    if (stored->type != types[i] && is_large(stored))
      inputs[i] = stored, types[i] = stored->type, is_narrowed = true;
  }
  if (!is_quantized && !is_narrowed) return NULL;
  for (int i = 0; i < 2; i++) inputs[i] = array_in_memory(g, inputs[i]);
  return graph_add(g, &(node){.kind = NODE_KERNEL,
                              .type = op->shape->type,
                              .op = op,
                              .number = is_quantized ? OWN_OPERANDS : 0,
                              .data = prepare_coded_dot(g->kept, g->isa, op, types[0], types[1],
                                                        is_quantized ? &quantized : NULL),
                              .inputs = inputs,
                              .input_count = count,
                              .dims = sizes->dims,
                              .rank = sizes->rank});
}
