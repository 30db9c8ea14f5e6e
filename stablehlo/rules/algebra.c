/* Products, factorizations, Fourier transforms and batch normalization. */
#include "stablehlo/forms.h"
#include "stablehlo/lowering.h"

factors factors_of(const site *at) {
  factors pair = {at->in[0], at->in[1]};
  hlo_type left = pair.lhs->shape->type, right = pair.rhs->shape->type;
  if (left == right) return pair;
  hlo_type common = type_of_factors(left, right, site_type(at, 0)->type);
  pair.lhs = hlo_convert_element_type(at->builder, pair.lhs, common);
  pair.rhs = hlo_convert_element_type(at->builder, pair.rhs, common);
  return pair;
}

static hlo_dot_options dot_options(const site *at, dot_attributes dot) {
  return (hlo_dot_options){.struct_size = sizeof(hlo_dot_options),
                           .lhs_contracting = dot.lhs_contracting.at,
                           .rhs_contracting = dot.rhs_contracting.at,
                           .contracting_count = dot.lhs_contracting.count,
                           .lhs_batch = dot.lhs_batch.at,
                           .rhs_batch = dot.rhs_batch.at,
                           .batch_count = dot.lhs_batch.count,
                           .result_type = site_type(at, 0)->type};
}

static hlo_op *lower_dot_general(const site *at) {
  hlo_dot_options options = dot_options(at, site_attributes(at, OP_DOT).dot);
  factors pair = factors_of(at);
  return hlo_dot_general(at->builder, pair.lhs, pair.rhs, &options);
}

static hlo_op *lower_dot(const site *at) {
  int64_t last = site_array(at, 0)->rank - 1, first = 0;
  hlo_dot_options options = {sizeof options, &last, &first, 1,
                             NULL,           NULL,  0,      site_type(at, 0)->type};
  factors pair = factors_of(at);
  return hlo_dot_general(at->builder, pair.lhs, pair.rhs, &options);
}

static hlo_op *lower_ragged_dot(const site *at) {
  dot_attributes dot = site_attributes(at, OP_RAGGED_DOT).dot;
  if (dot.lhs_ragged.count != 1 || dot.rhs_group.count > 1)
    fail(HLO_INVALID, "it takes one ragged dimension, and at most one group dimension");
  hlo_dot_options options = dot_options(at, dot);
  factors pair = factors_of(at);
  return hlo_ragged_dot(at->builder, pair.lhs, pair.rhs, at->in[2], &options, dot.lhs_ragged.at[0],
                        dot.rhs_group.count ? dot.rhs_group.at[0] : -1);
}

static hlo_op *lower_fft(const site *at) {
  hlo_op op = site_attributes(at, OP_FFT);
  return hlo_fft(at->builder, at->in[0], (hlo_fft_type)op.fft.type, op.fft.length.at,
                 op.fft.length.count);
}

static hlo_op *lower_cholesky(const site *at) {
  return hlo_cholesky(at->builder, at->in[0], site_attributes(at, OP_CHOLESKY).triangular.lower);
}

static hlo_op *lower_triangular_solve(const site *at) {
  hlo_op op = site_attributes(at, OP_TRIANGULAR_SOLVE);
  return hlo_triangular_solve(at->builder, at->in[0], at->in[1], op.triangular.left_side,
                              op.triangular.lower, op.triangular.unit_diagonal,
                              (hlo_transposition)op.triangular.transpose);
}

static hlo_op *lower_batch_norm(const site *at) {
  hlo_op op = site_attributes(at, OP_BATCH_NORM_TRAINING);
  double epsilon = op.batch_norm.epsilon;
  int64_t feature = op.batch_norm.feature_index;
  hlo_op **in = at->in;
  if (at->count == 3)
    return hlo_batch_norm_training(at->builder, in[0], in[1], in[2], epsilon, feature);
  bool is_gradient = !strcmp(at->rule->name, "batch_norm_grad");
  return (is_gradient ? hlo_batch_norm_grad : hlo_batch_norm_inference)(
      at->builder, in[0], in[1], in[2], in[3], in[4], epsilon, feature);
}

const lowering_rule algebra_lowerings[] = {
    {"batch_norm_grad", 5, .lower = lower_batch_norm},
    {"batch_norm_inference", 5, .lower = lower_batch_norm},
    {"batch_norm_training", 3, .lower = lower_batch_norm},
    {"cholesky", 1, .lower = lower_cholesky},
    {"dot", 2, .lower = lower_dot},
    {"dot_general", 2, .lower = lower_dot_general},
    {"fft", 1, .lower = lower_fft},
    {"ragged_dot", 3, .lower = lower_ragged_dot},
    {"triangular_solve", 2, .lower = lower_triangular_solve},
    {0},
};
