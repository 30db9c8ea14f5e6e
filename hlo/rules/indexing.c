/* Shape rules of the ops that take positions at run time. */
#include "hlo/rules/rules.h"

static void check_starts(const shape_query *q, size_t first) {
  check_operand_count(q, first + (size_t)input(q, 0)->rank);
  for (size_t i = first; i < q->op->operand_count; i++) check_integer_scalar(q, i);
}

static void check_slice_sizes(const shape_query *q, int_list sizes) {
  CHECK(q, sizes.count == (size_t)input(q, 0)->rank,
        "it needs one slice size per dimension, not %s", int_list_string(sizes));
  for (size_t d = 0; d < sizes.count; d++)
    CHECK(q, sizes.at[d] >= 0 && sizes.at[d] <= input(q, 0)->dims[d],
          "the slice sizes %s do not fit the operand", int_list_string(sizes));
}

static void read_window(shape_query *q, int64_t d, int64_t size) {
  require_elements(q, SIZES_EXACT, 0, d, size);
  read_at_least(q, 0, d, size);
}

/* A slice as large as the bound takes whatever is there; any other has its written size. */
static void append_slice(shape_query *q, int d, int64_t size) {
  bool takes_all = size == input(q, 0)->dims[d] && size > 1;
  if (!takes_all) read_window(q, d, size);
  result_append(q, takes_all ? read_size(q, 0, d) : dim_fixed(q, size));
}

/* Returns the part of a dimension of an update that fits into dimension `target` of operand 0. */
static dim fit_update(shape_query *q, size_t operand, int d, int target) {
  dim update = read_size(q, operand, d), room = read_size(q, 0, target);
  CHECK(q, update.bound <= room.bound || (is_draft(q) && (update.is_dynamic || room.is_dynamic)),
        "dimension %d of the update is larger than the operand's", d);
  if (q->checks >= SIZES_CHECKED)
    REQUIRE(q, SIZES_CHECKED, update.bound > 1 ? adapted(q, update, room) : update, SIZE_AT_MOST,
            room, "dimension {2} of the update ({0}) is larger than the operand's ({1})", d);
  return dim_apply(q, SIZE_MINIMUM, update, room);
}

void dynamic_slice_rule(shape_query *q) {
  check_starts(q, 1);
  check_slice_sizes(q, q->op->slice_sizes);
  q->out->type = input(q, 0)->type;
  for (int d = 0; d < input(q, 0)->rank; d++) append_slice(q, d, q->op->slice_sizes.at[d]);
}

void dynamic_update_slice_rule(shape_query *q) {
  check_starts(q, 2);
  check_same_type(q, 0, 1);
  CHECK(q, input(q, 1)->rank == input(q, 0)->rank, "the update and the operand differ in rank");
  for (int d = 0; d < input(q, 0)->rank; d++) {
    dim update = read_size(q, 1, d), own = read_size(q, 0, d), fitted = fit_update(q, 1, d, d);
    /* A dynamic update with the operand's bound imposes its size. */
    if (update.bound == own.bound)
      read_at(q, 0, d,
              fitted =
                  update.is_dynamic ? update : dim_if_below(q, update, own.bound, update, own));
    read_at(q, 1, d, fitted);
  }
  result_like(q, 0);
}

/* What gather and scatter have in common. The slices are gather's result or scatter's updates. */
typedef struct index_layout {
  uint32_t dropped; /* The operand's dimensions that slices lack. */
  uint32_t windows; /* The slices' dimensions that come from the operand. */
  int slices_rank;
} index_layout;

static void check_increasing(const shape_query *q, const char *name, int_list list) {
  for (size_t i = 1; i < list.count; i++)
    CHECK(q, list.at[i - 1] < list.at[i], "%s=%s must be in increasing order", name,
          int_list_string(list));
}

