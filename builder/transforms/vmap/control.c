/* Batching rules of while and conditional, and the loop for ops that have no rule. Every called
 * computation takes the axis's size after its own operands. */
#include "builder/transforms/vmap/batching.h"

static op_vector with_size(const batch_site *s, op_vector operands) {
  form axis = with_axis(s->axis, &(form){0});
  APPEND(operands, form_size(s->sk, &axis, 0));
  return operands;
}

static batch_axis open_callee(const batch_site *s, const char *name, op_vector operands,
                              op_vector *in) {
  sketch *sk = sketch_open(s->b, name, operands, in);
  return (batch_axis){sk, s->axis.bound,
                      s->axis.size ? run_size_of(sk, in->at[in->count - 1]) : NULL,
                      s->axis.loses_sizes};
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

static hlo_op *select_elements(sketch *sk, hlo_op *takes_first, hlo_op *first, hlo_op *second) {
  form whole = form_of(sk, first);
  return hlo_select(sk->builder, broadcast_to_form(sk, takes_first, INTS(0), &whole), first,
                    second);
}

static hlo_op *merge(const batch_site *s, sketch *sk, hlo_op *takes_first, hlo_op *first,
                     hlo_op *second) {
  if (first == second || !shape_is_array(first->shape)) return first;
  if (!same_sizes(sk, first, second)) refuse_ragged(s->op);
  return select_elements(sk, takes_first, first, second);
}

/* Under a mapped predicate, routines run even for elements that would not run them. */
static bool may_run_idly(const equation *s) {
  for (size_t k = 0; k < s->routine_count; k++)
    if (s->routines[k].must_not_idle) return false;
  return true;
}

bool diverges(const equation *s) {
  return s->routine_count &&
         is_mapped(s->op->opcode == OP_WHILE ? s->routines[0].outputs.at[0] : s->inputs.at[0]);
}

bool has_dynamic_output(const equation *s) {
  for (size_t i = 0; i < s->outputs.count; i++)
    if (is_mapped(s->outputs.at[i]) && s->outputs.at[i]->shape->dynamic) return true;
  return false;
}

static hlo_op *ask_for_loop(const batch_site *s) {
  if (has_dynamic_output(s->equation)) refuse_ragged(s->op);
  return NULL;
}

/* What a branch computes for an element that does not take it is dropped, but a derivative would
 * still find 0 * NaN there. So such elements get the inputs of one that does take it; and if there
 * is none, the branch is cut off from its inputs. */
static op_vector guarded_inputs(const batch_site *s, const routine *branch, op_vector inputs,
                                hlo_op *is_taken) {
  hlo_builder *b = s->b;
  form elements = form_of(s->sk, is_taken);
  hlo_op *places = hlo_select(b, is_taken, iota_of_form(s->sk, &elements, 0), s32_constant(b, -1));
  hlo_op *taker = hlo_reduce_by(b, places, "maximum", DIMS(0));
  for (size_t i = 0; i < inputs.count; i++) {
    hlo_op *x = inputs.at[i];
    if (is_mapped(branch->inputs.at[i]))
      x = select_elements(s->sk, is_taken, x,
                          repeated_along(s->axis, row_stack_get(s->sk, x, taker)));
    if (type_is(x->shape->type, KINDS_INEXACT))
      x = hlo_select(b, hlo_ge(b, taker, s32_constant(b, 0)), x, filled_as(s->sk, x, 0));
    inputs.at[i] = x;
  }
  return inputs;
}

static hlo_op *select_among_branches(const batch_site *s) {
  hlo_op *numbers = branch_numbers(s->sk, input_value(s, 0), s->equation->routine_count);
  size_t count = s->equation->routine_count, first = s->equation->inputs.count;
  op_vector results = {0};
  for (size_t k = count; k--;) {
    const routine *branch = &s->equation->routines[k];
    first -= branch->inputs.count;
    op_vector inputs = values_as(s->axis, s->equation->inputs.at + first, branch->inputs);
    hlo_op *is_taken = hlo_eq(s->b, numbers, s32_constant(s->b, (int64_t)k));
    op_vector own = apply_routine(s, s->axis, branch, guarded_inputs(s, branch, inputs, is_taken),
                                  s->equation->outputs);
    for (size_t i = 0; i < results.count; i++)
      own.at[i] = merge(s, s->sk, is_taken, own.at[i], results.at[i]);
    results = own;
  }
  return tuple_of(s, results);
}

hlo_op *batch_conditional(const batch_site *s) {
  if (diverges(s->equation))
    return may_run_idly(s->equation) ? select_among_branches(s) : ask_for_loop(s);
  size_t count = s->equation->routine_count;
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count), in;
  for (size_t k = 0, first = 1; k < count; first += s->equation->routines[k++].inputs.count) {
    const routine *branch = &s->equation->routines[k];
    operands[k] = with_size(s, values_as(s->axis, s->equation->inputs.at + first, branch->inputs));
    batch_axis axis = open_callee(s, branch->name, operands[k], &in);
    branches[k] = sketch_close(axis.sk, apply_routine(s, axis, branch, in, s->equation->outputs));
  }
  return tuple_of(s, flat_conditional(s->sk, input_value(s, 0), branches, operands, count));
}

