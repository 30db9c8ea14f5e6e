#include "dynhlo/ops.h"
#include "tests/support/files.h"

#include <string.h>

TestSuite(formats, .init = enter_test_folder, .fini = leave_test_folder);

static const char identity[] = "HloModule same\nENTRY main { ROOT x = s32[] parameter(0) }\n";

static void expect_identity(const char *path) {
  hlo_module *module;
  OK(hlo_module_load(path, NULL, &module));
  cr_assert_str_eq(hlo_module_name(module), "same");
  hlo_module_release(module);
}

Test(formats, the_path_picks_the_format_written_and_the_content_the_format_read) {
  hlo_module *module = module_of(identity);
  OK(hlo_module_save(module, HLO_FORMAT_AUTO, "m.pb"));
  OK(hlo_module_save(module, HLO_FORMAT_AUTO, "m.hlo"));
  OK(hlo_module_save(module, HLO_FORMAT_PROTO, "proto.txt"));
  cr_assert_eq(strncmp(get_file("m.pb").at, "\n\4same", 6), 0);
  cr_assert_eq(strncmp(get_file("m.hlo").at, "HloModule same", 14), 0);
  expect_identity("m.pb");
  expect_identity("m.hlo");
  expect_identity("proto.txt");
  OK(hlo_module_save(module, HLO_FORMAT_AUTO, "m.mlir"));
  cr_assert_eq(strncmp(get_file("m.mlir").at, "module @same", 12), 0);
  expect_identity("m.mlir");
  FAILS(hlo_module_save(module, 9, "m.hlo"), "9 is not a format");
  FAILS(hlo_module_save(NULL, HLO_FORMAT_AUTO, "m.hlo"), "`module` is NULL");
  FAILS(hlo_module_save(module, HLO_FORMAT_AUTO, NULL), "`path` is NULL");
  hlo_module_release(module);
  FAILS(hlo_module_load(NULL, NULL, &module), "`path` is NULL");
  FAILS(hlo_module_load("absent.hlo", NULL, &module), "absent.hlo: cannot open");
}

Test(formats, text_that_starts_like_a_tag_is_text) {
  put_text("m.hlo", arena_printf(test_memory(), "\n\n// module\n%s", identity));
  expect_identity("m.hlo");
}

Test(formats, mlir_is_told_from_hlo) {
  put_text("m.txt", "\xef\xbb\xbf// exported\r\nmodule @same {\n"
                    "func.func @main(%x: tensor<i32>) -> tensor<i32> { return %x : tensor<i32> }}");
  expect_identity("m.txt");
  hlo_module *module;
  FAILS(hlo_module_read("ML\xefR\1", 5, NULL, &module), "bytecode");
}

Test(formats, the_source_of_a_built_op_becomes_metadata) {
  hlo_builder *builder = hlo_builder_new("same", NULL);
  hlo_builder_set_source(builder, "input", "model.c", 7);
  hlo_module *module;
  OK(hlo_build(builder, hlo_parameter(builder, 0, hlo_shape_of(builder, "f32[<=2]"), "x"),
               &module));
  hlo_builder_free(builder);
  OK(hlo_module_save(module, HLO_FORMAT_AUTO, "m.pb"));
  hlo_module_release(module);
  OK(hlo_module_load("m.pb", NULL, &module));
  const hlo_op *root = hlo_computation_root(hlo_module_entry(module));
  int32_t line;
  cr_assert_str_eq(hlo_op_source(root, &line), "model.c");
  cr_assert(line == 7 && hlo_shape_is_dynamic(hlo_op_shape(root), 0));
  hlo_module_release(module);
}

Test(formats, a_snapshot_has_any_of_its_parts) {
  hlo_module *module = module_of(identity), *module_back;
  hlo_literal *given = literal_of("(s32[] 1, f32[2] {2, 3})"), *arguments, *result;
  for (int parts = 0; parts < 8; parts++) {
    OK(hlo_snapshot_save(parts & 1 ? module : NULL, parts & 2 ? given : NULL,
                         parts & 4 ? hlo_literal_tuple_element(given, 1) : NULL, "s.pb"));
    OK(hlo_snapshot_load("s.pb", &module_back, &arguments, &result));
    cr_assert(!module_back == !(parts & 1) && !result == !(parts & 4));
    expect_literal(arguments, parts & 2 ? "(s32[] 1, f32[2] {2, 3})" : "()");
    if (result) expect_literal(result, "f32[2] {2, 3}");
    hlo_module_release(module_back);
    hlo_literal_release(arguments);
    hlo_literal_release(result);
  }
  FAILS(hlo_snapshot_save(NULL, hlo_literal_tuple_element(given, 0), NULL, "s.pb"), "be a tuple");
  OK(hlo_module_save(module, HLO_FORMAT_AUTO, "m.pb"));
  FAILS(hlo_snapshot_load("m.pb", NULL, NULL, NULL), "m.pb: the file is not an HloSnapshot");
  hlo_literal_release(given);
  hlo_module_release(module);
}
