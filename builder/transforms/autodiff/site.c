/* What the rules of derivatives are written with. */
#include "builder/transforms/autodiff/derivatives.h"

hlo_op *site_result(jvp_site *s) {
  if (!s->outputs.values.count)
    s->outputs.values = emit_equation(s->sk, s->equation, values_of(s->equation->inputs));
  return s->outputs.values.count ? s->outputs.values.at[0] : NULL;
}

hlo_op *tangent_or_zeros(jvp_site *s, size_t input) {
  return s->dx[input] ? s->dx[input] : filled_as(s->sk, s->x[input], 0);
}

hlo_op *tangent_sum(hlo_builder *b, hlo_op *x, hlo_op *y) {
  return x && y ? hlo_add(b, x, y) : x ? x : y;
}

hlo_op *site_op_on(jvp_site *s, hlo_op *const *operands, size_t count) {
  hlo_op *result = site_result(s), op = prototype_of(s->op);
  return assume_sizes(s->sk, builder_add_on(s->b, &op, operands, count), result);
}

void refuse_derivative(const hlo_op *op, const char *why) {
  const char *name = op->opcode == OP_CUSTOM_CALL ? op->custom.target : op_row(op)->name;
  fail_at(op, HLO_UNSUPPORTED, "%s has no derivative%s", name, why);
}

bool scatter_overwrites(const hlo_op *scatter) {
  const hlo_op *result = scatter->callees[0]->root;
  while (result->opcode == OP_COPY) result = result->operands[0];
  return result == scatter->callees[0]->parameters[1];
}

const hlo_computation *loop_condition(jvp_site *s, op_vector state) {
  const routine *condition = &s->equation->routines[0];
  op_vector in;
  sketch *sk = sketch_open(s->b, condition->name, state, &in);
  return hlo_build_computation(sk->builder, emit_routine(sk, condition, in).at[0]);
}

hlo_op *differentiate_instead(jvp_site *s, const hlo_computation *equal) {
  size_t count = s->equation->inputs.count;
  duals inputs = {{s->x, count, count}, {s->dx, count, count}};
  s->outputs = s->differentiate_function(s->sk, s->mode, equal, inputs);
  return s->outputs.tangents.at[0];
}
