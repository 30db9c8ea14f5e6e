/* Conditionals and loops over shapes that differ. */
#include "tests/builder/fixture.h"

BUILDER_SUITE(control);

static const hlo_computation *returning(const char *name, const char *value) {
  hlo_builder *sub;
  sub_parameter(&sub, name, "s32[]");
  hlo_literal *literal = literal_of(value);
  hlo_op *result = hlo_constant_literal(sub, literal);
  hlo_literal_release(literal);
  return hlo_build_computation(sub, result);
}

static hlo_op *either(hlo_op *predicate, const char *on_true, const char *on_false) {
  return hlo_dynamic_conditional(b, predicate, s32(b, 0), returning("yes", on_true), s32(b, 0),
                                 returning("no", on_false));
}

Test(control, compatible_branches_make_a_plain_conditional) {
  hlo_op *y = either(parameter("pred[]"), "f32[2] {1, 2}", "f32[2] {3, 4}");
  HAS_SHAPE(y, "f32[2]");
  cr_expect(!emits(y, "call("));
  GIVES(y, ARGS("pred[] false"), "f32[2] {3, 4}");
}

Test(control, branches_are_padded_where_they_differ) {
  const char *yes = "(f32[1,2] {{1, 2}}, (s32[0,2] {}, s32[] 1))",
             *no = "(f32[2,1] {{3}, {4}}, (s32[1,2] {{5, 6}}, s32[] 2))";
  hlo_op *y = either(parameter("pred[]"), yes, no);
  HAS_SHAPE(y, "(f32[<=2,<=2], (s32[<=1,2], s32[]))");
  GIVES(y, ARGS("pred[] true"), yes);
  GIVES(y, ARGS("pred[] false"), no);
}

Test(control, a_switch_keeps_each_branchs_run_time_size) {
  hlo_builder *sub;
  hlo_op *index = parameter("s32[]"), *x = parameter("s32[<=2]"),
         *inner = sub_parameter(&sub, "same", "s32[<=2]");
  const hlo_computation *branches[] = {returning("one", "s32[1] {7}"),
                                       hlo_build_computation(sub, inner),
                                       returning("three", "s32[3] {1, 2, 3}")};
  hlo_op *y = hlo_dynamic_switch(b, index, branches, OPS(index, x, index));
  HAS_SHAPE(y, "s32[<=3]");
  GIVES(y, ARGS("s32[] 0", "s32[0] {}"), "s32[1] {7}");
  GIVES(y, ARGS("s32[] 1", "s32[1] {9}"), "s32[1] {9}");
  GIVES(y, ARGS("s32[] -1", "s32[0] {}"), "s32[3] {1, 2, 3}");
  REFUSED(hlo_switch(b, index, branches, OPS(index, x, index)), "must return s32[1]");
  REFUSED(hlo_conditional(b, index, index, branches[0], index, branches[0]), "must be pred[]");
  REFUSED(hlo_dynamic_switch(b, index, NULL, NULL, 0), "needs a branch");
  hlo_op *flag = constant("pred[] true");
  REFUSED(hlo_switch(b, flag, branches, OPS(index, x)), "the index must be s32[], not pred[]");
  REFUSED(hlo_dynamic_switch(b, flag, branches, OPS(index, x)), "the index must be s32[]");
}

Test(control, branches_that_cannot_meet_are_named) {
  hlo_op *p = parameter("pred[]");
  REFUSED(either(p, "(s32[] 0, (f32[1] {1}))", "(s32[] 0, (f32[1,1] {{1}}))"),
          "the branches yes and no differ in rank at tuple index {1,0}: f32[1] and f32[1,1]");
  REFUSED(either(p, "f32[1] {1}", "s32[1] {1}"),
          "element type at tuple index {}: f32[1] and s32[1]");
  REFUSED(either(p, "((s32[] 0))", "((s32[] 0, s32[] 0))"),
          "tuple structure at tuple index {0}: (s32[]) and (s32[], s32[])");
}

static hlo_op *count_to(void *calls, hlo_builder *builder, hlo_op *n) {
  ++*(int *)calls;
  return hlo_range(builder, s32(builder, 0), n, NULL);
}

