/* Two programs whose sizes depend on their data, each compiled once: one keeps the rows whose sum
 * is positive, and one extends a prompt a token at a time until it meets a stop token. */
#include <dynhlo/dynhlo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STOP_TOKEN = 0, LONGEST = 12 };

static void check(hlo_error *error) {
  if (!error) return;
  fprintf(stderr, "filter_and_decode: %s\n", hlo_error_message(error));
  exit(1);
}

static hlo_op *s32(hlo_builder *b, int value) { return hlo_constant_int(b, HLO_S32, value); }

static hlo_op *filter(hlo_builder *b) {
  hlo_op *rows = hlo_parameter(b, 0, hlo_shape_of(b, "f32[<=1000,2]"), "rows");
  hlo_op *sums = hlo_reduce_by(b, rows, "add", (int64_t[]){1}, 1);
  return hlo_boolean_mask(b, rows, hlo_gt(b, sums, hlo_constant_float(b, HLO_F32, 0)), 0);
}

static hlo_op *goes_on(void *context, hlo_builder *b, hlo_op *tokens) {
  (void)context;
  hlo_op *length = hlo_get_dimension_size(b, tokens, 0);
  hlo_op *last = hlo_take(b, tokens, hlo_sub(b, length, s32(b, 1)), 0);
  return hlo_and(b, hlo_lt(b, length, s32(b, LONGEST)), hlo_ne(b, last, s32(b, STOP_TOKEN)));
}

/* The "model" predicts the sum of the tokens so far, modulo 10. */
static hlo_op *append_token(void *context, hlo_builder *b, hlo_op *tokens) {
  (void)context;
  hlo_op *next = hlo_rem(b, hlo_reduce_by(b, tokens, "add", (int64_t[]){0}, 1), s32(b, 10));
  return hlo_concat_in_dim(b, (hlo_op *[]){tokens, hlo_reshape(b, next, (int64_t[]){1}, 1)}, 2, 0);
}

/* The loop's bound, s32[<=12], is inferred from its condition. */
static hlo_op *decode(hlo_builder *b) {
  hlo_op *prompt = hlo_parameter(b, 0, hlo_shape_of(b, "s32[<=4]"), "prompt");
  return hlo_dynamic_while(b, prompt, goes_on, append_token, NULL, NULL);
}

static void run(const hlo_executable *executable, const char *input) {
  hlo_literal *argument, *result;
  char *text;
  check(hlo_literal_read(input, strlen(input), HLO_FORMAT_TEXT, &argument));
  check(hlo_run(executable, &argument, 1, NULL, &result));
  check(hlo_literal_write(result, HLO_FORMAT_TEXT, &text, NULL));
  printf("  %s -> %s\n", input, text);
  hlo_free(text);
  hlo_literal_release(result);
  hlo_literal_release(argument);
}

static void show(const char *name, hlo_op *(*program)(hlo_builder *), const char *input,
                 const char *other_input) {
  hlo_builder *b = hlo_builder_new(name, NULL);
  hlo_op *root = program(b);
  hlo_module *module;
  hlo_executable *executable;
  char *shape;
  check(hlo_build(b, root, &module));
  check(hlo_shape_to_string(hlo_op_shape(root), &shape));
  printf("%s gives %s:\n", name, shape);
  check(hlo_compile(module, NULL, &executable));
  run(executable, input);
  run(executable, other_input);
  hlo_free(shape);
  hlo_executable_release(executable);
  hlo_module_release(module);
  hlo_builder_free(b);
}

int main(void) {
  show("filter", filter, "f32[3,2] {{1, 2}, {-3, 1}, {0, 4}}", "f32[1,2] {{-1, -1}}");
  show("decode", decode, "s32[2] {2, 3}", "s32[3] {1, 1, 1}");
  return 0;
}
