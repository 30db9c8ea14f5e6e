/* The ops that only move elements. Most become views. */
#include "interp/fast/graph/growth.h"
#include "interp/fast/graph/lower.h"

#include <string.h>

void bounds_as_terms(graph *g, const hlo_shape *shape, node **dims) {
  for (int d = 0; d < shape->rank; d++) dims[d] = term_constant(g, shape->dims[d]);
}

static node *lower_iota(graph *g, const hlo_op *op) {
  hlo_type type = op->shape->type;
  strided view = {.base = graph_add(g, &(node){.kind = NODE_IOTA, .type = type}),
                  .offset = g->zero,
                  .type = type,
                  .rank = op->shape->rank};
  bounds_as_terms(g, op->shape, view.dims);
  for (int d = 0; d < view.rank; d++)
    view.strides[d] = d == op->dimensions.at[0] ? g->one : g->zero;
  return strided_finish(g, &view);
}

static void advance(graph *g, strided *view, int d, node *count) {
  view->offset = term_sum(g, view->offset, term_product(g, count, view->strides[d]));
}

node *array_reverse(graph *g, node *array, int_list dimensions) {
  strided view;
  strided_of(g, array, &view);
  for (size_t i = 0; i < dimensions.count; i++) {
    int d = (int)dimensions.at[i];
    advance(g, &view, d, term_difference(g, view.dims[d], g->one));
    view.strides[d] = term_difference(g, g->zero, view.strides[d]);
  }
  return strided_finish(g, &view);
}

static node *slice_statically(graph *g, node *array, const slice_dimension *ranges, node **dims) {
  strided view;
  strided_of(g, array, &view);
  for (int d = 0; d < view.rank; d++) {
    advance(g, &view, d, term_constant(g, ranges[d].start));
    view.strides[d] = term_product(g, view.strides[d], term_constant(g, ranges[d].stride));
    view.dims[d] = dims[d];
  }
  return strided_finish(g, &view);
}

/* Frontends gather sizes into a vector only to pick them out again. */
static node *pick_from_concatenation(graph *g, node *vector, int64_t index) {
  for (size_t i = 0; i < vector->input_count; i++) {
    node *part = vector->inputs[i];
    if (index < part->dims[0]->number)
      return slice_statically(g, part, &(slice_dimension){index, index + 1, 1}, &g->one);
    index -= part->dims[0]->number;
  }
  return NULL;
}

/* One layer of a stacked cache is read where it lies, and one row is not. */
static bool is_like_a_row(int64_t part, int64_t whole) {
  enum { LONG_ROW = 1 << 14, MANY_ROWS = 256 };
  return part <= LONG_ROW || part <= whole / MANY_ROWS;
}

node *array_detach_from_state(graph *g, const hlo_op *op, node *slice) {
  node *base = array_base(slice);
  int64_t part = shape_element_count(op->shape), whole = shape_element_count(operand_shape(op, 0));
  if (whole <= SMALL_ELEMENTS || part > whole / 8) return slice;
  /* An array that may be too short is read through a copy, which shares its memory if it is not. */
  if (base->kind == NODE_COPY) base = array_base(base->inputs[0]);
  bool is_state = base->kind == NODE_MERGE || base->kind == NODE_UPDATE ||
                  base->kind == NODE_EXTEND ||
                  (base->kind == NODE_KERNEL && base->op->opcode == OP_SCATTER);
  bool detaches = g->current->depth ? is_state && base->region->depth > 0
                                    : is_like_a_row(part, whole) && array_is_donated(slice);
  return detaches ? array_detach(g, slice) : slice;
}

static node *lower_slice(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  node *array = fitted_operand(g, sizes, 0);
  if (array->kind == NODE_CONCATENATE && array->rank == 1 && sizes->dims[0] == g->one &&
      term_is_constant(array->dims[0]) && array->input_count <= SMALL_ELEMENTS)
    return pick_from_concatenation(g, array, op->slice.at[0].start);
  return array_detach_from_state(g, op, slice_statically(g, array, op->slice.at, sizes->dims));
}

/* Moves the view to the clamped starts of a window of sizes `dims`. */
static void move_to_window(graph *g, strided *view, node *const *starts, node *const *dims) {
  for (int d = 0; d < view->rank; d++) {
    advance(g, view, d, term_clamp(g, starts[d], term_difference(g, view->dims[d], dims[d])));
    view->dims[d] = dims[d];
  }
}

node *array_window(graph *g, node *array, node *const *starts, node *const *dims) {
  strided view;
  strided_of(g, array, &view);
  move_to_window(g, &view, starts, dims);
  return strided_finish(g, &view);
}

static node *lower_dynamic_slice(graph *g, const resolution *sizes) {
  node *window = array_window(g, fitted_operand(g, sizes, 0), sizes->operands + 1, sizes->dims);
  return array_detach_from_state(g, sizes->op, window);
}

