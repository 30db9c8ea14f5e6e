#include "interp/custom_calls/large_stack.h"

#include "hlo/base/trap.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Only the pages that are touched take memory. The guard is wider than OpenBLAS's largest frame. */
enum { GUARD_SIZE = 4 << 20, STACK_SIZE = 32 << 20 };

/* A thread keeps its stack until it ends. */
static pthread_key_t stack_key;
static bool has_key;

static void unmap_stack(void *mapping) { munmap(mapping, GUARD_SIZE + STACK_SIZE); }
static void make_key(void) { has_key = pthread_key_create(&stack_key, unmap_stack) == 0; }

/* No thread may be left to call into code that has been unloaded. */
__attribute__((destructor)) static void delete_key(void) {
  if (has_key) pthread_key_delete(stack_key);
}

static char *stack_of_this_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_key);
  if (!has_key) raise_error(error_out_of_memory());
  char *mapping = pthread_getspecific(stack_key);
  if (mapping) return mapping + GUARD_SIZE;
  mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) raise_error(error_out_of_memory());
  if (mprotect(mapping + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) != 0 ||
      pthread_setspecific(stack_key, mapping) != 0) {
    unmap_stack(mapping);
    raise_error(error_out_of_memory());
  }
  return mapping + GUARD_SIZE;
}

/* makecontext can pass only ints. */
static _Thread_local struct pending_call {
  void (*function)(void *);
  void *argument;
} pending;

static void call_pending(void) { pending.function(pending.argument); }

void call_on_large_stack(void (*function)(void *), void *argument) {
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = stack_of_this_thread(), .ss_size = STACK_SIZE};
  callee.uc_link = &caller;
  pending = (struct pending_call){function, argument};
  makecontext(&callee, call_pending, 0);
  swapcontext(&caller, &callee);
}
