/* What is known of the elements of ops that only move them. To learn where each element comes from,
 * the reference interpreter runs the op on arrays of positions. */
#include "builder/inference/facts.h"

static cell zero_of(hlo_type type) { return cell_of_scalar(type, (scalar){.c = 0}); }

/* How many leading operands supply elements; the rest are indices or sizes. */
static size_t source_count(const hlo_op *op) {
  switch (op->opcode) {
  case OP_CONCATENATE: return op->operand_count;
  case OP_PAD:
  case OP_DYNAMIC_UPDATE_SLICE: return 2;
  case OP_BROADCAST:
  case OP_TRANSPOSE:
  case OP_REVERSE:
  case OP_RESHAPE:
  case OP_DYNAMIC_RESHAPE:
  case OP_SLICE:
  case OP_DYNAMIC_SLICE:
  case OP_GATHER: return 1;
  default: return 0;
  }
}

static bool may_exceed(inference *known, cell size, cell held) {
  return size_apply(known, OP_SUBTRACT, size, held).range.upper > 0;
}

const facts *facts_resized(inference *known, const facts *array, const hlo_shape *shape,
                           const cell *sizes) {
  facts *resized = facts_new(known, shape, sizes, array->all);
  uint32_t growing = 0;
  for (int d = 0; d < shape->rank; d++)
    growing |= (uint32_t)may_exceed(known, facts_size(resized, d), facts_size(array, d)) << d;
  if (growing) resized->all = cell_join(NULL, shape->type, array->all, zero_of(shape->type));
  cell *cells = facts_are_detailed(array) ? facts_new_cells(known, shape, array) : NULL;
  for (int64_t i = 0, count = shape_element_count(shape); cells && i < count; i++) {
    cells[i] = facts_cell(array, i);
    int64_t rest = i;
    for (int d = shape->rank - 1; d >= 0; rest /= shape->dims[d], d--)
      if (set_has(growing, d) && rest % shape->dims[d] >= facts_size(array, d).range.lower)
        cells[i] = cell_join(NULL, shape->type, cells[i], zero_of(shape->type));
  }
  return facts_finish(known, resized, cells);
}

static cell element_total(inference *known, const facts *array) {
  cell total = cell_of_integer(1);
  for (int d = 0; d < array->shape->rank; d++)
    total = size_apply(known, OP_MULTIPLY, total, facts_size(array, d));
  return total;
}

/* Whether the op may read past its operand's actual sizes, where it finds zeros. */
static bool may_read_zeros(inference *known, const hlo_op *op, const facts *operand,
                           const facts *result) {
  if (!operand->sizes) return false;
  if (op->opcode == OP_RESHAPE || op->opcode == OP_DYNAMIC_RESHAPE)
    return may_exceed(known, element_total(known, result), element_total(known, operand));
  for (int d = 0; d < operand->shape->rank; d++) {
    cell held = facts_size(operand, d);
    int64_t needed = 0;
    if (op->opcode == OP_SLICE && result->shape->dims[d] == 1) needed = op->slice.at[d].start + 1;
    if (op->opcode == OP_DYNAMIC_SLICE) needed = op->slice_sizes.at[d];
    if (op->opcode == OP_GATHER)
      needed = op->indexing.slice_sizes.at[d] ? op->indexing.slice_sizes.at[d] : 1;
    if (op->opcode != OP_SLICE && needed > 1 && needed == operand->shape->dims[d]) needed = 0;
    if (held.range.lower < needed) return true;
    if (op->opcode == OP_DYNAMIC_UPDATE_SLICE && may_exceed(known, facts_size(result, d), held))
      return true;
  }
  return false;
}

/* Whether each position takes from the same place as it does when all is at its bounds. */
static bool keeps_positions(const hlo_op *op, const facts *const *in, const facts *result) {
  if (op->opcode == OP_BROADCAST || op->opcode == OP_TRANSPOSE || op->opcode == OP_SLICE)
    return true;
  if (op->opcode == OP_DYNAMIC_RESHAPE) return false;
  for (size_t i = 0; i < op->operand_count; i++)
    if (in[i]->sizes && !(op->opcode == OP_CONCATENATE && i + 1 == op->operand_count)) return false;
  return !result->sizes || op->opcode == OP_CONCATENATE;
}

static hlo_shape position_shape(const hlo_shape *shape) {
  return shape_array(HLO_S32, shape->dims, (size_t)shape->rank);
}

/* The least or the greatest value of each index. */
static hlo_literal *extreme_indices(const facts *indices, bool greatest) {
  hlo_literal *literal = literal_new(indices->shape);
  hlo_type type = indices->shape->type;
  for (int64_t i = 0, count = shape_element_count(indices->shape); i < count; i++)
    literal_set(literal, i, (greatest ? cell_upper : cell_lower)(type, facts_cell(indices, i)));
  return literal;
}

