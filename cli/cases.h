/* Finding snapshots to test, and the tolerances that an index.tsv beside them gives. */
#ifndef CLI_CASES_H
#define CLI_CASES_H

#include "cli/session.h"

typedef struct test_case {
  const char *path, *name; /* The name has neither folder nor extension. */
  double rtol, atol;       /* Negative where the index gives none. */
} test_case;

typedef struct case_list {
  test_case *at;
  size_t count;
} case_list;

/* Folders are searched at any depth for .pb files, in order of name. `pattern` may be NULL. */
case_list find_cases(const char *const *paths, size_t path_count, const char *pattern);

#endif
