/* Vectorized map: the walk that applies batching rules. */
#include "builder/transforms/vmap/batching.h"

#include "dynhlo/transforms.h"
#include "hlo/size_rule.h"

static bool any_is_mapped(variable_list variables) {
  for (size_t i = 0; i < variables.count; i++)
    if (is_mapped(variables.at[i])) return true;
  return false;
}

static void batch_routine(batch_axis axis, const routine *r);

static op_vector mapped_outputs(batch_axis axis, const equation *s) {
  batch_site site = {axis, axis.sk, axis.sk->builder, s, s->op, batch_routine};
  batch_rule *rule =
      axis.activity && s->op->range_check ? batch_active_check : batch_rule_of(s->op);
  hlo_op *value = rule ? rule(&site) : NULL;
  if (value) return leaves_of(axis.sk, value);
  if (!op_has_size_rule(s->op)) note_ragged(&site);
  routine alone = {.inputs = s->inputs, .outputs = s->outputs};
  PUSH(scratch(), alone.equations, *s);
  return map_by_loop(axis, &alone);
}

static void set_conformed(batch_axis axis, variable_list variables, op_vector values) {
  for (size_t i = 0; i < variables.count; i++)
    variables.at[i]->value = conformed(axis, values.at[i], variables.at[i]);
}

static void batch_equations(batch_axis axis, const routine *r) {
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *s = &r->equations.at[i];
    const op_source *outer = builder_set_source(axis.sk->builder, s->op->source);
    op_vector given = values_of(s->inputs);
    guard_inputs(axis, s);
    bool needs_rule = any_is_mapped(s->inputs) || any_is_mapped(s->outputs) ||
                      (axis.activity && (s->routine_count || s->op->range_check));
    set_conformed(axis, s->outputs,
                  needs_rule ? mapped_outputs(axis, s)
                             : emit_equation(axis.sk, s, values_of(s->inputs)));
    set_values(s->inputs, given);
    guard_outputs(axis, s);
    builder_set_source(axis.sk->builder, outer);
  }
}

static void batch_routine(batch_axis axis, const routine *r) {
  set_conformed(axis, r->inputs, values_of(r->inputs));
  if (!has_ragged_equation(r)) {
    batch_equations(axis, r);
    return;
  }
  ragged_split split = split_at_ragged(r);
  batch_equations(axis, &split.before);
  set_conformed(axis, split.middle.outputs, map_by_loop(axis, &split.middle));
  batch_equations(axis, &split.after);
}

static bool gives_size(const hlo_op *op) { return op->opcode == OP_GET_DIMENSION_SIZE; }

static bool draws_numbers(const hlo_op *op) {
  for (size_t k = 0; k < op->callee_count; k++)
    for (size_t i = 0; op->callees[k]->has_side_effect && i < op->callees[k]->op_count; i++)
      if (draws_numbers(op->callees[k]->ops[i])) return true;
  return op->opcode == OP_RNG;
}

/* Each element draws its own random numbers. */
static void map_random_numbers(const routine *r) {
  for (const equation *s = r->equations.at;
       r->equations.count && s < r->equations.at + r->equations.count; s++) {
    bool may_draw = (s->op->opcode == OP_RNG || rules_of(s->op)) && draws_numbers(s->op);
    for (size_t i = 0; may_draw && i < s->outputs.count; i++)
      if (shape_is_array(s->outputs.at[i]->shape)) flow_spread(s->outputs.at[i], DOWNSTREAM);
    for (size_t k = 0; k < s->routine_count; k++) map_random_numbers(&s->routines[k]);
  }
}

static const hlo_shape *mapped_shape(const hlo_shape *shape, int64_t position,
                                     const batch_plan *plan, const hlo_op *parameter) {
  if (shape_is_tuple(shape)) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = mapped_shape(shape->elements[i], position, plan, parameter);
    return shape_tuple(scratch(), elements, shape->count);
  }
  if (position == HLO_NOT_MAPPED || !shape_is_array(shape)) return shape;
  if (position < 0 || position > shape->rank)
    fail(HLO_INVALID,
         "parameter %" PRId64 " of %s is %s, which has no place %" PRId64 " for an axis",
         parameter->parameter_number, parameter->parent->name, shape_string(parameter->shape),
         position);
  hlo_shape mapped = shape_scalar(shape->type);
  for (int d = 0; d <= shape->rank; d++) {
    if (d == position) shape_append(&mapped, plan->size, plan->is_dynamic);
    if (d < shape->rank) shape_append(&mapped, shape->dims[d], dim_is_dynamic(shape, d));
  }
  return shape_keep(scratch(), mapped);
}

