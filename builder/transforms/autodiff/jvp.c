/* Forward mode: the walk that applies the rules, and the rules of linear ops. */
#include "builder/transforms/autodiff/patterns.h"
#include "interp/custom_calls/custom_call.h"

static hlo_op *jvp_zero(jvp_site *s) {
  (void)s;
  return NULL;
}

/* Linear in all its float and complex operands together. */
static hlo_op *jvp_linear(jvp_site *s) {
  op_vector operands = op_vector_new(s->op->operand_count);
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = is_inexact(s->x[i]->shape) ? tangent_or_zeros(s, i) : s->x[i];
  return site_op_on(s, operands.at, operands.count);
}

static hlo_op *jvp_bilinear(jvp_site *s) {
  hlo_op *sum = NULL;
  for (size_t side = 0; side < 2; side++) {
    if (!s->dx[side]) continue;
    hlo_op **operands = arena_copy(scratch(), s->x, s->op->operand_count, sizeof *s->x);
    operands[side] = s->dx[side];
    sum = tangent_sum(s->b, sum, site_op_on(s, operands, s->op->operand_count));
  }
  return sum;
}

/* The expansion costs as much again for each group, so only reverse mode's tangent uses it. */
static hlo_op *jvp_ragged_dot(jvp_site *s) {
  if (!s->mode.is_reverse) return jvp_bilinear(s);
  hlo_op *tangent = differentiate_instead(s, expand_ragged_dot(s->b, s->equation));
  s->outputs.values.count = 0;
  return tangent;
}

static hlo_op *jvp_identity(jvp_site *s) { return s->dx[0]; }

static hlo_op *jvp_bitcast_convert(jvp_site *s) {
  if (!is_inexact(s->x[0]->shape)) return jvp_float_from_bits(s);
  if (s->x[0]->shape->type != s->op->shape->type) refuse_derivative(s->op, " between two types");
  return s->dx[0];
}

static hlo_op *jvp_stochastic_convert(jvp_site *s) {
  return converted(s->sk, s->dx[0], s->op->shape->type);
}

/* Ops that give only integers need no rule, and nor do those that flattening takes away. */
static jvp_rule *const rules[OPCODE_COUNT] = {
#define OP(id, name, arity, callees, kinds, flags, rule, reference, jvp, ...) jvp,
#include "hlo/ops.def"
};

jvp_rule *jvp_rule_of(const hlo_op *op) {
  if (rules_of(op)) return op->rules->function ? jvp_special : jvp_call_with_rules;
  switch (op_target(op)) {
  case TARGET_STOP_GRADIENT: return jvp_zero;
  case TARGET_POTRF: return jvp_potrf;
  case TARGET_GETRF: return jvp_getrf;
  case TARGET_EIGH:
  case TARGET_SYEVD:
  case TARGET_HEEVD: return jvp_eigh;
  case TARGET_GEEV: return jvp_eigenvalues;
  case TARGET_GESDD: return jvp_svd;
  case TARGET_QR:
  case TARGET_GEQP3:
  case TARGET_GEQRF: return jvp_qr;
  case TARGET_HOUSEHOLDER_PRODUCT:
  case TARGET_ORGQR: return jvp_householder_product;
  case TARGET_DIGAMMA:
  case TARGET_LGAMMA: return jvp_gamma_target;
  case TARGET_CONVOLUTION_INPUT_GRAD:
  case TARGET_CONVOLUTION_KERNEL_GRAD: return jvp_convolution_gradient;
  default: return rules[op->opcode];
  }
}

static bool has_zero_derivative(const hlo_op *op) { return jvp_rule_of(op) == jvp_zero; }

static bool has_elements(const hlo_shape *shape) {
  return is_inexact(shape) && shape_element_count(shape) > 0;
}

static op_vector tangents_of(variable_list variables) {
  op_vector tangents = op_vector_new(variables.count);
  for (size_t i = 0; i < tangents.count; i++) tangents.at[i] = variables.at[i]->tangent;
  return tangents;
}

static void set_duals(sketch *sk, variable_list variables, duals given) {
  for (size_t i = 0; i < variables.count; i++) {
    variable *v = variables.at[i];
    v->value = with_marks(sk, given.values.at[i], v->shape);
    v->tangent =
        is_active(v) && given.tangents.at[i] ? resize_as(sk, given.tangents.at[i], v->value) : NULL;
  }
}

static bool needs_rule(const equation *s) {
  bool has_tangent = s->op->opcode == OP_BITCAST_CONVERT && !is_inexact(s->inputs.at[0]->shape);
  bool is_wanted = false;
  for (size_t i = 0; i < s->inputs.count; i++) has_tangent |= s->inputs.at[i]->tangent != NULL;
  for (size_t i = 0; i < s->outputs.count; i++) is_wanted |= is_active(s->outputs.at[i]);
  return has_tangent && is_wanted;
}

static duals differentiate_routine(sketch *sk, derivative_mode mode, const routine *r,
                                   duals inputs);

static void differentiate_equation(sketch *sk, derivative_mode mode, const equation *s) {
  jvp_site site = {.sk = sk,
                   .b = sk->builder,
                   .mode = mode,
                   .equation = s,
                   .op = s->op,
                   .differentiate_routine = differentiate_routine,
                   .differentiate_function = differentiate_function};
  site.outputs.tangents = op_vector_new(s->outputs.count);
  const op_source *outer = builder_set_source(sk->builder, s->op->source);
  if (needs_rule(s)) {
    site.x = values_of(s->inputs).at;
    site.dx = tangents_of(s->inputs).at;
    jvp_rule *rule = smoothing_rule(&site);
    if (!rule) rule = one_sided_rule(&site);
    if (!rule) rule = jvp_rule_of(s->op);
    if (!rule) refuse_derivative(s->op, "; stop_gradient on its operands treats it as constant");
    if (op_target(s->op)) custom_call_check(s->op, NULL); /* The verifier takes it on trust. */
    /* The primal comes first, so that it is the op that is asked for any new size. */
    if (op_row(s->op)->flags & ELEMENTWISE && s->op->opcode != OP_MAP) site_result(&site);
    hlo_op *first = rule(&site);
    site.outputs.tangents.at[0] = first;
  }
  site_result(&site);
  set_duals(sk, s->outputs, site.outputs);
  builder_set_source(sk->builder, outer);
}

static duals differentiate_routine(sketch *sk, derivative_mode mode, const routine *r,
                                   duals inputs) {
  set_duals(sk, r->inputs, inputs);
  for (size_t i = 0; i < r->equations.count; i++)
    differentiate_equation(sk, mode, &r->equations.at[i]);
  return (duals){values_of(r->outputs), tangents_of(r->outputs)};
}

duals differentiate_function(sketch *sk, derivative_mode mode, const hlo_computation *function,
                             duals inputs) {
  const routine *flat = flat_form_with_rules(sk->builder, function, mode.tally);
  survey known = {{.memory = scratch()}, {.memory = scratch()}};
  mode.survey = &known;
  note_definitions(&known, flat);
  connect_through_bits(&known, flat);
  flow_connect(flat, &(flow_rules){.carries = has_elements, .blocks = has_zero_derivative});
  for (size_t i = 0; i < flat->inputs.count; i++)
    if (inputs.tangents.at[i] && has_elements(flat->inputs.at[i]->shape))
      flow_spread(flat->inputs.at[i], DOWNSTREAM);
  for (size_t i = 0; i < flat->outputs.count; i++) flow_spread(flat->outputs.at[i], UPSTREAM);
  note_guards(&known, flat);
  return differentiate_routine(sk, mode, flat, inputs);
}
