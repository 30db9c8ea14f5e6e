#include "tests/transforms/laws.h"

#define PAIR "(f64[<=3], f64[<=3])"
#define BRANCH(name, body)                                                                         \
  name " {;t = " PAIR                                                                              \
       " parameter(0); a = get-tuple-element(t), index=0; b = get-tuple-element(t), index=1;" body \
       ";};"
#define XY                                                                                         \
  "x = f64[<=3] parameter(0); y = f64[<=3] parameter(1); xy = tuple(x, y); yy = tuple(y, y);"

static const char branches[] =
    BRANCH("one", "s = sine(a); m = multiply(s, b); e = exponential(m); r = tuple(e, m)")
        BRANCH("two", "m = multiply(a, b); c = cosine(m); n = tanh(c); r = tuple(n, c)")
            BRANCH("three", "m = add(a, b); f = floor(m); r = tuple(f, m)") BRANCH(
                "fixed", "c = f64[3] constant({1, 2, 3}); m = multiply(a, a); r = tuple(c, m)");

LAWS(control, calls_and_branches,
     {"call", XY "p = call(xy), to_apply=one; r = " PAIR " fusion(p), kind=kLoop, calls=two",
      branches},
     {"tuple parameters", "t = (f64[<=3], (s32[], f64[<=3])) parameter(0); x = "
                          "get-tuple-element(t), index=0; u = get-tuple-element(t), index=1;"
                          "y = get-tuple-element(u), index=1; m = multiply(x, y); r = tuple(u, m)"},
     {"predicate",
      XY "p = pred[] parameter(2); r = conditional(p, xy, xy), true_computation=one, "
         "false_computation=two",
      branches},
     {"index",
      XY "i = s32[] parameter(2); r = conditional(i, xy, xy, xy), branch_computations={three, one, "
         "two}",
      branches},
     {"sizes that differ",
      XY "i = s32[] parameter(2); r = conditional(i, yy, xy), branch_computations={one, fixed}",
      branches, .never_mapped = 4},
     {"sizes that differ on the way",
      XY "i = s32[] parameter(2); c = conditional(i, yy, xy), branch_computations={one, fixed};"
         "e = get-tuple-element(c), index=0; z = f64[] constant(0); r = reduce(e, z), "
         "dimensions={0}, to_apply=sum",
      branches})

/* A loop over (i, limit, a, w) while i < limit, in which `body` makes `next` from a and w. */
#define STATE(a, w)                                                                                \
  "t = (s32[], s32[], " a ", " w                                                                   \
  ") parameter(0); i = get-tuple-element(t), index=0; n = get-tuple-element(t), index=1;"          \
  "a = get-tuple-element(t), index=2; w = get-tuple-element(t), index=3;"
#define LOOP(name, a, w, body)                                                                     \
  name "_test {;" STATE(a, w) "r = compare(i, n), direction=LT;};" name " {;" STATE(               \
      a, w) "zero = s32[] constant(0); one = s32[] constant(1); j = add(i, one);" body             \
            "; r = tuple(j, n, next, w);};"
#define RUN(name, a, w, limit)                                                                     \
  "a = " a " parameter(0); w = " w " parameter(1); n = " limit                                     \
  "; zero = s32[] constant(0); t = tuple(zero, n, a, w);"                                          \
  "r = while(t), condition=" name "_test, body=" name
#define LOOP_CASE(title, a, w, limit, body, ...)                                                   \
  { title, RUN("f", a, w, limit), LOOP("f", a, w, body), __VA_ARGS__ }

LAWS(control, loops,
     LOOP_CASE("three trips", "f64[<=3]", "f64[<=3]", "s32[] constant(3)",
               "m = multiply(a, w); next = sine(m)"),
     LOOP_CASE("no trips", "f64[<=3]", "f64[3]", "s32[] constant(0)", "next = multiply(a, w)"),
     LOOP_CASE("trips from an argument", "f64[<=2]", "f64[2]", "s32[] parameter(2)",
               "e = exponential(w); m = multiply(a, e); next = tanh(m)", .trip_bound = 4),
     LOOP_CASE("a row per trip", "f64[1,<=2]", "f64[<=3,<=2]",
               "get-dimension-size(w), dimensions={0}",
               "row = dynamic-slice(w, i, zero), dynamic_slice_sizes={1,2}; m = multiply(a, row); "
               "next = cosine(m)"))

LAWS(
    control, loops_that_resize,
    LOOP_CASE("growing", "f64[<=5]", "f64[<=2]", "s32[] constant(2)",
              "s = sine(a); c = concatenate(w, s), dimensions={0}; next = slice(c), slice={[0:5]}"),
    LOOP_CASE("shrinking", "f64[<=5]", "f64[]", "s32[] constant(3)",
              "q = multiply(a, a); c = pad(q, w), padding=1_-1; k = get-dimension-size(c), "
              "dimensions={0}; l = subtract(k, j);"
              "next = set-dimension-size(c, l), dimensions={0}"))

LAWS(control, nesting,
     {"a loop in a loop", RUN("outer", "f64[<=2]", "f64[2]", "s32[] constant(2)"),
      LOOP("inner", "f64[<=2]", "f64[2]", "m = multiply(a, w); next = sine(m)")
          LOOP("outer", "f64[<=2]", "f64[2]",
               "u = tuple(zero, n, a, w); v = while(u), condition=inner_test, body=inner; b = "
               "get-tuple-element(v), index=2; next = multiply(a, b)")},
     {"a branch in a loop", RUN("f", "f64[<=3]", "f64[<=3]", "s32[] constant(3)"),
      BRANCH("even", "m = multiply(a, b); r = sine(m)") BRANCH("odd",
                                                               "m = add(a, b); r = multiply(m, m)")
          LOOP("f", "f64[<=3]", "f64[<=3]",
               "u = tuple(a, w); next = conditional(i, u, u), branch_computations={even, odd}")},
     {"a loop in a branch",
      XY "p = pred[] parameter(2); r = conditional(p, xy, xy), true_computation=loops, "
         "false_computation=adds",
      LOOP("f", "f64[<=3]", "f64[<=3]", "m = multiply(a, w); next = sine(m)")
          BRANCH("adds", "r = add(a, b)")
              BRANCH("loops",
                     "z = s32[] constant(0); n = s32[] constant(2); u = tuple(z, n, a, b); v = "
                     "while(u), condition=f_test, body=f; r = get-tuple-element(v), index=2")})

#define SCAN(options)                                                                              \
  {                                                                                                \
    "scan " options,                                                                               \
        "x = f64[2,<=3] parameter(0); c = f64[2] parameter(1); r = scan(x, c), dimensions={1}, "   \
        "num_carries=1, " options "to_apply=f",                                                    \
        "f {;a = f64[2] parameter(0); b = f64[2] parameter(1); m = multiply(a, b); s = sine(m); "  \
        "r = tuple(m, s);}"                                                                        \
  }

LAWS(control, scan, SCAN(""), SCAN("is_reverse=true, "),
     {"rows whose sizes change",
      "x = f64[<=3,<=2] parameter(0); c = f64[<=2] parameter(1); r = scan(x, c), dimensions={0}, "
      "num_carries=1, to_apply=f",
      "f {;a = f64[<=2] parameter(0); b = f64[<=2] parameter(1); s = sine(b); r = tuple(s, a);}"})
