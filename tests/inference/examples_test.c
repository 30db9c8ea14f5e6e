/* Expressions whose tightest bounds follow from arithmetic. n and m are sizes with bounds 8 and 5;
 * p is an s32 parameter, q a pred, and f an f32. */
#include "tests/support/observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST "-2147483648"
#define MOST "2147483647"

static const char prelude[] =
    "sum { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = add(a, b) }\n"
    "product { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = multiply(a, b) }\n"
    "most { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = maximum(a, b) }\n"
    "less { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = compare(a, b), direction=LT }\n"
    "same { ROOT a = s32[] parameter(0) }\n"
    "three { a = s32[] parameter(0) ROOT c = s32[] constant(3) }\n"
    "%s\nENTRY main {\n"
    "x = s32[<=8] parameter(0) y = s32[<=5] parameter(1) p = s32[] parameter(2)\n"
    "q = pred[] parameter(3) f = f32[] parameter(4)\n"
    "n = get-dimension-size(x), dimensions={0} m = get-dimension-size(y), dimensions={0}\n"
    "c0 = s32[] constant(0) c1 = s32[] constant(1) c2 = s32[] constant(2) c3 = s32[] constant(3)\n"
    "c4 = s32[] constant(4) c5 = s32[] constant(5) c9 = s32[] constant(9)\n%s\n}";

static void expect_answer(hlo_inference *inference, const hlo_op *op, hlo_question question,
                          const char *want, const char *body) {
  hlo_literal *got, *wanted = literal_of(want);
  char *text;
  OK(hlo_infer(inference, op, question, &got));
  OK(hlo_literal_write(got, HLO_FORMAT_TEXT, &text, NULL));
  cr_expect(literals_close(got, wanted, 0), "%s: got %s, want %s", body, text, want);
  hlo_free(text);
  hlo_literal_release(got);
  hlo_literal_release(wanted);
}

static void expect_with(const char *callees, const char *body, const char *lower,
                        const char *upper) {
  char *text;
  hlo_inference *inference;
  cr_assert_gt(asprintf(&text, prelude, callees, body), 0);
  hlo_module *module = module_of(text);
  const hlo_op *root = hlo_computation_root(hlo_module_entry(module));
  OK(hlo_inference_new(&inference));
  expect_answer(inference, root, HLO_LOWER_BOUND, lower, body);
  expect_answer(inference, root, HLO_UPPER_BOUND, upper, body);
  hlo_inference_free(inference);
  hlo_module_release(module);
  free(text);
}

#define BOUNDS(body, lower, upper) expect_with("", body, "s32[] " lower, "s32[] " upper)
#define ARRAY_BOUNDS(body, lower, upper) expect_with("", body, lower, upper)

#define UNIFORM ", distribution=rng_uniform"

Test(inference, uniform_draws) {
  BOUNDS("r = s32[] rng(c1, c9)" UNIFORM, "1", "8");
  BOUNDS("r = s32[] rng(c1, n)" UNIFORM, "1", "7");
  BOUNDS("r = s32[] rng(n, c3)" UNIFORM, "0", "8");
  BOUNDS("r = s32[] rng(c5, c5)" UNIFORM, "5", "5");
  BOUNDS("r = s32[] rng(c9, c2)" UNIFORM, "9", "9");
  BOUNDS("a = s32[] rng(c0, c4)" UNIFORM " b = s32[] rng(c0, c4)" UNIFORM " r = subtract(a, b)",
         "-3", "3");
  ARRAY_BOUNDS("a = f32[] constant(1) b = f32[] constant(2.5) r = f32[2] rng(a, b)" UNIFORM,
               "f32[2] {1, 1}", "f32[2] {2.5, 2.5}");
  BOUNDS("a = f32[] constant(1) u = f32[] rng(a, a), distribution=rng_normal r = s32[] convert(u)",
         LEAST, MOST);
}

