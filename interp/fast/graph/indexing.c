/* The gathers and scatters that have simpler forms: those of one window are a slice and an update,
 * and a gather along one axis, or along leading ones, is a lookup, which can be fused. */
#include "interp/fast/graph/growth.h"
#include "interp/fast/graph/lower.h"

/* Whether the op has static operands and one index vector. */
static bool has_one_window(const hlo_op *op, node *const *operands) {
  for (size_t i = 0; i < op->operand_count; i++)
    if (!array_is_full(operands[i], operand_shape(op, i)) ||
        !shape_element_count(operand_shape(op, i)))
      return false;
  return !op->indexing.operand_batching.count &&
         shape_element_count(operand_shape(op, 1)) == (int64_t)op->indexing.index_map.count;
}

/* The scalar start of the window in each of the operand's dimensions. */
static void find_starts(graph *g, const hlo_op *op, node *indices, node **starts) {
  int_list index_map = op->indexing.index_map;
  node *length = term_constant(g, (int64_t)index_map.count);
  strided element;
  strided_of(g, array_reshape(g, indices, &length, 1), &element);
  element.rank = 0;
  for (int d = 0; d < operand_shape(op, 0)->rank; d++)
    starts[d] = array_scalar(g, HLO_S32, (scalar){0});
  for (size_t i = 0; i < index_map.count; i++) {
    starts[index_map.at[i]] = strided_finish(g, &element);
    element.offset = term_sum(g, element.offset, element.strides[0]);
  }
}

static node *gather_one_window(graph *g, const hlo_op *op, node *const *operands) {
  node *starts[MAX_RANK], *dims[MAX_RANK];
  find_starts(g, op, operands[1], starts);
  for (int d = 0; d < operands[0]->rank; d++)
    dims[d] = term_constant(g, op->indexing.slice_sizes.at[d]);
  node *window = array_detach_from_state(g, op, array_window(g, operands[0], starts, dims));
  bounds_as_terms(g, op->shape, dims);
  return array_reshape(g, window, dims, op->shape->rank);
}

/* A lookup takes one place along its axis, and all of each other dimension of the table. Those
 * before the axis may have indices of their own. */
static bool suits_lookup(const hlo_op *op, const node *table, const node *indices, int d) {
  const indexing_attributes *numbers = &op->indexing;
  int64_t axis = numbers->index_map.at[0], size = numbers->slice_sizes.at[d];
  if (d == axis) return size == 1;
  int batching = int_list_find(numbers->operand_batching, d);
  if (batching >= 0)
    return d < axis && table->dims[d] == indices->dims[numbers->index_batching.at[batching]];
  return size == operand_shape(op, 0)->dims[d] && (size > 1 || term_is(table->dims[d], 1)) &&
         int_list_find(numbers->collapsed_dims, d) < 0;
}

/* Whether the indices choose one place along one axis, and the gather takes all of the others. */
static bool is_along_one_axis(const hlo_op *op, const node *table, const node *indices) {
  const indexing_attributes *numbers = &op->indexing;
  int64_t vector_dim = numbers->index_vector_dim;
  if (numbers->index_map.count != 1 || vector_dim < indices->rank - 1 ||
      (vector_dim < indices->rank && !term_is(indices->dims[vector_dim], 1)))
    return false;
  for (int d = 0; d < table->rank; d++)
    if (!suits_lookup(op, table, indices, d)) return false;
  return true;
}

/* One place along an axis that is never empty, as in x[:, 0], is a view. NULL for other gathers. */
static node *gather_one_place(graph *g, const hlo_op *op, node *const *operands) {
  const indexing_attributes *numbers = &op->indexing;
  node *table = operands[0], *starts[MAX_RANK], *dims[MAX_RANK], *kept[MAX_RANK];
  if (numbers->window_dims.count != (size_t)op->shape->rank ||
      !is_along_one_axis(op, table, operands[1]))
    return NULL;
  int axis = (int)numbers->index_map.at[0], rank = 0;
  if (!term_is_constant(table->dims[axis]) || !table->dims[axis]->number) return NULL;
  find_starts(g, op, operands[1], starts);
  for (int d = 0; d < table->rank; d++) {
    dims[d] = d == axis ? g->one : table->dims[d];
    if (int_list_find(numbers->collapsed_dims, d) < 0) kept[rank++] = dims[d];
  }
  node *window = array_detach_from_state(g, op, array_window(g, table, starts, dims));
  return array_reshape(g, window, kept, rank);
}

