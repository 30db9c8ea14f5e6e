/* One pool of workers for the process. It starts when work first needs it. */
#ifndef INTERP_FAST_KERNELS_THREADS_H
#define INTERP_FAST_KERNELS_THREADS_H

#include "interp/run_context.h"

enum { MAX_THREADS = 256 };

/* How many threads a run uses, given the compile option: 0 means the cores allowed. */
int threads_choose(int requested);

/* Does the items begin..end. `worker` is below the `threads` given to parallel_for, and no two
 * calls at once share it. It must not allocate or raise, and its results must not depend on how the
 * items are cut into ranges. */
typedef void parallel_task(void *context, int worker, int64_t begin, int64_t end);

/* Does the items 0..count, each of which costs about as much as `cost` additions in a tile. Small
 * work stays on the calling thread, as does all work while another run has the pool. It calls
 * run_spend, and so may raise, but only while no task runs. */
void parallel_for(run_context *run, int threads, int64_t count, int64_t cost, parallel_task *task,
                  void *context);

/* Lets the workers sleep instead of waiting for more. Call it when a run ends. */
void threads_rest(void);

#endif
