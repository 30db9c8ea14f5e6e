/* What the planner makes of typical programs, as the profile and the peak memory show it. */
#include "interp/fast/fast.h"
#include "tests/fast/measured.h"
#include "tests/support/kernel_coverage.h"

#include <stdio.h>
#include <string.h>

Test(planning, removes_constant_common_and_dead_code) {
  measured run = measure("ENTRY main {"
                         "  x = f32[500] parameter(0)"
                         "  two = f32[] constant(2)  four = multiply(two, two)"
                         "  fours = f32[500] broadcast(four), dimensions={}"
                         "  a = divide(x, fours)  b = divide(x, fours)  dead = sine(x)"
                         "  ROOT c = maximum(a, b) }",
                         NO_ARGS);
  EXPECT_STEPS(run, "elementwise(a,c)x1 ");
}

Test(planning, a_softmax_is_one_pass) {
  measured run = measure(SUM_AND_MAX "ENTRY main {"
                                     "  x = f32[300,700] parameter(0)"
                                     "  zero = f32[] constant(0)  low = f32[] constant(-inf)"
                                     "  top = reduce(x, low), dimensions={1}, to_apply=max"
                                     "  tops = f32[300,700] broadcast(top), dimensions={0}"
                                     "  shifted = subtract(x, tops)  e = exponential(shifted)"
                                     "  total = reduce(e, zero), dimensions={1}, to_apply=sum"
                                     "  totals = f32[300,700] broadcast(total), dimensions={0}"
                                     "  ROOT y = divide(e, totals) }",
                         NO_ARGS);
  EXPECT_STEPS(run, "rows(top,shifted,e,total,y)x1 ");
  cr_expect_lt(run.peak_bytes, 300 * 700 * 4 + 50000);
}

Test(planning, a_bias_and_an_activation_follow_the_product_in_place) {
  measured run = measure("ENTRY main {"
                         "  x = f32[200,8] parameter(0)  w = f32[8,1200] parameter(1)"
                         "  b = f32[1200] parameter(2)"
                         "  p = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
                         "  bs = f32[200,1200] broadcast(b), dimensions={1}"
                         "  s = add(p, bs)  ROOT y = tanh(s) }",
                         NO_ARGS);
  EXPECT_STEPS(run, "dot(p,s,y)x1 ");
  cr_expect_lt(run.peak_bytes, 200 * 1200 * 4 * 3 / 2);
}

Test(planning, looked_up_rows_are_never_held) {
  measured run =
      measure(SUM_AND_MAX "ENTRY main {"
                          "  table = f32[8,50] parameter(0)  at = s64[100,40] parameter(1)"
                          "  rows = f32[100,40,50] gather(table, at), offset_dims={2},"
                          "    collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=2,"
                          "    slice_sizes={1,50}"
                          "  zero = f32[] constant(0)"
                          "  ROOT y = reduce(rows, zero), dimensions={1}, to_apply=sum }",
              NO_ARGS);
  EXPECT_STEPS(run, "reduce(rows,y)x1 ");
}

Test(planning, stacked_indices_are_never_held) {
  measured run =
      measure("ENTRY main {"
              "  table = f32[3,5] parameter(0)"
              "  i = s32[900,1] parameter(1)  j = s32[900,1] parameter(2)"
              "  at = concatenate(i, j), dimensions={1}"
              "  ROOT y = f32[900] gather(table, at), offset_dims={},"
              "    collapsed_slice_dims={0,1}, start_index_map={1,0}, index_vector_dim=1,"
              "    slice_sizes={1,1} }",
              NO_ARGS);
  EXPECT_STEPS(run, "elementwise(y)x1 ");
}

