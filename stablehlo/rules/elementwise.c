/* Element-wise ops. */
#include "builder/parts.h"
#include "stablehlo/lowering.h"

static hlo_op *lower_compare(const site *at) {
  int64_t direction = site_attributes(at, OP_COMPARE).compare.direction;
  bool has_order = strcmp(site_text_or(at, "compare_type", "NOTYPE"), "NOTYPE") != 0;
  int64_t order = has_order ? site_enumerator(at, "compare_type", ATTRIBUTE_ORDER) : ORDER_DEFAULT;
  return add_comparison(at->builder, at->in[0], at->in[1], direction, order);
}

static hlo_op *lower_fma(const site *at) {
  return hlo_fma(at->builder, at->in[0], at->in[1], at->in[2]);
}

static hlo_op *lower_select(const site *at) {
  return hlo_select(at->builder, at->in[0], at->in[1], at->in[2]);
}

/* A clamp may be one of our range checks, which fails the run rather than change a value. */
static hlo_op *lower_clamp(const site *at) {
  op_annotations notes = {.frontend_attributes = site_frontend_attributes(at)};
  hlo_op clamp = op_blank(OP_CLAMP);
  clamp.annotations = &notes;
  read_checks(&clamp);
  if (clamp.range_check) return builder_add_on(at->builder, &clamp, at->in, 3);
  return hlo_clamp(at->builder, at->in[0], at->in[1], at->in[2]);
}

static hlo_op *lower_convert(const site *at) {
  hlo_type type = site_type(at, 0)->type;
  hlo_op *x = at->in[0];
  if (type_is(x->shape->type, KIND_COMPLEX) && !type_is(type, KIND_COMPLEX))
    x = hlo_real(at->builder, x);
  return x->shape->type == type ? x : hlo_convert_element_type(at->builder, x, type);
}

/* To the arith dialect an i1 is one bit, with a sign: it is -1 when widened, and 2 is cut to 0. */
static hlo_op *lower_integer_cast(const site *at) {
  hlo_builder *builder = at->builder;
  hlo_op *x = at->in[0];
  hlo_type from = x->shape->type, to = site_type(at, 0)->type;
  if (from == to) return x;
  if (to == HLO_PRED) x = hlo_and(builder, x, hlo_constant_int(builder, from, 1));
  x = hlo_convert_element_type(builder, x, to);
  return from == HLO_PRED ? hlo_neg(builder, x) : x;
}

static hlo_op *lower_bitcast_convert(const site *at) {
  return hlo_bitcast_convert_type(at->builder, at->in[0], site_type(at, 0)->type);
}

static hlo_op *lower_reduce_precision(const site *at) {
  hlo_op op = site_attributes(at, OP_REDUCE_PRECISION);
  return hlo_reduce_precision(at->builder, at->in[0], op.precision.exponent_bits,
                              op.precision.mantissa_bits);
}

static hlo_op *lower_map(const site *at) {
  return hlo_map(at->builder, at->in, at->count, lower_computation(at, site_region(at, 0)));
}

static hlo_op *square_of(hlo_builder *builder, hlo_op *x) { return hlo_mul(builder, x, x); }

static hlo_op *is_positive_infinity(hlo_builder *builder, hlo_op *x) {
  hlo_op *positive = hlo_gt(builder, x, hlo_constant_int(builder, x->shape->type, 0));
  return hlo_and(builder, positive, hlo_not(builder, hlo_is_finite(builder, x)));
}

static hlo_op *is_negative_infinity(hlo_builder *builder, hlo_op *x) {
  return is_positive_infinity(builder, hlo_neg(builder, x));
}

static hlo_op *is_infinite(hlo_builder *builder, hlo_op *x) {
  return is_positive_infinity(builder, hlo_abs(builder, x));
}

/* An operand's sizes, with a 1 for each dimension of the result that it lacks. */
static hlo_op *sizes_in_place(hlo_builder *builder, hlo_op *x, const int64_t *places, int rank) {
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < rank; d++) {
    int source = int_list_find((int_list){places, (size_t)x->shape->rank}, d);
    sizes[d] = source < 0 ? hlo_constant_int(builder, HLO_S32, 1)
                          : hlo_get_dimension_size(builder, x, source);
  }
  return hlo_size_vector(builder, sizes, (size_t)rank);
}