/* A lookup's dimensions are the table's, with the indices' own in place of the axis. */
typedef struct lookup_layout {
  int rank, index_rank; /* The second counts up to the last of the indices' own. */
  node *dims[2 * MAX_RANK];
  int64_t of_index[MAX_RANK], of_table[MAX_RANK];
} lookup_layout;

static void lay_out_lookup(const indexing_attributes *numbers, const node *table,
                           const node *indices, lookup_layout *out) {
  out->rank = 0;
  for (int d = 0; d < table->rank; d++) {
    if (d != numbers->index_map.at[0]) {
      out->dims[out->of_table[d] = out->rank++] = table->dims[d];
      continue;
    }
    out->of_table[d] = -1;
    for (int i = 0; i < indices->rank; i++) {
      int batching = int_list_find(numbers->index_batching, i);
      out->of_index[i] = batching < 0 ? out->rank++ : numbers->operand_batching.at[batching];
      out->dims[out->of_index[i]] = indices->dims[i];
    }
    out->index_rank = out->rank;
  }
}

/* Puts a lookup's dimensions in the order that the gather gives them. */
static node *as_gather_result(graph *g, const hlo_op *op, const indexing_attributes *numbers,
                              const lookup_layout *layout, node *rows) {
  uint32_t absent =
      dimension_set(numbers->collapsed_dims) | dimension_set(numbers->operand_batching);
  int64_t places[MAX_RANK] = {0};
  node *dims[MAX_RANK];
  for (int d = 0, of_table = 0, of_index = 0; d < op->shape->rank; d++) {
    bool is_window = int_list_find(numbers->window_dims, d) >= 0;
    while (is_window && set_has(absent, of_table)) of_table++;
    int64_t source = is_window ? layout->of_table[of_table++] : layout->of_index[of_index++];
    dims[d] = source < 0 ? g->one : layout->dims[source];
    if (source >= 0) places[source] = d;
  }
  return array_broadcast(g, rows, dims, op->shape->rank, places);
}

/* The indices as s32 or s64, which clamp alike along an axis of at most `bound` places. */
static node *signed_indices(graph *g, const hlo_op *op, node *indices, int64_t bound) {
  hlo_type type = indices->type;
  bool is_long = type_size(type) == 8 || (type == HLO_U32 && bound > INT32_MAX);
  if (type == (is_long ? HLO_U64 : HLO_U32)) {
    node *most = filled_like(g, indices, is_long ? INT64_MAX : INT32_MAX);
    indices = index_arithmetic(g, op, OP_MINIMUM, (node *[]){indices, most});
  }
  return array_convert(g, op, indices, is_long ? HLO_S64 : HLO_S32);
}

static node *look_up(graph *g, const hlo_op *op, const indexing_attributes *numbers, node *table,
                     node *indices) {
  indices = array_reshape(g, indices, indices->dims, (int)numbers->index_vector_dim);
  indices = signed_indices(g, op, indices, table->dims[numbers->index_map.at[0]]->bound);
  lookup_layout layout;
  lay_out_lookup(numbers, table, indices, &layout);
  node *kept[MAX_RANK];
  node made = {.kind = NODE_LOOKUP,
               .type = table->type,
               .op = op,
               .number = numbers->index_map.at[0],
               .inputs = (node *[]){table, NULL},
               .input_count = 2,
               .dims = kept};
  for (int d = 0; d < layout.rank; d++)
    if (layout.dims[d] != g->one) kept[made.rank++] = layout.dims[d];
  indices = array_broadcast(g, indices, layout.dims, layout.index_rank, layout.of_index);
  made.inputs[1] = lookup_is_elementwise(&made) ? array_reshape(g, indices, kept, made.rank)
                                                : array_dense(g, indices);
  return as_gather_result(g, op, numbers, &layout,
                          array_reshape(g, graph_add(g, &made), layout.dims, layout.rank));
}

