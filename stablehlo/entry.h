/* Which function a module runs, and how its parameters become the module's. */
#ifndef STABLEHLO_ENTRY_H
#define STABLEHLO_ENTRY_H

#include "dynhlo/formats.h"
#include "stablehlo/export/export.h"
#include "stablehlo/lowering.h"

typedef struct entry_request {
  const hlo_read_options *options;
  const jax_export *export; /* NULL unless the source is one. */
  int64_t platform;         /* The CPU's position among several; or -1. */
  bool prefers_samples;     /* To the common bound. */
} entry_request;

const mlir_op *entry_function(lowering *state, const entry_request *input);

/* Adds the module's parameters to the entry's builder, and gives the function's arguments. */
op_list entry_arguments(lowering *state, const entry_request *input, const mlir_op *function);

#endif
