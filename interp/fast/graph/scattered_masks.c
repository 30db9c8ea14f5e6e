/* TensorFlow's `where` scatters each element's coordinates to its place in a cumulative sum of the
 * mask. That sum is a tree of slices, pads and additions, so it is proved rather than matched. */
#include "interp/fast/graph/patterns.h"

#include <stdlib.h>

enum { MAX_PERIOD = 32 };
static const int64_t BEFORE_ALL = -(INT64_C(1) << 60), FARTHEST = INT64_C(1) << 50;

/* With P(k) the sum of the mask's first k elements, none or all of them where k is out of range,
 * element i of a vector is P(step * i + high) - P(step * i + low). If `period` is above 1, that
 * holds where i % period is among `phases`, and the other elements are 0. */
typedef struct partial_sums {
  int64_t step, high, low; /* Nothing is known if `step` is 0. */
  int64_t period;
  uint64_t phases;
} partial_sums;

static const partial_sums unknown;

static bool starts_at_zero(partial_sums v, int64_t length) {
  return v.period == 1 && v.step * (length - 1) + v.low <= 0;
}

static partial_sums shifted(partial_sums v, int64_t elements) {
  v.high += v.step * elements;
  if (v.low != BEFORE_ALL) v.low += v.step * elements;
  return v;
}

static partial_sums of_slice(partial_sums v, slice_dimension range) {
  if (v.period != 1 || range.stride > MAX_PERIOD) return unknown;
  v = shifted(v, range.start);
  v.step *= range.stride;
  return v;
}

static partial_sums of_pad(partial_sums v, pad_dimension pad, int64_t length, int64_t total) {
  if (v.period != 1 || pad.low < 0 || pad.high < 0 || pad.low > length + MAX_PERIOD) return unknown;
  if (pad.interior) {
    if (pad.interior >= MAX_PERIOD || pad.low + pad.high != pad.interior ||
        v.step % (pad.interior + 1) || !starts_at_zero(v, length))
      return unknown;
    v = (partial_sums){v.step / (pad.interior + 1), v.high, BEFORE_ALL, pad.interior + 1,
                       UINT64_C(1) << pad.low};
  } else if ((pad.low && greater(v.high, v.low) > v.step) ||
             (pad.high && v.step * length + lesser(v.high, v.low) < total)) {
    return unknown; /* The formula would not give the zeros that are added. */
  }
  return shifted(v, -pad.low);
}

static partial_sums of_add(partial_sums a, partial_sums b) {
  if (a.step != b.step || a.period != b.period) return unknown;
  if (a.period > 1) {
    if (a.high != b.high || a.phases & b.phases) return unknown;
    a.phases |= b.phases;
    if (a.phases == (UINT64_C(1) << a.period) - 1) a.period = 1;
    return a;
  }
  if (a.low == b.high) return a.low = b.low, a;
  return b.low == a.high ? (b.low = a.low, b) : unknown;
}

static partial_sums of_subtract(partial_sums a, partial_sums b) {
  if (a.step != b.step || a.period != 1 || b.period != 1 || a.high != b.high || b.low == BEFORE_ALL)
    return unknown;
  return a.high = b.low, a;
}

typedef struct prover {
  const matcher *m;
  const hlo_op *mask;
  partial_sums *known; /* For the ops from the mask on. */
} prover;

static partial_sums known_of(const prover *p, const hlo_op *op) {
  return op->index > p->mask->index ? p->known[op->index - p->mask->index] : unknown;
}

static partial_sums derive(const prover *p, const hlo_op *op) {
  const node *array = value_of(p->m, op);
  if (!array || array->type != HLO_S32 || array->rank != 1 || !array_is_full(array, op->shape) ||
      !op->operand_count)
    return unknown;
  if (value_of(p->m, converted_mask(p->m, op)) == value_of(p->m, p->mask))
    return (partial_sums){.step = 1, .high = 1, .low = 0, .period = 1};
  partial_sums v = known_of(p, op->operands[0]);
  if (!v.step || value_of(p->m, op->operands[0]) == array) return v;
  int64_t length = operand_shape(op, 0)->dims[0];
  if (length < 1 || v.step > FARTHEST / (length + MAX_PERIOD) || llabs(v.high) > FARTHEST ||
      (v.low != BEFORE_ALL && llabs(v.low) > FARTHEST))
    return unknown;
  switch (op->opcode) {
  case OP_SLICE: return of_slice(v, op->slice.at[0]);
  case OP_PAD:
    return is_filled_with(p->m, op->operands[1], 0, 0)
               ? of_pad(v, op->padding.at[0], length, p->mask->shape->dims[0])
               : unknown;
  case OP_ADD: return of_add(v, known_of(p, op->operands[1]));
  case OP_SUBTRACT: return of_subtract(v, known_of(p, op->operands[1]));
  default:
    if (!is_cumulative_sum(p->m, op) || v.period != 1 || v.low > 0 || v.high - v.low != v.step)
      return unknown;
    return v.low = BEFORE_ALL, v;
  }
}

