#include "interp/fast/kernels/threads.h"

#include "hlo/base/machine.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* Amounts of work, in additions, of which a core does about ten a nanosecond. */
enum {
  WORTH_SHARING = 30 * 1000,  /* With workers that are awake. */
  WORTH_WAKING = 1000 * 1000, /* Summed over the jobs that found them asleep. */
  LEAST_CHUNK = 15 * 1000,
  BETWEEN_POLLS = 50 * 1000 * 1000,
};

static const double PATIENCE_IN_A_RUN = 1e-3, PATIENCE_AT_REST = 5e-5;

/* `gate` counts the workers inside the job, and has this bit while more may enter. So the caller
 * never waits for a worker that the system has not yet scheduled. */
enum { GATE_OPEN = 1 << 16 };

/* A worker starts on the same part of every job, which keeps that part in its cache. */
typedef struct share {
  _Alignas(64) _Atomic int64_t next;
  int64_t end;
} share;

static struct {
  /* The thread that sets `taken` owns the fields beside it. */
  _Alignas(64) atomic_bool taken;
  int started;
  bool handles_forks;
  double missed_work;

  _Alignas(64) atomic_uint job_number;
  atomic_int gate, sleepers, threads;
  atomic_bool resting, closing;
  parallel_task *task;
  void *context;
  int64_t chunk;

  share shares[MAX_THREADS];
  pthread_t workers[MAX_THREADS];
} pool;

static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t alarm_bell = PTHREAD_COND_INITIALIZER;

int threads_choose(int requested) {
  return (int)lesser(requested > 0 ? requested : machine_cores(), MAX_THREADS);
}

/* One turn of a busy wait. Now and then it yields the core, and says so. */
static bool spin(unsigned *turns) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
  if (++*turns % 512) return false;
  sched_yield();
  return true;
}

static void take_chunks(int worker, int threads) {
  for (int i = 0; i < threads; i++) {
    share *from = &pool.shares[(worker + i) % threads];
    while (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
      int64_t begin = atomic_fetch_add_explicit(&from->next, pool.chunk, memory_order_relaxed);
      if (begin >= from->end) break;
      int64_t end = from->end - begin < pool.chunk ? from->end : begin + pool.chunk;
      pool.task(pool.context, worker, begin, end);
    }
  }
}

static void join_job(int worker) {
  int gate = pool.gate;
  do {
    if (!(gate & GATE_OPEN)) return;
  } while (!atomic_compare_exchange_weak(&pool.gate, &gate, gate + 1));
  int threads = pool.threads;
  if (worker < threads) take_chunks(worker, threads);
  pool.gate--;
}

static void sleep_until_job(unsigned seen) {
  pthread_mutex_lock(&sleep_lock);
  pool.sleepers++;
  while (pool.job_number == seen && !pool.closing) pthread_cond_wait(&alarm_bell, &sleep_lock);
  pool.sleepers--;
  pthread_mutex_unlock(&sleep_lock);
}

static void wait_for_job(int worker, unsigned seen) {
  double since = 0;
  for (unsigned turns = 0; pool.job_number == seen && !pool.closing;) {
    if (worker >= pool.threads) sleep_until_job(seen);
    if (!spin(&turns)) continue;
    double now = clock_seconds();
    if (since == 0) since = now;
    if (now - since > (pool.resting ? PATIENCE_AT_REST : PATIENCE_IN_A_RUN)) sleep_until_job(seen);
  }
}

static void *worker_main(void *number) {
  int worker = (int)(intptr_t)number;
  while (!pool.closing) {
    unsigned seen = pool.job_number;
    join_job(worker);
    wait_for_job(worker, seen);
  }
  return NULL;
}

static void wake_sleepers(void) {
  pthread_mutex_lock(&sleep_lock);
  pthread_cond_broadcast(&alarm_bell);
  pthread_mutex_unlock(&sleep_lock);
}

