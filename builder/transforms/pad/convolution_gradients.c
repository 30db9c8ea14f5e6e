/* TensorFlow's gradients of a convolution, whose low padding follows the actual sizes. The input is
 * moved by that much, so that the convolution itself needs none. */
#include "builder/transforms/pad/padding.h"

static hlo_op *with_constant(padder *p, opcode code, hlo_op *x, int64_t constant) {
  return scalar_op(p, code, x, hlo_constant_int(p->b, HLO_S64, constant));
}

static hlo_op *wide_size_along(padder *p, const padded *x, int64_t dimension) {
  return scalar_as(p, size_along(p, x, dimension), HLO_S64);
}

static hlo_op *dilated_size(padder *p, hlo_op *size, int64_t dilation) {
  hlo_op *gaps = with_constant(p, OP_MAXIMUM, with_constant(p, OP_ADD, size, -1), 0);
  return scalar_op(p, OP_ADD, size, with_constant(p, OP_MULTIPLY, gaps, dilation - 1));
}

/* Half of the padding, if any, that `count` windows of `reach` need on `size` elements. */
static hlo_op *half_padding(padder *p, hlo_op *count, int64_t stride, hlo_op *reach, hlo_op *size) {
  hlo_op *last = with_constant(p, OP_MULTIPLY, with_constant(p, OP_ADD, count, -1), stride);
  hlo_op *total = scalar_op(p, OP_SUBTRACT, scalar_op(p, OP_ADD, last, reach), size);
  return with_constant(p, OP_DIVIDE, with_constant(p, OP_MAXIMUM, total, 0), 2);
}

static hlo_op *low_padding(padder *p, const hlo_op *op, const window_dimension *along, hlo_op *size,
                           hlo_op *taps, hlo_op *count) {
  bool is_same = op->custom.padding_type == PADDING_SAME;
  hlo_op *reach = dilated_size(p, taps, along->window_dilation);
  if (op_target(op) == TARGET_CONVOLUTION_KERNEL_GRAD)
    return is_same ? half_padding(p, count, along->stride, reach,
                                  dilated_size(p, size, along->base_dilation))
                   : zero_of(p, HLO_S64);
  hlo_op *low = with_constant(p, OP_ADD, reach, -1);
  if (!is_same) return low;
  int64_t stride = along->base_dilation;
  hlo_op *windows =
      with_constant(p, OP_DIVIDE, with_constant(p, OP_ADD, count, stride - 1), stride);
  return scalar_op(p, OP_SUBTRACT, low, half_padding(p, windows, stride, reach, count));
}

static padded *with_data(const padded *x, hlo_op *data, int64_t full_dimension) {
  padded changed = *x;
  changed.sizes[full_dimension] = NULL;
  return padded_new(data, changed.sizes, x->dirty);
}

padded_list pad_convolution_gradient(padder *p, const hlo_op *op, padded_list inputs) {
  const convolution_labels *labels = op->labels;
  padded *input = inputs.at[inputs.count - 2], *kernel = inputs.at[inputs.count - 1];
  hlo_op plain = static_prototype(p, op), *counts[MAX_RANK] = {0};
  window_dimension *along = arena_copy(scratch(), op->window.at, op->window.count, sizeof *along);
  plain.opcode = OP_CONVOLUTION;
  plain.window.at = along;
  for (size_t i = 0; i < op->window.count; i++, along++) {
    int64_t from = labels->input_spatial.at[i], to = labels->output_spatial.at[i];
    int64_t tap = labels->kernel_spatial.at[i], most = op->shape->dims[to];
    if (inputs.count > 2)
      counts[to] =
          checked_as_size(p, op, hlo_size_at(p->b, zeroed(p, inputs.at[0], 1), from), to, most);
    hlo_op *count = scalar_as(p, counts[to] ? counts[to] : s32_constant(p->b, most), HLO_S64);
    hlo_op *start = scalar_op(p, OP_SUBTRACT, zero_of(p, HLO_S64),
                              low_padding(p, op, along, wide_size_along(p, input, from),
                                          wide_size_along(p, kernel, tap), count));

    pad_dimension gaps[MAX_RANK] = {0};
    gaps[from].interior = along->base_dilation - 1;
    hlo_op *moved = pad_with_zeros(p->sk, zeroed(p, input, only_dimension(from)), gaps);
    int64_t reach = dilated(along->size, along->window_dilation);
    int64_t length = most ? (most - 1) * along->stride + reach : 0;
    int_range range = scalar_range(p, start);
    range = (int_range){greater(range.lower, -length - reach), lesser(range.upper, 1)};
    input = with_data(input, window_of(p, moved, from, scalar_as(p, start, HLO_S32), range, length),
                      from);
    hlo_op *taps = along->reversal ? reversed(p, kernel, only_dimension(tap))
                                   : zeroed(p, kernel, only_dimension(tap));
    kernel = with_data(kernel, taps, tap);
    *along = (window_dimension){.size = along->size,
                                .stride = along->stride,
                                .window_dilation = along->window_dilation,
                                .base_dilation = 1};
  }
  const hlo_op *stand_in = builder_add_on(p->b, &plain, OPS(input->data, kernel->data));
  padded_list results = pad_array_op(p, stand_in, (padded *[]){input, kernel});
  for (int d = 0; d < op->shape->rank; d++)
    if (counts[d]) results.at[0] = resized(p, results.at[0], d, counts[d]);
  return results;
}
