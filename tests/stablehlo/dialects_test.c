/* What is found around StableHLO: blocks, globals, other dialects, and its own older ops. */
#include "tests/stablehlo/helpers.h"

#include <string.h>

#define I32 "tensor<i32>"
#define V2 "tensor<2xi32>"
#define M2 "tensor<2x2xi32>"
#define MAIN(arguments, ops) "func.func @main(" arguments ") {\n" ops "\n}\n"
#define IS_BELOW(name, a, b)                                                                       \
  name "t = stablehlo.compare LT, " a ", " b " : (" I32 ", " I32 ") -> tensor<i1>\n" name          \
       " = tensor.extract " name "t[] : tensor<i1>\n"

Test(blocks, a_loop_leaves_with_the_values_of_its_last_trip) {
  const char *text =
      MAIN("%n: " I32, "%one = stablehlo.constant dense<1> : " I32 "\n"
                       "cf.br ^loop(%one, %one : " I32 ", " I32 ")\n"
                       "^loop(%a: " I32 ", %b: " I32 "):\n"
                       "%c = stablehlo.add %a, %b : " I32
                       "\n" IS_BELOW("%go", "%c", "%n") "cf.cond_br %go, ^loop(%b, %c : " I32
                                                        ", " I32 "), ^done\n"
                                                        "^done: // pred: ^loop\n"
                                                        "return %a, %c : " I32 ", " I32);
  EXPECT_MLIR(text, ARGS("s32[] 20"), "(s32[] 8, s32[] 21)");
  EXPECT_MLIR(text, ARGS("s32[] 0"), "(s32[] 1, s32[] 2)");
}

Test(blocks, several_returns_in_a_callee_of_dynamic_size) {
  const char *text =
      "func.func private @f(%x: tensor<?xi32>, %p: i1) -> tensor<?xi32> {\n"
      "\"cf.cond_br\"(%p, %x)[^double, ^keep] <{operandSegmentSizes = array<i32: 1, 0, 1>}> : "
      "(i1, tensor<?xi32>) -> ()\n"
      "^double:\n"
      "%y = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xi32>, tensor<?xi32>) -> "
      "tensor<?xi32>\n"
      "return %y : tensor<?xi32>\n"
      "^keep(%z: tensor<?xi32>):\n"
      "%w = stablehlo.add %z, %x : tensor<?xi32>\n"
      "return %w : tensor<?xi32>\n"
      "}\n" MAIN("%x: tensor<?xi32>, %p: i1",
                 "%y = call @f(%x, %p) : (tensor<?xi32>, i1) -> tensor<?xi32>\n"
                 "%z = call @f(%y, %p) : (tensor<?xi32>, i1) -> tensor<?xi32>\n"
                 "return %z : tensor<?xi32>");
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[2] {1, 2}", "pred[] true"),
                      "s32[8] {1, 2, 1, 2, 1, 2, 1, 2}");
  EXPECT_AT_ANY_BOUND(text, 2, ARGS("s32[2] {1, 2}", "pred[] false"), "s32[2] {4, 8}");
}

Test(blocks, malformed) {
  EXPECT_REFUSED(MAIN("", "cf.br ^gone\n^here: return"), "no block ^gone");
  EXPECT_REFUSED(MAIN("", "cf.br ^a\n^a: return\n^a: return"), "^a is defined twice");
  EXPECT_REFUSED(MAIN("", "cf.br ^a\n^a(%x: i1): return"), "has 0 operands, but needs 1");
  EXPECT_REFUSED(MAIN("", "cf.br ^a\n^a:"), "must end with a branch or a return");
  EXPECT_REFUSED(MAIN("%p: i1", "cf.cond_br %p, ^a, ^b\n^a: %x = arith.constant 1 : i32\n"
                                "cf.br ^b\n^b: return %x : i32"),
                 "a value of ^a, which a run need not pass through");
}