/* CHLO's broadcast_NAME is NAME on operands that are first broadcast as numpy's are. */
static hlo_op *lower_broadcasting(const site *at) {
  int rank = site_type(at, 0)->rank;
  hlo_op **vectors = NEW_ARRAY(scratch(), hlo_op *, at->count);
  const int64_t **places = NEW_ARRAY(scratch(), const int64_t *, at->count);
  size_t arrays = 0, dynamic = 0;
  for (size_t i = 0; i < at->count; i++) {
    const hlo_shape *shape = site_array(at, i);
    arrays += shape->rank != 0;
    dynamic += shape->dynamic != 0;
    if (shape->rank < rank && shape->rank && site_list(at, "broadcast_dimensions").count)
      places[i] = site_list_of(at, "broadcast_dimensions", (size_t)shape->rank);
    vectors[i] = places[i] ? sizes_in_place(at->builder, at->in[i], places[i], rank)
                           : hlo_shape_vector(at->builder, at->in[i], HLO_S32);
  }
  if (dynamic && arrays > 1) assert_broadcastable(at->builder, vectors, at->count);
  hlo_op *sizes = broadcast_sizes(at->builder, vectors, at->count);
  site inner = *at;
  inner.in = NEW_ARRAY(scratch(), hlo_op *, at->count);
  for (size_t i = 0; i < at->count; i++)
    inner.in[i] = hlo_broadcast_to(at->builder, at->in[i], sizes, places[i]);
  const char *name = at->rule->name + strlen("broadcast_");
  return apply_lowering_rule(inner, lowering_rule_named(at->lowering, name));
}

#define OPERANDS_1(name, function)                                                                 \
  { name, 1, .unary = function }
#define OPERANDS_2(name, function)                                                                 \
  {name, 2, .binary = function, .is_elementwise = true}, BROADCASTING(name, 2)
#define BROADCASTING(name, count)                                                                  \
  { "broadcast_" name, count, .lower = lower_broadcasting }

const lowering_rule elementwise_lowerings[] = {
#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, mlir_name, ...)                   \
  OPERANDS_##arity(mlir_name, function),
#include "hlo/ops.def"
    {"conj", 1, .unary = hlo_conj},
    {"is_inf", 1, .unary = is_infinite},
    {"is_neg_inf", 1, .unary = is_negative_infinity},
    {"is_pos_inf", 1, .unary = is_positive_infinity},
    {"square", 1, .unary = square_of},
    BROADCASTING("compare", 2),
    BROADCASTING("next_after", 2),
    BROADCASTING("polygamma", 2),
    BROADCASTING("select", 3),
    BROADCASTING("zeta", 2),
    {"arith.extf", 1, .lower = lower_convert},
    {"arith.fptosi", 1, .lower = lower_convert},
    {"arith.truncf", 1, .lower = lower_convert},
    {"arith.sitofp", 1, .lower = lower_integer_cast},
    {"arith.extsi", 1, .lower = lower_integer_cast},
    {"arith.index_cast", 1, .lower = lower_integer_cast},
    {"arith.select", 3, .lower = lower_select, .is_elementwise = true, .may_be_scalar = 1},
    {"arith.trunci", 1, .lower = lower_integer_cast},
    {"fma", 3, .lower = lower_fma, .is_elementwise = true},
    {"bitcast_convert", 1, .lower = lower_bitcast_convert},
    {"clamp", 3, .lower = lower_clamp, .is_elementwise = true, .may_be_scalar = 1 | 1 << 2},
    {"compare", 2, .lower = lower_compare, .is_elementwise = true},
    {"convert", 1, .lower = lower_convert},
    {"map", AT_LEAST(1), .lower = lower_map, .is_elementwise = true},
    {"reduce_precision", 1, .lower = lower_reduce_precision},
    {"select", 3, .lower = lower_select, .is_elementwise = true, .may_be_scalar = 1},
    {0},
};
