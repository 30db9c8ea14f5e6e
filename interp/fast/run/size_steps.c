/* The steps that compute sizes, offsets and strides. */
#include "interp/fast/graph/lower.h"
#include "interp/fast/run/program.h"

#include <string.h>

static void run_sum(workspace *w, const step *s) {
  node *const *in = s->node->inputs;
  w->terms[s->node->slot] =
      (int64_t)((uint64_t)term_value(w, in[0]) + (uint64_t)term_value(w, in[1]));
}

static void run_product(workspace *w, const step *s) {
  const node *n = s->node;
  uint64_t product = (uint64_t)n->number;
  for (size_t i = 0; i < n->input_count; i++) product *= (uint64_t)term_value(w, n->inputs[i]);
  w->terms[n->slot] = (int64_t)product;
}

static void run_repeat(workspace *w, const step *s) {
  node *const *in = s->node->inputs;
  w->terms[s->node->slot] = term_value(w, in[0]) == 1 ? 0 : term_value(w, in[1]);
}

static int64_t load_index(hlo_type type, const void *element) {
  if (type == HLO_S32) return *(const int32_t *)element;
  return type == HLO_S64 ? *(const int64_t *)element : scalar_load_index(type, element, 0);
}

static void run_clamp(workspace *w, const step *s) {
  node *const *in = s->node->inputs;
  int64_t value = load_index(in[0]->type, place_address(w, s->in[0])), limit = term_value(w, in[1]);
  if (value > limit) value = limit;
  w->terms[s->node->slot] = value < 0 ? 0 : value;
}

static void run_outside(workspace *w, const step *s) {
  node *const *in = s->node->inputs;
  int64_t value = load_index(in[0]->type, place_address(w, s->in[0]));
  w->terms[s->node->slot] = value < 0 || value > term_value(w, in[1]);
}

static void run_from_term(workspace *w, const step *s) {
  int64_t value = term_value(w, s->node->inputs[0]);
  void *out = array_allocate(w, s->node);
  if (s->node->type == HLO_S32)
    *(int32_t *)out = (int32_t)value;
  else
    *(int64_t *)out = value;
}

/* A resolver's terms are the result's sizes, the fitted operands', whether those are valid, and
 * the inputs that they came from. */
static size_t resolved_count(const hlo_op *op) {
  size_t count = (size_t)first_result(op)->rank;
  for (size_t i = 0; i < op->operand_count; i++) count += (size_t)operand_shape(op, i)->rank;
  return count;
}

size_t terms_set_by(const node *n) {
  if (n->kind == NODE_RESOLVE) return resolved_count(n->op) + 1 + n->input_count;
  if (n->kind != NODE_ARGUMENTS && n->kind != NODE_REFERENCE) return node_is_term(n);
  size_t count = 0;
  for (size_t i = 0; i < n->output_count; i++) count += (size_t)n->outputs[i]->rank;
  return count;
}

const int64_t *fitted_sizes(const workspace *w, const node *resolver) {
  return w->terms + resolver->slot + first_result(resolver->op)->rank;
}

static void resolve(workspace *w, const hlo_op *op, const int64_t *inputs, int64_t *out) {
  hlo_shape *operands = workspace_temporary(w, op->operand_count * sizeof *operands), result;
  for (size_t i = 0; i < op->operand_count; i++) {
    const hlo_shape *declared = operand_shape(op, i);
    operands[i] = (hlo_shape){.type = declared->type, .rank = declared->rank};
    for (int d = 0; d < declared->rank; d++) operands[i].dims[d] = *inputs++;
  }
  shape_resolve(op, w->kernels.run->strict, operands, inputs, &result);
  for (int d = 0; d < result.rank; d++) *out++ = result.dims[d];
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < operands[i].rank; d++) *out++ = operands[i].dims[d];
  release_temporaries(w);
}

static void run_resolve(workspace *w, const step *s) {
  const node *n = s->node;
  int64_t *out = w->terms + n->slot, *is_valid = out + s->count, *inputs = is_valid + 1;
  for (size_t i = 0; i < n->input_count; i++) {
    const node *input = n->inputs[i];
    int64_t value = input->type == HLO_NO_TYPE ? term_value(w, input)
                                               : load_index(input->type, array_address(w, input));
    if (value != inputs[i]) *is_valid = false;
    inputs[i] = value;
  }
  if (!*is_valid) resolve(w, n->op, inputs, out);
  *is_valid = true;
}

void prepare_term(graph *g, step *s) {
  s->kind = "sizes";
  switch (s->node->kind) {
  case TERM_SUM: s->run = run_sum; break;
  case TERM_PRODUCT: s->run = run_product; break;
  case TERM_REPEAT: s->run = run_repeat; break;
  case TERM_CLAMP:
  case TERM_OUTSIDE:
    s->run = s->node->kind == TERM_CLAMP ? run_clamp : run_outside;
    s->in[0] = place_of(g, s->node->inputs[0]);
    break;
  case NODE_FROM_TERM: s->run = run_from_term; break;
  default: s->run = run_resolve; s->count = (int64_t)resolved_count(s->node->op);
  }
}
