/* Values with the new axis. */
#include "builder/transforms/vmap/batching.h"

form with_axis(batch_axis axis, const form *inner) {
  form result = {.shape = {.type = inner->shape.type, .rank = 1}};
  form_set(&result, 0, axis.bound, axis.size);
  for (int d = 0; d < inner->shape.rank; d++) form_append(&result, inner, d);
  return result;
}

hlo_op *repeated_along(batch_axis axis, hlo_op *x) {
  form inner = form_of(axis.sk, x), whole = with_axis(axis, &inner);
  return broadcast_to_form(axis.sk, x, dimensions_in(first_dimensions(inner.shape.rank) << 1),
                           &whole);
}

hlo_op *conformed(batch_axis axis, hlo_op *x, const variable *v) {
  if (!is_mapped(v)) return with_marks(axis.sk, x, v->shape);
  if (axis.size && dim_is_dynamic(x->shape, 0)) notes_of(axis.sk, x)->sizes[0] = axis.size;
  x = resize_along(axis.sk, x, 0, axis.bound, axis.size);
  return with_marks(axis.sk, x,
                    &(hlo_shape){.rank = x->shape->rank, .dynamic = v->shape->dynamic << 1});
}

hlo_op *value_as(batch_axis axis, const variable *from, const variable *to) {
  return conformed(
      axis, is_mapped(to) && !is_mapped(from) ? repeated_along(axis, from->value) : from->value,
      to);
}

hlo_op *mapped_input(const batch_site *s, size_t input) {
  return input_is_mapped(s, input) ? input_value(s, input)
                                   : repeated_along(s->axis, input_value(s, input));
}

void note_ragged(const batch_site *s) {
  for (size_t i = 0; !s->axis.job->plan->shares_primal && i < s->equation->outputs.count; i++) {
    variable *output = s->equation->outputs.at[i];
    if (is_mapped(output) && output->sizes) PUSH(scratch(), s->axis.job->found_ragged, output);
  }
}

int_list after_axis(int_list dimensions) {
  int_list with = axis_and(dimensions);
  return (int_list){with.at + 1, dimensions.count};
}

int_list axis_and(int_list dimensions) {
  int64_t *moved = NEW_ARRAY(scratch(), int64_t, 1 + dimensions.count);
  for (size_t i = 0; i < dimensions.count; i++) moved[1 + i] = dimensions.at[i] + 1;
  return (int_list){moved, 1 + dimensions.count};
}
