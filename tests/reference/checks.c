#include "tests/reference/checks.h"

#include "hlo/base/text.h"

#include <string.h>

hlo_module *module_of_ops(const char *source) {
  if (strstr(source, "ENTRY")) return module_of(source);
  arena memory = {0};
  hlo_module *module = module_of(arena_printf(&memory, "ENTRY main {\n%s\n}", source));
  arena_free(&memory);
  return module;
}

static hlo_error *compile(const char *text, const hlo_compile_options *given,
                          hlo_executable **executable) {
  hlo_compile_options options = given ? *given : (hlo_compile_options){0};
  options.struct_size = sizeof options;
  options.engine = HLO_ENGINE_REFERENCE;
  hlo_module *module = module_of_ops(text);
  hlo_error *error = hlo_compile(module, &options, executable);
  hlo_module_release(module);
  return error;
}

hlo_error *compile_text(const char *text) {
  hlo_executable *executable;
  hlo_error *error = compile(text, NULL, &executable);
  hlo_executable_release(executable);
  return error;
}

hlo_error *run_text(const char *text, const hlo_compile_options *compiling,
                    const hlo_run_options *running, hlo_literal **result) {
  hlo_run_options options = running ? *running : (hlo_run_options){0};
  options.struct_size = sizeof options;
  hlo_executable *executable;
  hlo_literal *value = NULL;
  hlo_error *error = compile(text, compiling, &executable);
  if (!error) error = hlo_run(executable, NULL, 0, &options, &value);
  hlo_executable_release(executable);
  if (result)
    *result = value;
  else
    hlo_literal_release(value);
  return error;
}

void take_expecting(hlo_literal *got, const char *want, const char *file, int line) {
  hlo_literal *wanted = literal_of(want);
  expect_close(got, wanted, 0, file, line);
  hlo_literal_release(wanted);
  hlo_literal_release(got);
}

void expect_value(const char *text, const char *want, double tolerance, const char *file,
                  int line) {
  hlo_module *module = module_of_ops(text);
  expect_run(module, NO_ARGS, want, tolerance, file, line);
  hlo_module_release(module);
}
