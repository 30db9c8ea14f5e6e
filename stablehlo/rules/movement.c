/* Ops that move elements or make arrays of given sizes. */
#include "builder/dynamic/toolkit.h"
#include "stablehlo/lowering.h"

static size_t operand_rank(const site *at) { return (size_t)site_array(at, 0)->rank; }

static hlo_op *result_sizes(const site *at, size_t operand) {
  return sizes_within_type(at->builder, at->in[operand], site_type(at, 0));
}

static hlo_op *lower_broadcast(const site *at) {
  int_list sizes = site_list(at, "broadcast_sizes");
  return hlo_broadcast(at->builder, at->in[0], sizes.at, sizes.count);
}

/* A `?` in the result is the operand's dimension that lands there. */
static hlo_op *lower_broadcast_in_dim(const site *at) {
  const int64_t *places = site_attributes(at, OP_BROADCAST).dimensions.at;
  const hlo_shape *shape = at->in[0]->shape;
  hlo_shape type = *site_type(at, 0);
  if (!shape->dynamic && !type.dynamic)
    return hlo_broadcast_in_dim(at->builder, at->in[0], type.dims, (size_t)type.rank, places);
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < type.rank; d++) {
    int source = int_list_find((int_list){places, (size_t)shape->rank}, d);
    if (dim_is_dynamic(&type, d) && source < 0)
      fail(HLO_INVALID, "nothing gives dimension %d of the result its size", d);
    sizes[d] = dim_is_dynamic(&type, d) ? hlo_get_dimension_size(at->builder, at->in[0], source)
                                        : hlo_constant_int(at->builder, HLO_S64, type.dims[d]);
  }
  return hlo_broadcast_to(at->builder, at->in[0],
                          hlo_size_vector(at->builder, sizes, (size_t)type.rank), places);
}

static hlo_op *lower_dynamic_broadcast(const site *at) {
  return hlo_broadcast_to(at->builder, at->in[0], result_sizes(at, 1),
                          site_attributes(at, OP_BROADCAST).dimensions.at);
}

static hlo_op *lower_iota(const site *at) {
  return hlo_iota(at->builder, site_bounded_type(at, 0), site_dimension(at, OP_IOTA));
}

static hlo_op *lower_dynamic_iota(const site *at) {
  return hlo_iota_to(at->builder, site_type(at, 0)->type, result_sizes(at, 0),
                     site_dimension(at, OP_IOTA));
}

static hlo_op *lower_reshape(const site *at) {
  hlo_shape type = *site_type(at, 0);
  if (!site_array(at, 0)->dynamic || __builtin_popcount(type.dynamic) > 1) {
    if (__builtin_popcount(type.dynamic) > 1) require_bounded_type(&type);
    return hlo_reshape(at->builder, at->in[0], type.dims, (size_t)type.rank);
  }
  if (type.dynamic) type.dims[__builtin_ctz(type.dynamic)] = -1;
  hlo_op *sizes = hlo_constant(at->builder, HLO_S64, DIMS(type.rank), type.dims);
  return hlo_reshape_to(at->builder, at->in[0], sizes);
}

/* The operand's elements bound each size too, whatever inference makes of it. */
static hlo_op *lower_dynamic_reshape(const site *at) {
  hlo_shape type = *site_type(at, 0);
  hlo_op **sizes = vector_entries(at->builder, at->in[1], (size_t)type.rank);
  int64_t room = shape_element_count(site_array(at, 0));
  bool is_empty = false;
  for (int d = 0; d < type.rank; d++) {
    if (dim_is_dynamic(&type, d)) continue;
    is_empty |= !type.dims[d];
    room /= is_empty ? 1 : type.dims[d];
  }
  for (int d = 0; d < type.rank && !is_empty; d++)
    if (type.dims[d] == MLIR_UNBOUNDED && !size_has_bound(at->builder, sizes[d]))
      type.dims[d] = room < MAX_DYNAMIC_BOUND ? room : MLIR_UNBOUNDED;
  return hlo_reshape_to(at->builder, at->in[0], sizes_within_type(at->builder, at->in[1], &type));
}

static hlo_op *lower_transpose(const site *at) {
  int_list order = site_attributes(at, OP_TRANSPOSE).dimensions;
  return hlo_transpose(at->builder, at->in[0], order.at, order.count);
}

static hlo_op *lower_reverse(const site *at) {
  int_list dimensions = site_attributes(at, OP_REVERSE).dimensions;
  return hlo_rev(at->builder, at->in[0], dimensions.at, dimensions.count);
}

static hlo_op *lower_concatenate(const site *at) {
  return hlo_concat_in_dim(at->builder, at->in, at->count, site_dimension(at, OP_CONCATENATE));
}