Test(inference, intervals) {
  BOUNDS("z = s32[3] iota(), iota_dimension=0 r = get-dimension-size(z), dimensions={0}", "3", "3");
  BOUNDS("r = subtract(c3, n)", "-5", "3");
  BOUNDS("r = minimum(p, c5)", LEAST, "5");
  BOUNDS("k = s32[] constant(-2) r = multiply(n, k)", "-16", "0");
  BOUNDS("d = subtract(n, c3) r = abs(d)", "0", "5");
  BOUNDS("r = remainder(n, c4)", "0", "3");
  BOUNDS("r = remainder(p, c4)", "-3", "3");
  BOUNDS("k = s32[] constant(6) r = divide(k, n)", "-1", "6");
  BOUNDS("k = s32[] constant(7) r = and(p, k)", "0", "7");
  BOUNDS("r = multiply(p, c0)", "0", "0");
  BOUNDS("r = clamp(c0, p, c9)", "0", "9");
  BOUNDS("r = select(q, c2, c9)", "2", "9");
  BOUNDS("b = s8[] convert(p) r = s32[] convert(b)", "-128", "127");
  BOUNDS("r = s32[] custom-call(p), custom_call_target=\"SetBound\", literal=s32[] 10", LEAST,
         "10");
  ARRAY_BOUNDS("r = compare(n, c4), direction=LT", "pred[] false", "pred[] true");
  ARRAY_BOUNDS("r = compare(n, c9), direction=LT", "pred[] true", "pred[] true");
}

Test(inference, what_may_wrap_is_unknown) {
  BOUNDS("k = s32[] constant(2147483647) r = add(n, k)", LEAST, MOST);
  BOUNDS("a = minimum(p, c5) r = subtract(a, c1)", LEAST, MOST);
  ARRAY_BOUNDS("k = s32[] constant(32) a = multiply(n, k) r = s8[] convert(a)", "s8[] -128",
               "s8[] 127");
  BOUNDS("k = s32[] constant(300) a = s8[] convert(k) r = s32[] convert(a)", "44", "44");
  BOUNDS("k = s32[] constant(257) a = bf16[] convert(k) r = s32[] convert(a)", "256", "256");
}

Test(inference, a_size_that_wrapped_in_a_narrow_type_is_no_longer_its_sum) {
  BOUNDS("t = s32[] constant(255) w = clamp(c0, p, t) a = u8[] convert(w)\n"
         "k = u8[] constant(200) s = add(a, k)\n"
         "z = s32[300] iota(), iota_dimension=0 d = set-dimension-size(z, s), dimensions={0}\n"
         "g = get-dimension-size(d), dimensions={0} r = subtract(g, w)",
         "-255", "255");
}

Test(inference, custom_calls_promise_only_what_a_run_checks) {
  BOUNDS("r = s32[] custom-call(n), custom_call_target=\"SetBound\", "
         "literal=(s32[] 6, pred[] false)",
         "0", "6");
  BOUNDS("r = s32[] custom-call(n), custom_call_target=\"LayoutConstraint\"", "0", "8");
}

Test(inference, symbols) {
  BOUNDS("d = subtract(m, n) r = add(n, d)", "0", "5");
  BOUNDS("s = add(n, m) r = subtract(s, n)", "0", "5");
  BOUNDS("d = subtract(m, p) r = add(p, d)", "0", "5");
  BOUNDS("a = minimum(n, c3) r = subtract(n, a)", "0", "5");
  BOUNDS("a = multiply(n, c4) b = divide(a, c2) r = subtract(b, n)", "0", "8");
  BOUNDS("a = f32[] convert(n) b = s32[] convert(a) r = subtract(b, n)", "0", "0");
  BOUNDS("c = concatenate(x, y), dimensions={0} s = get-dimension-size(c), dimensions={0}\n"
         "r = subtract(s, n)",
         "0", "5");
  BOUNDS("a = s32[<=8,4] broadcast(x), dimensions={0} b = s32[<=16,2] reshape(a)\n"
         "s = get-dimension-size(b), dimensions={0} t = add(n, n) r = subtract(s, t)",
         "0", "0");
}

Test(inference, quotients_stay_related_to_their_dividends) {
  BOUNDS("q2 = divide(n, c2) b = multiply(q2, c2) r = subtract(n, b)", "0", "1");
  BOUNDS("q2 = divide(n, c2) r = subtract(n, q2)", "0", "4");
  BOUNDS("a = remainder(n, c3) b = subtract(n, a) r = subtract(n, b)", "0", "2");
  /* The padding that makes n even, with floor division written as JAX writes it. */
  BOUNDS("a = add(n, c1) d = divide(a, c2) s = sign(n) t = compare(s, c1), direction=NE\n"
         "k = remainder(n, c2) u = compare(k, c0), direction=NE v = and(t, u) w = subtract(d, c1)\n"
         "e = select(v, w, d) g = multiply(e, c2) r = subtract(g, n)",
         "0", "1");
}

