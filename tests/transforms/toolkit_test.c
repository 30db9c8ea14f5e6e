/* Transforms of what the dynamic-shape toolkit builds, and faults that other systems have there. */
#include "dynhlo/list.h"
#include "tests/transforms/laws.h"

#include <string.h>

static hlo_builder *root, *b;
static int64_t parameter_count;

static void begin(void) {
  root = hlo_builder_new("test", NULL);
  b = hlo_builder_new("f", root);
  parameter_count = 0;
}

static void end(void) { hlo_builder_free(root); }

TestSuite(toolkit, .init = begin, .fini = end);

static hlo_op *parameter(const char *shape) {
  return hlo_parameter(b, parameter_count++, hlo_shape_of(b, shape), NULL);
}

static hlo_op *sum_of(hlo_op *x) {
  return hlo_reduce_by(b, x, "add", (int64_t[]){0, 1, 2}, hlo_shape_rank(hlo_op_shape(x)));
}

static hlo_module *module_from(const hlo_computation *entry) {
  hlo_module *module;
  OK(hlo_build_module(root, entry, &module));
  return module;
}

static void expect_laws_for(hlo_op *result, law_case about) {
  hlo_module *module = module_from(hlo_build_computation(b, result));
  expect_laws_of(module, &about);
  hlo_module_release(module);
}

static void expect_gradient(hlo_op *loss, const char *const *arguments, const char *want) {
  hlo_module *module = module_from(hlo_grad(root, hlo_build_computation(b, loss), NULL));
  EXPECT_RUN(module, arguments, want, 1e-6);
  hlo_module_release(module);
}

static bool holds_opcode(const hlo_module *module, const char *opcode) {
  for (size_t c = 0; c < hlo_module_computation_count(module); c++) {
    const hlo_computation *computation = hlo_module_computation(module, c);
    for (size_t i = 0; i < hlo_computation_op_count(computation); i++)
      if (strcmp(hlo_op_opcode(hlo_computation_op(computation, i)), opcode) == 0) return true;
  }
  return false;
}

Test(toolkit, a_gather_of_a_gather_keeps_its_static_dimensions) {
  hlo_op *x = parameter("f32[4,<=10,10]"), *i = parameter("s32[<=3]"), *j = parameter("s32[2]");
  for (int64_t axis = 0; axis <= 2; axis += 2) {
    hlo_op *loss = sum_of(hlo_take(b, hlo_take(b, x, i, axis), j, axis));
    hlo_module *module = module_from(hlo_grad(root, hlo_build_computation(b, loss), NULL));
    char *shape;
    OK(hlo_shape_to_string(hlo_op_shape(hlo_computation_root(hlo_module_entry(module))), &shape));
    cr_expect_str_eq(shape, "(f32[], f32[4,<=10,10])");
    hlo_free(shape);
    hlo_module_release(module);
  }
}

Test(toolkit, a_gather_and_then_a_mask_use_the_actual_size) {
  hlo_op *x = parameter("f32[<=6]"), *taken = hlo_take(b, x, parameter("s32[<=5]"), 0);
  hlo_op *kept = hlo_boolean_mask(b, taken, hlo_gt(b, taken, hlo_constant_float(b, HLO_F32, 0)), 0);
  hlo_op *count = hlo_convert_element_type(b, hlo_get_dimension_size(b, kept, 0), HLO_F32);
  expect_gradient(hlo_div(b, sum_of(kept), count), ARGS("f32[3] {4, -1, 8}", "s32[4] {2, 1, 0, 1}"),
                  "(f32[] 6, f32[3] {0.5, 0, 0.5})");
}

Test(toolkit, a_concatenation_of_masked_vectors) {
  hlo_op *x = parameter("f32[3]"), *y = parameter("f32[4]"),
         *zero = hlo_constant_float(b, HLO_F32, 0);
  hlo_op *parts[] = {hlo_boolean_mask(b, x, hlo_gt(b, x, zero), 0),
                     hlo_boolean_mask(b, y, hlo_gt(b, y, zero), 0)};
  hlo_op *weights = hlo_constant(b, HLO_F32, (int64_t[]){7}, 1, (float[]){1, 2, 3, 4, 5, 6, 7});
  hlo_op *joined = hlo_concat_in_dim(b, parts, 2, 0);
  expect_gradient(sum_of(hlo_mul(b, joined, hlo_tie(b, weights, joined))),
                  ARGS("f32[3] {-1, 1, -1}", "f32[4] {1, -1, -1, 1}"),
                  "(f32[] 6, f32[3] {0, 1, 0}, f32[4] {2, 0, 0, 3})");
}

