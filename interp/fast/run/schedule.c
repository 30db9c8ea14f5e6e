/* Gives each used node a slot, and turns each region into a sequence of steps. */
#include "interp/fast/run/program.h"

/* Small arrays have fixed places in the frame. Past its limit, only scalars do. */
enum { MAX_FRAME_SIZE = 1 << 20, FRAME_ALIGNMENT = 16 };

enum { PACKS_PER_CONSTANT = 4, MIN_PACKED_ELEMENTS = 1 << 18 };

static void place_in_frame(program *p, node *n) {
  int64_t count = terms_static_count(n->dims, n->rank);
  if (n->kind == NODE_IOTA || n->kind == NODE_PACK || count < 0 ||
      count > (p->frame_size < MAX_FRAME_SIZE ? SMALL_ELEMENTS : 1))
    return;
  n->is_in_frame = true;
  n->frame_offset = p->frame_size;
  p->frame_size +=
      ((size_t)count * type_size(n->type) + FRAME_ALIGNMENT - 1) & -(size_t)FRAME_ALIGNMENT;
}

static int64_t static_count(const node *n) { return terms_static_count(n->dims, n->rank); }

/* Packs what it can now. Any number of products may read one constant, each in its own way, so
 * what would outgrow the constants is left to the run, which holds it for a short time only. */
static void pack_constants(graph *g, int threads) {
  int64_t allowance = MIN_PACKED_ELEMENTS;
  for (size_t i = 0; i < g->used.count; i++)
    if (g->used.at[i]->kind == NODE_CONSTANT)
      allowance += PACKS_PER_CONSTANT * static_count(g->used.at[i]);
  for (size_t i = 0; i < g->used.count; i++) {
    node *n = g->used.at[i];
    if (n->kind != NODE_PACK || !array_constant_data(n->inputs[0]) ||
        static_count(n->inputs[0]) > allowance)
      continue;
    allowance -= static_count(n->inputs[0]);
    pack_constant(g, n, threads);
  }
}

static void assign_slots(program *p) {
  node_vector used = p->graph.used;
  for (size_t i = 0; i < used.count; i++) {
    node *n = used.at[i];
    if (n->kind == NODE_VIEW || n->kind == TERM_OUTPUT) continue;
    if (n->type == HLO_NO_TYPE) {
      n->slot = (uint32_t)p->term_count;
      p->term_count += terms_set_by(n);
    } else {
      n->slot = (uint32_t)p->cell_count++;
      place_in_frame(p, n);
    }
  }
  if (p->term_count > UINT32_MAX || p->cell_count > UINT32_MAX)
    fail(HLO_LIMIT, "the module is too large for the fast engine");
  for (size_t i = 0; i < used.count; i++) {
    node *n = used.at[i];
    if (n->kind == NODE_VIEW) n->slot = n->inputs[0]->slot;
    if (n->kind == TERM_OUTPUT) n->slot = n->inputs[0]->slot + (uint32_t)n->number;
  }
}

static void add_step(program *p, sequence *steps, step *s) {
  s->index = p->step_count++;
  PUSH(p->graph.memory, *steps, *s);
}

/* Arrays go first, since their views may depend on the sizes that the other moves replace. */
static void add_moves(program *p, sequence *steps, move_vector moves) {
  for (int terms = 0; terms < 2; terms++)
    for (size_t i = 0; i < moves.count; i++) {
      move m = moves.at[i];
      if (!m.to->is_used || node_is_term(m.to) != terms) continue;
      step s = {.node = m.to};
      prepare_move(&p->graph, &s, m.from);
      note_access(&s.reads, m.from);
      note_access(&s.writes, m.to);
      add_step(p, steps, &s);
    }
}

static void add_node(program *p, sequence *steps, node *n);

static void add_nodes(program *p, sequence *steps, node *const *nodes, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++)
    if (nodes[i]->is_used) add_node(p, steps, nodes[i]);
}

