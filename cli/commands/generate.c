#include "cli/command.h"
#include "dynhlo/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* With its parents. */
static void make_folder(const char *path) {
  for (const char *end = path; *end;) {
    end = strchrnul(end + 1, '/');
    const char *folder = formatted("%.*s", (int)(end - path), path);
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) die("%s: %s", folder, strerror(errno));
  }
}

static int generate(const invocation *call) {
  const char *folder = required_flag(call, "--output");
  if (strcmp(folder, "-") == 0) usage_error(call, "-o needs a folder, not standard output");
  int64_t seed = flag_integer(call, "--seed", 0, INT64_MAX, 0);
  int64_t count = flag_integer(call, "--count", 1, 1000000, 100);
  hlo_generate_options options = {.struct_size = sizeof options,
                                  .steps = flag_integer(call, "--steps", 1, 64, 0),
                                  .dynamic_entry = has_flag(call, "--dynamic-entry"),
                                  .padded = has_flag(call, "--padded")};
  make_folder(folder);
  for (int64_t i = 0; i < count; i++) {
    show_progress("%" PRId64 " of %" PRId64, i + 1, count);
    size_t mark = held_count();
    hlo_module *module;
    hlo_literal *arguments, *result;
    must(hlo_generate((uint64_t)seed, (uint64_t)i, &options, &module, &arguments, &result));
    must(hlo_snapshot_save(hold_module(module), hold_literal(arguments), hold_literal(result),
                           formatted("%s/case_%" PRId64 "_%" PRId64 ".pb", folder, seed, i)));
    release_to(mark);
  }
  clear_progress();
  printf("Wrote %" PRId64 " snapshot%s to %s\n", count, count == 1 ? "" : "s", folder);
  return STATUS_OK;
}

const command generate_command = {
    .name = "generate",
    .usage = "[--seed S] [--count N] -o DIR",
    .summary = "Writes random dynamic programs with their results, to test a backend",
    .details =
        "Each is a snapshot named case_S_I.pb, for `dynhlo test DIR --backend COMMAND`. Its\n"
        "parameters and results are static, and sizes are set inside the program.",
    .example = "dynhlo generate --seed 7 --count 200 -o cases",
    .flags = {FLAGS({"--output", "DIR", "The folder to write to, which is made if need be"},
                    {"--seed", "S", "Equal seeds give equal programs (default: 0)"},
                    {"--count", "N", "How many to write (default: 100)"},
                    {"--steps", "N", "The most steps, of a few ops each, in one (default: 6)"},
                    {"--dynamic-entry", NULL, "Gives parameters and results dynamic shapes"},
                    {"--padded", NULL, "Writes each as `dynhlo pad` would, with nothing dynamic"})},
    .run = generate};
