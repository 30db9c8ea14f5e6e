/* Arrays made to exact forms. Unlike the toolkit's, these take their bounds from the form and not
 * from inference, and add no op where a size is known to be right already. */
#include "builder/transforms/graph.h"

static hlo_op *update_at(graph *g, hlo_op *array, hlo_op *update, hlo_op *first_start) {
  hlo_op *starts[MAX_RANK] = {first_start};
  for (int d = 1; d < array->shape->rank; d++) starts[d] = s32_constant(g->builder, 0);
  return add_update(g->builder, array, update, starts, (size_t)array->shape->rank);
}

hlo_op *resize_to_form(graph *g, hlo_op *x, const form *target) {
  bool bound_rises = false;
  for (int d = 0; d < target->shape.rank; d++)
    if (x->shape->dims[d] > target->shape.dims[d])
      x = hlo_slice_in_dim(g->builder, x, 0, target->shape.dims[d], 1, d);
  form has = form_of(g, x);
  for (int d = 0; d < target->shape.rank; d++) {
    if (has.shape.dims[d] < target->shape.dims[d])
      bound_rises = true;
    else if (has.sizes[d] != target->sizes[d])
      x = target->sizes[d] ? hlo_set_dimension_size(g->builder, x, form_size(g, target, d), d)
                           : hlo_remove_dynamic_dimension(g->builder, x, d);
  }
  if (!bound_rises) return x;
  /* A pad would cost as much as the bound rises. */
  form larger = *target;
  larger.shape.type = x->shape->type;
  return update_at(g, filled_form(g, &larger, 0), x, s32_constant(g->builder, 0));
}

hlo_op *resize_as(graph *g, hlo_op *x, const hlo_op *like) {
  if (same_sizes(g, x, like)) return x;
  form target = form_of(g, like);
  return resize_to_form(g, x, &target);
}

hlo_op *resize_along(graph *g, hlo_op *x, int64_t dimension, int64_t bound, run_size *size) {
  form target = form_of(g, x);
  form_set(&target, dimension, bound, size);
  return resize_to_form(g, x, &target);
}

hlo_op *reshape_to_form(graph *g, hlo_op *x, const form *target) {
  bool is_dynamic = x->shape->dynamic || target->shape.dynamic;
  hlo_op op = op_blank(is_dynamic ? OP_DYNAMIC_RESHAPE : OP_RESHAPE), *operands[1 + MAX_RANK] = {x};
  size_t count = 1;
  for (int d = 0; is_dynamic && d < target->shape.rank; d++)
    operands[count++] = form_size(g, target, d);
  op.shape = &target->shape;
  return builder_add_on(g->builder, &op, operands, count);
}

hlo_op *broadcast_to_form(graph *g, hlo_op *x, int_list dimensions, const form *target) {
  if (target->shape.rank == 0) return x;
  hlo_op op = op_blank(OP_BROADCAST);
  op.dimensions = dimensions;
  op.shape = &target->shape;
  return resize_to_form(g, builder_add_on(g->builder, &op, &x, 1), target);
}

hlo_op *iota_of_form(graph *g, const form *target, int64_t dimension) {
  hlo_shape bounds = target->shape;
  bounds.type = HLO_S32;
  bounds.dynamic = 0;
  return resize_to_form(g, hlo_iota(g->builder, &bounds, dimension), target);
}

hlo_op *filled_form(graph *g, const form *target, double value) {
  hlo_op *element = hlo_constant_float(g->builder, target->shape.type, value);
  return broadcast_to_form(g, element, (int_list){0}, target);
}

hlo_op *filled_as(graph *g, const hlo_op *like, double value) {
  if (!shape_is_array(like->shape)) return hlo_after_all(g->builder, NULL, 0);
  form target = form_of(g, like);
  return filled_form(g, &target, value);
}

hlo_op *empty_array(graph *g, const hlo_shape *shape) {
  if (!shape_is_array(shape)) return hlo_after_all(g->builder, NULL, 0);
  form target = {.shape = *shape};
  for (int d = 0; d < shape->rank; d++)
    if (dim_is_dynamic(shape, d)) target.sizes[d] = run_size_of(g, s32_constant(g->builder, 0));
  return filled_form(g, &target, 0);
}