static hlo_op *as_matrix(void *calls, hlo_builder *builder, hlo_op *n) {
  ++*(int *)calls;
  return hlo_broadcast(builder, n, DIMS(1, 1));
}

static hlo_op *as_pair(void *context, hlo_builder *builder, hlo_op *n) {
  (void)context;
  return hlo_broadcast(builder, n, DIMS(2));
}

static hlo_op *failing(void *context, hlo_builder *builder, hlo_op *n) {
  (void)context;
  cr_expect_null(hlo_get_tuple_element(builder, n, 0));
  return NULL;
}

static hlo_op *from_outside(void *op, hlo_builder *builder, hlo_op *n) {
  (void)builder, (void)n;
  return op;
}

Test(control, a_known_predicate_builds_only_its_branch) {
  hlo_op *n = parameter_between(0, 3);
  int calls = 0;
  hlo_op *y = hlo_smart_conditional(b, hlo_lt(b, n, s32(b, 4)), n, count_to, as_matrix, &calls);
  cr_expect_eq(calls, 1);
  cr_expect(!emits(y, "conditional"));
  GIVES(y, ARGS("s32[] 2"), "s32[2] {0, 1}");
  HAS_SHAPE(hlo_smart_conditional(b, hlo_lt(b, n, s32(b, 0)), n, count_to, as_matrix, &calls),
            "s32[1,1]");
}

Test(control, an_unknown_predicate_builds_both_with_what_is_known) {
  hlo_op *n = parameter_between(0, 3), *p = hlo_gt(b, n, s32(b, 1));
  int calls = 0;
  hlo_op *y = hlo_smart_conditional(b, p, n, count_to, as_pair, &calls);
  HAS_SHAPE(y, "s32[<=3]");
  GIVES(y, ARGS("s32[] 3"), "s32[3] {0, 1, 2}");
  GIVES(y, ARGS("s32[] 1"), "s32[2] {1, 1}");
  REFUSED(hlo_smart_conditional(b, p, n, count_to, as_matrix, &calls), "differ in rank");
  REFUSED(hlo_smart_conditional(b, p, n, as_pair, failing, NULL),
          "hlo_smart_conditional: hlo_get_tuple_element");
  REFUSED(hlo_smart_conditional(b, p, n, as_pair, from_outside, n),
          "of the builder that it is given");
  REFUSED(hlo_smart_conditional(b, p, n, as_pair, NULL, NULL), "NULL");
}

/* Loops over (trips left, array), whose body applies `change` to the array. */
typedef struct countdown {
  hlo_op *(*change)(hlo_builder *, hlo_op *);
} countdown;

static hlo_op *has_trips_left(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return hlo_gt(builder, element(builder, value, 0), s32(builder, 0));
}

static hlo_op *one_trip(void *context, hlo_builder *builder, hlo_op *value) {
  hlo_op *left = hlo_sub(builder, element(builder, value, 0), s32(builder, 1));
  return hlo_tuple(builder,
                   OPS(left, ((countdown *)context)->change(builder, element(builder, value, 1))));
}

static hlo_op *repeat(hlo_op *trips, hlo_op *(*change)(hlo_builder *, hlo_op *),
                      const char *initial, const char *bounds) {
  hlo_op *value = hlo_tuple(b, OPS(trips, constant(initial)));
  return element(b,
                 hlo_dynamic_while(b, value, has_trips_left, one_trip, &(countdown){change},
                                   bounds ? hlo_shape_of(b, bounds) : NULL),
                 1);
}

static hlo_op *grow(hlo_builder *builder, hlo_op *x) {
  return hlo_pad_in_dim(builder, x, hlo_get_dimension_size(builder, x, 0), 0, 0, 1);
}
static hlo_op *twice(hlo_builder *builder, hlo_op *x) {
  return hlo_concat_in_dim(builder, OPS(x, x), 0);
}
static hlo_op *shrink(hlo_builder *builder, hlo_op *x) {
  return hlo_slice_range_in_dim(builder, x, s32(builder, 1), NULL, NULL, 0);
}
static hlo_op *slide(hlo_builder *builder, hlo_op *x) {
  return hlo_slice_range_in_dim(builder, grow(builder, x), s32(builder, -500), NULL, NULL, 0);
}
static hlo_op *add_rank(hlo_builder *builder, hlo_op *x) {
  return hlo_broadcast(builder, x, DIMS(1));
}

