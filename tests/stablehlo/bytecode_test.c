/* Bytecode and serialized exports. data/make.py writes the files, and has their programs. */
#include "dynhlo/dynhlo.h"
#include "tests/stablehlo/helpers.h"
#include "tests/support/files.h"

#include <stdio.h>
#include <string.h>

enum { MOST_BYTES = 8192 };

typedef struct sample {
  char bytes[MOST_BYTES];
  size_t size;
} sample;

#define WITH(...) (&(hlo_read_options){.struct_size = sizeof(hlo_read_options), __VA_ARGS__})

static sample sample_named(const char *name) {
  char path[sizeof TEST_DATA + 64];
  snprintf(path, sizeof path, "%s/%s", TEST_DATA, name);
  FILE *file = fopen(path, "rb");
  cr_assert(file, "cannot open %s", path);
  sample whole;
  whole.size = fread(whole.bytes, 1, MOST_BYTES, file);
  fclose(file);
  return whole;
}

static hlo_error *try_sample(sample input, const hlo_read_options *options) {
  hlo_module *module;
  hlo_error *error = hlo_module_read(input.bytes, input.size, options, &module);
  hlo_module_release(module);
  return error;
}

static hlo_module *module_in(const char *name, const hlo_read_options *options) {
  sample input = sample_named(name);
  hlo_module *module;
  OK(hlo_module_read(input.bytes, input.size, options, &module));
  return module;
}

static void expect_file(const char *name, const hlo_read_options *options,
                        const char *const *arguments, const char *want) {
  hlo_module *module = module_in(name, options);
  EXPECT_RUN(module, arguments, want, 0);
  hlo_module_release(module);
}

static void expect_written(const char *name, const hlo_read_options *options, const char *words) {
  hlo_module *module = module_in(name, options);
  char *written;
  OK(hlo_module_write(module, HLO_FORMAT_TEXT, &written, NULL));
  cr_expect(strstr(written, words), "%s: no `%s` in:\n%s", name, words, written);
  hlo_free(written);
  hlo_module_release(module);
}

static sample with_replaced(const char *name, const char *old, const char *new) {
  sample input = sample_named(name);
  char *found = memmem(input.bytes, input.size, old, strlen(old));
  cr_assert(found);
  for (size_t i = 0; new[i]; i++) found[i] = new[i];
  return input;
}

static const char *const tours[] = {"tour-0.9.0.mlirbc",  "tour-0.10.0.mlirbc",
                                    "tour-0.12.0.mlirbc", "tour-0.14.0.mlirbc",
                                    "tour-0.15.0.mlirbc", "tour-1.25.0.mlirbc"};
enum { TOURS = sizeof tours / sizeof *tours };

Test(bytecode, ops_at_every_version) {
  for (int i = 0; i <= TOURS; i++)
    expect_file(
        i < TOURS ? tours[i] : "tour.mlir", NULL,
        ARGS("f32[2,3] {{1, 3, 2}, {6, 4, 5}}", "s32[] 20"),
        "(f32[2,2] {{14, 28}, {28, 77}}, f32[4] {5, 3, 6, 1}, f32[2,3] {{3, 2, 1}, {6, 5, 4}}, "
        "f32[1,2,1] {{{53}, {61}}}, s32[] 32)");
}

Test(bytecode, constants_at_every_version) {
  for (int i = 0; i < TOURS; i++)
    expect_file(tours[i], WITH(.entry = "constants"), NO_ARGS,
                "(pred[10] {1, 0, 0, 1, 1, 0, 1, 0, 0, 1}, pred[9] {1, 1, 1, 1, 1, 1, 1, 1, 1}, "
                "s4[3] {-8, -1, 7}, bf16[2] {1.5, -inf}, c64[] (1, -2), "
                "u64[2] {18446744073709551615, 18446744073709551615}, f32[0] {})");
}