Test(globals, have_their_first_values) {
  EXPECT_MLIR("module {\n"
              "llvm.module_flags [#llvm.mlir.module_flag<warning, \"v\", 3 : i32>]\n"
              "llvm.func @g(!llvm.ptr) attributes {a} {\n  llvm.return\n}\n"
              "ml_program.global private mutable @a(dense<[1, 2]> : " V2 ") : " V2 "\n"
              "util.global private @\"b.w\" {noinline} = dense<10> : " V2
              "\n" MAIN("", "%a = ml_program.global_load @a : " V2 "\n"
                            "%b = util.global.load immutable @\"b.w\" : " V2 "\n"
                            "%p = util.global.address @a : !util.ptr<" V2 ">\n"
                            "%c = util.global.load.indirect %p : !util.ptr<" V2 "> -> " V2 "\n"
                            "%s = stablehlo.add %a, %b : " V2 "\n"
                            "return %s, %c : " V2 ", " V2) "}",
              NO_ARGS, "(s32[2] {11, 12}, s32[2] {1, 2})");
  EXPECT_REFUSED(MAIN("", "%a = ml_program.global_load_const @a : " V2 "\nreturn"),
                 "@a is not defined");
  EXPECT_REFUSED(MAIN("%x: " V2, "ml_program.global_store @a = %x : " V2 "\nreturn"),
                 "keeps no state");
  EXPECT_REFUSED("util.global private @a : " V2
                 "\nutil.initializer {\n}\n" MAIN("", "%a = util.global.load @a : " V2 "\nreturn"),
                 "an initializer may set @a");
}

Test(constants, elided_ones_convert_but_do_not_run) {
  const char *const texts[] = {
      MAIN("", "%w = stablehlo.constant dense_resource<__elided__> : " M2 "\nreturn %w : " M2),
      MAIN("", "%w = mhlo.constant opaque<\"elided_large_const\", \"0xDEADBEEF\"> : " M2
               "\nreturn %w : " M2),
      "ml_program.global @w(#ml_program.extern<" M2 ">) : " M2
      "\n" MAIN("", "%w = ml_program.global_load_const @w : " M2 "\nreturn %w : " M2)};
  for (size_t i = 0; i < 3; i++) {
    EXPECT_HLO(texts[i], "s32[2,2] constant({...})");
    hlo_module *module = mlir_module_of(texts[i], 0);
    EXPECT_RUN_FAILS(module, NO_ARGS, "no limit on large elements");
    char *written;
    OK(hlo_module_write(module, HLO_FORMAT_STABLEHLO, &written, NULL));
    cr_expect(strstr(written, "dense_resource<__elided__> : " M2));
    hlo_free(written);
    hlo_module_release(module);
  }
}

Test(constants, in_parentheses) {
  EXPECT_MLIR(MAIN("", "%k = stablehlo.constant() {value = dense<[3, 5]> : " V2 "} : () -> " V2
                       "\nreturn %k : " V2),
              NO_ARGS, "s32[2] {3, 5}");
}

#define EINSUM(config, result)                                                                     \
  MAIN("%m: " M2 ", %v: " V2, "%y = \"stablehlo.einsum\"(%m, %v) {einsum_config = \"" config       \
                              "\"} : (" M2 ", " V2 ") -> " result "\nreturn %y : " result)

Test(legacy, einsum) {
  const char *const *arguments = ARGS("s32[2,2] {{1, 2}, {3, 4}}", "s32[2] {10, 1}");
  EXPECT_MLIR(EINSUM("rc,c->r", V2), arguments, "s32[2] {12, 34}");
  EXPECT_MLIR(EINSUM("rc,r", V2), arguments, "s32[2] {13, 24}");
  EXPECT_MLIR(EINSUM("...c,...->c...", M2), arguments, "s32[2,2] {{10, 3}, {20, 4}}");
  EXPECT_MLIR(EINSUM("aa,b->ba", M2), arguments, "s32[2,2] {{10, 40}, {1, 4}}");
  EXPECT_MLIR(EINSUM("ab,c->", "tensor<i64>"), arguments, "s64[] 110");
  EXPECT_MLIR(MAIN("%m: " M2, "%y = stablehlo.unary_einsum %m, config = \"ab->b\" : (" M2 ") -> " V2
                              "\nreturn %y : " V2),
              ARGS(arguments[0]), "s32[2] {4, 6}");
  EXPECT_REFUSED(EINSUM("abc,c->a", V2), "does not fit");
  EXPECT_REFUSED(EINSUM("ab,b->z", V2), "a label that no operand has");
  EXPECT_REFUSED(EINSUM("ab", V2), "a term for each operand");
}

