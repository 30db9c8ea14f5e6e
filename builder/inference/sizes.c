/* What is known of a result's actual sizes. Sizes that are plain ties are learnt from the op's
 * shape rule; only those that take arithmetic are spelt out again here, in symbols. */
#include "builder/inference/facts.h"
#include "hlo/shape_rule.h"

static cell number(int64_t value) { return cell_of_integer(value); }
static cell plus(inference *known, cell a, int64_t b) {
  return size_apply(known, OP_ADD, a, number(b));
}
static cell at_least_zero(inference *known, cell a) {
  return size_apply(known, OP_MAXIMUM, a, number(0));
}

cell size_from_operand(inference *known, cell operand, int64_t bound) {
  /* A form that wraps in the operand's type says nothing of arithmetic in SIZE_TYPE. */
  operand.form = operand.form ? cell_form(&known->ring, operand) : NULL;
  operand.wraps = false;
  /* A run in which it is above the bound fails. */
  return at_least_zero(known,
                       cell_restricted(&known->ring, operand, (interval){-WIDE_LIMIT, bound}));
}

static bool is_short(const facts *array, int64_t d) {
  return facts_size(array, d).range.lower < array->shape->dims[d];
}

/* Empties one operand dimension at a time, and sees which result dimensions follow it. */
static void follow_ties(inference *known, const hlo_op *op, const facts *const *in,
                        const hlo_shape *result, cell *sizes) {
  arena_mark mark = arena_position(scratch());
  hlo_shape *operands = NEW_ARRAY(scratch(), hlo_shape, op->operand_count), probed;
  for (size_t i = 0; i < op->operand_count; i++)
    for (int k = 0; k < in[i]->shape->rank; k++) {
      bool is_window = op->opcode == OP_CONVOLUTION && i == 1 &&
                       int_list_find(op->labels->kernel_spatial, k) >= 0;
      if (!is_short(in[i], k) || is_window) continue;
      for (size_t j = 0; j < op->operand_count; j++) operands[j] = *operand_shape(op, j);
      operands[i].dims[k] = 0;
      shape_resolve(op, false, operands, NULL, &probed);
      for (int d = 0; d < result->rank; d++)
        if (probed.dims[d] < result->dims[d])
          sizes[d] = size_apply(known, OP_MINIMUM, sizes[d], facts_size(in[i], k));
    }
  arena_rewind(scratch(), mark);
}

static cell least_size(inference *known, const facts *const *in, size_t count, int64_t d) {
  cell least = facts_size(in[0], d);
  for (size_t i = 1; i < count; i++)
    least = size_apply(known, OP_MINIMUM, least, facts_size(in[i], d));
  return least;
}

/* The least of the dynamic sizes, except that a 1 gives way to another. */
static cell elementwise_size(inference *known, const hlo_op *op, const facts *const *in, int d) {
  int64_t bound = op->shape->dims[d];
  cell tied = number(bound);
  bool first = true, tied_is_dynamic = false;
  for (size_t i = 0; i < op->operand_count; i++) {
    if (!in[i]->shape->rank) continue;
    cell size = facts_size(in[i], d);
    bool is_dynamic = dim_is_dynamic(operand_shape(op, i), d) || size.range.upper < bound;
    if (!is_dynamic && size.is_constant) continue;
    bool tied_may_yield = interval_has(tied.range, 1), size_may_yield = interval_has(size.range, 1);
    if (first || (tied.is_constant && tied_may_yield && is_dynamic)) {
      tied = size;
    } else if (!tied_may_yield && !size_may_yield) {
      tied = size_apply(known, OP_MINIMUM, tied, size);
    } else if (!(size.is_constant && size_may_yield && tied_is_dynamic) &&
               !cell_same(&known->ring, tied, size)) {
      wide upper = wide_min(tied.range.upper, size.range.upper);
      if (tied_may_yield) upper = wide_max(upper, size.range.upper);
      if (size_may_yield) upper = wide_max(upper, tied.range.upper);
      tied = cell_restricted(&known->ring, cell_join(&known->ring, SIZE_TYPE, tied, size),
                             (interval){0, upper});
    }
    first = false;
    tied_is_dynamic |= is_dynamic;
  }
  return tied;
}

static void reshape_sizes(inference *known, const hlo_op *op, const facts *in, cell *sizes) {
  reshape_sources sources = reshape_find_sources(op);
  for (int d = 0; d < op->shape->rank; d++) {
    if (!sources.dimensions[d]) continue;
    cell held = number(1);
    for (int k = 0; k < in->shape->rank; k++)
      if (set_has(sources.dimensions[d], k))
        held = size_apply(known, OP_MULTIPLY, held, facts_size(in, k));
    sizes[d] = size_apply(known, OP_DIVIDE, held, number(sources.divisors[d]));
  }
  for (int k = 0; op->shape->dynamic && k < in->shape->rank; k++) {
    cell *first = &sizes[__builtin_ctz(op->shape->dynamic)];
    if (set_has(sources.dropped, k))
      *first = size_apply(known, OP_MULTIPLY, *first, facts_size(in, k));
  }
}

/* The extent of `size` elements with `gap` between neighbours. */
static cell spread(inference *known, cell size, int64_t gap) {
  if (gap == 0) return size;
  cell gaps = at_least_zero(known, plus(known, size, -1));
  return size_apply(known, OP_ADD, size, size_apply(known, OP_MULTIPLY, gaps, number(gap)));
}

