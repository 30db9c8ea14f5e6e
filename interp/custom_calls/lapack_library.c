/* Opens LAPACK, and holds OpenBLAS to a run's threads. */
#include "interp/custom_calls/lapack.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char library_path[PATH_MAX] = "liblapack.so.3";
static void *library;

/* NULL for a library that has no threads, or does not let them be set. */
static int (*get_threads)(void);
static void (*set_threads)(int);

/* The count belongs to the process. Calls that overlap get the least that any of them allows, and
 * the last to end puts back what the host had. */
static int callers, hosts_threads;

static void forget_callers(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  callers = 0;
}

hlo_error *hlo_use_lapack(const char *path) {
  if (!path || !*path || strlen(path) >= sizeof library_path)
    return hlo_error_new(HLO_INVALID, "LAPACK's path is missing or too long");
  pthread_mutex_lock(&lock);
  if (!library) memcpy(library_path, path, strlen(path) + 1);
  pthread_mutex_unlock(&lock);
  return NULL;
}

/* The OpenBLAS in SciPy's wheels puts a prefix on its names. */
static void *find(const char *name) {
  char prefixed[64];
  snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
  void *symbol = dlsym(library, prefixed);
  return symbol ? symbol : dlsym(library, name);
}

static void open_library(void) {
  library = dlopen(library_path, RTLD_LAZY | RTLD_LOCAL);
  if (!library || pthread_atfork(NULL, NULL, forget_callers) != 0) return;
  get_threads = (int (*)(void))find("openblas_get_num_threads");
  if (get_threads) set_threads = (void (*)(int))find("openblas_set_num_threads");
}

void *lapack_symbol(const hlo_op *op, const char *name) {
  char path[sizeof library_path];
  pthread_mutex_lock(&lock);
  if (!library) open_library();
  bool is_open = library;
  void *symbol = is_open ? find(name) : NULL;
  if (!symbol) memcpy(path, library_path, sizeof path);
  pthread_mutex_unlock(&lock);
  if (!symbol)
    fail_at(op, HLO_UNSUPPORTED,
            "%s needs LAPACK, but %s %s; on Debian and Ubuntu install libopenblas0",
            op->custom.target, path, is_open ? "lacks that routine" : "could not be loaded");
  return symbol;
}

static void release_threads(void *unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  if (callers && !--callers && get_threads() != hosts_threads) set_threads(hosts_threads);
  pthread_mutex_unlock(&lock);
}

void lapack_hold_threads(int threads) {
  if (!set_threads) return;
  pthread_mutex_lock(&lock);
  if (!callers++) hosts_threads = get_threads();
  if (threads < get_threads()) set_threads(threads);
  pthread_mutex_unlock(&lock);
  arena_defer(scratch(), release_threads, NULL);
}
