/* Fails each allocation in turn, through loading, building, transforming, compiling and running. */
#include "hlo/base/memory.h"
#include "tests/robustness/programs.h"
#include "tests/support/files.h"

#include <string.h>

static hlo_error *load_and_run(void *engine) {
  hlo_compile_options options = {.struct_size = sizeof options, .engine = *(hlo_engine *)engine};
  hlo_module *module = NULL, *again = NULL;
  hlo_executable *executable = NULL;
  char *bytes = NULL;
  size_t size;
  hlo_error *error = hlo_module_read(pooled_layer, strlen(pooled_layer), NULL, &module);
  if (!error) error = hlo_module_write(module, HLO_FORMAT_PROTO, &bytes, &size);
  if (!error) error = hlo_module_read(bytes, size, NULL, &again);
  if (!error) error = hlo_compile(again, &options, &executable);
  if (!error && !pooled_layer_is_right(executable, 3, NULL, &error) && !error)
    cr_assert_fail("wrong result");
  hlo_executable_release(executable);
  hlo_module_release(again);
  hlo_module_release(module);
  hlo_free(bytes);
  return error;
}

Test(out_of_memory, loading_compiling_and_running) {
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++)
    fail_each_allocation(load_and_run, &engine);
}

static hlo_error *donate_and_serve(hlo_engine engine, const hlo_module *module) {
  hlo_compile_options options = {.struct_size = sizeof options, .engine = engine};
  hlo_module *donating;
  hlo_executable *executable = NULL;
  hlo_literal *weights = NULL, *prefix = NULL;
  hlo_error *error = hlo_module_donate(module, (int64_t[]){0, 1}, 2, &donating);
  if (!error) error = hlo_compile(donating, &options, &executable);
  if (!error) error = identity_weights(&weights);
  if (!error) error = serve_cached_layer(executable, weights, NULL, &prefix);
  if (!error) error = serve_cached_layer(executable, weights, prefix, NULL);
  hlo_executable_release(executable);
  hlo_module_release(donating);
  hlo_literal_release(weights);
  hlo_literal_release(prefix);
  return error;
}

/* A run does without a derived copy for which there is no memory, so not each failure shows. */
Test(out_of_memory, serving_with_resident_and_donated_arrays) {
  hlo_module *module = module_of(cached_layer);
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    bool failed = true;
    for (int64_t allowed = 0, live = memory_live_blocks(); failed; allowed++) {
      memory_fail_after(allowed);
      hlo_error *error = donate_and_serve(engine, module);
      failed = !memory_failure_pending();
      memory_fail_after(-1);
      cr_assert(!error || (failed && hlo_error_code(error) == HLO_OUT_OF_MEMORY), "%s",
                hlo_error_message(error));
      hlo_error_free(error);
      cr_assert_eq(memory_live_blocks(), live, "allocation %d leaks", (int)allowed);
    }
  }
  hlo_module_release(module);
}

static hlo_op *keep_positives(void *context, hlo_builder *b, hlo_op *x) {
  (void)context;
  return hlo_boolean_mask(b, x, hlo_gt(b, x, hlo_constant_float(b, HLO_F32, 0)), 0);
}

static hlo_op *keep_all(void *context, hlo_builder *b, hlo_op *x) {
  (void)context, (void)b;
  return x;
}

/* The gradient of the sum of squares of x's positive elements, or of all of them. */
static hlo_error *build_gradient(hlo_builder *root, hlo_module **module) {
  hlo_builder *b = hlo_builder_new("squares", root);
  hlo_op *x = hlo_parameter(b, 0, hlo_shape_of(b, "f32[<=4]"), "x");
  hlo_op *p = hlo_parameter(b, 1, hlo_shape_of(b, "pred[]"), "p");
  hlo_op *kept = hlo_smart_conditional(b, p, x, keep_positives, keep_all, NULL);
  hlo_op *total = hlo_reduce_by(b, hlo_mul(b, kept, kept), "add", (int64_t[]){0}, 1);
  return hlo_build_module(root, hlo_grad(root, hlo_build_computation(b, total), NULL), module);
}

static hlo_error *build_and_transform(void *context) {
  (void)context;
  hlo_builder *b = hlo_builder_new("root", NULL);
  hlo_module *module;
  hlo_error *error = build_gradient(b, &module);
  hlo_module_release(module);
  hlo_builder_free(b);
  return error;
}

Test(out_of_memory, building_and_transforming) { fail_each_allocation(build_and_transform, NULL); }

static hlo_error *map_and_infer(void *module) {
  hlo_builder *b = hlo_builder_new("root", NULL);
  hlo_module *mapped;
  hlo_inference *inference = NULL;
  hlo_literal *answer = NULL;
  hlo_error *error = hlo_build_module(b, hlo_vmap(b, hlo_import(b, module), 2, NULL), &mapped);
  if (!error) error = hlo_inference_new(&inference);
  if (!error)
    error = hlo_infer(inference, hlo_computation_root(hlo_module_entry(module)), HLO_UPPER_BOUND,
                      &answer);
  hlo_literal_release(answer);
  hlo_inference_free(inference);
  hlo_module_release(mapped);
  hlo_builder_free(b);
  return error;
}

Test(out_of_memory, mapping_and_inferring) {
  hlo_module *module = module_of(pooled_layer);
  fail_each_allocation(map_and_infer, module);
  hlo_module_release(module);
}

/* Ends an attempt that began with memory_fail_after, and returns whether it ran out of memory. */
static bool ran_out(hlo_error *error) {
  bool failed = !memory_failure_pending();
  memory_fail_after(-1);
  if (hlo_error_code(error) != (failed ? HLO_OUT_OF_MEMORY : HLO_OK))
    cr_assert_fail("got \"%s\"", hlo_error_message(error));
  hlo_error_free(error);
  return failed;
}

Test(out_of_memory, an_executable_works_after_a_failed_run) {
  for (hlo_engine engine = HLO_ENGINE_FAST; engine <= HLO_ENGINE_REFERENCE; engine++) {
    hlo_error *error;
    bool failed = true;
    for (int64_t allowed = 0; failed; allowed++) {
      hlo_executable *executable = compiled(pooled_layer, engine);
      memory_fail_after(allowed);
      pooled_layer_is_right(executable, 5, NULL, &error);
      failed = ran_out(error);
      cr_assert(pooled_layer_is_right(executable, 5, NULL, &error), "%s", hlo_error_message(error));
      hlo_executable_release(executable);
    }
  }
}

Test(out_of_memory, a_builder_works_after_its_error_is_taken) {
  enum { STRIDE = 23 }; /* Each attempt builds and runs twice, so only some are tried. */
  bool failed = true;
  for (int64_t allowed = 0; failed; allowed += STRIDE) {
    hlo_builder *b = hlo_builder_new("root", NULL);
    hlo_module *module;
    memory_fail_after(allowed);
    failed = ran_out(build_gradient(b, &module));
    hlo_module_release(module);
    hlo_error_free(hlo_builder_take_error(b));
    OK(build_gradient(b, &module));
    hlo_builder_free(b);
    EXPECT_RUN(module, ARGS("f32[3] {1, -2, 3}", "pred[] true"), "(f32[] 10, f32[3] {2, 0, 6})", 0);
    hlo_module_release(module);
  }
}
