/* Executables: compiling them, and what clients ask about them. */
#include "pjrt/options.pb-c.h"
#include "pjrt/plugin.h"

#include <stdlib.h>

static void count_leaves(leaves *list, const hlo_shape *shape) {
  list->count += hlo_shape_type(shape) != HLO_TUPLE;
  list->dim_count += hlo_shape_rank(shape);
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    count_leaves(list, hlo_shape_tuple_element(shape, i));
}

/* Makes room for what was counted, and starts the counts again. */
static bool reserve_leaves(leaves *list) {
  size_t count = list->count + 1;
  *list = (leaves){.shapes = calloc(count, sizeof *list->shapes),
                   .types = calloc(count, sizeof *list->types),
                   .ranks = calloc(count, sizeof *list->ranks),
                   .dims = calloc(list->dim_count + 1, sizeof *list->dims),
                   .layout_storage = calloc(count, sizeof *list->layout_storage),
                   .layouts = calloc(count, sizeof *list->layouts),
                   .memory_kinds = calloc(count, sizeof *list->memory_kinds),
                   .memory_kind_sizes = calloc(count, sizeof *list->memory_kind_sizes)};
  return list->shapes && list->types && list->ranks && list->dims && list->layout_storage &&
         list->layouts && list->memory_kinds && list->memory_kind_sizes;
}

static void free_leaves(leaves *list) {
  void *parts[] = {
      list->shapes,         list->types,   list->ranks,        list->dims,
      list->layout_storage, list->layouts, list->memory_kinds, list->memory_kind_sizes};
  for (size_t i = 0; i < COUNT_OF(parts); i++) free(parts[i]);
}

static void add_leaves(leaves *list, const hlo_shape *shape) {
  for (size_t i = 0; i < hlo_shape_tuple_size(shape); i++)
    add_leaves(list, hlo_shape_tuple_element(shape, i));
  if (hlo_shape_type(shape) == HLO_TUPLE) return;
  size_t at = list->count++, rank = hlo_shape_rank(shape);
  list->shapes[at] = shape;
  list->types[at] = type_to_pjrt(hlo_shape_type(shape));
  list->ranks[at] = list->layout_storage[at].rank = rank;
  list->layouts[at] = &list->layout_storage[at];
  list->memory_kinds[at] = memories[0]->kind;
  list->memory_kind_sizes[at] = strlen(memories[0]->kind);
  for (size_t d = 0; d < rank; d++) list->dims[list->dim_count++] = hlo_shape_dims(shape)[d];
}

static pjrt_error *read_signature(pjrt_executable *executable) {
  const hlo_computation *entry = hlo_module_entry(executable->module);
  const hlo_shape *result = hlo_op_shape(hlo_computation_root(entry));
  size_t count = hlo_computation_parameter_count(entry);
  for (size_t i = 0; i < count; i++) {
    const hlo_shape *shape = hlo_op_shape(hlo_computation_parameter(entry, i));
    executable->has_tuple_parameter |= hlo_shape_type(shape) == HLO_TUPLE;
    count_leaves(&executable->inputs, shape);
  }
  count_leaves(&executable->outputs, result);
  executable->is_donated = calloc(executable->inputs.count + 1, sizeof *executable->is_donated);
  if (!executable->is_donated || !reserve_leaves(&executable->inputs) ||
      !reserve_leaves(&executable->outputs))
    return out_of_memory();
  for (size_t i = 0; i < count; i++)
    add_leaves(&executable->inputs, hlo_op_shape(hlo_computation_parameter(entry, i)));
  add_leaves(&executable->outputs, result);
  for (size_t i = 0; i < executable->inputs.count; i++)
    executable->is_donated[i] = hlo_executable_donates(executable->compiled, i);
  return NULL;
}

static pjrt_executable *retain(pjrt_executable *executable) {
  atomic_fetch_add(&executable->references, 1);
  return executable;
}

static void release(void *handle) {
  pjrt_executable *executable = handle;
  if (!executable || atomic_fetch_sub(&executable->references, 1) > 1) return;
  hlo_executable_release(executable->compiled);
  hlo_module_release(executable->module);
  free_leaves(&executable->inputs);
  free_leaves(&executable->outputs);
  free(executable->is_donated);
  free(executable->program);
  free(executable);
}

