/* A padded function's parameters and results. */
#include "builder/transforms/pad/padding.h"

#include "dynhlo/transforms.h"

typedef VECTOR(int32_t) size_list;

/* An array that was a whole parameter keeps its name. */
static void add_arrays(padder *p, const hlo_op *old, const hlo_shape *shape, op_vector *arrays) {
  for (size_t i = 0; i < shape->count; i++) add_arrays(p, old, shape->elements[i], arrays);
  if (shape_is_tuple(shape)) return;
  hlo_op renumbered = shape == old->shape ? *old : op_blank(OP_PARAMETER);
  renumbered.parameter_number = (int64_t)arrays->count;
  hlo_shape whole = shape_array(shape->type, shape->dims, (size_t)shape->rank);
  APPEND(*arrays, parameter_like(p->b, &renumbered, &whole));
}

static hlo_op *vector_of(padder *p, size_list values) {
  return hlo_constant(p->b, HLO_S32, DIMS((int64_t)values.count), values.at);
}

static const hlo_computation *padded_function(hlo_builder *builder,
                                              const hlo_computation *function) {
  check_computation(builder, function);
  pad_job job = {.last_status = ARGUMENT_STATUS, .callees = {.memory = scratch()}};
  padder *p =
      padder_of(&job, sketch_under(builder, arena_printf(scratch(), "padded_%s", function->name)));
  const routine *flat = flat_form_of(builder, function, &job.flattened);

  op_vector arrays = {0};
  for (size_t i = 0; i < function->parameter_count; i++)
    add_arrays(p, function->parameters[i], function->parameters[i]->shape, &arrays);
  size_list least = {0}, most = {0};
  for (size_t i = 0; i < arrays.count; i++)
    for (int d = 0; d < arrays.at[i]->shape->rank; d++) {
      int32_t bound =
          (int32_t)scalar_range(p, size_along(p, &(padded){.data = arrays.at[i]}, d)).upper;
      PUSH(scratch(), least, dim_is_dynamic(flat->inputs.at[i]->shape, d) ? 0 : bound);
      PUSH(scratch(), most, bound);
    }
  hlo_shape vector = shape_array(HLO_S32, DIMS((int64_t)most.count));
  hlo_op *given = hlo_parameter(p->b, (int64_t)arrays.count, &vector, "sizes");

  padded_list inputs = {0};
  for (size_t i = 0, next = 0; i < arrays.count; i++) {
    hlo_op *sizes[MAX_RANK] = {0};
    for (int d = 0; d < arrays.at[i]->shape->rank; d++, next++)
      if (least.at[next] != most.at[next])
        sizes[d] = as_size(p, hlo_size_at(p->b, given, (int64_t)next), most.at[next]);
    PUSH(scratch(), inputs, padded_new(arrays.at[i], sizes, UINT32_MAX));
  }

  padded_list outputs = pad_routine(p, flat, inputs);
  op_vector results = {0}, sizes = {0};
  for (size_t i = 0; i < outputs.count; i++) {
    APPEND(results, zeroed(p, outputs.at[i], UINT32_MAX));
    for (int d = 0; d < results.at[i]->shape->rank; d++)
      APPEND(sizes, size_along(p, outputs.at[i], d));
  }
  APPEND(results, hlo_size_vector(p->b, sizes.at, sizes.count));
  hlo_op *is_refused = hlo_or(p->b, hlo_lt(p->b, given, vector_of(p, least)),
                              hlo_gt(p->b, given, vector_of(p, most)));
  APPEND(results, status_with_arguments(p, is_refused));
  return sketch_close(p->sk, results);
}

const hlo_computation *hlo_padded(hlo_builder *builder, const hlo_computation *function) {
  RETURN_COMPUTATION(builder, padded_function(builder, function));
}

/* Such an op may make an array short even where its shape has no `<=`. */
static bool sets_short_size(const hlo_op *op) {
  bool sets_one = op->opcode == OP_SET_DIMENSION_SIZE;
  if (!sets_one && op->opcode != OP_DYNAMIC_RESHAPE) return false;
  for (size_t i = 1; i < op->operand_count; i++)
    if (!is_constant_of(op->operands[i],
                        op->shape->dims[sets_one ? op->dimensions.at[0] : (int64_t)i - 1]))
      return true;
  return false;
}

static bool needs_padding(const hlo_op *op) {
  switch (op_target(op)) {
  case TARGET_CONVOLUTION_FORWARD:
  case TARGET_CONVOLUTION_INPUT_GRAD:
  case TARGET_CONVOLUTION_KERNEL_GRAD:
  case TARGET_PAD_TO_STATIC:
  case TARGET_REDUCE_WINDOW_SAME:
  case TARGET_SELECT_AND_SCATTER_SAME:
  case TARGET_SET_BOUND:
  case TARGET_SHAPE_ASSERTION:
  case TARGET_SLICE_TO_DYNAMIC:
  case TARGET_STOP_GRADIENT: return true;
  default: return op->range_check || shape_has_dynamic(op->shape) || sets_short_size(op);
  }
}

const hlo_op *hlo_module_op_to_pad(const hlo_module *module) {
  for (size_t c = module ? module->computation_count : 0; c--;)
    for (size_t i = 0; i < module->computations[c]->op_count; i++)
      if (needs_padding(module->computations[c]->ops[i])) return module->computations[c]->ops[i];
  return NULL;
}
