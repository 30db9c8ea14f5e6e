/* Shapes, and the ops that have no operands: parameters, constants and iota. */
#include "builder/parts.h"
#include "hlo/text/hlo_text.h"
#include "hlo/turned.h"

#include <string.h>

#define RETURN_SHAPE(builder, work) BUILDER_CALL(builder, const hlo_shape *, work)

static const hlo_shape *shape_from_text(hlo_builder *builder, const char *text) {
  REQUIRE_ARGUMENT(text);
  return own_shape(builder, parse_shape(scratch(), (byte_string){text, strlen(text)}));
}

const hlo_shape *hlo_shape_of(hlo_builder *builder, const char *text) {
  RETURN_SHAPE(builder, shape_from_text(builder, text));
}

static const hlo_shape *array_shape(hlo_builder *builder, hlo_type type, int_list dims,
                                    const int32_t *dynamic) {
  hlo_shape shape = shape_array(type, dims.at, dims.count);
  for (int d = 0; dynamic && d < shape.rank; d++) shape_set_dim(&shape, d, dims.at[d], dynamic[d]);
  return own_shape(builder, &shape);
}

const hlo_shape *hlo_array_shape(hlo_builder *builder, hlo_type type, const int64_t *dims,
                                 const int32_t *dynamic, size_t rank) {
  RETURN_SHAPE(builder, array_shape(builder, type, checked_list(dims, rank), dynamic));
}

static const hlo_shape *tuple_shape(hlo_builder *builder, const hlo_shape *const *elements,
                                    size_t count) {
  check_array_argument(elements, count, MAX_TUPLE_LEAVES, "shapes");
  for (size_t i = 0; i < count; i++) REQUIRE_ARGUMENT(elements[i]);
  return own_shape(builder, shape_tuple(scratch(), elements, count));
}

const hlo_shape *hlo_tuple_shape(hlo_builder *builder, const hlo_shape *const *elements,
                                 size_t count) {
  RETURN_SHAPE(builder, tuple_shape(builder, elements, count));
}

static hlo_op *parameter(hlo_builder *builder, int64_t number, const hlo_shape *shape,
                         const char *name) {
  op_key key = {{OP_PARAMETER, (uint64_t)number}};
  if (number < 0 || *remembered_op(builder, key))
    fail(HLO_INVALID, "the number %" PRId64 " is %s", number, number < 0 ? "negative" : "taken");
  hlo_op op = op_blank(OP_PARAMETER);
  op.parameter_number = number;
  op.shape = shape;
  op.name = name;
  hlo_op *added = builder_add(builder, &op);
  return *remembered_op(builder, key) = added;
}

hlo_op *hlo_parameter(hlo_builder *builder, int64_t number, const hlo_shape *shape,
                      const char *name) {
  RETURN_OP(builder, parameter(builder, number, shape, name));
}

hlo_op *parameter_like(hlo_builder *builder, const hlo_op *original, const hlo_shape *shape) {
  const op_source *outer = builder_set_source(builder, original->source);
  hlo_op *added = hlo_parameter(builder, original->parameter_number, shape, original->name);
  builder_set_source(builder, outer);
  return added;
}

/* XLA prints a tuple constant, but its passes expect a tuple of constants. */
static hlo_op *constant_of(hlo_builder *builder, const hlo_literal *literal) {
  REQUIRE_ARGUMENT(literal);
  if (literal->shape.type == HLO_TOKEN) return hlo_after_all(builder, NULL, 0);
  if (shape_is_tuple(&literal->shape)) {
    hlo_op **elements = NEW_ARRAY(scratch(), hlo_op *, literal->shape.count);
    for (size_t i = 0; i < literal->shape.count; i++)
      elements[i] = constant_of(builder, literal->elements[i]);
    return hlo_tuple(builder, elements, literal->shape.count);
  }
  check_type(literal->shape.type);
  hlo_op op = op_blank(OP_CONSTANT);
  op.literal = literal_in_order(literal);
  return builder_add(builder, &op);
}

hlo_op *hlo_constant_literal(hlo_builder *builder, const hlo_literal *literal) {
  RETURN_OP(builder, constant_of(builder, literal));
}

static hlo_op *constant_from(hlo_builder *builder, hlo_type type, int_list dims, const void *data) {
  hlo_literal *literal;
  raise_if(hlo_literal_new(type, dims.at, dims.count, data, &literal));
  return constant_of(builder, literal_adopt(literal));
}

hlo_op *hlo_constant(hlo_builder *builder, hlo_type type, const int64_t *dims, size_t rank,
                     const void *data) {
  RETURN_OP(builder, constant_from(builder, type, checked_list(dims, rank), data));
}

hlo_op *builder_scalar(hlo_builder *builder, hlo_type type, scalar value) {
  op_key key = {{OP_CONSTANT, (uint64_t)type}};
  memcpy(&key.words[2], &value, type_is(type, KIND_COMPLEX) ? sizeof value.c : sizeof value.u);
  hlo_op *known = *remembered_op(builder, key);
  if (known) return known;
  arena_mark mark = arena_position(scratch());
  hlo_op *added = constant_of(builder, literal_scalar(type, value));
  arena_rewind(scratch(), mark);
  return *remembered_op(builder, key) = added;
}

static hlo_op *converted_scalar(hlo_builder *builder, hlo_type from, hlo_type to, scalar value) {
  check_type(to);
  return builder_scalar(builder, to, scalar_convert(from, to, value));
}

hlo_op *hlo_constant_int(hlo_builder *builder, hlo_type type, int64_t value) {
  RETURN_OP(builder, converted_scalar(builder, HLO_S64, type, (scalar){.s = value}));
}

hlo_op *hlo_constant_float(hlo_builder *builder, hlo_type type, double value) {
  RETURN_OP(builder, converted_scalar(builder, HLO_F64, type, (scalar){.f = value}));
}

static hlo_op *extreme(hlo_builder *builder, hlo_type type, scalar (*of_type)(hlo_type)) {
  check_type(type);
  if (!type_is(type, KINDS_REAL)) fail(HLO_INVALID, "%s has no order", type_name(type));
  return builder_scalar(builder, type, of_type(type));
}

hlo_op *hlo_min_value(hlo_builder *builder, hlo_type type) {
  RETURN_OP(builder, extreme(builder, type, type_lowest));
}

hlo_op *hlo_max_value(hlo_builder *builder, hlo_type type) {
  RETURN_OP(builder, extreme(builder, type, type_highest));
}

hlo_op *builder_filled(hlo_builder *builder, const hlo_shape *shape, double value) {
  return broadcast_at_bounds(builder, hlo_constant_float(builder, shape->type, value), shape, NULL);
}

static hlo_op *iota(hlo_builder *builder, const hlo_shape *shape, int64_t dimension) {
  hlo_op op = op_blank(OP_IOTA);
  op.shape = shape;
  op.dimensions = INTS(dimension);
  return builder_add(builder, &op);
}

hlo_op *hlo_iota(hlo_builder *builder, const hlo_shape *shape, int64_t dimension) {
  RETURN_OP(builder, iota(builder, shape, dimension));
}
