#include "cli/drawing.h"

#include "cli/inferred.h"

#include <inttypes.h>
#include <string.h>

#define PLAIN_INK "\"black\""
#define DYNAMIC_INK "\"#c2410c\""
#define INFERRED_INK "\"#1d4ed8\""
#define FAINT_INK "\"#64748b\""

const char *lone_opcode(const hlo_op *caller) {
  if (hlo_op_callee_count(caller) != 1 || has_opcode(caller, "call") ||
      has_opcode(caller, "fusion") || has_opcode(caller, "conditional"))
    return NULL;
  const hlo_computation *callee = hlo_op_callee(caller, 0);
  const hlo_op *root = hlo_computation_root(callee);
  bool is_lone = hlo_computation_op_count(callee) == hlo_computation_parameter_count(callee) + 1;
  return is_lone && hlo_op_operand_count(root) && !hlo_op_callee_count(root) ? hlo_op_opcode(root)
                                                                             : NULL;
}

/* For an HTML-like label, in which Graphviz still expands escapes such as \N. */
static void print_escaped(FILE *out, const char *text) {
  enum { MOST_CHARACTERS = 48 };
  const unsigned char *at = (const unsigned char *)text;
  if (!*at) fputc(' ', out); /* Graphviz refuses an empty element. */
  for (int count = 0; *at && count < MOST_CHARACTERS; count++) {
    size_t length = utf8_length(at);
    bool is_noncharacter = length == 3 && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
    if (!length || *at < ' ' || is_noncharacter)
      fputs("\xef\xbf\xbd", out);
    else if (strchr("&<>\"'[]", *at))
      fprintf(out, "&#%d;", *at);
    else if (*at == '\\')
      fputs("\\\\", out);
    else
      fwrite(at, 1, length, out);
    at += length ? length : 1;
  }
  if (*at) fputs("…", out);
}

static void print_line(FILE *out, const char *ink, int points, const char *text) {
  fprintf(out, "<tr><td><font color=%s point-size=\"%d\">", ink, points);
  print_escaped(out, text);
  fputs("</font></td></tr>", out);
}

static void print_inferred(FILE *out, hlo_inference *inference, const hlo_op *op) {
  enum { MOST_ELEMENTS = 6 };
  const hlo_shape *shape = hlo_op_shape(op);
  const char *sizes = sizes_text(inference, op);
  if (*sizes) print_line(out, INFERRED_INK, 10, formatted("sizes %s", sizes));
  if (!hlo_type_size(hlo_shape_type(shape)) || element_count(shape) > MOST_ELEMENTS) return;
  if (holds_integers(op)) {
    const char *values = values_text(inference, op);
    if (values[strspn(values, "?{}, ")])
      print_line(out, INFERRED_INK, 10,
                 formatted("%s %s", strstr(values, "..") ? "in" : "=", values));
  } else if (has_opcode(op, "constant") && hlo_shape_rank(shape) == 0) {
    hlo_literal *value;
    must(hlo_infer(inference, op, HLO_CONSTANT_VALUE, &value));
    print_line(out, INFERRED_INK, 10, formatted("= %s", element_text(hold_literal(value), 0)));
  }
}

static void print_source(FILE *out, const hlo_op *op) {
  int32_t line;
  const char *file = hlo_op_source(op, &line), *name = hlo_op_source_name(op);
  if (name && strcmp(name, hlo_op_name(op)) != 0) print_line(out, FAINT_INK, 9, name);
  if (file) print_line(out, FAINT_INK, 9, formatted("%s:%" PRId32, basename(file), line));
}

