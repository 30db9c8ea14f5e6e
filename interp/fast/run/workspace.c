#include "interp/fast/run/workspace.h"
#include "hlo/base/memory.h"

#include <string.h>

static size_t slots_offset(void) { return whole_lines(sizeof(workspace)); }
static size_t arguments_offset(const plan *p) {
  return slots_offset() + whole_lines(p->slot_count * sizeof(slot_memory));
}
static size_t terms_offset(const plan *p) {
  return arguments_offset(p) + whole_lines(p->slot_count * sizeof(hlo_literal *));
}
static size_t frame_offset(const plan *p) {
  return terms_offset(p) + whole_lines(p->term_count * sizeof(int64_t));
}

size_t workspace_size(const plan *p) { return frame_offset(p) + p->frame_size; }

workspace *workspace_new(const plan *p) {
  char *memory = memset(uncounted_allocate(workspace_size(p)), 0, frame_offset(p));
  workspace *w = (workspace *)memory;
  w->slots = (slot_memory *)(memory + slots_offset());
  w->arguments = (const hlo_literal **)(memory + arguments_offset(p));
  w->terms = (int64_t *)(memory + terms_offset(p));
  w->frame = memory + frame_offset(p);
  w->plan = p;
  w->kernels = (kernel_context){.isa = p->isa, .temporary = workspace_temporary, .owner = w};
  for (size_t i = 0; i < p->term_count; i++) w->terms[i] = p->terms[i].value;
  for (size_t i = 0; i < p->slot_count; i++) {
    const slot_info *slot = &p->slots[i];
    w->slots[i].data = slot->kind == SLOT_FRAME ? w->frame + slot->frame : (char *)slot->data;
    if (slot->kind == SLOT_FRAME && slot->data)
      memcpy(w->slots[i].data, slot->data, (size_t)slot->size);
  }
  return w;
}

void workspace_free(workspace *w) {
  if (w) pool_free(w->pool);
  uncounted_free(w);
}

void workspace_clear(workspace *w) {
  release_temporaries(w);
  for (size_t i = 0; i < w->plan->slot_count; i++) slot_release(&w->slots[i]);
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

void array_view_of(const workspace *w, const array_ref *array, array_view *view) {
  view->data = array_address(w, array);
  view->type = array->type;
  view->rank = array->rank;
  int64_t dense = 1;
  for (int d = array->rank - 1; d >= 0; d--) {
    view->dims[d] = w->terms[array->dims[d]];
    view->strides[d] = array->strides && view->dims[d] != 1 ? w->terms[array->strides[d]] : dense;
    dense *= view->dims[d];
  }
}

char *array_allocate_elements(workspace *w, const array_ref *array, int64_t count) {
  slot_memory *held = &w->slots[array->slot];
  if (array->is_in_frame) return held->data;
  slot_release(held);
  w->allocating = w->plan->slots[array->slot].origin;
  held->owner = block_take(w->pool, (size_t)count * array->element_size);
  w->allocating = NULL;
  return held->data = block_data(held->owner);
}

void array_share(workspace *w, const array_ref *to, const array_ref *from) {
  slot_memory shared = {array_address(w, from), w->slots[from->slot].owner};
  if (shared.owner) shared.owner->references++;
  slot_release(&w->slots[to->slot]);
  w->slots[to->slot] = shared;
}

char *array_take_over(workspace *w, const step *s) {
  block *owner = s->overwritten ? w->slots[s->overwritten->slot].owner : NULL;
  const array_ref *result = &s->out[s->out_count - 1];
  if (!owner || owner->references > 1 || result->is_in_frame) return NULL;
  slot_memory *taken = &w->slots[result->slot];
  slot_release(taken);
  *taken = (slot_memory){array_address(w, s->overwritten), owner};
  w->slots[s->overwritten->slot].owner = NULL;
  return taken->data;
}
