/* Opens the system's LAPACK, and holds OpenBLAS to a run's threads. */
#include "interp/custom_calls/lapack.h"

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY_NAME "liblapack.so.3"

static void *library;

/* NULL for a library that has no threads, or does not let them be set. */
static int (*get_threads)(void);
static void (*set_threads)(int);

/* The count belongs to the process. Calls that overlap get the least that any of them allows, and
 * the last to end puts back what the host had. */
static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static int callers, hosts_threads;

static void forget_callers(void) {
  count_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  callers = 0;
}

static void open_library(void) {
  library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  if (!library || pthread_atfork(NULL, NULL, forget_callers) != 0) return;
  get_threads = (int (*)(void))dlsym(library, "openblas_get_num_threads");
  if (get_threads) set_threads = (void (*)(int))dlsym(library, "openblas_set_num_threads");
}

void *lapack_symbol(const hlo_op *op, const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_library);
  void *symbol = library ? dlsym(library, name) : NULL;
  if (!symbol)
    fail_at(op, HLO_UNSUPPORTED,
            "%s needs LAPACK, but " LIBRARY_NAME " %s; on Debian and Ubuntu install libopenblas0",
            op->custom.target, library ? "lacks that routine" : "could not be loaded");
  return symbol;
}

static void release_threads(void *unused) {
  (void)unused;
  pthread_mutex_lock(&count_lock);
  if (callers && !--callers && get_threads() != hosts_threads) set_threads(hosts_threads);
  pthread_mutex_unlock(&count_lock);
}

void lapack_hold_threads(int threads) {
  if (!set_threads) return;
  pthread_mutex_lock(&count_lock);
  if (!callers++) hosts_threads = get_threads();
  if (threads < get_threads()) set_threads(threads);
  pthread_mutex_unlock(&count_lock);
  arena_defer(scratch(), release_threads, NULL);
}