Test(bytecode, types_names_and_configurations_at_every_version) {
  for (int i = 0; i < TOURS; i++) {
    expect_written(tours[i], WITH(.entry = "bounded"),
                   "(arg0: f32[<=4,2], arg1: token[]) -> (s32[], token[])");
    expect_written(tours[i], NULL, "HloModule tour");
    expect_written(tours[i], NULL, "parameter(1), metadata={op_name=\"n\"}");
    expect_written(tours[i], NULL, "op_name=\"square\" source_file=\"model.py\" source_line=7");
    expect_written(
        tours[i], WITH(.entry = "configured"),
        "{\"a b\" = \"q\\22\\0A\", big = 1.0e+30 : f64, flag = true, list = [-3 : i8, 200 : ui8], "
        "nan = 0x7FC00000 : f32, rows = dense<[[1.0, 2.5]]> : tensor<1x2xf16>}");
  }
}

Test(bytecode, aliases_and_groups_on_a_mesh) {
  for (int i = 0; i < 2; i++) {
    const char *name = i ? "records-1.25.0.mlirbc" : "records.mlir";
    expect_written(name, NULL, "replica_groups={{7,6,3,2},{5,4,1,0}}");
    expect_written(name, NULL, "output_to_operand_aliasing={{}: (1, {})}");
  }
}

Test(bytecode, an_error_names_the_op_and_its_source) {
  FAILS(try_sample(sample_named(tours[0]), WITH(.entry = "unbounded", .bound = 3)),
        "stablehlo.custom_call, from model.py:30: nothing bounds");
}

Test(bytecode, what_is_too_new_or_not_portable) {
  const char *newest = tours[TOURS - 1];
  FAILS(try_sample(with_replaced(newest, "add_v1", "add_v7"), NULL),
        "the op `vhlo.add_v7` is not in StableHLO 1.25");
  FAILS(try_sample(with_replaced(newest, "sort_v1", "sift_v1"), NULL),
        "is from `StableHLO_v1.25.0`");
  FAILS(try_sample(with_replaced(newest, "R\x0d", "R\x0f"), WITH(.name = "f")),
        "f: at byte 4: version 7 of MLIR's bytecode");
  FAILS(try_sample(sample_named("unversioned.mlirbc"), NULL), "stablehlo-translate --serialize");
}

Test(bytecode, every_truncation_is_refused_with_a_place) {
  const char *const names[] = {tours[0], tours[TOURS - 1], "sharded.jax"};
  for (int i = 0; i < 3; i++) {
    sample input = sample_named(names[i]);
    /* An export's first bytes say what it is, and its last hold parts that need not be read. */
    const char *last =
        i < 2 ? input.bytes + input.size : memmem(input.bytes, input.size, "ML\xefR", 4);
    for (input.size = (size_t)(last - input.bytes); --input.size >= (i < 2 ? 4 : 128);) {
      hlo_error *error = try_sample(input, NULL);
      cr_assert(error && strstr(hlo_error_message(error), "at byte"), "%s, %zu bytes", names[i],
                input.size);
      FAILS(error, "cut short");
    }
  }
}

Test(bytecode, damage_is_read_or_refused_with_a_name, .timeout = 120) {
  const char *const names[] = {tours[0], tours[TOURS - 1], "scaled.jax", "sharded.jax"};
  uint64_t seed = 1;
  int refused = 0;
  for (int i = 0; i < 2000; i++) {
    sample input = sample_named(names[i % 4]);
    input.bytes[random_between(&seed, 0, (int64_t)input.size - 1)] = (char)random_bits(&seed);
    hlo_error *error = try_sample(input, WITH(.name = "damaged", .memory_limit = 1 << 26));
    refused += error != NULL;
    if (error) FAILS(error, "damaged:");
  }
  cr_expect_gt(refused, 200);
}

static hlo_error *read_sample(void *input) {
  return try_sample(*(sample *)input, WITH(.bound = 4));
}

