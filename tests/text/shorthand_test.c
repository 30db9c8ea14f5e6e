/* What XLA's text leaves implied: tuple elements, bounds, and converts between bf16 and f32. */
#include "tests/text/support.h"

static void expect_result(const char *source, const char *const *arguments, const char *want) {
  hlo_module *module = module_of(source);
  EXPECT_RUN(module, arguments, want, 0);
  hlo_module_release(module);
}

Test(shorthand, a_hash_picks_a_tuple_element) {
  const char *source = "e { p = (s32[], (s32[], s32[])) parameter(0) a = add(p#0, s32[] %p#1#1) b "
                       "= multiply(a, p#0) }";
  expect_result(source, ARGS("(s32[] 2, (s32[] 3, s32[] 5))"), "s32[] 14");
  EXPECT_HOLDS(reprinted(source), "multiply(%a, %p_0)");
  FAILS(check_text(entry_with("y = negate(x#0)")), "f32[4] has no element 0");
}

/* 1 + 2^-8 is halfway between two values of bf16, so rounding it first would lose it. */
Test(shorthand, mixed_precision_works_in_f32_and_rounds_once) {
  expect_result("e { x = f32[] parameter(0) y = bf16[] parameter(1) z = bf16[] add(x, y) }",
                ARGS("f32[] 1.00390625", "bf16[] 0.00390625"), "bf16[] 1.0078125");
  expect_result("e { y = bf16[] parameter(0) z = f32[] multiply(y, y) }", ARGS("bf16[] 17"),
                "f32[] 289");
  expect_result("sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) } "
                "e { x = bf16[2] parameter(0) zero = f32[] constant(0) "
                "s = f32[] reduce(x, zero), dimensions={0}, to_apply=sum }",
                ARGS("bf16[2] {256, 1}"), "f32[] 257");
  FAILS(check_text(entry_with("y = f16[4] negate(x)")), "declared as f16[4]");
}

static const char unbounded[] =
    "HloModule m, entry_computation_layout={(f32[?,2], f32[?])->f32[?]}\n"
    "twice (a: f32[?]) -> f32[?] { a = f32[?] parameter(0) b = f32[?] concatenate(a, a), "
    "dimensions={0} }\n"
    "ENTRY e { x = f32[?,2] parameter(0) y = f32[?] parameter(1)\n"
    "  flat = f32[?] reshape(x)\n"
    "  long = f32[?] call(y), to_apply=twice\n"
    "  all = f32[?] concatenate(flat, long), dimensions={0} }";

Test(shorthand, bounds_flow_from_the_parameters) {
  hlo_read_options options = {
      .struct_size = sizeof options, .bound = 3, .bounds = (int64_t[]){1, 0, 5}, .bound_count = 1};
  hlo_module *module;
  OK(hlo_module_read(unbounded, strlen(unbounded), &options, &module));
  EXPECT_HOLDS(printed(module), "(x: f32[<=3,2], y: f32[<=5]) -> f32[<=16]");
  EXPECT_RUN(module, ARGS("f32[1,2] {{1, 2}}", "f32[1] {3}"), "f32[4] {1, 2, 3, 3}", 0);
  hlo_module_release(module);
}

Test(shorthand, a_bound_is_never_guessed) {
  FAILS(check_text(unbounded), "dimension 0 of parameter 0 (x: f32[?,2]) has no bound");
  FAILS(check_text(entry_with("y = f32[?] iota(), iota_dimension=0")), "--bound");
  FAILS(check_text(entry_with("y = f32[?] constant({1})")), "a constant cannot");
}

Test(shorthand, what_we_lack_is_refused_by_name) {
  FAILS(check_text(entry_with("y = f32[4] shuffle(x), dimensions={0}")),
        "`shuffle` is not supported");
  FAILS(check_text(entry_with("y = f32[] dot(x, x), sparsity_config={}")),
        "`sparsity_config` is not supported");
}

/* Devices 0 to 3, transposed, are {{0, 2}, {1, 3}}; the groups run along the first axis. */
Test(shorthand, groups_follow_a_meshs_device_order) {
  hlo_module *module =
      module_of(entry_with("y = f32[4] all-to-all(x), replica_groups=mesh['a'=2,'b'=2], "
                           "device_ids=([2,2]T(1,0)) {'a'}"));
  int_lists groups = op_called(module, "y")->collective.groups;
  cr_expect(groups.count == 2 && int_list_equal(groups.at[0], INTS(0, 1)) &&
            int_list_equal(groups.at[1], INTS(2, 3)));
  hlo_module_release(module);
}