node *array_update(graph *g, const hlo_op *op, node *target, node *update, node *const *starts,
                   node *cancels) {
  int axis = growth_axis(g, target);
  node *stored_starts[MAX_RANK];
  memcpy(stored_starts, starts, (size_t)target->rank * sizeof *starts);
  list_as_stored(stored_starts, axis);
  target = array_as_stored(g, target, axis);
  update = array_as_stored(g, update, axis);
  strided window = {.offset = g->zero, .rank = target->rank};
  for (int d = 0; d < target->rank; d++) window.dims[d] = target->dims[d];
  strided_make_dense(g, &window);
  move_to_window(g, &window, stored_starts, update->dims);
  node *inputs[] = {array_in_memory(g, target), array_in_memory(g, update), window.offset, cancels};
  node *updated = graph_add(g, &(node){.kind = NODE_UPDATE,
                                       .type = target->type,
                                       .op = op,
                                       .inputs = inputs,
                                       .input_count = COUNT_OF(inputs),
                                       .dims = target->dims,
                                       .rank = target->rank});
  return array_as_declared(g, updated, axis);
}

static node *lower_update(graph *g, const resolution *sizes) {
  node *target = fitted_operand(g, sizes, 0), *update = fitted_operand(g, sizes, 1);
  return array_update(g, sizes->op, target, update, sizes->operands + 2, g->zero);
}

/* The first dimension past those from `start` whose bounds have this product. */
static int group_end(const hlo_shape *shape, int start, int64_t product) {
  for (int64_t so_far = 1; so_far < product;) so_far *= shape->dims[start++];
  return start;
}

/* Drops from each group of dimensions the elements that its result has no place for. */
static node *cut_groups(graph *g, const resolution *sizes) {
  const hlo_shape *from = operand_shape(sizes->op, 0), *to = sizes->op->shape;
  node *array = sizes->operands[0];
  if (shape_element_count(from) == 0) return NULL;
  for (int d = 0; d < from->rank; d++)
    if (from->dims[d] == 1 && array->dims[d] != g->one) return NULL;
  int64_t products[MAX_RANK], unused[MAX_RANK];
  int count = reshape_groups(sizes->op, from, to, products, unused);
  node *held[MAX_RANK], *kept[MAX_RANK];
  for (int i = 0, in = 0, out = 0; i < count; i++) {
    int in_end = group_end(from, in, products[i]), out_end = group_end(to, out, products[i]);
    held[i] = term_product_of(g, array->dims + in, in_end - in);
    kept[i] = term_product_of(g, sizes->dims + out, out_end - out);
    in = in_end, out = out_end;
  }
  if (terms_equal(held, kept, count)) return array;
  return array_cut(g, array_reshape(g, array, held, count), kept);
}

static node *lower_reshape(graph *g, resolution *sizes) {
  node *array = sizes->rule ? cut_groups(g, sizes) : sizes->operands[0];
  return array ? array_reshape(g, array, sizes->dims, sizes->rank) : NULL;
}

static node *lower_dynamic_reshape(graph *g, resolution *sizes) {
  node *array = sizes->operands[0];
  node *held = term_product_of(g, array->dims, array->rank),
       *wanted = term_product_of(g, sizes->dims, sizes->rank);
  if (held != wanted) array = array_resize(g, array_reshape(g, array, &held, 1), &wanted);
  return array_reshape(g, array, sizes->dims, sizes->rank);
}

static node *fold_concatenation(graph *g, const node *n) {
  int64_t count = terms_static_count(n->dims, n->rank);
  if (n->number != 0 || count <= 0 || count > SMALL_ELEMENTS) return NULL;
  size_t size = type_size(n->type);
  char *elements = arena_allocate(g->kept, (size_t)count, size), *next = elements;
  for (size_t i = 0; i < n->input_count; i++) {
    const void *known = array_known_elements(g, n->inputs[i]);
    if (!known) return NULL;
    size_t bytes = (size_t)terms_static_count(n->inputs[i]->dims, n->rank) * size;
    next = (char *)memcpy(next, known, bytes) + bytes;
  }
  return array_constant(g, n->type, n->dims, n->rank, elements);
}

node *array_concatenate(graph *g, const hlo_op *op, node **parts, size_t count, node **dims) {
  if (count == 1) return parts[0];
  node *grown = grow_by_parts(g, op, parts, count, (int)op->dimensions.at[0], dims);
  if (grown) return grown;
  for (size_t i = 0; i < count; i++) parts[i] = array_in_memory(g, parts[i]);
  node made = {.kind = NODE_CONCATENATE,
               .type = op->shape->type,
               .op = op,
               .number = op->dimensions.at[0],
               .inputs = parts,
               .input_count = count,
               .dims = dims,
               .rank = op->shape->rank};
  node *folded = fold_concatenation(g, &made);
  return folded ? folded : graph_add(g, &made);
}

