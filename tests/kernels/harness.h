/* Holds kernels against the reference, on every instruction set that can run here. */
#ifndef TESTS_KERNELS_HARNESS_H
#define TESTS_KERNELS_HARNESS_H

#include "hlo/shape_rule.h"
#include "interp/fast/kernels/isa.h"
#include "tests/support/support.h"

/* A test whose body runs inside a trap, and has a `seed`. */
#define KERNEL_TEST(suite, name)                                                                   \
  static void suite##_##name##_body(uint64_t *seed);                                               \
  Test(suite, name) { run_trapped(suite##_##name##_body); }                                        \
  static void suite##_##name##_body(uint64_t *seed __attribute__((unused)))
void run_trapped(void (*body)(uint64_t *seed));

#define PICK(seed, ...)                                                                            \
  ((const int64_t[]){__VA_ARGS__})[random_between(seed, 0, (int64_t)INTS(__VA_ARGS__).count - 1)]
#define FORMAT(...) arena_printf(scratch(), __VA_ARGS__)

/* NULL-terminated. The last has AVX-512's shapes and portable instructions. */
const kernel_isa *const *test_isas(void);

/* Its temporaries are poisoned, and lie in scratch() each in an allocation of its own. */
kernel_context test_context(const kernel_isa *isa, int threads);
void *test_buffer(size_t size);

typedef enum test_values {
  SMALL_INTEGERS, /* Sums of these are exact, in any order. */
  FRACTIONS,
  ANY_BITS,
  EDGE_CASES /* Many ties, among NaNs, infinities, zeros of both signs and the type's limits. */
} test_values;

void fill_values(uint64_t *seed, hlo_type type, void *data, int64_t count, test_values values);

/* A view of fresh memory with its dimensions reordered, spaced out or reversed at random. */
array_view random_view(uint64_t *seed, hlo_type type, const int64_t *dims, int rank);

/* "f32[2,3]", and "{2,3}". */
const char *shape_text(hlo_type type, const int64_t *dims, int rank);
const char *list_text(const int64_t *values, int count);
const char *window_text(const window_dimension *along, int rank);

/* A computation of the scalars a and b. */
const char *binary_text(const char *name, hlo_type type, const char *body);

void shuffle(uint64_t *seed, int64_t *values, int count);

/* The root of a module that scratch() holds. */
const hlo_op *root_of(const char *text);

/* The root's operands are parameters, constants or iotas. Its kernel must give the reference's very
 * values (within rounding, for FRACTIONS), whatever the strides, and the same bits on any threads.
 */
void check_kernel(uint64_t *seed, test_values values, const char *text);

/* The same, once `edit` has had its way with the operands' random values. */
typedef void operand_editor(uint64_t *seed, hlo_literal *const *operands);
void check_kernel_after(uint64_t *seed, test_values values, const char *text, operand_editor *edit);

void expect_no_kernel(const char *text);

/* How many windows of `window_size` fit along a dimension of `size`, padded and dilated. */
int64_t window_count(const window_dimension *dimension, int64_t size, int64_t window_size);

#endif
