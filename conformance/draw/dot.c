#include "conformance/draw/graph.h"

#include "conformance/describe.h"
#include "conformance/draw/inferred.h"
#include "hlo/base/words.h"

#include <inttypes.h>
#include <string.h>

#define PLAIN_INK "\"black\""
#define DYNAMIC_INK "\"#c2410c\""
#define INFERRED_INK "\"#1d4ed8\""
#define FAINT_INK "\"#64748b\""

const char *lone_opcode(const hlo_op *caller) {
  if (caller->callee_count != 1 || caller->opcode == OP_CALL || caller->opcode == OP_FUSION ||
      caller->opcode == OP_CONDITIONAL)
    return NULL;
  const hlo_computation *callee = caller->callees[0];
  const hlo_op *root = callee->root;
  bool is_lone = callee->op_count == callee->parameter_count + 1;
  return is_lone && root->operand_count && !root->callee_count ? hlo_op_opcode(root) : NULL;
}

/* For an HTML-like label, in which Graphviz still expands escapes such as \N. */
static void print_escaped(text *out, const char *words) {
  enum { MOST_CHARACTERS = 48 };
  const unsigned char *at = (const unsigned char *)words;
  if (!*at) text_add_char(out, ' '); /* Graphviz refuses an empty element. */
  for (int count = 0; *at && count < MOST_CHARACTERS; count++) {
    size_t length = utf8_length(at);
    bool is_noncharacter = length == 3 && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
    if (!length || *at < ' ' || is_noncharacter)
      text_add(out, "\xef\xbf\xbd");
    else if (strchr("&<>\"'[]", *at))
      text_printf(out, "&#%d;", *at);
    else if (*at == '\\')
      text_add(out, "\\\\");
    else
      text_append(out, (const char *)at, length);
    at += length ? length : 1;
  }
  if (*at) text_add(out, "…");
}

static void print_line(text *out, const char *ink, int points, const char *words) {
  text_printf(out, "<tr><td><font color=%s point-size=\"%d\">", ink, points);
  print_escaped(out, words);
  text_add(out, "</font></td></tr>");
}

static void print_inferred(text *out, hlo_inference *inference, const hlo_op *op) {
  enum { MOST_ELEMENTS = 6 };
  const hlo_shape *shape = op->shape;
  const char *sizes = sizes_text(inference, op);
  if (*sizes) print_line(out, INFERRED_INK, 10, arena_printf(scratch(), "sizes %s", sizes));
  if (!shape_is_array(shape) || shape_element_count(shape) > MOST_ELEMENTS) return;
  if (type_is(shape->type, KINDS_BITS)) {
    const char *values = values_text(inference, op);
    if (values[strspn(values, "?{}, ")])
      print_line(out, INFERRED_INK, 10,
                 arena_printf(scratch(), "%s %s", strstr(values, "..") ? "in" : "=", values));
  } else if (op->opcode == OP_CONSTANT && op->literal && shape->rank == 0) {
    print_line(out, INFERRED_INK, 10,
               arena_printf(scratch(), "= %s", element_text(op->literal, 0)));
  }
}

static void print_source(text *out, const hlo_op *op) {
  int32_t line;
  const char *file = hlo_op_source(op, &line), *name = hlo_op_source_name(op);
  if (name && strcmp(name, op->name) != 0) print_line(out, FAINT_INK, 9, name);
  if (file)
    print_line(out, FAINT_INK, 9, arena_printf(scratch(), "%s:%" PRId32, basename(file), line));
}

