/* Tuples, calls, branches and loops. HLO's computations see nothing outside them, so what a region
 * captures is passed in after its own arguments. */
#include "builder/special/special.h"
#include "stablehlo/lowering.h"

/* A region repeats constants up to this size, and is passed the others. */
enum { MOST_REPEATED_ELEMENTS = 16 };

static hlo_op *lower_tuple(const site *at) { return hlo_tuple(at->builder, at->in, at->count); }

static hlo_op *lower_get_tuple_element(const site *at) {
  return hlo_get_tuple_element(at->builder, at->in[0], site_integer(at, "index"));
}

static hlo_op *lower_annotation(const site *at) {
  return packed_results(at->builder, (op_list){at->in, at->count});
}

/* On one device, a shard is the whole array. On several, a `?` hides whether it is. */
static void require_whole_arrays(const site *at, mlir_values from, mlir_values to) {
  for (size_t i = 0; i < from.count && i < to.count; i++) {
    const hlo_shape *before = from.at[i]->type, *after = to.at[i]->type;
    bool is_dynamic = before->dynamic || after->dynamic;
    if (is_dynamic && at->lowering->partition_count > 1)
      fail(HLO_UNSUPPORTED, "%s may be split over several devices; export it for one",
           mlir_type_string(before));
    if (!is_dynamic && !shape_equal(before, after))
      fail(HLO_UNSUPPORTED, "%s becomes %s, which takes several devices; export it for one",
           mlir_type_string(before), mlir_type_string(after));
  }
}

/* Between whole arrays and one device's shards, either way. */
static hlo_op *lower_change_of_view(const site *at) {
  require_whole_arrays(at, at->op->operands, at->op->results);
  return lower_annotation(at);
}

static hlo_op *lower_optimization_barrier(const site *at) {
  return hlo_optimization_barrier(at->builder,
                                  packed_results(at->builder, (op_list){at->in, at->count}));
}

/* Operands stay as they are: a reducer's callee is often passed outer sizes that it never uses. */
static hlo_op *inlined(const site *at, const mlir_region *region) {
  lowered_value *arguments = NEW_ARRAY(scratch(), lowered_value, at->count);
  for (size_t i = 0; i < at->count; i++)
    arguments[i] = at->lowering->values[at->op->operands.at[i]->number];
  return packed_results(at->builder,
                        lower_region(at->lowering, at->builder, region, arguments, at->count));
}

/* NULL if the module has no such function. */
static const hlo_computation *function_as_computation(void *context, const char *name) {
  const site *at = context;
  if (!map_get(&at->lowering->functions, name, strlen(name))) return NULL;
  const char *key = arena_printf(scratch(), "the function @%s", name);
  const hlo_computation *function = *remembered_computation(at->builder, key);
  if (!function) function = lower_computation(at, function_body(at->lowering, name));
  return *remembered_computation(at->builder, key) = function;
}

/* A call that has derivative rules stays a call. */
static hlo_op *lower_call(const site *at) {
  const char *name = site_text(at, "callee");
  const mlir_region *body = function_body(at->lowering, name);
  const derivative_rules *rules =
      rules_named_by(site_frontend_attributes(at), function_as_computation, (void *)at);
  if (!rules) return inlined(at, body);
  return add_call(at->builder, function_as_computation((void *)at, name),
                  lowered_operands(at->lowering, at->builder, at->op).at, at->count, rules);
}

/* The rule for a CHLO op that was exported as a composite, or NULL. On complex numbers the
 * decompositions are the faster, and an attribute that no rule reads could mean anything. */
static const lowering_rule *rule_of_composite(const site *at, mlir_attributes attributes) {
  const char *name = site_text(at, "name");
  if (strncmp(name, "chlo.", 5) != 0 || site_integer_or(at, "version", 0) > 1 || !at->count ||
      type_is(at->op->operands.at[0]->type->type, KIND_COMPLEX))
    return NULL;
  const lowering_rule *rule = lowering_rule_named(at->lowering, name);
  if (!rule || rule->operand_count != (int)at->count) return NULL;
  if (strcmp(rule->name, "top_k") != 0)
    return (rule->unary || rule->binary || special_function_named(rule->name)) && !attributes.count
               ? rule
               : NULL;
  size_t known = 1 + (mlir_find(attributes, "is_stable") != NULL);
  return mlir_find(attributes, "k") && attributes.count == known ? rule : NULL;
}

