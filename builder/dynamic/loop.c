/* hlo_dynamic_while. Finding a loop's bounds builds its body many times, and each of those would do
 * the same for the loops within. So in such drafts, an inner loop that has been seen to grow is not
 * built: a stand-in has the shape that its history suggests. Only the last build is real, and it
 * shows whether the guesses held. */
#include "builder/dynamic/loop.h"

static loop_history *history_in(hlo_builder *builder, body_draft *around) {
  arena *memory = builder_workspace(builder);
  if (!around) return NEW(memory, loop_history);
  if (around->loops == around->history->inner.count)
    PUSH(memory, around->history->inner, NEW(memory, loop_history));
  return around->history->inner.at[around->loops++];
}

static leaves kept_leaves(const loop *job, const hlo_shape *shape) {
  leaves arrays = shape_leaves(shape);
  arrays.at =
      arena_copy(builder_workspace(job->builder), arrays.at, arrays.count, sizeof *arrays.at);
  return arrays;
}

/* A size that the trip count stopped gains as much from any start. Any other reaches the same
 * limit, or from above that gains what one trip adds. */
static void remember_growth(loop *job, const hlo_shape *shape) {
  leaves from = shape_leaves(job->initial->shape), to = shape_leaves(shape);
  leaves unstopped =
      job->most_trips == INT64_MAX ? to : shape_leaves(after_trip(job, shape, shape));
  leaves next = shape_leaves(with_trip(job, shape, body_for(job, shape).result));
  leaves limits = kept_leaves(job, shape), gains = kept_leaves(job, shape);
  FOR_EACH_DIMENSION (to, i, d) {
    int64_t growth = to.at[i].dims[d] - from.at[i].dims[d];
    bool is_counted = unstopped.at[i].dims[d] > to.at[i].dims[d];
    if (is_counted || growth <= 0) limits.at[i].dims[d] = 0;
    gains.at[i].dims[d] = is_counted ? growth : next.at[i].dims[d] - to.at[i].dims[d];
  }
  job->history->limits = limits;
  job->history->gains = gains;
}

/* NULL if the history is of another loop. */
static const hlo_shape *guessed_shape(const loop *job) {
  leaves arrays = shape_leaves(job->initial->shape), limits = job->history->limits;
  if (!limits.count || arrays.count != limits.count) return NULL;
  for (size_t i = 0; i < arrays.count; i++) {
    if (arrays.at[i].rank != limits.at[i].rank) return NULL;
    arrays.at[i].dynamic |= limits.at[i].dynamic;
  }
  FOR_EACH_DIMENSION (arrays, i, d)
    arrays.at[i].dims[d] =
        greater(limits.at[i].dims[d], arrays.at[i].dims[d] + job->history->gains.at[i].dims[d]);
  return shape_from(job, arrays);
}

static hlo_op *stand_in(const loop *job, body_draft *around, const hlo_shape *shape) {
  around->history->guesses++;
  return hlo_custom_call(job->builder, "stand_in", &job->initial, 1, shape, NULL);
}

static void stop_guessing(loop *job) {
  job->may_guess = false;
  job->last_body = (built_function){0};
}

static const hlo_shape *remembered_bounds(loop *job, const body_draft *around) {
  const hlo_shape *shape = find_bounds(job);
  job->history->limits.count = 0;
  if (around && !shape_equal(shape, job->initial->shape)) remember_growth(job, shape);
  body_for(job, shape);
  return shape;
}

/* Leaves the body built for them. A failure may be the fault of a guess. */
static const hlo_shape *bounds_of(loop *job, const body_draft *around) {
  size_t guesses = job->history->guesses;
  const hlo_shape *volatile shape = NULL;
  trap attempt;
  TRY (attempt) shape = remembered_bounds(job, around);
  hlo_error *error = trap_end(&attempt);
  if (!error) return shape;
  if (job->history->guesses == guesses || hlo_error_code(error) == HLO_OUT_OF_MEMORY)
    raise_error(error);
  hlo_error_free(error);
  stop_guessing(job);
  job->counters = (counter_ranges){0}; /* What a stand-in hides may have widened them. */
  return remembered_bounds(job, around);
}

static hlo_op *dynamic_while(loop *job) {
  checked_shape(job->builder, job->initial);
  body_draft *around = closure_of(job->builder) ? closure_of(job->builder)->draft : NULL;
  bool is_draft = around && around->may_guess;
  loop_history *history = job->history = history_in(job->builder, around);
  const hlo_shape *guess = is_draft ? guessed_shape(job) : NULL;
  if (guess) return stand_in(job, around, guess);

  /* A loop that did not grow before builds its body just once. */
  job->may_guess = is_draft || !history->is_known || history->limits.count;
  history->is_known = true;
  size_t guesses = history->guesses;
  const hlo_shape *shape = bounds_of(job, around);
  if (job->may_guess && history->guesses > guesses) {
    if (is_draft && history->limits.count) return stand_in(job, around, shape);
    if (is_draft) {
      around->history->guesses++;
      return add_loop(job, job->builder, job->initial, shape);
    }
    const hlo_shape *foreseen = job->last_body.result->shape;
    stop_guessing(job);
    if (!shape_equal(body_for(job, shape).result->shape, foreseen))
      shape = remembered_bounds(job, around);
  }
  history->counters = job->counters;
  return add_loop(job, job->builder, job->initial, shape);
}

hlo_op *hlo_dynamic_while(hlo_builder *builder, hlo_op *initial, hlo_build_function condition,
                          hlo_build_function body, void *context, const hlo_shape *bounds) {
  loop job = {builder, initial, condition, body, context, .given = bounds};
  RETURN_OP(builder, dynamic_while(&job));
}