static index_layout relate_indices(shape_query *q, size_t indices) {
  const indexing_attributes *map = &q->op->indexing;
  bool gathers = q->op->opcode == OP_GATHER;
  const char *windows_name = gathers ? "offset_dims" : "update_window_dims";
  int rank = input(q, 0)->rank, index_rank = input(q, indices)->rank;
  int64_t vector_dim = map->index_vector_dim;
  CHECK(q, type_is(input(q, indices)->type, KINDS_INTEGER), "its indices must be integers");
  CHECK(q, vector_dim >= 0 && vector_dim <= index_rank, "index_vector_dim is out of range");
  bool has_vector = vector_dim < index_rank;
  if (has_vector) read_whole(q, indices, vector_dim);
  int64_t width = has_vector ? input(q, indices)->dims[vector_dim] : 1;
  CHECK(q, (int64_t)map->index_map.count == width,
        "each index has %" PRId64 " entries, but they map to the dimensions %s", width,
        int_list_string(map->index_map));

  uint32_t batching =
      check_dimensions(q, "the operand's batching dims", map->operand_batching, rank, 0);
  check_dimensions(q, gathers ? "start_index_map" : "scatter_dims_to_operand_dims", map->index_map,
                   rank, batching);
  check_dimensions(q, "the indices' batching dims", map->index_batching, index_rank,
                   has_vector ? UINT32_C(1) << vector_dim : 0);
  CHECK(q, map->operand_batching.count == map->index_batching.count,
        "the operand and the indices have different numbers of batching dimensions");
  for (size_t i = 0; i < map->operand_batching.count; i++)
    tie(q, 0, map->operand_batching.at[i], indices, map->index_batching.at[i]);

  index_layout layout = {
      .dropped = check_dimensions(q, gathers ? "collapsed_slice_dims" : "inserted_window_dims",
                                  map->collapsed_dims, rank, batching)};
  int kept = rank - __builtin_popcount(layout.dropped);
  CHECK(q, map->window_dims.count == (size_t)kept, "%s=%s must have %d entries", windows_name,
        int_list_string(map->window_dims), kept);
  layout.slices_rank = kept + index_rank - has_vector;
  CHECK(q, layout.slices_rank <= MAX_RANK, "its rank is above the limit of %d", MAX_RANK);
  layout.windows = check_dimensions(q, windows_name, map->window_dims, layout.slices_rank, 0);
  check_increasing(q, windows_name, map->window_dims);
  return layout;
}

/* The next dimension, from `*next` on, that is outside a set. */
static int take_dimension(int *next, uint32_t skipped) {
  while (set_has(skipped, *next)) ++*next;
  return (*next)++;
}

static uint32_t vector_dimension_set(const shape_query *q) {
  int64_t d = q->op->indexing.index_vector_dim;
  return d < MAX_RANK ? UINT32_C(1) << d : 0;
}

void gather_rule(shape_query *q) {
  const indexing_attributes *map = &q->op->indexing;
  check_slice_sizes(q, map->slice_sizes);
  index_layout layout = relate_indices(q, 1);
  for (int d = 0; d < input(q, 0)->rank; d++)
    CHECK(q, !set_has(layout.dropped, d) || map->slice_sizes.at[d] <= 1,
          "dimension %d is collapsed or batched, so its slice size must be 1", d);
  q->out->type = input(q, 0)->type;
  for (int d = 0, from_operand = 0, from_indices = 0; d < layout.slices_rank; d++) {
    if (set_has(layout.windows, d)) {
      int source = take_dimension(&from_operand, layout.dropped);
      append_slice(q, source, map->slice_sizes.at[source]);
    } else {
      result_append(q, read_size(q, 1, take_dimension(&from_indices, vector_dimension_set(q))));
    }
  }
  for (size_t i = 0; i < map->collapsed_dims.count; i++)
    read_window(q, map->collapsed_dims.at[i], 1);
}

void scatter_rule(shape_query *q) {
  CHECK(q, q->op->operand_count % 2 == 1 && q->op->operand_count >= 3,
        "it takes arrays, indices, and one update per array");
  size_t count = q->op->operand_count / 2, indices = count, updates = count + 1;
  for (size_t i = 0; i < count; i++) check_same_type(q, i, updates + i);
  check_reducer(q, 0, count);
  tie_operands(q, 0, count, 0);
  tie_operands(q, updates, count, 0);
  index_layout layout = relate_indices(q, indices);
  CHECK(q, input(q, updates)->rank == layout.slices_rank, "its updates must have rank %d",
        layout.slices_rank);
  for (int d = 0, from_operand = 0, from_indices = 0; d < layout.slices_rank; d++) {
    if (!set_has(layout.windows, d)) {
      tie(q, updates, d, indices, take_dimension(&from_indices, vector_dimension_set(q)));
      continue;
    }
    int target = take_dimension(&from_operand, layout.dropped);
    dim fitted = fit_update(q, updates, d, target);
    if (fitted.bound == input(q, 0)->dims[target]) read_at(q, updates, d, fitted);
  }
  result_like(q, 0);
  result_per_operand(q, count);
}