/* Sets the routine's inputs to new parameters, and returns the axis. */
static batch_axis add_parameters(sketch *sk, const hlo_computation *function, const routine *flat,
                                 batch_job *job) {
  const batch_plan *plan = job->plan;
  hlo_op *first = NULL;
  for (size_t p = 0, next = 0; p < function->parameter_count; p++) {
    const hlo_op *old = function->parameters[p];
    int64_t position = plan->in_axes ? plan->in_axes[p] : 0;
    op_vector leaves = leaves_of(
        sk, parameter_like(sk->builder, old, mapped_shape(old->shape, position, plan, old)));
    for (size_t i = 0; i < leaves.count; i++) {
      variable *input = flat->inputs.at[next++];
      input->value = leaves.at[i];
      if (position == HLO_NOT_MAPPED || !shape_is_array(input->shape)) continue;
      flow_spread(input, DOWNSTREAM);
      hlo_op *size = hlo_get_dimension_size(sk->builder, input->value, position);
      if (first)
        require_equal_sizes(sk->builder, size, first,
                            "vmap: mapped arguments have the lengths {1} and {0}");
      if (!first) first = size;
      input->value = move_dimension(sk, input->value, position, 0);
    }
  }
  if (!plan->is_dynamic) return (batch_axis){sk, plan->size, NULL, job, NULL};
  if (!first) fail(HLO_INVALID, "a dynamic axis needs a mapped parameter to take its size from");
  batch_axis axis = {sk, plan->size, run_size_of(sk, first), job, NULL};
  for (size_t i = 0; i < flat->inputs.count; i++) {
    variable *input = flat->inputs.at[i];
    if (is_mapped(input)) input->value = resize_along(sk, input->value, 0, axis.bound, axis.size);
  }
  return axis;
}

static size_t leaf_count(const hlo_shape *shape) {
  size_t count = !shape_is_tuple(shape);
  for (size_t i = 0; i < shape->count; i++) count += leaf_count(shape->elements[i]);
  return count;
}

/* The first `shared` results get no axis. */
static op_vector mapped_results(batch_axis axis, const routine *flat, size_t shared,
                                bool is_empty) {
  if (!is_empty) batch_routine(axis, flat);
  op_vector results = op_vector_new(flat->outputs.count);
  for (size_t i = 0; i < results.count; i++) {
    const variable *output = flat->outputs.at[i];
    results.at[i] = is_empty ? empty_array(axis.sk, output->shape) : output->value;
    if (i >= shared && shape_is_array(output->shape) && (is_empty || !is_mapped(output)))
      results.at[i] = repeated_along(axis, results.at[i]);
  }
  return results;
}

static op_vector results_unless_empty(batch_axis axis, const routine *flat) {
  op_vector passed = values_of(flat->inputs), in;
  hlo_op *size = axis.size->value;
  APPEND(passed, size);
  const hlo_computation *branches[2];
  for (int is_empty = 0; is_empty < 2; is_empty++) {
    sketch *sk = sketch_open(axis.sk->builder, is_empty ? "no_elements" : "elements", passed, &in);
    set_values(flat->inputs, in);
    batch_axis inner = {sk, axis.bound, run_size_of(sk, in.at[in.count - 1]), axis.job, NULL};
    branches[is_empty] = sketch_close(sk, mapped_results(inner, flat, 0, is_empty));
  }
  hlo_op *has_elements = hlo_gt(axis.sk->builder, size, s32_constant(axis.sk->builder, 0));
  return flat_conditional(axis.sk, has_elements, branches, (op_vector[]){passed, passed}, 2);
}

