#include "tests/builder/fixture.h"

#include <string.h>

hlo_builder *b;
static int64_t parameter_count;

void start_builder(void) {
  b = hlo_builder_new("test", NULL);
  parameter_count = 0;
}

void end_builder(void) {
  hlo_builder_free(b);
  b = NULL;
}

void restart(void) {
  end_builder();
  start_builder();
}

hlo_op *parameter(const char *shape) {
  return hlo_parameter(b, parameter_count++, hlo_shape_of(b, shape), NULL);
}

hlo_op *sub_parameter(hlo_builder **sub, const char *name, const char *shape) {
  *sub = hlo_builder_new(name, b);
  return hlo_parameter(*sub, 0, hlo_shape_of(b, shape), NULL);
}

hlo_op *constant(const char *text) {
  hlo_literal *literal = literal_of(text);
  hlo_op *op = hlo_constant_literal(b, literal);
  hlo_literal_release(literal);
  return op;
}

hlo_op *s32(hlo_builder *builder, int64_t value) {
  return hlo_constant_int(builder, HLO_S32, value);
}

hlo_op *element(hlo_builder *builder, hlo_op *tuple, int64_t index) {
  return hlo_get_tuple_element(builder, tuple, index);
}

hlo_op *parameter_between(int64_t lowest, int64_t highest) {
  return hlo_clamp(b, s32(b, lowest), parameter("s32[]"), s32(b, highest));
}

hlo_indexing indexing_within_rows(void) {
  static const int64_t rows = 0, columns = 1;
  return (hlo_indexing){.struct_size = sizeof(hlo_indexing),
                        .index_map = &columns,
                        .index_map_count = 1,
                        .operand_batching_dims = &rows,
                        .index_batching_dims = &rows,
                        .batching_dim_count = 1,
                        .index_vector_dim = 1};
}

void has_shape(hlo_op *op, const char *shape, const char *file, int line) {
  expect_no_error(hlo_builder_take_error(b), file, line);
  char *text;
  expect_no_error(hlo_shape_to_string(hlo_op_shape(op), &text), file, line);
  cr_expect_str_eq(text, shape, "%s:%d: the shape is %s, not %s", file, line, text, shape);
  hlo_free(text);
}

static char *text_of(hlo_op *op, const char *file, int line) {
  hlo_module *module;
  char *text;
  expect_no_error(hlo_build(b, op, &module), file, line);
  expect_no_error(hlo_module_write(module, HLO_FORMAT_TEXT, &text, NULL), file, line);
  hlo_module_release(module);
  return text;
}

static hlo_module *reread(hlo_op *op, const char *file, int line) {
  char *text = text_of(op, file, line);
  hlo_module *module = module_of(text);
  hlo_free(text);
  return module;
}

void gives(hlo_op *op, const char *const *arguments, const char *want, const char *file, int line) {
  hlo_module *module = reread(op, file, line);
  expect_run(module, arguments, want, 1e-5, file, line);
  hlo_module_release(module);
}

void run_fails(hlo_op *op, const char *const *arguments, const char *words, const char *file,
               int line) {
  hlo_module *module = reread(op, file, line);
  expect_run_fails(module, arguments, words, file, line);
  hlo_module_release(module);
}

void refused(const void *result, const char *words, const char *file, int line) {
  cr_expect_null(result, "%s:%d: it was accepted", file, line);
  expect_error(hlo_builder_take_error(b), words, file, line);
}

bool emits(hlo_op *op, const char *words) {
  char *text = text_of(op, __FILE__, __LINE__);
  bool found = strstr(text, words);
  hlo_free(text);
  return found;
}
