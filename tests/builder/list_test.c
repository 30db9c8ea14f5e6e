/* Tensor lists. */
#include "tests/builder/fixture.h"

BUILDER_SUITE(list);

Test(list, pushes_pops_gets_and_sets) {
  hlo_op *index = parameter("s64[]"), *list = hlo_list_empty(b, HLO_S32, DIMS(2), 5);
  list = hlo_list_push(b, hlo_list_push(b, list, constant("s32[2] {1, 2}")),
                       constant("s32[2] {3, 4}"));
  hlo_op *popped = hlo_list_pop(b, hlo_list_push(b, list, constant("s32[2] {5, 6}")));
  list = hlo_list_set(b, element(b, popped, 0), index, element(b, popped, 1));
  hlo_op *all = hlo_tuple(b, OPS(hlo_list_length(b, list), hlo_list_get(b, list, s32(b, 0)),
                                 hlo_list_stack(b, list), hlo_list_concat(b, list),
                                 hlo_list_gather(b, list, constant("u8[3] {1, 1, 0}"))));
  GIVES(all, ARGS("s64[] 1"),
        "(s32[] 2, s32[2] {1, 2}, s32[2,2] {{1, 2}, {5, 6}}, s32[4] {1, 2, 5, 6}, s32[3,2] {{5, "
        "6}, {5, 6}, {1, 2}})");
  RUN_FAILS(all, ARGS("s64[] 2"), "the index 2 is outside a list of 2 elements");
  RUN_FAILS(all, ARGS("s64[] -1"), "the index -1 is outside");
}

Test(list, a_partial_shape_is_refined_and_still_reported_as_declared) {
  hlo_op *list = hlo_list_push(b, hlo_list_empty(b, HLO_F32, DIMS(-1, 1), 4),
                               hlo_broadcast(b, constant("f32[] 1"), DIMS(16, 1)));
  HAS_SHAPE(hlo_list_get(b, list, s32(b, 0)), "f32[16,1]");
  HAS_SHAPE(element(b, hlo_list_pop(b, list), 1), "f32[16,1]");
  GIVES(hlo_list_element_shape(b, list, HLO_S32), NO_ARGS, "s32[2] {-1, 1}");
  GIVES(hlo_list_element_shape(b, list, HLO_S64), NO_ARGS, "s64[2] {-1, 1}");
  REFUSED(hlo_list_element_shape(b, list, HLO_U32), "do not fit in u32");
  REFUSED(hlo_list_push(b, list, constant("f32[1,2] {{1, 2}}")),
          "with sizes {-1,1} cannot hold f32[1,2]");
  REFUSED(hlo_list_length(b, s32(b, 0)), "s32[] is not a list");
  REFUSED(hlo_list_empty(b, HLO_F32, DIMS(-2), 1), "cannot be an element's sizes");
  REFUSED(hlo_list_empty(b, HLO_F32, DIMS(1), -1), "cannot be a capacity");
}

Test(list, elements_keep_their_own_sizes) {
  hlo_op *list = hlo_list_from_tensor(b, parameter("s32[<=2,<=3]"), 3);
  list = hlo_list_push(b, list, parameter("s32[<=4]"));
  const char *const *arguments = ARGS("s32[2,1] {{1}, {2}}", "s32[3] {3, 4, 5}");
  GIVES(hlo_list_get(b, list, s32(b, 1)), arguments, "s32[1] {2}");
  GIVES(hlo_list_stack(b, list), arguments, "s32[3,3] {{1, 0, 0}, {2, 0, 0}, {3, 4, 5}}");
  GIVES(hlo_list_concat(b, list), arguments, "s32[5] {1, 2, 3, 4, 5}");
  GIVES(hlo_list_gather(b, list, constant("s32[2] {1, 0}")), arguments, "s32[2,1] {{2}, {1}}");
  GIVES(hlo_list_stack(b, element(b, hlo_list_pop(b, list), 0)), arguments, "s32[2,1] {{1}, {2}}");
}

Test(list, reserved_elements_are_zeros) {
  hlo_op *list = hlo_list_reserve(b, HLO_S32, DIMS(-1), parameter_between(0, 4), 0);
  hlo_op *stacked = hlo_list_stack(b, hlo_list_set(b, list, s32(b, 1), constant("s32[2] {7, 8}")));
  HAS_SHAPE(stacked, "s32[<=4,2]");
  GIVES(stacked, ARGS("s32[] 3"), "s32[3,2] {{0, 0}, {7, 8}, {0, 0}}");
  REFUSED(hlo_list_reserve(b, HLO_S32, NULL, 0, parameter("s32[]"), 0), "hlo_set_bound");
  restart();
  RUN_FAILS(hlo_list_length(b, hlo_list_reserve(b, HLO_S32, NULL, 0, parameter("s32[]"), 2)),
            ARGS("s32[] 3"), "capacity of 2");
}

