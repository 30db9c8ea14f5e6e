/* Checks of modules given as text, on the reference engine. */
#ifndef TESTS_REFERENCE_CHECKS_H
#define TESTS_REFERENCE_CHECKS_H

#include "tests/support/support.h"

/* Reads a module, or the ops of an entry computation alone, as all these checks do. */
hlo_module *module_of_ops(const char *source);

/* Expects a module without parameters to give the literal `want`, on the fast engine too. */
#define GIVES(text, want, tolerance) expect_value(text, want, tolerance, __FILE__, __LINE__)
void expect_value(const char *text, const char *want, double tolerance, const char *file, int line);

/* Expects compiling to fail with a message that holds `words`. */
#define REFUSED(text, words) expect_error(compile_text(text), words, __FILE__, __LINE__)
hlo_error *compile_text(const char *text);

/* Expects the module to compile, and its run to fail with a message that holds `words`. */
#define RUN_FAILS(text, words)                                                                     \
  (OK(compile_text(text)),                                                                         \
   expect_error(run_text(text, NULL, NULL, NULL), words, __FILE__, __LINE__))

/* Compiles and runs a module without parameters. Any pointer but `text` may be NULL. */
hlo_error *run_text(const char *text, const hlo_compile_options *compiling,
                    const hlo_run_options *running, hlo_literal **result);

/* Expects the literal `want`, and releases `got`. */
#define TAKE_EXPECTING(got, want) take_expecting(got, want, __FILE__, __LINE__)
void take_expecting(hlo_literal *got, const char *want, const char *file, int line);

/* A computation that applies one opcode to two scalars. */
#define REDUCER(name, type, opcode)                                                                \
  name " {\n a = " type "[] parameter(0)\n b = " type "[] parameter(1)\n ROOT c = " opcode         \
       "(a, b)\n}\n"

#endif
