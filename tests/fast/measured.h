/* Runs of the fast engine, with what they reveal about its plan. */
#ifndef TESTS_FAST_MEASURED_H
#define TESTS_FAST_MEASURED_H

#include "hlo/ir.h"
#include "tests/support/support.h"

typedef struct measured {
  uint64_t peak_bytes;
  /* Each step that ran and is not a move or size arithmetic, as "kind(op,op)xCALLS ". */
  char steps[2048];
} measured;

/* Runs a module's text on both engines, expects them to agree, and measures the fast one. The
 * arguments are `scalars` for the first parameters, and random for the rest. */
measured measure(const char *text, const char *const *scalars);

/* The same on the fast engine alone, which must give `want`. */
measured measure_alone(const char *text, const char *const *scalars, const char *want);

#define EXPECT_STEPS(run, want) cr_expect_str_eq((run).steps, want, "ran: %s", (run).steps)

#define SUM_AND_MAX                                                                                \
  "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = add(a, b) }\n"                   \
  "max { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = maximum(a, b) }\n"

#endif
