#include "interp/fast/run/pieces.h"

#include "interp/fast/kernels/strides.h"

/* An input, and where it begins in the result. */
typedef struct piece {
  array_view view;
  int64_t corner[MAX_RANK];
} piece;

struct piece_list {
  int rank; /* At least 1. */
  int64_t dims[MAX_RANK];
  size_t size, count;
  const void *padding; /* Or NULL. */
  piece at[];
};

/* Whether every piece spans dimension d, and steps evenly across it and the one before. */
static bool can_merge(const piece_list *list, int d) {
  for (const piece *p = list->at; p < list->at + list->count; p++) {
    const array_view *view = &p->view;
    if (view->dims[d] != list->dims[d]) return false;
    if (view->dims[d] > 1 && view->dims[d - 1] > 1 &&
        view->strides[d - 1] != view->dims[d] * view->strides[d])
      return false;
  }
  return true;
}

static void drop_entry(int64_t *values, int d, int rank) {
  for (; d + 1 < rank; d++) values[d] = values[d + 1];
}

static void merge_dimension(piece_list *list, int d) {
  int64_t size = list->dims[d];
  for (piece *p = list->at; p < list->at + list->count; p++) {
    if (size > 1) p->view.strides[d - 1] = p->view.strides[d];
    p->view.dims[d - 1] *= size;
    p->corner[d - 1] *= size;
    drop_entry(p->view.dims, d, list->rank);
    drop_entry(p->view.strides, d, list->rank);
    drop_entry(p->corner, d, list->rank);
  }
  list->dims[d - 1] *= size;
  drop_entry(list->dims, d, list->rank--);
}

const piece_list *pieces_of(workspace *w, const step *s) {
  bool is_pad = s->kind == STEP_PAD;
  size_t inputs = is_pad ? 1 : s->in_count;
  piece_list *list = workspace_temporary(w, sizeof *list + inputs * sizeof(piece));
  list->rank = s->out->rank;
  list->size = s->out->element_size;
  list->count = 0;
  list->padding = is_pad ? array_address(w, &s->in[1]) : NULL;
  for (int d = 0; d < list->rank; d++) list->dims[d] = w->terms[s->out->dims[d]];
  int64_t start = 0;
  for (size_t i = 0; i < inputs; i++) {
    piece *p = &list->at[list->count];
    array_view_of(w, &s->in[i], &p->view);
    for (int d = 0; d < list->rank; d++) p->corner[d] = is_pad ? s->op->padding.at[d].low : 0;
    if (!is_pad) p->corner[s->axis] = start, start += p->view.dims[s->axis];
    list->count += view_element_count(&p->view) > 0;
  }
  for (int d = list->rank - 1; d > 0; d--)
    if (can_merge(list, d)) merge_dimension(list, d);
  return list;
}

/* A part of the result's last two dimensions. */
typedef struct patch {
  int64_t corner[MAX_RANK], rows, columns;
} patch;

/* The largest patch that begins a range of elements. */
static void find_patch(const piece_list *list, int64_t first, int64_t count, patch *found) {
  int last = list->rank - 1;
  for (int d = last; d > 0; first /= list->dims[d--]) found->corner[d] = first % list->dims[d];
  found->corner[0] = first;
  found->columns = lesser(count, list->dims[last] - found->corner[last]);
  found->rows = 1;
  if (last && found->columns == list->dims[last])
    found->rows = lesser(count / found->columns, list->dims[last - 1] - found->corner[last - 1]);
}

/* What a piece holds of a patch. */
typedef struct overlap {
  matrix_view from;
  int64_t skipped, rows, columns;
} overlap;

static bool find_overlap(const piece_list *list, const piece *p, const patch *wanted,
                         overlap *found) {
  int last = list->rank - 1;
  int64_t offset = 0;
  *found = (overlap){.rows = 1};
  for (int d = 0; d <= last; d++) {
    int64_t length = d == last ? wanted->columns : d == last - 1 ? wanted->rows : 1;
    int64_t start = wanted->corner[d] - p->corner[d], begin = greater(start, 0);
    length = lesser(start + length, p->view.dims[d]) - begin;
    if (length <= 0) return false;
    offset += begin * p->view.strides[d];
    found->skipped = found->skipped * wanted->columns + begin - start;
    *(d == last ? &found->columns : &found->rows) = length;
  }
  found->from = (matrix_view){element_at(p->view.data, offset, list->size),
                              last ? p->view.strides[last - 1] : 0, p->view.strides[last]};
  return true;
}

const void *pieces_tile(const piece_list *list, int64_t first, int64_t count, char *out,
                        bool may_point) {
  if (list->padding) tile_fill(out, list->padding, list->size, count);
  patch next;
  overlap held;
  for (int64_t done = 0; done < count; done += next.rows * next.columns) {
    find_patch(list, first + done, count - done, &next);
    for (const piece *p = list->at; p < list->at + list->count; p++) {
      if (!find_overlap(list, p, &next, &held)) continue;
      if (may_point && held.columns == count && held.from.column_stride == 1) return held.from.data;
      matrix_view to = {element_at(out, done + held.skipped, list->size), next.columns, 1};
      copy_matrix(list->size, to, held.from, held.rows, held.columns);
    }
  }
  return out;
}