static node *lower_concatenate(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  int64_t axis = op->dimensions.at[0];
  node **parts = NEW_ARRAY(scratch(), node *, op->operand_count);
  size_t count = 0;
  for (size_t i = 0; i < op->operand_count; i++)
    if (!term_is(sizes->operands[i]->dims[axis], 0) || (!count && i + 1 == op->operand_count))
      parts[count++] = fitted_operand(g, sizes, i);
  return array_concatenate(g, op, parts, count, sizes->dims);
}

static node *lower_pad(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  node *const *operands = sizes->operands;
  bool is_identity = true;
  for (size_t d = 0; d < op->padding.count; d++)
    is_identity &= !op->padding.at[d].low && !op->padding.at[d].high && !op->padding.at[d].interior;
  if (is_identity) return operands[0];
  node *grown = grow_by_padding(g, op, operands[0], operands[1], sizes->dims);
  if (grown) return grown;
  node *inputs[] = {array_in_memory(g, operands[0]), array_in_memory(g, operands[1])};
  return graph_add(g, &(node){.kind = NODE_PAD,
                              .type = op->shape->type,
                              .op = op,
                              .inputs = inputs,
                              .input_count = 2,
                              .dims = sizes->dims,
                              .rank = sizes->rank});
}

/* Whether every pattern of the type's bytes is a value of its own. */
static bool fills_its_bytes(hlo_type type) {
  return type != HLO_PRED && type_table[type].bits == 8 * type_table[type].size;
}

/* The same bytes as another type of the same size, or NULL. */
static node *reinterpret(graph *g, node *array, hlo_type type) {
  if (type == array->type) return array;
  if (!fills_its_bytes(type) || !fills_its_bytes(array->type) ||
      type_size(type) != type_size(array->type) || type_is(type, KIND_COMPLEX))
    return NULL;
  strided view;
  strided_of(g, array_in_memory(g, array), &view);
  view.type = type;
  return strided_finish(g, &view);
}

static int64_t physical_dimension(const hlo_shape *shape, int from_major) {
  return shape->layout ? shape->layout->minor_to_major.at[shape->rank - 1 - from_major]
                       : from_major;
}

static node *lower_bitcast(graph *g, const hlo_op *op, node *array) {
  const hlo_shape *from = operand_shape(op, 0), *to = op->shape;
  if (shape_byte_size(from) != shape_byte_size(to) || !array_is_full(array, from)) return NULL;
  if (!(array = reinterpret(g, array, to->type))) return NULL;
  int64_t order[MAX_RANK] = {0};
  for (int d = 0; d < from->rank; d++) order[d] = physical_dimension(from, d);
  array = array_transpose(g, array, order);
  node *dims[MAX_RANK];
  for (int d = 0; d < to->rank; d++) {
    dims[d] = term_constant(g, to->dims[physical_dimension(to, d)]);
    order[physical_dimension(to, d)] = d;
  }
  return array_transpose(g, array_reshape(g, array, dims, to->rank), order);
}

static node *lower_get_size(graph *g, const hlo_op *op, node *array) {
  node *size = array->dims[op->dimensions.at[0]];
  return term_is_constant(size) ? array_scalar(g, HLO_S32, (scalar){.s = size->number})
                                : array_of_term(g, op, HLO_S32, size);
}

node *graph_of_movement(graph *g, resolution *sizes) {
  const hlo_op *op = sizes->op;
  node *const *operands = sizes->operands;
  switch (op->opcode) {
  case OP_IOTA: return lower_iota(g, op);
  case OP_BROADCAST:
    return array_broadcast(g, operands[0], sizes->dims, sizes->rank, op->dimensions.at);
  case OP_TRANSPOSE: return array_transpose(g, operands[0], op->dimensions.at);
  case OP_REVERSE: return array_reverse(g, operands[0], op->dimensions);
  case OP_SLICE: return lower_slice(g, sizes);
  case OP_DYNAMIC_SLICE: return lower_dynamic_slice(g, sizes);
  case OP_DYNAMIC_UPDATE_SLICE: return lower_update(g, sizes);
  case OP_RESHAPE: return lower_reshape(g, sizes);
  case OP_DYNAMIC_RESHAPE: return lower_dynamic_reshape(g, sizes);
  case OP_SET_DIMENSION_SIZE: return fitted_operand(g, sizes, 0);
  case OP_GET_DIMENSION_SIZE: return lower_get_size(g, op, operands[0]);
  case OP_CONCATENATE: return lower_concatenate(g, sizes);
  case OP_GATHER: return graph_of_gather(g, op, operands);
  case OP_SCATTER: return graph_of_scatter(g, op, operands);
  case OP_PAD: return lower_pad(g, sizes);
  case OP_BITCAST_CONVERT: return reinterpret(g, operands[0], op->shape->type);
  case OP_BITCAST: return lower_bitcast(g, op, operands[0]);
  default: return NULL;
  }
}
