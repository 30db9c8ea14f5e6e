/* Compiling and running: what is the same for both engines. */
#include "api/call.h"
#include "dynhlo/resident.h"
#include "hlo/base/map.h"
#include "hlo/base/memory.h"
#include "hlo/donation.h"
#include "hlo/turned.h"
#include "interp/custom_calls/registry.h"
#include "interp/fast/fast.h"
#include "interp/reference/reference.h"

#include <inttypes.h>
#include <string.h>

struct hlo_executable {
  atomic_size_t references;
  arena memory;
  const hlo_module *module;
  const hlo_registry *registry;
  fast_executable *fast; /* NULL for the reference engine. */
  donations donations;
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
  executable->donations = donations_of(&executable->memory, module);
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

static bool is_marked(const marked_leaves *leaves, size_t leaf) {
  return leaf < leaves->count && leaves->at[leaf].is_marked;
}

int32_t hlo_executable_donates(const hlo_executable *executable, size_t leaf) {
  return executable && is_marked(&executable->donations.donated, leaf);
}

int32_t hlo_executable_returns_donated(const hlo_executable *executable, size_t leaf) {
  return executable && is_marked(&executable->donations.results, leaf);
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

typedef struct held_arguments {
  size_t count;
  hlo_literal *at[];
} held_arguments;

static void release_arguments(void *arguments) {
  held_arguments *held = arguments;
  for (size_t i = 0; i < held->count; i++) hlo_literal_release(held->at[i]);
}

static void check_given_once(hlo_literal *const *arguments, size_t count, const bool *given) {
  map seen = {.memory = scratch()};
  for (size_t i = 0; i < count; i++) {
    if (!given[i] || atomic_load(&arguments[i]->references) > 1) continue;
    void **earlier = map_pointer_slot(&seen, arguments[i]);
    if (*earlier)
      fail(HLO_INVALID, "argument %zu is donated twice, but has one reference; retain it", i);
    *earlier = arguments[i];
  }
}

/* Holding the other arguments too keeps what is passed twice from being written. */
static hlo_literal **take_arguments(hlo_literal **arguments, size_t count, const bool *given) {
  check_given_once(arguments, count, given);
  held_arguments *held = arena_allocate(scratch(), 1, sizeof *held + count * sizeof *held->at);
  arena_defer(scratch(), release_arguments, held);
  for (size_t i = 0; i < count; i++) {
    held->at[held->count++] = given[i] ? arguments[i] : hlo_literal_retain(arguments[i]);
    if (given[i]) arguments[i] = NULL;
  }
  return held->at;
}

static hlo_literal *as_resident(const hlo_literal *value) {
  if (!value->is_lent) return literal_with_elements(value, as_resident);
  hlo_literal *copy = literal_new(&value->shape);
  memcpy(copy->data, value->data, shape_byte_size(&value->shape));
  return copy;
}

static hlo_literal *run_on_reference(run_context *run, const hlo_computation *entry,
                                     hlo_literal *const *arguments) {
  hlo_literal **ordered = NEW_ARRAY(scratch(), hlo_literal *, entry->parameter_count);
  for (size_t i = 0; i < entry->parameter_count; i++) ordered[i] = literal_in_order(arguments[i]);
  hlo_literal *result = reference_call(run, entry, ordered);
  return run->given ? as_resident(result) : result;
}

typedef struct request {
  const hlo_executable *executable;
  hlo_literal *const *arguments;
  hlo_literal **donated; /* The same, or NULL if the run does not donate. */
  size_t count;
  const hlo_run_options *options;
} request;

static hlo_literal *execute(const request *asked, run_context *run, memory_budget *budget) {
  const hlo_executable *executable = asked->executable;
  hlo_literal *const *arguments = asked->arguments;
  REQUIRE_ARGUMENT(executable);
  options_read(&run->options, sizeof run->options, asked->options);
  check_arguments(executable->module, arguments, asked->count);
  double timeout = run->options.timeout_seconds;
  if (!(timeout >= 0)) fail(HLO_INVALID, "the timeout must be 0 or more seconds");
  if (timeout > 0) run->deadline = clock_seconds() + timeout;
  budget->limit = run->options.memory_limit;
  if (asked->donated) {
    run->given = executable->donations.parameters;
    arguments = take_arguments(asked->donated, asked->count, run->given);
  }
  run->registry = executable->registry;
  run->strict = executable->strict;
  if (executable->fast && !run->options.observe) return fast_run(executable->fast, run, arguments);
  return run_on_reference(run, executable->module->entry, arguments);
}

static hlo_error *try_execute(const request *asked, run_context *run, memory_budget *budget,
                              hlo_literal **result) {
  RETURN_THROUGH(result, hlo_literal_retain(execute(asked, run, budget)));
}

static hlo_error *serve(const request *asked, hlo_literal **result) {
  run_context run = {0};
  memory_budget budget = {0}, *outer = memory_use_budget(&budget);
  hlo_error *error = try_execute(asked, &run, &budget, result);
  memory_use_budget(outer);
  if (run.options.peak_bytes) *run.options.peak_bytes = budget.peak;
  if (run.options.work) *run.options.work = run.earlier_work + (uint64_t)run.work;
  return error;
}

hlo_error *hlo_run(const hlo_executable *executable, hlo_literal *const *arguments,
                   size_t argument_count, const hlo_run_options *options, hlo_literal **result) {
  return serve(&(request){executable, arguments, NULL, argument_count, options}, result);
}

hlo_error *hlo_run_donating(const hlo_executable *executable, hlo_literal **arguments,
                            size_t argument_count, const hlo_run_options *options,
                            hlo_literal **result) {
  return serve(&(request){executable, arguments, arguments, argument_count, options}, result);
}