static hlo_op *lower_slice(const site *at) {
  size_t rank = operand_rank(at);
  return hlo_slice(at->builder, at->in[0],
                   site_column(at, OP_SLICE, offsetof(slice_dimension, start), rank),
                   site_column(at, OP_SLICE, offsetof(slice_dimension, limit), rank),
                   site_column(at, OP_SLICE, offsetof(slice_dimension, stride), rank), rank);
}

/* With strides of 1 this is a window, whose sizes are often known though its place is not. */
static hlo_op *lower_real_dynamic_slice(const site *at) {
  hlo_builder *builder = at->builder;
  size_t rank = operand_rank(at);
  const hlo_shape *type = site_type(at, 0);
  hlo_op **starts = vector_entries(builder, at->in[1], rank);
  hlo_op **sizes = vector_entries(builder, at->in[2], rank);
  hlo_op **strides = vector_entries(builder, at->in[3], rank);
  for (int d = 0; builder_checks(builder) && d < (int)rank; d++) {
    hlo_check_range(builder, starts[d], s32_constant(builder, 0), sizes[d],
                    "real_dynamic_slice: the start {0} must lie from 0 to the limit {2}");
    hlo_check_range(builder, sizes[d], s32_constant(builder, 0), wide_size(builder, at->in[0], d),
                    "real_dynamic_slice: the limit {0} is past the size {2}");
  }
  for (int d = 0; d < (int)rank; d++) {
    int64_t stride;
    if (!known_integer(builder, strides[d], &stride) || stride != 1 || type->rank != (int)rank)
      return hlo_slice_range(builder, at->in[0], at->in[1], at->in[2], at->in[3]);
    hlo_op *size = size_within_type(builder, hlo_sub(builder, sizes[d], starts[d]), type, d);
    sizes[d] = dim_is_dynamic(type, d) ? size_within_operand(builder, size, at->in[0], d) : size;
  }
  return hlo_slice_window(builder, at->in[0], at->in[1], hlo_size_vector(builder, sizes, rank));
}

static hlo_op *lower_pad(const site *at) {
  size_t rank = operand_rank(at);
  return hlo_pad(at->builder, at->in[0], at->in[1],
                 site_column(at, OP_PAD, offsetof(pad_dimension, low), rank),
                 site_column(at, OP_PAD, offsetof(pad_dimension, high), rank),
                 site_column(at, OP_PAD, offsetof(pad_dimension, interior), rank), rank);
}

/* Amounts that come from data get a bound, which a run checks. It is as high as the limits on
 * sizes and elements allow, with every dimension padded that much. */
static hlo_op *bounded_padding(const site *at, size_t operand, bool is_interior) {
  const hlo_shape *shape = site_array(at, 0);
  hlo_op **amounts = vector_entries(at->builder, at->in[operand], (size_t)shape->rank);
  for (int d = 0; d < shape->rank; d++) {
    if (size_has_bound(at->builder, amounts[d])) continue;
    int64_t most = INT64_C(1) << (shape->rank == 1 ? 28 : 44 / shape->rank);
    if (is_interior && shape->dims[d]) most /= shape->dims[d];
    amounts[d] = hlo_set_bound(at->builder, amounts[d], most);
  }
  return hlo_size_vector(at->builder, amounts, (size_t)shape->rank);
}

static hlo_op *lower_dynamic_pad(const site *at) {
  hlo_op *low = bounded_padding(at, 2, false), *high = bounded_padding(at, 3, false);
  return hlo_pad_by(at->builder, at->in[0], at->in[1], low, high, bounded_padding(at, 4, true));
}

static hlo_op *lower_get_dimension_size(const site *at) {
  return hlo_get_dimension_size(at->builder, at->in[0], site_integer(at, "dimension"));
}

static hlo_op *lower_set_dimension_size(const site *at) {
  return hlo_set_dimension_size(at->builder, at->in[0], at->in[1], site_integer(at, "dimension"));
}

const lowering_rule movement_lowerings[] = {
    {"broadcast", 1, .lower = lower_broadcast},
    {"broadcast_in_dim", 1, .lower = lower_broadcast_in_dim},
    {"concatenate", AT_LEAST(1), .lower = lower_concatenate},
    {"dynamic_broadcast_in_dim", 2, .lower = lower_dynamic_broadcast},
    {"dynamic_iota", 1, .lower = lower_dynamic_iota},
    {"dynamic_pad", 5, .lower = lower_dynamic_pad},
    {"dynamic_reshape", 2, .lower = lower_dynamic_reshape},
    {"get_dimension_size", 1, .lower = lower_get_dimension_size},
    {"iota", 0, .lower = lower_iota},
    {"pad", 2, .lower = lower_pad},
    {"real_dynamic_slice", 4, .lower = lower_real_dynamic_slice},
    {"reshape", 1, .lower = lower_reshape},
    {"reverse", 1, .lower = lower_reverse},
    {"set_dimension_size", 2, .lower = lower_set_dimension_size},
    {"slice", 1, .lower = lower_slice},
    {"transpose", 1, .lower = lower_transpose},
    {0},
};
