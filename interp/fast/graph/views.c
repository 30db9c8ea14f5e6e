/* The algebra of views: what moves no data, and the copies for what must. */
#include "interp/fast/graph/growth.h"

#include <string.h>

/* A dimension of constant size 1 always has stride 0, so that equal views are equal nodes. */
static void dense_strides(graph *g, node *const *dims, int rank, node **strides) {
  node *stride = g->one;
  for (int d = rank - 1; d >= 0; d--) {
    strides[d] = term_is(dims[d], 1) ? g->zero : stride;
    if (d > 0) stride = term_product(g, stride, dims[d]);
  }
}

void strided_make_dense(graph *g, strided *view) {
  dense_strides(g, view->dims, view->rank, view->strides);
}

void strided_of(graph *g, node *array, strided *out) {
  bool is_view = array->kind == NODE_VIEW;
  out->base = array_base(array);
  out->offset = is_view ? array->inputs[1] : g->zero;
  out->type = array->type;
  out->rank = array->rank;
  for (int d = 0; d < array->rank; d++) {
    out->dims[d] = array->dims[d];
    if (is_view) out->strides[d] = array->strides[d];
  }
  if (!is_view) strided_make_dense(g, out);
}

static bool spreads_base(graph *g, const node *view) {
  const node *base = view->inputs[0];
  if (base->rank > view->rank || !terms_equal(base->dims, view->dims, base->rank)) return false;
  node *strides[MAX_RANK];
  dense_strides(g, base->dims, base->rank, strides);
  for (int d = 0; d < view->rank; d++)
    if (view->strides[d] != (d < base->rank ? strides[d] : g->zero)) return false;
  return true;
}

node *strided_finish(graph *g, const strided *view) {
  bool is_empty = false;
  for (int d = 0; d < view->rank; d++) is_empty |= term_is(view->dims[d], 0);
  node *base = is_empty ? array_scalar(g, view->type, (scalar){.c = 0}) : view->base;
  node *offset = is_empty ? g->zero : view->offset;
  node *dims[MAX_RANK] = {0}, *strides[MAX_RANK], *dense[MAX_RANK];
  for (int d = 0; d < view->rank; d++) {
    dims[d] = view->dims[d];
    strides[d] = is_empty || term_is(dims[d], 1) ? g->zero : view->strides[d];
  }
  node made = {.kind = NODE_VIEW,
               .type = view->type,
               .rank = view->rank,
               .inputs = (node *[]){base, offset},
               .input_count = 2,
               .dims = dims,
               .strides = strides};
  dense_strides(g, dims, made.rank, dense);
  made.is_dense = is_empty || terms_equal(strides, dense, made.rank);
  if (base->kind != NODE_IOTA && offset == g->zero) {
    made.is_spread = spreads_base(g, &made);
    if (made.is_spread && made.rank == base->rank && made.type == base->type) return base;
    made.is_whole = made.is_dense && term_product_of(g, dims, made.rank) ==
                                         term_product_of(g, base->dims, base->rank);
  }
  return graph_add(g, &made);
}

node *array_constant(graph *g, hlo_type type, node **dims, int rank, const void *data) {
  return graph_add(
      g, &(node){.kind = NODE_CONSTANT, .type = type, .dims = dims, .rank = rank, .data = data});
}

node *array_scalar(graph *g, hlo_type type, scalar value) {
  void *data = arena_allocate(g->kept, 1, type_size(type));
  scalar_store(type, data, 0, value);
  return array_constant(g, type, NULL, 0, data);
}

bool array_is_splat(const node *array) {
  for (int d = 0; d < array->rank; d++)
    if (array->strides ? !term_is(array->strides[d], 0) : !term_is(array->dims[d], 1)) return false;
  return true;
}

bool array_static_view(const node *array, array_view *view) {
  int64_t dims[MAX_RANK];
  for (int d = 0; d < array->rank; d++) {
    if (!term_is_constant(array->dims[d])) return false;
    dims[d] = array->dims[d]->number;
  }
  view_set_dense(view, NULL, array->type, dims, array->rank);
  for (int d = 0; array->strides && d < array->rank; d++) {
    if (!term_is_constant(array->strides[d])) return false;
    view->strides[d] = array->strides[d]->number;
  }
  return true;
}

static void write_iota(const array_view *view, int64_t offset, char *elements) {
  for (int64_t i = 0, count = view_element_count(view); i < count; i++) {
    int64_t value = offset + view_offset(view, i);
    tile_iota(elements + (size_t)i * type_size(view->type), view->type, value, 1, 1, INT64_MAX);
  }
}

