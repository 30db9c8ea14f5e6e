/* Reshaping and tiling to run-time sizes. */
#include "builder/dynamic/toolkit.h"

static int64_t static_product(const hlo_shape *shape) {
  int64_t product = 1;
  for (int d = 0; d < shape->rank; d++) product *= dim_is_dynamic(shape, d) ? 1 : shape->dims[d];
  return product;
}

static hlo_op *times_dynamic_sizes(hlo_builder *builder, int64_t factor, const extent *extents,
                                   int rank) {
  hlo_op *product = wide_constant(builder, factor);
  for (int d = 0; d < rank; d++)
    if (extents[d].size) product = size_mul(builder, product, extent_value(builder, extents[d]));
  return product;
}

static hlo_op *add_dynamic_reshape(hlo_builder *builder, hlo_op *x, const extent *extents,
                                   int rank) {
  hlo_shape shape = shape_of_extents(x->shape->type, extents, rank);
  if (!shape.dynamic && !x->shape->dynamic)
    return hlo_reshape(builder, x, shape.dims, (size_t)rank);
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < rank; d++)
    sizes[d] = extents[d].size ? extents[d].size : s32_constant(builder, extents[d].bound);
  return hlo_dynamic_reshape(builder, x, sizes, (size_t)rank, &shape);
}

/* Room for rows, as `blocks` times `rows`, since no one bound can pass MAX_DYNAMIC_BOUND. */
typedef struct capacity {
  int64_t blocks, rows;
} capacity;

/* Where the room must be split, first makes the extents' bounds powers of two, so that it divides.
 */
static capacity capacity_for(extent *extents, int rank, int64_t width) {
  hlo_shape shape = shape_of_extents(HLO_PRED, extents, rank);
  bool must_split = shape_element_count(&shape) / width > MAX_DYNAMIC_BOUND;
  for (int d = 0; must_split && d < rank; d++) {
    int64_t rounded = 1;
    while (rounded < extents[d].bound && 2 * rounded <= MAX_DYNAMIC_BOUND) rounded *= 2;
    if (extents[d].size) extents[d].bound = rounded;
  }
  shape = shape_of_extents(HLO_PRED, extents, rank);
  capacity room = {1, shape_element_count(&shape) / width};
  while (room.rows > MAX_DYNAMIC_BOUND && room.rows % 2 == 0)
    room = (capacity){2 * room.blocks, room.rows / 2};
  return room;
}

/* A reshape needs as many elements at its bounds as its operand has at its own. So x is made one
 * block of rows, of a width that suits both, and the bounds on blocks and rows are changed. */
static hlo_op *reshape_through_rows(hlo_builder *builder, hlo_op *x, const extent *extents,
                                    const hlo_shape *wanted) {
  int64_t width = common_divisor(static_product(x->shape), static_product(wanted));
  extent from[MAX_RANK], to[MAX_RANK];
  extents_of_array(builder, x, from);
  for (int d = 0; d < wanted->rank; d++) to[d] = extents[d];
  capacity held = capacity_for(from, x->shape->rank, width),
           needed = capacity_for(to, wanted->rank, width);
  hlo_op *count =
      times_dynamic_sizes(builder, static_product(x->shape) / width, from, x->shape->rank);
  hlo_op *one = greater(held.blocks, needed.blocks) > 1 ? s32_constant(builder, 1) : NULL;
  extent flat[] = {{held.blocks, one},
                   {held.rows, hlo_convert_element_type(builder, count, HLO_S32)},
                   {width, NULL}};
  x = add_dynamic_reshape(builder, resize_array(builder, x, from), flat, 3);
  x = change_bound(builder, change_bound(builder, x, 1, needed.rows), 0, needed.blocks);
  return resize_array(builder, add_dynamic_reshape(builder, x, to, wanted->rank), extents);
}

static hlo_op *reshape_to_extents(hlo_builder *builder, hlo_op *x, const extent *extents,
                                  int rank) {
  hlo_shape shape = shape_of_extents(x->shape->type, extents, rank);
  bool keeps_sizes = rank == x->shape->rank;
  for (int d = 0; keeps_sizes && d < rank; d++) keeps_sizes = has_size(builder, x, d, extents[d]);
  if (keeps_sizes) return resize_array(builder, x, extents);
  int64_t held = shape_element_count(x->shape), needed = shape_element_count(&shape);
  if (held == needed || (!shape.dynamic && !x->shape->dynamic))
    return add_dynamic_reshape(builder, x, extents, rank);
  if (!held || !needed)
    return filler_only_along(builder, zeros_of_extents(builder, shape.type, extents, rank), 0);
  return reshape_through_rows(builder, x, extents, &shape);
}

