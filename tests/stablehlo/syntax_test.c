/* MLIR text: what is read, and what is refused. */
#include "tests/stablehlo/helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *constant_text(const char *value, const char *type) {
  static char text[512];
  snprintf(text, sizeof text,
           "func.func @main() {\n%%0 = stablehlo.constant dense<%s> : %s\nreturn %%0 : %s }", value,
           type, type);
  return text;
}

static void expect_constant(const char *value, const char *type, const char *want) {
  EXPECT_MLIR(constant_text(value, type), NO_ARGS, want);
}

Test(syntax, constants) {
  expect_constant("[[1, -2], [255, 0x7f]]", "tensor<2x2xi8>", "s8[2,2] {{1, -2}, {-1, 127}}");
  expect_constant("18446744073709551615", "tensor<ui64>", "u64[] 18446744073709551615");
  expect_constant("[true, false, 1]", "tensor<3xi1>", "pred[3] {true, false, true}");
  expect_constant("1.5e+01", "tensor<3xbf16>", "bf16[3] {15, 15, 15}");
  expect_constant("[0xFF800000, -2.5]", "tensor<2xf32>", "f32[2] {-inf, -2.5}");
  expect_constant("[0x38, 0.5]", "tensor<2xf8E4M3FN>", "f8e4m3fn[2] {1, 0.5}");
  expect_constant("[(1.0, -2.0)]", "tensor<1xcomplex<f64>>", "c128[1] {(1, -2)}");
  expect_constant("", "tensor<0x3xsi4>", "s4[0,3] {}");
}

Test(syntax, hexadecimal_strings) {
  expect_constant("\"0x0000803F000000C0\"", "tensor<2xf32>", "f32[2] {1, -2}");
  expect_constant("\"0x0701\"", "tensor<2xi16>", "s16[2] {263, 263}");
  expect_constant("\"0xFF07\"", "tensor<2xi4>", "s4[2] {-1, 7}");
  expect_constant("\"0x05\"", "tensor<3xi1>", "pred[3] {true, false, true}");
  expect_constant("\"0x000100\"", "tensor<3xi1>", "pred[3] {false, true, false}");
}

Test(syntax, bad_constants) {
  EXPECT_REFUSED(constant_text("256", "tensor<i8>"),
                 "test.mlir:2:31: this is not a value of type s8");
  EXPECT_REFUSED(constant_text("-1", "tensor<ui8>"), "not a value of type u8");
  EXPECT_REFUSED(constant_text("1.5", "tensor<i32>"), "not a value of type s32");
  EXPECT_REFUSED(constant_text("1.5x", "tensor<f32>"), "not a value of type f32");
  EXPECT_REFUSED(constant_text("[1, 2]", "tensor<3xi32>"), "has 2 of 3 items");
  EXPECT_REFUSED(constant_text("[1, 2]", "tensor<1xi32>"), "more than 1 items");
  EXPECT_REFUSED(constant_text("[1]", "tensor<1000000000000xi32>"), "too few elements");
  EXPECT_REFUSED(constant_text("\"0x000000\"", "tensor<2xi16>"), "takes 4 bytes, but 3 are given");
  EXPECT_REFUSED(constant_text("\"0x0g\"", "tensor<i8>"), "hexadecimal digits");
  EXPECT_REFUSED(constant_text("\"12\"", "tensor<i8>"), "expected 0x");
  EXPECT_REFUSED(constant_text("1", "tensor<?xi8>"), "static shape");
}

Test(syntax, bad_types) {
  EXPECT_REFUSED(constant_text("1", "tensor<2xf33>"), "unknown type `f33`");
  EXPECT_REFUSED(constant_text("1", "tensor<*xf32>"), "rank must be given");
  EXPECT_REFUSED(constant_text("1", "tensor<complex<i8>>"), "f32 or f64");
  EXPECT_REFUSED(constant_text("1", "tensor<2f32>"), "expected `x`");
  EXPECT_REFUSED(constant_text("1", "tensor<4294967296x4294967296xf32>"), "too many elements");
  EXPECT_REFUSED(constant_text("1", "tensor<99999999999999999999xf32>"), "is above");
  EXPECT_REFUSED(constant_text("1", "tensor<2xf32, #stablehlo.bounds<4>>"), "belongs to a `?`");
  EXPECT_REFUSED(constant_text("1", "tensor<?xf32, #stablehlo.bounds<4, 4>>"), "an entry for each");
  EXPECT_REFUSED(constant_text("1", "tensor<2x!quant.uniform<i8:f32, 0.5:1>>"),
                 "stablehlo-legalize-quant-to-math");
  EXPECT_REFUSED(constant_text("1", "tensor<2x!other>"), "unknown type `!other`");
}