static pjrt_error *fill(pjrt_executable *executable, const pjrt_client *client, const char *program,
                        size_t size) {
  CHECK(from_library(hlo_module_read(program, size, NULL, &executable->module)));
  hlo_compile_options options = {.struct_size = sizeof options, .threads = client->threads};
  CHECK(from_library(hlo_compile(executable->module, &options, &executable->compiled)));
  if (!(executable->program = malloc(size))) return out_of_memory();
  memcpy(executable->program, program, executable->program_size = size);
  return read_signature(executable);
}

static pjrt_error *compile(const pjrt_client *client, const char *program, size_t size,
                           pjrt_executable **compiled) {
  pjrt_executable *executable = calloc(1, sizeof *executable);
  if (!executable) return out_of_memory();
  executable->references = 1;
  pjrt_error *error = fill(executable, client, program, size);
  if (error) release(executable);
  *compiled = error ? NULL : executable;
  return error;
}

/* XLA's own options tune its compiler, and mean nothing here. */
static pjrt_error *check_overrides(const Pjrt__CompileOptions *options) {
  for (size_t i = 0; i < options->n_overrides; i++)
    if (strncmp(options->overrides[i]->key, "xla_", strlen("xla_")) != 0)
      return INVALID("No such compile option: '%s'", options->overrides[i]->key);
  return NULL;
}

static pjrt_error *check_options(const char *bytes, size_t size) {
  Pjrt__CompileOptions *options = pjrt__compile_options__unpack(NULL, size, (const uint8_t *)bytes);
  if (!options) return INVALID("the compile options are not a CompileOptionsProto");
  pjrt_error *error = check_overrides(options);
  if (!error && options->build)
    error = require_one_device(options->build->num_replicas, options->build->num_partitions);
  pjrt__compile_options__free_unpacked(options, NULL);
  return error;
}

pjrt_error *Client_Compile(pjrt_Client_Compile *args) {
  const pjrt_Program *program = args->program;
  if (!program) return INVALID("there is no program to compile");
  if (!spells(program->format, program->format_size, "mlir") &&
      !spells(program->format, program->format_size, "hlo"))
    return INVALID("a program's format must be 'mlir' or 'hlo', not '%.*s'",
                   (int)program->format_size, program->format);
  CHECK(check_options(args->compile_options, args->compile_options_size));
  return compile(args->client, program->code, program->code_size, &args->executable);
}

pjrt_error *Executable_DeserializeAndLoad(pjrt_Executable_DeserializeAndLoad *args) {
  return compile(args->client, args->serialized_executable, args->serialized_executable_size,
                 &args->loaded_executable);
}

ANSWER(Executable_Serialize, args->serialized_bytes = args->executable->program,
       args->serialized_bytes_size = args->executable->program_size,
       args->serialized_executable = retain(args->executable),
       args->serialized_executable_deleter = release)

/* A client asks for the size, and then again with room for that. Bytecode goes back as it came, and
 * anything else as StableHLO text, since jaxlib takes no plain HLO. */
pjrt_error *Executable_OptimizedProgram(pjrt_Executable_OptimizedProgram *args) {
  const pjrt_executable *executable = args->executable;
  pjrt_Program *program = args->program;
  char *text = NULL;
  size_t size = executable->program_size;
  if (size < 4 || memcmp(executable->program, "ML\xefR", 4) != 0)
    CHECK(from_library(hlo_module_write(executable->module, HLO_FORMAT_STABLEHLO, &text, &size)));
  bool fits = !program->code || program->code_size >= size;
  if (program->code && fits) memcpy(program->code, text ? text : executable->program, size);
  hlo_free(text);
  program->code_size = size;
  program->format = "mlir";
  program->format_size = strlen(program->format);
  return fits ? NULL : INVALID("the program needs room for %zu bytes", size);
}

static int64_t bytes_in(const leaves *list, const int32_t *is_counted) {
  size_t bytes = 0;
  for (size_t i = 0; i < list->count; i++)
    if (!is_counted || is_counted[i]) bytes += byte_count(sizes_of(list->shapes[i]));
  return (int64_t)bytes;
}

