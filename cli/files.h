/* Paths, and the files that the library does not read for us. Any failure here ends the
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

/* A new, empty folder. If the process quits before it is removed, the session removes it. A signal
 * that would end the process waits until no such folder is left, so long work in between must watch
 * is_interrupted. */
char *temporary_folder(void);
void remove_folder(char *path);
bool is_interrupted(void);

/* Held by the session, and followed by a NUL. */
char *read_file(const char *path, size_t *size);

#endif
