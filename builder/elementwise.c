/* Element-wise ops. */
#include "builder/parts.h"

hlo_op *add_elementwise(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count) {
  hlo_op op = op_blank(code);
  return add_broadcasting(builder, &op, operands, count);
}

hlo_op *add_comparison(hlo_builder *builder, hlo_op *x, hlo_op *y, int64_t direction,
                       int64_t order) {
  hlo_op op = op_blank(OP_COMPARE);
  op.compare.direction = direction;
  op.compare.order = order;
  if (!compare_orders_nans(&op) || !type_is(checked_shape(builder, x)->type, KINDS_INEXACT))
    op.compare.order = ORDER_DEFAULT;
  return add_broadcasting(builder, &op, OPS(x, y));
}

hlo_op *hlo_compare(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_direction direction,
                    int32_t total_order) {
  RETURN_OP(builder,
            add_comparison(builder, x, y, direction, total_order ? ORDER_TOTAL : ORDER_DEFAULT));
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
    RETURN_OP(builder, add_comparison(builder, x, y, direction, ORDER_DEFAULT));                   \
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

hlo_op *hlo_fma(hlo_builder *builder, hlo_op *x, hlo_op *y, hlo_op *z) {
  RETURN_OP(builder, add_elementwise(builder, OP_FMA, OPS(x, y, z)));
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
  return (code == OP_BITCAST_CONVERT ? add_matched : add_broadcasting)(builder, &op, operands,
                                                                       count);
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
