/* Reconciles the sizes that a program computes with what its types declare. */
#include "builder/dynamic/toolkit.h"
#include "hlo/base/integers.h"
#include "stablehlo/lowering.h"

static int_range range_of(hlo_builder *builder, hlo_op *value) {
  if (!shape_is_scalar(value->shape) || !type_is(value->shape->type, KINDS_BITS))
    fail(HLO_INVALID, "expected an integer scalar, not %s", shape_string(value->shape));
  return inference_element(builder_inference(builder), value, 0);
}

bool known_integer(hlo_builder *builder, hlo_op *value, int64_t *known) {
  int_range range = range_of(builder, value);
  *known = range.lower;
  return range.lower == range.upper;
}

int64_t upper_bound_of(hlo_builder *builder, hlo_op *value) {
  return range_of(builder, value).upper;
}

hlo_op **vector_entries(hlo_builder *builder, hlo_op *vector, size_t count) {
  const hlo_shape *shape = vector->shape;
  if (!type_is(shape->type, KINDS_INTEGER) || shape->rank != 1 || shape->dims[0] != (int64_t)count)
    fail(HLO_INVALID, "expected a vector of %zu integers, not %s", count, shape_string(shape));
  hlo_op **entries = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++) entries[i] = hlo_size_at(builder, vector, (int64_t)i);
  return entries;
}

static hlo_op *with_bound(hlo_builder *builder, hlo_op *size, int64_t bound) {
  size = hlo_max(builder, size, hlo_constant_int(builder, size->shape->type, 0));
  return hlo_set_bound(builder, size, bound);
}

hlo_op *size_within_type(hlo_builder *builder, hlo_op *size, const hlo_shape *type, int dimension) {
  int64_t declared = type->dims[dimension];
  if (!dim_is_dynamic(type, dimension)) {
    hlo_op *fixed = hlo_constant_int(builder, declared > INT32_MAX ? HLO_S64 : HLO_S32, declared);
    if (builder_checks(builder))
      require_equal_sizes(builder, size, fixed, "a size is {0}, but its type declares {1}");
    return fixed;
  }
  if (declared == MLIR_UNBOUNDED || declared >= upper_bound_of(builder, size)) return size;
  return with_bound(builder, size, declared);
}

/* Several sizes of one array share what the limit on elements leaves beside the others, less a
 * factor of 16 to pad with. */
static int64_t last_resort_bound(hlo_builder *builder, hlo_op *const *sizes, int rank,
                                 uint32_t open) {
  int64_t room = MAX_ELEMENTS / 16, bound = LAST_RESORT_BOUND;
  for (int d = 0; d < rank; d++)
    if (!set_has(open, d)) room /= greater(upper_bound_of(builder, sizes[d]), 1);
  int bits = room ? (63 - __builtin_clzll((uint64_t)room)) / __builtin_popcount(open) : 0;
  return lesser(bound, INT64_C(1) << bits);
}

hlo_op *sizes_within_type(hlo_builder *builder, hlo_op *vector, const hlo_shape *type) {
  hlo_op **sizes = vector_entries(builder, vector, (size_t)type->rank);
  uint32_t open = 0;
  for (int d = 0; d < type->rank; d++) {
    sizes[d] = size_within_type(builder, sizes[d], type, d);
    if (type->dims[d] == MLIR_UNBOUNDED && !size_has_bound(builder, sizes[d]))
      open |= UINT32_C(1) << d;
  }
  int64_t bound = open ? last_resort_bound(builder, sizes, type->rank, open) : 0;
  for (int d = 0; d < type->rank; d++)
    if (set_has(open, d)) sizes[d] = with_bound(builder, sizes[d], bound);
  return hlo_size_vector(builder, sizes, (size_t)type->rank);
}

hlo_op *size_within_operand(hlo_builder *builder, hlo_op *size, hlo_op *x, int dimension) {
  int64_t room = x->shape->dims[dimension];
  if (upper_bound_of(builder, size) <= room) return size;
  return hlo_min(builder, size, hlo_constant_int(builder, size->shape->type, room));
}

