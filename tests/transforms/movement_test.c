#include "tests/transforms/laws.h"

#define X "x = f64[<=4,<=3] parameter(0);"
#define STARTS "i = s32[] parameter(2); j = s32[] parameter(3);"

LAWS(movement, rearranging, {"broadcast", X "r = f64[<=3,2,<=4] broadcast(x), dimensions={2,0}"},
     {"transpose", "x = f64[<=4,2,<=3] parameter(0); r = transpose(x), dimensions={2,0,1}"},
     {"reverse", X "r = reverse(x), dimensions={0,1}"},
     {"copies", X "a = copy(x); b = opt-barrier(a); c = (f64[<=4,<=3], f64[<=4,<=3], u32[]) "
                  "copy-start(b); d = f64[<=4,<=3] copy-done(c);"
                  "e = f64[<=4,<=3] custom-call(d), custom_call_target=\"Sharding\";"
                  "r = f64[<=4,<=3] custom-call(e), custom_call_target=\"LayoutConstraint\""},
     {"bitcast", "x = f64[2,3]{0,1} parameter(0); r = f64[6]{0} bitcast(x)"},
     {"concatenate", X "y = f64[2,<=3] parameter(1); z = f64[<=1,3] parameter(2); r = "
                       "concatenate(y, x, z, y), dimensions={0}"})

LAWS(movement, reshaping, {"merge", X "r = f64[<=12] reshape(x)"},
     {"split", "x = f64[3,<=8] parameter(0); r = f64[3,<=4,2] reshape(x)"},
     {"split the last", "x = f64[<=8,<=2] parameter(0); r = f64[2,<=4,<=2] reshape(x)"},
     {"regroup", X "r = f64[<=6,2] reshape(x)"},
     {"ones", "x = f64[1,<=4,1] parameter(0); r = f64[<=4,1,1,1] reshape(x)"},
     {"a dropped dimension", "x = f64[<=1,<=3,<=1] parameter(0); r = f64[<=3] reshape(x)"},
     {"a dropped dimension and no `<=`", "x = f64[<=1,<=2] parameter(0); r = f64[2] reshape(x)"},
     {"sizes that are not declared",
      "x = f64[2,4] parameter(0); n = s32[] parameter(1); two = s32[] constant(2);"
      "a = f64[4,2] dynamic-reshape(x, n, two); b = f64[2,4] custom-call(x, two, n), "
      "custom_call_target=\"SliceToDynamic\"; r = tuple(a, b)",
      .never_mapped = 2},
     {"dynamic-reshape",
      X
      "n = s32[] parameter(1); two = s32[] constant(2); r = f64[<=6,2] dynamic-reshape(x, n, two)",
      .never_mapped = 2, .is_only_dynamic = true},
     {"set-dimension-size",
      "x = f64[<=4,4] parameter(0); n = s32[] parameter(1); m = s32[] parameter(2);"
      "a = set-dimension-size(x, n), dimensions={0}; b = set-dimension-size(a, m), dimensions={1};"
      "r = set-dimension-size(b, m), dimensions={0}",
      .never_mapped = 6},
     {"sizes as values", X "n = get-dimension-size(x), dimensions={1}; f = f64[] convert(n); w = "
                           "f64[4,3] broadcast(f), dimensions={}; r = multiply(x, w)"},
     {"PadToStatic and SliceToDynamic",
      X "p = (f64[4,3], s32[], s32[]) custom-call(x), custom_call_target=\"PadToStatic\"; a = "
        "get-tuple-element(p), index=0;"
        "n = get-tuple-element(p), index=1; m = get-tuple-element(p), index=2; e = exponential(a);"
        "r = f64[<=4,<=3] custom-call(e, m, m), custom_call_target=\"SliceToDynamic\"",
      .is_only_dynamic = true})

LAWS(movement, slices_and_pads,
     {"slice", "x = f64[<=7,<=3] parameter(0); r = slice(x), slice={[1:6:2], [0:2]}"},
     {"slice of one", X "r = slice(x), slice={[2:3], [0:3:3]}"},
     {"many slices", "x = f64[<=3,4] parameter(0); a = slice(x), slice={[0:3], [0:2]}; b = "
                     "slice(x), slice={[0:3], [1:3]};"
                     "c = slice(x), slice={[1:3], [1:4]}; m = multiply(a, b); r = tuple(m, c)"},
     {"pad", X "v = f64[] parameter(1); r = pad(x, v), padding=1_2_1x0_1"},
     {"negative pad", X "v = f64[] parameter(1); r = pad(x, v), padding=-3_2_1x2_-3"})