/* Temporary memory follows a run's sizes, so none is set aside when compiling. */
pjrt_error *Executable_GetCompiledMemoryStats(pjrt_Executable_GetCompiledMemoryStats *args) {
  const pjrt_executable *executable = args->executable;
  size_t start = offsetof(pjrt_Executable_GetCompiledMemoryStats, generated_code_size_in_bytes);
  memset((char *)args + start, 0, args->struct_size - start);
  args->argument_size_in_bytes = bytes_in(&executable->inputs, NULL);
  args->output_size_in_bytes = bytes_in(&executable->outputs, NULL);
  args->alias_size_in_bytes = bytes_in(&executable->inputs, executable->is_donated);
  return NULL;
}

#define INPUTS args->executable->inputs
#define OUTPUTS args->executable->outputs

ANSWER(Executable_Destroy, release(args->executable))
ANSWER(Executable_Name, SET_TEXT(executable_name, hlo_module_name(args->executable->module)))
ANSWER(Executable_NumReplicas, args->num_replicas = 1)
ANSWER(Executable_NumPartitions, args->num_partitions = 1)
ANSWER(Executable_NumOutputs, args->num_outputs = OUTPUTS.count)
ANSWER(Executable_SizeOfGeneratedCodeInBytes, args->size_in_bytes = 0)
ANSWER(Executable_GetCostAnalysis, args->properties = NULL, args->num_properties = 0)
ANSWER(Executable_OutputElementTypes, args->num_output_types = OUTPUTS.count,
       args->output_types = OUTPUTS.types)
ANSWER(Executable_OutputDimensions, args->num_outputs = OUTPUTS.count, args->dims = OUTPUTS.dims,
       args->dim_sizes = OUTPUTS.ranks)
ANSWER(Executable_OutputMemoryKinds, args->num_outputs = OUTPUTS.count,
       args->memory_kinds = OUTPUTS.memory_kinds,
       args->memory_kind_sizes = OUTPUTS.memory_kind_sizes)
ANSWER(Executable_ParameterMemoryKinds, args->num_parameters = INPUTS.count,
       args->memory_kinds = INPUTS.memory_kinds, args->memory_kind_sizes = INPUTS.memory_kind_sizes)
ANSWER(Layouts_PJRT_Executable_GetOutputLayouts, args->num_outputs = OUTPUTS.count,
       args->layouts = OUTPUTS.layouts)
ANSWER(Layouts_PJRT_Executable_GetParameterLayouts, args->num_parameters = INPUTS.count,
       args->layouts = INPUTS.layouts)
ANSWER(Shardings_PJRT_Executable_OutputShardings, args->num_outputs = 0, args->shardings = NULL,
       args->sharding_sizes = NULL)
ANSWER(Shardings_PJRT_Executable_ParameterShardings, args->num_parameters = 0,
       args->shardings = NULL, args->sharding_sizes = NULL)

/* A DeviceAssignmentProto: one replica of one computation, on device 0. */
static const char assignment[] = {0x08, 1, 0x10, 1, 0x1a, 3, 0x0a, 1, 0};
static const pjrt_LogicalDeviceIds logical_ids = {0, 0};

ANSWER(LoadedExecutable_Destroy, release(args->executable))
ANSWER(LoadedExecutable_GetExecutable, args->executable = retain(args->loaded_executable))
ANSWER(LoadedExecutable_Delete, args->executable->is_deleted = true)
ANSWER(LoadedExecutable_IsDeleted, args->is_deleted = args->executable->is_deleted)
ANSWER(LoadedExecutable_AddressableDevices, args->addressable_devices = devices,
       args->num_addressable_devices = 1)
ANSWER(LoadedExecutable_AddressableDeviceLogicalIds,
       args->addressable_device_logical_ids = &logical_ids,
       args->num_addressable_device_logical_ids = 1)
ANSWER(LoadedExecutable_GetDeviceAssignment, args->serialized_bytes = assignment,
       args->serialized_bytes_size = sizeof assignment, args->serialized_device_assignment = NULL,
       args->serialized_device_assignment_deleter = free)
