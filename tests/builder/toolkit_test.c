/* The toolkit's bounds, its errors, and faults that users report against other systems. */
#include "tests/builder/fixture.h"

BUILDER_SUITE(toolkit);

static hlo_op *size_of(hlo_op *x, int64_t d) { return hlo_get_dimension_size(b, x, d); }
static hlo_op *positives(hlo_op *x) { return hlo_boolean_mask(b, x, hlo_gt(b, x, s32(b, 0)), 0); }
static hlo_op *join(hlo_op *x, hlo_op *y) { return hlo_concat_in_dim(b, OPS(x, y), 0); }

static hlo_op *python_slice(hlo_op *x, hlo_op *start, hlo_op *limit) {
  return hlo_slice_range_in_dim(b, x, start, limit, NULL, 0);
}

Test(toolkit, rebound_slices_to_the_inferred_bound) {
  hlo_op *x = constant("s32[5] {1, 2, 3, 4, 5}"), *p = parameter("s32[]");
  hlo_op *few = hlo_set_dimension_size_with_rebound(b, x, hlo_min(b, p, s32(b, 3)), 0);
  HAS_SHAPE(few, "s32[<=3]");
  GIVES(few, ARGS("s32[] 9"), "s32[3] {1, 2, 3}");
  GIVES(few, ARGS("s32[] -4"), "s32[0] {}");
  hlo_op *any = hlo_set_dimension_size_with_rebound(b, x, p, 0);
  HAS_SHAPE(any, "s32[<=5]");
  RUN_FAILS(any, ARGS("s32[] 6"), "above its bound 5");
  HAS_SHAPE(hlo_set_dimension_size_with_rebound(b, any, hlo_add(b, s32(b, 1), s32(b, 1)), 0),
            "s32[2]");
  HAS_SHAPE(hlo_set_dimension_size_with_rebound(b, any, s32(b, 5), 0), "s32[5]");
  REFUSED(hlo_set_dimension_size_with_rebound(b, x, s32(b, 6), 0), "the size 6 is above the bound");
  REFUSED(hlo_set_dimension_size_with_rebound(b, x, x, 0), "integer scalar");

  hlo_op *all = hlo_set_all_dimension_sizes(b, hlo_broadcast(b, x, DIMS(4)),
                                            VECTOR_OF(s32(b, 1), hlo_set_bound(b, p, 2)));
  HAS_SHAPE(all, "s32[1,<=2]");
  GIVES(all, ARGS("s32[] 2"), "s32[1,2] {{1, 2}}");
  RUN_FAILS(all, ARGS("s32[] 3"), "above its bound 2");
  REFUSED(hlo_set_all_dimension_sizes(b, x, VECTOR_OF(p, p)), "a vector of 1");
  REFUSED(hlo_set_bound(b, s32(b, 3), 2), "cannot bound it");
}

Test(toolkit, sizes_of_other_types) {
  hlo_op *x = constant("s32[3] {1, 2, 3}");
  RUN_FAILS(hlo_set_dimension_size_with_rebound(b, x, parameter("s64[]"), 0),
            ARGS("s64[] 4294967297"), "above its bound");
  restart();
  hlo_op *counts =
      hlo_iota_to(b, HLO_F32, VECTOR_OF(hlo_min(b, parameter("u64[]"), constant("u64[] 2"))), 0);
  GIVES(counts, ARGS("u64[] 18446744073709551615"), "f32[2] {0, 1}");
}

