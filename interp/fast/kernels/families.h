/* kernel_prepare for each family of ops. */
#ifndef INTERP_FAST_KERNELS_FAMILIES_H
#define INTERP_FAST_KERNELS_FAMILIES_H

#include "interp/fast/kernels/isa.h"

typedef const array_kernel *kernel_family(arena *memory, const kernel_isa *isa, const hlo_op *op);

kernel_family prepare_dot_kernel, prepare_convolution_kernel, prepare_reduce_window_kernel,
    prepare_select_and_scatter_kernel, prepare_argmax_kernel, prepare_sort_kernel,
    prepare_topk_kernel, prepare_gather_kernel, prepare_scatter_kernel, prepare_fft_kernel,
    prepare_ragged_dot_kernel, prepare_cholesky_kernel, prepare_lu_kernel, prepare_solve_kernel,
    prepare_lapack_kernel;

/* Has the reference compute a call whose values turn out not to suit its kernel. */
void kernel_ask_reference(const hlo_op *op, const kernel_context *context, const kernel_call *call);

/* NULL if the types are equal. */
const tile_kernel *convert_unless_equal(arena *memory, const kernel_isa *isa, hlo_type from,
                                        hlo_type to);

/* f32 for f16 and bf16; otherwise the type itself. */
static inline hlo_type type_widened(hlo_type type) {
  return type == HLO_F16 || type == HLO_BF16 ? HLO_F32 : type;
}

/* Whether every size, stride, dilation and padding is small enough to multiply by a stride. */
bool window_is_modest(window attributes);

#endif
