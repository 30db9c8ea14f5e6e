/* Transposes of the ops that take or place parts of arrays. Where an array has a cotangent already,
 * a part is added in place, so that reading a row per iteration does not cost the whole array. */
#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/flat/indexing.h"

/* Adds `part` to the cotangent of the array that the slice or dynamic-slice `op` reads. */
static void add_to_window(sketch *sk, const hlo_op *op, hlo_op *part, hlo_op *const *starts) {
  hlo_op *operand = op->operands[0], *sum = take_cotangent(sk, operand);
  size_t rank = (size_t)operand->shape->rank;
  if (sum)
    part = hlo_add(sk->builder, hlo_dynamic_slice(sk->builder, sum, starts, op->shape->dims, rank),
                   part);
  else
    sum = filled_as(sk, operand, 0);
  add_cotangent(sk, operand, add_update(sk->builder, sum, part, starts, rank));
}

void transpose_slice(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *operand = op->operands[0], *starts[MAX_RANK];
  pad_dimension padding[MAX_RANK];
  bool is_in_place = notes_of(sk, operand)->cotangent;
  for (int d = 0; d < op->shape->rank; d++) {
    slice_dimension range = op->slice.at[d];
    bool is_dynamic = dim_is_dynamic(operand->shape, d);
    int64_t end = range.start + (op->shape->dims[d] - 1) * range.stride + 1;
    padding[d] = (pad_dimension){range.start, is_dynamic ? 0 : operand->shape->dims[d] - end,
                                 op->shape->dims[d] > 1 ? range.stride - 1 : 0};
    starts[d] = hlo_constant_int(sk->builder, HLO_S64, range.start);
    is_in_place &=
        !padding[d].interior && (!is_dynamic || op->shape->dims[d] == operand->shape->dims[d]);
  }
  if (is_in_place)
    add_to_window(sk, op, cotangent, starts);
  else
    add_cotangent(sk, operand, pad_with_zeros(sk, cotangent, padding));
}

static void add_dynamic_slice(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  add_to_window(sk, op, cotangent, op->operands + 1);
}

void transpose_dynamic_slice(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  add_part(sk, op->operands[0], (waiting_part){add_dynamic_slice, op, cotangent});
}

void transpose_pad(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_builder *b = sk->builder;
  hlo_op *operand = op->operands[0];
  if (is_linear(sk, op->operands[1])) {
    hlo_op *one = filled_as(sk, op->operands[1], 1), *zeros = filled_as(sk, cotangent, 0);
    hlo_op *marked = hlo_copy_op(b, op, OPS(filled_as(sk, operand, 0), one), NULL, NULL);
    hlo_op *padding =
        hlo_select(b, hlo_eq(b, assume_sizes(sk, marked, op), zeros), zeros, cotangent);
    add_cotangent(sk, op->operands[1],
                  sum_dimensions(sk, padding, first_dimensions(op->shape->rank)));
  }
  if (!is_linear(sk, operand)) return;
  pad_dimension removal[MAX_RANK];
  for (int d = 0; d < op->shape->rank; d++) {
    pad_dimension added = op->padding.at[d];
    /* A slice copies nothing. What it leaves at the end is cut off with the cotangent's size. */
    bool is_cut = added.low >= 0 && added.high >= 0 && !added.interior;
    if (is_cut)
      cotangent = slice_exactly(b, cotangent, d,
                                (slice_dimension){added.low, op->shape->dims[d] - added.high, 1});
    removal[d] = is_cut ? (pad_dimension){0} : (pad_dimension){-added.low, -added.high, 0};
  }
  hlo_op *spaced = pad_with_zeros(sk, cotangent, removal);
  for (int d = 0; d < op->shape->rank; d++)
    if (op->padding.at[d].interior && spaced->shape->dims[d] > 1)
      spaced =
          hlo_slice_in_dim(b, spaced, 0, spaced->shape->dims[d], op->padding.at[d].interior + 1, d);
  add_cotangent(sk, operand, spaced);
}

void transpose_concatenate(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_builder *b = sk->builder;
  int64_t d = op->dimensions.at[0], start = 0;
  hlo_op *offset = NULL; /* Takes over from `start` after a dynamic operand. */
  for (size_t i = 0; i < op->operand_count; i++) {
    hlo_op *operand = op->operands[i];
    form piece = form_of(sk, operand);
    int64_t end = start + piece.shape.dims[d];
    if (!offset && piece.sizes[d]) offset = s32_constant(sk->builder, start);
    hlo_op *limit = offset ? hlo_add(b, offset, form_size(sk, &piece, d)) : NULL;
    if (is_linear(sk, operand))
      add_cotangent(sk, operand,
                    offset ? hlo_slice_range_in_dim(b, cotangent, offset, limit, NULL, d)
                           : hlo_slice_in_dim(b, cotangent, start, end, 1, d));
    start = end;
    offset = limit;
  }
}

/* A dynamic-slice cannot take a part of a dimension whose size is known only at run time. */
static bool has_ragged_window(const hlo_op *op) {
  const hlo_shape *update = operand_shape(op, 1);
  for (int d = 0; d < update->rank; d++)
    if (dim_is_dynamic(update, d) && update->dims[d] != op->shape->dims[d]) return true;
  return false;
}

