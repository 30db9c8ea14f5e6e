/* Holds a program, and those that differ from it by one word, against the reference. All of these
 * need a trap. */
#ifndef TESTS_FAST_AGREEMENT_H
#define TESTS_FAST_AGREEMENT_H

#include "hlo/ir.h"
#include "tests/support/support.h"

/* A test whose body runs inside a trap, and has a `seed`. */
#define TRAPPED_TEST(suite, name)                                                                  \
  static void suite##_##name##_body(uint64_t *seed);                                               \
  Test(suite, name) { run_in_trap(suite##_##name##_body); }                                        \
  static void suite##_##name##_body(uint64_t *seed __attribute__((unused)))
void run_in_trap(void (*body)(uint64_t *seed));

#define FORMAT(...) arena_printf(scratch(), __VA_ARGS__)

/* On random arguments, the engines must give the same values or both fail. Returns the kinds of the
 * steps that ran, each followed by a space. */
const char *expect_agreement(uint64_t *seed, const char *source, int runs);

/* On these arguments, which it releases, each instruction set that can run here must come close to
 * the reference, and give the same bits on any threads. Returns the kinds as above, and the most
 * memory that a run on one thread held. */
const char *expect_close_everywhere(const char *source, hlo_literal *const *arguments,
                                    double tolerance, uint64_t *peak_bytes);

/* expect_agreement for each valid program with one digit or word changed, outside the words `kept`.
 */
void expect_near_misses_agree(uint64_t *seed, const char *source, const char *kept);

#endif
