/* The one allocator. It enforces a call's memory limit. */
#ifndef HLO_BASE_MEMORY_H
#define HLO_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Uninitialized memory, aligned to 16 bytes, or to 64 from 1 KiB up. Raises on failure. */
void *memory_allocate(size_t size);

/* The same, but returns NULL. For callbacks from other libraries, which must not raise. */
void *memory_try_allocate(size_t size);

/* Raises the reason why this thread's memory_try_allocate last returned NULL. */
_Noreturn void memory_raise_refusal(void);

void memory_free(void *block);

/* The same three, for memory that counts against no budget. */
void *uncounted_allocate(size_t size);
void *uncounted_try_allocate(size_t size);
void uncounted_free(void *block);

/* The most that can be allocated before the budget in use, or the machine's, is passed. */
size_t memory_left(void);

/* count * size; raises if that overflows. */
size_t memory_product(size_t count, size_t size);

typedef struct memory_budget {
  uint64_t limit; /* 0 for the machine's memory, which no single allocation may ever exceed. */
  uint64_t used, peak;
} memory_budget;

/* Counts this thread's allocations and frees against `budget` (NULL for none) from now on. Returns
 * the budget that it replaces. */
memory_budget *memory_use_budget(memory_budget *budget);

/* Holds the rest of the innermost trap to a budget of its own. If `limit` is 0, one that is in use
 * already stays. */
void memory_limit_this_call(uint64_t limit);

/* Count memory that a run takes from, or returns to, a cache that outlives it. memory_charge raises
 * past the limit. */
void memory_charge(size_t size);
void memory_refund(size_t size);

#endif