hlo_op *with_marks(graph *g, hlo_op *x, const hlo_shape *shape) {
  for (int d = 0; d < shape->rank; d++) {
    if (!dim_is_dynamic(shape, d) || dim_is_dynamic(x->shape, d)) continue;
    /* Not the bound, since a called computation may return less than it declares. */
    hlo_op *size = add_along(g->builder, OP_GET_DIMENSION_SIZE, INTS(d), &x, 1);
    x = hlo_set_dimension_size(g->builder, x, size, d);
  }
  return x;
}

hlo_op *move_dimension(graph *g, hlo_op *x, int64_t from, int64_t to) {
  int64_t order[MAX_RANK];
  for (int64_t d = 0, next = 0; d < x->shape->rank; d++) {
    next += next == from;
    order[d] = d == to ? from : next++;
  }
  return hlo_transpose(g->builder, x, order, (size_t)x->shape->rank);
}

hlo_op *sum_dimensions(graph *g, hlo_op *x, uint32_t dimensions) {
  int_list list = dimensions_in(dimensions);
  return dimensions ? hlo_reduce_by(g->builder, x, "add", list.at, list.count) : x;
}

hlo_op *converted(graph *g, hlo_op *x, hlo_type type) {
  if (type_is(x->shape->type, KIND_COMPLEX) && !type_is(type, KIND_COMPLEX))
    x = hlo_real(g->builder, x);
  return x->shape->type == type ? x : hlo_convert_element_type(g->builder, x, type);
}

hlo_op *pad_with_zeros(graph *g, hlo_op *x, const pad_dimension *padding) {
  bool pads = false;
  for (int d = 0; d < x->shape->rank; d++)
    pads |= padding[d].low || padding[d].high || padding[d].interior;
  if (!pads) return x;
  hlo_op op = op_blank(OP_PAD);
  op.padding = (pad_list){padding, (size_t)x->shape->rank};
  return builder_add_on(g->builder, &op, OPS(x, hlo_constant_int(g->builder, x->shape->type, 0)));
}

/* `row` with a first dimension put before its own. */
static form stacked_form(const form *row, int64_t rows) {
  form stacked = {.shape = shape_array(row->shape.type, &rows, 1)};
  for (int d = 0; d < row->shape.rank; d++) form_append(&stacked, row, d);
  return stacked;
}

hlo_op *row_stack_new(graph *g, const hlo_shape *row, int64_t capacity, bool grows) {
  hlo_shape shape = stacked_form(&(form){.shape = *row}, capacity).shape;
  shape.dynamic = row->dynamic << 1 | grows;
  return empty_array(g, &shape);
}

/* Doubling keeps the copies that growth costs in proportion to the rows. */
static hlo_op *rows_to_hold(graph *g, const form *stack, hlo_op *index) {
  hlo_builder *b = g->builder;
  hlo_op *rows = form_size(g, stack, 0);
  hlo_op *spare = hlo_sub(b, s32_constant(g->builder, stack->shape.dims[0]), rows);
  hlo_op *more = hlo_min(b, hlo_max(b, rows, s32_constant(g->builder, 1)), spare);
  return hlo_select(b, hlo_lt(b, index, rows), rows, hlo_add(b, rows, more));
}

hlo_op *row_stack_put(graph *g, hlo_op *stack, hlo_op *index, hlo_op *row) {
  form room = form_of(g, stack), given = form_of(g, row);
  if (room.sizes[0]) room.sizes[0] = run_size_of(g, rows_to_hold(g, &room, index));
  for (int d = 0; d < given.shape.rank; d++) {
    if (!room.sizes[d + 1]) continue;
    hlo_op *widest = hlo_max(g->builder, form_size(g, &room, d + 1), form_size(g, &given, d));
    form_set(&given, d, given.shape.dims[d], room.sizes[d + 1] = run_size_of(g, widest));
  }
  form one_row = stacked_form(&given, 1);
  row = reshape_to_form(g, resize_to_form(g, row, &given), &one_row);
  return update_at(g, resize_to_form(g, stack, &room), row, index);
}

hlo_op *row_stack_get(graph *g, hlo_op *stack, hlo_op *index) {
  form whole = form_of(g, stack), row = {.shape = shape_scalar(stack->shape->type)};
  hlo_op *starts[MAX_RANK] = {index};
  for (int d = 1; d < whole.shape.rank; d++) {
    starts[d] = s32_constant(g->builder, 0);
    form_append(&row, &whole, d);
  }
  whole.shape.dims[0] = 1;
  hlo_op *slice =
      hlo_dynamic_slice(g->builder, stack, starts, whole.shape.dims, (size_t)whole.shape.rank);
  return reshape_to_form(g, slice, &row);
}
