/* Dimensions written `?`, which a reader turns into `<=N` before anything else sees them. */
#ifndef HLO_UNBOUNDED_H
#define HLO_UNBOUNDED_H

#include "dynhlo/formats.h"
#include "hlo/ir.h"

enum { UNBOUNDED = -1 }; /* The size of such a dimension, which is also marked dynamic. */

bool shape_is_unbounded(const hlo_shape *shape);

/* Each `?` takes the size that `model` has in its place, or else `bound`. `model` may be NULL. */
const hlo_shape *shape_bounded_like(arena *memory, const hlo_shape *shape, const hlo_shape *model,
                                    int64_t bound);

typedef struct bound_request {
  const hlo_read_options *options;
  size_t number;
  const char *name;                              /* May be NULL. */
  bool prefers_samples;                          /* To the common bound. */
  const char *(*spelled)(const hlo_shape *type); /* For messages. */
} bound_request;

/* Raises unless the options' bounds are in range, and are for parameters that there are. */
void check_given_bounds(const hlo_read_options *options, size_t parameter_count);

/* A parameter's type, with the bounds that checked options give it. */
const hlo_shape *parameter_with_bounds(arena *memory, const bound_request *request, hlo_shape type);

/* For a module whose ops and computations are already in order. The options bound the entry's
 * parameters, and shape rules the rest. Sets `faulty_op` if it raises. */
void module_set_bounds(hlo_module *module, const hlo_read_options *options);

#endif