static hlo_op *lower_composite(const site *at) {
  const mlir_region *body = function_body(at->lowering, site_text(at, "decomposition"));
  const mlir_attribute *given = mlir_find(at->op->attributes, "composite_attributes");
  mlir_op named = *at->op;
  named.attributes = given ? given->items : (mlir_attributes){0};
  const lowering_rule *rule = rule_of_composite(at, named.attributes);
  if (!rule) return inlined(at, body);
  site inner = *at;
  inner.op = &named;
  inner.in = lowered_operands(at->lowering, at->builder, at->op).at;
  return apply_lowering_rule(inner, rule);
}

static hlo_op *lower_named_region(const site *at) { return inlined(at, site_region(at, 0)); }

/* The work is done at once, and the future is its value. The region may name the operands itself.
 */
static hlo_op *lower_async_start(const site *at) {
  const mlir_region *region = site_region(at, 0);
  site start = *at;
  if (!region->arguments.count) start.count = 0;
  return inlined(&start, region);
}

static hlo_op *lower_sharded_region(const site *at) {
  const mlir_region *region = site_region(at, 0);
  require_whole_arrays(at, at->op->operands, region->arguments);
  if (region->ops.count)
    require_whole_arrays(at, region->ops.at[region->ops.count - 1]->operands, at->op->results);
  return inlined(at, region);
}

static hlo_op *lower_assuming(const site *at) {
  return packed_results(at->builder,
                        lower_region(at->lowering, at->builder, site_region(at, 0), NULL, 0));
}

/* The values that go into an op's regions, as one tuple. */
typedef struct passing {
  const site *at;
  size_t own_count;     /* Those that are the regions' arguments; the rest are captured. */
  mlir_values captures; /* Those of the op's that are passed. */
  VECTOR(hlo_op *) values;
} passing;

bool must_be_passed(const site *at, const mlir_value *value) {
  lowered_value lowered = at->lowering->values[value->number];
  if (lowered.builder != at->builder) return false;
  return lowered.op->opcode != OP_CONSTANT || !lowered.op->literal ||
         shape_element_count(lowered.op->shape) > MOST_REPEATED_ELEMENTS;
}

static passing start_passing(const site *at, op_list own, mlir_values captures) {
  passing passed = {.at = at, .own_count = own.count};
  for (size_t i = 0; i < own.count; i++) PUSH(scratch(), passed.values, own.at[i]);
  for (size_t i = 0; i < captures.count; i++) {
    mlir_value *captured = captures.at[i];
    if (!must_be_passed(at, captured)) continue;
    PUSH(scratch(), passed.captures, captured);
    PUSH(scratch(), passed.values, at->lowering->values[captured->number].op);
  }
  return passed;
}

static hlo_op *passed_tuple(const passing *passed) {
  return hlo_tuple(passed->at->builder, passed->values.at, passed->values.count);
}

/* Lowers a region, given the elements of the tuple as they arrive in it. */
static op_list lower_passed(const passing *passed, hlo_builder *builder, size_t region,
                            op_list elements) {
  lowering *state = passed->at->lowering;
  spend_ops(state, elements.count);
  spend_on_types(state, passed->captures);
  for (size_t i = passed->own_count; i < elements.count; i++) {
    inference_assume_equal(builder_inference(builder), elements.at[i], passed->values.at[i]);
    state->values[passed->captures.at[i - passed->own_count]->number] =
        (lowered_value){elements.at[i], builder};
  }
  op_list results = lower_region_on(state, builder, site_region(passed->at, region),
                                    (op_list){elements.at, passed->own_count});
  for (size_t i = passed->own_count; i < elements.count; i++)
    state->values[passed->captures.at[i - passed->own_count]->number] =
        (lowered_value){passed->values.at[i], passed->at->builder};
  return results;
}

