/* The loop over elements, for ragged work and for ops that have no rule. */
#include "builder/transforms/vmap/batching.h"

/* The state is the outputs, of which the mapped ones are stacked; the inputs; the index; the axis's
 * size; and the largest size so far in each dynamic dimension of each stack. */
typedef struct element_loop {
  batch_axis axis;
  const routine *body;
  size_t index, first_width;
} element_loop;

static int_list stacked_widths(const variable *output) {
  return dimensions_in(is_mapped(output) ? output->shape->dynamic : 0);
}

static hlo_op *put_element(const element_loop *loop, sketch *sk, hlo_op *stack, hlo_op *index,
                           hlo_op *element, hlo_op **widths) {
  hlo_builder *b = sk->builder;
  bool pads = loop->axis.job->plan->pads;
  form given = form_of(sk, element);
  int_list dimensions = dimensions_in(stack->shape->dynamic >> 1);
  for (size_t i = 0; i < dimensions.count; i++) {
    hlo_op *sizes[] = {widths[i], form_size(sk, &given, dimensions.at[i])};
    if (!pads)
      hlo_assert(b, hlo_or(b, hlo_eq(b, index, s32_constant(b, 0)), hlo_eq(b, sizes[0], sizes[1])),
                 "a size would differ between mapped elements: it is both {0} and {1}; the option "
                 "`ragged` gives such results padded, with their sizes",
                 sizes, 2);
    widths[i] = hlo_max(b, sizes[0], sizes[1]);
  }
  return row_stack_put(sk, stack, index, element, pads);
}

/* Variables that stand both inside the loop and outside it keep their values. */
static op_vector emit_for_element(sketch *sk, const routine *r, op_vector inputs) {
  variable_list touched = {0};
  for (size_t i = 0; i < r->inputs.count; i++) PUSH(scratch(), touched, r->inputs.at[i]);
  for (size_t i = 0; i < r->equations.count; i++)
    for (size_t k = 0; k < r->equations.at[i].outputs.count; k++)
      PUSH(scratch(), touched, r->equations.at[i].outputs.at[k]);
  op_vector outer = values_of(touched), results = emit_routine(sk, r, inputs);
  set_values(touched, outer);
  return results;
}

static const hlo_computation *one_element(const element_loop *loop, op_vector state) {
  variable_list outputs = loop->body->outputs, inputs = loop->body->inputs;
  op_vector in, element = op_vector_new(inputs.count);
  sketch *sk = sketch_open(loop->axis.sk->builder, "one_element", state, &in);
  hlo_op *index = in.at[loop->index];
  for (size_t i = 0; i < inputs.count; i++) {
    hlo_op *whole = in.at[outputs.count + i];
    element.at[i] = is_mapped(inputs.at[i]) ? row_stack_get(sk, whole, index) : whole;
  }
  op_vector results = emit_for_element(sk, loop->body, element);
  for (size_t i = 0, width = loop->first_width; i < outputs.count; i++) {
    in.at[i] = is_mapped(outputs.at[i])
                   ? put_element(loop, sk, in.at[i], index, results.at[i], in.at + width)
                   : results.at[i];
    width += stacked_widths(outputs.at[i]).count;
  }
  in.at[loop->index] = hlo_add(sk->builder, index, s32_constant(sk->builder, 1));
  return sketch_close(sk, in);
}

op_vector map_by_loop(batch_axis axis, const routine *r) {
  sketch *sk = axis.sk;
  hlo_op *zero = s32_constant(sk->builder, 0);
  op_vector state = op_vector_new(r->outputs.count), in;
  for (size_t i = 0; i < state.count; i++) {
    const variable *output = r->outputs.at[i];
    state.at[i] = is_mapped(output) ? row_stack_new(sk, output->shape, axis.bound, axis.size)
                                    : empty_array(sk, output->shape);
    axis.job->loses_sizes |= output->shape->dynamic || !is_mapped(output);
  }
  op_vector_extend(&state, values_of(r->inputs));
  element_loop loop = {axis, r, state.count, state.count + 2};
  form places = with_axis(axis, &(form){0});
  APPEND(state, zero);
  APPEND(state, form_size(sk, &places, 0));
  for (size_t i = 0; i < r->outputs.count; i++)
    for (size_t k = stacked_widths(r->outputs.at[i]).count; k--;) APPEND(state, zero);

  hlo_builder *test = sketch_open(sk->builder, "elements_remain", state, &in)->builder;
  const hlo_computation *condition =
      hlo_build_computation(test, hlo_lt(test, in.at[loop.index], in.at[loop.index + 1]));
  state = flat_while(sk, condition, one_element(&loop, state), state);
  for (size_t i = 0, width = loop.first_width; i < r->outputs.count; i++) {
    int_list dimensions = stacked_widths(r->outputs.at[i]);
    for (size_t k = 0; axis.job->plan->pads && k < dimensions.count; k++)
      state.at[i] =
          hlo_set_dimension_size(sk->builder, state.at[i], state.at[width++], dimensions.at[k] + 1);
  }
  return op_range(state, 0, r->outputs.count);
}
