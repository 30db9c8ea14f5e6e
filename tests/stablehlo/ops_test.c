/* Each op at static sizes. Values are worked out by hand from the StableHLO specification. */
#include "tests/stablehlo/helpers.h"

Test(ops, elementwise) {
  EXPECT_MLIR("func.func @main(%x: tensor<2xf32>, %l: tensor<f32>) {\n"
              "  %0 = chlo.square %x : tensor<2xf32> -> tensor<2xf32>\n"
              "  %1 = stablehlo.clamp %l, %x, %0 : (tensor<f32>, tensor<2xf32>, tensor<2xf32>) -> "
              "tensor<2xf32>\n"
              "  %2 = stablehlo.compare GT, %1, %x, TOTALORDER : (tensor<2xf32>, tensor<2xf32>) -> "
              "tensor<2xi1>\n"
              "  %3 = stablehlo.select %2, %0, %x : tensor<2xi1>, tensor<2xf32>\n"
              "  %4 = stablehlo.complex %3, %1 : tensor<2xcomplex<f32>>\n"
              "  %5 = stablehlo.convert %4 : (tensor<2xcomplex<f32>>) -> tensor<2xi8>\n"
              "  %6 = stablehlo.bitcast_convert %5 : (tensor<2xi8>) -> tensor<i16>\n"
              "  %7 = stablehlo.reduce_precision %0, format = e8m1 : tensor<2xf32>\n"
              "  return %4, %6, %7 : tensor<2xcomplex<f32>>, tensor<i16>, tensor<2xf32>\n"
              "}\n",
              ARGS("f32[2] {-3, 2}", "f32[] 0"),
              "(c64[2] {(9, 0), (2, 2)}, s16[] 521, f32[2] {8, 4})");
}

Test(ops, infinities) {
  EXPECT_MLIR(
      "func.func @main(%x: tensor<4xf32>) {\n"
      "  %0 = chlo.is_inf %x : tensor<4xf32> -> tensor<4xi1>\n"
      "  %1 = chlo.is_neg_inf %x : tensor<4xf32> -> tensor<4xi1>\n"
      "  %2 = \"chlo.constant_like\"(%x) {value = 2.5 : f32} : (tensor<4xf32>) -> tensor<4xf32>\n"
      "  return %0, %1, %2 : tensor<4xi1>, tensor<4xi1>, tensor<4xf32>\n"
      "}\n",
      ARGS("f32[4] {inf, -inf, nan, 1}"),
      "(pred[4] {true, true, false, false}, pred[4] {false, true, false, false}, f32[4] {2.5, 2.5, "
      "2.5, 2.5})");
}

Test(ops, movement) {
  EXPECT_MLIR(
      "func.func @main(%z: tensor<i32>) {\n"
      "  %0 = stablehlo.iota dim = 0 : tensor<6xi32>\n"
      "  %1 = stablehlo.reshape %0 : (tensor<6xi32>) -> tensor<2x3xi32>\n"
      "  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x3xi32>) -> tensor<3x2xi32>\n"
      "  %3 = stablehlo.slice %2 [0:3:2, 1:2] : (tensor<3x2xi32>) -> tensor<2x1xi32>\n"
      "  %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<2x1xi32>) -> "
      "tensor<2x2xi32>\n"
      "  %5 = stablehlo.pad %4, %z, low = [0, -1], high = [0, 1], interior = [1, 0] : "
      "(tensor<2x2xi32>, tensor<i32>) -> tensor<3x2xi32>\n"
      "  %6 = stablehlo.broadcast %z, sizes = [3, 1] : (tensor<i32>) -> tensor<3x1xi32>\n"
      "  %7 = stablehlo.concatenate %5, %6, dim = 1 : (tensor<3x2xi32>, tensor<3x1xi32>) -> "
      "tensor<3x3xi32>\n"
      "  %8 = stablehlo.dynamic_slice %1, %z, %z, sizes = [1, 2] : (tensor<2x3xi32>, "
      "tensor<i32>, tensor<i32>) -> tensor<1x2xi32>\n"
      "  %9 = stablehlo.dynamic_update_slice %7, %8, %z, %z : (tensor<3x3xi32>, "
      "tensor<1x2xi32>, tensor<i32>, tensor<i32>) -> tensor<3x3xi32>\n"
      "  return %9 : tensor<3x3xi32>\n"
      "}\n",
      ARGS("s32[] 9"), "s32[3,3] {{3, 9, 9}, {9, 9, 9}, {5, 4, 5}}");
}

