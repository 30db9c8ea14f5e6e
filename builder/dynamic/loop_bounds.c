/* Finds a loop's bounds. The body is built for one shape after another, each covering one more
 * trip, until the shape settles or its end can be foreseen. */
#include "builder/dynamic/loop.h"

enum {
  ROUNDS_BEFORE_LEAP = 4, /* Enough for `<=` marks to spread, and for growth to become steady. */
  MOST_ROUNDS = 64
};

/* ---- The caller's bounds ---- */

/* A caller can give a list only the shape that it has before the loop, perhaps unrefined. */
static const hlo_shape *with_lists_refined(hlo_builder *builder, const hlo_shape *bounds,
                                           const hlo_shape *value) {
  if (!shape_is_tuple(bounds) || bounds->count != value->count) return bounds;
  bounds = list_shape_refined_like(builder, bounds, value);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, bounds->count);
  for (size_t i = 0; i < bounds->count; i++)
    elements[i] = with_lists_refined(builder, bounds->elements[i], value->elements[i]);
  return shape_tuple(builder_workspace(builder), elements, bounds->count);
}

/* `bounds`, refined for a value. Raises where conforming to a static size would cut it. */
static const hlo_shape *bounds_for(const loop *job, const hlo_shape *bounds,
                                   const hlo_shape *value) {
  bounds = with_lists_refined(job->builder, bounds, value);
  leaves given = shape_leaves(bounds),
         needed = shape_leaves(
             join_shapes(job->builder, bounds, value, "`bounds` and the loop's value"));
  for (size_t i = 0; i < given.count; i++)
    if (needed.at[i].dynamic != given.at[i].dynamic)
      fail(HLO_INVALID, "`bounds` is %s, but the loop's value can be %s; mark what varies with <=",
           shape_string(bounds), shape_string(value));
  return bounds;
}

static const hlo_shape *checked_bounds(loop *job) {
  const hlo_shape *bounds = bounds_for(job, job->given, job->initial->shape), *before;
  do {
    before = bounds;
    bounds = bounds_for(job, before, body_for(job, before).result->shape);
  } while (!shape_equal(bounds, before));
  return bounds;
}

static bool leaves_open(const hlo_shape *given) {
  for (size_t i = 0; i < given->count; i++)
    if (leaves_open(given->elements[i])) return true;
  return shape_is_tuple(given) && !given->count;
}

/* `shape`, with the elements that `given` does not leave open taken from that. */
static const hlo_shape *under_given(const loop *job, const hlo_shape *given,
                                    const hlo_shape *shape) {
  if (!given || (shape_is_tuple(given) && !given->count)) return shape;
  if (!leaves_open(given) || given->count != shape->count) return bounds_for(job, given, shape);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = under_given(job, given->elements[i], shape->elements[i]);
  return shape_tuple(builder_workspace(job->builder), elements, shape->count);
}

/* ---- Inference ---- */

/* Holds for as long as the value stays within `shape`, which a condition on its size can feel. */
static int64_t most_trips(loop *job, const hlo_shape *shape) {
  built_function trial = function_start(job->builder, "trial", job->initial->shape);
  inference *known = builder_inference(trial.builder);
  inference_assume_equal(known, trial.parameter, job->initial);
  const hlo_op *added = add_loop(job, trial.builder, trial.parameter, shape);
  int64_t trips =
      inference_trip_count(known, added->opcode == OP_WHILE ? added : added->operands[0], NULL)
          .upper;
  return trips < INT32_MAX / 2 ? trips : INT64_MAX;
}

/* Which leaf of the loop's value an op starts at; -1 if it is no part of that. */
static int64_t leaf_position(const hlo_op *op) {
  int64_t position = 0;
  for (; op->opcode == OP_GET_TUPLE_ELEMENT; op = op->operands[0])
    for (int64_t i = 0; i < op->tuple_index; i++)
      position += (int64_t)shape_leaves(operand_shape(op, 0)->elements[i]).count;
  return op->opcode == OP_PARAMETER && !op->parameter_number ? position : -1;
}

