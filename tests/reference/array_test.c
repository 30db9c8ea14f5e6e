/* Moving, indexing, reducing and sorting. Expected values are XLA's, or worked by hand. */
#include "tests/reference/checks.h"

Test(array, padding_and_slicing) {
  GIVES("x = s32[2,3] constant({{1, 2, 3}, {4, 5, 6}})\n"
        "z = s32[] constant(9)\n"
        "p = s32[3,4] pad(x, z), padding=0_1x-1_0_1\n"
        "r = s32[3,4] reverse(p), dimensions={0,1}\n"
        "s = s32[2,2] slice(r), slice={[1:3], [0:4:2]}\n"
        "u = s32[3,4] dynamic-update-slice(p, s, z, z)\n"
        "d = s32[1,2] dynamic-slice(x, z, z), dynamic_slice_sizes={1,2}\n"
        "c = s32[2,5] concatenate(x, s), dimensions={1}\n"
        "ROOT t = tuple(p, s, u, d, c)",
        "(s32[3,4] {{9, 2, 9, 3}, {9, 5, 9, 6}, {9, 9, 9, 9}}, s32[2,2] {{6, 5}, {3, 2}}, "
        "s32[3,4] {{9, 2, 9, 3}, {9, 5, 6, 5}, {9, 9, 3, 2}}, s32[1,2] {{5, 6}}, s32[2,5] {{1, "
        "2, 3, 6, 5}, {4, 5, 6, 3, 2}})",
        0);
}

Test(array, gather_and_scatter_with_batching) {
  GIVES(
      REDUCER(
          "sum", "s32",
          "add") "ENTRY main {\n"
                 "x = s32[2,3] constant({{1, 2, 3}, {4, 5, 6}})\n"
                 "i = s32[2,2,1] constant({{{1}, {-4}}, {{0}, {2}}})\n"
                 "g = s32[2,2,2] gather(x, i), offset_dims={2}, collapsed_slice_dims={}, "
                 "start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={0}, "
                 "index_vector_dim=2, slice_sizes={1,2}\n"
                 "s = s32[2,3] scatter(x, i, g), update_window_dims={2}, inserted_window_dims={}, "
                 "scatter_dims_to_operand_dims={1}, input_batching_dims={0}, "
                 "scatter_indices_batching_dims={0}, index_vector_dim=2, to_apply=sum\n"
                 "ROOT t = tuple(g, s)\n"
                 "}",
      "(s32[2,2,2] {{{2, 3}, {1, 2}}, {{4, 5}, {5, 6}}}, s32[2,3] {{1, 4, 6}, {8, 10, 6}})", 0);
}

Test(array, windows) {
  GIVES(REDUCER(
            "sum", "s32",
            "add") "ge {\n"
                   " a = s32[] parameter(0)\n"
                   " b = s32[] parameter(1)\n"
                   " ROOT c = pred[] compare(a, b), direction=GE\n"
                   "}\n"
                   "ENTRY main {\n"
                   "x = s32[2,4] constant({{3, 1, 4, 1}, {5, 9, 2, 6}})\n"
                   "z = s32[] constant(0)\n"
                   "a = s32[2,4] reduce-window(x, z), window={size=1x4 pad=0_0x3_0}, to_apply=sum\n"
                   "b = s32[2,4] reduce-window(x, z), window={size=2x1 pad=0_1x0_0}, to_apply=sum\n"
                   "c = s32[1,3] reduce-window(x, z), "
                   "window={size=2x2 stride=1x2 pad=0_0x1_1 lhs_dilate=1x2 rhs_dilate=1x3}, "
                   "to_apply=sum\n"
                   "d = s32[2,4] select-and-scatter(x, c, z), window={size=2x2}, select=ge, "
                   "scatter=sum\n"
                   "ROOT t = tuple(a, b, c, d)\n"
                   "}",
        "(s32[2,4] {{3, 4, 8, 9}, {5, 14, 16, 22}}, s32[2,4] {{8, 10, 6, 7}, {5, 9, 2, 6}}, "
        "s32[1,3] {{10, 6, 7}}, s32[2,4] {{0, 0, 0, 0}, {0, 16, 0, 7}})",
        0);
}

