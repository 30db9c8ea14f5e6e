/* Sizes as values: arithmetic on them, vectors of them, and promises about them. */
#include "builder/dynamic/toolkit.h"

#include <string.h>

int_range known_range(hlo_builder *builder, const hlo_op *scalar) {
  return inference_element(builder_inference(builder), scalar, 0);
}

bool known_constant(hlo_builder *builder, const hlo_op *scalar, int64_t *value) {
  int_range range = known_range(builder, scalar);
  *value = range.lower;
  return range.lower == range.upper;
}

static bool is_known_to_be(hlo_builder *builder, const hlo_op *scalar, int64_t wanted) {
  int64_t value;
  return known_constant(builder, scalar, &value) && value == wanted;
}

hlo_op *checked_integer(const hlo_builder *builder, hlo_op *scalar) {
  const hlo_shape *shape = checked_shape(builder, scalar);
  if (!type_is(shape->type, KINDS_INTEGER) || shape->rank)
    fail(HLO_INVALID, "it needs an integer scalar, not %s", shape_string(shape));
  return scalar;
}

hlo_op *wide_constant(hlo_builder *builder, int64_t value) {
  return builder_scalar(builder, HLO_S64,
                        (scalar){.s = greater(lesser(value, MAX_ELEMENTS), -MAX_ELEMENTS)});
}

hlo_op *wide(hlo_builder *builder, hlo_op *scalar) {
  int_range range = known_range(builder, checked_integer(builder, scalar));
  if (range.lower == range.upper) return wide_constant(builder, range.lower);
  hlo_type type = scalar->shape->type;
  if (range.upper > MAX_ELEMENTS)
    scalar = hlo_min(builder, scalar, hlo_constant_int(builder, type, MAX_ELEMENTS));
  if (range.lower < -MAX_ELEMENTS)
    scalar = hlo_max(builder, scalar, wide_constant(builder, -MAX_ELEMENTS));
  op_key key = {{OP_CONVERT, scalar->index}};
  hlo_op *converted = *remembered_op(builder, key);
  if (!converted) converted = hlo_convert_element_type(builder, scalar, HLO_S64);
  return *remembered_op(builder, key) = converted;
}

hlo_op *wide_size(hlo_builder *builder, hlo_op *x, int64_t dimension) {
  return extent_value(builder, extent_of_dimension(builder, x, dimension));
}

/* Equal sums are one op, which lets inference and has_size see that they are equal. */
static hlo_op *arithmetic(hlo_builder *builder, opcode code, hlo_op *a, hlo_op *b) {
  op_key key = {{code, a->index, b->index}};
  hlo_op *result = *remembered_op(builder, key);
  if (!result) result = wide(builder, add_plain(builder, code, OPS(a, b)));
  return *remembered_op(builder, key) = result;
}

hlo_op *size_add(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  if (is_known_to_be(builder, a, 0)) return b;
  return is_known_to_be(builder, b, 0) ? a : arithmetic(builder, OP_ADD, a, b);
}

hlo_op *size_sub(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  if (a == b) return wide_constant(builder, 0);
  return is_known_to_be(builder, b, 0) ? a : arithmetic(builder, OP_SUBTRACT, a, b);
}

hlo_op *size_mul(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  if (is_known_to_be(builder, a, 1)) return b;
  return is_known_to_be(builder, b, 1) ? a : arithmetic(builder, OP_MULTIPLY, a, b);
}

hlo_op *size_div(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  return is_known_to_be(builder, b, 1) ? a : arithmetic(builder, OP_DIVIDE, a, b);
}

hlo_op *size_min(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  int_range difference = known_range(builder, size_sub(builder, a, b));
  return difference.upper <= 0   ? a
         : difference.lower >= 0 ? b
                                 : arithmetic(builder, OP_MINIMUM, a, b);
}

hlo_op *size_max(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  int_range difference = known_range(builder, size_sub(builder, a, b));
  return difference.lower >= 0   ? a
         : difference.upper <= 0 ? b
                                 : arithmetic(builder, OP_MAXIMUM, a, b);
}

