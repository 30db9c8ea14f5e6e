/* What a builder holds. Only builder.c, add.c, filler.c and dynamic/closure.c see it, and
 * transforms/flat/sketch.c for `source`. */
#ifndef BUILDER_STATE_H
#define BUILDER_STATE_H

#include "builder/parts.h"
#include "hlo/base/map.h"

/* Modules copy ops, but share their shapes, attributes and names. */
typedef struct shared_memory {
  atomic_size_t references;
  arena memory;
} shared_memory;

typedef struct op_notes {
  uint32_t filler; /* See filler.c. */
  /* A check is kept if the op with this index is needed, which at first is the check itself. */
  size_t kept_with;
  bool is_always_kept;
  bool holds_checks; /* Some are kept with this op. */
} op_notes;

struct hlo_builder {
  struct builder_root *root;
  struct closure *closure;     /* NULL unless it is given to an hlo_build_function. */
  hlo_computation computation; /* Never finished. */
  size_t capacity;             /* Of computation.ops. */
  map remembered;
  VECTOR(op_notes) notes; /* By op. */
  bool reads_static_size; /* So its computation is right only at the sizes that it declares. */
};

typedef struct builder_root {
  hlo_builder top;
  arena workspace;
  shared_memory *shared;
  hlo_error *error;
  bool raising;
  size_checks checks;
  bool keeps_unused_checks;
  const op_source *source;
  map computations; /* Those that ops may call. */
  map standard_computations;
  /* Not held by `shared`, since a module built here may be imported here. */
  VECTOR(const hlo_module *) imports;
  inference *inference;
} builder_root;

/* The dimensions along which an op is filler, if they are static. */
uint32_t find_filler(const hlo_builder *builder, const hlo_op *op);

#endif
