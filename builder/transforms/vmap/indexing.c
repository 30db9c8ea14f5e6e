/* Batching rules of the ops that take positions at run time, and of products. */
#include "builder/transforms/flat/indexing.h"
#include "builder/transforms/vmap/batching.h"

static int_list list_with_first(int64_t first, int_list rest) {
  int64_t *values = NEW_ARRAY(scratch(), int64_t, 1 + rest.count);
  values[0] = first;
  for (size_t i = 0; i < rest.count; i++) values[1 + i] = rest.at[i];
  return (int_list){values, 1 + rest.count};
}

/* The same indexing with the axis first in the indices, and in the operand if `in_operand`. */
static indexing_attributes indexing_with_axis(indexing_attributes map, bool in_operand) {
  map.window_dims = after_axis(map.window_dims);
  map.index_batching = (in_operand ? axis_and : after_axis)(map.index_batching);
  map.index_vector_dim++;
  map.indices_are_sorted = false;
  if (!in_operand) return map;
  map.collapsed_dims = after_axis(map.collapsed_dims);
  map.index_map = after_axis(map.index_map);
  map.operand_batching = axis_and(map.operand_batching);
  map.slice_sizes = list_with_first(1, map.slice_sizes);
  return map;
}

hlo_op *batch_gather(const batch_site *s) {
  indexing_attributes map = indexing_with_axis(s->op->indexing, input_is_mapped(s, 0));
  return gather_by(s->sk, input_value(s, 0), mapped_input(s, 1), &map);
}

hlo_op *batch_scatter(const batch_site *s) {
  hlo_op op = *s->op;
  op.indexing = indexing_with_axis(op.indexing, true);
  op.indexing.slice_sizes = (int_list){0};
  op_vector operands = op_vector_new(op.operand_count);
  for (size_t i = 0; i < operands.count; i++) operands.at[i] = mapped_input(s, i);
  if (!op.indexing.index_map.count) return builder_add_on(s->b, &op, operands.at, operands.count);
  size_t count = operands.count / 2;
  operands.at[count] = active_indices(s->axis, operands.at[count]);
  hlo_op *result = builder_add_on(s->b, &op, operands.at, operands.count);
  return count == 1 ? as_update_of(s->axis, result, operands.at[0]) : result;
}

static bool has_mapped_start(const batch_site *s, size_t first) {
  for (size_t i = first; i < s->op->operand_count; i++)
    if (input_is_mapped(s, i)) return true;
  return false;
}

/* The starts, after a 0 for the axis. */
static op_vector shared_starts(const batch_site *s, size_t first) {
  op_vector starts = {0};
  bool has_starts = first < s->op->operand_count;
  APPEND(starts,
         hlo_constant_int(s->b, has_starts ? input_value(s, first)->shape->type : HLO_S32, 0));
  for (size_t i = first; i < s->op->operand_count; i++) APPEND(starts, input_value(s, i));
  return starts;
}

/* A row of starts for each element. */
static hlo_op *start_rows(const batch_site *s, size_t first) {
  hlo_type type = HLO_S32;
  for (size_t i = first; i < s->op->operand_count; i++)
    if (input_value(s, i)->shape->type != HLO_S32) type = HLO_S64;
  form column = with_axis(s->axis, &(form){.shape = {.type = type, .rank = 1, .dims = {1}}});
  op_vector columns = {0};
  for (size_t i = first; i < s->op->operand_count; i++)
    APPEND(columns,
           broadcast_to_form(s->sk, as_index(s->b, mapped_input(s, i), type), INTS(0), &column));
  return hlo_concat_in_dim(s->b, columns.at, columns.count, 1);
}

/* One whole window at a vector of starts. */
static indexing_attributes window_indexing(int rank) {
  int_list all = dimensions_in(first_dimensions(rank));
  return (indexing_attributes){.window_dims = all, .index_map = all, .unique_indices = true};
}

hlo_op *batch_dynamic_slice(const batch_site *s) {
  if (!has_mapped_start(s, 1)) {
    int_list sizes = list_with_first(s->axis.bound, s->op->slice_sizes);
    return hlo_dynamic_slice(s->b, input_value(s, 0), shared_starts(s, 1).at, sizes.at,
                             sizes.count);
  }
  indexing_attributes map = window_indexing(s->op->shape->rank);
  map.slice_sizes = s->op->slice_sizes;
  map = indexing_with_axis(map, input_is_mapped(s, 0));
  return gather_by(s->sk, input_value(s, 0), start_rows(s, 1), &map);
}

hlo_op *batch_dynamic_update_slice(const batch_site *s) {
  sketch *sk = s->sk;
  hlo_op *array = mapped_input(s, 0), *update = mapped_input(s, 1);
  /* A scatter can leave idle elements out, so that the whole array need not be selected. */
  bool skips_idle = s->axis.activity &&
                    shape_element_count(update->shape) < shape_element_count(array->shape) / 2;
  if (!has_mapped_start(s, 2) && !skips_idle)
    return add_update(s->b, array, update, shared_starts(s, 2).at, (size_t)array->shape->rank);
  /* Scatter neither takes a size from its updates nor cuts them, so both are done first. */
  form whole = form_of(sk, array), window = form_of(sk, update);
  for (int d = 1; d < whole.shape.rank; d++) {
    if (window.sizes[d] && window.shape.dims[d] == whole.shape.dims[d])
      form_set(&whole, d, whole.shape.dims[d], window.sizes[d]);
    else if (whole.sizes[d])
      form_set(&window, d, window.shape.dims[d],
               run_size_of(sk, hlo_min(s->b, form_size(sk, &window, d), form_size(sk, &whole, d))));
  }
  indexing_attributes map = indexing_with_axis(window_indexing(s->op->shape->rank), true);
  hlo_op *starts = indices_moved_inside(sk, start_rows(s, 2), &map, &whole, &window);
  array = resize_to_form(sk, array, &whole);
  hlo_op *result = scatter_by(sk, NULL, array, active_indices(s->axis, starts),
                              resize_to_form(sk, update, &window), &map);
  return as_update_of(s->axis, result, array);
}

