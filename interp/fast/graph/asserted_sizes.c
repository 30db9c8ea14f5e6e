/* An export begins by asserting that the sizes which share a symbol are equal. From there on they
 * are one term, so that nothing has to tie them. */
#include "interp/custom_calls/custom_call.h"
#include "interp/fast/graph/lower.h"

/* Each assertion goes through the arguments and the nodes so far, so this keeps planning linear. */
enum { MOST_VISITED = 1 << 12 };

static node *argument_size(const graph *g, const node *scalar) {
  node *size = scalar->kind == NODE_FROM_TERM ? scalar->inputs[0] : NULL;
  return size && size->kind == TERM_OUTPUT && size->inputs[0] == g->arguments &&
                 scalar->type == HLO_S32
             ? size
             : NULL;
}

/* Such a step would go by the new sizes before they are checked. */
static bool reads_an_array(const node *n) {
  if (n->kind == NODE_VIEW) return false;
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]->rank) return true;
  return n->region_count;
}

static void replace_size(node *array, const node *size, node *equal) {
  for (int d = 0; d < array->rank; d++)
    if (array->dims[d] == size) array->dims[d] = equal;
}

void merge_asserted_sizes(graph *g, const hlo_op *call, const node *holds) {
  node_vector nodes = g->entry->nodes;
  if (custom_call_builtin(call, g->registry) != TARGET_SHAPE_ASSERTION || g->current != g->entry ||
      holds->kind != NODE_ELEMENTWISE || holds->code != OP_COMPARE ||
      holds->op->compare.direction != COMPARE_EQ ||
      nodes.count + g->arguments->output_count > MOST_VISITED)
    return;
  node *size = argument_size(g, holds->inputs[0]), *equal = argument_size(g, holds->inputs[1]);
  if (!size || !equal || size->bound != equal->bound) return;
  for (size_t i = 0; i < nodes.count; i++)
    if (reads_an_array(nodes.at[i])) return;
  for (size_t i = 0; i < g->arguments->output_count; i++)
    replace_size(g->arguments->outputs[i], size, equal);
  for (size_t i = 0; i < nodes.count; i++)
    if (nodes.at[i]->kind == NODE_VIEW) replace_size(nodes.at[i], size, equal);
}
