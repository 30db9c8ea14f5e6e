/* The checks of built programs. Tests are named for their rules in docs/dynamic-shapes.md, and
 * every module makes a trip through HLO text. */
#include "dynhlo/transforms.h"
#include "tests/builder/fixture.h"

BUILDER_SUITE(checks);

static const char *const ONE = "s32[1] {10}", *const TWO = "s32[2] {10, 20}",
                         *const THREE = "s32[3] {1, 2, 4}";

static const char *const other_bounds[] = {"s32[<=2]", "s32[<=8]", "s32[<=5000]"};

Test(checks, c1_unequal_sizes_fail_whatever_the_bounds) {
  for (size_t i = 0; i < COUNT_OF(other_bounds); i++) {
    restart();
    hlo_op *x = parameter("s32[<=8]"), *y = parameter(other_bounds[i]);
    hlo_builder_set_source(b, NULL, "model.py", 12);
    RUN_FAILS(hlo_add(b, x, y), ARGS(THREE, TWO), "at model.py:12: sizes 3 and 2 of dimension 0");
    RUN_FAILS(hlo_dot(b, x, y), ARGS(THREE, TWO), "at model.py:12: dot(s32[<=8]");
    RUN_FAILS(hlo_dot(b, x, y), ARGS(THREE, TWO), "operand 0 (3) and dimension 0 of operand 1 (2)");
    RUN_FAILS(hlo_dot(b, x, y), ARGS(THREE, ONE), "must be equal");
    const hlo_computation *less = hlo_comparator(b, (hlo_type[]){HLO_S32, HLO_S32}, 2, false);
    RUN_FAILS(hlo_sort(b, OPS(x, y), less, 0, true), ARGS(THREE, TWO), "sort(");
    GIVES(hlo_add(b, x, y), ARGS(TWO, TWO), "s32[2] {20, 40}");
    GIVES(hlo_dot(b, x, y), ARGS(TWO, TWO), "s32[] 500");
  }
}

Test(checks, c2_equal_sizes_need_no_check) {
  hlo_op *x = parameter("s32[<=8]"), *twice = hlo_mul(b, x, s32(b, 2));
  hlo_op *tail = hlo_slice_range_in_dim(b, x, s32(b, 1), NULL, NULL, 0);
  hlo_op *head = hlo_slice_range_in_dim(b, x, NULL, s32(b, -1), NULL, 0);
  hlo_op *all = hlo_tuple(b, OPS(hlo_add(b, x, twice), hlo_dot(b, x, twice), hlo_sub(b, tail, head),
                                 hlo_boolean_mask(b, x, hlo_gt(b, twice, s32(b, 2)), 0),
                                 hlo_reshape(b, hlo_broadcast(b, x, DIMS(2)), DIMS(-1))));
  cr_expect_not(emits(all, "dynhlo_"));
  cr_expect(emits(hlo_add(b, x, tail), "dynhlo_sizes=\"broadcast\""));
}

Test(checks, c3_a_size_of_one_repeats) {
  for (size_t i = 0; i < COUNT_OF(other_bounds); i++) {
    restart();
    hlo_op *x = parameter("s32[<=8]"), *y = parameter(other_bounds[i]);
    GIVES(hlo_add(b, x, y), ARGS(THREE, ONE), "s32[3] {11, 12, 14}");
    GIVES(hlo_add(b, x, y), ARGS("s32[0] {}", ONE), "s32[0] {}");
    GIVES(hlo_add(b, y, constant(THREE)), ARGS(THREE, ONE), "s32[3] {11, 12, 14}");
    hlo_op *first = hlo_slice_range_in_dim(b, x, NULL, s32(b, 1), NULL, 0);
    GIVES(hlo_sub(b, x, first), ARGS(THREE, ONE), "s32[3] {0, 1, 3}");
  }
}

Test(checks, c4_filler_adapts_unless_it_is_too_short) {
  hlo_op *x = parameter("s32[<=8]");
  for (int64_t length = 3; length <= 12; length++) {
    hlo_op *ramp = hlo_iota(b, hlo_array_shape(b, HLO_S32, &length, NULL, 1), 0);
    hlo_op *odd = hlo_add(b, hlo_add(b, ramp, ramp), s32(b, 1));
    GIVES(hlo_add(b, x, odd), ARGS(THREE), "s32[3] {2, 5, 9}");
    GIVES(hlo_add(b, x, odd), ARGS(ONE), "s32[1] {11}");
    GIVES(hlo_dot(b, odd, x), ARGS(TWO), "s32[] 70");
  }
  hlo_op *pair = hlo_broadcast(b, s32(b, 1), DIMS(2));
  RUN_FAILS(hlo_add(b, x, pair), ARGS(THREE), "sizes 3 and 2");
  RUN_FAILS(hlo_dot(b, x, pair), ARGS(THREE), "(3) and dimension 0 of operand 1 (2)");
}