#define SELECT(along, batches, index, result)                                                      \
  MAIN("%m: tensor<2x?xi32>, %i: " index,                                                          \
       "%y = \"stablehlo.torch_index_select\"(%m, %i) {dim = " along ", batch_dims = " batches     \
       "} : (tensor<2x?xi32>, " index ") -> " result "\nreturn %y : " result)

Test(legacy, torch_index_select) {
  const char *matrix = "s32[2,3] {{1, 2, 3}, {4, 5, 6}}";
  EXPECT_AT_ANY_BOUND(SELECT("0", "0", I32, "tensor<?xi32>"), 3, ARGS(matrix, "s32[] 1"),
                      "s32[3] {4, 5, 6}");
  EXPECT_AT_ANY_BOUND(SELECT("-1", "0", V2, M2), 3, ARGS(matrix, "s32[2] {2, 0}"),
                      "s32[2,2] {{3, 1}, {6, 4}}");
  EXPECT_AT_ANY_BOUND(SELECT("1", "1", V2, V2), 3, ARGS(matrix, "s32[2] {2, 0}"), "s32[2] {3, 4}");
}

Test(legacy, mhlo) {
  EXPECT_MLIR(
      MAIN("%m: " M2 ", %low: " I32 ", %high: " I32,
           "%c = \"mhlo.copy\"(%m) : (" M2 ") -> " M2 "\n"
           "%t = mhlo.create_token : !mhlo.token\n"
           "%d = mhlo.add_dependency %c, %t : (" M2 ", !mhlo.token) -> " M2 "\n"
           "%f = \"mhlo.fusion\"(%d) ({ ^bb0(%a: " M2 "):\n%n = mhlo.negate %a : " M2 "\n"
           "mhlo.return %n : " M2 " }) {fusion_kind = #mhlo<fusion_kind kLoop>} : (" M2 ") -> " M2
           "\n"
           "%b = mhlo.bitcast %f {source_layout = dense<[0, 1]> : tensor<2xindex>} : (" M2
           ") -> tensor<4xi32>\n"
           "%s = mhlo.constant dense<2> : tensor<1xi64>\n"
           "%r = \"mhlo.rng\"(%low, %high, %s) {rng_distribution = "
           "#mhlo.rng_distribution<UNIFORM>} : (" I32 ", " I32 ", tensor<1xi64>) -> " V2 "\n"
           "%u:2 = chlo.scan(%r) inits (%high) dimension=0 attributes {is_reverse = true} {\n"
           "^bb0(%x: " I32 ", %y: " I32 "):\n%z = stablehlo.add %x, %y : " I32 "\n"
           "stablehlo.return %z, %z : " I32 ", " I32 "\n} : (" V2 ", " I32 ") -> (" V2 ", " I32
           ")\n"
           "return %b, %u#0 : tensor<4xi32>, " V2),
      ARGS("s32[2,2] {{1, 2}, {3, 4}}", "s32[] 4", "s32[] 5"),
      "(s32[4] {-1, -3, -2, -4}, s32[2] {13, 9})");
}

#define ALONE "replica_groups = dense<0> : tensor<1x1xi64>"

Test(collectives, newer_and_older_ones) {
  EXPECT_MLIR(MAIN("%x: " V2,
                   "%f = \"stablehlo.async_start\"(%x) ({ ^bb0(%a: " V2 "):\n"
                   "%g = \"stablehlo.cross-replica-sum\"(%a) {" ALONE "} : (" V2 ") -> " V2 "\n"
                   "stablehlo.return %g : " V2 " }) : (" V2 ") -> !stablehlo.future<" V2 ">\n"
                   "%y = \"stablehlo.async_done\"(%f) : (!stablehlo.future<" V2 ">) -> " V2 "\n"
                   "%b:2 = \"stablehlo.collective_broadcast\"(%y, %x) {" ALONE "} : (" V2 ", " V2
                   ") -> (" V2 ", " V2 ")\n"
                   "%root = stablehlo.constant dense<0> : tensor<1xi32>\n"
                   "%r = \"stablehlo.collective_reduce\"(%b#1, %root) ({ ^bb0(%p: " I32 ", %q: " I32
                   "):\n"
                   "%s = stablehlo.add %p, %q : " I32 "\nstablehlo.return %s : " I32
                   " }) {has_dynamic_root, " ALONE "} : (" V2 ", tensor<1xi32>) -> " V2 "\n"
                   "return %b#0, %r : " V2 ", " V2),
              ARGS("s32[2] {1, 2}"), "(s32[2] {1, 2}, s32[2] {1, 2})");
}