Test(ops, gather_and_scatter) {
  EXPECT_MLIR(
      "func.func @main(%x: tensor<3xi32>, %i: tensor<2x1xi32>) {\n"
      "  %0 = \"stablehlo.gather\"(%x, %i) <{dimension_numbers = "
      "#stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = "
      "1>, slice_sizes = array<i64: 1>}> : (tensor<3xi32>, tensor<2x1xi32>) -> tensor<2xi32>\n"
      "  %1 = \"stablehlo.scatter\"(%x, %i, %0) <{scatter_dimension_numbers = "
      "#stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], "
      "index_vector_dim = 1>}> ({ ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    stablehlo.return %s : tensor<i32> }) : (tensor<3xi32>, tensor<2x1xi32>, "
      "tensor<2xi32>) -> tensor<3xi32>\n"
      "  return %1 : tensor<3xi32>\n"
      "}\n",
      ARGS("s32[3] {1, 2, 3}", "s32[2,1] {{2}, {2}}"), "s32[3] {1, 2, 9}");
}

Test(ops, reducers_take_arguments_in_pairs_and_may_widen) {
  EXPECT_MLIR(
      "func.func @main(%x: tensor<3xi8>, %y: tensor<3xf32>) {\n"
      "  %a = stablehlo.constant dense<0> : tensor<i8>\n"
      "  %b = stablehlo.constant dense<1.0> : tensor<f32>\n"
      "  %0:2 = stablehlo.reduce(%x init: %a), (%y init: %b) across dimensions = [0] : "
      "(tensor<3xi8>, tensor<3xf32>, tensor<i8>, tensor<f32>) -> (tensor<i32>, tensor<f32>)\n"
      "   reducer(%p: tensor<i32>, %q: tensor<i32>) (%u: tensor<f32>, %v: tensor<f32>) {\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    %t = stablehlo.multiply %u, %v : tensor<f32>\n"
      "    %same = stablehlo.multiply %t, %b : tensor<f32>\n"
      "    stablehlo.return %s, %same : tensor<i32>, tensor<f32>\n"
      "  }\n"
      "  return %0#0, %0#1 : tensor<i32>, tensor<f32>\n"
      "}\n",
      ARGS("s8[3] {100, 100, 100}", "f32[3] {2, 3, 4}"), "(s32[] 300, f32[] 24)");
}

Test(ops, a_scalar_region_captures_only_constants) {
  const char *text =
      "func.func @main(%x: tensor<2xi32>, %k: tensor<i32>) {\n"
      "  %0 = \"stablehlo.map\"(%x) ({ ^bb0(%p: tensor<i32>):\n"
      "    stablehlo.return %k : tensor<i32> }) {dimensions = array<i64: 0>} : (tensor<2xi32>) "
      "-> tensor<2xi32>\n"
      "  return %0 : tensor<2xi32>\n"
      "}\n";
  EXPECT_REFUSED(text, "not a constant");
}