Test(array, stable_sort_and_topk) {
  GIVES("less {\n"
        " a = f32[] parameter(0)\n"
        " b = f32[] parameter(1)\n"
        " i = s32[] parameter(2)\n"
        " j = s32[] parameter(3)\n"
        " ROOT c = pred[] compare(a, b), direction=LT\n"
        "}\n"
        "ENTRY main {\n"
        "x = f32[5] constant({2, 1, 2, -1, 1})\n"
        "i = s32[5] iota(), iota_dimension=0\n"
        "s = (f32[5], s32[5]) sort(x, i), dimensions={0}, is_stable=true, to_apply=less\n"
        "k = (f32[3], s32[3]) topk(x), k=3, largest=true\n"
        "v = s32[5] get-tuple-element(s), index=1\n"
        "w = s32[3] get-tuple-element(k), index=1\n"
        "ROOT t = tuple(v, w)\n"
        "}",
        "(s32[5] {3, 1, 4, 0, 2}, s32[3] {0, 2, 1})", 0);
}

Test(array, bitcast_follows_layouts) {
  GIVES("x = s32[2,3]{0,1} constant({{1, 2, 3}, {4, 5, 6}})\n"
        "a = s32[6]{0} bitcast(x)\n"
        "b = u32[3,2]{1,0} bitcast(x)\n"
        "c = s32[3,2]{0,1} bitcast(x)\n"
        "ROOT t = tuple(a, b, c)",
        "(s32[6] {1, 4, 2, 5, 3, 6}, u32[3,2] {{1, 4}, {2, 5}, {3, 6}}, s32[3,2] {{1, 5}, {4, "
        "3}, {2, 6}})",
        0);
}

Test(array, reshapes_work_on_actual_elements) {
  GIVES("x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "y_size = s32[] constant(2)\n"
        "y = set-dimension-size(x, y_size), dimensions={0}\n"
        "a = s32[<=6] reshape(y)\n"
        "b = s32[<=2,3] reshape(a)\n"
        "n = s32[] constant(5)\n"
        "c = s32[<=6] dynamic-reshape(y, n)\n"
        "d = get-dimension-size(a), dimensions={0}\n"
        "ROOT t = tuple(a, b, c, d)",
        "(s32[4] {1, 2, 3, 4}, s32[1,3] {{1, 2, 3}}, s32[5] {1, 2, 3, 4, 0}, s32[] 4)", 0);
}

Test(array, a_scatter_that_overwrites_keeps_the_last_update) {
  GIVES("second {\n"
        " a = s32[] parameter(0)\n"
        " ROOT b = s32[] parameter(1)\n"
        "}\n"
        "ENTRY main {\n"
        "x = s32[3] constant({1, 2, 3})\n"
        "i = s32[3] constant({0, 7, 0})\n"
        "y = scatter(x, i, x), update_window_dims={}, inserted_window_dims={0}, "
        "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=second\n"
        "ROOT t = tuple(x, y)\n"
        "}",
        "(s32[3] {1, 2, 3}, s32[3] {3, 2, 3})", 0);
}

Test(array, variadic_reducers_may_call) {
  GIVES(REDUCER("sum", "s32",
                "add") "both {\n"
                       " a = s32[] parameter(0)\n"
                       " b = f32[] parameter(1)\n"
                       " c = s32[] parameter(2)\n"
                       " d = f32[] parameter(3)\n"
                       " bits = s32[] bitcast-convert(d)\n"
                       " shift = s32[] constant(23)\n"
                       " exponent = shift-right-logical(bits, shift)\n"
                       " total = call(a, exponent), to_apply=sum\n"
                       " pair = tuple(b, d)\n"
                       " old = get-tuple-element(pair), index=0\n"
                       " new = copy(d)\n"
                       " product = multiply(old, new)\n"
                       " ROOT r = tuple(total, product)\n"
                       "}\n"
                       "ENTRY main {\n"
                       "x = s32[3] constant({1, 2, 3})\n"
                       "y = f32[3] constant({1, 2, 4})\n"
                       "zero = s32[] constant(0)\n"
                       "one = f32[] constant(1)\n"
                       "ROOT r = reduce(x, y, zero, one), dimensions={0}, to_apply=both\n"
                       "}",
        "(s32[] 384, f32[] 8)", 0);
}

