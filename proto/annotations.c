/* Where each annotation lies in an Instruction or a Module. */
#include "proto/op_fields.h"
#include "proto/values.h"

#include <string.h>

static void finish_reading_metadata(value_store *store, const void *theirs, void *ours) {
  const Dynhlo__Payload *payload = ((const Dynhlo__Metadata *)theirs)->metadata_payload;
  if (payload) ((op_metadata *)ours)->metadata_payload = payload_read(store, payload);
}

static void finish_writing_metadata(arena *memory, const void *ours, void *theirs) {
  byte_string bytes = ((const op_metadata *)ours)->metadata_payload;
  if (!bytes.size) return;
  Dynhlo__Payload *payload = message_new(memory, &dynhlo__payload__descriptor);
  payload->source_case = DYNHLO__PAYLOAD__SOURCE_VALUE;
  payload->value = (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.at};
  ((Dynhlo__Metadata *)theirs)->metadata_payload = payload;
}

static const bound_record metadata_record = {
    BINDINGS(op_metadata, BIND(op_metadata, op_type, "op_type"),
             BIND(op_metadata, op_name, "op_name"), BIND(op_metadata, source_file, "source_file"),
             BIND(op_metadata, source_line, "source_line"),
             BIND(op_metadata, source_end_line, "source_end_line"),
             BIND(op_metadata, source_column, "source_column"),
             BIND(op_metadata, source_end_column, "source_end_column"),
             BIND(op_metadata, deduplicated_name, "deduplicated_name"),
             BIND(op_metadata, scheduling_name, "scheduling_name"),
             BIND(op_metadata, stack_frame_id, "stack_frame_id"),
             BIND(op_metadata, profile_type, "profile_type")),
    .after_read = finish_reading_metadata, .after_write = finish_writing_metadata};

static const bound_record pair_record = {
    BINDINGS(string_pair, BIND(string_pair, key, "key"), BIND(string_pair, value, "value"))};

static const bound_record mesh_axis_record = {
    BINDINGS(mesh_axis, BIND(mesh_axis, name, "name"), BIND(mesh_axis, size, "size"))};

static const bound_record mesh_record = {
    BINDINGS(device_mesh, BIND_STRUCT(device_mesh, axes, "axes", mesh_axis_record),
             BIND(device_mesh, device_ids, "device_ids"),
             BIND(device_mesh, iota_dims, "iota_transform.reshape_dims"),
             BIND(device_mesh, iota_permutation, "iota_transform.transpose_perm"))};

static const bound_record axis_record = {
    BINDINGS(axis_reference, BIND(axis_reference, axis, "mesh_axis_index"),
             BIND(axis_reference, pre_size, "sub_axis_info.pre_size"),
             BIND(axis_reference, size, "sub_axis_info.size"))};

static const bound_record dimension_sharding_record = {
    BINDINGS(dimension_sharding, BIND_STRUCT(dimension_sharding, axes, "axes", axis_record),
             BIND(dimension_sharding, is_closed, "is_closed"))};

static const bound_record named_sharding_record = {
    BINDINGS(named_sharding, BIND_STRUCT(named_sharding, mesh, "mesh", mesh_record),
             BIND_STRUCT(named_sharding, dimensions, "dim_shardings", dimension_sharding_record),
             BIND_STRUCT(named_sharding, replicated_axes, "replicated_axes", axis_record),
             BIND_STRUCT(named_sharding, unreduced_axes, "unreduced_axes", axis_record),
             BIND_STRUCT(named_sharding, manual_axes, "manual_axes", axis_record),
             BIND(named_sharding, reduction, "reduction_op"))};

static void finish_reading_sharding(value_store *store, const void *message, void *ours) {
  static binding named =
      BIND_STRUCT(sharding, metadata, "named_sharding.metadata", metadata_record);
  member_read(store, &named.path, named.member, message, ours);
  const sharding *read = ours;
  for (size_t i = 0; i < read->elements.count; i++)
    if (read->elements.at[i].type == SHARDING_TUPLE || read->elements.at[i].elements.count)
      fail(HLO_INVALID, "a tuple's sharding must have one element for each leaf");
}

