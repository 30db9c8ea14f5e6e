/* Ops that take positions at run time. */
#include "builder/parts.h"

hlo_op *as_index(hlo_builder *builder, hlo_op *x, hlo_type type) {
  if (x->shape->type == HLO_U64)
    x = hlo_min(builder, x, hlo_constant_int(builder, HLO_U64, INT64_MAX));
  return hlo_convert_element_type(builder, x, type);
}

/* Copies starts to follow an op's other operands. XLA wants them all in one type. */
static void copy_starts(hlo_builder *builder, hlo_op **operands, hlo_op *const *starts,
                        size_t rank) {
  check_array_argument(starts, rank, MAX_RANK, "starts");
  bool mixed = false;
  for (size_t d = 0; d < rank; d++)
    mixed |= checked_shape(builder, starts[d])->type != starts[0]->shape->type;
  for (size_t d = 0; d < rank; d++) {
    bool widens = mixed && type_is(starts[d]->shape->type, KINDS_INTEGER);
    operands[d] = widens ? as_index(builder, starts[d], HLO_S64) : starts[d];
  }
}

static hlo_op *dynamic_slice(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                             int_list sizes) {
  hlo_op *operands[1 + MAX_RANK] = {x};
  hlo_op op = op_blank(OP_DYNAMIC_SLICE);
  op.slice_sizes = sizes;
  copy_starts(builder, operands + 1, starts, sizes.count);
  return add_matched(builder, &op, operands, 1 + sizes.count);
}

hlo_op *hlo_dynamic_slice(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                          const int64_t *sizes, size_t rank) {
  RETURN_OP(builder, dynamic_slice(builder, x, starts, checked_list(sizes, rank)));
}

hlo_op *add_update(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op *const *starts,
                   size_t rank) {
  hlo_op *operands[2 + MAX_RANK] = {x, update}, op = op_blank(OP_DYNAMIC_UPDATE_SLICE);
  copy_starts(builder, operands + 2, starts, rank);
  return add_matched(builder, &op, operands, 2 + rank);
}

static hlo_op *update_slice(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op *const *starts,
                            size_t rank) {
  hlo_op *plain = add_update(builder, x, update, starts, rank);
  if (!update->shape->dynamic) return plain;
  /* That has added the checks, but would let an update with the bound of x impose its size. */
  return hlo_update_window(builder, x, update, hlo_size_vector(builder, starts, rank));
}

hlo_op *hlo_dynamic_update_slice(hlo_builder *builder, hlo_op *x, hlo_op *update,
                                 hlo_op *const *starts, size_t rank) {
  RETURN_OP(builder, update_slice(builder, x, update, starts, rank));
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

hlo_op *add_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                   const indexing_attributes *map) {
  hlo_op op = op_blank(OP_GATHER);
  op.indexing = *map;
  op.indexing.unique_indices = false;
  return add_matched(builder, &op, OPS(x, indices));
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
  operands[count] = indices;
  for (size_t i = 0; i < count; i++) operands[count + 1 + i] = updates[i];
  return add_matched(builder, &op, operands, 2 * count + 1);
}

hlo_op *hlo_scatter(hlo_builder *builder, hlo_op *const *inputs, hlo_op *indices,
                    hlo_op *const *updates, size_t count, const hlo_computation *combiner,
                    const hlo_indexing *indexing) {
  RETURN_OP(builder, scatter(builder, inputs, indices, updates, count, combiner, indexing));
}
