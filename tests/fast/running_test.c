/* What a run promises: about threads, memory, side effects and limits. */
#include "hlo/base/memory.h"
#include "tests/fast/measured.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hlo_executable *compile(const char *text, hlo_compile_options options) {
  hlo_module *module = module_of(text);
  hlo_executable *executable;
  options.struct_size = sizeof options;
  OK(hlo_compile(module, &options, &executable));
  hlo_module_release(module);
  return executable;
}

Test(running, sums_do_not_depend_on_the_threads) {
  const char *text = SUM_AND_MAX
      "ENTRY main { x = f32[3,70,2500] parameter(0)  y = sine(x)  zero = f32[] constant(0)"
      "  all = reduce(y, zero), dimensions={0,1,2}, to_apply=sum"
      "  rows = reduce(y, zero), dimensions={2}, to_apply=sum"
      "  long = reduce(y, zero), dimensions={1,2}, to_apply=sum"
      "  columns = reduce(y, zero), dimensions={0,1}, to_apply=sum"
      "  thin = f32[105000,5] reshape(x)  few = reduce(thin, zero), dimensions={0}, to_apply=sum"
      "  ROOT t = tuple(all, rows, long, columns, few) }";
  measure(text, NO_ARGS);
  uint64_t seed = 2;
  hlo_literal *x = random_literal(&seed, HLO_F32, (int64_t[]){3, 70, 2500}, 3), *results[4];
  for (int i = 0; i < 4; i++) {
    hlo_executable *executable = compile(text, (hlo_compile_options){.threads = 1 + i});
    OK(hlo_run(executable, &x, 1, NULL, &results[i]));
    hlo_executable_release(executable);
    cr_expect(literal_equal(results[i], results[0]), "on %d threads", 1 + i);
  }
  for (int i = 0; i < 4; i++) hlo_literal_release(results[i]);
  hlo_literal_release(x);
}

static const char *const counting =
    "ENTRY main { n = s32[] parameter(0)  i = s32[10000000] iota(), iota_dimension=0"
    "  cut = set-dimension-size(i, n), dimensions={0}  ROOT y = negate(cut) }";

static hlo_error *count_to(hlo_executable *executable, int size, hlo_run_options options,
                           hlo_literal **result) {
  char text[32];
  sprintf(text, "s32[] %d", size);
  hlo_literal *n = literal_of(text);
  options.struct_size = sizeof options;
  hlo_error *error = hlo_run(executable, &n, 1, &options, result);
  hlo_literal_release(n);
  return error;
}

Test(running, memory_does_not_grow_with_runs_at_varying_sizes) {
  int64_t before = memory_live_blocks(), most = 0;
  hlo_executable *executable = compile(counting, (hlo_compile_options){0});
  int64_t compiled = memory_live_blocks();
  uint64_t seed = 3;
  for (int run = 0; run < 1000; run++) {
    hlo_literal *result;
    OK(count_to(executable, (int)random_between(&seed, 20000, 200000), (hlo_run_options){0},
                &result));
    hlo_literal_release(result);
    if (memory_live_blocks() > most) most = memory_live_blocks();
  }
  /* Twice the largest result is 20 of the smallest. */
  cr_expect_lt(most - compiled, 30);
  hlo_executable_release(executable);
  cr_expect_eq(memory_live_blocks(), before);
}

Test(running, results_that_are_held_keep_their_values) {
  hlo_executable *executable = compile(counting, (hlo_compile_options){0});
  hlo_literal *results[12];
  for (int i = 0; i < 12; i++)
    OK(count_to(executable, 5000 + i, (hlo_run_options){0}, &results[i]));
  for (int i = 0; i < 12; i++) {
    if (i == 8) hlo_executable_release(executable);
    cr_expect_eq(literal_get(results[i], 4999 + i).s, -4999 - i);
    hlo_literal_release(results[i]);
  }
}

