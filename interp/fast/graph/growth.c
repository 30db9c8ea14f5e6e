#include "interp/fast/graph/growth.h"

/* Smaller arrays are as quick to copy. Turning an array round can slow what reads it, so one whose
 * size never changes must be larger for that. */
enum { MIN_ELEMENTS = 4 * SMALL_ELEMENTS, MIN_TURNED_ELEMENTS = 1 << 14 };

/* Limits on the searches, which keep planning linear. */
enum { MAX_VISITS = 96, MAX_STEPS_BACK = 16, MAX_CHANGES = 256 };

/* A part this short is copied out, since sharing its array would stop that from being overwritten.
 */
enum { MAX_DETACHED_LENGTH = 16 };

static int growth_of_merge(const node *merge) { return (int)merge->number + NO_GROWTH; }

static bool is_donated_argument(const node *n) { return n->kind == NODE_OUTPUT && n->number; }
static bool is_growing_argument(const node *n) { return n->kind == NODE_OUTPUT && n->number > 1; }

static bool is_scatter(const node *n) {
  return n->kind == NODE_KERNEL && !kernel_is_pattern(n) && n->op->opcode == OP_SCATTER;
}

static bool may_be_most_of(const node *part, const node *whole) {
  return !term_is_constant(whole) ? part->bound > 1 : part->bound >= whole->number / 2;
}

typedef struct search {
  const node *state; /* If NULL, it becomes the first donated argument that is found. */
  int depth, visits;
  int extended, cut; /* Axes. The second may come from a mere tie. */
  bool needs_own_order, writes_rows;
} search;

static bool comes_from_state(search *s, const node *n);

static bool has_input_from_state(search *s, const node *n) {
  bool is_join = n->kind == NODE_CONCATENATE || n->kind == NODE_EXTEND;
  for (size_t i = n->kind == NODE_MERGE; i < n->input_count; i++) {
    const node *input = n->inputs[i];
    if ((!is_join || may_be_most_of(input->dims[n->number], n->dims[n->number])) &&
        comes_from_state(s, input))
      return true;
    if (n->kind == NODE_MERGE && n->inputs[0]->kind == NODE_LOOP) break;
  }
  return false;
}

static int changed_axis(const node *n) {
  if (n->kind == NODE_MERGE) return growth_of_merge(n);
  if (n->kind == NODE_CONCATENATE || n->kind == NODE_EXTEND) return (int)n->number;
  for (int d = 0; n->rank == n->inputs[0]->rank && d < n->rank; d++)
    if (n->dims[d] != n->inputs[0]->dims[d]) return d;
  return NO_GROWTH;
}

/* The change nearest to the state gives the axis. Recursion is bounded by MAX_VISITS. */
static bool comes_from_state(search *s, const node *n) {
  if (!s->state && is_donated_argument(n)) s->state = n;
  if (n == s->state) return true;
  if (++s->visits > MAX_VISITS || n->region->depth < s->depth) return false;
  bool joins = n->kind == NODE_MERGE || n->kind == NODE_CONCATENATE || n->kind == NODE_EXTEND;
  bool keeps = n->kind == NODE_VIEW || n->kind == NODE_COPY || n->kind == NODE_PAD ||
               n->kind == NODE_UPDATE || is_scatter(n);
  if (joins ? !has_input_from_state(s, n) : !keeps || !comes_from_state(s, n->inputs[0]))
    return false;
  s->needs_own_order |= is_scatter(n);
  s->writes_rows |=
      n->kind == NODE_UPDATE && n->rank && !may_be_most_of(n->inputs[1]->dims[0], n->dims[0]);
  int *axis = joins || n->kind == NODE_PAD ? &s->extended : &s->cut;
  if (*axis == NO_GROWTH) *axis = changed_axis(n);
  return true;
}

static double most_elements(const node *array) {
  double most = 1;
  for (int d = 0; d < array->rank; d++) most *= (double)array->dims[d]->bound;
  return most;
}

int growth_between(const node *state, node *next) {
  double most = most_elements(state);
  search s = {state, state->region->depth, .extended = NO_GROWTH, .cut = NO_GROWTH};
  if (most < MIN_ELEMENTS || !comes_from_state(&s, next)) return NO_GROWTH;
  int axis = s.extended == NO_GROWTH ? s.cut : s.extended;
  /* That may have been an axis of a transposed or reshaped view. */
  if (axis != NO_GROWTH && (axis >= state->rank || next->dims[axis] == state->dims[axis]))
    for (int d = state->rank; d-- > 0;)
      if (next->dims[d] != state->dims[d]) axis = d;
  if (axis <= 0) return axis;
  /* Rows that are written one by one seldom change their width. */
  if (s.extended == NO_GROWTH && s.writes_rows) return 0;
  if (axis >= state->rank || s.needs_own_order) return NO_GROWTH;
  return term_is_constant(state->dims[axis]) && most < MIN_TURNED_ELEMENTS ? NO_GROWTH : axis;
}

