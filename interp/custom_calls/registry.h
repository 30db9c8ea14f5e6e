/* The custom-call targets that users supply. */
#ifndef INTERP_CUSTOM_CALLS_REGISTRY_H
#define INTERP_CUSTOM_CALLS_REGISTRY_H

#include "dynhlo/run.h"
#include "hlo/base/arena.h"

typedef struct registered_target {
  const char *name;
  hlo_custom_call_function function;
  void *context;
} registered_target;

/* A copy that `memory` owns; NULL for NULL. */
const hlo_registry *registry_copy(arena *memory, const hlo_registry *registry);

/* NULL if there is no such target, or no registry. */
const registered_target *registry_find(const hlo_registry *registry, const char *name);

#endif
