#include "tests/text/support.h"

#include <stdio.h>
#include <stdlib.h>

static void expect_message(const char *source, const char *want) {
  hlo_error *error = check_text(source);
  cr_expect_str_eq(hlo_error_message(error), want);
  hlo_error_free(error);
}

Test(errors, show_the_place_and_the_line) {
  expect_message(entry_with("  y = f32[4] multipy(x, x)"),
                 "m.hlo:3:14: unknown opcode `multipy`; did you mean `multiply`?\n"
                 "    y = f32[4] multipy(x, x)\n"
                 "               ^");
  expect_message("\xef\xbb\xbf\r\ne {\r\n\t\xc3\xa9 = f32[] add(z)\r\n}",
                 "m.hlo:3:16: no instruction `z` is defined above\n"
                 "   \xc3\xa9 = f32[] add(z)\n"
                 "                 ^");
  expect_message("e { x = f32[] constant(1)\n\n",
                 "m.hlo:1:26: expected an instruction or `}`, but the text ends\n"
                 "  e { x = f32[] constant(1)\n"
                 "                           ^");
}

Test(errors, clip_a_long_line) {
  char source[1000] = "e { c = s8[200] constant({";
  for (int i = 0; i < 200; i++) strcat(source, i == 100 ? "x," : "1,");
  hlo_error *error = check_text(source);
  const char *excerpt = strchr(hlo_error_message(error), '\n'), *caret = strrchr(excerpt, '\n');
  cr_expect(!strncmp(excerpt, "\n  ...1,", 8) && !strncmp(caret - 3, "...", 3));
  cr_expect_eq(strchr(excerpt, 'x') - excerpt, strchr(caret, '^') - caret);
  cr_expect_lt(caret - excerpt, 120);
  hlo_error_free(error);
}

Test(errors, from_the_verifier_have_a_line) {
  FAILS(check_text(entry_with("  y = f32[5] negate(x)\n  z = f32[5] abs(y)")), "m.hlo:3:3: y = ");
  FAILS(check_text(entry_with("  y = add(x, s32[4] constant({1, 2, 3, 4}))")), "m.hlo:3:3: y = ");
  FAILS(check_text("e { x = f32[] parameter(1) }"), "m.hlo:");
}

static void expect_each_to_fail(const char *const (*cases)[2], size_t count, bool in_entry) {
  for (size_t i = 0; i < count; i++) {
    hlo_error *error = check_text(in_entry ? entry_with(cases[i][0]) : cases[i][0]);
    EXPECT_HOLDS(hlo_error_message(error), cases[i][1]);
    hlo_error_free(error);
  }
}

#define ONE "{ a = s32[] constant(1) }"
#define CALL "y = f32[] custom-call(), custom_call_target=\"f\", "
#define GROUPS "y = f32[4] all-to-all(x), replica_groups="

Test(errors, in_instructions) {
  static const char *const cases[][2] = {
      {"y = flaot32[4] copy(x)", "unknown element type `flaot32`"},
      {"y = bf61[4] copy(x)", "did you mean `bf16`?"},
      {"y = f32 copy(x)", "expected `[`, but found `copy`"},
      {"y = b(f32[4]) copy(x)", "buffer shapes"},
      {"y = f32[?] copy(x)", "has no bound"},
      {"y = f32[-1] copy(x)", "m.hlo:3:5: "},
      {"y = f32[99999999999999999999] copy(x)", "does not fit in 64 bits"},
      {"y = f32[9223372036854775808] copy(x)", "does not fit in 64 bits"},
      {"y = f32[4]{1} copy(x)", "each of its dimensions once"},
      {"y = f32[2,2]{0,0} reshape(x)", "each of its dimensions once"},
      {"y = f32[4]{0:Q(1)} copy(x)", "a part of a layout"},
      {"y = f32[4]{0:P(f32[4]{0:P(f32[4])})} copy(x)", "a part of a layout"},
      {"y = f32[4] add(x x)", "expected `,` or `)`, but found `x`"},
      {"y = f32[4] copy(s32[4] x)", "`x` is f32[4], not s32[4]"},
      {"y = f32[4] copy(y)", "no instruction `y`"},
      {"x = f32[4] copy(x)", "`x` is defined twice"},
      {"ROOT y = copy(x) ROOT z = copy(x)", "already has a ROOT"},
      {"y = parameter(1)", "a parameter needs its shape"},
      {"y = reverse(x), dimension={0}",
       "reverse attribute `dimension`; did you mean `dimensions`?"},
      {"y = copy(x), kind=kLoop", "unknown copy attribute `kind`"},
      {"y = reverse(x), dimensions={0}, dimensions={0}", "`dimensions` is given twice"},
      {"y = reverse(x)", "reverse needs the attribute `dimensions`"},
      {"y = compare(x, x), direction=LESS", "(EQ, NE, GE, GT, LE, LT), but found `LESS`"},
      {"y = call(), to_apply=later", "no computation `later` is defined above"},
      {"y = while(x), body=" ONE, "while needs the attribute `condition`"},
      {CALL "to_apply=" ONE ", called_computations={}", "cannot both be given"},
      {CALL "window={size=2x2 stride=1}", "has 2 dimensions, but `stride` has 1"},
      {CALL "window={stride=1}", "needs `size=`"},
      {CALL "window={size=1 size=1}", "`size` is given twice"},
      {CALL "dim_labels=b00f_01io->b01f", "`0` is repeated"},
      {CALL "dim_labels=b1f_0io->b0f", "digits that count from 0"},
      {CALL "literal=f32[9] {...}", "left out"},
      {CALL "backend_config={{", "never closed"},
      {"y = f32[4] negate-start(x)", "((operands), result, ...)"},
      {"y = copy(x), metadata={opname=\"a\"}", "did you mean `op_name`?"},
      {"y = copy(x), metadata={op_name=\"a}", "string is never closed"},
      {"y = copy(x), metadata={op_name=\"\\q\"}", "bad escape"},
      {"y = copy(x), metadata={op_name=\"\\400\"}", "bad escape"},
      {"y = copy(x), metadata={op_name=\"\\0\"}", "may not hold a NUL"},
      {"y = copy(x), metadata={source_line=3000000000}", "32 bits"},
      {"y = copy(x), sharding={devices=[2,2]0,1}", "wrong number of devices"},
      {"y = copy(x), sharding={maximal}", "wrong number of devices"},
      {"y = copy(x), sharding={mesh['a'=2], [{'b'}]}", "no such axis"},
      {GROUPS "[2,2]<=[6]", "differ in size"},
      {GROUPS "[2,2]<=[2,2]T(0,0)", "not a permutation"},
      {GROUPS "[0,2]<=[0]", "less than 1"},
      {GROUPS "[1,4000000000]<=[4000000000]", "more than 1048576 devices"},
      {GROUPS "mesh['a'=4] {'a','a':(1)2}", "overlap"},
      {GROUPS "mesh['a'=4] {'a':(1)3}", "does not divide"},
      {"/* y", "comment is never closed"},
      {"\001", "found the byte 0x01"}};
  expect_each_to_fail(cases, COUNT_OF(cases), true);
}

