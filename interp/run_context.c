#include "interp/run_context.h"

#include <math.h>
#include <time.h>

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void run_poll(run_context *run) {
  enum { WORK_BETWEEN_POLLS = 1 << 14 };
  const double least_pause = 2e-3, longest_pause = 0.2;
  const hlo_run_options *options = &run->options;
  if (run->work_limit && run->work > run->work_limit) fail(HLO_LIMIT, "too much work to fold");
  if (!run->work_limit) run->work = 0; /* So that an endless run cannot overflow it. */
  run->next_poll = run->work + WORK_BETWEEN_POLLS;
  if (run->work_limit && run->next_poll > run->work_limit) run->next_poll = run->work_limit + 1;
  if (run->deadline == 0 && !options->should_stop) return;

  double now = clock_seconds();
  if (run->deadline != 0 && now > run->deadline)
    fail(HLO_CANCELLED, "the run passed its time limit of %g s", options->timeout_seconds);
  if (!options->should_stop || now < run->next_question) return;
  if (options->should_stop(options->context)) fail(HLO_CANCELLED, "the run was cancelled");
  /* A slow answer, such as one that waits for an interpreter's lock, is asked for less often. */
  double answered = clock_seconds();
  run->next_question = answered + fmin(fmax(20 * (answered - now), least_pause), longest_pause);
}
