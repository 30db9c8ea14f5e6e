/* What grad, jvp, vmap and pad share. */
#ifndef CLI_TRANSFORM_H
#define CLI_TRANSFORM_H

#include "cli/program.h"
#include "dynhlo/transforms.h"

extern const flag derivative_flags[];
hlo_derivative_options derivative_options_from(const invocation *call);

typedef struct transform {
  hlo_builder *builder;
  const hlo_computation *function;
  const char *output;
} transform;

/* Loads the module into a builder that the session holds. */
transform begin_transform(const invocation *call);

/* Saves the transformed computation, or reports why there is none. */
int finish_transform(const invocation *call, transform work, const hlo_computation *transformed);

#endif