Test(running, kept_memory_counts_against_the_limit) {
  hlo_executable *executable = compile(counting, (hlo_compile_options){0});
  hlo_literal *result;
  uint64_t peak;
  OK(count_to(executable, 100000, (hlo_run_options){.peak_bytes = &peak}, &result));
  hlo_literal_release(result);
  cr_expect(peak >= 400000 && peak < 450000);
  FAILS(count_to(executable, 100000, (hlo_run_options){.memory_limit = 399999}, &result),
        "y = negate");
  OK(count_to(executable, 100000, (hlo_run_options){.memory_limit = peak}, &result));
  hlo_literal_release(result);
  hlo_executable_release(executable);
}

typedef struct kept_values {
  hlo_literal *at[4];
  size_t count;
} kept_values;

static hlo_error *keep_outfeed(void *context, const hlo_op *op, hlo_literal *value) {
  (void)op;
  kept_values *kept = context;
  kept->at[kept->count++] = hlo_literal_retain(value);
  return NULL;
}

static hlo_error *keep_operand(void *context, const hlo_op *op, const char *config, size_t size,
                               hlo_literal *const *operands, size_t count, hlo_literal **result) {
  (void)config, (void)size, (void)count;
  *result = hlo_literal_retain(operands[0]);
  return keep_outfeed(context, op, operands[0]);
}

Test(running, effects_keep_their_order_and_callbacks_may_keep_their_values) {
  kept_values kept = {0};
  hlo_registry *registry;
  OK(hlo_registry_new(&registry));
  OK(hlo_registry_add(registry, "keep", keep_operand, &kept));
  hlo_executable *executable = compile(
      "test { s = (s32[], f32[999]) parameter(0)  i = get-tuple-element(s), index=0"
      "  n = s32[] constant(2)  ROOT go = compare(i, n), direction=LT }"
      "body { s = (s32[], f32[999]) parameter(0)  i = get-tuple-element(s), index=0"
      "  x = get-tuple-element(s), index=1  one = s32[] constant(1)  j = add(i, one)"
      "  y = add(x, x)  order = token[] after-all()  out = token[] outfeed(y, order)  z = add(y, y)"
      "  unused = f32[999] custom-call(z), custom_call_target=\"keep\","
      "    custom_call_has_side_effect=true"
      "  ROOT t = tuple(j, z) }"
      "ENTRY main { x = f32[999] iota(), iota_dimension=0  ROOT zero = s32[] constant(0)"
      "  s = tuple(zero, x)  w = while(s), condition=test, body=body }",
      (hlo_compile_options){.registry = registry});
  hlo_literal *result;
  hlo_run_options options = {sizeof options, .context = &kept, .outfeed = keep_outfeed};
  OK(hlo_run(executable, NULL, 0, &options, &result));
  hlo_literal_release(result);
  hlo_executable_release(executable);
  hlo_registry_free(registry);
  cr_assert_eq(kept.count, 4);
  for (int i = 0; i < 4; i++) {
    cr_expect_eq(literal_get(kept.at[i], 998).f, 998 << (i + 1));
    hlo_literal_release(kept.at[i]);
  }
}

Test(running, an_invariant_check_does_not_overtake_an_effect) {
  hlo_executable *executable =
      compile("test { i = s32[] parameter(0)  ROOT go = pred[] constant(true) }"
              "body { i = s32[] parameter(0)  order = token[] after-all()"
              "  out = token[] outfeed(i, order)  x = f32[1] constant({1})  n = s32[] constant(7)"
              "  cut = set-dimension-size(x, n), dimensions={0}  ROOT j = negate(i) }"
              "ENTRY main { i = s32[] constant(3)  ROOT w = while(i), condition=test, body=body }",
              (hlo_compile_options){0});
  kept_values kept = {0};
  hlo_literal *result;
  hlo_run_options options = {sizeof options, .context = &kept, .outfeed = keep_outfeed};
  FAILS(hlo_run(executable, NULL, 0, &options, &result), "above its bound 1");
  hlo_executable_release(executable);
  cr_assert_eq(kept.count, 1);
  hlo_literal_release(kept.at[0]);
}