/* How many steps of `stride` start within `span`. */
static cell steps_within(inference *known, cell span, int64_t stride) {
  return size_apply(known, OP_DIVIDE, plus(known, at_least_zero(known, span), stride - 1),
                    number(stride));
}

static cell window_steps(inference *known, const window_dimension *w, cell size, cell window_size) {
  cell padded =
      plus(known, spread(known, size, w->base_dilation - 1), w->padding_low + w->padding_high);
  cell reach = spread(known, window_size, w->window_dilation - 1);
  cell steps =
      steps_within(known, plus(known, size_apply(known, OP_SUBTRACT, padded, reach), 1), w->stride);
  bool may_be_none = reach.range.lower == 0 && padded.range.lower <= 0;
  return may_be_none ? cell_join(&known->ring, SIZE_TYPE, number(0), steps) : steps;
}

static cell update_size(inference *known, const hlo_op *op, const facts *const *in, int d) {
  cell own = facts_size(in[0], d), imposed = facts_size(in[1], d);
  int64_t bound = op->shape->dims[d];
  if (operand_shape(op, 1)->dims[d] != bound) return own;
  if (dim_is_dynamic(operand_shape(op, 1), d) || imposed.range.upper < bound) return imposed;
  return imposed.is_constant ? own : cell_join(&known->ring, SIZE_TYPE, own, imposed);
}

/* For the ops whose result dimension d comes from dimension d of their operands. */
static cell size_in_place(inference *known, const hlo_op *op, const facts *const *in, int d) {
  cell size = facts_size(in[0], d);
  switch (op->opcode) {
  case OP_SET_DIMENSION_SIZE:
    return d == op->dimensions.at[0] ? size_from_operand(known, in[1]->all, op->shape->dims[d])
                                     : size;
  case OP_DYNAMIC_UPDATE_SLICE: return update_size(known, op, in, d);
  case OP_PAD: {
    pad_dimension pad = op->padding.at[d];
    return at_least_zero(known, plus(known, spread(known, size, pad.interior), pad.low + pad.high));
  }
  case OP_SLICE: {
    slice_dimension range = op->slice.at[d];
    if (op->shape->dims[d] == 1) return number(1);
    cell end = size_apply(known, OP_MINIMUM, size, number(range.limit));
    return steps_within(known, plus(known, end, -range.start), range.stride);
  }
  case OP_REDUCE_WINDOW:
    return window_steps(known, &op->window.at[d], least_size(known, in, op->operand_count / 2, d),
                        number(op->window.at[d].size));
  default:
    if (d != op->dimensions.at[0]) return least_size(known, in, op->operand_count, d);
    for (size_t i = 1; i < op->operand_count; i++)
      size = size_apply(known, OP_ADD, size, facts_size(in[i], d));
    return size;
  }
}

static void find_sizes(inference *known, const hlo_op *op, const facts *const *in,
                       const hlo_shape *result, cell *sizes) {
  enum { MOST_PROBED_OPERANDS = 64 };
  switch (op->opcode) {
  case OP_SET_DIMENSION_SIZE:
  case OP_DYNAMIC_UPDATE_SLICE:
  case OP_PAD:
  case OP_SLICE:
  case OP_REDUCE_WINDOW:
  case OP_CONCATENATE:
    for (int d = 0; d < result->rank; d++) sizes[d] = size_in_place(known, op, in, d);
    return;
  case OP_DYNAMIC_RESHAPE:
    for (int d = 0; d < result->rank; d++)
      sizes[d] = size_from_operand(known, in[1 + d]->all, result->dims[d]);
    return;
  case OP_RESHAPE: reshape_sizes(known, op, in[0], sizes); return;
  case OP_BITCAST:
  case OP_RNG_BIT_GENERATOR: return;
  default: break;
  }
  if (op_row(op)->flags & ELEMENTWISE)
    for (int d = 0; d < result->rank; d++) sizes[d] = elementwise_size(known, op, in, d);
  else if (op->operand_count > MOST_PROBED_OPERANDS)
    for (int d = 0; d < result->rank; d++) sizes[d] = cell_of_range((interval){0, result->dims[d]});
  else
    follow_ties(known, op, in, result, sizes);
  for (size_t i = 0; op->opcode == OP_CONVOLUTION && i < op->window.count; i++)
    sizes[op->labels->output_spatial.at[i]] =
        window_steps(known, &op->window.at[i], facts_size(in[0], op->labels->input_spatial.at[i]),
                     facts_size(in[1], op->labels->kernel_spatial.at[i]));
}

const cell *infer_sizes(inference *known, const hlo_op *op, const facts *const *in) {
  const hlo_shape *result = shape_is_tuple(op->shape) ? op->shape->elements[0] : op->shape;
  bool may_vary = op->opcode == OP_SET_DIMENSION_SIZE || op->opcode == OP_DYNAMIC_RESHAPE;
  for (size_t i = 0; i < op->operand_count; i++) may_vary |= in[i]->sizes != NULL;
  if (!may_vary) return NULL;
  cell *sizes = NEW_ARRAY(known->memory, cell, result->rank);
  for (int d = 0; d < result->rank; d++) sizes[d] = number(result->dims[d]);
  find_sizes(known, op, in, result, sizes);
  for (int d = 0; d < result->rank; d++)
    sizes[d] = cell_named(&known->ring,
                          cell_restricted(&known->ring, sizes[d], (interval){0, result->dims[d]}));
  return sizes;
}