Test(inference, elements) {
  ARRAY_BOUNDS(
      "a = s32[1] constant({1}) b = s32[1] reshape(p) r = concatenate(a, b), dimensions={0}",
      "s32[2] {1, " LEAST "}", "s32[2] {1, " MOST "}");
  ARRAY_BOUNDS("a = s32[2] constant({9, 1}) r = dynamic-slice(a, n), dynamic_slice_sizes={1}",
               "s32[1] {1}", "s32[1] {9}");
  ARRAY_BOUNDS("a = s32[2,2] constant({{1, 50}, {2, 60}})\n"
               "r = dynamic-slice(a, p, c0), dynamic_slice_sizes={1,2}",
               "s32[1,2] {{1, 50}}", "s32[1,2] {{2, 60}}");
  ARRAY_BOUNDS("a = s32[1] reshape(n) b = s32[1] reshape(m) c = concatenate(a, b), dimensions={0}\n"
               "r = sort(c), dimensions={0}, to_apply=less",
               "s32[2] {0, 0}", "s32[2] {8, 8}");
  BOUNDS("a = s32[1] reshape(n) b = s32[1] reshape(m) c = concatenate(a, b), dimensions={0}\n"
         "r = reduce(c, c1), dimensions={0}, to_apply=product",
         "0", "40");
  BOUNDS("a = pred[<=8] convert(x) b = s32[<=8] convert(a)\n"
         "s = reduce(b, c0), dimensions={0}, to_apply=sum r = subtract(n, s)",
         "0", "8");
  BOUNDS("a = s32[5000] iota(), iota_dimension=0 r = reduce(a, c0), dimensions={0}, to_apply=sum",
         "12497500", "12497500");
}

Test(inference, floats) {
  BOUNDS("a = f32[] convert(n) k = f32[] constant(3) b = divide(a, k) c = ceil(b) r = s32[] "
         "convert(c)",
         "0", "3");
  /* A NaN passes through the clamp, and converts to 0. */
  BOUNDS("a = f32[] constant(2) b = f32[] constant(7) c = clamp(a, f, b) r = s32[] convert(c)", "0",
         "7");
  ARRAY_BOUNDS("r = sine(f)", "f32[] -1", "f32[] 1");
  ARRAY_BOUNDS("a = f32[] convert(n) k = f32[] constant(6) r = divide(k, a)", "f32[] -inf",
               "f32[] inf");
}

/* One step rounds back to 256, but the whole reduction gives 456. */
Test(inference, a_running_float_is_not_rounded_at_each_step) {
  expect_with(
      "count { a = bf16[] parameter(0) b = bf16[] parameter(1) one = bf16[] constant(1) ROOT c = "
      "add(a, one) }\n",
      "term = bf16[] convert(f)\n terms = bf16[200] broadcast(term), dimensions={}\n start = "
      "bf16[] constant(256)\n"
      "sum = reduce(terms, start), dimensions={0}, to_apply=count\n ROOT r = s32[] convert(sum)",
      "s32[] " LEAST, "s32[] " MOST);
}

Test(inference, calls_and_branches) {
  BOUNDS("r = call(n, m), to_apply=sum", "0", "13");
  BOUNDS("r = conditional(q, n, p), true_computation=same, false_computation=three", "0", "8");
  BOUNDS("r = conditional(c9, p, p), branch_computations={same, three}", "3", "3");
  BOUNDS("r = conditional(q, c3, p), true_computation=same, false_computation=three", "3", "3");
}

Test(inference, ops_without_a_rule_are_unknown) {
  BOUNDS("r = s32[] custom-call(n), custom_call_target=\"anything\"", LEAST, MOST);
  BOUNDS("r = s32[] bitcast-convert(f)", LEAST, MOST);
}

/* The state is (i, limit, other); `next` and `changed` are the new i and other. */
static void expect_loop(const char *test, const char *step, const char *start, const char *lower,
                        const char *upper) {
  const char *unpack =
      "s = (s32[], s32[], s32[]) parameter(0) i = get-tuple-element(s), index=0\n"
      "limit = get-tuple-element(s), index=1 other = get-tuple-element(s), index=2\n"
      "one = s32[] constant(1) two = s32[] constant(2)";
  char callees[1024], body[256], lowers[128], uppers[128];
  snprintf(callees, sizeof callees,
           "test { %s %s } step { %s %s ROOT t = tuple(next, limit, changed) }", unpack, test,
           unpack, step);
  snprintf(body, sizeof body, "t = tuple(%s) r = while(t), condition=test, body=step", start);
  snprintf(lowers, sizeof lowers, "(s32[] %s)", lower);
  snprintf(uppers, sizeof uppers, "(s32[] %s)", upper);
  expect_with(callees, body, lowers, uppers);
}