Test(running, an_error_names_the_view_that_is_too_large_to_write_out) {
  const char *const texts[] = {"ENTRY main { small = f32[9] iota(), iota_dimension=0"
                               "  ROOT large = f32[1000000] iota(), iota_dimension=0 }",
                               "ENTRY main { one = f32[] constant(1)"
                               "  ROOT large = f32[1000000] broadcast(one), dimensions={} }"};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    hlo_executable *executable = compile(texts[i], (hlo_compile_options){0});
    hlo_literal *result;
    hlo_run_options options = {sizeof options, .memory_limit = 1000000};
    FAILS(hlo_run(executable, NULL, 0, &options, &result), "large = ");
    hlo_executable_release(executable);
  }
}

Test(running, strict_runs_check_the_sizes_of_unused_ops) {
  const char *const texts[] = {
      "ENTRY main { x = f32[2,<=4] parameter(0)  ROOT y = f32[<=4] parameter(1)"
      "  dead = batch-norm-training(x, y, y), epsilon=0.1, feature_index=1 }",
      "step { a = f32[<=4] parameter(0)  b = f32[<=4] parameter(1)  c = add(a, b)"
      "  ROOT t = tuple(c, c) }"
      "ENTRY main { x = f32[2,<=4] parameter(0)  ROOT y = f32[<=4] parameter(1)"
      "  dead = (f32[2,<=4], f32[<=4]) scan(x, y), dimensions={0}, num_carries=1, to_apply=step }"};
  hlo_literal *arguments[] = {literal_of("f32[2,2] {{1, 2}, {3, 4}}"),
                              literal_of("f32[3] {1, 2, 3}")},
              *result;
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    hlo_executable *executable = compile(texts[i], (hlo_compile_options){.strict = 1});
    FAILS(hlo_run(executable, arguments, 2, NULL, &result), "strict");
    hlo_executable_release(executable);
  }
  for (size_t i = 0; i < COUNT_OF(arguments); i++) hlo_literal_release(arguments[i]);
}

Test(running, strict_runs_check_sizes_that_are_cached) {
  hlo_executable *executable = compile(
      "ENTRY main { a = f32[<=4] parameter(0)  b = f32[<=4] parameter(1)  ROOT c = add(a, b) }",
      (hlo_compile_options){.strict = 1});
  hlo_literal *two = literal_of("f32[2] {1, 2}"), *three = literal_of("f32[3] {1, 2, 3}"), *result;
  for (int i = 0; i < 2; i++) {
    for (int again = 0; again < 2; again++)
      FAILS(hlo_run(executable, (hlo_literal *[]){two, three}, 2, NULL, &result), "strict");
    OK(hlo_run(executable, (hlo_literal *[]){three, three}, 2, NULL, &result));
    hlo_literal_release(result);
  }
  hlo_literal_release(two);
  hlo_literal_release(three);
  hlo_executable_release(executable);
}

Test(running, inlining_is_bounded_and_a_timeout_ends_the_rest) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fprintf(out, "c0 { x = f32[] parameter(0)  ROOT y = copy(x) }");
  for (int i = 1; i <= 60; i++)
    fprintf(out,
            "%s c%d { x = f32[] parameter(0)  y = call(x), to_apply=c%d"
            "  ROOT z = call(y), to_apply=c%d }",
            i == 60 ? "ENTRY" : "", i, i - 1, i - 1);
  fclose(out);
  hlo_executable *executable = compile(text, (hlo_compile_options){0});
  hlo_literal *x = literal_of("f32[] 1"), *result;
  hlo_run_options options = {sizeof options, .timeout_seconds = 0.01};
  hlo_error *error = hlo_run(executable, &x, 1, &options, &result);
  cr_expect_eq(hlo_error_code(error), HLO_CANCELLED);
  hlo_error_free(error);
  hlo_literal_release(x);
  hlo_executable_release(executable);
  free(text);
}

#define SUM_OF_IOTA(size)                                                                          \
  "sum { a = s64[] parameter(0)  b = s64[] parameter(1)  ROOT c = add(a, b) }"                     \
  "ENTRY main { i = s64[" size "] iota(), iota_dimension=1  zero = s64[] constant(0)"              \
  "  ROOT y = reduce(i, zero), dimensions={1}, to_apply=sum }"

