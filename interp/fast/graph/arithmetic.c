/* Element-wise ops and reductions, in the forms that fusion works on. */
#include "interp/fast/graph/lower.h"

#include <string.h>

enum { MAX_LAZY_DEPTH = 48, MIN_COPIED_ROW = 256 };

const tile_kernel *elementwise_kernel(arena *memory, const kernel_isa *isa, const node *n,
                                      unsigned scalars) {
  if (n->code == OP_CONVERT) return tile_prepare_convert(memory, isa, n->inputs[0]->type, n->type);
  if (n->code != n->op->opcode) return tile_prepare_simple(memory, isa, n->code, n->type, scalars);
  return tile_prepare(memory, isa, n->op, scalars);
}

static bool is_small(node *const *dims, int rank) {
  int64_t count = terms_static_count(dims, rank);
  return count >= 0 && count <= SMALL_ELEMENTS;
}

static node *fold(graph *g, const node *n) {
  const void *known[3] = {0};
  for (size_t i = 0; i < n->input_count; i++) {
    node_kind kind = array_base(n->inputs[i])->kind;
    if (kind != NODE_CONSTANT && kind != NODE_IOTA) return NULL;
  }
  for (size_t i = 0; i < n->input_count; i++)
    if (!(known[i] = array_known_elements(g, n->inputs[i]))) return NULL;
  int64_t count = terms_static_count(n->dims, n->rank);
  void *elements = arena_allocate(g->kept, (size_t)count, type_size(n->type));
  const tile_kernel *kernel = elementwise_kernel(scratch(), g->isa, n, 0);
  kernel->run(kernel, elements, known[0], known[1], known[2], count);
  return array_constant(g, n->type, n->dims, n->rank, elements);
}

static bool repeats_elements(const node *array) {
  for (int d = 0; array->strides && d < array->rank; d++)
    if (term_is(array->strides[d], 0)) return true;
  return false;
}

static uint8_t lazy_depth_of(const node *n) {
  int deepest = 0;
  for (size_t i = 0; i < n->input_count; i++) {
    node *input = n->inputs[i], *base = array_base(input);
    bool is_free =
        base->kind == NODE_IOTA || base->kind == NODE_CONSTANT || repeats_elements(input);
    if (!is_free && !base->lazy_depth) return 0;
    if (base->lazy_depth > deepest) deepest = base->lazy_depth;
  }
  return (uint8_t)(deepest < MAX_LAZY_DEPTH ? deepest + 1 : 0);
}

/* A small node reads each input as one element or as a contiguous run. */
static void make_small(graph *g, node *n) {
  for (size_t i = 0; i < n->input_count; i++) {
    node *input = n->inputs[i];
    if (array_base(input)->kind == NODE_IOTA && !array_known_elements(g, input)) return;
  }
  n->is_small = true;
  for (size_t i = 0; i < n->input_count; i++) {
    node *input = array_in_memory(g, n->inputs[i]);
    n->inputs[i] = array_is_splat(input) ? input : array_dense(g, input);
  }
}

node *array_of_term(graph *g, const hlo_op *origin, hlo_type type, node *size) {
  return graph_add(
      g,
      &(node){
          .kind = NODE_FROM_TERM, .type = type, .op = origin, .inputs = &size, .input_count = 1});
}

static bool holds_any_size(hlo_type type) { return type == HLO_S32 || type == HLO_S64; }

/* Keeps arithmetic on sizes as terms where it cannot wrap, so that equal sizes are recognized. */
static node *size_arithmetic(graph *g, const node *n) {
  if (n->rank || !holds_any_size(n->type) || (n->code != OP_CONVERT && n->code != OP_MULTIPLY))
    return NULL;
  node *product = g->one;
  for (size_t i = 0; i < n->input_count; i++) {
    node *input = n->inputs[i];
    int64_t value;
    if (input->kind == NODE_FROM_TERM)
      product = term_product(g, product, input->inputs[0]);
    else if (n->code == OP_MULTIPLY && array_known_index(g, input, &value) && value > 0)
      product = term_product(g, product, term_constant(g, value));
    else
      return NULL;
  }
  return product->bound <= MAX_DYNAMIC_BOUND ? array_of_term(g, n->op, n->type, product) : NULL;
}

