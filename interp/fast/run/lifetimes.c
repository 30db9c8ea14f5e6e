/* Finds where each array's memory can go, in a backward pass. Releasing an array twice does no
 * harm, so one that may die inside a branch or a loop is released after it as well. */
#include "interp/fast/run/program.h"

typedef struct tracer {
  arena *memory;
  size_t stamp;
} tracer;

void note_access(node_vector *accesses, node *array) {
  node *base = array_base(array);
  if (base->type == HLO_NO_TYPE || !base->is_used || base->is_in_frame ||
      base->kind == NODE_CONSTANT || base->kind == NODE_IOTA)
    return;
  PUSH(scratch(), *accesses, base);
}

static void capture(tracer *t, step *control, node_vector reads) {
  for (size_t i = 0; i < reads.count; i++) {
    node *read = reads.at[i];
    if (read->stamp == t->stamp || read->region->depth > control->node->region->depth) continue;
    read->stamp = t->stamp;
    PUSH(scratch(), control->reads, read);
  }
}

/* Makes each loop and branch read what the steps in it read from outside. */
static void find_captures(tracer *t, const sequence *steps) {
  for (size_t i = 0; i < steps->count; i++) {
    step *s = &steps->at[i];
    const sequence *parts = s->detail;
    for (size_t p = 0; p < step_part_count(s); p++) find_captures(t, &parts[p]);
    t->stamp++;
    for (size_t p = 0; p < step_part_count(s); p++)
      for (size_t j = 0; j < parts[p].count; j++) capture(t, s, parts[p].at[j].reads);
  }
}

static void set_live(node_vector arrays, bool is_live) {
  for (size_t i = 0; i < arrays.count; i++) arrays.at[i]->is_live = is_live;
}

static void release_writes_after(tracer *t, step *control, const sequence *steps) {
  for (size_t i = 0; i < steps->count; i++) {
    const step *s = &steps->at[i];
    for (size_t j = 0; j < s->writes.count; j++)
      PUSH(t->memory, control->released, s->writes.at[j]);
  }
}

static void trace(tracer *t, const sequence *steps);

/* What is hoisted is read on every pass, and what the exit reads is read after any test, so those
 * are live throughout and go when the loop ends. */
static void trace_loop(tracer *t, step *loop) {
  const sequence *parts = loop->detail, *body = &parts[LOOP_BODY];
  const region *inside = loop->node->regions[0];
  for (size_t i = 0; i < body->count; i++)
    for (size_t j = 0; j < body->at[i].reads.count; j++) {
      node *read = body->at[i].reads.at[j];
      if (read->region != inside->hoisted || read->is_live) continue;
      read->is_live = true;
      PUSH(t->memory, loop->released, read);
    }
  trace(t, body);
  trace(t, &parts[LOOP_HOISTED]);
  for (size_t i = 0; i < parts[LOOP_EXIT].count; i++) set_live(parts[LOOP_EXIT].at[i].reads, true);
  set_live(loop->reads, true);
  trace(t, &parts[LOOP_TEST]);
  release_writes_after(t, loop, &parts[LOOP_TEST]);
  for (size_t i = 0; i < inside->enter.count; i++)
    note_access(&loop->writes, inside->enter.at[i].to);
  for (size_t i = 0; i < loop->writes.count; i++)
    PUSH(t->memory, loop->released, loop->writes.at[i]);
}

/* What dies at the branch may die inside it, and so be updated in place there. */
static void trace_branch(tracer *t, step *branch) {
  const sequence *parts = branch->detail;
  set_live(branch->released, false);
  for (size_t p = 0; p < step_part_count(branch); p++) {
    trace(t, &parts[p]);
    for (size_t i = 0; i < parts[p].count; i++) set_live(parts[p].at[i].released, false);
  }
  set_live(branch->released, true);
}

static void trace(tracer *t, const sequence *steps) {
  for (size_t i = steps->count; i-- > 0;) {
    step *s = &steps->at[i];
    if (s->overwritten && array_base(s->overwritten)->is_live) s->overwritten = NULL;
    for (size_t j = 0; j < s->writes.count; j++) {
      node *written = s->writes.at[j];
      if (!written->is_live && written->kind != NODE_MERGE) PUSH(t->memory, s->released, written);
      written->is_live = false;
    }
    for (size_t j = 0; j < s->reads.count; j++) {
      node *read = s->reads.at[j];
      if (!read->is_live) PUSH(t->memory, s->released, read);
      read->is_live = true;
    }
    if (s->node->kind == NODE_LOOP) trace_loop(t, s);
    if (s->node->kind == NODE_BRANCH) trace_branch(t, s);
  }
}

void program_find_lifetimes(program *p) {
  tracer t = {.memory = p->graph.memory};
  find_captures(&t, &p->entry);
  for (size_t i = 0; i < p->graph.results.count; i++)
    array_base(p->graph.results.at[i])->is_live = true;
  trace(&t, &p->entry);
}
