/* Finds where each slot's memory can go, in a backward pass. Releasing a slot twice does no harm,
 * so one that may die inside a branch or a loop is released after it as well. */
#include "interp/fast/plan/planner.h"

typedef VECTOR(uint32_t) slot_vector;

typedef struct slot_state {
  size_t written_by; /* One more than the index of the latest step to write it. */
  size_t stamp;
  bool is_live;
} slot_state;

typedef struct tracer {
  arena *memory;
  const plan *made;
  slot_state *slots;
  slot_vector *captures; /* By step: what the steps in a loop or a branch read from outside it. */
  size_t stamp;
} tracer;

static bool is_pooled(const tracer *t, uint32_t slot) {
  return slot != NOWHERE && t->made->slots[slot].kind == SLOT_POOLED;
}

static size_t read_count(const tracer *t, const step *s) {
  return s->in_count + t->captures[s->index].count;
}

static uint32_t read_of(const tracer *t, const step *s, size_t i) {
  return i < s->in_count ? s->in[i].slot : t->captures[s->index].at[i - s->in_count];
}

static void capture(tracer *t, const step *control, size_t first_inside, const step *inner) {
  for (size_t i = 0; i < read_count(t, inner); i++) {
    uint32_t slot = read_of(t, inner, i);
    if (!is_pooled(t, slot) || t->slots[slot].stamp == t->stamp ||
        t->slots[slot].written_by > first_inside)
      continue;
    t->slots[slot].stamp = t->stamp;
    PUSH(scratch(), t->captures[control->index], slot);
  }
}

static size_t first_index_within(const step *s) {
  size_t first = s->index;
  for (size_t p = 0; p < s->part_count; p++) {
    size_t inner = s->parts[p].count ? first_index_within(s->parts[p].at) : first;
    if (inner < first) first = inner;
  }
  return first;
}

static void find_captures(tracer *t, sequence steps) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++) {
    for (size_t p = 0; p < s->part_count; p++) find_captures(t, s->parts[p]);
    size_t first = first_index_within(s);
    t->stamp++;
    for (size_t p = 0; p < s->part_count; p++)
      for (size_t i = 0; i < s->parts[p].count; i++) capture(t, s, first, &s->parts[p].at[i]);
    for (size_t i = 0; i < s->out_count; i++)
      if (is_pooled(t, s->out[i].slot)) t->slots[s->out[i].slot].written_by = s->index + 1;
  }
}

static void set_live(tracer *t, const uint32_t *slots, size_t count, bool is_live) {
  for (size_t i = 0; i < count; i++) t->slots[slots[i]].is_live = is_live;
}

/* Adds those that were not live to `released`, if that is given. */
static void make_reads_live(tracer *t, const step *s, slot_vector *released) {
  for (size_t i = 0; i < read_count(t, s); i++) {
    uint32_t slot = read_of(t, s, i);
    if (!is_pooled(t, slot) || t->slots[slot].is_live) continue;
    if (released) PUSH(scratch(), *released, slot);
    t->slots[slot].is_live = true;
  }
}

static slot_vector writes_of(const tracer *t, sequence steps) {
  slot_vector written = {0};
  for (const step *s = steps.at; s < steps.at + steps.count; s++)
    for (size_t i = 0; i < s->out_count; i++)
      if (is_pooled(t, s->out[i].slot)) PUSH(scratch(), written, s->out[i].slot);
  return written;
}

static void trace(tracer *t, sequence steps);

/* What is hoisted is read on every pass, and what the exit reads is read after any test, so those
 * are live throughout and go when the loop ends. */
static void trace_loop(tracer *t, const step *loop, slot_vector *released) {
  sequence body = loop->parts[LOOP_BODY], exit = loop->parts[LOOP_EXIT];
  t->stamp++;
  for (const step *s = body.at; s < body.at + body.count; s++)
    for (size_t i = 0; i < read_count(t, s); i++)
      if (is_pooled(t, read_of(t, s, i))) t->slots[read_of(t, s, i)].stamp = t->stamp;
  slot_vector hoisted = writes_of(t, loop->parts[LOOP_HOISTED]);
  for (size_t i = 0; i < hoisted.count; i++) {
    if (t->slots[hoisted.at[i]].stamp != t->stamp) continue;
    t->slots[hoisted.at[i]].is_live = true;
    PUSH(scratch(), *released, hoisted.at[i]);
  }
  trace(t, body);
  trace(t, loop->parts[LOOP_HOISTED]);
  for (size_t i = 0; i < exit.count; i++) make_reads_live(t, &exit.at[i], NULL);
  make_reads_live(t, loop, NULL);
  trace(t, loop->parts[LOOP_TEST]);
  slot_vector tested = writes_of(t, loop->parts[LOOP_TEST]);
  for (size_t i = 0; i < tested.count; i++) PUSH(scratch(), *released, tested.at[i]);
}

/* What dies at the branch may die inside it, and so be updated in place there. */
static void trace_branch(tracer *t, const step *branch, slot_vector released) {
  set_live(t, released.at, released.count, false);
  for (size_t p = 0; p < branch->part_count; p++) {
    sequence part = branch->parts[p];
    trace(t, part);
    for (size_t i = 0; i < part.count; i++)
      set_live(t, part.at[i].released, part.at[i].released_count, false);
  }
  set_live(t, released.at, released.count, true);
}

static void trace(tracer *t, sequence steps) {
  slot_vector released = {0};
  for (size_t i = steps.count; i-- > 0;) {
    step *s = (step *)&steps.at[i];
    released.count = 0;
    if (s->overwritten &&
        (!is_pooled(t, s->overwritten->slot) || t->slots[s->overwritten->slot].is_live))
      s->overwritten = NULL;
    for (size_t j = 0; j < s->out_count; j++) {
      uint32_t slot = s->out[j].slot;
      if (!is_pooled(t, slot)) continue;
      if (!t->slots[slot].is_live && !s->is_move) PUSH(scratch(), released, slot);
      t->slots[slot].is_live = false;
    }
    make_reads_live(t, s, &released);
    if (s->kind == STEP_LOOP) trace_loop(t, s, &released);
    if (s->kind == STEP_BRANCH) trace_branch(t, s, released);
    if (!released.count) continue;
    s->released = arena_copy(t->memory, released.at, released.count, sizeof *released.at);
    s->released_count = (uint32_t)released.count;
  }
}

void find_lifetimes(arena *memory, plan *made) {
  tracer t = {.memory = memory,
              .made = made,
              .slots = NEW_ARRAY(scratch(), slot_state, made->slot_count),
              .captures = NEW_ARRAY(scratch(), slot_vector, made->step_count)};
  find_captures(&t, made->steps);
  for (size_t i = 0; i < made->result_count; i++) t.slots[made->results[i].slot].is_live = true;
  trace(&t, made->steps);
}