hlo_op *size_at_least(hlo_builder *builder, hlo_op *a, int64_t least) {
  return size_max(builder, a, wide_constant(builder, least));
}

/* Adding the step before dividing would lose the bound when the step has none. */
hlo_op *steps_in(hlo_builder *builder, hlo_op *span, hlo_op *step) {
  if (is_known_to_be(builder, step, 1)) return span;
  hlo_op *one = wide_constant(builder, 1);
  return size_min(
      builder, size_add(builder, size_div(builder, size_sub(builder, span, one), step), one), span);
}

static const hlo_shape *checked_vector(const hlo_builder *builder, const hlo_op *vector) {
  const hlo_shape *shape = checked_shape(builder, vector);
  if (!type_is(shape->type, KINDS_INTEGER) || shape->rank != 1 || shape->dynamic)
    fail(HLO_INVALID, "it needs a static vector of integers, not %s", shape_string(shape));
  return shape;
}

int vector_length(const hlo_builder *builder, const hlo_op *vector) {
  int64_t length = checked_vector(builder, vector)->dims[0];
  if (length > MAX_RANK)
    fail(HLO_LIMIT, "%" PRId64 " dimensions are more than the limit of %d", length, MAX_RANK);
  return (int)length;
}

/* Looks through the ops that vectors are made with, so that they need never be computed. */
static hlo_op *entry_of(hlo_builder *builder, hlo_op *vector, int64_t index, int depth) {
  enum { DEEPEST = 8 };
  hlo_op *first = vector->operand_count ? vector->operands[0] : NULL;
  bool is_plain =
      depth < DEEPEST && vector->operand_count <= MAX_RANK && first && first->shape->rank <= 1;
  for (size_t i = 0; is_plain && i < vector->operand_count; i++)
    is_plain = !vector->operands[i]->shape->dynamic;
  switch (is_plain ? vector->opcode : OP_PARAMETER) {
  case OP_BROADCAST:
  case OP_RESHAPE: return first->shape->rank ? entry_of(builder, first, index, depth + 1) : first;
  case OP_SLICE:
    return entry_of(builder, first, vector->slice.at[0].start + index * vector->slice.at[0].stride,
                    depth + 1);
  case OP_CONVERT:
    return hlo_convert_element_type(builder, entry_of(builder, first, index, depth + 1),
                                    vector->shape->type);
  case OP_CONCATENATE: {
    hlo_op *const *part = vector->operands;
    for (; index >= (*part)->shape->dims[0]; part++) index -= (*part)->shape->dims[0];
    return entry_of(builder, *part, index, depth + 1);
  }
  default:
    return hlo_reshape(builder, hlo_slice_in_dim(builder, vector, index, index + 1, 1, 0), NULL, 0);
  }
}

static hlo_op *size_at(hlo_builder *builder, hlo_op *vector, int64_t index) {
  const hlo_shape *shape = checked_vector(builder, vector);
  if (index < 0 || index >= shape->dims[0])
    fail(HLO_INVALID, "%s has no entry %" PRId64, shape_string(shape), index);
  return entry_of(builder, vector, index, 0);
}

hlo_op *hlo_size_at(hlo_builder *builder, hlo_op *vector, int64_t index) {
  RETURN_OP(builder, size_at(builder, vector, index));
}

void read_vector(hlo_builder *builder, hlo_op *vector, int length, hlo_op **entries) {
  if (checked_vector(builder, vector)->dims[0] != length)
    fail(HLO_INVALID, "it needs a vector of %d, one per dimension, not %s", length,
         shape_string(vector->shape));
  for (int i = 0; i < length; i++) entries[i] = entry_of(builder, vector, i, 0);
}