Test(checks, c5_static_data_is_checked) {
  hlo_op *x = parameter("s32[<=3]"), *weights = constant(THREE);
  RUN_FAILS(hlo_mul(b, x, weights), ARGS(TWO), "sizes 2 and 3");
  RUN_FAILS(hlo_dot(b, x, weights), ARGS(TWO), "(2) and dimension 0 of operand 1 (3)");
  GIVES(hlo_mul(b, x, weights), ARGS(THREE), "s32[3] {1, 4, 16}");
  GIVES(hlo_mul(b, x, hlo_tie(b, weights, x)), ARGS(TWO), "s32[2] {10, 40}");
}

Test(checks, c6_a_reshape_keeps_every_element) {
  hlo_op *x = parameter("s32[<=8]");
  hlo_op *pairs[] = {hlo_reshape(b, x, DIMS(-1, 2)),
                     hlo_reshape_to(b, x, constant("s32[2] {-1, 2}")),
                     hlo_reshape_to(b, x, constant("s32[2] {1, 2}"))};
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    RUN_FAILS(pairs[i], ARGS(THREE), "has 3 elements, but the result would have 2");
    GIVES(pairs[i], ARGS(TWO), "s32[1,2] {{10, 20}}");
  }
  RUN_FAILS(pairs[2], ARGS(ONE), "has 1 elements, but the result would have 2");
}

Test(checks, c7_masks_broadcasts_and_tangents_have_their_arrays_length) {
  hlo_op *x = parameter("s32[<=8]"), *y = parameter("s32[<=4]");
  RUN_FAILS(hlo_boolean_mask(b, x, hlo_gt(b, y, s32(b, 0)), 0), ARGS(THREE, TWO),
            "the mask has size 2 where dimension 0 has size 3");
  RUN_FAILS(hlo_broadcast_like(b, y, x, NULL), ARGS(THREE, TWO),
            "has size 2, but must have size 3 or 1");
  GIVES(hlo_broadcast_like(b, y, x, NULL), ARGS(THREE, ONE), "s32[3] {10, 10, 10}");

  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "square", "f32[<=4]");
  hlo_module *jvp;
  OK(hlo_build_module(b, hlo_jvp(b, hlo_build_computation(sub, hlo_mul(sub, v, v)), NULL), &jvp));
  EXPECT_RUN_FAILS(jvp, ARGS("f32[2] {1, 2}", "f32[1] {1}"), "a tangent has size 1");
  hlo_module_release(jvp);
}

Test(checks, c8_one_element_must_be_there) {
  hlo_op *x = parameter("s32[<=8]"), *i = parameter("s32[2]");
  GIVES(hlo_slice_in_dim(b, x, 2, 3, 1, 0), ARGS(THREE, TWO), "s32[1] {4}");
  RUN_FAILS(hlo_slice_in_dim(b, x, 2, 3, 1, 0), ARGS(TWO, TWO),
            "has size 2, but must have at least 3");
  hlo_op *inside =
      hlo_check_range(b, i, s32(b, 1), hlo_get_dimension_size(b, x, 0), "{0} is not in {1}..{2}");
  GIVES(inside, ARGS(THREE, "s32[2] {3, 1}"), "s32[2] {3, 1}");
  RUN_FAILS(inside, ARGS(THREE, "s32[2] {3, 4}"), "4 is not in 1..3");
  RUN_FAILS(inside, ARGS(THREE, "s32[2] {0, 1}"), "0 is not in 1..3");
}

Test(checks, c9_an_update_must_fit_and_changes_no_size) {
  for (size_t i = 0; i < COUNT_OF(other_bounds); i++) {
    restart();
    hlo_op *x = parameter("s32[<=8]"), *update = parameter(other_bounds[i]);
    hlo_op *updated = hlo_dynamic_update_slice(b, x, update, OPS(s32(b, 1)));
    GIVES(updated, ARGS(THREE, ONE), "s32[3] {1, 10, 4}");
    RUN_FAILS(updated, ARGS(ONE, TWO), "the update (2) is larger than the operand's (1)");
  }
}

Test(checks, c10_an_fft_needs_its_whole_length) {
  hlo_op *spectrum = hlo_fft(b, parameter("f32[<=2]"), HLO_RFFT, DIMS(2));
  GIVES(spectrum, ARGS("f32[2] {3, 1}"), "c64[2] {(4, 0), (2, 0)}");
  RUN_FAILS(spectrum, ARGS("f32[1] {3}"), "has size 1, but must have size 2");
}

