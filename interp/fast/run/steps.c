/* The loop that runs steps, and control flow. */
#include "interp/fast/run/steps.h"

#include "interp/fast/codegen/generator.h"

static step_function run_loop, run_branch, run_passage;

#define PLAIN_ENTRY(name, ...) [ROUTINE_##name] = run_##name,

static step_function *const routines[ROUTINE_COUNT] = {
    [STEP_SUM] = run_sum,
    [STEP_PRODUCT] = run_product,
    [STEP_FUNCTION] = run_function,
    [STEP_REPEAT] = run_repeat,
    [STEP_CLAMP] = run_clamp,
    [STEP_OUTSIDE] = run_outside,
    [STEP_MOVE_TERM] = run_move_term,
    [STEP_FROM_TERM] = run_from_term,
    [STEP_CHECK_SIZES] = run_check_sizes,
    [STEP_CHECK_RANGE] = run_check_range,
    [STEP_ASSERT] = run_assert,
    [STEP_COMPUTE] = run_tile_kernel,
    [STEP_SMALL_DOT] = run_tile_kernel,
    [STEP_SMALL_REDUCE] = run_small_reduce,
    [STEP_SMALL_COPY] = run_small_copy,
    [STEP_SMALL_GATHER] = run_small_gather,
    [STEP_SMALL_CONCATENATE] = run_small_concatenate,
    [STEP_COPY] = run_copy,
    [STEP_DETACH] = run_copy,
    [STEP_SHARE] = run_share,
    [STEP_CONCATENATE] = run_concatenate,
    [STEP_EXTEND] = run_extend,
    [STEP_PAD] = run_pad,
    [STEP_BEGIN_CONCATENATE] = run_concatenate,
    [STEP_BEGIN_PAD] = run_pad,
    [STEP_UPDATE] = run_update,
    [STEP_CONTIGUOUS_UPDATE] = run_contiguous_update,
    [STEP_CHAIN] = run_chain,
    [STEP_KERNEL] = run_kernel,
    [STEP_PACK] = run_pack,
    [STEP_REFERENCE] = run_reference,
    [STEP_BRANCH] = run_branch,
    [STEP_LOOP] = run_loop,
    [ROUTINE_KERNEL_IN_FRAME] = run_kernel_in_frame,
    [ROUTINE_PASSAGE] = run_passage,
    PLAIN_OPS(PLAIN_ENTRY)};

static void release_dead(workspace *w, const step *s) {
  for (size_t i = 0; i < s->released_count; i++) slot_release(&w->slots[s->released[i]]);
}

static void run_timed(workspace *w, const sequence *steps) {
  for (const step *s = steps->at; s < steps->at + steps->count; s++) {
    double start = clock_seconds();
    routines[s->routine](w, s);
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
    routines[s->routine](w, s);
    if (s->released_count) release_dead(w, s);
  }
}

static void run_passage(workspace *w, const step *s) {
  if (!passage_run(w, (const passage *)s->parts)) run_sequence(w, s->parts);
}

/* Small steps count no work themselves. */
static void run_loop(workspace *w, const step *s) {
  const sequence *parts = s->parts;
  int64_t work = SMALL_ELEMENTS * (1 + s->count);
  const generated_loop *generated = NULL;
  bool may_generate = w->generator && !w->times;
  for (bool is_first = true;; is_first = false) {
    run_sequence(w, &parts[LOOP_TEST]);
    if (!*array_address(w, s->in)) break;
    if (is_first) run_sequence(w, &parts[LOOP_HOISTED]);
    if (!generated && may_generate && (generated = generator_loop(w->generator, s)))
      parts = generated->parts;
    if (generated && generated->passes && passage_run(w, generated->passes)) break;
    run_sequence(w, &parts[LOOP_BODY]);
    run_spend(w->kernels.run, work);
  }
  run_sequence(w, &parts[LOOP_EXIT]);
}

static void run_branch(workspace *w, const step *s) {
  const sequence *branches = s->parts;
  const array_ref *index = s->in;
  int64_t value = scalar_load_index(index->type, array_address(w, index), 0);
  run_sequence(w, &branches[branch_taken(value, index->type, s->part_count)]);
}
