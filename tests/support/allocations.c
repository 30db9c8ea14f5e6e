/* The linker's --wrap sends the library's requests for memory through here. */
#include "tests/support/support.h"

void *real_allocate(size_t alignment, size_t size) __asm__("__real_system_allocate");
void real_free(void *block) __asm__("__real_system_free");
void *counted_allocate(size_t alignment, size_t size) __asm__("__wrap_system_allocate");
void counted_free(void *block) __asm__("__wrap_system_free");

/* The allocation that brings the countdown from 1 to 0 fails. */
static _Thread_local int64_t countdown, live_blocks;

void *counted_allocate(size_t alignment, size_t size) {
  void *block = countdown > 0 && --countdown == 0 ? NULL : real_allocate(alignment, size);
  live_blocks += block != NULL;
  return block;
}

void counted_free(void *block) {
  live_blocks--;
  real_free(block);
}

void memory_fail_after(int64_t count) { countdown = count + 1; }
bool memory_failure_pending(void) { return countdown > 0; }
int64_t memory_live_blocks(void) { return live_blocks; }
