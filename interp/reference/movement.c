/* Ops that rearrange elements without looking at them. */
#include "hlo/size_rule.h"
#include "interp/reference/static_ops.h"

hlo_literal *static_broadcast(const static_op *task) {
  const hlo_literal *operand = task->operands[0];
  placement held = row_major(&operand->shape), from = {0};
  for (int d = 0; d < operand->shape.rank; d++)
    if (operand->shape.dims[d] != 1) from.strides[task->op->dimensions.at[d]] = held.strides[d];
  return array_read(task->run, task->shape, operand, &from);
}

/* The same bytes under another shape. An array that was free to be updated in place stays so. */
static hlo_literal *viewed_as(hlo_literal *array, const hlo_shape *shape) {
  if (!literal_is_writable(array)) return literal_alias(array, shape, array->data);
  hlo_shape view = shape_array(shape->type, shape->dims, (size_t)shape->rank);
  array->shape = view;
  return array;
}

hlo_literal *static_reshape(const static_op *task) {
  hlo_literal *array = task->operands[0];
  hlo_shape held = shape_scalar(array->shape.type), kept = held;
  held.rank = kept.rank =
      reshape_groups(task->op, &array->shape, task->shape, held.dims, kept.dims);
  if (!int_list_equal(shape_dims(&held), shape_dims(&kept)))
    array = array_resized(task->run, viewed_as(array, &held), &kept);
  return viewed_as(array, task->shape);
}

static hlo_shape flattened(const hlo_shape *shape) {
  return shape_array(shape->type, (int64_t[]){shape_element_count(shape)}, 1);
}

hlo_literal *static_dynamic_reshape(const static_op *task) {
  hlo_literal *array = task->operands[0];
  hlo_shape held = flattened(&array->shape), kept = flattened(task->shape);
  return viewed_as(array_resized(task->run, viewed_as(array, &held), &kept), task->shape);
}

hlo_literal *static_reverse(const static_op *task) {
  placement from = row_major(task->shape);
  for (size_t i = 0; i < task->op->dimensions.count; i++) {
    int64_t d = task->op->dimensions.at[i];
    from.start += (task->shape->dims[d] - 1) * from.strides[d];
    from.strides[d] = -from.strides[d];
  }
  return array_read(task->run, task->shape, task->operands[0], &from);
}

hlo_literal *static_slice(const static_op *task) {
  placement from = row_major(&task->operands[0]->shape);
  for (int d = 0; d < task->shape->rank; d++) {
    const slice_dimension *range = &task->op->slice.at[d];
    from.start += range->start * from.strides[d];
    if (task->shape->dims[d] > 1) from.strides[d] *= range->stride;
  }
  return array_read(task->run, task->shape, task->operands[0], &from);
}

/* Where a box lies in operand 0, given a start operand for each dimension. */
static placement box_at_starts(const static_op *task, const hlo_shape *box, size_t first_start) {
  const hlo_shape *whole = &task->operands[0]->shape;
  hlo_literal *const *starts = task->operands + first_start;
  placement place = row_major(whole);
  for (int d = 0; d < whole->rank; d++)
    place.start +=
        clamped_start(index_at(starts[d], 0), box->dims[d], whole->dims[d]) * place.strides[d];
  return place;
}

hlo_literal *static_dynamic_slice(const static_op *task) {
  placement from = box_at_starts(task, task->shape, 1);
  return array_read(task->run, task->shape, task->operands[0], &from);
}

hlo_literal *static_dynamic_update_slice(const static_op *task) {
  const hlo_literal *update = task->operands[1];
  placement to = box_at_starts(task, &update->shape, 2), from = row_major(&update->shape);
  hlo_literal *result = array_writable(task->run, task->operands[0]);
  array_copy_box(task->run, &update->shape, result, &to, update, &from);
  return result;
}

hlo_literal *static_concatenate(const static_op *task) {
  int64_t axis = task->op->dimensions.at[0];
  hlo_literal *result = literal_new(task->shape);
  placement to = row_major(task->shape);
  for (size_t i = 0; i < task->op->operand_count; i++) {
    const hlo_literal *part = task->operands[i];
    placement from = row_major(&part->shape);
    array_copy_box(task->run, &part->shape, result, &to, part, &from);
    to.start += part->shape.dims[axis] * to.strides[axis];
  }
  return result;
}

