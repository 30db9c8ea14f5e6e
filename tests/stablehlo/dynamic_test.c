/* Dimensions written `?`: where their bounds come from, and that no result depends on them. */
#include "tests/stablehlo/helpers.h"

#include "tests/support/files.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char outer_product[] =
    "func.func @main(%x: tensor<?xi32> loc(\"x\"), %y: tensor<?xi32>) {\n"
    "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
    "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
    "  %m = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
    "  %ms = stablehlo.reshape %m : (tensor<i32>) -> tensor<1xi32>\n"
    "  %s = stablehlo.concatenate %ns, %ms, %ms, dim = 0 : (tensor<1xi32>, tensor<1xi32>, "
    "tensor<1xi32>) -> tensor<3xi32>\n"
    "  %0 = stablehlo.dynamic_broadcast_in_dim %x, %s, dims = [0] : (tensor<?xi32>, "
    "tensor<3xi32>) -> tensor<?x?x?xi32>\n"
    "  return %0 : tensor<?x?x?xi32>\n"
    "}\n";

static hlo_error *read_outer_product(hlo_read_options options, const char *want) {
  hlo_module *module;
  char *shape;
  options.struct_size = sizeof options;
  hlo_error *error = hlo_module_read(outer_product, strlen(outer_product), &options, &module);
  if (error) return error;
  OK(hlo_shape_to_string(hlo_op_shape(hlo_computation_root(hlo_module_entry(module))), &shape));
  cr_expect_str_eq(shape, want);
  hlo_free(shape);
  hlo_module_release(module);
  return NULL;
}

Test(dynamic, bounds_come_from_the_options) {
  hlo_literal *samples[] = {literal_of("s32[2] {1, 2}"), literal_of("s32[3] {1, 2, 3}")};
  hlo_read_options options = {0};
  FAILS(read_outer_product(options, ""),
        "dimension 0 of parameter 0 (x: s32[?]) has no bound; pass --bound N or --bound 0:0=N");
  options.arguments = samples;
  options.argument_count = 2;
  OK(read_outer_product(options, "s32[<=2,<=3,<=3]"));
  options.bound = 9;
  OK(read_outer_product(options, "s32[<=9,<=9,<=9]"));
  options.bound = 1000000; /* Its cube is past the limit on elements. */
  OK(read_outer_product(options, "s32[<=2,<=3,<=3]"));
  options = (hlo_read_options){.bound = 9, .bounds = (int64_t[]){1, 0, 4}, .bound_count = 1};
  OK(read_outer_product(options, "s32[<=9,<=4,<=4]"));
  options.bounds = (int64_t[]){2, 0, 4};
  FAILS(read_outer_product(options, ""), "there are only 2");
  options.bounds = (int64_t[]){1, 1, 4};
  FAILS(read_outer_product(options, ""), "dimension 1 is not a `?`");
  options.bounds = (int64_t[]){1, 0, -4};
  FAILS(read_outer_product(options, ""), "the bound -4");
  for (int i = 0; i < 2; i++) hlo_literal_release(samples[i]);
}

static hlo_error *read_and_release(void *text) {
  hlo_module *module;
  hlo_error *error = read_mlir(text, 8, &module);
  hlo_module_release(module);
  return error;
}

Test(dynamic, each_failed_allocation_is_an_error) {
  fail_each_allocation(read_and_release, (void *)outer_product);
}

Test(dynamic, bounded_types) {
  EXPECT_MLIR(
      "!some = tensor<?xi32, #stablehlo.bounds<4>>\n"
      "!rows = tensor<?x2xi32, #stablehlo.type_extensions<bounds = [4, ?]>>\n"
      "func.func @main(%x: tensor<4xi32>, %n: tensor<i32>, %t: tuple<!some>) {\n"
      "  %0 = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<4xi32>, tensor<i32>) -> "
      "!some\n"
      "  %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (!some) -> !rows\n"
      "  %2 = stablehlo.reshape %1 : (!rows) -> tensor<?xi32, #stablehlo.bounds<8>>\n"
      "  %s = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %3 = stablehlo.dynamic_iota %s, dim = 0 : (tensor<1xi32>) -> !some\n"
      "  return %2, %3, %t : tensor<?xi32>, !some, tuple<!some>\n"
      "}\n",
      ARGS("s32[4] {5, 6, 7, 8}", "s32[] 2", "(s32[1] {3})"),
      "(s32[4] {5, 5, 6, 6}, s32[2] {0, 1}, (s32[1] {3}))");
}