/* Whether an op is a size of the loop's value, and if so which. */
static bool is_own_size(const hlo_op *size, leaf_dimension *place) {
  if (size->opcode == OP_CONVERT && size->shape->type == HLO_S64) size = size->operands[0];
  int64_t leaf = size->opcode == OP_GET_DIMENSION_SIZE ? leaf_position(size->operands[0]) : -1;
  if (leaf >= 0) *place = (leaf_dimension){(size_t)leaf, (int)size->dimensions.at[0]};
  return leaf >= 0;
}

static int64_t *bound_at(leaves arrays, leaf_dimension place) {
  return &arrays.at[place.leaf].dims[place.dimension];
}

/* Lowers a bound to the limit that a test such as `size(x) < 8` puts on a size. */
static void apply_size_limit(hlo_builder *builder, inequality test, leaves arrays) {
  leaf_dimension place;
  if (!is_own_size(test.small, &place)) return;
  int64_t *bound = bound_at(arrays, place);
  *bound = lesser(*bound, greater(known_range(builder, test.large).upper, 0) - test.is_strict);
}

static void apply_tie(size_tie tie, leaves arrays) {
  int64_t most = greater(tie.factor * *bound_at(arrays, tie.leader), 0) + tie.offset;
  *bound_at(arrays, tie.follower) = lesser(*bound_at(arrays, tie.follower), most);
}

/* What the body can be given when the value is within `shape`. No bound is below the initial one,
 * which the caller may have written the body for. */
static const hlo_shape *entering_shape(loop *job, const hlo_shape *shape) {
  if (shape_compatible(shape, job->start)) return shape;
  built_function condition = condition_for(job, shape, (counter_ranges){0});
  leaves arrays = shape_leaves(shape), initial = shape_leaves(job->start);
  inequalities tests = inequalities_of(condition.builder, condition.result);
  for (size_t i = 0; i < tests.count; i++) apply_size_limit(condition.builder, tests.at[i], arrays);
  for (size_t i = 0; i < job->ties.count; i++) apply_tie(job->ties.at[i], arrays);
  FOR_EACH_DIMENSION (arrays, i, d)
    arrays.at[i].dims[d] = greater(arrays.at[i].dims[d], initial.at[i].dims[d]);
  return shape_from(job, arrays);
}

const hlo_shape *with_trip(const loop *job, const hlo_shape *shape, const hlo_op *result) {
  return under_given(job, job->given, with_result(job, shape, result));
}

const hlo_shape *after_trip(loop *job, const hlo_shape *shape, const hlo_shape *from) {
  return with_trip(job, shape, body_for(job, entering_shape(job, from)).result);
}

/* A work list shrinks on every trip only because a test such as `size(x) > 0` has held. */
static size_ties ties_within(loop *job, const hlo_shape *shape) {
  built_function condition = condition_for(job, shape, (counter_ranges){0});
  inequalities tests = inequalities_of(condition.builder, condition.result);
  for (size_t i = 0; i < tests.count; i++) {
    least_size size = {.least = known_range(condition.builder, tests.at[i].small).lower};
    size.least = lesser(size.least, FAR_BOUND) + tests.at[i].is_strict;
    if (size.least > 0 && is_own_size(tests.at[i].large, &size.place))
      PUSH(builder_workspace(job->builder), job->least_sizes, size);
  }
  if (job->least_sizes.count) job->last_body = (built_function){0};
  size_ties ties = find_ties(job, body_for(job, entering_shape(job, shape)));
  return ties;
}

/* One round's step from `shape` to `next`, with `trips` more still to cover from `shape` on. */
typedef struct growth {
  const hlo_shape *shape, *next;
  int64_t trips;
} growth;

/* The shape at which growth stops, if the body or the condition stops it. */
static const hlo_shape *saturated_shape(loop *job, growth step) {
  leaves before = shape_leaves(step.shape), far = shape_leaves(step.next);
  FOR_EACH_DIMENSION (far, i, d)
    if (far.at[i].dims[d] > before.at[i].dims[d])
      far.at[i].dims[d] = greater(far.at[i].dims[d], FAR_BOUND);
  const hlo_shape *reached = after_trip(job, step.next, shape_from(job, far));
  if (shape_equal(after_trip(job, reached, reached), reached)) return reached;
  job->ties = ties_within(job, reached);
  if (!job->ties.count) return NULL;
  reached = after_trip(job, job->start, reached);
  return shape_equal(after_trip(job, reached, reached), reached) ? reached : NULL;
}