hlo_op *resized_in(hlo_builder *builder, hlo_op *x, hlo_op *size, int64_t dimension) {
  size_t rank = (size_t)checked_dimension(builder, x, dimension)->rank;
  hlo_op **sizes = vector_entries(builder, hlo_shape_vector(builder, x, HLO_S32), rank);
  sizes[dimension] = size;
  return hlo_resize(builder, x, hlo_size_vector(builder, sizes, rank));
}

void require_equal_shapes(hlo_builder *builder, hlo_op *const *operands, size_t count,
                          uint32_t may_be_scalar) {
  const hlo_shape *model = NULL;
  int64_t sizes[MAX_RANK]; /* The static ones so far. */
  uint32_t known = 0;
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *shape = checked_array(builder, operands[i]);
    if (!shape->rank && i < 32 && set_has(may_be_scalar, (int64_t)i)) continue;
    if (!model) model = shape;
    bool fits = shape->rank == model->rank;
    for (int d = 0; fits && d < shape->rank; d++) {
      if (dim_is_dynamic(shape, d)) continue;
      fits = !set_has(known, d) || sizes[d] == shape->dims[d];
      sizes[d] = shape->dims[d];
      known |= UINT32_C(1) << d;
    }
    if (!fits)
      fail(HLO_INVALID, "its operands must have one shape, but are %s and %s; broadcast them first",
           shape_string(model), shape_string(shape));
  }
}

void require_bounded_type(const hlo_shape *type) {
  for (size_t i = 0; i < type->count; i++) require_bounded_type(type->elements[i]);
  for (int d = 0; d < type->rank; d++)
    if (type->dims[d] == MLIR_UNBOUNDED)
      fail(HLO_UNSUPPORTED, "nothing bounds dimension %d of %s; give its type a #stablehlo.bounds",
           d, mlir_type_string(type));
}

/* The shape that a value should have, given its declared type; NULL if the two conflict. */
static const hlo_shape *refined(const hlo_shape *shape, const hlo_shape *type) {
  if (shape->type != type->type || shape->rank != type->rank || shape->count != type->count)
    return NULL;
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  bool differs = false;
  for (size_t i = 0; i < shape->count; i++) {
    if (!(elements[i] = refined(shape->elements[i], type->elements[i]))) return NULL;
    differs |= elements[i] != shape->elements[i];
  }
  if (differs) return shape_tuple(scratch(), elements, shape->count);
  hlo_shape result = *shape;
  for (int d = 0; d < shape->rank; d++) {
    if (dim_is_dynamic(type, d)) continue;
    if (!dim_is_dynamic(shape, d) && shape->dims[d] != type->dims[d]) return NULL;
    shape_set_dim(&result, d, type->dims[d], false);
  }
  return result.dynamic == shape->dynamic ? shape : shape_keep(scratch(), result);
}

/* Without this, an array that is shorter than its type says would be extended with zeros. */
static void assert_static_sizes(hlo_builder *builder, hlo_op *x, const hlo_shape *type) {
  for (int d = 0; d < type->rank; d++) {
    if (dim_is_dynamic(type, d) || !dim_is_dynamic(x->shape, d)) continue;
    hlo_op *size =
        hlo_convert_element_type(builder, hlo_get_dimension_size(builder, x, d), HLO_S64);
    hlo_assert(builder, hlo_eq(builder, size, hlo_constant_int(builder, HLO_S64, type->dims[d])),
               arena_printf(scratch(), "a value is declared as %s, but dimension %d has size {0}",
                            mlir_type_string(type), d),
               OPS(size));
  }
}

hlo_op *fitted_to_type(const lowering *state, hlo_builder *builder, hlo_op *value,
                       const hlo_shape *type) {
  const hlo_shape *shape = refined(value->shape, type);
  if (!shape)
    fail(HLO_INVALID, "a value is declared as %s, but it is %s", mlir_type_string(type),
         shape_string(value->shape));
  if (shape == value->shape) return value;
  if (!state->is_jax_export) assert_static_sizes(builder, value, type);
  return hlo_conform(builder, value, shape);
}
