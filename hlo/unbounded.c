#include "hlo/unbounded.h"

#include "hlo/annotations.h"
#include "hlo/base/integers.h"
#include "hlo/shape_rule.h"

#include <inttypes.h>

bool shape_is_unbounded(const hlo_shape *shape) {
  for (size_t i = 0; i < shape->count; i++)
    if (shape_is_unbounded(shape->elements[i])) return true;
  return int_list_find(shape_dims(shape), UNBOUNDED) >= 0;
}

const hlo_shape *shape_bounded_like(arena *memory, const hlo_shape *shape, const hlo_shape *model,
                                    int64_t bound) {
  if (!shape_is_unbounded(shape)) return shape;
  if (model && (model->count != shape->count || model->rank != shape->rank)) model = NULL;
  hlo_shape bounded = *shape;
  for (int d = 0; d < shape->rank; d++)
    if (shape->dims[d] == UNBOUNDED) bounded.dims[d] = model ? model->dims[d] : bound;
  if (!shape_is_tuple(shape)) {
    shape_check(&bounded);
    return shape_keep(memory, bounded);
  }
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] =
        shape_bounded_like(memory, shape->elements[i], model ? model->elements[i] : NULL, bound);
  return shape_tuple(memory, elements, shape->count);
}

static void check_bound(int64_t bound) {
  if (bound < 0 || bound > MAX_DYNAMIC_BOUND)
    fail(bound < 0 ? HLO_INVALID : HLO_LIMIT, "the bound %" PRId64 " does not lie in 0..%" PRId64,
         bound, MAX_DYNAMIC_BOUND);
}

void check_given_bounds(const hlo_read_options *options, size_t parameter_count) {
  check_bound(options->bound);
  for (size_t i = 0; i < options->bound_count; i++) {
    const int64_t *triple = options->bounds + 3 * i;
    if ((uint64_t)triple[0] >= parameter_count)
      fail(HLO_INVALID, "a bound is given for parameter %" PRId64 ", but there are only %zu",
           triple[0], parameter_count);
    check_bound(triple[2]);
  }
}

static int64_t default_bound(const bound_request *request, int dimension, const hlo_shape *type,
                             const hlo_literal *sample) {
  int64_t bound = request->options->bound;
  if (sample && sample->shape.rank != type->rank)
    fail(HLO_INVALID, "parameter %zu is %s, but its argument is %s", request->number,
         request->spelled(type), shape_string(&sample->shape));
  if (sample && (!bound || request->prefers_samples)) {
    int64_t size = greater(sample->shape.dims[dimension], 1);
    return bound ? lesser(bound, size) : size;
  }
  if (!bound)
    fail(HLO_INVALID,
         "dimension %d of parameter %zu (%s%s%s) has no bound; pass --bound N or --bound %zu:%d=N, "
         "or set `bound` in the read options",
         dimension, request->number, request->name ? request->name : "", request->name ? ": " : "",
         request->spelled(type), request->number, dimension);
  return bound;
}

static const hlo_shape *with_default_bounds(arena *memory, const bound_request *request,
                                            const hlo_shape *type, const hlo_literal *sample) {
  if (shape_is_tuple(type)) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, type->count);
    for (size_t i = 0; i < type->count; i++) {
      const hlo_literal *part = sample && i < sample->shape.count ? sample->elements[i] : NULL;
      elements[i] = with_default_bounds(memory, request, type->elements[i], part);
    }
    return shape_tuple(memory, elements, type->count);
  }
  hlo_shape shape = *type;
  for (int d = 0; d < shape.rank; d++)
    if (shape.dims[d] == UNBOUNDED) shape.dims[d] = default_bound(request, d, type, sample);
  return shape_keep(memory, shape);
}

const hlo_shape *parameter_with_bounds(arena *memory, const bound_request *request,
                                       hlo_shape type) {
  const hlo_read_options *options = request->options;
  size_t number = request->number;
  for (size_t i = 0; i < options->bound_count; i++) {
    const int64_t *triple = options->bounds + 3 * i, dimension = triple[1];
    if ((size_t)triple[0] != number) continue;
    if (dimension < 0 || dimension >= type.rank || !dim_is_dynamic(&type, dimension))
      fail(HLO_INVALID, "parameter %zu is %s, whose dimension %" PRId64 " is not a `?`", number,
           request->spelled(&type), dimension);
    type.dims[dimension] = triple[2];
  }
  return with_default_bounds(memory, request, &type,
                             number < options->argument_count ? options->arguments[number] : NULL);
}

typedef struct bounding {
  hlo_module *module;
  int64_t bound; /* For a `?` that nothing else settles. */
  bool *is_done; /* By computation. */
} bounding;

static void bound_like(bounding *state, const hlo_shape **shape, const hlo_shape *model) {
  if (*shape) *shape = shape_bounded_like(&state->module->memory, *shape, model, state->bound);
}

