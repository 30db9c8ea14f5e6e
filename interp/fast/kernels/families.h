/* kernel_prepare for each family of ops. */
#ifndef INTERP_FAST_KERNELS_FAMILIES_H
#define INTERP_FAST_KERNELS_FAMILIES_H

#include "interp/fast/kernels/isa.h"

typedef const array_kernel *kernel_family(arena *memory, const kernel_isa *isa, const hlo_op *op);

kernel_family prepare_dot_kernel, prepare_convolution_kernel;

#endif