Test(control, a_growing_loop_takes_its_bound_from_the_trip_count) {
  HAS_SHAPE(repeat(s32(b, 0), grow, "s32[1] {0}", NULL), "s32[1]");
  HAS_SHAPE(repeat(s32(b, 2), grow, "s32[1] {0}", NULL), "s32[<=3]");
  HAS_SHAPE(repeat(s32(b, 10), twice, "s32[1] {0}", NULL), "s32[<=1024]");
  GIVES(repeat(s32(b, 2), twice, "s32[1] {5}", NULL), NO_ARGS, "s32[4] {5, 5, 5, 5}");
  hlo_op *y = repeat(parameter_between(0, 100000), grow, "s32[0] {}", NULL);
  HAS_SHAPE(y, "s32[<=100000]");
  GIVES(y, ARGS("s32[] 3"), "s32[3] {0, 1, 2}");
  GIVES(y, ARGS("s32[] 0"), "s32[0] {}");
}

Test(control, a_loop_that_limits_itself_needs_no_trip_count) {
  hlo_op *trips = parameter("s32[]"), *y = repeat(trips, shrink, "s32[3] {1, 2, 3}", NULL);
  HAS_SHAPE(y, "s32[<=3]");
  GIVES(y, ARGS("s32[] 2"), "s32[1] {3}");
  GIVES(y, ARGS("s32[] 5"), "s32[0] {}");
  HAS_SHAPE(repeat(trips, slide, "s32[0] {}", NULL), "s32[<=500]");
  HAS_SHAPE(repeat(s32(b, 30), slide, "s32[0] {}", NULL), "s32[<=30]");
}

enum { QUEUE_LENGTH = 24 };

/* Hands each array of (trips left, arrays...) on to the next. The first stays. */
static hlo_op *hand_on(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  hlo_op *next[1 + QUEUE_LENGTH] = {hlo_sub(builder, element(builder, value, 0), s32(builder, 1))};
  for (int i = 1; i <= QUEUE_LENGTH; i++) next[i] = element(builder, value, i > 1 ? i - 1 : 1);
  return hlo_tuple(builder, next, COUNT_OF(next));
}

Test(control, a_size_may_take_many_trips_to_reach_an_array) {
  hlo_op *start[1 + QUEUE_LENGTH] = {parameter("s32[]"), constant("s32[2] {1, 2}")};
  for (int i = 2; i <= QUEUE_LENGTH; i++) start[i] = constant("s32[1] {0}");
  hlo_op *end = hlo_dynamic_while(b, hlo_tuple(b, start, COUNT_OF(start)), has_trips_left, hand_on,
                                  NULL, NULL);
  hlo_op *last = element(b, end, QUEUE_LENGTH);
  HAS_SHAPE(last, "s32[<=2]");
  GIVES(last, ARGS("s32[] 22"), "s32[1] {0}");
  GIVES(last, ARGS("s32[] 23"), "s32[2] {1, 2}");
}

static hlo_op *is_short(void *limit, hlo_builder *builder, hlo_op *value) {
  hlo_op *size = hlo_get_dimension_size(builder, element(builder, value, 1), 0);
  return hlo_and(builder, has_trips_left(NULL, builder, value),
                 hlo_ge(builder, s32(builder, *(int *)limit), size));
}

static hlo_op *growing_trip(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return one_trip(&(countdown){grow}, builder, value);
}

Test(control, a_condition_on_the_size_bounds_it) {
  hlo_op *value = hlo_tuple(b, OPS(parameter("s32[]"), constant("s32[1] {0}")));
  hlo_op *y = hlo_dynamic_while(b, value, is_short, growing_trip, &(int){2}, NULL);
  HAS_SHAPE(y, "(s32[], s32[<=3])");
  GIVES(y, ARGS("s32[] 9"), "(s32[] 7, s32[3] {0, 1, 2})");
  HAS_SHAPE(hlo_dynamic_while(b, value, is_short, growing_trip, &(int){2047}, NULL),
            "(s32[], s32[<=2048])");
}

