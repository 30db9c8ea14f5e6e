#include "interp/fast/run/blocks.h"

#include "hlo/base/memory.h"
#include "hlo/derived.h"

#include <stdatomic.h>
#include <string.h>

/* Capacities rise in eight steps per doubling. A request may take a block a few steps too large. */
enum { STEPS = 8, SMALLEST_SHIFT = 3, CLASS_COUNT = 58 * STEPS, LARGER_STEPS = 4, SLACK = 1 << 18 };

struct block_pool {
  block *idle[CLASS_COUNT];
  size_t idle_bytes, busy_bytes, most_busy_bytes; /* By capacity. */
  uint64_t limit;
  /* Shared with the holders of results. No lock guards them, so a forked child finds none held. */
  _Atomic(block *) returned;
  atomic_size_t returned_bytes, references;
};

/* Stands for the list of returned blocks once the pool's owner has freed it. */
static block closed;

/* A block around memory that is no pool's. */
typedef struct foreign_block {
  block header;
  hlo_literal *keeper;
} foreign_block;

static void free_foreign(block *foreign) {
  hlo_literal_release(((foreign_block *)foreign)->keeper);
  uncounted_free(foreign);
}

static size_t capacity_of(size_t size_class) {
  return (STEPS + size_class % STEPS) << (size_class / STEPS + SMALLEST_SHIFT);
}

static size_t class_of(size_t size) {
  if (size <= capacity_of(0)) return 0;
  size_t shift = (size_t)(60 - __builtin_clzll(size - 1));
  return (shift - SMALLEST_SHIFT) * STEPS + ((size - 1) >> shift) - STEPS + 1;
}

static void make_idle(block_pool *pool, block *unused) {
  unused->next = pool->idle[unused->size_class];
  pool->idle[unused->size_class] = unused;
  pool->idle_bytes += capacity_of(unused->size_class);
}

static block *take_idle(block_pool *pool, size_t size_class) {
  block *taken = pool->idle[size_class];
  pool->idle[size_class] = taken->next;
  pool->idle_bytes -= capacity_of(size_class);
  return taken;
}

static void free_idle(block_pool *pool, size_t kept_bytes) {
  for (size_t size_class = 0; pool->idle_bytes > kept_bytes; size_class++)
    while (pool->idle[size_class] && pool->idle_bytes > kept_bytes)
      uncounted_free(take_idle(pool, size_class));
}

/* The pool holds at most twice what a run has needed at once, however the sizes vary. */
static void make_room(block_pool *pool, size_t extra) {
  size_t busy = pool->busy_bytes + extra;
  uint64_t most = 2 * (busy > pool->most_busy_bytes ? busy : pool->most_busy_bytes) + SLACK;
  if (pool->limit && pool->limit < most) most = pool->limit;
  free_idle(pool, most > busy ? most - busy : 0);
}

static void collect_returned(block_pool *pool, block *replacement) {
  for (block *back = atomic_exchange(&pool->returned, replacement), *next; back; back = next) {
    next = back->next;
    atomic_fetch_sub(&pool->returned_bytes, back->size);
    make_idle(pool, back);
  }
}

static void release_pool(block_pool *pool) {
  if (atomic_fetch_sub(&pool->references, 1) == 1) uncounted_free(pool);
}

block_pool *pool_new(void) {
  block_pool *pool = memset(uncounted_allocate(sizeof *pool), 0, sizeof *pool);
  atomic_init(&pool->references, 1);
  return pool;
}

void pool_free(block_pool *pool) {
  if (!pool) return;
  collect_returned(pool, &closed);
  free_idle(pool, 0);
  release_pool(pool);
}

void pool_start_run(block_pool *pool, uint64_t limit) {
  pool->limit = limit;
  if (atomic_load_explicit(&pool->returned, memory_order_relaxed)) collect_returned(pool, NULL);
  make_room(pool, 0);
}

static void count_busy(block_pool *pool, const block *taken) {
  pool->busy_bytes += capacity_of(taken->size_class);
  if (pool->busy_bytes > pool->most_busy_bytes) pool->most_busy_bytes = pool->busy_bytes;
}

block *block_take(block_pool *pool, size_t size) {
  memory_charge(size);
  size_t wanted = class_of(size);
  block *taken = NULL;
  for (size_t i = wanted; !taken && i <= wanted + LARGER_STEPS && i < CLASS_COUNT; i++)
    if (pool->idle[i]) taken = take_idle(pool, i);
  if (!taken) {
    make_room(pool, capacity_of(wanted));
    taken = uncounted_allocate(BLOCK_HEADER + capacity_of(wanted));
    taken->data = (char *)taken + BLOCK_HEADER;
    taken->pool = pool;
    taken->size_class = (uint32_t)wanted;
  }
  taken->references = 1;
  taken->front = 0;
  taken->back = taken->size = size;
  count_busy(pool, taken);
  return taken;
}

block *block_take_from(block_pool *pool, hlo_literal *array) {
  block *taken = array->context;
  derived_drop(array);
  if (array->release == block_return) {
    array->release = NULL;
  } else {
    foreign_block *made = uncounted_allocate(sizeof *made);
    *made = (foreign_block){
        {.references = 1, .size = shape_byte_size(&array->shape), .data = array->data},
        hlo_literal_retain(array)};
    taken = &made->header;
  }
  taken->front = (size_t)((char *)array->data - taken->data);
  taken->back = taken->front + shape_byte_size(&array->shape);
  if (!taken->pool) return taken;
  release_pool(taken->pool);
  taken->pool = pool;
  count_busy(pool, taken);
  return taken;
}

void block_release(block *taken) {
  if (--taken->references) return;
  if (!taken->pool) {
    free_foreign(taken);
    return;
  }
  memory_refund(taken->size);
  taken->pool->busy_bytes -= capacity_of(taken->size_class);
  make_idle(taken->pool, taken);
}

void block_lend(block *taken) {
  block_pool *pool = taken->pool;
  if (!pool) return;
  pool->busy_bytes -= capacity_of(taken->size_class);
  taken->most_waiting = pool->most_busy_bytes;
  atomic_fetch_add(&pool->references, 1);
}

void block_return(void *lent) {
  block *back = lent;
  block_pool *pool = back->pool;
  if (!pool) {
    free_foreign(back);
    return;
  }
  size_t size = back->size;
  bool is_wanted = atomic_fetch_add(&pool->returned_bytes, size) <= back->most_waiting;
  back->next = atomic_load(&pool->returned);
  for (block *head = back->next; is_wanted; back->next = head)
    if (head == &closed)
      is_wanted = false;
    else if (atomic_compare_exchange_weak(&pool->returned, &head, back))
      break;
  if (!is_wanted) {
    atomic_fetch_sub(&pool->returned_bytes, size);
    uncounted_free(back);
  }
  release_pool(pool);
}
