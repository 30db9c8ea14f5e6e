/* XLA's passes for TPUs let one op mix bf16 and f32, among its operands and in its result. */
#ifndef HLO_MIXED_PRECISION_H
#define HLO_MIXED_PRECISION_H

#include "hlo/ir.h"

/* If an op of the module does, gives the module finished copies of its finished computations, with
 * the converts spelled out, and keeps the originals in `as_read`. */
void spell_out_mixed_precision(hlo_module *module);

#endif
