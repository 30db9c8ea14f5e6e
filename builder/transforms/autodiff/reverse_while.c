/* Reverse mode through a while. The loop also stacks each iteration's residuals, and a second loop
 * reads the stacks backwards. */
#include "builder/inference/inference.h"
#include "builder/transforms/autodiff/pullback.h"

typedef struct reversed_loop {
  linear_call call;
  const char *name;
  pullback body;
  int64_t most_trips;
  bool is_exact, is_checked;
  map size_positions; /* From a residual's run_size to the residual that holds its value. */
  /* In the outer sketch: */
  op_vector read_again, stacks, input_tangents, output_tangents;
  hlo_op *trips;
} reversed_loop;

static void bound_trips(jvp_site *s, reversed_loop *loop) {
  hlo_op prototype = *s->op;
  hlo_op *initial = nest_leaves(s->sk, s->op->shape, values_of(s->equation->inputs), &(size_t){0});
  prototype.operands = &initial;
  int_range trips = inference_trip_count(builder_inference(s->b), &prototype);
  loop->is_checked = s->mode.trip_bound && s->mode.trip_bound < trips.upper;
  loop->most_trips = loop->is_checked ? s->mode.trip_bound : trips.upper;
  loop->is_exact = !loop->is_checked && trips.lower == trips.upper;
  if (loop->most_trips > MAX_DYNAMIC_BOUND)
    fail_at(s->op, HLO_UNSUPPORTED,
            "reverse mode needs a bound on the loop's trips, and value inference finds none; "
            "give a trip bound with --trip-bound N or the option `trip_bound`");
}

/* Rows of a stack have one size, so each residual's own sizes are stacked too. */
static void keep_sizes(reversed_loop *loop) {
  pullback *p = &loop->body;
  loop->size_positions.memory = scratch();
  for (size_t i = 0, count = p->residuals.count; i < count; i++) {
    form residual = form_of(p->sk, p->residuals.at[i]);
    for (int d = 0; d < residual.shape.rank; d++) {
      if (!residual.sizes[d] || map_get_pointer(&loop->size_positions, residual.sizes[d])) continue;
      *map_pointer_slot(&loop->size_positions, residual.sizes[d]) =
          arena_copy(scratch(), &p->residuals.count, 1, sizeof(size_t));
      APPEND(p->residuals, hlo_get_dimension_size(p->sk->builder, p->residuals.at[i], d));
    }
  }
}

static hlo_op *residual_stack(jvp_site *s, const reversed_loop *loop, const hlo_shape *row) {
  int64_t capacity = greater(loop->most_trips, 1);
  if (shape_element_count(row) > MAX_ELEMENTS / capacity)
    fail_at(s->op, HLO_LIMIT,
            "reverse mode cannot keep %s for each of up to %" PRId64 " trips; give a %strip bound "
            "with --trip-bound N or the option `trip_bound`",
            shape_string(row), capacity, s->mode.trip_bound ? "smaller " : "");
  return row_stack_new(s->sk, row, capacity, !loop->is_exact);
}

/* The state is the carried values, the count of trips, and the stacks. */
static const hlo_computation *forward_body(jvp_site *s, const reversed_loop *loop,
                                           op_vector state) {
  op_vector in;
  sketch *sk = sketch_open(s->b, loop->name, state, &in);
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
  for (size_t i = carried; i < results.count; i++)
    in.at[i + 1] = row_stack_put(sk, in.at[i + 1], trip, results.at[i]);
  return sketch_close(sk, in);
}

static op_vector residuals_of_trip(sketch *sk, const reversed_loop *loop, op_vector stacks,
                                   hlo_op *trip) {
  op_vector rows = op_vector_new(stacks.count);
  for (size_t i = 0; i < rows.count; i++) rows.at[i] = row_stack_get(sk, stacks.at[i], trip);
  for (size_t i = 0; i < rows.count; i++) {
    form residual = form_of(loop->body.sk, loop->body.residuals.at[i]);
    for (int d = 0; d < residual.shape.rank; d++) {
      if (!residual.sizes[d]) continue;
      const size_t *position = map_get_pointer(&loop->size_positions, residual.sizes[d]);
      residual.sizes[d] = run_size_of(sk, rows.at[*position]);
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
  sketch *sk =
      sketch_open(outer->builder, arena_printf(scratch(), "%s_back", loop->name), state, &in);
  hlo_builder *b = sk->builder;
  size_t first_stack = FIRST_READ_AGAIN + loop->read_again.count;
  size_t next = first_stack + loop->stacks.count;
  in.at[UNDONE] = hlo_add(b, in.at[UNDONE], s32_constant(b, 1));
  hlo_op *trip = hlo_sub(b, trips_in(sk, loop, in), in.at[UNDONE]);
  op_vector cotangents = pullback_backward(
      sk, &loop->body, op_range(in, FIRST_READ_AGAIN, loop->read_again.count),
      residuals_of_trip(sk, loop, op_range(in, first_stack, loop->stacks.count), trip),
      op_range(in, next, in.count - next));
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
                          .name = body->name,
                          .input_tangents = {s->dx, carried, carried},
                          .output_tangents = s->outputs.tangents};
  bound_trips(s, loop);
  op_vector state = with_marks_of(s->sk, values_of(s->equation->inputs), body->inputs);
  loop->body = pullback_of(s, body, state.at, body->inputs);
  loop->read_again = inputs_read_again(&loop->body, state.at);
  keep_sizes(loop);

  APPEND(state, s32_constant(s->b, 0));
  for (size_t i = 0; i < loop->body.residuals.count; i++)
    APPEND(state, residual_stack(s, loop, loop->body.residuals.at[i]->shape));
  const hlo_computation *condition = loop_condition(s, state);
  state = flat_while(s->sk, condition, forward_body(s, loop, state), state);
  loop->trips = state.at[carried];
  loop->stacks = op_range(state, carried + 1, loop->body.residuals.count);
  add_linear_call(s->sk, &loop->call);
  return site_outputs_from(s, state, body->inputs);
}
