/* Forward rules of while and conditional: tangents travel beside their values. */
#include "builder/transforms/autodiff/derivatives.h"

/* The values, and then a tangent for each variable that is active. */
static op_vector pack(sketch *sk, variable_list variables, duals given) {
  op_vector packed = with_marks_of(sk, given.values, variables);
  for (size_t i = 0; i < variables.count; i++) {
    if (!is_active(variables.at[i])) continue;
    hlo_op *value = packed.at[i], *tangent = given.tangents.at[i];
    APPEND(packed, tangent ? resize_as(sk, tangent, value) : filled_as(sk, value, 0));
  }
  return packed;
}

static duals unpack(sketch *sk, variable_list variables, op_vector packed) {
  duals result = {op_range(packed, 0, variables.count), op_vector_new(variables.count)};
  for (size_t i = 0, next = variables.count; i < variables.count; i++)
    if (is_active(variables.at[i]))
      result.tangents.at[i] = assume_sizes(sk, packed.at[next++], packed.at[i]);
  return result;
}

static op_vector pack_inputs(jvp_site *s, const routine *r, size_t first) {
  size_t count = r->inputs.count;
  return pack(s->sk, r->inputs,
              (duals){{s->x + first, count, count}, {s->dx + first, count, count}});
}

static const hlo_computation *forward_routine(jvp_site *s, const routine *r, op_vector operands,
                                              variable_list results) {
  op_vector in;
  sketch *sk = sketch_open(s->b, r->name, operands, &in);
  duals out = s->differentiate_routine(sk, s->mode, r, unpack(sk, r->inputs, in));
  return sketch_close(sk, pack(sk, results, out));
}

hlo_op *jvp_while(jvp_site *s) {
  if (s->mode.is_reverse) return linearize_while(s);
  const routine *body = &s->equation->routines[1];
  op_vector state = pack_inputs(s, body, 0);
  const hlo_computation *condition = loop_condition(s, state);
  state = flat_while(s->sk, condition, forward_routine(s, body, state, body->inputs), state);
  s->outputs = unpack(s->sk, body->inputs, state);
  return s->outputs.tangents.at[0];
}

hlo_op *jvp_conditional(jvp_site *s) {
  if (s->mode.is_reverse) return linearize_conditional(s);
  size_t count = s->equation->routine_count;
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->equation->routines[k++].inputs.count) {
    operands[k] = pack_inputs(s, &s->equation->routines[k], first);
    branches[k] = forward_routine(s, &s->equation->routines[k], operands[k], s->equation->outputs);
  }
  op_vector results = flat_conditional(s->sk, s->x[0], branches, operands, count);
  s->outputs = unpack(s->sk, s->equation->outputs, results);
  return s->outputs.tangents.at[0];
}
