#include "interp/reference/arrays.h"

#include <string.h>

/* The most elements that are copied between two looks at the run's limits. */
enum { LONGEST_RUN = 1 << 16 };

bool fills_static_dimensions(const hlo_shape *actual, const hlo_shape *declared) {
  for (int d = 0; d < actual->rank; d++)
    if (!dim_is_dynamic(declared, d) && actual->dims[d] != declared->dims[d]) return false;
  for (size_t i = 0; i < actual->count; i++)
    if (!fills_static_dimensions(actual->elements[i], declared->elements[i])) return false;
  return true;
}

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, int64_t width) {
  for (int64_t i = 0; i < count; i++)
    memcpy(to + i * to_step * width, from + i * from_step * width, (size_t)width);
}

static void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     size_t width) {
  if (to_step == 1 && from_step == 1) {
    memcpy(to, from, (size_t)count * width);
    return;
  }
  switch (width) {
  case 1: copy_each(to, to_step, from, from_step, count, 1); break;
  case 2: copy_each(to, to_step, from, from_step, count, 2); break;
  case 4: copy_each(to, to_step, from, from_step, count, 4); break;
  case 8: copy_each(to, to_step, from, from_step, count, 8); break;
  default: copy_each(to, to_step, from, from_step, count, 16);
  }
}

void array_copy_box(run_context *run, const hlo_shape *box, hlo_literal *target,
                    const placement *to, const hlo_literal *source, const placement *from) {
  hlo_shape rows = *box;
  int64_t length = 1, to_step = 1, from_step = 1;
  while (rows.rank > 0 && length == 1) {
    length = rows.dims[--rows.rank];
    to_step = to->strides[rows.rank];
    from_step = from->strides[rows.rank];
  }
  if (length == 0) return;
  FOR_EACH_INDEX (row, &rows) {
    int64_t to_row = offset_at(to, rows.rank, row), from_row = offset_at(from, rows.rank, row);
    for (int64_t done = 0; done < length; done += LONGEST_RUN) {
      int64_t count = lesser(length - done, LONGEST_RUN);
      run_spend(run, count);
      copy_run(element_address(target, to_row + done * to_step), to_step,
               element_address(source, from_row + done * from_step), from_step, count,
               type_size(source->shape.type));
    }
  }
}

hlo_literal *array_read(run_context *run, const hlo_shape *shape, const hlo_literal *source,
                        const placement *from) {
  hlo_shape typed = *shape;
  typed.type = source->shape.type;
  hlo_literal *result = literal_new(&typed);
  placement to = row_major(shape);
  array_copy_box(run, shape, result, &to, source, from);
  return result;
}

hlo_literal *array_resized(run_context *run, hlo_literal *array, const hlo_shape *shape) {
  if (int_list_equal(shape_dims(&array->shape), shape_dims(shape))) return array;
  hlo_shape resized = array->shape, common = array->shape;
  for (int d = 0; d < shape->rank; d++) {
    resized.dims[d] = shape->dims[d];
    common.dims[d] = lesser(shape->dims[d], array->shape.dims[d]);
  }
  hlo_literal *result = literal_zeros(&resized);
  placement to = row_major(&resized), from = row_major(&array->shape);
  array_copy_box(run, &common, result, &to, array, &from);
  return result;
}

hlo_literal *array_transposed(run_context *run, hlo_literal *array, const int64_t *order) {
  hlo_shape shape = array->shape;
  placement held = row_major(&array->shape), from = {0};
  bool moves = false;
  for (int d = 0; d < shape.rank; d++) {
    shape.dims[d] = array->shape.dims[order[d]];
    from.strides[d] = held.strides[order[d]];
    moves |= order[d] != d;
  }
  return moves ? array_read(run, &shape, array, &from) : array;
}

hlo_literal *array_untransposed(run_context *run, hlo_literal *array, const int64_t *order) {
  int64_t inverse[MAX_RANK] = {0};
  for (int d = 0; d < array->shape.rank; d++) inverse[order[d]] = d;
  return array_transposed(run, array, inverse);
}

hlo_literal *array_converted(run_context *run, hlo_literal *array, hlo_type type) {
  if (array->shape.type == type) return array;
  hlo_shape shape = array->shape;
  shape.type = type;
  hlo_literal *result = literal_new(&shape);
  for (int64_t i = 0, count = shape_element_count(&shape); i < count; i++) {
    run_spend(run, 1);
    literal_set(result, i, scalar_convert(array->shape.type, type, literal_get(array, i)));
  }
  return result;
}

hlo_literal *array_writable(run_context *run, hlo_literal *array) {
  if (literal_is_writable(array)) return array;
  placement from = row_major(&array->shape);
  return array_read(run, &array->shape, array, &from);
}
