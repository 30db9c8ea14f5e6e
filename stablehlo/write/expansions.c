/* Ops that StableHLO lacks, or lacks for some types, as others that equal them. */
#include "builder/transforms/autodiff/derivatives.h"
#include "hlo/base/integers.h"
#include "stablehlo/forms.h"
#include "stablehlo/write/writer.h"

#include <math.h>

typedef hlo_op *expansion(sketch *g, const hlo_op *op, op_vector x);

static hlo_op *unchanged(sketch *g, const hlo_op *op, op_vector x) {
  return (void)g, (void)op, x.at[0];
}

static hlo_op *zeros(sketch *g, const hlo_op *op, op_vector x) {
  return (void)op, filled_as(g, x.at[0], 0);
}

/* XLA reads StableHLO's sum of flags as their xor. */
static hlo_op *either(sketch *g, const hlo_op *op, op_vector x) {
  return (void)op, hlo_or(g->builder, x.at[0], x.at[1]);
}

static hlo_op *unsigned_sign(sketch *g, const hlo_op *op, op_vector x) {
  return (void)op, hlo_min(g->builder, x.at[0], filled_as(g, x.at[0], 1));
}

static hlo_op *from_complex(sketch *g, const hlo_op *op, op_vector x) {
  if (op->shape->type == HLO_PRED) return hlo_ne(g->builder, x.at[0], zeros(g, op, x));
  return converted(g, hlo_real(g->builder, x.at[0]), op->shape->type);
}

static hlo_op *iota_of_flags(sketch *g, const hlo_op *op, op_vector x) {
  hlo_shape wide = *op->shape;
  wide.type = HLO_S64;
  return (void)x, converted(g, hlo_iota(g->builder, &wide, op->dimensions.at[0]), HLO_PRED);
}

static size_t first_start(const hlo_op *op) { return op->opcode == OP_DYNAMIC_SLICE ? 1 : 2; }

static hlo_op *with_wide_starts(sketch *g, const hlo_op *op, op_vector x) {
  for (size_t i = first_start(op); i < x.count; i++)
    x.at[i] = as_index(g->builder, x.at[i], HLO_S64);
  hlo_op same = prototype_of(op);
  return builder_add_on(g->builder, &same, x.at, x.count);
}

static hlo_op *with_one_factor_type(sketch *g, const hlo_op *op, op_vector x) {
  hlo_type common = type_of_factors(x.at[0]->shape->type, x.at[1]->shape->type, op->shape->type);
  hlo_op same = prototype_of(op);
  return builder_add_on(g->builder, &same,
                        OPS(converted(g, x.at[0], common), converted(g, x.at[1], common)));
}

/* ---- Bits under another type ---- */

static hlo_op *in_rows_of(hlo_builder *b, hlo_op *x, int64_t width) {
  return hlo_reshape(b, x, DIMS(shape_element_count(x->shape) / width, width));
}

/* The same bits, as a vector. StableHLO casts no complex number to a real one, or back. */
static hlo_op *bits_as(hlo_builder *b, hlo_op *x, hlo_type type) {
  if (type_is(x->shape->type, KIND_COMPLEX)) {
    x = in_rows_of(b, x, 1);
    x = hlo_concat_in_dim(b, OPS(hlo_real(b, x), hlo_imag(b, x)), 1);
  }
  hlo_type part = type_real_of(type);
  hlo_op cast = op_blank(OP_BITCAST_CONVERT);
  int ratio = bitcast_width(&cast, part) / bitcast_width(&cast, x->shape->type);
  x = hlo_bitcast_convert_type(b, ratio > 1 ? in_rows_of(b, x, ratio) : x, part);
  if (part != type) {
    x = in_rows_of(b, x, 2);
    x = hlo_complex(b, hlo_slice_in_dim(b, x, 0, 1, 1, 1), hlo_slice_in_dim(b, x, 1, 2, 1, 1));
  }
  return hlo_reshape(b, x, DIMS(shape_element_count(x->shape)));
}

/* StableHLO's i1 is always one bit wide. */
static hlo_op *cast_by_way_of_bytes(sketch *g, const hlo_op *op, op_vector x) {
  hlo_op *bits = op->shape->type == HLO_PRED
                     ? bits_as(g->builder, x.at[0], HLO_U8)
                     : bits_as(g->builder, converted(g, x.at[0], HLO_U8), op->shape->type);
  return hlo_reshape(g->builder, converted(g, bits, op->shape->type), op->shape->dims,
                     (size_t)op->shape->rank);
}

