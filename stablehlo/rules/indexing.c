/* Ops that take positions at run time. */
#include "stablehlo/lowering.h"

static hlo_indexing indexing_of(indexing_attributes given) {
  return (hlo_indexing){
      .struct_size = sizeof(hlo_indexing),
      .window_dims = given.window_dims.at,
      .window_dim_count = given.window_dims.count,
      .collapsed_dims = given.collapsed_dims.at,
      .collapsed_dim_count = given.collapsed_dims.count,
      .index_map = given.index_map.at,
      .index_map_count = given.index_map.count,
      .operand_batching_dims = given.operand_batching.at,
      .index_batching_dims = given.index_batching.at,
      .batching_dim_count = given.operand_batching.count,
      .index_vector_dim = given.index_vector_dim,
      .indices_are_sorted = given.indices_are_sorted,
      .unique_indices = given.unique_indices,
  };
}

static hlo_op *lower_gather(const site *at) {
  indexing_attributes given = site_attributes(at, OP_GATHER).indexing;
  hlo_indexing indexing = indexing_of(given);
  return hlo_gather(at->builder, at->in[0], at->in[1], &indexing, given.slice_sizes.at,
                    given.slice_sizes.count);
}

static hlo_op *lower_dynamic_gather(const site *at) {
  hlo_builder *builder = at->builder;
  hlo_indexing indexing = indexing_of(site_attributes(at, OP_GATHER).indexing);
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

/* Takes positions along `dim`. The first `batch_dims` dimensions of the two operands correspond. */
static hlo_op *lower_index_select(const site *at) {
  hlo_builder *builder = at->builder;
  int64_t rank = site_array(at, 0)->rank, index_rank = site_array(at, 1)->rank;
  int64_t along = site_integer(at, "dim"), batches = site_integer(at, "batch_dims");
  if (along < 0) along += rank;
  if (batches < 0) batches += index_rank;
  if (batches < 0 || batches > along || along >= rank || batches > index_rank)
    fail(HLO_INVALID, "`dim` must be a dimension of the operand, past the `batch_dims` of both");
  hlo_op **sizes =
      vector_entries(builder, hlo_shape_vector(builder, at->in[0], HLO_S32), (size_t)rank);
  int64_t leading[MAX_RANK], window[MAX_RANK];
  indexing_attributes how = {.window_dims.at = window,
                             .collapsed_dims = {&along, 1},
                             .index_map = {&along, 1},
                             .index_vector_dim = index_rank};
  how.operand_batching = how.index_batching = (int_list){leading, (size_t)batches};
  for (int64_t d = 0; d < rank; d++) {
    leading[d] = d;
    if (d < batches || d == along)
      sizes[d] = hlo_constant_int(builder, HLO_S32, 1);
    else
      window[how.window_dims.count++] = d < along ? d : d - 1 + index_rank - batches;
  }
  hlo_indexing indexing = indexing_of(how);
  return hlo_gather_windows(builder, at->in[0], at->in[1], &indexing,
                            hlo_size_vector(builder, sizes, (size_t)rank));
}

static hlo_op *lower_scatter(const site *at) {
  if (at->count % 2 == 0)
    fail(HLO_INVALID, "scatter takes arrays, indices and an update per array");
  size_t count = at->count / 2;
  hlo_indexing indexing = indexing_of(site_attributes(at, OP_SCATTER).indexing);
  const hlo_computation *combiner = lower_computation(at, site_region(at, 0));
  hlo_op **inputs = promoted_for(at->builder, combiner, at->in, count);
  hlo_op **updates = promoted_for(at->builder, combiner, at->in + count + 1, count);
  return hlo_scatter(at->builder, inputs, at->in[count], updates, count, combiner, &indexing);
}

static hlo_op *lower_dynamic_slice(const site *at) {
  int_list sizes = site_attributes(at, OP_DYNAMIC_SLICE).slice_sizes;
  if (sizes.count != at->count - 1)
    fail(HLO_INVALID, "it has %zu starts, but needs %zu", at->count - 1, sizes.count);
  return hlo_dynamic_slice(at->builder, at->in[0], at->in + 1, sizes.at, sizes.count);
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
    {"torch_index_select", 2, .lower = lower_index_select},
    {0},
};
