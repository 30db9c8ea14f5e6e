/* Chains that end in an argmax, a concatenation or a pad, or that begin with a gather. */
#include "tests/fast/agreement.h"
#include "tests/fast/measured.h"

#include <string.h>

static const char *argmax_of(const char *type, const char *dims, const char *bounds,
                             const char *direction) {
  return FORMAT(
      "best { a = %s[] parameter(0)  i = s32[] parameter(1)  b = %s[] parameter(2)"
      "  j = s32[] parameter(3)  g = compare(a, b), direction=%s  n = compare(a, a), direction=NE"
      "  keep = or(g, n)  v = select(keep, a, b)  e = compare(a, b), direction=EQ"
      "  l = compare(i, j), direction=LT  tie = and(e, l)  either = or(keep, tie)"
      "  k = select(either, i, j)  ROOT t = tuple(v, k) }"
      "ENTRY main { x = %s[%s] parameter(0)  y = multiply(x, x)"
      "  at = s32[%s] iota(), iota_dimension=1  start = %s[] constant(%sinf)"
      "  zero = s32[] constant(0)"
      "  ROOT r = reduce(y, at, start, zero), dimensions={1}, to_apply=best }",
      type, type, direction, type, dims, bounds, type, strcmp(direction, "GT") ? "" : "-");
}

TRAPPED_TEST(fusion, an_argmax_takes_rows_as_they_are_computed) {
  const char *const shapes[][2] = {{"2000,3", "2000,3"},
                                   {"<=300,17", "300,17"},
                                   {"<=40,<=300", "40,300"},
                                   {"3,<=2500", "3,2500"}};
  for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
    const char *source =
        argmax_of(i % 2 ? "f32" : "f64", shapes[i / 4][0], shapes[i / 4][1], i & 2 ? "GT" : "LT");
    cr_expect_null(strstr(expect_agreement(seed, source, 6), "argmax"), "%s", source);
  }
}

Test(fusion, parts_of_a_concatenation_are_written_in_place) {
  measured run = measure("ENTRY main { x = f32[300,200] parameter(0)  a = abs(x)  b = negate(x)"
                         "  ROOT y = concatenate(a, x, b), dimensions={1} }",
                         NO_ARGS);
  EXPECT_STEPS(run, "concatenate(y)x1 elementwise(a)x1 elementwise(b)x1 ");
  cr_expect_lt(run.peak_bytes, 300 * 600 * 4 + 50000);
}

TRAPPED_TEST(fusion, concatenations_and_pads_agree_at_any_sizes) {
  const char *const shapes[] = {"2100,1,1", "<=9,<=20,<=70", "<=70,40,3", "2,<=30,<=200"};
  const char *const paddings[] = {"0_0x0_0x1_2", "1_2x3_0x0_4", "0_1_1x1_0x0_0_2", "1_-1x0_0x2_0"};
  for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++)
    expect_agreement(seed,
                     FORMAT(SUM_AND_MAX
                            "ENTRY main { x = f32[%s] parameter(0)  k = f32[] parameter(1)"
                            "  a = multiply(x, x)  b = add(a, x)  c = subtract(a, x)  d = negate(x)"
                            "  y = concatenate(b, x, c, d, d), dimensions={%d}"
                            "  e = maximum(a, x)  z = pad(e, k), padding=%s"
                            "  m = reduce(x, k), dimensions={2}, to_apply=max  n = abs(m)"
                            "  w = concatenate(n, m), dimensions={%d}  ROOT t = tuple(y, z, w) }",
                            shapes[i / 4], (int)i % 3, paddings[i % 4], (int)i % 2),
                     5);
}

Test(fusion, a_roll_is_never_held) {
  measured run =
      measure("ENTRY main { x = f32[300,200] parameter(0)"
              "  a = slice(x), slice={[0:300], [1:200]}  b = slice(x), slice={[0:300], [0:1]}"
              "  r = concatenate(a, b), dimensions={1}  ROOT y = subtract(r, x) }",
              NO_ARGS);
  EXPECT_STEPS(run, "elementwise(r,y)x1 ");
}