static node *add_elementwise(graph *g, node *n) {
  const node *first = n->inputs[0];
  if ((n->code == OP_REAL || n->code == OP_IMAG) && first->kind == NODE_ELEMENTWISE &&
      first->code == OP_COMPLEX)
    return first->inputs[n->code == OP_IMAG];
  if (is_small(n->dims, n->rank)) {
    node *simpler = fold(g, n);
    if (simpler || (simpler = size_arithmetic(g, n))) return simpler;
    make_small(g, n);
  }
  if (!n->is_small) n->lazy_depth = lazy_depth_of(n);
  return graph_add(g, n);
}

/* Whether the array is a large transposed view of elements that are all distinct. If so, `order`
 * lists its dimensions as they lie in memory. */
static bool is_transposed(const node *array, int64_t *order) {
  if (array_is_dense(array) || is_small(array->dims, array->rank) ||
      array->inputs[0]->kind == NODE_IOTA)
    return false;
  bool is_reordered = false;
  for (int d = 0; d < array->rank; d++) {
    int64_t stride = array->strides[d]->bound;
    if (stride <= 0 || stride == INT64_MAX) return false;
    int at = d;
    for (; at > 0 && array->strides[order[at - 1]]->bound < stride; at--) order[at] = order[at - 1];
    order[at] = d;
    is_reordered |= at != d;
  }
  return is_reordered;
}

static node *untransposed(graph *g, node *array, const int64_t *order) {
  int64_t inverse[MAX_RANK] = {0};
  for (int d = 0; d < array->rank; d++) inverse[order[d]] = d;
  return array_transpose(g, array, inverse);
}

/* If the inputs are transposed alike, or are broadcasts, computes in the order of their memory.
 * Otherwise a copy in blocks is quicker than tiles that take one element from each of many lines.
 */
static node *add_in_memory_order(graph *g, node *n) {
  int64_t orders[3][MAX_RANK], *common = NULL;
  bool transposed[3], agree = true;
  for (size_t i = 0; i < n->input_count; i++) {
    transposed[i] = is_transposed(n->inputs[i], orders[i]);
    if (transposed[i] && !common) common = orders[i];
    agree &= transposed[i] ? !memcmp(common, orders[i], (size_t)n->rank * sizeof *common)
                           : repeats_elements(n->inputs[i]);
  }
  if (common && agree) {
    for (size_t i = 0; i < n->input_count; i++)
      n->inputs[i] = array_transpose(g, n->inputs[i], common);
    n->dims = n->inputs[0]->dims;
    return untransposed(g, add_elementwise(g, n), common);
  }
  for (size_t i = 0; i < n->input_count; i++)
    if (transposed[i] && orders[i][n->rank - 1] != n->rank - 1 &&
        !array_base(n->inputs[i])->lazy_depth && n->dims[n->rank - 1]->bound >= MIN_COPIED_ROW)
      n->inputs[i] = array_dense(g, n->inputs[i]);
  return add_elementwise(g, n);
}

node *array_elementwise(graph *g, const node *pattern) {
  node *simpler = simpler_elementwise(g, pattern);
  if (simpler) return simpler;
  strided views[3];
  for (size_t i = 0; i < pattern->input_count; i++) strided_of(g, pattern->inputs[i], &views[i]);
  const node *first = pattern->inputs[0];
  int64_t places[MAX_RANK];
  int rank = 0;
  for (int d = 0; d < first->rank; d++) {
    bool varies = false;
    for (size_t i = 0; i < pattern->input_count; i++) varies |= !term_is(views[i].strides[d], 0);
    if (!varies) continue;
    for (size_t i = 0; i < pattern->input_count; i++) {
      views[i].dims[rank] = views[i].dims[d];
      views[i].strides[rank] = views[i].strides[d];
    }
    places[rank++] = d;
  }
  node *inputs[3];
  for (size_t i = 0; i < pattern->input_count; i++) {
    views[i].rank = rank;
    inputs[i] = rank == first->rank ? pattern->inputs[i] : strided_finish(g, &views[i]);
  }
  node made = *pattern;
  made.kind = NODE_ELEMENTWISE;
  made.inputs = inputs;
  made.dims = views[0].dims;
  made.rank = rank;
  node *result = add_in_memory_order(g, &made);
  return rank == first->rank ? result
                             : array_broadcast(g, result, first->dims, first->rank, places);
}

node *array_convert(graph *g, const hlo_op *origin, node *array, hlo_type type) {
  if (array->type == type) return array;
  return array_elementwise(
      g,
      &(node){.type = type, .code = OP_CONVERT, .op = origin, .inputs = &array, .input_count = 1});
}