/* With a mapped predicate the loop runs while it holds of any element, and the others stay put. */
hlo_op *batch_while(const batch_site *s) {
  const routine *condition = &s->equation->routines[0], *body = &s->equation->routines[1];
  bool is_masked = diverges(s->equation);
  if (is_masked && !may_run_idly(s->equation)) return ask_for_loop(s);
  op_vector state = with_size(s, values_as(s->axis, s->equation->inputs.at, body->inputs)), in;

  batch_axis axis = open_callee(s, condition->name, state, &in);
  hlo_op *goes_on = apply_routine(s, axis, condition, in, condition->outputs).at[0];
  const hlo_computation *test = hlo_build_computation(
      axis.sk->builder,
      is_masked ? hlo_reduce_by(axis.sk->builder, goes_on, "or", DIMS(0)) : goes_on);

  axis = open_callee(s, body->name, state, &in);
  if (is_masked) goes_on = apply_routine(s, axis, condition, in, condition->outputs).at[0];
  op_vector next = apply_routine(s, axis, body, in, body->inputs);
  for (size_t i = 0; i < next.count; i++)
    in.at[i] = is_masked ? merge(s, axis.sk, goes_on, next.at[i], in.at[i]) : next.at[i];
  return tuple_of(s, flat_while(s->sk, test, sketch_close(axis.sk, in), state));
}

static hlo_op *put_element(sketch *sk, hlo_op *stack, hlo_op *index, hlo_op *element) {
  hlo_builder *b = sk->builder;
  form so_far = form_of(sk, stack), given = form_of(sk, element);
  for (int d = 0; d < given.shape.rank; d++) {
    if (!given.sizes[d]) continue;
    hlo_op *sizes[] = {form_size(sk, &so_far, d + 1), form_size(sk, &given, d)};
    hlo_assert(b, hlo_or(b, hlo_eq(b, index, s32_constant(b, 0)), hlo_eq(b, sizes[0], sizes[1])),
               "a size would differ between mapped elements: it is both {0} and {1}", sizes, 2);
  }
  return row_stack_put(sk, stack, index, element, false);
}

/* The state is the outputs, of which the mapped ones are stacked, the inputs, and the index. */
hlo_op *batch_by_loop(const batch_site *s) {
  variable_list outputs = s->equation->outputs, inputs = s->equation->inputs;
  op_vector state = op_vector_new(outputs.count), in;
  for (size_t i = 0; i < outputs.count; i++) {
    const hlo_shape *shape = outputs.at[i]->shape;
    state.at[i] = !is_mapped(outputs.at[i])
                      ? empty_array(s->sk, shape)
                      : row_stack_new(s->sk, shape, s->axis.bound, s->axis.size);
  }
  *s->axis.loses_sizes |= has_dynamic_output(s->equation);
  op_vector_extend(&state, values_of(inputs));
  size_t index = state.count;
  APPEND(state, s32_constant(s->b, 0));
  state = with_size(s, state);

  sketch *sk = sketch_open(s->b, "elements_remain", state, &in);
  const hlo_computation *test =
      hlo_build_computation(sk->builder, hlo_lt(sk->builder, in.at[index], in.at[index + 1]));

  sk = sketch_open(s->b, "one_element", state, &in);
  op_vector element = op_vector_new(inputs.count);
  for (size_t i = 0; i < inputs.count; i++) {
    hlo_op *whole = in.at[outputs.count + i];
    element.at[i] = is_mapped(inputs.at[i]) ? row_stack_get(sk, whole, in.at[index]) : whole;
  }
  op_vector results = emit_equation(sk, s->equation, element);
  for (size_t i = 0; i < outputs.count; i++)
    in.at[i] = is_mapped(outputs.at[i]) ? put_element(sk, in.at[i], in.at[index], results.at[i])
                                        : results.at[i];
  in.at[index] = hlo_add(sk->builder, in.at[index], s32_constant(sk->builder, 1));

  state = flat_while(s->sk, test, sketch_close(sk, in), state);
  for (size_t i = 0; i < outputs.count; i++)
    if (is_mapped(outputs.at[i]))
      state.at[i] = resize_along(s->sk, state.at[i], 0, s->axis.bound, s->axis.size);
  return tuple_of(s, state);
}