/* How many of 0, step, 2 * step... are less than `limit`. */
static int64_t steps_below(int64_t limit, int64_t step) {
  return limit > 0 ? (limit - 1) / step + 1 : 0;
}

hlo_literal *static_pad(const static_op *task) {
  const hlo_literal *operand = task->operands[0];
  hlo_literal *result = array_read(task->run, task->shape, task->operands[1], &(placement){0});
  hlo_shape kept = operand->shape;
  placement to = row_major(task->shape), from = row_major(&operand->shape);
  for (int d = 0; d < kept.rank; d++) {
    /* Element i lands at low + i * step, which negative padding may put outside the result. */
    int64_t low = task->op->padding.at[d].low, step = task->op->padding.at[d].interior + 1;
    int64_t first = steps_below(-low, step);
    int64_t end = lesser(steps_below(task->shape->dims[d] - low, step), kept.dims[d]);
    if (end <= first) return result;
    kept.dims[d] = end - first;
    from.start += first * from.strides[d];
    to.start += (low + first * step) * to.strides[d];
    if (kept.dims[d] > 1) to.strides[d] *= step;
  }
  array_copy_box(task->run, &kept, result, &to, operand, &from);
  return result;
}

static int bits_per_byte(hlo_type type) { return (int)lesser(type_table[type].bits, 8); }

/* Elements narrower than a byte are held one to a byte, but count as packed, lowest bits first. */
static hlo_literal *reinterpreted(run_context *run, hlo_literal *array, const hlo_shape *shape,
                                  int pred_bits) {
  int from_bits = array->shape.type == HLO_PRED ? pred_bits : bits_per_byte(array->shape.type);
  int to_bits = shape->type == HLO_PRED ? pred_bits : bits_per_byte(shape->type);
  if (shape->type == HLO_PRED && array->shape.type != HLO_PRED && pred_bits == 8) {
    hlo_shape bytes = *shape;
    bytes.type = HLO_U8;
    return array_converted(run, reinterpreted(run, array, &bytes, pred_bits), HLO_PRED);
  }
  bool is_aligned = (uintptr_t)array->data % type_size(shape->type) == 0;
  if (from_bits == to_bits && is_aligned) return viewed_as(array, shape);
  hlo_literal *result = literal_zeros(shape);
  const uint8_t *from = array->data;
  uint8_t *to = result->data;
  int piece = (int)lesser(from_bits, to_bits);
  int64_t bit_count = (int64_t)shape_byte_size(shape) * to_bits;
  for (int64_t bit = 0; bit < bit_count; bit += piece) {
    run_spend(run, 1);
    unsigned bits = from[bit / from_bits] >> bit % from_bits & ((1u << piece) - 1);
    to[bit / to_bits] |= (uint8_t)(bits << bit % to_bits);
  }
  return result;
}

hlo_literal *static_bitcast_convert(const static_op *task) {
  return reinterpreted(task->run, task->operands[0], task->shape,
                       bitcast_width(task->op, HLO_PRED));
}

static void major_to_minor(const hlo_shape *declared, int64_t *order) {
  for (int d = 0; d < declared->rank; d++)
    order[d] = declared->layout ? declared->layout->minor_to_major.at[declared->rank - 1 - d] : d;
}

/* Lays the operand out as its layout says, and reads that memory by the result's layout. */
hlo_literal *static_bitcast(const static_op *task) {
  if (shape_byte_size(task->shape) != shape_byte_size(&task->operands[0]->shape))
    fail_at(task->op, HLO_UNSUPPORTED, "%s takes another number of bytes",
            shape_string(task->shape));
  if (bits_per_byte(task->shape->type) != bits_per_byte(task->operands[0]->shape.type))
    fail_at(task->op, HLO_UNSUPPORTED,
            "how a device packs elements narrower than a byte is unknown");
  int64_t order[MAX_RANK] = {0};
  major_to_minor(operand_shape(task->op, 0), order);
  hlo_literal *memory = array_transposed(task->run, task->operands[0], order);
  major_to_minor(task->op->shape, order);
  hlo_shape physical = *task->shape;
  for (int d = 0; d < physical.rank; d++) physical.dims[d] = task->shape->dims[order[d]];
  return array_untransposed(task->run, reinterpreted(task->run, memory, &physical, 8), order);
}