Test(syntax, resources) {
  EXPECT_MLIR("func.func @main() {\n"
              "  %0 = stablehlo.constant dense_resource<weights> : tensor<2xi16>\n"
              "  return %0 : tensor<2xi16>\n"
              "}\n"
              "{-# dialect_resources: { builtin: { weights: \"0x020000000100FFFF\" } } #-}\n",
              NO_ARGS, "s16[2] {1, -1}");
}

Test(syntax, generic_form_and_aliases) {
  EXPECT_MLIR(
      "!row = tensor<3xi32>\n"
      "#order = array<i64: 0>\n"
      "\"builtin.module\"() <{sym_name = \"m\"}> ({\n"
      "  \"func.func\"() <{function_type = (!row) -> (!row, tensor<3xi1>), sym_name = \"f\"}> "
      "({\n"
      "  ^bb0(%x: !row):\n"
      "    %0 = \"stablehlo.reverse\"(%x) <{dimensions = #order}> {other = #my.thing<(a) -> "
      "[b]>, unit} : (!row) -> !row\n"
      "    %1 = \"stablehlo.compare\"(%x, %0) {comparison_direction = "
      "#stablehlo<comparison_direction LT>} : (!row, !row) -> tensor<3xi1>\n"
      "    \"func.return\"(%0, %1) : (!row, tensor<3xi1>) -> ()\n"
      "  }) : () -> ()\n"
      "}) : () -> ()\n",
      ARGS("s32[3] {1, 2, 3}"), "(s32[3] {3, 2, 1}, pred[3] {true, false, false})");
}

Test(syntax, files_as_people_save_them) {
  EXPECT_MLIR("\xef\xbb\xbf// caf\xc3\xa9\r\nfunc.func @main(%x: tensor<f32>) {\r\n"
              "\t%y = stablehlo.negate %x // comment\r\n\t: tensor<f32>\r\n"
              "\treturn %y : tensor<f32> } // no last line end",
              ARGS("f32[] 2"), "f32[] -2");
}

Test(syntax, locations_become_sources) {
  const char *text =
      "#file = loc(\"model.py\":12:3 to :9)\n"
      "func.func @main(%x: tensor<f32> loc(\"caf\\C3\\A9\"), %y: tensor<f32> {jax.arg_info = "
      "\"y\"}) {\n"
      "  %0 = stablehlo.sine %x : tensor<f32> loc(#call)\n"
      "  %1 = stablehlo.add %0, %y : tensor<f32> loc(fused<\"m\">[unknown, \"sum\", "
      "\"b.py\":7:1])\n"
      "  %2 = stablehlo.cosine %1 : tensor<f32> loc(#cycle)\n"
      "  return %2 : tensor<f32>\n"
      "}\n"
      "#call = loc(\"jit(f)/sin\"(callsite(\"f\"(#file) at \"main.py\":1:1)))\n"
      "#cycle = loc(#cycle)\n";
  EXPECT_HLO(text, "op_name=\"jit(f)/sin\" source_file=\"model.py\" source_line=12");
  EXPECT_HLO(text, "op_name=\"sum\" source_file=\"b.py\" source_line=7");
  EXPECT_HLO(text, "source_file=\"test.mlir\" source_line=5");
  EXPECT_HLO(text, "op_name=\"y\"");
  hlo_module *module = mlir_module_of(text, 0);
  cr_expect_str_eq(hlo_op_source_name(hlo_computation_parameter(hlo_module_entry(module), 0)),
                   "caf\xc3\xa9");
  hlo_module_release(module);
}

Test(syntax, errors_show_the_line) {
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.add %x, %z : tensor<f32>\n"
                 "  return %0 : tensor<f32>\n"
                 "}\n",
                 "test.mlir:2:26: `%z` is not defined here\n    %0 = stablehlo.add %x, %z : "
                 "tensor<f32>\n                           ^");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.cosin %x : tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "2:8: unknown op `stablehlo.cosin`; did you mean `cosine`?");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.add %x : tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "add takes 2 operands, not 1");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.sine %x : tensor<2xf32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "declared as f32[2], but it is f32[]");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %x = stablehlo.sine %x : tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "`%x` is defined twice");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0:2 = stablehlo.sine %x : tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "2 results are named");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.iota : tensor<2xf32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "lacks the attribute `iota_dimension`");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.iota dim = \"a\" : tensor<2xf32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "2:29: expected an integer");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = stablehlo.compare XX, %x, %x : tensor<i1>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "cannot be XX");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = call @main(%x) : (tensor<f32>) -> tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "recursive");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = call @other(%x) : (tensor<f32>) -> tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "@other is not defined");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  %0 = \"vhlo.sine_v1\"(%x) : (tensor<f32>) -> tensor<f32>\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "versioned");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32>) {\n"
                 "  ^next:\n"
                 "  ^last:\n"
                 "  return %x : tensor<f32>\n"
                 "}\n",
                 "must end with a return");
}

