#ifndef TESTS_SUPPORT_KERNEL_COVERAGE_H
#define TESTS_SUPPORT_KERNEL_COVERAGE_H

#include "hlo/ir.h"

/* Whether the fast engine computes the op at this type without the reference's help, given a usual
 * reducer or comparator if it takes one. */
bool fast_has_kernel(opcode code, hlo_type type);

#endif
