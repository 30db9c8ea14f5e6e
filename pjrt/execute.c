/* Running an executable on buffers. */
#include "pjrt/plugin.h"

#include <stdlib.h>

typedef struct call {
  const pjrt_executable *executable;
  pjrt_buffer *const *buffers;
  size_t count;
  hlo_literal **arrays; /* One reference to each input. */
  int32_t *is_taken;    /* Whether that was its buffer's own. */
} call;

/* Donated buffers are emptied first, so that one which is passed twice is found deleted. */
static pjrt_error *take_inputs(call *c, const pjrt_ExecuteOptions *options) {
  memcpy(c->is_taken, c->executable->is_donated, c->count * sizeof *c->is_taken);
  for (size_t i = 0; i < options->num_non_donatable_input_indices; i++) {
    size_t kept = (size_t)options->non_donatable_input_indices[i];
    if (kept < c->count) c->is_taken[kept] = false;
  }
  for (size_t i = 0; i < c->count; i++) {
    if (c->is_taken[i] && c->buffers[i]) c->arrays[i] = buffer_take(c->buffers[i]);
    c->is_taken[i] = c->arrays[i] != NULL;
  }
  for (size_t i = 0; i < c->count; i++) {
    if (!c->arrays[i] && c->buffers[i]) c->arrays[i] = buffer_array(c->buffers[i]);
    if (!c->arrays[i])
      return INVALID("Buffer has been deleted or donated, before this call or by it: argument %zu",
                     i);
    if (hlo_shape_type(c->executable->inputs.shapes[i]) != HLO_TOKEN) continue;
    /* Any buffer stands for a token, which holds nothing. */
    hlo_literal_release(c->arrays[i]);
    c->is_taken[i] = false;
    CHECK(token_new(&c->arrays[i]));
  }
  return NULL;
}

/* A call that gave no results puts back the donated arrays that the run did not take over. */
static void drop_inputs(call *c, bool has_failed) {
  for (size_t i = 0; i < c->count; i++)
    if (has_failed && c->is_taken[i] && c->arrays[i])
      buffer_put_back(c->buffers[i], c->arrays[i]);
    else
      hlo_literal_release(c->arrays[i]);
}

static void release_all(hlo_literal **values, size_t count) {
  for (size_t i = 0; values && i < count; i++) hlo_literal_release(values[i]);
  free(values);
}

static hlo_error *no_memory(void) { return hlo_error_new(HLO_OUT_OF_MEMORY, "out of memory"); }

/* Makes a value of that shape from the next arrays. */
static hlo_error *nest(const hlo_shape *shape, hlo_literal ***next, hlo_literal **value) {
  if (hlo_shape_type(shape) != HLO_TUPLE) {
    *value = hlo_literal_retain(*(*next)++);
    return NULL;
  }
  size_t count = hlo_shape_tuple_size(shape);
  hlo_literal **elements = calloc(count + 1, sizeof *elements);
  hlo_error *error = elements ? NULL : no_memory();
  for (size_t i = 0; i < count && !error; i++)
    error = nest(hlo_shape_tuple_element(shape, i), next, &elements[i]);
  if (!error) error = hlo_literal_tuple(elements, count, value);
  release_all(elements, count);
  return error;
}

static hlo_error *run_on_tuples(const call *c, const hlo_run_options *options,
                                hlo_literal **result) {
  const hlo_computation *entry = hlo_module_entry(c->executable->module);
  size_t count = hlo_computation_parameter_count(entry);
  hlo_literal **next = c->arrays, **arguments = calloc(count, sizeof *arguments);
  hlo_error *error = arguments ? NULL : no_memory();
  for (size_t i = 0; i < count && !error; i++)
    error = nest(hlo_op_shape(hlo_computation_parameter(entry, i)), &next, &arguments[i]);
  if (!error) error = hlo_run_donating(c->executable->compiled, arguments, count, options, result);
  release_all(arguments, count);
  return error;
}