static void finish_writing_sharding(arena *memory, const void *ours, void *theirs) {
  (void)ours;
  Dynhlo__Sharding *message = theirs;
  if (message->type == SHARDING_MAXIMAL && !message->n_tile_assignment_dimensions) {
    message->tile_assignment_dimensions = arena_copy(memory, &(int64_t){1}, 1, sizeof(int64_t));
    message->n_tile_assignment_dimensions = 1;
  }
  if (!message->named_sharding) return;
  message->named_sharding->metadata = message->metadata;
  message->named_sharding->n_metadata = message->n_metadata;
  message->n_metadata = 0;
}

static const bound_record sharding_record = {
    BINDINGS(sharding, BIND(sharding, type, "type"),
             BIND(sharding, tile_dims, "tile_assignment_dimensions"),
             BIND(sharding, devices, "tile_assignment_devices"),
             BIND(sharding, iota_dims, "iota_reshape_dims"),
             BIND(sharding, iota_permutation, "iota_transpose_perm"),
             BIND(sharding, replicate_on_last_tile_dim, "replicate_on_last_tile_dim"),
             BIND(sharding, last_tile_dims, "last_tile_dims"),
             BIND(sharding, is_shard_group, "is_shard_group"),
             BIND(sharding, shard_group_id, "shard_group_id"),
             BIND(sharding, shard_group_type, "shard_group_type"),
             BIND_STRUCT(sharding, metadata, "metadata", metadata_record),
             BIND_STRUCT(sharding, elements, "tuple_shardings", sharding_record),
             BIND_POINTER(sharding, named, "named_sharding", named_sharding_record)),
    .after_read = finish_reading_sharding, .after_write = finish_writing_sharding};

static const bound_record iota_groups_record = {
    BINDINGS(compact_groups, BIND(compact_groups, group_count, "num_replica_groups"),
             BIND(compact_groups, group_size, "num_devices_per_group"),
             BIND(compact_groups, iota_dims, "iota_reshape_dims"),
             BIND(compact_groups, iota_permutation, "iota_transpose_perm"))};

static const bound_record mesh_groups_record = {
    BINDINGS(compact_groups, BIND_STRUCT(compact_groups, mesh, "mesh", mesh_record),
             BIND_STRUCT(compact_groups, axes, "axes", axis_record))};

/* At most one is set. Only older releases of XLA write the last. */
enum { IOTA_GROUPS, MESH_GROUPS, OLDER_IOTA_GROUPS };
static binding compact_forms[] = {
    [IOTA_GROUPS] = BIND_POINTER(op_annotations, compact_groups, "iota_collective_device_list",
                                 iota_groups_record),
    [MESH_GROUPS] = BIND_POINTER(op_annotations, compact_groups, "mesh_axes_replica_group_list",
                                 mesh_groups_record),
    [OLDER_IOTA_GROUPS] =
        BIND_POINTER(op_annotations, compact_groups,
                     "collective_device_list.iota_replica_group_list", iota_groups_record)};

static void finish_reading_accuracy(value_store *store, const void *message, void *ours) {
  (void)store;
  ((result_accuracy *)ours)->has_tolerance = ((const Dynhlo__ResultAccuracy *)message)->tolerance;
}

static void finish_writing_accuracy(arena *memory, const void *ours, void *theirs) {
  Dynhlo__ResultAccuracy *message = theirs;
  if (((const result_accuracy *)ours)->has_tolerance && !message->tolerance)
    message->tolerance = message_new(memory, &dynhlo__tolerance__descriptor);
}

