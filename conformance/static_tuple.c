#include "conformance/static_tuple.h"

#include "dynhlo/ops.h"
#include "hlo/base/trap.h"

typedef VECTOR(hlo_op *) op_list;

/* XLA leaves open what growing a dimension exposes, so that is cleared. */
static void append_arrays(hlo_builder *b, op_list *list, hlo_op *value) {
  const hlo_shape *shape = hlo_op_shape(value);
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    append_arrays(b, list, hlo_get_tuple_element(b, value, (int64_t)i));
  if (!hlo_type_size(hlo_shape_type(shape))) return;
  size_t rank = hlo_shape_rank(shape);
  hlo_op *is_inside = NULL, *whole = value;
  for (size_t d = 0; d < rank; d++) {
    if (!hlo_shape_is_dynamic(shape, d)) continue;
    hlo_op *size = hlo_get_dimension_size(b, value, (int64_t)d);
    hlo_op *places =
        hlo_iota(b, hlo_array_shape(b, HLO_S32, hlo_shape_dims(shape), NULL, rank), (int64_t)d);
    hlo_op *is_below = hlo_lt(b, places, size);
    is_inside = is_inside ? hlo_and(b, is_inside, is_below) : is_below;
    whole = hlo_remove_dynamic_dimension(b, whole, (int64_t)d);
    PUSH(scratch(), *list, size);
  }
  if (is_inside)
    whole = hlo_select(b, is_inside, whole, hlo_constant_int(b, hlo_shape_type(shape), 0));
  PUSH(scratch(), *list, whole);
}

hlo_op *static_tuple(hlo_builder *builder, hlo_op *const *values, size_t count) {
  op_list list = {0};
  for (size_t i = 0; i < count; i++) append_arrays(builder, &list, values[i]);
  return hlo_tuple(builder, list.at, list.count);
}
