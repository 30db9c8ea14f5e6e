/* Sizes as terms. shape_resolve stays the only definition: this file asks it which sizes can vary,
 * and only adds where a size is simply an operand's, so that equal sizes stay the same term. */
#include "interp/fast/graph/lower.h"

bool array_is_full(const node *array, const hlo_shape *declared) {
  for (int d = 0; d < array->rank; d++)
    if (!term_is(array->dims[d], declared->dims[d])) return false;
  return true;
}

bool op_takes_sizes(const hlo_op *op) {
  return op->opcode == OP_SET_DIMENSION_SIZE || op->opcode == OP_DYNAMIC_RESHAPE;
}

/* A shorter convolution kernel gives a longer result, which may then pass its bound. */
static bool is_kernel_window(const hlo_op *op, size_t operand, int d) {
  return op->opcode == OP_CONVOLUTION && operand == 1 &&
         int_list_find(op->labels->kernel_spatial, d) >= 0;
}

node *resolver_of(graph *g, const hlo_op *op, node *const *operands) {
  node_vector inputs = {0};
  bool may_pass_bound = op_takes_sizes(op);
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < operands[i]->rank; d++) {
      node *size = operands[i]->dims[d];
      PUSH(scratch(), inputs, size);
      may_pass_bound |= is_kernel_window(op, i, d) && !term_is(size, operand_shape(op, i)->dims[d]);
    }
  for (size_t i = 1; op_takes_sizes(op) && i < op->operand_count; i++) {
    node *size = array_in_memory(g, operands[i]);
    PUSH(scratch(), inputs, size);
  }
  return graph_add(g, &(node){.kind = NODE_RESOLVE,
                              .op = op,
                              .inputs = inputs.at,
                              .input_count = inputs.count,
                              .is_required = g->strict || may_pass_bound});
}

/* The one term among dimensions that tie. */
typedef struct tie {
  const resolution *sizes;
  node *term;
  bool is_mixed;
} tie;

static void tie_with(tie *t, size_t operand, int64_t d) {
  node *term = t->sizes->operands[operand]->dims[d];
  const hlo_shape *declared = operand_shape(t->sizes->op, operand);
  /* Element-wise ops repeat a size of 1 up to one that is declared `<=`, even at its bound. */
  bool can_grow_others = op_row(t->sizes->op)->flags & ELEMENTWISE && dim_is_dynamic(declared, d);
  if (term_is(term, declared->dims[d]) && !can_grow_others) return;
  t->is_mixed |= t->term && t->term != term;
  t->term = term;
}

/* The dimension that is the `index`th of those not in `skipped`. */
static int64_t nth_other(uint32_t skipped, int64_t index) {
  int64_t d = 0;
  while (set_has(skipped, d) || index-- > 0) d++;
  return d;
}

static void tie_dot(tie *t, const hlo_op *op, int64_t d) {
  const dot_attributes *dot = &op->dot;
  int64_t batch = (int64_t)dot->lhs_batch.count;
  int64_t left = operand_shape(op, 0)->rank - (int64_t)dot->lhs_contracting.count;
  if (d < batch) {
    tie_with(t, 0, dot->lhs_batch.at[d]);
    tie_with(t, 1, dot->rhs_batch.at[d]);
  } else if (d < left) {
    uint32_t taken = dimension_set(dot->lhs_batch) | dimension_set(dot->lhs_contracting);
    tie_with(t, 0, nth_other(taken, d - batch));
  } else {
    uint32_t taken = dimension_set(dot->rhs_batch) | dimension_set(dot->rhs_contracting);
    tie_with(t, 1, nth_other(taken, d - left));
  }
}

static void tie_gather(tie *t, const indexing_attributes *indexing, int64_t d) {
  uint32_t window = dimension_set(indexing->window_dims);
  if (set_has(window, d) || indexing->index_batching.count) return;
  int64_t index = d - __builtin_popcount(window & ((1u << d) - 1));
  tie_with(t, 1, index + (index >= indexing->index_vector_dim));
}

static void tie_first(tie *t, size_t count, int64_t d) {
  for (size_t i = 0; i < count; i++)
    if (t->sizes->operands[i]->rank) tie_with(t, i, d);
}

