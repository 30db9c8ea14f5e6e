/* The tensor dialect's slices and reshapes, which PyTorch's exporters mix with StableHLO. */
#include "builder/dynamic/toolkit.h"
#include "stablehlo/lowering.h"

/* A list's entries as s64 scalars. Those that it leaves open are the operands from `*next` on. */
static hlo_op **mixed_list(const site *at, const char *name, size_t count, size_t *next) {
  const int64_t *numbers = site_list_of(at, name, count);
  hlo_op **entries = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] == MLIR_FROM_OPERAND && *next == at->count)
      fail(HLO_INVALID, "`%s` needs more operands", name);
    entries[i] = numbers[i] == MLIR_FROM_OPERAND ? wide(at->builder, at->in[(*next)++])
                                                 : wide_constant(at->builder, numbers[i]);
  }
  return entries;
}

/* Offsets, sizes and strides, and the position past the last element. */
typedef struct box {
  size_t rank;
  hlo_op **offsets, **sizes, **strides, *ends[MAX_RANK];
  bool is_dense;
} box;

static box box_in(const site *at, size_t operand) {
  hlo_builder *b = at->builder;
  hlo_op *x = at->in[operand], *zero = wide_constant(b, 0), *one = wide_constant(b, 1);
  size_t next = operand + 1;
  box part = {.rank = (size_t)site_array(at, operand)->rank, .is_dense = true};
  part.offsets = mixed_list(at, "static_offsets", part.rank, &next);
  part.sizes = mixed_list(at, "static_sizes", part.rank, &next);
  part.strides = mixed_list(at, "static_strides", part.rank, &next);
  for (int d = 0; d < (int)part.rank; d++) {
    int64_t stride;
    if (!known_integer(b, part.strides[d], &stride) || stride < 1)
      fail(HLO_UNSUPPORTED, "its strides must be positive constants");
    part.is_dense &= stride == 1;
    hlo_op *span = hlo_add(b, hlo_mul(b, hlo_sub(b, part.sizes[d], one), part.strides[d]), one);
    part.ends[d] = hlo_add(b, part.offsets[d], hlo_max(b, span, zero));
    hlo_check_range(b, part.sizes[d], zero, wide_size(b, x, d),
                    "a slice of {0} does not fit the size {2}");
    hlo_check_range(b, part.offsets[d], zero, wide_size(b, x, d),
                    "a slice starts at {0}, outside the size {2}");
    hlo_check_range(b, part.ends[d], zero, wide_size(b, x, d),
                    "a slice ends at {0}, past the size {2}");
    part.sizes[d] = size_within_operand(b, part.sizes[d], x, d);
  }
  return part;
}

/* The result may leave out dimensions of size 1. */
static hlo_op *lower_extract_slice(const site *at) {
  hlo_builder *b = at->builder;
  box part = box_in(at, 0);
  const hlo_shape *type = site_type(at, 0);
  hlo_op *starts = hlo_size_vector(b, part.offsets, part.rank), *kept[MAX_RANK];
  hlo_op *x =
      part.is_dense
          ? hlo_slice_window(b, at->in[0], starts, hlo_size_vector(b, part.sizes, part.rank))
          : hlo_slice_range(b, at->in[0], starts, hlo_size_vector(b, part.ends, part.rank),
                            hlo_size_vector(b, part.strides, part.rank));
  if ((size_t)type->rank >= part.rank) return x;
  size_t count = 0;
  for (size_t d = 0; d < part.rank; d++) {
    int64_t size;
    bool is_one = known_integer(b, part.sizes[d], &size) && size == 1;
    bool wants_one = count < (size_t)type->rank && !dim_is_dynamic(type, (int64_t)count) &&
                     type->dims[count] == 1;
    if (!is_one || wants_one) kept[count++] = part.sizes[d];
  }
  return hlo_reshape_to(b, x, hlo_size_vector(b, kept, count));
}

