/* What the builder's tests share. Each test has a fresh root builder, `b`. */
#ifndef TESTS_BUILDER_FIXTURE_H
#define TESTS_BUILDER_FIXTURE_H

#include "builder/builder.h"
#include "dynhlo/list.h"
#include "tests/support/support.h"

extern hlo_builder *b;

void start_builder(void);
void end_builder(void);
#define BUILDER_SUITE(name) TestSuite(name, .init = start_builder, .fini = end_builder)

/* Replaces `b`, for a program with other parameters. */
void restart(void);

/* The next parameter of `b`; the one parameter of a new sub-builder. */
hlo_op *parameter(const char *shape);
hlo_op *sub_parameter(hlo_builder **sub, const char *name, const char *shape);

/* A constant, in HLO syntax. */
hlo_op *constant(const char *text);
hlo_op *s32(hlo_builder *builder, int64_t value);
hlo_op *element(hlo_builder *builder, hlo_op *tuple, int64_t index);

/* A new s32 parameter that is clamped to a range. */
hlo_op *parameter_between(int64_t lowest, int64_t highest);

/* Each index is a column of its own row. The caller makes that dimension a window, or collapses it.
 */
hlo_indexing indexing_within_rows(void);

#define VECTOR_OF(...) hlo_size_vector(b, OPS(__VA_ARGS__))
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

#define HAS_SHAPE(op, shape) has_shape(op, shape, __FILE__, __LINE__)
void has_shape(hlo_op *op, const char *shape, const char *file, int line);

/* Builds a module, and runs it on both engines after a trip through HLO text. */
#define GIVES(op, arguments, want) gives(op, arguments, want, __FILE__, __LINE__)
void gives(hlo_op *op, const char *const *arguments, const char *want, const char *file, int line);

#define RUN_FAILS(op, arguments, words) run_fails(op, arguments, words, __FILE__, __LINE__)
void run_fails(hlo_op *op, const char *const *arguments, const char *words, const char *file,
               int line);

/* Expects NULL and an error that holds `words`, and lets the builder go on. */
#define REFUSED(result, words) refused(result, words, __FILE__, __LINE__)
void refused(const void *result, const char *words, const char *file, int line);

/* Whether the text of the module for `op` holds `words`. */
bool emits(hlo_op *op, const char *words);

#endif