/* A forked child has none of the workers, and starts its own. */
static void forget_workers(void) {
  pool.started = 0;
  pool.gate = 0;
  pool.sleepers = 0;
  pool.taken = false;
  sleep_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  alarm_bell = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

/* No worker may outlive the library's code. */
__attribute__((destructor)) static void stop_workers(void) {
  if (atomic_exchange(&pool.taken, true) || !pool.started) return;
  pool.closing = true;
  wake_sleepers();
  for (int i = 1; i <= pool.started; i++) pthread_join(pool.workers[i], NULL);
}

/* If the system refuses a thread, the others take its share. */
static void start_workers(int count) {
  if (!pool.handles_forks) pool.handles_forks = pthread_atfork(NULL, NULL, forget_workers) == 0;
  if (!pool.handles_forks) return;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before); /* The host's signals are not for our threads. */
  for (intptr_t next = pool.started + 1; next <= count; next++) {
    if (pthread_create(&pool.workers[next], NULL, worker_main, (void *)next) != 0) break;
    pool.started++;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Takes the pool, if it is free and the work pays for it. */
static bool take_pool(int threads, double work) {
  if (threads < 2 || work < WORTH_SHARING || atomic_exchange(&pool.taken, true)) return false;
  if (pool.sleepers == pool.started && (pool.missed_work += work) < WORTH_WAKING) {
    pool.taken = false;
    return false;
  }
  pool.missed_work = 0;
  return true;
}

static void share_job(run_context *run, int threads, int64_t begin, int64_t count, int64_t cost) {
  int64_t each = count / threads, extra = count % threads;
  pool.chunk = 1 + (each / 8 > LEAST_CHUNK / cost ? each / 8 : LEAST_CHUNK / cost);
  for (int i = 0; i < threads; i++) {
    atomic_store_explicit(&pool.shares[i].next, begin, memory_order_relaxed);
    pool.shares[i].end = begin += each + (i < extra);
  }
  atomic_store_explicit(&pool.threads, threads, memory_order_relaxed);
  atomic_store_explicit(&pool.resting, false, memory_order_relaxed);
  atomic_store_explicit(&pool.gate, GATE_OPEN, memory_order_release);
  pool.job_number++;
  if (pool.started < threads - 1) start_workers(threads - 1);
  if (pool.started - pool.sleepers < threads - 1) wake_sleepers();

  take_chunks(0, threads);
  pool.gate -= GATE_OPEN;
  /* Only this thread can find that the run must end, for workers that are deep in an item. */
  for (unsigned turns = 0; pool.gate != 0;)
    if (spin(&turns)) run_check_limits(run);
}

void parallel_for(run_context *run, int threads, int64_t count, int64_t cost, parallel_task *task,
                  void *context) {
  if (cost < 1) cost = 1;
  if (cost > BETWEEN_POLLS) cost = BETWEEN_POLLS;
  int64_t round = count;
  if ((double)count * (double)cost > BETWEEN_POLLS)
    round = (BETWEEN_POLLS / cost + (threads > 1)) * threads;
  for (int64_t begin = 0; begin < count; begin += round) {
    int64_t items = count - begin < round ? count - begin : round;
    if (items > 1 && take_pool(threads, (double)(items * cost))) {
      pool.task = task;
      pool.context = context;
      share_job(run, threads, begin, items, cost);
      atomic_store_explicit(&pool.taken, false, memory_order_release);
    } else {
      task(context, 0, begin, begin + items);
    }
    run_spend(run, items + items * cost / 8);
  }
}

void task_look_at_run(task_watch *watch) {
  if (watch->worker == 0) {
    watch->run->work += watch->work;
    run_check_limits(watch->run);
  }
  watch->work = 0;
  watch->must_stop = watch->run->ending != RUN_GOES_ON;
}

void threads_rest(void) {
  if (!atomic_load_explicit(&pool.resting, memory_order_relaxed)) pool.resting = true;
}