static hlo_op *has_not_caught_up(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return hlo_lt(builder, element(builder, value, 0),
                hlo_get_dimension_size(builder, element(builder, value, 1), 0));
}

static hlo_op *chase(void *stride, hlo_builder *builder, hlo_op *value) {
  hlo_op *position = hlo_add(builder, element(builder, value, 0), s32(builder, *(int *)stride));
  return hlo_tuple(builder, OPS(position, grow(builder, element(builder, value, 1))));
}

Test(control, a_trip_count_that_depends_on_the_size_is_not_trusted_early) {
  hlo_op *value = hlo_tuple(b, OPS(s32(b, 0), constant("s32[6] {0, 1, 2, 3, 4, 5}")));
  GIVES(hlo_dynamic_while(b, value, has_not_caught_up, chase, &(int){2},
                          hlo_shape_of(b, "(s32[], s32[<=20])")),
        NO_ARGS, "(s32[] 12, s32[12] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})");
  REFUSED(hlo_dynamic_while(b, value, has_not_caught_up, chase, &(int){2}, NULL),
          "no bound can be inferred");
}

Test(control, an_unbounded_loop_asks_for_bounds) {
  hlo_op *trips = parameter("s32[]");
  REFUSED(repeat(trips, grow, "s32[1] {0}", NULL), "no bound can be inferred; give its shape");
  REFUSED(repeat(trips, grow, "s32[1] {0}", "(s32[], s32[1])"), "mark what varies with <=");
  REFUSED(repeat(trips, add_rank, "s32[1] {0}", NULL), "differ in rank at tuple index {1}");
  hlo_op *y = repeat(trips, grow, "s32[1] {0}", "(s32[], s32[<=3])");
  GIVES(y, ARGS("s32[] 2"), "s32[3] {0, 1, 2}");
  RUN_FAILS(y, ARGS("s32[] 3"), "size 4 of dimension 0 is above its bound 3");
}

/* Loops over (i, n, total), which add up 0, 1... i - 1 and then change i and n by `steps`. */
static hlo_op *is_below_limit(void *steps, hlo_builder *builder, hlo_op *value) {
  (void)steps;
  return hlo_lt(builder, element(builder, value, 0), element(builder, value, 1));
}

static hlo_op *add_range(void *steps, hlo_builder *builder, hlo_op *value) {
  hlo_op *i = element(builder, value, 0), *n = element(builder, value, 1);
  hlo_op *sum =
      hlo_reduce_by(builder, hlo_range(builder, s32(builder, 0), i, NULL), "add", DIMS(0));
  return hlo_tuple(builder, OPS(hlo_add(builder, i, s32(builder, ((int *)steps)[0])),
                                hlo_add(builder, n, s32(builder, ((int *)steps)[1])),
                                hlo_add(builder, element(builder, value, 2), sum)));
}

static hlo_op *sum_ranges(hlo_op *i, hlo_op *n, int *steps) {
  hlo_op *value = hlo_tuple(b, OPS(i, n, s32(b, 0)));
  return element(b, hlo_dynamic_while(b, value, is_below_limit, add_range, steps, NULL), 2);
}

Test(control, a_counter_below_a_bounded_limit_is_a_size) {
  GIVES(sum_ranges(s32(b, 0), s32(b, 4), (int[]){1, 0}), NO_ARGS, "s32[] 4");
  GIVES(sum_ranges(s32(b, 0), s32(b, 0), (int[]){1, 0}), NO_ARGS, "s32[] 0");
  hlo_op *n = parameter_between(0, 8), *y = sum_ranges(s32(b, 0), n, (int[]){1, 0});
  cr_expect(emits(y, "s32[<=7]"));
  GIVES(y, ARGS("s32[] 8"), "s32[] 56");
  GIVES(y, ARGS("s32[] 0"), "s32[] 0");
  GIVES(sum_ranges(s32(b, 3), n, (int[]){0, -1}), ARGS("s32[] 5"), "s32[] 6");
}

