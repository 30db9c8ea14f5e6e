/* Derivatives of calls that have rules. A rule of either mode can serve the other, transposed. */
#include "builder/transforms/autodiff/pullback.h"
#include "builder/transforms/flat/rules.h"

static int_list positions_of(op_vector tangents) {
  int64_t *positions = NEW_ARRAY(scratch(), int64_t, tangents.count);
  size_t count = 0;
  for (size_t i = 0; i < tangents.count; i++)
    if (tangents.at[i]) positions[count++] = (int64_t)i;
  return (int_list){positions, count};
}

const hlo_computation *vjp_of_whole(hlo_builder *builder, const hlo_computation *function,
                                    op_vector tangents) {
  const hlo_op *call = function->root;
  if (!rules_of(call) || !call->rules->source || function->op_count != call->operand_count + 1 ||
      function->parameter_count != call->operand_count)
    return NULL;
  for (size_t p = 0; p < call->operand_count; p++)
    if (call->operands[p] != function->parameters[p]) return NULL;
  const rule_source *source = call->rules->source;
  derivative_rule rule = source->derive(builder, source, positions_of(tangents), true);
  return rule.is_reverse ? rule.computation : NULL;
}

/* A rule at one call. */
typedef struct rule_use {
  linear_call call;
  derivative_rule rule;
  duals inputs, outputs;
} rule_use;

static derivative_rule rule_for(const jvp_site *s, op_vector tangents) {
  const derivative_rules *rules = s->op->rules;
  if (rules->source)
    return rules->source->derive(s->b, rules->source, positions_of(tangents), s->mode.is_reverse);
  if (s->mode.is_reverse && rules->stored[RULE_VJP])
    return (derivative_rule){rules->stored[RULE_VJP], .is_reverse = true, .is_stored = true};
  if (!rules->stored[RULE_JVP])
    refuse_derivative(s->op, rules->stored[RULE_VJP]
                                 ? " in forward mode, since it has a custom VJP and no JVP"
                                 : ", since the module has lost the custom rule that it names");
  return (derivative_rule){rules->stored[RULE_JVP], .is_reverse = false, .is_stored = true};
}

/* Whether the rule takes or gives a derivative for this input, or this output. */
static bool covers_input(const rule_use *use, size_t i) {
  return use->rule.is_stored || use->inputs.tangents.at[i];
}
static bool covers_output(const rule_use *use, const hlo_shape *shape) {
  return use->rule.is_stored || is_inexact(shape);
}

/* What the rule takes before its seeds. */
static op_vector primal_operands(const rule_use *use) {
  op_vector operands = {0};
  op_vector_extend(&operands, use->inputs.values);
  if (use->rule.is_stored) op_vector_extend(&operands, use->outputs.values);
  return operands;
}

static shape_list jvp_results(const rule_use *use, variable_list outputs) {
  shape_list shapes = {0};
  for (size_t o = 0; !use->rule.is_stored && o < outputs.count; o++)
    PUSH(scratch(), shapes, outputs.at[o]->shape);
  for (size_t o = 0; o < outputs.count; o++)
    if (covers_output(use, outputs.at[o]->shape)) PUSH(scratch(), shapes, outputs.at[o]->shape);
  return shapes;
}

/* Reverse mode needs the rule as linear ops, which is its own derivative by its seeds. */
static void apply_jvp(jvp_site *s, const rule_use *use) {
  duals in = {primal_operands(use), {0}}, out;
  in.tangents = op_vector_new(in.values.count);
  for (size_t i = 0; i < use->inputs.values.count; i++) {
    if (!covers_input(use, i)) continue;
    APPEND(in.values, s->mode.is_reverse ? filled_as(s->sk, s->x[i], 0) : tangent_or_zeros(s, i));
    APPEND(in.tangents, s->dx[i]);
  }
  variable_list outputs = s->equation->outputs;
  shape_list results = jvp_results(use, outputs);
  if (s->mode.is_reverse)
    out = s->differentiate_function(
        s->sk, s->mode, adapted_rule(s->b, use->rule.computation, shapes_of(in.values), results),
        in);
  else
    out.values = out.tangents = call_rule_on(s->sk, use->rule.computation, in.values, results);
  size_t next = use->rule.is_stored ? 0 : outputs.count;
  if (next) s->outputs.values = op_range(out.values, 0, next);
  for (size_t o = 0; o < outputs.count; o++)
    if (covers_output(use, outputs.at[o]->shape))
      s->outputs.tangents.at[o] = out.tangents.at[next++];
}

/* The cotangents come last. */
static shape_list vjp_results(const rule_use *use) {
  shape_list shapes = use->rule.is_stored ? (shape_list){0} : shapes_of(use->outputs.values);
  for (size_t i = 0; i < use->inputs.values.count; i++)
    if (covers_input(use, i)) PUSH(scratch(), shapes, use->inputs.values.at[i]->shape);
  return shapes;
}

static void transpose_by_vjp(sketch *sk, linear_call *call) {
  const rule_use *use = (rule_use *)call;
  op_vector operands = primal_operands(use), values = use->outputs.values;
  bool is_zero = true;
  for (size_t o = 0; o < values.count; o++) {
    hlo_op *cotangent = cotangent_of(sk, use->outputs.tangents.at[o]);
    is_zero &= !cotangent;
    if (covers_output(use, values.at[o]->shape))
      APPEND(operands, cotangent ? cotangent : filled_as(sk, values.at[o], 0));
  }
  if (is_zero) return;
  op_vector results = call_rule_on(sk, use->rule.computation, operands, vjp_results(use));
  for (size_t i = use->inputs.values.count, end = results.count; i--;)
    if (covers_input(use, i)) add_cotangent(sk, use->inputs.tangents.at[i], results.at[--end]);
}

