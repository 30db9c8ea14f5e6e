/* Batching rules of while and conditional. Every called computation takes the axis's size after its
 * own operands. */
#include "builder/transforms/vmap/batching.h"

#include "builder/transforms/flat/counter.h"

static op_vector with_size(const batch_site *s, op_vector operands) {
  form axis = with_axis(s->axis, &(form){0});
  APPEND(operands, form_size(s->sk, &axis, 0));
  return operands;
}

static batch_axis open_callee(const batch_site *s, const char *name, op_vector operands,
                              op_vector *in) {
  sketch *sk = sketch_open(s->b, name, operands, in);
  return (batch_axis){sk, s->axis.bound,
                      s->axis.size ? run_size_of(sk, in->at[in->count - 1]) : NULL, s->axis.job,
                      NULL};
}

static op_vector values_as(batch_axis axis, variable *const *from, variable_list to) {
  op_vector values = op_vector_new(to.count);
  for (size_t i = 0; i < to.count; i++) values.at[i] = value_as(axis, from[i], to.at[i]);
  return values;
}

static op_vector apply_routine(const batch_site *s, batch_axis axis, const routine *r,
                               op_vector inputs, variable_list results) {
  set_values(r->inputs, inputs);
  s->batch_routine(axis, r);
  return values_as(axis, r->outputs.at, results);
}

static hlo_op *tuple_of(const batch_site *s, op_vector values) {
  return hlo_tuple(s->b, values.at, values.count);
}

/* `first` is what the axis's active elements have made, and `second` what the others keep. */
static hlo_op *merge(const batch_site *s, batch_axis axis, hlo_op *first, hlo_op *second) {
  const activity *now = axis.activity;
  if (!shape_is_array(first->shape)) return first;
  if (!same_sizes(axis.sk, first, second)) {
    note_ragged(s);
    second = resize_as(axis.sk, second, first);
  }
  if (updated_array(now, first, now->first_op, second) == second) return first;
  return select_elements(axis.sk, now->is_active, first, second);
}

/* A size that an idle element computes could fail the run. */
static bool may_run_idly(const equation *s) {
  for (const routine *r = s->routines; r < s->routines + s->routine_count; r++) {
    if (r->must_not_idle || has_ragged_equation(r)) return false;
    for (size_t i = 0; i < r->equations.count; i++)
      if (r->equations.at[i].routine_count && !may_run_idly(&r->equations.at[i])) return false;
  }
  return true;
}

/* A branch goes on from the updates of those before it, which leave its own elements alone. */
static hlo_op *select_among_branches(const batch_site *s) {
  size_t count = s->equation->routine_count, first = s->equation->inputs.count;
  hlo_op *numbers = branch_numbers(s->sk, input_value(s, 0), count);
  size_t first_op = sketch_ops(s->sk).count;
  map latest = {.memory = scratch()}, *updated = NULL;
  op_vector results = {0};
  for (size_t k = count; k--;) {
    const routine *branch = &s->equation->routines[k];
    first -= branch->inputs.count;
    op_vector inputs = values_as(s->axis, s->equation->inputs.at + first, branch->inputs);
    for (size_t i = 0; i < inputs.count; i++)
      if (map_get_pointer(&latest, inputs.at[i]))
        inputs.at[i] = map_get_pointer(&latest, inputs.at[i]);
    batch_axis axis = with_activity(s->axis, hlo_eq(s->b, numbers, s32_constant(s->b, (int64_t)k)),
                                    true, s->equation->outputs);
    if (updated) axis.activity->updated = updated;
    updated = axis.activity->updated;
    op_vector own = apply_routine(s, axis, branch, inputs, s->equation->outputs);
    for (size_t i = 0; i < own.count; i++) {
      if (results.count) own.at[i] = merge(s, axis, own.at[i], results.at[i]);
      hlo_op *array = updated_array(axis.activity, own.at[i], first_op, NULL);
      if (array != own.at[i]) *map_pointer_slot(&latest, array) = own.at[i];
    }
    results = own;
  }
  return tuple_of(s, results);
}

/* Keeps of `sources` the operands of which a branch's results are updates, or that they are. */
static void match_sources(batch_axis axis, op_vector in, op_vector operands, op_vector results,
                          op_vector sources, bool is_first) {
  map operand_of = {.memory = scratch()};
  for (size_t i = 0; i < in.count; i++) *map_pointer_slot(&operand_of, in.at[i]) = operands.at[i];
  for (size_t i = 0; i < results.count; i++) {
    hlo_op *source =
        map_get_pointer(&operand_of, updated_array(axis.activity, results.at[i], 0, NULL));
    sources.at[i] = is_first || sources.at[i] == source ? source : NULL;
  }
}