Test(toolkit, bounds_change_and_contents_stay) {
  hlo_op *x = parameter("s32[<=4,<=1]");
  const int64_t bounds[] = {2, 4, 9, 100000};
  for (size_t i = 0; i < COUNT_OF(bounds); i++) {
    hlo_op *y = hlo_set_dimension_bound(b, x, 0, bounds[i]);
    cr_expect_eq(y->shape->dims[0], bounds[i]);
    GIVES(y, ARGS("s32[2,1] {{1}, {2}}"), "s32[2,1] {{1}, {2}}");
    GIVES(y, ARGS("s32[1,0] {{}}"), "s32[1,0] {{}}");
  }
  RUN_FAILS(hlo_set_dimension_bound(b, x, 0, 1), ARGS("s32[2,1] {{1}, {2}}"), "above its bound 1");
  GIVES(hlo_conform(b, hlo_tuple(b, &x, 1), hlo_shape_of(b, "(s32[3,<=2])")),
        ARGS("s32[2,1] {{1}, {2}}"), "(s32[3,1] {{1}, {2}, {0}})");
  hlo_op *like = hlo_resize_like(b, constant("s32[2,2] {{1, 2}, {3, 4}}"), x);
  HAS_SHAPE(like, "s32[<=4,<=1]");
  GIVES(like, ARGS("s32[3,1] {{0}, {0}, {0}}"), "s32[3,1] {{1}, {3}, {0}}");
  GIVES(hlo_zeros_like(b, hlo_tuple(b, OPS(x, s32(b, 1)))), ARGS("s32[1,1] {{5}}"),
        "(s32[1,1] {{0}}, s32[] 0)");
  REFUSED(hlo_set_dimension_bound(b, x, 0, -1), "cannot be a bound");
}

Test(toolkit, assertions) {
  hlo_op *n = size_of(parameter("f32[<=8]"), 0);
  hlo_assert(b, hlo_le(b, n, s32(b, 8)), "never", NULL, 0);
  cr_expect(!emits(n, "shape_assertion"));
  hlo_assert(b, hlo_gt(b, n, s32(b, 1)), "only {0} of {1}", OPS(n, s32(b, 2)));
  GIVES(n, ARGS("f32[2] {0, 0}"), "s32[] 2");
  RUN_FAILS(n, ARGS("f32[1] {0}"), "only 1 of 2");
}

Test(toolkit, partial_shapes_survive_shape_arithmetic) {
  hlo_op *x = parameter("f32[4,<=10,10]"), *shape = hlo_shape_vector(b, x, HLO_S32);
  HAS_SHAPE(hlo_reshape_to(b, x, shape), "f32[4,<=10,10]");
  HAS_SHAPE(hlo_reshape_to(b, x, hlo_convert_element_type(b, shape, HLO_S64)), "f32[4,<=10,10]");
  hlo_op *head = hlo_slice_in_dim(b, shape, 0, 2, 1, 0),
         *tail = hlo_slice_in_dim(b, shape, 2, 3, 1, 0);
  HAS_SHAPE(hlo_reshape_to(b, x, join(head, tail)), "f32[4,<=10,10]");
  HAS_SHAPE(hlo_reshape_to(b, x, join(tail, head)), "f32[10,4,<=10]");
  HAS_SHAPE(hlo_reshape_to(b, x, join(head, constant("s32[2] {-1, 2}"))), "f32[4,<=10,5,2]");
  HAS_SHAPE(
      hlo_reshape_to(b, x, hlo_reshape(b, hlo_reduce_by(b, shape, "multiply", DIMS(0)), DIMS(1))),
      "f32[<=400]");
  HAS_SHAPE(hlo_reshape_to(b, x, parameter("s32[2]")), "f32[<=400,<=400]");
  REFUSED(hlo_reshape_to(b, x, constant("s32[2] {-1, -1}")), "only one size");
  REFUSED(hlo_reshape_to(b, x, x), "static vector of integers");
}

static hlo_op *iota_through(hlo_op *x, hlo_type type) {
  hlo_op *narrowed = hlo_convert_element_type(b, hlo_shape_vector(b, x, HLO_S32), type);
  return hlo_iota_to(b, HLO_S32, hlo_convert_element_type(b, narrowed, HLO_S32), 0);
}

