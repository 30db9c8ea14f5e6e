/* HLO's ops, under XlaBuilder's names. builder.h has the rules on errors, ownership and threads.
 *
 * Where an op needs dimensions to be equal and one is dynamic, their bounds may differ, and a run
 * fails unless their sizes are equal. A static dimension that is made of broadcasts and iotas is
 * cut to fit. An array with no count beside it has one entry per dimension of the operand. */
#ifndef DYNHLO_OPS_H
#define DYNHLO_OPS_H

#include "dynhlo/builder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Element-wise ops. Operands broadcast as numpy's do: dimensions are matched from the last,
 * and one that is missing, or of size 1, repeats. Types must be equal. ---- */

/* The magnitude, which is real for complex numbers. */
HLO_API hlo_op *hlo_abs(hlo_builder *builder, hlo_op *x);
/* The inverse cosine. */
HLO_API hlo_op *hlo_acos(hlo_builder *builder, hlo_op *x);
/* The inverse hyperbolic cosine. */
HLO_API hlo_op *hlo_acosh(hlo_builder *builder, hlo_op *x);
/* The inverse sine. */
HLO_API hlo_op *hlo_asin(hlo_builder *builder, hlo_op *x);
/* The inverse hyperbolic sine. */
HLO_API hlo_op *hlo_asinh(hlo_builder *builder, hlo_op *x);
/* The inverse tangent. */
HLO_API hlo_op *hlo_atan(hlo_builder *builder, hlo_op *x);
/* The inverse hyperbolic tangent. */
HLO_API hlo_op *hlo_atanh(hlo_builder *builder, hlo_op *x);
/* The cube root. */
HLO_API hlo_op *hlo_cbrt(hlo_builder *builder, hlo_op *x);
/* Rounds up. */
HLO_API hlo_op *hlo_ceil(hlo_builder *builder, hlo_op *x);
/* Counts leading zero bits. */
HLO_API hlo_op *hlo_clz(hlo_builder *builder, hlo_op *x);
/* The cosine. */
HLO_API hlo_op *hlo_cos(hlo_builder *builder, hlo_op *x);
/* The hyperbolic cosine. */
HLO_API hlo_op *hlo_cosh(hlo_builder *builder, hlo_op *x);
/* The error function. */
HLO_API hlo_op *hlo_erf(hlo_builder *builder, hlo_op *x);
/* The exponential. */
HLO_API hlo_op *hlo_exp(hlo_builder *builder, hlo_op *x);
/* 2 to the power x. */
HLO_API hlo_op *hlo_exp2(hlo_builder *builder, hlo_op *x);
/* exp(x) - 1, accurate near 0. */
HLO_API hlo_op *hlo_expm1(hlo_builder *builder, hlo_op *x);
/* Rounds down. */
HLO_API hlo_op *hlo_floor(hlo_builder *builder, hlo_op *x);
/* The imaginary part. */
HLO_API hlo_op *hlo_imag(hlo_builder *builder, hlo_op *x);
/* Whether it is neither infinite nor NaN. */
HLO_API hlo_op *hlo_is_finite(hlo_builder *builder, hlo_op *x);
/* The natural logarithm. */
HLO_API hlo_op *hlo_log(hlo_builder *builder, hlo_op *x);
/* log(1 + x), accurate near 0. */
HLO_API hlo_op *hlo_log1p(hlo_builder *builder, hlo_op *x);
/* The logarithm to base 2. */
HLO_API hlo_op *hlo_log2(hlo_builder *builder, hlo_op *x);
/* 1 / (1 + exp(-x)). */
HLO_API hlo_op *hlo_logistic(hlo_builder *builder, hlo_op *x);
/* -x. */
HLO_API hlo_op *hlo_neg(hlo_builder *builder, hlo_op *x);
/* Flips every bit. */
HLO_API hlo_op *hlo_not(hlo_builder *builder, hlo_op *x);
/* Counts set bits. */
HLO_API hlo_op *hlo_population_count(hlo_builder *builder, hlo_op *x);
/* The real part. */
HLO_API hlo_op *hlo_real(hlo_builder *builder, hlo_op *x);
/* Rounds to nearest, with halves away from zero. */
HLO_API hlo_op *hlo_round(hlo_builder *builder, hlo_op *x);
/* Rounds to nearest, with halves to even. */
HLO_API hlo_op *hlo_round_nearest_even(hlo_builder *builder, hlo_op *x);
/* 1 / sqrt(x). */
HLO_API hlo_op *hlo_rsqrt(hlo_builder *builder, hlo_op *x);
/* x / abs(x); zeros and NaNs stay as they are. */
HLO_API hlo_op *hlo_sign(hlo_builder *builder, hlo_op *x);
/* The sine. */
HLO_API hlo_op *hlo_sin(hlo_builder *builder, hlo_op *x);
/* The hyperbolic sine. */
HLO_API hlo_op *hlo_sinh(hlo_builder *builder, hlo_op *x);
/* The square root. */
HLO_API hlo_op *hlo_sqrt(hlo_builder *builder, hlo_op *x);
/* The tangent. */
HLO_API hlo_op *hlo_tan(hlo_builder *builder, hlo_op *x);
/* The hyperbolic tangent. */
HLO_API hlo_op *hlo_tanh(hlo_builder *builder, hlo_op *x);

