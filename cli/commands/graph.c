#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "dynhlo/formats.h"

#include <errno.h>
#include <string.h>

/* Graphviz takes minutes over more, and nobody could read the picture. */
enum { MOST_DRAWN = 2000 };

static char *picture_of(const char *text, const char *format, size_t *size) {
  char *folder = temporary_folder();
  const char *source = formatted("%s/graph.dot", folder), *picture = formatted("%s/graph", folder);
  must(hlo_bytes_save(text, strlen(text), source));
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
  hlo_draw_options options = {sizeof options, focus, radius, format ? MOST_DRAWN : 0};
  char *text;
  hlo_error *error = hlo_module_draw(load_module(call), &options, &text);
  if (hlo_error_code(error) == HLO_LIMIT)
    die("%s; choose some with --focus and --radius, or write a .dot file",
        hlo_error_message(hold_error(error)));
  must(error);
  size_t size = strlen(hold(hlo_free, text));
  const char *bytes = format ? picture_of(text, format, &size) : text;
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
