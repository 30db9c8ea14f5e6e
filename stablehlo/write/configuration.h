/* A custom-call's configuration reaches its target as text, though bytecode has none. */
#ifndef STABLEHLO_WRITE_CONFIGURATION_H
#define STABLEHLO_WRITE_CONFIGURATION_H

#include "stablehlo/mlir/mlir.h"

/* As the attribute was written, or else as it could have been. In scratch(). */
byte_string configuration_text(mlir_module *module, const mlir_attribute *attribute);

#endif