node *array_combine(graph *g, const hlo_op *op, node **inputs) {
  return array_elementwise(g, &(node){.type = op->shape->type,
                                      .code = op->opcode,
                                      .op = op,
                                      .inputs = inputs,
                                      .input_count = op->operand_count});
}

/* Cuts each dimension, or repeats it if it turns out to have size 1. */
static node *fit_to_tie(graph *g, node *array, resolution *sizes) {
  if (array->rank < sizes->rank) return array_broadcast(g, array, sizes->dims, sizes->rank, NULL);
  node *cut[MAX_RANK];
  for (int d = 0; d < array->rank; d++)
    cut[d] = term_is_at_most(sizes->dims[d], array->dims[d]) ? sizes->dims[d] : array->dims[d];
  array = array_cut(g, array, cut);
  if (terms_equal(cut, sizes->dims, array->rank)) return array;
  strided view;
  strided_of(g, array, &view);
  for (int d = 0; d < view.rank; d++) {
    if (view.dims[d] != sizes->dims[d]) view.strides[d] = term_repeat(g, cut[d], view.strides[d]);
    view.dims[d] = sizes->dims[d];
  }
  return strided_finish(g, &view);
}

static void check_range(graph *g, const hlo_op *op, node *const *operands) {
  node *inputs[3];
  for (int i = 0; i < 3; i++) {
    inputs[i] = array_in_memory(g, operands[i]);
    if (!array_is_splat(inputs[i])) inputs[i] = array_dense(g, inputs[i]);
  }
  graph_add(g, &(node){.kind = NODE_CHECK_RANGE,
                       .op = op,
                       .inputs = inputs,
                       .input_count = 3,
                       .is_required = true});
}

node *graph_of_elementwise(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  if (op->opcode == OP_MAP) return NULL;
  if (op->opcode == OP_CONVERT) return array_convert(g, op, sizes->operands[0], op->shape->type);
  node *inputs[3];
  for (size_t i = 0; i < op->operand_count; i++)
    inputs[i] = fit_to_tie(g, sizes->operands[i], sizes);
  if (op->range_check) check_range(g, op, inputs);
  return array_combine(g, op, inputs);
}

node *reduce_run(graph *g, node *pattern, node *array, node *initial, int begin, int end) {
  node *dims[MAX_RANK];
  memcpy(dims, array->dims, (size_t)begin * sizeof *dims);
  memcpy(dims + begin, array->dims + end, (size_t)(array->rank - end) * sizeof *dims);
  node made = *pattern;
  made.is_small = is_small(array->dims, array->rank) && is_small(dims, array->rank - end + begin);
  made.inputs = (node *[]){made.is_small ? array_dense(g, array) : array, initial};
  made.number = begin;
  made.dims = dims;
  made.rank = array->rank - end + begin;
  return graph_add(g, &made);
}

/* The run of neighbouring reduced dimensions that holds the most elements. */
static void find_longest_run(const node *array, uint32_t reduced, int *begin, int *end) {
  double longest = -1, length = 1;
  for (int d = 0, start = 0; d < array->rank; d++) {
    if (!set_has(reduced, d)) {
      start = d + 1, length = 1;
      continue;
    }
    length *= (double)array->dims[d]->bound;
    bool ends = d + 1 == array->rank || !set_has(reduced, d + 1);
    if (ends && length >= longest) longest = length, *begin = start, *end = d + 1;
  }
}

/* Reduces one run of dimensions at a time; the longest first, which leaves the least to do. */
static node *reduce_runs(graph *g, node *pattern, node *array, node *initial, uint32_t reduced) {
  node *identity = array_scalar(g, array->type, reduction_identity(pattern->code, array->type));
  while (reduced) {
    int begin = 0, end = 0;
    find_longest_run(array, reduced, &begin, &end);
    reduced = (reduced & ((1u << begin) - 1)) | (uint32_t)((uint64_t)reduced >> end << begin);
    array = reduce_run(g, pattern, array, reduced ? identity : initial, begin, end);
  }
  return array;
}

static node *reduce_in_memory_order(graph *g, node *pattern, node *array, node *initial,
                                    uint32_t reduced) {
  int64_t order[MAX_RANK], kept_order[MAX_RANK] = {0};
  if (!is_transposed(array, order)) return reduce_runs(g, pattern, array, initial, reduced);
  uint32_t moved = 0;
  for (int d = 0, kept = 0; d < array->rank; d++)
    if (set_has(reduced, order[d]))
      moved |= 1u << d;
    else
      kept_order[kept++] = order[d] - __builtin_popcount(reduced & ((1u << order[d]) - 1));
  array = reduce_runs(g, pattern, array_transpose(g, array, order), initial, moved);
  return untransposed(g, array, kept_order);
}

