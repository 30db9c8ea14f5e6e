#include "tests/transforms/laws.h"

#define X "x = f64[<=5,<=3] parameter(0); v = f64[] parameter(1);"
#define REDUCE(by, dims)                                                                           \
  { "reduce by " by, X "r = reduce(x, v), dimensions=" dims ", to_apply=" by }
#define WINDOW(by, window)                                                                         \
  { by " over " window, X "r = reduce-window(x, v), window={" window "}, to_apply=" by }
#define SPREAD "size=2x2 stride=2x1 pad=1_2x0_1 lhs_dilate=2x1 rhs_dilate=1x2"

static const char arg_max[] =
    "arg_max {;a = f64[] parameter(0); i = f64[] parameter(1); b = f64[] parameter(2); j = f64[] "
    "parameter(3);"
    "p = compare(a, b), direction=GE; m = select(p, a, b); k = select(p, i, j); r = tuple(m, k);}";
static const char log_sum[] = "log_sum {;a = f64[] parameter(0); b = f64[] parameter(1); x = "
                              "exponential(a); y = exponential(b); s = add(x, y); r = log(s);}";

LAWS(reductions, reduce, REDUCE("sum", "{0}"), REDUCE("sum", "{1,0}"), REDUCE("most", "{1}"),
     REDUCE("least", "{0,1}"),
     {"complex", "x = c128[<=3] parameter(0); v = c128[] parameter(1); r = reduce(x, v), "
                 "dimensions={0}, to_apply=csum"})

LAWS(reductions, any_reducer, REDUCE("product", "{0}"),
     {"log-sum-exp",
      "x = f64[<=2,<=3] parameter(0); v = f64[] parameter(1); r = reduce(x, v), dimensions={0,1}, "
      "to_apply=log_sum",
      log_sum},
     {"variadic",
      "x = f64[<=3] parameter(0); y = f64[<=3] parameter(1); v = f64[] parameter(2); r = reduce(x, "
      "y, v, v), dimensions={0}, to_apply=arg_max",
      arg_max})

LAWS(reductions, window_sums, WINDOW("sum", "size=2x2 stride=2x1"), WINDOW("sum", SPREAD),
     WINDOW("sum", "size=3x1 stride=3x2 pad=-1_1x1_-1"), WINDOW("sum", "size=5x1 pad=4_0x0_0"),
     WINDOW("sum", "size=5x1 pad=0_4x0_0"),
     {"SAME", X "r = f64[<=3,<=3] custom-call(x, v), window={size=3x1 stride=2x1}, "
                "custom_call_target=\"DynamicReduceWindowSamePadding\", called_computations={sum}"})

LAWS(reductions, pooling, WINDOW("most", "size=2x2 stride=2x1 pad=0_1x1_0"),
     WINDOW("least", SPREAD),
     {"from minus infinity", "x = f64[<=5] parameter(0); v = f64[] constant(-inf); r = "
                             "reduce-window(x, v), window={size=3 stride=2}, to_apply=most"},
     {"select-and-scatter", X "s = f64[<=2,<=2] parameter(2); r = select-and-scatter(x, s, v), "
                              "window={size=3x2 stride=2x1}, select=ge, scatter=sum"})

/* Composes x -> a x + b, which is associative and not commutative. */
static const char affine[] =
    "affine {;a = f64[] parameter(0); b = f64[] parameter(1); c = f64[] parameter(2); d = f64[] "
    "parameter(3); p = multiply(a, c); q = multiply(b, c); s = add(q, d); r = tuple(p, s);}";
#define AFFINE(window)                                                                             \
  {                                                                                                \
    "affine over " window,                                                                         \
        "x = f64[<=7] parameter(0); y = f64[<=7] parameter(1); v = f64[] parameter(2);"            \
        "r = reduce-window(x, y, v, v), window={" window "}, to_apply=affine",                     \
        affine                                                                                     \
  }

LAWS(reductions, cumulative_windows, AFFINE("size=7 pad=6_0"), AFFINE("size=7 pad=0_6"),
     WINDOW("product", "size=5x1 pad=5_-1x0_0"),
     WINDOW("product", "size=6x1 pad=1_3x0_0 stride=2x1"),
     WINDOW("product", "size=5x3 pad=0_4x2_0"))

LAWS(reductions, any_window_reducer, WINDOW("most", "size=5x1 pad=4_0x0_0"),
     WINDOW("product", "size=3x1 pad=2_0x0_0"), WINDOW("product", SPREAD),
     {"SAME",
      X "r = f64[<=3,<=3] custom-call(x, v), window={size=3x1 stride=2x1}, "
        "custom_call_target=\"DynamicReduceWindowSamePadding\", called_computations={product}"},
     {"SAME with no identity",
      X "r = f64[<=3,<=3] custom-call(x, v), window={size=3x1 stride=2x1}, "
        "custom_call_target=\"DynamicReduceWindowSamePadding\", called_computations={log_sum}",
      log_sum})

LAWS(reductions, ordering,
     {"sort", "x = f64[<=4,<=2] parameter(0); r = sort(x), dimensions={0}, to_apply=lt"},
     {"sort by keys",
      "k = s32[2,<=4] parameter(0); x = f64[2,<=4] parameter(1); r = sort(k, x), dimensions={1}, "
      "is_stable=true, to_apply=by_key",
      "by_key {;a = s32[] parameter(0); b = s32[] parameter(1); c = f64[] parameter(2); d = f64[] "
      "parameter(3); r = compare(a, b), direction=LT;}"},
     {"topk", "x = f64[<=2,<=5] parameter(0); r = topk(x), k=3, largest=false"},
     {"TopK", "x = f64[<=2,5] parameter(0); r = (f64[<=2,2], s32[<=2,2]) custom-call(x), "
              "custom_call_target=\"TopK\""})

#define FEATURES "x = f64[3,<=2] parameter(0); a = f64[<=2] parameter(1); b = f64[2] parameter(2);"
#define NORM ", epsilon=0.125, feature_index=1", .lowest = 0.2, .highest = 2

LAWS(reductions, batch_norm, {"training", FEATURES "r = batch-norm-training(x, a, b)" NORM},
     {"inference", FEATURES "r = batch-norm-inference(x, a, b, a, b)" NORM},
     {"grad", FEATURES "g = f64[3,<=2] parameter(3); r = batch-norm-grad(x, a, b, a, g)" NORM})
