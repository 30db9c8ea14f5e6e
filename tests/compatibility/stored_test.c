/* Files that releases wrote, in data/VERSION/. Each must open, whole, in every later release, so
 * none is ever changed or removed. */
#include "dynhlo/dynhlo.h"
#include "hlo/base/arena.h"
#include "tests/support/support.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void for_each_file(const char *pattern, void (*check)(const char *path)) {
  glob_t found;
  cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "nothing matches %s", pattern);
  for (size_t i = 0; i < found.gl_pathc; i++) check(found.gl_pathv[i]);
  globfree(&found);
}

static void expect_stored_result(const hlo_module *module, const hlo_literal *arguments,
                                 const hlo_literal *want) {
  hlo_literal *list[64], *got;
  size_t count = hlo_shape_tuple_size(hlo_literal_shape(arguments));
  cr_assert_leq(count, COUNT_OF(list));
  for (size_t i = 0; i < count; i++) list[i] = hlo_literal_tuple_element(arguments, i);
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    OK(run_on(engine, module, list, count, &got));
    EXPECT_CLOSE(got, want, 1e-5);
    hlo_literal_release(got);
  }
}

/* NAME.snapshot.pb has a module, arguments and a result. NAME.hlo, NAME.pb and any NAME.mlir have
 * the module. */
static void check_snapshot(const char *path) {
  hlo_module *module;
  hlo_literal *arguments, *result;
  OK(hlo_snapshot_load(path, &module, &arguments, &result));
  expect_stored_result(module, arguments, result);
  hlo_module_release(module);
  static const char *const extensions[] = {"hlo", "pb", "mlir"};
  for (size_t i = 0; i < COUNT_OF(extensions); i++) {
    char other[4096];
    snprintf(other, sizeof other, "%.*s%s", (int)(strlen(path) - strlen("snapshot.pb")), path,
             extensions[i]);
    if (i == 2 && access(other, F_OK) != 0) continue;
    OK(hlo_module_load(other, NULL, &module));
    expect_stored_result(module, arguments, result);
    hlo_module_release(module);
  }
  hlo_literal_release(arguments);
  hlo_literal_release(result);
}

Test(stored, modules_give_their_results) {
  for_each_file(TEST_DATA "/*/*.snapshot.pb", check_snapshot);
}

/* NAME.kept.pb must still say all that its text, NAME.kept.hlo, does. */
static void check_annotations(const char *path) {
  char text_path[4096], *texts[2];
  snprintf(text_path, sizeof text_path, "%.*shlo", (int)strlen(path) - 2, path);
  for (int i = 0; i < 2; i++) {
    hlo_module *module;
    OK(hlo_module_load(i ? text_path : path, NULL, &module));
    OK(hlo_module_write(module, HLO_FORMAT_TEXT, &texts[i], NULL));
    hlo_module_release(module);
  }
  cr_assert_str_eq(texts[0], texts[1], "%s", path);
  hlo_free(texts[0]);
  hlo_free(texts[1]);
}

Test(stored, protos_keep_their_annotations) {
  for_each_file(TEST_DATA "/*/*.kept.pb", check_annotations);
}

static void check_array(const char *path) {
  hlo_literal *want = literal_of("f32[2,2] {{1.5, -2}, {0, inf}}");
  hlo_arrays *arrays;
  OK(hlo_arrays_load(path, NULL, &arrays));
  cr_assert_eq(hlo_arrays_count(arrays), 1, "%s", path);
  EXPECT_CLOSE(hlo_arrays_value(arrays, 0), want, 0);
  hlo_arrays_free(arrays);
  hlo_literal_release(want);
}

Test(stored, arrays_have_their_values) { for_each_file(TEST_DATA "/*/array.*", check_array); }
