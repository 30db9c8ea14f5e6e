/* The public calls that give a function derivative rules of its own. */
#include "dynhlo/transforms.h"

#include "builder/transforms/flat/rules.h"
#include "hlo/shared_module.h"

static void extend_shapes(shape_list *list, shape_list more) {
  for (size_t i = 0; i < more.count; i++) PUSH(scratch(), *list, more.at[i]);
}

/* A call finds its rule by name, so this one's must be one that writers keep. */
static const hlo_computation *checked_rule(hlo_builder *builder, const hlo_computation *function,
                                           const hlo_computation *rule, bool is_reverse) {
  if (!rule) return NULL;
  check_computation(builder, rule);
  shape_list inputs = parameter_leaf_shapes(function), outputs = leaf_shapes(function->root->shape);
  shape_list parameters = {0};
  extend_shapes(&parameters, inputs);
  extend_shapes(&parameters, outputs);
  extend_shapes(&parameters, is_reverse ? outputs : inputs);
  op_vector in;
  sketch *sk = sketch_taking(builder, is_reverse ? "vjp_rule" : "jvp_rule", parameters, &in);
  op_vector results = call_rule_on(sk, rule, in, is_reverse ? inputs : outputs);
  op_vector values = op_range(in, is_reverse ? 0 : inputs.count, results.count);
  /* A static array, such as a constant, serves at every size. */
  shape_list given = leaf_shapes(rule->root->shape);
  for (size_t i = 0; i < results.count; i++)
    for (int d = 0; d < given.at[i]->rank; d++) {
      form value = form_of(sk, values.at[i]);
      if (!dim_is_dynamic(given.at[i], d))
        results.at[i] = resize_along(sk, results.at[i], d, value.shape.dims[d], value.sizes[d]);
    }
  require_sizes_of(sk, results, values, is_reverse ? "rule's cotangent" : "rule's tangent");
  return sketch_close(sk, results);
}

static const hlo_computation *custom_derivative(hlo_builder *builder,
                                                const hlo_computation *function,
                                                const hlo_computation *jvp,
                                                const hlo_computation *vjp) {
  check_computation(builder, function);
  if (!jvp && !vjp) fail(HLO_INVALID, "it needs a JVP, a VJP or both");
  derivative_rules rules = {0};
  rules.stored[RULE_JVP] = checked_rule(builder, function, jvp, false);
  rules.stored[RULE_VJP] = checked_rule(builder, function, vjp, true);
  return with_rules(builder, function, &rules);
}

const hlo_computation *hlo_custom_derivative(hlo_builder *builder, const hlo_computation *function,
                                             const hlo_computation *jvp,
                                             const hlo_computation *vjp) {
  RETURN_COMPUTATION(builder, custom_derivative(builder, function, jvp, vjp));
}

typedef struct callback_source {
  rule_source source;
  hlo_derivative_function function;
  void (*release)(void *context);
  void *context;
} callback_source;

static void release_context(void *object) {
  const callback_source *callback = object;
  if (callback->release) callback->release(callback->context);
}

static void release_rule(void *slot) { hlo_module_release(*(hlo_module **)slot); }

static derivative_rule ask_callback(hlo_builder *builder, const rule_source *source, int_list wrt,
                                    bool is_reverse) {
  const callback_source *callback = (const callback_source *)source;
  hlo_module **rule = NEW(scratch(), hlo_module *);
  arena_defer(scratch(), release_rule, rule);
  int32_t reverse = is_reverse;
  raise_if(callback->function(callback->context, wrt.at, wrt.count, &reverse, rule));
  if (!*rule) return (derivative_rule){0};
  const hlo_computation *with_source = hlo_import(builder, *rule);
  return (derivative_rule){(reverse != 0) == is_reverse ? with_source : (*rule)->entry, reverse,
                           false};
}

static void share_module(const hlo_module *module, callback_source given, hlo_module **result) {
  hlo_derivative_function source = given.function;
  REQUIRE_ARGUMENT(module);
  REQUIRE_ARGUMENT(source);
  REQUIRE_ARGUMENT(result);
  hlo_module *shared = module_sharing(module);
  callback_source *callback = NEW(&shared->memory, callback_source);
  arena_defer(&shared->memory, release_context, callback);
  *callback = given; /* Only now that nothing can fail. */
  shared->rule_source = &callback->source;
  *result = hlo_module_retain(shared);
}

hlo_error *hlo_module_with_derivatives(const hlo_module *module, hlo_derivative_function source,
                                       void (*release)(void *context), void *context,
                                       hlo_module **result) {
  if (result) *result = NULL;
  trap attempt;
  TRY (attempt)
    share_module(module, (callback_source){{ask_callback}, source, release, context}, result);
  return trap_end(&attempt);
}
