#ifndef HLO_SHARED_MODULE_H
#define HLO_SHARED_MODULE_H

#include "hlo/ir.h"

/* A module that shares all of this one's parts, so that the caller can replace some. It is held by
 * scratch(). */
hlo_module *module_sharing(const hlo_module *module);

#endif
