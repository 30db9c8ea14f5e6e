#include "hlo/base/arena.h"

#include "hlo/base/memory.h"
#include "hlo/base/text.h"
#include "hlo/base/trap.h"

#include <string.h>

/* Under AddressSanitizer each allocation is a block of its own, so that overruns and use after a
 * rewind are caught, and so that tests can fail every one of them. */
#if defined(__SANITIZE_ADDRESS__)
#define SEPARATE_BLOCKS 1
#elif defined(__has_feature)
#define SEPARATE_BLOCKS __has_feature(address_sanitizer)
#else
#define SEPARATE_BLOCKS 0
#endif

enum { ALIGNMENT = 16, FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 24, LARGEST_SPARE = 1 << 16 };

typedef struct arena_chunk {
  struct arena_chunk *previous;
  size_t size; /* 0 for a chunk that holds a single allocation. */
  _Alignas(ALIGNMENT) char bytes[];
} arena_chunk;

typedef struct arena_cleanup {
  struct arena_cleanup *previous;
  void (*function)(void *);
  void *object;
} arena_cleanup;

static void *new_block(size_t size, bool may_raise) {
  size += sizeof(arena_chunk);
  return may_raise ? memory_allocate(size) : memory_try_allocate(size);
}

static void *take_from_new_chunk(arena *memory, size_t size, size_t rounded, bool may_raise) {
  size_t capacity = memory->chunk_size ? memory->chunk_size : FIRST_CHUNK;
  bool alone = SEPARATE_BLOCKS || rounded > capacity / 2;
  arena_chunk *chunk = memory->spare;
  if (!alone && chunk && chunk->size >= rounded) {
    memory->spare = NULL;
  } else {
    chunk = new_block(alone ? size : capacity, may_raise);
    if (!chunk) return NULL;
    chunk->size = alone ? 0 : capacity;
    if (!alone && capacity < LARGEST_CHUNK) memory->chunk_size = 2 * capacity;
  }
  chunk->previous = memory->chunks;
  memory->chunks = chunk;
  if (!alone) {
    memory->next = chunk->bytes + rounded;
    memory->end = chunk->bytes + chunk->size;
  }
  return chunk->bytes;
}

static void *take(arena *memory, size_t size, bool may_raise) {
  size_t rounded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
  if (SEPARATE_BLOCKS || !memory->next || rounded > (size_t)(memory->end - memory->next))
    return take_from_new_chunk(memory, size, rounded, may_raise);
  void *start = memory->next;
  memory->next += rounded;
  return start;
}

void *arena_allocate_uninitialized(arena *memory, size_t count, size_t size) {
  return take(memory, memory_product(count, size), true);
}

void *arena_allocate(arena *memory, size_t count, size_t size) {
  return memset(arena_allocate_uninitialized(memory, count, size), 0, count * size);
}

void *arena_copy(arena *memory, const void *source, size_t count, size_t size) {
  void *copy = arena_allocate_uninitialized(memory, count, size);
  return count && size ? memcpy(copy, source, count * size) : copy;
}

char *arena_string(arena *memory, const char *source, size_t length) {
  char *copy = arena_allocate_uninitialized(memory, length + 1, 1);
  if (length) memcpy(copy, source, length);
  copy[length] = '\0';
  return copy;
}

char *arena_printf(arena *memory, const char *format, ...) {
  text out = {.memory = memory};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&out, format, arguments);
  va_end(arguments);
  return out.at;
}

void arena_defer(arena *memory, void (*cleanup)(void *), void *object) {
  arena_cleanup *record = take(memory, sizeof *record, false);
  if (!record) {
    cleanup(object);
    memory_raise_refusal();
  }
  *record = (arena_cleanup){memory->cleanups, cleanup, object};
  memory->cleanups = record;
}

void arena_start_in(arena *memory, char *buffer, size_t size) {
  *memory = (arena){.next = buffer, .end = buffer + size};
}

arena_mark arena_position(const arena *memory) {
  return (arena_mark){memory->chunks, memory->cleanups, memory->next, memory->end};
}

void arena_rewind(arena *memory, arena_mark mark) {
  while (memory->cleanups != mark.cleanups) {
    arena_cleanup *record = memory->cleanups;
    memory->cleanups = record->previous;
    record->function(record->object);
  }
  while (memory->chunks != mark.chunks) {
    arena_chunk *chunk = memory->chunks;
    memory->chunks = chunk->previous;
    /* One chunk is kept, so that a loop which crosses a chunk's end does not allocate each time. */
    if (chunk->size && chunk->size <= LARGEST_SPARE && !memory->spare) {
      memory->spare = chunk;
    } else {
      if (chunk->size) memory->chunk_size = chunk->size;
      memory_free(chunk);
    }
  }
  memory->next = mark.next;
  memory->end = mark.end;
}

void arena_free(arena *memory) {
  arena_rewind(memory, (arena_mark){0});
  memory_free(memory->spare);
  *memory = (arena){0};
}

void *arena_grow(arena *memory, const void *elements, size_t *capacity, size_t size) {
  size_t grown = *capacity ? 2 * *capacity : 4;
  void *moved = arena_allocate_uninitialized(memory, grown, size);
  if (*capacity) memcpy(moved, elements, *capacity * size);
  *capacity = grown;
  return moved;
}
