/* Ops that take positions at run time. */
#include "builder/parts.h"

/* Appends starts to the first `count` operands. XLA wants them all in one type. */
static hlo_op *add_with_starts(hlo_builder *builder, hlo_op *op, hlo_op **operands, size_t count,
                               hlo_op *const *starts, size_t rank) {
  check_array_argument(starts, rank, MAX_RANK, "starts");
  bool mixed = false;
  for (size_t d = 0; d < rank; d++)
    mixed |= checked_shape(builder, starts[d])->type != starts[0]->shape->type;
  for (size_t d = 0; d < rank; d++) {
    hlo_op *start = starts[d];
    if (mixed && start->shape->type == HLO_U64)
      start = hlo_min(builder, start, hlo_constant_int(builder, HLO_U64, INT64_MAX));
    bool widens = mixed && type_is(start->shape->type, KINDS_INTEGER);
    operands[count + d] = widens ? hlo_convert_element_type(builder, start, HLO_S64) : start;
  }
  return builder_add_on(builder, op, operands, count + rank);
}

static hlo_op *dynamic_slice(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                             int_list sizes) {
  hlo_op *operands[1 + MAX_RANK] = {x};
  hlo_op op = op_blank(OP_DYNAMIC_SLICE);
  op.slice_sizes = sizes;
  return add_with_starts(builder, &op, operands, 1, starts, sizes.count);
}

hlo_op *hlo_dynamic_slice(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                          const int64_t *sizes, size_t rank) {
  RETURN_OP(builder, dynamic_slice(builder, x, starts, checked_list(sizes, rank)));
}

hlo_op *hlo_dynamic_update_slice(hlo_builder *builder, hlo_op *x, hlo_op *update,
                                 hlo_op *const *starts, size_t rank) {
  hlo_op *operands[2 + MAX_RANK] = {x, update};
  hlo_op op = op_blank(OP_DYNAMIC_UPDATE_SLICE);
  RETURN_OP(builder, add_with_starts(builder, &op, operands, 2, starts, rank));
}

indexing_attributes read_indexing(const hlo_indexing *indexing) {
  hlo_indexing given;
  options_read(&given, sizeof given, indexing);
  return (indexing_attributes){
      .window_dims = checked_list(given.window_dims, given.window_dim_count),
      .collapsed_dims = checked_list(given.collapsed_dims, given.collapsed_dim_count),
      .index_map = checked_list(given.index_map, given.index_map_count),
      .operand_batching = checked_list(given.operand_batching_dims, given.batching_dim_count),
      .index_batching = checked_list(given.index_batching_dims, given.batching_dim_count),
      .index_vector_dim = given.index_vector_dim,
      .indices_are_sorted = given.indices_are_sorted,
      .unique_indices = given.unique_indices,
  };
}

static void match_batches(hlo_builder *builder, hlo_op **x, hlo_op **indices,
                          const indexing_attributes *map) {
  for (size_t i = 0; i < map->operand_batching.count; i++)
    match_pair(builder, x, map->operand_batching.at[i], indices, map->index_batching.at[i]);
}

hlo_op *add_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                   const indexing_attributes *map) {
  checked_shape(builder, x);
  checked_shape(builder, indices);
  match_batches(builder, &x, &indices, map);
  hlo_op op = op_blank(OP_GATHER);
  op.indexing = *map;
  op.indexing.unique_indices = false;
  return builder_add_on(builder, &op, OPS(x, indices));
}

static hlo_op *gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                      const hlo_indexing *indexing, int_list sizes) {
  indexing_attributes map = read_indexing(indexing);
  map.slice_sizes = sizes;
  return add_gather(builder, x, indices, &map);
}

hlo_op *hlo_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices, const hlo_indexing *indexing,
                   const int64_t *slice_sizes, size_t rank) {
  RETURN_OP(builder, gather(builder, x, indices, indexing, checked_list(slice_sizes, rank)));
}

/* Each dimension of an update is a window into the input, or pairs with one of the indices. */
static void match_update(hlo_builder *builder, const hlo_shape *input, hlo_op **indices,
                         hlo_op **update, const indexing_attributes *map) {
  for (int d = 0, in_input = 0, in_indices = 0; d < (*update)->shape->rank; d++) {
    if (int_list_find(map->window_dims, d) < 0) {
      in_indices += in_indices == map->index_vector_dim;
      match_pair(builder, update, d, indices, in_indices++);
      continue;
    }
    while (int_list_find(map->collapsed_dims, in_input) >= 0 ||
           int_list_find(map->operand_batching, in_input) >= 0)
      in_input++;
    if (in_input < input->rank &&
        (dim_is_dynamic((*update)->shape, d) || dim_is_dynamic(input, in_input)))
      *update = lower_bound_to(builder, *update, d, input->dims[in_input]);
    in_input++;
  }
}

static hlo_op *scatter(hlo_builder *builder, hlo_op *const *inputs, hlo_op *indices,
                       hlo_op *const *given_updates, size_t count, const hlo_computation *combiner,
                       const hlo_indexing *indexing) {
  if (!count) fail(HLO_INVALID, "it needs an input");
  hlo_op **updates = checked_operands(builder, given_updates, count, 0);
  hlo_op **operands = checked_operands(builder, inputs, count, count + 1);
  checked_shape(builder, indices);
  if (!combiner) combiner = overwriter(builder, inputs, count);
  hlo_op op = op_calling(OP_SCATTER, &combiner, 1);
  op.indexing = read_indexing(indexing);
  /* The second pass takes what the updates have cut back to the inputs. */
  for (int pass = 0; pass < 2; pass++) {
    match_operands(builder, operands, count, 0);
    match_operands(builder, updates, count, 0);
    for (size_t i = 0; i < count; i++) {
      match_batches(builder, &operands[i], &indices, &op.indexing);
      match_update(builder, operands[i]->shape, &indices, &updates[i], &op.indexing);
    }
  }
  operands[count] = indices;
  for (size_t i = 0; i < count; i++) operands[count + 1 + i] = updates[i];
  return builder_add_on(builder, &op, operands, 2 * count + 1);
}

hlo_op *hlo_scatter(hlo_builder *builder, hlo_op *const *inputs, hlo_op *indices,
                    hlo_op *const *updates, size_t count, const hlo_computation *combiner,
                    const hlo_indexing *indexing) {
  RETURN_OP(builder, scatter(builder, inputs, indices, updates, count, combiner, indexing));
}
