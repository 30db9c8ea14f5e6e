/* Which run-time sizes are the same. This never works a size out: where an op does not simply hand
 * one on, the size is new, and is asked of the op when needed. */
#include "builder/transforms/graph.h"

static run_size *size_at(graph *g, const hlo_op *array, int64_t d) {
  run_size **sizes = facts_of(g, array)->sizes;
  return sizes ? sizes[d] : NULL;
}

static run_size *operand_size(graph *g, const hlo_op *op, size_t operand, int64_t d) {
  return size_at(g, op->operands[operand], d);
}

/* Whether `part` has gone into the tie `size`, so that tying them again changes nothing. */
static bool is_tied_in(const run_size *size, const run_size *part, int levels) {
  return size == part || (levels && size->tied[0] &&
                          (is_tied_in(size->tied[0], part, levels - 1) ||
                           is_tied_in(size->tied[1], part, levels - 1)));
}

static run_size *tie_of(graph *g, run_size *a, run_size *b) {
  enum { LEVELS = 4 };
  if (!b || (a && is_tied_in(a, b, LEVELS))) return a;
  if (!a || is_tied_in(b, a, LEVELS)) return b;
  run_size *pair[] = {a, b}, *tie = map_get(&g->ties, (run_size *[]){b, a}, sizeof pair);
  if (tie) return tie;
  void **slot = map_slot(&g->ties, pair, sizeof pair);
  if (!*slot) *slot = arena_copy(scratch(), &(run_size){.tied = {a, b}}, 1, sizeof(run_size));
  return *slot;
}

static run_size *tied_size(graph *g, const hlo_op *op, int d) {
  run_size *tie = NULL;
  for (size_t i = 0; i < op->operand_count; i++) tie = tie_of(g, tie, operand_size(g, op, i, d));
  return tie;
}

static run_size *size_given_by(graph *g, const hlo_op *size) {
  op_facts *facts = facts_of(g, size);
  if (!facts->as_size) facts->as_size = NEW(scratch(), run_size);
  return facts->as_size;
}

static int64_t nth_outside(uint32_t set, int64_t n) { return dimensions_in(~set).at[n]; }

static run_size *dot_size(graph *g, const hlo_op *op, int64_t d) {
  const dot_attributes *dot = &op->dot;
  if ((size_t)d < dot->lhs_batch.count) {
    run_size *left = operand_size(g, op, 0, dot->lhs_batch.at[d]);
    run_size *right = operand_size(g, op, 1, dot->rhs_batch.at[d]);
    return !left ? right : !right || left == right ? left : NULL;
  }
  d -= (int64_t)dot->lhs_batch.count;
  uint32_t used = dimension_set(dot->lhs_batch) | dimension_set(dot->lhs_contracting);
  int left_free = operand_shape(op, 0)->rank - __builtin_popcount(used);
  if (d < left_free) return operand_size(g, op, 0, nth_outside(used, d));
  used = dimension_set(dot->rhs_batch) | dimension_set(dot->rhs_contracting);
  return operand_size(g, op, 1, nth_outside(used, d - left_free));
}

static run_size *reshape_size(graph *g, const hlo_op *op, int d) {
  const hlo_shape *from = operand_shape(op, 0);
  int64_t before = 1, passed = 1;
  for (int i = 0; i < d; i++) before *= op->shape->dims[i];
  run_size *found = NULL;
  for (int i = 0; i < from->rank; passed *= from->dims[i++]) {
    if (from->dims[i] <= 1 && (dim_is_dynamic(from, i) || from->dims[i] == 0)) return NULL;
    if (passed == before && from->dims[i] == op->shape->dims[d]) found = operand_size(g, op, 0, i);
  }
  return found;
}

static run_size *gather_size(graph *g, const hlo_op *op, int d) {
  const indexing_attributes *map = &op->indexing;
  if (map->operand_batching.count) return NULL;
  int window = int_list_find(map->window_dims, d);
  if (window >= 0)
    return operand_size(g, op, 0, nth_outside(dimension_set(map->collapsed_dims), window));
  int position = __builtin_popcount(~dimension_set(map->window_dims) & first_dimensions(d));
  return operand_size(g, op, 1, position + (position >= map->index_vector_dim));
}

static run_size *common_size(graph *g, const hlo_op *op, int d) {
  for (size_t i = 1; i < op->operand_count; i++)
    if (operand_size(g, op, i, d) != operand_size(g, op, 0, d)) return NULL;
  return operand_size(g, op, 0, d);
}

/* Whether dimension d of the result is as long as that of the first operand. */
static bool keeps_size(const hlo_op *op, int d) {
  bool keeps_bound = op->operand_count && operand_shape(op, 0)->dims[d] == op->shape->dims[d];
  switch (op->opcode) {
  case OP_COPY:
  case OP_DYNAMIC_SLICE:
  case OP_REVERSE: return true;
  case OP_CUSTOM_CALL: return op_target(op) == TARGET_STOP_GRADIENT && keeps_bound;
  case OP_PAD: return keeps_bound && op->padding.at[d].interior == 0;
  case OP_REDUCE_WINDOW:
    return keeps_bound && op->window.at[d].stride == 1 && op->window.at[d].base_dilation == 1;
  case OP_SCATTER: return op->indexing.operand_batching.count == 0;
  case OP_SLICE: return keeps_bound;
  default: return false;
  }
}

