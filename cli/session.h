/* What the process holds, and how it ends. Whatever is held here is let go at any exit, so a
 * command can stop at the first error without leaking. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "dynhlo/arrays.h"
#include "dynhlo/builder.h"
#include "dynhlo/conformance.h"

#include <stdbool.h>
#include <stdio.h>

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

_Noreturn void quit(int status);

/* These print a message and quit with STATUS_FAILED; `must` only if there is an error. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void must(hlo_error *error);

/* The same, with the name of the file that the error is about before it. */
void must_for(const char *path, hlo_error *error);

/* Each holds its argument, which may be NULL, and returns it. */
void *hold(void (*release)(void *), void *object);
hlo_error *hold_error(hlo_error *error);
hlo_module *hold_module(hlo_module *module);
hlo_literal *hold_literal(hlo_literal *literal);
hlo_executable *hold_executable(hlo_executable *executable);
hlo_arrays *hold_arrays(hlo_arrays *arrays);

/* A root builder, held. */
hlo_builder *new_builder(const char *name);

/* Zeroed memory and strings, held. */
void *allocate(size_t count, size_t size);
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What `print` writes to its stream, held. So nothing is shown if it dies on the way. */
char *printed(void (*print)(FILE *out, const void *subject), const void *subject, size_t *size);

/* Room for one more element in a held array of `count`, which only this function has allocated. */
void *grown(void *elements, size_t count, size_t size);

/* A loop lets go of what each turn held: `size_t mark = held_count(); ... release_to(mark);` */
size_t held_count(void);
void release_to(size_t mark);

double seconds_now(void);

/* Shows a line of progress if standard error is a terminal and the command has taken a while. */
void show_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Call before printing anything else. */
void clear_progress(void);

#endif
