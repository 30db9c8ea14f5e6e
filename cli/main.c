#include "cli/command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL};

static void print_overview(FILE *out) {
  fputs("dynhlo builds, analyses and runs XLA HLO with bounded dynamic dimensions.\n\n"
        "Usage: dynhlo COMMAND [ARGUMENT...]\n\nCommands:\n",
        out);
  for (const command *const *each = commands; *each; each++)
    fprintf(out, "  %-9s %s\n", (*each)->name, (*each)->summary);
  fputs("\nA MODULE is HLO text, StableHLO text or bytecode, a serialized jax.export, or an\n"
        "HloModuleProto, HloProto or HloSnapshot.\n"
        "`dynhlo COMMAND --help` describes a command, and `dynhlo --version` gives the version.\n"
        "The exit status is 0 on success, 1 on refused input or failure, and 2 on wrong usage.\n\n"
        "Example:\n  dynhlo run model.hlo 'f32[3] {1, 2, 3}'\n",
        out);
}

static const command *command_named(const char *name) {
  suggestion found = {.word = name};
  for (const command *const *each = commands; *each; each++) {
    if (strcmp((*each)->name, name) == 0) return *each;
    consider_spelling(&found, (*each)->name);
  }
  consider_spelling(&found, "--help");
  consider_spelling(&found, "--version");
  fprintf(stderr, "dynhlo: unknown command `%s`%s\nTry `dynhlo --help`.\n", name,
          suggestion_text(&found));
  quit(STATUS_USAGE);
}

static int dispatch(int count, char **words) {
  if (count == 0) {
    print_overview(stderr);
    return STATUS_USAGE;
  }
  if (strcmp(words[0], "--version") == 0) {
    printf("dynhlo %s\n", hlo_version());
    return STATUS_OK;
  }
  if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
      strcmp(words[0], "help") == 0) {
    if (count > 1)
      print_help(command_named(words[1]));
    else
      print_overview(stdout);
    return STATUS_OK;
  }
  invocation call = parse_invocation(command_named(words[0]), count, words);
  return call.command->run(&call);
}

/* Unlike SIG_IGN, this does not pass to the programs that we run. */
static void ignore_signal(int number) { (void)number; }

int main(int argc, char **argv) {
  /* Past a file size limit, a write then fails and its unfinished file is removed. */
  signal(SIGXFSZ, ignore_signal);
  static char message_buffer[BUFSIZ];
  setvbuf(stderr, message_buffer, _IOLBF, sizeof message_buffer);
  quit(dispatch(argc - 1, argv + 1));
}