Test(toolkit, a_narrowing_convert_concludes_nothing_false) {
  HAS_SHAPE(iota_through(hlo_broadcast(b, s32(b, 0), DIMS(300)), HLO_S8), "s32[44]");
  HAS_SHAPE(iota_through(hlo_broadcast(b, s32(b, 0), DIMS(257)), HLO_BF16), "s32[256]");
  hlo_op *x = hlo_iota_to(b, HLO_S32, VECTOR_OF(parameter_between(0, 300)), 0);
  hlo_op *sizes =
      hlo_tuple(b, OPS(size_of(iota_through(x, HLO_S8), 0), size_of(iota_through(x, HLO_BF16), 0)));
  GIVES(sizes, ARGS("s32[] 300"), "(s32[] 44, s32[] 300)");
  GIVES(sizes, ARGS("s32[] 257"), "(s32[] 1, s32[] 256)");
  GIVES(sizes, ARGS("s32[] 127"), "(s32[] 127, s32[] 127)");
  REFUSED(hlo_shape_vector(b, x, HLO_S8), "do not fit in s8");
}

Test(toolkit, bounds_are_tight) {
  hlo_op *x = parameter("f32[<=8]"), *y = parameter("f32[<=5]"), *n = size_of(x, 0),
         *m = size_of(y, 0);
  hlo_op *both = join(x, y), *zero = constant("f32[] 0"), *i = parameter_between(0, 5);
  HAS_SHAPE(hlo_iota_to(b, HLO_S32, VECTOR_OF(hlo_sub(b, hlo_add(b, n, m), n)), 0), "s32[<=5]");
  HAS_SHAPE(python_slice(both, n, NULL), "f32[<=5]");
  HAS_SHAPE(python_slice(x, s32(b, 1), s32(b, -1)), "f32[<=6]");
  HAS_SHAPE(python_slice(x, s32(b, -3), NULL), "f32[<=3]");
  HAS_SHAPE(python_slice(x, i, hlo_add(b, i, s32(b, 3))), "f32[<=3]");
  HAS_SHAPE(python_slice(hlo_broadcast(b, zero, DIMS(8)), i, hlo_add(b, i, s32(b, 3))), "f32[3]");
  HAS_SHAPE(hlo_slice_range_in_dim(b, x, NULL, NULL, s32(b, 3), 0), "f32[<=3]");
  HAS_SHAPE(hlo_pad_by(b, x, zero, NULL, VECTOR_OF(hlo_sub(b, s32(b, 10), n)), NULL), "f32[10]");
  HAS_SHAPE(hlo_pad_by(b, x, zero, VECTOR_OF(m), NULL, constant("s32[1] {1}")), "f32[<=20]");
  HAS_SHAPE(hlo_tile(b, x, VECTOR_OF(m)), "f32[<=40]");
  HAS_SHAPE(hlo_range(b, n, hlo_add(b, n, s32(b, 3)), NULL), "s32[3]");
  HAS_SHAPE(hlo_range(b, n, s32(b, 0), s32(b, -3)), "s32[<=3]");
  HAS_SHAPE(hlo_nonzero(b, hlo_broadcast(b, x, DIMS(2))), "s32[<=16,2]");
  HAS_SHAPE(hlo_nonzero(b, constant("s32[4] {0, 3, 0, 1}")), "s32[2,1]");
  HAS_SHAPE(hlo_unique(b, x), "(f32[<=8], s32[<=8])");
}

Test(toolkit, a_size_without_a_bound_asks_for_one) {
  hlo_op *p = parameter("s32[]"), *x = parameter("f32[2]");
  REFUSED(hlo_iota_to(b, HLO_S32, VECTOR_OF(p), 0), "hlo_set_bound");
  REFUSED(hlo_range(b, s32(b, 1), p, s32(b, 4)), "hlo_set_bound");
  REFUSED(hlo_range(b, s32(b, 0), parameter("s64[]"), NULL), "of one type");
  REFUSED(hlo_tile(b, x, VECTOR_OF(p)), "hlo_set_bound");
  REFUSED(hlo_pad_by(b, x, constant("f32[] 0"), VECTOR_OF(p), NULL, NULL), "hlo_set_bound");
  REFUSED(hlo_pad_by(b, x, p, NULL, NULL, NULL), "cannot be padded with s32[]");
  HAS_SHAPE(python_slice(x, p, NULL), "f32[<=2]");
  HAS_SHAPE(hlo_slice_window(b, x, VECTOR_OF(p), VECTOR_OF(p)), "f32[<=2]");
}

