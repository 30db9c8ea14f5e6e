/* When code is generated, and how it stops. */
#include "hlo/base/text.h"
#include "tests/codegen/helpers.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* Sums the products i * j for i and j below n, modulo 2^32. */
static const char nested[] =
    "more { s = (u32[], u32[], u32[], u32[]) parameter(0)\n i = u32[] get-tuple-element(s), "
    "index=0\n"
    " n = u32[] get-tuple-element(s), index=1\n ROOT c = pred[] compare(i, n), direction=LT }\n"
    "cell { s = (u32[], u32[], u32[], u32[]) parameter(0)\n j = u32[] get-tuple-element(s), "
    "index=0\n"
    " n = u32[] get-tuple-element(s), index=1\n i = u32[] get-tuple-element(s), index=2\n"
    " t = u32[] get-tuple-element(s), index=3\n one = u32[] constant(1)\n k = u32[] add(j, one)\n"
    " p = u32[] multiply(i, j)\n u = u32[] add(t, p)\n"
    " ROOT r = (u32[], u32[], u32[], u32[]) tuple(k, n, i, u) }\n"
    "row { s = (u32[], u32[], u32[], u32[]) parameter(0)\n i = u32[] get-tuple-element(s), "
    "index=0\n"
    " n = u32[] get-tuple-element(s), index=1\n t = u32[] get-tuple-element(s), index=3\n"
    " zero = u32[] constant(0)\n a = (u32[], u32[], u32[], u32[]) tuple(zero, n, i, t)\n"
    " w = (u32[], u32[], u32[], u32[]) while(a), condition=more, body=cell\n"
    " u = u32[] get-tuple-element(w), index=3\n one = u32[] constant(1)\n k = u32[] add(i, one)\n"
    " ROOT r = (u32[], u32[], u32[], u32[]) tuple(k, n, zero, u) }\n"
    "ENTRY e { n = u32[] parameter(0)\n zero = u32[] constant(0)\n"
    " a = (u32[], u32[], u32[], u32[]) tuple(zero, n, zero, zero)\n"
    " w = (u32[], u32[], u32[], u32[]) while(a), condition=more, body=row\n"
    " ROOT t = u32[] get-tuple-element(w), index=3 }";

static hlo_executable *compiled(const char *text, const char *isa, const char *mode) {
  hlo_executable *executable;
  hlo_compile_options options = {sizeof options, .isa = isa, .codegen = mode};
  OK(hlo_compile(held_module(text), &options, &executable));
  return executable;
}

static hlo_error *sum_products(hlo_executable *executable, uint32_t n,
                               const hlo_run_options *options) {
  hlo_literal *argument, *result;
  OK(hlo_literal_new(HLO_U32, NULL, 0, &n, &argument));
  hlo_error *error = hlo_run(executable, &argument, 1, options, &result);
  uint32_t side = (uint32_t)((uint64_t)n * (n - 1) / 2);
  if (!error) cr_expect_eq(*(const uint32_t *)result->data, side * side);
  hlo_literal_release(argument);
  hlo_literal_release(result);
  return error;
}

/* Runs once, and returns whether that made executable memory, all of which must go again. */
static bool generates(const char *isa, const char *mode, uint32_t n) {
  size_t before = executable_bytes();
  hlo_executable *executable = compiled(nested, isa, mode);
  cr_expect_eq(executable_bytes(), before, "compiling made code");
  OK(sum_products(executable, n, NULL));
  bool has_code = executable_bytes() > before;
  hlo_executable_release(executable);
  cr_expect_eq(executable_bytes(), before);
  return has_code;
}

FOR_EACH_ISA(tiers, only_hot_loops_get_code) {
  cr_expect_not(generates(isa, "hot", 10));
  cr_expect(generates(isa, "hot", 1000));
  cr_expect_not(generates(isa, "off", 300));
  cr_expect(generates(isa, "always", 0));
  cr_expect_not(generates(isa, "midway", 1));
  cr_expect(generates(isa, "midway", 3));
}

FOR_EACH_ISA(tiers, work_is_counted_across_runs) {
  size_t before = executable_bytes();
  hlo_executable *executable = compiled(nested, isa, "hot");
  for (int run = 0; run < 200; run++) OK(sum_products(executable, 10, NULL));
  cr_expect_gt(executable_bytes(), before);
  hlo_executable_release(executable);
}

FOR_EACH_ISA(tiers, the_environment_sets_the_default) {
  setenv("DYNHLO_CODEGEN", "off", true);
  cr_expect_not(generates(isa, NULL, 300));
  cr_expect(generates(isa, "hot", 300));
  setenv("DYNHLO_CODEGEN", "sometimes", true);
  hlo_executable *executable;
  FAILS(hlo_compile(held_module(nested), NULL, &executable), "unknown codegen mode `sometimes`");
}

FOR_EACH_ISA(tiers, a_system_may_forbid_executable_memory) {
  enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
  skip_under_qemu();
  if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0)) cr_skip_test("this kernel cannot forbid it");
  cr_expect_not(generates(isa, "hot", 300));
  cr_expect_not(generates(isa, "always", 300));
}

static int32_t stop_the_third_time(void *asked) { return ++*(int *)asked >= 3; }

FOR_EACH_ISA(tiers, generated_loops_can_be_stopped) {
  hlo_executable *executable = compiled(nested, isa, "always");
  hlo_run_options timed = {sizeof timed, .timeout_seconds = 0.01};
  FAILS(sum_products(executable, UINT32_MAX, &timed), "time limit");
  hlo_run_options asking = {sizeof asking, .context = &(int){0},
                            .should_stop = stop_the_third_time};
  FAILS(sum_products(executable, UINT32_MAX, &asking), "cancelled");
  OK(sum_products(executable, 500, NULL));
  hlo_executable_release(executable);
}