/* What the operand says of a result that the op's rule takes as declared. */
static const hlo_shape *likely_result(const bounding *state, const hlo_op *op) {
  const hlo_shape *operand = op->operand_count ? operand_shape(op, 0) : NULL;
  bool is_reshape = op->opcode == OP_RESHAPE || op->opcode == OP_DYNAMIC_RESHAPE;
  if (!operand || (op->opcode != OP_BROADCAST && !is_reshape)) return operand;
  hlo_shape result = *op->shape;
  int64_t rest = shape_element_count(operand);
  for (int d = 0; d < result.rank; d++)
    if (result.dims[d] > 0) rest /= result.dims[d];
  for (int d = result.rank; d-- > 0;) {
    if (result.dims[d] != UNBOUNDED) continue;
    int source = is_reshape ? -1 : int_list_find(op->dimensions, d);
    bool is_first = int_list_find(shape_dims(&result), UNBOUNDED) == d;
    result.dims[d] = source >= 0 && source < operand->rank ? operand->dims[source]
                     : is_reshape && is_first              ? rest
                                                           : state->bound;
    rest /= greater(result.dims[d], 1);
  }
  return shape_keep(scratch(), result);
}

/* The operand that a callee's parameter stands for, where there is one. */
static const hlo_shape *passed_shape(const hlo_op *caller, size_t callee, size_t parameter) {
  size_t index = caller->opcode == OP_CONDITIONAL ? 1 + callee : parameter;
  return index < caller->operand_count ? operand_shape(caller, index) : NULL;
}

static void bound_annotations(bounding *state, const hlo_op *op) {
  op_annotations *notes = (op_annotations *)op->annotations;
  if (!notes) return;
  bound_like(state, &notes->outfeed_shape, passed_shape(op, 0, 0));
  for (size_t i = 0; i < notes->operand_layouts.count; i++)
    bound_like(state, (const hlo_shape **)&notes->operand_layouts.at[i], passed_shape(op, 0, i));
}

/* A computation's first caller settles its bounds. */
static void bound_computation(bounding *state, const hlo_computation *computation,
                              const hlo_op *caller, size_t position) {
  if (state->is_done[computation->index]) return;
  state->is_done[computation->index] = true;
  for (size_t i = 0; i < computation->parameter_count; i++)
    bound_like(state, &computation->parameters[i]->shape,
               caller ? passed_shape(caller, position, i) : NULL);
  for (size_t i = 0; i < computation->op_count; i++) {
    hlo_op *op = computation->ops[i];
    for (size_t k = 0; k < op->callee_count; k++) bound_computation(state, op->callees[k], op, k);
    state->module->faulty_op = op;
    bound_annotations(state, op);
    const hlo_shape *declared = op->shape;
    if (!shape_is_unbounded(declared)) continue;
    arena_mark mark = arena_position(scratch());
    bound_like(state, &op->shape, likely_result(state, op));
    bound_like(state, &declared, shape_infer(scratch(), op));
    op->shape = declared;
    arena_rewind(scratch(), mark);
  }
}

static int64_t greatest_bound(const hlo_shape *shape, int64_t greatest) {
  shape_check(shape);
  for (size_t i = 0; i < shape->count; i++) greatest = greatest_bound(shape->elements[i], greatest);
  for (int d = 0; d < shape->rank; d++)
    if (dim_is_dynamic(shape, d)) greatest = greater(greatest, shape->dims[d]);
  return greatest;
}

/* Returns the greatest bound that they have. */
static int64_t bound_parameters(hlo_module *module, const hlo_read_options *options) {
  check_given_bounds(options, module->entry->parameter_count);
  int64_t greatest = 0;
  for (size_t i = 0; i < module->entry->parameter_count; i++) {
    hlo_op *parameter = module->entry->parameters[i];
    module->faulty_op = parameter;
    bound_request request = {options, i, parameter->name, false, shape_string};
    parameter->shape = parameter_with_bounds(&module->memory, &request, *parameter->shape);
    greatest = greatest_bound(parameter->shape, greatest);
  }
  return greatest;
}

static void bound_entry_layout(bounding *state) {
  module_annotations *notes = (module_annotations *)state->module->annotations;
  const hlo_computation *entry = state->module->entry;
  bound_like(state, &notes->entry_result, entry->root->shape);
  for (size_t i = 0; i < notes->entry_parameters.count && i < entry->parameter_count; i++)
    bound_like(state, (const hlo_shape **)&notes->entry_parameters.at[i],
               entry->parameters[i]->shape);
}

void module_set_bounds(hlo_module *module, const hlo_read_options *options) {
  size_t count = module->computation_count;
  for (size_t i = 0; i < count; i++) {
    module->computations[i]->index = i;
    computation_finish(&module->memory, module->computations[i]);
  }
  int64_t greatest = bound_parameters(module, options);
  bounding state = {module, options->bound ? options->bound : greatest,
                    NEW_ARRAY(scratch(), bool, count)};
  module->faulty_op = NULL;
  if (!state.bound && !options->bound_count && !options->argument_count)
    fail(HLO_INVALID,
         "a `?` dimension has no bound; pass --bound N, or set `bound` in the read options");
  bound_computation(&state, module->entry, NULL, 0);
  for (size_t i = count; i-- > 0;) bound_computation(&state, module->computations[i], NULL, 0);
  bound_entry_layout(&state);
}
