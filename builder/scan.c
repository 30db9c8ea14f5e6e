/* Scan. It has no size rule, since its results' sizes come from its body. */
#include "builder/dynamic/toolkit.h"

typedef struct scan {
  hlo_builder *builder;
  hlo_op **operands;
  size_t count, inputs;
  int64_t dimension;
  const hlo_computation *body;
} scan;

static void match_lengths(const scan *s) {
  int64_t d = s->dimension, bound = INT64_MAX;
  hlo_op *varying = NULL;
  for (size_t i = 0; i < s->inputs; i++) {
    const hlo_shape *shape = checked_dimension(s->builder, s->operands[i], d);
    bound = lesser(bound, shape->dims[d]);
    if (!varying && dim_is_dynamic(shape, d)) varying = s->operands[i];
  }
  for (size_t i = 0; varying && i < s->inputs; i++) {
    require_same_size(s->builder, s->operands[i], d, extent_of_dimension(s->builder, varying, d),
                      "scan: its inputs have the lengths {0} and {1}");
    s->operands[i] = lower_bound_to(s->builder, s->operands[i], d, bound);
  }
}

/* The body, with the `<=` marks of the slices and carries that it is given. */
static const hlo_computation *marked_body(const scan *s) {
  hlo_builder *trial = hlo_builder_new("trial", s->builder);
  hlo_op **given = NEW_ARRAY(scratch(), hlo_op *, s->count);
  for (size_t i = 0; i < s->count; i++) {
    const hlo_shape *whole = s->operands[i]->shape;
    hlo_shape slice = shape_scalar(whole->type);
    for (int d = 0; d < whole->rank; d++)
      if (d != s->dimension) shape_append(&slice, whole->dims[d], dim_is_dynamic(whole, d));
    given[i] = hlo_parameter(trial, (int64_t)i, i < s->inputs ? &slice : whole, NULL);
  }
  return callee_for(trial, s->body, given, s->count);
}

/* The body, with the bounds of the carries that it takes given to those that it returns. */
static const hlo_computation *bounded_body(const scan *s) {
  const hlo_shape *step = s->body->root->shape;
  bool is_tuple = shape_is_tuple(step);
  size_t count = is_tuple ? step->count : 1, carries = s->count - s->inputs;
  const hlo_shape **results =
      arena_copy(scratch(), is_tuple ? step->elements : &step, count, sizeof(void *));
  for (size_t i = 1; i <= carries && i <= count; i++)
    results[count - i] = with_bounds_of(results[count - i], s->operands[s->count - i]->shape, true);
  return conformed_callee(s->builder, s->body,
                          is_tuple ? shape_tuple(scratch(), results, count) : results[0]);
}

/* The size that a value of the body would have in the first step: that of a parameter from which
 * it comes, perhaps through element-wise ops, or else 0. */
static hlo_op *size_in_first_step(const scan *s, const hlo_op *x, int d) {
  while (x) {
    for (size_t i = 0; i < s->count; i++) {
      const hlo_op *parameter = s->body->parameters[i];
      for (int k = 0; k < parameter->shape->rank; k++)
        if (inference_same_size(builder_inference(s->builder), x, d, parameter, k))
          return hlo_get_dimension_size(s->builder, s->operands[i],
                                        k + (i < s->inputs && k >= s->dimension));
    }
    const hlo_op *op = x;
    x = NULL;
    for (size_t i = 0; op_row(op)->flags & ELEMENTWISE && !x && i < op->operand_count; i++)
      if (dim_is_dynamic(operand_shape(op, i), d)) x = op->operands[i];
  }
  return s32_constant(s->builder, 0);
}

/* With no steps, the op leaves an output's other dimensions at their bounds. */
static hlo_op *sized_output(const scan *s, hlo_op *output, const hlo_op *slice) {
  hlo_builder *b = s->builder;
  for (int place = 0; place < output->shape->rank; place++) {
    if (place == s->dimension || !dim_is_dynamic(output->shape, place)) continue;
    int d = place - (place > s->dimension);
    hlo_op *is_empty =
        hlo_eq(b, hlo_get_dimension_size(b, s->operands[0], s->dimension), s32_constant(b, 0));
    hlo_op *size = hlo_select(b, is_empty, size_in_first_step(s, slice, d),
                              hlo_get_dimension_size(b, output, place));
    output = hlo_set_dimension_size(b, output, size, place);
  }
  return output;
}

static hlo_op *sized_outputs(const scan *s, hlo_op *result) {
  const hlo_op *step = s->body->root;
  size_t count = result->shape->count, carries = s->count - s->inputs;
  if (!shape_is_tuple(result->shape)) return carries ? result : sized_output(s, result, step);
  hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, count);
  bool has_changed = false;
  for (size_t i = 0; i < count; i++) {
    hlo_op *element = elements[i] = hlo_get_tuple_element(s->builder, result, (int64_t)i);
    if (i + carries < count)
      elements[i] = sized_output(s, element, step->opcode == OP_TUPLE ? step->operands[i] : NULL);
    has_changed |= elements[i] != element;
  }
  return has_changed ? hlo_tuple(s->builder, elements, count) : result;
}

static hlo_op *add_scan(hlo_builder *builder, hlo_op *op, hlo_op *const *operands, size_t count) {
  size_t carries = (size_t)op->scan.carry_count;
  scan s = {.builder = builder,
            .operands = checked_operands(builder, operands, count, 0),
            .count = count,
            .inputs = count - carries,
            .dimension = op->dimensions.at[0],
            .body = op->callees[0]};
  if (carries >= count) return builder_add_on(builder, op, s.operands, count); /* Which refuses. */
  match_lengths(&s);
  s.body = marked_body(&s);
  hlo_op bounded = *op;
  bounded.callees = (const hlo_computation *[]){bounded_body(&s)};
  hlo_op *result = builder_add_on(builder, &bounded, s.operands, count);
  int_range length = inference_size(builder_inference(builder), s.operands[0], (int)s.dimension);
  return length.lower ? result : sized_outputs(&s, result);
}

hlo_op *hlo_scan(hlo_builder *builder, hlo_op *const *operands, size_t count, size_t carry_count,
                 const hlo_computation *body, int64_t dimension, int32_t reverse) {
  hlo_op op = op_calling(OP_SCAN, &body, 1);
  op.dimensions = INTS(dimension);
  op.scan.carry_count = (int64_t)carry_count;
  op.scan.is_reverse = reverse;
  RETURN_OP(builder, add_scan(builder, &op, operands, count));
}
