#include "hlo/base/system_memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Faulting a large block in page by page costs more than filling it does. */
static void prefer_huge_pages(char *start, size_t size) {
  const size_t page = 1 << 21, skipped = -(uintptr_t)start % page;
  if (size >= 2 * page) madvise(start + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
}

void *system_allocate(size_t alignment, size_t size) {
  if (alignment <= _Alignof(max_align_t)) return malloc(size);
  void *block;
  if (posix_memalign(&block, alignment, size) != 0) return NULL;
  prefer_huge_pages(block, size);
  return block;
}

void system_free(void *block) { free(block); }
