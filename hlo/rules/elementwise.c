/* Shape rules of the element-wise ops. */
#include "hlo/rules/rules.h"

/* A dynamic size 1 broadcasts to the least other dynamic size; a static one is cut to that. */
static void tie_dimension(shape_query *q, int d) {
  int64_t size = q->out->dims[d];
  bool any_dynamic = false, any_but_one = false;
  for (size_t i = 0; i < q->op->operand_count; i++) {
    const hlo_shape *in = &q->in[i];
    if (!dim_is_dynamic(in, d)) continue;
    if (in->dims[d] == 1) {
      if (!any_but_one) size = 1;
    } else {
      if (any_but_one && q->strict && in->dims[d] != size)
        fail_at(q->op, HLO_RUN_FAILED,
                "sizes %" PRId64 " and %" PRId64 " of dimension %d must be equal in a strict run",
                size, in->dims[d], d);
      if (!any_but_one || in->dims[d] < size) size = in->dims[d];
      any_but_one = true;
    }
    any_dynamic = true;
  }
  shape_set_dim(q->out, d, size, any_dynamic);
  for (size_t i = 0; i < q->op->operand_count; i++)
    if (q->in[i].rank) q->in[i].dims[d] = size;
}

/* The result is like operand `model`. Operands in the set `may_be_scalar` are exempt if scalar. */
static void tie_elementwise(shape_query *q, size_t model, uint32_t may_be_scalar) {
  for (size_t i = 0; i < q->op->operand_count; i++)
    CHECK(q,
          int_list_equal(shape_dims(&q->in[i]), shape_dims(&q->in[model])) ||
              (q->in[i].rank == 0 && i < 3 && set_has(may_be_scalar, (int64_t)i)),
          "operands %zu and %zu differ in their dimensions", model, i);
  *q->out = q->in[model];
  for (int d = 0; d < q->out->rank; d++) tie_dimension(q, d);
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
  };
  int64_t direction = q->op->compare.direction, order = q->op->compare.order;
  CHECK(q, direction >= COMPARE_EQ && direction <= COMPARE_LT, "its direction is unknown");
  CHECK(q,
        order >= ORDER_DEFAULT && order <= ORDER_UNSIGNED &&
            type_is(q->in[0].type, kinds_of_order[order]),
        "its comparison type does not suit %s", type_name(q->in[0].type));
  predicate_rule(q);
}

void clamp_rule(shape_query *q) {
  check_same_type(q, 0, 1);
  check_same_type(q, 1, 2);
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
  CHECK(q, q->in[1].type == type_of_kind(KIND_UNSIGNED, type_table[q->in[0].type].bits),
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
  if (q->actual) return;
  check_dimensions(q, "dimensions", q->op->dimensions, q->out->rank, 0);
  CHECK(q, shape_is_scalar(returned), "%s must return a scalar, but returns %s",
        q->op->callees[0]->name, shape_string(returned));
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, q->op->operand_count);
  for (size_t i = 0; i < q->op->operand_count; i++)
    scalars[i] = shape_keep(scratch(), shape_scalar(q->in[i].type));
  check_callee(q, 0, scalars, q->op->operand_count, NULL);
}
