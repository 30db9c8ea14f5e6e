#include "hlo/base/memory.h"
#include "interp/fast/run/program.h"

#include <string.h>

static size_t cells_offset(void) { return whole_lines(sizeof(workspace)); }
static size_t terms_offset(const program *p) {
  return cells_offset() + whole_lines(p->cell_count * sizeof(cell));
}
static size_t frame_offset(const program *p) {
  return terms_offset(p) + whole_lines(p->term_count * sizeof(int64_t));
}

size_t workspace_size(const program *p) { return frame_offset(p) + p->frame_size; }

workspace *workspace_new(const program *p) {
  char *memory = memset(uncounted_allocate(workspace_size(p)), 0, frame_offset(p));
  workspace *w = (workspace *)memory;
  w->cells = (cell *)(memory + cells_offset());
  w->terms = (int64_t *)(memory + terms_offset(p));
  w->frame = memory + frame_offset(p);
  w->kernels = (kernel_context){.isa = p->graph.isa, .temporary = workspace_temporary, .owner = w};
  for (size_t i = 0; i < p->graph.used.count; i++) {
    const node *n = p->graph.used.at[i];
    if (n->kind == TERM_CONSTANT) w->terms[n->slot] = n->number;
    if (n->is_in_frame) w->cells[n->slot].data = w->frame + n->frame_offset;
    if (n->kind != NODE_CONSTANT) continue;
    size_t size = (size_t)terms_static_count(n->dims, n->rank) * type_size(n->type);
    if (!n->is_in_frame)
      w->cells[n->slot].data = (char *)n->data;
    else if (size)
      memcpy(w->frame + n->frame_offset, n->data, size);
  }
  return w;
}

void workspace_free(workspace *w) {
  if (w) pool_free(w->pool);
  uncounted_free(w);
}

void workspace_clear(workspace *w, const program *p) {
  release_temporaries(w);
  for (size_t i = 0; i < p->cell_count; i++) cell_release(&w->cells[i]);
}

void *workspace_temporary(void *owner, size_t size) {
  workspace *w = owner;
  block *taken = block_take(w->pool, size);
  taken->next = w->temporaries;
  w->temporaries = taken;
  return block_data(taken);
}

void release_temporaries(workspace *w) {
  while (w->temporaries) {
    block *taken = w->temporaries;
    w->temporaries = taken->next;
    block_release(taken);
  }
}

place place_of(const graph *g, const node *array) {
  const node *offset = array->kind == NODE_VIEW ? array->inputs[1] : g->zero;
  return (place){array->slot, offset->slot, (uint32_t)type_size(array->type)};
}

bool find_in_frame(const node *array, uint32_t *offset) {
  const node *base = array->kind == NODE_VIEW ? array->inputs[0] : array;
  if (!base->is_in_frame || (base != array && !term_is_constant(array->inputs[1]))) return false;
  size_t skipped = base == array ? 0 : (size_t)array->inputs[1]->number * type_size(array->type);
  *offset = (uint32_t)(base->frame_offset + skipped);
  return *offset == base->frame_offset + skipped;
}

char *array_address(const workspace *w, const node *array) {
  char *data = w->cells[array->slot].data;
  if (array->kind != NODE_VIEW) return data;
  /* The offset of a view that has no elements may be anything. */
  uintptr_t bytes = (uintptr_t)term_value(w, array->inputs[1]) * type_size(array->type);
  return (char *)((uintptr_t)data + bytes); /* NOLINT(performance-no-int-to-ptr) */
}

int64_t terms_count(const workspace *w, node *const *terms, int count) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) product *= term_value(w, terms[i]);
  return product;
}

void array_view_of(const workspace *w, const node *array, array_view *view) {
  view->data = array_address(w, array);
  view->type = array->type;
  view->rank = array->rank;
  int64_t dense = 1;
  for (int d = array->rank - 1; d >= 0; d--) {
    view->dims[d] = term_value(w, array->dims[d]);
    view->strides[d] =
        array->strides && view->dims[d] != 1 ? term_value(w, array->strides[d]) : dense;
    dense *= view->dims[d];
  }
}

char *array_allocate_elements(workspace *w, const node *array, int64_t count) {
  cell *held = &w->cells[array->slot];
  if (array->is_in_frame) return held->data;
  cell_release(held);
  w->allocating = array->op;
  held->owner = block_take(w->pool, (size_t)count * type_size(array->type));
  w->allocating = NULL;
  return held->data = block_data(held->owner);
}

void array_share(workspace *w, const node *to, const node *from) {
  cell shared = {array_address(w, from), w->cells[from->slot].owner};
  if (shared.owner) shared.owner->references++;
  cell_release(&w->cells[to->slot]);
  w->cells[to->slot] = shared;
}

char *array_take_over(workspace *w, const step *s, const node *result) {
  block *owner = s->overwritten ? w->cells[s->overwritten->slot].owner : NULL;
  if (!owner || owner->references > 1 || result->is_in_frame) return NULL;
  cell *taken = &w->cells[result->slot];
  cell_release(taken);
  *taken = (cell){array_address(w, s->overwritten), owner};
  w->cells[s->overwritten->slot].owner = NULL;
  return taken->data;
}
