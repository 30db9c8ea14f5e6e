/* Short texts that stand for too much. */
#include "hlo/base/text.h"
#include "tests/stablehlo/helpers.h"

static arena memory;
static text source = {.memory = &memory};

static void free_source(void) {
  arena_free(&memory);
  source = (text){.memory = &memory};
}

static void repeat(const char *part, int count) {
  for (int i = 0; i < count; i++) text_add(&source, part);
}

/* Ends the source, reads it, and starts another. */
static void expect_limit(const char *ending, const char *words) {
  text_add(&source, ending);
  hlo_error *error = read_mlir(text_string(&source), 8, &(hlo_module *){0});
  cr_expect_eq(hlo_error_code(error), HLO_LIMIT, "%s", words);
  FAILS(error, words);
  free_source();
}

Test(limits, nesting) {
  static const char *const cases[][2] = {
      {"!t = ", "tuple<"}, {"#a = ", "["}, {"", "module {"}, {"#l = loc(", "\"n\"("}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    text_add(&source, cases[i][0]);
    repeat(cases[i][1], 200000);
    expect_limit("", "nested more than 100");
  }
}

Test(limits, sizes) {
  text_add(&source, "!t = tensor<");
  repeat("1x", 33);
  expect_limit("f32>", "more than 32 dimensions");
  expect_limit("!t = tensor<?xf32, #stablehlo.bounds<2147483648>>", "above the limit");
  expect_limit("func.func @main(%x: f32) { %0 = stablehlo.collective_broadcast %x {replica_groups "
               "= dense<0> : tensor<1x1048577xi64>} : f32 return }",
               "more than 1048576 integers");
  hlo_error *error = read_mlir("func.func @main() { return }", 2147483648, &(hlo_module *){0});
  cr_expect_eq(hlo_error_code(error), HLO_LIMIT);
  FAILS(error, "the bound 2147483648");
}

static void add_calls(int depth, int fan) {
  for (int i = 0; i < depth; i++) {
    text_printf(&source, "func.func private @f%d() {", i);
    for (int j = 0; j < fan; j++) text_printf(&source, " call @f%d() : () -> ()", i + 1);
    text_add(&source, " return }\n");
  }
  text_printf(&source, "func.func private @f%d() { return }\n", depth);
}

Test(limits, calls) {
  const char *entry = "func.func @main() { call @f0() : () -> () return }";
  add_calls(200, 1);
  expect_limit(entry, "nested more than 128");
  add_calls(40, 2);
  expect_limit(entry, "inlining");
}

Test(limits, aliases) {
  text_add(&source, "#a0 = [0]\n");
  for (int i = 0; i < 80; i++) text_printf(&source, "#a%d = [#a%d, #a%d]\n", i + 1, i, i);
  expect_limit("func.func @main() { %0 = stablehlo.replica_id {a = #a80} : ui32 return }",
               "inlining");

  text_add(&source, "!t0 = tuple<>\n");
  for (int i = 0; i < 18; i++) text_printf(&source, "!t%d = tuple<!t%d, !t%d>\n", i + 1, i, i);
  text_add(&source, "func.func @main(");
  for (int i = 0; i < 1000; i++) text_printf(&source, "%%x%d: !t18, ", i);
  expect_limit("%last: f32) { return }", "inlining");

  text_add(&source, "#long = loc(\"");
  repeat("name", 250000);
  text_add(&source, "\") func.func @main() {");
  repeat(" stablehlo.replica_id : ui32 loc(#long)", 1000);
  expect_limit(" return }", "inlining");
}

Test(limits, a_resource_under_many_types) {
  text_add(&source, "{-# r: \"0x01000000");
  repeat("00", 10000);
  text_add(&source, "\" #-}");
  repeat(" #a = dense_resource<r> : tensor<10000xi8> #b = dense_resource<r> : tensor<5000xi16>", 9);
  expect_limit("", "too many different types");
}
