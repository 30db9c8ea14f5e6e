/* Walks regions, and hands each op to its rule. */
#include "stablehlo/lowering.h"

enum {
  MAX_INLINED_OPS = 1 << 20, /* Beyond those that the text could spell out, */
  TEXT_BYTES_PER_OP = 16,    /* at this many bytes each. */

  /* What counts as one more op, since it takes about as much memory. */
  BYTES_PER_OP = 512,
  OPERANDS_PER_OP = 16,
  SHAPES_PER_OP = 2,
  HLO_OPS_PER_OP = 2
};

void spend_ops(lowering *state, size_t count) {
  if (state->ops_left < count) {
    state->ops_left = 0;
    fail(HLO_LIMIT, "inlining the module's calls and aliases adds more than %d ops",
         MAX_INLINED_OPS);
  }
  state->ops_left -= count;
}

void spend_on_bytes(lowering *state, size_t bytes) { spend_ops(state, bytes / BYTES_PER_OP); }

void spend_on_types(lowering *state, mlir_values values) {
  size_t shapes = values.count;
  for (size_t i = 0; i < values.count; i++) shapes += values.at[i]->type->leaves;
  spend_ops(state, shapes / SHAPES_PER_OP);
}

static bool is_named(const mlir_op *op, const char *name) { return !strcmp(op->name, name); }

static void collect_functions(lowering *state, const mlir_region *region) {
  for (size_t i = 0; i < region->ops.count; i++) {
    mlir_op *op = region->ops.at[i];
    state->module->place = op->at;
    const site at = {.lowering = state, .op = op};
    if (is_named(op, "builtin.module") && op->regions.count) {
      state->name = site_text_or(&at, "sym_name", state->name);
      state->is_jax_export |= site_flag(&at, "jax.uses_shape_polymorphism");
      state->replica_count = site_integer_or(&at, "mhlo.num_replicas", state->replica_count);
      state->partition_count = site_integer_or(&at, "mhlo.num_partitions", state->partition_count);
      collect_functions(state, op->regions.at);
    } else if (is_named(op, "func.func")) {
      const char *name = site_text(&at, "sym_name");
      void **slot = map_slot(&state->functions, name, strlen(name));
      if (*slot) fail(HLO_INVALID, "the function @%s is defined twice", name);
      *slot = op;
      if (!strcmp(site_text_or(&at, "sym_visibility", "public"), "public"))
        PUSH(scratch(), state->public_functions, op);
    } else {
      const char *name = site_text_or(&at, "sym_name", "");
      *map_slot(&state->symbols, name, strlen(name)) = op;
      state->has_initializer |= is_named(op, "util.initializer");
    }
  }
}

void lowering_start(lowering *state, mlir_module *module, const char *file) {
  static const lowering_rule *const tables[] = {
      algebra_lowerings,     collective_lowerings, constant_lowerings,    einsum_lowerings,
      expectation_lowerings, mhlo_lowerings,       tensor_lowerings,      control_lowerings,
      custom_call_lowerings, effect_lowerings,     elementwise_lowerings, indexing_lowerings,
      movement_lowerings,    random_lowerings,     reduction_lowerings,   size_lowerings,
      special_lowerings,     window_lowerings};
  *state = (lowering){
      .module = module, .name = "main", .file = file, .replica_count = 1, .partition_count = 1};
  state->values = NEW_ARRAY(scratch(), lowered_value, module->value_count);
  state->ops_left = module->text_size / TEXT_BYTES_PER_OP + MAX_INLINED_OPS;
  state->rules = state->functions = state->symbols = (map){.memory = scratch()};
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    for (const lowering_rule *rule = tables[i]; rule->name; rule++) {
      *map_slot(&state->rules, rule->name, strlen(rule->name)) = (void *)rule;
      PUSH(scratch(), state->rule_names, rule->name);
    }
  collect_functions(state, &module->top);
}

const lowering_rule *lowering_rule_named(const lowering *state, const char *name) {
  static const char *const dialects[] = {"stablehlo.", "chlo.", "mhlo."};
  for (size_t i = 0; i < COUNT_OF(dialects); i++)
    if (!strncmp(name, dialects[i], strlen(dialects[i]))) name += strlen(dialects[i]);
  return map_get(&state->rules, name, strlen(name));
}

const mlir_region *function_body(const lowering *state, const char *name) {
  const mlir_op *function = map_get(&state->functions, name, strlen(name));
  if (!function || !function->regions.count)
    fail(HLO_INVALID, "the function @%s is not defined", name);
  return function->regions.at;
}