/* A loop over no elements finds no sizes, and the function's checks must not see that. */
static const hlo_computation *batch_function(hlo_builder *builder, const hlo_computation *function,
                                             const routine *flat, batch_job *job,
                                             bool skips_empty) {
  const batch_plan *plan = job->plan;
  const hlo_shape *structure = function->root->shape;
  sketch *sk = sketch_under(builder, arena_printf(scratch(), "vmap_%s", function->name));
  batch_axis axis = add_parameters(sk, function, flat, job);
  size_t shared = plan->shares_primal ? leaf_count(structure->elements[0]) : 0;
  op_vector results = skips_empty ? results_unless_empty(axis, flat)
                                  : mapped_results(axis, flat, shared, !plan->size);
  if (job->found_ragged.count) return NULL;
  if (!skips_empty && !shared && axis.size && job->loses_sizes && function->has_check)
    return batch_function(builder, function, flat, job, true);
  return hlo_build_computation(sk->builder, nest_leaves(sk, structure, results, &(size_t){0}));
}

/* Sizes that come from mapped values are ragged from the start. Whether paths that part give one
 * size shows only as rules are applied, and each attempt learns of all the places where not. */
const hlo_computation *batched_computation(hlo_builder *builder, const hlo_computation *function,
                                           const batch_plan *plan) {
  routine *flat = flat_form_with_rules(builder, function, &(work_tally){0});
  flow_connect(flat, &(flow_rules){shape_is_array, gives_size, .through_predicates = true,
                                   .follows_sizes = true});
  if (!plan->shares_primal) map_random_numbers(flat);
  const hlo_computation *mapped = NULL;
  while (!mapped) {
    batch_job job = {.plan = plan};
    mapped = batch_function(builder, function, flat, &job, false);
    for (size_t i = 0; i < job.found_ragged.count; i++)
      flow_spread(job.found_ragged.at[i]->sizes, DOWNSTREAM);
  }
  for (size_t i = 0; plan->may_be_ragged && i < flat->outputs.count; i++)
    *plan->may_be_ragged |= is_ragged(flat->outputs.at[i]);
  return mapped;
}

/* Returns the function's result, and the same tuples with a vector of sizes for each array. */
static const hlo_computation *with_sizes(hlo_builder *builder, const hlo_computation *function) {
  sketch *sk = sketch_under(builder, function->name);
  hlo_builder *b = sk->builder;
  op_vector parameters = op_vector_new(function->parameter_count);
  for (size_t i = 0; i < parameters.count; i++)
    parameters.at[i] = parameter_like(b, function->parameters[i], function->parameters[i]->shape);
  hlo_op *result = hlo_call(b, function, parameters.at, parameters.count);
  op_vector arrays = leaves_of(sk, result), vectors = op_vector_new(arrays.count);
  for (size_t i = 0; i < arrays.count; i++) {
    op_vector sizes = op_vector_new((size_t)arrays.at[i]->shape->rank);
    /* Not the bounds, since a result may be shorter than it is declared. */
    for (size_t d = 0; d < sizes.count; d++)
      sizes.at[d] = add_along(b, OP_GET_DIMENSION_SIZE, INTS((int64_t)d), &arrays.at[i], 1);
    vectors.at[i] = hlo_size_vector(b, sizes.at, sizes.count);
  }
  hlo_op *sizes = nest_leaves(sk, result->shape, vectors, &(size_t){0});
  return hlo_build_computation(b, hlo_tuple(b, OPS(result, sizes)));
}

static const hlo_computation *vmap(hlo_builder *builder, const hlo_computation *function,
                                   int64_t size, const hlo_vmap_options *given) {
  check_computation(builder, function);
  hlo_vmap_options options;
  options_read(&options, sizeof options, given);
  check_array_argument(options.in_axes, options.in_axis_count, MAX_TUPLE_LEAVES, "axes");
  if (options.in_axis_count && options.in_axis_count != function->parameter_count)
    fail(HLO_INVALID, "%s has %zu parameters, but there are %zu axes", function->name,
         function->parameter_count, options.in_axis_count);
  check_count("the size of the axis", size);
  batch_plan plan = {size, options.is_dynamic, options.in_axis_count ? options.in_axes : NULL,
                     .pads = options.ragged != 0};
  return batched_computation(builder, plan.pads ? with_sizes(builder, function) : function, &plan);
}

const hlo_computation *hlo_vmap(hlo_builder *builder, const hlo_computation *function, int64_t size,
                                const hlo_vmap_options *options) {
  RETURN_COMPUTATION(builder, vmap(builder, function, size, options));
}
