/* Built-in custom-calls become plain ops. Flattening has already lowered some. */
#include "builder/transforms/pad/padding.h"

#include "interp/custom_calls/custom_call.h"

static padded_list pad_assertion(padder *p, const hlo_op *op, padded_list inputs) {
  op_vector numbers = {0};
  for (size_t i = 1; i < inputs.count; i++) APPEND(numbers, inputs.at[i]->data);
  add_check(p, op, hlo_not(p->b, inputs.at[0]->data),
            op->custom.config.size ? op->custom.config.at : "an assertion failed", numbers);
  return (padded_list){0};
}

/* After a failure, too, the value keeps to its bound. */
static padded_list pad_set_bound(padder *p, const hlo_op *op, const padded *x) {
  const hlo_literal *bounds = op->custom.literal;
  hlo_op *limit = hlo_constant_literal(p->b, bounds->shape.count ? bounds->elements[0] : bounds);
  hlo_op *numbers[] = {as_index(p->b, x->data, HLO_S64), as_index(p->b, limit, HLO_S64)};
  hlo_op *is_above = hlo_gt(p->b, numbers[0], numbers[1]), *value = x->data;
  add_check(p, op, both_hold(p, is_above, presence(p, x, UINT32_MAX)),
            "the value {0} is above its bound {1}", (op_vector){numbers, 2, 2});
  if (limit->shape->type == value->shape->type)
    value =
        value->shape->rank ? hlo_min(p->b, value, limit) : scalar_op(p, OP_MINIMUM, value, limit);
  padded_list results = {0};
  PUSH(scratch(), results, padded_new(value, x->sizes, UINT32_MAX));
  return results;
}

padded_list pad_custom_call(padder *p, const equation *s, padded_list inputs) {
  const hlo_op *op = s->op;
  target_id target = op_target(op);
  if (target_is(target, LAPACK)) return pad_lapack(p, s, inputs);
  if (target) custom_call_check(op, NULL);
  if (target_is(target, ANNOTATION)) return inputs;
  switch (target) {
  case TARGET_SHAPE_ASSERTION: return pad_assertion(p, op, inputs);
  case TARGET_SET_BOUND: return pad_set_bound(p, op, inputs.at[0]);
  case TARGET_CONVOLUTION_INPUT_GRAD:
  case TARGET_CONVOLUTION_KERNEL_GRAD: return pad_convolution_gradient(p, op, inputs);
  case TARGET_EIGH:
  case TARGET_HOUSEHOLDER_PRODUCT:
  case TARGET_QR: return pad_lapack(p, s, inputs);
  case TARGET_DIGAMMA:
  case TARGET_LGAMMA: {
    hlo_op call = static_prototype(p, op);
    hlo_op *result = builder_add_on(p->b, &call, &inputs.at[0]->data, 1);
    inputs.at[0] = padded_new(result, inputs.at[0]->sizes, UINT32_MAX);
    return inputs;
  }
  case TARGET_ALLOCATE_BUFFER: {
    padded_list zeros = {0};
    for (size_t i = 0; i < s->outputs.count; i++) {
      const hlo_shape *shape = s->outputs.at[i]->shape;
      hlo_op *data = shape_is_array(shape)
                         ? broadcast_at_bounds(p->b, zero_of(p, shape->type), shape, NULL)
                         : hlo_after_all(p->b, NULL, 0);
      PUSH(scratch(), zeros, padded_new(data, NULL, 0));
    }
    return zeros;
  }
  default: return pad_opaque(p, s, inputs);
  }
}