static node *reduce_dimensions(graph *g, node *pattern, node *array, node *initial,
                               uint32_t reduced) {
  uint32_t last = 1u << (array->rank - 1);
  node *made = reduced & last ? combined_components(g, pattern, array)
                              : reduce_each_component(g, pattern, array, initial, reduced);
  if (!made) return reduce_in_memory_order(g, pattern, array, initial, reduced);
  if (!(reduced & last)) return made;
  if (reduced != last) return reduce_in_memory_order(g, pattern, made, initial, reduced - last);
  node *initials = array_broadcast(g, initial, made->dims, made->rank, NULL);
  return index_arithmetic(g, pattern->op, pattern->code, (node *[]){made, initials});
}

node *graph_of_reduce(graph *g, const hlo_op *op, node *const *operands) {
  const hlo_op *combiner = op->operand_count == 2 ? computation_as_binary_op(op->callees[0]) : NULL;
  if (!combiner || shape_is_tuple(op->shape)) return NULL;
  hlo_type type = op->shape->type, wide = tile_reducer_type(combiner->opcode, type);
  if (!tile_reducer_for(g->isa, combiner->opcode, wide)) return NULL;

  node *array = operands[0], *dims[MAX_RANK], *kept[MAX_RANK];
  uint32_t reduced = 0, listed = dimension_set(op->dimensions);
  int rank = 0, kept_rank = 0;
  for (int d = 0; d < array->rank; d++) {
    if (!set_has(listed, d)) kept[kept_rank++] = array->dims[d];
    if (term_is(array->dims[d], 1)) continue;
    reduced |= (uint32_t)set_has(listed, d) << rank;
    dims[rank++] = array->dims[d];
  }
  if (!reduced) {
    node *inputs[] = {array_broadcast(g, operands[1], kept, kept_rank, NULL),
                      array_reshape(g, array, kept, kept_rank)};
    return array_combine(g, combiner, inputs);
  }
  array = array_convert(g, op, array_reshape(g, array, dims, rank), wide);
  node *initial = array_in_memory(g, array_convert(g, op, operands[1], wide));
  node pattern = {
      .kind = NODE_REDUCE, .type = wide, .code = combiner->opcode, .op = op, .input_count = 2};
  array = array_convert(g, op, reduce_dimensions(g, &pattern, array, initial, reduced), type);
  return array_reshape(g, array, kept, kept_rank);
}

/* The operand with the result's sizes, where its own free dimensions begin at `first_free`. */
static node *spread_factor(graph *g, resolution *sizes, size_t index, int_list batch,
                           int_list contracting, int64_t *first_free) {
  node *array = fitted_operand(g, sizes, index);
  strided from, to;
  strided_of(g, array, &from);
  to = from;
  to.rank = sizes->rank;
  for (int d = 0; d < to.rank; d++) to.dims[d] = sizes->dims[d], to.strides[d] = g->zero;
  for (int d = 0; d < from.rank; d++) {
    int64_t place = int_list_find(batch, d);
    if (int_list_find(contracting, d) >= 0) continue;
    to.strides[place < 0 ? (*first_free)++ : place] = from.strides[d];
  }
  return strided_finish(g, &to);
}

node *graph_of_dot(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  const dot_attributes *dot = &op->dot;
  hlo_type type = op->shape->type;
  if ((type != HLO_F32 && type != HLO_F64) || op->operand_count != 2 ||
      is_small(sizes->dims, sizes->rank))
    return NULL;
  for (size_t i = 0; i < 2; i++) {
    int_list contracting = i ? dot->rhs_contracting : dot->lhs_contracting;
    if (sizes->operands[i]->type != type) return NULL;
    for (size_t j = 0; j < contracting.count; j++)
      if (sizes->operands[i]->dims[contracting.at[j]] != g->one) return NULL;
  }
  int64_t next = (int64_t)dot->lhs_batch.count;
  node *left = spread_factor(g, sizes, 0, dot->lhs_batch, dot->lhs_contracting, &next);
  node *right = spread_factor(g, sizes, 1, dot->rhs_batch, dot->rhs_contracting, &next);
  node *product = index_arithmetic(g, op, OP_MULTIPLY, (node *[]){left, right});
  /* A sum starts from +0. */
  return index_arithmetic(g, op, OP_ADD, (node *[]){product, filled_like(g, product, 0)});
}
