/* A call that has derivative rules stays one when it is mapped, and its rules are mapped with it.
 */
#include "builder/special/special.h"
#include "builder/transforms/flat/rules.h"
#include "builder/transforms/vmap/batching.h"
#include "dynhlo/transforms.h"

typedef struct mapped_call {
  rule_source source;
  const rule_source *unmapped;
  batch_plan plan; /* With an axis for each array of the arguments. */
  size_t input_count;
} mapped_call;

static const hlo_computation *mapped_by_leaf(hlo_builder *builder, const hlo_computation *function,
                                             const batch_plan *plan) {
  return batched_computation(builder,
                             adapted_rule(builder, function, parameter_leaf_shapes(function),
                                          leaf_shapes(function->root->shape)),
                             plan);
}

/* An argument that all elements share gets the sum of their cotangents. */
static const hlo_computation *with_shared_sums(hlo_builder *builder, const mapped_call *call,
                                               const hlo_computation *vjp, int_list wrt) {
  op_vector in;
  sketch *sk = sketch_taking(builder, vjp->name, parameter_leaf_shapes(vjp), &in);
  op_vector results = call_rule_on(sk, vjp, in, leaf_shapes(vjp->root->shape));
  for (size_t k = 0; k < wrt.count; k++) {
    if (call->plan.in_axes[wrt.at[k]] != HLO_NOT_MAPPED) continue;
    hlo_op **cotangent = &results.at[results.count - wrt.count + k];
    *cotangent = type_is((*cotangent)->shape->type, KINDS_INEXACT)
                     ? sum_dimensions(sk, *cotangent, only_dimension(0))
                     : in.at[wrt.at[k]];
  }
  return sketch_close(sk, results);
}

static const hlo_computation *mapped_rule(hlo_builder *builder, const mapped_call *call,
                                          const hlo_computation *rule, bool is_reverse,
                                          int_list wrt) {
  if (!rule) return NULL;
  size_t count = parameter_leaf_shapes(rule).count, tangents = is_reverse ? 0 : wrt.count;
  if (count < call->input_count + tangents ||
      leaf_shapes(rule->root->shape).count < wrt.count - tangents)
    fail(HLO_INVALID, "the rule %s has too few arrays for its function", rule->name);
  int64_t *axes = NEW_ARRAY(scratch(), int64_t, count);
  for (size_t i = 0; i < call->input_count; i++) axes[i] = call->plan.in_axes[i];
  for (size_t k = 0; k < tangents; k++) axes[count - tangents + k] = axes[wrt.at[k]];
  batch_plan plan = call->plan;
  plan.in_axes = axes;
  rule = mapped_by_leaf(builder, rule, &plan);
  return is_reverse ? with_shared_sums(builder, call, rule, wrt) : rule;
}

static derivative_rule derive_mapped(hlo_builder *builder, const rule_source *source, int_list wrt,
                                     bool is_reverse) {
  const mapped_call *call = (const mapped_call *)source;
  derivative_rule rule = call->unmapped->derive(builder, call->unmapped, wrt, is_reverse);
  rule.computation = mapped_rule(builder, call, rule.computation, rule.is_reverse, wrt);
  return rule;
}

hlo_op *batch_call_with_rules(const batch_site *s) {
  op_vector inputs = values_of(s->equation->inputs);
  const special_function *special = special_function_of(s->op);
  if (special)
    return add_special(s->b, special, mapped_input(s, 0), mapped_input(s, inputs.count - 1));

  int64_t *axes = NEW_ARRAY(builder_memory(s->b), int64_t, inputs.count);
  int64_t *all = NEW_ARRAY(scratch(), int64_t, inputs.count);
  bool has_axis = false;
  for (size_t i = 0; i < inputs.count; i++) {
    axes[i] = input_is_mapped(s, i) ? 0 : HLO_NOT_MAPPED;
    all[i] = (int64_t)i;
    has_axis |= input_is_mapped(s, i);
  }
  if (!has_axis) return NULL; /* It only draws random numbers. */
  mapped_call *call = NEW(builder_memory(s->b), mapped_call);
  *call =
      (mapped_call){.source = {derive_mapped},
                    .unmapped = s->op->rules->source,
                    .plan = {.size = s->axis.bound, .is_dynamic = s->axis.size, .in_axes = axes},
                    .input_count = inputs.count};
  derivative_rules rules = {.source = call->unmapped ? &call->source : NULL};
  for (int kind = 0; kind < RULE_KINDS; kind++)
    rules.stored[kind] = mapped_rule(s->b, call, stored_rule(s->op, kind), kind == RULE_VJP,
                                     (int_list){all, inputs.count});
  bool may_be_ragged = false;
  batch_plan plan = call->plan;
  plan.may_be_ragged = &may_be_ragged;
  const hlo_computation *mapped = mapped_by_leaf(s->b, s->op->callees[0], &plan);
  if (may_be_ragged) note_ragged(s);
  return add_call(s->b, mapped, inputs.at, inputs.count, s->op->rules->function ? NULL : &rules);
}
