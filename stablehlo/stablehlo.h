/* StableHLO, read into an ordinary bounded HLO module, and written from a static one. */
#ifndef STABLEHLO_STABLEHLO_H
#define STABLEHLO_STABLEHLO_H

#include "dynhlo/formats.h"
#include "stablehlo/export/export.h"

/* Raises on failure; the module is held by scratch(). `options` is normalised and not NULL. Clears
 * `*blamed` at the point from which errors name the input themselves, with a place in it. */
hlo_module *stablehlo_read(byte_string source, const hlo_read_options *options,
                           const char *volatile *blamed);

/* Raises on a dynamic module, and on what StableHLO cannot say. */
void stablehlo_write(text *out, const hlo_module *module);

#endif
