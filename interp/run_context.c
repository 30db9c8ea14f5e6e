#include "interp/run_context.h"

#include <math.h>
#include <time.h>

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static run_ending find_ending(run_context *run) {
  const double least_pause = 2e-3, longest_pause = 0.2;
  const hlo_run_options *options = &run->options;
  if (run->work_limit && run->work > run->work_limit) return RUN_OVERWORKED;
  if (run->deadline == 0 && !options->should_stop) return RUN_GOES_ON;

  double now = clock_seconds();
  if (run->deadline != 0 && now > run->deadline) return RUN_TIMED_OUT;
  if (!options->should_stop || now < run->next_question) return RUN_GOES_ON;
  if (options->should_stop(options->context)) return RUN_CANCELLED;
  /* A slow answer, such as one that waits for an interpreter's lock, is asked for less often. */
  double answered = clock_seconds();
  run->next_question = answered + fmin(fmax(20 * (answered - now), least_pause), longest_pause);
  return RUN_GOES_ON;
}

void run_check_limits(run_context *run) {
  enum { WORK_BETWEEN_POLLS = 1 << 14 };
  if (run->ending) return;
  run_ending ending = find_ending(run);
  if (ending) {
    run->ending = ending;
    run->next_poll = 0;
    return;
  }
  if (!run->work_limit) { /* So that an endless run cannot overflow it. */
    run->earlier_work += (uint64_t)run->work;
    run->work = 0;
  }
  run->next_poll = run->work + WORK_BETWEEN_POLLS;
  if (run->work_limit && run->next_poll > run->work_limit) run->next_poll = run->work_limit + 1;
}

void run_poll(run_context *run) {
  run_check_limits(run);
  if (!run->ending) return;
  /* Folding catches the error, and may go on with a new budget. */
  run_ending ending = atomic_exchange(&run->ending, RUN_GOES_ON);
  if (ending == RUN_OVERWORKED) fail(HLO_LIMIT, "too much work to fold");
  if (ending == RUN_CANCELLED) fail(HLO_CANCELLED, "the run was cancelled");
  fail(HLO_CANCELLED, "the run passed its time limit of %g s", run->options.timeout_seconds);
}
