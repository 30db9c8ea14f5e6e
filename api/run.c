/* hlo_compile and hlo_run: what is the same for both engines. */
#include "api/call.h"
#include "hlo/base/memory.h"
#include "interp/custom_calls/registry.h"
#include "interp/fast/fast.h"
#include "interp/reference/reference.h"

#include <inttypes.h>

struct hlo_executable {
  atomic_size_t references;
  arena memory;
  const hlo_module *module;
  const hlo_registry *registry;
  fast_executable *fast; /* NULL for the reference engine. */
  bool strict;
};

hlo_executable *hlo_executable_retain(const hlo_executable *executable) {
  hlo_executable *shared = (hlo_executable *)executable;
  if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
  return shared;
}

void hlo_executable_release(hlo_executable *executable) {
  if (!executable || atomic_fetch_sub(&executable->references, 1) > 1) return;
  arena_free(&executable->memory);
  memory_free(executable);
}

static void release_executable(void *executable) { hlo_executable_release(executable); }

static hlo_executable *compile(const hlo_module *module, const hlo_compile_options *given) {
  REQUIRE_ARGUMENT(module);
  hlo_compile_options options;
  options_read(&options, sizeof options, given);
  if (options.engine != HLO_ENGINE_FAST && options.engine != HLO_ENGINE_REFERENCE)
    fail(HLO_INVALID, "%d is not an engine", options.engine);
  if (options.threads < 0) fail(HLO_INVALID, "the number of threads cannot be negative");
  memory_limit_this_call(options.memory_limit);

  hlo_executable *executable = memory_allocate(sizeof *executable);
  *executable = (hlo_executable){.references = 1, .module = module, .strict = options.strict != 0};
  arena_defer(scratch(), release_executable, executable);
  module_hold(&executable->memory, module);
  options.registry = executable->registry = registry_copy(&executable->memory, options.registry);
  reference_check_runnable(module, executable->registry);
  if (options.engine == HLO_ENGINE_FAST)
    executable->fast = fast_compile(&executable->memory, module, &options);
  return executable;
}

hlo_error *hlo_compile(const hlo_module *module, const hlo_compile_options *options,
                       hlo_executable **executable) {
  RETURN_THROUGH(executable, hlo_executable_retain(compile(module, options)));
}

static char *export_plan(const hlo_executable *executable) {
  REQUIRE_ARGUMENT(executable);
  if (!executable->fast) fail(HLO_INVALID, "the reference engine has no plan; use the fast one");
  text out = {.memory = scratch()};
  fast_print_plan(executable->fast, &out);
  char *exported;
  bytes_export((byte_string){out.at, out.size}, &exported, NULL);
  return exported;
}

hlo_error *hlo_executable_plan(const hlo_executable *executable, char **text) {
  RETURN_THROUGH(text, export_plan(executable));
}

/* Why a value does not fit a parameter, or NULL if it does. */
static const char *misfit(const hlo_shape *actual, const hlo_shape *declared) {
  if (actual->type != declared->type) return "the types differ";
  if (actual->rank != declared->rank) return "the ranks differ";
  if (actual->count != declared->count) return "the tuples differ in length";
  for (int d = 0; d < actual->rank; d++) {
    int64_t size = actual->dims[d], bound = declared->dims[d];
    if (dim_is_dynamic(declared, d) ? size > bound : size != bound)
      return arena_printf(scratch(), "size %" PRId64 " of dimension %d is %s %" PRId64, size, d,
                          dim_is_dynamic(declared, d) ? "above its bound" : "not", bound);
  }
  for (size_t i = 0; i < actual->count; i++) {
    const char *why = misfit(actual->elements[i], declared->elements[i]);
    if (why) return arena_printf(scratch(), "in element %zu, %s", i, why);
  }
  return NULL;
}

static void check_arguments(const hlo_module *module, hlo_literal *const *arguments, size_t count) {
  size_t wanted = module->entry->parameter_count;
  if (count != wanted)
    fail(HLO_INVALID, "%s takes %zu argument%s, but was given %zu", module->name, wanted,
         wanted == 1 ? "" : "s", count);
  if (count) REQUIRE_ARGUMENT(arguments);
  for (size_t i = 0; i < count; i++) {
    const hlo_op *parameter = module->entry->parameters[i];
    if (!arguments[i]) fail(HLO_INVALID, "argument %zu (%s) is NULL", i, parameter->name);
    const char *why = misfit(&arguments[i]->shape, parameter->shape);
    if (why)
      fail(HLO_INVALID, "argument %zu is %s, but the parameter %s is %s: %s", i,
           shape_string(&arguments[i]->shape), parameter->name, shape_string(parameter->shape),
           why);
  }
}

static hlo_literal *execute(const hlo_executable *executable, hlo_literal *const *arguments,
                            size_t count, const hlo_run_options *given, run_context *run,
                            memory_budget *budget) {
  REQUIRE_ARGUMENT(executable);
  options_read(&run->options, sizeof run->options, given);
  check_arguments(executable->module, arguments, count);
  double timeout = run->options.timeout_seconds;
  if (!(timeout >= 0)) fail(HLO_INVALID, "the timeout must be 0 or more seconds");
  if (timeout > 0) run->deadline = clock_seconds() + timeout;
  budget->limit = run->options.memory_limit;
  run->registry = executable->registry;
  run->strict = executable->strict;
  if (executable->fast && !run->options.observe) return fast_run(executable->fast, run, arguments);
  return reference_call(run, executable->module->entry, arguments);
}

static hlo_error *try_execute(const hlo_executable *executable, hlo_literal *const *arguments,
                              size_t count, const hlo_run_options *options, run_context *run,
                              memory_budget *budget, hlo_literal **result) {
  RETURN_THROUGH(result,
                 hlo_literal_retain(execute(executable, arguments, count, options, run, budget)));
}

hlo_error *hlo_run(const hlo_executable *executable, hlo_literal *const *arguments,
                   size_t argument_count, const hlo_run_options *options, hlo_literal **result) {
  run_context run = {0};
  memory_budget budget = {0}, *outer = memory_use_budget(&budget);
  hlo_error *error =
      try_execute(executable, arguments, argument_count, options, &run, &budget, result);
  memory_use_budget(outer);
  if (run.options.peak_bytes) *run.options.peak_bytes = budget.peak;
  return error;
}