Test(control, a_limit_that_rises_or_is_unknown_bounds_no_counter) {
  REFUSED(sum_ranges(s32(b, 0), s32(b, 4), (int[]){2, 1}), "hlo_set_bound");
  REFUSED(sum_ranges(s32(b, 0), parameter("s32[]"), (int[]){1, 0}), "hlo_set_bound");
}

/* Loops over (trips left, i, n, total) for as long as `i DIRECTION n` holds too. Each trip adds up
 * the length of an array cut to i, which too low a bound on i would spoil. */
typedef struct race {
  hlo_direction direction;
  int64_t i_step, n_step;
} race;

enum { RACE_TRIPS = 6, RACE_LENGTH = 64 };

static hlo_op *race_goes_on(void *rules, hlo_builder *builder, hlo_op *value) {
  return hlo_and(builder, has_trips_left(NULL, builder, value),
                 hlo_compare(builder, element(builder, value, 1), element(builder, value, 2),
                             ((race *)rules)->direction, false));
}

static hlo_op *race_step(void *rules, hlo_builder *builder, hlo_op *value) {
  hlo_op *i = element(builder, value, 1), *n = element(builder, value, 2);
  hlo_op *ones = hlo_broadcast(builder, s32(builder, 1), DIMS(RACE_LENGTH));
  hlo_op *length = hlo_reduce_by(builder, hlo_set_dimension_size_with_rebound(builder, ones, i, 0),
                                 "add", DIMS(0));
  return hlo_tuple(builder, OPS(hlo_sub(builder, element(builder, value, 0), s32(builder, 1)),
                                hlo_add(builder, i, s32(builder, ((race *)rules)->i_step)),
                                hlo_add(builder, n, s32(builder, ((race *)rules)->n_step)),
                                hlo_add(builder, element(builder, value, 3), length)));
}

static int64_t race_total(race rules, int64_t i, int64_t n) {
  int64_t total = 0;
  for (int trip = 0; trip < RACE_TRIPS; trip++, i += rules.i_step, n += rules.n_step) {
    bool holds[] = {[HLO_EQ] = i == n, [HLO_NE] = i != n, [HLO_GE] = i >= n,
                    [HLO_GT] = i > n,  [HLO_LE] = i <= n, [HLO_LT] = i < n};
    if (!holds[rules.direction]) break;
    total += i > 0 ? i : 0;
  }
  return total;
}

Test(control, the_bounds_of_counters_hold_on_every_trip) {
  uint64_t seed = 1;
  for (int trial = 0; trial < 400; trial++, restart()) {
    race rules = {(hlo_direction)random_between(&seed, HLO_EQ, HLO_LT),
                  random_between(&seed, -2, 2), random_between(&seed, -1, 1)};
    int64_t i = random_between(&seed, -2, 9), n = random_between(&seed, -2, 9);
    hlo_op *some_i = parameter_between(i - 1, i + 1), *some_n = parameter_between(n - 2, n);
    hlo_op *value = hlo_tuple(b, OPS(s32(b, RACE_TRIPS), trial & 1 ? some_i : s32(b, i),
                                     trial & 2 ? some_n : s32(b, n), s32(b, 0)));
    const char *texts[3];
    for (int k = 0; k < 3; k++)
      texts[k] = arena_printf(builder_workspace(b), "s32[] %d",
                              (int)(int64_t[]){i, n, race_total(rules, i, n)}[k]);
    GIVES(element(b, hlo_dynamic_while(b, value, race_goes_on, race_step, &rules, NULL), 3),
          ARGS(texts[0], texts[1]), texts[2]);
  }
}

/* ---- Captures ---- */

static hlo_op *plus_captured(void *outer, hlo_builder *builder, hlo_op *x) {
  return hlo_add(builder, x, hlo_capture(builder, outer));
}

static hlo_op *range_of_captured(void *outer, hlo_builder *builder, hlo_op *x) {
  return hlo_add(builder, hlo_range(builder, s32(builder, 0), hlo_capture(builder, outer), NULL),
                 x);
}

static hlo_op *is_below_captured(void *outer, hlo_builder *builder, hlo_op *x) {
  return hlo_lt(builder, x, hlo_mul(builder, hlo_capture(builder, outer), s32(builder, 3)));
}