Test(toolkit, min_of_a_parameter_and_a_constant_keeps_its_bound) {
  hlo_op *counts = hlo_range(b, s32(b, 1), hlo_min(b, parameter("s32[]"), s32(b, 5)), NULL);
  HAS_SHAPE(counts, "s32[<=4]");
  GIVES(counts, ARGS("s32[] -2147483648"), "s32[0] {}");
  restart();
  counts = hlo_range(b, constant("s64[] 1"), hlo_min(b, parameter("s64[]"), constant("s64[] 5")),
                     constant("s64[] 2"));
  HAS_SHAPE(counts, "s64[<=2]");
  GIVES(counts, ARGS("s64[] -9223372036854775808"), "s64[0] {}");
  GIVES(counts, ARGS("s64[] 9"), "s64[2] {1, 3}");
}

Test(toolkit, an_op_without_an_inference_rule_is_only_unknown) {
  hlo_op *wave = hlo_convert_element_type(b, hlo_tan(b, parameter("f32[]")), HLO_S32);
  hlo_op *mystery = hlo_custom_call(b, "mystery", &wave, 1, hlo_op_shape(wave), NULL);
  HAS_SHAPE(hlo_set_dimension_size_with_rebound(b, constant("s32[2] {1, 2}"), mystery, 0),
            "s32[<=2]");
  HAS_SHAPE(hlo_range(b, s32(b, 0), hlo_min(b, wave, s32(b, 7)), NULL), "s32[<=7]");
}

Test(toolkit, ranges) {
  hlo_op *start = parameter_between(0, 9),
         *steps = hlo_range(b, start, s32(b, 4), parameter("s32[]"));
  GIVES(steps, ARGS("s32[] 7", "s32[] 1"), "s32[0] {}");
  GIVES(steps, ARGS("s32[] 9", "s32[] -2"), "s32[3] {9, 7, 5}");
  GIVES(steps, ARGS("s32[] 1", "s32[] 2147483647"), "s32[1] {1}");
  RUN_FAILS(steps, ARGS("s32[] 1", "s32[] 0"), "the step of a range is 0");
  restart();
  GIVES(hlo_range(b, constant("s8[] -100"), constant("s8[] 100"), constant("s8[] 90")), NO_ARGS,
        "s8[3] {-100, -10, 80}");
  GIVES(hlo_range(b, constant("u64[] 18446744073709551613"), constant("u64[] 18446744073709551615"),
                  NULL),
        NO_ARGS, "u64[2] {18446744073709551613, 18446744073709551614}");
  hlo_op *limit = hlo_convert_element_type(b, parameter_between(0, 2), HLO_F32);
  hlo_op *quarters = hlo_range(b, constant("f32[] 0.25"), limit, constant("f32[] 0.5"));
  HAS_SHAPE(quarters, "f32[<=4]");
  GIVES(quarters, ARGS("s32[] 1"), "f32[2] {0.25, 0.75}");
}

Test(toolkit, ranges_that_their_own_type_cannot_measure) {
  GIVES(hlo_range(b, constant("s64[] 0"), constant("s64[] 1000000000000000001"),
                  constant("s64[] 500000000000000000")),
        NO_ARGS, "s64[3] {0, 500000000000000000, 1000000000000000000}");
  GIVES(
      hlo_range(b, hlo_max_value(b, HLO_S64), hlo_min_value(b, HLO_S64), hlo_min_value(b, HLO_S64)),
      NO_ARGS, "s64[2] {9223372036854775807, -1}");
  GIVES(hlo_range(b, constant("u64[] 1"), hlo_max_value(b, HLO_U64),
                  constant("u64[] 9223372036854775808")),
        NO_ARGS, "u64[2] {1, 9223372036854775809}");
  HAS_SHAPE(hlo_range(b, hlo_max_value(b, HLO_S64), hlo_min_value(b, HLO_S64), NULL), "s64[0]");
  GIVES(hlo_range(b, constant("f16[] -60000"), constant("f16[] 60000"), constant("f16[] 40000")),
        NO_ARGS, "f16[3] {-60000, -20000, 20000}");
  HAS_SHAPE(hlo_range(b, constant("bf16[] 1"), constant("bf16[] 1000"), NULL), "bf16[999]");
  REFUSED(hlo_range(b, constant("s64[] 0"), parameter("s64[]"), constant("s64[] 1073741824")),
          "hlo_set_bound");
}

