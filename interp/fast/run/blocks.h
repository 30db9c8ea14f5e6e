/* Memory that is kept between runs, since fresh pages cost more than most ops. A pool belongs to
 * one run at a time. Blocks in use count against that run's budget; idle ones do not. */
#ifndef INTERP_FAST_RUN_BLOCKS_H
#define INTERP_FAST_RUN_BLOCKS_H

#include "hlo/base/memory.h"
#include "hlo/literal.h"

typedef struct block_pool block_pool;

typedef struct block {
  uint32_t references, size_class;
  size_t size;        /* As asked for. */
  size_t front, back; /* No array lies before the one offset, or from the other on. */
  struct block *next; /* Its user's to set, while it is in use. */
  char *data;         /* Aligned as memory_allocate's, unless it was donated. */
  block_pool *pool;   /* NULL if it is the memory of a literal that was donated. */
  size_t most_waiting;
} block;

enum { BLOCK_HEADER = 64 };
_Static_assert(sizeof(block) <= BLOCK_HEADER, "a block's data follows its header");

static inline char *block_data(block *taken) { return taken->data; }

block_pool *pool_new(void);

/* Blocks that are lent stay valid. Accepts NULL. */
void pool_free(block_pool *pool);

/* Takes back what has been returned, and from now on keeps at most `limit` bytes (0 for any). */
void pool_start_run(block_pool *pool, uint64_t limit);

/* A block with one reference. Raises on failure. */
block *block_take(block_pool *pool, size_t size);

/* A block with one reference, for the memory of an array that nothing else sees. The array must not
 * be read again, only released. Raises on failure. */
block *block_take_from(block_pool *pool, hlo_literal *array);

/* Drops a reference. */
void block_release(block *taken);

/* Hands the only reference to a result. Any thread may then return it, at any time. */
void block_lend(block *taken);
void block_return(void *lent);

#endif