Test(checks, c11_an_argument_may_have_any_bound_that_fits) {
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "next", "s32[<=2]");
  const hlo_computation *next = hlo_build_computation(sub, hlo_add(sub, v, s32(sub, 1)));
  hlo_op *x = parameter("s32[<=8]");
  GIVES(hlo_call(b, next, OPS(x)), ARGS(TWO), "s32[2] {11, 21}");
  GIVES(hlo_call(b, next, OPS(constant(ONE))), ARGS(TWO), "s32[1] {11}");
  RUN_FAILS(hlo_call(b, next, OPS(x)), ARGS(THREE), "size 3 of dimension 0 is above its bound 2");
  REFUSED(hlo_call(b, next, OPS(constant(THREE))), "parameter 0 of next");
}

Test(checks, c11_a_static_callee_is_checked_when_it_is_given_dynamic_arguments) {
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "mean", "s32[3]"), *x = parameter("s32[<=3]"),
         *y = parameter("s32[<=3]");
  hlo_op *sum = hlo_reduce_by(sub, v, "add", DIMS(0));
  const hlo_computation *mean =
      hlo_build_computation(sub, hlo_div(sub, sum, hlo_get_dimension_size(sub, v, 0)));
  GIVES(hlo_call(b, mean, OPS(x)), ARGS(THREE, TWO), "s32[] 2");
  RUN_FAILS(hlo_call(b, mean, OPS(x)), ARGS(TWO, TWO), "mean takes s32[3], but dimension 0");

  v = sub_parameter(&sub, "sum", "s32[3]");
  hlo_op *w = hlo_parameter(sub, 1, hlo_op_shape(v), NULL);
  hlo_op *called = hlo_call(b, hlo_build_computation(sub, hlo_add(sub, v, w)), OPS(x, y));
  GIVES(called, ARGS(TWO, TWO), "s32[2] {20, 40}");
  RUN_FAILS(called, ARGS(THREE, TWO), "sizes 3 and 2");
}

Test(checks, an_unused_op_keeps_its_check_only_if_asked) {
  hlo_op *x = parameter("s32[<=8]"), *y = parameter("s32[<=8]");
  hlo_add(b, x, y);
  hlo_dot(b, x, y);
  GIVES(x, ARGS(THREE, TWO), THREE);
  hlo_builder_keep_unused_checks(b);
  hlo_mul(b, x, y);
  RUN_FAILS(x, ARGS(THREE, TWO), "multiply(");
}

Test(checks, a_check_survives_a_transform_that_drops_its_value) {
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "sum", "f32[<=4]"),
         *w = hlo_parameter(sub, 1, hlo_op_shape(v), NULL);
  hlo_module *jacobian;
  OK(hlo_build_module(b, hlo_jacobian(b, hlo_build_computation(sub, hlo_add(sub, v, w)), NULL),
                      &jacobian));
  EXPECT_RUN_FAILS(jacobian, ARGS("f32[2] {1, 2}", "f32[3] {1, 2, 3}"), "sizes 2 and 3");
  hlo_module_release(jacobian);
}

/* By S4, x stays one element long beside a full array that is not declared `<=`. */
Test(checks, s4_inlining_and_transforms_keep_the_meaning_of_a_missing_mark) {
  hlo_module *plain =
      module_of("plus { a = f32[] parameter(0) c = f32[] parameter(1) ROOT s = f32[] add(a, c) }"
                "ENTRY e { x = f32[<=2] parameter(0) y = f32[<=2] parameter(1) n = f32[2] negate(y)"
                "  s = f32[<=2] add(x, n) z = f32[] constant(0)"
                "  ROOT r = f32[] reduce(s, z), dimensions={0}, to_apply=plus }");
  const char *const *arguments = ARGS("f32[1] {100}", "f32[2] {1, 2}");
  const hlo_computation *f = hlo_import(b, plain);
  hlo_op *x = parameter("f32[<=2]"), *y = parameter("f32[<=2]");
  GIVES(hlo_call(b, f, OPS(x, y)), arguments, "f32[] 99");
  GIVES(hlo_inline(b, f, OPS(x, y)), arguments, "f32[] 99");
  GIVES(hlo_call(b, hlo_grad(b, f, NULL), OPS(x, y)), arguments,
        "(f32[] 99, f32[1] {1}, f32[2] {-1, 0})");
  hlo_module_release(plain);
}

Test(checks, s24_top_k_ranks_the_elements_of_a_short_array_first) {
  hlo_op *best = hlo_top_k(b, parameter("f32[2,<=8]"), 3, true);
  GIVES(best, ARGS("f32[2,2] {{-7, -5}, {1, -1}}"),
        "(f32[2,3] {{-5, -7, 0}, {1, -1, 0}}, s32[2,3] {{1, 0, 2}, {0, 1, 2}})");
  GIVES(best, ARGS("f32[2,0] {{}, {}}"),
        "(f32[2,3] {{0, 0, 0}, {0, 0, 0}}, s32[2,3] {{0, 1, 2}, {0, 1, 2}})");
}