Test(bytecode, running_out_of_memory, .timeout = 120) {
  const char *const names[] = {tours[0], tours[TOURS - 1], "scaled.jax", "by_platform.jax"};
  for (int i = 0; i < 4; i++) {
    sample input = sample_named(names[i]);
    fail_each_allocation(read_sample, &input);
  }
}

Test(exports, take_every_argument_under_its_name) {
  const char *const *arguments =
      ARGS("f32[2] {3, 4}", "s8[3] {0, 0, 0}", "u32[2] {0, 0}", "f32[2] {1, 2}");
  expect_file("scaled.jax", NULL, arguments, "f32[2] {3, 16}");
  hlo_module *module = module_in("scaled.jax", NULL);
  const char *const names[] = {"params['scale']", "params['spare'][0]", NULL, "x"};
  for (size_t i = 0; i < 4; i++) {
    const char *name = hlo_op_source_name(hlo_computation_parameter(hlo_module_entry(module), i));
    cr_expect(names[i] ? name && !strcmp(name, names[i]) : !name, "parameter %zu", i);
  }
  hlo_module_release(module);
}

Test(exports, hold_their_vjp) {
  expect_file(
      "scaled.jax", WITH(.vjp_order = 1),
      ARGS("f32[2] {3, 4}", "s8[3] {0, 0, 0}", "u32[2] {0, 0}", "f32[2] {1, 2}", "f32[2] {1, 10}"),
      "(f32[2] {1, 40}, pred[3] {0, 0, 0}, pred[] 0, f32[2] {6, 160})");
  FAILS(try_sample(sample_named("scaled.jax"), WITH(.vjp_order = 2)), "serialize(vjp_order=2)");
  FAILS(try_sample(sample_named("tour.mlir"), WITH(.vjp_order = 1)), "only a serialized export");
}

Test(exports, take_the_branch_for_the_cpu) {
  expect_file("by_platform.jax", WITH(.bound = 4), ARGS("f32[2] {1, 2}"), "f32[2] {3, 4}");
  expect_file("by_platform.jax",
              WITH(.bounds = (int64_t[]){0, 0, 2}, .bound_count = 1, .platforms = "cpu,cuda,tpu"),
              ARGS("f32[2] {1, 2}"), "f32[2] {-17, -16}");
  FAILS(try_sample(sample_named("for_tpu.jax"), NULL), "for `tpu`, and not for the CPU");
  expect_file("for_tpu.jax", WITH(.platforms = "cpu"), ARGS("f32[2] {1, 2}"), "f32[2] {-1, -2}");
  FAILS(try_sample(sample_named("tour.mlir"), WITH(.platforms = "tpu,cpu")),
        "does not take a platform's index");
}

Test(exports, with_shardy) {
  expect_file("sharded.jax", NULL, ARGS("f32[2] {1, 2}"), "f32[2] {2, 4}");
}

Test(entry, names_any_function) {
  expect_file("tour.mlir", WITH(.entry = "@power_of_two_above"), ARGS("s32[] 4"), "s32[] 8");
  FAILS(try_sample(sample_named("tour.mlir"), WITH(.entry = "constant")),
        "no function @constant; 5 are public (@main, @constants,");
  FAILS(try_sample(with_replaced("tour.mlir", "@main", "@tour"), NULL), "pass --entry NAME");
}

Test(entry, names_a_computation_of_hlo) {
  const char *text = "HloModule m\n"
                     "twice { x = s32[] parameter(0)  ROOT y = s32[] add(x, x) }\n"
                     "ENTRY main { x = s32[] constant(1)  ROOT y = s32[] call(x), to_apply=twice }";
  hlo_module *module;
  OK(hlo_module_read(text, strlen(text), WITH(.entry = "twice"), &module));
  EXPECT_RUN(module, ARGS("s32[] 4"), "s32[] 8", 0);
  hlo_module_release(module);
  FAILS(hlo_module_read(text, strlen(text), WITH(.entry = "thrice"), &module),
        "no computation `thrice`; the entry is `main`");
}
