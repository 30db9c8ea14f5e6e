#include "interp/fast/kernels/families.h"
#include "interp/reference/reference.h"

const array_kernel *kernel_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  for (size_t i = 0; i < op->callee_count; i++)
    if (op->callees[i]->has_side_effect) return NULL;
  switch (op->opcode) {
  case OP_CHOLESKY: return prepare_cholesky_kernel(memory, isa, op);
  case OP_CONVOLUTION: return prepare_convolution_kernel(memory, isa, op);
  case OP_CUSTOM_CALL:
    if (target_is(op_target(op), LAPACK)) return prepare_lapack_kernel(memory, isa, op);
    return op_target(op) == TARGET_TOP_K ? prepare_topk_kernel(memory, isa, op) : NULL;
  case OP_DOT: return prepare_dot_kernel(memory, isa, op);
  case OP_FFT: return prepare_fft_kernel(memory, isa, op);
  case OP_GATHER: return prepare_gather_kernel(memory, isa, op);
  case OP_RAGGED_DOT: return prepare_ragged_dot_kernel(memory, isa, op);
  case OP_REDUCE: return prepare_argmax_kernel(memory, isa, op);
  case OP_REDUCE_WINDOW: return prepare_reduce_window_kernel(memory, isa, op);
  case OP_SCATTER: return prepare_scatter_kernel(memory, isa, op);
  case OP_SELECT_AND_SCATTER: return prepare_select_and_scatter_kernel(memory, isa, op);
  case OP_SORT: return prepare_sort_kernel(memory, isa, op);
  case OP_TOPK: return prepare_topk_kernel(memory, isa, op);
  case OP_TRIANGULAR_SOLVE: return prepare_solve_kernel(memory, isa, op);
  default: return NULL;
  }
}

void kernel_ask_reference(const hlo_op *op, const kernel_context *context,
                          const kernel_call *call) {
  arena_mark mark = arena_position(scratch());
  hlo_literal **operands = NEW_ARRAY(scratch(), hlo_literal *, op->operand_count);
  array_view dense;
  for (size_t i = 0; i < op->operand_count; i++) {
    const array_view *view = &call->operands[i];
    hlo_shape shape = shape_array(view->type, view->dims, (size_t)view->rank);
    operands[i] = literal_new(&shape);
    view_set_dense(&dense, operands[i]->data, view->type, view->dims, view->rank);
    if (view->data)
      kernel_copy(context, &dense, view);
    else
      tile_iota(dense.data, dense.type, 0, view_element_count(view),
                dense.strides[op->dimensions.at[0]], dense.dims[op->dimensions.at[0]]);
  }
  hlo_literal *value = reference_evaluate(context->run, op, operands);
  bool is_tuple = shape_is_tuple(&value->shape);
  for (size_t i = 0; i < (is_tuple ? value->shape.count : 1); i++) {
    view_assign(&dense, &call->results[i]);
    dense.data = (is_tuple ? value->elements[i] : value)->data;
    kernel_copy(context, &call->results[i], &dense);
  }
  arena_rewind(scratch(), mark);
}

const tile_kernel *convert_unless_equal(arena *memory, const kernel_isa *isa, hlo_type from,
                                        hlo_type to) {
  return from == to ? NULL : tile_prepare_convert(memory, isa, from, to);
}

bool window_is_modest(window attributes) {
  enum { LARGEST_STEP = 1 << 20 };
  for (size_t d = 0; d < attributes.count; d++) {
    const window_dimension *along = &attributes.at[d];
    if (greater(along->stride, greater(along->window_dilation, along->base_dilation)) >
            LARGEST_STEP ||
        greater(along->size, greater(along->padding_low, along->padding_high)) > INT32_MAX ||
        lesser(along->padding_low, along->padding_high) < -INT32_MAX)
      return false;
  }
  return true;
}