static const bound_record accuracy_record = {
    BINDINGS(result_accuracy, BIND(result_accuracy, mode, "mode"),
             BIND(result_accuracy, atol, "tolerance.atol"),
             BIND(result_accuracy, rtol, "tolerance.rtol"),
             BIND(result_accuracy, ulps, "tolerance.ulps")),
    .after_read = finish_reading_accuracy, .after_write = finish_writing_accuracy};

static const bound_record alias_record = {BINDINGS(
    buffer_alias, BIND(buffer_alias, output_index, "output_shape_index"),
    BIND(buffer_alias, source, "source"), BIND(buffer_alias, source_index, "source_shape_index"),
    BIND(buffer_alias, kind, "kind"))};

static const bound_record donor_record = {
    BINDINGS(buffer_alias, BIND(buffer_alias, source, "parameter_number"),
             BIND(buffer_alias, source_index, "parameter_shape_index"))};

static const bound_record statistic_record = {
    BINDINGS(statistic, BIND(statistic, name, "stat_name"), BIND(statistic, value, "stat_val"))};

static const bound_record original_array_record = {
    BINDINGS(original_array, BIND(original_array, position, "shape_index"),
             BIND(original_array, instruction, "original_array.instruction_name"),
             BIND(original_array, shape_index, "original_array.shape_index"))};

static const bound_record original_value_record = {
    BINDINGS(original_value, BIND(original_value, is_synthetic_call, "is_synthetic_call"),
             BIND(original_value, call_hierarchy, "call_hierarchy"),
             BIND_STRUCT(original_value, leaves, "elements", original_array_record))};

static const bound_record op_annotations_record = {BINDINGS(
    op_annotations, BIND_STRUCT(op_annotations, metadata, "metadata", metadata_record),
    BIND_POINTER(op_annotations, sharding, "sharding", sharding_record),
    BIND_STRUCT(op_annotations, frontend_attributes, "frontend_attributes.map", pair_record),
    BIND_STRUCT(op_annotations, statistics, "statistics_viz.statistics", statistic_record),
    BIND(op_annotations, statistic_to_visualize, "statistics_viz.stat_index_to_visualize"),
    BIND_POINTER(op_annotations, original_value, "original_value", original_value_record),
    BIND(op_annotations, fusion_kind, "fusion_kind"),
    BIND(op_annotations, operand_precision, "precision_config.operand_precision"),
    BIND(op_annotations, precision_algorithm, "precision_config.algorithm"),
    BIND_POINTER(op_annotations, result_accuracy, "result_accuracy", accuracy_record),
    BIND(op_annotations, parameter_replication, "parameter_replication.replicated_at_leaf_buffers"),
    BIND(op_annotations, api_version, "custom_call_api_version"),
    BIND(op_annotations, custom_call_schedule, "custom_call_schedule"),
    BIND_STRUCT(op_annotations, output_aliasing, "output_operand_aliasing", alias_record),
    BIND(op_annotations, constrain_layout, "constrain_layout"),
    BIND_AS(op_annotations, operand_layouts, "operand_shapes_with_layout", BOUND_SHAPE, NULL),
    BIND(op_annotations, outfeed_shape, "outfeed_shape"),
    BIND_POINTER(op_annotations, domain_entry, "domain_entry_sharding", sharding_record),
    BIND_POINTER(op_annotations, domain_exit, "domain_exit_sharding", sharding_record),
    BIND(op_annotations, async_thread, "async_execution_thread"),
    BIND(op_annotations, convolution_kind, "conv_kind"),
    BIND(op_annotations, is_composite, "is_composite"),
    BIND(op_annotations, is_associative, "is_associative"))};

/* The annotations whose field depends on the opcode. */
static binding *config_binding(const hlo_op *op) {
  static binding backend = BIND(op_annotations, backend_config, "backend_config");
  return op->opcode == OP_CUSTOM_CALL ? NULL : &backend;
}

