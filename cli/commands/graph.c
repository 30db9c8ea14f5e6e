#include "cli/drawing.h"
#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Graphviz takes minutes over more, and nobody could read the picture. */
enum { MOST_DRAWN = 2000 };

static void add_edge(module_graph *graph, graph_edge edge) {
  graph->edges = grown(graph->edges, graph->edge_count, sizeof edge);
  graph->edges[graph->edge_count++] = edge;
}

static size_t root_number(const numbering *numbers, const hlo_computation *computation) {
  return numbers->first_op[computation_number(numbers, computation)] +
         hlo_op_index(hlo_computation_root(computation));
}

/* Callers come first here, so that a computation is shown only if a shown op needs it. */
static module_graph graph_of(const hlo_module *module) {
  module_graph graph = {.numbers = number_module(module)};
  graph.nodes = allocate(graph.numbers.op_count, sizeof *graph.nodes);
  bool *is_needed = allocate(graph.numbers.computation_count, sizeof *is_needed);
  is_needed[computation_number(&graph.numbers, hlo_module_entry(module))] = true;
  for (size_t c = graph.numbers.computation_count; c-- > 0;) {
    const hlo_computation *computation = hlo_module_computation(module, c);
    size_t first = graph.numbers.first_op[c];
    for (size_t i = 0; i < hlo_computation_op_count(computation); i++) {
      const hlo_op *op = hlo_computation_op(computation, i);
      graph.nodes[first + i] = (graph_node){op, computation, .is_shown = is_needed[c]};
      for (size_t k = 0; k < hlo_op_operand_count(op); k++)
        add_edge(&graph,
                 (graph_edge){first + hlo_op_index(hlo_op_operand(op, k)), first + i, k, false});
      for (size_t k = 0; k < hlo_op_callee_count(op) && !lone_opcode(op); k++) {
        const hlo_computation *callee = hlo_op_callee(op, k);
        is_needed[computation_number(&graph.numbers, callee)] |= is_needed[c];
        add_edge(&graph, (graph_edge){root_number(&graph.numbers, callee), first + i, k, true});
      }
    }
  }
  return graph;
}

/* Names may repeat from one computation to the next; then all of them are in focus. */
static void find_focus(module_graph *graph, const char *name) {
  suggestion found = {.word = name};
  bool exists = false;
  for (size_t n = 0; n < graph->numbers.op_count; n++) {
    graph_node *node = &graph->nodes[n];
    exists |= node->is_shown = node->is_focus = strcmp(hlo_op_name(node->op), name) == 0;
    consider_spelling(&found, hlo_op_name(node->op));
  }
  if (!exists) die("no instruction is named `%s`%s", name, suggestion_text(&found));
}

static void widen_focus(module_graph *graph, int64_t radius) {
  bool *is_reached = allocate(graph->numbers.op_count, sizeof *is_reached);
  for (int64_t step = 0; step < radius; step++) {
    for (const graph_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
      if (graph->nodes[edge->from].is_shown || graph->nodes[edge->to].is_shown)
        is_reached[edge->from] = is_reached[edge->to] = true;
    for (size_t n = 0; n < graph->numbers.op_count; n++) graph->nodes[n].is_shown |= is_reached[n];
  }
  for (size_t e = 0; e < graph->edge_count; e++) {
    graph_node *from = &graph->nodes[graph->edges[e].from], *to = &graph->nodes[graph->edges[e].to];
    from->hidden_neighbours += !to->is_shown;
    to->hidden_neighbours += !from->is_shown;
  }
}

static void print_graph(FILE *out, const void *graph) { print_dot(out, graph); }

static char *picture_of(const module_graph *graph, const char *format, size_t *size) {
  size_t shown = 0;
  for (size_t n = 0; n < graph->numbers.op_count; n++) shown += graph->nodes[n].is_shown;
  if (shown > MOST_DRAWN)
    die("%zu instructions are too many to draw (the limit is %d); choose some with --focus and "
        "--radius, or write a .dot file",
        shown, MOST_DRAWN);
  char *text = printed(print_graph, graph, size), *folder = temporary_folder();
  const char *source = formatted("%s/graph.dot", folder), *picture = formatted("%s/graph", folder);
  must(hlo_bytes_save(text, *size, source));
  ending end = run_program((const char *[]){"dot", "-T", format, "-o", picture, source, NULL}, 0);
  /* POSIX lets a spawn report a missing program as exit status 127. */
  if ((end.how == NOT_STARTED && end.number == ENOENT) || (end.how == EXITED && end.number == 127))
    die("drawing needs Graphviz's `dot`, which is not on the PATH; install Graphviz (on Debian, "
        "`apt install graphviz`), or write a .dot file");
  if (!succeeded(end)) die("Graphviz's `dot` %s", ending_text(end));
  char *bytes = read_file(picture, size);
  remove_folder(folder);
  return bytes;
}

/* NULL for Graphviz's own language. */
static const char *picture_format(const invocation *call, const char *path) {
  if (has_no_extension(path) || has_suffix(path, ".dot") || has_suffix(path, ".gv")) return NULL;
  static const char *const suffixes[] = {".svg", ".png", ".pdf", NULL};
  for (const char *const *suffix = suffixes; *suffix; suffix++)
    if (has_suffix(path, *suffix)) return *suffix + 1;
  usage_error(call, "the output must end in .svg, .png, .pdf or .dot, unlike `%s`", path);
}

static int graph(const invocation *call) {
  const char *output = output_path(required_flag(call, "--output"));
  const char *focus = flag_text(call, "--focus");
  const char *format = picture_format(call, output);
  int64_t radius = flag_integer(call, "--radius", 0, 100, 2);
  if (!focus && has_flag(call, "--radius")) usage_error(call, "--radius needs --focus");
  check_writable(output);
  module_graph drawn = graph_of(load_module(call));
  if (focus) {
    find_focus(&drawn, focus + (*focus == '%'));
    widen_focus(&drawn, radius);
  }
  size_t size;
  const char *bytes =
      format ? picture_of(&drawn, format, &size) : printed(print_graph, &drawn, &size);
  must(hlo_bytes_save(bytes, size, output));
  return STATUS_OK;
}

const command graph_command = {
    .name = "graph",
    .usage = "MODULE -o OUT",
    .summary = "Draws a module, with its dynamic dimensions and inferred bounds",
    .details = "Orange marks dynamic shapes, blue what is inferred of sizes and values, and a\n"
               "double border a computation's root. Pictures need Graphviz.",
    .example = "dynhlo graph model.hlo --focus dot.42 --radius 3 -o model.svg",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {FLAGS({"--output", "OUT", "A .svg, .png, .pdf or .dot file; - for DOT on stdout"},
                    {"--focus", "NAME", "Shows only the surroundings of this instruction"},
                    {"--radius", "N", "How many edges away those reach (default: 2)"}),
              module_flags},
    .run = graph};