TRAPPED_TEST(fusion, chains_read_concatenations_and_pads_from_their_parts) {
  const char *const shapes[] = {"2100,1,1", "<=9,<=20,<=70", "<=70,40,3", "2,<=3,<=2000"};
  const char *const paddings[] = {"0_0x0_0x1_2", "1_2x3_0x0_4", "5_0x0_0x0_0"};
  for (size_t i = 0; i < 6 * COUNT_OF(shapes); i++) {
    const char *kinds = expect_agreement(
        seed,
        FORMAT(SUM_AND_MAX
               "ENTRY main { x = f32[%s] parameter(0)  k = f32[] parameter(1)"
               "  r = reverse(x), dimensions={%d}  y = concatenate(r, x, x), dimensions={%d}"
               "  a = multiply(y, y)  z = pad(r, k), padding=%s"
               "  m = reduce(z, k), dimensions={%d}, to_apply=max  ROOT t = tuple(a, m, %s) }",
               shapes[i / 6], (int)(i / 2 % 3), (int)(i % 3), paddings[i % 3], (int)(i / 2 % 3),
               i % 2 ? "y" : "k"),
        4);
    if (i >= 6) cr_expect_null(strstr(kinds, "concatenate"), "%zu: %s", i, kinds);
  }
}

/* Windows, broadcasts and iotas, whose lines lie apart, through each kind of instruction. */
TRAPPED_TEST(fusion, a_tile_holds_several_lines) {
  const int sizes[][3] = {{3, 7, 64}, {2, 19, 100}, {4, 5, 130}, {1, 9, 300}, {2, 2, 1500}};
  for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
    int a = sizes[i / 3][0], b = sizes[i / 3][1], c = sizes[i / 3][2];
    const char *dims = FORMAT("%d,%d,%d", a, b, c);
    expect_agreement(
        seed,
        FORMAT(SUM_AND_MAX
               "ENTRY main { x = f32[%d,%d,%d] parameter(0)  p = f32[%d] parameter(1)"
               "  q = f32[%d] parameter(2)  all = s32[%d,%d,%d] parameter(3)"
               "  w = slice(x), slice={[0:%d], [1:%d], [2:%d]}"
               "  at = slice(all), slice={[0:%d], [0:%d], [1:%d]}"
               "  ps = f32[%s] broadcast(p), dimensions={%d}  qs = f32[%s] broadcast(q), "
               "dimensions={2}"
               "  n = f32[%s] iota(), iota_dimension=%d  zero = f32[] constant(0)"
               "  g = f32[%s] gather(q, at), offset_dims={}, collapsed_slice_dims={0},"
               "    start_index_map={0}, index_vector_dim=3, slice_sizes={1}"
               "  d = add(w, ps)  e = maximum(d, qs)  f = subtract(e, n)  h = add(f, g)"
               "  top = reduce(w, zero), dimensions={2}, to_apply=max"
               "  tops = f32[%s] broadcast(top), dimensions={0,1}  y = subtract(h, tops)"
               "  u = reduce(w, zero), dimensions={%d}, to_apply=sum  v = add(w, qs)"
               "  ROOT t = tuple(y, u, v) }",
               a, b + 1, c + 2, i % 2 ? a : b, c, a, b, c + 1, a, b + 1, c + 2, a, b, c + 1, dims,
               !(i % 2), dims, dims, (int)i % 3, dims, dims, (int)i % 3),
        2);
  }
}

TRAPPED_TEST(fusion, a_scatter_drops_an_update_if_any_index_is_outside) {
  const char *const types[] = {"s32", "s64", "u8", "u32"}, *const codes[] = {"sum", "max"};
  for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
    expect_agreement(
        seed,
        FORMAT(
            SUM_AND_MAX
            "ENTRY main { x = f32[2,3,4] parameter(0)  at = %s[<=2100,3] parameter(1)"
            "  n = get-dimension-size(at), dimensions={0}  all = f32[2100,4] parameter(2)"
            "  rows = set-dimension-size(all, n), dimensions={0}  two = slice(at), "
            "slice={[0:2100], [1:3]}"
            "  a = scatter(x, two, rows), update_window_dims={1}, inserted_window_dims={0,1},"
            "    scatter_dims_to_operand_dims={1,0}, index_vector_dim=1, to_apply=%s"
            "  long = f32[2100] parameter(3)  points = set-dimension-size(long, n), dimensions={0}"
            "  b = scatter(x, at, points), update_window_dims={}, inserted_window_dims={0,1,2},"
            "    scatter_dims_to_operand_dims={2,0,1}, index_vector_dim=1, to_apply=%s"
            "  ROOT t = tuple(a, b) }",
            types[i / 2], codes[i % 2], codes[i % 2]),
        4);
  }
}

