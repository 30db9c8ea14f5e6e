/* Reading and writing whole files. Errors do not name the path; the public calls add it. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "hlo/literal.h"

/* A file's contents as a u8 vector held by scratch(), so that arrays can alias it. Pipes and the
 * like are read to their end. Raises past `limit` bytes. */
hlo_literal *file_read(const char *path, int64_t limit);

/* The same, but a large regular file is mapped: cutting it short then ends the process. */
hlo_literal *file_map(const char *path, int64_t limit);

static inline byte_string file_bytes(const hlo_literal *contents) {
  return (byte_string){contents->data, (size_t)contents->shape.dims[0]};
}

/* Writes the pieces end to end. A regular file is replaced whole or not at all, and an interruption
 * leaves no draft. Pipes, devices, /dev/stdout and /dev/fd/N are written in place. */
void file_write(const char *path, const byte_string *pieces, size_t count);

/* `extension` is as in ".npy", in either case, or "" for none. */
bool has_extension(const char *path, const char *extension);

/* Takes over `error`, and puts `name` before its message. Either may be NULL. */
hlo_error *error_about(const char *name, hlo_error *error);

#endif
