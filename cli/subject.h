/* Something that runs modules: one of our engines, or a user's backend. What is returned is held by
 * the session. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "cli/command.h"
#include "cli/values.h"

typedef struct subject {
  const char *backend;    /* A shell command, or NULL for the engine in `compile`. */
  double backend_seconds; /* 0 for no limit. */
  hlo_compile_options compile;
  hlo_run_options run;
} subject;

extern const subject reference_subject;

/* With run_flags. */
extern const flag subject_flags[];
subject subject_from(const invocation *call);
tolerance tolerance_from(const invocation *call);

typedef enum verdict { PASSED, WRONG, REFUSED, CRASHED, HUNG, VERDICT_COUNT } verdict;

/* Either a result, or why there is none. */
typedef struct attempt {
  verdict verdict;
  hlo_literal *result;
  const char *failure;
} attempt;

/* `arguments` is a tuple. */
attempt run_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments);

/* Runs, and gives the verdict WRONG, with the reason as the failure, if the result is not `want`.
 */
attempt judge_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments,
                      const hlo_literal *want, tolerance allowed);

/* A snapshot's result, or else all the arrays of an array file. A pipe is refused. */
hlo_error *load_result(const char *path, hlo_literal **result);

/* describe_mismatch for a result from a file, which may have lost its nesting and tokens. */
const char *describe_stored_mismatch(const hlo_literal *got, const hlo_literal *want,
                                     tolerance allowed);

#endif