static bool is_seeded(const equation *s, size_t input) {
  return s->inputs.at[input]->reached[DOWNSTREAM];
}

/* An element-wise op that is not linear in what the seeds reach, as in a rule that clips. */
static const hlo_op *nonlinear_op_in(const routine *r) {
  for (const equation *s = r->equations.at; s && s < r->equations.at + r->equations.count; s++) {
    const hlo_op *inner = NULL;
    for (size_t k = 0; k < s->routine_count && !inner; k++)
      inner = nonlinear_op_in(&s->routines[k]);
    if (inner) return inner;
    size_t seeded = 0;
    for (size_t i = 0; i < s->inputs.count; i++) seeded += is_seeded(s, i);
    if (!seeded || !(op_row(s->op)->flags & ELEMENTWISE)) continue;
    switch (s->op->opcode) {
    case OP_ADD:
    case OP_COMPLEX:
    case OP_CONVERT:
    case OP_IMAG:
    case OP_NEGATE:
    case OP_REAL:
    case OP_REDUCE_PRECISION:
    case OP_SELECT:
    case OP_SUBTRACT: continue;
    case OP_DIVIDE: seeded = 1 + is_seeded(s, 1); break;
    case OP_FMA:
    case OP_MULTIPLY: seeded = (size_t)is_seeded(s, 0) + is_seeded(s, 1); break;
    default: return s->op;
    }
    if (seeded > 1) return s->op;
  }
  return NULL;
}

static bool blocks_nothing(const hlo_op *op) {
  (void)op;
  return false;
}

static void require_linear(const jvp_site *s, const hlo_computation *vjp, size_t first_seed) {
  static const flow_rules floats = {.carries = is_inexact, .blocks = blocks_nothing};
  const routine *flat = flat_form_of(s->b, vjp, &(work_tally){0});
  flow_connect(flat, &floats);
  for (size_t i = first_seed; i < flat->inputs.count; i++)
    flow_spread(flat->inputs.at[i], DOWNSTREAM);
  const hlo_op *op = nonlinear_op_in(flat);
  if (op)
    refuse_derivative(
        s->op, arena_printf(scratch(),
                            " in forward mode, since it has only a VJP, which is not linear at %s",
                            op_description(op)));
}

/* Forward mode from a source's VJP, which is transposed in a computation of its own. */
static void apply_transposed_vjp(jvp_site *s, const rule_use *use) {
  op_vector operands = primal_operands(use), values = use->outputs.values, in;
  size_t first_seed = operands.count;
  for (size_t o = 0; o < values.count; o++)
    if (is_inexact(values.at[o]->shape)) APPEND(operands, filled_as(s->sk, values.at[o], 0));
  size_t end = operands.count;
  const hlo_computation *vjp =
      adapted_rule(s->b, use->rule.computation, shapes_of(operands), vjp_results(use));
  require_linear(s, vjp, first_seed);
  for (size_t i = 0; i < first_seed; i++)
    if (s->dx[i]) APPEND(operands, s->dx[i]);

  sketch *sk = sketch_taking(s->b, "transposed_vjp", shapes_of(operands), &in);
  duals seeded = {op_range(in, 0, end), op_vector_new(end)};
  for (size_t i = first_seed; i < end; i++)
    seeded.tangents.at[i] = tangent_placeholder(sk, in.at[i]);
  derivative_mode mode = s->mode;
  mode.is_reverse = true;
  duals out = s->differentiate_function(sk, mode, vjp, seeded);
  for (size_t i = end; i < in.count; i++)
    add_cotangent(sk, out.tangents.at[values.count + i - end], in.at[i]);
  transpose_sketch(sk);
  const hlo_computation *jvp = sketch_close(sk, output_cotangents(sk, seeded.tangents));

  op_vector tangents = leaves_of(s->sk, hlo_inline(s->b, jvp, operands.at, operands.count));
  for (size_t o = 0, next = 0; o < values.count; o++)
    if (is_inexact(values.at[o]->shape)) s->outputs.tangents.at[o] = tangents.at[next++];
}

hlo_op *jvp_call_with_rules(jvp_site *s) {
  size_t count = s->equation->inputs.count;
  rule_use *use = NEW(scratch(), rule_use);
  use->call.transpose = transpose_by_vjp;
  use->inputs = (duals){{s->x, count, count}, {s->dx, count, count}};
  use->rule = rule_for(s, use->inputs.tangents);
  if (!use->rule.computation) return differentiate_instead(s, s->op->callees[0]);
  if (use->rule.is_stored || use->rule.is_reverse) site_result(s);
  use->outputs = s->outputs;
  if (!use->rule.is_reverse) {
    apply_jvp(s, use);
  } else if (s->mode.is_reverse) {
    add_linear_call(s->sk, &use->call);
    site_outputs_from(s, s->outputs.values, s->equation->outputs);
  } else {
    apply_transposed_vjp(s, use);
  }
  return s->outputs.tangents.at[0];
}