Test(ops, windows) {
  EXPECT_MLIR(
      "func.func @main(%x: tensor<4xi32>, %z: tensor<i32>) {\n"
      "  %0 = \"stablehlo.reduce_window\"(%x, %z) <{window_dimensions = array<i64: 2>, "
      "window_strides = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}> ({ ^bb0(%p: "
      "tensor<i32>, %q: tensor<i32>):\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    stablehlo.return %s : tensor<i32> }) : (tensor<4xi32>, tensor<i32>) -> tensor<3xi32>\n"
      "  %1 = \"stablehlo.select_and_scatter\"(%x, %0, %z) <{window_dimensions = array<i64: "
      "2>}> ({ ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
      "    %s = stablehlo.compare GE, %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "    stablehlo.return %s : tensor<i1> }, { ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    stablehlo.return %s : tensor<i32> }) : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) "
      "-> tensor<4xi32>\n"
      "  return %0, %1 : tensor<3xi32>, tensor<4xi32>\n"
      "}\n",
      ARGS("s32[4] {1, 5, 2, 3}", "s32[] 0"), "(s32[3] {1, 7, 3}, s32[4] {0, 8, 0, 3})");
}

Test(ops, select_and_scatter_may_widen) {
  EXPECT_MLIR("func.func @main(%x: tensor<3xi8>, %s: tensor<2xi8>, %z: tensor<i8>) {\n"
              "  %0 = \"stablehlo.select_and_scatter\"(%x, %s, %z) <{window_dimensions = "
              "array<i64: 2>}> ({ ^bb0(%p: tensor<i8>, %q: tensor<i8>):\n"
              "    %r = stablehlo.compare GE, %p, %q : tensor<i1>\n"
              "    stablehlo.return %r : tensor<i1> }, { ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
              "    %r = stablehlo.add %p, %q : tensor<i32>\n"
              "    stablehlo.return %r : tensor<i32> }) : (tensor<3xi8>, tensor<2xi8>, tensor<i8>) "
              "-> tensor<3xi32>\n"
              "  return %0 : tensor<3xi32> }",
              ARGS("s8[3] {1, 5, -2}", "s8[2] {100, 100}", "s8[] 0"), "s32[3] {0, 200, 0}");
}

Test(ops, an_i1_of_the_arith_dialect_is_a_signed_bit) {
  EXPECT_MLIR("func.func @main(%x: tensor<2xi32>) {\n"
              "  %0 = arith.trunci %x : tensor<2xi32> to tensor<2xi1>\n"
              "  %1 = arith.extsi %0 : tensor<2xi1> to tensor<2xi8>\n"
              "  return %1 : tensor<2xi8> }",
              ARGS("s32[2] {2, 3}"), "s8[2] {0, -1}");
}

Test(ops, sorting) {
  EXPECT_MLIR(
      "func.func private @greater(%p: tensor<i32>, %q: tensor<i32>) -> tensor<i1> {\n"
      "  %s = stablehlo.compare GT, %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "  return %s : tensor<i1>\n"
      "}\n"
      "func.func @main(%x: tensor<3xi32>, %z: tensor<i32>) {\n"
      "  %0 = \"stablehlo.sort\"(%x) ({ ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
      "    %s = func.call @greater(%q, %p) : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "    stablehlo.return %s : tensor<i1> }) : (tensor<3xi32>) -> tensor<3xi32>\n"
      "  %v, %i = chlo.top_k(%x, k = 2) : tensor<3xi32> -> (tensor<2xi32>, tensor<2xi32>)\n"
      "  %1:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 1 : i64}} : "
      "(tensor<3xi32>) -> (tensor<1xi32>, tensor<1xi32>)\n"
      "  %2 = stablehlo.custom_call @ApproxTopK(%x, %z) {called_computations = [@greater], "
      "mhlo.backend_config = {reduction_dim = 0 : i64, top_k = 2 : i64}} : (tensor<3xi32>, "
      "tensor<i32>) -> tensor<2xi32>\n"
      "  return %0, %i, %1#0, %2 : tensor<3xi32>, tensor<2xi32>, tensor<1xi32>, tensor<2xi32>\n"
      "}\n",
      ARGS("s32[3] {4, 9, 1}", "s32[] 0"),
      "(s32[3] {1, 4, 9}, s32[2] {1, 0}, s32[1] {9}, s32[2] {9, 4})");
}