Test(toolkit, a_dynamic_size_of_one_repeats_at_any_bound) {
  const char *shapes[] = {"s32[<=1]", "s32[<=2]", "s32[<=3]", "s32[<=5000]"};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    restart();
    hlo_op *x = parameter(shapes[i]),
           *y = hlo_broadcast_to(b, x, VECTOR_OF(s32(b, 1), parameter_between(0, 3)), NULL);
    HAS_SHAPE(y, "s32[1,<=3]");
    GIVES(y, ARGS("s32[1] {7}", "s32[] 3"), "s32[1,3] {{7, 7, 7}}");
    GIVES(y, ARGS("s32[1] {7}", "s32[] 0"), "s32[1,0] {{}}");
    GIVES(hlo_broadcast_to(b, x, constant("s32[1] {2}"), NULL), ARGS("s32[1] {7}", "s32[] 0"),
          "s32[2] {7, 7}");
    if (i) GIVES(y, ARGS("s32[2] {7, 8}", "s32[] 2"), "s32[1,2] {{7, 8}}");
  }
  REFUSED(hlo_broadcast_to(b, constant("s32[2] {1, 2}"), constant("s32[1] {3}"), NULL),
          "cannot be broadcast to size 3");
  REFUSED(hlo_broadcast_like(b, constant("s32[2] {1, 2}"), s32(b, 0), NULL), "to rank 0");
}

Test(toolkit, reshapes_bounds_whose_product_is_past_s32) {
  hlo_op *x = parameter("s32[<=100003,<=100003,1]"),
         *flat = hlo_reshape_to(b, x, constant("s32[1] {-1}"));
  const char *const *arguments = ARGS("s32[2,3,1] {{{1}, {2}, {3}}, {{4}, {5}, {6}}}");
  GIVES(flat, arguments, "s32[6] {1, 2, 3, 4, 5, 6}");
  hlo_op *turned = hlo_reshape_to(b, flat, VECTOR_OF(size_of(x, 1), size_of(x, 0)));
  HAS_SHAPE(turned, "s32[<=100003,<=100003]");
  GIVES(turned, arguments, "s32[3,2] {{1, 2}, {3, 4}, {5, 6}}");
  GIVES(hlo_collapse(b, x, 0, 2), arguments, "s32[6,1] {{1}, {2}, {3}, {4}, {5}, {6}}");
  hlo_op *is_large = hlo_gt(b, x, s32(b, 4));
  GIVES(hlo_boolean_mask(b, x, is_large, 0), arguments, "s32[2] {5, 6}");
  GIVES(hlo_nonzero(b, is_large), arguments, "s32[2,3] {{1, 1, 0}, {1, 2, 0}}");
}

Test(toolkit, gathers_a_run_time_window_from_each_batch) {
  hlo_op *x = parameter("s32[<=3,<=4]"), *starts = parameter("u64[<=5]"),
         *sizes = VECTOR_OF(s32(b, 1), parameter_between(0, 4));
  hlo_indexing indexing = indexing_within_rows();
  indexing.window_dims = LIST(0);
  indexing.window_dim_count = 1;
  GIVES(hlo_gather_windows(b, x, starts, &indexing, sizes),
        ARGS("s32[2,3] {{1, 2, 3}, {4, 5, 6}}", "u64[2] {0, 18446744073709551615}", "s32[] 2"),
        "s32[2,2] {{1, 5}, {2, 6}}");
}

