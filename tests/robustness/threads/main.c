/* Many threads share one executable, one module and one pool of workers. This is a plain program,
 * since Criterion's runner does not start under ThreadSanitizer. */
#include "tests/robustness/programs.h"

#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 6, RUNS = 12 };

typedef struct worker {
  pthread_t thread;
  const hlo_module *module;
  const hlo_executable *shared[2]; /* By engine. */
  uint64_t seed;
  int right;
} worker;

static bool runs_right(worker *self, const hlo_executable *executable, int64_t most_rows) {
  hlo_error *error;
  bool right =
      pooled_layer_is_right(executable, random_between(&self->seed, 0, most_rows), NULL, &error);
  if (error) fprintf(stderr, "%s\n", hlo_error_message(error));
  hlo_error_free(error);
  return right;
}

static void *work(void *context) {
  worker *self = context;
  for (int i = 0; i < RUNS; i++) {
    hlo_executable *own;
    hlo_error_free(hlo_compile(self->module, NULL, &own));
    hlo_executable *fast = hlo_executable_retain(self->shared[HLO_ENGINE_FAST]);
    self->right += runs_right(self, fast, 4096) && runs_right(self, own, 512) &&
                   runs_right(self, self->shared[HLO_ENGINE_REFERENCE], 16);
    hlo_executable_release(fast);
    hlo_executable_release(own);
  }
  return NULL;
}

int main(void) {
  hlo_module *module = module_of(pooled_layer);
  hlo_executable *fast = compiled(pooled_layer, HLO_ENGINE_FAST);
  hlo_executable *reference = compiled(pooled_layer, HLO_ENGINE_REFERENCE);
  worker workers[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    workers[i] = (worker){.module = module, .shared = {fast, reference}, .seed = (uint64_t)i};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) return 1;
  }
  int right = 0;
  for (int i = 0; i < WORKERS; i++) {
    pthread_join(workers[i].thread, NULL);
    right += workers[i].right;
  }
  hlo_executable_release(fast);
  hlo_executable_release(reference);
  hlo_module_release(module);
  printf("%d passed, %d failed\n", right, WORKERS * RUNS - right);
  return right != WORKERS * RUNS;
}
