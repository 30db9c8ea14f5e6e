/* Vectorized map: the walk that applies batching rules. */
#include "builder/transforms/batching.h"

#include "dynhlo/transforms.h"

form with_axis(batch_axis axis, const form *inner) {
  form result = {.shape = {.type = inner->shape.type, .rank = 1}};
  form_set(&result, 0, axis.bound, axis.size);
  for (int d = 0; d < inner->shape.rank; d++) form_append(&result, inner, d);
  return result;
}

hlo_op *repeated_along(batch_axis axis, hlo_op *x) {
  form inner = form_of(axis.g, x), whole = with_axis(axis, &inner);
  return broadcast_to_form(axis.g, x, dimensions_in(first_dimensions(inner.shape.rank) << 1),
                           &whole);
}

/* Declares dynamic what the variable does, and notes that the axis has its one size. */
static hlo_op *conformed(batch_axis axis, hlo_op *x, const variable *v) {
  if (!is_mapped(v)) return with_marks(axis.g, x, v->shape);
  if (axis.size && dim_is_dynamic(x->shape, 0)) facts_of(axis.g, x)->sizes[0] = axis.size;
  x = resize_along(axis.g, x, 0, axis.bound, axis.size);
  return with_marks(axis.g, x,
                    &(hlo_shape){.rank = x->shape->rank, .dynamic = v->shape->dynamic << 1});
}

hlo_op *value_as(batch_axis axis, const variable *from, const variable *to) {
  return conformed(
      axis, is_mapped(to) && !is_mapped(from) ? repeated_along(axis, from->value) : from->value,
      to);
}

hlo_op *mapped_input(const batch_site *s, size_t input) {
  return input_is_mapped(s, input) ? input_value(s, input)
                                   : repeated_along(s->axis, input_value(s, input));
}

void refuse_ragged(const hlo_op *op) {
  fail_at(op, HLO_UNSUPPORTED,
          "its size depends on a mapped argument, so it would differ between mapped elements");
}

static bool any_is_mapped(variable_list variables) {
  for (size_t i = 0; i < variables.count; i++)
    if (is_mapped(variables.at[i])) return true;
  return false;
}

static void batch_step(batch_axis axis, const step *s) {
  if (!any_is_mapped(s->inputs) && !any_is_mapped(s->outputs)) {
    set_values(s->outputs, emit_step(axis.g, s, values_of(s->inputs)));
    return;
  }
  batch_site site = {axis, axis.g, axis.g->builder, s, s->op};
  const op_source *outer = builder_set_source(site.b, s->op->source);
  batch_rule *rule = batch_rule_of(s->op);
  hlo_op *value = rule ? rule(&site) : NULL;
  op_vector leaves = leaves_of(axis.g, value ? value : batch_by_loop(&site));
  for (size_t i = 0; i < s->outputs.count; i++)
    s->outputs.at[i]->value = conformed(axis, leaves.at[i], s->outputs.at[i]);
  builder_set_source(site.b, outer);
}

void batch_region(batch_axis axis, const region *r) {
  for (size_t i = 0; i < r->inputs.count; i++)
    r->inputs.at[i]->value = conformed(axis, r->inputs.at[i]->value, r->inputs.at[i]);
  for (size_t i = 0; i < r->steps.count; i++) batch_step(axis, &r->steps.at[i]);
}

static bool gives_size(const hlo_op *op) { return op->opcode == OP_GET_DIMENSION_SIZE; }

