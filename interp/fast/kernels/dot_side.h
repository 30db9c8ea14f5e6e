/* What the ways of computing a dot share. */
#ifndef INTERP_FAST_KERNELS_DOT_SIDE_H
#define INTERP_FAST_KERNELS_DOT_SIDE_H

#include "interp/fast/kernels/product.h"

/* An operand's dimensions by role. `batch.data` is its memory. */
typedef struct dot_side {
  array_view batch, free, depth;
} dot_side;

static inline bool is_matrix(const dot_side *side) {
  return side->free.rank <= 1 && side->depth.rank <= 1;
}

static inline bool is_contiguous(const array_view *role) {
  return role->rank <= 1 && view_last_stride(role, 1) == 1;
}

/* dot.c: copies the side so that `inner`, which is its free or its depth part, is contiguous. */
void rearrange(const kernel_context *context, dot_side *side, array_view *inner);

/* dot_vectors.c */

/* Multiplies each row of `vectors` with `matrix`, into a row of `out`. Unless `widen` is NULL, it
 * converts the matrix, a piece at a time. */
void multiply_vectors(const kernel_context *context, const product_kernels *kernels, void *out,
                      dot_side *vectors, dot_side *matrix, const tile_kernel *widen);

/* A small_product of one vector and a matrix that can be read as it lies, or NULL. */
const tile_kernel *bind_vector_product(arena *memory, const product_kernels *kernels,
                                       const dot_side *left, const dot_side *right);

/* As multiply_vectors, for complex numbers, where the left side has few rows and little depth. */
void multiply_complex_rows(const kernel_context *context, const product_kernels *kernels, void *out,
                           dot_side *left, dot_side *right);

/* dot_small.c */

/* False unless each role has one stride and a product takes at most `most` multiply-adds, of
 * elements or of vectors. */
bool describe_small(small_product *small, const product_kernels *kernels, const dot_side *left,
                    const dot_side *right, int64_t most);

/* Whether a right side of these sizes suits multiply_small, whatever the rows on the left. */
bool is_narrow(const product_kernels *kernels, int64_t depth, int64_t columns);

/* Returns false, and does nothing, unless the products are tiny or narrow. */
bool multiply_small(const kernel_context *context, const product_kernels *kernels, void *out,
                    const dot_side *left, const dot_side *right);

#endif
