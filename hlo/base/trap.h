/* Errors inside the library. A function that cannot go on *raises*: it jumps to the innermost trap
 * of its thread, which every public call sets. Code between the two checks nothing and leaks
 * nothing, provided that what it holds belongs to an arena, usually the trap's scratch().
 *
 *   trap attempt;
 *   TRY (attempt) *result = hlo_literal_retain(work(arguments));
 *   return trap_end(&attempt);
 *
 * Keep the body of a TRY to one statement, never leave it by return or break, and after a failure
 * read no local that it changed. Never raise across another library's frames, on a worker thread,
 * or while holding a lock. */
#ifndef HLO_BASE_TRAP_H
#define HLO_BASE_TRAP_H

#include "dynhlo/base.h"
#include "hlo/base/arena.h"

#include <setjmp.h>
#include <stdbool.h>

/* GCC warns about the locals of whatever it inlines into a TRY, though none is read afterwards. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

typedef struct trap {
  jmp_buf jump;
  struct trap *outer;
  hlo_error *volatile error;
  arena scratch;
  _Alignas(16) char first_chunk[512];
} trap;

#define TRY(attempt)                                                                               \
  trap_begin(&(attempt));                                                                          \
  if (setjmp((attempt).jump) == 0)

void trap_begin(trap *attempt);

/* Frees the trap's scratch arena, and returns what was raised or NULL. */
hlo_error *trap_end(trap *attempt);

/* The innermost trap's arena. A loop that uses it rewinds it. */
arena *scratch(void);

/* An arena that scratch() holds, and that later marks of scratch() do not rewind. */
arena *inner_arena(void);

_Noreturn void fail(hlo_code code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Raise `error`, and take it over. raise_if does nothing with NULL. */
_Noreturn void raise_error(hlo_error *error);
void raise_if(hlo_error *error);

/* Takes over `error`, and returns it with the formatted text put before its message. NULL and
 * out-of-memory errors pass through. Never raises. */
hlo_error *error_prefix(hlo_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Never raises. */
hlo_error *error_printf(hlo_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Needs no allocation. */
hlo_error *error_out_of_memory(void);

/* Raises HLO_INVALID if a public call's pointer argument is NULL. */
#define REQUIRE_ARGUMENT(pointer)                                                                  \
  ((pointer) ? (void)0 : fail(HLO_INVALID, "the argument `%s` is NULL", #pointer))

/* Copies a caller's option struct, of any release or NULL, over ours, and zeroes the rest. Raises
 * if it sets a field that this release lacks. */
void options_read(void *ours, size_t our_size, const void *theirs);

#endif
