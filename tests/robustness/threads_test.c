#include "hlo/base/memory.h"
#include "tests/robustness/programs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

Test(threads, a_forked_child_can_still_run, .timeout = 120) {
  skip_under_qemu();
  hlo_executable *executable = compiled(pooled_layer, HLO_ENGINE_FAST);
  hlo_error *error;
  cr_assert(pooled_layer_is_right(executable, 4096, NULL, &error));
  pid_t child = fork();
  if (child == 0) _exit(pooled_layer_is_right(executable, 4096, NULL, &error) ? 0 : 1);
  int status;
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 0);
  hlo_executable_release(executable);
}

static const char endless[] =
    "always { s = s32[] parameter(0) z = s32[] constant(-1) ROOT c = compare(s, z), direction=NE "
    "}\n"
    "same { s = s32[] parameter(0) ROOT t = abs(s) }\n"
    "ENTRY e { x = s32[] parameter(0) ROOT w = while(x), condition=always, body=same }";

static int32_t flag_is_set(void *flag) { return atomic_load((atomic_int *)flag); }

static void *set_flag(void *flag) {
  usleep(20000);
  atomic_store((atomic_int *)flag, 1);
  return NULL;
}

Test(threads, an_endless_loop_stops_on_a_timeout_or_from_another_thread, .timeout = 60) {
  hlo_literal *argument = literal_of("s32[] 1"), *result;
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    hlo_executable *executable = compiled(endless, engine);
    hlo_run_options options = {.struct_size = sizeof options, .timeout_seconds = 0.02};
    FAILS(hlo_run(executable, &argument, 1, &options, &result), "time limit");
    atomic_int flag = 0;
    pthread_t other;
    options = (hlo_run_options){
        .struct_size = sizeof options, .context = &flag, .should_stop = flag_is_set};
    cr_assert_eq(pthread_create(&other, NULL, set_flag, &flag), 0);
    FAILS(hlo_run(executable, &argument, 1, &options, &result), "cancelled");
    pthread_join(other, NULL);
    hlo_executable_release(executable);
  }
  hlo_literal_release(argument);
}

static size_t resident_pages(void) {
  size_t total, resident = 0;
  FILE *status = fopen("/proc/self/statm", "r");
  cr_assert(status && fscanf(status, "%zu %zu", &total, &resident) == 2);
  fclose(status);
  return resident;
}

/* Sanitizers hold on to freed memory and are slow, so under them only blocks are counted. */
Test(memory, a_million_runs_at_varying_sizes_do_not_grow, .timeout = 120) {
  const int runs = SANITIZED ? 20000 : 1000000;
  static const float data[300];
  hlo_executable *executable = compiled("ENTRY e { x = f32[<=300] parameter(0) y = exponential(x) "
                                        "z = concatenate(x, y), dimensions={0}\n"
                                        "ROOT r = reverse(z), dimensions={0} }",
                                        HLO_ENGINE_FAST);
  uint64_t seed = 1;
  int64_t blocks = 0;
  size_t pages = 0;
  for (int i = 0; i < runs; i++) {
    if (i == runs / 10) blocks = memory_live_blocks(), pages = resident_pages();
    hlo_literal *argument, *result;
    OK(hlo_literal_wrap(HLO_F32, (int64_t[]){random_between(&seed, 0, 300)}, 1, data, NULL, NULL,
                        &argument));
    OK(hlo_run(executable, &argument, 1, NULL, &result));
    hlo_literal_release(result);
    hlo_literal_release(argument);
  }
  cr_expect_leq(memory_live_blocks(), blocks + 4);
  if (!SANITIZED) cr_expect_leq(resident_pages(), pages + 64);
  hlo_executable_release(executable);
}
