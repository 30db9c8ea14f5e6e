/* Making resident arrays, and choosing what a module donates. */
#include "dynhlo/resident.h"

#include "api/call.h"
#include "hlo/donation.h"
#include "hlo/stored_array.h"

static hlo_shape array_shape(hlo_type type, const int64_t *dims, size_t rank) {
  hlo_shape shape = shape_array(type, dims, rank);
  if (!shape_is_array(&shape)) fail(HLO_INVALID, "a %s has no elements", type_name(type));
  return shape;
}

static hlo_literal *put(hlo_shape shape, const void *data, const int64_t *strides) {
  if (shape_byte_size(&shape)) REQUIRE_ARGUMENT(data);
  int64_t dense[MAX_RANK];
  shape_byte_strides(&shape, dense);
  return array_from_stored(array_from_strided(&shape, data, strides ? strides : dense),
                           (int_list){0});
}

hlo_error *hlo_literal_put(hlo_type type, const int64_t *dims, size_t rank, const void *data,
                           const int64_t *strides, hlo_literal **literal) {
  RETURN_THROUGH(literal, hlo_literal_retain(put(array_shape(type, dims, rank), data, strides)));
}

static hlo_literal *allocate(hlo_shape shape, void **data) {
  REQUIRE_ARGUMENT(data);
  hlo_literal *array = literal_new(&shape);
  *data = array->data;
  return array;
}

hlo_error *hlo_literal_allocate(hlo_type type, const int64_t *dims, size_t rank, void **data,
                                hlo_literal **literal) {
  if (data) *data = NULL;
  RETURN_THROUGH(literal, hlo_literal_retain(allocate(array_shape(type, dims, rank), data)));
}

static hlo_module *donate(const hlo_module *module, const int64_t *parameters, size_t count) {
  REQUIRE_ARGUMENT(module);
  if (count) REQUIRE_ARGUMENT(parameters);
  return module_donating(module, (int_list){parameters, count});
}

hlo_error *hlo_module_donate(const hlo_module *module, const int64_t *parameters, size_t count,
                             hlo_module **donating) {
  RETURN_THROUGH(donating, hlo_module_retain(donate(module, parameters, count)));
}
