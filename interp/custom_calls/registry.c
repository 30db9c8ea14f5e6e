#include "interp/custom_calls/registry.h"

#include "hlo/base/memory.h"
#include "hlo/base/trap.h"

#include <string.h>

struct hlo_registry {
  arena memory;
  VECTOR(registered_target) targets;
};

const registered_target *registry_find(const hlo_registry *registry, const char *name) {
  for (size_t i = 0; registry && i < registry->targets.count; i++)
    if (strcmp(registry->targets.at[i].name, name) == 0) return &registry->targets.at[i];
  return NULL;
}

static void append(arena *memory, hlo_registry *registry, registered_target target) {
  target.name = arena_string(memory, target.name, strlen(target.name));
  PUSH(memory, registry->targets, target);
}

const hlo_registry *registry_copy(arena *memory, const hlo_registry *registry) {
  if (!registry) return NULL;
  hlo_registry *copy = NEW(memory, hlo_registry);
  for (size_t i = 0; i < registry->targets.count; i++)
    append(memory, copy, registry->targets.at[i]);
  return copy;
}

static void create(hlo_registry **registry) {
  REQUIRE_ARGUMENT(registry);
  *registry = NULL;
  *registry = memset(memory_allocate(sizeof **registry), 0, sizeof **registry);
}

hlo_error *hlo_registry_new(hlo_registry **registry) {
  trap attempt;
  TRY (attempt) create(registry);
  return trap_end(&attempt);
}

static void add(hlo_registry *registry, const char *target, hlo_custom_call_function function,
                void *context) {
  REQUIRE_ARGUMENT(registry);
  REQUIRE_ARGUMENT(target);
  REQUIRE_ARGUMENT(function);
  registered_target *known = (registered_target *)registry_find(registry, target);
  if (known)
    *known = (registered_target){known->name, function, context};
  else
    append(&registry->memory, registry, (registered_target){target, function, context});
}

hlo_error *hlo_registry_add(hlo_registry *registry, const char *target,
                            hlo_custom_call_function function, void *context) {
  trap attempt;
  TRY (attempt) add(registry, target, function, context);
  return trap_end(&attempt);
}

void hlo_registry_free(hlo_registry *registry) {
  if (!registry) return;
  arena_free(&registry->memory);
  memory_free(registry);
}