#define OVER_MESH(mesh, axis)                                                                      \
  "sdy.mesh @m = <[\"x\"=4], device_ids=[3, 2, 1, 0]>\n" MAIN(                                     \
      "%x: tensor<1xi32>",                                                                         \
      "%y = \"stablehlo.all_gather\"(%x) {all_gather_dim = 0, replica_groups = "                   \
      "#stablehlo.replica_group_mesh_axes<mesh = " mesh ", axes = [#stablehlo.axis_ref<" axis      \
      ">]>} : (tensor<1xi32>) -> " V2 "\nreturn %y : " V2)

Test(collectives, groups_by_mesh_axes) {
  EXPECT_HLO(OVER_MESH("#stablehlo.mesh<axes = [#stablehlo.mesh_axis<name = \"x\", size = 2>, "
                       "#stablehlo.mesh_axis<name = \"y\", size = 2>]>",
                       "name = \"x\""),
             "replica_groups={{0,2},{1,3}}");
  EXPECT_HLO(OVER_MESH("@m", "name = \"x\", sub_axis_info = (2)2"), "replica_groups={{3,2},{1,0}}");
  EXPECT_REFUSED(OVER_MESH("@m", "name = \"z\""), "no such axis");
}

Test(composites, mean_their_decomposition_whatever_their_regions) {
  EXPECT_MLIR(MAIN("%x: " I32,
                   "%y = stablehlo.composite \"my.op\" %x ({ ^bb0(%a: " I32 "):\n"
                   "stablehlo.return %a : " I32 " }) {decomposition = @flip} : (" I32 ") -> " I32
                   "\nreturn %y : " I32) "func.func private @flip(%x: " I32 ") -> " I32
                                         " {\n%y = stablehlo.negate %x : " I32 "\nreturn %y : " I32
                                         "\n}",
              ARGS("s32[] 2"), "s32[] -2");
}

Test(tensors, slices_and_reshapes) {
  const char *text = MAIN(
      "%m: tensor<2x?xi32>, %i: index",
      "%row = tensor.extract_slice %m[1, %i] [1, 2] [1, 1] : tensor<2x?xi32> to " V2 "\n"
      "%odd = tensor.extract_slice %m[0, 0] [2, 2] [1, 2] : tensor<2x?xi32> to " M2 "\n"
      "%a = tensor.insert_slice %row into %m[0, %i] [2, 1] [1, 1] : " V2 " into tensor<2x?xi32>\n"
      "%flat = tensor.collapse_shape %a [[0, 1]] : tensor<2x?xi32> into tensor<?xi32>\n"
      "%b = tensor.insert_slice %row into %flat[2] [2] [3] : " V2 " into tensor<?xi32>\n"
      "%c = tensor.expand_shape %b [[0, 1]] output_shape [%i, 2] : tensor<?xi32> into "
      "tensor<?x2xi32>\n"
      "%e = tensor.empty(%i) : tensor<?xi32>\n"
      "return %odd, %c, %e : " M2 ", tensor<?x2xi32>, tensor<?xi32>");
  const char *matrix = "s32[2,3] {{1, 2, 3}, {4, 5, 6}}";
  EXPECT_AT_ANY_BOUND(text, 3, ARGS(matrix, "s64[] 1"),
                      "(s32[2,2] {{1, 3}, {4, 6}}, s32[3,2] {{1, 5}, {5, 4}, {6, 6}}, s32[1] {0})");
  hlo_module *module = mlir_module_of(text, 8);
  EXPECT_RUN_FAILS(module, ARGS(matrix, "s64[] 2"), "a slice ends at 4, past the size 3");
  hlo_module_release(module);
}

