/* Products, factorizations, Fourier transforms and batch normalization. */
#include "stablehlo/lowering.h"

factors factors_of(const site *at) {
  factors pair = {at->in[0], at->in[1]};
  hlo_type left = pair.lhs->shape->type, right = pair.rhs->shape->type,
           result = site_type(at, 0)->type;
  if (left == right) return pair;
  /* An integer result wraps alike whether its factors have or not. */
  bool wraps =
      type_is(left, KINDS_BITS) && type_is(right, KINDS_BITS) && type_is(result, KINDS_INTEGER);
  hlo_type common = wraps ? result : type_for_product(left, right);
  pair.lhs = hlo_convert_element_type(at->builder, pair.lhs, common);
  pair.rhs = hlo_convert_element_type(at->builder, pair.rhs, common);
  return pair;
}

static hlo_dot_options dot_options(const site *at) {
  int_list contracting = site_list(at, "lhs_contracting_dimensions");
  int_list batch = site_list(at, "lhs_batching_dimensions");
  return (hlo_dot_options){.struct_size = sizeof(hlo_dot_options),
                           .lhs_contracting = contracting.at,
                           .rhs_contracting =
                               site_list_of(at, "rhs_contracting_dimensions", contracting.count),
                           .contracting_count = contracting.count,
                           .lhs_batch = batch.at,
                           .rhs_batch = site_list_of(at, "rhs_batching_dimensions", batch.count),
                           .batch_count = batch.count,
                           .result_type = site_type(at, 0)->type};
}

static hlo_op *lower_dot_general(const site *at) {
  hlo_dot_options options = dot_options(at);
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
  hlo_dot_options options = dot_options(at);
  factors pair = factors_of(at);
  return hlo_ragged_dot(at->builder, pair.lhs, pair.rhs, at->in[2], &options,
                        *site_list_of(at, "lhs_ragged_dimensions", 1),
                        *site_list_or(at, "rhs_group_dimensions", 1, -1));
}

static hlo_op *lower_fft(const site *at) {
  int_list lengths = site_list(at, "fft_length");
  hlo_fft_type type = (hlo_fft_type)site_enumerator(at, "fft_type", ATTRIBUTE_FFT_TYPE);
  return hlo_fft(at->builder, at->in[0], type, lengths.at, lengths.count);
}

static hlo_op *lower_cholesky(const site *at) {
  return hlo_cholesky(at->builder, at->in[0], site_flag(at, "lower"));
}

static hlo_op *lower_triangular_solve(const site *at) {
  return hlo_triangular_solve(
      at->builder, at->in[0], at->in[1], site_integer(at, "left_side") != 0,
      site_integer(at, "lower") != 0, site_integer(at, "unit_diagonal") != 0,
      (hlo_transposition)site_enumerator(at, "transpose_a", ATTRIBUTE_TRANSPOSE_A));
}

static hlo_op *lower_batch_norm(const site *at) {
  double epsilon = mlir_float(at->lowering->module, site_attribute(at, "epsilon"));
  int64_t feature = site_integer(at, "feature_index");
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
