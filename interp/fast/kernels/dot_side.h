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

/* dot.c */

void split_side(dot_side *side, const array_view *operand, int_list batch, int_list contracting);

/* Finishes a description that has its kernels and its right side, and runs it. */
void run_blocked(const kernel_context *context, product *problem, dot_side *left, void *out);

/* Copies the side so that `inner`, which is its free or its depth part, is contiguous. */
void rearrange(const kernel_context *context, dot_side *side, array_view *inner);

/* weights_pack.c */

/* A smaller matrix stays in a cache, where its layout matters little. */
enum { LEAST_PACKED = 1 << 15 };

/* Where it pays, has the call's operand keep a packed copy. That takes the place of the codes in
 * `w` if it can, and is returned if it can be a product's `packed`. */
const void *use_packed_copy(const kernel_context *context, const kernel_call *call, size_t operand,
                            bool rows_are_few, weights *w);

/* dot_weights.c */

/* For a side that is a matrix. */
code_matrix codes_of_side(const dot_side *side, weight_codec codec);

/* Multiplies sides that have elements, in f32, and runs the epilogue of `call`.
 * Returns false, and does nothing, if they are better multiplied as plain arrays. */
bool multiply_coded(const kernel_context *context, dot_side *left, dot_side *right,
                    const kernel_call *call, float *out);

/* The weights of a dot that has zeros, scales or nibbles, but for their memory. */
typedef struct quantized_side {
  bool is_left, has_zeros, has_scales;
  weights weights;
  code_matrix zeros, scales;
} quantized_side;

/* Like multiply_coded. The call's operands are the dot's two, and then the zeros and scales that it
 * has. */
void multiply_quantized(const kernel_context *context, const quantized_side *quantized,
                        dot_side *other, const kernel_call *call, float *out);

/* dot.c: the dot `op` on operands of other types, which have codecs. `quantized` may be NULL. */
const array_kernel *prepare_coded_dot(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                      hlo_type left, hlo_type right,
                                      const quantized_side *quantized);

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
