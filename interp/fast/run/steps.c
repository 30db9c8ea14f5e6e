/* The loop that runs steps, and control flow. */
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

/* Small steps count no work themselves. `count` is how many lie within the loop, at any depth. */
static void run_loop(workspace *w, const step *s) {
  const sequence *parts = s->detail;
  int64_t work = SMALL_ELEMENTS * (1 + s->count);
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