/* The shape after the last trip, if each trip adds as much as this one. */
static const hlo_shape *extrapolated_shape(loop *job, growth step) {
  if (job->most_trips == INT64_MAX) return NULL;
  leaves before = shape_leaves(step.shape), after = shape_leaves(step.next),
         last = shape_leaves(step.next);
  FOR_EACH_DIMENSION (last, i, d)
    last.at[i].dims[d] += (after.at[i].dims[d] - before.at[i].dims[d]) * (step.trips - 1);
  const hlo_shape *shape = shape_from(job, last);
  const hlo_shape *overshot = after_trip(job, shape, shape);
  leaves beyond = shape_leaves(overshot);
  FOR_EACH_DIMENSION (last, i, d)
    if (beyond.at[i].dims[d] - last.at[i].dims[d] > after.at[i].dims[d] - before.at[i].dims[d] ||
        beyond.at[i].dynamic != last.at[i].dynamic)
      return NULL;
  return most_trips(job, overshot) <= job->most_trips ? shape : NULL;
}

static const hlo_shape *try_guess(loop *job, const hlo_shape *(*guess)(loop *, growth),
                                  growth step) {
  const hlo_shape *volatile shape = NULL;
  trap attempt;
  TRY (attempt) shape = guess(job, step);
  return guess_held(&attempt) ? shape : NULL;
}

static const hlo_shape *leap(loop *job, growth step) {
  const hlo_shape *saturated = try_guess(job, saturated_shape, step);
  size_ties ties = job->ties;
  job->least_sizes.count = 0;
  job->ties = (size_ties){0};
  const hlo_shape *extrapolated = try_guess(job, extrapolated_shape, step);
  if (saturated) job->ties = ties;
  if (!saturated || !extrapolated) return saturated ? saturated : extrapolated;
  leaves least = shape_leaves(saturated), other = shape_leaves(extrapolated);
  FOR_EACH_DIMENSION (least, i, d)
    least.at[i].dims[d] = lesser(least.at[i].dims[d], other.at[i].dims[d]);
  return shape_from(job, least);
}

/* Whether an array changes for the first time, as when each trip hands a value on to the next. */
static bool change_spreads(const loop *job, const hlo_shape *shape, const hlo_shape *next) {
  leaves initial = shape_leaves(job->start), before = shape_leaves(shape),
         after = shape_leaves(next);
  for (size_t i = 0; i < initial.count; i++)
    if (shape_equal(&initial.at[i], &before.at[i]) && !shape_equal(&before.at[i], &after.at[i]))
      return true;
  return false;
}

static const hlo_shape *infer_bounds(loop *job) {
  const hlo_shape *shape = job->start;
  for (int64_t round = 0;; round++) {
    const hlo_shape *next = after_trip(job, shape, shape);
    if (shape_equal(next, shape)) return shape;
    bool starts_growing = shape_compatible(shape, job->start) && !shape_compatible(next, shape);
    if (starts_growing || round >= job->most_trips) job->most_trips = most_trips(job, next);
    if (round >= job->most_trips) return shape;
    bool leaps = round >= ROUNDS_BEFORE_LEAP && __builtin_popcountll((uint64_t)round) == 1;
    const hlo_shape *last =
        leaps ? leap(job, (growth){shape, next, job->most_trips - round}) : NULL;
    if (last) return last;
    if (round >= (job->most_trips <= MOST_ROUNDS ? MOST_ROUNDS : 2 * ROUNDS_BEFORE_LEAP) &&
        !change_spreads(job, shape, next))
      fail(HLO_INVALID,
           "the loop's value grows from %s to %s and on, and no bound can be inferred; give its "
           "shape, or that of an element that grows, as `bounds`",
           shape_string(job->start), shape_string(next));
    shape = next;
  }
}

const hlo_shape *find_bounds(loop *job) {
  job->start = under_given(job, job->given, job->initial->shape);
  job->most_trips = INT64_MAX;
  job->ties = (size_ties){0};
  return job->given && !leaves_open(job->given) ? checked_bounds(job) : infer_bounds(job);
}
