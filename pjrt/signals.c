/* Ctrl-C. Python only notes a signal, and runs its handler when it next has the main thread, which
 * a long run is holding. So the run does that for it, and stops if the handler raises. */
#include "pjrt/plugin.h"

#include <time.h>
#include <unistd.h>

/* From Python's stable ABI. All are NULL in other processes, where a signal needs no help. */
#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON void *PyGILState_GetThisThreadState(void);
FROM_PYTHON int PyGILState_Ensure(void);
FROM_PYTHON void PyGILState_Release(int state);
FROM_PYTHON int PyErr_CheckSignals(void);
FROM_PYTHON void PyErr_Fetch(void **type, void **value, void **traceback);
FROM_PYTHON void PyErr_Restore(void *type, void *value, void *traceback);
FROM_PYTHON int Py_AddPendingCall(int (*function)(void *), void *argument);

/* Only the main thread touches this. */
static struct { void *type, *value, *traceback; } raised;

static int raise_again(void *unused) {
  (void)unused;
  PyErr_Restore(raised.type, raised.value, raised.traceback);
  raised.type = NULL;
  return -1;
}

/* No exception can pass through PJRT, so Python is left to raise it once the call has returned. */
static bool handler_raises(void) {
  int state = PyGILState_Ensure();
  if (!raised.type && PyErr_CheckSignals()) {
    PyErr_Fetch(&raised.type, &raised.value, &raised.traceback);
    if (Py_AddPendingCall(raise_again, NULL)) raised.type = NULL;
  }
  PyGILState_Release(state);
  return raised.type;
}

int32_t is_interrupted(void *context) {
  const double short_run = 0.02; /* Not worth a wait for the interpreter's lock. */
  execution *run = context;
  if (!PyGILState_GetThisThreadState) return false;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
  if (run->first_poll == 0) run->first_poll = now;
  if (now - run->first_poll < short_run || gettid() != getpid() || !PyGILState_GetThisThreadState())
    return false;
  return run->was_interrupted = handler_raises();
}
