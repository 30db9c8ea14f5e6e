/* A callback never runs ahead of a check or a side effect that precedes it. */
#include "dynhlo/transforms.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

static hlo_error *count_call(void *calls, const hlo_op *op, const char *config, size_t config_size,
                             hlo_literal *const *operands, size_t count, hlo_literal **result) {
  (void)op, (void)config, (void)config_size, (void)count;
  ++*(int *)calls;
  *result = hlo_literal_retain(operands[0]);
  return NULL;
}

static hlo_error *refuse(void *context, const hlo_op *op, const char *config, size_t config_size,
                         hlo_literal *const *operands, size_t count, hlo_literal **result) {
  (void)context, (void)op, (void)config, (void)config_size, (void)operands, (void)count,
      (void)result;
  return hlo_error_new(HLO_RUN_FAILED, "refused");
}

/* How often the callback ran. The run must fail with `words`, unless that is NULL. */
static int calls_in(const hlo_module *module, hlo_engine engine, const char *first,
                    const char *second, const char *words) {
  int calls = 0;
  hlo_registry *registry;
  OK(hlo_registry_new(&registry));
  OK(hlo_registry_add(registry, "count", count_call, &calls));
  OK(hlo_registry_add(registry, "Sharding", count_call, &calls));
  OK(hlo_registry_add(registry, "refuse", refuse, NULL));
  hlo_compile_options options = {
      .struct_size = sizeof options, .engine = engine, .registry = registry};
  hlo_executable *executable;
  OK(hlo_compile(module, &options, &executable));
  hlo_literal *arguments[] = {literal_of(first), literal_of(second)}, *result = NULL;
  hlo_error *error = hlo_run(executable, arguments, 2, NULL, &result);
  if (words)
    FAILS(error, words);
  else
    OK(error);
  hlo_literal_release(result);
  for (int i = 0; i < 2; i++) hlo_literal_release(arguments[i]);
  hlo_executable_release(executable);
  hlo_registry_free(registry);
  return calls;
}

static void expect_guarded(hlo_module *module, const char *first, const char *second,
                           const char *words) {
  cr_expect_eq(calls_in(module, HLO_ENGINE_FAST, first, second, words), 0);
  cr_expect_eq(calls_in(module, HLO_ENGINE_REFERENCE, first, second, words), 0);
  hlo_module_release(module);
}

#define BOUNDED                                                                                    \
  "bounded { a = s32[] parameter(0)"                                                               \
  "  ROOT c = s32[] custom-call(a), custom_call_target=\"SetBound\", literal=s32[] 4 }"
#define CALLEES                                                                                    \
  BOUNDED                                                                                          \
  "counted { a = f32[] parameter(0)  ROOT c = f32[] custom-call(a), custom_call_target=\"count\" " \
  "}"                                                                                              \
  "same { ROOT a = s32[] parameter(0) }"

/* A loop of i from n to 12. Its guard defines g from i or n; its callback defines c from x. */
static hlo_module *loop_of(const char *guard, const char *callback) {
  static const char frame[] = CALLEES
      "test { s = (s32[], s32[], f32[], f32[]) parameter(0)  i = get-tuple-element(s), index=0"
      "  end = s32[] constant(12)  ROOT t = compare(i, end), direction=LT }"
      "body { s = (s32[], s32[], f32[], f32[]) parameter(0)  i = get-tuple-element(s), index=0"
      "  n = get-tuple-element(s), index=1  x = get-tuple-element(s), index=2"
      "  sum = get-tuple-element(s), index=3  one = s32[] constant(1)  low = compare(i, one), "
      "direction=LT"
      "  %s  %s  next = add(i, one)  more = add(sum, c)  ROOT t = tuple(next, n, x, more) }"
      "ENTRY main { x = f32[] parameter(0)  n = s32[] parameter(1)  s = tuple(n, n, x, x)"
      "  loop = while(s), condition=test, body=body  ROOT sum = get-tuple-element(loop), index=3 }";
  char *text;
  cr_assert_gt(asprintf(&text, frame, guard, callback), 0);
  hlo_module *module = module_of(text);
  free(text);
  return module;
}

#define CALLBACK "c = f32[] custom-call(x), custom_call_target=\"count\""

Test(guards, an_invariant_callback_waits_for_what_precedes_it) {
  static const char *const guards[][2] = {
      {"g = () custom-call(low), custom_call_target=\"shape_assertion\"", "assertion failed"},
      {"g = call(i), to_apply=bounded", "above its bound"},
      {"v = f32[4] broadcast(x), dimensions={}  g = set-dimension-size(v, i), dimensions={0}",
       "above its bound"},
      {"g = conditional(low, i, i), true_computation=same, false_computation=bounded",
       "above its bound"},
      {"g = s32[] custom-call(n), custom_call_target=\"refuse\", custom_call_has_side_effect=true",
       "refused"}};
  static const char *const callbacks[] = {
      CALLBACK, "c = f32[] custom-call(x), custom_call_target=\"Sharding\"",
      "c = call(x), to_apply=counted", "c = map(x), to_apply=counted"};
  for (size_t g = 0; g < sizeof guards / sizeof *guards; g++)
    for (size_t c = 0; c < sizeof callbacks / sizeof *callbacks; c++)
      expect_guarded(loop_of(guards[g][0], callbacks[c]), "f32[] 1", "s32[] 9", guards[g][1]);
  expect_guarded(loop_of("g = f32[] custom-call(i), custom_call_target=\"refuse\"",
                         "d = call(x), to_apply=counted  c = add(d, g)"),
                 "f32[] 1", "s32[] 9", "refused");
}

