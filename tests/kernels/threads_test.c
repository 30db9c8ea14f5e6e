#include "tests/kernels/harness.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 1000, THREADS = 4 };

typedef struct tally {
  int visits[ITEMS], threads;
  atomic_int busy[THREADS], faults, workers_seen;
} tally;

static void visit(void *context, int worker, int64_t begin, int64_t end) {
  tally *counts = context;
  counts->faults += worker >= counts->threads || counts->busy[worker]++;
  counts->workers_seen |= 1 << worker;
  for (int64_t i = begin; i < end; i++) counts->visits[i]++;
  counts->busy[worker]--;
}

/* Returns NULL if every item was done once, and no worker number was shared. */
static void *run_jobs(void *unused) {
  (void)unused;
  uint64_t seed = 7;
  for (int round = 0; round < 300; round++) {
    tally counts = {.threads = (int)random_between(&seed, 1, THREADS)};
    int64_t count = random_between(&seed, 0, ITEMS);
    parallel_for(&(run_context){0}, counts.threads, count,
                 PICK(&seed, 0, 100, 1000000, INT64_MAX / 2), visit, &counts);
    for (int64_t i = 0; i < ITEMS; i++) counts.faults += counts.visits[i] != (i < count);
    if (counts.faults) return "a fault";
    if (round % 100 == 0) threads_rest(), usleep(1000);
  }
  return NULL;
}

Test(threads, many_runs_share_the_pool) {
  pthread_t runs[3];
  for (int i = 0; i < 3; i++) cr_assert_eq(pthread_create(&runs[i], NULL, run_jobs, NULL), 0);
  for (int i = 0; i < 3; i++) {
    void *fault;
    pthread_join(runs[i], &fault);
    cr_assert_null(fault);
  }
}

/* Each of two items waits for the other to start. */
static void meet(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker, (void)begin, (void)end;
  pthread_barrier_wait(context);
}

static void run_on_two_threads(void) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 2);
  parallel_for(&(run_context){0}, 2, 2, 10 * 1000 * 1000, meet, &barrier);
  pthread_barrier_destroy(&barrier);
}

#ifndef __SANITIZE_THREAD__ /* Which cannot follow threads that start after a fork. */
Test(threads, a_forked_child_starts_its_own_workers, .timeout = 60) {
  skip_under_qemu();
  run_on_two_threads();
  pid_t child = fork();
  if (child == 0) {
    alarm(50);
    run_on_two_threads();
    _exit(0);
  }
  int status;
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert_eq(status, 0);
}
#endif

Test(threads, small_work_stays_on_the_calling_thread, .timeout = 60) {
  run_on_two_threads();
  tally counts = {.threads = THREADS};
  parallel_for(&(run_context){0}, THREADS, ITEMS, 1, visit, &counts);
  cr_assert_eq(counts.workers_seen, 1);
}

typedef struct endless_job {
  run_context run;
  pthread_barrier_t barrier;
} endless_job;

/* The calling thread's item ends at once, and the other never would. */
static void go_on_until_stopped(void *context, int worker, int64_t begin, int64_t end) {
  endless_job *job = context;
  meet(&job->barrier, worker, begin, end);
  task_watch watch = {&job->run, .worker = worker};
  while (worker > 0 && !task_must_stop(&watch, 1)) continue;
}

Test(threads, a_worker_deep_in_an_item_learns_of_a_timeout, .timeout = 60) {
  static endless_job job;
  job.run.deadline = clock_seconds() + 0.01;
  pthread_barrier_init(&job.barrier, NULL, 2);
  trap attempt;
  TRY (attempt) parallel_for(&job.run, 2, 2, 10 * 1000 * 1000, go_on_until_stopped, &job);
  FAILS(trap_end(&attempt), "time limit");
  pthread_barrier_destroy(&job.barrier);
}

Test(threads, a_stopped_run_frees_the_pool, .timeout = 60) {
  tally counts = {.threads = 2};
  trap attempt;
  TRY (attempt)
    parallel_for(&(run_context){.work_limit = 1}, 2, ITEMS, 10 * 1000 * 1000, visit, &counts);
  hlo_error *error = trap_end(&attempt);
  cr_assert_eq(hlo_error_code(error), HLO_LIMIT);
  hlo_error_free(error);
  cr_assert_eq(counts.visits[ITEMS - 1], 0);
  run_on_two_threads();
}
