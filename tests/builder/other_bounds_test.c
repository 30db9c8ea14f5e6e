/* Control flow among values of unequal bounds. A sum has the higher of its operands' bounds, since
 * the other may repeat, and must still meet values that have the lower. */
#include "tests/builder/fixture.h"

BUILDER_SUITE(other_bounds);

static const char *const ONE = "s32[1] {10}", *const TWO = "s32[2] {10, 20}",
                         *const THREE = "s32[3] {1, 2, 4}";

Test(other_bounds, a_loop_keeps_the_bounds_of_its_value) {
  const char *state = "(s32[], s32[<=2], s32[<=8])";
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "test", state);
  const hlo_computation *test =
      hlo_build_computation(sub, hlo_lt(sub, element(sub, v, 0), s32(sub, 2)));
  v = sub_parameter(&sub, "step", state);
  hlo_op *count = hlo_add(sub, element(sub, v, 0), s32(sub, 1)), *added = element(sub, v, 2);
  const hlo_computation *step = hlo_build_computation(
      sub, hlo_tuple(sub, OPS(count, hlo_add(sub, element(sub, v, 1), added), added)));

  hlo_op *x = parameter("s32[<=2]"), *y = parameter("s32[<=8]");
  hlo_op *start = hlo_tuple(b, OPS(s32(b, 0), hlo_add(b, x, y), y));
  hlo_op *sum = element(b, hlo_while(b, test, step, start), 1);
  HAS_SHAPE(sum, "s32[<=2]");
  GIVES(sum, ARGS(TWO, TWO), "s32[2] {40, 80}");
  GIVES(sum, ARGS(ONE, TWO), "s32[2] {40, 70}");
  RUN_FAILS(sum, ARGS(ONE, THREE), "size 3 of dimension 0 is above its bound 2");
}

Test(other_bounds, branches_may_differ_in_their_bounds) {
  const char *pair = "(s32[<=2], s32[<=8])";
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "sum", pair);
  const hlo_computation *sum =
      hlo_build_computation(sub, hlo_add(sub, element(sub, v, 0), element(sub, v, 1)));
  v = sub_parameter(&sub, "first", pair);
  const hlo_computation *first = hlo_build_computation(sub, element(sub, v, 0));

  hlo_op *adds = parameter("pred[]"), *x = parameter("s32[<=2]"), *y = parameter("s32[<=8]");
  hlo_op *both = hlo_tuple(b, OPS(x, y));
  hlo_op *chosen = hlo_conditional(b, adds, both, sum, both, first);
  GIVES(chosen, ARGS("pred[] true", ONE, THREE), "s32[3] {11, 12, 14}");
  GIVES(chosen, ARGS("pred[] false", TWO, THREE), TWO);
}

Test(other_bounds, an_element_of_a_result_keeps_its_checks) {
  hlo_builder *sub;
  hlo_op *v = sub_parameter(&sub, "sizes", "s32[3]");
  const hlo_computation *with_size =
      hlo_build_computation(sub, hlo_tuple(sub, OPS(v, hlo_get_dimension_size(sub, v, 0))));
  hlo_op *first = element(b, hlo_inline(b, with_size, OPS(parameter("s32[<=8]"))), 0);
  GIVES(first, ARGS(THREE), THREE);
  RUN_FAILS(first, ARGS(TWO), "sizes takes s32[3], but dimension 0");
}