Test(ops, products) {
  EXPECT_MLIR(
      "func.func @main(%a: tensor<2x2xi8>, %b: tensor<2x2xi32>, %w: tensor<2x2x1xi32>, %g: "
      "tensor<2xi32>) {\n"
      "  %0 = stablehlo.dot %a, %b, precision = [DEFAULT, DEFAULT] : (tensor<2x2xi8>, "
      "tensor<2x2xi32>) -> tensor<2x2xi32>\n"
      "  %1 = stablehlo.dot_general %a, %a, batching_dims = [0] x [1], contracting_dims = [1] "
      "x [0], algorithm = <accumulation_type = tf32> : (tensor<2x2xi8>, tensor<2x2xi8>) -> "
      "tensor<2xi32>\n"
      "  %2 = \"chlo.ragged_dot\"(%b, %w, %g) {ragged_dot_dimension_numbers = "
      "#chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], "
      "lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<2x2xi32>, "
      "tensor<2x2x1xi32>, tensor<2xi32>) -> tensor<2x1xi32>\n"
      "  return %0, %1, %2 : tensor<2x2xi32>, tensor<2xi32>, tensor<2x1xi32>\n"
      "}\n",
      ARGS("s8[2,2] {{1, 2}, {3, 100}}", "s32[2,2] {{0, 1}, {1, 0}}",
           "s32[2,2,1] {{{1}, {2}}, {{3}, {4}}}", "s32[2] {1, 1}"),
      "(s32[2,2] {{2, 1}, {100, 3}}, s32[2] {7, 10006}, s32[2,1] {{2}, {3}})");
}

Test(ops, convolution) {
  EXPECT_MLIR(
      "func.func @main(%x: tensor<1x3x1xi32>, %k: tensor<2x1x1xi32>) {\n"
      "  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0], "
      "window = {stride = [1], pad = [[1, 0]], reverse = [true]} {batch_group_count = 1 : i64, "
      "feature_group_count = 1 : i64} : (tensor<1x3x1xi32>, tensor<2x1x1xi32>) -> "
      "tensor<1x1x3xi32>\n"
      "  return %0 : tensor<1x1x3xi32>\n"
      "}\n",
      ARGS("s32[1,3,1] {{{1}, {2}, {3}}}", "s32[2,1,1] {{{1}}, {{10}}}"),
      "s32[1,1,3] {{{1, 12, 23}}}");
  EXPECT_REFUSED("#labels = #stablehlo.conv<[b, 0, 0]x[0, i, o]->[b, 0, f]>\n",
                 "repeated or out of range");
}

Test(ops, linear_algebra) {
  EXPECT_MLIR_CLOSE(
      "func.func @main(%a: tensor<2x2xf32>, %b: tensor<2x1xf32>) {\n"
      "  %0 = stablehlo.cholesky %a, lower = true : tensor<2x2xf32>\n"
      "  %1 = \"stablehlo.triangular_solve\"(%0, %b) {left_side = true, lower = true, "
      "unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>} : "
      "(tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x1xf32>\n"
      "  %2 = stablehlo.fft %a, type = RFFT, length = [2] : (tensor<2x2xf32>) -> "
      "tensor<2x2xcomplex<f32>>\n"
      "  return %1, %2 : tensor<2x1xf32>, tensor<2x2xcomplex<f32>>\n"
      "}\n",
      0, ARGS("f32[2,2] {{4, 2}, {2, 10}}", "f32[2,1] {{2}, {7}}"),
      "(f32[2,1] {{1}, {2}}, c64[2,2] {{(6, 0), (2, 0)}, {(12, 0), (-8, 0)}})", 1e-6);
}

