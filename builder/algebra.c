/* Products, Fourier transforms, matrix routines and batch normalization. */
#include "builder/parts.h"

static hlo_op *product(hlo_builder *builder, hlo_op *op, const hlo_dot_options *given_options,
                       hlo_op *const *operands, size_t count) {
  hlo_dot_options options;
  options_read(&options, sizeof options, given_options);
  op->dot.lhs_batch = checked_list(options.lhs_batch, options.batch_count);
  op->dot.rhs_batch = checked_list(options.rhs_batch, options.batch_count);
  op->dot.lhs_contracting = checked_list(options.lhs_contracting, options.contracting_count);
  op->dot.rhs_contracting = checked_list(options.rhs_contracting, options.contracting_count);
  hlo_shape typed = shape_scalar(options.result_type);
  op->shape = options.result_type ? &typed : NULL;
  return add_matched(builder, op, operands, count);
}

hlo_op *hlo_dot_general(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs,
                        const hlo_dot_options *options) {
  hlo_op op = op_blank(OP_DOT);
  RETURN_OP(builder, product(builder, &op, options, OPS(lhs, rhs)));
}

static hlo_op *plain_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs) {
  int64_t last = checked_dimension(builder, lhs, 0)->rank - 1, first = 0;
  hlo_dot_options options = {.struct_size = sizeof options,
                             .lhs_contracting = &last,
                             .rhs_contracting = &first,
                             .contracting_count = 1};
  return hlo_dot_general(builder, lhs, rhs, &options);
}

hlo_op *hlo_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs) {
  RETURN_OP(builder, plain_dot(builder, lhs, rhs));
}

hlo_op *hlo_ragged_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs, hlo_op *group_sizes,
                       const hlo_dot_options *options, int64_t lhs_ragged_dimension,
                       int64_t rhs_group_dimension) {
  hlo_op op = op_blank(OP_RAGGED_DOT);
  op.dot.lhs_ragged = INTS(lhs_ragged_dimension);
  op.dot.rhs_group = (int_list){&rhs_group_dimension, rhs_group_dimension != -1};
  RETURN_OP(builder, product(builder, &op, options, OPS(lhs, rhs, group_sizes)));
}

hlo_op *hlo_scaled_dot(hlo_builder *builder, hlo_op *lhs, hlo_op *rhs, hlo_op *lhs_scale,
                       hlo_op *rhs_scale, const hlo_dot_options *options) {
  hlo_op op = op_blank(OP_SCALED_DOT);
  RETURN_OP(builder, product(builder, &op, options, OPS(lhs, rhs, lhs_scale, rhs_scale)));
}

static hlo_op *fourier_transform(hlo_builder *builder, hlo_op *x, hlo_fft_type type,
                                 int_list lengths) {
  hlo_op op = op_blank(OP_FFT);
  op.fft.type = type;
  op.fft.length = lengths;
  return add_matched(builder, &op, &x, 1);
}

hlo_op *hlo_fft(hlo_builder *builder, hlo_op *x, hlo_fft_type type, const int64_t *lengths,
                size_t count) {
  RETURN_OP(builder, fourier_transform(builder, x, type, checked_list(lengths, count)));
}

hlo_op *hlo_cholesky(hlo_builder *builder, hlo_op *a, int32_t lower) {
  hlo_op op = op_blank(OP_CHOLESKY);
  op.triangular.lower = lower;
  RETURN_OP(builder, add_matched(builder, &op, &a, 1));
}

hlo_op *hlo_triangular_solve(hlo_builder *builder, hlo_op *a, hlo_op *b, int32_t left_side,
                             int32_t lower, int32_t unit_diagonal, hlo_transposition transpose_a) {
  hlo_op op = op_blank(OP_TRIANGULAR_SOLVE);
  op.triangular.left_side = left_side;
  op.triangular.lower = lower;
  op.triangular.unit_diagonal = unit_diagonal;
  op.triangular.transpose = transpose_a;
  RETURN_OP(builder, add_matched(builder, &op, OPS(a, b)));
}

static hlo_op *batch_norm(hlo_builder *builder, opcode code, double epsilon, int64_t feature,
                          hlo_op *const *operands, size_t count) {
  hlo_op op = op_blank(code);
  op.batch_norm.epsilon = (float)epsilon; /* As XLA's formats hold it. */
  op.batch_norm.feature_index = feature;
  return add_matched(builder, &op, operands, count);
}

hlo_op *hlo_batch_norm_inference(hlo_builder *builder, hlo_op *x, hlo_op *scale, hlo_op *offset,
                                 hlo_op *mean, hlo_op *variance, double epsilon,
                                 int64_t feature_dimension) {
  RETURN_OP(builder, batch_norm(builder, OP_BATCH_NORM_INFERENCE, epsilon, feature_dimension,
                                OPS(x, scale, offset, mean, variance)));
}

hlo_op *hlo_batch_norm_training(hlo_builder *builder, hlo_op *x, hlo_op *scale, hlo_op *offset,
                                double epsilon, int64_t feature_dimension) {
  RETURN_OP(builder, batch_norm(builder, OP_BATCH_NORM_TRAINING, epsilon, feature_dimension,
                                OPS(x, scale, offset)));
}

hlo_op *hlo_batch_norm_grad(hlo_builder *builder, hlo_op *x, hlo_op *scale, hlo_op *mean,
                            hlo_op *variance, hlo_op *gradient, double epsilon,
                            int64_t feature_dimension) {
  RETURN_OP(builder, batch_norm(builder, OP_BATCH_NORM_GRAD, epsilon, feature_dimension,
                                OPS(x, scale, mean, variance, gradient)));
}