TRAPPED_TEST(fusion, complex_numbers_are_selected_and_summed_in_chains) {
  for (int i = 0; i < 6; i++) {
    const char *part = i % 2 ? "f32" : "f64", *type = i % 2 ? "c64" : "c128";
    const char *source = FORMAT(
        "sum { a = %s[] parameter(0)  b = %s[] parameter(1)  ROOT c = add(a, b) }"
        "ENTRY main { p = s8[<=90,70] parameter(0)  x = %s[<=90,70] convert(p)  y = negate(x)"
        "  z = complex(x, y)  re = real(z)  im = imag(z)  w = complex(im, re)"
        "  less = compare(x, y), direction=LT  s = select(less, z, w)  k = %s[] constant((1, -2))"
        "  ROOT r = reduce(s, k), dimensions={%s}, to_apply=sum }",
        type, type, part, type, ARGS("0", "1", "0,1")[i / 2]);
    cr_expect_null(strstr(expect_agreement(seed, source, 4), "reference"));
  }
}

/* Sums over the pairs of two sets of points, along each axis in turn. */
static const char *pairwise(int components, bool is_dynamic, int axis) {
  const char *sets = is_dynamic ? "<=37,<=150" : "37,150", *pairs = FORMAT("37,150,%d", components);
  return FORMAT(
      SUM_AND_MAX
      "ENTRY main { m = f32[%s] parameter(0)  x = f32[37,%d] parameter(1)  y = f32[150,%d] "
      "parameter(2)"
      "  xs = f32[%s] broadcast(x), dimensions={0,2}  ys = f32[%s] broadcast(y), dimensions={1,2}"
      "  d = subtract(xs, ys)  one = f32[] constant(1)  size = abs(d)"
      "  r = reduce(size, one), dimensions={2}, to_apply=sum  rs = f32[%s] broadcast(r), "
      "dimensions={0,1}"
      "  ms = f32[%s,%d] broadcast(m), dimensions={0,1}  f = multiply(d, rs)  g = add(f, ms)"
      "  s = reduce(%s, one), dimensions={%d}, to_apply=sum  a = complex(s, s)"
      "  b = reduce(size, one), dimensions={%d,2}, to_apply=max  ROOT t = tuple(a, b) }",
      sets, components, components, pairs, pairs, pairs, sets, components, is_dynamic ? "g" : "f",
      axis, axis);
}

TRAPPED_TEST(fusion, components_of_pairs_of_points_are_computed_apart) {
  for (int i = 0; i < 16; i++) expect_agreement(seed, pairwise(2 + i / 4, i & 2, i & 1), 3);
  for (int axis = 0; axis < 2; axis++) {
    const char *source = pairwise(3, false, axis);
    char *alone = FORMAT("%.*s tuple(a) }", (int)(strstr(source, "tuple(a, b)") - source), source);
    measured run = measure(alone, NO_ARGS);
    const char *rows = strstr(run.steps, "rows(");
    cr_expect(rows && !strstr(rows + 1, "rows(") && strstr(rows, "concatenate(s)"), "%s",
              run.steps);
  }
}

Test(fusion, a_regression_is_not_taken_for_attention) {
  measured run =
      measure("ENTRY main { x = f32[200,10] parameter(0)  w = f32[10] parameter(1)"
              "  s = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
              "  e = exponential(s)"
              "  ROOT g = dot(e, x), lhs_contracting_dims={0}, rhs_contracting_dims={0} }",
              NO_ARGS);
  cr_expect_null(strstr(run.steps, "attention"), "%s", run.steps);
}

TRAPPED_TEST(fusion, gathers_take_indices_of_any_type) {
  const char *const types[] = {"s8", "u8", "s16", "u16", "u32", "u64", "s4"};
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    const char *kinds = expect_agreement(
        seed,
        FORMAT("ENTRY main { table = f32[3,5] parameter(0)  at = %s[90,2] parameter(1)"
               "  rows = f32[90,2,5] gather(table, at), offset_dims={2}, collapsed_slice_dims={0},"
               "    start_index_map={0}, index_vector_dim=2, slice_sizes={1,5}"
               "  points = f32[90] gather(table, at), offset_dims={}, collapsed_slice_dims={0,1},"
               "    start_index_map={0,1}, index_vector_dim=1, slice_sizes={1,1}"
               "  ROOT t = tuple(rows, points) }",
               types[i]),
        3);
    cr_expect_null(strstr(kinds, "gather"), "%s: %s", types[i], kinds);
  }
}
