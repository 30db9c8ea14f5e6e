/* Where each value is while a plan runs. */
#include "interp/fast/plan/planner.h"

/* Small arrays have fixed places in the frame. Past its limit, only scalars do. */
enum { MAX_FRAME_SIZE = 1 << 20, FRAME_ALIGNMENT = 16 };

static slot_info slot_for(plan *made, const node *n) {
  int64_t count = terms_static_count(n->dims, n->rank);
  bool is_constant = n->kind == NODE_CONSTANT;
  slot_info slot = {.kind = is_constant ? SLOT_CONSTANT : SLOT_POOLED,
                    .frame = NOWHERE,
                    .size = count < 0 ? -1 : (int64_t)((uint64_t)count * type_size(n->type)),
                    .data = is_constant ? n->data : NULL,
                    .origin = n->op};
  if (n->kind == NODE_IOTA) return (slot_info){SLOT_IOTA, NOWHERE, .size = -1};
  if (n->kind == NODE_PACK || count < 0 ||
      count > (made->frame_size < MAX_FRAME_SIZE ? SMALL_ELEMENTS : 1))
    return slot;
  slot.kind = SLOT_FRAME;
  slot.frame = (uint32_t)made->frame_size;
  made->frame_size += (size_t)round_up(slot.size, FRAME_ALIGNMENT);
  return slot;
}

static size_t terms_set_by(const node *n) {
  if (n->kind != NODE_ARGUMENTS && n->kind != NODE_REFERENCE)
    return node_is_term(n) && n->kind != TERM_OUTPUT;
  size_t count = 0;
  for (size_t i = 0; i < n->output_count; i++) count += (size_t)n->outputs[i]->rank;
  return count;
}

static bool needs_slot(const planner *p, const node *n) {
  membership in = p->fused[n->id];
  return n->type != HLO_NO_TYPE && n->kind != NODE_VIEW &&
         (!in.group || in.is_stored || n == in.group->producer);
}

void place(planner *p) {
  node_vector used = p->g->used;
  plan *made = p->made;
  uint32_t *places = arena_allocate_uninitialized(scratch(), p->g->node_count + 1, sizeof *places);
  memset(places, 0xff, (p->g->node_count + 1) * sizeof *places);
  for (size_t i = 0; i < used.count; i++) {
    const node *n = used.at[i];
    if (needs_slot(p, n)) places[n->id] = (uint32_t)made->slot_count++;
    if (n->type != HLO_NO_TYPE) continue;
    places[n->id] = (uint32_t)made->term_count;
    made->term_count += terms_set_by(n);
  }
  slot_info *slots = NEW_ARRAY(p->memory, slot_info, made->slot_count);
  term_info *terms = NEW_ARRAY(p->memory, term_info, made->term_count);
  if (made->term_count >= NOWHERE || made->slot_count >= NOWHERE / (2 * FRAME_ALIGNMENT))
    fail(HLO_LIMIT, "the module is too large for the fast engine");
  for (size_t i = 0; i < used.count; i++) {
    const node *n = used.at[i];
    if (needs_slot(p, n)) slots[places[n->id]] = slot_for(made, n);
    if (n->kind == TERM_CONSTANT) terms[places[n->id]] = (term_info){true, n->number};
    if (n->kind == NODE_VIEW) places[n->id] = places[n->inputs[0]->id];
    if (n->kind == TERM_OUTPUT) places[n->id] = places[n->inputs[0]->id] + (uint32_t)n->number;
  }
  made->slots = slots;
  made->terms = terms;
  p->places = places;
  for (size_t i = 0; i < used.count; i++) {
    const node *n = used.at[i];
    if (!needs_slot(p, n) || slots[places[n->id]].size >= 0) continue;
    slot_info *slot = &slots[places[n->id]];
    slot->dims = term_refs_of(p, n->dims, slot->rank = (uint8_t)n->rank);
    slot->element_size = (uint8_t)type_size(n->type);
  }
  p->shapes = NEW_ARRAY(scratch(), const term_ref *, p->g->node_count + 1);
}

const term_ref *term_refs_of(planner *p, node *const *terms, size_t count) {
  static const term_ref none[1];
  if (!count) return none;
  term_ref *refs = arena_allocate_uninitialized(p->memory, count, sizeof *refs);
  for (size_t i = 0; i < count; i++) refs[i] = p->places[terms[i]->id];
  return refs;
}

array_ref ref_of(planner *p, const node *array) {
  const node *offset = array->kind == NODE_VIEW ? array->inputs[1] : p->g->zero;
  const term_ref **shape = &p->shapes[array->id];
  if (!*shape) *shape = term_refs_of(p, array->dims, array->edge_count - array->input_count);
  array_ref ref = {.slot = p->places[array->id],
                   .offset = p->places[offset->id],
                   .frame = NOWHERE,
                   .type = array->type,
                   .element_size = (uint8_t)type_size(array->type),
                   .rank = (uint8_t)array->rank,
                   .is_dense = array_is_dense(array),
                   .is_splat = array_is_splat(array),
                   .dims = *shape,
                   .strides = array->strides && array->rank ? *shape + array->rank : NULL};
  const slot_info *slot = ref.slot == NOWHERE ? NULL : &p->made->slots[ref.slot];
  ref.is_in_frame = slot && slot->kind == SLOT_FRAME;
  if (ref.is_in_frame && term_is_constant(offset) && (uint64_t)offset->number <= SMALL_ELEMENTS)
    ref.frame = slot->frame + (uint32_t)offset->number * ref.element_size;
  return ref;
}
