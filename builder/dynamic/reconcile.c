/* Gives values of different shapes one shape, so that they can meet in a conditional. */
#include "builder/dynamic/closure.h"

typedef struct meeting {
  hlo_builder *builder;
  const char *what;
  int64_t index[MAX_TUPLE_DEPTH + 1];
  size_t depth;
} meeting;

static void check_same_kind(const meeting *at, const hlo_shape *a, const hlo_shape *b) {
  const char *difference = shape_is_tuple(a) != shape_is_tuple(b) || a->count != b->count
                               ? "tuple structure"
                           : a->type != b->type ? "element type"
                           : a->rank != b->rank ? "rank"
                                                : NULL;
  if (difference)
    fail(HLO_INVALID, "%s differ in %s at tuple index %s: %s and %s", at->what, difference,
         int_list_string((int_list){at->index, at->depth}), shape_string(a), shape_string(b));
}

static const hlo_shape *join(meeting *at, const hlo_shape *a, const hlo_shape *b) {
  arena *memory = builder_workspace(at->builder);
  if (a == b) return a;
  check_same_kind(at, a, b);
  if (!shape_is_tuple(a)) {
    hlo_shape joined = *a;
    joined.dynamic |= b->dynamic;
    for (int d = 0; d < a->rank; d++)
      if (a->dims[d] != b->dims[d])
        shape_set_dim(&joined, d, greater(a->dims[d], b->dims[d]), true);
    shape_check(&joined);
    return shape_keep(memory, joined);
  }
  a = list_shape_refined_like(at->builder, a, b);
  b = list_shape_refined_like(at->builder, b, a);
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, a->count);
  for (size_t i = 0; i < a->count; i++) {
    at->index[at->depth++] = (int64_t)i;
    elements[i] = join(at, a->elements[i], b->elements[i]);
    at->depth--;
  }
  return shape_tuple(memory, elements, a->count);
}

const hlo_shape *join_shapes(hlo_builder *builder, const hlo_shape *a, const hlo_shape *b,
                             const char *what) {
  return join(&(meeting){.builder = builder, .what = what}, a, b);
}

static hlo_op *conform(meeting *at, hlo_op *x, const hlo_shape *shape) {
  hlo_builder *builder = at->builder;
  if (shape_equal(x->shape, shape)) return x;
  check_same_kind(at, x->shape, shape);
  for (int d = 0; d < shape->rank; d++) {
    hlo_op *size = dim_is_dynamic(shape, d) ? hlo_get_dimension_size(builder, x, d) : NULL;
    x = resize_dimension(builder, x, d, (extent){shape->dims[d], size});
  }
  if (!shape_is_tuple(shape)) return x;
  x = list_refined_like(builder, x, shape);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, shape->count);
  for (size_t i = 0; i < shape->count; i++) {
    at->index[at->depth++] = (int64_t)i;
    elements[i] = conform(at, hlo_get_tuple_element(builder, x, (int64_t)i), shape->elements[i]);
    at->depth--;
  }
  return hlo_tuple(builder, elements, shape->count);
}

static hlo_op *conform_to(hlo_builder *builder, hlo_op *x, const hlo_shape *shape) {
  checked_shape(builder, x);
  REQUIRE_ARGUMENT(shape);
  return conform(&(meeting){.builder = builder, .what = "the value and the shape"}, x, shape);
}

hlo_op *hlo_conform(hlo_builder *builder, hlo_op *x, const hlo_shape *shape) {
  RETURN_OP(builder, conform_to(builder, x, shape));
}

const hlo_computation *conformed_callee(hlo_builder *builder, const hlo_computation *callee,
                                        const hlo_shape *result) {
  if (shape_equal(callee->root->shape, result)) return callee;
  hlo_builder *wrapper =
      hlo_builder_new(arena_printf(scratch(), "%s.padded", callee->name), builder);
  hlo_op **parameters = NEW_ARRAY(scratch(), hlo_op *, callee->parameter_count);
  for (size_t i = 0; i < callee->parameter_count; i++)
    parameters[i] = hlo_parameter(wrapper, (int64_t)i, callee->parameters[i]->shape, NULL);
  hlo_op *value = hlo_call(wrapper, callee, parameters, callee->parameter_count);
  return hlo_build_computation(wrapper, hlo_conform(wrapper, value, result));
}

const hlo_shape *with_bounds_of(const hlo_shape *shape, const hlo_shape *other, bool may_lower) {
  if (shape->rank != other->rank || shape->count != other->count || shape_compatible(shape, other))
    return shape;
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = with_bounds_of(shape->elements[i], other->elements[i], may_lower);
  if (shape->count) return shape_tuple(scratch(), elements, shape->count);
  hlo_shape bounded = *shape;
  for (int d = 0; d < shape->rank; d++)
    if (set_has(shape->dynamic & other->dynamic, d))
      bounded.dims[d] = may_lower ? other->dims[d] : greater(shape->dims[d], other->dims[d]);
  shape_check(&bounded);
  return shape_keep(scratch(), bounded);
}

