/* Batching rules of while and conditional, and the loop for ops that have no rule. Every called
 * computation takes the axis's size after its own operands. */
#include "builder/transforms/batching.h"

static op_vector with_size(const batch_site *s, op_vector operands) {
  form axis = with_axis(s->axis, &(form){0});
  APPEND(operands, form_size(s->g, &axis, 0));
  return operands;
}

static batch_axis open_callee(const batch_site *s, const char *name, op_vector operands,
                              op_vector *in) {
  graph *g = graph_open(s->b, name, operands, in);
  return (batch_axis){g, s->axis.bound, s->axis.size ? run_size_of(g, in->at[in->count - 1]) : NULL,
                      s->axis.loses_sizes};
}

static op_vector values_as(batch_axis axis, variable *const *from, variable_list to) {
  op_vector values = op_vector_new(to.count);
  for (size_t i = 0; i < to.count; i++) values.at[i] = value_as(axis, from[i], to.at[i]);
  return values;
}

static op_vector apply_region(batch_axis axis, const region *r, op_vector inputs,
                              variable_list results) {
  set_values(r->inputs, inputs);
  batch_region(axis, r);
  return values_as(axis, r->outputs.at, results);
}

static hlo_op *tuple_of(const batch_site *s, op_vector values) {
  return hlo_tuple(s->b, values.at, values.count);
}

static hlo_op *select_elements(graph *g, hlo_op *takes_first, hlo_op *first, hlo_op *second) {
  form whole = form_of(g, first);
  return hlo_select(g->builder, broadcast_to_form(g, takes_first, INTS(0), &whole), first, second);
}

static hlo_op *merge(const batch_site *s, graph *g, hlo_op *takes_first, hlo_op *first,
                     hlo_op *second) {
  if (first == second || !shape_is_array(first->shape)) return first;
  if (!same_sizes(g, first, second)) refuse_ragged(s->op);
  return select_elements(g, takes_first, first, second);
}

/* Under a mapped predicate, regions run even for elements that would not run them. */
static bool may_run_idly(const step *s) {
  for (size_t k = 0; k < s->region_count; k++)
    if (s->regions[k].must_not_idle) return false;
  return true;
}

bool diverges(const step *s) {
  return s->region_count &&
         is_mapped(s->op->opcode == OP_WHILE ? s->regions[0].outputs.at[0] : s->inputs.at[0]);
}

bool has_dynamic_output(const step *s) {
  for (size_t i = 0; i < s->outputs.count; i++)
    if (is_mapped(s->outputs.at[i]) && s->outputs.at[i]->shape->dynamic) return true;
  return false;
}

static hlo_op *ask_for_loop(const batch_site *s) {
  if (has_dynamic_output(s->step)) refuse_ragged(s->op);
  return NULL;
}

/* What a branch computes for an element that does not take it is dropped, but a derivative would
 * still find 0 * NaN there. So such elements get the inputs of one that does take it; and if there
 * is none, the branch is cut off from its inputs. */
static op_vector guarded_inputs(const batch_site *s, const region *branch, op_vector inputs,
                                hlo_op *is_taken) {
  hlo_builder *b = s->b;
  form elements = form_of(s->g, is_taken);
  hlo_op *places = hlo_select(b, is_taken, iota_of_form(s->g, &elements, 0), s32_constant(b, -1));
  hlo_op *taker = hlo_reduce_by(b, places, "maximum", DIMS(0));
  for (size_t i = 0; i < inputs.count; i++) {
    hlo_op *x = inputs.at[i];
    if (is_mapped(branch->inputs.at[i]))
      x = select_elements(s->g, is_taken, x,
                          repeated_along(s->axis, row_stack_get(s->g, x, taker)));
    if (type_is(x->shape->type, KINDS_INEXACT))
      x = hlo_select(b, hlo_ge(b, taker, s32_constant(b, 0)), x, filled_as(s->g, x, 0));
    inputs.at[i] = x;
  }
  return inputs;
}

/* The number of the branch that each element takes. The last is that of any index out of range. */
static hlo_op *branch_numbers(const batch_site *s) {
  hlo_builder *b = s->b;
  hlo_op *selector = input_value(s, 0), *last = s32_constant(b, (int64_t)s->step->region_count - 1);
  if (selector->shape->type == HLO_PRED) return converted(s->g, hlo_not(b, selector), HLO_S32);
  return hlo_select(b, hlo_lt(b, selector, s32_constant(b, 0)), last, hlo_min(b, selector, last));
}

static hlo_op *select_among_branches(const batch_site *s) {
  hlo_op *numbers = branch_numbers(s);
  size_t count = s->step->region_count, first = s->step->inputs.count;
  op_vector results = {0};
  for (size_t k = count; k--;) {
    const region *branch = &s->step->regions[k];
    first -= branch->inputs.count;
    op_vector inputs = values_as(s->axis, s->step->inputs.at + first, branch->inputs);
    hlo_op *is_taken = hlo_eq(s->b, numbers, s32_constant(s->b, (int64_t)k));
    op_vector own = apply_region(s->axis, branch, guarded_inputs(s, branch, inputs, is_taken),
                                 s->step->outputs);
    for (size_t i = 0; i < results.count; i++)
      own.at[i] = merge(s, s->g, is_taken, own.at[i], results.at[i]);
    results = own;
  }
  return tuple_of(s, results);
}

