#include "hlo/turned.h"

#include "hlo/base/trap.h"
#include "hlo/stored_array.h"

static void release_stored(void *stored) { hlo_literal_release(stored); }

/* A dimension of the stored form, as one of the array's. */
static int declared_dimension(int stored, int axis) {
  return stored ? stored - (stored <= axis) : axis;
}

hlo_shape shape_as_stored(const hlo_shape *shape, int axis) {
  hlo_shape stored = {.type = shape->type};
  for (int i = 0; i < shape->rank; i++) {
    int d = declared_dimension(i, axis);
    shape_append(&stored, shape->dims[d], dim_is_dynamic(shape, d));
  }
  return stored;
}

static hlo_shape shape_as_declared(const hlo_shape *stored, int axis) {
  hlo_shape shape = *stored;
  for (int i = 0; i <= axis; i++) shape.dims[declared_dimension(i, axis)] = stored->dims[i];
  return shape;
}

hlo_literal *literal_turned(const hlo_literal *stored, int axis) {
  hlo_shape shape = shape_as_declared(&stored->shape, axis);
  hlo_literal *turned = literal_wrap(&shape, NULL, release_stored, hlo_literal_retain(stored));
  turned->data = NULL;
  turned->turned_axis = (uint8_t)axis;
  return turned;
}

hlo_literal *literal_turned_back(const hlo_literal *stored, int axis) {
  hlo_shape shape = shape_as_declared(&stored->shape, axis);
  int64_t dense[MAX_RANK], strides[MAX_RANK];
  shape_byte_strides(&stored->shape, dense);
  for (int i = 0; i < shape.rank; i++) strides[declared_dimension(i, axis)] = dense[i];
  return array_from_strided(&shape, stored->data, strides);
}

hlo_literal *literal_as_stored(const hlo_literal *array, int axis) {
  if (array->turned_axis == axis) return axis ? array->context : (hlo_literal *)array;
  hlo_literal *ordered = literal_in_order(array);
  if (!axis) return ordered;
  hlo_shape shape = shape_as_stored(&array->shape, axis);
  int64_t dense[MAX_RANK], strides[MAX_RANK];
  shape_byte_strides(&array->shape, dense);
  for (int i = 0; i < shape.rank; i++) strides[i] = dense[declared_dimension(i, axis)];
  return array_from_strided(&shape, ordered->data, strides);
}

static hlo_literal *array_in_order(hlo_literal *turned) {
  hlo_literal *kept = atomic_load(&turned->in_order);
  if (kept) return literal_hold(scratch(), kept);
  hlo_literal *made = literal_turned_back(turned->context, turned->turned_axis);
  if (!atomic_compare_exchange_strong(&turned->in_order, &kept, made))
    return literal_hold(scratch(), kept);
  return hlo_literal_retain(made);
}

hlo_literal *literal_in_order(const hlo_literal *value) {
  if (!value) return NULL;
  if (value->turned_axis) return array_in_order((hlo_literal *)value);
  return literal_with_elements(value, literal_in_order);
}
