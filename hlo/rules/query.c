/* The checks and ties that shape rules are made of. */
#include "hlo/rules/rules.h"

const hlo_shape *declared_result(const shape_query *q) {
  CHECK(q, q->op->shape, "it needs a result shape");
  return q->op->shape;
}

const hlo_shape *declared_array(const shape_query *q) {
  const hlo_shape *shape = declared_result(q);
  CHECK(q, shape_is_array(shape), "its result must be an array, not %s", shape_string(shape));
  return shape;
}

void read_whole(shape_query *q, size_t operand, int64_t dimension) {
  shape_set_dim(&q->in[operand], dimension, operand_bound(q, operand, dimension), false);
}

void read_at_least(shape_query *q, size_t operand, int64_t dimension, int64_t size) {
  if (q->in[operand].dims[dimension] < size) q->in[operand].dims[dimension] = size;
}

void append_like(hlo_shape *to, const hlo_shape *from, int64_t dimension) {
  shape_append(to, from->dims[dimension], dim_is_dynamic(from, dimension));
}

void tie(shape_query *q, size_t a, int64_t a_dimension, size_t b, int64_t b_dimension) {
  int64_t a_size = q->in[a].dims[a_dimension], b_size = q->in[b].dims[b_dimension];
  bool a_dynamic = dim_is_dynamic(&q->in[a], a_dimension);
  bool b_dynamic = dim_is_dynamic(&q->in[b], b_dimension);
  if (a_size != b_size && (!q->actual || (q->strict && a_dynamic && b_dynamic)))
    fail_at(q->op, q->actual ? HLO_RUN_FAILED : HLO_INVALID,
            "dimension %" PRId64 " of operand %zu (%" PRId64 ") and dimension %" PRId64
            " of operand %zu (%" PRId64 ") must be equal%s",
            a_dimension, a, a_size, b_dimension, b, b_size, q->actual ? " in a strict run" : "");
  int64_t least = a_size < b_size ? a_size : b_size;
  shape_set_dim(&q->in[a], a_dimension, least, a_dynamic || b_dynamic);
  shape_set_dim(&q->in[b], b_dimension, least, a_dynamic || b_dynamic);
}

void tie_operands(shape_query *q, size_t first, size_t count, uint32_t except) {
  int rank = q->in[first].rank;
  for (size_t i = first + 1; i < first + count; i++)
    CHECK(q, q->in[i].rank == rank, "operands %zu and %zu differ in rank", first, i);
  for (int d = 0; d < rank; d++) {
    if (set_has(except, d)) continue;
    for (size_t i = first + 1; i < first + count; i++) tie(q, first, d, i, d);
    for (size_t i = first + 1; i < first + count; i++)
      shape_set_dim(&q->in[i], d, q->in[first].dims[d], dim_is_dynamic(&q->in[first], d));
  }
}

void require_within_bound(const shape_query *q, int64_t dimension, int64_t size) {
  if (q->actual && size > q->op->shape->dims[dimension])
    fail_at(q->op, HLO_RUN_FAILED,
            "size %" PRId64 " of dimension %" PRId64 " is above its bound %" PRId64, size,
            dimension, q->op->shape->dims[dimension]);
}

uint32_t check_dimensions(const shape_query *q, const char *name, int_list list, int64_t rank,
                          uint32_t taken) {
  for (size_t i = 0; i < list.count; i++) {
    int64_t d = list.at[i];
    CHECK(q, d >= 0 && d < rank, "%s=%s is out of range for rank %" PRId64, name,
          int_list_string(list), rank);
    CHECK(q, !set_has(taken, d), "%s=%s uses dimension %" PRId64 " a second time", name,
          int_list_string(list), d);
    taken |= UINT32_C(1) << d;
  }
  return taken;
}

int64_t sole_dimension(const shape_query *q, int rank) {
  CHECK(q, q->op->dimensions.count == 1, "it needs exactly one dimension, not %s",
        int_list_string(q->op->dimensions));
  check_dimensions(q, "dimensions", q->op->dimensions, rank, 0);
  return q->op->dimensions.at[0];
}

void check_operand_count(const shape_query *q, size_t count) {
  CHECK(q, q->op->operand_count == count, "it takes %zu operand%s, not %zu", count,
        count == 1 ? "" : "s", q->op->operand_count);
}

void check_scalar(const shape_query *q, size_t operand, hlo_type type) {
  CHECK(q, q->in[operand].type == type && q->in[operand].rank == 0, "operand %zu must be %s[]",
        operand, type_name(type));
}

void check_integer_scalar(const shape_query *q, size_t operand) {
  CHECK(q, type_is(q->in[operand].type, KINDS_INTEGER) && q->in[operand].rank == 0,
        "operand %zu must be an integer scalar", operand);
}

void check_same_type(const shape_query *q, size_t a, size_t b) {
  CHECK(q, q->in[a].type == q->in[b].type, "operands %zu and %zu differ in element type", a, b);
}

void check_callee(const shape_query *q, size_t callee, const hlo_shape *const *parameters,
                  size_t count, const hlo_shape *result) {
  const hlo_computation *called = q->op->callees[callee];
  CHECK(q, called->parameter_count == count, "%s must take %zu parameters, but takes %zu",
        called->name, count, called->parameter_count);
  for (size_t i = 0; i < count; i++)
    CHECK(q, shape_compatible(called->parameters[i]->shape, parameters[i]),
          "parameter %zu of %s must be %s, but is %s", i, called->name, shape_string(parameters[i]),
          shape_string(called->parameters[i]->shape));
  CHECK(q, !result || shape_compatible(called->root->shape, result),
        "%s must return %s, but returns %s", called->name, shape_string(result),
        shape_string(called->root->shape));
}

void check_reducer(const shape_query *q, size_t callee, size_t count) {
  if (q->actual) return;
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, 2 * count);
  for (size_t i = 0; i < count; i++)
    scalars[i] = scalars[count + i] = shape_keep(scratch(), shape_scalar(q->in[i].type));
  check_callee(q, callee, scalars, 2 * count,
               count == 1 ? scalars[0] : shape_tuple(scratch(), scalars, count));
}

void result_tuple(shape_query *q, const hlo_shape *elements, size_t count) {
  if (q->actual) return;
  const hlo_shape **kept = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) {
    shape_check(&elements[i]);
    kept[i] = shape_keep(q->memory, elements[i]);
  }
  q->whole = shape_tuple(q->memory, kept, count);
}

void result_per_operand(shape_query *q, size_t count) {
  q->out->type = q->in[0].type;
  if (q->actual || count == 1) return;
  hlo_shape *elements = NEW_ARRAY(scratch(), hlo_shape, count);
  for (size_t i = 0; i < count; i++) {
    elements[i] = *q->out;
    elements[i].type = q->in[i].type;
  }
  result_tuple(q, elements, count);
}