/* Whether the indices choose one place along each of several leading axes, whose sizes are fixed
 * and few enough for one s32 to count. A gather must take all of the others. */
static bool is_along_leading_axes(const hlo_op *op, const node *table, const node *indices) {
  const indexing_attributes *numbers = &op->indexing;
  int axes = (int)numbers->index_map.count;
  if (axes < 2 || axes == MAX_RANK || numbers->operand_batching.count ||
      numbers->index_vector_dim != indices->rank - 1 ||
      !term_is(indices->dims[indices->rank - 1], axes) ||
      dimension_set(numbers->index_map) != (1u << axes) - 1 ||
      dimension_set(numbers->collapsed_dims) != (1u << axes) - 1)
    return false;
  for (int d = axes; op->opcode == OP_GATHER && d < table->rank; d++)
    if (!term_is(table->dims[d], numbers->slice_sizes.at[d])) return false;
  int64_t places = terms_static_count(table->dims, axes);
  return places > 0 && places <= INT32_MAX;
}

/* One component of each index vector. Where they were just stacked, it is read from before that. */
static node *index_component(graph *g, node *indices, size_t component) {
  int last = indices->rank - 1;
  bool is_stack = indices->kind == NODE_CONCATENATE && indices->number == last;
  for (size_t i = 0; is_stack && i < indices->input_count; i++)
    is_stack = term_is(indices->inputs[i]->dims[last], 1) &&
               terms_equal(indices->inputs[i]->dims, indices->dims, last);
  strided view;
  strided_of(g, is_stack ? indices->inputs[component] : indices, &view);
  if (!is_stack)
    view.offset = term_sum(
        g, view.offset, term_product(g, view.strides[last], term_constant(g, (int64_t)component)));
  view.rank = last;
  return strided_finish(g, &view);
}

node *filled_like(graph *g, const node *array, int64_t value) {
  return array_broadcast(g, array_scalar(g, array->type, (scalar){.s = value}), array->dims,
                         array->rank, NULL);
}

node *index_arithmetic(graph *g, const hlo_op *op, opcode code, node **inputs) {
  return array_elementwise(g, &(node){.type = inputs[0]->type,
                                      .code = code,
                                      .op = op,
                                      .inputs = inputs,
                                      .input_count = (size_t)op_table[code].arity});
}

static node *either(graph *g, const hlo_op *op, node *a, node *b) {
  return index_arithmetic(g, op, OP_OR, (node *[]){a, b});
}

/* Each index vector as one index along the merged leading axes. A gather clamps a component that is
 * out of range; for a scatter that makes the index negative. */
static node *merged_indices(graph *g, const hlo_op *op, const node *table, node *indices) {
  int_list index_map = op->indexing.index_map;
  node *merged = NULL, *signs = NULL;
  for (int d = 0; d < (int)index_map.count; d++) {
    int64_t size = table->dims[d]->number;
    node *index = index_component(g, indices, (size_t)int_list_find(index_map, d));
    index = signed_indices(g, op, index, size);
    node *last = filled_like(g, index, size - 1);
    if (op->opcode == OP_GATHER) {
      index = index_arithmetic(g, op, OP_CLAMP, (node *[]){filled_like(g, index, 0), index, last});
    } else {
      node *room = index_arithmetic(g, op, OP_SUBTRACT, (node *[]){last, index});
      signs = either(g, op, signs ? either(g, op, signs, index) : index, room);
    }
    if (merged) {
      merged =
          index_arithmetic(g, op, OP_MULTIPLY, (node *[]){merged, filled_like(g, index, size)});
      index = index_arithmetic(g, op, OP_ADD, (node *[]){merged, index});
    }
    merged = index;
  }
  if (!signs) return merged;
  node *width = filled_like(g, signs, type_table[signs->type].bits - 1);
  return either(g, op, merged,
                index_arithmetic(g, op, OP_SHIFT_RIGHT_ARITHMETIC, (node *[]){signs, width}));
}