/* The result that branches must be conformed to, or NULL if they meet as they are. */
static const hlo_shape *common_result(hlo_builder *builder, const hlo_computation *const *branches,
                                      const hlo_shape *const *results, size_t count) {
  const hlo_shape *shape = results[0];
  bool are_compatible = true;
  /* Against the first branch alone, an error shows shapes that the caller has written. */
  for (size_t i = 1; i < count; i++) {
    are_compatible &= shape_compatible(results[0], results[i]);
    const char *what =
        arena_printf(scratch(), "the branches %s and %s", branches[0]->name, branches[i]->name);
    shape = join_shapes(builder, shape, join_shapes(builder, results[0], results[i], what), what);
  }
  return are_compatible ? NULL : shape;
}

static hlo_op *dynamic_switch(hlo_builder *builder, hlo_op *selector,
                              const hlo_computation *const *given, hlo_op *const *given_operands,
                              size_t count) {
  hlo_op **operands = checked_operands(builder, given_operands, count, 0);
  const hlo_computation **branches = checked_branches(builder, given, operands, count);
  const hlo_shape **results = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) results[i] = branches[i]->root->shape;
  const hlo_shape *shape = common_result(builder, branches, results, count);
  for (size_t i = 0; shape && i < count; i++)
    branches[i] = conformed_callee(builder, branches[i], shape);
  return add_conditional(builder, selector, branches, operands, count);
}

hlo_op *hlo_dynamic_switch(hlo_builder *builder, hlo_op *index,
                           const hlo_computation *const *branches, hlo_op *const *operands,
                           size_t count) {
  RETURN_OP(builder, dynamic_switch(builder, checked_branch_index(builder, index), branches,
                                    operands, count));
}

hlo_op *hlo_dynamic_conditional(hlo_builder *builder, hlo_op *predicate, hlo_op *true_operand,
                                const hlo_computation *on_true, hlo_op *false_operand,
                                const hlo_computation *on_false) {
  const hlo_computation *branches[] = {on_true, on_false};
  RETURN_OP(builder, dynamic_switch(builder, checked_predicate(builder, predicate), branches,
                                    OPS(true_operand, false_operand)));
}

static built_function build_branch(hlo_builder *builder, const char *name,
                                   hlo_build_function function, void *context,
                                   const hlo_op *operand) {
  built_function branch = function_start(builder, name, operand->shape);
  inference_assume_equal(builder_inference(builder), branch.parameter, operand);
  branch.result = builder_callback(branch.builder, function, context, branch.parameter);
  return branch;
}

/* Each branch takes only what it captures itself, and is conformed with no call around it. */
static hlo_op *smart_switch(hlo_builder *builder, hlo_op *selector, hlo_op *operand,
                            const hlo_build_function *functions, size_t count, void *context) {
  checked_shape(builder, operand);
  check_array_argument(functions, count, MAX_TUPLE_LEAVES, "branches");
  if (!count) fail(HLO_INVALID, "it needs a branch");
  bool is_pred = selector->shape->type == HLO_PRED;
  int64_t known;
  if (known_constant(builder, selector, &known)) {
    size_t taken = is_pred ? !known : (uint64_t)known < count ? (size_t)known : count - 1;
    return builder_callback(builder, functions[taken], context, operand);
  }
  built_function *built = NEW_ARRAY(scratch(), built_function, count);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  const hlo_shape **results = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) {
    const char *name = !is_pred ? arena_printf(scratch(), "branch_%zu", i)
                       : i      ? "on_false"
                                : "on_true";
    built[i] = build_branch(builder, name, functions[i], context, operand);
    branches[i] = builder_computation(built[i].builder);
    results[i] = built[i].result->shape;
  }
  const hlo_shape *shape = common_result(builder, branches, results, count);
  hlo_op **operands = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++) {
    if (shape) built[i].result = hlo_conform(built[i].builder, built[i].result, shape);
    captured_ops captured = closure_of(built[i].builder)->captured;
    branches[i] = function_finish(built[i], captured, false);
    operands[i] = with_captured(builder, operand, captured);
  }
  return add_conditional(builder, selector, branches, operands, count);
}

hlo_op *hlo_smart_conditional(hlo_builder *builder, hlo_op *predicate, hlo_op *operand,
                              hlo_build_function on_true, hlo_build_function on_false,
                              void *context) {
  hlo_build_function branches[] = {on_true, on_false};
  RETURN_OP(builder, smart_switch(builder, checked_predicate(builder, predicate), operand, branches,
                                  2, context));
}

hlo_op *hlo_smart_switch(hlo_builder *builder, hlo_op *index, hlo_op *operand,
                         const hlo_build_function *branches, size_t count, void *context) {
  RETURN_OP(builder, smart_switch(builder, checked_branch_index(builder, index), operand, branches,
                                  count, context));
}
