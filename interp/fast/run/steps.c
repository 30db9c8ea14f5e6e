/* The loop that runs steps; control flow; and the steps on small arrays, which have no set-up. */
#include "interp/fast/run/program.h"

static void release_dead(workspace *w, const step *s) {
  for (size_t i = 0; i < s->released.count; i++) cell_release(&w->cells[s->released.at[i]->slot]);
}

static void run_timed(workspace *w, const sequence *steps) {
  for (const step *s = steps->at; s < steps->at + steps->count; s++) {
    double start = clock_seconds();
    s->run(w, s);
    release_dead(w, s);
    w->times[s->index].seconds += clock_seconds() - start;
    w->times[s->index].calls++;
  }
}

void run_sequence(workspace *w, const sequence *steps) {
  if (!steps->count) return;
  if (w->times) {
    run_timed(w, steps);
    return;
  }
  for (const step *s = steps->at, *end = s + steps->count; s < end; s++) {
    s->run(w, s);
    if (s->released.count) release_dead(w, s);
  }
}

static void run_loop(workspace *w, const step *s) {
  const sequence *parts = s->detail;
  int64_t work = SMALL_ELEMENTS * (int64_t)(1 + parts[LOOP_TEST].count + parts[LOOP_BODY].count);
  for (bool is_first = true;; is_first = false) {
    run_sequence(w, &parts[LOOP_TEST]);
    if (!*place_address(w, s->in[0])) break;
    if (is_first) run_sequence(w, &parts[LOOP_HOISTED]);
    run_sequence(w, &parts[LOOP_BODY]);
    run_spend(w->kernels.run, work);
  }
  run_sequence(w, &parts[LOOP_EXIT]);
}

static void run_branch(workspace *w, const step *s) {
  const sequence *branches = s->detail;
  const node *index = s->node->inputs[0];
  int64_t value = scalar_load_index(index->type, array_address(w, index), 0);
  run_sequence(w, &branches[branch_taken(value, index->type, s->node->region_count)]);
}

void prepare_control(step *s) { s->run = s->node->kind == NODE_LOOP ? run_loop : run_branch; }

void run_tile_kernel(workspace *w, const step *s) {
  const tile_kernel *kernel = s->detail;
  kernel->run(kernel, array_allocate(w, s->node), place_address(w, s->in[0]),
              place_address(w, s->in[1]), place_address(w, s->in[2]), s->count);
}

/* The input as [outer, length, inner], reduced along its middle. */
typedef struct small_reduction {
  const tile_reducer *reducer;
  const tile_kernel *with_initial;
  int64_t outer, length, inner;
} small_reduction;

static void run_small_reduction(workspace *w, const step *s) {
  const small_reduction *r = s->detail;
  const char *in = place_address(w, s->in[0]), *initial = place_address(w, s->in[1]);
  char *out = array_allocate(w, s->node);
  int64_t size = s->in[0].element_size;
  if (r->inner == 1 && r->length && s->count) {
    r->reducer->rows(out, in, r->outer, r->length, r->length);
    r->with_initial->run(r->with_initial, out, out, initial, NULL, r->outer);
    return;
  }
  tile_fill(out, initial, (size_t)size, s->count);
  for (int64_t i = 0; r->length && s->count && i < r->outer; i++)
    r->reducer->columns(out + i * r->inner * size, in + i * r->length * r->inner * size, r->length,
                        r->inner, r->inner);
}

static const small_reduction *plan_small_reduction(graph *g, const node *n) {
  const node *input = n->inputs[0];
  int begin = (int)n->number;
  small_reduction *r = NEW(g->memory, small_reduction);
  *r =
      (small_reduction){.reducer = tile_reducer_for(g->isa, n->code, n->type),
                        .with_initial = tile_prepare_simple(g->memory, g->isa, n->code, n->type, 2),
                        .outer = terms_static_count(n->dims, begin),
                        .length = terms_static_count(input->dims + begin, input->rank - n->rank),
                        .inner = terms_static_count(n->dims + begin, n->rank - begin)};
  return r;
}

void prepare_small(graph *g, step *s) {
  const node *n = s->node;
  unsigned scalars = 0;
  for (size_t i = 0; i < COUNT_OF(s->in); i++) {
    s->in[i] = place_of(g, n->inputs[i < n->input_count ? i : 0]);
    if (i < n->input_count && n->rank && array_is_splat(n->inputs[i])) scalars |= 1u << i;
  }
  s->count = terms_static_count(n->dims, n->rank);
  s->kind = "small";
  s->run = n->kind == NODE_REDUCE ? run_small_reduction : run_tile_kernel;
  if (n->kind == NODE_REDUCE)
    s->detail = plan_small_reduction(g, n);
  else
    s->detail = elementwise_kernel(g, n, scalars);
}
