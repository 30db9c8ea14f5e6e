#include "interp/fast/kernels/families.h"

const array_kernel *kernel_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  switch (op->opcode) {
  case OP_DOT: return prepare_dot_kernel(memory, isa, op);
  case OP_CONVOLUTION: return prepare_convolution_kernel(memory, isa, op);
  default: return NULL;
  }
}