/* (x, t) -> x gathered at each t along its last axis, which is written as -1. */
static hlo_op *take_last(void *context, hlo_builder *builder, hlo_op *pair) {
  hlo_op *x = hlo_get_tuple_element(builder, pair, 0);
  return hlo_take(builder, x, hlo_get_tuple_element(builder, pair, 1), *(int64_t *)context + 2);
}

static hlo_op *take_as_given(void *context, hlo_builder *builder, hlo_op *pair) {
  (void)context, (void)pair;
  return hlo_builder_fail(builder, "the axis is negative");
}

static const hlo_computation *mapped_gather(void) {
  hlo_builder *one = hlo_builder_new("gather", root);
  int64_t axis = -1;
  hlo_op *pair[] = {hlo_parameter(one, 0, hlo_shape_of(one, "f32[1,2]"), "x"),
                    hlo_parameter(one, 1, hlo_shape_of(one, "s32[]"), "t")};
  hlo_op *is_negative =
      hlo_lt(one, hlo_constant_int(one, HLO_S32, axis), hlo_constant_int(one, HLO_S32, 0));
  hlo_op *taken = hlo_smart_conditional(one, is_negative, hlo_tuple(one, pair, 2), take_last,
                                        take_as_given, &axis);
  hlo_vmap_options options = {sizeof options, (int64_t[]){HLO_NOT_MAPPED, 0}, 2};
  return hlo_vmap(root, hlo_build_computation(one, taken), 2, &options);
}

Test(toolkit, a_mapped_gather_needs_no_control_flow_and_its_gradient_sums_the_axis) {
  hlo_module *module = module_from(mapped_gather());
  cr_expect(holds_opcode(module, "gather") && !holds_opcode(module, "conditional") &&
            !holds_opcode(module, "while"));
  hlo_module_release(module);
  hlo_op *operands[2] = {parameter("f32[1,2]")};
  operands[1] = parameter("s32[2]");
  hlo_op *loss = sum_of(hlo_call(b, mapped_gather(), operands, 2));
  expect_gradient(loss, ARGS("f32[1,2] {{0, 0}}", "s32[2] {0, 1}"), "(f32[] 0, f32[1,2] {{1, 1}})");
  expect_gradient(loss, ARGS("f32[1,2] {{0, 0}}", "s32[2] {1, 1}"), "(f32[] 0, f32[1,2] {{0, 2}})");
}

/* Loops over (a count, a value) that run three times. */
static hlo_op *below_three(void *context, hlo_builder *builder, hlo_op *state) {
  (void)context;
  return hlo_lt(builder, hlo_get_tuple_element(builder, state, 0),
                hlo_constant_int(builder, HLO_S32, 3));
}

typedef hlo_op *value_function(hlo_builder *builder, hlo_op *value);

static hlo_op *count_and_apply(void *context, hlo_builder *builder, hlo_op *state) {
  hlo_op *next[2] = {hlo_add(builder, hlo_get_tuple_element(builder, state, 0),
                             hlo_constant_int(builder, HLO_S32, 1))};
  next[1] = (*(value_function **)context)(builder, hlo_get_tuple_element(builder, state, 1));
  return hlo_tuple(builder, next, 2);
}

static hlo_op *three_times(value_function *apply, hlo_op *value) {
  hlo_op *state = hlo_tuple(b, (hlo_op *[]){hlo_constant_int(b, HLO_S32, 0), value}, 2);
  return hlo_get_tuple_element(
      b, hlo_dynamic_while(b, state, below_three, count_and_apply, &apply, NULL), 1);
}

static hlo_op *square_each(hlo_builder *builder, hlo_op *x) {
  hlo_builder *one = hlo_builder_new("square", root);
  hlo_op *element = hlo_parameter(one, 0, hlo_shape_of(one, "f32[]"), NULL);
  hlo_vmap_options dynamic = {.struct_size = sizeof dynamic, .is_dynamic = true};
  return hlo_call(
      builder,
      hlo_vmap(root, hlo_build_computation(one, hlo_mul(one, element, element)), 4, &dynamic), &x,
      1);
}

Test(toolkit, a_loop_whose_body_holds_a_vmap) {
  expect_gradient(sum_of(three_times(square_each, parameter("f32[<=4]"))), ARGS("f32[2] {1, 2}"),
                  "(f32[] 257, f32[2] {8, 1024})");
}

