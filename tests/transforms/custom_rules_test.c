/* Derivatives that a frontend gives, and the functions that are differentiated as themselves. */
#include "hlo/base/memory.h"
#include "hlo/ir.h"
#include "tests/transforms/laws.h"

#include <stdio.h>
#include <string.h>

static hlo_builder *b;
static hlo_module *made;

static void begin(void) { b = hlo_builder_new("test", NULL); }

static void end(void) {
  hlo_module_release(made);
  hlo_builder_free(b);
}

TestSuite(custom_rules, .init = begin, .fini = end);

static const hlo_computation *imported(hlo_builder *into, hlo_module *module) {
  const hlo_computation *entry = hlo_import(into, module);
  hlo_module_release(module);
  return entry;
}

static const hlo_computation *function(const char *entry) {
  return imported(b, module_around(entry, NULL));
}

/* Lasts until the next. */
static const hlo_module *built(const hlo_computation *entry) {
  hlo_module_release(made);
  OK(hlo_build_module(b, entry, &made));
  return made;
}

#define REFUSED(call, words)                                                                       \
  do {                                                                                             \
    cr_expect_null(call);                                                                          \
    FAILS(hlo_builder_take_error(b), words);                                                       \
  } while (0)

/* floor(x) * w, with the derivatives of x * w; the VJP doubles them, to tell the two apart. */
#define X_W(dims) "x = f64[" dims "] parameter(0); w = f64[" dims "] parameter(1);"
#define FLOORED(dims) X_W(dims) "f = floor(x); y = multiply(f, w)"
#define STRAIGHT_JVP(dims)                                                                         \
  X_W(dims)                                                                                        \
  "y = f64[" dims "] parameter(2); dx = f64[" dims "] parameter(3); dw = f64[" dims                \
  "] parameter(4); p = multiply(dx, w); q = multiply(dw, x); dy = add(p, q)"
#define DOUBLED_VJP(dims)                                                                          \
  X_W(dims)                                                                                        \
  "y = f64[" dims "] parameter(2); c = f64[" dims "] parameter(3); d = add(c, c);"                 \
  "p = multiply(d, w); q = multiply(d, x); r = tuple(p, q)"

#define X "f64[2] {1.5, 2.5}"
#define W "f64[2] {3, 4}"
#define ONES "f64[2] {1, 1}"

static const hlo_computation *with_both(void) {
  return hlo_custom_derivative(b, function(FLOORED("2")), function(STRAIGHT_JVP("2")),
                               function(DOUBLED_VJP("2")));
}

static void expect_both(const hlo_computation *f) {
  EXPECT_RUN(built(f), ARGS(X, W), "f64[2] {3, 8}", 0);
  EXPECT_RUN(built(hlo_jvp(b, f, NULL)), ARGS(X, W, ONES, ONES),
             "(f64[2] {3, 8}, f64[2] {4.5, 6.5})", 0);
  EXPECT_RUN(built(hlo_vjp(b, f, NULL)), ARGS(X, W, ONES),
             "(f64[2] {3, 8}, f64[2] {6, 8}, f64[2] {3, 5})", 0);
}

Test(custom_rules, each_mode_takes_its_rule) { expect_both(with_both()); }

Test(custom_rules, reverse_mode_transposes_a_jvp) {
  const hlo_computation *f =
      hlo_custom_derivative(b, function(FLOORED("<=4")), function(STRAIGHT_JVP("<=4")), NULL);
  EXPECT_RUN(built(hlo_vjp(b, f, NULL)), ARGS(X, W, ONES), "(f64[2] {3, 8}, " W ", " X ")", 0);
}

Test(custom_rules, forward_mode_needs_a_jvp) {
  const hlo_computation *f =
      hlo_custom_derivative(b, function(FLOORED("2")), NULL, function(DOUBLED_VJP("2")));
  REFUSED(hlo_jvp(b, f, NULL), "in forward mode, since it has a custom VJP and no JVP");
}

Test(custom_rules, rules_must_fit_their_function) {
  const hlo_computation *f = function(FLOORED("2"));
  REFUSED(hlo_custom_derivative(b, f, NULL, NULL), "it needs a JVP, a VJP or both");
  REFUSED(hlo_custom_derivative(b, f, function(DOUBLED_VJP("2")), NULL), "must take 5 arrays");
  REFUSED(hlo_custom_derivative(b, f, function(STRAIGHT_JVP("3")), NULL), "must take f64[2]");
}

static hlo_module *saved_and_read(const hlo_module *module, hlo_format format) {
  char *bytes;
  size_t size;
  hlo_module *read;
  OK(hlo_module_write(module, format, &bytes, &size));
  OK(hlo_module_read(bytes, size, NULL, &read));
  hlo_free(bytes);
  return read;
}

