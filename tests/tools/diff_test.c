#include "dynhlo/formats.h"
#include "tests/support/command.h"

#include <string.h>

/* A backend that adds where it should subtract floats. */
#define FAULTY " --backend 'sh faulty'"

static void prepare(void) {
  enter_test_folder();
  put_text("faulty", "dynhlo convert \"$1\" -o - | sed '/= f32/s/ subtract(/ add(/' |\n"
                     "  dynhlo run - \"$1\" -o \"$2\"\n");
  put_text("loop.hlo",
           "less { v = f32[2] parameter(0)\n one = f32[2] constant({1, 1})\n"
           "  bad = subtract(v, one), metadata={source_file=\"m.py\" source_line=7}\n"
           "  ROOT r = abs(bad) }\n"
           "same { ROOT v = f32[2] parameter(0) }\n"
           "test { s = (s32[], f32[2]) parameter(0)\n i = get-tuple-element(s), index=0\n"
           "  end = s32[] constant(4)\n ROOT c = compare(i, end), direction=LT }\n"
           "body { s = (s32[], f32[2]) parameter(0)\n i = get-tuple-element(s), index=0\n"
           "  v = get-tuple-element(s), index=1\n one = s32[] constant(1)\n"
           "  late = compare(i, one), direction=GT\n"
           "  w = f32[2] conditional(late, v, v), true_computation=less, false_computation=same\n"
           "  j = add(i, one)\n ROOT t = tuple(j, w) }\n"
           "ENTRY main { x = f32[2] parameter(0)\n y = negate(x)\n zero = s32[] constant(0)\n"
           "  start = tuple(zero, y)\n loop = while(start), condition=test, body=body\n"
           "  z = get-tuple-element(loop), index=1\n ROOT out = multiply(z, x) }");
}

TestSuite(diff, .init = prepare, .fini = leave_test_folder);

Test(diff, engines_agree) { dynhlo("diff loop.hlo 'f32[2] {-5, -7}'", 0, "agrees"); }

Test(diff, finds_the_instruction_inside_a_branch_inside_a_loop) {
  const char *out = dynhlo("diff loop.hlo 'f32[2] {-5, -7}'" FAULTY, 1,
                           "First at bad = subtract(v, one) at m.py:7\n"
                           "  in less, called by w\n  in trip 3 of loop\n"
                           "  2 of 2 differ, by up to 2; at [0] got 6, want 4");
  cr_assert(strstr(out, "got -35, want -15") && strstr(out, "v: f32[2] {5, 7}"), "%s", out);
}

Test(diff, traces_a_crash) {
  dynhlo("diff loop.hlo 'f32[2] {1, 2}' --backend 'dynhlo convert $1 -o - | grep -q negate && "
         "kill -ABRT $$; dynhlo run $1 -o $2'",
         1, "First at y = negate(x)\n  the backend crashed");
}

Test(diff, compares_with_a_stored_result) {
  put_text("right.txt", "f32[2] {-15, -35}");
  put_text("wrong.txt", "f32[2] {-15, -35.5}");
  dynhlo("diff loop.hlo 'f32[2] {-5, -7}' --against right.txt", 0, "agrees");
  dynhlo("diff loop.hlo 'f32[2] {-5, -7}' --against wrong.txt", 1,
         "by up to 0.5; at [1] got -35.5");
  dynhlo("diff loop.hlo 'f32[2] {-5, -7}' --against wrong.txt --atol 1", 0, "agrees");
  dynhlo("diff loop.hlo 'f32[2] {1, 2}' --against absent.npy", 1, "!absent.npy");
  dynhlo("diff loop.hlo 'f32[2] {1, 2}' --against /dev/null", 1, "!must be in a regular file");
  hlo_literal *arguments = literal_of("(f32[2] {-15, -35})");
  OK(hlo_snapshot_save(NULL, arguments, NULL, "arguments.pb"));
  hlo_literal_release(arguments);
  dynhlo("diff loop.hlo 'f32[2] {-5, -7}' --against arguments.pb", 1, "!has no result");
  dynhlo("diff loop.hlo --against a --backend b", 2, "!either");
  dynhlo("generate --count 1 -o . && dynhlo diff case_0_0.pb --against case_0_0.pb", 0, "agrees");
}
