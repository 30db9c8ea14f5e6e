/* Slices, windows and pads at run-time positions. A dynamic-slice would read a whole bound, so it
 * serves only for sizes that are known when building. */
#include "builder/dynamic/toolkit.h"

static void read_wide(hlo_builder *builder, hlo_op *vector, int rank, hlo_op **entries) {
  read_vector(builder, vector, rank, entries);
  for (int d = 0; d < rank; d++) entries[d] = wide(builder, entries[d]);
}

static void read_wide_or(hlo_builder *builder, hlo_op *vector, int rank, int64_t otherwise,
                         hlo_op **entries) {
  for (int d = 0; d < rank; d++) entries[d] = wide_constant(builder, otherwise);
  if (vector) read_wide(builder, vector, rank, entries);
}

/* One dynamic-slice of every dimension with a start. The others stay whole. */
static hlo_op *slice_fixed_windows(hlo_builder *builder, hlo_op *x, hlo_op *const *starts,
                                   const extent *windows) {
  int rank = x->shape->rank;
  hlo_op *positions[MAX_RANK];
  int64_t sizes[MAX_RANK];
  extent extents[MAX_RANK];
  for (int d = 0; d < rank; d++) {
    extents[d] = starts[d] ? windows[d] : extent_of_dimension(builder, x, d);
    positions[d] = starts[d] ? starts[d] : wide_constant(builder, 0);
    sizes[d] = lesser(extents[d].bound, x->shape->dims[d]);
  }
  return resize_array(builder, hlo_dynamic_slice(builder, x, positions, sizes, (size_t)rank),
                      extents);
}

/* The `length` elements that end at `limit`. Sizes can only cut an array's end, so it is turned
 * round for the second cut. The fast engine does all four steps with strides. */
static hlo_op *slice_ending_at(hlo_builder *builder, hlo_op *x, int64_t d, hlo_op *limit,
                               extent length) {
  extent head = extent_within(builder, limit, x->shape->dims[d]);
  x = hlo_rev(builder, resize_dimension(builder, x, d, head), &d, 1);
  return hlo_rev(builder, resize_dimension(builder, x, d, length), &d, 1);
}

/* `length` elements at start, start + stride..., which all lie inside x. */
static hlo_op *slice_inside(hlo_builder *builder, hlo_op *x, int64_t d, hlo_op *start,
                            hlo_op *stride, extent length) {
  int64_t first, step, bound = x->shape->dims[d];
  bool has_step = known_constant(builder, stride, &step);
  if (known_constant(builder, start, &first) && has_step) {
    first = lesser(first, bound);
    int64_t limit = length.bound <= (bound - first) / step ? first + length.bound * step : bound;
    x = slice_exactly(builder, x, d, (slice_dimension){first, limit, step});
    return resize_dimension(builder, x, d, length);
  }
  if (!has_step || step != 1) {
    hlo_op *offsets = hlo_mul(builder, count_up(builder, HLO_S64, length), stride);
    return hlo_take(builder, x, hlo_add(builder, offsets, start), d);
  }
  /* A slice of one element may extend its operand, which would copy the whole reversed head. */
  if (length.size && length.bound > 1) {
    hlo_op *limit = size_add(builder, start, extent_value(builder, length));
    return slice_ending_at(builder, x, d, size_min(builder, limit, wide_size(builder, x, d)),
                           length);
  }
  hlo_op *starts[MAX_RANK] = {0};
  extent windows[MAX_RANK] = {0};
  starts[d] = start;
  windows[d] = length;
  return slice_fixed_windows(builder, x, starts, windows);
}

