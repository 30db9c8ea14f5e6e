/* Long sums, on both engines. Every term is the same, so that roundings do not cancel, and the
 * exact sum is a product. */
#include "hlo/ir.h"
#include "tests/reference/checks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct long_sum {
  const char
      *ops; /* They make `r`, of one element, of the scalars `t` and `zero`. `#` is the type. */
  long double terms;
} long_sum;

#define PAIR "a = #[] parameter(0) b = #[] parameter(1) "

static const char callees[] =
    "plus { " PAIR "ROOT c = add(a, b) }\n"
    "times { " PAIR "ROOT c = multiply(a, b) }\n"
    "custom { " PAIR "n = negate(b) ROOT c = subtract(a, n) }\n"
    "both { " PAIR "c = #[] parameter(2) d = #[] parameter(3) x = add(a, c) y = maximum(b, d) ROOT "
    "r = tuple(x, y) }\n"
    "of_pair { p = (#[], #[]) parameter(0) a = get-tuple-element(p), index=0 b = "
    "get-tuple-element(p), index=1 ROOT c = add(a, b) }\n"
    "branching { " PAIR "p = compare(a, b), direction=GT x = tuple(a, b) y = tuple(b, a) "
    "ROOT c = conditional(p, x, y), true_computation=of_pair, false_computation=of_pair }\n";

/* Expects `want` within `units` in the last place. */
static void expect_near(const char *type, int digits, long double term, const char *ops,
                        long double want, double units) {
  char pattern[2048], text[4096], *end = text;
  snprintf(pattern, sizeof pattern,
           "%sENTRY e { t = #[] constant(%.17Lg) zero = #[] constant(0) one = #[] constant(1) %s "
           "s = #[] reshape(r) ROOT wide = f64[] convert(s) }",
           callees, term, ops);
  for (const char *at = pattern; *at; at++)
    end = *at == '#' ? stpcpy(end, type) : stpncpy(end, at, 1);
  *end = 0;
  hlo_module *module = module_of(text);
  for (int fast = 0; fast < 2; fast++) {
    hlo_literal *result;
    OK(run_on(fast ? HLO_ENGINE_FAST : HLO_ENGINE_REFERENCE, module, NULL, 0, &result));
    double got = *(const double *)hlo_literal_data(result);
    cr_expect(fabsl(got - want) <= units * ldexpl(want, 1 - digits),
              "%s, engine %d: %.17g for %.17Lg from %s", type, fast, got, want, ops);
    hlo_literal_release(result);
  }
  hlo_module_release(module);
}

static void expect_sums(const long_sum *sums, size_t count, double units) {
  static const struct {
    const char *name;
    int digits;
  } types[] = {{"f32", 24}, {"f64", 53}, {"bf16", 8}, {"f16", 11}};
  for (size_t t = 0; t < COUNT_OF(types); t++) {
    int digits = types[t].digits;
    long double tenth = ldexpl(rintl(ldexpl(0.1L, digits + 3)), -digits - 3);
    for (size_t i = 0; i < count; i++)
      expect_near(types[t].name, digits, tenth, sums[i].ops, sums[i].terms * tenth,
                  digits < 24 ? 1 : units);
  }
}

#define SUMS(name, units, ...)                                                                     \
  Test(accuracy, name) {                                                                           \
    const long_sum sums[] = {__VA_ARGS__};                                                         \
    expect_sums(sums, COUNT_OF(sums), units);                                                      \
  }

#define TERMS(dims) "x = #[" dims "] broadcast(t), dimensions={} "
#define ONES(dims) "w = #[" dims "] broadcast(one), dimensions={} "
#define PICK(slices) " r = slice(y), slice={" slices "}"
#define CUMULATE(window, by) "y = reduce-window(x, zero), window={" window "}, to_apply=" by

SUMS(cumulative_sums, 3,
     {TERMS("100003") CUMULATE("size=100003 pad=100002_0", "plus") PICK("[100002:100003]"), 100003},
     {TERMS("100003") CUMULATE("size=100003 pad=0_100002", "plus") PICK("[1:2]"), 100002},
     {TERMS("9001,9") CUMULATE("size=9001x1 pad=9000_0x0_0", "plus") PICK("[9000:9001], [8:9]"),
      9001},
     {TERMS("9001,2") CUMULATE("size=9001x1 pad=0_9000x0_0", "plus") PICK("[0:1], [1:2]"), 9001})

SUMS(any_reducer, 1, {TERMS("30000") "r = reduce(x, zero), dimensions={0}, to_apply=custom", 30000},
     {TERMS("30000") "r = reduce(x, zero), dimensions={0}, to_apply=branching", 30000},
     {TERMS("30000") "y = reduce(x, x, zero, zero), dimensions={0}, to_apply=both r = "
                     "get-tuple-element(y), index=0",
      30000},
     {TERMS("30000") CUMULATE("size=30000 pad=29999_0", "custom") PICK("[29999:30000]"), 30000},
     {TERMS("30000") CUMULATE("size=30000 pad=0_29999", "custom") PICK("[0:1]"), 30000})

SUMS(plain_sums, 8, {TERMS("500000") "r = reduce(x, zero), dimensions={0}, to_apply=plus", 500000},
     {TERMS("9000,40") "y = reduce(x, zero), dimensions={0}, to_apply=plus" PICK("[39:40]"), 9000},
     {TERMS("100001") CUMULATE("size=100000", "plus") PICK("[1:2]"), 100000},
     {TERMS("9001,9") CUMULATE("size=9000x1", "plus") PICK("[1:2], [8:9]"), 9000})

