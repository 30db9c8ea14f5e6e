/* Ops that combine or order elements along whole dimensions. */
#include "stablehlo/lowering.h"

hlo_op **promoted_for(hlo_builder *builder, const hlo_computation *reducer, hlo_op *const *arrays,
                      size_t count) {
  hlo_op **promoted = arena_copy(scratch(), arrays, count, sizeof *arrays);
  for (size_t i = 0; i < count && i < reducer->parameter_count; i++) {
    hlo_type type = reducer->parameters[i]->shape->type;
    if (type != arrays[i]->shape->type)
      promoted[i] = hlo_convert_element_type(builder, arrays[i], type);
  }
  return promoted;
}

reduction reduction_of(const site *at, const hlo_computation *reducer, size_t operand_count) {
  if (operand_count % 2) fail(HLO_INVALID, "it takes arrays, and an initial value per array");
  size_t count = operand_count / 2;
  return (reduction){reducer, promoted_for(at->builder, reducer, at->in, count),
                     promoted_for(at->builder, reducer, at->in + count, count), count};
}

static hlo_op *lower_reduce(const site *at) {
  reduction r = reduction_of(at, lower_computation(at, site_region(at, 0)), at->count);
  int_list dimensions = site_attributes(at, OP_REDUCE).dimensions;
  return hlo_reduce(at->builder, r.inputs, r.initial, r.count, r.reducer, dimensions.at,
                    dimensions.count);
}

static hlo_op *lower_sort(const site *at) {
  hlo_op op = site_attributes(at, OP_SORT);
  int64_t dimension = op.dimensions.count ? op.dimensions.at[0] : -1;
  if (dimension < 0) dimension += site_array(at, 0)->rank;
  return hlo_sort(at->builder, at->in, at->count, lower_computation(at, site_region(at, 0)),
                  dimension, op.is_stable);
}

static hlo_op *lower_top_k(const site *at) {
  return hlo_top_k(at->builder, at->in[0], site_attributes(at, OP_TOPK).topk.k,
                   site_integer_or(at, "largest", 1) != 0);
}

/* The first k of each array, once all are sorted together. */
static hlo_op *first_in_order(const site *at, op_list arrays, const hlo_computation *comparator,
                              int64_t dimension, hlo_op *k) {
  hlo_builder *builder = at->builder;
  hlo_op *sorted = hlo_sort(builder, arrays.at, arrays.count, comparator, dimension, true);
  op_list results = arrays.count == 1 ? (op_list){&sorted, 1} : tuple_elements(builder, sorted);
  k = size_within_operand(builder, k, arrays.at[0], (int)dimension);
  for (size_t i = 0; i < results.count; i++)
    results.at[i] = resized_in(builder, results.at[i], k, dimension);
  return packed_results(builder, results);
}

static hlo_op *lower_dynamic_top_k(const site *at) {
  hlo_builder *builder = at->builder;
  int64_t k, last = site_array(at, 0)->rank - 1;
  if (known_integer(builder, at->in[1], &k)) return hlo_top_k(builder, at->in[0], k, true);
  hlo_op *sizes = hlo_shape_vector(builder, at->in[0], HLO_S32);
  hlo_op *arrays[] = {at->in[0], hlo_iota_to(builder, HLO_S32, sizes, last)};
  const hlo_type types[] = {arrays[0]->shape->type, HLO_S32};
  return first_in_order(at, (op_list){arrays, 2}, hlo_comparator(builder, types, 2, true), last,
                        at->in[1]);
}

/* The exact answer, as XLA gives on a CPU. Initial values follow the arrays, and then perhaps k. */
static hlo_op *lower_approximate_top_k(const site *at) {
  int64_t dimension = site_integer(at, "reduction_dim");
  checked_dimension(at->builder, at->in[0], dimension);
  const hlo_shape *type = site_type(at, 0);
  hlo_op *k = at->count % 2 ? at->in[at->count - 1]
                            : hlo_constant_int(at->builder, HLO_S64, site_integer(at, "top_k"));
  if (dimension < type->rank) k = size_within_type(at->builder, k, type, (int)dimension);
  return first_in_order(at, (op_list){at->in, at->count / 2}, site_callee(at), dimension, k);
}

const lowering_rule reduction_lowerings[] = {
    {"@ApproxTopK", AT_LEAST(2), .lower = lower_approximate_top_k},
    {"@stablehlo.dynamic_approx_top_k", AT_LEAST(3), .lower = lower_approximate_top_k},
    {"@stablehlo.dynamic_top_k", 2, .lower = lower_dynamic_top_k},
    {"reduce", AT_LEAST(2), .lower = lower_reduce},
    {"sort", AT_LEAST(1), .lower = lower_sort},
    {"top_k", 1, .lower = lower_top_k},
    {"topk", 1, .lower = lower_top_k},
    {0},
};