static pjrt_error *run(const call *c, execution *context, hlo_literal **result) {
  static atomic_uint_fast64_t runs; /* The rng op draws anew on each. */
  hlo_run_options options = {.struct_size = sizeof options,
                             .seed = atomic_fetch_add_explicit(&runs, 1, memory_order_relaxed),
                             .context = context,
                             .should_stop = is_interrupted,
                             .infeed = receive_from_host,
                             .outfeed = send_to_host};
  hlo_error *error =
      c->executable->has_tuple_parameter
          ? run_on_tuples(c, &options, result)
          : hlo_run_donating(c->executable->compiled, c->arrays, c->count, &options, result);
  if (!context->host_error && !context->was_interrupted) return from_library(error);
  hlo_error_free(error);
  return context->host_error;
}

static void retain_leaves(hlo_literal *value, hlo_literal ***next) {
  const hlo_shape *shape = hlo_literal_shape(value);
  if (hlo_shape_type(shape) != HLO_TUPLE) *(*next)++ = hlo_literal_retain(value);
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    retain_leaves(hlo_literal_tuple_element(value, i), next);
}

/* Takes over the array, which is NULL if the run was interrupted. JAX passes a token to its next
 * call, so there is always one. */
static pjrt_error *output_new(const hlo_shape *shape, hlo_literal *array, pjrt_buffer **buffer) {
  if (!array && hlo_shape_type(shape) == HLO_TOKEN) CHECK(token_new(&array));
  if (!array) return buffer_new_deleted(shape, buffer);
  return buffer_new(array, NULL, buffer);
}

static pjrt_error *give_outputs(const leaves *outputs, hlo_literal *result, hlo_literal **arrays,
                                pjrt_buffer **buffers) {
  if (result) retain_leaves(result, &(hlo_literal **){arrays});
  hlo_literal_release(result);
  for (size_t i = 0; i < outputs->count; i++) {
    pjrt_error *error = output_new(outputs->shapes[i], arrays[i], &buffers[i]);
    if (!error) continue;
    for (size_t made = 0; made < i; made++) buffer_free(buffers[made]);
    while (++i < outputs->count) hlo_literal_release(arrays[i]);
    return error;
  }
  return NULL;
}

/* An interrupted call succeeds with deleted results, so that what its caller sees is the exception
 * that signals.c has left pending. */
pjrt_error *LoadedExecutable_Execute(pjrt_LoadedExecutable_Execute *args) {
  const pjrt_executable *executable = args->executable;
  size_t count = executable->inputs.count, all = count + executable->outputs.count;
  if (executable->is_deleted) return INVALID("the executable has been deleted");
  if (args->num_devices != 1)
    return INVALID("dynhlo runs on one device; for %zu, use XLA", args->num_devices);
  if (args->num_args != count)
    return INVALID("%s takes %zu argument(s), but was given %zu",
                   hlo_module_name(executable->module), count, args->num_args);
  static const pjrt_ExecuteOptions no_options;
  bool has_options = args->options && args->options->struct_size >= sizeof no_options;
  execution context = {.options = has_options ? args->options : &no_options};

  hlo_literal **arrays = calloc(all + 1, sizeof *arrays + sizeof(int32_t)), *result = NULL;
  if (!arrays) return out_of_memory();
  call c = {executable, count ? args->argument_lists[0] : NULL, count, arrays,
            (int32_t *)(arrays + all)};
  pjrt_error *error = take_inputs(&c, context.options);
  if (!error) error = run(&c, &context, &result);
  drop_inputs(&c, !result);
  if (!error)
    error = give_outputs(&executable->outputs, result, arrays + count,
                         executable->outputs.count ? args->output_lists[0] : NULL);
  free(arrays);
  if (!error && args->device_complete_events) args->device_complete_events[0] = event_of(NULL);
  return error;
}
