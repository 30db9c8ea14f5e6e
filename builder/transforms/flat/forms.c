/* Arrays made to exact forms. Unlike the toolkit's, these take their bounds from the form and not
 * from inference, and add no op where a size is known to be right already. */
#include "builder/transforms/flat/sketch.h"

static hlo_op *update_at(sketch *sk, hlo_op *array, hlo_op *update, hlo_op *first_start) {
  hlo_op *starts[MAX_RANK] = {first_start};
  for (int d = 1; d < array->shape->rank; d++) starts[d] = s32_constant(sk->builder, 0);
  return add_update(sk->builder, array, update, starts, (size_t)array->shape->rank);
}

/* An empty array brings the missing bound, and costs nothing to append. */
static hlo_op *with_higher_bound(sketch *sk, hlo_op *x, int dimension, int64_t bound) {
  form missing = form_of(sk, x);
  form_set(&missing, dimension, bound - x->shape->dims[dimension],
           run_size_of(sk, s32_constant(sk->builder, 0)));
  hlo_op *empty = filled_form(sk, &missing, 0);
  return assume_sizes(sk, add_along(sk->builder, OP_CONCATENATE, INTS(dimension), OPS(x, empty)),
                      x);
}

hlo_op *resize_to_form(sketch *sk, hlo_op *x, const form *target) {
  bool bound_rises = false;
  for (int d = 0; d < target->shape.rank; d++)
    if (x->shape->dims[d] > target->shape.dims[d])
      x = hlo_slice_in_dim(sk->builder, x, 0, target->shape.dims[d], 1, d);
  for (int d = 0; d < target->shape.rank; d++)
    if (x->shape->dims[d] < target->shape.dims[d] && dim_is_dynamic(x->shape, d) &&
        target->sizes[d])
      x = with_higher_bound(sk, x, d, target->shape.dims[d]);
  form has = form_of(sk, x);
  for (int d = 0; d < target->shape.rank; d++) {
    if (has.shape.dims[d] < target->shape.dims[d])
      bound_rises = true;
    else if (has.sizes[d] != target->sizes[d])
      x = target->sizes[d] ? hlo_set_dimension_size(sk->builder, x, form_size(sk, target, d), d)
                           : hlo_remove_dynamic_dimension(sk->builder, x, d);
  }
  if (!bound_rises) return x;
  /* A pad would cost as much as the bound rises. */
  form larger = *target;
  larger.shape.type = x->shape->type;
  return update_at(sk, filled_form(sk, &larger, 0), x, s32_constant(sk->builder, 0));
}

hlo_op *resize_as(sketch *sk, hlo_op *x, const hlo_op *like) {
  if (same_sizes(sk, x, like)) return x;
  form target = form_of(sk, like);
  return resize_to_form(sk, x, &target);
}

hlo_op *resize_along(sketch *sk, hlo_op *x, int64_t dimension, int64_t bound, run_size *size) {
  form target = form_of(sk, x);
  form_set(&target, dimension, bound, size);
  return resize_to_form(sk, x, &target);
}

hlo_op *reshape_to_form(sketch *sk, hlo_op *x, const form *target) {
  bool is_dynamic = x->shape->dynamic || target->shape.dynamic;
  hlo_op op = op_blank(is_dynamic ? OP_DYNAMIC_RESHAPE : OP_RESHAPE), *operands[1 + MAX_RANK] = {x};
  size_t count = 1;
  for (int d = 0; is_dynamic && d < target->shape.rank; d++)
    operands[count++] = form_size(sk, target, d);
  op.shape = &target->shape;
  return builder_add_on(sk->builder, &op, operands, count);
}

hlo_op *broadcast_to_form(sketch *sk, hlo_op *x, int_list dimensions, const form *target) {
  if (target->shape.rank == 0) return x;
  hlo_op op = op_blank(OP_BROADCAST);
  op.dimensions = dimensions;
  op.shape = &target->shape;
  return resize_to_form(sk, builder_add_on(sk->builder, &op, &x, 1), target);
}

hlo_op *iota_of_form(sketch *sk, const form *target, int64_t dimension) {
  hlo_shape bounds = target->shape;
  bounds.type = HLO_S32;
  bounds.dynamic = 0;
  return resize_to_form(sk, hlo_iota(sk->builder, &bounds, dimension), target);
}

hlo_op *filled_form(sketch *sk, const form *target, double value) {
  hlo_op *element = hlo_constant_float(sk->builder, target->shape.type, value);
  return broadcast_to_form(sk, element, (int_list){0}, target);
}

hlo_op *filled_as(sketch *sk, const hlo_op *like, double value) {
  if (!shape_is_array(like->shape)) return hlo_after_all(sk->builder, NULL, 0);
  form target = form_of(sk, like);
  return filled_form(sk, &target, value);
}

hlo_op *empty_array(sketch *sk, const hlo_shape *shape) {
  if (!shape_is_array(shape)) return hlo_after_all(sk->builder, NULL, 0);
  form target = {.shape = *shape};
  for (int d = 0; d < shape->rank; d++)
    if (dim_is_dynamic(shape, d)) target.sizes[d] = run_size_of(sk, s32_constant(sk->builder, 0));
  return filled_form(sk, &target, 0);
}

