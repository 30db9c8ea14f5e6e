/* An op's size rule, folded into terms and checks. */
#include "interp/fast/graph/lower.h"

bool array_is_full(const node *array, const hlo_shape *declared) {
  for (int d = 0; d < array->rank; d++)
    if (!term_is(array->dims[d], declared->dims[d])) return false;
  return true;
}

typedef struct site {
  graph *g;
  node *const *operands;
} site;

static node *operand_term(const site *at, size_t operand, int dimension) {
  node *array = at->operands[operand];
  if (dimension != OPERAND_VALUE) return array->dims[dimension];
  return term_clamp(at->g, array, term_constant(at->g, INT64_MAX));
}

static known_size know_term(const void *context, size_t operand, int dimension) {
  const node *term = operand_term(context, operand, dimension);
  return (known_size){term_is_constant(term) ? term->number : 0, term->bound, term, false};
}

static node *fold_term(const site *at, const size_term *term, node *const *folded) {
  node *in[COUNT_OF(term->in)] = {0};
  for (size_t i = 0; i < COUNT_OF(in) && term->in[i]; i++) in[i] = folded[term->in[i]->index];
  switch (term->kind) {
  case SIZE_CONSTANT: return term_constant(at->g, term->least);
  case SIZE_DIMENSION:
  case SIZE_OPERAND: return operand_term(at, term->operand, term->dimension);
  case SIZE_ADD: return term_sum(at->g, in[0], in[1]);
  case SIZE_SUBTRACT: return term_difference(at->g, in[0], in[1]);
  case SIZE_MULTIPLY: return term_product(at->g, in[0], in[1]);
  default: return term_function(at->g, term->kind, in, term->most);
  }
}

void graph_require(graph *g, const hlo_op *op, const size_requirement *requirement, node *a,
                   node *b) {
  node *sizes[] = {a, b};
  if (a == b) return;
  graph_add(g, &(node){.kind = NODE_CHECK_SIZES,
                       .op = op,
                       .number = requirement->relation,
                       .data = arena_copy(g->kept, requirement, 1, sizeof *requirement),
                       .inputs = sizes,
                       .input_count = 2,
                       .is_required = true});
}

void resolve_sizes(graph *g, const hlo_op *op, node *const *operands, resolution *out) {
  *out = (resolution){.op = op, .operands = operands, .rank = sized_result(op)->rank};
  bool is_full = !op_takes_sizes(op);
  for (size_t i = 0; i < op->operand_count; i++)
    is_full &= array_is_full(operands[i], operand_shape(op, i));
  if (is_full) {
    bounds_as_terms(g, sized_result(op), out->dims);
    return;
  }
  site at = {g, operands};
  const size_rule *rule = out->rule = size_rule_of(
      op, &(size_question){know_term, &at, g->strict ? SIZES_STRICT : SIZES_CUT, false});
  node **folded = out->terms = NEW_ARRAY(scratch(), node *, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    folded[i] = fold_term(&at, rule->terms.at[i], folded);
  for (size_t i = 0; i < rule->requirements.count; i++) {
    const size_requirement *needed = &rule->requirements.at[i];
    graph_require(g, op, needed, folded[needed->a->index], folded[needed->b->index]);
  }
  for (int d = 0; d < out->rank; d++) out->dims[d] = folded[rule->result[d]->index];
}

node *fitted_operand(graph *g, const resolution *sizes, size_t operand) {
  node *array = sizes->operands[operand], *dims[MAX_RANK];
  if (!sizes->rule) return array;
  for (int d = 0; d < array->rank; d++)
    dims[d] = sizes->terms[sizes->rule->reads[operand][d].term->index];
  return array_resize(g, array, dims);
}
