#include "conformance/subject.h"
#include "hlo/turned.h"

#include <string.h>

const subject reference_subject = {
    .compile = {.struct_size = sizeof(hlo_compile_options), .engine = HLO_ENGINE_REFERENCE},
    .run = {.struct_size = sizeof(hlo_run_options)}};

static void free_builder(void *builder) { hlo_builder_free(builder); }
static void free_error(void *error) { hlo_error_free(error); }
static void release_module(void *module) { hlo_module_release(module); }

hlo_builder *scratch_builder(const char *name) {
  hlo_builder *builder = hlo_builder_new(name, NULL);
  arena_defer(scratch(), free_builder, builder);
  return builder;
}

hlo_module *module_adopt(hlo_module *module) {
  arena_defer(scratch(), release_module, module);
  return module;
}

const char *tolerated(hlo_error *error) {
  if (!error) return NULL;
  if (hlo_error_code(error) == HLO_OUT_OF_MEMORY) raise_error(error);
  arena_defer(scratch(), free_error, error);
  return hlo_error_message(error);
}

static hlo_error *run_engine(const subject *runner, const hlo_module *module,
                             const hlo_literal *arguments, hlo_literal **result) {
  hlo_executable *executable;
  hlo_error *error = hlo_compile(module, &runner->compile, &executable);
  if (!error)
    error = hlo_run(executable, arguments->elements, arguments->shape.count, &runner->run, result);
  hlo_executable_release(executable);
  return error;
}

outcome run_subject(const subject *runner, const hlo_module *module, const hlo_literal *arguments) {
  hlo_literal *result = NULL;
  hlo_error *error = runner->backend ? runner->backend(runner->context, module, arguments, &result)
                                     : run_engine(runner, module, arguments, &result);
  hlo_code code = hlo_error_code(error);
  if (error) return (outcome){code, NULL, tolerated(error)};
  if (!result) return (outcome){WRONG_RESULT, NULL, "the backend gave no result"};
  return (outcome){HLO_OK, literal_in_order(literal_adopt(result)), NULL};
}

hlo_literal *result_of_run(outcome run) {
  if (!run.result) fail(run.verdict, "%s", run.failure);
  return run.result;
}

void require_argument_tuple(const hlo_literal *arguments) {
  REQUIRE_ARGUMENT(arguments);
  if (!shape_is_tuple(&arguments->shape))
    fail(HLO_INVALID, "the arguments must come in a tuple, not as %s",
         shape_string(&arguments->shape));
}

hlo_literal *array_refilled(const hlo_literal *array, const int64_t *dims, int filler) {
  const hlo_shape *from = &array->shape;
  hlo_shape to = shape_array(from->type, dims, (size_t)from->rank);
  if (shape_equal(from, &to)) return literal_hold(scratch(), array);
  hlo_literal *resized = literal_new(&to);
  memset(resized->data, filler, shape_byte_size(&to));
  size_t width = type_size(from->type);
  for (int64_t i = 0, total = shape_element_count(from); i < total; i++) {
    int64_t rest = i, place = 0, stride = 1;
    bool is_kept = true;
    for (int d = from->rank; d-- > 0; rest /= from->dims[d], stride *= dims[d]) {
      is_kept &= rest % from->dims[d] < dims[d];
      place += rest % from->dims[d] * stride;
    }
    if (is_kept)
      memcpy((char *)resized->data + (size_t)place * width,
             (const char *)array->data + (size_t)i * width, width);
  }
  return resized;
}

const size_t *first_op_numbers(const hlo_module *module) {
  size_t *first = NEW_ARRAY(scratch(), size_t, module->computation_count + 1);
  for (size_t c = 0; c < module->computation_count; c++)
    first[c + 1] = first[c] + module->computations[c]->op_count;
  return first;
}