Test(dynamic, a_size_may_come_from_data) {
  const char *text =
      "func.func @main(%s: tensor<1xi64>) {\n"
      "  %0 = stablehlo.dynamic_iota %s, dim = 0 : (tensor<1xi64>) -> tensor<?xi32>\n"
      "  return %0 : tensor<?xi32> }";
  hlo_module *module = mlir_module_of(text, 0);
  EXPECT_RUN(module, ARGS("s64[1] {3}"), "s32[3] {0, 1, 2}", 0);
  EXPECT_RUN_FAILS(module, ARGS("s64[1] {4294967299}"), "above its bound");
  hlo_module_release(module);
}

Test(dynamic, static_results_of_sizes_from_data) {
  EXPECT_MLIR("func.func @main(%x: tensor<2xi32>, %z: tensor<i32>, %a: tensor<1xi32>, %s: "
              "tensor<2xi32>) {\n"
              "  %0 = stablehlo.dynamic_pad %x, %z, %a, %a, %a : (tensor<2xi32>, tensor<i32>, "
              "tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xi32>\n"
              "  %1 = stablehlo.dynamic_reshape %0, %s : (tensor<5xi32>, tensor<2xi32>) -> "
              "tensor<1x?xi32>\n"
              "  return %1 : tensor<1x?xi32>\n"
              "}\n",
              ARGS("s32[2] {7, 8}", "s32[] 0", "s32[1] {1}", "s32[2] {1, 5}"),
              "s32[1,5] {{0, 7, 0, 8, 0}}");
}

Test(dynamic, padding_from_data_may_be_negative) {
  const char *text =
      "!two = tensor<2xi64>\n"
      "func.func @main(%x: tensor<1x2xi32>, %z: tensor<i32>, %l: !two, %h: !two, %i: !two) {\n"
      "  %0 = stablehlo.dynamic_pad %x, %z, %l, %h, %i : (tensor<1x2xi32>, tensor<i32>, "
      "!two, !two, !two) -> tensor<?x?xi32>\n"
      "  return %0 : tensor<?x?xi32> }";
  EXPECT_MLIR(
      text,
      ARGS("s32[1,2] {{7, 8}}", "s32[] 0", "s64[2] {1, -100}", "s64[2] {0, 1}", "s64[2] {0, 100}"),
      "s32[2,3] {{0, 0, 0}, {0, 8, 0}}");
}

Test(dynamic, assertions_fill_in_sizes) {
  const char *text =
      "func.func @main(%x: tensor<?xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %c = stablehlo.constant dense<2> : tensor<i32>\n"
      "  %ok = stablehlo.compare GE, %n, %c : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "  stablehlo.custom_call @shape_assertion(%ok, %n, %c) {error_message = \"b = {0} is "
      "below {1}\", has_side_effect = true} : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()\n"
      "  %0 = stablehlo.slice %x [0:2] : (tensor<?xi32>) -> tensor<2xi32>\n"
      "  return %0 : tensor<2xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[2] {4, 5}"), "s32[2] {4, 5}");
  hlo_module *module = mlir_module_of(text, 8);
  EXPECT_RUN_FAILS(module, ARGS("s32[1] {4}"), "b = 1 is below 2");
  hlo_module_release(module);
  FAILS(read_mlir(text, 1, &module),
        "no sizes within the bounds pass this check: b = 1 is below 2");
}

Test(dynamic, sizes_that_break_their_types_fail_the_run) {
  hlo_module *module = mlir_module_of("!any = tensor<?xi32>\n"
                                      "func.func @main(%x: !any, %y: !any) {\n"
                                      "  %0 = chlo.broadcast_add %x, %y : (!any, !any) -> !any\n"
                                      "  %1 = tensor.cast %0 : !any to tensor<2xi32>\n"
                                      "  return %1 : tensor<2xi32> }",
                                      8);
  EXPECT_RUN(module, ARGS("s32[2] {1, 2}", "s32[1] {10}"), "s32[2] {11, 12}", 0);
  EXPECT_RUN_FAILS(module, ARGS("s32[2] {1, 2}", "s32[3] {1, 2, 3}"), "cannot be broadcast");
  EXPECT_RUN_FAILS(module, ARGS("s32[1] {1}", "s32[1] {1}"),
                   "declared as s32[2], but dimension 0 has size 1");
  hlo_module_release(module);
}