Test(planning, each_of_several_indices_is_clamped_to_its_own_axis) {
  measure_alone("ENTRY main {"
                "  table = s32[2,3] constant({{1, 2, 3}, {4, 5, 6}})"
                "  at = s64[4,2] constant({{0, 3}, {1, -1}, {9223372036854775807, 1}, {-5, 1}})"
                "  ROOT y = s32[4] gather(table, at), offset_dims={}, collapsed_slice_dims={0,1},"
                "    start_index_map={0,1}, index_vector_dim=1, slice_sizes={1,1} }",
                NO_ARGS, "s32[4] {3, 4, 5, 2}");
  const char *const counts[] = {"s32[] 0", "s32[] 1", "s32[] 23", "s32[] 40"};
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    measure("ENTRY main { n = s32[] parameter(0)"
            "  table = f32[2,4,3,1,6] parameter(1)  all = s32[40,7,3] parameter(2)"
            "  at = set-dimension-size(all, n), dimensions={0}"
            "  ROOT y = gather(table, at), offset_dims={0,2}, collapsed_slice_dims={0,1,2},"
            "    start_index_map={2,0,1}, index_vector_dim=2, slice_sizes={1,1,1,1,6} }",
            ARGS(counts[i]));
}

Test(planning, sums_of_looked_up_rows_may_outgrow_a_tile) {
  measure(SUM_AND_MAX "ENTRY main {"
                      "  table = f32[8,64] parameter(0)  at = s32[50,21] parameter(1)"
                      "  rows = f32[50,21,64] gather(table, at), offset_dims={2},"
                      "    collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=2,"
                      "    slice_sizes={1,64}"
                      "  zero = f32[] constant(0)"
                      "  ROOT y = reduce(rows, zero), dimensions={1}, to_apply=sum }",
          NO_ARGS);
}

Test(planning, transposes_do_not_split_a_chain) {
  measured run = measure(SUM_AND_MAX "ENTRY main {"
                                     "  x = f32[300,400] parameter(0)  a = sine(x)"
                                     "  t = transpose(a), dimensions={1,0}  b = abs(t)"
                                     "  zero = f32[] constant(0)"
                                     "  ROOT y = reduce(b, zero), dimensions={0}, to_apply=sum }",
                         NO_ARGS);
  EXPECT_STEPS(run, "rows(a,b,y)x1 ");
}

Test(planning, unsigned_division_by_constants_is_exact) {
  measure(
      "ENTRY main { x = u32[200] parameter(0)  eight = u32[] constant(8)  six = u32[] constant(6)"
      "  a = u32[200] broadcast(eight), dimensions={}  b = u32[200] broadcast(six), dimensions={}"
      "  p = divide(x, a)  q = remainder(x, a)  r = divide(x, b)  s = remainder(x, b)"
      "  ROOT t = tuple(p, q, r, s) }",
      NO_ARGS);
}

Test(planning, steps_of_hashes_agree_at_any_distances) {
  const char *const types[] = {"u32", "s32", "u64", "u16"};
  const int distances[][2] = {{13, 19}, {13, 51}, {13, 3},  {0, 32},
                              {32, 0},  {1, 31},  {40, 24}, {33, 64}};
  for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(distances); i++) {
    const char *t = types[i % COUNT_OF(types)];
    const int *by = distances[i / COUNT_OF(types)];
    char text[1024];
    snprintf(text, sizeof text,
             "ENTRY main { x = %s[203] parameter(0)  y = %s[203] parameter(1)"
             "  l = %s[] constant(%d)  ls = %s[203] broadcast(l), dimensions={}"
             "  r = %s[] constant(%d)  rs = %s[203] broadcast(r), dimensions={}"
             "  k = %s[] constant(31421)  ks = %s[203] broadcast(k), dimensions={}"
             "  a = multiply(x, ks)  b = add(a, y)  c = multiply(ks, b)  d = add(c, ls)"
             "  e = multiply(d, d)  up = shift-left(e, ls)  down = shift-right-logical(e, rs)"
             "  turned = or(down, up)  f = xor(b, turned)  g = shift-right-logical(f, ls)"
             "  h = xor(g, f)  m = add(h, ks)  n = add(m, rs)  o = add(n, ks)  p = add(f, o)"
             "  q = shift-right-logical(p, rs)  s = or(q, ks)  u = shift-left(n, ls)"
             "  v = xor(u, x)  ROOT z = tuple(p, s, v) }",
             t, t, t, by[0], t, t, by[1], t, t, t);
    measure(text, NO_ARGS);
  }
}