Test(errors, in_constants) {
  static const char *const cases[][2] = {
      {"c = s8[] constant(128)", "128 is outside the range of s8"},
      {"c = s4[] constant(-9)", "-9 is outside the range of s4"},
      {"c = u64[] constant(-1)", "-1 is outside the range of u64"},
      {"c = pred[] constant(2)", "outside the range of pred"},
      {"c = s32[] constant(1.5)", "must be an integer"},
      {"c = f32[] constant(1e39)", "1e39 is outside the range of f32"},
      {"c = f16[] constant(65520)", "outside the range of f16"},
      {"c = f8e4m3fn[] constant(465)", "outside the range"},
      {"c = f4e2m1fn[] constant(8)", "outside the range"},
      {"c = f8e4m3fn[] constant(inf)", "has no infinity"},
      {"c = f4e2m1fn[] constant(nan)", "has no NaN"},
      {"c = f16[] constant(nan(0x400))", "no NaN with this payload"},
      {"c = f32[] constant(nan(0x0))", "no NaN with this payload"},
      {"c = f32[] constant(one)", "expected a number"},
      {"c = c64[] constant(1)", "a complex number"},
      {"c = f32[2] constant({1, 2, 3})", "has only 2 elements"},
      {"c = f32[2,2] constant({{1, 2}, {3}})", "has 2 elements, but this list has 1"},
      {"c = f32[2,2] constant({1, 2, 3, 4})", "expected `{`"},
      {"c = f32[1000000000000] constant({1})", "the text ends before that many"},
      {"c = opaque[] constant(1)", "a literal cannot be"}};
  expect_each_to_fail(cases, COUNT_OF(cases), true);
}

Test(errors, in_modules) {
  static const char *const cases[][2] = {
      {"", "m.hlo:1:1: expected a computation, but the text ends"},
      {"HloModule m, is_schedule=true", "did you mean `is_scheduled`?"},
      {"HloModule m, replica_count=,", "expected a value"},
      {"HloModule m FileNames 2 \"a\"", "expected row 1 of FileNames"},
      {"e {}", "needs an instruction"},
      {"e " ONE " e " ONE, "`e` is defined twice"},
      {"ENTRY e " ONE " ENTRY f " ONE, "already has an ENTRY"},
      {"e () -> f32[] " ONE, "the signature gives f32[], but the root `a` is s32[]"},
      {"HloModule m, entry_computation_layout={(s32[])->s32[]} e " ONE, "update it or remove it"}};
  expect_each_to_fail(cases, COUNT_OF(cases), false);
}

Test(errors, the_uses_of_a_huge_tuple_are_limited) {
  char lines[20000], *to = stpcpy(lines, "t0 = tuple()");
  for (int i = 0; i < 18; i++) to += sprintf(to, " t%d = tuple(t%d, t%d)", i + 1, i, i);
  for (int i = 0; i < 500; i++) to += sprintf(to, " c%d = copy(t18)", i);
  strcpy(to, " never reached");
  hlo_error *error = check_text(entry_with(lines));
  cr_expect_eq(hlo_error_code(error), HLO_LIMIT);
  FAILS(error, "more tuple elements");
}

Test(errors, nesting_is_limited) {
  enum { DEPTH = 200000 };
  static const char *const cases[][2] = {{"y = ", "("},
                                         {"y = f32[", "1,"},
                                         {"y = ", "abs("},
                                         {"", "y = call(), to_apply={"},
                                         {"y = copy(x), origin={", "("},
                                         {"y = slice(x), slice={", "[0:1],"},
                                         {"y = pad(x, x), padding=", "0_0x"},
                                         {CALL "window={size=", "1x"},
                                         {CALL "literal=", "("}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char *source = malloc(30 * DEPTH);
    char *to = stpcpy(stpcpy(source, "e { x = f32[] parameter(0) "), cases[i][0]);
    for (int level = 0; level < DEPTH; level++) to = stpcpy(to, cases[i][1]);
    hlo_error *error = check_text(source);
    cr_expect_eq(hlo_error_code(error), HLO_LIMIT, "%s", hlo_error_message(error));
    hlo_error_free(error);
    free(source);
  }
}
