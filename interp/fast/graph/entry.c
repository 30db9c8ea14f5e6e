/* The graph of a whole module: its arguments, donated or not, and its results. */
#include "hlo/donation.h"
#include "hlo/turned.h"
#include "interp/fast/graph/growth.h"
#include "interp/fast/graph/lower.h"

/* How far the graph may outgrow the module. Past that, the reference runs calls and loops. */
enum { BASE_BUDGET = 200000, BUDGET_PER_OP = 16 };

typedef struct argument {
  const hlo_shape *shape;
  bool is_donated;
  int growth_axis;
} argument;

typedef VECTOR(argument) argument_vector;

static argument_vector arguments_of(const hlo_module *module) {
  marked_leaves leaves = donations_of(scratch(), module).donated;
  argument_vector arguments = {0};
  for (size_t i = 0; i < leaves.count; i++)
    if (shape_is_array(leaves.at[i].shape))
      PUSH(scratch(), arguments, (argument){leaves.at[i].shape, leaves.at[i].is_marked, NO_GROWTH});
  return arguments;
}

/* Returns the arrays of the result. */
static node_vector build(graph *g, const hlo_computation *entry, argument_vector arguments) {
  graph_start(g);
  shape_vector shapes = {0};
  for (size_t i = 0; i < arguments.count; i++) {
    argument next = arguments.at[i];
    PUSH(scratch(), shapes,
         next.growth_axis > 0 ? shape_keep(scratch(), shape_as_stored(next.shape, next.growth_axis))
                              : next.shape);
  }
  g->arguments = graph_add(g, &(node){.kind = NODE_ARGUMENTS, .is_required = true});
  add_outputs(g, g->arguments, shapes, NULL, false);
  node **arrays = NEW_ARRAY(scratch(), node *, arguments.count);
  for (size_t i = 0; i < arguments.count; i++) {
    node *stored = g->arguments->outputs[i];
    if (arguments.at[i].is_donated) argument_set_donated(stored, arguments.at[i].growth_axis);
    arrays[i] = array_as_declared(g, stored, arguments.at[i].growth_axis);
  }
  lowered *values = NEW_ARRAY(scratch(), lowered, entry->parameter_count);
  for (size_t i = 0; i < entry->parameter_count; i++)
    values[i] = lowered_assemble(entry->parameters[i]->shape, &arrays);
  node_vector results = {0};
  lowered_flatten(g, graph_of_computation(g, entry, values), &results);
  return results;
}

/* Finds the donated arguments that results extend. Returns each result's axis, or NULL for none. */
static uint8_t *find_growth(graph *g, node_vector results, argument_vector arguments) {
  map by_node = {.memory = scratch()};
  for (size_t i = 0; i < arguments.count; i++)
    if (arguments.at[i].is_donated)
      *map_pointer_slot(&by_node, g->arguments->outputs[i]) = &arguments.at[i];
  uint8_t *axes = NULL;
  for (size_t i = 0; by_node.count && i < results.count; i++) {
    const node *source;
    int axis = growth_from_argument(results.at[i], &source);
    argument *grown = axis == NO_GROWTH ? NULL : map_get_pointer(&by_node, source);
    if (!grown || grown->growth_axis != NO_GROWTH) continue;
    if (!axes) axes = NEW_ARRAY(g->kept, uint8_t, results.count);
    axes[i] = (uint8_t)(grown->growth_axis = axis);
  }
  return axes;
}

void graph_of_module(graph *g, const hlo_module *module) {
  find_checks(g, module);
  g->budget = BASE_BUDGET;
  for (size_t i = 0; i < module->computation_count; i++)
    g->budget += BUDGET_PER_OP * (int64_t)module->computations[i]->op_count;
  const graph empty = *g;
  argument_vector arguments = arguments_of(module);
  node_vector results = build(g, module->entry, arguments);
  const uint8_t *result_axes = find_growth(g, results, arguments);
  if (result_axes) {
    uint8_t *axes = NEW_ARRAY(g->kept, uint8_t, arguments.count);
    for (size_t i = 0; i < arguments.count; i++)
      axes[i] = (uint8_t)greater(arguments.at[i].growth_axis, 0);
    *g = empty;
    g->argument_axes = axes;
    g->result_axes = result_axes;
    results = build(g, module->entry, arguments);
  }
  for (size_t i = 0; i < results.count; i++) {
    node *stored = array_as_stored(g, results.at[i], result_axes ? result_axes[i] : 0);
    node *dense = array_dense(g, array_apart_from_donated(g, stored));
    PUSH(scratch(), g->results, dense);
  }
  unfuse_needed_scores(g);
  put_reads_of_arguments_first(g);
}
