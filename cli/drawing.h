/* A module as a graph, and that graph in Graphviz's language. */
#ifndef CLI_DRAWING_H
#define CLI_DRAWING_H

#include "cli/numbering.h"

#include <stdio.h>

typedef struct graph_node {
  const hlo_op *op;
  const hlo_computation *computation;
  bool is_shown, is_focus;
  size_t hidden_neighbours;
} graph_node;

/* From an operand, or from the root of a called computation, to the op that uses it. */
typedef struct graph_edge {
  size_t from, to, position;
  bool is_call;
} graph_edge;

typedef struct module_graph {
  numbering numbers;
  graph_node *nodes; /* By op number. */
  graph_edge *edges;
  size_t edge_count;
} module_graph;

/* The opcode of a reducer or comparator that is one op on its parameters, or NULL. Such a
 * computation is named in its caller's box and gets no cluster. */
const char *lone_opcode(const hlo_op *caller);

void print_dot(FILE *out, const module_graph *graph);

#endif
