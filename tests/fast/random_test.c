/* The fast engine against the reference. DYNHLO_TEST_SEEDS="FIRST COUNT" tries other programs. */
#include "tests/fast/random_program.h"
#include "tests/support/support.h"
#include "tests/support/tiers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { PROGRAMS = 300, RUNS = 3 };

static void compare_engines(uint64_t seed, const char *isa) {
  const char *program = random_program(seed);
  hlo_module *module = module_of(program);
  hlo_executable *fast;
  hlo_compile_options options = {
      .struct_size = sizeof options, .threads = 1 + seed % 3, .isa = isa};
  OK(hlo_compile(module, &options, &fast));
  OK(verify_plan(fast));
  size_t count = module->entry->parameter_count;
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, count), *got, *want;
  uint64_t state = seed;
  for (int run = 0; run < RUNS; run++) {
    for (size_t i = 0; i < count; i++)
      arguments[i] = random_argument(&state, module->entry->parameters[i]->shape);
    OK(hlo_run(fast, arguments, count, NULL, &got));
    OK(run_on(HLO_ENGINE_REFERENCE, module, arguments, count, &want));
    if (!literals_close(got, want, 0)) {
      fprintf(stderr, "%s", program);
      cr_assert_fail("seed %" PRIu64 ", run %d, on %s: got %s, want %s", seed, run, isa,
                     shape_string(&got->shape), shape_string(&want->shape));
    }
    const char *fault = run ? NULL : tiers_difference(module, options, arguments, NULL);
    if (fault) cr_assert_fail("seed %" PRIu64 ", on %s: %s", seed, isa, fault);
    hlo_literal_release(got);
    hlo_literal_release(want);
  }
  hlo_executable_release(fast);
  hlo_module_release(module);
}

static bool processor_has(const char *isa) {
  hlo_module *module = module_of("ENTRY main { ROOT x = f32[] parameter(0) }");
  hlo_executable *executable;
  hlo_compile_options options = {.struct_size = sizeof options, .isa = isa};
  hlo_error_free(hlo_compile(module, &options, &executable));
  bool compiles = executable;
  hlo_executable_release(executable);
  hlo_module_release(module);
  return compiles;
}

static void compare_on(const char *isa, uint64_t first) {
  if (!processor_has(isa)) cr_skip_test("the processor lacks %s", isa);
  uint64_t count = PROGRAMS;
  const char *seeds = getenv("DYNHLO_TEST_SEEDS");
  if (seeds) cr_assert_eq(sscanf(seeds, "%" SCNu64 " %" SCNu64, &first, &count), 2);
  for (uint64_t seed = first; seed < first + count; seed++) {
    trap attempt;
    TRY (attempt) compare_engines(seed, isa);
    OK(trap_end(&attempt));
  }
}

Test(random_programs, portable) { compare_on("portable", 0); }
Test(random_programs, avx2) { compare_on("avx2", PROGRAMS); }
Test(random_programs, avx512) { compare_on("avx512", 2 * PROGRAMS); }