Test(guards, an_unguarded_invariant_callback_runs_once) {
  hlo_module *module = loop_of("", CALLBACK);
  cr_expect_eq(calls_in(module, HLO_ENGINE_FAST, "f32[] 1", "s32[] 9", NULL), 1);
  hlo_module_release(module);
}

typedef const hlo_computation *transform(hlo_builder *, const hlo_computation *);

static const hlo_computation *gradient(hlo_builder *b, const hlo_computation *f) {
  return hlo_grad(b, f, NULL);
}
static const hlo_computation *two_at_once(hlo_builder *b, const hlo_computation *f) {
  return hlo_vmap(b, f, 2, NULL);
}

static hlo_module *transformed(transform *apply, const char *text) {
  hlo_module *module = module_of(text), *result;
  hlo_builder *b = hlo_builder_new("transformed", NULL);
  OK(hlo_build_module(b, apply(b, hlo_import(b, module)), &result));
  hlo_builder_free(b);
  hlo_module_release(module);
  return result;
}

Test(guards, transforms_keep_an_unused_check_before_a_callback) {
  const char *text = CALLEES
      "ENTRY main { x = f32[] parameter(0)  n = s32[] parameter(1)  g = call(n), to_apply=bounded"
      "  y = f32[] convert(n)  c = call(y), to_apply=counted  ROOT r = multiply(x, c) }";
  expect_guarded(transformed(gradient, text), "f32[] 1", "s32[] 9", "above its bound");
  expect_guarded(transformed(two_at_once, text), "f32[2] {1, 2}", "s32[2] {3, 9}",
                 "above its bound");
}

Test(guards, vmap_runs_no_callback_in_a_branch_that_is_not_taken) {
  const char *text = CALLEES
      "mapping { a = f32[] parameter(0)  ROOT c = map(a), to_apply=counted }"
      "keeping { ROOT a = f32[] parameter(0) }"
      "ENTRY main { x = f32[] parameter(0)  p = pred[] parameter(1)"
      "  ROOT r = conditional(p, x, x), true_computation=mapping, false_computation=keeping }";
  expect_guarded(transformed(two_at_once, text), "f32[2] {1, 2}", "pred[2] {0, 0}", NULL);
}

Test(guards, an_unused_loop_keeps_its_check) {
  hlo_module *module = module_of(
      BOUNDED
      "test { i = s32[] parameter(0)  end = s32[] constant(9)  ROOT t = compare(i, end), "
      "direction=LT }"
      "body { i = s32[] parameter(0)  g = call(i), to_apply=bounded  ROOT twice = add(i, i) }"
      "ENTRY main { ROOT n = s32[] parameter(0)  loop = while(n), condition=test, body=body }");
  EXPECT_RUN_FAILS(module, ARGS("s32[] 1"), "the value 8 is above its bound 4");
  hlo_module_release(module);
}

Test(guards, an_unused_convolution_keeps_its_check) {
  static const char *const texts[] = {
      "step { a = f32[1] parameter(0)  k = f32[<=3,1,1] parameter(1)  x = f32[1,5,1] iota(), "
      "iota_dimension=1"
      "  c = convolution(x, k), window={size=3}, dim_labels=b0f_0io->b0f  ROOT t = tuple(a, k) }"
      "ENTRY main { k = f32[<=3,1,1] parameter(0)  v = f32[2,1] iota(), iota_dimension=0"
      "  s = (f32[2,1], f32[<=3,1,1]) scan(v, k), dimensions={0}, num_carries=1, to_apply=step"
      "  ROOT r = s32[] constant(7) }",
      "ENTRY main { k = f32[<=3,1,1] parameter(0)  x = f32[1,5,1] iota(), iota_dimension=1"
      "  c = f32[1,3,1] custom-call(x, k), window={size=3}, dim_labels=b0f_0io->b0f,"
      "    padding_type=PADDING_VALID, custom_call_target=\"DynamicConvolutionForward\""
      "  ROOT r = s32[] constant(7) }"};
  for (int i = 0; i < 2; i++) {
    hlo_module *module = module_of(texts[i]);
    EXPECT_RUN(module, ARGS("f32[3,1,1] {{{1}}, {{2}}, {{3}}}"), "s32[] 7", 0);
    EXPECT_RUN_FAILS(module, ARGS("f32[1,1,1] {{{1}}}"), "above its bound");
    hlo_module_release(module);
  }
}
