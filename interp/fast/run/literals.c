/* Between literals and a workspace's arrays. */
#include "hlo/turned.h"
#include "interp/fast/run/steps.h"

#include <string.h>

/* Below this, copying a result is quicker than lending its block. */
enum { MIN_LENT_BYTES = 4096 };

typedef struct output_cursor {
  const step *s;
  size_t index;
  int64_t *size;
} output_cursor;

static output_cursor first_output(workspace *w, const step *s) {
  return (output_cursor){s, 0, w->terms + s->target};
}

/* Sets the next output's sizes. Returns it, or NULL if nothing uses it. */
static const array_ref *take_sizes(workspace *w, output_cursor *next, const hlo_shape *shape) {
  const array_ref *output = &next->s->out[next->index++];
  for (int d = 0; d < shape->rank; d++) *next->size++ = shape->dims[d];
  /* An argument may go by another's size, once an assertion has found the two equal. */
  for (int d = 0; next->s->kind != STEP_ARGUMENTS && d < shape->rank; d++)
    if (output->dims[d] != NOWHERE && w->terms[output->dims[d]] != shape->dims[d])
      fail_at(next->s->op, HLO_RUN_FAILED, "it gave %s, but dimension %d is not dynamic",
              shape_string(shape), d);
  return output->slot == NOWHERE ? NULL : output;
}

static void copy_to_outputs(workspace *w, output_cursor *next, const hlo_literal *value) {
  const hlo_shape *shape = &value->shape;
  for (size_t i = 0; i < shape->count; i++) copy_to_outputs(w, next, value->elements[i]);
  const array_ref *output = shape_is_array(shape) ? take_sizes(w, next, shape) : NULL;
  if (output) memcpy(array_allocate(w, output), value->data, shape_byte_size(shape));
}

void outputs_from_literal(workspace *w, const step *s, const hlo_literal *value) {
  output_cursor next = first_output(w, s);
  copy_to_outputs(w, &next, value);
}

/* `is_given` says that the run has the only way to the argument, unless that has other holders. */
static void bind_argument(workspace *w, output_cursor *next, hlo_literal *value, bool is_given) {
  is_given = is_given && atomic_load(&value->references) == 1;
  for (size_t i = 0; i < value->shape.count; i++)
    bind_argument(w, next, value->elements[i], is_given);
  if (!shape_is_array(&value->shape)) return;
  int axis = w->plan->argument_axes ? w->plan->argument_axes[next->index] : 0;
  if (axis || value->turned_axis) {
    is_given |= axis != value->turned_axis;
    value = literal_as_stored(value, axis);
  }
  const array_ref *output = take_sizes(w, next, &value->shape);
  if (!output) return;
  if (output->is_in_frame) {
    memcpy(array_allocate(w, output), value->data, shape_byte_size(&value->shape));
    return;
  }
  slot_memory *slot = &w->slots[output->slot];
  slot->data = value->data;
  if (is_given && !literal_is_shared(value)) slot->owner = block_take_from(w->pool, value);
  w->arguments[output->slot] = slot->owner ? NULL : value;
}

void bind_arguments(workspace *w, hlo_literal *const *arguments, size_t count) {
  const bool *given = w->kernels.run->given;
  output_cursor next = first_output(w, &w->plan->arguments);
  for (size_t i = 0; i < count; i++) bind_argument(w, &next, arguments[i], given && given[i]);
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

static hlo_literal *hand_over(workspace *w, const array_ref *array) {
  hlo_shape shape = actual_shape(w, array);
  size_t size = shape_byte_size(&shape);
  block *owner = w->slots[array->slot].owner;
  if (!owner || owner->references > 1 || size < owner->size / 2 ||
      (size < MIN_LENT_BYTES && !w->kernels.run->given))
    return literal_copied(w, array);
  w->slots[array->slot].owner = NULL;
  block_lend(owner);
  hlo_literal *result = literal_wrap(&shape, array_address(w, array), block_return, owner);
  result->owns_data = true;
  return result;
}

hlo_literal *literal_handed_over(workspace *w, const array_ref *array) {
  const plan *p = w->plan;
  int axis = p->result_axes ? p->result_axes[array - p->results] : 0;
  if (!axis) return hand_over(w, array);
  return w->kernels.run->given ? literal_turned(hand_over(w, array), axis)
                               : literal_turned_back(literal_borrowed(w, array), axis);
}