static run_size *inherited_size(graph *g, const hlo_op *op, int d) {
  if (op_row(op)->flags & ELEMENTWISE) return tied_size(g, op, d);
  switch (op->opcode) {
  case OP_BROADCAST: return operand_size(g, op, 0, int_list_find(op->dimensions, d));
  case OP_CONCATENATE: return d == op->dimensions.at[0] ? NULL : common_size(g, op, d);
  case OP_CONVOLUTION:
    return d == op->labels->output_batch ? operand_size(g, op, 0, op->labels->input_batch) : NULL;
  case OP_DOT: return dot_size(g, op, d);
  case OP_DYNAMIC_RESHAPE: return size_given_by(g, op->operands[1 + d]);
  case OP_DYNAMIC_UPDATE_SLICE: {
    const hlo_shape *update = operand_shape(op, 1);
    return operand_size(g, op, dim_is_dynamic(update, d) && update->dims[d] == op->shape->dims[d],
                        d);
  }
  case OP_GATHER: return gather_size(g, op, d);
  case OP_REDUCE: return operand_size(g, op, 0, nth_outside(dimension_set(op->dimensions), d));
  case OP_RESHAPE: return reshape_size(g, op, d);
  case OP_SET_DIMENSION_SIZE:
    if (d == op->dimensions.at[0]) return size_given_by(g, op->operands[1]);
    return operand_size(g, op, 0, d);
  case OP_TRANSPOSE: return operand_size(g, op, 0, op->dimensions.at[d]);
  default: return keeps_size(op, d) ? operand_size(g, op, 0, d) : NULL;
  }
}

void study_sizes(graph *g, hlo_op *op, op_facts *facts) {
  if (op->opcode == OP_GET_DIMENSION_SIZE)
    facts->as_size = operand_size(g, op, 0, op->dimensions.at[0]);
  if (!shape_is_array(op->shape) || !op->shape->dynamic) return;
  facts->sizes = NEW_ARRAY(scratch(), run_size *, (size_t)op->shape->rank);
  for (int d = 0; d < op->shape->rank; d++) {
    if (!dim_is_dynamic(op->shape, d)) continue;
    run_size *size = inherited_size(g, op, d);
    if (!size) size = NEW(scratch(), run_size);
    /* A linear op never runs, so it cannot be asked for a size. */
    if (!size->array && !facts->is_linear) size->array = op, size->dimension = d;
    facts->sizes[d] = size;
  }
}

form form_of(graph *g, const hlo_op *array) {
  form result = {.shape = *array->shape};
  for (int d = 0; d < array->shape->rank; d++) result.sizes[d] = size_at(g, array, d);
  return result;
}

void form_set(form *target, int64_t dimension, int64_t bound, run_size *size) {
  shape_set_dim(&target->shape, dimension, bound, size != NULL);
  target->sizes[dimension] = size;
}

void form_append(form *to, const form *from, int64_t dimension) {
  shape_append(&to->shape, from->shape.dims[dimension], from->sizes[dimension] != NULL);
  to->sizes[to->shape.rank - 1] = from->sizes[dimension];
}

void form_append_merged(graph *g, form *to, const form *from, int first, int end) {
  if (end - first == 1) {
    form_append(to, from, first);
    return;
  }
  bool is_dynamic = from->shape.dynamic & first_dimensions(end) & ~first_dimensions(first);
  hlo_op *size = is_dynamic ? form_size(g, from, first) : NULL;
  int64_t bound = 1;
  for (int d = first; d < end; d++) {
    bound *= from->shape.dims[d];
    if (size && d > first) size = hlo_mul(g->builder, size, form_size(g, from, d));
  }
  shape_append(&to->shape, bound, false);
  form_set(to, to->shape.rank - 1, bound, size ? run_size_of(g, size) : NULL);
}

run_size *run_size_of(graph *g, hlo_op *size) {
  run_size *result = size_given_by(g, size);
  if (!result->value) result->value = size;
  return result;
}

hlo_op *form_size(graph *g, const form *of, int64_t dimension) {
  run_size *size = of->sizes[dimension];
  if (!size) return s32_constant(g->builder, of->shape.dims[dimension]);
  if (!size->value) {
    size->value = hlo_get_dimension_size(g->builder, size->array, size->dimension);
    facts_of(g, size->value)->as_size = size;
  }
  return size->value;
}

hlo_op *assume_sizes(graph *g, hlo_op *array, const hlo_op *like) {
  run_size **sizes = facts_of(g, array)->sizes;
  for (int d = 0; sizes && d < array->shape->rank; d++)
    if (sizes[d] && size_at(g, like, d)) sizes[d] = size_at(g, like, d);
  return array;
}

bool same_sizes(graph *g, const hlo_op *a, const hlo_op *b) {
  for (int d = 0; d < a->shape->rank; d++)
    if (a->shape->dims[d] != b->shape->dims[d] || size_at(g, a, d) != size_at(g, b, d))
      return false;
  return true;
}
