/* Makes a passage: translates its steps, and leaves what they set where the interpreter has it. */
#include "interp/fast/codegen/translator.h"

/* What code leaves for the interpreter is copied, so only a whole loop gains on longer arrays. */
enum { MOST_IN_LOOPS = 2048 };

static uint32_t lowest_index(const step *s) {
  uint32_t lowest = s->index;
  for (size_t part = 0; part < s->part_count; part++) {
    uint32_t inner = s->parts[part].count ? lowest_index(s->parts[part].at) : lowest;
    if (inner < lowest) lowest = inner;
  }
  return lowest;
}

static bool is_read_later(const translation_request *request, const variable *v, uint32_t lowest) {
  if (v->is_term || v->now.is_moved) return true;
  slot_uses uses = request->uses[v->index];
  return uses.first < lowest || uses.last > request->steps.at[request->steps.count - 1].index;
}

static slot_result result_of(translator *t, const variable *v, array *value) {
  slot_result result = {v->index, NOWHERE, -1};
  if (!value) return result;
  if (value->reused && value->reused->slot != NOWHERE) {
    result.source = value->reused->slot;
    return result;
  }
  uint32_t area = (value->reused ? value : own_copy(t, value))->place.area;
  result.local = t->f->areas.at[area].start;
  return result;
}

/* All is loaded before anything is stored, since the frame also holds what the code began with. */
static void finish(translator *t, const translation_request *request, passage *made) {
  VECTOR(slot_result) results = {0};
  array **leaving = NEW_ARRAY(scratch(), array *, t->variables.count);
  uint32_t lowest = request->loop ? 0 : lowest_index(request->steps.at);
  for (size_t i = 0; i < t->variables.count; i++) {
    const variable *v = t->variables.at[i];
    if (!v->now.value && !v->now.is_released) continue;
    if (variable_is_pooled(t, v)) {
      slot_result result = result_of(t, v, v->now.value);
      if (result.source != result.slot) PUSH(scratch(), results, result);
    } else if (v->now.value && is_read_later(request, v, lowest)) {
      leaving[i] = array_loaded(t->f, v->now.value);
    }
  }
  for (size_t i = 0; i < t->variables.count; i++)
    if (leaving[i]) variable_write_back(t, t->variables.at[i], leaving[i]);
  made->results = arena_copy(t->memory, results.at, results.count, sizeof *results.at);
  made->result_count = results.count;
}

const passage *passage_new(translation_request *request) {
  ssa f;
  ssa_start(&f, request->target);
  translator t = {&f, request->plan, request->uses, .memory = request->memory,
                  .most_elements = request->loop ? MOST_IN_LOOPS : MOST_UNROLLED};
  translator_start(&t);
  if (request->loop) translate_passes(&t, request->loop);
  for (request->reached = 0; request->reached < request->steps.count; request->reached++)
    translate_steps(&t, (sequence){request->steps.at + request->reached, 1});

  passage *made = NEW(t.memory, passage);
  finish(&t, request, made);
  for (argument_source *source = t.arguments.at; source < t.arguments.at + t.arguments.count;
       source++) {
    const storage *reused =
        source->kind == BIND_SLOT ? variable_of(&t, false, source->slot)->on_entry->reused : NULL;
    if (reused && reused->is_written) source->kind = BIND_OWN_SLOT;
  }
  made->steps = request->steps;
  made->arguments = arena_copy(t.memory, t.arguments.at, t.arguments.count, sizeof *t.arguments.at);
  made->argument_count = t.arguments.count;
  made->checks = arena_copy(t.memory, t.checks.at, t.checks.count, sizeof *t.checks.at);
  made->code = machine_code_new(t.memory, &f, request->most_bytes);
  return made;
}
