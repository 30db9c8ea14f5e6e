/* Reductions of lazy arrays whose last dimension is a few components, as x[:, None] - x is for
 * points in space. Each component is computed as an array of its own, whose rows fill the vectors.
 */
#include "interp/fast/graph/lower.h"

enum { MOST_SUMMED = 8, MOST_KEPT = 4, LEAST_ELEMENTS = 1024, LEAST_ROW = 16 };

typedef struct recomputer {
  graph *g;
  const hlo_op *op;
  map made; /* By view. */
} recomputer;

/* How a view walks its base: by dimension, all of an axis, or none if that is -1. It may leave out
 * the last axis, and stand at `component` along it. */
typedef struct walk {
  int axes[MAX_RANK];
  node *component;
} walk;

static bool find_walk(graph *g, node *view, walk *found) {
  node *base = view->inputs[0];
  strided whole;
  strided_of(g, base, &whole);
  uint32_t walked = 0;
  for (int d = 0; d < view->rank; d++) {
    int *axis = &found->axes[d];
    *axis = term_is(view->strides[d], 0) ? -1 : 0;
    if (*axis < 0) continue;
    while (*axis < base->rank && whole.strides[*axis] != view->strides[d]) ++*axis;
    if (*axis == base->rank || set_has(walked, *axis) || view->dims[d] != base->dims[*axis])
      return false;
    walked |= 1u << *axis;
  }
  int last = base->rank - 1;
  for (int axis = 0; axis < last; axis++)
    if (!set_has(walked, axis) && base->dims[axis] != g->one) return false;
  found->component = view->inputs[1];
  if (last < 0 || view->type != base->type || !term_is_constant(found->component)) return false;
  int64_t place = found->component->number;
  if (set_has(walked, last)) return place == 0;
  return term_is_constant(base->dims[last]) && place >= 0 && place < base->dims[last]->number;
}

static node *walked_alike(graph *g, const node *view, const walk *how, node *input) {
  strided from, to;
  strided_of(g, input, &from);
  to = from;
  to.rank = view->rank;
  to.offset =
      term_sum(g, from.offset, term_product(g, how->component, from.strides[from.rank - 1]));
  for (int d = 0; d < view->rank; d++) {
    to.dims[d] = view->dims[d];
    to.strides[d] = how->axes[d] < 0 ? g->zero : from.strides[how->axes[d]];
  }
  return strided_finish(g, &to);
}

/* A row that many others repeat is worth making contiguous. */
static node *with_plain_rows(const recomputer *r, node *view) {
  const node *step = view->strides[view->rank - 1];
  bool repeats = false;
  for (int d = 0; d < view->rank; d++) repeats |= view->strides[d] == r->g->zero;
  if (!repeats || step == r->g->zero || step == r->g->one) return view;
  return index_arithmetic(r->g, r->op, OP_CONVERT, &view);
}

/* The view's elements, computed in its own order. Recursion is bounded by lazy_depth. */
static node *recomputed(recomputer *r, node *view) {
  graph *g = r->g;
  node *base = array_base(view), *made = map_get_pointer(&r->made, view), *inputs[3];
  if (made) return made;
  if (view == base || view->is_spread || !view->rank || g->budget <= 0) return view;
  walk how;
  if (!base->lazy_depth || !find_walk(g, view, &how)) return with_plain_rows(r, view);
  g->budget -= 1 + (int64_t)base->input_count;
  for (size_t i = 0; i < base->input_count; i++)
    inputs[i] = recomputed(r, walked_alike(g, view, &how, base->inputs[i]));
  made = array_elementwise(g, &(node){.type = base->type,
                                      .code = base->code,
                                      .op = base->op,
                                      .inputs = inputs,
                                      .input_count = base->input_count});
  return *map_pointer_slot(&r->made, view) = made;
}

static node *component_of(recomputer *r, node *array, int64_t place) {
  strided view;
  strided_of(r->g, array, &view);
  node *step = view.strides[--view.rank];
  view.offset = term_sum(r->g, view.offset, term_product(r->g, term_constant(r->g, place), step));
  return recomputed(r, strided_finish(r->g, &view));
}

/* How many components the array has, or 0 if it is not of that kind. */
static int64_t component_count(const graph *g, node *array, int64_t most) {
  double elements = 1;
  for (int d = 0; d < array->rank; d++) elements *= (double)array->dims[d]->bound;
  if (array->rank < 3 || elements < LEAST_ELEMENTS || !array_base(array)->lazy_depth ||
      g->budget <= 0)
    return 0;
  const node *count = array->dims[array->rank - 1];
  return term_is_constant(count) && count->number <= most ? count->number : 0;
}

node *combined_components(graph *g, const node *pattern, node *array) {
  recomputer r = {g, pattern->op, {.memory = scratch()}};
  node *total = NULL;
  for (int64_t k = 0, count = component_count(g, array, MOST_SUMMED); k < count; k++) {
    node *next = component_of(&r, array, k);
    total = total ? index_arithmetic(g, r.op, pattern->code, (node *[]){total, next}) : next;
  }
  return total;
}

node *reduce_each_component(graph *g, node *pattern, node *array, node *initial, uint32_t reduced) {
  int64_t count = component_count(g, array, MOST_KEPT), order[MAX_RANK];
  int last = array->rank - 1, axis = __builtin_ctz(reduced);
  if (!count || reduced != 1u << axis || axis == last || array->dims[axis]->bound < LEAST_ROW ||
      array->dims[axis]->bound > MAX_ROW_LENGTH)
    return NULL;
  node *dims[MAX_RANK], **parts = NEW_ARRAY(scratch(), node *, (size_t)count);
  for (int d = 0; d < last - 1; d++) dims[d] = array->dims[order[d] = d + (d >= axis)];
  order[last - 1] = axis, order[last] = last;
  array = array_transpose(g, array, order);
  recomputer r = {g, pattern->op, {.memory = scratch()}};
  dims[last - 1] = g->one;
  for (int64_t k = 0; k < count; k++) {
    node *sums = reduce_run(g, pattern, component_of(&r, array, k), initial, last - 1, last);
    parts[k] = array_reshape(g, sums, dims, last);
  }
  dims[last - 1] = array->dims[last];
  return graph_add(g, &(node){.kind = NODE_CONCATENATE,
                              .type = array->type,
                              .op = pattern->op,
                              .number = last - 1,
                              .inputs = parts,
                              .input_count = (size_t)count,
                              .dims = dims,
                              .rank = last});
}
