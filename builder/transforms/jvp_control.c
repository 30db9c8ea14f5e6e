/* Forward rules of while and conditional: tangents travel beside their values. */
#include "builder/transforms/derivatives.h"

/* The values, and then a tangent for each variable that is active. */
static op_vector pack(graph *g, variable_list variables, duals given) {
  op_vector packed = with_marks_of(g, given.values, variables);
  for (size_t i = 0; i < variables.count; i++) {
    if (!is_active(variables.at[i])) continue;
    hlo_op *value = packed.at[i], *tangent = given.tangents.at[i];
    APPEND(packed, tangent ? resize_as(g, tangent, value) : filled_as(g, value, 0));
  }
  return packed;
}

static duals unpack(graph *g, variable_list variables, op_vector packed) {
  duals result = {op_range(packed, 0, variables.count), op_vector_new(variables.count)};
  for (size_t i = 0, next = variables.count; i < variables.count; i++)
    if (is_active(variables.at[i]))
      result.tangents.at[i] = assume_sizes(g, packed.at[next++], packed.at[i]);
  return result;
}

static op_vector pack_inputs(jvp_site *s, const region *r, size_t first) {
  size_t count = r->inputs.count;
  return pack(s->g, r->inputs,
              (duals){{s->x + first, count, count}, {s->dx + first, count, count}});
}

static const hlo_computation *forward_region(jvp_site *s, const region *r, op_vector operands,
                                             variable_list results) {
  op_vector in;
  graph *g = graph_open(s->b, r->name, operands, &in);
  duals out = differentiate_region(g, s->mode, r, unpack(g, r->inputs, in));
  return graph_close(g, pack(g, results, out));
}

const hlo_computation *loop_condition(jvp_site *s, op_vector state) {
  const region *condition = &s->step->regions[0];
  op_vector in;
  graph *g = graph_open(s->b, condition->name, state, &in);
  return hlo_build_computation(g->builder, emit_region(g, condition, in).at[0]);
}

hlo_op *jvp_while(jvp_site *s) {
  if (s->mode.is_reverse) return linearize_while(s);
  const region *body = &s->step->regions[1];
  op_vector state = pack_inputs(s, body, 0);
  const hlo_computation *condition = loop_condition(s, state);
  state = flat_while(s->g, condition, forward_region(s, body, state, body->inputs), state);
  s->outputs = unpack(s->g, body->inputs, state);
  return s->outputs.tangents.at[0];
}

hlo_op *jvp_conditional(jvp_site *s) {
  if (s->mode.is_reverse) return linearize_conditional(s);
  size_t count = s->step->region_count;
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->step->regions[k++].inputs.count) {
    operands[k] = pack_inputs(s, &s->step->regions[k], first);
    branches[k] = forward_region(s, &s->step->regions[k], operands[k], s->step->outputs);
  }
  op_vector results = flat_conditional(s->g, s->x[0], branches, operands, count);
  s->outputs = unpack(s->g, s->step->outputs, results);
  return s->outputs.tangents.at[0];
}
