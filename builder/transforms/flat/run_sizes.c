/* Which run-time sizes are the same. This never works a size out: where an op's rule does not
 * simply hand one on, the size is new, and is asked of the op when needed. */
#include "builder/transforms/flat/sketch.h"

static run_size *size_at(sketch *sk, const hlo_op *array, int64_t d) {
  run_size **sizes = notes_of(sk, array)->sizes;
  return sizes ? sizes[d] : NULL;
}

/* Whether `part` has gone into the tie `size`, so that tying them again changes nothing. */
static bool is_tied_in(const run_size *size, const run_size *part, int levels) {
  return size == part || (levels && size->tied[0] &&
                          (is_tied_in(size->tied[0], part, levels - 1) ||
                           is_tied_in(size->tied[1], part, levels - 1)));
}

static run_size *tie_of(sketch *sk, run_size *a, run_size *b) {
  enum { LEVELS = 4 };
  if (is_tied_in(a, b, LEVELS)) return a;
  if (is_tied_in(b, a, LEVELS)) return b;
  run_size *pair[] = {a, b}, *tie = map_get(&sk->ties, (run_size *[]){b, a}, sizeof pair);
  if (tie) return tie;
  void **slot = map_slot(&sk->ties, pair, sizeof pair);
  if (!*slot) *slot = arena_copy(scratch(), &(run_size){.tied = {a, b}}, 1, sizeof(run_size));
  return *slot;
}

static run_size *size_given_by(sketch *sk, const hlo_op *size) {
  sketch_notes *notes = notes_of(sk, size);
  if (!notes->as_size) notes->as_size = NEW(scratch(), run_size);
  return notes->as_size;
}

typedef struct site {
  sketch *sk;
  const hlo_op *op;
} site;

static run_size *operand_size(const site *at, size_t operand, int dimension) {
  const hlo_op *x = at->op->operands[operand];
  return dimension == OPERAND_VALUE ? size_given_by(at->sk, x) : size_at(at->sk, x, dimension);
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
  case SIZE_REPEAT: return a && b ? tie_of(at->sk, a, b) : NULL;
  default: return NULL;
  }
}

static void inherit_sizes(sketch *sk, const hlo_op *op, run_size **sizes) {
  bool hands_on = op->opcode == OP_COPY || (op_target(op) == TARGET_STOP_GRADIENT &&
                                            shape_compatible(operand_shape(op, 0), op->shape));
  for (int d = 0; hands_on && d < op->shape->rank; d++) sizes[d] = size_at(sk, op->operands[0], d);
  if (!op_has_size_rule(op)) return;
  site at = {sk, op};
  const size_rule *rule = size_rule_of(op, &(size_question){.know = know_run_size, .context = &at});
  run_size **folded = NEW_ARRAY(scratch(), run_size *, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    folded[i] = fold_term(&at, rule->terms.at[i], folded);
  for (int d = 0; d < op->shape->rank; d++)
    if (dim_is_dynamic(op->shape, d)) sizes[d] = folded[rule->result[d]->index];
}

static void study_sizes(sketch *sk, hlo_op *op, sketch_notes *notes) {
  if (op->opcode == OP_GET_DIMENSION_SIZE)
    notes->as_size = size_at(sk, op->operands[0], op->dimensions.at[0]);
  if (!shape_is_array(op->shape) || !op->shape->dynamic) return;
  notes->sizes = NEW_ARRAY(scratch(), run_size *, (size_t)op->shape->rank);
  inherit_sizes(sk, op, notes->sizes);
  for (int d = 0; d < op->shape->rank; d++) {
    if (!dim_is_dynamic(op->shape, d)) continue;
    if (!notes->sizes[d]) notes->sizes[d] = NEW(scratch(), run_size);
    run_size *size = notes->sizes[d];
    /* A linear op never runs, so it cannot be asked for a size. */
    if (!size->array && !notes->is_linear) size->array = op, size->dimension = d;
  }
}

sketch_notes *notes_of(sketch *sk, const hlo_op *op) {
  while (sk->notes.count <= op->index) {
    hlo_op *next = op->parent->ops[sk->notes.count];
    sketch_notes *notes = NEW(scratch(), sketch_notes);
    PUSH(scratch(), sk->notes, notes);
    for (size_t i = 0; i < next->operand_count; i++)
      notes->is_linear |= sk->notes.at[next->operands[i]->index]->is_linear;
    study_sizes(sk, next, notes);
  }
  return sk->notes.at[op->index];
}

form form_of(sketch *sk, const hlo_op *array) {
  form result = {.shape = *array->shape};
  for (int d = 0; d < array->shape->rank; d++) result.sizes[d] = size_at(sk, array, d);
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

void form_append_merged(sketch *sk, form *to, const form *from, int first, int end) {
  if (end - first == 1) {
    form_append(to, from, first);
    return;
  }
  bool is_dynamic = from->shape.dynamic & first_dimensions(end) & ~first_dimensions(first);
  hlo_op *size = is_dynamic ? form_size(sk, from, first) : NULL;
  int64_t bound = 1;
  for (int d = first; d < end; d++) {
    bound *= from->shape.dims[d];
    if (size && d > first) size = hlo_mul(sk->builder, size, form_size(sk, from, d));
  }
  shape_append(&to->shape, bound, false);
  form_set(to, to->shape.rank - 1, bound, size ? run_size_of(sk, size) : NULL);
}

run_size *run_size_of(sketch *sk, hlo_op *size) {
  run_size *result = size_given_by(sk, size);
  if (!result->value) result->value = size;
  return result;
}

hlo_op *form_size(sketch *sk, const form *of, int64_t dimension) {
  run_size *size = of->sizes[dimension];
  if (!size) return s32_constant(sk->builder, of->shape.dims[dimension]);
  if (!size->value) {
    size->value = hlo_get_dimension_size(sk->builder, size->array, size->dimension);
    notes_of(sk, size->value)->as_size = size;
  }
  return size->value;
}

hlo_op *assume_sizes(sketch *sk, hlo_op *array, const hlo_op *like) {
  run_size **sizes = notes_of(sk, array)->sizes;
  for (int d = 0; sizes && d < array->shape->rank; d++)
    if (sizes[d] && size_at(sk, like, d)) sizes[d] = size_at(sk, like, d);
  return array;
}

bool same_sizes(sketch *sk, const hlo_op *a, const hlo_op *b) {
  for (int d = 0; d < a->shape->rank; d++)
    if (a->shape->dims[d] != b->shape->dims[d] || size_at(sk, a, d) != size_at(sk, b, d))
      return false;
  return true;
}
