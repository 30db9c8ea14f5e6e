/* Which ops the fast engine computes itself. The kernels are asked where they can answer. */
#include "tests/support/kernel_coverage.h"

#include "interp/fast/fast.h"
#include "interp/fast/kernels/kernels.h"

static hlo_type result_type(opcode code, hlo_type type) {
  switch (code) {
  case OP_COMPARE:
  case OP_IS_FINITE: return HLO_PRED;
  case OP_ABS:
  case OP_IMAG:
  case OP_REAL: return type_real_of(type);
  case OP_COMPLEX: return type_complex_of(type);
  case OP_CONVERT: return HLO_F32;
  default: return type;
  }
}

/* Asks about the op on scalars. */
static bool kernel_exists(const kernel_isa *isa, opcode code, hlo_type type) {
  hlo_shape from = shape_scalar(type), to = shape_scalar(result_type(code, type));
  hlo_op operand = op_blank(OP_PARAMETER), op = op_blank(code);
  operand.shape = &from;
  op.shape = &to;
  op.operands = (hlo_op *[]){&operand, &operand, &operand};
  op.operand_count = (size_t)op_table[code].arity;
  if (code == OP_DOT) return kernel_prepare(scratch(), isa, &op);
  return tile_is_vectorized(tile_prepare(scratch(), isa, &op, 0));
}

bool fast_has_kernel(opcode code, hlo_type type) {
  const kernel_isa *isa = isa_choose("portable");
  int kinds = op_table[code].kinds;
  if (kinds && code != OP_SELECT && code != OP_CONDITIONAL && !type_is(type, kinds)) return false;
  if (op_table[code].flags & IDENTITY) return true;
  switch (code) {
  case OP_AFTER_ALL:
  case OP_BITCAST:
  case OP_BROADCAST:
  case OP_CALL:
  case OP_CONCATENATE:
  case OP_CONDITIONAL:
  case OP_CONSTANT:
  case OP_DYNAMIC_RESHAPE:
  case OP_DYNAMIC_SLICE:
  case OP_DYNAMIC_UPDATE_SLICE:
  case OP_FUSION:
  case OP_GATHER:
  case OP_GET_DIMENSION_SIZE:
  case OP_GET_TUPLE_ELEMENT:
  case OP_IOTA:
  case OP_PAD:
  case OP_PARAMETER:
  case OP_RESHAPE:
  case OP_REVERSE:
  case OP_SCATTER:
  case OP_SET_DIMENSION_SIZE:
  case OP_SLICE:
  case OP_TOPK:
  case OP_TRANSPOSE:
  case OP_TUPLE:
  case OP_WHILE: return true;
  case OP_BITCAST_CONVERT: return type_is(type, KINDS_REAL) && type_table[type].bits >= 8;
  case OP_SORT: return type_is(type, KINDS_REAL);
  case OP_FFT: return type_real_of(type) == HLO_F32 || type_real_of(type) == HLO_F64;
  case OP_SELECT_AND_SCATTER: return type_is(type, KIND_FLOAT) && type_table[type].bits >= 16;
  case OP_REDUCE:
  case OP_REDUCE_WINDOW:
    return type == HLO_F16 || type == HLO_BF16 || tile_reducer_for(isa, OP_MAXIMUM, type);
  case OP_CHOLESKY:
  case OP_TRIANGULAR_SOLVE: return type == HLO_F32 || type == HLO_F64;
  case OP_RAGGED_DOT: return kernel_exists(isa, OP_DOT, type);
  case OP_CONVOLUTION: return type_is(type, KINDS_REAL) && kernel_exists(isa, OP_DOT, type);
  case OP_DOT: return kernel_exists(isa, code, type);
  default:
    return op_table[code].flags & ELEMENTWISE && code != OP_MAP && kernel_exists(isa, code, type);
  }
}