static hlo_op *brought_into(hlo_builder *builder, lowered_value value) {
  if (value.builder == builder) return value.op;
  const hlo_literal *constant = value.op->opcode == OP_CONSTANT
                                    ? value.op->literal
                                    : inference_constant(builder_inference(builder), value.op);
  if (!constant)
    fail(HLO_UNSUPPORTED, "only loops and branches may use an outer value that is not a constant");
  return hlo_constant_literal(builder, constant);
}

/* The value in this builder. One from outside it must be a constant. */
static hlo_op *lowered_in(lowering *state, hlo_builder *builder, const mlir_value *value) {
  lowered_value lowered = state->values[value->number];
  if (!lowered.op) fail(HLO_INVALID, "it uses a value from outside every function");
  return brought_into(builder, lowered);
}

op_list lowered_operands(lowering *state, hlo_builder *builder, const mlir_op *op) {
  op_list operands = {NEW_ARRAY(scratch(), hlo_op *, op->operands.count), op->operands.count};
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = lowered_in(state, builder, op->operands.at[i]);
  return operands;
}

hlo_op *packed_results(hlo_builder *builder, op_list values) {
  return values.count == 1 ? values.at[0] : hlo_tuple(builder, values.at, values.count);
}

op_list tuple_elements(hlo_builder *builder, hlo_op *tuple) {
  op_list elements = {NEW_ARRAY(scratch(), hlo_op *, tuple->shape->count), tuple->shape->count};
  for (size_t i = 0; i < elements.count; i++)
    elements.at[i] = tuple->opcode == OP_TUPLE ? tuple->operands[i]
                                               : hlo_get_tuple_element(builder, tuple, (int64_t)i);
  return elements;
}

hlo_op *apply_lowering_rule(site at, const lowering_rule *rule) {
  bool is_exact = rule->operand_count >= 0;
  size_t wanted = (size_t)(is_exact ? rule->operand_count : AT_LEAST(rule->operand_count));
  if (rule->operand_count != UNLOWERED && (is_exact ? at.count != wanted : at.count < wanted))
    fail(HLO_INVALID, "%s takes %s%zu operand%s, not %zu", rule->name, is_exact ? "" : "at least ",
         wanted, wanted == 1 ? "" : "s", at.count);
  at.rule = rule;
  if (rule->is_elementwise) require_equal_shapes(at.builder, at.in, at.count, rule->may_be_scalar);
  if (rule->lower) return rule->lower(&at);
  return rule->unary ? rule->unary(at.builder, at.in[0])
                     : rule->binary(at.builder, at.in[0], at.in[1]);
}

_Noreturn static void fail_on_unknown_op(const lowering *state, const mlir_op *op) {
  const char *dot = strchr(op->name, '.');
  if (!strncmp(op->name, "vhlo.", 5))
    fail(HLO_UNSUPPORTED, "this is versioned HLO as text; pass its bytecode, or the text that "
                          "`stablehlo-opt --vhlo-legalize-to-stablehlo` makes of it");
  const char *guess =
      dot ? closest_word(dot + 1, state->rule_names.at, state->rule_names.count) : NULL;
  if (guess && !strcmp(guess, dot + 1)) guess = NULL;
  fail(HLO_UNSUPPORTED, "unknown op `%s`%s%s%s", op->name, guess ? "; did you mean `" : "",
       guess ? guess : "", guess ? "`?" : "");
}

void return_to_site(const site *at) {
  lowering *state = at->lowering;
  state->depth = at->depth;
  state->module->place = at->op->at;
  op_source source = mlir_locate(at->op->location);
  spend_on_bytes(state,
                 (source.name ? strlen(source.name) : 0) + (source.file ? strlen(source.file) : 0));
  if (!source.file) source = (op_source){source.name, state->file, at->op->line, 0};
  builder_set_source(at->builder, &source);
}

static void lower_op(lowering *state, hlo_builder *builder, const mlir_op *op) {
  const lowering_rule *rule = lowering_rule_named(state, op->name);
  if (!rule) fail_on_unknown_op(state, op);
  site at = {state, builder, op, rule, .count = op->operands.count, .depth = state->depth};
  return_to_site(&at);
  if (rule->operand_count != UNLOWERED) at.in = lowered_operands(state, builder, op).at;
  hlo_op *result = apply_lowering_rule(at, rule);
  require_attributes_read(&at);

  bool is_single = op->results.count == 1 || !shape_is_tuple(result->shape);
  op_list results = is_single ? (op_list){&result, 1} : tuple_elements(builder, result);
  if (op->results.count && results.count != op->results.count)
    fail(HLO_INVALID, "it is declared with %zu results, but has %zu", op->results.count,
         results.count);
  for (size_t i = 0; i < op->results.count; i++) {
    const mlir_value *value = op->results.at[i];
    if (!rule->infers_type)
      results.at[i] = fitted_to_type(state, builder, results.at[i], value->type);
    state->values[value->number] = (lowered_value){results.at[i], builder};
  }
}

