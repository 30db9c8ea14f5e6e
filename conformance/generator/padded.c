#include "conformance/generator/generator.h"

#include "dynhlo/transforms.h"

#include <string.h>

typedef struct flat_values {
  VECTOR(hlo_literal *) arrays;
  VECTOR(int32_t) sizes;
} flat_values;

/* Each byte of padding is `filler`. */
static void add_at_bounds(flat_values *flat, const hlo_shape *declared, const hlo_literal *value,
                          int filler) {
  for (size_t i = 0; i < declared->count; i++)
    add_at_bounds(flat, declared->elements[i], value->elements[i], filler);
  if (shape_is_tuple(declared)) return;
  PUSH(scratch(), flat->arrays,
       array_refilled(value, declared->dims, declared->type == HLO_PRED ? filler & 1 : filler));
  for (int d = 0; d < declared->rank; d++)
    PUSH(scratch(), flat->sizes, (int32_t)value->shape.dims[d]);
}

static void add_sizes(flat_values *flat) {
  hlo_literal *sizes;
  raise_if(
      hlo_literal_new(HLO_S32, &(int64_t){(int64_t)flat->sizes.count}, 1, flat->sizes.at, &sizes));
  literal_adopt(sizes);
  PUSH(scratch(), flat->arrays, sizes);
}

generated_case padded_case(generated_case original) {
  enum { POISON = 0x6f };
  const hlo_computation *entry = hlo_module_entry(original.module);
  flat_values arguments = {0}, results = {0};
  for (size_t i = 0; i < hlo_computation_parameter_count(entry); i++)
    add_at_bounds(&arguments, hlo_op_shape(hlo_computation_parameter(entry, i)),
                  hlo_literal_tuple_element(original.arguments, i), POISON);
  add_sizes(&arguments);
  add_at_bounds(&results, hlo_op_shape(hlo_computation_root(entry)), original.result, 0);
  add_sizes(&results);
  PUSH(scratch(), results.arrays, literal_scalar(HLO_S32, (scalar){0}));

  generated_case made = {NULL, literal_tuple(arguments.arrays.at, arguments.arrays.count),
                         literal_tuple(results.arrays.at, results.arrays.count)};
  hlo_builder *b = scratch_builder(hlo_module_name(original.module));
  raise_if(hlo_build_module(b, hlo_padded(b, hlo_import(b, original.module)), &made.module));
  module_adopt(made.module);
  return made;
}