/* What is left of x's elements after the other extents. Common factors cancel first, since
 * inference cannot see that n * m / n is m. */
static hlo_op *remaining_size(hlo_builder *builder, hlo_op *x, const extent *extents, int rank) {
  extent above[MAX_RANK], below[MAX_RANK];
  extents_of_array(builder, x, above);
  for (int place = 0; place < rank; place++) {
    below[place] = extents[place];
    for (int d = 0; below[place].size && d < x->shape->rank; d++)
      if (above[d].size && has_size(builder, x, d, extents[place]))
        above[d].size = below[place].size = NULL;
  }
  hlo_shape others = shape_of_extents(x->shape->type, extents, rank);
  int64_t held = static_product(x->shape), taken = static_product(&others);
  if (!held || !taken) return wide_constant(builder, 0);
  int64_t common = common_divisor(held, taken);
  hlo_op *divisor =
      size_at_least(builder, times_dynamic_sizes(builder, taken / common, below, rank), 1);
  return size_div(builder, times_dynamic_sizes(builder, held / common, above, x->shape->rank),
                  divisor);
}

/* Static counts that differ are left for the reshape to refuse. */
static void require_same_count(hlo_builder *builder, hlo_op *x, const extent *extents, int rank) {
  hlo_shape wanted = shape_of_extents(x->shape->type, extents, rank);
  if (!wanted.dynamic && !x->shape->dynamic) return;
  extent held[MAX_RANK];
  extents_of_array(builder, x, held);
  require_equal_sizes(builder,
                      times_dynamic_sizes(builder, static_product(x->shape), held, x->shape->rank),
                      times_dynamic_sizes(builder, static_product(&wanted), extents, rank),
                      "reshape: the operand has {0} elements, but the result would have {1}");
}

static hlo_op *reshape_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes) {
  const hlo_shape *from = checked_array(builder, x);
  int rank = vector_length(builder, sizes), rest = -1;
  hlo_op *entries[MAX_RANK];
  extent extents[MAX_RANK];
  read_vector(builder, sizes, rank, entries);
  int64_t fixed = 1, value;
  for (int d = 0; d < rank; d++)
    if (known_constant(builder, entries[d], &value) && value > 0 && value <= MAX_ELEMENTS / fixed)
      fixed *= value;
  for (int d = 0; d < rank; d++) {
    if (known_constant(builder, entries[d], &value) && value == -1) {
      if (rest >= 0) fail(HLO_INVALID, "only one size can be -1");
      extents[rest = d] = (extent){1, NULL};
    } else {
      extents[d] = extent_or_bound(builder, entries[d], shape_element_count(from) / fixed);
    }
  }
  if (rest >= 0)
    extents[rest] = extent_within(builder, remaining_size(builder, x, extents, rank), INT64_MAX);
  if (builder_checks(builder)) require_same_count(builder, x, extents, rank);
  builder_trust_sizes(builder);
  return reshape_to_extents(builder, x, extents, rank);
}

hlo_op *hlo_reshape_to(hlo_builder *builder, hlo_op *x, hlo_op *sizes) {
  RETURN_OP(builder, reshape_to(builder, x, sizes));
}

static hlo_op *tile(hlo_builder *builder, hlo_op *x, hlo_op *multiples) {
  builder_trust_sizes(builder);
  int rank = checked_array(builder, x)->rank;
  hlo_op *entries[MAX_RANK];
  read_vector(builder, multiples, rank, entries);
  for (int d = 0; d < rank; d++) {
    extent copies = extent_of_size(builder, entries[d]), extents[MAX_RANK];
    if (!copies.size && copies.bound == 1) continue;
    extents_of_array(builder, x, extents);
    hlo_op *repeated = insert_dimension(builder, x, d, copies);
    extents[d] = extent_of_size(builder, size_mul(builder, extent_value(builder, copies),
                                                  extent_value(builder, extents[d])));
    x = reshape_to_extents(builder, repeated, extents, rank);
  }
  return x;
}

hlo_op *hlo_tile(hlo_builder *builder, hlo_op *x, hlo_op *multiples) {
  RETURN_OP(builder, tile(builder, x, multiples));
}
