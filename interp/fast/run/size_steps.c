/* The steps that compute sizes, offsets and strides, and that check them. */
#include "interp/fast/run/steps.h"

void run_sum(workspace *w, const step *s) {
  w->terms[s->target] =
      (int64_t)((uint64_t)w->terms[s->terms[0]] + (uint64_t)w->terms[s->terms[1]]);
}

void run_product(workspace *w, const step *s) {
  uint64_t product = (uint64_t)s->factor;
  for (size_t i = 0; i < s->term_count; i++) product *= (uint64_t)w->terms[s->terms[i]];
  w->terms[s->target] = (int64_t)product;
}

void run_repeat(workspace *w, const step *s) {
  w->terms[s->target] = w->terms[s->terms[0]] == 1 ? 0 : w->terms[s->terms[1]];
}

static int64_t load_index(hlo_type type, const void *element) {
  if (type == HLO_S32) return *(const int32_t *)element;
  return type == HLO_S64 ? *(const int64_t *)element : scalar_load_index(type, element, 0);
}

void run_clamp(workspace *w, const step *s) {
  int64_t value = load_index(s->in->type, array_address(w, s->in)), limit = w->terms[s->terms[0]];
  if (value > limit) value = limit;
  w->terms[s->target] = value < 0 ? 0 : value;
}

void run_outside(workspace *w, const step *s) {
  int64_t value = load_index(s->in->type, array_address(w, s->in));
  w->terms[s->target] = value < 0 || value > w->terms[s->terms[0]];
}

void run_from_term(workspace *w, const step *s) {
  int64_t value = w->terms[s->terms[0]];
  void *out = array_allocate(w, s->out);
  if (s->out->type == HLO_S32)
    *(int32_t *)out = (int32_t)value;
  else
    *(int64_t *)out = value;
}

void run_function(workspace *w, const step *s) {
  int64_t in[4] = {0};
  for (size_t i = 0; i < s->term_count; i++) in[i] = w->terms[s->terms[i]];
  w->terms[s->target] = size_compute(s->function, in);
}

void run_check_sizes(workspace *w, const step *s) {
  int64_t a = w->terms[s->terms[0]], b = w->terms[s->terms[1]];
  if (!size_relation_holds(s->requirement->relation, a, b))
    size_requirement_fail(s->op, s->requirement, a, b);
}

void run_check_range(workspace *w, const step *s) {
  const array_ref *values = &s->in[1];
  int64_t count = terms_count(w, values->dims, values->rank), in[3];
  const char *at[3];
  for (int i = 0; i < 3; i++) at[i] = array_address(w, &s->in[i]);
  bool is_splat = s->in[0].is_splat && s->in[1].is_splat && s->in[2].is_splat;
  for (int64_t left = is_splat && count ? 1 : count; left > 0; left--) {
    for (int i = 0; i < 3; i++) {
      in[i] = load_index(values->type, at[i]);
      at[i] += s->in[i].is_splat ? 0 : s->in[i].element_size;
    }
    if (in[1] < in[0] || in[1] > in[2]) range_check_apply(s->op, in[0], in[1], in[2]);
  }
}

void run_move_term(workspace *w, const step *s) { w->terms[s->target] = w->terms[s->terms[0]]; }