Test(running, long_sums_are_exact) {
  char want[512], *end = want + sprintf(want, "s64[17] {");
  for (int i = 0; i < 17; i++)
    end += sprintf(end, "%lld%s", 1100000LL * 1099999 / 2, i < 16 ? "," : "}");
  measure_alone(SUM_OF_IOTA("17,1100000"), NO_ARGS, want);
}

static void expect_timeout(const char *text, int threads) {
  hlo_executable *executable = compile(text, (hlo_compile_options){.threads = threads});
  hlo_literal *result;
  hlo_run_options options = {.struct_size = sizeof options, .timeout_seconds = 0.01};
  hlo_error *error = hlo_run(executable, NULL, 0, &options, &result);
  cr_expect_eq(hlo_error_code(error), HLO_CANCELLED);
  hlo_error_free(error);
  hlo_executable_release(executable);
}

Test(running, a_timeout_ends_a_sum_that_needs_no_memory) {
  for (int threads = 1; threads <= 3; threads += 2) {
    expect_timeout(SUM_OF_IOTA("1,70000000000000000"), threads);
    expect_timeout(SUM_OF_IOTA("1,10000000000000,7000"), threads);
    expect_timeout(SUM_AND_MAX "ENTRY main { one = f32[] constant(1)"
                               "  ones = f32[70000000000000000] broadcast(one), dimensions={}"
                               "  ROOT y = reduce(ones, one), dimensions={0}, to_apply=sum }",
                   threads);
  }
}

Test(running, a_timeout_ends_a_loop_that_changes_nothing) {
  expect_timeout(
      "test { i = s32[] parameter(0)  ROOT go = pred[] constant(true) }"
      "body { ROOT i = s32[] parameter(0) }"
      "ENTRY main { i = s32[] constant(0)  ROOT w = while(i), condition=test, body=body }",
      1);
}

Test(running, a_broadcast_constant_is_not_packed) {
  hlo_executable_release(
      compile("ENTRY main { x = f32[9,20000] parameter(0)  one = f32[] constant(1)"
              "  w = f32[20000,20000] broadcast(one), dimensions={}"
              "  ROOT y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} }",
              (hlo_compile_options){.memory_limit = 1 << 20}));
}

/* The sum of 100 products with one constant of 160 KB. Each starts `shift` elements further in. */
static char *products_with_one_constant(int shift) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fprintf(out,
          "ENTRY main { x0 = f32[9,200] parameter(0)  s0 = copy(x0)  w = f32[40100] constant({0");
  for (int i = 1; i < 40100; i++) fprintf(out, ",%d", i % 67 ? 0 : i % 5 - 2);
  fprintf(out, "})  one = f32[] constant(1)  ones = f32[9,200] broadcast(one), dimensions={}");
  for (int i = 1; i <= 100; i++)
    fprintf(out,
            "  x%1$d = add(x%2$d, ones)  part%1$d = slice(w), slice={[%3$d:%4$d]}"
            "  m%1$d = f32[200,200] reshape(part%1$d)  whole%1$d = floor(x%1$d)"
            "  p%1$d = dot(whole%1$d, m%1$d), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
            "  s%1$d = add(s%2$d, p%1$d)",
            i, i - 1, i * shift, i * shift + 40000);
  fprintf(out, "  ROOT y = copy(s100) }");
  fclose(out);
  return text;
}

Test(running, packing_stays_in_proportion_to_the_constants) {
  for (int shift = 0; shift <= 1; shift++) {
    char *text = products_with_one_constant(shift);
    hlo_executable_release(compile(text, (hlo_compile_options){.memory_limit = 4 << 20}));
    measured run = measure(text, NO_ARGS);
    cr_expect_lt(run.peak_bytes, 1 << 20);
    if (!shift) cr_expect_null(strstr(run.steps, "pack"), "%s", run.steps);
    free(text);
  }
}
