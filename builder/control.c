/* Tuples, calls and control flow. */
#include "builder/dynamic/toolkit.h"
#include "hlo/turned.h"

hlo_op *hlo_tuple(hlo_builder *builder, hlo_op *const *elements, size_t count) {
  RETURN_OP(builder, add_plain(builder, OP_TUPLE, elements, count));
}

static hlo_op *tuple_element(hlo_builder *builder, hlo_op *tuple, int64_t index) {
  checked_shape(builder, tuple);
  if (tuple->opcode == OP_TUPLE && index >= 0 && (size_t)index < tuple->operand_count &&
      !holds_checks(builder, tuple))
    return tuple->operands[index];
  op_key key = {{OP_GET_TUPLE_ELEMENT, tuple->index, (uint64_t)index}};
  hlo_op *element = *remembered_op(builder, key);
  hlo_op op = op_blank(OP_GET_TUPLE_ELEMENT);
  op.tuple_index = index;
  if (!element) element = builder_add_on(builder, &op, &tuple, 1);
  return *remembered_op(builder, key) = element;
}

hlo_op *hlo_get_tuple_element(hlo_builder *builder, hlo_op *tuple, int64_t index) {
  RETURN_OP(builder, tuple_element(builder, tuple, index));
}

bool varies_more(const hlo_shape *given, const hlo_shape *declared) {
  if (given == declared) return false;
  for (size_t i = 0; i < given->count; i++)
    if (varies_more(given->elements[i], declared->elements[i])) return true;
  return given->dynamic & ~declared->dynamic;
}

/* What cannot fit is left for the op to refuse. */
static hlo_op *fitted_argument(hlo_builder *builder, hlo_op *x, const hlo_shape *wanted,
                               const hlo_computation *callee) {
  const hlo_shape *given = x->shape;
  if (given->type != wanted->type || given->rank != wanted->rank || given->count != wanted->count ||
      (shape_compatible(given, wanted) && !varies_more(given, wanted)))
    return x;
  bool may_vary = is_generic_in_sizes(builder, callee) || !builder_checks(builder);
  for (int d = 0; d < wanted->rank; d++) {
    int64_t bound = wanted->dims[d];
    bool is_dynamic = dim_is_dynamic(given, d), takes_any = dim_is_dynamic(wanted, d);
    if (is_dynamic && !takes_any && !may_vary) {
      require_same_size(builder, x, d, (extent){bound, NULL},
                        arena_printf(scratch(),
                                     "%s takes %s, but dimension %d of its argument has size {0}",
                                     callee->name, shape_string(wanted), d));
      x = resize_dimension(builder, x, d, (extent){bound, NULL});
    } else if (is_dynamic ? given->dims[d] != bound : takes_any && given->dims[d] < bound) {
      x = hlo_set_dimension_bound(builder, x, d, bound);
    }
  }
  if (!given->count) return x;
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, given->count);
  for (size_t i = 0; i < given->count; i++)
    elements[i] = fitted_argument(builder, tuple_element(builder, x, (int64_t)i),
                                  wanted->elements[i], callee);
  return hlo_tuple(builder, elements, given->count);
}

hlo_op **fitted_arguments(hlo_builder *builder, const hlo_computation *callee, hlo_op *const *given,
                          size_t count) {
  check_computation(builder, callee);
  hlo_op **operands = checked_operands(builder, given, count, 0);
  for (size_t i = 0; i < count && i < callee->parameter_count; i++)
    operands[i] = fitted_argument(builder, operands[i], callee->parameters[i]->shape, callee);
  return operands;
}

const hlo_computation *callee_for(hlo_builder *builder, const hlo_computation *callee,
                                  hlo_op *const *operands, size_t count) {
  check_computation(builder, callee);
  if (callee->parameter_count != count) return callee;
  bool is_stale = false;
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *given = checked_shape(builder, operands[i]),
                    *declared = callee->parameters[i]->shape;
    if (!shape_compatible(given, declared)) return callee;
    is_stale |= varies_more(given, declared);
  }
  if (!is_stale) return callee;
  hlo_builder *body = hlo_builder_new(callee->name, builder);
  hlo_op **parameters = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++)
    parameters[i] =
        hlo_parameter(body, (int64_t)i, operands[i]->shape, callee->parameters[i]->name);
  return hlo_build_computation(body, hlo_inline(body, callee, parameters, count));
}

