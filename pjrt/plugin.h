/* What the plugin's files share. Every entry finishes its work before it returns. */
#ifndef PJRT_PLUGIN_H
#define PJRT_PLUGIN_H

#include "dynhlo/dynhlo.h"
#include "pjrt/abi.h"

#include <stdatomic.h>
#include <string.h>

#define ENTRY(name, ...) pjrt_error *name(pjrt_##name *args);
#define EXTENSION ENTRY
#define LACKING(name)
#include "pjrt/entries.def"

/* Defines an entry that only sets fields of `args`. */
#define ANSWER(name, ...)                                                                          \
  pjrt_error *name(pjrt_##name *args) {                                                            \
    (void)args;                                                                                    \
    __VA_ARGS__;                                                                                   \
    return NULL;                                                                                   \
  }
#define SET_TEXT(field, text) (args->field = (text), args->field##_size = strlen(args->field))

/* Returns the error of a call that fails. */
#define CHECK(call)                                                                                \
  do {                                                                                             \
    pjrt_error *failed = (call);                                                                   \
    if (failed) return failed;                                                                     \
  } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The library's own limit. */
enum { MOST_DIMENSIONS = 32 };

static inline bool spells(const char *text, size_t size, const char *word) {
  return size == strlen(word) && !memcmp(text, word, size);
}

/* errors.c */

pjrt_error *error_new(pjrt_code code, const char *message, size_t size);
__attribute__((format(printf, 2, 3))) pjrt_error *failure(pjrt_code code, const char *format, ...);
#define INVALID(...) failure(PJRT_Error_Code_INVALID_ARGUMENT, __VA_ARGS__)
pjrt_error *out_of_memory(void);

/* Takes over the library's error, or gives NULL for NULL. */
pjrt_error *from_library(hlo_error *error);

/* An event that is ready, and takes over `error`, which may be NULL. */
pjrt_event *event_of(pjrt_error *error);

/* client.c */

struct pjrt_client {
  int32_t threads;
};

struct pjrt_memory {
  const void *functions; /* PJRT reserves this. */
  const char *kind;
};

/* The one device; and its memories, of which the first is the default. */
extern const pjrt_device *const devices[1];
extern const pjrt_memory *const memories[3];

pjrt_error *require_one_device(int64_t replicas, int64_t partitions);

/* layouts.c */

/* Arrays are all row-major. */
struct pjrt_layout {
  size_t rank;
};

typedef struct array_sizes {
  const int64_t *dims;
  size_t rank, width; /* The last is the bytes in an element. */
} array_sizes;

array_sizes sizes_of(const hlo_shape *shape);
size_t byte_count(array_sizes sizes);

/* Gives the byte strides that a layout has; NULL stands for row-major. */
pjrt_error *strides_of(const pjrt_Buffer_MemoryLayout *layout, array_sizes sizes, int64_t *strides);
bool is_row_major(array_sizes sizes, const int64_t *strides);

/* Copies a row-major array to one with these strides. */
void copy_in_order(array_sizes sizes, char *to, const int64_t *strides, const char *from);

/* buffers.c */

pjrt_type type_to_pjrt(hlo_type type);
pjrt_error *token_new(hlo_literal **token);

/* Takes over the literal, even on failure. */
pjrt_error *buffer_new(hlo_literal *literal, const pjrt_memory *memory, pjrt_buffer **buffer);

/* What stands for a result that was never computed. */
pjrt_error *buffer_new_deleted(const hlo_shape *shape, pjrt_buffer **made);
void buffer_free(pjrt_buffer *buffer);
size_t buffer_rank(const pjrt_buffer *buffer);

/* A new reference to the array; NULL if it is deleted. */
hlo_literal *buffer_array(pjrt_buffer *buffer);

/* Takes the array out, which leaves the buffer deleted. NULL if it is deleted already, or if its
 * memory is lent to another library. */
hlo_literal *buffer_take(pjrt_buffer *buffer);
void buffer_put_back(pjrt_buffer *buffer, hlo_literal *literal);

/* compile.c */

/* The arrays and tokens among a program's parameters or in its result, as PJRT lists them. */
typedef struct leaves {
  size_t count, dim_count;
  const hlo_shape **shapes;
  pjrt_type *types;
  size_t *ranks;
  int64_t *dims; /* Those of one leaf after another. */
  pjrt_layout *layout_storage;
  const pjrt_layout **layouts;
  const char **memory_kinds;
  size_t *memory_kind_sizes;
} leaves;

struct pjrt_executable {
  atomic_size_t references;
  atomic_bool is_deleted;
  hlo_module *module;
  hlo_executable *compiled;
  char *program; /* As it was given, which is also its serialized form. */
  size_t program_size;
  leaves inputs, outputs;
  int32_t *is_donated; /* By input. */
  bool has_tuple_parameter;
};

/* transfers.c */

/* A run's context. */
typedef struct execution {
  const pjrt_ExecuteOptions *options;
  pjrt_error *host_error; /* What a callback failed with. */
  double first_poll;
  bool was_interrupted;
} execution;

hlo_error *send_to_host(void *context, const hlo_op *op, hlo_literal *value);
hlo_error *receive_from_host(void *context, const hlo_op *op, const hlo_shape *shape,
                             hlo_literal **value);

/* signals.c */

/* A should_stop callback, which sets `was_interrupted` if it stops the run. */
int32_t is_interrupted(void *context);

#endif