/* Whether element i is P(i + high). */
static bool is_prefix_sum(const prover *p, const hlo_op *op, int64_t high) {
  partial_sums v = known_of(p, op);
  return v.step == 1 && v.high == high && starts_at_zero(v, op->shape->dims[0]);
}

/* Whether the op sends the k-th element that holds to k, and the others past the end. */
static bool ranks_mask(const matcher *m, const hlo_op *op, const hlo_op *mask) {
  const hlo_op *changes = operand_of(m, op, OP_SELECT, 0), *place = operand_of(m, op, OP_SELECT, 1);
  const node *length = value_of(m, mask)->dims[0];
  if (!is_comparison(changes, COMPARE_NE) || !operand_of(m, place, OP_SUBTRACT, 0) ||
      !has_length(m, op, length) || !has_length(m, changes, length) ||
      !has_length(m, place, length) || !is_filled_with(m, place->operands[1], 1, 1) ||
      !is_filled_with(m, op->operands[2], length->number, INT32_MAX) || op->index < mask->index ||
      m->g->budget <= 0)
    return false;
  size_t count = op->index - mask->index;
  m->g->budget -= (int64_t)count;
  prover p = {m, mask, NEW_ARRAY(scratch(), partial_sums, count)};
  for (size_t i = 1; i < count; i++) p.known[i] = derive(&p, op->parent->ops[mask->index + i]);
  return is_prefix_sum(&p, changes->operands[0], 1) && is_prefix_sum(&p, changes->operands[1], 0) &&
         is_prefix_sum(&p, place->operands[0], 1);
}

/* A column that is a flattened iota, at these positions; or NULL. */
static node *coordinate_at(const matcher *m, const hlo_op *column, node *positions) {
  graph *g = m->g;
  const hlo_op *iota = column->opcode == OP_RESHAPE ? operand_of(m, column, OP_RESHAPE, 0) : column;
  if (iota->opcode != OP_IOTA || column->shape->dims[1] != 1) return NULL;
  int64_t axis = iota->dimensions.at[0], size = iota->shape->dims[axis], inner = 1;
  for (int64_t d = axis + 1; d < iota->shape->rank; d++) inner *= iota->shape->dims[d];
  node *at = positions;
  if (inner > 1)
    at = index_arithmetic(g, m->op, OP_DIVIDE, (node *[]){at, filled_like(g, at, inner)});
  if (inner * size < column->shape->dims[0])
    at = index_arithmetic(g, m->op, OP_REMAINDER, (node *[]){at, filled_like(g, at, size)});
  return array_reshape(g, at, (node *[]){at->dims[0], g->one}, 2);
}

static node *coordinates_at(const matcher *m, const hlo_op *table, node *positions) {
  if (table->opcode != OP_CONCATENATE) return coordinate_at(m, table, positions);
  node **columns = NEW_ARRAY(scratch(), node *, table->operand_count);
  for (size_t i = 0; i < table->operand_count; i++)
    if (table->dimensions.at[0] != 1 ||
        !(columns[i] = coordinate_at(m, source_of(m, table->operands[i]), positions)))
      return NULL;
  node *dims[] = {positions->dims[0], term_constant(m->g, table->shape->dims[1])};
  return array_concatenate(m->g, table, columns, table->operand_count, dims);
}

node *scattered_coordinates(const matcher *m, const hlo_op *op, const hlo_op *mask) {
  const hlo_op *scatter = op->opcode == OP_CONVERT ? operand_of(m, op, OP_CONVERT, 0) : op;
  if (!is_put(scatter) || scatter->shape->rank != 2 || scatter->shape->type != HLO_S32 ||
      !array_is_full(value_of(m, mask), mask->shape) || !shape_element_count(scatter->shape))
    return NULL;
  for (size_t i = 0; i < scatter->operand_count; i++)
    if (!array_is_full(value_of(m, scatter->operands[i]), operand_shape(scatter, i))) return NULL;
  if (!ranks_mask(m, operand_of(m, operand_of(m, scatter, OP_SCATTER, 1), OP_RESHAPE, 0), mask))
    return NULL;
  node *rows =
      coordinates_at(m, source_of(m, scatter->operands[2]), mask_positions(m, value_of(m, mask)));
  return rows ? array_convert(m->g, op, rows, op->shape->type) : NULL;
}