Test(planning, a_pattern_that_changes_with_the_batch_is_reloaded) {
  measure("ENTRY main { x = f32[5,301,8,3] parameter(0)  y = f32[5,8] parameter(1)"
          "  ys = f32[5,301,8,3] broadcast(y), dimensions={0,2}  ROOT z = subtract(x, ys) }",
          NO_ARGS);
}

Test(planning, a_bitcast_is_a_view) {
  measured run = measure("ENTRY main {"
                         "  x = s32[20,30]{0,1} parameter(0)  b = u32[5,4,30]{1,2,0} bitcast(x)"
                         "  ROOT y = u32[5,4,30] not(b) }",
                         NO_ARGS);
  cr_expect_null(strstr(run.steps, "reference"), "%s", run.steps);
}

Test(planning, bitcasts_that_differ_only_in_layouts_stay_apart) {
  measure_alone("ENTRY main { x = s32[2] parameter(0)"
                "  a = s16[2,2]{1,0} bitcast(x)  b = s16[2,2]{0,1} bitcast(x)"
                "  ROOT t = tuple(a, b) }",
                ARGS("s32[2] {131073, 262147}"),
                "(s16[2,2] {{1, 2}, {3, 4}}, s16[2,2] {{1, 3}, {2, 4}})");
}

Test(planning, a_loop_may_start_from_what_its_body_also_computes) {
  const char *const starts[] = {"s32[] 0", "s32[] 2"};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    measure("test { s = (s32[], s32[100]) parameter(0)  i = get-tuple-element(s), index=0"
            "  n = s32[] constant(2)  ROOT go = compare(i, n), direction=LT }"
            "body { s = (s32[], s32[100]) parameter(0)  i = get-tuple-element(s), index=0"
            "  x = get-tuple-element(s), index=1  one = s32[] constant(1)  j = add(i, one)"
            "  k = s32[100] iota(), iota_dimension=0  p = pad(k, one), padding=1_-1"
            "  y = add(x, p)  ROOT t = tuple(j, y) }"
            "ENTRY main { i = s32[] parameter(0)  x = s32[100] iota(), iota_dimension=0"
            "  s = tuple(i, x)  ROOT w = while(s), condition=test, body=body }",
            ARGS(starts[i]));
}

Test(planning, a_slice_past_a_size_known_to_be_one_finds_zero) {
  measure_alone("ENTRY main { x = s32[3] parameter(0)  one = s32[] constant(1)"
                "  y = set-dimension-size(x, one), dimensions={0}"
                "  first = slice(y), slice={[0:1]}  past = slice(y), slice={[2:3]}"
                "  ROOT t = tuple(first, past) }",
                ARGS("s32[3] {7, 8, 9}"), "(s32[1] {7}, s32[1] {0})");
}

Test(planning, a_kernel_that_could_be_too_short_fails_only_when_it_is) {
  hlo_module *module =
      module_of("ENTRY main { x = f32[1,1,4] parameter(0)  k = f32[1,1,<=3] parameter(1)"
                "  ROOT y = convolution(x, k), window={size=3}, dim_labels=bf0_oi0->bf0 }");
  const char *x = "f32[1,1,4] {{{1, 2, 3, 4}}}";
  EXPECT_RUN(module, ARGS(x, "f32[1,1,3] {{{1, 1, 1}}}"), "f32[1,1,2] {{{6, 9}}}", 0);
  EXPECT_RUN_FAILS(module, ARGS(x, "f32[1,1,2] {{{1, 1}}}"), "size 3 of dimension 2 is above");
  hlo_module_release(module);
}

