/* Sizes that do not fit. Tests are named for their rules in docs/dynamic-shapes.md. */
#include "tests/stablehlo/helpers.h"

static void expect_failure(const char *text, const char *const *arguments, const char *words) {
  static const int64_t bounds[] = {3, 4, 1000};
  for (size_t i = 0; i < sizeof bounds / sizeof *bounds; i++) {
    hlo_module *module = mlir_module_of(text, bounds[i]);
    EXPECT_RUN_FAILS(module, arguments, words);
    hlo_module_release(module);
  }
}

Test(checks, c1_c3_element_wise_sizes_must_be_equal_and_one_does_not_repeat) {
  const char *text = "func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {\n"
                     "  %0 = stablehlo.add %a, %b : tensor<?xf32>\n"
                     "  return %0 : tensor<?xf32>\n}";
  expect_failure(text, ARGS("f32[2] {1, 2}", "f32[3] {1, 2, 3}"), "test.mlir:2: sizes 2 and 3");
  expect_failure(text, ARGS("f32[1] {1}", "f32[3] {1, 2, 3}"), "sizes 1 and 3");
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("f32[2] {1, 2}", "f32[2] {3, 4}"), "f32[2] {4, 6}");
}

Test(checks, c6_a_reshape_keeps_every_element) {
  expect_failure("func.func @main(%x: tensor<?xf32>) -> tensor<2x2xf32> {\n"
                 "  %0 = stablehlo.reshape %x : (tensor<?xf32>) -> tensor<2x2xf32>\n"
                 "  return %0 : tensor<2x2xf32>\n}",
                 ARGS("f32[3] {1, 2, 3}"), "has 3 elements, but the result would have 4");
}

Test(checks, a_window_must_fit) {
  expect_failure("func.func @main(%x: tensor<?xf32>, %i: tensor<i32>) -> tensor<2xf32> {\n"
                 "  %0 = stablehlo.dynamic_slice %x, %i, sizes = [2] : (tensor<?xf32>, tensor<i32>)"
                 " -> tensor<2xf32>\n  return %0 : tensor<2xf32>\n}",
                 ARGS("f32[1] {1}", "s32[] 0"), "has size 1, but must have at least 2");
}
