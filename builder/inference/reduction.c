/* What is known of the elements of ops that combine or reorder many. */
#include "builder/inference/facts.h"

#include <math.h>
#include <string.h>

/* Scalar computations are followed element by element only this far, unless they are one op. */
enum { MOST_CALLS = 64, MOST_ROUNDS = 4 };

/* Applies a scalar computation to cells, and overwrites the first of them with its results. */
static void call_on_cells(inference *known, const hlo_computation *callee, cell *values) {
  const hlo_op *binary = computation_as_binary_op(callee);
  if (binary) {
    values[0] = cell_apply(&known->ring, binary, values);
    return;
  }
  const facts **arguments = NEW_ARRAY(known->memory, const facts *, callee->parameter_count);
  for (size_t i = 0; i < callee->parameter_count; i++)
    arguments[i] = facts_of_scalar(known, callee->parameters[i]->shape, values[i]);
  const facts *result = infer_call(known, callee, arguments);
  if (!shape_is_tuple(result->shape)) values[0] = result->all;
  for (size_t i = 0; i < result->shape->count; i++) values[i] = result->elements[i]->all;
}

static bool covers(hlo_type type, cell outer, cell inner) {
  if (type_is(type, KINDS_BITS)) return interval_within(inner.range, outer.range);
  if (outer.is_constant) return cell_join(NULL, type, outer, inner).is_constant;
  return type_is(type, KIND_COMPLEX) || (!(inner.low < outer.low) && !(inner.high > outer.high) &&
                                         outer.may_be_nan >= inner.may_be_nan);
}

/* The order of a float sum is not fixed, so this allows for the worst rounding of any order. */
static cell float_sum(hlo_type type, cell start, cell term, interval count) {
  double least = (double)count.lower, most = (double)count.upper;
  double low = start.low + fmin(least * term.low, most * term.low);
  double high = start.high + fmax(least * term.high, most * term.high);
  double error = ldexp(most + 2, 1 - type_table[type].mantissa_bits);
  double slack = error * (fmax(-start.low, start.high) + most * fmax(-term.low, term.high));
  if (!(error < 0.5) || !isfinite(slack) || type_table[type].style != FLOAT_IEEE)
    return cell_unknown(type);
  low = start.low >= 0 && term.low >= 0 ? fmax(low - slack, 0) : low - slack;
  cell sum = {.low = scalar_narrow(type, (scalar){.f = low}).f,
              .high = scalar_narrow(type, (scalar){.f = high + slack}).f};
  sum.may_be_nan = start.may_be_nan || term.may_be_nan || isinf(sum.low) || isinf(sum.high);
  return sum;
}

/* `start` plus `count` terms, each of which `term` holds of. */
static cell repeated_sum(inference *known, hlo_type type, cell start, cell term, cell count) {
  algebra *ring = &known->ring;
  if (type_is(type, KIND_FLOAT)) return float_sum(type, start, term, count.range);
  if (!type_is(type, KINDS_INTEGER)) return cell_unknown(type);
  interval range = interval_add(start.range, interval_multiply(term.range, count.range));
  if (!interval_within(range, type_range(type)) || !interval_within(range, type_range(SIZE_TYPE)))
    return cell_unknown(type);
  bool is_uniform = term.form && !term.wraps;
  cell least =
      size_apply(known, OP_MULTIPLY, count, is_uniform ? term : cell_of_integer(term.range.lower));
  cell most =
      size_apply(known, OP_MULTIPLY, count, is_uniform ? term : cell_of_integer(term.range.upper));
  if (start.wraps || least.wraps || most.wraps) return cell_of_range(range);
  return cell_restricted(
      ring, size_apply(known, OP_ADD, start, cell_join(ring, SIZE_TYPE, least, most)), range);
}

/* Whether the computation makes floats of its own, and does not just choose among those it has. */
static bool rounds(const hlo_computation *callee, int *budget) {
  int_list exact = INTS(OP_ABS, OP_BROADCAST, OP_CALL, OP_CONSTANT, OP_COPY, OP_GET_TUPLE_ELEMENT,
                        OP_MAXIMUM, OP_MINIMUM, OP_NEGATE, OP_PARAMETER, OP_RESHAPE, OP_SELECT);
  for (size_t i = 0; i < callee->op_count; i++) {
    const hlo_op *op = callee->ops[i];
    if (type_is(op->shape->type, KINDS_INEXACT) && int_list_find(exact, op->opcode) < 0)
      return true;
    for (size_t k = 0; k < op->callee_count; k++)
      if (--*budget < 0 || rounds(op->callees[k], budget)) return true;
  }
  return false;
}

