/* The convention of padded modules, written out apart from the padder. Everything here raises, and
 * gives what scratch() holds. */
#ifndef TESTS_SUPPORT_PADDING_H
#define TESTS_SUPPORT_PADDING_H

#include "hlo/ir.h"

/* Also raises if anything in it is dynamic, or is a check or a target that only dynhlo knows. */
hlo_module *padded_module(const hlo_module *module);

/* From a tuple of a module's arguments to a tuple of the padded one's, with poison for padding. */
hlo_literal *padded_arguments(const hlo_module *module, const hlo_literal *arguments);

/* Back to the module's own result, or NULL if the status is not 0. Raises unless padding is zero.
 */
hlo_literal *unpadded_result(const hlo_module *module, const hlo_literal *results);

#endif
