/* The steps that compute sizes, offsets and strides, and that check them. */
#include "interp/fast/run/program.h"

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

static void run_function(workspace *w, const step *s) {
  const node *n = s->node;
  int64_t in[4] = {0};
  for (size_t i = 0; i < n->input_count; i++) in[i] = term_value(w, n->inputs[i]);
  w->terms[n->slot] = size_compute((size_kind)n->number, in);
}

static void run_check_sizes(workspace *w, const step *s) {
  const node *n = s->node;
  int64_t a = term_value(w, n->inputs[0]), b = term_value(w, n->inputs[1]);
  if (!size_relation_holds((size_relation)n->number, a, b))
    size_requirement_fail(n->op, n->data, a, b);
}

/* Bit i of the step's count says that input i is one element. */
static void run_check_range(workspace *w, const step *s) {
  const node *values = s->node->inputs[1];
  int64_t count = terms_count(w, values->dims, values->rank), in[3];
  const char *at[3];
  for (int i = 0; i < 3; i++) at[i] = place_address(w, s->in[i]);
  for (int64_t left = s->count == 7 && count ? 1 : count; left > 0; left--) {
    for (int i = 0; i < 3; i++) {
      in[i] = load_index(values->type, at[i]);
      at[i] += s->count >> i & 1 ? 0 : s->in[i].element_size;
    }
    if (in[1] < in[0] || in[1] > in[2]) range_check_apply(s->node->op, in[0], in[1], in[2]);
  }
}

size_t terms_set_by(const node *n) {
  if (n->kind != NODE_ARGUMENTS && n->kind != NODE_REFERENCE) return node_is_term(n);
  size_t count = 0;
  for (size_t i = 0; i < n->output_count; i++) count += (size_t)n->outputs[i]->rank;
  return count;
}

void prepare_term(graph *g, step *s) {
  s->kind = "sizes";
  switch (s->node->kind) {
  case TERM_SUM: s->run = run_sum; break;
  case TERM_PRODUCT: s->run = run_product; break;
  case TERM_FUNCTION: s->run = run_function; break;
  case TERM_REPEAT: s->run = run_repeat; break;
  case TERM_CLAMP:
  case TERM_OUTSIDE:
    s->run = s->node->kind == TERM_CLAMP ? run_clamp : run_outside;
    s->in[0] = place_of(g, s->node->inputs[0]);
    break;
  case NODE_CHECK_SIZES: s->run = run_check_sizes; break;
  case NODE_CHECK_RANGE:
    s->run = run_check_range;
    for (int i = 0; i < 3; i++) {
      s->in[i] = place_of(g, s->node->inputs[i]);
      s->count |= array_is_splat(s->node->inputs[i]) << i;
    }
    break;
  default: s->run = run_from_term;
  }
}