Test(syntax, pretty_locations_are_named) {
  EXPECT_REFUSED("func.func @main(%x: tensor<f32> \"x\") { return }", "pretty_debug_info");
  EXPECT_REFUSED("func.func @main(%x: tensor<f32> /a/b.py:1:2) { return }", "pretty_debug_info");
  EXPECT_REFUSED("func.func @main() { return [unknown] }", "pretty_debug_info");
  EXPECT_REFUSED("func.func @main() { return } \"f\"(b.py:1:2)", "pretty_debug_info");
  EXPECT_MLIR("func.func @main() { %x = stablehlo.constant dense<1> : tensor<i8> "
              "\"func.return\"(%x) : (tensor<i8>) -> () }",
              NO_ARGS, "s8[] 1");
}

Test(syntax, files_of_other_kinds) {
  EXPECT_REFUSED("module {}", "no function @main");
  EXPECT_REFUSED("HloModule m", "expected an op");
  EXPECT_REFUSED("func.func @main() { }", "must end with a return");
  EXPECT_REFUSED("#a = \"b", "never ends");
  EXPECT_REFUSED("module\xc2\xa0{}", "expected `{`, but found the byte 0xc2");
}

static const char *on_matrix(const char *op) {
  static char text[512];
  snprintf(text, sizeof text,
           "!t = tensor<2x2xf32> func.func @main(%%x: !t) {\n%%0 = %s\nreturn %%x : !t }", op);
  return text;
}

/* The result's type would show none of these slips. */
Test(syntax, no_attribute_is_passed_over) {
  EXPECT_REFUSED(on_matrix("stablehlo.cholesky %x, lowr = true : !t"),
                 "2:36: stablehlo.cholesky has no attribute `lowr`");
  EXPECT_REFUSED(on_matrix("stablehlo.cholesky %x, lower = true, lower = false : !t"),
                 "repeats the attribute `lower`");
  EXPECT_REFUSED(on_matrix("stablehlo.cholesky %x, lower = #yes : !t"), "`#yes` is not defined");
  EXPECT_REFUSED(on_matrix("stablehlo.cholesky %x, lower = #my.no : !t"), "expected an integer");
  EXPECT_REFUSED(on_matrix("stablehlo.reverse %x, dim = [0] : !t"), "lacks the attribute");
  EXPECT_REFUSED(on_matrix("stablehlo.compare LT, %x, %x, TOTAL : tensor<2x2xi1>"),
                 "cannot be TOTAL");
  EXPECT_REFUSED(on_matrix("stablehlo.triangular_solve %x, %x {left_side = true, unit_diagonal = "
                           "false, transpose_a = #stablehlo<transpose ADJOINT>} : !t"),
                 "lacks the attribute `lower`");
  EXPECT_REFUSED(on_matrix("stablehlo.dot_general %x, %x {numbers = #stablehlo.dot<"
                           "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0], "
                           "sparse = [1]>} : !t"),
                 "has no attribute `sparse`");
}

/* A counted loop's body is first built on a guess, whose failure is caught. */
Test(syntax, an_error_in_a_loop_keeps_its_cause) {
  EXPECT_REFUSED("func.func @main() {\n"
                 "  %one = arith.constant 1 : i32\n"
                 "  %nine = arith.constant 9 : i32\n"
                 "  %0 = stablehlo.while(%i = %one) : i32 cond {\n"
                 "    %go = stablehlo.compare LT, %i, %nine : i1\n"
                 "    stablehlo.return %go : i1\n"
                 "  } do {\n"
                 "    %next = stablehlo.plus %i, %one : i32\n"
                 "    stablehlo.return %next : i32 }\n"
                 "  return }",
                 "8:13: unknown op `stablehlo.plus`");
}

Test(syntax, every_truncation_is_refused) {
  const char *whole =
      "func.func @main(%x: tensor<?xf32> {a = [1.0 : f32, @s, \"t\\n\"]} loc(\"x\")) {\n"
      "  %c = stablehlo.constant dense<[[1.0, 0x00]]> : tensor<1x2xf32> loc(\"f\":1:2 to 3:4)\n"
      "  %z = stablehlo.constant dense<0.0> : tensor<f32>\n"
      "  %r = stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [0] : "
      "(tensor<?xf32>, tensor<f32>) -> tensor<f32>\n"
      "  return %r : tensor<f32>\n"
      "}\n";
  hlo_module_release(mlir_module_of(whole, 8));
  hlo_read_options options = {
      .struct_size = sizeof options, .format = HLO_FORMAT_STABLEHLO, .bound = 8};
  for (size_t size = 1; size + 2 < strlen(whole); size++) {
    char *start = memcpy(malloc(size), whole, size);
    FAILS(hlo_module_read(start, size, &options, &(hlo_module *){0}), "^");
    free(start);
  }
}
