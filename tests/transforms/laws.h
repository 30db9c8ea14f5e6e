/* What must hold of every transform, checked on any module against outside evidence: finite
 * differences, the adjoint identity, a loop, and the module itself. */
#ifndef TESTS_TRANSFORMS_LAWS_H
#define TESTS_TRANSFORMS_LAWS_H

#include "dynhlo/transforms.h"
#include "tests/support/support.h"

/* Cases give their first fields by position, and leave out the rest. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef struct law_case {
  const char *name;
  /* The entry's instructions, in f64 or c128. They may call the computations in laws.c. It is tried
   * with its `<=` at many sizes, and again without them. */
  const char *entry;
  const char *callees;
  double lowest, highest; /* Of float arguments; by default -1 and 1. */
  uint32_t never_mapped;  /* The set of parameters that decide a size. */
  int64_t trip_bound;
  bool is_only_dynamic;
} law_case;

void expect_laws(const law_case *cases, size_t count);

/* The same for a module that is built already; `about` gives all but the text. */
void expect_laws_of(const hlo_module *module, const law_case *about);

#define LAWS(suite, name, ...)                                                                     \
  Test(suite, name) {                                                                              \
    const law_case cases[] = {__VA_ARGS__};                                                        \
    expect_laws(cases, sizeof cases / sizeof *cases);                                              \
  }

/* A module of an entry's instructions and the computations that they call. */
hlo_module *module_around(const char *entry, const char *callees);

#endif
