/* Ops that take positions at run time. */
#include "stablehlo/lowering.h"

typedef struct indexing_names {
  const char *window_dims, *collapsed_dims, *index_map, *operand_batching, *index_batching;
} indexing_names;

static const indexing_names gather_names = {"offset_dims", "collapsed_slice_dims",
                                            "start_index_map", "operand_batching_dims",
                                            "start_indices_batching_dims"},
                            scatter_names = {"update_window_dims", "inserted_window_dims",
                                             "scatter_dims_to_operand_dims", "input_batching_dims",
                                             "scatter_indices_batching_dims"};

static hlo_indexing indexing_of(const site *at, const indexing_names *names) {
  int_list window = site_list(at, names->window_dims), map = site_list(at, names->index_map);
  int_list collapsed = site_list(at, names->collapsed_dims);
  int_list batching = site_list(at, names->operand_batching);
  return (hlo_indexing){
      .struct_size = sizeof(hlo_indexing),
      .window_dims = window.at,
      .window_dim_count = window.count,
      .collapsed_dims = collapsed.at,
      .collapsed_dim_count = collapsed.count,
      .index_map = map.at,
      .index_map_count = map.count,
      .operand_batching_dims = batching.at,
      .index_batching_dims = site_list_of(at, names->index_batching, batching.count),
      .batching_dim_count = batching.count,
      .index_vector_dim = site_integer_or(at, "index_vector_dim", 0),
      .indices_are_sorted = site_flag(at, "indices_are_sorted"),
      .unique_indices = site_flag(at, "unique_indices"),
  };
}

static hlo_op *lower_gather(const site *at) {
  hlo_indexing indexing = indexing_of(at, &gather_names);
  int_list sizes = site_list(at, "slice_sizes");
  return hlo_gather(at->builder, at->in[0], at->in[1], &indexing, sizes.at, sizes.count);
}

static hlo_op *lower_dynamic_gather(const site *at) {
  hlo_builder *builder = at->builder;
  hlo_indexing indexing = indexing_of(at, &gather_names);
  int_list collapsed = {indexing.collapsed_dims, indexing.collapsed_dim_count};
  int_list batching = {indexing.operand_batching_dims, indexing.batching_dim_count};
  const hlo_shape *type = site_type(at, 0);
  int rank = site_array(at, 0)->rank;
  hlo_op **sizes = vector_entries(builder, at->in[2], (size_t)rank);
  size_t windows = 0;
  for (int d = 0; d < rank; d++) {
    if (int_list_find(collapsed, d) >= 0 || int_list_find(batching, d) >= 0) {
      sizes[d] = hlo_constant_int(builder, HLO_S32, 1);
      continue;
    }
    int64_t place = windows < indexing.window_dim_count ? indexing.window_dims[windows++] : -1;
    if (place < 0 || place >= type->rank) fail(HLO_INVALID, "`offset_dims` do not fit the result");
    sizes[d] = size_within_type(builder, sizes[d], type, (int)place);
    if (builder_checks(builder))
      hlo_check_range(builder, sizes[d], hlo_constant_int(builder, HLO_S32, 0),
                      hlo_get_dimension_size(builder, at->in[0], d),
                      "dynamic_gather: a slice of size {0} does not fit in the size {2}");
    if (dim_is_dynamic(type, place))
      sizes[d] = size_within_operand(builder, sizes[d], at->in[0], d);
  }
  return hlo_gather_windows(builder, at->in[0], at->in[1], &indexing,
                            hlo_size_vector(builder, sizes, (size_t)rank));
}

static hlo_op *lower_scatter(const site *at) {
  if (at->count % 2 == 0)
    fail(HLO_INVALID, "scatter takes arrays, indices and an update per array");
  size_t count = at->count / 2;
  hlo_indexing indexing = indexing_of(at, &scatter_names);
  const hlo_computation *combiner = lower_computation(at, site_region(at, 0));
  hlo_op **inputs = promoted_for(at->builder, combiner, at->in, count);
  hlo_op **updates = promoted_for(at->builder, combiner, at->in + count + 1, count);
  return hlo_scatter(at->builder, inputs, at->in[count], updates, count, combiner, &indexing);
}

static hlo_op *lower_dynamic_slice(const site *at) {
  return hlo_dynamic_slice(at->builder, at->in[0], at->in + 1,
                           site_list_of(at, "slice_sizes", at->count - 1), at->count - 1);
}

static hlo_op *lower_dynamic_update_slice(const site *at) {
  return hlo_dynamic_update_slice(at->builder, at->in[0], at->in[1], at->in + 2, at->count - 2);
}

const lowering_rule indexing_lowerings[] = {
    {"dynamic_gather", 3, .lower = lower_dynamic_gather},
    {"dynamic_slice", AT_LEAST(1), .lower = lower_dynamic_slice},
    {"dynamic_update_slice", AT_LEAST(2), .lower = lower_dynamic_update_slice},
    {"gather", 2, .lower = lower_gather},
    {"scatter", AT_LEAST(3), .lower = lower_scatter},
    {0},
};
