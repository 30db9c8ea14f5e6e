#include "hlo/base/memory.h"

#include "hlo/base/machine.h"
#include "hlo/base/system_memory.h"
#include "hlo/base/trap.h"

#include <inttypes.h>

/* Each block's size is kept just before it, in a header as wide as the block's alignment. */
enum { SMALL_HEADER = 16, LARGE_HEADER = 64, LARGE_BLOCK = 1024 };

static _Thread_local struct {
  memory_budget *budget;
  struct refusal {
    enum { BY_SYSTEM, BY_BUDGET, BY_MACHINE } cause;
    size_t size;
    memory_budget budget;
  } refusal; /* The last. */
} this_thread;

static size_t header_size(size_t size) { return size < LARGE_BLOCK ? SMALL_HEADER : LARGE_HEADER; }

/* Any machine has room for a little, and most calls are then spared reading its quota. */
static bool machine_allows(uint64_t used, size_t size) {
  enum { A_LITTLE = 4 << 20 };
  if (size <= UINT64_MAX - used && (used + size <= A_LITTLE || used + size <= machine_memory()))
    return true;
  this_thread.refusal = (struct refusal){BY_MACHINE, size, {.used = used}};
  return false;
}

static bool budget_allows(size_t size) {
  const memory_budget *budget = this_thread.budget;
  if (!budget) return true;
  if (!budget->limit) return machine_allows(budget->used, size);
  if (size <= budget->limit - budget->used) return true;
  this_thread.refusal = (struct refusal){BY_BUDGET, size, *budget};
  return false;
}

static void *system_refused(void) {
  this_thread.refusal.cause = BY_SYSTEM;
  return NULL;
}

void memory_raise_refusal(void) {
  struct refusal last = this_thread.refusal;
  if (last.cause == BY_BUDGET)
    fail(HLO_LIMIT,
         "%zu more bytes, on top of %" PRIu64 ", would pass the memory limit of %" PRIu64,
         last.size, last.budget.used, last.budget.limit);
  if (last.cause == BY_MACHINE)
    fail(HLO_LIMIT,
         "%zu more bytes, on top of %" PRIu64
         ", would pass the memory limit of this machine or container, %" PRIu64,
         last.size, last.budget.used, machine_memory());
  raise_error(error_out_of_memory());
}

static void count_use(size_t size) {
  memory_budget *budget = this_thread.budget;
  if (!budget) return;
  budget->used += size;
  if (budget->used > budget->peak) budget->peak = budget->used;
}

void *memory_try_allocate(size_t size) {
  if (!budget_allows(size) || !machine_allows(0, size)) return NULL;
  size_t header = header_size(size);
  void *start = system_allocate(header, header + size);
  if (!start) return system_refused();
  size_t *block = (size_t *)((char *)start + header);
  block[-1] = size;
  count_use(size);
  return block;
}

void *memory_allocate(size_t size) {
  void *block = memory_try_allocate(size);
  if (!block) memory_raise_refusal();
  return block;
}

void memory_free(void *block) {
  if (!block) return;
  size_t size = ((size_t *)block)[-1];
  memory_refund(size);
  system_free((char *)block - header_size(size));
}

void hlo_free(void *bytes) { memory_free(bytes); }

void *uncounted_try_allocate(size_t size) {
  memory_budget *budget = memory_use_budget(NULL);
  void *block = memory_try_allocate(size);
  memory_use_budget(budget);
  return block;
}

void *uncounted_allocate(size_t size) {
  void *block = uncounted_try_allocate(size);
  if (!block) raise_error(error_out_of_memory());
  return block;
}

void uncounted_free(void *block) {
  memory_budget *budget = memory_use_budget(NULL);
  memory_free(block);
  memory_use_budget(budget);
}

size_t memory_left(void) {
  const memory_budget *budget = this_thread.budget;
  if (!budget) return SIZE_MAX;
  uint64_t limit = budget->limit ? budget->limit : machine_memory();
  return limit > budget->used ? limit - budget->used : 0;
}

size_t memory_product(size_t count, size_t size) {
  size_t product;
  if (__builtin_mul_overflow(count, size, &product) || product > SIZE_MAX / 4)
    fail(HLO_LIMIT, "%zu items of %zu bytes are more than memory can hold", count, size);
  return product;
}

memory_budget *memory_use_budget(memory_budget *budget) {
  memory_budget *replaced = this_thread.budget;
  this_thread.budget = budget;
  return replaced;
}

static void restore_budget(void *outer) { this_thread.budget = outer; }

void memory_limit_this_call(uint64_t limit) {
  if (!limit && this_thread.budget) return;
  memory_budget *budget = NEW(scratch(), memory_budget);
  budget->limit = limit;
  arena_defer(scratch(), restore_budget, this_thread.budget);
  this_thread.budget = budget;
}

void memory_charge(size_t size) {
  if (!budget_allows(size)) memory_raise_refusal();
  count_use(size);
}

void memory_refund(size_t size) {
  /* A run may free what was allocated before it began. */
  memory_budget *budget = this_thread.budget;
  if (budget) budget->used -= size < budget->used ? size : budget->used;
}