static hlo_op *vector_of(hlo_builder *builder, hlo_type type, hlo_op **entries, size_t count) {
  if (!count) return hlo_constant(builder, type, DIMS(0), NULL);
  for (size_t i = 0; i < count; i++)
    entries[i] = hlo_reshape(builder, hlo_convert_element_type(builder, entries[i], type), DIMS(1));
  return hlo_concat_in_dim(builder, entries, count, 0);
}

static hlo_op *size_vector(hlo_builder *builder, hlo_op *const *sizes, size_t count) {
  hlo_op **entries = checked_operands(builder, sizes, count, 0);
  hlo_type type = HLO_S32;
  for (size_t i = 0; i < count; i++) {
    if (checked_integer(builder, sizes[i])->shape->type != HLO_S32) type = HLO_S64;
    if (sizes[i]->shape->type == HLO_U64) entries[i] = wide(builder, sizes[i]);
  }
  return vector_of(builder, type, entries, count);
}

hlo_op *hlo_size_vector(hlo_builder *builder, hlo_op *const *sizes, size_t count) {
  RETURN_OP(builder, size_vector(builder, sizes, count));
}

static hlo_op *shape_vector(hlo_builder *builder, hlo_op *x, hlo_type type) {
  const hlo_shape *shape = checked_array(builder, x);
  check_type(type);
  if (!type_is(type, KINDS_INTEGER)) fail(HLO_INVALID, "sizes cannot be %s", type_name(type));
  hlo_op *entries[MAX_RANK];
  for (int d = 0; d < shape->rank; d++) {
    if ((uint64_t)shape->dims[d] > type_highest(type).u)
      fail(HLO_INVALID, "the sizes of %s do not fit in %s", shape_string(shape), type_name(type));
    if (!dim_is_dynamic(shape, d)) note_static_size(builder);
    entries[d] = dim_is_dynamic(shape, d) ? hlo_get_dimension_size(builder, x, d)
                                          : hlo_constant_int(builder, type, shape->dims[d]);
  }
  return vector_of(builder, type, entries, (size_t)shape->rank);
}

hlo_op *hlo_shape_vector(hlo_builder *builder, hlo_op *x, hlo_type type) {
  RETURN_OP(builder, shape_vector(builder, x, type));
}

static hlo_op *set_bound(hlo_builder *builder, hlo_op *size, int64_t bound) {
  int_range range = known_range(builder, checked_integer(builder, size));
  if (range.upper <= bound) return size;
  if (range.lower > bound)
    fail(HLO_INVALID, "the size is at least %" PRId64 ", so %" PRId64 " cannot bound it",
         range.lower, bound);
  hlo_custom_call_options options = {.struct_size = sizeof options,
                                     .literal =
                                         literal_scalar(size->shape->type, (scalar){.s = bound})};
  return hlo_custom_call(builder, "SetBound", &size, 1, size->shape, &options);
}

hlo_op *hlo_set_bound(hlo_builder *builder, hlo_op *size, int64_t bound) {
  RETURN_OP(builder, set_bound(builder, size, bound));
}

static hlo_op *assertion(hlo_builder *builder, hlo_op *predicate, const char *message,
                         hlo_op *const *values, size_t count) {
  REQUIRE_ARGUMENT(message);
  hlo_op **operands = checked_operands(builder, values, count, 1);
  operands[0] = checked_predicate(builder, predicate);
  for (size_t i = 0; i < count; i++) operands[1 + i] = checked_integer(builder, values[i]);
  if (is_known_to_be(builder, predicate, true)) return hlo_tuple(builder, NULL, 0);
  hlo_custom_call_options options = {.struct_size = sizeof options,
                                     .config = message,
                                     .config_size = strlen(message),
                                     .has_side_effect = true};
  return hlo_custom_call(builder, "shape_assertion", operands, 1 + count,
                         shape_tuple(scratch(), NULL, 0), &options);
}

hlo_op *hlo_assert(hlo_builder *builder, hlo_op *predicate, const char *message,
                   hlo_op *const *values, size_t count) {
  RETURN_OP(builder, assertion(builder, predicate, message, values, count));
}
