/* The steps that move elements. */
#include "interp/fast/run/program.h"

#include <string.h>

enum { MAX_SERIAL_BYTES = 1 << 15 };

static void copy_view(workspace *w, array_view *to, array_view *from) {
  int64_t count = view_element_count(to);
  if (!count) return;
  if (count * (int64_t)type_size(to->type) > MAX_SERIAL_BYTES) {
    kernel_copy(&w->kernels, to, from);
  } else if (view_is_dense(to)) {
    view_simplify(from);
    view_read(from, 0, count, to->data);
  } else if (view_is_dense(from)) {
    view_simplify(to);
    view_write(to, 0, count, from->data);
  } else {
    kernel_copy(&w->kernels, to, from);
  }
}

void copy_fitted(workspace *w, array_view *to, array_view *from) {
  bool grows = false;
  for (int d = 0; d < to->rank; d++) grows |= to->dims[d] > from->dims[d];
  if (grows) kernel_fill(&w->kernels, to, NULL);
  for (int d = 0; d < to->rank; d++)
    to->dims[d] = from->dims[d] = to->dims[d] < from->dims[d] ? to->dims[d] : from->dims[d];
  copy_view(w, to, from);
}

/* Makes `to` the array `from` at the sizes `dims`. */
static void assign(workspace *w, const node *to, node *from, node *const *dims) {
  array_view source, target;
  array_view_of(w, from, &source);
  int64_t sizes[MAX_RANK];
  bool shares = to->kind != NODE_DETACH && !to->is_in_frame && !array_base(from)->is_in_frame;
  for (int d = 0; d < source.rank; d++) {
    sizes[d] = term_value(w, dims[d]);
    if (sizes[d] > source.dims[d])
      shares = false;
    else
      source.dims[d] = sizes[d];
  }
  int64_t count = terms_count(w, dims, source.rank);
  if (shares && count && view_is_dense(&source)) {
    array_share(w, to, from);
    return;
  }
  view_set_dense(&target, array_allocate_elements(w, to, count), source.type, sizes, source.rank);
  copy_fitted(w, &target, &source);
}

static void run_copy(workspace *w, const step *s) {
  assign(w, s->node, s->node->inputs[0], s->node->dims);
}

static void run_move(workspace *w, const step *s) {
  node *from = (node *)s->detail;
  assign(w, s->node, from, from->dims);
}

static void run_share(workspace *w, const step *s) { array_share(w, s->node, s->detail); }

static void run_move_term(workspace *w, const step *s) {
  w->terms[s->node->slot] = term_value(w, s->detail);
}

static void copy_bytes(char *to, const char *from, int64_t size) {
  if (size == 4)
    memcpy(to, from, 4);
  else if (size == 8)
    memcpy(to, from, 8);
  else
    memcpy(to, from, (size_t)size);
}

static void run_small_copy(workspace *w, const step *s) {
  copy_bytes(w->frame + s->frame_out, place_address(w, s->in[0]), s->count);
}

/* The detail is each element's offset in bytes. */
static void run_small_gather(workspace *w, const step *s) {
  const int64_t *offsets = s->detail;
  const char *from = place_address(w, s->in[0]);
  char *to = w->frame + s->frame_out;
  int64_t size = s->in[0].element_size, count = s->count;
  if (size == 4)
    for (int64_t i = 0; i < count; i++) memcpy(to + 4 * i, from + offsets[i], 4);
  else if (size == 8)
    for (int64_t i = 0; i < count; i++) memcpy(to + 8 * i, from + offsets[i], 8);
  else
    for (int64_t i = 0; i < count; i++) memcpy(to + size * i, from + offsets[i], (size_t)size);
}

/* Returns whether the step's node is in the frame, and a fixed selection of `from`. */
static bool prepare_small_copy(graph *g, step *s, const node *from) {
  array_view view;
  if (!find_in_frame(s->node, &s->frame_out) ||
      !terms_equal(s->node->dims, from->dims, from->rank) || !array_static_view(from, &view))
    return false;
  int64_t count = view_element_count(&view), size = (int64_t)type_size(view.type);
  s->in[0] = place_of(g, from);
  if (!count || view_is_dense(&view)) {
    s->run = run_small_copy;
    s->count = count * size;
    return true;
  }
  int64_t *offsets = NEW_ARRAY(g->memory, int64_t, (size_t)count);
  for (int64_t i = 0; i < count; i++) offsets[i] = view_offset(&view, i) * size;
  s->run = run_small_gather;
  s->detail = offsets;
  s->count = count;
  return true;
}

void prepare_move(graph *g, step *s, node *from) {
  s->kind = "move";
  s->detail = from;
  if (node_is_term(from))
    s->run = run_move_term;
  else if (from->kind != NODE_VIEW && !from->is_in_frame && !s->node->is_in_frame)
    s->run = run_share;
  else if (!prepare_small_copy(g, s, from))
    s->run = run_move;
}

static void allocate_view(workspace *w, const node *n, array_view *view) {
  array_allocate(w, n);
  array_view_of(w, n, view);
}

static void run_concatenate(workspace *w, const step *s) {
  const node *n = s->node;
  array_view to, from;
  array_allocate(w, n);
  for (size_t i = 0, start = 0; i < n->input_count; i++) {
    array_view_of(w, n, &to);
    array_view_of(w, n->inputs[i], &from);
    to.data = (char *)to.data + start * (size_t)to.strides[n->number] * type_size(n->type);
    to.dims[n->number] = from.dims[n->number];
    start += (size_t)from.dims[n->number];
    copy_view(w, &to, &from);
  }
}