/* A caller who reads a turned array pays for a copy, so one of a fixed size is never turned. */
int growth_from_argument(node *result, const node **argument) {
  search s = {.extended = NO_GROWTH, .cut = NO_GROWTH};
  if (!comes_from_state(&s, result)) return NO_GROWTH;
  const node *state = *argument = s.state;
  int axis = s.extended;
  if (axis >= state->rank || state->rank != result->rank || most_elements(state) < MIN_ELEMENTS)
    return NO_GROWTH;
  /* It may have been extended as a transpose. */
  for (int d = 0; axis != NO_GROWTH && d < state->rank && result->dims[axis] == state->dims[axis];
       d++)
    if (result->dims[d] != state->dims[d]) axis = d;
  return axis > 0 && (s.needs_own_order || term_is_constant(state->dims[axis])) ? NO_GROWTH : axis;
}

static bool may_change_in_place(const node *n) {
  return n->kind == NODE_COPY || n->kind == NODE_UPDATE || is_scatter(n);
}

bool array_is_donated(node *array) {
  node *base = array_base(array);
  for (int i = 0; i < MAX_CHANGES && (may_change_in_place(base) || base->kind == NODE_EXTEND); i++)
    base = array_base(base->inputs[0]);
  return is_donated_argument(base);
}

node *array_apart_from_donated(graph *g, node *array) {
  bool is_part = most_elements(array) < most_elements(array_base(array)) / 2;
  return is_part && array_is_donated(array) ? array_detach(g, array) : array;
}

static bool may_grow(node *base) {
  for (int i = 0; i < MAX_STEPS_BACK; i++) {
    if (base->kind == NODE_EXTEND || (base->kind == NODE_MERGE && base->number) ||
        is_growing_argument(base))
      return true;
    if (base->kind == NODE_MERGE)
      base = array_base(base->inputs[1]);
    else if (may_change_in_place(base))
      base = array_base(base->inputs[0]);
    else
      break;
  }
  return false;
}

void list_as_stored(node **list, int axis) {
  for (int d = axis; d > 0; d--) {
    node *moved = list[d];
    list[d] = list[d - 1];
    list[d - 1] = moved;
  }
}

node *array_as_stored(graph *g, node *array, int axis) {
  int64_t order[MAX_RANK];
  for (int d = 0; d < array->rank; d++) order[d] = d == 0 ? axis : d - (d <= axis);
  return axis > 0 ? array_transpose(g, array, order) : array;
}

node *array_as_declared(graph *g, node *stored, int axis) {
  int64_t order[MAX_RANK];
  for (int d = 0; d < stored->rank; d++) order[d] = d == axis ? 0 : d + (d < axis);
  return axis > 0 ? array_transpose(g, stored, order) : stored;
}

/* 1 if the array is a window of one that grows along `axis`, -1 if it is also reversed there, or 0.
 */
static int direction_along(graph *g, node *array, int axis) {
  node *base = array_base(array);
  if ((!g->current->depth && !g->result_axes) || !may_grow(base)) return 0;
  if (base->rank != array->rank) return axis == 0 && array_is_dense(array);
  strided view, whole;
  strided_of(g, array, &view);
  strided_of(g, base, &whole);
  list_as_stored(view.strides, axis);
  for (int d = 1; d < view.rank; d++)
    if (view.strides[d] != whole.strides[d]) return 0;
  if (view.strides[0] == whole.strides[0]) return 1;
  return -(view.strides[0] == term_difference(g, g->zero, whole.strides[0]));
}

int growth_axis(graph *g, node *array) {
  for (int axis = 0; axis < array->rank; axis++)
    if (direction_along(g, array, axis)) return axis;
  return NO_GROWTH;
}

static node *extend(graph *g, const hlo_op *op, node **parts, size_t count, int axis, int direction,
                    node **dims) {
  node **inputs = NEW_ARRAY(scratch(), node *, count), *stored_dims[MAX_RANK];
  for (size_t i = 0; i < count; i++) {
    node *part = array_as_stored(g, array_in_memory(g, parts[i]), axis);
    inputs[direction > 0 ? i : count - 1 - i] =
        direction > 0 ? part : array_reverse(g, part, INTS(0));
  }
  int rank = parts[0]->rank;
  memcpy(stored_dims, dims, (size_t)rank * sizeof *dims);
  list_as_stored(stored_dims, axis);
  node *whole = graph_add(g, &(node){.kind = NODE_EXTEND,
                                     .type = parts[0]->type,
                                     .op = op,
                                     .inputs = inputs,
                                     .input_count = count,
                                     .dims = stored_dims,
                                     .rank = rank});
  return array_as_declared(g, direction > 0 ? whole : array_reverse(g, whole, INTS(0)), axis);
}

