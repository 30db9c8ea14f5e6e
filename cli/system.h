/* Other programs, and the files that they are given. Any failure here ends the process. */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include "cli/session.h"

#include <stdio.h>

bool has_suffix(const char *text, const char *suffix);

/* A new, empty folder. It goes, with all that is in it, when the session lets go of it. */
const char *temporary_folder(void);

/* Held by the session, and followed by a NUL. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

/* Whole or not at all. Pipes and devices are written in place, and "-" is standard output. */
void write_file(const char *path, const char *bytes, size_t size);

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