Test(dynamic, slices_and_updates) {
  const char *text =
      "func.func @main(%x: tensor<?xi32>, %u: tensor<?xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %m = stablehlo.get_dimension_size %u, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ms = stablehlo.reshape %m : (tensor<i32>) -> tensor<1xi32>\n"
      "  %z = stablehlo.constant dense<0> : tensor<i32>\n"
      "  %c0 = stablehlo.constant dense<0> : tensor<1xi32>\n"
      "  %c1 = stablehlo.constant dense<1> : tensor<1xi32>\n"
      "  %c2 = stablehlo.constant dense<2> : tensor<1xi32>\n"
      "  %0 = stablehlo.dynamic_update_slice %x, %u, %n : (tensor<?xi32>, tensor<?xi32>, "
      "tensor<i32>) -> tensor<?xi32>\n"
      "  %1 = stablehlo.real_dynamic_slice %x, %ms, %ns, %c1 : (tensor<?xi32>, tensor<1xi32>, "
      "tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>\n"
      "  %2 = stablehlo.real_dynamic_slice %x, %c0, %ns, %c2 : (tensor<?xi32>, tensor<1xi32>, "
      "tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>\n"
      "  %3 = \"stablehlo.dynamic_gather\"(%x, %c1, %ms) {dimension_numbers = "
      "#stablehlo.gather<offset_dims = [0], start_index_map = [0]>} : (tensor<?xi32>, "
      "tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>\n"
      "  %4 = stablehlo.dynamic_pad %u, %z, %ms, %c0, %c1 : (tensor<?xi32>, tensor<i32>, "
      "tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>\n"
      "  return %0, %1, %2, %3, %4 : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, "
      "tensor<?xi32>, tensor<?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(
      text, 3, ARGS("s32[3] {1, 2, 3}", "s32[2] {8, 9}"),
      "(s32[3] {1, 8, 9}, s32[1] {3}, s32[2] {1, 3}, s32[2] {2, 3}, s32[5] {0, 0, 8, 0, 9})");
  EXPECT_AT_ANY_BOUND(text, 1, ARGS("s32[1] {1}", "s32[1] {8}"),
                      "(s32[1] {8}, s32[0] {}, s32[1] {1}, s32[1] {1}, s32[2] {0, 8})");
  EXPECT_AT_ANY_BOUND(text, 1, ARGS("s32[1] {1}", "s32[0] {}"),
                      "(s32[1] {1}, s32[1] {1}, s32[1] {1}, s32[0] {}, s32[0] {})");
}

