/* A module as a graph, and that graph in Graphviz's language. */
#ifndef CONFORMANCE_DRAW_GRAPH_H
#define CONFORMANCE_DRAW_GRAPH_H

#include "conformance/subject.h"

typedef struct graph_node {
  const hlo_op *op;
  bool is_shown, is_focus;
  size_t hidden_neighbours;
} graph_node;

/* From an operand, or from the root of a called computation, to the op that uses it. */
typedef struct graph_edge {
  size_t from, to, position;
  bool is_call;
} graph_edge;

typedef struct module_graph {
  const hlo_module *module;
  const size_t *first_op; /* See first_op_numbers. */
  graph_node *nodes;
  size_t node_count;
  VECTOR(graph_edge) edges;
} module_graph;

/* The opcode of a reducer or comparator that is one op on its parameters, or NULL. Such a
 * computation is named in its caller's box and gets no cluster. */
const char *lone_opcode(const hlo_op *caller);

/* It rewinds scratch(), so `out` must be in another arena. */
void print_dot(text *out, const module_graph *graph);

#endif
