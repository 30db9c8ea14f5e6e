/* Builds a program whose result has a dynamic size, prints it, saves it, loads it and runs it.
 * Usage: pick [PROTO [TEXT]] */
#include <dynhlo/dynhlo.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hlo_error *error) {
  if (!error) return;
  fprintf(stderr, "pick: %s\n", hlo_error_message(error));
  exit(1);
}

/* A branch from f32[4] to its first `count` elements. */
static const hlo_computation *first(hlo_builder *parent, const char *name, int64_t count) {
  hlo_builder *b = hlo_builder_new(name, parent);
  hlo_op *x = hlo_parameter(b, 0, hlo_shape_of(b, "f32[4]"), "whole");
  return hlo_build_computation(b, hlo_slice_in_dim(b, x, 0, count, 1, 0));
}

/* Builder calls need no checks: hlo_build reports the first error. */
static hlo_module *build(void) {
  hlo_builder *b = hlo_builder_new("pick", NULL);
  hlo_op *p = hlo_parameter(b, 0, hlo_shape_of(b, "pred[]"), "p");
  hlo_op *x = hlo_parameter(b, 1, hlo_shape_of(b, "f32[4]"), "x");

  /* The branches give f32[2] and f32[3], so y is f32[<=3]. */
  hlo_op *y =
      hlo_dynamic_conditional(b, p, x, first(b, "first_two", 2), x, first(b, "first_three", 3));

  /* Value inference knows that this size is at most 2, so z is f32[<=2]. */
  hlo_op *size = hlo_sub(b, hlo_get_dimension_size(b, y, 0), hlo_constant_int(b, HLO_S32, 1));
  hlo_op *z = hlo_set_dimension_size_with_rebound(b, x, size, 0);

  hlo_module *module;
  check(hlo_build(b, hlo_tuple(b, (hlo_op *[]){y, z}, 2), &module));
  hlo_builder_free(b);
  return module;
}

static void run(const hlo_executable *executable, uint8_t p) {
  hlo_literal *arguments[2], *result;
  char *text;
  check(hlo_literal_new(HLO_PRED, NULL, 0, &p, &arguments[0]));
  check(hlo_literal_new(HLO_F32, (int64_t[]){4}, 1, (float[]){1, 2, 3, 4}, &arguments[1]));
  check(hlo_run(executable, arguments, 2, NULL, &result));
  check(hlo_literal_write(result, HLO_FORMAT_TEXT, &text, NULL));
  printf("pick(%s, {1, 2, 3, 4}) = %s\n", p ? "true" : "false", text);
  hlo_free(text);
  hlo_literal_release(result);
  hlo_literal_release(arguments[0]);
  hlo_literal_release(arguments[1]);
}

int main(int argc, char **argv) {
  const char *proto_path = argc > 1 ? argv[1] : "pick.pb";
  const char *text_path = argc > 2 ? argv[2] : "pick.hlo";

  hlo_module *module = build();
  char *text;
  check(hlo_module_write(module, HLO_FORMAT_TEXT, &text, NULL));
  printf("%s\n", text);
  hlo_free(text);
  check(hlo_module_save(module, HLO_FORMAT_PROTO, proto_path));
  check(hlo_module_save(module, HLO_FORMAT_TEXT, text_path));
  hlo_module_release(module);
  printf("Saved %s and %s. Running the proto:\n", proto_path, text_path);

  hlo_executable *executable;
  check(hlo_module_load(proto_path, NULL, &module));
  check(hlo_compile(module, NULL, &executable));
  run(executable, 1);
  run(executable, 0);
  hlo_executable_release(executable);
  hlo_module_release(module);
  return 0;
}