/* `longest` bounds limit - start, and may know more than can be seen once those are clamped. */
static hlo_op *slice_between(hlo_builder *builder, hlo_op *x, int64_t d, hlo_op *start,
                             hlo_op *limit, hlo_op *stride, hlo_op *longest) {
  start = size_at_least(builder, start, 0);
  limit = size_min(builder, limit, wide_size(builder, x, d));
  stride = size_at_least(builder, stride, 1);
  int64_t most = greater(known_range(builder, steps_in(builder, longest, stride)).upper, 0);
  hlo_op *count = steps_in(builder, size_sub(builder, limit, start), stride);
  return slice_inside(builder, x, d, start, stride,
                      extent_within(builder, count, lesser(most, x->shape->dims[d])));
}

static hlo_op *slice_range(hlo_builder *builder, hlo_op *x, hlo_op *start_vector,
                           hlo_op *limit_vector, hlo_op *stride_vector) {
  builder_trust_sizes(builder);
  int rank = checked_array(builder, x)->rank;
  hlo_op *starts[MAX_RANK], *limits[MAX_RANK], *strides[MAX_RANK];
  read_wide(builder, start_vector, rank, starts);
  read_wide(builder, limit_vector, rank, limits);
  read_wide_or(builder, stride_vector, rank, 1, strides);
  for (int d = 0; d < rank; d++)
    x = slice_between(builder, x, d, starts[d], limits[d], strides[d],
                      size_sub(builder, limits[d], starts[d]));
  return x;
}

hlo_op *hlo_slice_range(hlo_builder *builder, hlo_op *x, hlo_op *starts, hlo_op *limits,
                        hlo_op *strides) {
  RETURN_OP(builder, slice_range(builder, x, starts, limits, strides));
}

static hlo_op *from_either_end(hlo_builder *builder, hlo_op *position, hlo_op *size) {
  position = wide(builder, position);
  int_range range = known_range(builder, position);
  if (range.lower >= 0) return position;
  hlo_op *from_end = size_add(builder, size, position);
  if (range.upper < 0) return from_end;
  return hlo_select(builder, hlo_lt(builder, position, wide_constant(builder, 0)), from_end,
                    position);
}

static hlo_op *slice_range_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *start, hlo_op *limit,
                                  hlo_op *stride, int64_t dimension) {
  checked_dimension(builder, x, dimension);
  builder_trust_sizes(builder);
  hlo_op *size = wide_size(builder, x, dimension);
  start = start ? from_either_end(builder, start, size) : wide_constant(builder, 0);
  limit = limit ? from_either_end(builder, limit, size) : size;
  stride = stride ? wide(builder, stride) : wide_constant(builder, 1);
  if (known_range(builder, stride).upper < 1)
    fail(HLO_INVALID, "the stride must be positive; hlo_rev reverses");
  if (known_range(builder, stride).lower < 1)
    hlo_assert(builder, hlo_gt(builder, stride, wide_constant(builder, 0)),
               "the stride of a slice must be positive, but is {0}", &stride, 1);
  return slice_between(builder, x, dimension, start, limit, stride,
                       size_sub(builder, limit, start));
}

hlo_op *hlo_slice_range_in_dim(hlo_builder *builder, hlo_op *x, hlo_op *start, hlo_op *limit,
                               hlo_op *stride, int64_t dimension) {
  RETURN_OP(builder, slice_range_in_dim(builder, x, start, limit, stride, dimension));
}

static hlo_op *start_inside(hlo_builder *builder, hlo_op *start, hlo_op *length, hlo_op *size) {
  return size_at_least(builder, size_min(builder, start, size_sub(builder, size, length)), 0);
}