/* For each element of the result, its position among those of all the sources laid end to end. */
static const int32_t *trace_positions(const hlo_op *op, const facts *const *in, bool greatest) {
  hlo_op traced = *op, **operands = NEW_ARRAY(scratch(), hlo_op *, op->operand_count);
  hlo_literal **values = NEW_ARRAY(scratch(), hlo_literal *, op->operand_count);
  int32_t next = 0;
  for (size_t i = 0; i < op->operand_count; i++) {
    if (i < source_count(op)) {
      hlo_shape shape = position_shape(in[i]->shape);
      values[i] = literal_new(&shape);
      for (int64_t k = 0, count = shape_element_count(&shape); k < count; k++)
        ((int32_t *)values[i]->data)[k] = next++;
    } else {
      values[i] = extreme_indices(in[i], greatest);
    }
    operands[i] = NEW(scratch(), hlo_op);
    operands[i]->shape = &values[i]->shape;
  }
  hlo_shape shape = position_shape(op->shape);
  traced.shape = &shape;
  traced.operands = operands;
  hlo_literal *positions = try_evaluate(&traced, values, 0);
  return positions ? positions->data : NULL;
}

/* What holds throughout the box that has two positions as its opposite corners. */
static cell join_box(inference *known, const facts *array, int64_t first, int64_t last) {
  const hlo_shape *shape = array->shape;
  int64_t extent[MAX_RANK], strides[MAX_RANK], volume = 1;
  shape_strides(shape, strides);
  for (int d = 0; d < shape->rank; d++) {
    extent[d] = last / strides[d] % shape->dims[d] - first / strides[d] % shape->dims[d] + 1;
    volume *= extent[d];
  }
  if (volume == shape_element_count(shape) || !afford(known, volume)) return array->all;
  cell any = facts_cell(array, first);
  for (int64_t i = 1; i < volume; i++) {
    int64_t position = first, rest = i;
    for (int d = shape->rank - 1; d >= 0; rest /= extent[d], d--)
      position += rest % extent[d] * strides[d];
    any = cell_join(NULL, shape->type, any, facts_cell(array, position));
  }
  return any;
}

static cell source_cell(const facts *const *in, const int64_t *ends, size_t count,
                        int64_t position) {
  size_t low = 0, high = count - 1;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (position < ends[middle])
      high = middle;
    else
      low = middle + 1;
  }
  return facts_cell(in[low], position - (low ? ends[low - 1] : 0));
}

static cell *move_cells(inference *known, const hlo_op *op, const facts *const *in) {
  size_t sources = source_count(op);
  int64_t *ends = NEW_ARRAY(scratch(), int64_t, op->operand_count), total = 0;
  bool is_detailed = sources > 1, indices_vary = false;
  for (size_t i = 0; i < op->operand_count; i++) {
    int64_t count = shape_element_count(in[i]->shape);
    if (count > known->detail && !facts_are_detailed(in[i])) return NULL;
    ends[i] = total += count;
    is_detailed |= i < sources && facts_are_detailed(in[i]);
    indices_vary |= i >= sources && !in[i]->constant && !in[i]->all.is_constant;
  }
  if (!is_detailed || (indices_vary && sources > 1) || !afford(known, total)) return NULL;
  cell *cells = facts_new_cells(known, op->shape, in[0]);
  const int32_t *first = cells ? trace_positions(op, in, false) : NULL;
  const int32_t *last = first && indices_vary ? trace_positions(op, in, true) : first;
  if (!last) return NULL;
  for (int64_t i = 0, count = shape_element_count(op->shape); i < count; i++)
    cells[i] = first[i] == last[i] ? source_cell(in, ends, sources, first[i])
                                   : join_box(known, in[0], first[i], last[i]);
  return cells;
}

const facts *infer_movement(inference *known, const hlo_op *op, const facts *const *in,
                            const cell *sizes) {
  hlo_type type = op->shape->type;
  if (op->opcode == OP_SET_DIMENSION_SIZE) return facts_resized(known, in[0], op->shape, sizes);
  if (!source_count(op)) return NULL;
  facts *result = facts_new(known, op->shape, sizes, zero_of(type));
  bool any = false, reads_zeros = may_read_zeros(known, op, in[0], result);
  for (size_t i = 0; i < source_count(op); i++) {
    if (shape_element_count(in[i]->shape) == 0) continue;
    result->all = any ? cell_join(NULL, type, result->all, in[i]->all) : in[i]->all;
    any = true;
  }
  if (reads_zeros) result->all = cell_join(NULL, type, result->all, zero_of(type));
  bool traceable = any && !reads_zeros && keeps_positions(op, in, result) &&
                   (op->opcode != OP_GATHER || shape_element_count(in[0]->shape));
  arena_mark mark = arena_position(scratch());
  cell *cells = traceable ? move_cells(known, op, in) : NULL;
  arena_rewind(scratch(), mark);
  return facts_finish(known, result, cells);
}
