/* Arenas: memory and other resources that are let go together. A zeroed arena is empty and ready.
 * Every function that allocates raises on failure, so none returns NULL. */
#ifndef HLO_BASE_ARENA_H
#define HLO_BASE_ARENA_H

#include <stddef.h>

typedef struct arena {
  struct arena_chunk *chunks, *spare;
  struct arena_cleanup *cleanups;
  char *next, *end;
  size_t chunk_size;
} arena;

typedef struct arena_mark {
  struct arena_chunk *chunks;
  struct arena_cleanup *cleanups;
  char *next, *end;
} arena_mark;

/* Zeroed memory, aligned to 16 bytes. */
void *arena_allocate(arena *memory, size_t count, size_t size);
#define NEW(memory, type) ((type *)arena_allocate(memory, 1, sizeof(type)))
#define NEW_ARRAY(memory, type, count) ((type *)arena_allocate(memory, count, sizeof(type)))

void *arena_allocate_uninitialized(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *source, size_t count, size_t size);

/* A NUL-terminated copy of `length` bytes. */
char *arena_string(arena *memory, const char *source, size_t length);
char *arena_printf(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Calls `cleanup(object)` when the arena is freed or rewound past this point, latest first. If that
 * cannot be recorded, calls it at once and raises. A cleanup must not raise. */
void arena_defer(arena *memory, void (*cleanup)(void *), void *object);

/* arena_rewind lets go of everything since arena_position. */
arena_mark arena_position(const arena *memory);
void arena_rewind(arena *memory, arena_mark mark);

/* Makes an empty arena use `buffer`, aligned to 16 bytes, before it allocates. */
void arena_start_in(arena *memory, char *buffer, size_t size);

/* Leaves the arena empty and ready. */
void arena_free(arena *memory);

/* A growing array in an arena; zeroed, it is empty. A push may move the elements. */
#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *at;                                                                                      \
    size_t count, capacity;                                                                        \
  }

/* `vector` is evaluated several times, and the value must not push to the same vector. */
#define PUSH(memory, vector, ...)                                                                  \
  do {                                                                                             \
    if ((vector).count == (vector).capacity)                                                       \
      (vector).at = arena_grow(memory, (vector).at, &(vector).capacity, sizeof *(vector).at);      \
    (vector).at[(vector).count] = (__VA_ARGS__);                                                   \
    (vector).count++;                                                                              \
  } while (0)

void *arena_grow(arena *memory, const void *elements, size_t *capacity, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif
