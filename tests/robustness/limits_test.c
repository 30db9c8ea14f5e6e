/* Hostile modules get a quick, clear refusal, and huge honest ones work. */
#include "hlo/base/text.h"
#include "tests/robustness/programs.h"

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
