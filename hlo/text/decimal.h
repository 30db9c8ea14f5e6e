/* Conversion between binary floats and decimal digits. The C library does the hard cases, but never
 * sees or gives us a decimal point, so the locale does not matter. */
#ifndef HLO_TEXT_DECIMAL_H
#define HLO_TEXT_DECIMAL_H

#include "hlo/base/text.h"
#include "hlo/type.h"

void emit_unsigned(text *out, uint64_t value);

/* A finite value of `type`, in the fewest digits that read back to it here and in XLA. */
void emit_decimal(text *out, hlo_type type, double value);

#endif
