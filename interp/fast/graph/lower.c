/* Walks the module, inlining calls and taking tuples apart. Ops that the graph has no simpler form
 * for become calls of a kernel or of the reference. */
#include "interp/fast/graph/lower.h"

#include "interp/custom_calls/custom_call.h"
#include "interp/fast/graph/patterns.h"
#include "interp/fast/kernels/argmax.h"

/* Bytes. A second copy of larger weights would add too much to a run's memory. */
enum { MAX_PACKED_IN_RUN = 1 << 18 };

void lowered_flatten(graph *g, lowered value, node_vector *arrays) {
  g->budget--;
  if (value.array) PUSH(scratch(), *arrays, value.array);
  for (size_t i = 0; i < value.count; i++) lowered_flatten(g, value.elements[i], arrays);
}

lowered lowered_assemble(const hlo_shape *shape, node ***next) {
  if (shape_is_array(shape)) return (lowered){.array = *(*next)++};
  lowered *elements = NEW_ARRAY(scratch(), lowered, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = lowered_assemble(shape->elements[i], next);
  return (lowered){.elements = elements, .count = shape->count};
}

void shape_collect_arrays(const hlo_shape *shape, shape_vector *arrays) {
  if (shape_is_array(shape)) PUSH(scratch(), *arrays, shape);
  for (size_t i = 0; i < shape->count; i++) shape_collect_arrays(shape->elements[i], arrays);
}

static lowered lower_literal(graph *g, const hlo_literal *literal) {
  const hlo_shape *shape = &literal->shape;
  g->budget--;
  if (shape_is_array(shape)) {
    node *dims[MAX_RANK];
    bounds_as_terms(g, shape, dims);
    return (lowered){.array = array_constant(g, shape->type, dims, shape->rank, literal->data)};
  }
  lowered *elements = NEW_ARRAY(scratch(), lowered, shape->count);
  for (size_t i = 0; i < shape->count; i++) elements[i] = lower_literal(g, literal->elements[i]);
  return (lowered){.elements = elements, .count = shape->count};
}

node *output_of(graph *g, node *producer, hlo_type type, node **dims, int rank) {
  node *output = graph_new(g, &(node){.kind = NODE_OUTPUT,
                                      .type = type,
                                      .op = producer->op,
                                      .inputs = &producer,
                                      .input_count = 1,
                                      .dims = dims,
                                      .rank = rank});
  output->region = producer->region;
  return output;
}

void add_outputs(graph *g, node *producer, shape_vector shapes, node **dims, bool any_can_vary) {
  if (producer->outputs) return;
  producer->outputs = NEW_ARRAY(scratch(), node *, shapes.count);
  producer->output_count = shapes.count;
  for (size_t i = 0, index = 0; i < shapes.count; i++) {
    const hlo_shape *shape = shapes.at[i];
    node *own[MAX_RANK];
    for (int d = 0; !dims && d < shape->rank; d++, index++)
      own[d] = any_can_vary || dim_is_dynamic(shape, d)
                   ? term_output(g, producer, index, shape->dims[d])
                   : term_constant(g, shape->dims[d]);
    producer->outputs[i] = output_of(g, producer, shape->type, dims ? dims : own, shape->rank);
  }
  g->budget -= (int64_t)shapes.count;
}

static lowered value_of_outputs(graph *g, node *producer, node **dims, bool any_can_vary) {
  shape_vector shapes = {0};
  shape_collect_arrays(producer->op->shape, &shapes);
  add_outputs(g, producer, shapes, dims, any_can_vary);
  node **next = producer->outputs;
  return lowered_assemble(producer->op->shape, &next);
}

/* Whether the op is one array or a tuple of arrays that all have the sizes of its size rule. */
static bool has_uniform_results(const hlo_op *op) {
  if (!op_has_size_rule(op)) return false;
  return !shape_is_tuple(op->shape) || op->opcode == OP_REDUCE || op->opcode == OP_SORT ||
         op->opcode == OP_REDUCE_WINDOW || op->opcode == OP_SCATTER || op->opcode == OP_TOPK;
}

static bool may_make_sizes(const graph *g, const hlo_op *op) {
  if (op->opcode == OP_CUSTOM_CALL)
    return target_is(custom_call_builtin(op, g->registry), TAKES_SIZES);
  return op->callee_count && !has_uniform_results(op);
}

static bool calls_a_check(const graph *g, const hlo_op *op) {
  for (size_t i = 0; i < op->callee_count; i++)
    if (g->has_check[op->callees[i]->index]) return true;
  return false;
}

/* Checks must not be lost with their values. */
static bool makes_a_check(const graph *g, const hlo_op *op) {
  return op_takes_sizes(op) || op_has_check(op) || calls_a_check(g, op);
}

static bool may_call_back(const graph *g, const hlo_op *op) {
  bool is_registered = op->opcode == OP_CUSTOM_CALL && !custom_call_builtin(op, g->registry);
  return is_registered || (g->registry && op->callee_count);
}

static lowered lower_to_reference(graph *g, const hlo_op *op, const lowered *operands) {
  node_vector inputs = {0};
  shape_vector shapes = {0};
  for (size_t i = 0; i < op->operand_count; i++) {
    lowered_flatten(g, operands[i], &inputs);
    shape_collect_arrays(operand_shape(op, i), &shapes);
  }
  bool has_short_operand = false;
  for (size_t i = 0; i < inputs.count; i++) {
    has_short_operand |= !array_is_full(inputs.at[i], shapes.at[i]);
    inputs.at[i] = array_in_memory(g, inputs.at[i]);
  }
  resolution sizes = {0};
  if (has_uniform_results(op)) resolve_sizes(g, op, inputs.at, &sizes);
  /* The outputs have these sizes, so the call must not be hoisted above them. */
  for (int d = 0; sizes.rule && d < sizes.rank; d++) PUSH(scratch(), inputs, sizes.dims[d]);
  bool ties_sizes_itself =
      !has_uniform_results(op) && (op->callee_count || (has_short_operand && op_has_size_rule(op)));
  node pattern = {
      .kind = NODE_REFERENCE, .op = op, .inputs = inputs.at, .input_count = inputs.count};
  pattern.is_required =
      op_has_side_effect(op) || makes_a_check(g, op) || (g->strict && ties_sizes_itself);
  pattern.calls_back = may_call_back(g, op);
  node *call;
  if (op_has_side_effect(op))
    graph_place(call = graph_new(g, &pattern), g->current);
  else
    call = graph_add(g, &pattern);
  bool any_can_vary =
      (has_short_operand && custom_call_builtin(op, g->registry) != TARGET_PAD_TO_STATIC) ||
      may_make_sizes(g, op);
  return value_of_outputs(g, call, has_uniform_results(op) ? sizes.dims : NULL, any_can_vary);
}

static bool counts_along(node *array, int64_t dimension) {
  if (array_base(array)->kind != NODE_IOTA || !term_is(array->inputs[1], 0)) return false;
  for (int d = 0; d < array->rank; d++)
    if (!term_is(array->strides[d], d == dimension)) return false;
  return true;
}

static node *kernel_operand(graph *g, const array_kernel *kernel, const resolution *sizes,
                            size_t index) {
  node *array = fitted_operand(g, sizes, index);
  bool is_implied = index < 32 && set_has(kernel->implied_iotas, (int64_t)index) &&
                    counts_along(array, sizes->op->dimensions.at[0]);
  return is_implied ? array : array_in_memory(g, array);
}

/* Whether it is a constant, and no broadcast of one, whose packed form could be of any size. */
static bool is_constant_weights(node *array, const array_view *view) {
  const node *base = array_base(array);
  return array_constant_data(array) &&
         view_element_count(view) <= terms_static_count(base->dims, base->rank);
}

/* Weights are packed once if they are constant, or the same on each pass of a loop. */
static node *packed_operand(graph *g, const hlo_op *op, const array_kernel *kernel, node *array) {
  array_view view;
  if (!kernel->pack || !array_is_full(array, operand_shape(op, 1)) ||
      !array_static_view(array, &view))
    return NULL;
  bool is_invariant = g->current->hoisted && array->region != g->current;
  bool is_constant = is_constant_weights(array, &view);
  if (!is_constant && (!is_invariant || view_element_count(&view) > MAX_PACKED_IN_RUN)) return NULL;
  size_t size = kernel->packed_size(kernel, &view);
  if (!size || (!is_constant && size > MAX_PACKED_IN_RUN)) return NULL;
  node *length = term_constant(g, (int64_t)size);
  return graph_add(g, &(node){.kind = NODE_PACK,
                              .type = HLO_U8,
                              .op = op,
                              .data = kernel,
                              .inputs = &array,
                              .input_count = 1,
                              .dims = &length,
                              .rank = 1});
}

static void resolve_top_k_call(graph *g, const hlo_op *op, node *const *operands, resolution *out) {
  *out = (resolution){.op = op, .operands = operands, .rank = operands[0]->rank};
  for (int d = 0; d < out->rank; d++) out->dims[d] = operands[0]->dims[d];
  out->dims[out->rank - 1] = term_constant(g, sized_result(op)->dims[out->rank - 1]);
}

/* An argmax along the rows of a large array that is computed element-wise can join its chain. */
static bool fuse_argmax(graph *g, const array_kernel *kernel, const resolution *sizes,
                        node **inputs, lowered *value) {
  const hlo_op *op = sizes->op;
  node *values = inputs[0];
  if (op->opcode != OP_REDUCE || values->kind != NODE_ELEMENTWISE ||
      op->dimensions.at[0] != values->rank - 1 || array_base(inputs[1])->kind != NODE_IOTA ||
      !array_constant_data(inputs[3]) || values->dims[values->rank - 1]->bound > MAX_ROW_LENGTH ||
      shape_element_count(operand_shape(op, 0)) < MIN_FUSED_ELEMENTS)
    return false;
  lowered *results = NEW_ARRAY(scratch(), lowered, 2);
  for (int i = 0; i < 2; i++) {
    const void *finder = prepare_best_of_rows(g->kept, kernel, i, array_constant_data(inputs[3]));
    if (!finder) return false;
    results[i].array = graph_add(g, &(node){.kind = NODE_REDUCE,
                                            .type = inputs[i]->type,
                                            .code = OP_REDUCE,
                                            .op = op,
                                            .data = finder,
                                            .number = sizes->rank,
                                            .inputs = (node *[]){values, inputs[2]},
                                            .input_count = 2,
                                            .dims = (node **)sizes->dims,
                                            .rank = sizes->rank});
  }
  *value = (lowered){.elements = results, .count = 2};
  return true;
}

static lowered lower_to_kernel(graph *g, const array_kernel *kernel, resolution *sizes) {
  const hlo_op *op = sizes->op;
  node **inputs = NEW_ARRAY(scratch(), node *, op->operand_count + 1);
  size_t count = 0;
  for (; count < op->operand_count; count++)
    inputs[count] = kernel_operand(g, kernel, sizes, count);
  lowered fused = {.array = scatter_by_merged_indices(g, op, inputs)};
  if (fused.array || fuse_argmax(g, kernel, sizes, inputs, &fused)) return fused;
  node *packed = count > 1 ? packed_operand(g, op, kernel, inputs[1]) : NULL;
  if (packed) inputs[count++] = packed;
  bool is_single = !shape_is_tuple(op->shape);
  node *call = graph_add(g, &(node){.kind = NODE_KERNEL,
                                    .type = is_single ? op->shape->type : HLO_NO_TYPE,
                                    .op = op,
                                    .data = kernel,
                                    .inputs = inputs,
                                    .input_count = count,
                                    .dims = sizes->dims,
                                    .rank = sizes->rank});
  return is_single ? (lowered){.array = call} : value_of_outputs(g, call, sizes->dims, false);
}

static lowered lower_array_op(graph *g, const hlo_op *op, const lowered *operands) {
  node *few[4], **arrays = few;
  if (op->operand_count > COUNT_OF(few)) arrays = NEW_ARRAY(scratch(), node *, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) arrays[i] = operands[i].array;
  resolution sizes;
  (op->opcode == OP_CUSTOM_CALL ? resolve_top_k_call : resolve_sizes)(g, op, arrays, &sizes);
  node *array = op_row(op)->flags & ELEMENTWISE ? graph_of_elementwise(g, &sizes)
                : op->opcode == OP_REDUCE       ? graph_of_reduce(g, op, arrays)
                : op->opcode == OP_DOT          ? graph_of_dot(g, &sizes)
                                                : graph_of_movement(g, &sizes);
  if (!array && op->opcode == OP_DOT) array = graph_of_coded_dot(g, &sizes);
  if (array) return (lowered){.array = array};
  const array_kernel *kernel = kernel_prepare(g->kept, g->isa, op);
  return kernel ? lower_to_kernel(g, kernel, &sizes) : lower_to_reference(g, op, operands);
}

static lowered lower_op(graph *g, const hlo_op *op, const lowered *operands) {
  if (op_row(op)->flags & IDENTITY) return operands[0];
  switch (op->opcode) {
  case OP_CONSTANT: return lower_literal(g, op->literal);
  case OP_TUPLE:
    return (lowered){.elements =
                         arena_copy(scratch(), operands, op->operand_count, sizeof *operands),
                     .count = op->operand_count};
  case OP_GET_TUPLE_ELEMENT: return operands[0].elements[op->tuple_index];
  case OP_AFTER_ALL: return (lowered){0};
  case OP_CALL:
  case OP_FUSION:
    if (g->budget > 0) return graph_of_computation(g, op->callees[0], operands);
    break;
  case OP_WHILE:
    if (g->budget > 0) return graph_of_while(g, op, operands[0]);
    break;
  case OP_CONDITIONAL:
    if (g->budget > 0) return graph_of_conditional(g, op, operands);
    break;
  case OP_CUSTOM_CALL:
    if (custom_call_is_identity(op, g->registry)) return operands[0];
    if (custom_call_builtin(op, g->registry) == TARGET_TOP_K)
      return lower_array_op(g, op, operands);
    if (target_is(custom_call_builtin(op, g->registry), LAPACK)) {
      lowered value = graph_of_lapack(g, op, operands);
      if (value.array || value.count) return value;
    }
    break;
  case OP_DOT:
    return (lowered){.array = graph_of_attention(g, lower_array_op(g, op, operands).array)};
  case OP_SCAN: break;
  default:
    if (op_has_size_rule(op) && !op_has_side_effect(op) && !calls_a_check(g, op))
      return lower_array_op(g, op, operands);
  }
  return lower_to_reference(g, op, operands);
}

lowered graph_of_computation(graph *g, const hlo_computation *computation,
                             const lowered *arguments) {
  lowered *values = NEW_ARRAY(scratch(), lowered, computation->op_count);
  VECTOR(lowered) operands = {0};
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    g->budget -= 1 + (int64_t)op->operand_count / 4;
    values[i].array = graph_of_pattern(&(matcher){g, values, op});
    if (values[i].array) continue;
    operands.count = 0;
    for (size_t j = 0; j < op->operand_count; j++)
      PUSH(scratch(), operands, values[op->operands[j]->index]);
    values[i] =
        op->opcode == OP_PARAMETER ? arguments[op->parameter_number] : lower_op(g, op, operands.at);
    g->current->has_side_effect |= op_has_side_effect(op);
    if (op->opcode == OP_CUSTOM_CALL && operands.count && operands.at->array)
      merge_asserted_sizes(g, op, operands.at->array);
    node *array = values[i].array;
    if (array && array->kind == NODE_VIEW && !array->op) array->op = op;
  }
  return values[computation->root->index];
}

/* A convolution's result passes its bound if its kernel is too short. */
void find_checks(graph *g, const hlo_module *module) {
  g->has_check = NEW_ARRAY(scratch(), bool, module->computation_count);
  for (size_t c = 0; c < module->computation_count; c++) {
    const hlo_computation *computation = module->computations[c];
    for (size_t i = 0; computation != module->entry && i < computation->op_count; i++)
      g->has_check[c] |=
          makes_a_check(g, computation->ops[i]) || computation->ops[i]->opcode == OP_CONVOLUTION;
  }
}
