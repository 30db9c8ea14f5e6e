/* A push may overwrite what was popped only once nothing is left to read it. So the pushes of a
 * loop's body, and all that must follow them, move behind whatever need not. */
#include "interp/fast/graph/growth.h"

typedef struct ordering {
  size_t first_id;
  bool *is_late; /* By id, from `first_id` on. */
  bool keeps_checks_late;
} ordering;

static bool is_late(const ordering *o, const node *n) {
  if (n->kind == NODE_MERGE || n->kind == NODE_OUTPUT) n = n->inputs[0];
  return n->id >= o->first_id && o->is_late[n->id - o->first_id];
}

static bool may_push(const node *n) {
  if (n->kind == NODE_BRANCH) return true;
  return n->kind == NODE_EXTEND && n->op &&
         (n->op->opcode == OP_CONCATENATE || n->op->opcode == OP_PAD);
}

/* What works in place stays behind its array's readers, and what may end the run keeps its order.
 * A loop or a branch may be either, and reads more than its inputs. */
static bool must_wait(ordering *o, const node *n) {
  bool waits = n->region_count || n->kind == NODE_EXTEND || n->kind == NODE_UPDATE ||
               (n->kind == NODE_KERNEL && ((const array_kernel *)n->data)->works_in_place);
  for (size_t i = 0; i < n->edge_count; i++) waits |= is_late(o, n->inputs[i]);
  if (!n->region_count && !n->is_required && !n->calls_back) return waits;
  return o->keeps_checks_late |= waits;
}

void put_reads_first(const graph *g, const node *loop) {
  node_vector nodes = loop->regions[0]->nodes, late = {0};
  size_t next = 0;
  while (nodes.at[next]->kind != NODE_TEST) next++;
  while (next < nodes.count && !may_push(nodes.at[next])) next++;
  if (next == nodes.count) return;
  ordering o = {loop->id, .is_late = NEW_ARRAY(scratch(), bool, g->node_count + 1 - loop->id)};
  for (size_t i = next; i < nodes.count; i++) {
    node *n = nodes.at[i];
    o.is_late[n->id - o.first_id] = must_wait(&o, n);
    if (is_late(&o, n))
      PUSH(scratch(), late, n);
    else
      nodes.at[next++] = n;
  }
  for (size_t i = 0; i < late.count; i++) nodes.at[next++] = late.at[i];
}
