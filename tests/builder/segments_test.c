/* The toolkit's orders, segments and repeats. */
#include "tests/builder/fixture.h"

BUILDER_SUITE(segments);

Test(segments, argsort_is_stable_and_puts_every_nan_last) {
  hlo_op *x = parameter("f32[<=8]");
  const char *const *mixed = ARGS("f32[7] {nan, 0, -nan, -0.0, inf, -1, 0}");
  HAS_SHAPE(hlo_argsort(b, x, 0, false), "s32[<=8]");
  GIVES(hlo_argsort(b, x, 0, false), mixed, "s32[7] {5, 1, 3, 6, 4, 0, 2}");
  GIVES(hlo_argsort(b, x, 0, true), mixed, "s32[7] {0, 2, 4, 1, 3, 6, 5}");
  GIVES(hlo_argsort(b, hlo_convert_element_type(b, x, HLO_F8E4M3FNUZ), 0, false),
        ARGS("f32[3] {nan, 2, -1}"), "s32[3] {2, 1, 0}");
  GIVES(hlo_argsort(b, x, 0, false), ARGS("f32[0] {}"), "s32[0] {}");
  REFUSED(hlo_argsort(b, x, 1, false), "dimension 1");
  REFUSED(hlo_argsort(b, hlo_complex(b, x, x), 0, false), "no order");
  restart();
  GIVES(hlo_argsort(b, parameter("u8[<=4,<=4]"), 0, false),
        ARGS("u8[3,2] {{200, 1}, {3, 1}, {4, 0}}"), "s32[3,2] {{1, 2}, {2, 0}, {0, 1}}");
}

Test(segments, searchsorted_counts_on_either_side) {
  hlo_op *sorted = parameter("f32[<=9]"), *values = parameter("f32[<=3,3]");
  hlo_op *left = hlo_searchsorted(b, sorted, values, false);
  const char *sought = "f32[2,3] {{-5, 0, 2}, {3, inf, -nan}}";
  const char *const *full = ARGS("f32[8] {-1, -0.0, 2, 2, 2, 7, nan, nan}", sought);
  HAS_SHAPE(left, "s32[<=3,3]");
  GIVES(left, full, "s32[2,3] {{0, 1, 2}, {5, 6, 6}}");
  GIVES(hlo_searchsorted(b, sorted, values, true), full, "s32[2,3] {{0, 2, 5}, {5, 6, 8}}");
  GIVES(left, ARGS("f32[1] {2}", sought), "s32[2,3] {{0, 0, 0}, {1, 1, 1}}");
  GIVES(left, ARGS("f32[0] {}", sought), "s32[2,3] {{0, 0, 0}, {0, 0, 0}}");
  REFUSED(hlo_searchsorted(b, values, sorted, false), "rank 1");
  REFUSED(hlo_searchsorted(b, sorted, s32(b, 1), false), "cannot be searched for s32[]");
}

Test(segments, a_search_can_be_a_size) {
  hlo_op *place = hlo_searchsorted(b, constant("s32[3] {10, 20, 30}"), parameter("s32[]"), false);
  hlo_op *before = hlo_range(b, s32(b, 0), place, NULL);
  HAS_SHAPE(before, "s32[<=3]");
  GIVES(before, ARGS("s32[] 25"), "s32[2] {0, 1}");
}

Test(segments, reductions_drop_stray_ids_and_fill_empty_segments) {
  hlo_op *x = parameter("f32[<=6,<=3]"), *ids = parameter("s8[<=9]");
  hlo_op *count = parameter_between(0, 5), *sums = hlo_segment_reduce(b, x, ids, count, "add");
  const char *rows = "f32[5,2] {{1, 2}, {3, 4}, {5, -6}, {7, 8}, {9, 10}}";
  const char *named = "s8[5] {2, 0, 2, -1, 3}";
  HAS_SHAPE(sums, "f32[<=5,<=3]");
  GIVES(sums, ARGS(rows, named, "s32[] 3"), "f32[3,2] {{3, 4}, {0, 0}, {6, -4}}");
  GIVES(hlo_segment_reduce(b, x, ids, count, "maximum"), ARGS(rows, named, "s32[] 3"),
        "f32[3,2] {{3, 4}, {-inf, -inf}, {5, 2}}");
  GIVES(sums, ARGS(rows, named, "s32[] 0"), "f32[0,2] {}");
  GIVES(hlo_segment_reduce(b, x, ids, s32(b, 0), "add"), ARGS(rows, named, "s32[] 0"),
        "f32[0,2] {}");
  GIVES(sums, ARGS("f32[0,1] {}", "s8[0] {}", "s32[] 2"), "f32[2,1] {{0}, {0}}");
  RUN_FAILS(sums, ARGS(rows, "s8[1] {0}", "s32[] 3"), "must be equal");
  REFUSED(hlo_segment_reduce(b, x, x, count, "add"), "an integer id for each slice");
  REFUSED(hlo_segment_reduce(b, x, ids, count, "subtract"), "no identity");
  REFUSED(hlo_segment_reduce(b, x, ids, parameter("s32[]"), "add"), "no bound");
}

Test(segments, repeat_by_a_count_for_each) {
  hlo_op *x = parameter("s32[2,<=5]"), *counts = parameter("s32[<=5]");
  hlo_op *repeated = hlo_repeat(b, x, counts, 1, 6);
  const char *rows = "s32[2,5] {{1, 2, 3, 4, 5}, {6, 7, 8, 9, 0}}";
  HAS_SHAPE(repeated, "s32[2,<=6]");
  GIVES(repeated, ARGS(rows, "s32[5] {0, 2, 0, 1, 0}"), "s32[2,3] {{2, 2, 4}, {7, 7, 9}}");
  GIVES(repeated, ARGS("s32[2,2] {{1, 2}, {3, 4}}", "s32[1] {2}"),
        "s32[2,4] {{1, 1, 2, 2}, {3, 3, 4, 4}}");
  GIVES(repeated, ARGS(rows, "s32[1] {0}"), "s32[2,0] {{}, {}}");
  RUN_FAILS(repeated, ARGS(rows, "s32[5] {0, 2, 0, -1, 0}"), "a count is -1");
  RUN_FAILS(repeated, ARGS(rows, "s32[5] {0, 2, 0, 5, 0}"), "size 7, above its bound 6");
  RUN_FAILS(repeated, ARGS(rows, "s32[2] {1, 1}"), "has size 2");
  HAS_SHAPE(hlo_repeat(b, x, hlo_min(b, counts, s32(b, 3)), 1, 0), "s32[2,<=15]");
  HAS_SHAPE(hlo_repeat(b, x, constant("s32[2] {3, 1}"), 0, 0), "s32[4,<=5]");
  REFUSED(hlo_repeat(b, x, counts, 1, 0), "no bound");
  REFUSED(hlo_repeat(b, x, x, 1, 6), "rank 0 or 1");
  REFUSED(hlo_repeat(b, x, counts, 1, -1), "cannot be a bound");
}

Test(segments, repeat_by_one_count) {
  hlo_op *x = parameter("s32[<=3]"), *repeated = hlo_repeat(b, x, parameter_between(-1, 4), 0, 0);
  HAS_SHAPE(repeated, "s32[<=12]");
  GIVES(repeated, ARGS("s32[2] {7, 8}", "s32[] 3"), "s32[6] {7, 7, 7, 8, 8, 8}");
  GIVES(repeated, ARGS("s32[2] {7, 8}", "s32[] 0"), "s32[0] {}");
  RUN_FAILS(repeated, ARGS("s32[0] {}", "s32[] -1"), "a count is -1");
}