Test(custom_rules, rules_survive_every_format) {
  static const hlo_format formats[] = {HLO_FORMAT_TEXT, HLO_FORMAT_PROTO, HLO_FORMAT_STABLEHLO};
  for (size_t i = 0; i < COUNT_OF(formats); i++)
    for (size_t k = 0; k < COUNT_OF(formats); k++) {
      hlo_module *first = saved_and_read(built(with_both()), formats[i]);
      expect_both(imported(b, saved_and_read(first, formats[k])));
      hlo_module_release(first);
    }
}

Test(custom_rules, a_module_that_lost_its_rule_runs_and_says_so) {
  const hlo_computation *f =
      imported(b, module_around("x = f64[] parameter(0); r = f64[] call(x), to_apply=f, "
                                "frontend_attributes={dynhlo_jvp=\"gone\"}",
                                "f {;x = f64[] parameter(0); r = floor(x);}"));
  EXPECT_RUN(built(f), ARGS("f64[] 1.5"), "f64[] 1", 0);
  REFUSED(hlo_grad(b, f, NULL), "has lost the custom rule");
}

Test(custom_rules, a_map_keeps_the_rules) {
  hlo_vmap_options shared_w = {sizeof shared_w, (int64_t[]){0, HLO_NOT_MAPPED}, 2, true};
  const hlo_computation *f = hlo_vmap(b, with_both(), 3, &shared_w);
  f = imported(b, saved_and_read(built(f), HLO_FORMAT_TEXT));
  const char *xs = "f64[2,2] {{1.5, 2.5}, {0.5, 1}}", *ones = "f64[2,2] {{1, 1}, {1, 1}}";
  EXPECT_RUN(built(hlo_vjp(b, f, NULL)), ARGS(xs, W, ones),
             "(f64[2,2] {{3, 8}, {0, 4}}, f64[2,2] {{6, 8}, {6, 8}}, f64[2] {4, 7})", 0);
  EXPECT_RUN(built(hlo_jvp(b, f, NULL)), ARGS(xs, W, ones, ONES),
             "(f64[2,2] {{3, 8}, {0, 4}}, f64[2,2] {{4.5, 6.5}, {3.5, 5}})", 0);
}

Test(custom_rules, padding_keeps_only_the_function) {
  const hlo_computation *f =
      hlo_custom_derivative(b, function(FLOORED("<=4")), function(STRAIGHT_JVP("<=4")), NULL);
  char *text;
  OK(hlo_module_write(built(hlo_padded(b, f)), HLO_FORMAT_TEXT, &text, &(size_t){0}));
  cr_expect(strstr(text, "floor(") && !strstr(text, "dynhlo_jvp"));
  hlo_free(text);
}

/* True rules must obey all the laws, in loops and at second order too. */
#define SINE_RULES                                                                                 \
  "f {;x = f64[<=3] parameter(0); r = sine(x);};"                                                  \
  "df {;x = f64[<=3] parameter(0); y = f64[<=3] parameter(1); d = f64[<=3] parameter(2);"          \
  "c = cosine(x); r = multiply(d, c);};"
#define SINE_CALL(rules) "call(x), to_apply=f, frontend_attributes={" rules "}"

LAWS(custom_laws, true_rules,
     {"a JVP", "x = f64[<=3] parameter(0); r = " SINE_CALL("dynhlo_jvp=\"df\""), SINE_RULES},
     {"both, in a loop",
      "x = f64[<=3] parameter(0); z = s32[] constant(0); t = tuple(z, x);"
      "r = while(t), condition=more, body=step",
      SINE_RULES "more {;t = (s32[], f64[<=3]) parameter(0); i = get-tuple-element(t), index=0;"
                 "n = s32[] constant(2); r = compare(i, n), direction=LT;};"
                 "step {;t = (s32[], f64[<=3]) parameter(0); i = get-tuple-element(t), index=0;"
                 "x = get-tuple-element(t), index=1; one = s32[] constant(1); j = add(i, one);"
                 "y = " SINE_CALL("dynhlo_jvp=\"df\",dynhlo_vjp=\"df\"") "; r = tuple(j, y);}"})

/* ---- A source of derivatives ---- */

typedef struct source {
  hlo_module *vjp;
  int questions, releases;
} source;

static hlo_error *only_vjp(void *context, const int64_t *wrt, size_t count, int32_t *reverse,
                           hlo_module **rule) {
  source *own = context;
  own->questions++;
  if (count != 1 || wrt[0] != 0) return hlo_error_new(HLO_UNSUPPORTED, "only by x");
  *reverse = 1;
  *rule = hlo_module_retain(own->vjp);
  return NULL;
}

static void count_release(void *context) { ((source *)context)->releases++; }

static const char source_vjp[] = X_W("2") "c = f64[2] parameter(2); f = floor(x);"
                                          "y = multiply(f, w); d = multiply(c, w); r = tuple(y, d)";