/* Whether operand 0 alone gives the result this dimension. */
static bool passes_through(const resolution *sizes, int64_t d) {
  const hlo_op *op = sizes->op;
  int64_t bound = operand_shape(op, 0)->dims[d];
  switch (op->opcode) {
  case OP_SLICE:
    return op->shape->dims[d] > 1 && op->slice.at[d].start == 0 && op->slice.at[d].stride == 1 &&
           sizes->operands[0]->dims[d]->bound <= op->slice.at[d].limit;
  case OP_DYNAMIC_SLICE: return bound > 1 && op->shape->dims[d] == bound;
  case OP_DYNAMIC_UPDATE_SLICE:
    return operand_shape(op, 1)->dims[d] != bound || (term_is(sizes->operands[1]->dims[d], bound) &&
                                                      !dim_is_dynamic(operand_shape(op, 1), d));
  case OP_PAD:
    return !op->padding.at[d].low && !op->padding.at[d].high && !op->padding.at[d].interior;
  case OP_REDUCE_WINDOW: {
    const window_dimension *w = &op->window.at[d];
    return op->operand_count == 2 && w->stride == 1 && w->base_dilation == 1 &&
           w->padding_low + w->padding_high == (w->size - 1) * w->window_dilation;
  }
  case OP_SCATTER: return op->operand_count == 3 && !op->indexing.operand_batching.count;
  case OP_TOPK: return d < sizes->rank - 1;
  default: return op->opcode == OP_SELECT_AND_SCATTER;
  }
}

/* The operands' term that the result has in dimension `d`, or NULL. */
static node *inherited(const resolution *sizes, int64_t d) {
  const hlo_op *op = sizes->op;
  tie t = {.sizes = sizes};
  switch (op->opcode) {
  case OP_DOT: tie_dot(&t, op, d); break;
  case OP_GATHER: tie_gather(&t, &op->indexing, d); break;
  case OP_SORT: tie_first(&t, op->operand_count, d); break;
  case OP_REDUCE:
    tie_first(&t, op->operand_count / 2, nth_other(dimension_set(op->dimensions), d));
    break;
  case OP_CONCATENATE:
    if (d != op->dimensions.at[0]) tie_first(&t, op->operand_count, d);
    break;
  case OP_CONVOLUTION:
    if (d == op->labels->output_batch && op->batch_group_count == 1)
      tie_with(&t, 0, op->labels->input_batch);
    break;
  default:
    if (op_row(op)->flags & ELEMENTWISE)
      tie_first(&t, op->operand_count, d);
    else if (d < sizes->operands[0]->rank && passes_through(sizes, d))
      tie_with(&t, 0, d);
  }
  return t.is_mixed ? NULL : t.term;
}

/* But for a kernel's window, sizes grow with the operands', so one that is at its bound when they
 * are least is fixed. */
static void resolve_least(resolution *out, hlo_shape *result) {
  const hlo_op *op = out->op;
  hlo_shape *smallest = NEW_ARRAY(scratch(), hlo_shape, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) {
    const hlo_shape *declared = operand_shape(op, i);
    smallest[i] = (hlo_shape){.type = declared->type, .rank = declared->rank};
    for (int d = 0; d < declared->rank; d++)
      if (term_is(out->operands[i]->dims[d], declared->dims[d]) || is_kernel_window(op, i, d))
        smallest[i].dims[d] = declared->dims[d];
  }
  shape_resolve(op, false, smallest, NULL, result);
  out->smallest = smallest;
}

void resolve_sizes(graph *g, const hlo_op *op, node *const *operands, resolution *out) {
  const hlo_shape *declared = first_result(op);
  out->op = op;
  out->operands = operands;
  out->rank = declared->rank;
  out->resolver = NULL;
  bounds_as_terms(g, declared, out->dims);
  bool is_full = true;
  for (size_t i = 0; i < op->operand_count; i++)
    is_full &= array_is_full(operands[i], operand_shape(op, i));
  if (is_full) return;

  out->resolver = resolver_of(g, op, operands);
  hlo_shape smallest;
  resolve_least(out, &smallest);
  for (int d = 0; d < out->rank; d++) {
    if (smallest.dims[d] == declared->dims[d]) continue;
    node *term = inherited(out, d);
    out->dims[d] = term ? term : term_output(g, out->resolver, (size_t)d, declared->dims[d]);
  }
}

static bool is_read_at_bound(const resolution *sizes, size_t operand, int d) {
  int64_t bound = operand_shape(sizes->op, operand)->dims[d];
  if (is_kernel_window(sizes->op, operand, d))
    return term_is(sizes->operands[operand]->dims[d], bound);
  return !sizes->resolver || sizes->smallest[operand].dims[d] == bound;
}

void resolve_operand(graph *g, const resolution *sizes, size_t operand, node **dims) {
  const hlo_shape *declared = operand_shape(sizes->op, operand);
  size_t first = (size_t)sizes->rank;
  for (size_t i = 0; i < operand; i++) first += (size_t)sizes->operands[i]->rank;
  for (int d = 0; d < declared->rank; d++)
    dims[d] = is_read_at_bound(sizes, operand, d)
                  ? term_constant(g, declared->dims[d])
                  : term_output(g, sizes->resolver, first + (size_t)d, declared->dims[d]);
}
