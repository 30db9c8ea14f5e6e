/* What the passes from the graph to the plan share. They only read the graph; what they learn of a
 * node is in tables by its id, in scratch(). */
#ifndef INTERP_FAST_PLAN_PLANNER_H
#define INTERP_FAST_PLAN_PLANNER_H

#include "interp/fast/graph/graph.h"
#include "interp/fast/plan/plan.h"

/* Nodes that are computed together, a tile at a time, in the place of the last. They span `dims`,
 * or only the rows: the first `row_rank` of those. */
typedef struct group {
  node_vector members; /* The last comes first. */
  node **dims;
  int rank, row_rank; /* No member is per row if `row_rank` is negative. */
  bool folds;         /* The last member is a reduction that adds up tiles as they come. */
  node *producer;     /* A kernel that runs just before, and whose whole result the group reads. */
  /* Or NULL: a concatenation or a pad, which runs first. The group then writes its input `part`. */
  const node *joins;
  size_t part, time;
} group;

typedef struct membership {
  group *group;     /* Or NULL. */
  bool is_stored;   /* Something outside the group needs it. */
  bool has_one_use; /* In the group, and none outside. */
} membership;

typedef struct planner {
  const graph *g;
  arena *memory;
  plan *made;
  const membership *fused;
  const uint32_t *places;  /* An array's slot, or a term. */
  const term_ref **shapes; /* An array's dims and then its strides, once a step refers to it. */
} planner;

/* fuse.c: puts every element-wise node, lookup and reduction in a group, but for lone small ones.
 */
const membership *fuse(const graph *g);

/* place.c */

/* Gives each used node a slot or a term, and small arrays places in the frame. */
void place(planner *p);

array_ref ref_of(planner *p, const node *array);
const term_ref *term_refs_of(planner *p, node *const *terms, size_t count);

/* schedule.c */

/* Turns each region into a sequence of steps. */
void schedule(planner *p);

/* steps.c */

/* Returns whether the node, which is in no group and no loop or branch itself, takes a step. */
bool step_of_node(planner *p, const node *n, step *s);
step step_of_kernel(planner *p, const node *n);
step step_of_move(planner *p, move m);

formula formula_of(const node *elementwise);

/* chain_builder.c */

/* `joins` is the step of the group's own, if it has one. */
step step_of_group(planner *p, const group *fused, const step *joins);

/* Whether the group's step runs its producer too. */
bool runs_as_epilogue(const group *fused);

/* lifetimes.c: sets each step's `released`, and clears its `overwritten` if a later step reads
 * that. */
void find_lifetimes(arena *memory, plan *made);

#endif