/* A reduction keeps its running floats in more precision than their types, in which cells are. */
static bool runs_more_precisely(const hlo_computation *callee) {
  for (size_t i = 0; i < callee->parameter_count; i++)
    if (type_is(callee->parameters[i]->shape->type, KINDS_INEXACT))
      return rounds(callee, &(int){MOST_CALLS});
  return false;
}

/* Folds `count` elements into accumulators. `values` holds the accumulators and then what is known
 * of the elements; the results replace the accumulators. */
static void accumulate(inference *known, const hlo_computation *callee, cell *values, cell count) {
  size_t width = callee->parameter_count / 2;
  const hlo_op *binary = computation_as_binary_op(callee);
  if (binary && binary->opcode == OP_ADD) {
    values[0] = repeated_sum(known, binary->shape->type, values[0], values[1], count);
    return;
  }
  cell *next = NEW_ARRAY(known->memory, cell, 2 * width);
  int rounds_to_try = runs_more_precisely(callee) ? 0 : 2 * MOST_ROUNDS + 1;
  for (int round = 0; round < rounds_to_try; round++) {
    memcpy(next, values, 2 * width * sizeof *next);
    call_on_cells(known, callee, next);
    bool settled = true;
    for (size_t i = 0; i < width; i++) {
      hlo_type type = callee->parameters[i]->shape->type;
      cell after = cell_without_form(next[i]), before = cell_without_form(values[i]);
      bool holds = round > 0 && covers(type, before, after);
      if (round == 0 && count.range.lower > 0)
        values[i] = after;
      else if (!holds)
        values[i] = round < MOST_ROUNDS ? cell_join(NULL, type, before, after) : cell_unknown(type);
      settled &= holds;
    }
    if (settled) return;
  }
  for (size_t i = 0; i < width; i++) values[i] = cell_unknown(callee->parameters[i]->shape->type);
}

/* A result for each of `all`, which hold of the elements separately. */
static const facts *result_of(inference *known, const hlo_op *op, const cell *sizes,
                              const cell *all, cell *const *cells) {
  bool is_tuple = shape_is_tuple(op->shape);
  size_t count = is_tuple ? op->shape->count : 1;
  const facts **arrays = NEW_ARRAY(known->memory, const facts *, count);
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *shape = is_tuple ? op->shape->elements[i] : op->shape;
    cell each = shape_element_count(shape) == 1 ? all[i] : cell_without_form(all[i]);
    arrays[i] = facts_finish(known, facts_new(known, shape, sizes, each), cells ? cells[i] : NULL);
  }
  return is_tuple ? facts_of_tuple(known, op->shape, arrays) : arrays[0];
}

static cell size_product(inference *known, const facts *const *arrays, size_t count,
                         int_list dimensions) {
  cell product = cell_of_integer(1);
  for (size_t k = 0; k < dimensions.count; k++) {
    cell size = facts_size(arrays[0], dimensions.at[k]);
    for (size_t i = 1; i < count; i++)
      size = size_apply(known, OP_MINIMUM, size, facts_size(arrays[i], dimensions.at[k]));
    product = size_apply(known, OP_MULTIPLY, product, size);
  }
  return product;
}

/* Follows a reduce of arrays at their bounds one element at a time; NULL if that is not worth it.
 */
static cell **reduce_each(inference *known, const hlo_op *op, const facts *const *in) {
  size_t width = op->operand_count / 2;
  const hlo_shape *shape = in[0]->shape;
  const hlo_op *binary = computation_as_binary_op(op->callees[0]);
  int64_t count = shape_element_count(shape), result_count = 1;
  if (count > MOST_CALLS && !(binary && facts_are_detailed(in[0]) && afford(known, count)))
    return NULL;
  cell **cells = NEW_ARRAY(known->memory, cell *, width),
       *values = NEW_ARRAY(known->memory, cell, 2 * width);
  for (size_t k = 0; k < width; k++) {
    const hlo_shape *result = width > 1 ? op->shape->elements[k] : op->shape;
    if (in[k]->sizes || !type_is(result->type, KINDS_BITS)) return NULL;
    cells[k] = facts_new_cells(known, result, in[k]);
    if (!cells[k]) return NULL;
    result_count = shape_element_count(result);
    for (int64_t i = 0; i < result_count; i++) cells[k][i] = in[width + k]->all;
  }
  uint32_t reduced = dimension_set(op->dimensions);
  for (int64_t i = 0; i < count; i++) {
    int64_t target = 0, stride = 1, rest = i;
    for (int d = shape->rank - 1; d >= 0; rest /= shape->dims[d], d--) {
      if (set_has(reduced, d)) continue;
      target += rest % shape->dims[d] * stride;
      stride *= shape->dims[d];
    }
    for (size_t k = 0; k < width; k++) {
      values[k] = count > MOST_CALLS ? cell_without_form(cells[k][target]) : cells[k][target];
      values[width + k] = facts_cell(in[k], i);
    }
    call_on_cells(known, op->callees[0], values);
    for (size_t k = 0; k < width; k++) cells[k][target] = values[k];
  }
  return cells;
}