const void *array_constant_data(node *array) {
  if (array->kind == NODE_CONSTANT) return array->data;
  const node *base = array_base(array);
  if (base->kind != NODE_CONSTANT || !term_is_constant(array->inputs[1])) return NULL;
  return (const char *)base->data + array->inputs[1]->number * (int64_t)type_size(array->type);
}

const void *array_known_elements(graph *g, node *array) {
  const node *base = array_base(array), *offset = base == array ? g->zero : array->inputs[1];
  if ((base->kind != NODE_CONSTANT && base->kind != NODE_IOTA) || !term_is_constant(offset))
    return NULL;
  array_view view;
  if (!array_static_view(array, &view) || view_element_count(&view) > SMALL_ELEMENTS) return NULL;
  int64_t count = view_element_count(&view);
  if (base->kind == NODE_CONSTANT) {
    view.data = (void *)array_constant_data(array);
    if (!count || view_is_dense(&view)) return view.data;
  }
  char *elements = arena_allocate(g->kept, (size_t)count, type_size(view.type));
  if (base->kind == NODE_IOTA)
    write_iota(&view, offset->number, elements);
  else
    view_read(&view, 0, count, elements);
  return elements;
}

bool array_known_index(graph *g, node *array, int64_t *value) {
  const void *element = array_known_elements(g, array);
  if (element) *value = scalar_load_index(array->type, element, 0);
  return element;
}

node *array_in_memory(graph *g, node *array) {
  if (array_base(array)->kind != NODE_IOTA) return array;
  return array_elementwise(g, &(node){.type = array->type,
                                      .code = OP_CONVERT,
                                      .op = array->op,
                                      .inputs = &array,
                                      .input_count = 1});
}

static node *add_copy(graph *g, node_kind kind, node *array, node **dims) {
  array = array_in_memory(g, array);
  const void *elements =
      terms_equal(array->dims, dims, array->rank) ? array_known_elements(g, array) : NULL;
  if (elements) return array_constant(g, array->type, dims, array->rank, elements);
  return graph_add(g, &(node){.kind = kind,
                              .type = array->type,
                              .op = array->op ? array->op : array_base(array)->op,
                              .inputs = &array,
                              .input_count = 1,
                              .dims = dims,
                              .rank = array->rank});
}

node *array_copy(graph *g, node *array, node **dims) { return add_copy(g, NODE_COPY, array, dims); }
node *array_detach(graph *g, node *array) { return array_detach_at(g, array, array->dims); }

node *array_detach_at(graph *g, node *array, node **dims) {
  return add_copy(g, NODE_DETACH, array, dims);
}

node *array_dense(graph *g, node *array) {
  array = array_in_memory(g, array);
  return array_is_dense(array) ? array : array_copy(g, array, array->dims);
}

/* If each dimension of the view is either new or walks one of its base's from the start, says
 * which in `axes`, with -1 for a new one. */
static bool find_axes(graph *g, const strided *view, int *axes) {
  const node *base = view->base;
  node *strides[MAX_RANK];
  dense_strides(g, base->dims, base->rank, strides);
  uint32_t walked = 0;
  int count = 0;
  for (int d = 0; d < view->rank; d++) {
    axes[d] = -1;
    if (term_is(view->strides[d], 0)) continue;
    int axis = 0;
    while (axis < base->rank && strides[axis] != view->strides[d]) axis++;
    if (axis == base->rank || set_has(walked, axis)) return false;
    const node *size = view->dims[d], *whole = base->dims[axis];
    if (size != whole && !(term_is_constant(whole) && size->bound <= whole->number)) return false;
    walked |= 1u << axis;
    axes[d] = axis;
    count++;
  }
  return view->offset == g->zero && count == base->rank;
}

/* Recursion is bounded by lazy_depth. */
static node *compute_at(graph *g, node *lazy, node **dims) {
  node *latest = lazy->latest_cut;
  if (latest && latest->region->is_open && terms_equal(latest->dims, dims, lazy->rank))
    return latest;
  g->budget--;
  node *inputs[3];
  for (size_t i = 0; i < lazy->input_count; i++) inputs[i] = array_cut(g, lazy->inputs[i], dims);
  return lazy->latest_cut = array_elementwise(g, &(node){.type = lazy->type,
                                                         .code = lazy->code,
                                                         .op = lazy->op,
                                                         .inputs = inputs,
                                                         .input_count = lazy->input_count});
}