/* Whether `order` could list the array's dimensions, from `axis` on, as they lie in its base. */
static bool find_stored_order(graph *g, node *array, int axis, int64_t *order) {
  node *base = array_base(array);
  if (base == array || base->rank != array->rank || !may_grow(base)) return false;
  strided whole;
  strided_of(g, base, &whole);
  uint32_t listed = 1u << (order[0] = axis);
  for (int d = 1; d < array->rank; listed |= 1u << order[d++])
    for (order[d] = 0; set_has(listed, order[d]) || array->strides[order[d]] != whole.strides[d];)
      if (++order[d] == array->rank) return false;
  return true;
}

/* Joins the parts in the order of one of them, whose other axes have been exchanged. */
static node *grow_transposed(graph *g, const hlo_op *op, node **parts, size_t count, size_t grown,
                             int axis, node **dims) {
  int64_t order[MAX_RANK], inverse[MAX_RANK] = {0};
  if (!find_stored_order(g, parts[grown], axis, order)) return NULL;
  int direction = direction_along(g, array_transpose(g, parts[grown], order), 0);
  if (!direction) return NULL;
  node **turned = NEW_ARRAY(scratch(), node *, count), *turned_dims[MAX_RANK];
  for (size_t i = 0; i < count; i++) turned[i] = array_transpose(g, parts[i], order);
  for (int d = 0; d < parts[0]->rank; d++) turned_dims[d] = dims[order[d]], inverse[order[d]] = d;
  return array_transpose(g, extend(g, op, turned, count, 0, direction, turned_dims), inverse);
}

node *grow_by_parts(graph *g, const hlo_op *op, node **parts, size_t count, int axis, node **dims) {
  for (size_t i = 0; i < count; i++) {
    if (!may_be_most_of(parts[i]->dims[axis], dims[axis])) continue;
    int direction = direction_along(g, parts[i], axis);
    node *grown = direction ? extend(g, op, parts, count, axis, direction, dims)
                            : grow_transposed(g, op, parts, count, i, axis, dims);
    if (grown) return grown;
  }
  return NULL;
}

static node *filler(graph *g, node *value, const node *like, int axis, node *length) {
  node *dims[MAX_RANK];
  for (int d = 0; d < like->rank; d++) dims[d] = d == axis ? length : like->dims[d];
  return array_broadcast(g, value, dims, like->rank, NULL);
}

node *grow_by_padding(graph *g, const hlo_op *op, node *array, node *value, node **dims) {
  int axis = growth_axis(g, array);
  if (axis == NO_GROWTH) return NULL;
  for (int d = 0; d < array->rank; d++) {
    pad_dimension pad = op->padding.at[d];
    if (pad.interior || pad.low < 0 || pad.high < 0 || (d != axis && (pad.low || pad.high)))
      return NULL;
  }
  node *parts[] = {filler(g, value, array, axis, term_constant(g, op->padding.at[axis].low)), array,
                   filler(g, value, array, axis, term_constant(g, op->padding.at[axis].high))};
  return grow_by_parts(g, op, parts, COUNT_OF(parts), axis, dims);
}

node *grow_to_sizes(graph *g, node *array, node **dims) {
  int axis = growth_axis(g, array);
  if (axis == NO_GROWTH) return NULL;
  if (dims[axis]->bound <= MAX_DETACHED_LENGTH && dims[axis]->bound < array->dims[axis]->bound / 8)
    return array_detach_at(g, array, dims);
  node *kept[MAX_RANK];
  for (int d = 0; d < array->rank; d++) {
    if (d != axis && array->dims[d] != dims[d]) return NULL;
    kept[d] = dims[d];
  }
  kept[axis] = term_function(g, SIZE_MINIMUM, (node *[4]){dims[axis], array->dims[axis]},
                             lesser(dims[axis]->bound, array->dims[axis]->bound));
  node *zero = array_scalar(g, array->type, (scalar){.c = 0});
  node *parts[] = {array_cut(g, array, kept),
                   filler(g, zero, array, axis, term_difference(g, dims[axis], kept[axis]))};
  return extend(g, array->op ? array->op : array_base(array)->op, parts, COUNT_OF(parts), axis,
                direction_along(g, array, axis), dims);
}