Test(ops, batch_normalization) {
  EXPECT_MLIR_CLOSE(
      "func.func @main(%x: tensor<2x1xf32>, %s: tensor<1xf32>) {\n"
      "  %y, %m, %v = \"stablehlo.batch_norm_training\"(%x, %s, %s) {epsilon = 3.0 : f32, "
      "feature_index = 1 : i64} : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>) -> "
      "(tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>)\n"
      "  %0 = \"stablehlo.batch_norm_inference\"(%x, %s, %m, %s, %v) {epsilon = 0.0, "
      "feature_index = 1 : i64} : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, "
      "tensor<1xf32>, tensor<1xf32>) -> tensor<2x1xf32>\n"
      "  %1:3 = \"stablehlo.batch_norm_grad\"(%x, %s, %m, %v, %x) {epsilon = 0.0 : f32, "
      "feature_index = 1 : i64} : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, "
      "tensor<1xf32>, tensor<2x1xf32>) -> (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>)\n"
      "  return %y, %0, %1#1 : tensor<2x1xf32>, tensor<2x1xf32>, tensor<1xf32>\n"
      "}\n",
      0, ARGS("f32[2,1] {{1}, {3}}", "f32[1] {4}"),
      "(f32[2,1] {{2}, {6}}, f32[2,1] {{-10}, {-2}}, f32[1] {2})", 1e-6);
}

Test(ops, loops_and_branches_capture) {
  const char *text =
      "func.func @main(%n: tensor<i32>, %step: tensor<i32>) {\n"
      "  %one = stablehlo.constant dense<1> : tensor<i32>\n"
      "  %0:2 = stablehlo.while(%i = %one, %sum = %one) : tensor<i32>, tensor<i32> attributes "
      "{note}\n"
      "  cond {\n"
      "    %go = stablehlo.compare LE, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "    stablehlo.return %go : tensor<i1>\n"
      "  } do {\n"
      "    %odd = stablehlo.and %i, %one : tensor<i32>\n"
      "    %more = \"stablehlo.case\"(%odd) ({ stablehlo.return %step : tensor<i32> }, { "
      "stablehlo.return %i : tensor<i32> }) : (tensor<i32>) -> tensor<i32>\n"
      "    %next = stablehlo.add %i, %one : tensor<i32>\n"
      "    %total = stablehlo.add %sum, %more : tensor<i32>\n"
      "    stablehlo.return %next, %total : tensor<i32>, tensor<i32>\n"
      "  }\n"
      "  %any = stablehlo.convert %n : (tensor<i32>) -> tensor<i1>\n"
      "  %1 = \"stablehlo.if\"(%any) ({ stablehlo.return %0#1 : tensor<i32> }, { "
      "stablehlo.return %step : tensor<i32> }) : (tensor<i1>) -> tensor<i32>\n"
      "  return %1 : tensor<i32>\n"
      "}\n";
  EXPECT_MLIR(text, ARGS("s32[] 4", "s32[] 100"), "s32[] 205");
  EXPECT_MLIR(text, ARGS("s32[] 0", "s32[] 100"), "s32[] 100");
}

Test(ops, a_known_branch_is_the_only_one_read) {
  EXPECT_MLIR("func.func @main(%x: tensor<i32>) {\n"
              "  %i = stablehlo.constant dense<-1> : tensor<i32>\n"
              "  %0 = \"stablehlo.case\"(%i) ({\n"
              "    %y = \"tpu.only\"() : () -> tensor<i32>\n"
              "    stablehlo.return %y : tensor<i32> }, { stablehlo.return %x : tensor<i32> }) : "
              "(tensor<i32>) -> tensor<i32>\n"
              "  return %0 : tensor<i32>\n"
              "}\n",
              ARGS("s32[] 4"), "s32[] 4");
}

