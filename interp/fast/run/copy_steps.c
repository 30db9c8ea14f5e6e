/* The steps that move elements. */
#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/steps.h"

#include <string.h>

enum { MAX_SERIAL_BYTES = 1 << 15, MIN_ROW_WITH_MARGINS = 64 };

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

void run_copy(workspace *w, const step *s) {
  const array_ref *to = s->out, *from = s->in;
  array_view source, target;
  array_view_of(w, from, &source);
  int64_t sizes[MAX_RANK];
  bool shares = s->kind != STEP_DETACH && !to->is_in_frame && !from->is_in_frame;
  for (int d = 0; d < source.rank; d++) {
    sizes[d] = w->terms[to->dims[d]];
    if (sizes[d] > source.dims[d])
      shares = false;
    else
      source.dims[d] = sizes[d];
  }
  int64_t count = terms_count(w, to->dims, source.rank);
  if (shares && count && view_is_dense(&source)) {
    array_share(w, to, from);
    return;
  }
  view_set_dense(&target, array_allocate_elements(w, to, count), source.type, sizes, source.rank);
  copy_fitted(w, &target, &source);
}

void run_share(workspace *w, const step *s) { array_share(w, s->out, s->in); }

static void allocate_view(workspace *w, const array_ref *n, array_view *view) {
  array_allocate(w, n);
  array_view_of(w, n, view);
}

static void narrow_to_part(array_view *view, int axis, int64_t start, int64_t length) {
  view->data = element_at(view->data, start * view->strides[axis], type_size(view->type));
  view->dims[axis] = length;
}

void run_concatenate(workspace *w, const step *s) {
  array_view to, from;
  array_allocate(w, s->out);
  for (int64_t i = 0, start = 0, length; i < s->in_count; i++, start += length) {
    length = w->terms[s->in[i].dims[s->axis]];
    if (s->in[i].slot == NOWHERE) continue;
    array_view_of(w, s->out, &to);
    array_view_of(w, &s->in[i], &from);
    narrow_to_part(&to, s->axis, start, length);
    copy_view(w, &to, &from);
  }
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

/* Fills only the margins of a large result, if the operand covers all between them. */
static void fill_padding(workspace *w, const step *s, const array_view *result) {
  const char *value = array_address(w, &s->in[1]);
  const pad_dimension *pads = s->op->padding.at;
  bool by_margins = view_element_count(result) * s->out->element_size > MAX_SERIAL_BYTES &&
                    result->dims[result->rank - 1] >= MIN_ROW_WITH_MARGINS;
  for (int d = 0; d < result->rank; d++)
    by_margins &= !pads[d].interior && pads[d].low >= 0 && pads[d].high >= 0;
  if (!by_margins) kernel_fill(&w->kernels, result, value);
  for (int side = 0; by_margins && side < 2 * result->rank; side++) {
    int d = side / 2;
    array_view margin;
    view_assign(&margin, result);
    narrow_to_part(&margin, d, side % 2 ? margin.dims[d] - pads[d].high : 0,
                   side % 2 ? pads[d].high : pads[d].low);
    kernel_fill(&w->kernels, &margin, value);
  }
}

void window_of_part(const workspace *w, const step *s, size_t part, array_view *window) {
  array_view_of(w, s->out, window);
  if (s->kind == STEP_BEGIN_CONCATENATE) {
    int64_t start = 0;
    for (size_t i = 0; i < part; i++) start += w->terms[s->in[i].dims[s->axis]];
    narrow_to_part(window, s->axis, start, w->terms[s->in[part].dims[s->axis]]);
    return;
  }
  for (int d = 0; d < window->rank; d++) {
    pad_dimension pad = s->op->padding.at[d];
    narrow_to_part(window, d, pad.low, w->terms[s->in->dims[d]]);
    if (window->dims[d] > 1) window->strides[d] *= pad.interior + 1;
  }
}

void run_pad(workspace *w, const step *s) {
  const array_ref *n = s->out;
  array_view to, from;
  allocate_view(w, n, &to);
  fill_padding(w, s, &to);
  if (s->in->slot == NOWHERE) return;
  array_view_of(w, s->in, &from);
  bool has_elements = view_element_count(&from) > 0;
  for (int d = 0; has_elements && d < n->rank; d++)
    has_elements = place_padded(&to, &from, d, s->op->padding.at[d]);
  if (has_elements) copy_view(w, &to, &from);
}

static char *copy_target(workspace *w, const array_ref *n, const array_ref *target) {
  char *result = array_allocate(w, n);
  if (n->is_in_frame && target->is_dense) {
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
  char *result = array_take_over(w, s);
  if (!result) result = copy_target(w, s->out, s->in);
  if (w->terms[s->terms[1]]) return NULL;
  return result + w->terms[s->terms[0]] * s->in[1].element_size;
}

void run_update(workspace *w, const step *s) {
  array_view to, from;
  char *window = begin_update(w, s);
  if (!window) return;
  array_view_of(w, s->out, &to);
  array_view_of(w, &s->in[1], &from);
  to.data = window;
  for (int d = 0; d < to.rank; d++) to.dims[d] = from.dims[d];
  copy_view(w, &to, &from);
}

void run_contiguous_update(workspace *w, const step *s) {
  char *window = begin_update(w, s);
  if (window) copy_bytes(window, array_address(w, &s->in[1]), s->count * s->in[1].element_size);
}
