/* A user's program, valid as C and as C++. It prints 6. */
#include <dynhlo/dynhlo.h>

#include <stdio.h>

/* The library has internal functions of these names, which must not clash. */
int fail(const hlo_error *error) { return fputs(hlo_error_message(error), stderr) >= 0; }
int scratch = 3;

int main(void) {
  hlo_builder *b = hlo_builder_new("double", NULL);
  hlo_op *x = hlo_constant_int(b, HLO_S32, scratch);
  hlo_module *module = NULL;
  hlo_executable *executable = NULL;
  hlo_literal *result = NULL;
  hlo_error *error = hlo_build(b, hlo_add(b, x, x), &module);
  if (!error) error = hlo_compile(module, NULL, &executable);
  if (!error) error = hlo_run(executable, NULL, 0, NULL, &result);
  if (error) return fail(error);
  printf("%d\n", *(const int32_t *)hlo_literal_data(result));
  hlo_literal_release(result);
  hlo_executable_release(executable);
  hlo_module_release(module);
  hlo_builder_free(b);
  return 0;
}
