/* Runs the command as a user does, through a shell, in the test's folder. */
#ifndef TESTS_SUPPORT_COMMAND_H
#define TESTS_SUPPORT_COMMAND_H

#include "tests/support/files.h"

/* Expects the status, and `words` in what is printed: on standard error if they start with "!".
 * Returns standard output. */
const char *dynhlo(const char *arguments, int status, const char *words);

#endif
