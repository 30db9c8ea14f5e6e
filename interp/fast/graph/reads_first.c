/* A push may overwrite what was popped only once nothing is left to read it. So the pushes of a
 * loop's body, and all that must follow them, move behind whatever need not. In the entry,
 * what reads a donated argument moves before what overwrites it. */
#include "interp/fast/graph/growth.h"

typedef struct ordering {
  size_t first_id;
  bool *is_late; /* By id, from `first_id` on. */
  bool keeps_checks_late;
} ordering;

/* What stands for the node in its region's list. */
static const node *listed(const node *n) {
  return n->kind == NODE_MERGE || n->kind == NODE_OUTPUT ? n->inputs[0] : n;
}

static bool works_in_place(const node *n) {
  return n->kind == NODE_EXTEND || n->kind == NODE_UPDATE ||
         (n->kind == NODE_KERNEL && ((const array_kernel *)n->data)->works_in_place);
}

static bool is_late(const ordering *o, const node *n) {
  n = listed(n);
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
  bool waits = n->region_count || works_in_place(n);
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

/* Sets, by id, the arrays that are donated and then overwritten. Returns where that first happens.
 */
static size_t find_overwritten(node_vector nodes, bool *is_overwritten) {
  size_t first = nodes.count;
  for (size_t i = nodes.count; i-- > 0;) {
    const node *n = nodes.at[i];
    if (!works_in_place(n) || n->kind == NODE_EXTEND || !array_is_donated(n->inputs[0])) continue;
    is_overwritten[array_base(n->inputs[0])->id] = true;
    first = i;
  }
  return first;
}

/* Only those reads move, with what they need and what may be fused with them. Moving all that could
 * would keep too much alive at once. */
void put_reads_of_arguments_first(const graph *g) {
  node_vector nodes = g->entry->nodes, rest = {0};
  bool *is_urgent = NEW_ARRAY(scratch(), bool, g->node_count + 1);
  size_t first = find_overwritten(nodes, is_urgent), next = first;
  if (first == nodes.count) return;
  ordering o = {.is_late = NEW_ARRAY(scratch(), bool, g->node_count + 1)};
  bool *moves = NEW_ARRAY(scratch(), bool, g->node_count + 1);
  for (size_t i = 0; i < nodes.count; i++) {
    const node *n = nodes.at[i];
    if (i >= first && (o.is_late[n->id] = must_wait(&o, n))) continue;
    bool reads = false;
    for (size_t j = 0; j < n->input_count; j++) reads |= is_urgent[n->inputs[j]->id];
    moves[n->id] = reads || n->is_required || n->calls_back;
    is_urgent[n->id] |= reads && (n->kind == NODE_VIEW || n->kind == NODE_ELEMENTWISE ||
                                  n->kind == NODE_LOOKUP || n->kind == NODE_REDUCE);
  }
  for (size_t i = nodes.count; i-- > first;)
    for (size_t j = 0; moves[nodes.at[i]->id] && j < nodes.at[i]->edge_count; j++)
      moves[listed(nodes.at[i]->inputs[j])->id] = true;
  for (size_t i = first; i < nodes.count; i++)
    if (moves[nodes.at[i]->id])
      nodes.at[next++] = nodes.at[i];
    else
      PUSH(scratch(), rest, nodes.at[i]);
  for (size_t i = 0; i < rest.count; i++) nodes.at[next++] = rest.at[i];
}
