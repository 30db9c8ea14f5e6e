/* Checks on what callers pass, made before anything reads through it. */
#include "builder/parts.h"

void check_array_argument(const void *array, size_t count, size_t most, const char *what) {
  if (count > most) fail(HLO_LIMIT, "%zu %s are more than the limit of %zu", count, what, most);
  if (count && !array) fail(HLO_INVALID, "the array of %zu %s is NULL", count, what);
}

void check_type(hlo_type type) {
  if (!type_is_valid(type) || !type_is(type, KINDS_ALL))
    fail(HLO_INVALID, "%" PRId32 " is not the number of an element type", type);
}

int_list checked_list(const int64_t *values, size_t count) {
  check_array_argument(values, count, MAX_RANK, "dimensions");
  return (int_list){values, count};
}

int_list checked_dimensions(const int64_t *dimensions, size_t count, int rank) {
  int_list list = checked_list(dimensions, count);
  for (size_t i = 0; i < count; i++)
    if (list.at[i] < 0 || list.at[i] >= rank || int_list_find(list, list.at[i]) != (int)i)
      fail(HLO_INVALID, "%s must be distinct dimensions below %d", int_list_string(list), rank);
  return list;
}

const hlo_shape *checked_array(const hlo_builder *builder, const hlo_op *op) {
  const hlo_shape *shape = checked_shape(builder, op);
  if (!shape_is_array(shape)) fail(HLO_INVALID, "it needs an array, not %s", shape_string(shape));
  return shape;
}

const hlo_shape *checked_dimension(const hlo_builder *builder, const hlo_op *op,
                                   int64_t dimension) {
  const hlo_shape *shape = checked_array(builder, op);
  if (dimension < 0 || dimension >= shape->rank)
    fail(HLO_INVALID, "%s has no dimension %" PRId64, shape_string(shape), dimension);
  return shape;
}

const hlo_shape *checked_rank(const hlo_builder *builder, const hlo_op *x, size_t rank) {
  const hlo_shape *shape = checked_array(builder, x);
  if ((size_t)shape->rank != rank)
    fail(HLO_INVALID, "it needs an array of rank %zu, not %s", rank, shape_string(shape));
  return shape;
}

hlo_op **checked_operands(const hlo_builder *builder, hlo_op *const *operands, size_t count,
                          size_t spare) {
  check_array_argument(operands, count, MAX_TUPLE_LEAVES, "operands");
  hlo_op **copy = NEW_ARRAY(scratch(), hlo_op *, count + spare);
  for (size_t i = 0; i < count; i++) {
    checked_shape(builder, operands[i]);
    copy[i] = operands[i];
  }
  return copy;
}
