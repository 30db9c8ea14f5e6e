/* Holds generated code against the interpreter. These need a trap. */
#ifndef TESTS_SUPPORT_TIERS_H
#define TESTS_SUPPORT_TIERS_H

#include "dynhlo/run.h"
#include "hlo/ir.h"

/* Equal shapes and bits, except that any two NaNs are alike. */
bool literals_identical(const hlo_literal *a, const hlo_literal *b);

/* A copy that touches an unreadable page: the one after it, or else the one before. */
hlo_literal *literal_guarded(const hlo_literal *literal, bool at_end);

/* Runs the module on guarded arguments with generation off, forced, and begun in mid-loop. Returns
 * NULL if all give identical results or the same error, and else what differs. A run that passes
 * one of `limits`, which may be NULL, differs from none. */
const char *tiers_difference(const hlo_module *module, hlo_compile_options options,
                             hlo_literal *const *arguments, const hlo_run_options *limits);

#endif
