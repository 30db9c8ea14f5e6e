/* What both engines share during one run. */
#ifndef INTERP_RUN_CONTEXT_H
#define INTERP_RUN_CONTEXT_H

#include "dynhlo/run.h"
#include "hlo/ir.h"

typedef enum run_ending { RUN_GOES_ON, RUN_OVERWORKED, RUN_TIMED_OUT, RUN_CANCELLED } run_ending;

/* A zeroed context is valid, and is what constant folding uses: no callbacks, deadline or budget.
 */
typedef struct run_context {
  hlo_run_options options;
  const hlo_registry *registry; /* May be NULL. */
  bool strict;
  const bool *given;     /* NULL, or by parameter: whether the run has the argument to use up. */
  uint32_t identity;     /* For derived_copy_of. */
  double deadline;       /* On clock_seconds; 0 for none. */
  int64_t work_limit;    /* Raises HLO_LIMIT once `work` passes it; 0 for none. */
  int64_t work;          /* Roughly, the elements processed so far. */
  uint64_t earlier_work; /* What polls have taken out of `work`. */
  int64_t next_poll;     /* The value of `work` at which to look at the limits again. */
  double next_question;  /* When should_stop may be asked again. */
  _Atomic run_ending ending; /* The one field that workers read. */
  uint64_t random_count;     /* Values that rng has drawn. */
  uint64_t random_state[2];  /* rng-get-and-update-state. */
} run_context;

/* Sets `ending` if the run is past its deadline or work limit, or was told to stop. It never
 * raises, but the next run_spend then does. Only the run's own thread may call it. */
void run_check_limits(run_context *run);

/* The same, and raises if the run must end. */
void run_poll(run_context *run);

/* Counts work, and polls now and then. Every loop that can run long calls it on the run's own
 * thread, so that a run stops within milliseconds. */
static inline void run_spend(run_context *run, int64_t work) {
  run->work += work;
  if (run->work >= run->next_poll) run_poll(run);
}

double clock_seconds(void);

/* The branch of a conditional that an index, or a predicate, chooses. */
static inline size_t branch_taken(int64_t index, hlo_type type, size_t branch_count) {
  if (type == HLO_PRED) return !index;
  return (uint64_t)index < branch_count ? (size_t)index : branch_count - 1;
}

#endif