Test(planning, a_short_loop_of_rotations_is_one_chain) {
  measured run = measure(
      "test { s = (s32[], u32[2000]) parameter(0)  i = get-tuple-element(s), index=0"
      "  n = s32[] constant(2)  ROOT go = compare(i, n), direction=LT }"
      "body { s = (s32[], u32[2000]) parameter(0)  i = get-tuple-element(s), index=0"
      "  x = get-tuple-element(s), index=1  one = s32[] constant(1)  j = add(i, one)"
      "  a = u32[] constant(13)  b = u32[] constant(19)"
      "  as = u32[2000] broadcast(a), dimensions={}  bs = u32[2000] broadcast(b), dimensions={}"
      "  l = shift-left(x, as)  r = shift-right-logical(x, bs)  y = or(l, r)"
      "  ROOT t = tuple(j, y) }"
      "ENTRY main { x = u32[2000] parameter(0)  zero = s32[] constant(0)  s = tuple(zero, x)"
      "  ROOT w = while(s), condition=test, body=body }",
      NO_ARGS);
  EXPECT_STEPS(run, "elementwise(l,r,y,l,r,y)x1 ");
}

#define STATE "(s32[], s32[], f32[16,200], f32[200,200])"
static const char *const recurrence =
    "test { s = " STATE " parameter(0)  i = get-tuple-element(s), index=0"
    "  n = get-tuple-element(s), index=1  ROOT go = compare(i, n), direction=LT }"
    "body { s = " STATE " parameter(0)  i = get-tuple-element(s), index=0"
    "  n = get-tuple-element(s), index=1  x = get-tuple-element(s), index=2"
    "  w = get-tuple-element(s), index=3  one = s32[] constant(1)  j = add(i, one)"
    "  small = f32[] constant(0.05)  smalls = f32[200,200] broadcast(small), dimensions={}"
    "  v = multiply(w, smalls)  same = copy(w)"
    "  y = dot(x, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
    "  ROOT t = tuple(j, n, y, same) }"
    "ENTRY main { n = s32[] parameter(0)  x = f32[16,200] parameter(1)"
    "  w = f32[200,200] parameter(2)  zero = s32[] constant(0)  s = tuple(zero, n, x, w)"
    "  loop = while(s), condition=test, body=body  ROOT y = get-tuple-element(loop), index=2 }";

Test(planning, invariants_run_once_and_only_if_the_body_does) {
  measured run = measure(recurrence, ARGS("s32[] 5"));
  cr_expect(strstr(run.steps, "elementwise(v)x1 ") && strstr(run.steps, "dot(y)x5 "), "%s",
            run.steps);
  run = measure(recurrence, ARGS("s32[] 0"));
  EXPECT_STEPS(run, "small(go)x1 ");
}

Test(planning, an_invariant_check_fails_only_if_the_body_runs) {
  hlo_module *module = module_of(
      "test { s = (pred[], s32[], f32[<=4]) parameter(0)  ROOT go = get-tuple-element(s), index=0 }"
      "body { s = (pred[], s32[], f32[<=4]) parameter(0)  n = get-tuple-element(s), index=1"
      "  no = pred[] constant(false)  i = f32[4] iota(), iota_dimension=0"
      "  x = set-dimension-size(i, n), dimensions={0}  ROOT t = tuple(no, n, x) }"
      "ENTRY main { go = pred[] parameter(0)  n = s32[] parameter(1)  x = f32[<=4] parameter(2)"
      "  s = tuple(go, n, x)  w = while(s), condition=test, body=body"
      "  ROOT y = get-tuple-element(w), index=2 }");
  EXPECT_RUN(module, ARGS("pred[] false", "s32[] 9", "f32[1] {7}"), "f32[1] {7}", 0);
  EXPECT_RUN(module, ARGS("pred[] true", "s32[] 2", "f32[1] {7}"), "f32[2] {0, 1}", 0);
  EXPECT_RUN_FAILS(module, ARGS("pred[] true", "s32[] 9", "f32[1] {7}"), "above its bound 4");
  hlo_module_release(module);
}