static const hlo_derivative_options by_x = {sizeof by_x, .wrt = (int64_t[]){0}, .wrt_count = 1};

Test(custom_rules, a_source_is_asked_only_for_a_derivative) {
  source own = {module_around(source_vjp, NULL), 0, 0};
  hlo_module *plain = module_around(FLOORED("2"), NULL), *module;
  OK(hlo_module_with_derivatives(plain, only_vjp, count_release, &own, &module));
  hlo_module_release(plain);
  EXPECT_RUN(module, ARGS(X, W), "f64[2] {3, 8}", 0);
  const hlo_computation *f = imported(b, module), *mapped = hlo_vmap(b, f, 1, NULL);
  cr_expect_eq(own.questions, 0);
  EXPECT_RUN(built(hlo_vjp(b, f, &by_x)), ARGS(X, W, ONES), "(f64[2] {3, 8}, " W ")", 0);
  EXPECT_RUN(built(hlo_jvp(b, f, &by_x)), ARGS(X, W, ONES), "(f64[2] {3, 8}, " W ")", 0);
  EXPECT_RUN(built(hlo_vjp(b, mapped, &by_x)),
             ARGS("f64[1,2] {{1.5, 2.5}}", "f64[1,2] {{3, 4}}", "f64[1,2] {{1, 2}}"),
             "(f64[1,2] {{3, 8}}, f64[1,2] {{3, 8}})", 0);
  REFUSED(hlo_vjp(b, f, NULL), "only by x");
  end();
  cr_expect_eq(own.releases, 1);
  hlo_module_release(own.vjp);
  made = NULL;
  begin();
}

Test(custom_rules, a_failed_allocation_leaks_nothing) {
  source own = {module_around(source_vjp, NULL), 0, 0};
  built(with_both());
  int64_t blocks = memory_live_blocks();
  for (int64_t allowed = 0, is_done = false; !is_done; allowed++) {
    memory_fail_after(allowed);
    hlo_module *module;
    hlo_error_free(hlo_module_with_derivatives(made, only_vjp, count_release, &own, &module));
    int releases = own.releases + (module != NULL);
    hlo_builder *into = hlo_builder_new("own", NULL);
    const hlo_computation *stored =
        hlo_vjp(into, hlo_vmap(into, hlo_import(into, made), 2, NULL), NULL);
    const hlo_computation *asked = hlo_jvp(into, imported(into, module), &by_x);
    is_done = memory_failure_pending();
    memory_fail_after(-1);
    cr_assert(!is_done || (stored && asked));
    hlo_builder_free(into);
    cr_assert_eq(memory_live_blocks(), blocks);
    cr_assert_eq(own.releases, releases);
  }
  hlo_module_release(own.vjp);
}

/* ---- Special functions ---- */

/* The expected slopes are from SciPy. */
static void expect_slopes(const char *name, const char *points, const char *slopes) {
  char text[512];
  snprintf(text, sizeof text,
           "func.func @main(%%x: tensor<3xf64>) -> tensor<3xf64> {\n"
           "  %%y = \"chlo.%s\"(%%x) : (tensor<3xf64>) -> tensor<3xf64>\n"
           "  return %%y : tensor<3xf64>\n}",
           name);
  hlo_module *module = module_of(text);
  for (hlo_format format = HLO_FORMAT_TEXT; format <= HLO_FORMAT_STABLEHLO; format++) {
    const hlo_computation *vjp = hlo_vjp(b, imported(b, saved_and_read(module, format)), NULL);
    hlo_literal *result, *want = literal_of(slopes);
    OK(run_on_text(HLO_ENGINE_FAST, built(vjp), ARGS(points, "f64[3] {1, 1, 1}"), &result));
    EXPECT_CLOSE(hlo_literal_tuple_element(result, 1), want, 1e-11);
    hlo_literal_release(result);
    hlo_literal_release(want);
  }
  hlo_module_release(module);
}

Test(custom_rules, special_functions_are_differentiated_as_themselves) {
  expect_slopes("lgamma", "f64[3] {1, 2, -2.5}",
                "f64[3] {-0.5772156649015, 0.4227843350985, 1.103156640645}");
  expect_slopes("digamma", "f64[3] {1, 30, 0.25}",
                "f64[3] {1.644934066848, 0.03389506035774, 17.19732915451}");
  expect_slopes("erf_inv", "f64[3] {0, 0.5, -0.999}",
                "f64[3] {0.8862269254528, 1.112584818972, 198.9395177644}");
  expect_slopes("erfc", "f64[3] {0, 1, -30}", "f64[3] {-1.128379167096, -0.4151074974206, -0}");
  expect_slopes("bessel_i1e", "f64[3] {0, 8, -1}",
                "f64[3] {0.5, -0.007478523097435, 0.04993877689422}");
}