static hlo_op *append_sines(hlo_builder *builder, hlo_op *x) {
  hlo_op *first = hlo_slice_in_dim(builder, x, 0, 2, 1, 0);
  return hlo_concat_in_dim(builder, (hlo_op *[]){hlo_sin(builder, first), x}, 2, 0);
}

Test(toolkit, a_growing_loop) {
  expect_laws_for(three_times(append_sines, parameter("f64[<=3]")), (law_case){"growing"});
}

static hlo_op *push_sine_of_last(hlo_builder *builder, hlo_op *list) {
  hlo_op *last = hlo_get_tuple_element(builder, hlo_list_pop(builder, list), 1);
  return hlo_list_push(builder, list, hlo_sin(builder, last));
}

Test(toolkit, lists) {
  hlo_op *x = parameter("f64[<=3]"), *y = parameter("f64[<=2]"),
         *one = hlo_constant_int(b, HLO_S32, 1);
  hlo_op *list = hlo_list_push(b, hlo_list_empty(b, HLO_F64, (int64_t[]){-1}, 1, 5), x);
  list = hlo_list_set(b, three_times(push_sine_of_last, list), one, y);
  hlo_op *results[] = {hlo_list_stack(b, list), hlo_list_concat(b, list),
                       hlo_list_get(b, list, one)};
  expect_laws_for(hlo_tuple(b, results, 3), (law_case){"lists"});
}

Test(toolkit, masks_and_run_time_sizes) {
  hlo_op *x = parameter("f64[<=4,2]"), *mask = parameter("pred[<=4]");
  hlo_op *n = hlo_set_bound(b, parameter("s32[]"), 4),
         *sizes = hlo_size_vector(b, (hlo_op *[]){n, n}, 2);
  hlo_op *rows = hlo_tie(b, x, hlo_broadcast_in_dim(b, mask, (int64_t[]){4, 2}, 2, (int64_t[]){0}));
  hlo_op *kept =
      hlo_boolean_mask(b, rows, hlo_tie(b, mask, hlo_reduce_by(b, x, "add", (int64_t[]){1}, 1)), 0);
  hlo_op *flat = hlo_reshape_to(b, hlo_resize(b, kept, sizes),
                                hlo_constant(b, HLO_S32, (int64_t[]){1}, 1, (int32_t[]){-1}));
  hlo_op *results[] = {hlo_tile(b, kept, sizes), hlo_reshape_to(b, flat, sizes),
                       hlo_pad_by(b, kept, sum_of(x), sizes, NULL, NULL),
                       hlo_slice_range_in_dim(b, x, n, NULL, NULL, 0),
                       hlo_cumsum(b, kept, 0, true)};
  expect_laws_for(hlo_tuple(b, results, 5), (law_case){"sizes", .never_mapped = 6});
}

static const hlo_computation *sines_of_first(int64_t count) {
  hlo_builder *branch = hlo_builder_new("first", root);
  hlo_op *x = hlo_parameter(branch, 0, hlo_shape_of(branch, "f64[4]"), NULL);
  return hlo_build_computation(branch,
                               hlo_sin(branch, hlo_slice_in_dim(branch, x, 0, count, 1, 0)));
}

Test(toolkit, a_dynamic_conditional) {
  hlo_op *p = parameter("pred[]"), *x = parameter("f64[4]");
  hlo_op *picked = hlo_dynamic_conditional(b, p, x, sines_of_first(2), x, sines_of_first(3));
  expect_laws_for(picked, (law_case){"picked", .never_mapped = 1});
  expect_laws_for(sum_of(picked), (law_case){"summed"});
  hlo_module *mapped = module_from(hlo_vmap(root, hlo_build_computation(b, picked), 2, NULL));
  const char *zeros = "f64[2,4] {{0, 0, 0, 0}, {0, 0, 0, 0}}";
  EXPECT_RUN(mapped, ARGS("pred[2] {1, 1}", zeros), "f64[2,2] {{0, 0}, {0, 0}}", 0);
  EXPECT_RUN_FAILS(mapped, ARGS("pred[2] {1, 0}", zeros),
                   "differ between mapped elements: it is both 2 and 3");
  hlo_module_release(mapped);
}