static hlo_op *cast_complex_bits(sketch *g, const hlo_op *op, op_vector x) {
  return hlo_reshape(g->builder, bits_as(g->builder, x.at[0], op->shape->type), op->shape->dims,
                     (size_t)op->shape->rank);
}

/* In memory a pred takes a byte. */
static hlo_op *cast_memory(sketch *g, const hlo_op *op, op_vector x) {
  const hlo_shape *from = operand_shape(op, 0), *to = op->shape;
  if (shape_byte_size(from) != shape_byte_size(to) ||
      lesser(type_table[from->type].bits, 8) != lesser(type_table[to->type].bits, 8))
    fail_at(op, HLO_UNSUPPORTED, "its result depends on how a device tiles or packs arrays");
  if (from->type == to->type) return bitcast_between(g->builder, x.at[0], from, to);
  hlo_shape vector = shape_array(from->type, DIMS(shape_element_count(from)));
  hlo_op *memory = bitcast_between(g->builder, x.at[0], from, &vector);
  if (from->type == HLO_PRED) memory = converted(g, memory, HLO_U8);
  memory = bits_as(g->builder, memory, to->type == HLO_PRED ? HLO_U8 : to->type);
  memory = converted(g, memory, to->type);
  return bitcast_between(g->builder, memory, memory->shape, to);
}

/* ---- The rest ---- */

static hlo_op *smallest_k(sketch *g, const hlo_op *op, op_vector x) {
  hlo_builder *b = g->builder;
  hlo_shape positions = *x.at[0]->shape;
  int last = positions.rank - 1;
  const hlo_type types[] = {positions.type, HLO_S32};
  positions.type = HLO_S32;
  op_vector sorted = leaves_of(g, hlo_sort(b, OPS(x.at[0], hlo_iota(b, &positions, last)),
                                           hlo_comparator(b, types, 2, false), last, true));
  for (size_t i = 0; i < 2; i++)
    sorted.at[i] = hlo_slice_in_dim(b, sorted.at[i], 0, op->topk.k, 1, last);
  return hlo_tuple(b, sorted.at, 2);
}

/* The distance between neighbours of a type, at an f64's magnitude. */
static hlo_op *spacing_at(sketch *g, hlo_op *magnitude, const type_info *type) {
  hlo_builder *b = g->builder;
  if (type->kind != KIND_FLOAT) return filled_as(g, magnitude, 1);
  hlo_op *bits = hlo_bitcast_convert_type(b, magnitude, HLO_U64);
  bits = hlo_and(b, bits, hlo_constant_int(b, HLO_U64, INT64_C(0x7ff) << 52));
  double least = ldexp(1, type->style == FLOAT_EXPONENT ? -type->bias : 1 - type->bias);
  hlo_op *power =
      hlo_max(b, hlo_bitcast_convert_type(b, bits, HLO_F64), filled_as(g, magnitude, least));
  return hlo_mul(b, power, filled_as(g, power, ldexp(1, -type->mantissa_bits)));
}

/* Rounds away from zero if the random bits, read as a fraction, are less than what is cut off. */
static hlo_op *round_at_random(sketch *g, const hlo_op *op, op_vector x) {
  hlo_builder *b = g->builder;
  hlo_op *value = converted(g, x.at[0], HLO_F64), *magnitude = hlo_abs(b, value);
  if (op->shape->type == HLO_F64) return value;
  hlo_op *unit = spacing_at(g, magnitude, &type_table[op->shape->type]);
  hlo_op *units = hlo_div(b, magnitude, unit), *whole = hlo_floor(b, units);
  hlo_op *range = filled_as(g, units, ldexp(1, type_table[x.at[1]->shape->type].bits));
  hlo_op *threshold = converted(g, hlo_mul(b, hlo_sub(b, units, whole), range), HLO_U64);
  hlo_op *carry = converted(g, hlo_lt(b, converted(g, x.at[1], HLO_U64), threshold), HLO_F64);
  hlo_op *rounded = hlo_mul(b, hlo_mul(b, hlo_add(b, whole, carry), unit), hlo_sign(b, value));
  return converted(g, hlo_select(b, hlo_is_finite(b, value), rounded, value), op->shape->type);
}

/* The state serves only to start a generator, and any that is new will do. */
static hlo_op *new_random_state(sketch *g, const hlo_op *op, op_vector x) {
  hlo_builder *b = g->builder;
  return (void)x, hlo_rng_uniform(b, hlo_constant_int(b, HLO_U64, 0),
                                  builder_scalar(b, HLO_U64, type_highest(HLO_U64)), op->shape);
}