hlo_op *add_call(hlo_builder *builder, const hlo_computation *callee, hlo_op *const *given,
                 size_t count, const derivative_rules *rules) {
  hlo_op **operands = fitted_arguments(builder, callee, given, count);
  callee = callee_for(builder, callee, operands, count);
  hlo_op op = op_calling(OP_CALL, &callee, 1);
  op.rules = rules;
  return builder_add_on(builder, &op, operands, count);
}

hlo_op *hlo_call(hlo_builder *builder, const hlo_computation *computation, hlo_op *const *operands,
                 size_t count) {
  RETURN_OP(builder, add_call(builder, computation, operands, count, NULL));
}

const hlo_computation *with_rules(hlo_builder *builder, const hlo_computation *callee,
                                  const derivative_rules *rules) {
  hlo_builder *body = hlo_builder_new(callee->name, builder);
  note_static_size(body); /* The rules hold at the sizes that they declare. */
  size_t count = callee->parameter_count;
  hlo_op **parameters = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++)
    parameters[i] = parameter_like(body, callee->parameters[i], callee->parameters[i]->shape);
  return hlo_build_computation(body, add_call(body, callee, parameters, count, rules));
}

const hlo_computation **checked_branches(hlo_builder *builder,
                                         const hlo_computation *const *branches, hlo_op **operands,
                                         size_t count) {
  check_array_argument(branches, count, MAX_TUPLE_LEAVES, "branches");
  if (!count) fail(HLO_INVALID, "it needs a branch");
  const hlo_computation **callees = NEW_ARRAY(scratch(), const hlo_computation *, count);
  for (size_t i = 0; i < count; i++) {
    operands[i] = *fitted_arguments(builder, branches[i], &operands[i], 1);
    callees[i] = callee_for(builder, branches[i], &operands[i], 1);
  }
  return callees;
}

hlo_op *add_conditional(hlo_builder *builder, hlo_op *selector,
                        const hlo_computation *const *branches, hlo_op *const *given,
                        size_t count) {
  hlo_op **arguments = checked_operands(builder, given, count, 0);
  const hlo_computation **callees = checked_branches(builder, branches, arguments, count);
  const hlo_shape *widest = callees[0]->root->shape;
  for (size_t i = 1; i < count; i++)
    widest = with_bounds_of(widest, callees[i]->root->shape, false);
  for (size_t i = 0; i < count; i++)
    callees[i] = conformed_callee(builder, callees[i],
                                  with_bounds_of(callees[i]->root->shape, widest, false));
  hlo_op op = op_calling(OP_CONDITIONAL, callees, count);
  hlo_op **operands = checked_operands(builder, &selector, 1, count);
  for (size_t i = 0; i < count; i++) operands[1 + i] = arguments[i];
  return builder_add_on(builder, &op, operands, 1 + count);
}

hlo_op *checked_predicate(const hlo_builder *builder, hlo_op *predicate) {
  const hlo_shape *shape = checked_shape(builder, predicate);
  if (shape->type != HLO_PRED || shape->rank)
    fail(HLO_INVALID, "the predicate must be pred[], not %s", shape_string(shape));
  return predicate;
}

/* The op would take a pred too, and run branch 0 for true. */
hlo_op *checked_branch_index(const hlo_builder *builder, hlo_op *index) {
  const hlo_shape *shape = checked_shape(builder, index);
  if (shape->type != HLO_S32 || shape->rank)
    fail(HLO_INVALID, "the index must be s32[], not %s", shape_string(shape));
  return index;
}