static binding *feed_binding(const hlo_op *op) {
  static binding infeed = BIND(op_annotations, feed_config, "infeed_config");
  static binding outfeed = BIND(op_annotations, feed_config, "outfeed_config");
  return op->opcode == OP_INFEED ? &infeed : op->opcode == OP_OUTFEED ? &outfeed : NULL;
}

static bool has_attribute(const hlo_op *op, attribute wanted) {
  for (const attribute *id = op_row(op)->attributes; *id; id++)
    if (*id == wanted) return true;
  return false;
}

/* The message has them end to end. Each is as long as the rank of the arrays being permuted. */
static int_lists read_permute_slices(arena *memory, const Dynhlo__Instruction *message,
                                     const hlo_shape *shape) {
  size_t total = message->n_dynamic_slice_sizes;
  while (shape->count) shape = shape->elements[0];
  size_t rank = shape->rank && total % (size_t)shape->rank == 0 ? (size_t)shape->rank : total;
  int_list *slices = NEW_ARRAY(memory, int_list, total / rank);
  for (size_t i = 0; i < total / rank; i++)
    slices[i] = int_list_copy(memory, message->dynamic_slice_sizes + i * rank, rank);
  return (int_lists){slices, total / rank};
}

static void write_permute_slices(arena *memory, int_lists slices, Dynhlo__Instruction *message) {
  VECTOR(int64_t) sizes = {0};
  for (size_t i = 0; i < slices.count; i++)
    for (size_t d = 0; d < slices.at[i].count; d++) PUSH(memory, sizes, slices.at[i].at[d]);
  message->dynamic_slice_sizes = sizes.at;
  message->n_dynamic_slice_sizes = sizes.count;
}

static void read_binding(value_store *store, binding *row, const void *message, void *ours) {
  if (row) member_read(store, &row->path, row->member, message, ours);
}

static void write_binding(arena *memory, binding *row, const void *ours, void *message) {
  if (row) member_write(memory, &row->path, row->member, ours, message);
}

/* XLA serializes some defaults that its text leaves out. */
static void drop_defaults(op_annotations *annotations) {
  int_list precision = annotations->operand_precision;
  if (is_all_zero(precision.at, precision.count * sizeof *precision.at))
    annotations->operand_precision = (int_list){0};
  const result_accuracy *accuracy = annotations->result_accuracy;
  if (accuracy && !accuracy->has_tolerance && !accuracy->mode) annotations->result_accuracy = NULL;
  if (annotations->async_thread && strcmp(annotations->async_thread, "main") == 0)
    annotations->async_thread = NULL;
}

void annotations_from_message(value_store *store, const Dynhlo__Instruction *message,
                              const hlo_op *op, op_annotations *annotations) {
  record_read(store, &op_annotations_record, message, annotations);
  read_binding(store, config_binding(op), message, annotations);
  if (config_binding(op) && message->backend_config_payload)
    annotations->backend_config = payload_read(store, message->backend_config_payload);
  if (op->opcode == OP_TOPK && !message->is_stable)
    annotations->topk_stability = message->stability_case ? TOPK_UNSTABLE : TOPK_UNSAID;
  read_binding(store, feed_binding(op), message, annotations);
  if (has_attribute(op, ATTRIBUTE_REPLICA_GROUPS))
    for (size_t i = 0; i < COUNT_OF(compact_forms); i++)
      read_binding(store, &compact_forms[i], message, annotations);
  if (message->n_dynamic_slice_sizes && has_attribute(op, ATTRIBUTE_SOURCE_TARGET_PAIRS))
    annotations->permute_slice_sizes = read_permute_slices(store->memory, message, op->shape);
  annotations->has_prefetch_index = message->prefetch_case || message->is_cross_program_prefetch;
  if (message->prefetch_case) annotations->prefetch_index = message->cross_program_prefetch_index;
  drop_defaults(annotations);
}