static void *run_often(void *executable) {
  for (uint32_t n = 0; n < 100; n++) OK(sum_products(executable, n, NULL));
  return NULL;
}

FOR_EACH_ISA(tiers, threads_share_the_code) {
  hlo_executable *executable = compiled(nested, isa, "hot");
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, run_often, executable), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  hlo_executable_release(executable);
}

/* Sums twelve elements, at clamped places. Each is used as a size, whose bound is 5. */
static const char sized[] =
    "more { s = (s32[], s32[], s32[<=8]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n"
    " n = s32[] constant(12)\n ROOT c = pred[] compare(i, n), direction=LT }\n"
    "step { s = (s32[], s32[], s32[<=8]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n"
    " t = s32[] get-tuple-element(s), index=1\n x = s32[<=8] get-tuple-element(s), index=2\n"
    " w = s32[1] dynamic-slice(x, i), dynamic_slice_sizes={1}\n v = s32[] reshape(w)\n"
    " five = s32[5] broadcast(t), dimensions={}\n"
    " cut = s32[<=5] set-dimension-size(five, v), dimensions={0}\n"
    " size = s32[] get-dimension-size(cut), dimensions={0}\n u = s32[] add(t, size)\n"
    " one = s32[] constant(1)\n k = s32[] add(i, one)\n"
    " ROOT r = (s32[], s32[], s32[<=8]) tuple(k, u, x) }\n"
    "ENTRY e { x = s32[<=8] parameter(0)\n zero = s32[] constant(0)\n"
    " a = (s32[], s32[], s32[<=8]) tuple(zero, zero, x)\n"
    " w = (s32[], s32[], s32[<=8]) while(a), condition=more, body=step\n"
    " ROOT t = s32[] get-tuple-element(w), index=1 }";

FOR_EACH_ISA(tiers, sizes_are_kept_to_and_checked) {
  hlo_executable *executable = compiled(sized, isa, "always");
  hlo_literal *x = literal_guarded(literal_adopt(literal_of("s32[3] {1, 2, 4}")), true), *sum;
  OK(hlo_run(executable, &x, 1, NULL, &sum));
  cr_expect_eq(literal_get(literal_adopt(sum), 0).s, 1 + 2 + 10 * 4);
  hlo_executable_release(executable);
  for (const char *const *text = ARGS("s32[0] {}", "s32[1] {3}", "s32[5] {1, 1, 1, 1, 6}"); *text;
       text++) {
    x = literal_adopt(literal_of(*text));
    const char *fault =
        tiers_difference(held_module(sized), (hlo_compile_options){.isa = isa}, &x, NULL);
    cr_expect_null(fault, "%s", fault);
  }
  executable = compiled(sized, isa, "always");
  FAILS(hlo_run(executable, &x, 1, NULL, &sum), "6");
  hlo_executable_release(executable);
}

/* In place, on threads, and at lengths around a block's. */
FOR_EACH_ISA(tiers, chains_touch_exactly_their_elements) {
  const char *text =
      "ENTRY e { x = s32[<=9000] parameter(0)\n f = f64[<=9000] convert(x)\n"
      " s = f64[<=9000] sine(f)\n p = pred[<=9000] compare(s, f), direction=LT\n"
      " y = s32[<=9000] multiply(x, x)\n z = s32[<=9000] sort(y), dimensions={0}, to_apply=less\n"
      " a = s32[<=9000] add(z, x)\n b = s32[<=9000] select(p, a, x)\n"
      " c = s32[<=9000] xor(b, a)\n ROOT r = (s32[<=9000], pred[<=9000]) tuple(c, p) }";
  hlo_module *module = held_module(FORMAT("less { a = s32[] parameter(0)\n b = s32[] parameter(1)\n"
                                          " ROOT c = pred[] compare(a, b), direction=LT }\n%s",
                                          text));
  uint64_t seed = 1;
  for (int64_t length = 0; length < 9000; length += length < 70 ? 1 : length / 2) {
    hlo_literal *x = literal_adopt(random_literal(&seed, HLO_S32, &length, 1));
    const char *fault =
        tiers_difference(module, (hlo_compile_options){.threads = 3, .isa = isa}, &x, NULL);
    cr_expect_null(fault, "%d elements: %s", (int)length, fault);
  }
}

static long most_resident_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

/* No limit counts this memory, which would be a GiB if it grew with the square. */
FOR_EACH_ISA(tiers, thousands_of_branches_take_little_memory) {
  enum { BRANCHES = 4000 };
  text source = {.memory = scratch()};
  text_add(&source, "up { x = u32[] parameter(0)  one = u32[] constant(1)  ROOT r = add(x, one) }"
                    "same { ROOT x = u32[] parameter(0) }"
                    "ENTRY e { x0 = u32[] parameter(0)  most = u32[] constant(3000)");
  for (int i = 0; i < BRANCHES; i++)
    text_printf(&source,
                " p%d = compare(x%d, most), direction=LT  x%d = u32[] conditional(p%d, x%d, x%d),"
                " true_computation=up, false_computation=same",
                i, i, i + 1, i, i, i);
  text_add(&source, " }");
  hlo_executable *executable = compiled(text_string(&source), isa, "always");
  hlo_literal *start = literal_scalar(HLO_U32, (scalar){.u = 0}), *end;
  long before = most_resident_mib();
  OK(hlo_run(executable, &start, 1, NULL, &end));
  cr_expect_lt(most_resident_mib() - before, 500);
  cr_expect_eq(*(const uint32_t *)end->data, 3000);
  hlo_literal_release(end);
  hlo_executable_release(executable);
}