static hlo_op *add_until_triple(void *outer, hlo_builder *builder, hlo_op *x) {
  hlo_op *sum = hlo_dynamic_while(builder, x, is_below_captured, plus_captured, outer, NULL);
  return hlo_broadcast(builder, sum, DIMS(1));
}

Test(control, functions_capture_ops_from_any_builder_around_them) {
  hlo_op *which = parameter("s32[]"), *n = parameter_between(1, 4);
  hlo_build_function branches[] = {range_of_captured, add_until_triple};
  hlo_op *y = hlo_smart_switch(b, which, which, branches, 2, n);
  HAS_SHAPE(y, "s32[<=4]");
  GIVES(y, ARGS("s32[] 0", "s32[] 3"), "s32[3] {0, 1, 2}");
  GIVES(y, ARGS("s32[] -2", "s32[] 4"), "s32[1] {14}");
  HAS_SHAPE(hlo_smart_switch(b, s32(b, 9), which, branches, 2, n), "s32[1]");
  REFUSED(hlo_smart_switch(b, which, which, branches, 0, n), "it needs a branch");
  REFUSED(hlo_capture(hlo_builder_new("reducer", b), n), "is from outside reducer");
  REFUSED(hlo_capture(b, NULL), "NULL");
}

/* ---- Arrays that grow together, in loops over (trips left, leader, follower) ---- */

static hlo_op *change_both(void *changes, hlo_builder *builder, hlo_op *value) {
  hlo_op *next[] = {hlo_sub(builder, element(builder, value, 0), s32(builder, 1)), NULL, NULL};
  for (int i = 0; i < 2; i++)
    next[1 + i] = ((countdown *)changes)[i].change(builder, element(builder, value, 1 + i));
  return hlo_tuple(builder, next, 3);
}

static hlo_op *is_below_six(void *context, hlo_builder *builder, hlo_op *value) {
  (void)context;
  return is_short(&(int){5}, builder, value);
}

static hlo_op *grow_twice(hlo_builder *builder, hlo_op *x) {
  return grow(builder, grow(builder, x));
}

static hlo_op *together(hlo_build_function condition, countdown leader, countdown follower,
                        const char *bounds) {
  restart();
  hlo_op *value =
      hlo_tuple(b, OPS(parameter("s32[]"), constant("s32[1] {0}"), constant("s32[1] {7}")));
  return hlo_dynamic_while(b, value, condition, change_both, (countdown[]){leader, follower},
                           bounds ? hlo_shape_of(b, bounds) : NULL);
}

Test(control, arrays_that_grow_together_share_a_limit) {
  countdown by_one = {grow}, by_two = {grow_twice}, doubling = {twice};
  HAS_SHAPE(together(is_below_six, by_one, by_one, NULL), "(s32[], s32[<=6], s32[<=6])");
  HAS_SHAPE(together(is_below_six, doubling, doubling, NULL), "(s32[], s32[<=10], s32[<=10])");
  hlo_op *y = together(is_below_six, by_one, by_two, NULL);
  HAS_SHAPE(y, "(s32[], s32[<=6], s32[<=11])");
  GIVES(element(b, y, 2), ARGS("s32[] 99"), "s32[11] {7, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}");
  REFUSED(together(is_below_six, (countdown){shrink}, by_one, NULL), "no bound can be inferred");
}

Test(control, a_bound_may_be_given_for_one_element) {
  countdown by_one = {grow};
  hlo_op *y = together(is_below_six, (countdown){shrink}, by_one, "((), (), s32[<=3])");
  HAS_SHAPE(y, "(s32[], s32[<=1], s32[<=3])");
  GIVES(y, ARGS("s32[] 2"), "(s32[] 0, s32[0] {}, s32[3] {7, 1, 2})");
  RUN_FAILS(y, ARGS("s32[] 3"), "above its bound 3");
  y = together(has_trips_left, by_one, by_one, "((), s32[<=40], ())");
  GIVES(element(b, y, 2), ARGS("s32[] 2"), "s32[3] {7, 1, 2}");
  REFUSED(together(has_trips_left, by_one, by_one, "((), s32[1], ())"), "mark what varies");
  REFUSED(together(has_trips_left, by_one, by_one, "((), s32[<=4])"), "tuple structure");
}
