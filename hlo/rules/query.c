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

static operand_dim *root_of(shape_query *q, size_t operand, int64_t dimension) {
  operand_dim *own = &q->dims[operand][dimension], *root = own;
  while (root->parent) root = root->parent;
  if (own != root) own->parent = root;
  return root;
}

dim read_size(shape_query *q, size_t operand, int64_t dimension) {
  return root_of(q, operand, dimension)->size;
}

void read_at(shape_query *q, size_t operand, int64_t dimension, dim size) {
  root_of(q, operand, dimension)->size = size;
}

hlo_shape read_shape(shape_query *q, size_t operand) {
  hlo_shape shape = shape_scalar(input(q, operand)->type);
  for (int d = 0; d < input(q, operand)->rank; d++) {
    dim size = read_size(q, operand, d);
    shape_append(&shape, size.bound, size.is_dynamic);
  }
  return shape;
}

void read_whole(shape_query *q, size_t operand, int64_t dimension) {
  dim size = read_size(q, operand, dimension), whole = dim_fixed(q, size.bound);
  REQUIRE(q, SIZES_CHECKED, size, SIZES_EQUAL, whole,
          "dimension {2} of operand {3} has size {0}, but must have size {1}", dimension,
          (int64_t)operand);
  whole.adapts = size.adapts;
  read_at(q, operand, dimension, whole);
}

void require_elements(shape_query *q, size_checks from, size_t operand, int64_t dimension,
                      int64_t count) {
  REQUIRE(q, from, dim_fixed(q, count), SIZE_AT_MOST, read_size(q, operand, dimension),
          "dimension {2} of operand {3} has size {1}, but must have at least {0}", dimension,
          (int64_t)operand);
}

void read_at_least(shape_query *q, size_t operand, int64_t dimension, int64_t count) {
  dim size = read_size(q, operand, dimension);
  size.term = dim_with(q, SIZE_MAXIMUM, size, count).term;
  read_at(q, operand, dimension, size);
}

dim adapted(shape_query *q, dim size, dim other) {
  if (!size.adapts) return size;
  return dim_if_below(q, size, size.bound, size, dim_with(q, SIZE_MINIMUM, other, size.bound));
}

void tie(shape_query *q, size_t a, int64_t a_dimension, size_t b, int64_t b_dimension) {
  operand_dim *left = root_of(q, a, a_dimension), *right = root_of(q, b, b_dimension);
  if (left == right) return;
  dim x = left->size, y = right->size;
  bool are_static = left->has_static && right->has_static;
  int64_t x_size = are_static ? left->static_size : x.bound,
          y_size = are_static ? right->static_size : y.bound;
  CHECK(q, x_size == y_size || (is_draft(q) && !are_static),
        "dimension %" PRId64 " of operand %zu (%" PRId64 ") and dimension %" PRId64
        " of operand %zu (%" PRId64 ") must be equal",
        a_dimension, a, x_size, b_dimension, b, y_size);
  if (q->checks) {
    dim first = adapted(q, x, y);
    REQUIRE(
        q, SIZES_STRICT, first, SIZES_EQUAL, adapted(q, y, first),
        "dimension {2} of operand {3} ({0}) and dimension {4} of operand {5} ({1}) must be equal",
        a_dimension, (int64_t)a, b_dimension, (int64_t)b);
  }
  if (right->has_static) left->has_static = true, left->static_size = right->static_size;
  right->parent = left;
  left->size = dim_apply(q, SIZE_MINIMUM, x, y);
}

void tie_operands(shape_query *q, size_t first, size_t count, uint32_t except) {
  int rank = input(q, first)->rank;
  for (size_t i = first + 1; i < first + count; i++) {
    CHECK(q, input(q, i)->rank == rank, "operands %zu and %zu differ in rank", first, i);
    for (int d = 0; d < rank; d++)
      if (!set_has(except, d)) tie(q, first, d, i, d);
  }
}

dim within_bound(shape_query *q, int64_t dimension, dim size, int64_t bound) {
  dim most = dim_fixed(q, bound);
  REQUIRE(q, SIZES_CUT, size, SIZE_AT_MOST, most,
          "size {0} of dimension {2} is above its bound {1}", dimension);
  return dim_apply(q, SIZE_WITHIN, size, most);
}

void result_set(shape_query *q, int64_t dimension, dim size) {
  shape_set_dim(q->out, dimension, size.bound, size.is_dynamic);
  if (q->rule) q->rule->result[dimension] = size.term;
}

void result_append(shape_query *q, dim size) {
  shape_append(q->out, 0, false);
  result_set(q, q->out->rank - 1, size);
}

void result_like(shape_query *q, size_t operand) {
  q->out->type = input(q, operand)->type;
  q->out->rank = input(q, operand)->rank;
  for (int d = 0; d < q->out->rank; d++) result_set(q, d, read_size(q, operand, d));
}

void result_full(shape_query *q, const hlo_shape *shape) {
  q->out->type = shape->type;
  q->out->rank = shape->rank;
  for (int d = 0; d < shape->rank; d++) result_set(q, d, dim_fixed(q, shape->dims[d]));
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
  CHECK(q, input(q, operand)->type == type && input(q, operand)->rank == 0,
        "operand %zu must be %s[]", operand, type_name(type));
}

void check_integer_scalar(const shape_query *q, size_t operand) {
  CHECK(q, type_is(input(q, operand)->type, KINDS_INTEGER) && input(q, operand)->rank == 0,
        "operand %zu must be an integer scalar", operand);
}

void check_same_type(const shape_query *q, size_t a, size_t b) {
  CHECK(q, input(q, a)->type == input(q, b)->type, "operands %zu and %zu differ in element type", a,
        b);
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
  if (q->is_verified) return;
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, 2 * count);
  for (size_t i = 0; i < count; i++)
    scalars[i] = scalars[count + i] = shape_keep(scratch(), shape_scalar(input(q, i)->type));
  check_callee(q, callee, scalars, 2 * count,
               count == 1 ? scalars[0] : shape_tuple(scratch(), scalars, count));
}

void result_tuple(shape_query *q, const hlo_shape *elements, size_t count) {
  if (q->is_verified) return;
  const hlo_shape **kept = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) {
    shape_check(&elements[i]);
    kept[i] = shape_keep(q->memory, elements[i]);
  }
  q->whole = shape_tuple(q->memory, kept, count);
}

void result_per_operand(shape_query *q, size_t count) {
  q->out->type = input(q, 0)->type;
  if (q->is_verified || count == 1) return;
  hlo_shape *elements = NEW_ARRAY(scratch(), hlo_shape, count);
  for (size_t i = 0; i < count; i++) {
    elements[i] = *q->out;
    elements[i].type = input(q, i)->type;
  }
  result_tuple(q, elements, count);
}
