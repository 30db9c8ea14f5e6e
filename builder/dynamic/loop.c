/* Loops whose value grows or shrinks. The body is built for one shape after another, each covering
 * one more trip, until the shape settles or its end can be foreseen. The loop checks its sizes
 * against the bounds as it runs, so bounds that prove too low give an error, never a wrong result.
 */
#include "builder/dynamic/counters.h"

enum {
  ROUNDS_BEFORE_LEAP = 4, /* Enough for `<=` marks to spread, and for growth to become steady. */
  MOST_ROUNDS = 64,
  FAR_BOUND = 1 << 24 /* A body that brings this bound down limits the size itself. */
};

typedef struct loop {
  hlo_builder *builder;
  hlo_op *initial;
  hlo_build_function condition, body;
  void *context;
  built_function last_body;
  counter_ranges counters; /* `at` is NULL until the body is first built. */
  int64_t most_trips;      /* INT64_MAX if no limit is known. */
} loop;

static const counter_ranges no_counters;

/* The arrays of a shape, in order. */
typedef VECTOR(hlo_shape) leaves;

static void add_leaves(leaves *found, const hlo_shape *shape) {
  if (!shape_is_tuple(shape)) PUSH(scratch(), *found, *shape);
  for (size_t i = 0; i < shape->count; i++) add_leaves(found, shape->elements[i]);
}

static leaves leaves_of(const hlo_shape *shape) {
  leaves found = {0};
  add_leaves(&found, shape);
  return found;
}

static const hlo_shape *take_leaves(arena *memory, const hlo_shape *structure, hlo_shape **next) {
  if (!shape_is_tuple(structure)) return shape_keep(memory, *(*next)++);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, structure->count);
  for (size_t i = 0; i < structure->count; i++)
    elements[i] = take_leaves(memory, structure->elements[i], next);
  return shape_tuple(memory, elements, structure->count);
}

static const hlo_shape *shape_from(const loop *job, leaves arrays) {
  return take_leaves(builder_workspace(job->builder), job->initial->shape, &arrays.at);
}

#define FOR_EACH_DIMENSION(arrays, i, d)                                                           \
  for (size_t i = 0; i < (arrays).count; i++)                                                      \
    for (int d = 0; d < (arrays).at[i].rank; d++)

static built_function start(const loop *job, const char *name, const hlo_shape *shape) {
  hlo_builder *builder = hlo_builder_new(name, job->builder);
  return (built_function){builder, hlo_parameter(builder, 0, shape, NULL), NULL};
}

static built_function finish(const loop *job, built_function built, hlo_build_function function) {
  built.result = builder_callback(built.builder, function, job->context, built.parameter);
  return built;
}

static built_function condition_for(const loop *job, const hlo_shape *shape,
                                    counter_ranges counters) {
  built_function condition = start(job, "condition", shape);
  counters_assume(counters, condition.builder, condition.parameter);
  return finish(job, condition, job->condition);
}

static const hlo_shape *with_result(const loop *job, const hlo_shape *shape, const hlo_op *result) {
  return join_shapes(job->builder, shape, result->shape, "the loop's value and its body's result");
}

/* Ends a trap around a guess, which may pass a limit or not suit the body. False if so. */
static bool guess_held(trap *attempt) {
  hlo_error *error = trap_end(attempt);
  hlo_code code = hlo_error_code(error);
  if (code == HLO_OUT_OF_MEMORY) raise_error(error);
  hlo_error_free(error);
  return code == HLO_OK;
}

/* Sets `*built` to a body that knows bounds of its counters, if there are any. */
static void build_bounded_body(loop *job, const hlo_shape *shape, built_function *built) {
  if (!job->counters.at)
    job->counters =
        counters_at_start(job->builder, job->initial, condition_for(job, shape, no_counters));
  while (job->counters.count) {
    built_function body = start(job, "body", shape);
    counter_ranges passing =
        counters_passing(job->counters, condition_for(job, shape, job->counters));
    if (!counters_assume(passing, body.builder, body.parameter)) return;
    body = finish(job, body, job->body);
    with_result(job, shape, body.result);
    if (counters_widen(job->counters, body)) continue;
    *built = body;
    return;
  }
}

