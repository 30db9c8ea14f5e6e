/* Where the allocator gets its memory. Tests link their own functions around these two. */
#ifndef HLO_BASE_SYSTEM_MEMORY_H
#define HLO_BASE_SYSTEM_MEMORY_H

#include <stddef.h>

/* NULL if the system refuses. */
void *system_allocate(size_t alignment, size_t size);
void system_free(void *block);

#endif
