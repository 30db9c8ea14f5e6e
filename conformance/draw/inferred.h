/* What value inference knows, as text in scratch(). conformance.h gives the forms. */
#ifndef CONFORMANCE_DRAW_INFERRED_H
#define CONFORMANCE_DRAW_INFERRED_H

#include "dynhlo/inference.h"

const char *values_text(hlo_inference *inference, const hlo_op *op);
const char *sizes_text(hlo_inference *inference, const hlo_op *op);

#endif