/* Makes the view refer to its lazy base as computed at no more than `dims`. */
static void shrink_base(graph *g, strided *view, node **dims) {
  int axes[MAX_RANK];
  if (!find_axes(g, view, axes)) return;
  node *base_dims[MAX_RANK];
  for (int d = 0; d < view->rank; d++)
    if (axes[d] >= 0) base_dims[axes[d]] = dims[d];
  if (terms_equal(base_dims, view->base->dims, view->base->rank)) return;
  strided shrunk;
  strided_of(g, compute_at(g, view->base, base_dims), &shrunk);
  if (shrunk.base->kind == NODE_IOTA && shrunk.type != view->type) return;
  view->base = shrunk.base;
  view->offset = shrunk.offset;
  for (int d = 0; d < view->rank; d++)
    if (axes[d] >= 0) view->strides[d] = shrunk.strides[axes[d]];
}

node *array_cut(graph *g, node *array, node **dims) {
  if (terms_equal(array->dims, dims, array->rank)) return array;
  strided view;
  strided_of(g, array, &view);
  if (view.base->lazy_depth && g->budget > 0) shrink_base(g, &view, dims);
  memcpy(view.dims, dims, (size_t)view.rank * sizeof *dims);
  return strided_finish(g, &view);
}

node *array_resize(graph *g, node *array, node **dims) {
  node *cut[MAX_RANK];
  for (int d = 0; d < array->rank; d++)
    cut[d] = term_is_at_most(dims[d], array->dims[d]) ? dims[d] : array->dims[d];
  array = array_cut(g, array, cut);
  if (terms_equal(cut, dims, array->rank)) return array;
  node *grown = grow_to_sizes(g, array, dims);
  return grown ? grown : array_copy(g, array, dims);
}

/* Walks both shapes from the last dimension, in groups of equal size. A group has strides if its
 * old dimensions lie one within the other. */
bool strided_reshape(graph *g, const strided *from, strided *to) {
  int i = from->rank, j = to->rank;
  for (;;) {
    while (i > 0 && term_is(from->dims[i - 1], 1)) i--;
    while (j > 0 && term_is(to->dims[j - 1], 1)) to->strides[--j] = g->zero;
    if (!i || !j) return !i && !j;
    node *stride = from->strides[--i], *old_size = from->dims[i], *new_size = to->dims[--j];
    to->strides[j] = stride;
    while (old_size != new_size) {
      if (old_size->bound > new_size->bound) {
        if (!j) return false;
        to->strides[--j] = term_product(g, stride, new_size);
        new_size = term_product(g, new_size, to->dims[j]);
      } else {
        if (!i--) return false;
        if (!term_is(from->dims[i], 1) && from->strides[i] != term_product(g, stride, old_size))
          return false;
        old_size = term_product(g, old_size, from->dims[i]);
      }
    }
  }
}

node *array_reshape(graph *g, node *array, node **dims, int rank) {
  if (array->rank == rank && terms_equal(array->dims, dims, rank)) return array;
  strided from, to;
  strided_of(g, array, &from);
  to.type = array->type;
  to.rank = rank;
  for (int d = 0; d < rank; d++) to.dims[d] = dims[d], to.strides[d] = g->zero;
  bool is_dense = array_is_dense(array);
  if (!is_dense && !array_is_splat(array) && !strided_reshape(g, &from, &to)) {
    strided_of(g, array_dense(g, array), &from);
    is_dense = true;
  }
  if (is_dense && !array_is_splat(array)) strided_make_dense(g, &to);
  to.base = from.base;
  to.offset = from.offset;
  return strided_finish(g, &to);
}

node *array_transpose(graph *g, node *array, const int64_t *order) {
  strided from, to;
  strided_of(g, array, &from);
  to = from;
  for (int d = 0; d < to.rank; d++) {
    to.dims[d] = from.dims[order[d]];
    to.strides[d] = from.strides[order[d]];
  }
  return strided_finish(g, &to);
}

node *array_broadcast(graph *g, node *array, node **dims, int rank, const int64_t *places) {
  strided from, to;
  strided_of(g, array, &from);
  to = from;
  to.rank = rank;
  for (int d = 0; d < rank; d++) to.dims[d] = dims[d], to.strides[d] = g->zero;
  for (int d = 0; d < from.rank; d++) to.strides[places[d]] = from.strides[d];
  return strided_finish(g, &to);
}