static const hlo_computation *lower_branch(const passing *passed, hlo_op *tuple, size_t region) {
  hlo_builder *builder = hlo_builder_new("branch", passed->at->builder);
  op_list elements = tuple_elements(builder, hlo_parameter(builder, 0, tuple->shape, NULL));
  op_list results = lower_passed(passed, builder, region, elements);
  return hlo_build_computation(builder, packed_results(builder, results));
}

/* Adds those of an op's captures that one of its regions uses. `users` has the latest to use each.
 */
static void add_uses(mlir_values *used, map *users, const mlir_region *region,
                     const mlir_region *block) {
  for (size_t i = 0; i < block->ops.count; i++) {
    mlir_values operands = block->ops.at[i]->operands, captures = block->ops.at[i]->captures;
    for (size_t k = 0; k < operands.count + captures.count; k++) {
      mlir_value *value = k < operands.count ? operands.at[k] : captures.at[k - operands.count];
      const void *user = map_get_pointer(users, value);
      if (!user || user == region) continue;
      *map_pointer_slot(users, value) = (void *)region;
      PUSH(scratch(), *used, value);
    }
  }
  for (size_t i = 0; i < block->later_blocks.count; i++)
    add_uses(used, users, region, &block->later_blocks.at[i]);
}

/* Both `if` and `case`. Where the choice is known, the other branches need not make sense. */
static hlo_op *lower_branches(const site *at) {
  hlo_builder *builder = at->builder;
  bool is_if = !strcmp(at->rule->name, "if");
  size_t count = at->op->regions.count;
  site_region(at, is_if);
  int64_t choice;
  if (known_integer(builder, at->in[0], &choice)) {
    size_t taken = is_if ? !choice : (uint64_t)choice < count ? (size_t)choice : count - 1;
    return packed_results(builder,
                          lower_region(at->lowering, builder, site_region(at, taken), NULL, 0));
  }
  hlo_op **operands = NEW_ARRAY(scratch(), hlo_op *, count);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  map users = {.memory = scratch()};
  for (size_t i = 0; i < at->op->captures.count; i++)
    *map_pointer_slot(&users, at->op->captures.at[i]) = &users;
  for (size_t i = 0; i < count; i++) {
    mlir_values used = {0};
    add_uses(&used, &users, site_region(at, i), site_region(at, i));
    passing passed = start_passing(at, (op_list){0}, used);
    operands[i] = passed_tuple(&passed);
    branches[i] = lower_branch(&passed, operands[i], i);
  }
  if (!is_if) return hlo_dynamic_switch(builder, at->in[0], branches, operands, count);
  return hlo_dynamic_conditional(builder, at->in[0], operands[0], branches[0], operands[1],
                                 branches[1]);
}

static bool is_invariant(const site *at, size_t index) {
  const mlir_region *body = site_region(at, 1);
  if (!body->ops.count || body->later_blocks.count || index >= body->arguments.count) return false;
  mlir_values returned = body->ops.at[body->ops.count - 1]->operands;
  return index < returned.count && returned.at[index] == body->arguments.at[index];
}

/* Tells inference what a loop's value has in common with its first. */
static op_list loop_elements(const passing *passed, hlo_builder *builder, hlo_op *tuple) {
  const site *at = passed->at;
  op_list elements = tuple_elements(builder, tuple);
  for (size_t i = 0; i < passed->own_count; i++) {
    if (is_invariant(at, i))
      inference_assume_equal(builder_inference(builder), elements.at[i], at->in[i]);
    else if (at->lowering->is_jax_export && at->in[i]->shape->dynamic)
      inference_assume_sizes(builder_inference(builder), elements.at[i], at->in[i]);
  }
  return elements;
}

/* hlo_dynamic_while builds on guesses, and calls again after one of them has raised. */
static const passing *start_loop_part(void *context, hlo_builder *builder) {
  const passing *passed = context;
  builder_start_raising(builder);
  return_to_site(passed->at);
  return passed;
}

static hlo_op *lower_loop_condition(void *context, hlo_builder *builder, hlo_op *tuple) {
  const passing *passed = start_loop_part(context, builder);
  return packed_results(builder,
                        lower_passed(passed, builder, 0, loop_elements(passed, builder, tuple)));
}