static hlo_op *slice_window(hlo_builder *builder, hlo_op *x, hlo_op *start_vector,
                            hlo_op *size_vector) {
  builder_trust_sizes(builder);
  const hlo_shape *shape = checked_array(builder, x);
  hlo_op *starts[MAX_RANK], *sizes[MAX_RANK], *fixed_starts[MAX_RANK] = {0};
  extent windows[MAX_RANK];
  read_wide(builder, start_vector, shape->rank, starts);
  read_vector(builder, size_vector, shape->rank, sizes);
  bool any_fixed = false;
  for (int d = 0; d < shape->rank; d++) {
    windows[d] = extent_or_bound(builder, sizes[d], shape->dims[d]);
    if (!windows[d].size && !has_size(builder, x, d, windows[d]))
      any_fixed = (fixed_starts[d] = starts[d]);
  }
  if (any_fixed) x = slice_fixed_windows(builder, x, fixed_starts, windows);
  for (int d = 0; d < shape->rank; d++) {
    if (has_size(builder, x, d, windows[d])) continue;
    hlo_op *size = wide_size(builder, x, d),
           *length = size_min(builder, extent_value(builder, windows[d]), size);
    x = slice_inside(builder, x, d, start_inside(builder, starts[d], length, size),
                     wide_constant(builder, 1), extent_within(builder, length, windows[d].bound));
  }
  return resize_array(builder, x, windows);
}

hlo_op *hlo_slice_window(hlo_builder *builder, hlo_op *x, hlo_op *starts, hlo_op *sizes) {
  RETURN_OP(builder, slice_window(builder, x, starts, sizes));
}

/* A scatter of one window, which unlike a dynamic-update-slice never imposes its size. */
static hlo_op *scatter_window(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op **starts) {
  size_t rank = (size_t)x->shape->rank;
  int64_t all[MAX_RANK];
  for (int d = 0; d < (int)rank; d++) {
    all[d] = d;
    hlo_op *size = wide_size(builder, x, d),
           *length = size_min(builder, wide_size(builder, update, d), size);
    update = resize_dimension(builder, update, d,
                              extent_within(builder, length, update->shape->dims[d]));
    starts[d] = start_inside(builder, starts[d], length, size);
  }
  hlo_indexing indexing = {.struct_size = sizeof indexing,
                           .window_dims = all,
                           .window_dim_count = rank,
                           .index_map = all,
                           .index_map_count = rank,
                           .indices_are_sorted = true,
                           .unique_indices = true};
  return hlo_scatter(builder, &x, hlo_size_vector(builder, starts, rank), &update, 1, NULL,
                     &indexing);
}

static hlo_op *update_window(hlo_builder *builder, hlo_op *x, hlo_op *update,
                             hlo_op *start_vector) {
  builder_trust_sizes(builder);
  const hlo_shape *shape = checked_array(builder, x);
  checked_rank(builder, update, (size_t)shape->rank);
  hlo_op *starts[MAX_RANK];
  read_wide(builder, start_vector, shape->rank, starts);
  bool imposes_size = false;
  for (int d = 0; d < shape->rank; d++) {
    update = lower_bound_to(builder, update, d, shape->dims[d]);
    imposes_size |= dim_is_dynamic(update->shape, d) && update->shape->dims[d] == shape->dims[d] &&
                    !has_size(builder, update, d, extent_of_dimension(builder, x, d));
  }
  if (imposes_size) return scatter_window(builder, x, update, starts);
  return add_update(builder, x, update, starts, (size_t)shape->rank);
}

hlo_op *hlo_update_window(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op *starts) {
  RETURN_OP(builder, update_window(builder, x, update, starts));
}

typedef struct pad_amounts {
  hlo_op *low, *high, *interior;
} pad_amounts;

static hlo_op *filler(hlo_builder *builder, hlo_op *x, hlo_op *value, int d, extent length) {
  extent extents[MAX_RANK];
  extents_of_array(builder, x, extents);
  extents[d] = length;
  return broadcast_to_extents(builder, value, extents, x->shape->rank, NULL);
}

