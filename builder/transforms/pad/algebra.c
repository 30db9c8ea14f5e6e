/* Products, which pass over zeros, and factorizations, which pass over the identity. */
#include "builder/transforms/pad/padding.h"

hlo_op *pad_dot(pad_site *site) {
  const dot_attributes *dot = &site->op->dot;
  bool is_ragged = site->op->opcode == OP_RAGGED_DOT;
  uint32_t summed[] = {dimension_set(dot->lhs_contracting),
                       dimension_set(dot->rhs_contracting) |
                           (is_ragged ? dimension_set(dot->rhs_group) : 0),
                       UINT32_MAX};
  op_vector operands = op_vector_new(site->op->operand_count);
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = zeroed(site->p, fitted_input(site, i), summed[i]);
  return add_static(site, operands);
}

hlo_op *pad_convolution(pad_site *site) {
  padder *p = site->p;
  const convolution_labels *labels = site->op->labels;
  padded *input = fitted_input(site, 0), *kernel = fitted_input(site, 1);
  hlo_op op = static_prototype(p, site->op);
  window_dimension *along = arena_copy(scratch(), op.window.at, op.window.count, sizeof *along);
  op.window.at = along;
  uint32_t reached = only_dimension(labels->input_feature), turned = 0;
  for (size_t i = 0; i < op.window.count; i++) {
    bool is_short = kernel->sizes[labels->kernel_spatial.at[i]];
    if (is_short || along[i].padding_high > 0)
      reached |= only_dimension(labels->input_spatial.at[i]);
    if (!is_short || !along[i].reversal) continue;
    turned |= only_dimension(labels->kernel_spatial.at[i]);
    along[i].reversal = 0;
  }
  zeroed(p, kernel, ~only_dimension(labels->kernel_output_feature));
  hlo_op *taps = turned ? reversed(p, kernel, turned) : kernel->data;
  return builder_add_on(p->b, &op, OPS(zeroed(p, input, reached), taps));
}

hlo_op *with_diagonal(padder *p, padded *matrices, hlo_op *value) {
  const hlo_shape *shape = matrices->data->shape;
  int rows = shape->rank - 2;
  hlo_op *present = presence(p, matrices, UINT32_C(3) << rows);
  if (!present) return matrices->data;
  hlo_op *is_diagonal = hlo_eq(p->b, positions_along(p, shape, HLO_S32, rows),
                               positions_along(p, shape, HLO_S32, rows + 1));
  value = broadcast_at_bounds(p->b, value, shape,
                              dimensions_in(first_dimensions(value->shape->rank)).at);
  return hlo_select(p->b, present, matrices->data,
                    hlo_select(p->b, is_diagonal, value, zero_of(p, shape->type)));
}

hlo_op *pad_triangular(pad_site *site) {
  padder *p = site->p;
  op_vector operands = op_vector_new(site->op->operand_count);
  padded *matrices = fitted_input(site, 0);
  const hlo_shape *shape = matrices->data->shape;
  operands.at[0] = with_diagonal(p, matrices, hlo_constant_int(p->b, shape->type, 1));
  if (operands.count > 1)
    operands.at[1] = zeroed(p, fitted_input(site, 1),
                            only_dimension(shape->rank - 1 - site->op->triangular.left_side));
  return add_static(site, operands);
}
