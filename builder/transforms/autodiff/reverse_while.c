/* Reverse mode through a while. The loop also stacks each iteration's residuals, and a second loop
 * reads the stacks backwards. */
#include "builder/inference/inference.h"
#include "builder/transforms/autodiff/pullback.h"
#include "builder/transforms/flat/counter.h"

typedef struct reversed_loop {
  linear_call call;
  const routine *flat_body;
  pullback body;
  int64_t most_trips;
  bool is_exact, is_checked;
  uint32_t *steady; /* By input: the dimensions whose sizes no trip changes. */
  loop_counter
      counter;        /* If there is one, the stacks are made whole at first, and it needs none. */
  map size_positions; /* From a residual's run_size to the residual that holds its value. */
  /* In the outer sketch: */
  op_vector read_again, stacks, input_tangents, output_tangents;
  hlo_op *trips;
} reversed_loop;

static void bound_trips(jvp_site *s, reversed_loop *loop) {
  hlo_op prototype = *s->op;
  hlo_op *initial = nest_leaves(s->sk, s->op->shape, values_of(s->equation->inputs), &(size_t){0});
  prototype.operands = &initial;
  loop->steady = NEW_ARRAY(scratch(), uint32_t, s->equation->inputs.count);
  int_range trips = inference_trip_count(builder_inference(s->b), &prototype, loop->steady);
  loop->is_checked = s->mode.trip_bound && s->mode.trip_bound < trips.upper;
  loop->most_trips = loop->is_checked ? s->mode.trip_bound : trips.upper;
  loop->is_exact = !loop->is_checked && trips.lower == trips.upper;
  if (loop->most_trips > MAX_DYNAMIC_BOUND)
    fail_at(s->op, HLO_UNSUPPORTED,
            "reverse mode needs a bound on the loop's trips, and value inference finds none; "
            "give a trip bound with --trip-bound N or the option `trip_bound`");
}

/* Rows of a stack have one size, so a residual's own are stacked too, unless they are steady. */
static void keep_sizes(reversed_loop *loop) {
  pullback *p = &loop->body;
  loop->size_positions.memory = scratch();
  for (size_t i = 0, count = p->residuals.count; i < count; i++) {
    form residual = form_of(p->sk, p->residuals.at[i]);
    for (int d = 0; d < residual.shape.rank; d++) {
      steady_size *size = steady_size_of(p, residual.sizes[d]);
      if (size) size->is_read = true;
      if (size || !residual.sizes[d] || map_get_pointer(&loop->size_positions, residual.sizes[d]))
        continue;
      *map_pointer_slot(&loop->size_positions, residual.sizes[d]) =
          arena_copy(scratch(), &p->residuals.count, 1, sizeof(size_t));
      APPEND(p->residuals, hlo_get_dimension_size(p->sk->builder, p->residuals.at[i], d));
    }
  }
}

static bool is_counter(const reversed_loop *loop, size_t residual) {
  return loop->counter.limit &&
         loop->body.residuals.at[residual] == loop->body.inputs.at[loop->counter.index];
}

/* NULL if the stacks are static. */
static run_size *rows_at_first(jvp_site *s, const reversed_loop *loop) {
  sketch *sk = s->sk;
  hlo_builder *b = sk->builder;
  if (loop->is_exact) return NULL;
  if (!loop->counter.limit) return run_size_of(sk, s32_constant(b, 0));
  hlo_op *most = hlo_constant_int(b, HLO_S64, loop->most_trips);
  return run_size_of(
      sk, converted(sk, hlo_min(b, trips_to_come(sk, s->equation, loop->counter), most), HLO_S32));
}

static hlo_op *residual_stack(jvp_site *s, const reversed_loop *loop, const hlo_op *residual,
                              run_size *rows) {
  const hlo_shape *row = residual->shape;
  int64_t capacity = greater(loop->most_trips, 1);
  if (shape_element_count(row) > MAX_ELEMENTS / capacity)
    fail_at(s->op, HLO_LIMIT,
            "reverse mode cannot keep %s for each of up to %" PRId64 " trips; give a %strip bound "
            "with --trip-bound N or the option `trip_bound`",
            shape_string(row), capacity, s->mode.trip_bound ? "smaller " : "");
  form whole = row_stack_form(s->sk, row, capacity, rows), kept = form_of(loop->body.sk, residual);
  for (int d = 0; d < row->rank; d++) {
    const steady_size *size = steady_size_of(&loop->body, kept.sizes[d]);
    if (size) whole.sizes[d + 1] = form_of(s->sk, size->array).sizes[size->dimension];
  }
  return filled_form(s->sk, &whole, 0);
}