Test(dynamic, computed_windows) {
  const char *text =
      "func.func private @sum(%p: tensor<i32>, %q: tensor<i32>) -> tensor<i32> {\n"
      "  %s = stablehlo.add %p, %q : tensor<i32>\n"
      "  return %s : tensor<i32>\n"
      "}\n"
      "!one = tensor<1xi32>\n"
      "func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %m = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ms = stablehlo.reshape %m : (tensor<i32>) -> tensor<1xi32>\n"
      "  %z = stablehlo.constant dense<0> : tensor<i32>\n"
      "  %c0 = stablehlo.constant dense<0> : tensor<1xi32>\n"
      "  %c1 = stablehlo.constant dense<1> : tensor<1xi32>\n"
      "  %c2 = stablehlo.constant dense<2> : tensor<1xi32>\n"
      "  %less = stablehlo.subtract %ns, %c1 : !one\n"
      "  %upp = stablehlo.concatenate %less, %c0, dim = 0 : (!one, !one) -> tensor<2xi32>\n"
      "  %upq = stablehlo.reshape %upp : (tensor<2xi32>) -> tensor<1x2xi32>\n"
      "  %up = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %z, %ns, %c1, %c1, "
      "%c1, %upq) {called_computations = [@sum]} : (tensor<?xi32>, tensor<i32>, !one, !one, "
      "!one, !one, tensor<1x2xi32>) -> tensor<?xi32>\n"
      "  %downp = stablehlo.concatenate %c0, %less, dim = 0 : (!one, !one) -> tensor<2xi32>\n"
      "  %downq = stablehlo.reshape %downp : (tensor<2xi32>) -> tensor<1x2xi32>\n"
      "  %down = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %z, %ns, %c1, %c1, "
      "%c1, %downq) {called_computations = [@sum]} : (tensor<?xi32>, tensor<i32>, !one, !one, "
      "!one, !one, tensor<1x2xi32>) -> tensor<?xi32>\n"
      "  %anyp = stablehlo.concatenate %c0, %c0, dim = 0 : (!one, !one) -> tensor<2xi32>\n"
      "  %anyq = stablehlo.reshape %anyp : (tensor<2xi32>) -> tensor<1x2xi32>\n"
      "  %any = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %z, %ms, %c1, %c1, "
      "%c1, %anyq) {called_computations = [@sum]} : (tensor<?xi32>, tensor<i32>, !one, !one, "
      "!one, !one, tensor<1x2xi32>) -> tensor<?xi32>\n"
      "  %pairsp = stablehlo.concatenate %ms, %c0, dim = 0 : (!one, !one) -> tensor<2xi32>\n"
      "  %pairsq = stablehlo.reshape %pairsp : (tensor<2xi32>) -> tensor<1x2xi32>\n"
      "  %pairs = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %z, %c2, %c2, "
      "%c1, %c1, %pairsq) {called_computations = [@sum]} : (tensor<?xi32>, tensor<i32>, !one, "
      "!one, !one, !one, tensor<1x2xi32>) -> tensor<?xi32>\n"
      "  return %up, %down, %any, %pairs : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, "
      "tensor<?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(
      text, 4, ARGS("s32[4] {1, 2, 3, 4}", "s32[3] {0, 0, 0}"),
      "(s32[4] {1, 3, 6, 10}, s32[4] {10, 9, 7, 4}, s32[2] {6, 9}, s32[3] {0, 1, 5})");
  EXPECT_AT_ANY_BOUND(text, 1, ARGS("s32[1] {7}", "s32[1] {0}"),
                      "(s32[1] {7}, s32[1] {7}, s32[1] {7}, s32[1] {7})");
}

Test(dynamic, computed_convolution_padding) {
  const char *text =
      "func.func @main(%x: tensor<1x?x1xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 1 : (tensor<1x?x1xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %c = stablehlo.constant dense<2> : tensor<1xi32>\n"
      "  %odd = stablehlo.remainder %ns, %c : tensor<1xi32>\n"
      "  %p = stablehlo.broadcast_in_dim %odd, dims = [0] : (tensor<1xi32>) -> tensor<1x2xi32>\n"
      "  %k = stablehlo.constant dense<[[[1]], [[10]]]> : tensor<2x1x1xi32>\n"
      "  %0 = \"stablehlo.dynamic_conv\"(%x, %k, %p) {dimension_numbers = #stablehlo.conv<[b, "
      "0, f]x[0, i, o]->[b, f, 0]>, window_strides = array<i64: 2>} : (tensor<1x?x1xi32>, "
      "tensor<2x1x1xi32>, tensor<1x2xi32>) -> tensor<1x1x?xi32>\n"
      "  return %0 : tensor<1x1x?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 3, ARGS("s32[1,3,1] {{{1}, {2}, {3}}}"), "s32[1,1,2] {{{10, 32}}}");
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[1,2,1] {{{1}, {2}}}"), "s32[1,1,1] {{{21}}}");
}

Test(dynamic, a_shorter_kernel_gives_a_longer_result) {
  const char *text =
      "!row = tensor<1x1x?xi32>\n"
      "func.func @main(%x: !row, %k: !row) {\n"
      "  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], "
      "window = {} : (!row, !row) -> !row\n"
      "  return %0 : !row }";
  EXPECT_AT_ANY_BOUND(text, 3, ARGS("s32[1,1,3] {{{1, 2, 3}}}", "s32[1,1,2] {{{10, 1}}}"),
                      "s32[1,1,2] {{{12, 23}}}");
}