/* With strides, the update and a mask of it are spread over the whole array. */
static hlo_op *lower_insert_slice(const site *at) {
  hlo_builder *b = at->builder;
  box part = box_in(at, 1);
  hlo_op *sizes = hlo_size_vector(b, part.sizes, part.rank), *whole = at->in[1];
  hlo_op *update = hlo_reshape_to(b, at->in[0], sizes);
  hlo_op *starts = hlo_size_vector(b, part.offsets, part.rank);
  if (part.is_dense) return hlo_update_window(b, whole, update, starts);
  hlo_op *gaps = hlo_sub(b, hlo_size_vector(b, part.strides, part.rank), wide_constant(b, 1));
  hlo_op *none = hlo_mul(b, gaps, wide_constant(b, 0)), *no = hlo_constant_int(b, HLO_PRED, 0);
  hlo_op *mask = hlo_broadcast_like(b, hlo_not(b, no), update, NULL);
  mask = hlo_update_window(b, hlo_broadcast_like(b, no, whole, NULL),
                           hlo_pad_by(b, mask, no, none, none, gaps), starts);
  update = hlo_pad_by(b, update, hlo_constant_int(b, update->shape->type, 0), none, none, gaps);
  return hlo_select(b, mask, hlo_update_window(b, whole, update, starts), whole);
}

static hlo_op *lower_collapse_shape(const site *at) {
  hlo_builder *b = at->builder;
  mlir_attributes groups = site_attribute(at, "reassociation")->items;
  hlo_op **sizes = NEW_ARRAY(scratch(), hlo_op *, groups.count);
  int64_t next = 0;
  for (size_t g = 0; g < groups.count; g++) {
    sizes[g] = wide_constant(b, 1);
    for (size_t i = 0; i < groups.at[g].items.count; i++, next++) {
      checked_dimension(b, at->in[0], next);
      sizes[g] = hlo_mul(b, sizes[g], wide_size(b, at->in[0], next));
    }
  }
  return hlo_reshape_to(b, at->in[0], hlo_size_vector(b, sizes, groups.count));
}

static hlo_op *lower_expand_shape(const site *at) {
  const hlo_shape *type = site_type(at, 0);
  if (__builtin_popcount(type->dynamic) < 2)
    return lowering_rule_named(at->lowering, "reshape")->lower(at);
  hlo_op **sizes = mixed_list(at, "static_output_shape", (size_t)type->rank, &(size_t){1});
  hlo_op *vector = hlo_size_vector(at->builder, sizes, (size_t)type->rank);
  return hlo_reshape_to(at->builder, at->in[0], sizes_within_type(at->builder, vector, type));
}

/* Its elements may be anything. The operands are the sizes of the `?` dimensions. */
static hlo_op *lower_empty(const site *at) {
  hlo_builder *b = at->builder;
  const hlo_shape *type = site_type(at, 0);
  if ((size_t)__builtin_popcount(type->dynamic) != at->count)
    fail(HLO_INVALID, "it takes a size for each `?` of its type");
  hlo_op *sizes[MAX_RANK];
  for (int d = 0, next = 0; d < type->rank; d++)
    sizes[d] = dim_is_dynamic(type, d) ? wide(b, at->in[next++]) : wide_constant(b, type->dims[d]);
  hlo_op *vector = sizes_within_type(b, hlo_size_vector(b, sizes, (size_t)type->rank), type);
  return hlo_broadcast_to(b, hlo_constant_int(b, type->type, 0), vector, NULL);
}

const lowering_rule tensor_lowerings[] = {
    {"tensor.collapse_shape", 1, .lower = lower_collapse_shape},
    {"tensor.empty", AT_LEAST(0), .lower = lower_empty},
    {"tensor.expand_shape", AT_LEAST(1), .lower = lower_expand_shape},
    {"tensor.extract_slice", AT_LEAST(1), .lower = lower_extract_slice},
    {"tensor.insert_slice", AT_LEAST(2), .lower = lower_insert_slice},
    {0},
};