Test(list, misuse_fails_the_run_even_if_the_result_is_unused) {
  hlo_list_pop(b, hlo_list_empty(b, HLO_S32, NULL, 0, 1));
  RUN_FAILS(s32(b, 0), NO_ARGS, "an empty list is popped");
  restart();
  hlo_list_push(b, hlo_list_empty(b, HLO_S32, NULL, 0, 0), s32(b, 1));
  RUN_FAILS(s32(b, 0), NO_ARGS, "overflows its capacity of 0");
  restart();
  hlo_list_push(b, hlo_list_empty(b, HLO_S32, DIMS(2), 1), parameter("s32[<=3]"));
  RUN_FAILS(s32(b, 0), ARGS("s32[3] {1, 2, 3}"), "size 3 where its list declares 2");
  restart();
  hlo_op *list = hlo_list_from_tensor(b, constant("s32[2] {1, 2}"), 0),
         *picked = hlo_list_gather(b, list, parameter("s32[<=2]"));
  GIVES(picked, ARGS("s32[0] {}"), "s32[0] {}");
  RUN_FAILS(picked, ARGS("s32[2] {0, 2}"), "indices from 0 to 2 reach outside a list of 2");
  REFUSED(hlo_list_concat(b, list), "hlo_list_stack");
}

static hlo_op *is_positive(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return hlo_gt(builder, element(builder, value, 0), s32(builder, 0));
}

static hlo_op *push_count(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  hlo_op *row = hlo_broadcast(builder, element(builder, value, 0), DIMS(2, 1));
  return hlo_list_push(builder, element(builder, value, 1), row);
}

static hlo_op *keep_list(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return element(builder, value, 1);
}

static hlo_op *push_if_odd(void *context, hlo_builder *builder, hlo_op *value) {
  hlo_op *count = element(builder, value, 0), *one = s32(builder, 1);
  hlo_op *list = hlo_smart_conditional(builder, hlo_eq(builder, hlo_and(builder, count, one), one),
                                       value, push_count, keep_list, context);
  return hlo_tuple(builder, OPS(hlo_sub(builder, count, one), list));
}

Test(list, is_refined_through_loops_and_conditionals) {
  hlo_op *start = hlo_tuple(b, OPS(parameter("s32[]"), hlo_list_empty(b, HLO_S32, DIMS(-1, 1), 4)));
  hlo_op *list = element(b, hlo_dynamic_while(b, start, is_positive, push_if_odd, NULL, NULL), 1),
         *stacked = hlo_list_stack(b, list);
  HAS_SHAPE(stacked, "s32[<=4,2,1]");
  GIVES(hlo_list_element_shape(b, list, HLO_S32), ARGS("s32[] 0"), "s32[2] {-1, 1}");
  GIVES(stacked, ARGS("s32[] 6"), "s32[3,2,1] {{{5}, {5}}, {{3}, {3}}, {{1}, {1}}}");
  GIVES(hlo_list_concat(b, list), ARGS("s32[] 8"),
        "s32[8,1] {{7}, {7}, {5}, {5}, {3}, {3}, {1}, {1}}");
  RUN_FAILS(stacked, ARGS("s32[] 9"), "overflows its capacity of 4");
}

Test(list, is_refined_within_the_bounds_given_to_a_loop) {
  hlo_op *start = hlo_tuple(b, OPS(parameter("s32[]"), hlo_list_empty(b, HLO_S32, DIMS(-1, 1), 4)));
  hlo_op *end = hlo_dynamic_while(b, start, is_positive, push_if_odd, NULL, hlo_op_shape(start));
  GIVES(hlo_list_concat(b, element(b, end, 1)), ARGS("s32[] 3"), "s32[4,1] {{3}, {3}, {1}, {1}}");
  REFUSED(hlo_conform(b, end, hlo_op_shape(start)), "has had an element");
}

Test(list, can_start_empty_and_stay_empty) {
  hlo_op *empty = hlo_list_empty(b, HLO_S32, DIMS(-1, 1), 4),
         *start = hlo_tuple(b, OPS(parameter("s32[]"), empty));
  hlo_op *list = element(b, hlo_dynamic_while(b, start, is_positive, push_if_odd, NULL, NULL), 1);
  GIVES(hlo_tuple(b, OPS(hlo_list_length(b, list), hlo_list_stack(b, list),
                         hlo_list_concat(b, list), hlo_list_stack(b, empty))),
        ARGS("s32[] 0"), "(s32[] 0, s32[0,2,1] {}, s32[0,1] {}, s32[0,0,1] {})");
  REFUSED(hlo_conform(b, empty, hlo_op_shape(hlo_list_empty(b, HLO_S32, DIMS(-1, 2), 4))),
          "lists that meet");
}
