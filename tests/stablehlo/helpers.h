/* Reading StableHLO in tests. */
#ifndef TESTS_STABLEHLO_HELPERS_H
#define TESTS_STABLEHLO_HELPERS_H

#include "tests/support/support.h"

/* The text is called test.mlir. A `bound` of 0 gives none. */
hlo_error *read_mlir(const char *text, int64_t bound, hlo_module **module);
hlo_module *mlir_module_of(const char *text, int64_t bound);

/* Runs on both engines, and expects the literal `want`. */
#define EXPECT_MLIR(text, arguments, want) EXPECT_MLIR_CLOSE(text, 0, arguments, want, 0)
#define EXPECT_MLIR_CLOSE(text, bound, arguments, want, tolerance)                                 \
  expect_mlir(text, bound, arguments, want, tolerance, __FILE__, __LINE__)
void expect_mlir(const char *text, int64_t bound, const char *const *arguments, const char *want,
                 double tolerance, const char *file, int line);

/* The same for `?` dimensions: at the bound `least`, at one more, and at a generous one. */
#define EXPECT_AT_ANY_BOUND(text, least, arguments, want)                                          \
  expect_at_any_bound(text, least, arguments, want, __FILE__, __LINE__)
void expect_at_any_bound(const char *text, int64_t least, const char *const *arguments,
                         const char *want, const char *file, int line);

/* Expects reading, with a bound of 8, to fail with these words. */
#define EXPECT_REFUSED(text, words) FAILS(read_mlir(text, 8, &(hlo_module *){0}), words)

/* Expects the module, written as HLO text, to hold these words. */
#define EXPECT_HLO(text, words) expect_hlo(text, words, __FILE__, __LINE__)
void expect_hlo(const char *text, const char *words, const char *file, int line);

#endif
