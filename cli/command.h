/* Commands and their flags. To add a command, write commands/NAME.c and a row of commands.def. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/session.h"
#include "hlo/base/words.h"

typedef struct flag {
  const char *name;  /* As in "--engine". "--output" is also "-o". */
  const char *value; /* What help calls its value; NULL if it takes none. */
  const char *help;
} flag;

/* A list that ends at a flag with no name. */
#define FLAGS(...) ((const flag[]){__VA_ARGS__, {NULL, NULL, NULL}})

typedef struct invocation {
  const struct command *command;
  const char **operands;
  size_t operand_count;
  struct given_flag *flags;
  size_t flag_count;
} invocation;

enum { MAX_FLAG_LISTS = 5, ANY_NUMBER = 1 << 30 };

typedef struct command {
  const char *name;
  const char *usage;   /* What follows the name, as in "MODULE -o OUT". */
  const char *summary; /* One line. */
  const char *details; /* May be NULL. */
  const char *example;
  size_t least_operands, most_operands;
  const flag *flags[MAX_FLAG_LISTS];
  int (*run)(const invocation *call); /* Returns the exit status. */
} command;

#define COMMAND(name) extern const command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* `words` start with the command's name. Ends the process on --help or wrong usage. */
invocation parse_invocation(const command *chosen, int word_count, char **words);

void print_help(const command *chosen);

_Noreturn void usage_error(const invocation *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The flags below end the process with a usage error if their value is malformed. */
bool has_flag(const invocation *call, const char *name);

void refuse_both(const invocation *call, const char *name, const char *other);

/* The last value given, or NULL. */
const char *flag_text(const invocation *call, const char *name);
const char *required_flag(const invocation *call, const char *name);

/* For a flag that may be repeated: its value the `index`th time, or NULL. */
const char *flag_occurrence(const invocation *call, const char *name, size_t index);

int64_t flag_integer(const invocation *call, const char *name, int64_t least, int64_t most,
                     int64_t absent);

/* A finite number from 0 up. */
double flag_number(const invocation *call, const char *name, double absent);

/* As in 512M or 2G; 0 if absent. */
uint64_t flag_bytes(const invocation *call, const char *name);

/* The position of the value among the NULL-terminated choices; 0 if absent. */
int flag_choice(const invocation *call, const char *name, const char *const *choices);

/* Numbers from 0 up, between commas. Where `allows_none`, the word "none" gives -1. */
const int64_t *flag_list(const invocation *call, const char *name, bool allows_none, size_t *count);

/* Reads digits off the front of `*rest`. False if there are none, or too many. */
bool take_integer(const char **rest, int64_t *value);

/* "; did you mean X?", or "". */
const char *suggestion_text(const suggestion *found);

#endif
