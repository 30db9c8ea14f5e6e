#include "dynhlo/formats.h"
#include "tests/support/command.h"

#include <string.h>

TestSuite(backend, .init = enter_test_folder, .fini = leave_test_folder);

Test(backend, cases_depend_only_on_their_seed_and_number) {
  dynhlo("generate --seed 7 --count 4 -o a/b", 0, "Wrote 4 snapshots");
  dynhlo("generate --seed 7 --count 3 -o c && cmp a/b/case_7_2.pb c/case_7_2.pb", 0, "");
  dynhlo("generate --seed 8 --count 3 -o c && dynhlo run c/case_8_2.pb -o 8.txt && "
         "dynhlo run c/case_7_2.pb -o 7.txt && ! cmp 7.txt 8.txt",
         0, "");
  dynhlo("generate --count 0 -o a", 2, "!--count");
  dynhlo("generate -o 7.txt/a", 1, "!7.txt");
}

Test(backend, the_fast_engine_passes_generated_cases_with_equal_ties) {
  dynhlo("generate --seed 1 --count 100 --steps 10 -o cases", 0, "");
  dynhlo("generate --seed 2 --count 100 --dynamic-entry -o cases", 0, "");
  dynhlo("test cases --strict", 0, "200 passed, 0 failed");
  dynhlo("check cases/case_2_0.pb", 0, "<=");
}

Test(backend, padded_cases_are_static_and_have_the_results_of_their_originals) {
  dynhlo("generate --seed 3 --count 60 --padded -o cases", 0, "");
  dynhlo("generate --seed 4 --count 60 --padded --dynamic-entry -o cases", 0, "");
  dynhlo("test cases", 0, "120 passed, 0 failed");
  dynhlo("convert cases/case_4_0.pb -o static.mlir", 0, "");
}

Test(backend, cases_are_varied_and_dynamic_only_inside) {
  enum { COUNT = 200 };
  static const char *const wanted[] = {
      " convolution(", " dot(",         " gather(",        " scatter(", " sort(",
      " while(",       " conditional(", " reduce-window(", " pad(",     " dynamic-reshape(",
      "bf16[<=",       "u64[<=",        "pred[<=",         "c64["};
  bool is_seen[sizeof wanted / sizeof *wanted] = {0};
  dynhlo("generate --count 200 -o .", 0, "");
  for (int i = 0; i < COUNT; i++) {
    hlo_module *module;
    char *text;
    cr_assert_null(hlo_module_load(arena_printf(test_memory(), "case_0_%d.pb", i), NULL, &module));
    cr_assert_null(hlo_module_write(module, HLO_FORMAT_TEXT, &text, NULL));
    cr_assert_gt(strstr(text, "<="), strchr(text, '\n'), "%s", text); /* After the signature. */
    for (size_t k = 0; k < sizeof is_seen; k++) is_seen[k] |= strstr(text, wanted[k]) != NULL;
    hlo_free(text);
    hlo_module_release(module);
  }
  for (size_t k = 0; k < sizeof is_seen; k++) cr_assert(is_seen[k], "%s", wanted[k]);
}

Test(backend, a_right_backend_passes_in_any_format) {
  dynhlo("generate --count 1 -o 'my cases'", 0, "");
  dynhlo("test 'my cases' --backend 'dynhlo run \"$1\" -o \"$2\"'", 0, "1 passed");
  put_text("as_npz", "dynhlo run \"$1\" -o result.npz && mv result.npz \"$2\"");
  dynhlo("test 'my cases' --backend 'sh as_npz'", 0, "1 passed");
}

Test(backend, each_way_to_fail_is_counted) {
  dynhlo("generate --count 1 -o .", 0, "");
  dynhlo("test . --backend cp", 1, "the snapshot has no result\n1 wrong");
  dynhlo("test . --backend true", 1, "wrote no result\n1 wrong");
  put_text("one.hlo", "ENTRY e { ROOT one = f32[] constant(1) }");
  dynhlo("test . --backend 'dynhlo run one.hlo -o $2 # $1'", 1, "got f32[], want");
  dynhlo("test . --backend 'echo no such op; false'", 1,
         "status 1: no such op\n0 wrong, 1 refused");
  put_text("crash", "echo last words; kill -SEGV $$");
  dynhlo("test . --backend 'sh crash'", 1, "last words\n0 wrong, 0 refused, 1 crashed");
  dynhlo("test . --backend 'sleep 60; true' --timeout 0.1", 1, "1 timed out\n0 passed, 1 failed");
  dynhlo("test . --backend no-such-program", 1, "!cannot run");
  dynhlo("test . --backend cp --engine fast", 2, "!either");
}

Test(backend, an_interruption_leaves_no_files) {
  dynhlo("generate --count 1 -o . && mkdir t && ! TMPDIR=t dynhlo test . --backend "
         "'kill $PPID; sleep 60; true' && rmdir t",
         0, "");
}

Test(backend, a_closed_pipe_leaves_no_files) {
  dynhlo("generate --count 1 -o . && mkdir t && "
         "TMPDIR=t dynhlo test . --backend 'until test -e closed; do sleep 0.01; done; false' | "
         "{ exec <&-; touch closed; } && rmdir t",
         0, "");
}