static void add_region(program *p, sequence *steps, const region *r) {
  add_nodes(p, steps, r->nodes.at, 0, r->nodes.count);
  add_moves(p, steps, r->finish);
}

static void prepare_loop(program *p, sequence *steps, step *s) {
  const region *body = s->node->regions[0];
  size_t test = 0;
  while (body->nodes.at[test]->kind != NODE_TEST) test++;
  sequence *parts = NEW_ARRAY(p->graph.memory, sequence, LOOP_PARTS);
  add_moves(p, steps, body->enter);
  size_t first_step = p->step_count;
  add_nodes(p, &parts[LOOP_TEST], body->nodes.at, 0, test);
  add_region(p, &parts[LOOP_HOISTED], s->node->regions[1]);
  add_nodes(p, &parts[LOOP_BODY], body->nodes.at, test + 1, body->nodes.count);
  add_moves(p, &parts[LOOP_BODY], body->finish);
  add_moves(p, &parts[LOOP_EXIT], body->exit);
  node *predicate = body->nodes.at[test]->inputs[0];
  s->in[0] = place_of(&p->graph, predicate);
  note_access(&s->reads, predicate);
  s->detail = parts;
  s->count = (int64_t)(p->step_count - first_step);
  prepare_control(s);
}

static void prepare_branch(program *p, step *s) {
  sequence *branches = NEW_ARRAY(p->graph.memory, sequence, s->node->region_count);
  for (size_t i = 0; i < s->node->region_count; i++)
    add_region(p, &branches[i], s->node->regions[i]);
  s->detail = branches;
  prepare_control(s);
}

/* Returns whether the node takes a step. */
static bool prepare_step(program *p, sequence *steps, step *s) {
  graph *g = &p->graph;
  switch (s->node->kind) {
  case TERM_SUM:
  case TERM_PRODUCT:
  case TERM_REPEAT:
  case TERM_CLAMP:
  case TERM_OUTSIDE:
  case NODE_FROM_TERM:
  case TERM_FUNCTION:
  case NODE_CHECK_SIZES:
  case NODE_CHECK_RANGE: prepare_term(g, s); return true;
  case NODE_ELEMENTWISE:
  case NODE_REDUCE: prepare_small(g, s); return true;
  case NODE_COPY:
  case NODE_DETACH:
  case NODE_CONCATENATE:
  case NODE_PAD:
  case NODE_UPDATE: prepare_copy(g, s); return true;
  case NODE_KERNEL: prepare_kernel(g, s); return true;
  case NODE_PACK: prepare_pack(s); return true;
  case NODE_REFERENCE: prepare_reference(g, s); return true;
  case NODE_BRANCH: prepare_branch(p, s); return true;
  case NODE_LOOP: prepare_loop(p, steps, s); return true;
  default: return false;
  }
}

static void add_lone_node(program *p, sequence *steps, node *n) {
  step s = {.node = n};
  if (!prepare_step(p, steps, &s)) return;
  for (size_t i = 0; i < n->input_count; i++) note_access(&s.reads, n->inputs[i]);
  note_access(&s.writes, n);
  for (size_t i = 0; i < n->output_count; i++) note_access(&s.writes, n->outputs[i]);
  add_step(p, steps, &s);
}

static void add_node(program *p, sequence *steps, node *n) {
  group *fused = n->group;
  if (!fused) {
    add_lone_node(p, steps, n);
  } else if (n == fused->members.at[0]) {
    if (fused->producer && !runs_as_epilogue(fused)) add_lone_node(p, steps, fused->producer);
    step s = {.node = n};
    prepare_chain(&p->graph, &s);
    add_step(p, steps, &s);
  }
}

void program_schedule(program *p, int threads) {
  assign_slots(p);
  pack_constants(&p->graph, threads);
  add_region(p, &p->entry, p->graph.entry);
  program_find_lifetimes(p);
}