Test(dynamic, computed_top_k) {
  const char *text =
      "func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %0:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %n) : (tensor<?xi32>, "
      "tensor<i32>) -> (tensor<?xi32>, tensor<?xi32>)\n"
      "  return %0#0, %0#1 : tensor<?xi32>, tensor<?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 4, ARGS("s32[4] {3, 7, 1, 7}", "s32[3] {0, 0, 0}"),
                      "(s32[3] {7, 7, 3}, s32[3] {1, 3, 0})");
}

Test(dynamic, a_loop_may_grow_its_value) {
  const char *text =
      "func.func @main(%x: tensor<?xi32>) {\n"
      "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
      "  %one = stablehlo.constant dense<1> : tensor<i32>\n"
      "  %0:2 = stablehlo.while(%i = %zero, %all = %x) : tensor<i32>, tensor<?xi32>\n"
      "  cond {\n"
      "    %go = stablehlo.compare LE, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "    stablehlo.return %go : tensor<i1>\n"
      "  } do {\n"
      "    %next = stablehlo.add %i, %one : tensor<i32>\n"
      "    %last = stablehlo.reshape %next : (tensor<i32>) -> tensor<1xi32>\n"
      "    %more = stablehlo.concatenate %all, %last, dim = 0 : (tensor<?xi32>, tensor<1xi32>) "
      "-> tensor<?xi32>\n"
      "    stablehlo.return %next, %more : tensor<i32>, tensor<?xi32>\n"
      "  }\n"
      "  return %0#1 : tensor<?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 1, ARGS("s32[1] {9}"), "s32[3] {9, 1, 2}");
}

Test(dynamic, sizes_stay_known_in_a_loop) {
  const char *text =
      "module attributes {jax.uses_shape_polymorphism = true} {\n"
      "func.func @main(%x: tensor<?xi32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %one = stablehlo.constant dense<1> : tensor<i32>\n"
      "  %0:3 = stablehlo.while(%i = %one, %sum = %x, %size = %ns) : tensor<i32>, "
      "tensor<?xi32>, tensor<1xi32>\n"
      "  cond {\n"
      "    %go = stablehlo.compare LE, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "    stablehlo.return %go : tensor<i1>\n"
      "  } do {\n"
      "    %next = stablehlo.add %i, %one : tensor<i32>\n"
      "    %a = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>\n"
      "    %b = stablehlo.dynamic_broadcast_in_dim %i, %ns, dims = [] : (tensor<i32>, "
      "tensor<1xi32>) -> tensor<?xi32>\n"
      "    %c = stablehlo.multiply %a, %b : tensor<?xi32>\n"
      "    %more = stablehlo.add %sum, %c : tensor<?xi32>\n"
      "    stablehlo.return %next, %more, %size : tensor<i32>, tensor<?xi32>, tensor<1xi32>\n"
      "  }\n"
      "  return %0#1 : tensor<?xi32>\n"
      "}\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 3, ARGS("s32[3] {1, 1, 1}"), "s32[3] {1, 7, 13}");
}

Test(dynamic, broadcasting_ops_repeat_a_size_of_one) {
  const char *text =
      "func.func @main(%x: tensor<?x1xi32>, %y: tensor<?xi32>, %z: tensor<2xi32>) {\n"
      "  %0 = chlo.broadcast_add %x, %y : (tensor<?x1xi32>, tensor<?xi32>) -> tensor<?x?xi32>\n"
      "  %1 = chlo.broadcast_multiply %y, %z : (tensor<?xi32>, tensor<2xi32>) -> tensor<2xi32>\n"
      "  %2 = chlo.broadcast_subtract %x, %z {broadcast_dimensions = array<i64: 0>} : "
      "(tensor<?x1xi32>, tensor<2xi32>) -> tensor<2x1xi32>\n"
      "  return %0, %1, %2 : tensor<?x?xi32>, tensor<2xi32>, tensor<2x1xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[2,1] {{1}, {2}}", "s32[1] {10}", "s32[2] {3, 5}"),
                      "(s32[2,1] {{11}, {12}}, s32[2] {30, 50}, s32[2,1] {{-2}, {-3}})");
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[1,1] {{1}}", "s32[2] {10, 20}", "s32[2] {3, 5}"),
                      "(s32[1,2] {{11, 21}}, s32[2] {30, 100}, s32[2,1] {{-2}, {-4}})");
}