Test(sizes, several_from_the_contents_of_an_argument) {
  EXPECT_MLIR(MAIN("%x: " I32 ", %sizes: tensor<3xi32>",
                   "%y = stablehlo.dynamic_broadcast_in_dim %x, %sizes, dims = [] : (" I32
                   ", tensor<3xi32>) -> tensor<?x?x?xi32>\n"
                   "%z = stablehlo.concatenate %y, %y, dim = 2 : (tensor<?x?x?xi32>, "
                   "tensor<?x?x?xi32>) -> tensor<?x?x?xi32>\n"
                   "return %z : tensor<?x?x?xi32>"),
              ARGS("s32[] 7", "s32[3] {2, 1, 1}"), "s32[2,1,2] {{{7, 7}}, {{7, 7}}}");
}

static void expect_check(const char *text, const char *passing, const char *failing) {
  hlo_module *module = mlir_module_of(text, 0);
  EXPECT_RUN(module, ARGS(passing), "()", 0);
  EXPECT_RUN_FAILS(module, ARGS(failing), "on line 3 failed");
  hlo_module_release(module);
}

#define F2 "tensor<2xf32>"
#define CHECKED(op)                                                                                \
  MAIN("%x: " F2, "%k = util.unfoldable_constant dense<[1.0, 0x7FC00000]> : " F2 "\n" op "\nretur" \
                  "n")

Test(expectations, fail_a_run_that_differs) {
  expect_check(CHECKED("check.expect_eq_const %x, dense<[1.0, 2.0]> : " F2), "f32[2] {1, 2}",
               "f32[2] {1, 2.000001}");
  expect_check(CHECKED("check.expect_eq(%x, %k) : " F2), "f32[2] {1, nan}", "f32[2] {1, 1}");
  expect_check(CHECKED("check.expect_almost_eq %x, %k : " F2), "f32[2] {1.00009, nan}",
               "f32[2] {1.00011, nan}");
  expect_check(CHECKED("check.expect_almost_eq_const %x, dense<1.0> : " F2 ", tolerance = 0.5"),
               "f32[2] {1.4, 0.6}", "f32[2] {1, 1.6}");
  expect_check(
      CHECKED("check.expect_almost_eq_const(%x, dense<10.0> : " F2 ", atol 0.0, rtol 0.1) : " F2),
      "f32[2] {10.9, 10}", "f32[2] {11.1, 10}");
  expect_check(CHECKED("check.expect_close %x, %k, max_ulp_difference = 2 : " F2 ", " F2),
               "f32[2] {1.00000024, nan}", "f32[2] {1.00000036, nan}");
}

Test(elementwise, operands_are_not_broadcast) {
  EXPECT_REFUSED(MAIN("%a: " V2 ", %b: " I32,
                      "%c = stablehlo.add %a, %b : (" V2 ", " I32 ") -> " V2 "\nreturn"),
                 "must have one shape, but are s32[2] and s32[]");
  EXPECT_REFUSED(MAIN("%a: " V2 ", %b: tensor<1xi32>", "%c = stablehlo.compare LT, %a, %b : (" V2
                                                       ", tensor<1xi32>) -> tensor<2xi1>\nreturn"),
                 "s32[2] and s32[1]");
  EXPECT_REFUSED(MAIN("%p: tensor<2xi1>, %a: " V2 ", %b: " I32,
                      "%c = \"stablehlo.select\"(%p, %a, %b) : (tensor<2xi1>, " V2 ", " I32
                      ") -> " V2 "\nreturn"),
                 "must have one shape");
  EXPECT_MLIR(MAIN("%a: " V2 ", %b: " I32, "%c = stablehlo.clamp %b, %a, %a : (" I32 ", " V2 ", " V2
                                           ") -> " V2 "\nreturn %c : " V2),
              ARGS("s32[2] {1, 2}", "s32[] 0"), "s32[2] {1, 2}");
}
