/* A hash map from bytes or addresses to pointers, in an arena: `map names = {.memory = ...};` */
#ifndef HLO_BASE_MAP_H
#define HLO_BASE_MAP_H

#include "hlo/base/arena.h"

#include <stdint.h>

typedef struct map {
  arena *memory;
  struct map_entry *entries;
  size_t count, capacity;
} map;

/* The value for a key, or NULL. */
void *map_get(const map *table, const void *key, size_t size);

/* Where the key's value is kept, until the next insertion. A new key is copied; its value is NULL.
 */
void **map_slot(map *table, const void *key, size_t size);

/* Starts to fetch where the key belongs, for a look-up soon after in a map too large to be cached.
 */
void map_prefetch(const map *table, const void *key, size_t size);

/* map_get and map_slot, keyed by an address. */
void *map_get_pointer(const map *table, const void *key);
void **map_pointer_slot(map *table, const void *key);

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

#endif
