/* Something that runs modules: one of our engines, or a user's backend. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "cli/command.h"

typedef struct subject {
  const char *backend;    /* A shell command, or NULL for the engine in `compile`. */
  double backend_seconds; /* 0 for no limit. */
  hlo_compile_options compile;
  hlo_run_options run;
} subject;

/* With run_flags. */
extern const flag subject_flags[];
subject subject_from(const invocation *call);
hlo_tolerance tolerance_from(const invocation *call);

/* The codes of a backend's failures. */
enum {
  WRONG = HLO_INVALID,
  REFUSED = HLO_UNSUPPORTED,
  CRASHED = HLO_RUN_FAILED,
  HUNG = HLO_CANCELLED
};

/* An hlo_backend_function, whose context is a subject. */
hlo_error *try_subject(void *context, const hlo_module *module, const hlo_literal *arguments,
                       hlo_literal **result);

/* A snapshot's result, or else all the arrays of an array file. A pipe is refused. */
hlo_error *load_result(const char *path, hlo_literal **result);

/* How `got` differs from `want`, held by the session; or NULL. */
const char *mismatch_text(const hlo_literal *got, const hlo_literal *want, hlo_tolerance allowed);

#endif
