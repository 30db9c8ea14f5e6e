/* Memory that is kept between runs, since fresh pages cost more than most ops. A pool belongs to
 * one run at a time. Blocks in use count against that run's budget; idle ones do not. */
#ifndef INTERP_FAST_RUN_BLOCKS_H
#define INTERP_FAST_RUN_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

typedef struct block_pool block_pool;

typedef struct block {
  size_t references;
  size_t size;        /* As asked for. */
  size_t front, back; /* No array lies before the one offset, or from the other on. */
  struct block *next; /* Its user's to set, while it is in use. */
  block_pool *pool;
  size_t size_class, most_waiting;
} block;

enum { BLOCK_HEADER = 64 };
_Static_assert(sizeof(block) <= BLOCK_HEADER, "a block's data follows its header");

/* Aligned as memory_allocate's. */
static inline char *block_data(block *taken) { return (char *)taken + BLOCK_HEADER; }

/* These count against no budget. The first raises on failure. */
void *uncounted_allocate(size_t size);
void uncounted_free(void *memory);

block_pool *pool_new(void);

/* Blocks that are lent stay valid. Accepts NULL. */
void pool_free(block_pool *pool);

/* Takes back what has been returned, and from now on keeps at most `limit` bytes (0 for any). */
void pool_start_run(block_pool *pool, uint64_t limit);

/* A block with one reference. Raises on failure. */
block *block_take(block_pool *pool, size_t size);

/* The most that can be taken before the run passes its limit, or the machine's. */
size_t memory_left(void);

/* Drops a reference. */
void block_release(block *taken);

/* Hands the only reference to a result. Any thread may then return it, at any time. */
void block_lend(block *taken);
void block_return(void *lent);

#endif
