/* Puts steps in order, and nests those of loops and branches. */
#include "interp/fast/plan/planner.h"

typedef VECTOR(step) step_vector;

static void add_step(planner *p, step_vector *steps, step s) {
  s.index = (uint32_t)p->made->step_count++;
  if (!s.routine) s.routine = s.kind;
  PUSH(scratch(), *steps, s);
}

/* Takes the steps from `first` on off the vector, which thus serves every depth. */
static sequence take_steps(planner *p, step_vector *steps, size_t first) {
  size_t count = steps->count - first;
  steps->count = first;
  return (sequence){arena_copy(p->memory, steps->at + first, count, sizeof(step)), count};
}

/* Arrays go first, since their views may depend on the sizes that the other moves replace. */
static void add_moves(planner *p, step_vector *steps, move_vector moves) {
  for (int terms = 0; terms < 2; terms++)
    for (size_t i = 0; i < moves.count; i++)
      if (node_is_used(p->g, moves.at[i].to) && node_is_term(moves.at[i].to) == terms)
        add_step(p, steps, step_of_move(p, moves.at[i]));
}

static void add_node(planner *p, step_vector *steps, const node *n);

static sequence sequence_of(planner *p, step_vector *steps, node *const *nodes, size_t count,
                            move_vector moves) {
  size_t first = steps->count;
  for (size_t i = 0; i < count; i++)
    if (node_is_used(p->g, nodes[i])) add_node(p, steps, nodes[i]);
  add_moves(p, steps, moves);
  return take_steps(p, steps, first);
}

static sequence sequence_of_region(planner *p, step_vector *steps, const region *r) {
  return sequence_of(p, steps, r->nodes.at, r->nodes.count, r->finish);
}

static step control_step(planner *p, step_kind kind, const node *n, const node *chooser,
                         const sequence *parts, size_t part_count) {
  array_ref in = ref_of(p, chooser);
  return (step){.kind = kind,
                .op = n->op,
                .in = arena_copy(p->memory, &in, 1, sizeof in),
                .in_count = 1,
                .target = NOWHERE,
                .parts = parts,
                .part_count = (uint32_t)part_count};
}

static void add_loop(planner *p, step_vector *steps, const node *n) {
  const region *body = n->regions[0];
  node *const *nodes = body->nodes.at;
  size_t test = 0;
  while (nodes[test]->kind != NODE_TEST) test++;
  add_moves(p, steps, body->enter);
  size_t first_step = p->made->step_count;
  sequence *parts = NEW_ARRAY(p->memory, sequence, LOOP_PARTS);
  parts[LOOP_TEST] = sequence_of(p, steps, nodes, test, (move_vector){0});
  parts[LOOP_HOISTED] = sequence_of_region(p, steps, n->regions[1]);
  parts[LOOP_BODY] =
      sequence_of(p, steps, nodes + test + 1, body->nodes.count - test - 1, body->finish);
  parts[LOOP_EXIT] = sequence_of(p, steps, NULL, 0, body->exit);
  step s = control_step(p, STEP_LOOP, n, nodes[test]->inputs[0], parts, LOOP_PARTS);
  s.count = (int64_t)(p->made->step_count - first_step);
  array_ref *carried = NEW_ARRAY(p->memory, array_ref, body->enter.count);
  for (size_t i = 0; i < body->enter.count; i++) {
    const node *state = body->enter.at[i].to;
    if (node_is_used(p->g, state) && !node_is_term(state))
      carried[s.out_count++] = ref_of(p, state);
  }
  s.out = carried;
  add_step(p, steps, s);
}

static void add_branch(planner *p, step_vector *steps, const node *n) {
  sequence *parts = NEW_ARRAY(p->memory, sequence, n->region_count);
  for (size_t i = 0; i < n->region_count; i++)
    parts[i] = sequence_of_region(p, steps, n->regions[i]);
  add_step(p, steps, control_step(p, STEP_BRANCH, n, n->inputs[0], parts, n->region_count));
}

static void add_lone_node(planner *p, step_vector *steps, const node *n) {
  step s;
  if (n->kind == NODE_LOOP)
    add_loop(p, steps, n);
  else if (n->kind == NODE_BRANCH)
    add_branch(p, steps, n);
  else if (n->kind == NODE_ARGUMENTS)
    step_of_node(p, n, &p->made->arguments);
  else if (step_of_node(p, n, &s))
    add_step(p, steps, s);
}

static void add_group(planner *p, step_vector *steps, const group *fused, const step *joins) {
  if (fused->producer && !runs_as_epilogue(fused)) add_lone_node(p, steps, fused->producer);
  add_step(p, steps, step_of_group(p, fused, joins));
}

/* Follows the step of a concatenation or a pad with the chains that compute its parts. */
static void add_parts(planner *p, step_vector *steps, const node *n) {
  const step *joins = NULL;
  for (size_t i = 0; i < n->input_count; i++) {
    const group *fused = p->fused[array_base(n->inputs[i])->id].group;
    if (!fused || fused->joins != n || fused->members.at[0] != array_base(n->inputs[i])) continue;
    if (!joins) {
      step *begun = &steps->at[steps->count - 1];
      begun->routine = begun->kind = n->kind == NODE_PAD ? STEP_BEGIN_PAD : STEP_BEGIN_CONCATENATE;
      joins = arena_copy(p->memory, begun, 1, sizeof *begun);
    }
    add_group(p, steps, fused, joins);
  }
}

static void add_node(planner *p, step_vector *steps, const node *n) {
  const group *fused = p->fused[n->id].group;
  if (!fused) {
    add_lone_node(p, steps, n);
    if (n->kind == NODE_CONCATENATE || n->kind == NODE_PAD) add_parts(p, steps, n);
  } else if (n == fused->members.at[0] && !fused->joins) {
    add_group(p, steps, fused, NULL);
  }
}

void schedule(planner *p) {
  step_vector steps = {0};
  steps.at = arena_grow(scratch(), NULL, &steps.capacity, sizeof(step));
  p->made->steps = sequence_of_region(p, &steps, p->g->entry);
  node_vector results = p->g->results;
  array_ref *refs = NEW_ARRAY(p->memory, array_ref, results.count);
  for (size_t i = 0; i < results.count; i++) refs[i] = ref_of(p, results.at[i]);
  p->made->argument_axes = p->g->argument_axes;
  p->made->result_axes = p->g->result_axes;
  p->made->results = refs;
  p->made->result_count = results.count;
}