/* Each element draws its own random numbers. */
static void map_random_numbers(const region *r) {
  for (const step *s = r->steps.at; r->steps.count && s < r->steps.at + r->steps.count; s++) {
    if (s->op->opcode == OP_RNG) flow_spread(s->outputs.at[0], DOWNSTREAM);
    for (size_t k = 0; k < s->region_count; k++) map_random_numbers(&s->regions[k]);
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

/* Sets the program's inputs to new parameters, and returns the axis. */
static batch_axis add_parameters(graph *g, const hlo_computation *function, const region *program,
                                 const batch_plan *plan) {
  hlo_op *first = NULL;
  bool *loses_sizes = NEW(scratch(), bool);
  for (size_t p = 0, next = 0; p < function->parameter_count; p++) {
    const hlo_op *old = function->parameters[p];
    int64_t position = plan->in_axes ? plan->in_axes[p] : 0;
    op_vector leaves = leaves_of(
        g, parameter_like(g->builder, old, mapped_shape(old->shape, position, plan, old)));
    for (size_t i = 0; i < leaves.count; i++) {
      variable *input = program->inputs.at[next++];
      input->value = leaves.at[i];
      if (position == HLO_NOT_MAPPED || !shape_is_array(input->shape)) continue;
      flow_spread(input, DOWNSTREAM);
      hlo_op *size = hlo_get_dimension_size(g->builder, input->value, position);
      if (first)
        require_equal_sizes(g->builder, size, first,
                            "vmap: mapped arguments have the lengths {1} and {0}");
      if (!first) first = size;
      input->value = move_dimension(g, input->value, position, 0);
    }
  }
  if (!plan->is_dynamic) return (batch_axis){g, plan->size, NULL, loses_sizes};
  if (!first) fail(HLO_INVALID, "a dynamic axis needs a mapped parameter to take its size from");
  batch_axis axis = {g, plan->size, run_size_of(g, first), loses_sizes};
  for (size_t i = 0; i < program->inputs.count; i++) {
    variable *input = program->inputs.at[i];
    if (is_mapped(input)) input->value = resize_along(g, input->value, 0, axis.bound, axis.size);
  }
  return axis;
}

static size_t leaf_count(const hlo_shape *shape) {
  size_t count = !shape_is_tuple(shape);
  for (size_t i = 0; i < shape->count; i++) count += leaf_count(shape->elements[i]);
  return count;
}

/* One step that calls the function. Calls have no rule, so it becomes a loop. */
static region *as_one_call(const hlo_computation *function, const region *program) {
  hlo_op *call = NEW(scratch(), hlo_op);
  *call = op_calling(OP_CALL, arena_copy(scratch(), &function, 1, sizeof function), 1);
  call->operands = function->parameters;
  call->operand_count = function->parameter_count;
  region *whole = NEW(scratch(), region);
  whole->inputs = program->inputs;
  for (size_t i = 0; i < program->outputs.count; i++) {
    variable *output = NEW(scratch(), variable);
    output->shape = program->outputs.at[i]->shape;
    output->reached[DOWNSTREAM] = shape_is_array(output->shape);
    PUSH(scratch(), whole->outputs, output);
  }
  PUSH(scratch(), whole->steps, (step){call, whole->inputs, whole->outputs, NULL, 0});
  return whole;
}

/* The first `shared` results get no axis. */
static op_vector mapped_results(batch_axis axis, const region *program, size_t shared,
                                bool is_empty) {
  if (!is_empty) batch_region(axis, program);
  op_vector results = op_vector_new(program->outputs.count);
  for (size_t i = 0; i < results.count; i++) {
    const variable *output = program->outputs.at[i];
    results.at[i] = is_empty ? empty_array(axis.g, output->shape) : output->value;
    if (i >= shared && shape_is_array(output->shape) && (is_empty || !is_mapped(output)))
      results.at[i] = repeated_along(axis, results.at[i]);
  }
  return results;
}

static op_vector results_unless_empty(batch_axis axis, const region *program) {
  op_vector passed = values_of(program->inputs), in;
  hlo_op *size = axis.size->value;
  APPEND(passed, size);
  const hlo_computation *branches[2];
  for (int is_empty = 0; is_empty < 2; is_empty++) {
    graph *g = graph_open(axis.g->builder, is_empty ? "no_elements" : "elements", passed, &in);
    set_values(program->inputs, in);
    batch_axis inner = {g, axis.bound, run_size_of(g, in.at[in.count - 1]), axis.loses_sizes};
    branches[is_empty] = graph_close(g, mapped_results(inner, program, 0, is_empty));
  }
  hlo_op *has_elements = hlo_gt(axis.g->builder, size, s32_constant(axis.g->builder, 0));
  return flat_conditional(axis.g, has_elements, branches, (op_vector[]){passed, passed}, 2);
}

/* A loop over no elements finds no sizes, and the function's checks must not see that. */
static const hlo_computation *batch_program(hlo_builder *builder, const hlo_computation *function,
                                            const region *program, const batch_plan *plan,
                                            bool skips_empty) {
  const hlo_shape *structure = function->root->shape;
  graph *g = graph_under(builder, arena_printf(scratch(), "vmap_%s", function->name));
  batch_axis axis = add_parameters(g, function, program, plan);
  size_t shared = plan->shares_primal ? leaf_count(structure->elements[0]) : 0;
  op_vector results = skips_empty ? results_unless_empty(axis, program)
                                  : mapped_results(axis, program, shared, !plan->size);
  if (!skips_empty && !shared && axis.size && *axis.loses_sizes && function->has_check)
    return batch_program(builder, function, program, plan, true);
  return hlo_build_computation(g->builder, nest_leaves(g, structure, results, &(size_t){0}));
}

/* The toolkit takes a window by cutting at its end, reversing, and cutting at its length. */
static bool turns_window(const hlo_op *op) {
  return op->opcode == OP_REVERSE && op->operands[0]->opcode == OP_SET_DIMENSION_SIZE &&
         int_list_equal(op->dimensions, op->operands[0]->dimensions);
}

static bool diverges_in_size(const region *r) {
  for (size_t i = 0; i < r->steps.count; i++) {
    const step *s = &r->steps.at[i];
    if ((diverges(s) || turns_window(s->op)) && has_dynamic_output(s)) return true;
    for (size_t k = 0; k < s->region_count; k++)
      if (diverges_in_size(&s->regions[k])) return true;
  }
  return false;
}

/* Elements that take different paths or windows may have different sizes on the way, as reverse
 * mode's residuals do, and yet results of one size. If the rules find that, a loop maps the whole.
 */
const hlo_computation *batched_computation(hlo_builder *builder, const hlo_computation *function,
                                           const batch_plan *plan) {
  region *program = program_of(builder, function, &(work_tally){0});
  flow_connect(program, &(flow_rules){shape_is_array, gives_size, .through_predicates = true});
  if (!plan->shares_primal) map_random_numbers(program);

  const hlo_computation *volatile by_rules = NULL;
  trap attempt;
  TRY (attempt) by_rules = batch_program(builder, function, program, plan, false);
  hlo_error *error = trap_end(&attempt);
  if (!error) return by_rules;
  if (hlo_error_code(error) != HLO_UNSUPPORTED || !diverges_in_size(program)) raise_error(error);
  hlo_error_free(error);
  return batch_program(builder, function, as_one_call(function, program), plan, false);
}