Test(toolkit, fixed_slices_of_a_dynamic_axis) {
  hlo_op *x = parameter("s32[<=6]");
  GIVES(hlo_slice_in_dim(b, x, 1, 5, 1, 0), ARGS("s32[3] {1, 2, 3}"), "s32[2] {2, 3}");
  GIVES(hlo_slice_in_dim(b, x, 4, 6, 1, 0), ARGS("s32[3] {1, 2, 3}"), "s32[0] {}");
  GIVES(python_slice(x, s32(b, 0), s32(b, 1)), ARGS("s32[0] {}"), "s32[0] {}");
  GIVES(python_slice(x, s32(b, 3), s32(b, 1)), ARGS("s32[4] {1, 2, 3, 4}"), "s32[0] {}");
  GIVES(hlo_slice_window(b, x, constant("s32[1] {1}"), constant("s32[1] {6}")),
        ARGS("s32[2] {1, 2}"), "s32[6] {1, 2, 0, 0, 0, 0}");
  REFUSED(hlo_slice_range_in_dim(b, x, NULL, NULL, s32(b, -1), 0), "hlo_rev");
  hlo_op *strided = hlo_slice_range_in_dim(b, x, NULL, NULL, parameter("s32[]"), 0);
  GIVES(strided, ARGS("s32[3] {1, 2, 3}", "s32[] 2"), "s32[2] {1, 3}");
  RUN_FAILS(strided, ARGS("s32[3] {1, 2, 3}", "s32[] -1"), "must be positive, but is -1");
}

Test(toolkit, cumsum_and_same_pooling_along_a_dynamic_axis) {
  hlo_op *x = parameter("s32[<=8]"), *zero = s32(b, 0);
  GIVES(hlo_cumsum(b, x, 0, 0), ARGS("s32[3] {1, 2, 3}"), "s32[3] {1, 3, 6}");
  GIVES(hlo_cumsum(b, x, 0, 1), ARGS("s32[3] {1, 2, 3}"), "s32[3] {6, 5, 3}");
  hlo_op *mask = hlo_gt(b, x, hlo_constant_int(b, HLO_S32, 0));
  GIVES(hlo_cumsum(b, mask, 0, 0), ARGS("s32[3] {5, 0, 7}"), "s32[3] {1, 1, 2}");
  hlo_window window = {.struct_size = sizeof window,
                       .rank = 1,
                       .sizes = LIST(3),
                       .strides = LIST(2),
                       .same_padding = 1};
  hlo_op *pooled = hlo_reduce_window(b, &x, &zero, 1, hlo_reducer(b, "add", HLO_S32), &window);
  HAS_SHAPE(pooled, "s32[<=4]");
  GIVES(pooled, ARGS("s32[4] {1, 2, 3, 4}"), "s32[2] {6, 7}");
  GIVES(pooled, ARGS("s32[5] {1, 2, 3, 4, 5}"), "s32[3] {3, 9, 9}");
  GIVES(pooled, ARGS("s32[0] {}"), "s32[0] {}");
}

Test(toolkit, last_element_roll_and_reflect_pad_of_a_masked_vector) {
  hlo_op *y = positives(parameter("s32[7]"));
  const char *const *x = ARGS("s32[7] {1, -1, 2, 3, 0, 4, -5}");
  GIVES(hlo_take(b, y, hlo_sub(b, size_of(y, 0), s32(b, 1)), 0), x, "s32[] 4");
  GIVES(join(python_slice(y, s32(b, -1), NULL), python_slice(y, NULL, s32(b, -1))), x,
        "s32[4] {4, 1, 2, 3}");
  hlo_op *before = hlo_rev(b, python_slice(y, s32(b, 1), s32(b, 3)), DIMS(0));
  hlo_op *after = hlo_rev(b, python_slice(y, s32(b, -3), s32(b, -1)), DIMS(0));
  GIVES(join(join(before, y), after), x, "s32[8] {3, 2, 1, 2, 3, 4, 3, 2}");
}

Test(toolkit, a_mask_of_a_mask_and_unique_of_a_masked_vector) {
  hlo_op *y = positives(parameter("s32[7]"));
  const char *const *x = ARGS("s32[7] {3, -1, 1, 3, 0, 2, 1}");
  const char *const *none = ARGS("s32[7] {0, 0, 0, 0, 0, 0, 0}");
  GIVES(positives(hlo_sub(b, y, s32(b, 1))), x, "s32[3] {2, 2, 1}");
  GIVES(positives(hlo_sub(b, y, s32(b, 1))), none, "s32[0] {}");
  GIVES(hlo_unique(b, y), x, "(s32[3] {3, 1, 2}, s32[5] {0, 1, 0, 2, 1})");
  GIVES(hlo_unique(b, y), none, "(s32[0] {}, s32[0] {})");
}

