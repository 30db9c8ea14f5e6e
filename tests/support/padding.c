#include "tests/support/padding.h"

#include "builder/builder.h"
#include "dynhlo/transforms.h"

#include <math.h>

typedef VECTOR(hlo_literal *) literal_list;
typedef VECTOR(int32_t) size_list;

static bool is_ours_alone(const hlo_op *op) {
  return op->size_checks || op->range_check || op->opcode == OP_GET_DIMENSION_SIZE ||
         target_is(op_target(op), CHECKS_VALUES) || op_target(op) == TARGET_STOP_GRADIENT;
}

hlo_module *padded_module(const hlo_module *module) {
  hlo_builder *b = builder_new("padded");
  hlo_module *padded = builder_module(b, hlo_padded(b, hlo_import(b, module)));
  for (size_t c = 0; c < padded->computation_count; c++)
    for (size_t i = 0; i < padded->computations[c]->op_count; i++) {
      const hlo_op *op = padded->computations[c]->ops[i];
      if (shape_has_dynamic(op->shape) || is_ours_alone(op))
        fail_at(op, HLO_RUN_FAILED, "it was left in a padded module");
    }
  return padded;
}

/* The place in an array of `sizes` of an element of one of `bounds`; -1 for padding. */
static int64_t actual_place(const hlo_shape *bounds, const hlo_shape *sizes, int64_t place) {
  int64_t actual = 0, stride = 1;
  for (int d = bounds->rank; d--; place /= bounds->dims[d], stride *= sizes->dims[d]) {
    if (place % bounds->dims[d] >= sizes->dims[d]) return -1;
    actual += place % bounds->dims[d] * stride;
  }
  return actual;
}

static void append_padded(const hlo_shape *declared, const hlo_literal *x, literal_list *arrays,
                          size_list *sizes) {
  for (size_t i = 0; i < declared->count; i++)
    append_padded(declared->elements[i], x->elements[i], arrays, sizes);
  if (shape_is_tuple(declared)) return;
  hlo_literal *whole = literal_new(declared);
  scalar poison = type_is(declared->type, KINDS_INEXACT)
                      ? scalar_convert(HLO_F64, declared->type, (scalar){.f = NAN})
                      : (scalar){.s = declared->type == HLO_PRED ? 1 : 101};
  for (int64_t i = 0; shape_is_array(declared) && i < shape_element_count(declared); i++) {
    int64_t place = actual_place(declared, &x->shape, i);
    literal_set(whole, i, place < 0 ? poison : literal_get(x, place));
  }
  PUSH(scratch(), *arrays, whole);
  for (int d = 0; d < declared->rank; d++) PUSH(scratch(), *sizes, (int32_t)x->shape.dims[d]);
}

hlo_literal *padded_arguments(const hlo_module *module, const hlo_literal *arguments) {
  literal_list arrays = {0};
  size_list sizes = {0};
  for (size_t i = 0; i < arguments->shape.count; i++)
    append_padded(module->entry->parameters[i]->shape, arguments->elements[i], &arrays, &sizes);
  hlo_shape vector = shape_array(HLO_S32, DIMS((int64_t)sizes.count));
  PUSH(scratch(), arrays, literal_wrap(&vector, sizes.at, NULL, NULL));
  return literal_tuple(arrays.at, arrays.count);
}

static hlo_literal *unpadded(const hlo_shape *declared, hlo_literal *const **next,
                             const int32_t **sizes) {
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, declared->count);
  for (size_t i = 0; i < declared->count; i++)
    elements[i] = unpadded(declared->elements[i], next, sizes);
  if (shape_is_tuple(declared)) return literal_tuple(elements, declared->count);
  const hlo_literal *whole = *(*next)++;
  hlo_shape actual = whole->shape;
  for (int d = 0; d < actual.rank; d++) actual.dims[d] = *(*sizes)++;
  if (!shape_compatible(&whole->shape, declared) || !shape_within(&actual, declared))
    fail(HLO_RUN_FAILED, "got %s in %s for %s", shape_string(&actual), shape_string(&whole->shape),
         shape_string(declared));
  hlo_literal *x = literal_new(&actual);
  size_t width = type_size(actual.type);
  for (int64_t i = 0; shape_is_array(declared) && i < shape_element_count(declared); i++) {
    int64_t place = actual_place(declared, &actual, i);
    if (place >= 0) literal_set(x, place, literal_get(whole, i));
    for (size_t k = 0; place < 0 && k < width; k++)
      if (((const char *)whole->data)[(size_t)i * width + k])
        fail(HLO_RUN_FAILED, "the padding of %s is not zero", shape_string(&actual));
  }
  return x;
}

hlo_literal *unpadded_result(const hlo_module *module, const hlo_literal *results) {
  hlo_literal *const *next = results->elements;
  size_t count = results->shape.count;
  if (literal_get(next[count - 1], 0).s) return NULL;
  const int32_t *sizes = next[count - 2]->data;
  return unpadded(module->entry->root->shape, &next, &sizes);
}