static void print_node(text *out, hlo_inference *inference, const graph_node *node, size_t number) {
  const hlo_op *op = node->op;
  bool is_root = op == op->parent->root;
  bool varies = shape_has_dynamic(op->shape);
  const char *fill = varies ? "#ffedd5" : op->opcode == OP_PARAMETER ? "#e0f2fe" : "white";
  text_printf(out, "    n%zu [fillcolor=\"%s\", color=%s, penwidth=%d, peripheries=%d, label=<",
              number, fill,
              node->is_focus ? INFERRED_INK
              : varies       ? DYNAMIC_INK
                             : FAINT_INK,
              node->is_focus ? 3 : 1, is_root ? 2 : 1);
  text_add(out, "<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">");
  if (strcmp(op_row(op)->name, op->name) != 0) print_line(out, FAINT_INK, 9, op->name);
  text_printf(out, "<tr><td><b>%s%s</b></td></tr>", hlo_op_opcode(op),
              lone_opcode(op) ? arena_printf(scratch(), " by %s", lone_opcode(op)) : "");
  print_line(out, varies ? DYNAMIC_INK : PLAIN_INK, 11, shape_string(op->shape));
  print_inferred(out, inference, op);
  print_source(out, op);
  if (node->hidden_neighbours)
    print_line(out, FAINT_INK, 9,
               arena_printf(scratch(), "+ %zu not shown", node->hidden_neighbours));
  text_printf(out, "</table>>%s];\n",
              node->hidden_neighbours ? ", style=\"rounded,filled,dashed\"" : "");
}

static void print_cluster(text *out, hlo_inference *inference, const module_graph *graph,
                          size_t number) {
  const hlo_computation *computation = graph->module->computations[number];
  bool is_entry = computation == graph->module->entry, is_open = false;
  for (size_t n = graph->first_op[number]; n < graph->first_op[number + 1]; n++) {
    if (!graph->nodes[n].is_shown) continue;
    if (!is_open) {
      text_printf(out, "  subgraph cluster_%zu {\n    fillcolor=\"%s\"; label=<<b>%s", number,
                  is_entry ? "#f8fafc" : "#f1f5f9", is_entry ? "ENTRY " : "");
      print_escaped(out, computation->name);
      text_add(out, "</b>>;\n");
      is_open = true;
    }
    arena_mark mark = arena_position(scratch());
    print_node(out, inference, &graph->nodes[n], n);
    arena_rewind(scratch(), mark);
  }
  if (is_open) text_add(out, "  }\n");
}

static const char *callee_role(const hlo_op *op, size_t position) {
  if (op->opcode == OP_WHILE) return position ? "body" : "condition";
  if (op->opcode != OP_CONDITIONAL) return "";
  if (op->operands[0]->shape->type == HLO_PRED) return position ? "false" : "true";
  return arena_printf(scratch(), "branch %zu", position);
}

static void print_edge(text *out, const module_graph *graph, graph_edge edge) {
  const graph_node *from = &graph->nodes[edge.from], *to = &graph->nodes[edge.to];
  if (!from->is_shown || !to->is_shown) return;
  text_printf(out, "  n%zu -> n%zu [", edge.from, edge.to);
  if (edge.is_call)
    text_printf(out, "style=dashed, label=\" %s\", ", callee_role(to->op, edge.position));
  else if (to->op->operand_count > 1)
    text_printf(out, "label=\" %zu\", ", edge.position);
  text_printf(out, "color=%s];\n", shape_has_dynamic(from->op->shape) ? DYNAMIC_INK : FAINT_INK);
}

static void free_inference(void *inference) { hlo_inference_free(inference); }

void print_dot(text *out, const module_graph *graph) {
  text_add(
      out,
      "digraph module {\n"
      "  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=\"rounded,filled\",\n"
      "         pencolor=\"#cbd5e1\", fillcolor=white, nodesep=0.25, ranksep=0.25, newrank=true];\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\",\n"
      "        margin=\"0.1,0.03\"];\n"
      "  edge [fontname=Helvetica, fontsize=9, fontcolor=" FAINT_INK ", arrowsize=0.6];\n");
  hlo_inference *inference;
  raise_if(hlo_inference_new(&inference));
  arena_defer(scratch(), free_inference, inference);
  for (size_t c = 0; c < graph->module->computation_count; c++)
    print_cluster(out, inference, graph, c);
  for (size_t e = 0; e < graph->edges.count; e++) {
    arena_mark mark = arena_position(scratch());
    print_edge(out, graph, graph->edges.at[e]);
    arena_rewind(scratch(), mark);
  }
  text_add(out, "}\n");
}