#define BELOW "r = compare(i, limit), direction=LT"

Test(inference, loops) {
  expect_loop(BELOW, "next = add(i, one) changed = add(other, two)", "c0, n, c1",
              "0, s32[] 0, s32[] 1", "8, s32[] 8, s32[] 17");
  expect_loop(BELOW, "next = add(i, two) changed = copy(other)", "c0, c9, m",
              "10, s32[] 9, s32[] 0", "10, s32[] 9, s32[] 5");
  expect_loop("r = compare(i, limit), direction=GT",
              "next = subtract(i, one) changed = add(other, one)", "n, c0, c0",
              "0, s32[] 0, s32[] 0", "0, s32[] 0, s32[] 8");
  expect_loop("r = compare(i, limit), direction=NE",
              "next = add(i, one) changed = maximum(other, i)", "c0, n, c0", "0, s32[] 0, s32[] 0",
              "8, s32[] 8, s32[] 7");
  expect_loop(
      "a = compare(i, limit), direction=LT b = compare(other, one), direction=NE r = and(a, b)",
      "next = add(i, one) changed = divide(other, two)", "c0, c5, n", "0, s32[] 5, s32[] 0",
      "5, s32[] 5, s32[] 8");
  /* With an unknown limit, a step of two may wrap past it. */
  expect_loop(BELOW, "next = add(i, two) changed = copy(other)", "c0, p, c3",
              LEAST ", s32[] " LEAST ", s32[] 3", MOST ", s32[] " MOST ", s32[] 3");
}

Test(inference, constants_and_what_is_dynamic) {
  hlo_module *module = module_of("ENTRY e { p = s32[1] parameter(0) a = s32[1] constant({7})\n"
                                 "r = concatenate(a, p), dimensions={0} }");
  const hlo_op *root = hlo_computation_root(hlo_module_entry(module));
  hlo_inference *inference;
  hlo_literal *answer;
  int64_t lower, upper;
  OK(hlo_inference_new(&inference));
  expect_answer(inference, root, HLO_CONSTANT_VALUE, "s32[2] {7, 0}", "");
  expect_answer(inference, root, HLO_IS_DYNAMIC, "pred[2] {false, true}", "");
  FAILS(hlo_infer(inference, root, 9, &answer), "not a question");
  FAILS(hlo_infer_size(inference, root, 1, &lower, &upper), "no dimension 1");
  hlo_inference_free(inference);
  hlo_module_release(module);
}

Test(inference, inner_loops_leave_an_outer_one_its_budget) {
  enum { DEPTH = 12 };
  const char *unpack = "s = (s32[], s32[]) parameter(0) i = get-tuple-element(s), index=0\n"
                       "v = get-tuple-element(s), index=1";
  char callees[8192];
  int at = sprintf(callees,
                   "test { %s k = s32[] constant(3) r = compare(i, k), direction=LT }\n"
                   "f0 { %s k = s32[] constant(1) j = add(i, k) r = tuple(j, j) }\n",
                   unpack, unpack);
  for (int level = 1; level <= DEPTH; level++)
    at += sprintf(callees + at,
                  "f%d { %s k = s32[] constant(1) j = add(i, k) z = s32[] constant(0)\n"
                  "t = tuple(z, v) w = while(t), condition=test, body=f%d\n"
                  "u = get-tuple-element(w), index=1 x = multiply(u, v) r = tuple(j, x) }\n",
                  level, unpack, level - 1);
  expect_with(callees,
              "t = tuple(c0, p) w = while(t), condition=test, body=f12\n"
              "r = get-tuple-element(w), index=0",
              "s32[] 3", "s32[] 3");
}

Test(inference, calls_that_double_at_each_level_stay_cheap, .timeout = 60) {
  char callees[8192] = "f0 { a = s32[] parameter(0) ROOT c = add(a, a) }\n";
  for (int level = 1, at = (int)strlen(callees); level <= 60; level++)
    at += sprintf(callees + at,
                  "f%d { a = s32[] parameter(0) b = call(a), to_apply=f%d "
                  "ROOT c = call(b), to_apply=f%d }\n",
                  level, level - 1, level - 1);
  expect_with(callees, "a = call(p), to_apply=f60 r = clamp(c0, a, c0)", "s32[] 0", "s32[] 0");
}