Test(array, reducers_may_branch) {
  GIVES("same {\n"
        " ROOT a = s32[] parameter(0)\n"
        "}\n"
        "larger {\n"
        " a = s32[] parameter(0)\n"
        " b = s32[] parameter(1)\n"
        " p = compare(a, b), direction=GT\n"
        " ROOT c = conditional(p, a, b), true_computation=same, false_computation=same\n"
        "}\n"
        "ENTRY main {\n"
        "x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "zero = s32[] constant(0)\n"
        "ROOT r = reduce(x, zero), dimensions={1}, to_apply=larger\n"
        "}",
        "s32[3] {2, 4, 6}", 0);
}

Test(array, cumulative_windows_keep_their_order) {
  GIVES("digits {\n"
        " a = s32[] parameter(0)\n"
        " b = s32[] parameter(1)\n"
        " ten = s32[] constant(10)\n"
        " c = multiply(a, ten)\n"
        " ROOT d = add(c, b)\n"
        "}\n"
        "ENTRY main {\n"
        "x = s32[3] constant({1, 2, 3})\n"
        "nine = s32[] constant(9)\n"
        "a = reduce-window(x, nine), window={size=3 pad=2_0}, to_apply=digits\n"
        "b = reduce-window(x, nine), window={size=3 pad=0_2}, to_apply=digits\n"
        "ROOT t = tuple(a, b)\n"
        "}",
        "(s32[3] {91, 912, 9123}, s32[3] {9123, 923, 93})", 0);
}

Test(array, any_comparator_gives_a_permutation) {
  GIVES(REDUCER("sum", "s32", "add") "less {\n"
                                     " a = s32[] parameter(0)\n"
                                     " b = s32[] parameter(1)\n"
                                     " ROOT c = compare(a, b), direction=LT\n"
                                     "}\n"
                                     "erratic {\n"
                                     " a = s32[] parameter(0)\n"
                                     " b = s32[] parameter(1)\n"
                                     " x = xor(a, b)\n"
                                     " n = popcnt(x)\n"
                                     " one = s32[] constant(1)\n"
                                     " odd = and(n, one)\n"
                                     " ROOT c = pred[] convert(odd)\n"
                                     "}\n"
                                     "ENTRY main {\n"
                                     "x = s32[101] iota(), iota_dimension=0\n"
                                     "mixed = sort(x), dimensions={0}, to_apply=erratic\n"
                                     "back = sort(mixed), dimensions={0}, to_apply=less\n"
                                     "differ = xor(back, x)\n"
                                     "zero = s32[] constant(0)\n"
                                     "ROOT r = reduce(differ, zero), dimensions={0}, to_apply=sum\n"
                                     "}",
        "s32[] 0", 0);
}

Test(array, topk_uses_the_total_order) {
  GIVES("x = f32[2,5] constant({{1, nan, -0.0, 0, -inf}, {5, 4, 4, 2, 2}})\n"
        "ROOT r = topk(x), k=3, largest=false",
        "(f32[2,3] {{-inf, 0, 0}, {2, 2, 4}}, s32[2,3] {{4, 2, 3}, {3, 4, 1}})", 0);
}

Test(array, empty_arrays_cost_nothing) {
  GIVES("x = s32[1000000000000,0] iota(), iota_dimension=0\n"
        "y = transpose(x), dimensions={1,0}\n"
        "ROOT z = dot(y, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
        "s32[0,0] {}", 0);
}
