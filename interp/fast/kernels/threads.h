/* One pool of workers for the process. It starts when work first needs it. */
#ifndef INTERP_FAST_KERNELS_THREADS_H
#define INTERP_FAST_KERNELS_THREADS_H

#include "hlo/base/integers.h"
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

/* How a task whose one item can take long learns that its run is ending. Each call of the task
 * makes its own, and sets the first two fields. */
typedef struct task_watch {
  run_context *run;
  int worker;
  int64_t work; /* Since it last looked at the run. */
  bool must_stop;
} task_watch;

void task_look_at_run(task_watch *watch);

/* Counts work, as run_spend does. Once it is true it stays so, and the task may leave its results
 * unfinished: parallel_for then raises. */
static inline bool task_must_stop(task_watch *watch, int64_t work) {
  if ((watch->work += work) >= 1 << 14) task_look_at_run(watch);
  return watch->must_stop;
}

enum { LONGEST_STRETCH = 1 << 16 };

/* Declares `first` and `end`, and goes through 0..count in stretches until the task must stop. */
#define FOR_EACH_STRETCH(first, end, count, watch)                                                 \
  for (int64_t first = 0, end; first < (count) && (end = lesser(first + LONGEST_STRETCH, count),   \
                                                  !task_must_stop(watch, end - first));            \
       first = end)

/* Lets the workers sleep instead of waiting for more. Call it when a run ends. */
void threads_rest(void);

#endif