Test(toolkit, a_mapped_mask_gives_padded_results_with_their_sizes) {
  hlo_op *x = parameter("f64[<=3]"), *kept = hlo_boolean_mask(b, x, parameter("pred[<=3]"), 0);
  const hlo_computation *f =
      hlo_build_computation(b, hlo_tuple(b, (hlo_op *[]){kept, sum_of(kept)}, 2));
  hlo_vmap_options options = {.struct_size = sizeof options, .is_dynamic = true, .ragged = true};
  hlo_module *padded = module_from(hlo_vmap(root, f, 4, &options));
  const char *rows = "f64[3,3] {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}";
  const char *masks = "pred[3,3] {{0, 1, 0}, {0, 0, 0}, {1, 0, 1}}";
  EXPECT_RUN(padded, ARGS(rows, masks),
             "((f64[3,2] {{2, 0}, {0, 0}, {7, 9}}, f64[3] {2, 0, 16}),"
             " (s32[3,1] {{1}, {0}, {2}}, s32[3,0] {{}, {}, {}}))",
             0);
  EXPECT_RUN(padded, ARGS("f64[0,3] {}", "pred[0,3] {}"),
             "((f64[0,0] {}, f64[0] {}), (s32[0,1] {}, s32[0,0] {}))", 0);
  hlo_module *plain = module_from(hlo_vmap(root, f, 3, NULL));
  EXPECT_RUN_FAILS(plain, ARGS(rows, masks), "it is both 1 and 0; the option `ragged`");
  hlo_module_release(padded);
  hlo_module_release(plain);
}

Test(toolkit, sizes_may_differ_inside_a_mapped_function) {
  hlo_op *x = parameter("f64[<=4,2]"), *n = hlo_set_bound(b, parameter("s32[]"), 4);
  hlo_op *sums = hlo_reduce_by(b, x, "add", (int64_t[]){1}, 1);
  hlo_op *kept = hlo_boolean_mask(b, x, hlo_gt(b, sums, hlo_constant_int(b, HLO_F64, 0)), 0);
  hlo_op *mixed = hlo_add(b, hlo_sin(b, x), sum_of(kept));
  hlo_op *tail = hlo_slice_range_in_dim(b, mixed, n, NULL, NULL, 0);
  hlo_op *results[] = {hlo_mul(b, sums, sum_of(hlo_cumsum(b, tail, 0, false))),
                       hlo_get_dimension_size(b, kept, 0), sums};
  expect_laws_for(hlo_tuple(b, results, 3), (law_case){"ragged"});
}

Test(toolkit, stop_gradient) {
  hlo_op *x = parameter("f32[<=3]");
  hlo_op *held = hlo_get_tuple_element(b, hlo_stop_gradient(b, hlo_tuple(b, &x, 1)), 0);
  const hlo_computation *f =
      hlo_build_computation(b, sum_of(hlo_mul(b, hlo_mul(b, x, held), hlo_stop_gradient(b, x))));
  hlo_module *module = module_from(hlo_grad(root, f, NULL));
  EXPECT_RUN(module, ARGS("f32[2] {2, 3}"), "(f32[] 35, f32[2] {4, 9})", 0);
  hlo_module_release(module);
  module = module_from(hlo_jvp(root, hlo_vmap(root, hlo_grad(root, f, NULL), 1, NULL), NULL));
  EXPECT_RUN(module, ARGS("f32[1,2] {{2, 3}}", "f32[1,2] {{1, 1}}"),
             "((f32[1] {35}, f32[1,2] {{4, 9}}), (f32[1] {13}, f32[1,2] {{0, 0}}))", 0);
  hlo_module_release(module);
}

Test(toolkit, orders_and_segments) {
  hlo_op *x = parameter("f64[<=4]"), *y = parameter("f64[<=3,2]");
  hlo_op *sorted = hlo_take(b, x, hlo_argsort(b, x, 0, false), 0);
  hlo_op *firsts = hlo_take(b, y, hlo_constant_int(b, HLO_S32, 0), 1);
  hlo_op *ids = hlo_searchsorted(b, sorted, firsts, false),
         *count = hlo_get_dimension_size(b, x, 0);
  hlo_op *results[] = {sorted, hlo_take(b, sorted, hlo_searchsorted(b, sorted, y, true), 0),
                       hlo_segment_reduce(b, y, ids, count, "add"),
                       hlo_segment_reduce(b, y, ids, count, "multiply")};
  expect_laws_for(hlo_tuple(b, results, 4), (law_case){"segments"});
}

Test(toolkit, repeats) {
  hlo_op *x = parameter("f64[<=4,2]"), *n = hlo_get_dimension_size(b, x, 0);
  hlo_op *counts = hlo_range(b, hlo_constant_int(b, HLO_S32, 0), n, NULL);
  hlo_op *results[] = {hlo_repeat(b, x, counts, 0, 0), hlo_repeat(b, x, n, 1, 0)};
  expect_laws_for(hlo_tuple(b, results, 2), (law_case){"repeats"});
}