Test(planning, an_invariant_op_waits_for_sizes_that_the_loops_test_also_needs) {
  hlo_module *module = module_of(
      SUM_AND_MAX
      "test { s = (s32[], f32[<=4], f32[<=4], f32[]) parameter(0)"
      "  i = get-tuple-element(s), index=0  x = get-tuple-element(s), index=1"
      "  y = get-tuple-element(s), index=2  both = add(x, y)"
      "  n = get-dimension-size(both), dimensions={0}  ROOT go = compare(i, n), direction=LT }"
      "body { s = (s32[], f32[<=4], f32[<=4], f32[]) parameter(0)"
      "  i = get-tuple-element(s), index=0  x = get-tuple-element(s), index=1"
      "  y = get-tuple-element(s), index=2  total = get-tuple-element(s), index=3"
      "  one = s32[] constant(1)  j = add(i, one)"
      "  a = map(x, y), dimensions={0}, to_apply=sum  b = map(a, x), dimensions={0}, to_apply=sum"
      "  more = reduce(b, total), dimensions={0}, to_apply=sum  ROOT t = tuple(j, x, y, more) }"
      "ENTRY main { x = f32[<=4] parameter(0)  y = f32[<=4] parameter(1)  i = s32[] constant(0)"
      "  zero = f32[] constant(0)  s = tuple(i, x, y, zero)"
      "  w = while(s), condition=test, body=body  ROOT total = get-tuple-element(w), index=3 }");
  EXPECT_RUN(module, ARGS("f32[3] {1, 2, 3}", "f32[2] {10, 20}"), "f32[] 72", 0);
  hlo_module_release(module);
}

#define CHECKING_MAX                                                                               \
  "max { a = f32[] parameter(0)  b = f32[] parameter(1)  n = s32[] convert(b)"                     \
  "  v = f32[2] broadcast(a), dimensions={}  cut = set-dimension-size(v, n), dimensions={0}"       \
  "  ROOT c = maximum(a, b) }"                                                                     \
  "ENTRY main { x = f32[2] parameter(0)  zero = f32[] constant(0)"

Test(planning, checks_outlive_their_values) {
  const char *const texts[] = {
      CHECKING_MAX "  ROOT y = reduce(x, zero), dimensions={0}, to_apply=max }",
      CHECKING_MAX "  dead = map(x, x), dimensions={0}, to_apply=max  ROOT y = negate(x) }",
      "ENTRY main { x = f32[2] parameter(0)  n = s32[] constant(9)  ROOT y = negate(x)"
      "  dead = f32[<=2] custom-call(x, n), custom_call_target=\"SliceToDynamic\" }",
      "ENTRY main { x = f32[2] parameter(0)  row = f32[1,1,2] reshape(x)  n = s32[] constant(1)"
      "  k = set-dimension-size(row, n), dimensions={2}"
      "  dead = convolution(row, k), window={size=2}, dim_labels=bf0_oi0->bf0"
      "  ROOT y = negate(x) }"};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    hlo_module *module = module_of(texts[i]);
    EXPECT_RUN_FAILS(module, ARGS("f32[2] {1, 9}"), "above its bound");
    hlo_module_release(module);
  }
}

Test(planning, an_input_gradient_may_be_shorter_than_its_static_shape) {
  hlo_module *module =
      module_of("ENTRY main { g = f32[1,1,2] parameter(0)  k = f32[1,1,3] parameter(1)"
                "  sizes = s32[3] constant({1, 1, 3})"
                "  ROOT y = f32[1,1,4] custom-call(sizes, g, k), window={size=3 pad=2_2},"
                "    custom_call_target=\"DynamicConvolutionInputGrad\", dim_labels=bf0_oi0->bf0,"
                "    padding_type=PADDING_VALID }");
  EXPECT_RUN(module, ARGS("f32[1,1,2] {{{1, 2}}}", "f32[1,1,3] {{{100, 10, 1}}}"),
             "f32[1,1,3] {{{1, 12, 120}}}", 0);
  hlo_module_release(module);
}

