/* Many threads share one executable, one module, resident arrays and one pool of workers. This is a
 * plain program, since Criterion's runner does not start under ThreadSanitizer. */
#include "tests/robustness/programs.h"

#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 6, RUNS = 12 };

typedef struct worker {
  pthread_t thread;
  const hlo_module *module;
  const hlo_executable *shared[2]; /* By engine. */
  const hlo_executable *server;
  hlo_literal *weights;
  uint64_t seed;
  int right;
} worker;

static hlo_literal *latest_cache;

static bool succeeded(hlo_error *error) {
  bool is_none = !error;
  if (error) fprintf(stderr, "%s\n", hlo_error_message(error));
  hlo_error_free(error);
  return is_none;
}

static bool runs_right(worker *self, const hlo_executable *executable, int64_t most_rows) {
  hlo_error *error;
  bool right =
      pooled_layer_is_right(executable, random_between(&self->seed, 0, most_rows), NULL, &error);
  return succeeded(error) && right;
}

/* Continues a cache that another thread made, and that others may be reading, and leaves its own.
 */
static bool serves_right(worker *self) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  hlo_literal *start = hlo_literal_retain(latest_cache), *end = NULL;
  pthread_mutex_unlock(&lock);
  hlo_error *error = serve_cached_layer(self->server, self->weights, start, &end);
  hlo_literal_release(start);
  pthread_mutex_lock(&lock);
  hlo_literal_release(latest_cache);
  latest_cache = end;
  pthread_mutex_unlock(&lock);
  return succeeded(error);
}

static void *work(void *context) {
  worker *self = context;
  for (int i = 0; i < RUNS; i++) {
    hlo_executable *own;
    hlo_error_free(hlo_compile(self->module, NULL, &own));
    hlo_executable *fast = hlo_executable_retain(self->shared[HLO_ENGINE_FAST]);
    self->right += serves_right(self) && runs_right(self, fast, 4096) &&
                   runs_right(self, own, 512) &&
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
  hlo_executable *server = compiled(cached_layer, HLO_ENGINE_FAST);
  hlo_literal *weights;
  if (!succeeded(identity_weights(&weights))) return 1;
  worker workers[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    workers[i] = (worker){.module = module,
                          .shared = {fast, reference},
                          .server = server,
                          .weights = weights,
                          .seed = (uint64_t)i};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) return 1;
  }
  int right = 0;
  for (int i = 0; i < WORKERS; i++) {
    pthread_join(workers[i].thread, NULL);
    right += workers[i].right;
  }
  hlo_executable_release(fast);
  hlo_executable_release(reference);
  hlo_executable_release(server);
  hlo_literal_release(weights);
  hlo_literal_release(latest_cache);
  hlo_module_release(module);
  printf("%d passed, %d failed\n", right, WORKERS * RUNS - right);
  return right != WORKERS * RUNS;
}