Test(ops, wrappers_change_nothing) {
  EXPECT_MLIR("sdy.mesh @mesh = <[\"i\"=1]>\n"
              "func.func private @\"my.negate\"(%x: tensor<i32>) -> tensor<i32> {\n"
              "  %0 = stablehlo.negate %x : tensor<i32>\n"
              "  return %0 : tensor<i32>\n"
              "}\n"
              "func.func @main(%x: tensor<i32> {sdy.sharding = #sdy.sharding<@mesh, []>}) {\n"
              "  %0 = sdy.sharding_constraint %x <@mesh, []> : tensor<i32>\n"
              "  %1 = stablehlo.custom_call @Sharding(%0) {mhlo.sharding = \"{replicated}\"} : "
              "(tensor<i32>) -> tensor<i32>\n"
              "  %2 = sdy.manual_computation(%1) in_shardings=[<@mesh, []>] out_shardings=[<@mesh, "
              "[]>] manual_axes={\"i\"} (%y: tensor<i32>) {\n"
              "    %z = stablehlo.composite \"my.negate\" %y {decomposition = @my.negate} : "
              "(tensor<i32>) -> tensor<i32>\n"
              "    sdy.return %z : tensor<i32>\n"
              "  } : (tensor<i32>) -> tensor<i32>\n"
              "  %3:2 = stablehlo.optimization_barrier %2, %x : tensor<i32>, tensor<i32>\n"
              "  %4 = stablehlo.tuple %3#1, %3#0 : tuple<tensor<i32>, tensor<i32>>\n"
              "  %5 = stablehlo.get_tuple_element %4[1] : (tuple<tensor<i32>, tensor<i32>>) -> "
              "tensor<i32>\n"
              "  return %5 : tensor<i32>\n"
              "}\n",
              ARGS("s32[] 4"), "s32[] -4");
}

/* The decomposition is not the op that the composite names, so the result shows which one ran. */
#define COMPOSITE(name, attributes)                                                                \
  "func.func private @impl(%x: tensor<2xf32>) -> tensor<2xf32> {\n"                                \
  "  %0 = stablehlo.negate %x : tensor<2xf32>\n"                                                   \
  "  return %0 : tensor<2xf32>\n"                                                                  \
  "}\n"                                                                                            \
  "func.func @main(%x: tensor<2xf32>) {\n"                                                         \
  "  %0 = stablehlo.composite \"" name "\" %x {" attributes "decomposition = @impl} : "            \
  "(tensor<2xf32>) -> tensor<2xf32>\n"                                                             \
  "  return %0 : tensor<2xf32>\n"                                                                  \
  "}\n"

Test(ops, composites_of_chlo_functions_use_our_ops) {
  const char *const *x = ARGS("f32[2] {1, inf}"), *negated = "f32[2] {-1, -inf}";
  EXPECT_MLIR_CLOSE(COMPOSITE("chlo.erf", "version = 1 : i32, "), 0, x, "f32[2] {0.84270079, 1}",
                    1e-6);
  EXPECT_MLIR(COMPOSITE("chlo.acosh", ""), x, "f32[2] {0, inf}");
  EXPECT_MLIR(COMPOSITE("chlo.erf", "version = 2 : i32, "), x, negated);
  EXPECT_MLIR(COMPOSITE("chlo.erf", "composite_attributes = {scale = 2 : i64}, "), x, negated);
  EXPECT_MLIR(COMPOSITE("chlo.unheard_of", ""), x, negated);
  EXPECT_MLIR(COMPOSITE("erf", ""), x, negated);
}

Test(ops, a_composite_top_k_is_no_sort) {
  const char *text =
      "func.func private @impl(%x: tensor<?xf32>) -> tensor<?xf32> {\n"
      "  return %x : tensor<?xf32>\n"
      "}\n"
      "func.func @main(%x: tensor<?xf32>) {\n"
      "  %0:2 = stablehlo.composite \"chlo.top_k\" %x {composite_attributes = {is_stable = true, "
      "k = 2 : i64}, decomposition = @impl, version = 1 : i32} : (tensor<?xf32>) -> "
      "(tensor<2xf32>, tensor<2xi32>)\n"
      "  return %0#0, %0#1 : tensor<2xf32>, tensor<2xi32>\n"
      "}\n";
  EXPECT_AT_ANY_BOUND(text, 4, ARGS("f32[4] {1, 7, 3, 7}"), "(f32[2] {7, 7}, s32[2] {1, 3})");
}

