/* What the dynamic-shape toolkit is made of. Everything here raises. */
#ifndef BUILDER_DYNAMIC_TOOLKIT_H
#define BUILDER_DYNAMIC_TOOLKIT_H

#include "builder/parts.h"

/* ---- sizes.c: arithmetic on sizes and positions. It is done in s64, on values of at most
 * MAX_ELEMENTS either way, so that sums do not wrap. What is known when building is folded. ---- */

int_range known_range(hlo_builder *builder, const hlo_op *scalar);
bool known_constant(hlo_builder *builder, const hlo_op *scalar, int64_t *value);

hlo_op *checked_integer(const hlo_builder *builder, hlo_op *scalar);
hlo_op *wide(hlo_builder *builder, hlo_op *scalar);
hlo_op *wide_constant(hlo_builder *builder, int64_t value);
hlo_op *wide_size(hlo_builder *builder, hlo_op *x, int64_t dimension);

hlo_op *size_add(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_sub(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_mul(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_div(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_min(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_max(hlo_builder *builder, hlo_op *a, hlo_op *b);
hlo_op *size_at_least(hlo_builder *builder, hlo_op *a, int64_t least);

/* How many steps, of at least 1, start within a span; 0 or less if the span is. */
hlo_op *steps_in(hlo_builder *builder, hlo_op *span, hlo_op *step);

/* The length of a vector, and its entries as scalars of its own type. */
int vector_length(const hlo_builder *builder, const hlo_op *vector);
void read_vector(hlo_builder *builder, hlo_op *vector, int length, hlo_op **entries);

/* ---- extents.c ---- */

/* For a size that comes from data, or may overflow at the bounds. Since work follows actual sizes,
 * a high bound costs nothing; this one leaves room to add to it. */
enum { LAST_RESORT_BOUND = 1 << 30 };

/* What one dimension of a result is to be. */
typedef struct extent {
  int64_t bound;
  hlo_op *size; /* s32, and perhaps negative; NULL for a static dimension. */
} extent;

bool size_has_bound(hlo_builder *builder, const hlo_op *size);

/* As s32, saturated. */
hlo_op *narrow_size(hlo_builder *builder, hlo_op *size);

/* With the bound that inference finds. Raises if it finds none. */
extent extent_of_size(hlo_builder *builder, hlo_op *size);

/* With no more than `most`, which a run then checks. */
extent extent_within(hlo_builder *builder, hlo_op *size, int64_t most);

/* With the bound that inference finds, or else with `bound`. */
extent extent_or_bound(hlo_builder *builder, hlo_op *size, int64_t bound);

extent extent_of_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension);
void extents_of_array(hlo_builder *builder, hlo_op *x, extent *extents);

/* The size, wide and never negative. */
hlo_op *extent_value(hlo_builder *builder, extent of);

/* Whether a dimension provably has the extent's size. */
bool has_size(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted);

/* Fails the run unless it has that size, or is filler that has more. The two are {0} and {1}. */
void require_same_size(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted,
                       const char *message);

hlo_shape shape_of_extents(hlo_type type, const extent *extents, int rank);

/* Cut, or extend with zeros, to exactly the extents' bounds, marks and sizes. */
hlo_op *resize_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted);
hlo_op *resize_array(hlo_builder *builder, hlo_op *x, const extent *extents);

/* ---- generate.c ---- */

/* Dimension i of x becomes dimensions[i]. A static 1 repeats, and the others are resized. */
hlo_op *broadcast_to_extents(hlo_builder *builder, hlo_op *x, const extent *extents, int rank,
                             const int64_t *dimensions);
hlo_op *zeros_of_extents(hlo_builder *builder, hlo_type type, const extent *extents, int rank);

/* 0, 1, 2... in an array of rank 1. */
hlo_op *count_up(hlo_builder *builder, hlo_type type, extent length);

/* Adds a dimension before `dimension`, along which x repeats. */
hlo_op *insert_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension, extent added);

/* ---- reconcile.c ---- */

/* The least shape that holds values of both, in the builder's workspace. `what` names them in the
 * error for shapes that differ in more than their sizes. */
const hlo_shape *join_shapes(hlo_builder *builder, const hlo_shape *a, const hlo_shape *b,
                             const char *what);

/* ---- list.c: unknown dimensions are empty until a list's first element, and join as any. ---- */

/* If both are lists and only `other` has had an element, `shape` as if it had had the same. */
const hlo_shape *list_shape_refined_like(hlo_builder *builder, const hlo_shape *shape,
                                         const hlo_shape *other);

/* The same for a value. */
hlo_op *list_refined_like(hlo_builder *builder, hlo_op *value, const hlo_shape *other);

#endif
