/* Linear ops, and the cotangents that gather on them. */
#include "builder/transforms/autodiff/derivatives.h"

hlo_op *cotangent_of(sketch *sk, const hlo_op *linear) {
  if (!linear) return NULL;
  sketch_notes *notes = notes_of(sk, linear);
  size_t count = notes->parts.count;
  notes->parts.count = 0;
  for (const waiting_part *part = notes->parts.at; count--; part++)
    part->rule(sk, part->op, part->cotangent);
  return notes->cotangent;
}

void add_part(sketch *sk, const hlo_op *linear, waiting_part part) {
  sketch_notes *notes = notes_of(sk, linear);
  if (sk->repeats && !notes->cotangent)
    PUSH(scratch(), notes->parts, part);
  else
    part.rule(sk, part.op, part.cotangent);
}

hlo_op *take_cotangent(sketch *sk, const hlo_op *linear) {
  hlo_op *sum = cotangent_of(sk, linear);
  if (sum) notes_of(sk, linear)->cotangent = NULL;
  return sum;
}

hlo_op *tangent_placeholder(sketch *sk, const hlo_op *primal) {
  hlo_op *tangent = sketch_placeholder(sk, primal->shape);
  notes_of(sk, tangent)->is_linear = true;
  return assume_sizes(sk, tangent, primal);
}

void add_linear_call(sketch *sk, linear_call *call) {
  notes_of(sk, sketch_placeholder(sk, shape_tuple(scratch(), NULL, 0)))->call = call;
}

hlo_op *unbroadcast(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  uint32_t kept = dimension_set(op->dimensions);
  uint32_t added = first_dimensions(op->shape->rank) & ~kept;
  bool repeats = added & cotangent->shape->dynamic;
  for (int d = 0; d < op->shape->rank; d++)
    repeats |= set_has(added, d) && cotangent->shape->dims[d] != 1;
  hlo_op *sum = repeats ? sum_dimensions(sk, cotangent, added)
                        : drop_dimensions(sk->builder, cotangent, added);
  int64_t order[MAX_RANK];
  for (size_t d = 0; d < op->dimensions.count; d++)
    order[d] = __builtin_popcount(kept & first_dimensions((int)op->dimensions.at[d]));
  return hlo_transpose(sk->builder, sum, order, op->dimensions.count);
}

void add_cotangent(sketch *sk, hlo_op *linear, hlo_op *x) {
  if (!linear || !is_linear(sk, linear)) return;
  x = converted(sk, x, linear->shape->type);
  /* A broadcast at the bound is cut by its users. Extending x to the bound would cost that much. */
  if (linear->opcode == OP_BROADCAST && x->shape->dynamic & ~linear->shape->dynamic &&
      shape_compatible(x->shape, linear->shape)) {
    x = unbroadcast(sk, linear, x);
    linear = linear->operands[0];
  }
  sketch_notes *notes = notes_of(sk, linear);
  notes->cotangent = tangent_sum(sk->builder, notes->cotangent, resize_as(sk, x, linear));
  notes->support = NULL;
}

void add_supported_cotangent(sketch *sk, hlo_op *linear, hlo_op *x, hlo_op *support) {
  sketch_notes before = *notes_of(sk, linear);
  add_cotangent(sk, linear, x);
  if (!support || (before.cotangent && !before.support)) return;
  support = resize_as(sk, support, linear);
  if (before.cotangent && before.support != support)
    support = hlo_or(sk->builder, before.support, support);
  notes_of(sk, linear)->support = support;
}