static built_function body_for(loop *job, const hlo_shape *shape) {
  built_function *body = &job->last_body;
  if (body->builder && shape_equal(body->parameter->shape, shape)) return *body;
  *body = (built_function){0};
  trap attempt;
  TRY (attempt) build_bounded_body(job, shape, body);
  if (!guess_held(&attempt) || !body->builder)
    *body = finish(job, start(job, "body", shape), job->body);
  return *body;
}

static hlo_op *add_loop(loop *job, hlo_builder *builder, hlo_op *initial, const hlo_shape *shape) {
  built_function body = body_for(job, shape), condition = condition_for(job, shape, no_counters);
  with_result(job, shape, body.result);
  const hlo_computation *test = hlo_build_computation(
      condition.builder, checked_predicate(condition.builder, condition.result));
  const hlo_computation *step =
      hlo_build_computation(body.builder, hlo_conform(body.builder, body.result, shape));
  return hlo_while(builder, test, step, hlo_conform(builder, initial, shape));
}

/* Holds for as long as the value stays within `shape`, which a condition on its size can feel. */
static int64_t most_trips(loop *job, const hlo_shape *shape) {
  hlo_builder *trial = hlo_builder_new("trial", job->builder);
  hlo_op *initial = hlo_parameter(trial, 0, job->initial->shape, NULL);
  inference_assume_equal(builder_inference(trial), initial, job->initial);
  int64_t trips =
      inference_trip_count(builder_inference(trial), add_loop(job, trial, initial, shape)).upper;
  return trips < INT32_MAX / 2 ? trips : INT64_MAX;
}

/* Which leaf of a parameter an op starts at; -1 if it is no part of one. */
static int64_t leaf_position(const hlo_op *op) {
  int64_t position = 0;
  for (; op->opcode == OP_GET_TUPLE_ELEMENT; op = op->operands[0])
    for (int64_t i = 0; i < op->tuple_index; i++)
      position += (int64_t)leaves_of(operand_shape(op, 0)->elements[i]).count;
  return op->opcode == OP_PARAMETER ? position : -1;
}

/* Lowers a bound to the limit that a test such as `size(x) < 8` puts on a size. */
static void apply_size_limit(hlo_builder *builder, inequality test, leaves arrays) {
  const hlo_op *size = test.small;
  if (size->opcode == OP_CONVERT && size->shape->type == HLO_S64) size = size->operands[0];
  int64_t leaf = size->opcode == OP_GET_DIMENSION_SIZE ? leaf_position(size->operands[0]) : -1;
  if (leaf < 0) return;
  int64_t *bound = &arrays.at[leaf].dims[size->dimensions.at[0]];
  *bound = lesser(*bound, greater(known_range(builder, test.large).upper, 0) - test.is_strict);
}

/* What the body can be given when the value is within `shape`. No bound is below the initial one,
 * which the caller may have written the body for. */
static const hlo_shape *entering_shape(loop *job, const hlo_shape *shape) {
  if (shape_compatible(shape, job->initial->shape)) return shape;
  built_function condition = condition_for(job, shape, no_counters);
  leaves arrays = leaves_of(shape), initial = leaves_of(job->initial->shape);
  inequalities tests = inequalities_of(condition.builder, condition.result);
  for (size_t i = 0; i < tests.count; i++) apply_size_limit(condition.builder, tests.at[i], arrays);
  FOR_EACH_DIMENSION (arrays, i, d)
    arrays.at[i].dims[d] = greater(arrays.at[i].dims[d], initial.at[i].dims[d]);
  return shape_from(job, arrays);
}

/* A shape that holds `shape`, and what one trip makes of a value within `from`. */
static const hlo_shape *after_trip(loop *job, const hlo_shape *shape, const hlo_shape *from) {
  return with_result(job, shape, body_for(job, entering_shape(job, from)).result);
}

/* One round's step from `shape` to `next`, with `trips` more still to cover from `shape` on. */
typedef struct growth {
  const hlo_shape *shape, *next;
  int64_t trips;
} growth;

