/* A loop's condition and body, built for one shape of its value. */
#include "builder/dynamic/loop.h"

static void add_leaves(leaves *found, const hlo_shape *shape) {
  if (!shape_is_tuple(shape)) PUSH(scratch(), *found, *shape);
  for (size_t i = 0; i < shape->count; i++) add_leaves(found, shape->elements[i]);
}

leaves shape_leaves(const hlo_shape *shape) {
  leaves found = {0};
  add_leaves(&found, shape);
  return found;
}

static hlo_op **put_leaves(hlo_builder *builder, hlo_op *value, hlo_op **next) {
  if (!shape_is_tuple(value->shape)) *next++ = value;
  for (size_t i = 0; i < value->shape->count; i++)
    next = put_leaves(builder, hlo_get_tuple_element(builder, value, (int64_t)i), next);
  return next;
}

hlo_op **value_leaves(hlo_builder *builder, hlo_op *value) {
  hlo_op **arrays = NEW_ARRAY(scratch(), hlo_op *, shape_leaves(value->shape).count);
  put_leaves(builder, value, arrays);
  return arrays;
}

static const hlo_shape *take_leaves(arena *memory, const hlo_shape *structure, hlo_shape **next) {
  if (!shape_is_tuple(structure)) return shape_keep(memory, *(*next)++);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, structure->count);
  for (size_t i = 0; i < structure->count; i++)
    elements[i] = take_leaves(memory, structure->elements[i], next);
  return shape_tuple(memory, elements, structure->count);
}

const hlo_shape *shape_from(const loop *job, leaves arrays) {
  return take_leaves(builder_workspace(job->builder), job->initial->shape, &arrays.at);
}

static built_function finish(const loop *job, built_function built, hlo_build_function function) {
  built.result = builder_callback(built.builder, function, job->context, built.parameter);
  return built;
}

built_function condition_for(const loop *job, const hlo_shape *shape, counter_ranges counters) {
  built_function condition = function_start(job->builder, "condition", shape);
  closure_of(condition.builder)->draft = NULL;
  counters_assume(counters, condition.builder, condition.parameter);
  return finish(job, condition, job->condition);
}

static built_function start_body(const loop *job, const hlo_shape *shape) {
  built_function body = function_start(job->builder, "body", shape);
  body_draft *draft = NEW(builder_workspace(job->builder), body_draft);
  *draft = (body_draft){job->history, .may_guess = job->may_guess};
  closure_of(body.builder)->draft = draft;
  for (size_t i = 0; i < job->least_sizes.count; i++) {
    least_size size = job->least_sizes.at[i];
    inference_assume_length(builder_inference(body.builder),
                            value_leaves(body.builder, body.parameter)[size.place.leaf],
                            size.place.dimension, size.least);
  }
  return body;
}

const hlo_shape *with_result(const loop *job, const hlo_shape *shape, const hlo_op *result) {
  return join_shapes(job->builder, shape, result->shape, "the loop's value and its body's result");
}

bool guess_held(trap *attempt) {
  hlo_error *error = trap_end(attempt);
  hlo_code code = hlo_error_code(error);
  if (code == HLO_OUT_OF_MEMORY) raise_error(error);
  hlo_error_free(error);
  return code == HLO_OK;
}

/* Sets `*built` to a body that knows bounds of its counters, if there are any. */
static void build_bounded_body(loop *job, const hlo_shape *shape, built_function *built) {
  if (!job->counters.at) {
    job->counters = counters_at_start(job->builder, job->initial,
                                      condition_for(job, shape, (counter_ranges){0}));
    counters_widen_like(job->counters, job->history->counters);
  }
  while (job->counters.count) {
    built_function body = start_body(job, shape);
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

built_function body_for(loop *job, const hlo_shape *shape) {
  built_function *body = &job->last_body;
  if (body->builder && shape_equal(body->parameter->shape, shape)) return *body;
  *body = (built_function){0};
  trap attempt;
  TRY (attempt) build_bounded_body(job, shape, body);
  if (!guess_held(&attempt) || !body->builder)
    *body = finish(job, start_body(job, shape), job->body);
  return *body;
}

hlo_op *add_loop(loop *job, hlo_builder *builder, hlo_op *initial, const hlo_shape *shape) {
  built_function body = body_for(job, shape),
                 condition = condition_for(job, shape, (counter_ranges){0});
  with_result(job, shape, body.result);
  checked_predicate(condition.builder, condition.result);
  body.result = hlo_conform(body.builder, body.result, shape);
  captured_ops captured = {0};
  add_captured(&captured, condition);
  add_captured(&captured, body);
  const hlo_computation *test = function_finish(condition, captured, false);
  const hlo_computation *step = function_finish(body, captured, true);
  initial = with_captured(builder, hlo_conform(builder, initial, shape), captured);
  hlo_op *result = hlo_while(builder, test, step, initial);
  return captured.count ? hlo_get_tuple_element(builder, result, 0) : result;
}