/* x + y. */
HLO_API hlo_op *hlo_add(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x - y. */
HLO_API hlo_op *hlo_sub(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x * y. */
HLO_API hlo_op *hlo_mul(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* The high half of the integer product. */
HLO_API hlo_op *hlo_mulhi(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x / y. Integers round towards zero, and give all ones when y is 0. */
HLO_API hlo_op *hlo_div(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* The remainder, with the sign of x. */
HLO_API hlo_op *hlo_rem(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x to the power y. */
HLO_API hlo_op *hlo_pow(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* The greater, or NaN if either is. */
HLO_API hlo_op *hlo_max(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* The lesser, or NaN if either is. */
HLO_API hlo_op *hlo_min(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* The angle whose tangent is x / y, as C's atan2(x, y). */
HLO_API hlo_op *hlo_atan2(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x + iy. */
HLO_API hlo_op *hlo_complex(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Bitwise and. */
HLO_API hlo_op *hlo_and(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Bitwise or. */
HLO_API hlo_op *hlo_or(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Bitwise exclusive or. */
HLO_API hlo_op *hlo_xor(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Shifts x left by y bits. */
HLO_API hlo_op *hlo_shift_left(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Shifts x right by y bits, repeating its top bit. */
HLO_API hlo_op *hlo_shift_right_arithmetic(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* Shifts x right by y bits, filling with zeros. */
HLO_API hlo_op *hlo_shift_right_logical(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x == y. */
HLO_API hlo_op *hlo_eq(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x != y. */
HLO_API hlo_op *hlo_ne(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x >= y. */
HLO_API hlo_op *hlo_ge(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x > y. */
HLO_API hlo_op *hlo_gt(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x <= y. */
HLO_API hlo_op *hlo_le(hlo_builder *builder, hlo_op *x, hlo_op *y);
/* x < y. */
HLO_API hlo_op *hlo_lt(hlo_builder *builder, hlo_op *x, hlo_op *y);

typedef int32_t hlo_direction;
enum { HLO_EQ = 0, HLO_NE = 1, HLO_GE = 2, HLO_GT = 3, HLO_LE = 4, HLO_LT = 5 };

/* Any comparison. In `total_order`, -0 is below +0 and NaNs lie beyond the infinities. */
HLO_API hlo_op *hlo_compare(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_direction direction,
                            int32_t total_order);

/* The complex conjugate; a real array itself. */
HLO_API hlo_op *hlo_conj(hlo_builder *builder, hlo_op *x);

/* `on_true` where the predicate holds, and `on_false` elsewhere. */
HLO_API hlo_op *hlo_select(hlo_builder *builder, hlo_op *predicate, hlo_op *on_true,
                           hlo_op *on_false);

/* x * y + z on floats, rounded once. */
HLO_API hlo_op *hlo_fma(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_op *z);

/* min(max(x, low), high). */
HLO_API hlo_op *hlo_clamp(hlo_builder *builder, hlo_op *low, hlo_op *x, hlo_op *high);

/* Converts values. Integers wrap; floats round, and saturate when they become integers. */
HLO_API hlo_op *hlo_convert_element_type(hlo_builder *builder, hlo_op *x, hlo_type type);

/* Reinterprets bits. A narrower type adds a last dimension, and a wider one takes it away. A
 * pred is one bit wide. */
HLO_API hlo_op *hlo_bitcast_convert_type(hlo_builder *builder, hlo_op *x, hlo_type type);

/* Converts floats, rounding up or down as the unsigned integers in `random` decide. */
HLO_API hlo_op *hlo_stochastic_convert_type(hlo_builder *builder, hlo_op *x, hlo_op *random,
                                            hlo_type type);

/* Rounds floats to a narrower format, and keeps their type. */
HLO_API hlo_op *hlo_reduce_precision(hlo_builder *builder, hlo_op *x, int64_t exponent_bits,
                                     int64_t mantissa_bits);

/* Applies a computation of scalars to each element. */
HLO_API hlo_op *hlo_map(hlo_builder *builder, hlo_op *const *operands, size_t count,
                        const hlo_computation *computation);

/* ---- Moving data. dynamic.h has the forms that take sizes at run time. ---- */

/* Repeats x along new leading dimensions. */
HLO_API hlo_op *hlo_broadcast(hlo_builder *builder, hlo_op *x, const int64_t *sizes, size_t count);

/* Repeats x to `sizes`, which has `rank` entries. Its dimension i becomes `dimensions[i]`, and
 * expands if it is a static 1. */
HLO_API hlo_op *hlo_broadcast_in_dim(hlo_builder *builder, hlo_op *x, const int64_t *sizes,
                                     size_t rank, const int64_t *dimensions);

/* An array of a static shape that counts from 0 along one dimension. */
HLO_API hlo_op *hlo_iota(hlo_builder *builder, const hlo_shape *shape, int64_t dimension);

/* The elements, in row-major order, under new sizes or bounds. One of them may be -1, for what is
 * left; where a dynamic dimension splits, that one stays dynamic, or else the first. A run
 * fails if the actual elements do not fill the result. */
HLO_API hlo_op *hlo_reshape(hlo_builder *builder, hlo_op *x, const int64_t *sizes, size_t rank);

/* Merges `count` dimensions, from `first` on, into one. If that is dynamic, its bound is the
 * product of theirs, or 2^31 - 1 if that is less. */
HLO_API hlo_op *hlo_collapse(hlo_builder *builder, hlo_op *x, int64_t first, size_t count);

/* Reshapes to the bounds of `shape`, with an s32 scalar per dimension for its size. A run fails
 * unless those hold just the elements of x. */
HLO_API hlo_op *hlo_dynamic_reshape(hlo_builder *builder, hlo_op *x, hlo_op *const *sizes,
                                    size_t count, const hlo_shape *shape);

/* The result's dimension i is dimension `permutation[i]` of x. */
HLO_API hlo_op *hlo_transpose(hlo_builder *builder, hlo_op *x, const int64_t *permutation,
                              size_t rank);

/* Reverses dimensions, each within its actual size. */
HLO_API hlo_op *hlo_rev(hlo_builder *builder, hlo_op *x, const int64_t *dimensions, size_t count);

/* Takes start:limit:stride in each dimension; `strides` may be NULL. A dynamic dimension gives
 * those of the elements that it has, but a run fails if it lacks the only one. */
HLO_API hlo_op *hlo_slice(hlo_builder *builder, hlo_op *x, const int64_t *starts,
                          const int64_t *limits, const int64_t *strides, size_t rank);

/* Slices one dimension, and leaves the others as they are. */
HLO_API hlo_op *hlo_slice_in_dim(hlo_builder *builder, hlo_op *x, int64_t start, int64_t limit,
                                 int64_t stride, int64_t dimension);

/* A window of fixed sizes at run-time starts, which are moved to keep it inside x. A size that
 * equals a bound above 1 takes the whole dimension, however long. See also hlo_slice_window. */
HLO_API hlo_op *hlo_dynamic_slice(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                                  const int64_t *sizes, size_t rank);

/* x with `update` written at run-time starts, which are moved to keep it inside. A run
 * fails if it is larger than x. See also hlo_update_window. */
HLO_API hlo_op *hlo_dynamic_update_slice(hlo_builder *builder, hlo_op *x, hlo_op *update,
                                         hlo_op *const *starts, size_t rank);

/* Joins arrays along a dimension. */
HLO_API hlo_op *hlo_concat_in_dim(hlo_builder *builder, hlo_op *const *operands, size_t count,
                                  int64_t dimension);

/* Puts the scalar `value` before, after and between elements. Negative `low` and `high` remove
 * elements. A NULL array means zeros. */
HLO_API hlo_op *hlo_pad(hlo_builder *builder, hlo_op *x, hlo_op *value, const int64_t *low,
                        const int64_t *high, const int64_t *interior, size_t rank);

/* Pads the ends of one dimension. */
HLO_API hlo_op *hlo_pad_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *value, int64_t dimension,
                               int64_t low, int64_t high);

/* A dimension's actual size, as s32: a constant if the dimension is static. */
HLO_API hlo_op *hlo_get_dimension_size(hlo_builder *builder, hlo_op *x, int64_t dimension);

/* Gives a dimension an s32 size, and keeps its bound. Growing adds zeros. A negative size counts
 * as 0, and one above the bound is a run-time error. */
HLO_API hlo_op *hlo_set_dimension_size(hlo_builder *builder, hlo_op *x, hlo_op *size,
                                       int64_t dimension);

/* Grows a dimension to its bound with zeros, and makes it static. */
HLO_API hlo_op *hlo_remove_dynamic_dimension(hlo_builder *builder, hlo_op *x, int64_t dimension);

/* How gather and scatter, which mirror each other, read their indices. The comments give the
 * names in XLA's GatherDimensionNumbers and ScatterDimensionNumbers. */
typedef struct hlo_indexing {
  size_t struct_size;
  const int64_t *window_dims; /* offset_dims, update_window_dims */
  size_t window_dim_count;
  const int64_t *collapsed_dims; /* collapsed_slice_dims, inserted_window_dims */
  size_t collapsed_dim_count;
  const int64_t *index_map; /* start_index_map, scatter_dims_to_operand_dims */
  size_t index_map_count;
  const int64_t *operand_batching_dims; /* operand_batching_dims, input_batching_dims */
  const int64_t *index_batching_dims;   /* start_indices_batching_dims, and scatter's like it */
  size_t batching_dim_count;
  int64_t index_vector_dim;
  int32_t indices_are_sorted;
  int32_t unique_indices; /* Scatter only. */
} hlo_indexing;

/* A window of x at each index, with sizes that act as hlo_dynamic_slice's do. See also hlo_take
 * and hlo_gather_windows. */
HLO_API hlo_op *hlo_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                           const hlo_indexing *indexing, const int64_t *slice_sizes, size_t rank);

/* Combines a window of each update into its input at each index, and skips windows that fall
 * outside. A NULL `combiner` overwrites. Several inputs give a tuple. */
HLO_API hlo_op *hlo_scatter(hlo_builder *builder, hlo_op *const *inputs, hlo_op *indices,
                            hlo_op *const *updates, size_t count, const hlo_computation *combiner,
                            const hlo_indexing *indexing);

/* ---- Reductions and windows. Several inputs give a tuple. ---- */

/* Reduces dimensions away, starting from a scalar per input. */
HLO_API hlo_op *hlo_reduce(hlo_builder *builder, hlo_op *const *inputs, hlo_op *const *initial,
                           size_t count, const hlo_computation *reducer, const int64_t *dimensions,
                           size_t dimension_count);

/* Reduces by "add", "multiply", "maximum", "minimum", "and", "or" or "xor", from its identity. */
HLO_API hlo_op *hlo_reduce_by(hlo_builder *builder, hlo_op *x, const char *opcode,
                              const int64_t *dimensions, size_t count);

/* The position of the first greatest element or NaN along a dimension; 0 if it is empty. The type
 * must hold every position within the bound. */
HLO_API hlo_op *hlo_arg_max(hlo_builder *builder, hlo_op *x, hlo_type index_type,
                            int64_t dimension);

/* The same for the first least element or NaN. */
HLO_API hlo_op *hlo_arg_min(hlo_builder *builder, hlo_op *x, hlo_type index_type,
                            int64_t dimension);

/* Running sums along a dimension, from its start, or from its actual end if `reverse`. They have
 * x's type, but those of a pred are counts, as s32. */
HLO_API hlo_op *hlo_cumsum(hlo_builder *builder, hlo_op *x, int64_t dimension, int32_t reverse);

/* A sliding window. Each array has `rank` entries, or is NULL for no padding and otherwise 1s. */
typedef struct hlo_window {
  size_t struct_size;
  size_t rank;
  const int64_t *sizes; /* A convolution takes these from its kernel. */
  const int64_t *strides;
  const int64_t *padding_low;
  const int64_t *padding_high;
  const int64_t *base_dilations;
  const int64_t *window_dilations;
  const int32_t *reversals; /* Convolution only. */
  /* Replaces the padding with TensorFlow's SAME: an actual size n gives ceil(n / stride). */
  int32_t same_padding;
} hlo_window;

/* Reduces each window. */
HLO_API hlo_op *hlo_reduce_window(hlo_builder *builder, hlo_op *const *inputs,
                                  hlo_op *const *initial, size_t count,
                                  const hlo_computation *reducer, const hlo_window *window);

/* Selects an element of x in each window, and scatters that window's `source` to its place: the
 * gradient of pooling. Padding is never selected. */
HLO_API hlo_op *hlo_select_and_scatter(hlo_builder *builder, hlo_op *x,
                                       const hlo_computation *select, const hlo_window *window,
                                       hlo_op *source, hlo_op *initial,
                                       const hlo_computation *scatter);

/* Sorts operands together along a dimension. The comparator takes two scalars of each. */
HLO_API hlo_op *hlo_sort(hlo_builder *builder, hlo_op *const *operands, size_t count,
                         const hlo_computation *comparator, int64_t dimension, int32_t is_stable);

/* The tuple of the k largest or smallest values along the last dimension, and their positions.
 * Zeros follow the elements of a dimension that has fewer. */
HLO_API hlo_op *hlo_top_k(hlo_builder *builder, hlo_op *x, int64_t k, int32_t largest);

/* Runs `body` on each slice along a dimension. The last `carry_count` operands are carried from
 * step to step. The body and the op both give their outputs, and then the carried values. */
HLO_API hlo_op *hlo_scan(hlo_builder *builder, hlo_op *const *operands, size_t count,
                         size_t carry_count, const hlo_computation *body, int64_t dimension,
                         int32_t reverse);

/* ---- Linear algebra ---- */

/* Contracts the last dimension of `lhs` with the first of `rhs`: vector and matrix products. */
HLO_API hlo_op *hlo_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs);

typedef struct hlo_dot_options {
  size_t struct_size;
  const int64_t *lhs_contracting;
  const int64_t *rhs_contracting;
  size_t contracting_count;
  const int64_t *lhs_batch;
  const int64_t *rhs_batch;
  size_t batch_count;
  hlo_type result_type; /* The default is the operands'. */
} hlo_dot_options;

/* The result has the batch dimensions, then the others of `lhs`, then the others of `rhs`. */
HLO_API hlo_op *hlo_dot_general(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs,
                                const hlo_dot_options *options);

/* A dot in which a dimension of `lhs` falls into groups. `rhs_group_dimension` is -1 for none. */
HLO_API hlo_op *hlo_ragged_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs, hlo_op *group_sizes,
                               const hlo_dot_options *options, int64_t lhs_ragged_dimension,
                               int64_t rhs_group_dimension);

/* A dot of operands that are first multiplied, block by block, by their scales. */
HLO_API hlo_op *hlo_scaled_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs, hlo_op *lhs_scale,
                               hlo_op *rhs_scale, const hlo_dot_options *options);

/* Each array lists an operand's dimensions by role. NULL means 0, 1, 2...: NCHW and OIHW. */
typedef struct hlo_conv_options {
  size_t struct_size;
  const int64_t *input_dims;  /* Batch, feature, then the spatial ones: {0, 3, 1, 2} for NHWC. */
  const int64_t *kernel_dims; /* Output feature, input feature, spatial: {3, 2, 0, 1} for HWIO. */
  const int64_t *output_dims; /* Batch, feature, spatial. */
  int64_t feature_group_count;
  int64_t batch_group_count;
  hlo_type result_type; /* The default is the operands'. */
} hlo_conv_options;

/* A convolution. The window covers the spatial dimensions, and may be NULL. */
HLO_API hlo_op *hlo_conv(hlo_builder *builder, hlo_op *input, hlo_op *kernel,
                         const hlo_window *window, const hlo_conv_options *options);

typedef int32_t hlo_fft_type;
enum { HLO_FFT = 0, HLO_IFFT = 1, HLO_RFFT = 2, HLO_IRFFT = 3 };

/* A Fourier transform of the last `count` dimensions. */
HLO_API hlo_op *hlo_fft(hlo_builder *builder, hlo_op *x, hlo_fft_type type, const int64_t *lengths,
                        size_t count);

/* The lower or upper Cholesky factor of each matrix. */
HLO_API hlo_op *hlo_cholesky(hlo_builder *builder, hlo_op *a, int32_t lower);

typedef int32_t hlo_transposition;
enum { HLO_NO_TRANSPOSE = 1, HLO_TRANSPOSE = 2, HLO_ADJOINT = 3 };

/* Solves a x = b if `left_side`, and else x a = b, for a triangular `a`. */
HLO_API hlo_op *hlo_triangular_solve(hlo_builder *builder, hlo_op *a, hlo_op *b, int32_t left_side,
                                     int32_t lower, int32_t unit_diagonal,
                                     hlo_transposition transpose_a);

/* Normalizes x by a given mean and variance per feature. */
HLO_API hlo_op *hlo_batch_norm_inference(hlo_builder *builder, hlo_op *x, hlo_op *scale,
                                         hlo_op *offset, hlo_op *mean, hlo_op *variance,
                                         double epsilon, int64_t feature_dimension);

/* The tuple of x normalized, its mean and its variance. */
HLO_API hlo_op *hlo_batch_norm_training(hlo_builder *builder, hlo_op *x, hlo_op *scale,
                                        hlo_op *offset, double epsilon, int64_t feature_dimension);

/* The tuple of the gradients of x, the scale and the offset. */
HLO_API hlo_op *hlo_batch_norm_grad(hlo_builder *builder, hlo_op *x, hlo_op *scale, hlo_op *mean,
                                    hlo_op *variance, hlo_op *gradient, double epsilon,
                                    int64_t feature_dimension);

/* ---- Tuples and control flow. dynamic.h has forms whose shapes need not agree. ---- */

/* A tuple. */
HLO_API hlo_op *hlo_tuple(hlo_builder *builder, hlo_op *const *elements, size_t count);

/* An element of a tuple. */
HLO_API hlo_op *hlo_get_tuple_element(hlo_builder *builder, hlo_op *tuple, int64_t index);

/* Calls a computation. An operand may have any bounds that can fit its parameter. */
HLO_API hlo_op *hlo_call(hlo_builder *builder, const hlo_computation *computation,
                         hlo_op *const *operands, size_t count);

/* Runs one of two computations on its operand. */
HLO_API hlo_op *hlo_conditional(hlo_builder *builder, hlo_op *predicate, hlo_op *true_operand,
                                const hlo_computation *on_true, hlo_op *false_operand,
                                const hlo_computation *on_false);

/* Runs the branch that an s32 index names, or the last if it is out of range. */
HLO_API hlo_op *hlo_switch(hlo_builder *builder, hlo_op *index,
                           const hlo_computation *const *branches, hlo_op *const *operands,
                           size_t count);

/* Applies `body` to a value for as long as `condition` holds of it. */
HLO_API hlo_op *hlo_while(hlo_builder *builder, const hlo_computation *condition,
                          const hlo_computation *body, hlo_op *initial);

/* x, as a copy op. */
HLO_API hlo_op *hlo_copy(hlo_builder *builder, hlo_op *x);

/* x, as a domain op. */
HLO_API hlo_op *hlo_domain(hlo_builder *builder, hlo_op *x);

/* x, across which XLA moves no work. */
HLO_API hlo_op *hlo_optimization_barrier(hlo_builder *builder, hlo_op *x);

typedef struct hlo_custom_call_options {
  size_t struct_size;
  const char *config; /* backend_config */
  size_t config_size;
  const hlo_computation *const *computations;
  size_t computation_count;
  const hlo_literal *literal;
  int32_t has_side_effect;
} hlo_custom_call_options;

/* Calls a built-in target, or one in the hlo_registry that the module is compiled with. */
HLO_API hlo_op *hlo_custom_call(hlo_builder *builder, const char *target, hlo_op *const *operands,
                                size_t count, const hlo_shape *shape,
                                const hlo_custom_call_options *options);

/* ---- Random numbers and other effects ---- */

/* Uniform in [low, high), in a static shape, from the run's seed. */
HLO_API hlo_op *hlo_rng_uniform(hlo_builder *builder, hlo_op *low, hlo_op *high,
                                const hlo_shape *shape);

/* Normally distributed, in a static shape, from the run's seed. */
HLO_API hlo_op *hlo_rng_normal(hlo_builder *builder, hlo_op *mean, hlo_op *deviation,
                               const hlo_shape *shape);

typedef int32_t hlo_rng_algorithm;
enum { HLO_RNG_DEFAULT = 0, HLO_RNG_THREE_FRY = 1, HLO_RNG_PHILOX = 2 };

/* The tuple of the next state and random bits in a static shape. */
HLO_API hlo_op *hlo_rng_bit_generator(hlo_builder *builder, hlo_rng_algorithm algorithm,
                                      hlo_op *state, const hlo_shape *shape);

/* A token that comes after the given ones; with none, a new token. */
HLO_API hlo_op *hlo_after_all(hlo_builder *builder, hlo_op *const *tokens, size_t count);

/* x, once the token is ready. */
HLO_API hlo_op *hlo_add_dependency(hlo_builder *builder, hlo_op *x, hlo_op *token);

/* The tuple of a value from the run's `infeed` callback and a token. */
HLO_API hlo_op *hlo_infeed(hlo_builder *builder, hlo_op *token, const hlo_shape *shape);

/* Gives x to the run's `outfeed` callback, and returns a token. */
HLO_API hlo_op *hlo_outfeed(hlo_builder *builder, hlo_op *x, hlo_op *token);

/* A send and its send-done. Returns a token. */
HLO_API hlo_op *hlo_send(hlo_builder *builder, hlo_op *x, hlo_op *token, int64_t channel,
                         int32_t to_host);

/* A recv and its recv-done. Returns the tuple of the value and a token. */
HLO_API hlo_op *hlo_recv(hlo_builder *builder, hlo_op *token, const hlo_shape *shape,
                         int64_t channel, int32_t from_host);

/* ---- Collectives. dynhlo runs them in groups of one; XLA runs the others. ---- */

/* The devices that take part. NULL means one group of all. */
typedef struct hlo_replica_groups {
  size_t struct_size;
  const int64_t *ids; /* `group_count` rows of `group_size`. */
  size_t group_count;
  size_t group_size; /* With no rows, the number of devices; the default is 1. */
  int64_t channel;
  int32_t use_global_device_ids;
} hlo_replica_groups;

/* This replica's number, as u32. */
HLO_API hlo_op *hlo_replica_id(hlo_builder *builder);

/* This partition's number, as u32. */
HLO_API hlo_op *hlo_partition_id(hlo_builder *builder);

/* Joins the group's arrays along a dimension. */
HLO_API hlo_op *hlo_all_gather(hlo_builder *builder, hlo_op *x, int64_t dimension,
                               const hlo_replica_groups *groups);

/* Reduces the group's arrays, for all of them. */
HLO_API hlo_op *hlo_all_reduce(hlo_builder *builder, hlo_op *x, const hlo_computation *reducer,
                               const hlo_replica_groups *groups);

/* Reduces the group's arrays, for its first member. The XLA in jaxlib 0.9 predates this op. */
HLO_API hlo_op *hlo_collective_reduce(hlo_builder *builder, hlo_op *x,
                                      const hlo_computation *reducer,
                                      const hlo_replica_groups *groups);

/* Reduces the group's arrays, and shares the result out along a dimension. */
HLO_API hlo_op *hlo_reduce_scatter(hlo_builder *builder, hlo_op *x, const hlo_computation *reducer,
                                   int64_t dimension, const hlo_replica_groups *groups);

/* Splits x along a dimension, and swaps the parts within the group. */
HLO_API hlo_op *hlo_all_to_all(hlo_builder *builder, hlo_op *x, int64_t dimension,
                               const hlo_replica_groups *groups);

/* Swaps runs of rows within the group, from `input` into `output`. */
HLO_API hlo_op *hlo_ragged_all_to_all(hlo_builder *builder, hlo_op *input, hlo_op *output,
                                      hlo_op *input_offsets, hlo_op *send_sizes,
                                      hlo_op *output_offsets, hlo_op *receive_sizes,
                                      const hlo_replica_groups *groups);

/* The array of the group's first member. */
HLO_API hlo_op *hlo_collective_broadcast(hlo_builder *builder, hlo_op *x,
                                         const hlo_replica_groups *groups);

/* Sends x from source to target. `pairs` has them as groups of two. */
HLO_API hlo_op *hlo_collective_permute(hlo_builder *builder, hlo_op *x,
                                       const hlo_replica_groups *pairs);

#ifdef __cplusplus
}
#endif
#endif
