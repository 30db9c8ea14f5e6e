/* Hostile modules get a quick, clear refusal, and huge honest ones work. */
#include "hlo/base/memory.h"
#include "hlo/base/text.h"
#include "tests/robustness/programs.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

TestSuite(limits, .timeout = 120);

static hlo_error *read_text(const char *text, hlo_module **module) {
  return hlo_module_read(text, strlen(text), NULL, module);
}

Test(limits, a_four_terabyte_iota_is_refused_when_run) {
  hlo_module *module =
      module_of("ENTRY e { ROOT huge = f32[1000000,1000000] iota(), iota_dimension=1 }");
  EXPECT_RUN_FAILS(module, NO_ARGS, "memory");
  hlo_module_release(module);
}

Test(limits, a_run_keeps_to_its_memory_limit) {
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    hlo_executable *executable = compiled(pooled_layer, engine);
    uint64_t peak = 0;
    hlo_run_options options = {.struct_size = sizeof options, .peak_bytes = &peak};
    hlo_error *error;
    cr_assert(pooled_layer_is_right(executable, 512, &options, &error));
    cr_assert_geq(peak, sizeof(float) * 512 * WIDTH);
    options.memory_limit = sizeof(float) * 512 * WIDTH - 1;
    cr_assert_not(pooled_layer_is_right(executable, 512, &options, &error));
    cr_assert_eq(hlo_error_code(error), HLO_LIMIT);
    FAILS(error, "memory limit");
    hlo_executable_release(executable);
  }
}

/* Whichever allocation meets the limit, the error says so; with room enough there is none. */
static void expect_limit_then_success(hlo_error *(*attempt)(uint64_t limit, void *),
                                      void *context) {
  int64_t blocks = memory_live_blocks();
  hlo_error *error = attempt(1, context);
  cr_assert_not_null(error);
  for (uint64_t limit = 1; error; error = attempt(limit += 48 + limit / 64, context)) {
    cr_assert_eq(hlo_error_code(error), HLO_LIMIT, "%s", hlo_error_message(error));
    FAILS(error, "memory limit");
    cr_assert_lt(limit, 4 << 20);
  }
  cr_assert_eq(memory_live_blocks(), blocks);
}

static hlo_error *read_within(uint64_t limit, void *source) {
  hlo_read_options options = {.struct_size = sizeof options, .memory_limit = limit};
  const byte_string *bytes = source;
  hlo_module *module;
  hlo_error *error = hlo_module_read(bytes->at, bytes->size, &options, &module);
  hlo_module_release(module);
  return error;
}

static hlo_error *compile_within(uint64_t limit, void *module) {
  hlo_compile_options options = {.struct_size = sizeof options, .memory_limit = limit};
  hlo_executable *executable;
  hlo_error *error = hlo_compile(module, &options, &executable);
  hlo_executable_release(executable);
  return error;
}

static hlo_error *run_within(uint64_t limit, void *engine) {
  hlo_executable *executable = compiled(pooled_layer, *(hlo_engine *)engine);
  hlo_run_options options = {.struct_size = sizeof options, .memory_limit = limit};
  hlo_error *error;
  cr_assert(pooled_layer_is_right(executable, 2, &options, &error) || error);
  hlo_executable_release(executable);
  return error;
}

Test(limits, reading_compiling_and_running_each_stop_at_any_memory_limit) {
  static const char mlir[] = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {\n"
                             "  %y = stablehlo.add %x, %x : tensor<4xf32>\n"
                             "  return %y : tensor<4xf32>\n}";
  hlo_module *module = module_of(pooled_layer);
  char *proto;
  size_t size;
  OK(hlo_module_write(module, HLO_FORMAT_PROTO, &proto, &size));
  byte_string sources[] = {
      {pooled_layer, strlen(pooled_layer)}, {proto, size}, {mlir, strlen(mlir)}};
  for (size_t i = 0; i < COUNT_OF(sources); i++)
    expect_limit_then_success(read_within, &sources[i]);
  expect_limit_then_success(compile_within, module);
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++)
    expect_limit_then_success(run_within, &engine);
  hlo_free(proto);
  hlo_module_release(module);
}

