/* Reductions and sorts, and the small computations that they call. */
#include "builder/parts.h"

#include <string.h>

static hlo_op *scalar_parameter(hlo_builder *builder, size_t number, hlo_type type) {
  check_type(type);
  return hlo_parameter(builder, (int64_t)number, &(hlo_shape){.type = type}, NULL);
}

static opcode binary_opcode(const char *name) {
  REQUIRE_ARGUMENT(name);
  opcode code = opcode_named(name, strlen(name));
  if (code == OPCODE_COUNT || !(op_table[code].flags & ELEMENTWISE) || op_table[code].arity != 2)
    fail(HLO_INVALID,
         "\"%s\" is not an element-wise op of two operands, such as \"add\" or \"maximum\"", name);
  return code;
}

static const hlo_computation *reducer(hlo_builder *builder, opcode code, hlo_type type) {
  check_type(type);
  const char *name = arena_printf(scratch(), "%s_%s", op_table[code].name, type_name(type));
  const hlo_computation *made = *remembered_computation(builder, name);
  if (made) return made;
  hlo_builder *body = hlo_builder_new(name, builder);
  hlo_op *x = scalar_parameter(body, 0, type), *y = scalar_parameter(body, 1, type);
  made = hlo_build_computation(body, add_plain(body, code, OPS(x, y)));
  return *remembered_computation(builder, name) = made;
}

const hlo_computation *hlo_reducer(hlo_builder *builder, const char *opcode, hlo_type type) {
  RETURN_COMPUTATION(builder, reducer(builder, binary_opcode(opcode), type));
}

const hlo_computation *overwriter(hlo_builder *builder, hlo_op *const *inputs, size_t count) {
  hlo_builder *body = hlo_builder_new("overwrite", builder);
  hlo_op **values = NEW_ARRAY(scratch(), hlo_op *, 2 * count);
  for (size_t i = 0; i < 2 * count; i++)
    values[i] = scalar_parameter(body, i, checked_array(builder, inputs[i % count])->type);
  return hlo_build_computation(body,
                               count == 1 ? values[1] : hlo_tuple(body, values + count, count));
}

static const hlo_computation *comparator(hlo_builder *builder, const hlo_type *types, size_t count,
                                         bool descending) {
  check_array_argument(types, count, MAX_TUPLE_LEAVES, "types");
  if (!count) fail(HLO_INVALID, "it needs a type");
  hlo_builder *body = hlo_builder_new(descending ? "greater" : "less", builder);
  hlo_op *x = scalar_parameter(body, 0, types[0]), *y = scalar_parameter(body, 1, types[0]);
  for (size_t i = 2; i < 2 * count; i++) scalar_parameter(body, i, types[i / 2]);
  return hlo_build_computation(body, hlo_compare(body, x, y, descending ? HLO_GT : HLO_LT, true));
}

const hlo_computation *hlo_comparator(hlo_builder *builder, const hlo_type *types, size_t count,
                                      int32_t descending) {
  RETURN_COMPUTATION(builder, comparator(builder, types, count, descending));
}

/* The inputs, and then the initial values. */
static hlo_op **reduced_operands(hlo_builder *builder, hlo_op *const *inputs,
                                 hlo_op *const *initial, size_t count) {
  if (!count) fail(HLO_INVALID, "it needs an input");
  hlo_op **values = checked_operands(builder, initial, count, 0);
  hlo_op **operands = checked_operands(builder, inputs, count, count);
  memcpy(operands + count, values, count * sizeof *values);
  return operands;
}

static hlo_op *reduce(hlo_builder *builder, hlo_op *const *inputs, hlo_op *const *initial,
                      size_t count, const hlo_computation *callee, int_list dimensions) {
  hlo_op op = op_calling(OP_REDUCE, &callee, 1);
  op.dimensions = dimensions;
  return add_matched(builder, &op, reduced_operands(builder, inputs, initial, count), 2 * count);
}

hlo_op *hlo_reduce(hlo_builder *builder, hlo_op *const *inputs, hlo_op *const *initial,
                   size_t count, const hlo_computation *reducer, const int64_t *dimensions,
                   size_t dimension_count) {
  RETURN_OP(builder, reduce(builder, inputs, initial, count, reducer,
                            checked_list(dimensions, dimension_count)));
}

static hlo_op *identity_of(hlo_builder *builder, opcode code, hlo_type type) {
  switch (code) {
  case OP_ADD:
  case OP_OR:
  case OP_XOR: return hlo_constant_int(builder, type, 0);
  case OP_MULTIPLY: return hlo_constant_int(builder, type, 1);
  case OP_AND: return hlo_constant_int(builder, type, -1);
  case OP_MAXIMUM: return hlo_min_value(builder, type);
  case OP_MINIMUM: return hlo_max_value(builder, type);
  default: fail(HLO_INVALID, "%s has no identity to start from", op_table[code].name);
  }
}

hlo_op *starting_value(hlo_builder *builder, const char *opcode, hlo_type type) {
  return identity_of(builder, binary_opcode(opcode), type);
}

static hlo_op *reduce_by(hlo_builder *builder, hlo_op *x, opcode code, int_list dimensions) {
  hlo_type type = checked_array(builder, x)->type;
  hlo_op *identity = identity_of(builder, code, type);
  return reduce(builder, &x, &identity, 1, reducer(builder, code, type), dimensions);
}

hlo_op *hlo_reduce_by(hlo_builder *builder, hlo_op *x, const char *opcode,
                      const int64_t *dimensions, size_t count) {
  RETURN_OP(builder, reduce_by(builder, x, binary_opcode(opcode), checked_list(dimensions, count)));
}

