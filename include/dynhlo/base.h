/* Errors, memory and the conventions of the whole API.
 *
 * - A call that can fail returns an `hlo_error *`: NULL on success, else an error that the caller
 *   frees. On failure its outputs are cleared. The library never aborts, exits or prints.
 * - Arguments are borrowed for the length of the call, unless its comment says otherwise.
 * - Modules, executables and literals are immutable and reference-counted; any thread may use them
 *   at any time. A call that returns one through an output gives the caller one reference.
 * - `_free` and `_release` functions accept NULL. Errors and shapes may be read from any thread.
 * - An option struct starts with `struct_size`: zero the struct, then set that to its `sizeof`.
 *   Zero and NULL fields, or no struct, mean the defaults. New fields lie past the old `sizeof`.
 * - Strings are UTF-8. Flags are `int32_t`, with any value but 0 meaning true. */
#ifndef DYNHLO_BASE_H
#define DYNHLO_BASE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define HLO_API __attribute__((visibility("default")))
#else
#define HLO_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hlo_code;
enum {
  HLO_OK = 0,
  HLO_INVALID = 1,       /* A malformed module, file or argument. */
  HLO_UNSUPPORTED = 2,   /* Well formed, but not something that dynhlo does. */
  HLO_RUN_FAILED = 3,    /* A run-time check failed, such as a size above its bound. */
  HLO_LIMIT = 4,         /* Past a documented limit, or past a call's memory_limit. */
  HLO_OUT_OF_MEMORY = 5, /* The system refused an allocation. */
  HLO_CANCELLED = 6,     /* A run timed out or was told to stop. */
  HLO_IO = 7             /* A file could not be read or written. */
};

typedef struct hlo_error hlo_error;

/* Makes an error for a callback to return. Copies `message`, and never returns NULL. */
HLO_API hlo_error *hlo_error_new(hlo_code code, const char *message);

/* The kind of failure; HLO_OK for NULL. */
HLO_API hlo_code hlo_error_code(const hlo_error *error);

/* The place and the cause, valid until the error is freed; "" for NULL. */
HLO_API const char *hlo_error_message(const hlo_error *error);

/* Frees an error. */
HLO_API void hlo_error_free(hlo_error *error);

/* Frees text or bytes that the library returned through a `char **` output. */
HLO_API void hlo_free(void *bytes);

/* The library's version as "MAJOR.MINOR.PATCH", in static storage. */
HLO_API const char *hlo_version(void);

#ifdef __cplusplus
}
#endif
#endif
