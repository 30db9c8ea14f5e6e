#include "interp/fast/codegen/passage.h"

#include "interp/fast/run/steps.h"

enum { STACK_STATE = 8192 };

static int64_t slot_bytes(const workspace *w, uint32_t slot) {
  const slot_info *info = &w->plan->slots[slot];
  return info->size >= 0 ? info->size : terms_count(w, info->dims, info->rank) * info->element_size;
}

static slot_memory copied(workspace *w, uint32_t slot, const void *from) {
  size_t size = (size_t)slot_bytes(w, slot);
  w->allocating = w->plan->slots[slot].origin;
  block *owner = block_take(w->pool, size);
  w->allocating = NULL;
  return (slot_memory){size ? memcpy(block_data(owner), from, size) : block_data(owner), owner};
}

static void replace(workspace *w, uint32_t slot, slot_memory memory) {
  slot_release(&w->slots[slot]);
  w->slots[slot] = memory;
}

static int64_t bound_value(workspace *w, argument_source source) {
  if (source.kind == BIND_FRAME) return (int64_t)(intptr_t)w->frame;
  if (source.kind == BIND_TERMS) return (int64_t)(intptr_t)w->terms;
  if (source.kind == BIND_LAST) return slot_bytes(w, source.slot) / source.unit - 1;
  const slot_memory *held = &w->slots[source.slot];
  if (source.kind == BIND_OWN_SLOT && (!held->owner || held->owner->references > 1))
    replace(w, source.slot, copied(w, source.slot, held->data));
  return (int64_t)(intptr_t)held->data;
}

/* Slots may trade places, so all sources are read first. Only the copies can raise. */
static void leave_results(workspace *w, const passage *r, const char *locals, slot_memory *shared) {
  for (size_t i = 0; i < r->result_count; i++) {
    shared[i] = r->results[i].source == NOWHERE ? (slot_memory){0} : w->slots[r->results[i].source];
    if (shared[i].owner) shared[i].owner->references++;
  }
  for (size_t i = 0; i < r->result_count; i++) replace(w, r->results[i].slot, shared[i]);
  for (const slot_result *result = r->results; result < r->results + r->result_count; result++)
    if (result->local >= 0)
      replace(w, result->slot, copied(w, result->slot, locals + result->local));
}

bool passage_run(workspace *w, const passage *r) {
  _Alignas(STATE_ALIGNMENT) char on_stack[STACK_STATE];
  size_t size = r->code->state_size + r->result_count * sizeof(slot_memory);
  char *state = size <= sizeof on_stack ? on_stack : workspace_temporary(w, size);
  bool has_elements = true;
  for (size_t i = 0; i < r->argument_count; i++) {
    int64_t value = *machine_argument(state, 1 + (int64_t)i) = bound_value(w, r->arguments[i]);
    has_elements &= r->arguments[i].kind != BIND_LAST || value >= 0;
  }
  if (has_elements) {
    int outcome = machine_code_run(r->code, state, w->kernels.run);
    if (outcome) {
      run_sequence(w, &(sequence){r->checks[outcome - 1], 1});
      fail(HLO_RUN_FAILED, "a check failed in generated code only");
    }
    leave_results(w, r, state + r->code->locals_offset,
                  (slot_memory *)(state + r->code->state_size));
  }
  if (state != on_stack) release_temporaries(w);
  return has_elements;
}
