/* Which run-time sizes are the same. This never works a size out: where an op's rule does not
 * simply hand one on, the size is new, and is asked of the op when needed. */
#include "builder/transforms/graph.h"

static run_size *size_at(graph *g, const hlo_op *array, int64_t d) {
  run_size **sizes = facts_of(g, array)->sizes;
  return sizes ? sizes[d] : NULL;
}

/* Whether `part` has gone into the tie `size`, so that tying them again changes nothing. */
static bool is_tied_in(const run_size *size, const run_size *part, int levels) {
  return size == part || (levels && size->tied[0] &&
                          (is_tied_in(size->tied[0], part, levels - 1) ||
                           is_tied_in(size->tied[1], part, levels - 1)));
}

static run_size *tie_of(graph *g, run_size *a, run_size *b) {
  enum { LEVELS = 4 };
  if (is_tied_in(a, b, LEVELS)) return a;
  if (is_tied_in(b, a, LEVELS)) return b;
  run_size *pair[] = {a, b}, *tie = map_get(&g->ties, (run_size *[]){b, a}, sizeof pair);
  if (tie) return tie;
  void **slot = map_slot(&g->ties, pair, sizeof pair);
  if (!*slot) *slot = arena_copy(scratch(), &(run_size){.tied = {a, b}}, 1, sizeof(run_size));
  return *slot;
}

static run_size *size_given_by(graph *g, const hlo_op *size) {
  op_facts *facts = facts_of(g, size);
  if (!facts->as_size) facts->as_size = NEW(scratch(), run_size);
  return facts->as_size;
}

typedef struct site {
  graph *g;
  const hlo_op *op;
} site;

static run_size *operand_size(const site *at, size_t operand, int dimension) {
  const hlo_op *x = at->op->operands[operand];
  return dimension == OPERAND_VALUE ? size_given_by(at->g, x) : size_at(at->g, x, dimension);
}

static known_size know_run_size(const void *context, size_t operand, int dimension) {
  const site *at = context;
  run_size *size = operand_size(at, operand, dimension);
  if (size) return (known_size){0, INT64_MAX, size, false};
  int64_t bound = operand_shape(at->op, operand)->dims[dimension];
  return (known_size){.least = bound, .most = bound};
}

/* The size that a term hands on, or NULL if it makes a new one. */
static run_size *fold_term(const site *at, const size_term *term, run_size *const *folded) {
  run_size *a = term->in[0] ? folded[term->in[0]->index] : NULL;
  run_size *b = term->in[1] ? folded[term->in[1]->index] : NULL;
  switch (term->kind) {
  case SIZE_DIMENSION:
  case SIZE_OPERAND: return operand_size(at, term->operand, term->dimension);
  case SIZE_WITHIN: return a;
  case SIZE_REPEAT: return a && b ? tie_of(at->g, a, b) : NULL;
  default: return NULL;
  }
}

static void inherit_sizes(graph *g, const hlo_op *op, run_size **sizes) {
  bool hands_on = op->opcode == OP_COPY || (op_target(op) == TARGET_STOP_GRADIENT &&
                                            shape_compatible(operand_shape(op, 0), op->shape));
  for (int d = 0; hands_on && d < op->shape->rank; d++) sizes[d] = size_at(g, op->operands[0], d);
  if (!op_has_size_rule(op)) return;
  site at = {g, op};
  const size_rule *rule = size_rule_of(op, &(size_question){.know = know_run_size, .context = &at});
  run_size **folded = NEW_ARRAY(scratch(), run_size *, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    folded[i] = fold_term(&at, rule->terms.at[i], folded);
  for (int d = 0; d < op->shape->rank; d++)
    if (dim_is_dynamic(op->shape, d)) sizes[d] = folded[rule->result[d]->index];
}

void study_sizes(graph *g, hlo_op *op, op_facts *facts) {
  if (op->opcode == OP_GET_DIMENSION_SIZE)
    facts->as_size = size_at(g, op->operands[0], op->dimensions.at[0]);
  if (!shape_is_array(op->shape) || !op->shape->dynamic) return;
  facts->sizes = NEW_ARRAY(scratch(), run_size *, (size_t)op->shape->rank);
  inherit_sizes(g, op, facts->sizes);
  for (int d = 0; d < op->shape->rank; d++) {
    if (!dim_is_dynamic(op->shape, d)) continue;
    if (!facts->sizes[d]) facts->sizes[d] = NEW(scratch(), run_size);
    run_size *size = facts->sizes[d];
    /* A linear op never runs, so it cannot be asked for a size. */
    if (!size->array && !facts->is_linear) size->array = op, size->dimension = d;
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