/* If some elements are idle, the branches are told which, before the axis's size. */
hlo_op *batch_conditional(const batch_site *s) {
  if (is_mapped(s->equation->inputs.at[0]))
    return may_run_idly(s->equation) ? select_among_branches(s) : NULL;
  size_t count = s->equation->routine_count;
  const activity *now = s->axis.activity;
  variable_list outputs = s->equation->outputs;
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count), in;
  op_vector sources = op_vector_new(outputs.count);
  for (size_t k = 0, first = 1; k < count; first += s->equation->routines[k++].inputs.count) {
    const routine *branch = &s->equation->routines[k];
    operands[k] = values_as(s->axis, s->equation->inputs.at + first, branch->inputs);
    if (now) APPEND(operands[k], now->is_active);
    operands[k] = with_size(s, operands[k]);
    batch_axis axis = open_callee(s, branch->name, operands[k], &in);
    if (now && axis.size) notes_of(axis.sk, in.at[in.count - 2])->sizes[0] = axis.size;
    if (now) axis = with_activity(axis, in.at[in.count - 2], now->may_be_none, outputs);
    op_vector results = apply_routine(s, axis, branch, in, outputs);
    if (now) match_sources(axis, in, operands[k], results, sources, k == 0);
    branches[k] = sketch_close(axis.sk, results);
  }
  op_vector results = flat_conditional(s->sk, input_value(s, 0), branches, operands, count);
  for (size_t i = 0; i < results.count; i++)
    if (sources.at[i] && is_mapped(outputs.at[i]))
      as_update_of(s->axis, assume_sizes(s->sk, results.at[i], sources.at[i]), sources.at[i]);
  return tuple_of(s, results);
}

static variable_list changing_state(const routine *body) {
  variable_list changing = {0};
  for (size_t i = 0; i < body->inputs.count; i++)
    if (!is_invariant(body, i)) PUSH(scratch(), changing, body->inputs.at[i]);
  return changing;
}

/* With a mapped predicate the loop runs while it holds of any element, and the others stay put. If
 * they count, so does the loop, which lets reverse mode bound its trips. Its count and limit come
 * after the state. */
hlo_op *batch_while(const batch_site *s) {
  const routine *condition = &s->equation->routines[0], *body = &s->equation->routines[1];
  bool is_masked = is_mapped(condition->outputs.at[0]);
  if (is_masked && !may_run_idly(s->equation)) return NULL;
  op_vector state = values_as(s->axis, s->equation->inputs.at, body->inputs), in;
  loop_counter counter = is_masked ? counter_of(s->equation) : (loop_counter){0};
  size_t count = state.count;
  if (counter.limit) {
    apply_routine(s, s->axis, condition, state, condition->outputs);
    APPEND(state, hlo_constant_int(s->b, HLO_S64, 0));
    hlo_op *most =
        hlo_reduce_by(s->b, trips_to_come(s->sk, s->equation, counter), "maximum", DIMS(0));
    APPEND(state, hlo_max(s->b, most, state.at[count]));
  }
  state = with_size(s, state);

  batch_axis axis = open_callee(s, condition->name, state, &in);
  hlo_op *goes_on = counter.limit ? hlo_lt(axis.sk->builder, in.at[count], in.at[count + 1])
                                  : apply_routine(s, axis, condition, in, condition->outputs).at[0];
  if (goes_on->shape->rank) goes_on = hlo_reduce_by(axis.sk->builder, goes_on, "or", DIMS(0));
  const hlo_computation *test = hlo_build_computation(axis.sk->builder, goes_on);

  axis = open_callee(s, body->name, state, &in);
  if (is_masked) {
    goes_on = apply_routine(s, axis, condition, in, condition->outputs).at[0];
    axis = with_activity(axis, goes_on, false, changing_state(body));
  }
  op_vector next = apply_routine(s, axis, body, in, body->inputs);
  for (size_t i = 0; i < next.count; i++)
    in.at[i] = is_masked ? merge(s, axis, next.at[i], body->inputs.at[i]->value) : next.at[i];
  if (counter.limit)
    in.at[count] =
        hlo_add(axis.sk->builder, in.at[count], hlo_constant_int(axis.sk->builder, HLO_S64, 1));
  return tuple_of(s, flat_while(s->sk, test, sketch_close(axis.sk, in), state));
}
