/* What a builder holds. Only builder.c and add.c see it, and transforms/graph.c for `source`. */
#ifndef BUILDER_STATE_H
#define BUILDER_STATE_H

#include "builder/parts.h"
#include "hlo/base/map.h"

/* Modules copy ops, but share their shapes, attributes and names. */
typedef struct shared_memory {
  atomic_size_t references;
  arena memory;
} shared_memory;

struct hlo_builder {
  struct builder_root *root;
  hlo_computation computation; /* Never finished. */
  size_t capacity;             /* Of computation.ops. */
  map remembered;
};

typedef struct builder_root {
  hlo_builder top;
  arena workspace;
  shared_memory *shared;
  hlo_error *error;
  bool raising;
  const op_source *source;
  map computations; /* Those that ops may call. */
  map standard_computations;
  /* Not held by `shared`, since a module built here may be imported here. */
  VECTOR(const hlo_module *) imports;
  inference *inference;
} builder_root;

#endif