Test(dynamic, sizes_in_other_dialects) {
  const char *text =
      "func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) {\n"
      "  %c0 = arith.constant 0 : index\n"
      "  %a = shape.shape_of %x : tensor<?xi32> -> tensor<1xindex>\n"
      "  %b = shape.const_shape [2, 1] : tensor<2xindex>\n"
      "  %w = shape.cstr_broadcastable %a, %b : tensor<1xindex>, tensor<2xindex>\n"
      "  %s = shape.broadcast %a, %b : tensor<1xindex>, tensor<2xindex> -> tensor<2xindex>\n"
      "  %0 = shape.assuming %w -> (tensor<?x?xi32>) {\n"
      "    %r = stablehlo.dynamic_broadcast_in_dim %x, %s, dims = [1] : (tensor<?xi32>, "
      "tensor<2xindex>) -> tensor<?x?xi32>\n"
      "    shape.assuming_yield %r : tensor<?x?xi32>\n"
      "  }\n"
      "  %all = shape.num_elements %s : tensor<2xindex> -> index\n"
      "  %m = tensor.dim %y, %c0 : tensor<?xi32>\n"
      "  %n = tensor.extract %a[%c0] : tensor<1xindex>\n"
      "  %less = arith.cmpi slt, %m, %n : index\n"
      "  %least = arith.select %less, %m, %n : index\n"
      "  %sum = arith.addi %all, %least : index\n"
      "  %small = arith.index_cast %sum : index to i32\n"
      "  %size = tensor.from_elements %small : tensor<1xi32>\n"
      "  %1 = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>\n"
      "  return %0, %1 : tensor<?x?xi32>, tensor<?xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[2] {4, 5}", "s32[1] {0}"),
                      "(s32[2,2] {{4, 5}, {4, 5}}, s32[5] {0, 1, 2, 3, 4})");
}

Test(dynamic, custom_calls_take_bounds_from_their_size_operands) {
  const char *text =
      "func.func @main(%x: tensor<?x2x2xf32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2x2xf32>) -> tensor<i32>\n"
      "  %ns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>\n"
      "  %two = stablehlo.constant dense<2> : tensor<2xi32>\n"
      "  %s = stablehlo.concatenate %ns, %two, dim = 0 : (tensor<1xi32>, tensor<2xi32>) -> "
      "tensor<3xi32>\n"
      "  %0:2 = stablehlo.custom_call @lapack_spotrf_ffi(%x, %s, %ns) "
      "{indices_of_shape_operands = dense<[1, 2]> : tensor<2xi64>, mhlo.backend_config = {uplo "
      "= 76 : ui8}} : (tensor<?x2x2xf32>, tensor<3xi32>, tensor<1xi32>) -> (tensor<?x2x2xf32>, "
      "tensor<?xi32>)\n"
      "  return %0#1 : tensor<?xi32>\n"
      "}\n";
  EXPECT_HLO(text, "(f32[<=8,2,2]{1,2,0}, s32[<=8]{0}) custom-call(");
  EXPECT_HLO(text, "{uplo = 76 : ui8}");
}

enum { DRAWS = 10000 };

/* 100 by 100 random numbers, as doubles. */
static hlo_literal *drawn(const char *distribution, const char *type, const char *first,
                          const char *second, int64_t bound) {
  char text[512];
  snprintf(text, sizeof text,
           "!t = tensor<%s> !sizes = tensor<2xi32>\n"
           "!all = tensor<?x?x%s, #stablehlo.bounds<%lld, %lld>>\n"
           "func.func @main(%%a: !t, %%b: !t, %%s: !sizes) {\n"
           "  %%0 = stablehlo.rng %%a, %%b, %%s, distribution = %s : (!t, !t, !sizes) -> !all\n"
           "  %%1 = stablehlo.convert %%0 : (!all) -> tensor<?x?xf64>\n"
           "  return %%1 : tensor<?x?xf64> }",
           type, type, (long long)bound, (long long)bound, distribution);
  hlo_module *module = mlir_module_of(text, 0);
  hlo_literal *result;
  OK(run_on_text(HLO_ENGINE_FAST, module, ARGS(first, second, "s32[2] {100, 100}"), &result));
  hlo_module_release(module);
  return result;
}

