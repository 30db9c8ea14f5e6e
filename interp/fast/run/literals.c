/* Between literals and a workspace's arrays. */
#include "interp/fast/run/steps.h"

#include <string.h>

/* Below this, copying a result is quicker than lending its block. */
enum { MIN_LENT_BYTES = 4096 };

typedef struct output_cursor {
  const hlo_op *op;
  const array_ref *output;
  int64_t *size;
  bool borrows;
} output_cursor;

static void set_output(workspace *w, output_cursor *next, const hlo_literal *value) {
  const hlo_shape *shape = &value->shape;
  for (size_t i = 0; i < shape->count; i++) set_output(w, next, value->elements[i]);
  if (!shape_is_array(shape)) return;
  const array_ref *output = next->output++;
  for (int d = 0; d < shape->rank; d++) *next->size++ = shape->dims[d];
  for (int d = 0; d < shape->rank; d++)
    if (output->dims[d] != NOWHERE && w->terms[output->dims[d]] != shape->dims[d])
      fail_at(next->op, HLO_RUN_FAILED, "it gave %s, but dimension %d is not dynamic",
              shape_string(shape), d);
  if (output->slot == NOWHERE) return;
  if (next->borrows && !output->is_in_frame)
    w->slots[output->slot].data = value->data;
  else
    memcpy(array_allocate(w, output), value->data, shape_byte_size(shape));
}

void outputs_from_literals(workspace *w, const step *s, hlo_literal *const *values, size_t count,
                           bool borrows) {
  output_cursor next = {s->op, s->out, w->terms + s->target, borrows};
  for (size_t i = 0; i < count; i++) set_output(w, &next, values[i]);
}

hlo_literal *literal_of_arrays(workspace *w, const hlo_shape *shape, const array_ref **next,
                               literal_maker *make) {
  if (shape_is_array(shape)) return make(w, (*next)++);
  if (!shape_is_tuple(shape)) return literal_new(shape);
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = literal_of_arrays(w, shape->elements[i], next, make);
  return literal_tuple(elements, shape->count);
}

static hlo_shape actual_shape(const workspace *w, const array_ref *array) {
  hlo_shape shape = {.type = array->type, .rank = array->rank};
  for (int d = 0; d < array->rank; d++) shape.dims[d] = w->terms[array->dims[d]];
  return shape;
}

hlo_literal *literal_copied(workspace *w, const array_ref *array) {
  hlo_shape shape = actual_shape(w, array);
  hlo_literal *copy = literal_new(&shape);
  array_view to, from;
  view_set_dense(&to, copy->data, shape.type, shape.dims, shape.rank);
  array_view_of(w, array, &from);
  copy_fitted(w, &to, &from);
  return copy;
}

hlo_literal *literal_borrowed(workspace *w, const array_ref *array) {
  if (!array->is_dense) return literal_copied(w, array);
  hlo_shape shape = actual_shape(w, array);
  return literal_wrap(&shape, array_address(w, array), NULL, NULL);
}

hlo_literal *literal_handed_over(workspace *w, const array_ref *array) {
  hlo_shape shape = actual_shape(w, array);
  size_t size = shape_byte_size(&shape);
  block *owner = w->slots[array->slot].owner;
  if (!owner || owner->references > 1 || size < MIN_LENT_BYTES || size < owner->size / 2)
    return literal_copied(w, array);
  w->slots[array->slot].owner = NULL;
  block_lend(owner);
  hlo_literal *result = literal_wrap(&shape, array_address(w, array), block_return, owner);
  result->owns_data = true;
  return result;
}
