/* Building and running on the tools' behalf. What is returned is held by scratch(). */
#ifndef CONFORMANCE_SUBJECT_H
#define CONFORMANCE_SUBJECT_H

#include "dynhlo/builder.h"
#include "dynhlo/conformance.h"
#include "hlo/base/trap.h"
#include "hlo/ir.h"

hlo_builder *scratch_builder(const char *name);

/* Hands the caller's reference over to scratch(). It may be NULL. */
hlo_module *module_adopt(hlo_module *module);

/* Frees an error that the caller can go on from, and returns its message, or NULL for none. A lack
 * of memory is raised. */
const char *tolerated(hlo_error *error);

/* Something that runs modules: one of our engines, or a backend. */
typedef struct subject {
  hlo_backend_function backend;
  void *context;
  hlo_compile_options compile;
  hlo_run_options run;
} subject;

extern const subject reference_subject;

enum { WRONG_RESULT = -1 };

/* Either a result, or why there is none. */
typedef struct outcome {
  hlo_code verdict; /* Or WRONG_RESULT. */
  hlo_literal *result;
  const char *failure;
} outcome;

outcome run_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments);

/* Raises if the run fails. */
hlo_literal *result_of_run(outcome run);

/* Raises unless it is a tuple. */
void require_argument_tuple(const hlo_literal *arguments);

/* How `got` differs from `want`, or NULL. */
const char *describe_mismatch(const hlo_literal *got, const hlo_literal *want,
                              const hlo_tolerance *given);

/* The array cut to `dims`, or extended with bytes that are `filler`. */
hlo_literal *array_refilled(const hlo_literal *array, const int64_t *dims, int filler);

/* Ops are numbered through the whole module. This is the first number in each computation, and
 * then the count of all. */
const size_t *first_op_numbers(const hlo_module *module);

#endif
