/* Branches and loops. */
#include "interp/reference/deferred.h"
#include "interp/reference/interpreter.h"

#include <inttypes.h>

hlo_literal *interpret_conditional(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  size_t branch =
      branch_taken(literal_get(operands[0], 0).s, operands[0]->shape.type, op->callee_count);
  /* The branches often share an operand, which the one taken may want to update in place. */
  for (size_t other = 0; other < op->callee_count; other++)
    if (other != branch) slot_set(&operands[1 + other], NULL);
  return interpret_computation(self, op->callees[branch], &operands[1 + branch]);
}

hlo_literal *interpret_while(interpreter *self, const hlo_op *op, hlo_literal **state) {
  hlo_literal **tested = slots_new(1);
  arena_mark mark = arena_position(scratch());
  for (;;) {
    slot_set(tested, *state);
    bool goes_on = literal_get(interpret_computation(self, op->callees[0], tested), 0).u;
    arena_rewind(scratch(), mark);
    if (!goes_on) return *state;
    slot_set(state, interpret_computation(self, op->callees[1], state));
    arena_rewind(scratch(), mark);
  }
}

/* The shape of an array's slice at `position` along `axis`, and where in the array it lies. */
static hlo_shape cross_section(const hlo_shape *shape, int64_t axis, int64_t position,
                               placement *place) {
  placement whole = row_major(shape);
  hlo_shape section = shape_scalar(shape->type);
  place->start = position * whole.strides[axis];
  for (int d = 0; d < shape->rank; d++) {
    if (d == axis) continue;
    place->strides[section.rank] = whole.strides[d];
    shape_append(&section, shape->dims[d], false);
  }
  return section;
}

static int64_t scan_length(const run_context *run, const hlo_op *op, hlo_literal *const *inputs,
                           size_t input_count) {
  int64_t axis = op->dimensions.at[0], length = INT64_MAX, dynamic_length = -1;
  for (size_t i = 0; i < input_count; i++) {
    const hlo_shape *declared = operand_shape(op, i);
    int64_t size = inputs[i]->shape.dims[axis];
    length = lesser(length, size);
    if (!dim_is_dynamic(declared, axis) && size == declared->dims[axis]) continue;
    if (run->strict && dynamic_length >= 0 && size != dynamic_length)
      fail_at(op, HLO_RUN_FAILED, "the scanned sizes %" PRId64 " and %" PRId64 " differ",
              dynamic_length, size);
    dynamic_length = size;
  }
  return length;
}

/* Makes room for `length` of `slice`, stacked along `axis`. */
static hlo_literal *new_stack(const hlo_shape *slice, int64_t axis, int64_t length) {
  hlo_shape shape = shape_scalar(slice->type);
  for (int d = 0; d <= slice->rank; d++)
    shape_append(&shape, d == axis ? length : slice->dims[d - (d > axis)], false);
  return literal_zeros(&shape);
}

/* The body maps (slices of the inputs..., carries...) to (slices of the outputs..., carries...). */
hlo_literal *interpret_scan(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  const hlo_computation *body = op->callees[0];
  const hlo_shape *returned = body->root->shape;
  bool is_tuple = shape_is_tuple(returned);
  size_t carry_count = (size_t)op->scan.carry_count, input_count = op->operand_count - carry_count;
  size_t output_count = (is_tuple ? returned->count : 1) - carry_count;
  int64_t axis = op->dimensions.at[0], length = scan_length(self->run, op, operands, input_count);
  hlo_literal **arguments = slots_new(op->operand_count), **carries = arguments + input_count;
  hlo_literal **results = slots_new(output_count + carry_count);
  for (size_t i = 0; i < carry_count; i++) slot_set(&carries[i], operands[input_count + i]);

  arena_mark mark = arena_position(scratch());
  for (int64_t turn = 0; turn < length; turn++) {
    int64_t position = op->scan.is_reverse ? length - 1 - turn : turn;
    placement place;
    for (size_t i = 0; i < input_count; i++) {
      hlo_shape slice = cross_section(&operands[i]->shape, axis, position, &place);
      slot_set(&arguments[i], array_read(self->run, &slice, operands[i], &place));
    }
    hlo_literal *value = value_settled(self, interpret_computation(self, body, arguments));
    hlo_literal **parts = is_tuple ? value->elements : &value;
    for (size_t i = 0; i < output_count; i++) {
      if (!results[i]) slot_set(&results[i], new_stack(&parts[i]->shape, axis, length));
      hlo_shape slice = cross_section(&results[i]->shape, axis, position, &place);
      placement from = row_major(&slice);
      array_copy_box(self->run, &slice, results[i], &place,
                     array_resized(self->run, parts[i], &slice), &from);
    }
    for (size_t i = 0; i < carry_count; i++) slot_set(&carries[i], parts[output_count + i]);
    arena_rewind(scratch(), mark);
  }

  for (size_t i = 0; i < output_count && length == 0; i++)
    slot_set(&results[i], new_stack(is_tuple ? returned->elements[i] : returned, axis, 0));
  for (size_t i = 0; i < carry_count; i++) slot_set(&results[output_count + i], carries[i]);
  return shape_is_tuple(op->shape) ? literal_tuple(results, output_count + carry_count)
                                   : results[0];
}
