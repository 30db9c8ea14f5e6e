/* Element-wise ops, and their implicit broadcasts. */
#include "builder/parts.h"

/* The dimensions that operands meet in, matched from the last. False if static sizes conflict. */
static bool common_dimensions(hlo_op *const *operands, size_t count, hlo_shape *common) {
  *common = shape_scalar(HLO_PRED);
  for (size_t i = 0; i < count; i++)
    common->rank = (int)greater(common->rank, operands[i]->shape->rank);
  for (int d = 0; d < common->rank; d++) {
    int64_t least = INT64_MAX, fixed = 1;
    for (size_t i = 0; i < count; i++) {
      const hlo_shape *shape = operands[i]->shape;
      int own = d - (common->rank - shape->rank);
      if (own < 0) continue;
      if (!dim_is_dynamic(shape, own)) {
        if (shape->dims[own] == 1) continue;
        if (fixed != 1 && fixed != shape->dims[own]) return false;
        fixed = shape->dims[own];
      }
      least = lesser(least, shape->dims[own]);
    }
    common->dims[d] = least == INT64_MAX ? 1 : least;
  }
  return true;
}

/* New dimensions are static. The op's tie cuts them to the other operands' sizes, for free. */
static hlo_op *broadcast_operand(hlo_builder *builder, hlo_op *x, const hlo_shape *common) {
  int64_t places[MAX_RANK];
  for (int d = 0; d < x->shape->rank; d++) {
    places[d] = d + common->rank - x->shape->rank;
    x = lower_bound_to(builder, x, d, common->dims[places[d]]);
  }
  return broadcast_at_bounds(builder, x, common, places);
}

/* Operands that cannot meet are passed on as they are, so that the error shows their shapes. */
static hlo_op *add_broadcasting(hlo_builder *builder, hlo_op *op, hlo_op *const *given,
                                size_t count) {
  hlo_op **operands = checked_operands(builder, given, count, 0);
  bool mixes_types = op->opcode == OP_MAP || op->opcode == OP_STOCHASTIC_CONVERT, can_meet = true;
  for (size_t i = 0; i < count; i++) {
    bool is_predicate = op->opcode == OP_SELECT && i == 0;
    can_meet &= shape_is_array(operands[i]->shape) &&
                (mixes_types || is_predicate ||
                 operands[i]->shape->type == operands[count - 1]->shape->type);
  }
  hlo_shape common;
  if (can_meet && common_dimensions(operands, count, &common))
    for (size_t i = 0; i < count; i++)
      operands[i] = broadcast_operand(builder, operands[i], &common);
  int64_t all[MAX_RANK];
  for (int d = 0; op->opcode == OP_MAP && count && d < operands[0]->shape->rank; d++) {
    all[d] = d;
    op->dimensions = (int_list){all, (size_t)d + 1};
  }
  return builder_add_on(builder, op, operands, count);
}

hlo_op *add_elementwise(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count) {
  hlo_op op = op_blank(code);
  return add_broadcasting(builder, &op, operands, count);
}

static hlo_op *compare(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_direction direction,
                       bool total_order) {
  hlo_op op = op_blank(OP_COMPARE);
  op.compare.direction = direction;
  if (total_order && type_is(checked_shape(builder, x)->type, KINDS_INEXACT))
    op.compare.order = ORDER_TOTAL;
  return add_broadcasting(builder, &op, OPS(x, y));
}

hlo_op *hlo_compare(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_direction direction,
                    int32_t total_order) {
  RETURN_OP(builder, compare(builder, x, y, direction, total_order));
}

#define OPERANDS_1(name, code)                                                                     \
  hlo_op *name(hlo_builder *builder, hlo_op *x) {                                                  \
    RETURN_OP(builder, add_plain(builder, code, &x, 1));                                           \
  }
#define OPERANDS_2(name, code)                                                                     \
  hlo_op *name(hlo_builder *builder, hlo_op *x, hlo_op *y) {                                       \
    RETURN_OP(builder, add_elementwise(builder, code, OPS(x, y)));                                 \
  }
#define COMPARISON(name, direction)                                                                \
  hlo_op *name(hlo_builder *builder, hlo_op *x, hlo_op *y) {                                       \
    RETURN_OP(builder, compare(builder, x, y, direction, false));                                  \
  }

#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, ...)                              \
  OPERANDS_##arity(function, OP_##id)
#include "hlo/ops.def"

COMPARISON(hlo_eq, HLO_EQ)
COMPARISON(hlo_ne, HLO_NE)
COMPARISON(hlo_ge, HLO_GE)
COMPARISON(hlo_gt, HLO_GT)
COMPARISON(hlo_le, HLO_LE)
COMPARISON(hlo_lt, HLO_LT)

static hlo_op *conjugate(hlo_builder *builder, hlo_op *x) {
  if (!type_is(checked_array(builder, x)->type, KIND_COMPLEX)) return x;
  hlo_op *real = hlo_real(builder, x);
  return hlo_complex(builder, real, hlo_neg(builder, hlo_imag(builder, x)));
}

hlo_op *hlo_conj(hlo_builder *builder, hlo_op *x) { RETURN_OP(builder, conjugate(builder, x)); }

hlo_op *hlo_select(hlo_builder *builder, hlo_op *predicate, hlo_op *on_true, hlo_op *on_false) {
  RETURN_OP(builder, add_elementwise(builder, OP_SELECT, OPS(predicate, on_true, on_false)));
}

hlo_op *hlo_clamp(hlo_builder *builder, hlo_op *low, hlo_op *x, hlo_op *high) {
  RETURN_OP(builder, add_elementwise(builder, OP_CLAMP, OPS(low, x, high)));
}

static hlo_op *change_type(hlo_builder *builder, opcode code, hlo_type type,
                           hlo_op *const *operands, size_t count) {
  check_type(type);
  if (count == 1 && checked_shape(builder, operands[0])->type == type) return operands[0];
  hlo_op op = op_blank(code);
  op.shape = &(hlo_shape){.type = type};
  return add_broadcasting(builder, &op, operands, count);
}

hlo_op *hlo_convert_element_type(hlo_builder *builder, hlo_op *x, hlo_type type) {
  RETURN_OP(builder, change_type(builder, OP_CONVERT, type, &x, 1));
}

hlo_op *hlo_bitcast_convert_type(hlo_builder *builder, hlo_op *x, hlo_type type) {
  RETURN_OP(builder, change_type(builder, OP_BITCAST_CONVERT, type, &x, 1));
}

hlo_op *hlo_stochastic_convert_type(hlo_builder *builder, hlo_op *x, hlo_op *random,
                                    hlo_type type) {
  RETURN_OP(builder, change_type(builder, OP_STOCHASTIC_CONVERT, type, OPS(x, random)));
}

hlo_op *hlo_reduce_precision(hlo_builder *builder, hlo_op *x, int64_t exponent_bits,
                             int64_t mantissa_bits) {
  hlo_op op = op_blank(OP_REDUCE_PRECISION);
  op.precision.exponent_bits = exponent_bits;
  op.precision.mantissa_bits = mantissa_bits;
  RETURN_OP(builder, builder_add_on(builder, &op, &x, 1));
}

hlo_op *hlo_map(hlo_builder *builder, hlo_op *const *operands, size_t count,
                const hlo_computation *computation) {
  hlo_op op = op_calling(OP_MAP, &computation, 1);
  RETURN_OP(builder, add_broadcasting(builder, &op, operands, count));
}