/* An all-to-all without a dimension sends each operand to one device. */
static hlo_op *exchange_stacked(sketch *g, const hlo_op *op, op_vector x) {
  hlo_builder *b = g->builder;
  const hlo_shape *each = x.at[0]->shape;
  for (size_t i = 0; i < x.count; i++) {
    if (!shape_equal(x.at[i]->shape, each))
      fail_at(op, HLO_UNSUPPORTED, "StableHLO exchanges only parts of one shape");
    x.at[i] = hlo_broadcast(b, x.at[i], DIMS(1));
  }
  hlo_op exchange = prototype_of(op);
  exchange.dimensions = INTS(0);
  exchange.shape = NULL;
  hlo_op *stack = builder_add_on(b, &exchange, OPS(hlo_concat_in_dim(b, x.at, x.count, 0)));
  for (size_t i = 0; i < x.count; i++)
    x.at[i] = hlo_reshape(b, hlo_slice_in_dim(b, stack, (int64_t)i, (int64_t)i + 1, 1, 0),
                          each->dims, (size_t)each->rank);
  return hlo_tuple(b, x.at, x.count);
}

static bool has_mixed_starts(const hlo_op *op) {
  for (size_t i = first_start(op) + 1; i < op->operand_count; i++)
    if (operand_shape(op, i)->type != operand_shape(op, i - 1)->type) return true;
  return false;
}

static expansion *own_expansion(const hlo_op *op) {
  hlo_type from = op->operand_count ? operand_shape(op, 0)->type : HLO_NO_TYPE,
           to = op->shape->type;
  switch (op->opcode) {
  case OP_ABS: return type_is(from, KIND_UNSIGNED) ? unchanged : NULL;
  case OP_ADD: return to == HLO_PRED ? either : NULL;
  case OP_ALL_TO_ALL: return op->dimensions.count ? NULL : exchange_stacked;
  case OP_BITCAST: return cast_memory;
  case OP_BITCAST_CONVERT:
    if (from == to) return unchanged;
    if (op->pred_is_byte) return cast_by_way_of_bytes;
    return type_is(from, KIND_COMPLEX) || type_is(to, KIND_COMPLEX) ? cast_complex_bits : NULL;
  case OP_CONVERT:
    return type_is(from, KIND_COMPLEX) && !type_is(to, KIND_COMPLEX) ? from_complex : NULL;
  case OP_CONVOLUTION: return from != operand_shape(op, 1)->type ? with_one_factor_type : NULL;
  case OP_DYNAMIC_SLICE:
  case OP_DYNAMIC_UPDATE_SLICE: return has_mixed_starts(op) ? with_wide_starts : NULL;
  case OP_IMAG: return type_is(from, KINDS_INTEGER) ? zeros : NULL;
  case OP_IOTA: return to == HLO_PRED ? iota_of_flags : NULL;
  case OP_REAL: return type_is(from, KINDS_INTEGER) ? unchanged : NULL;
  case OP_RNG_GET_AND_UPDATE_STATE: return new_random_state;
  case OP_SIGN: return type_is(from, KIND_UNSIGNED) ? unsigned_sign : NULL;
  case OP_STOCHASTIC_CONVERT: return round_at_random;
  case OP_TOPK: return op->topk.largest ? NULL : smallest_k;
  default: return NULL;
  }
}

/* Whether the op is written as the transforms see it. XLA has LAPACK's targets itself, but on a
 * CPU it has no ragged-dot. */
static bool shares_lowering(const hlo_op *op) {
  return op->opcode == OP_RAGGED_DOT || op->opcode == OP_SCALED_DOT || op->opcode == OP_SCAN ||
         (op_target(op) && !target_is(op_target(op), LAPACK | ANNOTATION));
}

const hlo_computation *expansion_of(writer *w, const hlo_op *op) {
  expansion *expand = own_expansion(op);
  if (!expand && !shares_lowering(op)) return NULL;
  equation whole = {.op = op};
  for (size_t i = 0; i < op->operand_count; i++) {
    type_list types = leaf_types(operand_shape(op, i));
    variable *leaves = NEW_ARRAY(scratch(), variable, types.count);
    for (size_t k = 0; k < types.count; k++) {
      leaves[k].shape = types.at[k];
      PUSH(scratch(), whole.inputs, &leaves[k]);
    }
  }
  builder_set_source(w->builder, op->source);
  if (op->opcode == OP_RAGGED_DOT) return expand_ragged_dot(w->builder, &whole);
  if (!expand) return lowering_of(w->builder, &whole, true);
  op_vector parameters;
  sketch *g = sketch_with_parameters(w->builder, op_row(op)->name, whole.inputs, &parameters);
  return hlo_build_computation(g->builder, expand(g, op, parameters));
}