bool is_return(const mlir_op *op) {
  const char *dot = strchr(op->name, '.');
  return dot && (!strcmp(dot, ".return") || !strcmp(dot, ".assuming_yield"));
}

static void bind_arguments(lowering *state, hlo_builder *builder, const mlir_region *region,
                           const lowered_value *arguments, size_t count) {
  if (count != region->arguments.count)
    fail(HLO_INVALID, "%zu values are passed for %zu arguments", count, region->arguments.count);
  spend_on_types(state, region->arguments);
  for (size_t i = 0; i < count; i++) {
    const mlir_value *argument = region->arguments.at[i];
    lowered_value value = arguments[i];
    if (value.builder == builder)
      value.op = fitted_to_type(state, builder, value.op, argument->type);
    state->values[argument->number] = value;
  }
}

static void enter_op(lowering *state, const mlir_op *op) {
  state->module->place = op->at;
  size_t bytes = 0;
  for (size_t i = 0; i < op->attributes.count; i++) bytes += op->attributes.at[i].weight;
  size_t items = op->operands.count + op->captures.count + op->attributes.count;
  spend_ops(state, 1 + items / OPERANDS_PER_OP);
  spend_on_bytes(state, bytes);
  spend_on_types(state, op->results);
}

/* One op may become many, as a special function does. What its regions spent is not spent again. */
static void lower_within_limit(lowering *state, hlo_builder *builder, const mlir_op *op) {
  size_t left = state->ops_left, built = builder_computation(builder)->op_count;
  enter_op(state, op);
  lower_op(state, builder, op);
  size_t spent = left - state->ops_left;
  size_t due = (builder_computation(builder)->op_count - built) / HLO_OPS_PER_OP;
  if (due > spent) spend_ops(state, due - spent);
}

void lower_all_but_last(lowering *state, hlo_builder *builder, const mlir_region *block) {
  size_t last = block->ops.count - 1;
  for (size_t i = 0; i < last; i++) lower_within_limit(state, builder, block->ops.at[i]);
  enter_op(state, block->ops.at[last]);
}

op_list lower_region(lowering *state, hlo_builder *builder, const mlir_region *region,
                     const lowered_value *arguments, size_t count) {
  for (int i = 0; i < state->depth; i++)
    if (state->open_regions[i] == region) fail(HLO_UNSUPPORTED, "this call is recursive");
  if (state->depth == MAX_CALL_DEPTH)
    fail(HLO_LIMIT, "calls and regions are nested more than %d deep", MAX_CALL_DEPTH);
  const mlir_op *last = region->ops.count ? region->ops.at[region->ops.count - 1] : NULL;
  if (!last || !(is_return(last) || last->successors.count))
    fail(HLO_INVALID, "a function or region must end with a return");
  bind_arguments(state, builder, region, arguments, count);

  size_t caller = state->module->place;
  const op_source *caller_source = builder_set_source(builder, NULL);
  state->open_regions[state->depth++] = region;
  lower_all_but_last(state, builder, region);
  const site end = {state, builder, last, .depth = state->depth};
  op_list results = last->successors.count ? lower_later_blocks(&end, region)
                                           : lowered_operands(state, builder, last);
  state->depth--;
  builder_set_source(builder, caller_source);
  state->module->place = caller;
  return results;
}

op_list lower_region_on(lowering *state, hlo_builder *builder, const mlir_region *region,
                        op_list arguments) {
  lowered_value *values = NEW_ARRAY(scratch(), lowered_value, arguments.count);
  for (size_t i = 0; i < arguments.count; i++)
    values[i] = (lowered_value){arguments.at[i], builder};
  return lower_region(state, builder, region, values, arguments.count);
}

const hlo_computation *lower_computation(const site *at, const mlir_region *region) {
  hlo_builder *builder = hlo_builder_new("region", at->builder);
  size_t count = region->arguments.count;
  spend_on_types(at->lowering, region->arguments);
  op_list parameters = {NEW_ARRAY(scratch(), hlo_op *, count), count};
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *type = region->arguments.at[i]->type;
    require_bounded_type(type);
    parameters.at[i] = hlo_parameter(builder, (int64_t)i, type, NULL);
  }
  op_list results = lower_region_on(at->lowering, builder, region, parameters);
  return hlo_build_computation(builder, packed_results(builder, results));
}
