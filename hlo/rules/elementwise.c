/* Shape rules of the element-wise ops. */
#include "hlo/rules/rules.h"

/* A size of 1 is repeated to match another, but not one that adapts. */
static dim tie_pair(shape_query *q, dim a, dim b, int d) {
  dim tied = dim_apply(q, SIZE_MINIMUM, a, b);
  if (!q->rule) return tied;
  a = adapted(q, a, b);
  b = adapted(q, b, a);
  if (q->checks == SIZES_EXACT) {
    REQUIRE(q, SIZES_EXACT, a, SIZES_EQUAL, b, "sizes {0} and {1} of dimension {2} must be equal",
            d);
    return tied;
  }
  REQUIRE(q, SIZES_STRICT, a, SIZES_EQUAL_OR_ONE, b,
          "sizes {0} and {1} of dimension {2} must be equal", d);
  tied.term = dim_apply(q, SIZE_REPEAT, a, b).term;
  return tied;
}

/* The result is like operand `model`. Operands in the set `may_be_scalar` are exempt if scalar. */
static void tie_elementwise(shape_query *q, size_t model, uint32_t may_be_scalar) {
  size_t count = q->op->operand_count;
  for (size_t i = 0; i < count; i++)
    CHECK(q,
          int_list_equal(shape_dims(input(q, i)), shape_dims(input(q, model))) ||
              (input(q, i)->rank == 0 && i < 3 && set_has(may_be_scalar, (int64_t)i)),
          "operands %zu and %zu differ in their dimensions", model, i);
  size_t first = 0;
  while (input(q, first)->rank != input(q, model)->rank) first++;
  for (int d = 0; d < input(q, model)->rank; d++) {
    dim tied = read_size(q, first, d);
    for (size_t i = first + 1; i < count; i++)
      if (input(q, i)->rank) tied = tie_pair(q, tied, read_size(q, i, d), d);
    for (size_t i = first; i < count; i++)
      if (input(q, i)->rank) read_at(q, i, d, tied);
  }
  result_like(q, model);
}

void elementwise_rule(shape_query *q) {
  for (size_t i = 1; i < q->op->operand_count; i++) check_same_type(q, 0, i);
  tie_elementwise(q, 0, 0);
}

void real_part_rule(shape_query *q) {
  elementwise_rule(q);
  q->out->type = type_real_of(q->out->type);
}

void predicate_rule(shape_query *q) {
  elementwise_rule(q);
  q->out->type = HLO_PRED;
}

void make_complex_rule(shape_query *q) {
  elementwise_rule(q);
  q->out->type = type_complex_of(q->out->type);
  CHECK(q, q->out->type, "only f32 and f64 have a complex type");
}

void compare_rule(shape_query *q) {
  static const int kinds_of_order[] = {
      [ORDER_DEFAULT] = KINDS_ALL,
      [ORDER_FLOAT] = KINDS_INEXACT,
      [ORDER_TOTAL] = KIND_FLOAT,
      [ORDER_SIGNED] = KIND_SIGNED,
      [ORDER_UNSIGNED] = KIND_UNSIGNED | KIND_PRED,
      [ORDER_WEAK] = KIND_FLOAT,
  };
  int64_t direction = q->op->compare.direction, order = q->op->compare.order;
  CHECK(q, direction >= COMPARE_EQ && direction <= COMPARE_LT, "its direction is unknown");
  CHECK(q,
        order >= ORDER_DEFAULT && order <= ORDER_WEAK &&
            type_is(input(q, 0)->type, kinds_of_order[order]),
        "its comparison type does not suit %s", type_name(input(q, 0)->type));
  predicate_rule(q);
}

void clamp_rule(shape_query *q) {
  check_same_type(q, 0, 1);
  check_same_type(q, 1, 2);
  CHECK(q, !q->op->range_check || input(q, 1)->type == HLO_S32 || input(q, 1)->type == HLO_S64,
        "it can check only s32 or s64");
  tie_elementwise(q, 1, 1 << 0 | 1 << 2);
}

void select_rule(shape_query *q) {
  check_same_type(q, 1, 2);
  tie_elementwise(q, 1, 1 << 0);
}

void convert_rule(shape_query *q) {
  tie_elementwise(q, 0, 0);
  q->out->type = declared_array(q)->type;
}

void stochastic_convert_rule(shape_query *q) {
  CHECK(q, input(q, 1)->type == type_of_kind(KIND_UNSIGNED, type_table[input(q, 0)->type].bits),
        "its random bits must be unsigned and as wide as the operand");
  convert_rule(q);
  CHECK(q, type_is(q->out->type, KINDS_INTEGER | KIND_FLOAT), "it cannot convert to %s",
        type_name(q->out->type));
}

void reduce_precision_rule(shape_query *q) {
  int64_t exponent = q->op->precision.exponent_bits, mantissa = q->op->precision.mantissa_bits;
  CHECK(q, exponent >= 1 && exponent <= INT32_MAX && mantissa >= 0 && mantissa <= INT32_MAX,
        "exponent_bits must be at least 1, and mantissa_bits at least 0");
  elementwise_rule(q);
}

void map_rule(shape_query *q) {
  const hlo_shape *returned = q->op->callees[0]->root->shape;
  tie_elementwise(q, 0, 0);
  q->out->type = returned->type;
  if (q->is_verified) return;
  check_dimensions(q, "dimensions", q->op->dimensions, q->out->rank, 0);
  CHECK(q, shape_is_scalar(returned), "%s must return a scalar, but returns %s",
        q->op->callees[0]->name, shape_string(returned));
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, q->op->operand_count);
  for (size_t i = 0; i < q->op->operand_count; i++)
    scalars[i] = shape_keep(scratch(), shape_scalar(input(q, i)->type));
  check_callee(q, 0, scalars, q->op->operand_count, NULL);
}