/* The shape at which growth stops, if the body or the condition stops it. */
static const hlo_shape *saturated_shape(loop *job, growth step) {
  leaves before = leaves_of(step.shape), far = leaves_of(step.next);
  FOR_EACH_DIMENSION (far, i, d)
    if (far.at[i].dims[d] > before.at[i].dims[d])
      far.at[i].dims[d] = greater(far.at[i].dims[d], FAR_BOUND);
  const hlo_shape *reached = after_trip(job, step.next, shape_from(job, far));
  return shape_equal(after_trip(job, reached, reached), reached) ? reached : NULL;
}

/* The shape after the last trip, if each trip adds as much as this one. */
static const hlo_shape *extrapolated_shape(loop *job, growth step) {
  if (job->most_trips == INT64_MAX) return NULL;
  leaves before = leaves_of(step.shape), after = leaves_of(step.next), last = leaves_of(step.next);
  FOR_EACH_DIMENSION (last, i, d)
    last.at[i].dims[d] += (after.at[i].dims[d] - before.at[i].dims[d]) * (step.trips - 1);
  const hlo_shape *shape = shape_from(job, last);
  const hlo_shape *overshot = after_trip(job, shape, shape);
  leaves beyond = leaves_of(overshot);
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
  const hlo_shape *extrapolated = try_guess(job, extrapolated_shape, step);
  if (!saturated || !extrapolated) return saturated ? saturated : extrapolated;
  leaves least = leaves_of(saturated), other = leaves_of(extrapolated);
  FOR_EACH_DIMENSION (least, i, d)
    least.at[i].dims[d] = lesser(least.at[i].dims[d], other.at[i].dims[d]);
  return shape_from(job, least);
}

/* Whether an array changes for the first time, as when each trip hands a value on to the next. */
static bool change_spreads(const loop *job, const hlo_shape *shape, const hlo_shape *next) {
  leaves initial = leaves_of(job->initial->shape), before = leaves_of(shape),
         after = leaves_of(next);
  for (size_t i = 0; i < initial.count; i++)
    if (shape_equal(&initial.at[i], &before.at[i]) && !shape_equal(&before.at[i], &after.at[i]))
      return true;
  return false;
}

static const hlo_shape *infer_bounds(loop *job) {
  const hlo_shape *shape = job->initial->shape;
  for (int64_t round = 0;; round++) {
    const hlo_shape *next = after_trip(job, shape, shape);
    if (shape_equal(next, shape)) return shape;
    bool starts_growing =
        shape_compatible(shape, job->initial->shape) && !shape_compatible(next, shape);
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
           "shape, with bounds, as `bounds`",
           shape_string(job->initial->shape), shape_string(next));
    shape = next;
  }
}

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
static const hlo_shape *bounds_for(const loop *job, const hlo_shape *bounds, const hlo_op *value) {
  bounds = with_lists_refined(job->builder, bounds, value->shape);
  leaves given = leaves_of(bounds),
         needed = leaves_of(
             join_shapes(job->builder, bounds, value->shape, "`bounds` and the loop's value"));
  for (size_t i = 0; i < given.count; i++)
    if (needed.at[i].dynamic != given.at[i].dynamic)
      fail(HLO_INVALID, "`bounds` is %s, but the loop's value can be %s; mark what varies with <=",
           shape_string(bounds), shape_string(value->shape));
  return bounds;
}

static const hlo_shape *checked_bounds(loop *job, const hlo_shape *given) {
  const hlo_shape *bounds = bounds_for(job, given, job->initial), *before;
  do {
    before = bounds;
    bounds = bounds_for(job, before, body_for(job, before).result);
  } while (!shape_equal(bounds, before));
  return bounds;
}

static hlo_op *dynamic_while(loop *job, const hlo_shape *bounds) {
  checked_shape(job->builder, job->initial);
  return add_loop(job, job->builder, job->initial,
                  bounds ? checked_bounds(job, bounds) : infer_bounds(job));
}

hlo_op *hlo_dynamic_while(hlo_builder *builder, hlo_op *initial, hlo_build_function condition,
                          hlo_build_function body, void *context, const hlo_shape *bounds) {
  loop job = {builder, initial, condition, body, context, .most_trips = INT64_MAX};
  RETURN_OP(builder, dynamic_while(&job, bounds));
}