/* A row that has been undone is cleared, lest a trip that wrote it earlier take its cotangent too.
 * That is needless where each trip has a row of its own, and the first value has no tangent. The
 * condition must have been written for the first state. */
static void skip_clearing_rows(jvp_site *s, reversed_loop *loop, op_vector initial) {
  inference *known = builder_inference(s->b);
  if (inference_element(known, initial.at[loop->counter.index], 0).lower < 0) return;
  const bool *is_written = written_at_counter(s->equation, loop->counter);
  for (size_t i = 0; i < loop->body.inputs.count; i++) {
    if (!is_written[i] || s->dx[i] || !loop->body.seeds.at[i]) continue;
    form rows = form_of(s->sk, initial.at[i]);
    if (!(rows.shape.dynamic & ~loop->steady[i]) && rows.shape.dims[0] <= MAX_DYNAMIC_BOUND &&
        inference_is_at_most(known, loop->counter.limit->value, form_size(s->sk, &rows, 0)))
      loop->body.cotangents.at[i] = loop->body.seeds.at[i];
  }
}

/* The state is the carried values, the count of trips, and the stacks. In place of
 * the counter's stack is its first value. */
static const hlo_computation *forward_body(jvp_site *s, const reversed_loop *loop,
                                           op_vector state) {
  op_vector in;
  sketch *sk = sketch_open(s->b, loop->flat_body->name, state, &in);
  hlo_builder *b = sk->builder;
  size_t carried = loop->body.inputs.count;
  hlo_op *trip = in.at[carried];
  if (loop->is_checked) {
    hlo_op *bound = s32_constant(b, loop->most_trips);
    hlo_assert(b, hlo_lt(b, trip, bound), "the loop runs more often than its trip bound of {0}",
               &bound, 1);
  }
  op_vector results = pullback_forward(sk, &loop->body, in);
  for (size_t i = 0; i < carried; i++) in.at[i] = results.at[i];
  in.at[carried] = hlo_add(b, trip, s32_constant(b, 1));
  run_size *rows = NULL;
  for (size_t i = 0; i < loop->body.residuals.count; i++) {
    if (is_counter(loop, i)) continue;
    hlo_op **stack = &in.at[carried + 1 + i], *row = results.at[carried + i];
    form whole = form_of(sk, *stack), kept = form_of(loop->body.sk, loop->body.residuals.at[i]);
    for (int d = 0; d < row->shape->rank; d++)
      if (steady_size_of(&loop->body, kept.sizes[d]) && dim_is_dynamic(row->shape, d))
        notes_of(sk, row)->sizes[d] = whole.sizes[d + 1];
    if (!rows && !loop->is_exact && !loop->counter.limit)
      rows = run_size_of(sk, size_to_hold(sk, &whole, 0, in.at[carried]));
    if (rows) *stack = resize_along(sk, *stack, 0, whole.shape.dims[0], rows);
    *stack = row_stack_put(sk, *stack, trip, row, true);
  }
  return sketch_close(sk, in);
}

static op_vector residuals_of_trip(sketch *sk, const reversed_loop *loop, op_vector read_again,
                                   op_vector stacks, hlo_op *trip) {
  op_vector rows = op_vector_new(stacks.count);
  for (size_t i = 0; i < rows.count; i++)
    rows.at[i] = is_counter(loop, i) ? hlo_add(sk->builder, stacks.at[i],
                                               converted(sk, trip, stacks.at[i]->shape->type))
                                     : row_stack_get(sk, stacks.at[i], trip);
  for (size_t i = 0; i < rows.count; i++) {
    form residual = form_of(loop->body.sk, loop->body.residuals.at[i]);
    for (int d = 0; d < residual.shape.rank; d++) {
      if (!residual.sizes[d]) continue;
      const size_t *position = map_get_pointer(&loop->size_positions, residual.sizes[d]);
      const steady_size *size = steady_size_of(&loop->body, residual.sizes[d]);
      residual.sizes[d] =
          run_size_of(sk, size ? read_again.at[size->position] : rows.at[*position]);
    }
    rows.at[i] = resize_to_form(sk, rows.at[i], &residual);
  }
  return rows;
}

/* The state of the second loop is the trips undone, the trips in all, the inputs that are read
 * again, the stacks, and the cotangents. */
enum { UNDONE, TRIPS, FIRST_READ_AGAIN };

static hlo_op *trips_in(sketch *sk, const reversed_loop *loop, op_vector state) {
  return loop->is_exact ? s32_constant(sk->builder, loop->most_trips) : state.at[TRIPS];
}