Test(planning, a_swap_within_a_loops_state_is_in_place) {
  measured run = measure(
      "test { s = (s32[], f32[1000,100]) parameter(0)  i = get-tuple-element(s), index=0"
      "  n = s32[] constant(20)  ROOT go = compare(i, n), direction=LT }"
      "second { a = f32[] parameter(0)  ROOT b = f32[] parameter(1) }"
      "body { s = (s32[], f32[1000,100]) parameter(0)  i = get-tuple-element(s), index=0"
      "  x = get-tuple-element(s), index=1  one = s32[] constant(1)  j = add(i, one)"
      "  k = multiply(j, j)  far = multiply(k, j)  at = s32[1] reshape(far)"
      "  a = f32[1,100] dynamic-slice(x, i, one), dynamic_slice_sizes={1,100}"
      "  b = f32[1,100] dynamic-slice(x, far, one), dynamic_slice_sizes={1,100}"
      "  y = dynamic-update-slice(x, b, i, one)"
      "  z = scatter(y, at, a), update_window_dims={0,1}, inserted_window_dims={},"
      "    scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=second"
      "  ROOT t = tuple(j, z) }"
      "ENTRY main { x = f32[1000,100] parameter(0)  zero = s32[] constant(0)  s = tuple(zero, x)"
      "  ROOT w = while(s), condition=test, body=body }",
      NO_ARGS);
  cr_expect_lt(run.peak_bytes, 1000 * 100 * 4 + 20000);
}

Test(planning, constant_weights_are_packed_before_the_run) {
  static char text[40000];
  char *end =
      text + sprintf(text, "ENTRY main { x = f32[30,90] parameter(0)  w = f32[9000] constant({");
  for (int i = 0; i < 9000; i++) end += sprintf(end, "%s%d", i ? "," : "", i * i % 7 - 3);
  sprintf(end, "})  m = f32[100,90] reshape(w)"
               "  ROOT y = dot(x, m), lhs_contracting_dims={1}, rhs_contracting_dims={1} }");
  measured run = measure(text, NO_ARGS);
  EXPECT_STEPS(run, "dot(y)x1 ");
  cr_expect_lt(run.peak_bytes, 30 * 100 * 4 + 10000);
}

Test(planning, an_argsort_holds_no_iota) {
  measured run = measure("less { a = f32[] parameter(0)  b = f32[] parameter(1)"
                         "  c = s32[] parameter(2)  d = s32[] parameter(3)"
                         "  ROOT r = compare(a, b), direction=LT }"
                         "ENTRY main { x = f32[3,500] parameter(0)"
                         "  i = s32[3,500] iota(), iota_dimension=1"
                         "  s = sort(x, i), dimensions={1}, is_stable=true, to_apply=less"
                         "  ROOT y = get-tuple-element(s), index=1 }",
                         NO_ARGS);
  EXPECT_STEPS(run, "sort(s)x1 ");
}

Test(planning, the_top_k_custom_call_has_a_kernel) {
  measured run =
      measure("ENTRY main { x = f32[<=3,500] parameter(0)"
              "  ROOT y = (f32[<=3,4], s32[<=3,4]) custom-call(x), custom_call_target=\"TopK\" }",
              NO_ARGS);
  cr_expect_null(strstr(run.steps, "reference"), "%s", run.steps);
}