Test(toolkit, selection_on_floats_scalars_and_matrices) {
  GIVES(hlo_unique(b, parameter("f32[<=6]")), ARGS("f32[5] {0, nan, -0.0, 2, nan}"),
        "(f32[4] {0, nan, 2, nan}, s32[5] {0, 1, 0, 2, 3})");
  restart();
  GIVES(hlo_nonzero(b, parameter("f32[]")), ARGS("f32[] 3"), "s32[1,0] {{}}");
  restart();
  hlo_op *x = parameter("s32[1,<=3,<=4]"), *mask = parameter("pred[<=5,2]");
  GIVES(hlo_boolean_mask(b, x, mask, 1),
        ARGS("s32[1,2,2] {{{1, 2}, {3, 4}}}", "pred[2,2] {{0, 1}, {1, 0}}"), "s32[1,2] {{2, 3}}");
  REFUSED(hlo_boolean_mask(b, x, mask, 2),
          "pred[<=5,2] cannot mask s32[1,<=3,<=4] from dimension 2");
  REFUSED(hlo_unique(b, x), "rank 1");
}

/* Memory shows cost without a clock. */
Test(toolkit, a_generous_bound_costs_nothing) {
  hlo_op *x = parameter("s32[<=10000000]"), *n = size_of(x, 0), *sizes = VECTOR_OF(n),
         *half = VECTOR_OF(hlo_div(b, n, s32(b, 2)));
  hlo_op *list = hlo_list_push(b, hlo_list_empty(b, HLO_S32, DIMS(-1), 100), x);
  hlo_op *results[] = {hlo_add(b, x, hlo_range(b, s32(b, 0), n, NULL)),
                       hlo_broadcast_to(b, x, VECTOR_OF(n, n), NULL),
                       hlo_zeros_like(b, x),
                       hlo_set_dimension_bound(b, x, 0, 90000000),
                       hlo_slice_window(b, x, half, half),
                       hlo_update_window(b, x, positives(x), half),
                       hlo_pad_by(b, x, n, sizes, half, NULL),
                       hlo_pad_by(b, x, n, hlo_neg(b, half), NULL, constant("s32[1] {2}")),
                       hlo_tile(b, x, constant("s32[1] {3}")),
                       hlo_reshape_to(b, x, constant("s32[2] {-1, 3}")),
                       hlo_unique(b, x),
                       hlo_nonzero(b, x),
                       hlo_argsort(b, x, 0, 0),
                       hlo_searchsorted(b, x, x, 0),
                       hlo_segment_reduce(b, x, x, n, "add"),
                       hlo_repeat(b, x, hlo_abs(b, x), 0, 1 << 30),
                       hlo_cumsum(b, x, 0, 1),
                       hlo_list_concat(b, hlo_list_push(b, list, x))};
  hlo_literal *argument = literal_of("s32[6] {1, 0, 2, 1, -3, 4}"), *result;
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    hlo_module *module;
    OK(hlo_build(b, results[i], &module));
    for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
      hlo_executable *executable;
      hlo_run_options limited = {.struct_size = sizeof limited, .memory_limit = 1 << 20};
      OK(hlo_compile(module,
                     &(hlo_compile_options){
                         .struct_size = sizeof(hlo_compile_options), .engine = engine, .strict = 1},
                     &executable));
      hlo_error *error = hlo_run(executable, &argument, 1, &limited, &result);
      cr_expect_null(error, "result %zu, engine %d: %s", i, engine, hlo_error_message(error));
      hlo_error_free(error);
      hlo_literal_release(result);
      hlo_executable_release(executable);
    }
    hlo_module_release(module);
  }
  hlo_literal_release(argument);
}