hlo_op *with_marks(sketch *sk, hlo_op *x, const hlo_shape *shape) {
  for (int d = 0; d < shape->rank; d++) {
    if (!dim_is_dynamic(shape, d) || dim_is_dynamic(x->shape, d)) continue;
    /* Not the bound, since a called computation may return less than it declares. */
    hlo_op *size = add_along(sk->builder, OP_GET_DIMENSION_SIZE, INTS(d), &x, 1);
    x = hlo_set_dimension_size(sk->builder, x, size, d);
  }
  return x;
}

hlo_op *move_dimension(sketch *sk, hlo_op *x, int64_t from, int64_t to) {
  int64_t order[MAX_RANK];
  for (int64_t d = 0, next = 0; d < x->shape->rank; d++) {
    next += next == from;
    order[d] = d == to ? from : next++;
  }
  return hlo_transpose(sk->builder, x, order, (size_t)x->shape->rank);
}

hlo_op *sum_dimensions(sketch *sk, hlo_op *x, uint32_t dimensions) {
  int_list list = dimensions_in(dimensions);
  return dimensions ? hlo_reduce_by(sk->builder, x, "add", list.at, list.count) : x;
}

hlo_op *converted(sketch *sk, hlo_op *x, hlo_type type) {
  if (type_is(x->shape->type, KIND_COMPLEX) && !type_is(type, KIND_COMPLEX))
    x = hlo_real(sk->builder, x);
  return x->shape->type == type ? x : hlo_convert_element_type(sk->builder, x, type);
}

hlo_op *pad_with_zeros(sketch *sk, hlo_op *x, const pad_dimension *padding) {
  bool pads = false;
  for (int d = 0; d < x->shape->rank; d++)
    pads |= padding[d].low || padding[d].high || padding[d].interior;
  if (!pads) return x;
  hlo_op op = op_blank(OP_PAD);
  op.padding = (pad_list){padding, (size_t)x->shape->rank};
  return builder_add_on(sk->builder, &op, OPS(x, hlo_constant_int(sk->builder, x->shape->type, 0)));
}

/* `row` with a first dimension put before its own. */
static form stacked_form(const form *row, int64_t rows) {
  form stacked = {.shape = shape_array(row->shape.type, &rows, 1)};
  for (int d = 0; d < row->shape.rank; d++) form_append(&stacked, row, d);
  return stacked;
}

form row_stack_form(sketch *sk, const hlo_shape *row, int64_t bound, run_size *rows) {
  form stack = stacked_form(&(form){.shape = *row}, bound);
  form_set(&stack, 0, bound, rows);
  for (int d = 0; d < row->rank; d++)
    if (dim_is_dynamic(row, d))
      form_set(&stack, d + 1, row->dims[d], run_size_of(sk, s32_constant(sk->builder, 0)));
  return stack;
}

hlo_op *size_to_hold(sketch *sk, const form *array, int64_t dimension, hlo_op *needed) {
  hlo_builder *b = sk->builder;
  hlo_op *size = form_size(sk, array, dimension);
  hlo_op *spare = hlo_sub(b, s32_constant(b, array->shape.dims[dimension]), size);
  hlo_op *doubled = hlo_add(b, size, hlo_min(b, size, spare));
  return hlo_select(b, hlo_le(b, needed, size), size, hlo_max(b, doubled, needed));
}

hlo_op *row_stack_put(sketch *sk, hlo_op *stack, hlo_op *index, hlo_op *row, bool ahead) {
  form room = form_of(sk, stack), given = form_of(sk, row);
  for (int d = 0; d < given.shape.rank; d++) {
    if (!room.sizes[d + 1] || room.sizes[d + 1] == given.sizes[d]) continue;
    hlo_op *needed = form_size(sk, &given, d);
    hlo_op *width = ahead ? size_to_hold(sk, &room, d + 1, needed)
                          : hlo_max(sk->builder, form_size(sk, &room, d + 1), needed);
    form_set(&given, d, given.shape.dims[d], room.sizes[d + 1] = run_size_of(sk, width));
  }
  form one_row = stacked_form(&given, 1);
  row = reshape_to_form(sk, resize_to_form(sk, row, &given), &one_row);
  return update_at(sk, resize_to_form(sk, stack, &room), row, index);
}

hlo_op *row_stack_get(sketch *sk, hlo_op *stack, hlo_op *index) {
  form whole = form_of(sk, stack), row = {.shape = shape_scalar(stack->shape->type)};
  hlo_op *starts[MAX_RANK] = {index};
  for (int d = 1; d < whole.shape.rank; d++) {
    starts[d] = s32_constant(sk->builder, 0);
    form_append(&row, &whole, d);
  }
  whole.shape.dims[0] = 1;
  hlo_op *slice =
      hlo_dynamic_slice(sk->builder, stack, starts, whole.shape.dims, (size_t)whole.shape.rank);
  return reshape_to_form(sk, slice, &row);
}
