#include "cli/generator/generator.h"

#include "dynhlo/transforms.h"

#include <string.h>

typedef struct flat_values {
  hlo_literal **arrays;
  int32_t *sizes;
  size_t array_count, size_count;
} flat_values;

static void add_array(flat_values *flat, hlo_type type, const int64_t *dims, size_t rank,
                      const void *data) {
  flat->arrays = grown(flat->arrays, flat->array_count, sizeof *flat->arrays);
  must(hlo_literal_new(type, dims, rank, data, &flat->arrays[flat->array_count]));
  hold_literal(flat->arrays[flat->array_count++]);
}

/* Each byte of padding is `filler`. */
static void add_at_bounds(flat_values *flat, const hlo_shape *declared, const hlo_literal *value,
                          int filler) {
  for (size_t i = 0; i < hlo_shape_tuple_size(declared); i++)
    add_at_bounds(flat, hlo_shape_tuple_element(declared, i), hlo_literal_tuple_element(value, i),
                  filler);
  hlo_type type = hlo_shape_type(declared);
  if (type == HLO_TUPLE) return;
  const int64_t *bounds = hlo_shape_dims(declared),
                *sizes = hlo_shape_dims(hlo_literal_shape(value));
  size_t rank = hlo_shape_rank(declared), width = hlo_type_size(type),
         count = (size_t)element_count(declared);
  char *data =
      memset(allocate(count, width), type == HLO_PRED ? filler & 1 : filler, count * width);
  for (int64_t i = 0; i < element_count(hlo_literal_shape(value)); i++) {
    int64_t place = 0, rest = i, stride = 1;
    for (size_t d = rank; d--; rest /= sizes[d], stride *= bounds[d])
      place += rest % sizes[d] * stride;
    memcpy(data + (size_t)place * width, (const char *)hlo_literal_data(value) + (size_t)i * width,
           width);
  }
  add_array(flat, type, bounds, rank, data);
  for (size_t d = 0; d < rank; d++) {
    flat->sizes = grown(flat->sizes, flat->size_count, sizeof *flat->sizes);
    flat->sizes[flat->size_count++] = (int32_t)sizes[d];
  }
}

static void add_sizes(flat_values *flat) {
  add_array(flat, HLO_S32, &(int64_t){(int64_t)flat->size_count}, 1, flat->sizes);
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
  add_array(&results, HLO_S32, NULL, 0, &(int32_t){0});

  generated_case made = {NULL, tuple_of(arguments.arrays, arguments.array_count),
                         tuple_of(results.arrays, results.array_count)};
  hlo_builder *b = new_builder(hlo_module_name(original.module));
  must(hlo_build_module(b, hlo_padded(b, hlo_import(b, original.module)), &made.module));
  hold_module(made.module);
  return made;
}