hlo_op *batch_dot(const batch_site *s) {
  bool left = input_is_mapped(s, 0), right = input_is_mapped(s, 1);
  hlo_op op = *s->op;
  int64_t position = left && right ? 0 : (int64_t)op.dot.lhs_batch.count;
  if (!left) position = operand_shape(&op, 0)->rank - (int64_t)op.dot.lhs_contracting.count;
  if (left) {
    op.dot.lhs_batch = (right ? axis_and : after_axis)(op.dot.lhs_batch);
    op.dot.lhs_contracting = after_axis(op.dot.lhs_contracting);
  }
  if (right) {
    op.dot.rhs_batch = (left ? axis_and : after_axis)(op.dot.rhs_batch);
    op.dot.rhs_contracting = after_axis(op.dot.rhs_contracting);
  }
  return move_dimension(s->sk, builder_add_on(s->b, &op, OPS(input_value(s, 0), input_value(s, 1))),
                        position, 0);
}

/* `rest` with dimension d split into `groups`, the axis, and what each group has of `inner`. */
static form split_form(const batch_site *s, const form *rest, int64_t d, int64_t groups,
                       const form *inner) {
  form split = {.shape = shape_scalar(rest->shape.type)}, axis = with_axis(s->axis, &split);
  for (int i = 0; i < rest->shape.rank; i++) {
    if (i == d) {
      shape_append(&split.shape, groups, false);
      form_append(&split, &axis, 0);
      form_append(&split, inner, 0);
    } else {
      form_append(&split, rest, i);
    }
  }
  return split;
}

/* Folds the axis into dimension d of an element, within each of its groups. */
static hlo_op *fold_axis(const batch_site *s, hlo_op *x, int64_t d, int64_t groups) {
  form from = form_of(s->sk, x), grouped = {.shape = shape_scalar(x->shape->type)},
       folded = grouped;
  for (int i = 0; i < from.shape.rank; i++) {
    if (i == d + 1) shape_append(&grouped.shape, groups, false);
    form_append(&grouped, &from, i);
  }
  grouped.shape.dims[d + 2] /= groups;
  x = move_dimension(s->sk, reshape_to_form(s->sk, x, &grouped), 0, d + 1);
  grouped = form_of(s->sk, x);
  for (int i = 0, end; i < grouped.shape.rank; i = end)
    form_append_merged(s->sk, &folded, &grouped, i, end = i + (i == d ? 3 : 1));
  return reshape_to_form(s->sk, x, &folded);
}

/* The reverse. `size` is the run-time size of the dimension in each element. */
static hlo_op *unfold_axis(const batch_site *s, hlo_op *x, int64_t d, int64_t groups,
                           run_size *size) {
  form folded = form_of(s->sk, x), inner = {.shape.rank = 1};
  form_set(&inner, 0, s->op->shape->dims[d] / groups, size);
  form split = split_form(s, &folded, d, groups, &inner);
  x = move_dimension(s->sk, reshape_to_form(s->sk, x, &split), d + 1, 0);
  form_set(&folded, d, s->op->shape->dims[d], size);
  form whole = with_axis(s->axis, &folded);
  return reshape_to_form(s->sk, x, &whole);
}

/* The axis joins the input's batch, or the kernel's features, or makes groups of both. Groups have
 * static counts and sizes, so where they would vary a loop does better than padding to bounds. */
hlo_op *batch_convolution(const batch_site *s) {
  hlo_op op = *s->op, *input = input_value(s, 0), *kernel = input_value(s, 1);
  const convolution_labels *labels = op.labels;
  bool left = input_is_mapped(s, 0), right = input_is_mapped(s, 1);
  int64_t groups = right ? op.feature_group_count * op.batch_group_count : op.batch_group_count;
  bool by_features = right && op.batch_group_count == 1;
  int64_t input_dim = by_features ? labels->input_feature : labels->input_batch;
  run_size *input_size = left ? form_of(s->sk, input).sizes[input_dim + 1] : NULL;
  run_size *kernel_size =
      right ? form_of(s->sk, kernel).sizes[labels->kernel_output_feature + 1] : NULL;
  if ((groups > 1 || (left && right)) && (s->axis.size || input_size || kernel_size)) return NULL;

  if (left && right) {
    *(by_features ? &op.feature_group_count : &op.batch_group_count) *= s->axis.bound;
    groups = 1;
  }
  if (left) input = fold_axis(s, input, input_dim, groups);
  if (right) kernel = fold_axis(s, kernel, labels->kernel_output_feature, groups);
  op.shape = &(hlo_shape){.type = op.shape->type};
  hlo_op *result = builder_add_on(s->b, &op, OPS(input, kernel));
  return right ? unfold_axis(s, result, labels->output_feature, groups, kernel_size)
               : unfold_axis(s, result, labels->output_batch, 1, input_size);
}