/* Releases the literal. The tolerance is five standard errors of the mean. */
static void expect_spread(hlo_literal *values, double mean, double deviation, double least,
                          double most) {
  const double *at = hlo_literal_data(values);
  double sum = 0, squares = 0, tolerance = 5 * deviation / sqrt(DRAWS);
  for (int i = 0; i < DRAWS; i++) {
    if (!(at[i] >= least && at[i] <= most)) cr_assert_fail("%g is out of range", at[i]);
    sum += at[i];
    squares += (at[i] - mean) * (at[i] - mean);
  }
  cr_expect_leq(fabs(sum / DRAWS - mean), tolerance);
  cr_expect_leq(fabs(sqrt(squares / DRAWS) - deviation), tolerance);
  hlo_literal_release(values);
}

Test(dynamic, rng_follows_its_distribution) {
  expect_spread(drawn("UNIFORM", "i8", "s8[] -100", "s8[] 100", 100), -0.5, 57.73, -100, 99);
  expect_spread(drawn("UNIFORM", "i8", "s8[] 5", "s8[] 2", 100), 5, 0, 5, 5);
  expect_spread(drawn("UNIFORM", "i1", "pred[] 0", "pred[] 1", 100), 0, 0, 0, 0);
  expect_spread(drawn("UNIFORM", "bf16", "bf16[] -1", "bf16[] 1", 100), 0, 0.577, -1, 0.999);
  expect_spread(drawn("NORMAL", "f32", "f32[] 7", "f32[] 3", 100), 7, 3, -20, 34);
}

Test(dynamic, rng_does_not_depend_on_its_bounds) {
  hlo_literal *tight = drawn("NORMAL", "f32", "f32[] 0", "f32[] 1", 100);
  hlo_literal *loose = drawn("NORMAL", "f32", "f32[] 0", "f32[] 1", 100000000);
  EXPECT_CLOSE(loose, tight, 0);
  hlo_literal_release(tight);
  hlo_literal_release(loose);
}

/* The static op is the definition. */
static void expect_bits_of_static_op(const char *algorithm, int words, const char *type, int rows,
                                     int columns) {
  char text[1024], sizes[64];
  snprintf(
      text, sizeof text,
      "!state = tensor<%dxui64> !fixed = tensor<%dx%dx%s> !bits = tensor<?x?x%s, "
      "#stablehlo.bounds<6, 6>>\n"
      "func.func @main(%%s: !state, %%n: tensor<2xi32>) {\n"
      "  %%0:2 = stablehlo.rng_bit_generator %%s, algorithm = %s : (!state) -> (!state, !fixed)\n"
      "  %%1:2 = stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%%s, %%n) "
      "{rng_algorithm = #stablehlo<rng_algorithm %s>} : (!state, tensor<2xi32>) -> (!state, "
      "!bits)\n"
      "  return %%0#0, %%0#1, %%1#0, %%1#1 : !state, !fixed, !state, !bits }",
      words, rows, columns, type, type, algorithm, algorithm);
  snprintf(sizes, sizeof sizes, "s32[2] {%d, %d}", rows, columns);
  const char *state = words == 2 ? "u64[2] {81985529216486895, 18446744073709551614}"
                                 : "u64[3] {81985529216486895, 18446744073709551614, 5}";
  hlo_module *module = mlir_module_of(text, 0);
  hlo_literal *result;
  OK(run_on_text(HLO_ENGINE_REFERENCE, module, ARGS(state, sizes), &result));
  for (size_t i = 0; i < 2; i++)
    EXPECT_CLOSE(hlo_literal_tuple_element(result, 2 + i), hlo_literal_tuple_element(result, i), 0);
  hlo_literal_release(result);
  hlo_module_release(module);
}

Test(dynamic, random_bits_are_those_of_the_static_shape) {
  static const int shapes[][2] = {{1, 1}, {3, 3}, {3, 5}, {5, 3}, {3, 4}, {2, 6}, {0, 3}};
  static const char *const types[] = {"ui8", "i32", "ui64"};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
    for (int t = 0; t < 3; t++) {
      expect_bits_of_static_op("THREE_FRY", 2, types[t], shapes[i][0], shapes[i][1]);
      expect_bits_of_static_op("DEFAULT", 2, types[t], shapes[i][0], shapes[i][1]);
      expect_bits_of_static_op("PHILOX", 3, types[t], shapes[i][0], shapes[i][1]);
    }
}