/* A billion elements would not fit the memory that these are allowed. */
Test(laziness, a_tie_cuts_arithmetic_on_iotas_and_broadcasts) {
  measured run =
      measure_alone(SUM_AND_MAX "ENTRY main { x = f32[<=1000000000] parameter(0)"
                                "  i = s32[1000000000] iota(), iota_dimension=0"
                                "  f = f32[1000000000] convert(i)  two = f32[] constant(2)"
                                "  twos = f32[1000000000] broadcast(two), dimensions={}"
                                "  even = multiply(f, twos)  odd = add(even, f)"
                                "  column = f32[1000000000,1] reshape(odd)"
                                "  flat = f32[1000000000] reshape(column)"
                                "  ROOT y = f32[<=1000000000] add(x, flat) }",
                    ARGS("f32[3] {10, 20, 30}"), "f32[3] {10, 23, 36}");
  cr_expect_lt(run.peak_bytes, 10000);
}

Test(laziness, sizes_that_are_set_cut_a_mask) {
  measured run = measure_alone("ENTRY main { n = s32[] parameter(0)"
                               "  r = s32[1000000,1000000] iota(), iota_dimension=0"
                               "  c = s32[1000000,1000000] iota(), iota_dimension=1"
                               "  mask = compare(r, c), direction=GE"
                               "  heads = pred[2,1000000,1000000] broadcast(mask), dimensions={1,2}"
                               "  a = set-dimension-size(heads, n), dimensions={1}"
                               "  ROOT b = set-dimension-size(a, n), dimensions={2} }",
                               ARGS("s32[] 2"), "pred[2,2,2] {{{1, 0}, {1, 1}}, {{1, 0}, {1, 1}}}");
  cr_expect_lt(run.peak_bytes, 10000);
}

Test(laziness, a_product_cuts_its_static_operand) {
  measured run = measure_alone(
      "ENTRY main { x = f32[<=1000000000] parameter(0)"
      "  i = f32[1000000000] iota(), iota_dimension=0  squares = multiply(i, i)"
      "  ROOT y = dot(x, squares), lhs_contracting_dims={0}, rhs_contracting_dims={0} }",
      ARGS("f32[3] {10, 20, 30}"), "f32[] 140");
  cr_expect_lt(run.peak_bytes, 10000);
}

Test(laziness, sizes_survive_a_trip_through_a_vector) {
  measured run = measure("ENTRY main { x = f32[<=100,6] parameter(0)"
                         "  n = get-dimension-size(x), dimensions={0}  wide = s64[] convert(n)"
                         "  a = s64[1] reshape(wide)  b = s64[1] constant({2})"
                         "  both = concatenate(b, a), dimensions={0}"
                         "  picked = slice(both), slice={[1:2]}  m = s64[] reshape(picked)"
                         "  two = s64[] constant(2)  three = s64[] constant(3)"
                         "  rows = multiply(m, two)"
                         "  ROOT y = f32[<=200,3] dynamic-reshape(x, rows, three) }",
                         NO_ARGS);
  EXPECT_STEPS(run, "");
}

static void check_coverage(void) {
  cr_expect(fast_has_kernel(OP_TANH, HLO_F32) && fast_has_kernel(OP_COMPARE, HLO_S32));
  cr_expect(fast_has_kernel(OP_DOT, HLO_BF16) && fast_has_kernel(OP_CONVOLUTION, HLO_F32));
  cr_expect(fast_has_kernel(OP_REDUCE, HLO_F16) && fast_has_kernel(OP_SLICE, HLO_C128));
  cr_expect(!fast_has_kernel(OP_TANH, HLO_S32) && !fast_has_kernel(OP_TANH, HLO_C64));
  cr_expect(fast_has_kernel(OP_CHOLESKY, HLO_F32) && !fast_has_kernel(OP_REDUCE, HLO_C64));
  for (opcode code = 0; code < OPCODE_COUNT; code++)
    for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++)
      if (type_is(type, KINDS_ALL) && op_table[code].flags & COLLECTIVE)
        cr_expect_not(fast_has_kernel(code, type));
      else if (type_is(type, KINDS_ALL))
        fast_has_kernel(code, type);
}

Test(planning, says_which_ops_have_kernels) {
  trap attempt;
  TRY (attempt) check_coverage();
  OK(trap_end(&attempt));
}