static void print_node(FILE *out, hlo_inference *inference, const graph_node *node, size_t number) {
  const hlo_op *op = node->op;
  bool is_root = op == hlo_computation_root(node->computation);
  bool varies = has_dynamic_dimension(hlo_op_shape(op));
  const char *fill = varies ? "#ffedd5" : has_opcode(op, "parameter") ? "#e0f2fe" : "white";
  fprintf(out, "    n%zu [fillcolor=\"%s\", color=%s, penwidth=%d, peripheries=%d, label=<", number,
          fill,
          node->is_focus ? INFERRED_INK
          : varies       ? DYNAMIC_INK
                         : FAINT_INK,
          node->is_focus ? 3 : 1, is_root ? 2 : 1);
  fputs("<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">", out);
  if (!has_opcode(op, hlo_op_name(op))) print_line(out, FAINT_INK, 9, hlo_op_name(op));
  fprintf(out, "<tr><td><b>%s%s</b></td></tr>", hlo_op_opcode(op),
          lone_opcode(op) ? formatted(" by %s", lone_opcode(op)) : "");
  print_line(out, varies ? DYNAMIC_INK : PLAIN_INK, 11, shape_text(hlo_op_shape(op)));
  print_inferred(out, inference, op);
  print_source(out, op);
  if (node->hidden_neighbours)
    print_line(out, FAINT_INK, 9, formatted("+ %zu not shown", node->hidden_neighbours));
  fprintf(out, "</table>>%s];\n",
          node->hidden_neighbours ? ", style=\"rounded,filled,dashed\"" : "");
}

static void print_cluster(FILE *out, hlo_inference *inference, const module_graph *graph,
                          size_t number) {
  const hlo_computation *computation = hlo_module_computation(graph->numbers.module, number);
  bool is_entry = computation == hlo_module_entry(graph->numbers.module), is_open = false;
  for (size_t n = graph->numbers.first_op[number]; n < graph->numbers.first_op[number + 1]; n++) {
    if (!graph->nodes[n].is_shown) continue;
    if (!is_open) {
      fprintf(out, "  subgraph cluster_%zu {\n    fillcolor=\"%s\"; label=<<b>%s", number,
              is_entry ? "#f8fafc" : "#f1f5f9", is_entry ? "ENTRY " : "");
      print_escaped(out, hlo_computation_name(computation));
      fputs("</b>>;\n", out);
      is_open = true;
    }
    size_t mark = held_count();
    print_node(out, inference, &graph->nodes[n], n);
    release_to(mark);
  }
  if (is_open) fputs("  }\n", out);
}

static const char *callee_role(const hlo_op *op, size_t position) {
  if (has_opcode(op, "while")) return position ? "body" : "condition";
  if (!has_opcode(op, "conditional")) return "";
  if (hlo_shape_type(hlo_op_shape(hlo_op_operand(op, 0))) == HLO_PRED)
    return position ? "false" : "true";
  return formatted("branch %zu", position);
}

static void print_edge(FILE *out, const module_graph *graph, graph_edge edge) {
  const graph_node *from = &graph->nodes[edge.from], *to = &graph->nodes[edge.to];
  if (!from->is_shown || !to->is_shown) return;
  fprintf(out, "  n%zu -> n%zu [", edge.from, edge.to);
  if (edge.is_call)
    fprintf(out, "style=dashed, label=\" %s\", ", callee_role(to->op, edge.position));
  else if (hlo_op_operand_count(to->op) > 1)
    fprintf(out, "label=\" %zu\", ", edge.position);
  fprintf(out, "color=%s];\n",
          has_dynamic_dimension(hlo_op_shape(from->op)) ? DYNAMIC_INK : FAINT_INK);
}

void print_dot(FILE *out, const module_graph *graph) {
  fputs(
      "digraph module {\n"
      "  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=\"rounded,filled\",\n"
      "         pencolor=\"#cbd5e1\", fillcolor=white, nodesep=0.25, ranksep=0.25, newrank=true];\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\",\n"
      "        margin=\"0.1,0.03\"];\n"
      "  edge [fontname=Helvetica, fontsize=9, fontcolor=" FAINT_INK ", arrowsize=0.6];\n",
      out);
  hlo_inference *inference = new_inference();
  for (size_t c = 0; c < graph->numbers.computation_count; c++)
    print_cluster(out, inference, graph, c);
  for (size_t e = 0; e < graph->edge_count; e++) {
    size_t mark = held_count();
    print_edge(out, graph, graph->edges[e]);
    release_to(mark);
  }
  fputs("}\n", out);
}
