/* Walking over arrays and moving their elements, which depends only on the elements' width.
 * Functions that return a literal return it held by scratch(), or return their operand. */
#ifndef INTERP_REFERENCE_ARRAYS_H
#define INTERP_REFERENCE_ARRAYS_H

#include "hlo/base/integers.h"
#include "interp/run_context.h"

/* A start moved so that `length` elements from it lie within `size`, if they can. */
static inline int64_t clamped_start(int64_t start, int64_t length, int64_t size) {
  return greater(lesser(start, size - length), 0);
}

static inline bool index_first(const hlo_shape *shape, int64_t *index) {
  bool has_elements = true;
  for (int d = 0; d < shape->rank; d++) {
    index[d] = 0;
    has_elements &= shape->dims[d] > 0;
  }
  return has_elements;
}

static inline bool index_next(const hlo_shape *shape, int64_t *index) {
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (++index[d] < shape->dims[d]) return true;
    index[d] = 0;
  }
  return false;
}

/* Declares `index`, and visits each index of the shape in row-major order. */
#define FOR_EACH_INDEX(index, shape)                                                               \
  for (int64_t index[MAX_RANK], index##_is_valid = index_first(shape, index); index##_is_valid;    \
       index##_is_valid = index_next(shape, index))

/* Where an array's elements lie, counted in elements. */
typedef struct placement {
  int64_t start, strides[MAX_RANK];
} placement;

static inline placement row_major(const hlo_shape *shape) {
  placement place = {0};
  shape_strides(shape, place.strides);
  return place;
}

static inline int64_t offset_at(const placement *place, int rank, const int64_t *index) {
  int64_t offset = place->start;
  for (int d = 0; d < rank; d++) offset += index[d] * place->strides[d];
  return offset;
}

static inline void *element_address(const hlo_literal *array, int64_t offset) {
  return (char *)array->data + (size_t)offset * type_size(array->shape.type);
}

static inline int64_t index_at(const hlo_literal *array, int64_t offset) {
  return scalar_load_index(array->shape.type, array->data, offset);
}

/* The product of the sizes of dimensions `first` to `end - 1`. */
static inline int64_t size_between(const hlo_shape *shape, int first, int end) {
  int64_t product = 1;
  for (int d = first; d < end; d++) product *= shape->dims[d];
  return product;
}

/* The offset of the first element of a line along a dimension of `length` and `stride`. */
static inline int64_t line_start(int64_t line, int64_t length, int64_t stride) {
  return line / stride * length * stride + line % stride;
}

/* For a value that is shape_within `declared`: whether it fills every dimension that has no `<=`.
 */
bool fills_static_dimensions(const hlo_shape *actual, const hlo_shape *declared);

/* Copies the elements at each index of `box`. */
void array_copy_box(run_context *run, const hlo_shape *box, hlo_literal *target,
                    const placement *to, const hlo_literal *source, const placement *from);

/* An array with the dimensions of `shape`, of the elements that lie at `from` in the source. */
hlo_literal *array_read(run_context *run, const hlo_shape *shape, const hlo_literal *source,
                        const placement *from);

/* Cuts the array to the dimensions of `shape`, or extends it with zeros. */
hlo_literal *array_resized(run_context *run, hlo_literal *array, const hlo_shape *shape);

/* The result's dimension d is the array's dimension order[d]. */
hlo_literal *array_transposed(run_context *run, hlo_literal *array, const int64_t *order);

/* The inverse: the array's dimension d is the result's dimension order[d]. */
hlo_literal *array_untransposed(run_context *run, hlo_literal *array, const int64_t *order);

hlo_literal *array_converted(run_context *run, hlo_literal *array, hlo_type type);

/* The array itself if the caller has the only reference to it, or else a copy. */
hlo_literal *array_writable(run_context *run, hlo_literal *array);

#endif