static const hlo_computation *backward_body(sketch *outer, const reversed_loop *loop,
                                            op_vector state) {
  op_vector in;
  sketch *sk = sketch_open(outer->builder,
                           arena_printf(scratch(), "%s_back", loop->flat_body->name), state, &in);
  hlo_builder *b = sk->builder;
  size_t first_stack = FIRST_READ_AGAIN + loop->read_again.count;
  size_t next = first_stack + loop->stacks.count;
  in.at[UNDONE] = hlo_add(b, in.at[UNDONE], s32_constant(b, 1));
  hlo_op *trip = hlo_sub(b, trips_in(sk, loop, in), in.at[UNDONE]);
  op_vector read_again = op_range(in, FIRST_READ_AGAIN, loop->read_again.count);
  op_vector cotangents = pullback_backward(
      sk, &loop->body, read_again,
      residuals_of_trip(sk, loop, read_again, op_range(in, first_stack, loop->stacks.count), trip),
      op_range(in, next, in.count - next), (op_vector){0});
  for (size_t i = 0; i < cotangents.count; i++)
    if (cotangents.at[i]) in.at[next++] = cotangents.at[i];
  return sketch_close(sk, in);
}

static void transpose_loop(sketch *sk, linear_call *call) {
  const reversed_loop *loop = (reversed_loop *)call;
  op_vector state = {0}, in;
  APPEND(state, s32_constant(sk->builder, 0));
  APPEND(state, hlo_min(sk->builder, loop->trips, s32_constant(sk->builder, loop->most_trips)));
  op_vector_extend(&state, loop->read_again);
  op_vector_extend(&state, loop->stacks);
  size_t next = state.count;
  /* An invariant's sum so far goes through the loop, so that an outer one adds no whole arrays. */
  for (size_t i = 0; i < loop->input_tangents.count; i++) {
    if (!loop->output_tangents.at[i] || !is_invariant(loop->flat_body, i)) continue;
    hlo_op *sum = take_cotangent(sk, loop->input_tangents.at[i]);
    if (sum) add_cotangent(sk, loop->output_tangents.at[i], sum);
  }
  op_vector_extend(&state, output_cotangents(sk, loop->output_tangents));

  sketch *test = sketch_open(sk->builder, "trips_remain", state, &in);
  const hlo_computation *condition = hlo_build_computation(
      test->builder, hlo_lt(test->builder, in.at[UNDONE], trips_in(test, loop, in)));
  state = flat_while(sk, condition, backward_body(sk, loop, state), state);
  for (size_t i = 0; i < loop->input_tangents.count; i++)
    if (loop->output_tangents.at[i])
      add_cotangent(sk, loop->input_tangents.at[i], state.at[next++]);
}

hlo_op *linearize_while(jvp_site *s) {
  const routine *body = &s->equation->routines[1];
  size_t carried = body->inputs.count;
  reversed_loop *loop = NEW(scratch(), reversed_loop);
  *loop = (reversed_loop){.call = {transpose_loop},
                          .flat_body = body,
                          .input_tangents = {s->dx, carried, carried},
                          .output_tangents = s->outputs.tangents};
  bound_trips(s, loop);
  op_vector state = with_marks_of(s->sk, values_of(s->equation->inputs), body->inputs);
  loop->counter = counter_of(s->equation);
  loop->body =
      pullback_of(s, body, (routine_entry){state.at, .steady = loop->steady}, body->inputs);
  if (loop->counter.limit) {
    emit_routine(s->sk, &s->equation->routines[0], state);
    skip_clearing_rows(s, loop, state);
  }
  keep_sizes(loop);
  loop->read_again = inputs_read_again(s->sk, &loop->body, state.at);

  APPEND(state, s32_constant(s->b, 0));
  run_size *rows = rows_at_first(s, loop);
  for (size_t i = 0; i < loop->body.residuals.count; i++) {
    hlo_op *stack = is_counter(loop, i) ? state.at[loop->counter.index]
                                        : residual_stack(s, loop, loop->body.residuals.at[i], rows);
    APPEND(state, stack);
  }
  op_vector initial = state;
  const hlo_computation *condition = loop_condition(s, state);
  state = flat_while(s->sk, condition, forward_body(s, loop, state), state);
  for (size_t i = 0; i < carried; i++) {
    form before = form_of(s->sk, initial.at[i]);
    for (int d = 0; d < before.shape.rank; d++)
      if (before.sizes[d] && set_has(loop->steady[i], d))
        notes_of(s->sk, state.at[i])->sizes[d] = before.sizes[d];
  }
  loop->trips = state.at[carried];
  loop->stacks = op_range(state, carried + 1, loop->body.residuals.count);
  add_linear_call(s->sk, &loop->call);
  return site_outputs_from(s, state, body->inputs);
}
