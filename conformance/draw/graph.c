#include "conformance/draw/graph.h"

#include "api/call.h"
#include "conformance/describe.h"
#include "hlo/base/words.h"

#include <inttypes.h>

static void add_edge(module_graph *graph, graph_edge edge) { PUSH(scratch(), graph->edges, edge); }

/* Callers come first here, so that a computation is shown only if a shown op needs it. */
static module_graph graph_of(const hlo_module *module) {
  module_graph graph = {.module = module, .first_op = first_op_numbers(module)};
  graph.node_count = graph.first_op[module->computation_count];
  graph.nodes = arena_allocate(scratch(), graph.node_count, sizeof *graph.nodes);
  bool *is_needed = arena_allocate(scratch(), graph.module->computation_count, sizeof *is_needed);
  is_needed[module->entry->index] = true;
  for (size_t c = graph.module->computation_count; c-- > 0;) {
    const hlo_computation *computation = module->computations[c];
    size_t first = graph.first_op[c];
    for (size_t i = 0; i < computation->op_count; i++) {
      const hlo_op *op = computation->ops[i];
      graph.nodes[first + i] = (graph_node){op, .is_shown = is_needed[c]};
      for (size_t k = 0; k < op->operand_count; k++)
        add_edge(&graph, (graph_edge){first + op->operands[k]->index, first + i, k, false});
      for (size_t k = 0; k < op->callee_count && !lone_opcode(op); k++) {
        const hlo_computation *callee = op->callees[k];
        is_needed[callee->index] |= is_needed[c];
        add_edge(&graph, (graph_edge){graph.first_op[callee->index] + callee->root->index,
                                      first + i, k, true});
      }
    }
  }
  return graph;
}

/* Names may repeat from one computation to the next; then all of them are in focus. */
static void find_focus(module_graph *graph, const char *name) {
  suggestion found = {.word = name};
  bool exists = false;
  for (size_t n = 0; n < graph->node_count; n++) {
    graph_node *node = &graph->nodes[n];
    exists |= node->is_shown = node->is_focus = strcmp(node->op->name, name) == 0;
    consider_spelling(&found, node->op->name);
  }
  if (exists) return;
  fail(HLO_INVALID, "no instruction is named `%s`%s", name,
       found.best ? arena_printf(scratch(), "; did you mean `%s`?", found.best) : "");
}

static void widen_focus(module_graph *graph, int64_t radius) {
  bool *is_reached = arena_allocate(scratch(), graph->node_count, sizeof *is_reached);
  for (int64_t step = 0; step < radius; step++) {
    for (size_t e = 0; e < graph->edges.count; e++) {
      graph_edge edge = graph->edges.at[e];
      if (graph->nodes[edge.from].is_shown || graph->nodes[edge.to].is_shown)
        is_reached[edge.from] = is_reached[edge.to] = true;
    }
    for (size_t n = 0; n < graph->node_count; n++) graph->nodes[n].is_shown |= is_reached[n];
  }
  for (size_t e = 0; e < graph->edges.count; e++) {
    graph_node *from = &graph->nodes[graph->edges.at[e].from],
               *to = &graph->nodes[graph->edges.at[e].to];
    from->hidden_neighbours += !to->is_shown;
    to->hidden_neighbours += !from->is_shown;
  }
}

static char *draw_module(const hlo_module *module, const hlo_draw_options *given) {
  enum { MOST_RADIUS = 100 };
  REQUIRE_ARGUMENT(module);
  hlo_draw_options options;
  options_read(&options, sizeof options, given);
  if (options.radius < 0 || options.radius > MOST_RADIUS)
    fail(HLO_INVALID, "radius must be from 0 to %d, not %" PRId64, MOST_RADIUS, options.radius);
  module_graph graph = graph_of(module);
  if (options.focus) {
    find_focus(&graph, options.focus + (*options.focus == '%'));
    widen_focus(&graph, options.radius);
  }
  int64_t shown = 0;
  for (size_t n = 0; n < graph.node_count; n++) shown += graph.nodes[n].is_shown;
  if (options.most_ops && shown > options.most_ops)
    fail(HLO_LIMIT, "%" PRId64 " instructions are too many to draw (the limit is %" PRId64 ")",
         shown, options.most_ops);
  text out = {.memory = inner_arena()};
  print_dot(&out, &graph);
  return exported_text(text_string(&out));
}

hlo_error *hlo_module_draw(const hlo_module *module, const hlo_draw_options *options, char **dot) {
  RETURN_THROUGH(dot, draw_module(module, options));
}