Test(ops, shards_of_several_devices_are_refused) {
  EXPECT_REFUSED(
      "func.func @main(%x: tensor<4xf32>) {\n"
      "  %0 = stablehlo.custom_call @SPMDFullToShardShape(%x) : (tensor<4xf32>) -> tensor<2xf32>\n"
      "  return }",
      "f32[4] becomes f32[2], which takes several devices");
}

Test(ops, a_dynamic_size_does_not_hide_a_shard) {
#define SHARDED(devices)                                                                           \
  "module attributes {mhlo.num_partitions = " devices " : i32} {\n"                                \
  "func.func @main(%x: tensor<?xi32>) {\n"                                                         \
  "  %0 = sdy.manual_computation(%x) manual_axes={\"i\"} (%y: tensor<?xi32>) {\n"                  \
  "    %z = stablehlo.reverse %y, dims = [0] : tensor<?xi32>\n"                                    \
  "    sdy.return %z : tensor<?xi32> } : (tensor<?xi32>) -> tensor<?xi32>\n"                       \
  "  return %0 : tensor<?xi32> } }"
  EXPECT_AT_ANY_BOUND(SHARDED("1"), 2, ARGS("s32[2] {1, 2}"), "s32[2] {2, 1}");
  EXPECT_REFUSED(SHARDED("2"), "s32[?] may be split over several devices");
}

Test(ops, one_of_several_replicas_does_not_run_alone) {
  hlo_module *module = mlir_module_of("module attributes {mhlo.num_replicas = 2 : i32} {\n"
                                      "func.func @main(%x: f32) {\n"
                                      "  %0 = stablehlo.collective_broadcast %x {replica_groups = "
                                      "dense<> : tensor<0x0xi64>} : f32\n"
                                      "  return %0 : f32 } }",
                                      0);
  EXPECT_RUN_FAILS(module, ARGS("f32[] 1"), "several devices");
  hlo_module_release(module);
}

Test(ops, collectives_of_one) {
  EXPECT_MLIR(
      "#one = dense<0> : tensor<1x1xi64>\n"
      "func.func @main(%x: tensor<2xi32>) {\n"
      "  %0 = \"stablehlo.all_reduce\"(%x) <{replica_groups = #one}> ({ ^bb0(%p: tensor<i32>, "
      "%q: tensor<i32>):\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    stablehlo.return %s : tensor<i32> }) : (tensor<2xi32>) -> tensor<2xi32>\n"
      "  %1 = \"stablehlo.reduce_scatter\"(%0) <{replica_groups = #one, scatter_dimension = "
      "0}> ({ ^bb0(%p: tensor<i32>, %q: tensor<i32>):\n"
      "    %s = stablehlo.add %p, %q : tensor<i32>\n"
      "    stablehlo.return %s : tensor<i32> }) : (tensor<2xi32>) -> tensor<2xi32>\n"
      "  %2 = \"stablehlo.all_gather\"(%1) <{all_gather_dim = 0, channel_handle = "
      "#stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = #one, "
      "use_global_device_ids}> : (tensor<2xi32>) -> tensor<2xi32>\n"
      "  %3 = \"stablehlo.collective_broadcast\"(%2) <{replica_groups = #one}> : "
      "(tensor<2xi32>) -> tensor<2xi32>\n"
      "  %4 = \"stablehlo.collective_permute\"(%3) <{source_target_pairs = dense<0> : "
      "tensor<1x2xi64>}> : (tensor<2xi32>) -> tensor<2xi32>\n"
      "  %5 = stablehlo.replica_id : tensor<ui32>\n"
      "  %6 = stablehlo.partition_id : tensor<ui32>\n"
      "  return %4, %5, %6 : tensor<2xi32>, tensor<ui32>, tensor<ui32>\n"
      "}\n",
      ARGS("s32[2] {1, 2}"), "(s32[2] {1, 2}, u32[] 0, u32[] 0)");
}

