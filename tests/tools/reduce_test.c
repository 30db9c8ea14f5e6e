#include "dynhlo/formats.h"
#include "tests/support/command.h"

#include <string.h>

static void prepare(void) {
  enter_test_folder();
  put_text("m.hlo", "inner { v = f32[<=64,3] parameter(0)\n a = abs(v)\n ROOT t = tanh(a) }\n"
                    "ENTRY main { x = f32[64,3] parameter(0)\n n = s32[] parameter(1)\n"
                    "  d = f32[<=64,3] set-dimension-size(x, n), dimensions={0}\n"
                    "  e = exponential(d)\n c = call(e), to_apply=inner\n s = sine(c)\n"
                    "  ROOT both = tuple(s, e) }");
}

TestSuite(reduce, .init = prepare, .fini = leave_test_folder);

static size_t occurrences(const char *text, const char *word) {
  size_t count = 0;
  for (; (text = strstr(text, word)); text++) count++;
  return count;
}

Test(reduce, keeps_only_the_culprit_at_the_least_bounds) {
  dynhlo("reduce m.hlo --test '! grep -q \"<=.* tanh(\"'", 0, "!Reduced 10 instructions to 4");
  const char *text = get_file("m.reduced.hlo").at;
  cr_assert(strstr(text, "f32[<=1,1]") && strstr(text, "tanh(") && !strstr(text, "call("), "%s",
            text);
  cr_assert_eq(occurrences(text, " = "), 4);
}

Test(reduce, keeps_the_same_failure) {
  put_text("t", "grep -q ' sine(' $1 && { echo sine; exit 3; }\n"
                "grep -q ' abs(' $1 && { echo abs; exit 3; }\nexit 4\n");
  dynhlo("reduce m.hlo --test 'sh t' --match sine -o -", 0, " sine(");
  dynhlo("reduce m.hlo --test 'sh t' --match other", 1, "!does not print `other`");
  dynhlo("reduce m.hlo --test 'printf \"a\\0b\"; false' --match b", 0, "!Reduced");
  dynhlo("convert m.hlo -o - | dynhlo reduce /dev/fd/0 --test 'sh t' --match sine", 0, " sine(");
  dynhlo("reduce m.hlo --test true", 1, "!the test succeeds");
  dynhlo("reduce m.hlo --test no-such-program", 1, "!cannot run `no-such-program`");
  dynhlo("reduce m.hlo", 2, "!--test COMMAND is required");
}

/* The backend's maximum is a minimum, so the two operands must still differ somewhere. */
Test(reduce, shrinks_a_snapshot_with_its_arguments) {
  static const char text[] =
      "ENTRY e { x = f32[<=6] parameter(0)\n k = f32[6] constant({9,9,9,9,9,9})\n"
      "  a = add(x, k)\n m = maximum(a, x)\n ROOT r = negate(m) }";
  static const char values[] = "(f32[4] {1, 2, 3, 4})", negated[] = "f32[4] {-10, -11, -12, -13}";
  hlo_module *module;
  hlo_literal *arguments, *result;
  cr_assert_null(hlo_module_read(text, strlen(text), NULL, &module));
  cr_assert_null(hlo_literal_read(values, strlen(values), HLO_FORMAT_TEXT, &arguments));
  cr_assert_null(hlo_literal_read(negated, strlen(negated), HLO_FORMAT_TEXT, &result));
  cr_assert_null(hlo_snapshot_save(module, arguments, result, "case.pb"));
  hlo_module_release(module);
  hlo_literal_release(arguments);
  hlo_literal_release(result);
  put_text("faulty",
           "dynhlo convert $1 -o - | sed 's/ maximum(/ minimum(/' | dynhlo run - $1 -o $2\n");

  dynhlo("reduce case.pb --test 'dynhlo test --backend \"sh faulty\"' --match differ", 0,
         "!to 3 in");
  cr_assert_null(hlo_snapshot_load("case.reduced.pb", NULL, &arguments, &result));
  expect_literal(arguments, "(f32[1] {1}, f32[1] {10})");
  expect_literal(result, "f32[1] {10}");
  hlo_literal_release(arguments);
  hlo_literal_release(result);
}

Test(reduce, lowers_bounds_through_constants_reshapes_and_tuples) {
  put_text("r.hlo",
           "ENTRY e { p = (f32[8,4], s32[]) parameter(0)\n x = get-tuple-element(p), index=0\n"
           "  k = f32[4] constant({1, 2, 3, 4})\n w = f32[8,4] broadcast(k), dimensions={1}\n"
           "  s = add(x, w)\n ROOT r = f32[32] reshape(s) }");
  put_text("t", "for op in get-tuple-element constant broadcast add reshape; do\n"
                "  grep -q \" $op(\" $1 || exit 0\ndone\nexit 1\n");
  dynhlo("reduce r.hlo -o - --test 'sh t'", 0, "(f32[1,1], s32[])) -> f32[1]");
}

Test(reduce, every_candidate_of_a_generated_case_is_valid) {
  dynhlo("generate --seed 5 --count 3 --steps 10 -o .", 0, "");
  for (int i = 0; i < 3; i++)
    dynhlo(arena_printf(test_memory(),
                        "reduce case_5_%d.pb -o r.pb --test 'dynhlo test $1 || touch invalid; "
                        "! dynhlo convert $1 -o - | grep -q \"<=\"' && test ! -e invalid",
                        i),
           0, "!Reduced");
}

Test(reduce, gives_up_a_candidate_whose_loop_is_endless) {
  put_text("loop.hlo",
           "test { i = s32[] parameter(0)\n end = s32[] constant(3)\n"
           "  ROOT c = compare(i, end), direction=LT }\n"
           "body { i = s32[] parameter(0)\n one = s32[] constant(1)\n ROOT j = add(i, one) }\n"
           "ENTRY e { z = s32[] constant(0)\n ROOT w = while(z), condition=test, body=body }");
  hlo_module *module;
  hlo_literal *three;
  cr_assert_null(hlo_module_load("loop.hlo", NULL, &module));
  cr_assert_null(hlo_literal_new(HLO_S32, NULL, 0, &(int32_t){3}, &three));
  cr_assert_null(hlo_snapshot_save(module, NULL, three, "loop.pb"));
  hlo_module_release(module);
  hlo_literal_release(three);
  dynhlo("reduce loop.pb --test '! grep -aq while' && dynhlo test loop.reduced.pb", 0, "1 passed");
  dynhlo("reduce - --test false -o piped.pb < loop.pb && dynhlo test piped.pb", 0, "1 passed");
}
