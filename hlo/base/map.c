#include "hlo/base/map.h"

#include <stdbool.h>
#include <string.h>

typedef struct map_entry {
  uint32_t hash; /* 0 marks a free entry. */
  uint32_t size;
  union {
    char brief[16];
    const void *copy;
  } key;
  void *value;
} map_entry;

static uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  return bits ^ bits >> 29;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
  const unsigned char *at = bytes;
  uint64_t hash = mix(seed + size + 1), word;
  for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
    memcpy(&word, at, sizeof word);
    hash = mix(hash ^ word);
  }
  for (word = 0; size > 0; size--) word = word << 8 | *at++;
  return mix(mix(hash ^ word));
}

/* Seeded by an address, which varies between processes, so that a file cannot hold names chosen to
 * collide. Nothing depends on the order of entries. */
static uint32_t hash_key(const void *key, size_t size) {
  static const char anchor;
  uint32_t hash = (uint32_t)hash_bytes((uintptr_t)&anchor, key, size);
  return hash ? hash : 1;
}

static bool holds(const map_entry *entry, uint32_t hash, const void *key, size_t size) {
  if (entry->hash != hash || entry->size != size) return false;
  const void *held = size <= sizeof entry->key ? entry->key.brief : entry->key.copy;
  return size == 0 || memcmp(held, key, size) == 0;
}

static map_entry *find(const map *table, uint32_t hash, const void *key, size_t size) {
  for (size_t i = hash;; i++) {
    map_entry *entry = &table->entries[i & (table->capacity - 1)];
    if (!entry->hash || holds(entry, hash, key, size)) return entry;
  }
}

static void grow(map *table) {
  size_t capacity = table->capacity ? 2 * table->capacity : 8;
  map_entry *entries = NEW_ARRAY(table->memory, map_entry, capacity);
  for (size_t i = 0; i < table->capacity; i++) {
    size_t at = table->entries[i].hash;
    if (!at) continue;
    while (entries[at & (capacity - 1)].hash) at++;
    entries[at & (capacity - 1)] = table->entries[i];
  }
  table->entries = entries;
  table->capacity = capacity;
}

void *map_get(const map *table, const void *key, size_t size) {
  return table->count ? find(table, hash_key(key, size), key, size)->value : NULL;
}

void **map_slot(map *table, const void *key, size_t size) {
  if (4 * table->count >= 3 * table->capacity) grow(table);
  uint32_t hash = hash_key(key, size);
  map_entry *entry = find(table, hash, key, size);
  if (!entry->hash) {
    if (size > sizeof entry->key)
      entry->key.copy = arena_copy(table->memory, key, size, 1);
    else if (size)
      memcpy(entry->key.brief, key, size);
    entry->hash = hash;
    entry->size = (uint32_t)size;
    table->count++;
  }
  return &entry->value;
}

void map_prefetch(const map *table, const void *key, size_t size) {
  if (table->capacity > 1 << 14)
    __builtin_prefetch(&table->entries[hash_key(key, size) & (table->capacity - 1)], 1);
}

void *map_get_pointer(const map *table, const void *key) {
  return map_get(table, &key, sizeof key);
}

void **map_pointer_slot(map *table, const void *key) { return map_slot(table, &key, sizeof key); }