static void add_all_but_window(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *zeros = filled_as(sk, op->operands[1], 0);
  add_cotangent(
      sk, op->operands[0],
      add_update(sk->builder, cotangent, zeros, op->operands + 2, (size_t)op->shape->rank));
}

void transpose_dynamic_update_slice(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_builder *b = sk->builder;
  hlo_op *update = op->operands[1], *const *starts = op->operands + 2;
  size_t rank = (size_t)op->shape->rank;
  if (is_linear(sk, update) && has_ragged_window(op)) {
    form window = form_of(sk, update);
    add_cotangent(sk, update, window_at(sk, cotangent, hlo_size_vector(b, starts, rank), &window));
  } else if (is_linear(sk, update)) {
    add_cotangent(sk, update, hlo_dynamic_slice(b, cotangent, starts, update->shape->dims, rank));
  }
  if (!is_linear(sk, op->operands[0])) return;
  /* A ragged window is a view, which must have been read before it is overwritten. */
  if (has_ragged_window(op))
    add_part(sk, op->operands[0], (waiting_part){add_all_but_window, op, cotangent});
  else
    add_all_but_window(sk, op, cotangent);
}

static void add_gathered(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *operand = op->operands[0];
  indexing_attributes map = op->indexing;
  form room = form_of(sk, operand), window = room;
  for (int d = 0; d < room.shape.rank; d++) {
    int64_t size = map.slice_sizes.at[d];
    if (size == room.shape.dims[d] && size > 1) continue;
    form_set(&window, d, size, NULL);
    /* A window longer than the array was read in part, but scatter would skip it whole. */
    if (room.sizes[d] && size > 1)
      room.sizes[d] = run_size_of(
          sk, hlo_max(sk->builder, form_size(sk, &room, d), s32_constant(sk->builder, size)));
  }
  hlo_op *indices = indices_moved_inside(sk, op->operands[1], &map, &room, &window), *sum = NULL;
  /* A tie of batching dimensions could cut the sum so far. */
  form places = form_of(sk, op->operands[1]);
  bool may_cut = false;
  for (size_t i = 0; i < map.operand_batching.count; i++)
    may_cut |= room.sizes[map.operand_batching.at[i]] != places.sizes[map.index_batching.at[i]];
  if (!may_cut) sum = take_cotangent(sk, operand);
  sum = sum ? resize_to_form(sk, sum, &room) : filled_form(sk, &room, 0);
  map.indices_are_sorted = false;
  add_cotangent(sk, operand, scatter_by(sk, "add", sum, indices, cotangent, &map));
}

void transpose_gather(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  add_part(sk, op->operands[0], (waiting_part){add_gathered, op, cotangent});
}

/* Of the updates that overwrite one element, only one is left. Scattering their numbers shows
 * which. */
static hlo_op *surviving_updates(sketch *sk, const hlo_op *op, const form *updates) {
  hlo_builder *b = sk->builder;
  form numbered = *updates, array = form_of(sk, op);
  numbered.shape.type = array.shape.type =
      shape_element_count(&updates->shape) < INT32_MAX ? HLO_S32 : HLO_S64;
  hlo_op *numbers = filled_form(sk, &numbered, 1);
  int64_t stride = 1;
  for (int d = 0; d < numbered.shape.rank; d++) {
    if (int_list_find(op->indexing.window_dims, d) >= 0) continue;
    hlo_op *position = converted(sk, iota_of_form(sk, updates, d), numbered.shape.type);
    numbers =
        hlo_add(b, numbers, hlo_mul(b, position, hlo_constant_int(b, numbered.shape.type, stride)));
    stride *= numbered.shape.dims[d];
  }
  hlo_op *last =
      scatter_by(sk, NULL, filled_form(sk, &array, 0), op->operands[1], numbers, &op->indexing);
  return hlo_eq(b, numbers, scatter_targets(sk, last, op->operands[1], &op->indexing, updates));
}

static void add_all_but_targets(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *zeros = filled_as(sk, op->operands[2], 0);
  add_cotangent(sk, op->operands[0],
                scatter_by(sk, NULL, cotangent, op->operands[1], zeros, &op->indexing));
}

/* A linear scatter adds or overwrites. */
void transpose_scatter(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op *indices = op->operands[1], *updates = op->operands[2];
  bool overwrites = scatter_overwrites(op);
  form pieces = form_of(sk, updates);
  if (is_linear(sk, updates)) {
    hlo_op *taken = scatter_targets(sk, cotangent, indices, &op->indexing, &pieces);
    if (overwrites && !op->indexing.unique_indices)
      taken = hlo_select(sk->builder, surviving_updates(sk, op, &pieces), taken,
                         filled_as(sk, taken, 0));
    add_cotangent(sk, updates, taken);
  }
  if (!overwrites)
    add_cotangent(sk, op->operands[0], cotangent);
  else if (is_linear(sk, op->operands[0]))
    add_part(sk, op->operands[0], (waiting_part){add_all_but_targets, op, cotangent});
}