/* A concatenation in the frame of parts that each lie there whole. */
typedef struct frame_part {
  uint32_t offset, size;
} frame_part;

static void run_small_concatenate(workspace *w, const step *s) {
  const frame_part *parts = s->detail;
  char *to = w->frame + s->frame_out;
  for (int64_t i = 0; i < s->count; to += parts[i++].size)
    copy_bytes(to, w->frame + parts[i].offset, parts[i].size);
}

static void prepare_concatenate(graph *g, step *s) {
  const node *n = s->node;
  s->kind = "concatenate";
  s->run = run_concatenate;
  if (!find_in_frame(n, &s->frame_out) || terms_static_count(n->dims, (int)n->number) != 1) return;
  frame_part *parts = NEW_ARRAY(g->memory, frame_part, n->input_count);
  for (size_t i = 0; i < n->input_count; i++) {
    const node *part = n->inputs[i];
    if (!array_is_dense(part) || !find_in_frame(part, &parts[i].offset)) return;
    parts[i].size =
        (uint32_t)((size_t)terms_static_count(part->dims, part->rank) * type_size(n->type));
  }
  s->run = run_small_concatenate;
  s->detail = parts;
  s->count = (int64_t)n->input_count;
}

/* Narrows both views along `d` to the elements that the padding keeps. False if there are none. */
static bool place_padded(array_view *to, array_view *from, int d, pad_dimension pad) {
  int64_t gap = from->dims[d] > 1 ? pad.interior + 1 : 1, room = to->dims[d] - pad.low;
  int64_t first = pad.low < 0 ? (gap - 1 - pad.low) / gap : 0;
  int64_t end = room > 0 ? (room - 1) / gap + 1 : 0;
  if (end > from->dims[d]) end = from->dims[d];
  if (first >= end) return false;
  int64_t size = (int64_t)type_size(to->type);
  from->data = (char *)from->data + first * from->strides[d] * size;
  to->data = (char *)to->data + (pad.low + first * gap) * to->strides[d] * size;
  if (end - first > 1) to->strides[d] *= gap;
  to->dims[d] = from->dims[d] = end - first;
  return true;
}

static void run_pad(workspace *w, const step *s) {
  const node *n = s->node;
  array_view to, from;
  allocate_view(w, n, &to);
  array_view_of(w, n->inputs[0], &from);
  kernel_fill(&w->kernels, &to, array_address(w, n->inputs[1]));
  bool has_elements = view_element_count(&from) > 0;
  for (int d = 0; has_elements && d < n->rank; d++)
    has_elements = place_padded(&to, &from, d, n->op->padding.at[d]);
  if (has_elements) copy_view(w, &to, &from);
}

static char *copy_target(workspace *w, const node *n) {
  char *result = array_allocate(w, n);
  const node *target = n->inputs[0];
  if (n->is_in_frame && array_is_dense(target)) {
    size_t count = (size_t)terms_count(w, n->dims, n->rank);
    return memcpy(result, array_address(w, target), count * type_size(n->type));
  }
  array_view to, from;
  array_view_of(w, n, &to);
  array_view_of(w, target, &from);
  copy_view(w, &to, &from);
  return result;
}

/* Makes the result the array that is updated. Returns the window's start, or NULL if cancelled. */
static char *begin_update(workspace *w, const step *s) {
  const node *n = s->node;
  char *result = array_take_over(w, s, n);
  if (!result) result = copy_target(w, n);
  if (term_value(w, n->inputs[3])) return NULL;
  return result + term_value(w, n->inputs[2]) * s->in[1].element_size;
}

static void run_update(workspace *w, const step *s) {
  array_view to, from;
  char *window = begin_update(w, s);
  if (!window) return;
  array_view_of(w, s->node, &to);
  array_view_of(w, s->node->inputs[1], &from);
  to.data = window;
  for (int d = 0; d < to.rank; d++) to.dims[d] = from.dims[d];
  copy_view(w, &to, &from);
}

static void run_contiguous_update(workspace *w, const step *s) {
  char *window = begin_update(w, s);
  if (window) copy_bytes(window, place_address(w, s->in[1]), s->count);
}

static void prepare_update(graph *g, step *s) {
  node *target = s->node->inputs[0], *update = s->node->inputs[1];
  if (array_is_dense(target) && array_base(target) != array_base(update)) s->overwritten = target;
  s->in[1] = place_of(g, update);
  s->count = terms_static_count(update->dims, update->rank) * s->in[1].element_size;
  int first = 0;
  while (first < update->rank && update->dims[first++] == g->one) continue;
  bool is_contiguous =
      array_is_dense(update) &&
      terms_equal(update->dims + first, target->dims + first, update->rank - first);
  s->kind = "update";
  s->run = is_contiguous && s->count > 0 && s->count <= MAX_SERIAL_BYTES ? run_contiguous_update
                                                                         : run_update;
}

void prepare_copy(graph *g, step *s) {
  switch (s->node->kind) {
  case NODE_CONCATENATE: prepare_concatenate(g, s); break;
  case NODE_PAD: s->kind = "pad", s->run = run_pad; break;
  case NODE_UPDATE: prepare_update(g, s); break;
  default:
    s->kind = "copy";
    if (!prepare_small_copy(g, s, s->node->inputs[0])) s->run = run_copy;
  }
}