static const facts *infer_accumulation(inference *known, const hlo_op *op, const facts *const *in,
                                       const cell *sizes) {
  size_t width = op->operand_count / 2;
  bool scatters = op->opcode == OP_SCATTER;
  cell *values = NEW_ARRAY(known->memory, cell, 2 * width), count;
  for (size_t i = 0; i < width; i++) {
    values[i] = in[scatters ? i : width + i]->all;
    values[width + i] = in[scatters ? width + 1 + i : i]->all;
    /* A window's padding holds the initial value. */
    if (op->opcode == OP_REDUCE_WINDOW)
      values[width + i] = cell_join(NULL, in[i]->shape->type, values[i], values[width + i]);
  }
  if (op->opcode == OP_REDUCE) {
    count = size_product(known, in, width, op->dimensions);
  } else {
    interval most = interval_of(scatters ? shape_element_count(in[width + 1]->shape) : 1);
    for (size_t d = 0; !scatters && d < op->window.count; d++)
      most = interval_multiply(most, interval_of(op->window.at[d].size));
    count = cell_of_range((interval){0, most.upper});
  }
  cell **cells = op->opcode == OP_REDUCE ? reduce_each(known, op, in) : NULL;
  if (!cells) accumulate(known, op->callees[0], values, count);
  return result_of(known, op, sizes, values, cells);
}

static const facts *infer_product(inference *known, const hlo_op *op, const facts *const *in,
                                  const cell *sizes) {
  hlo_type type = op->shape->type;
  cell sum = cell_unknown(type), zero = cell_of_integer(0);
  if (type_is(in[0]->shape->type, KINDS_BITS) && type_is(in[1]->shape->type, KINDS_BITS) &&
      type_is(type, KINDS_INTEGER)) {
    interval term = interval_multiply(in[0]->all.range, in[1]->all.range);
    cell count = cell_of_range((interval){0, shape_element_count(in[1]->shape)});
    if (op->opcode == OP_DOT) count = size_product(known, in, 1, op->dot.lhs_contracting);
    if (in[1]->sizes) count = cell_of_range((interval){0, count.range.upper});
    if (interval_within(term, type_range(SIZE_TYPE)))
      sum = repeated_sum(known, type, zero, cell_of_range(term), count);
  }
  return result_of(known, op, sizes, &sum, NULL);
}

static const facts *infer_map(inference *known, const hlo_op *op, const facts *const *in,
                              const cell *sizes) {
  cell *values = NEW_ARRAY(known->memory, cell, op->operand_count);
  int64_t count = shape_element_count(op->shape);
  bool each = count <= MOST_CALLS && !sizes;
  cell *cells = each ? facts_new_cells(known, op->shape, NULL) : NULL;
  for (int64_t i = 0; i < (cells ? count : 1); i++) {
    for (size_t k = 0; k < op->operand_count; k++)
      values[k] = cells ? facts_cell(in[k], i) : in[k]->all;
    call_on_cells(known, op->callees[0], values);
    if (cells) cells[i] = values[0];
  }
  return result_of(known, op, sizes, values, &cells);
}

const facts *infer_reduction(inference *known, const hlo_op *op, const facts *const *in,
                             const cell *sizes) {
  switch (op->opcode) {
  case OP_REDUCE:
  case OP_REDUCE_WINDOW:
  case OP_SCATTER: return infer_accumulation(known, op, in, sizes);
  case OP_DOT:
  case OP_CONVOLUTION: return infer_product(known, op, in, sizes);
  case OP_MAP: return infer_map(known, op, in, sizes);
  case OP_SORT: {
    cell *all = NEW_ARRAY(known->memory, cell, op->operand_count);
    for (size_t i = 0; i < op->operand_count; i++) all[i] = in[i]->all;
    return result_of(known, op, sizes, all, NULL);
  }
  case OP_TOPK: {
    hlo_type type = in[0]->shape->type;
    interval length = facts_size(in[0], in[0]->shape->rank - 1).range;
    cell all[] = {in[0]->all, cell_of_range((interval){
                                  0, wide_max(wide_max(length.upper, op->topk.k) - 1, 0)})};
    if (length.lower < op->topk.k)
      all[0] = cell_join(NULL, type, all[0], cell_of_scalar(type, (scalar){.c = 0}));
    return result_of(known, op, sizes, all, NULL);
  }
  default: return NULL;
  }
}
