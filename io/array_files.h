/* npy, npz and safetensors. Readers take a file's contents from file_read, and may alias them.
 * Everything here raises on failure, and what it returns is held by scratch(). */
#ifndef IO_ARRAY_FILES_H
#define IO_ARRAY_FILES_H

#include "hlo/base/trap.h"
#include "io/file.h"

typedef struct named_array {
  const char *name; /* May be NULL. */
  hlo_literal *value;
  /* numpy saves most one-byte types of ml_dtypes as plain bytes, which are read as u8. */
  bool is_untyped;
  const char *refusal; /* Why an entry of an archive has no value; or NULL. */
} named_array;

typedef struct array_list {
  named_array *at;
  size_t count, capacity;
} array_list;

bool looks_like_npy(byte_string source);
bool looks_like_npz(byte_string source);
bool looks_like_safetensors(byte_string source);

named_array npy_read(const hlo_literal *contents);
array_list npz_read(const hlo_literal *contents);
array_list safetensors_read(const hlo_literal *contents);

/* An npy file is its header and then the array's own bytes. */
byte_string npy_header(const hlo_literal *array);

void npz_write(const char *path, array_list arrays);
void safetensors_write(const char *path, array_list arrays);

/* The array that starts at `data` in `contents`: an alias where it is aligned, else a copy. */
hlo_literal *array_in_file(const hlo_literal *contents, const hlo_shape *shape, const char *data);

static inline byte_string array_bytes(const hlo_literal *array) {
  return (byte_string){array->data, shape_byte_size(&array->shape)};
}

uint64_t little_endian_load(const char *bytes, size_t size);
void little_endian_store(char *bytes, size_t size, uint64_t value);

#endif