/* What XLA requires, and ops from text or the builder may lack. */
static void add_defaults(arena *memory, const hlo_op *op, Dynhlo__Instruction *message) {
  if (op->opcode == OP_FUSION && !*message->fusion_kind) message->fusion_kind = "kLoop";
  if (op->opcode == OP_ASYNC_START && !*message->async_execution_thread)
    message->async_execution_thread = "main";
  if (op->opcode == OP_CUSTOM_CALL && !message->custom_call_api_version)
    message->custom_call_api_version = API_VERSION_ORIGINAL;
  if (op->opcode == OP_OUTFEED && !message->outfeed_shape)
    message->outfeed_shape = shape_to_message(memory, operand_shape(op, 0));
}

void annotations_to_message(arena *memory, const hlo_op *op, Dynhlo__Instruction *message) {
  const op_annotations written = annotations_to_write(op), *annotations = &written;
  record_write(memory, &op_annotations_record, annotations, message);
  write_binding(memory, config_binding(op), annotations, message);
  write_binding(memory, feed_binding(op), annotations, message);
  const compact_groups *groups = annotations->compact_groups;
  if (groups)
    write_binding(memory, &compact_forms[groups->mesh.axes.count ? MESH_GROUPS : IOTA_GROUPS],
                  annotations, message);
  if (op->opcode == OP_TOPK) message->is_stable = annotations->topk_stability == TOPK_STABLE;
  if (message->is_stable || annotations->topk_stability == TOPK_UNSTABLE)
    message->stability_case = DYNHLO__INSTRUCTION__STABILITY_IS_STABLE;
  if (annotations->permute_slice_sizes.count)
    write_permute_slices(memory, annotations->permute_slice_sizes, message);
  if (annotations->has_prefetch_index) {
    message->prefetch_case = DYNHLO__INSTRUCTION__PREFETCH_CROSS_PROGRAM_PREFETCH_INDEX;
    message->cross_program_prefetch_index = (int32_t)annotations->prefetch_index;
  }
  add_defaults(memory, op, message);
}

const bound_record computation_annotations_record = {BINDINGS(
    computation_annotations, BIND(computation_annotations, execution_thread, "execution_thread"),
    BIND(computation_annotations, backend_config, "backend_config"))};

static const bound_record location_record = {
    BINDINGS(file_location, BIND(file_location, file_name_id, "file_name_id"),
             BIND(file_location, function_name_id, "function_name_id"),
             BIND(file_location, line, "line"), BIND(file_location, end_line, "end_line"),
             BIND(file_location, column, "column"), BIND(file_location, end_column, "end_column"))};

static const bound_record frame_record = {
    BINDINGS(stack_frame, BIND(stack_frame, file_location_id, "file_location_id"),
             BIND(stack_frame, parent_frame_id, "parent_frame_id"))};

static const bound_record frame_tables_record = {BINDINGS(
    stack_frame_tables, BIND_AS(stack_frame_tables, file_names, "file_names", BOUND_STRING, NULL),
    BIND_AS(stack_frame_tables, function_names, "function_names", BOUND_STRING, NULL),
    BIND_STRUCT(stack_frame_tables, locations, "file_locations", location_record),
    BIND_STRUCT(stack_frame_tables, frames, "stack_frames", frame_record))};

const bound_record module_annotations_record = {BINDINGS(
    module_annotations,
    BIND_STRUCT(module_annotations, aliases, "input_output_alias.entries", alias_record),
    BIND_STRUCT(module_annotations, donors, "buffer_donor.entries", donor_record),
    BIND_AS(module_annotations, entry_parameters, "host_program_shape.parameters", BOUND_SHAPE,
            NULL),
    BIND(module_annotations, entry_result, "host_program_shape.result"),
    BIND_STRUCT(module_annotations, frontend_attributes, "frontend_attributes.map", pair_record),
    BIND(module_annotations, backend_config, "backend_config"),
    BIND_STRUCT(module_annotations, text_only, "text_only", pair_record),
    BIND_STRUCT(module_annotations, stack_frames, "stack_frame_index", frame_tables_record))};
