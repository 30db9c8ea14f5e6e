/* The blocked matrix product, to which dots and convolutions come down. */
#ifndef INTERP_FAST_KERNELS_PRODUCT_H
#define INTERP_FAST_KERNELS_PRODUCT_H

#include "interp/fast/kernels/weights.h"

/* The type that an op's sums are made in, and the converts to and from it; NULL where the types
 * agree. */
typedef struct product_domain {
  const product_kernels *kernels;
  const tile_kernel *to_left, *to_right, *to_result;
} product_domain;

/* NULL for a type that sums are not made in. */
const product_kernels *product_kernels_for(const kernel_isa *isa, hlo_type type);

/* False if the types have no kernels. */
bool product_domain_of(arena *memory, const kernel_isa *isa, hlo_type left, hlo_type right,
                       hlo_type result, product_domain *domain);
bool product_domain_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op,
                            product_domain *domain);

/* Where to put the sums: the call's result, or a temporary if they must be converted. */
void *product_domain_sums(const product_domain *domain, const kernel_context *context,
                          const kernel_call *call);

/* Converts the sums to the call's result where needed, and runs its epilogue over all of it. */
void product_domain_finish(const product_domain *domain, const kernel_context *context,
                           const kernel_call *call, const void *sums);

/* A batch of products, none of them empty. The left side is read in place: its element (b, r, k) is
 * at left.data + the offsets of b in `left`, r in `rows` and k / depth in `segments`, + k % depth.
 */
typedef struct product {
  const product_kernels *kernels;
  array_view left, rows, segments;
  int64_t depth;
  array_view right; /* Its batch. */
  int64_t columns, right_depth_stride, right_column_stride;
  const void *packed;     /* Or NULL: the right side as product_pack leaves it. */
  const weights *weights; /* Or NULL: the right side, in place of `right` and its strides. */
  const weight_codec *left_codec; /* Or NULL: that of a narrow left side, of one segment. */
  void *out;
  int64_t out_batch_stride, out_row_stride;
  const kernel_call *call; /* Or NULL: whose epilogue to run on `out`. */
} product;

void product_run(const kernel_context *context, const product *problem);

/* Reads only `kernels` and the right side, whose depth is `depth`. */
void product_pack(const kernel_context *context, const product *problem, void *packed);

/* Up to this depth, a product of weights adds up stretches of product_stretch in order, and takes
 * the terms of each in order. */
enum { PLAIN_DEPTH = 8192 };
int64_t product_stretch(int64_t depth);

/* How many of the rows that are left the next strip takes. Strips of one or two rows wait on their
 * few sums, so the last two are evened out. */
static inline int64_t product_strip_rows(int64_t left) {
  return left > PRODUCT_ROWS + 3 ? PRODUCT_ROWS : left > PRODUCT_ROWS ? (left + 1) / 2 : left;
}

/* About how many additions a number of multiply-adds costs. */
static inline int64_t product_cost(const product_kernels *kernels, int64_t multiply_adds) {
  return 1 + multiply_adds / (kernels->type == HLO_F32 ? 5 : 2);
}

#endif