/* A loop's value with the bounds that its type declares, so that none need be inferred. */
static hlo_op *with_declared_bounds(const site *at, hlo_builder *builder, hlo_op *x, size_t index) {
  const hlo_shape *type = site_type(at, index);
  x = fitted_to_type(at->lowering, builder, x, type);
  for (int d = 0; d < type->rank; d++)
    if (dim_is_dynamic(type, d) && type->dims[d] != MLIR_UNBOUNDED)
      x = hlo_set_dimension_bound(builder, x, d, type->dims[d]);
  return x;
}

static hlo_op *lower_loop_body(void *context, hlo_builder *builder, hlo_op *tuple) {
  const passing *passed = start_loop_part(context, builder);
  op_list elements = loop_elements(passed, builder, tuple);
  op_list results = lower_passed(passed, builder, 1, elements);
  if (results.count != passed->own_count)
    fail(HLO_INVALID, "the loop carries %zu values, but its body returns %zu", passed->own_count,
         results.count);
  for (size_t i = 0; i < results.count; i++) {
    hlo_op *next = with_declared_bounds(passed->at, builder, results.at[i], i);
    if (passed->at->lowering->is_jax_export)
      next = hlo_conform(builder, next, elements.at[i]->shape);
    elements.at[i] = next;
  }
  return hlo_tuple(builder, elements.at, elements.count);
}

static hlo_op *lower_while(const site *at) {
  for (size_t i = 0; i < at->count; i++)
    at->in[i] = with_declared_bounds(at, at->builder, at->in[i], i);
  passing passed = start_passing(at, (op_list){at->in, at->count}, at->op->captures);
  hlo_op *loop = hlo_dynamic_while(at->builder, passed_tuple(&passed), lower_loop_condition,
                                   lower_loop_body, &passed, NULL);
  op_list results = {loop_elements(&passed, at->builder, loop).at, at->count};
  for (size_t i = 0; i < at->count; i++)
    if (is_invariant(at, i)) results.at[i] = at->in[i];
  return packed_results(at->builder, results);
}

const lowering_rule control_lowerings[] = {
    {"@LayoutConstraint", 1, .lower = lower_annotation},
    {"@SPMDFullToShardShape", 1, .lower = lower_change_of_view},
    {"@SPMDShardToFullShape", 1, .lower = lower_change_of_view},
    {"@Sharding", 1, .lower = lower_annotation},
    {"@annotate_device_placement", 1, .lower = lower_annotation},
    {"@xla.sdy.FuncResultSharding", 1, .lower = lower_annotation},
    {"@xla.sdy.GlobalToLocalShape", AT_LEAST(0), .lower = lower_change_of_view},
    {"@xla.sdy.LocalToGlobalShape", AT_LEAST(0), .lower = lower_change_of_view},
    {"@xla.sdy.ShardingGroup", 1, .lower = lower_annotation},
    {"async_done", 1, .lower = lower_annotation},
    {"async_start", UNLOWERED, .lower = lower_async_start},
    {"case", 1, .lower = lower_branches},
    {"composite", UNLOWERED, .lower = lower_composite},
    {"func.call", UNLOWERED, .lower = lower_call},
    {"get_tuple_element", 1, .lower = lower_get_tuple_element},
    {"if", 1, .lower = lower_branches},
    {"optimization_barrier", AT_LEAST(0), .lower = lower_optimization_barrier},
    {"sdy.manual_computation", UNLOWERED, .lower = lower_sharded_region},
    {"sdy.named_computation", UNLOWERED, .lower = lower_named_region},
    {"sdy.propagation_barrier", 1, .lower = lower_annotation},
    {"sdy.reshard", 1, .lower = lower_annotation},
    {"sdy.sharding_constraint", 1, .lower = lower_annotation},
    {"sdy.sharding_group", 1, .lower = lower_annotation},
    {"shape.assuming", UNLOWERED, .lower = lower_assuming},
    {"tuple", AT_LEAST(0), .lower = lower_tuple},
    {"util.optimization_barrier", AT_LEAST(0), .lower = lower_optimization_barrier},
    {"while", AT_LEAST(0), .lower = lower_while},
    {0},
};
