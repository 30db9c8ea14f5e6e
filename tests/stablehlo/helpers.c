#include "tests/stablehlo/helpers.h"

#include <string.h>

hlo_error *read_mlir(const char *text, int64_t bound, hlo_module **module) {
  hlo_read_options options = {.struct_size = sizeof options,
                              .format = HLO_FORMAT_STABLEHLO,
                              .name = "test.mlir",
                              .bound = bound};
  return hlo_module_read(text, strlen(text), &options, module);
}

hlo_module *mlir_module_of(const char *text, int64_t bound) {
  hlo_module *module;
  OK(read_mlir(text, bound, &module));
  return module;
}

void expect_mlir(const char *text, int64_t bound, const char *const *arguments, const char *want,
                 double tolerance, const char *file, int line) {
  hlo_module *module;
  expect_no_error(read_mlir(text, bound, &module), file, line);
  expect_run(module, arguments, want, tolerance, file, line);
  hlo_module_release(module);
}

void expect_at_any_bound(const char *text, int64_t least, const char *const *arguments,
                         const char *want, const char *file, int line) {
  const int64_t bounds[] = {least, least + 1, 20000};
  for (int i = 0; i < 3; i++) expect_mlir(text, bounds[i], arguments, want, 0, file, line);
}

void expect_hlo(const char *text, const char *words, const char *file, int line) {
  hlo_module *module;
  char *written;
  expect_no_error(read_mlir(text, 8, &module), file, line);
  OK(hlo_module_write(module, HLO_FORMAT_TEXT, &written, NULL));
  cr_expect(strstr(written, words), "%s:%d: no `%s` in:\n%s", file, line, words, written);
  hlo_free(written);
  hlo_module_release(module);
}