hlo_op *batch_conditional(const batch_site *s) {
  if (diverges(s->step)) return may_run_idly(s->step) ? select_among_branches(s) : ask_for_loop(s);
  size_t count = s->step->region_count;
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count), in;
  for (size_t k = 0, first = 1; k < count; first += s->step->regions[k++].inputs.count) {
    const region *branch = &s->step->regions[k];
    operands[k] = with_size(s, values_as(s->axis, s->step->inputs.at + first, branch->inputs));
    batch_axis axis = open_callee(s, branch->name, operands[k], &in);
    branches[k] = graph_close(axis.g, apply_region(axis, branch, in, s->step->outputs));
  }
  return tuple_of(s, flat_conditional(s->g, input_value(s, 0), branches, operands, count));
}

/* With a mapped predicate the loop runs while it holds of any element, and the others stay put. */
hlo_op *batch_while(const batch_site *s) {
  const region *condition = &s->step->regions[0], *body = &s->step->regions[1];
  bool is_masked = diverges(s->step);
  if (is_masked && !may_run_idly(s->step)) return ask_for_loop(s);
  op_vector state = with_size(s, values_as(s->axis, s->step->inputs.at, body->inputs)), in;

  batch_axis axis = open_callee(s, condition->name, state, &in);
  hlo_op *goes_on = apply_region(axis, condition, in, condition->outputs).at[0];
  const hlo_computation *test = hlo_build_computation(
      axis.g->builder,
      is_masked ? hlo_reduce_by(axis.g->builder, goes_on, "or", DIMS(0)) : goes_on);

  axis = open_callee(s, body->name, state, &in);
  if (is_masked) goes_on = apply_region(axis, condition, in, condition->outputs).at[0];
  op_vector next = apply_region(axis, body, in, body->inputs);
  for (size_t i = 0; i < next.count; i++)
    in.at[i] = is_masked ? merge(s, axis.g, goes_on, next.at[i], in.at[i]) : next.at[i];
  return tuple_of(s, flat_while(s->g, test, graph_close(axis.g, in), state));
}

static hlo_op *put_element(graph *g, hlo_op *stack, hlo_op *index, hlo_op *element) {
  hlo_builder *b = g->builder;
  form so_far = form_of(g, stack), given = form_of(g, element);
  for (int d = 0; d < given.shape.rank; d++) {
    if (!given.sizes[d]) continue;
    hlo_op *sizes[] = {form_size(g, &so_far, d + 1), form_size(g, &given, d)};
    hlo_assert(b, hlo_or(b, hlo_eq(b, index, s32_constant(b, 0)), hlo_eq(b, sizes[0], sizes[1])),
               "a size would differ between mapped elements: it is both {0} and {1}", sizes, 2);
  }
  return row_stack_put(g, stack, index, element);
}

/* The state is the outputs, of which the mapped ones are stacked, the inputs, and the index. */
hlo_op *batch_by_loop(const batch_site *s) {
  variable_list outputs = s->step->outputs, inputs = s->step->inputs;
  op_vector state = op_vector_new(outputs.count), in;
  for (size_t i = 0; i < outputs.count; i++) {
    const hlo_shape *shape = outputs.at[i]->shape;
    state.at[i] = !is_mapped(outputs.at[i])
                      ? empty_array(s->g, shape)
                      : row_stack_new(s->g, shape, s->axis.bound, s->axis.size);
  }
  *s->axis.loses_sizes |= has_dynamic_output(s->step);
  op_vector_extend(&state, values_of(inputs));
  size_t index = state.count;
  APPEND(state, s32_constant(s->b, 0));
  state = with_size(s, state);

  graph *g = graph_open(s->b, "elements_remain", state, &in);
  const hlo_computation *test =
      hlo_build_computation(g->builder, hlo_lt(g->builder, in.at[index], in.at[index + 1]));

  g = graph_open(s->b, "one_element", state, &in);
  op_vector element = op_vector_new(inputs.count);
  for (size_t i = 0; i < inputs.count; i++) {
    hlo_op *whole = in.at[outputs.count + i];
    element.at[i] = is_mapped(inputs.at[i]) ? row_stack_get(g, whole, in.at[index]) : whole;
  }
  op_vector results = emit_step(g, s->step, element);
  for (size_t i = 0; i < outputs.count; i++)
    in.at[i] = is_mapped(outputs.at[i]) ? put_element(g, in.at[i], in.at[index], results.at[i])
                                        : results.at[i];
  in.at[index] = hlo_add(g->builder, in.at[index], s32_constant(g->builder, 1));

  state = flat_while(s->g, test, graph_close(g, in), state);
  for (size_t i = 0; i < outputs.count; i++)
    if (is_mapped(outputs.at[i]))
      state.at[i] = resize_along(s->g, state.at[i], 0, s->axis.bound, s->axis.size);
  return tuple_of(s, state);
}