Test(ops, what_cannot_run_here_still_converts) {
  const char *text =
      "func.func @main(%x: tensor<2x4xi32>) {\n"
      "  %0 = \"stablehlo.all_to_all\"(%x) {split_dimension = 1, concat_dimension = 0, "
      "split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : "
      "(tensor<2x4xi32>) -> tensor<4x2xi32>\n"
      "  %t = stablehlo.after_all : !stablehlo.token\n"
      "  %1:2 = \"stablehlo.infeed\"(%t) : (!stablehlo.token) -> (tensor<f32>, "
      "!stablehlo.token)\n"
      "  %2 = \"stablehlo.outfeed\"(%0, %1#1) : (tensor<4x2xi32>, !stablehlo.token) -> "
      "!stablehlo.token\n"
      "  %3 = \"stablehlo.send\"(%1#0, %2) {channel_handle = #stablehlo.channel_handle<handle "
      "= 5, type = 2>, is_host_transfer = true} : (tensor<f32>, !stablehlo.token) -> "
      "!stablehlo.token\n"
      "  %4:2 = \"stablehlo.recv\"(%3) {channel_handle = #stablehlo.channel_handle<handle = 6, "
      "type = 3>} : (!stablehlo.token) -> (tensor<i8>, !stablehlo.token)\n"
      "  stablehlo.custom_call @mine(%4#0) {backend_config = \"options\", has_side_effect = "
      "true} : (tensor<i8>) -> ()\n"
      "  return %0 : tensor<4x2xi32>\n"
      "}\n";
  EXPECT_HLO(text, "replica_groups={{0,1}}, dimensions={1}");
  EXPECT_HLO(text, "((f32[]), token[]) infeed");
  EXPECT_HLO(text, "outfeed(");
  EXPECT_HLO(text, "channel_id=5, is_host_transfer=true");
  EXPECT_HLO(text, "(s8[], token[]) recv-done");
  EXPECT_HLO(text, "custom_call_target=\"mine\", custom_call_has_side_effect=true");
  EXPECT_HLO(text, "backend_config=\"options\"");
}

Test(ops, random_numbers_lie_in_their_range) {
  EXPECT_MLIR("func.func @main(%low: tensor<i32>, %high: tensor<i32>) {\n"
              "  %s = stablehlo.constant dense<3> : tensor<1xi64>\n"
              "  %0 = stablehlo.rng %low, %high, %s, distribution = UNIFORM : (tensor<i32>, "
              "tensor<i32>, tensor<1xi64>) -> tensor<3xi32>\n"
              "  return %0 : tensor<3xi32>\n"
              "}\n",
              ARGS("s32[] 5", "s32[] 6"), "s32[3] {5, 5, 5}");
}

Test(ops, products_of_mixed_types_narrow_only_their_results) {
  EXPECT_MLIR("func.func @main(%a: tensor<2xf8E4M3FN>, %b: tensor<2xf8E5M2>, %c: "
              "tensor<1x1x2xf32>, %d: tensor<1x1x2xbf16>) {\n"
              "  %p = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0] : "
              "(tensor<2xf8E4M3FN>, tensor<2xf8E5M2>) -> tensor<f8E4M3FN>\n"
              "  %q = stablehlo.convolution(%c, %d) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], "
              "window = {} "
              "{batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x2xf32>, "
              "tensor<1x1x2xbf16>) -> tensor<1x1x1xbf16>\n"
              "  return %p, %q : tensor<f8E4M3FN>, tensor<1x1x1xbf16>\n"
              "}\n",
              ARGS("f8e4m3fn[2] {0.125, 0.25}", "f8e5m2[2] {1024, 8}",
                   "f32[1,1,2] {{{1.0009765625, 1}}}", "bf16[1,1,2] {{{1, -1}}}"),
              "(f8e4m3fn[] 128, bf16[1,1,1] {{{0.0009765625}}})");
}
