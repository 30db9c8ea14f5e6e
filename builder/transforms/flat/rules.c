#include "builder/transforms/flat/rules.h"

static void append_shapes(const hlo_shape *shape, shape_list *list) {
  if (!shape_is_tuple(shape)) PUSH(scratch(), *list, shape);
  for (size_t i = 0; i < shape->count; i++) append_shapes(shape->elements[i], list);
}

shape_list leaf_shapes(const hlo_shape *shape) {
  shape_list list = {0};
  append_shapes(shape, &list);
  return list;
}

shape_list parameter_leaf_shapes(const hlo_computation *computation) {
  shape_list list = {0};
  for (size_t p = 0; p < computation->parameter_count; p++)
    append_shapes(computation->parameters[p]->shape, &list);
  return list;
}

shape_list shapes_of(op_vector ops) {
  shape_list list = {0};
  for (size_t i = 0; i < ops.count; i++) PUSH(scratch(), list, ops.at[i]->shape);
  return list;
}

static bool can_fit(const hlo_shape *a, const hlo_shape *b) {
  if (a->type != b->type || a->rank != b->rank) return false;
  for (int d = 0; d < a->rank; d++)
    if (!set_has(a->dynamic | b->dynamic, d) && a->dims[d] != b->dims[d]) return false;
  return true;
}

static void check_fit(const hlo_computation *rule, const char *verb, shape_list own,
                      shape_list needed) {
  if (own.count != needed.count)
    fail(HLO_INVALID, "the rule %s must %s %zu arrays, not %zu", rule->name, verb, needed.count,
         own.count);
  for (size_t i = 0; i < own.count; i++)
    if (!can_fit(own.at[i], needed.at[i]))
      fail(HLO_INVALID, "the rule %s must %s %s as its array %zu, not %s", rule->name, verb,
           shape_string(needed.at[i]), i, shape_string(own.at[i]));
}

static hlo_op *fitted(sketch *sk, hlo_op *x, const hlo_shape *shape) {
  if (!shape_is_array(shape)) return x;
  form target = form_of(sk, x);
  for (int d = 0; d < shape->rank; d++) {
    run_size *size = target.sizes[d];
    bool is_dynamic = dim_is_dynamic(shape, d);
    if (is_dynamic && (!size || target.shape.dims[d] > shape->dims[d]))
      size = run_size_of(sk, hlo_min(sk->builder, form_size(sk, &target, d),
                                     s32_constant(sk->builder, shape->dims[d])));
    form_set(&target, d, shape->dims[d], is_dynamic ? size : NULL);
  }
  return resize_to_form(sk, x, &target);
}

static op_vector all_fitted(sketch *sk, op_vector arrays, shape_list shapes) {
  op_vector results = op_vector_new(arrays.count);
  for (size_t i = 0; i < arrays.count; i++) results.at[i] = fitted(sk, arrays.at[i], shapes.at[i]);
  return results;
}

op_vector call_rule_on(sketch *sk, const hlo_computation *rule, op_vector operands,
                       shape_list results) {
  shape_list taken = parameter_leaf_shapes(rule);
  check_fit(rule, "take", taken, shapes_of(operands));
  check_fit(rule, "give", leaf_shapes(rule->root->shape), results);
  operands = all_fitted(sk, operands, taken);
  op_vector arguments = op_vector_new(rule->parameter_count);
  for (size_t p = 0, next = 0; p < arguments.count; p++)
    arguments.at[p] = nest_leaves(sk, rule->parameters[p]->shape, operands, &next);
  hlo_op *value = hlo_inline(sk->builder, rule, arguments.at, arguments.count);
  return all_fitted(sk, leaves_of(sk, value), results);
}

sketch *sketch_taking(hlo_builder *parent, const char *name, shape_list shapes,
                      op_vector *parameters) {
  sketch *sk = sketch_under(parent, name);
  *parameters = op_vector_new(shapes.count);
  for (size_t i = 0; i < shapes.count; i++)
    parameters->at[i] = hlo_parameter(sk->builder, (int64_t)i, shapes.at[i], NULL);
  return sk;
}

const hlo_computation *adapted_rule(hlo_builder *builder, const hlo_computation *rule,
                                    shape_list parameters, shape_list results) {
  op_vector in;
  sketch *sk = sketch_taking(builder, rule->name, parameters, &in);
  return sketch_close(sk, call_rule_on(sk, rule, in, results));
}

void require_sizes_of(sketch *sk, op_vector seeds, op_vector values, const char *what) {
  for (size_t i = 0; i < seeds.count; i++) {
    const hlo_shape *shape = seeds.at[i]->shape;
    for (int d = 0; type_is(shape->type, KINDS_INEXACT) && d < shape->rank; d++)
      if (dim_is_dynamic(shape, d))
        require_equal_sizes(
            sk->builder, hlo_get_dimension_size(sk->builder, seeds.at[i], d),
            hlo_get_dimension_size(sk->builder, values.at[i], d),
            arena_printf(scratch(),
                         "a %s has size {0} in dimension %d, where its value has size {1}", what,
                         d));
  }
}
