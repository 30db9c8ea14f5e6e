/* Paths, and the files that the library does not read or write for us. Any failure here ends the
 * process. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/session.h"

/* In either case. */
bool has_suffix(const char *path, const char *suffix);
bool has_no_extension(const char *path);

/* The path itself, or the standard stream that "-" stands for. */
const char *input_path(const char *given);
const char *output_path(const char *given);

/* Only such a file can be read twice. */
bool is_regular_file(const char *path);

/* A pipe, a device or an open descriptor, which is written in place and not replaced. */
bool is_stream(const char *path);

/* Catches the usual slips in an output's path before long work, not after it. */
void check_writable(const char *path);

/* A new, empty folder. Remove it before printing or long work, since a closed pipe or an
 * interruption would leave it behind. If the process quits first, the session removes it. */
const char *temporary_folder(void);
void remove_folder(const char *path);

/* Held by the session, and followed by a NUL. */
char *read_file(const char *path, size_t *size);

/* Whole or not at all, unless it is a stream. */
void write_file(const char *path, const char *bytes, size_t size);

#endif
