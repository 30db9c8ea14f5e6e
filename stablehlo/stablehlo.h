/* StableHLO, read into an ordinary bounded HLO module, and written from a static one. */
#ifndef STABLEHLO_STABLEHLO_H
#define STABLEHLO_STABLEHLO_H

#include "dynhlo/formats.h"
#include "stablehlo/export/export.h"

/* Raises on failure; the module is held by scratch(). `options` is normalised and not NULL. Clears
 * `*blamed` at the point from which errors name the input themselves, with a place in it. */
hlo_module *stablehlo_read(byte_string source, const hlo_read_options *options,
                           const char *volatile *blamed);

/* If `source` is an export that carries a VJP, makes that the derivative of the module that was
 * just read from it. */
void stablehlo_keep_vjp(hlo_module *module, byte_string source, const hlo_read_options *options);

/* Raises on a dynamic module, and on what StableHLO cannot say. */
void stablehlo_write(text *out, const hlo_module *module);

#endif