static hlo_op *pad_ends(hlo_builder *builder, hlo_op *x, hlo_op *value, int d, pad_amounts by,
                        extent padded) {
  hlo_op *total = extent_value(builder, padded), *size = wide_size(builder, x, d), *parts[3];
  extent before = extent_within(builder, size_min(builder, by.low, total), padded.bound);
  extent after = extent_within(builder, size_min(builder, by.high, total), padded.bound);
  hlo_op *dropped = size_sub(builder, wide_constant(builder, 0), by.low);
  size_t count = 0;
  if (before.bound) parts[count++] = filler(builder, x, value, d, before);
  parts[count++] = slice_between(builder, x, d, dropped, size, wide_constant(builder, 1), size);
  if (after.bound) parts[count++] = filler(builder, x, value, d, after);
  return resize_dimension(builder, hlo_concat_in_dim(builder, parts, count, d), d, padded);
}

/* Each position of the result looks up the element that falls there, if one does. */
static hlo_op *pad_by_lookup(hlo_builder *builder, hlo_op *x, hlo_op *value, int d, pad_amounts by,
                             extent padded) {
  hlo_op *zero = wide_constant(builder, 0),
         *period = size_add(builder, by.interior, wide_constant(builder, 1));
  hlo_op *offsets = hlo_sub(builder, count_up(builder, HLO_S64, padded), by.low);
  hlo_op *sources = hlo_div(builder, offsets, period);
  hlo_op *has_source = hlo_ge(builder, offsets, zero);
  has_source = hlo_and(builder, has_source, hlo_lt(builder, sources, wide_size(builder, x, d)));
  has_source =
      hlo_and(builder, has_source, hlo_eq(builder, hlo_mul(builder, sources, period), offsets));
  hlo_op *found = hlo_take(builder, x, sources, d);
  return hlo_select(builder, broadcast_at_bounds(builder, has_source, found->shape, (int64_t[]){d}),
                    found, value);
}

static hlo_op *pad_dimension_by(hlo_builder *builder, hlo_op *x, hlo_op *value, int d,
                                pad_amounts by) {
  hlo_op *size = wide_size(builder, x, d);
  hlo_op *gaps = size_at_least(builder, size_sub(builder, size, wide_constant(builder, 1)), 0);
  hlo_op *spread = size_add(builder, size, size_mul(builder, gaps, by.interior));
  extent padded =
      extent_of_size(builder, size_add(builder, size_add(builder, spread, by.low), by.high));
  int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0}, interior[MAX_RANK] = {0};
  if (!padded.bound) return resize_dimension(builder, x, d, padded);
  if (known_constant(builder, by.low, &low[d]) && known_constant(builder, by.high, &high[d]) &&
      known_constant(builder, by.interior, &interior[d]))
    return low[d] || high[d] || interior[d]
               ? hlo_pad(builder, x, value, low, high, interior, (size_t)x->shape->rank)
               : x;
  bool has_interior = known_range(builder, by.interior).upper > 0;
  return (has_interior ? pad_by_lookup : pad_ends)(builder, x, value, d, by, padded);
}

static hlo_op *pad_by(hlo_builder *builder, hlo_op *x, hlo_op *value, hlo_op *low, hlo_op *high,
                      hlo_op *interior) {
  builder_trust_sizes(builder);
  const hlo_shape *shape = checked_array(builder, x);
  if (checked_shape(builder, value)->type != shape->type || value->shape->rank)
    fail(HLO_INVALID, "%s cannot be padded with %s", shape_string(shape),
         shape_string(value->shape));
  hlo_op *lows[MAX_RANK], *highs[MAX_RANK], *interiors[MAX_RANK];
  read_wide_or(builder, low, shape->rank, 0, lows);
  read_wide_or(builder, high, shape->rank, 0, highs);
  read_wide_or(builder, interior, shape->rank, 0, interiors);
  for (int d = 0; d < shape->rank; d++)
    x = pad_dimension_by(builder, x, value, d,
                         (pad_amounts){lows[d], highs[d], size_at_least(builder, interiors[d], 0)});
  return x;
}

hlo_op *hlo_pad_by(hlo_builder *builder, hlo_op *x, hlo_op *value, hlo_op *low, hlo_op *high,
                   hlo_op *interior) {
  RETURN_OP(builder, pad_by(builder, x, value, low, high, interior));
}