/* Keeps the better of two (value, position) pairs: a NaN, or else the earlier of equals. */
static const hlo_computation *better_pair(hlo_builder *builder, hlo_type type, hlo_type index_type,
                                          hlo_direction better) {
  hlo_builder *body = hlo_builder_new(better == HLO_GT ? "arg_max" : "arg_min", builder);
  hlo_op *x = scalar_parameter(body, 0, type), *i = scalar_parameter(body, 1, index_type);
  hlo_op *y = scalar_parameter(body, 2, type), *j = scalar_parameter(body, 3, index_type);
  hlo_op *is_better = hlo_compare(body, x, y, better, false);
  hlo_op *wins = hlo_or(body, is_better, hlo_ne(body, x, x));
  hlo_op *is_equal = hlo_eq(body, x, y);
  hlo_op *is_first = hlo_and(body, is_equal, hlo_lt(body, i, j));
  hlo_op *value = hlo_select(body, wins, x, y);
  return hlo_build_computation(
      body, hlo_tuple(body, OPS(value, hlo_select(body, hlo_or(body, wins, is_first), i, j))));
}

static hlo_op *arg_best(hlo_builder *builder, hlo_op *x, hlo_type index_type, int64_t dimension,
                        hlo_direction better) {
  hlo_shape positions = *checked_dimension(builder, x, dimension);
  hlo_type type = positions.type;
  check_type(index_type);
  if (!type_is(index_type, KINDS_INTEGER))
    fail(HLO_INVALID, "positions cannot be %s", type_name(index_type));
  if ((uint64_t)greater(positions.dims[dimension] - 1, 0) > type_highest(index_type).u)
    fail(HLO_INVALID, "the positions along dimension %" PRId64 " of %s do not fit in %s", dimension,
         shape_string(&positions), type_name(index_type));
  positions.type = index_type;
  hlo_op *inputs[] = {x, hlo_iota(builder, &positions, dimension)};
  hlo_op *worst = identity_of(builder, better == HLO_GT ? OP_MAXIMUM : OP_MINIMUM, type);
  hlo_op *initial[] = {worst, hlo_constant_int(builder, index_type, 0)};
  hlo_op *best = reduce(builder, inputs, initial, 2, better_pair(builder, type, index_type, better),
                        INTS(dimension));
  return hlo_get_tuple_element(builder, best, 1);
}

hlo_op *hlo_arg_max(hlo_builder *builder, hlo_op *x, hlo_type index_type, int64_t dimension) {
  RETURN_OP(builder, arg_best(builder, x, index_type, dimension, HLO_GT));
}

hlo_op *hlo_arg_min(hlo_builder *builder, hlo_op *x, hlo_type index_type, int64_t dimension) {
  RETURN_OP(builder, arg_best(builder, x, index_type, dimension, HLO_LT));
}

static hlo_op *reduce_window(hlo_builder *builder, hlo_op *const *inputs, hlo_op *const *initial,
                             size_t count, const hlo_computation *callee, const hlo_window *given) {
  hlo_op **operands = reduced_operands(builder, inputs, initial, count);
  size_t rank = (size_t)checked_array(builder, operands[0])->rank;
  bool same;
  window_dimension *dimensions = read_window(given, rank, NULL, &same);
  hlo_op op = op_calling(OP_REDUCE_WINDOW, &callee, 1);
  op.window = (window){dimensions, rank};
  return same ? add_same_reduce_window(builder, &op, operands, 2 * count)
              : add_matched(builder, &op, operands, 2 * count);
}

hlo_op *hlo_reduce_window(hlo_builder *builder, hlo_op *const *inputs, hlo_op *const *initial,
                          size_t count, const hlo_computation *reducer, const hlo_window *window) {
  RETURN_OP(builder, reduce_window(builder, inputs, initial, count, reducer, window));
}

static hlo_op *cumulative_sum(hlo_builder *builder, hlo_op *x, int64_t dimension, bool reverse) {
  if (checked_array(builder, x)->type == HLO_PRED)
    x = hlo_convert_element_type(builder, x, HLO_S32);
  const hlo_shape *shape = checked_dimension(builder, x, dimension);
  if (shape->dims[dimension] <= 1) return x;
  int64_t sizes[MAX_RANK], padding[MAX_RANK];
  for (int d = 0; d < shape->rank; d++) {
    sizes[d] = d == dimension ? shape->dims[d] : 1;
    padding[d] = sizes[d] - 1;
  }
  hlo_window all_before = {
      .struct_size = sizeof all_before, .rank = (size_t)shape->rank, .sizes = sizes};
  *(reverse ? &all_before.padding_high : &all_before.padding_low) = padding;
  hlo_op *zero = hlo_constant_int(builder, shape->type, 0);
  return reduce_window(builder, &x, &zero, 1, reducer(builder, OP_ADD, shape->type), &all_before);
}

hlo_op *hlo_cumsum(hlo_builder *builder, hlo_op *x, int64_t dimension, int32_t reverse) {
  RETURN_OP(builder, cumulative_sum(builder, x, dimension, reverse));
}

hlo_op *hlo_sort(hlo_builder *builder, hlo_op *const *operands, size_t count,
                 const hlo_computation *comparator, int64_t dimension, int32_t is_stable) {
  hlo_op op = op_calling(OP_SORT, &comparator, 1);
  op.dimensions = INTS(dimension);
  op.is_stable = is_stable;
  RETURN_OP(builder, add_matched(builder, &op, operands, count));
}

hlo_op *hlo_top_k(hlo_builder *builder, hlo_op *x, int64_t k, int32_t largest) {
  hlo_op op = op_blank(OP_TOPK);
  op.topk.k = k;
  op.topk.largest = largest;
  RETURN_OP(builder, add_matched(builder, &op, &x, 1));
}