#define DOT(left) "y = dot(x, w), lhs_contracting_dims={" left "}, rhs_contracting_dims={0}"

SUMS(products_with_a_vector, 8, {TERMS("500000") ONES("500000") DOT("0") " r = copy(y)", 500000},
     {TERMS("5,50000") ONES("50000") DOT("1") PICK("[4:5]"), 50000},
     {TERMS("30000,9") ONES("30000") DOT("0") PICK("[8:9]"), 30000})

SUMS(products_of_matrices, 32,
     {TERMS("23,40000") ONES("40000,23") DOT("1") PICK("[22:23], [22:23]"), 40000},
     {TERMS("1,1,200001") ONES("1,1,200000") "y = convolution(x, w), window={size=200000}, "
                                             "dim_labels=bf0_oi0->bf0" PICK("[0:1], [0:1], [1:2]"),
      200000},
     {TERMS("1,8,50001")
          ONES("8,1,50000") "y = convolution(x, w), window={size=50000}, dim_labels=bf0_oi0->bf0, "
                            "feature_group_count=8" PICK("[0:1], [7:8], [1:2]"),
      50000})

Test(accuracy, many_factors) {
  long double factor = 1 + 0x1p-23L, want = powl(factor, 500000);
  expect_near("f32", 24, factor,
              TERMS("500000") "r = reduce(x, one), dimensions={0}, to_apply=times", want, 1);
  expect_near("f32", 24, factor,
              TERMS("500000") "y = reduce-window(x, one), window={size=500000 pad=499999_0}, "
                              "to_apply=times" PICK("[499999:500000]"),
              want, 1);
}

Test(accuracy, cumulative_sums_keep_infinities_and_signs) {
  GIVES(REDUCER("plus", "f64",
                "add") "ENTRY e { i = s32[40] iota(), iota_dimension=0 two = s32[] constant(2) "
                       "twos = s32[40] broadcast(two), dimensions={} p = compare(i, twos), "
                       "direction=EQ z = f64[] constant(-0) "
                       "zs = f64[40] broadcast(z), dimensions={} inf = f64[] constant(inf) infs = "
                       "f64[40] broadcast(inf), dimensions={} "
                       "x = select(p, infs, zs) a = reduce-window(x, z), window={size=40 "
                       "pad=39_0}, to_apply=plus "
                       "b = reduce-window(zs, z), window={size=40 pad=39_0}, to_apply=plus c = "
                       "divide(a, b) "
                       "ROOT r = slice(c), slice={[39:40]} }",
        "f64[1] {-inf}", 0);
}

#define SUFFIXES(body)                                                                             \
  "f { a = s32[] parameter(0) b = s32[] parameter(1) " body                                        \
  " } ENTRY e { x = s32[100] iota(), iota_dimension=0 "                                            \
  "z = s32[] constant(0) y = reduce-window(x, z), window={size=100 pad=0_99}, to_apply=f ROOT r "  \
  "= slice(y), slice={[0:100:33]} }"

Test(accuracy, reverse_windows_keep_their_order) {
  /* The first element that is not 0, which is associative; and a sum of squares, which is not. */
  GIVES(SUFFIXES("z = s32[] constant(0) p = compare(a, z), direction=NE ROOT c = select(p, a, b)"),
        "s32[4] {1, 33, 66, 99}", 0);
  GIVES(SUFFIXES("s = multiply(b, b) ROOT c = add(a, s)"), "s32[4] {328350, 316910, 234685, 9801}",
        0);
}

Test(accuracy, a_reducer_that_reads_bits_runs_in_its_own_type) {
  GIVES(
      "f { a = f32[] parameter(0) b = f32[] parameter(1) x = u32[] bitcast-convert(a) y = u32[] "
      "bitcast-convert(b) "
      "z = or(x, y) ROOT c = f32[] bitcast-convert(z) } ENTRY e { x = f32[2] constant({1.5, 1.25}) "
      "z = f32[] constant(0) ROOT r = reduce(x, z), dimensions={0}, to_apply=f }",
      "f32[] 1.75", 0);
}

Test(accuracy, each_reducer_has_its_own_widened_copy) {
  hlo_module *module = module_of(
      "plus { a = f32[] parameter(0)  b = f32[] parameter(1)  v = f32[1] reshape(a)"
      "  s = f32[] reshape(v)  ROOT r = add(s, b) }\n"
      "times { a = f32[] parameter(0)  b = f32[] parameter(1)  v = f32[1] reshape(b)"
      "  n = negate(v)  s = f32[] reshape(n)  m = negate(s)  ROOT r = multiply(a, m) }\n"
      "ENTRY e { x = f32[3] parameter(0)  zero = f32[] constant(0)  one = f32[] constant(1)"
      "  p = reduce(x, zero), dimensions={0}, to_apply=plus"
      "  t = reduce(x, one), dimensions={0}, to_apply=times  ROOT r = tuple(p, t) }");
  EXPECT_RUN(module, ARGS("f32[3] {2, 3, 4}"), "(f32[] 9, f32[] 24)", 0);
  hlo_module_release(module);
}

Test(accuracy, an_integer_product_of_floats_is_rounded_last) {
  GIVES("x = f32[2] constant({1.5, 2.5})\n ROOT r = s32[] dot(x, x), lhs_contracting_dims={0}, "
        "rhs_contracting_dims={0}",
        "s32[] 8", 0);
}