LAWS(movement, windows,
     {"dynamic-slice",
      X "y = f64[] parameter(1);" STARTS "a = dynamic-slice(x, i, j), dynamic_slice_sizes={2,3};"
        "b = dynamic-slice(x, j, i), dynamic_slice_sizes={2,3}; c = dynamic-slice(x, j, i), "
        "dynamic_slice_sizes={1,2}; m = multiply(a, b); r = tuple(m, c)"},
     {"unsigned starts", "x = f64[<=4] parameter(0); i = u64[] parameter(1); r = dynamic-slice(x, "
                         "i), dynamic_slice_sizes={2}"},
     {"update", X "u = f64[2,2] parameter(1);" STARTS "r = dynamic-update-slice(x, u, i, j)"},
     {"dynamic update",
      X "u = f64[<=3,<=3] parameter(1);" STARTS "r = dynamic-update-slice(x, u, i, j)"},
     {"update that imposes its size",
      "x = f64[4,3] parameter(0); u = f64[<=4,<=2] parameter(1);" STARTS
      "r = dynamic-update-slice(x, u, i, j)"})

LAWS(movement, gathers,
     {"rows",
      X "i = s32[<=3] parameter(1); r = gather(x, i), offset_dims={1}, collapsed_slice_dims={0}, "
        "start_index_map={0}, index_vector_dim=1, slice_sizes={1,3}"},
     {"windows",
      X "i = s8[2,<=3] parameter(1); a = gather(x, i), offset_dims={0,2}, collapsed_slice_dims={}, "
        "start_index_map={1,0}, index_vector_dim=0, slice_sizes={3,2}; r = tuple(a, x)"},
     {"batching", X "i = u32[2,<=4,1] parameter(1); a = gather(x, i), offset_dims={}, "
                    "collapsed_slice_dims={1}, start_index_map={1},"
                    " operand_batching_dims={0}, start_indices_batching_dims={1}, "
                    "index_vector_dim=2, slice_sizes={1,1}; r = tuple(a, x)"})

#define ROWS(combiner)                                                                             \
  {                                                                                                \
    "rows by " combiner, X "i = s32[<=4] parameter(1); u = f64[<=4,<=3] parameter(2); r = "        \
                           "scatter(x, i, u), update_window_dims={1},"                             \
                           " inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, "         \
                           "index_vector_dim=1, to_apply=" combiner                                \
  }
#define WINDOWS(combiner)                                                                          \
  {                                                                                                \
    "windows by " combiner, X "i = s64[3,2] parameter(1); u = f64[<=2,3,<=3] parameter(2); r = "   \
                              "scatter(x, i, u), update_window_dims={0,2},"                        \
                              " inserted_window_dims={}, scatter_dims_to_operand_dims={0,1}, "     \
                              "index_vector_dim=1, to_apply=" combiner                             \
  }
#define BATCHES(combiner)                                                                          \
  {                                                                                                \
    "batches by " combiner,                                                                        \
        X "i = s32[<=4,2] parameter(1); u = f64[<=4,2] parameter(2); r = scatter(x, i, u), "       \
          "update_window_dims={},"                                                                 \
          " inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0}, " \
          "scatter_indices_batching_dims={0}, index_vector_dim=2, to_apply=" combiner              \
  }

LAWS(movement, linear_scatters, ROWS("sum"), ROWS("second"), ROWS("less"), WINDOWS("sum"),
     WINDOWS("second"), BATCHES("sum"), BATCHES("second"))
LAWS(movement, other_scatters, ROWS("product"), ROWS("most"), WINDOWS("least"), BATCHES("most"))

LAWS(movement, variadic_scatter,
     {"two arrays",
      "x = f64[<=4] parameter(0); y = f64[<=4] parameter(1); i = s32[<=3] parameter(2); u = "
      "f64[<=3] parameter(3);"
      "r = scatter(x, y, i, u, u), update_window_dims={}, inserted_window_dims={0}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=both",
      "both {;a = f64[] parameter(0); b = f64[] parameter(1); c = f64[] parameter(2); d = f64[] "
      "parameter(3); s = add(c, a); r = tuple(s, d);}"})
