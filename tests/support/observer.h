#ifndef TESTS_SUPPORT_OBSERVER_H
#define TESTS_SUPPORT_OBSERVER_H

#include "dynhlo/inference.h"
#include "tests/support/support.h"

/* Runs the module on the reference, and returns an error if the value of any op of the entry lies
 * outside what `inference` says of it, sizes included. A run that fails proves nothing, and is no
 * error. Adds the number of values that it checked to `*checked`. */
hlo_error *run_against_inference(const hlo_module *module, hlo_inference *inference,
                                 hlo_literal *const *arguments, size_t count, size_t *checked);

#endif