/* Also makes the attributes speak of the one axis. */
static node *merged_table(graph *g, node *table, indexing_attributes *numbers) {
  static const int64_t first_axis = 0;
  int axes = (int)numbers->index_map.count;
  node *dims[MAX_RANK] = {term_product_of(g, table->dims, axes)};
  for (int d = axes; d < table->rank; d++) dims[d - axes + 1] = table->dims[d];
  numbers->index_map = numbers->collapsed_dims = (int_list){&first_axis, 1};
  return array_reshape(g, table, dims, table->rank - axes + 1);
}

node *scatter_by_merged_indices(graph *g, const hlo_op *op, node *const *operands) {
  if (op->opcode != OP_SCATTER || !is_along_leading_axes(op, operands[0], operands[1]) ||
      shape_element_count(operand_shape(op, 1)) < MIN_FUSED_ELEMENTS)
    return NULL;
  hlo_op *simpler = arena_copy(g->kept, op, 1, sizeof *op);
  node *inputs[] = {merged_table(g, operands[0], &simpler->indexing),
                    array_in_memory(g, merged_indices(g, op, operands[0], operands[1])),
                    operands[2]};
  node *result = graph_add(g, &(node){.kind = NODE_KERNEL,
                                      .type = inputs[0]->type,
                                      .op = op,
                                      .data = kernel_prepare(g->kept, g->isa, simpler),
                                      .inputs = inputs,
                                      .input_count = COUNT_OF(inputs),
                                      .dims = inputs[0]->dims,
                                      .rank = inputs[0]->rank});
  return array_reshape(g, result, operands[0]->dims, operands[0]->rank);
}

node *graph_of_gather(graph *g, const hlo_op *op, node *const *operands) {
  if (!shape_element_count(op->shape) || int_list_find(op->indexing.slice_sizes, 0) >= 0)
    return NULL;
  if (has_one_window(op, operands)) return gather_one_window(g, op, operands);
  node *table = operands[0], *indices = operands[1], *view = gather_one_place(g, op, operands);
  if (view) return view;
  if (!array_is_dense(table) || array_base(table)->kind == NODE_IOTA) {
    /* A copy repays itself if the gather reads as many elements. */
    int64_t count = terms_static_count(table->dims, table->rank);
    if (count < 0 || count > terms_static_count(indices->dims, indices->rank)) return NULL;
    table = array_dense(g, table);
  }
  if (is_along_one_axis(op, table, indices)) {
    node *found = look_up(g, op, &op->indexing, table, indices);
    /* Fused into a later op, it would keep a stack alive past the push that overwrites its top. */
    bool reads_stack = shape_element_count(operand_shape(op, 1)) == 1 &&
                       growth_axis(g, table) == op->indexing.index_map.at[0];
    return reads_stack ? array_detach(g, found) : found;
  }
  if (!is_along_leading_axes(op, table, indices)) return NULL;
  indexing_attributes numbers = op->indexing;
  node *rows = merged_table(g, table, &numbers);
  return look_up(g, op, &numbers, rows, merged_indices(g, op, table, indices));
}

node *graph_of_scatter(graph *g, const hlo_op *op, node *const *operands) {
  if (op->operand_count != 3 || !has_one_window(op, operands)) return NULL;
  const hlo_computation *callee = op->callees[0];
  const hlo_op *combiner = computation_as_binary_op(callee);
  if (combiner ? !(op_row(combiner)->flags & ELEMENTWISE) || combiner->opcode == OP_MAP
               : callee->root != callee->parameters[1])
    return NULL;
  node *target = operands[0], *starts[MAX_RANK], *dims[MAX_RANK], *outside = g->zero;
  find_starts(g, op, operands[1], starts);
  for (int d = 0, next = 0; d < target->rank; d++) {
    bool is_inserted = int_list_find(op->indexing.collapsed_dims, d) >= 0;
    dims[d] = is_inserted ? g->one : operands[2]->dims[op->indexing.window_dims.at[next++]];
    node *last_start = term_difference(g, target->dims[d], dims[d]);
    outside = term_sum(g, outside, term_outside(g, starts[d], last_start));
  }
  node *update = array_reshape(g, operands[2], dims, target->rank);
  if (combiner)
    update = array_combine(g, combiner, (node *[]){array_window(g, target, starts, dims), update});
  return array_update(g, op, target, update, starts, outside);
}
