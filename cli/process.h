/* Running other programs. What is returned is held by the session. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "cli/session.h"

/* How long a user's command gets, unless --timeout says. */
enum { COMMAND_SECONDS = 60 };

typedef struct ending {
  enum { EXITED, KILLED, TIMED_OUT, NOT_STARTED } how;
  int number;             /* The exit status, the signal or the errno. */
  const char *output;     /* Standard output and error together. */
  const char *last_words; /* The last line of those, or "". */
} ending;

/* Runs a program from the PATH, without a shell. `words` ends at NULL. With a timeout it gets a
 * process group of its own, all of which is ended with it. */
ending run_program(const char *const *words, double timeout_seconds);

/* Runs a user's shell command on one or two paths, which are its $1 and $2. A command that does not
 * mention $1 has them appended. Ends the process if the shell cannot find the command. */
ending run_shell(const char *script, const char *first, const char *second, double timeout_seconds);

bool succeeded(ending end);

/* As in "exited with status 1: its last words". */
const char *ending_text(ending end);

#endif