Test(limits, nesting_recursion_and_sizes) {
  arena memory = {0};
  text tuples = {.memory = &memory}, calls = {.memory = &memory}, doubling = {.memory = &memory};
  hlo_module *module;
  text_add(&tuples, "ENTRY e { ROOT p = ");
  for (int i = 0; i < 200000; i++) text_add_char(&tuples, '(');
  FAILS(read_text(tuples.at, &module), "more than 64 deep");

  text_add(&calls, "f0 { ROOT p = s32[] parameter(0) }\n");
  for (int i = 1; i < 5000; i++)
    text_printf(&calls, "f%d { p = s32[] parameter(0) ROOT c = call(p), to_apply=f%d }\n", i,
                i - 1);
  FAILS(read_text(calls.at, &module), "nested deeper than the limit of 128");

  text_add(&doubling, "ENTRY e { t0 = s32[] parameter(0)\n");
  for (int i = 1; i < 60; i++) text_printf(&doubling, "t%d = tuple(t%d, t%d)\n", i, i - 1, i - 1);
  text_add(&doubling, "}");
  FAILS(read_text(doubling.at, &module), "more elements than the limit");

  text copies = {.memory = &memory};
  text_add(&copies, "ENTRY e { t0 = s32[] parameter(0)\n");
  for (int i = 1; i < 19; i++) text_printf(&copies, "t%d = tuple(t%d, t%d)\n", i, i - 1, i - 1);
  for (int i = 19; i < 20000; i++) text_printf(&copies, "t%d = copy(t%d)\n", i, i - 1);
  text_add(&copies, "}");
  FAILS(read_text(copies.at, &module), "more tuple elements than the limit");

  FAILS(read_text("ENTRY e { p = s32[] parameter(0) ROOT c = s32[] call(p), to_apply=e }", &module),
        "no computation `e` is defined above");
  FAILS(read_text("ENTRY e { ROOT p = f32[4294967296,4294967296] parameter(0) }", &module),
        "limit");
  FAILS(read_text("ENTRY e { ROOT p = f32[<=2147483648] parameter(0) }", &module), "limit");
  arena_free(&memory);
}

Test(limits, calls_that_double_at_each_level_compile_quickly_and_time_out) {
  arena memory = {0};
  text calls = {.memory = &memory};
  text_add(&calls, "f0 { p = s32[] parameter(0) ROOT q = multiply(p, p) }\n");
  for (int i = 1; i < 100; i++)
    text_printf(
        &calls,
        "f%d { p = s32[] parameter(0) a = call(p), to_apply=f%d ROOT b = call(a), to_apply=f%d }\n",
        i, i - 1, i - 1);
  hlo_literal *argument = literal_of("s32[] 3"), *result;
  hlo_run_options options = {.struct_size = sizeof options, .timeout_seconds = 0.05};
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    hlo_executable *executable = compiled(calls.at, engine);
    FAILS(hlo_run(executable, &argument, 1, &options, &result), "time limit");
    hlo_executable_release(executable);
  }
  hlo_literal_release(argument);
  arena_free(&memory);
}

static void *run_nested(void *text) {
  hlo_module *module = module_of(text);
  EXPECT_RUN(module, ARGS("f32[3] {1, 2, 4}"), "f32[] 7", 0);
  hlo_module_release(module);
  return NULL;
}

/* Of all the ways to nest, reducers that reduce take the most stack. */
Test(limits, the_deepest_nesting_fits_the_documented_stack) {
  arena memory = {0};
  text nested = {.memory = &memory};
  const char *pair = "a = f32[] parameter(0) b = f32[] parameter(1)";
  text_printf(&nested, "f0 { %s ROOT c = add(a, b) }\n", pair);
  for (int i = 1; i < 127; i++)
    text_printf(
        &nested,
        "f%d { %s v = f32[1] reshape(a) ROOT c = reduce(v, b), dimensions={0}, to_apply=f%d }\n", i,
        pair, i - 1);
  text_add(&nested, "ENTRY e { x = f32[3] parameter(0) z = f32[] constant(0)\n"
                    "  ROOT r = reduce(x, z), dimensions={0}, to_apply=f126 }");
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, SANITIZED ? 8 << 20 : 1 << 20);
  cr_assert_eq(pthread_create(&thread, &attributes, run_nested, nested.at), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  arena_free(&memory);
}

/* Anything that recursed along operands would overflow the stack. */
Test(limits, a_long_chain_builds_prints_parses_infers_and_runs) {
  const int length = SANITIZED ? 20000 : 300000;
  hlo_builder *b = hlo_builder_new("chain", NULL);
  hlo_op *one = hlo_constant_int(b, HLO_S32, 1);
  hlo_op *x = hlo_get_dimension_size(b, hlo_parameter(b, 0, hlo_shape_of(b, "f32[<=8]"), "x"), 0);
  for (int i = 0; i < length; i++) x = hlo_add(b, x, one);
  hlo_module *built;
  char *printed, want[32];
  OK(hlo_build(b, x, &built));
  OK(hlo_module_write(built, HLO_FORMAT_TEXT, &printed, NULL));
  hlo_module *module = module_of(printed);
  snprintf(want, sizeof want, "s32[] %d", length + 2);
  EXPECT_RUN(module, ARGS("f32[2] {0, 0}"), want, 0);
  hlo_inference *inference;
  hlo_literal *upper;
  OK(hlo_inference_new(&inference));
  OK(hlo_infer(inference, x, HLO_UPPER_BOUND, &upper));
  cr_assert_eq(*(const int32_t *)hlo_literal_data(upper), length + 8);
  hlo_literal_release(upper);
  hlo_inference_free(inference);
  hlo_free(printed);
  hlo_module_release(module);
  hlo_module_release(built);
  hlo_builder_free(b);
}
