/* What all tests share. Literals and modules returned here are the caller's to release. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include "dynhlo/formats.h"
#include "dynhlo/run.h"

#include <criterion/criterion.h>
#include <stdbool.h>

/* Fails the test with the error's message, if there is one. */
#define OK(call) expect_no_error(call, __FILE__, __LINE__)
void expect_no_error(hlo_error *error, const char *file, int line);

/* Expects an error whose message holds `words`, and frees it. */
#define FAILS(call, words) expect_error(call, words, __FILE__, __LINE__)
void expect_error(hlo_error *error, const char *words, const char *file, int line);

/* Lets this thread make `count` more allocations and fails the next; -1 fails none. */
void memory_fail_after(int64_t count);

/* Whether the failure that memory_fail_after asked for is still to come. */
bool memory_failure_pending(void);

/* The blocks that this thread has allocated, less those that it has freed. */
int64_t memory_live_blocks(void);

hlo_module *module_of(const char *text);
hlo_literal *literal_of(const char *text);

/* A NULL-terminated list of arguments in HLO syntax: ARGS("f32[2] {1, 2}", "s32[] 1"). */
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_ARGS ((const char *const[]){NULL})

/* Compiles and runs once. */
hlo_error *run_on(hlo_engine engine, const hlo_module *module, hlo_literal *const *arguments,
                  size_t count, hlo_literal **result);

/* Whether the fast engine's plan passes its verifier. */
hlo_error *verify_plan(const hlo_executable *executable);
hlo_error *run_on_text(hlo_engine engine, const hlo_module *module, const char *const *arguments,
                       hlo_literal **result);

/* Equal shapes and integers, NaNs in the same places, and floats within tolerance * (1 + |want|).
 */
bool literals_close(const hlo_literal *got, const hlo_literal *want, double tolerance);

#define EXPECT_CLOSE(got, want, tolerance) expect_close(got, want, tolerance, __FILE__, __LINE__)
void expect_close(const hlo_literal *got, const hlo_literal *want, double tolerance,
                  const char *file, int line);

/* Runs on both engines, and expects the literal `want`, given in HLO syntax. */
#define EXPECT_RUN(module, arguments, want, tolerance)                                             \
  expect_run(module, arguments, want, tolerance, __FILE__, __LINE__)
void expect_run(const hlo_module *module, const char *const *arguments, const char *want,
                double tolerance, const char *file, int line);

/* Runs on both engines, and expects an error whose message holds `words`. */
#define EXPECT_RUN_FAILS(module, arguments, words)                                                 \
  expect_run_fails(module, arguments, words, __FILE__, __LINE__)
void expect_run_fails(const hlo_module *module, const char *const *arguments, const char *words,
                      const char *file, int line);

/* For a test that starts threads in a forked child, which makes qemu-user itself abort. */
void skip_under_qemu(void);

/* A seeded generator for property tests: `uint64_t seed = 1;` */
uint64_t random_bits(uint64_t *seed);
int64_t random_between(uint64_t *seed, int64_t lowest, int64_t highest); /* Inclusive. */
double random_unit(uint64_t *seed);                                      /* In [0, 1). */

/* Floats and complex parts in [-1, 1); integers in -9..9, wrapped to the type. */
hlo_literal *random_literal(uint64_t *seed, hlo_type type, const int64_t *dims, size_t rank);

#endif
