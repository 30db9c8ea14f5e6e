#include "hlo/base/trap.h"

#include "hlo/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct hlo_error {
  hlo_code code;
  const char *message; /* Follows the struct, in the same block. */
};

static hlo_error out_of_memory = {HLO_OUT_OF_MEMORY, "out of memory"};

static _Thread_local trap *innermost;

hlo_error *error_out_of_memory(void) { return &out_of_memory; }

static hlo_error *error_format(hlo_code code, const char *ending, const char *format,
                               va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (length < 0) return &out_of_memory;
  /* An error must get out even when the run has used up its memory. */
  memory_budget *budget = memory_use_budget(NULL);
  size_t ending_size = strlen(ending) + 1;
  hlo_error *error = memory_try_allocate(sizeof *error + (size_t)length + ending_size);
  memory_use_budget(budget);
  if (!error) return &out_of_memory;
  char *message = (char *)(error + 1);
  vsnprintf(message, (size_t)length + 1, format, arguments);
  memcpy(message + length, ending, ending_size);
  *error = (hlo_error){code, message};
  return error;
}

hlo_error *error_printf(hlo_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  hlo_error *error = error_format(code, "", format, arguments);
  va_end(arguments);
  return error;
}

hlo_error *error_prefix(hlo_error *error, const char *format, ...) {
  if (!error || error == &out_of_memory) return error;
  va_list arguments;
  va_start(arguments, format);
  hlo_error *longer = error_format(error->code, error->message, format, arguments);
  va_end(arguments);
  hlo_error_free(error);
  return longer;
}

hlo_error *hlo_error_new(hlo_code code, const char *message) {
  return error_printf(code == HLO_OK ? HLO_INVALID : code, "%s", message ? message : "");
}

hlo_code hlo_error_code(const hlo_error *error) { return error ? error->code : HLO_OK; }
const char *hlo_error_message(const hlo_error *error) { return error ? error->message : ""; }

void hlo_error_free(hlo_error *error) {
  if (error == &out_of_memory) return;
  memory_budget *budget = memory_use_budget(NULL);
  memory_free(error);
  memory_use_budget(budget);
}

void trap_begin(trap *attempt) {
  attempt->outer = innermost;
  attempt->error = NULL;
  arena_start_in(&attempt->scratch, attempt->first_chunk, sizeof attempt->first_chunk);
  innermost = attempt;
}

hlo_error *trap_end(trap *attempt) {
  innermost = attempt->outer;
  arena_free(&attempt->scratch);
  return attempt->error;
}

arena *scratch(void) { return &innermost->scratch; }

void raise_error(hlo_error *error) {
  innermost->error = error;
  longjmp(innermost->jump, 1);
}

void raise_if(hlo_error *error) {
  if (error) raise_error(error);
}

void fail(hlo_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  hlo_error *error = error_format(code, "", format, arguments);
  va_end(arguments);
  raise_error(error);
}

static void free_arena(void *memory) { arena_free(memory); }

arena *inner_arena(void) {
  arena *memory = NEW(scratch(), arena);
  arena_defer(scratch(), free_arena, memory);
  return memory;
}

void options_read(void *ours, size_t our_size, const void *theirs) {
  enum { LARGEST_OPTIONS = 4096 };
  memset(ours, 0, our_size);
  if (!theirs) return;
  size_t their_size = *(const size_t *)theirs;
  if (their_size < sizeof their_size || their_size > LARGEST_OPTIONS)
    fail(HLO_INVALID, "an option struct's struct_size is %zu; set it to the struct's sizeof",
         their_size);
  for (size_t i = our_size; i < their_size; i++)
    if (((const char *)theirs)[i])
      fail(HLO_UNSUPPORTED, "an option struct sets a field that is newer than dynhlo %s",
           hlo_version());
  memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
}

const char *hlo_version(void) { return DYNHLO_VERSION; }