hlo_op *hlo_conditional(hlo_builder *builder, hlo_op *predicate, hlo_op *true_operand,
                        const hlo_computation *on_true, hlo_op *false_operand,
                        const hlo_computation *on_false) {
  const hlo_computation *branches[] = {on_true, on_false};
  RETURN_OP(builder, add_conditional(builder, checked_predicate(builder, predicate), branches,
                                     OPS(true_operand, false_operand)));
}

hlo_op *hlo_switch(hlo_builder *builder, hlo_op *index, const hlo_computation *const *branches,
                   hlo_op *const *operands, size_t count) {
  RETURN_OP(builder, add_conditional(builder, checked_branch_index(builder, index), branches,
                                     operands, count));
}

/* The body's result can bring new `<=` marks round to its parameter. Trial loops find them all,
 * in a builder of their own, since a loop with side effects is never dropped. */
static hlo_op *loop(hlo_builder *builder, const hlo_computation *condition,
                    const hlo_computation *body, hlo_op *initial) {
  check_computation(builder, body);
  if (body->parameter_count == 1) {
    const hlo_shape *state = body->parameters[0]->shape;
    body = conformed_callee(builder, body, with_bounds_of(body->root->shape, state, true));
    if (!shape_compatible(checked_shape(builder, initial), state))
      initial = fitted_argument(builder, initial, state, body);
  }
  hlo_builder *trial = hlo_builder_new("trial", builder);
  hlo_op *value = hlo_parameter(trial, 0, checked_shape(builder, initial), NULL), *before;
  const hlo_computation *callees[] = {condition, body};
  hlo_op op = op_calling(OP_WHILE, callees, 2);
  do {
    for (size_t i = 0; i < 2; i++) callees[i] = callee_for(trial, callees[i], &value, 1);
    before = value;
    value = builder_add_on(trial, &op, &before, 1);
  } while (varies_more(value->shape, before->shape));
  return builder_add_on(builder, &op, &initial, 1);
}

hlo_op *hlo_while(hlo_builder *builder, const hlo_computation *condition,
                  const hlo_computation *body, hlo_op *initial) {
  RETURN_OP(builder, loop(builder, condition, body, initial));
}

hlo_op *hlo_copy(hlo_builder *builder, hlo_op *x) {
  RETURN_OP(builder, add_plain(builder, OP_COPY, &x, 1));
}

hlo_op *hlo_domain(hlo_builder *builder, hlo_op *x) {
  RETURN_OP(builder, add_plain(builder, OP_DOMAIN, &x, 1));
}

hlo_op *hlo_optimization_barrier(hlo_builder *builder, hlo_op *x) {
  RETURN_OP(builder, add_plain(builder, OP_OPT_BARRIER, &x, 1));
}

static hlo_op *custom_call(hlo_builder *builder, const char *target, hlo_op *const *operands,
                           size_t count, const hlo_shape *shape,
                           const hlo_custom_call_options *given) {
  REQUIRE_ARGUMENT(target);
  hlo_custom_call_options options;
  options_read(&options, sizeof options, given);
  check_array_argument(options.config, options.config_size, INT32_MAX, "bytes of config");
  hlo_op op = op_calling(OP_CUSTOM_CALL, options.computations, options.computation_count);
  op.shape = shape;
  op.custom.target = target;
  op.custom.builtin = target_named(target);
  if (options.config_size) op.custom.config = (byte_string){options.config, options.config_size};
  op.custom.literal = literal_in_order(options.literal);
  op.custom.has_side_effect = options.has_side_effect;
  operands = checked_operands(builder, operands, count, 0);
  bool is_dynamic = false;
  for (size_t i = 0; i < count; i++) is_dynamic |= operands[i]->shape->dynamic != 0;
  if (is_dynamic && target_is(target_named(target), LAPACK))
    op.size_checks = builder_checks(builder);
  return builder_add_on(builder, &op, operands, count);
}

hlo_op *hlo_custom_call(hlo_builder *builder, const char *target, hlo_op *const *operands,
                        size_t count, const hlo_shape *shape,
                        const hlo_custom_call_options *options) {
  RETURN_OP(builder, custom_call(builder, target, operands, count, shape, options));
}
