/* Where each row of the attribute table lies in an Instruction. */
#include "proto/op_fields.h"
#include "proto/values.h"

#include <inttypes.h>
#include <string.h>

#define FIELD(id, path) [ATTRIBUTE_##id] = {.names = path}
#define GATHER "gather_dimension_numbers."
#define SCATTER "scatter_dimension_numbers."
#define DOT "dot_dimension_numbers."
#define RAGGED "ragged_dot_dimension_numbers."
#define SOLVE "triangular_solve_options."

static field_path attribute_fields[ATTRIBUTE_COUNT] = {
    FIELD(PARAMETER_NUMBER, "parameter_number"),
    FIELD(TUPLE_INDEX, "tuple_index"),
    FIELD(DIMENSIONS, "dimensions"),
    FIELD(OPTIONAL_DIMENSIONS, "dimensions"),
    FIELD(IOTA_DIMENSION, "dimensions"),
    FIELD(INFERRED_DIMENSION, "dimensions"),
    FIELD(EXPONENT_BITS, "exponent_bits"),
    FIELD(MANTISSA_BITS, "mantissa_bits"),
    FIELD(SLICE, "slice_dimensions"),
    FIELD(PADDING, "padding_config.dimensions"),
    FIELD(DYNAMIC_SLICE_SIZES, "dynamic_slice_sizes"),
    FIELD(OFFSET_DIMS, GATHER "window_dims"),
    FIELD(COLLAPSED_SLICE_DIMS, GATHER "collapsed_dims"),
    FIELD(START_INDEX_MAP, GATHER "index_map"),
    FIELD(OPERAND_BATCHING_DIMS, GATHER "operand_batching_dims"),
    FIELD(START_INDICES_BATCHING_DIMS, GATHER "index_batching_dims"),
    FIELD(INDEX_VECTOR_DIM, GATHER "index_vector_dim"),
    FIELD(SLICE_SIZES, "gather_slice_sizes"),
    FIELD(UPDATE_WINDOW_DIMS, SCATTER "window_dims"),
    FIELD(INSERTED_WINDOW_DIMS, SCATTER "collapsed_dims"),
    FIELD(SCATTER_DIMS_TO_OPERAND_DIMS, SCATTER "index_map"),
    FIELD(INPUT_BATCHING_DIMS, SCATTER "operand_batching_dims"),
    FIELD(SCATTER_INDICES_BATCHING_DIMS, SCATTER "index_batching_dims"),
    FIELD(INDICES_ARE_SORTED, "indices_are_sorted"),
    FIELD(UNIQUE_INDICES, "unique_indices"),
    FIELD(IS_STABLE, "is_stable"),
    FIELD(K, "k"),
    FIELD(LARGEST, "largest"),
    FIELD(LHS_BATCH_DIMS, DOT "lhs_batch_dimensions"),
    FIELD(LHS_CONTRACTING_DIMS, DOT "lhs_contracting_dimensions"),
    FIELD(RHS_BATCH_DIMS, DOT "rhs_batch_dimensions"),
    FIELD(RHS_CONTRACTING_DIMS, DOT "rhs_contracting_dimensions"),
    FIELD(LHS_RAGGED_DIMS, RAGGED "lhs_ragged_dimensions"),
    FIELD(RHS_GROUP_DIMS, RAGGED "rhs_group_dimensions"),
    FIELD(WINDOW, "window.dimensions"),
    FIELD(DIM_LABELS, "convolution_dimension_numbers"),
    FIELD(FEATURE_GROUP_COUNT, "feature_group_count"),
    FIELD(BATCH_GROUP_COUNT, "batch_group_count"),
    FIELD(PADDING_TYPE, "padding_type"),
    FIELD(CUSTOM_CALL_TARGET, "custom_call_target"),
    FIELD(CUSTOM_CALL_HAS_SIDE_EFFECT, "custom_call_has_side_effect"),
    FIELD(BACKEND_CONFIG, "backend_config"),
    FIELD(FFT_TYPE, "fft_type"),
    FIELD(FFT_LENGTH, "fft_length"),
    FIELD(LEFT_SIDE, SOLVE "left_side"),
    FIELD(LOWER, SOLVE "lower"),
    FIELD(UNIT_DIAGONAL, SOLVE "unit_diagonal"),
    FIELD(TRANSPOSE_A, SOLVE "transpose_a"),
    FIELD(EPSILON, "epsilon"),
    FIELD(FEATURE_INDEX, "feature_index"),
    FIELD(NUM_CARRIES, "num_carries"),
    FIELD(IS_REVERSE, "is_reverse"),
    FIELD(DISTRIBUTION, "distribution"),
    FIELD(ALGORITHM, "rng_algorithm"),
    FIELD(DELTA, "delta"),
    FIELD(CHANNEL_ID, "channel_id"),
    FIELD(IS_HOST_TRANSFER, "is_host_transfer"),
    FIELD(REPLICA_GROUPS, "collective_device_list.replica_groups"),
    FIELD(HAS_DYNAMIC_ROOT, "has_dynamic_root"),
    FIELD(USE_GLOBAL_DEVICE_IDS, "use_global_device_ids"),
};

/* Ops that keep an attribute somewhere else than the others that have it. */
static struct {
  opcode code;
  attribute id;
  field_path path;
} exceptions[] = {
    {OP_SCATTER, ATTRIBUTE_INDEX_VECTOR_DIM, {.names = SCATTER "index_vector_dim"}},
    {OP_CHOLESKY, ATTRIBUTE_LOWER, {.names = "cholesky_options.lower"}},
    {OP_RAGGED_DOT, ATTRIBUTE_LHS_BATCH_DIMS, {.names = RAGGED DOT "lhs_batch_dimensions"}},
    {OP_RAGGED_DOT, ATTRIBUTE_RHS_BATCH_DIMS, {.names = RAGGED DOT "rhs_batch_dimensions"}},
    {OP_RAGGED_DOT,
     ATTRIBUTE_LHS_CONTRACTING_DIMS,
     {.names = RAGGED DOT "lhs_contracting_dimensions"}},
    {OP_RAGGED_DOT,
     ATTRIBUTE_RHS_CONTRACTING_DIMS,
     {.names = RAGGED DOT "rhs_contracting_dimensions"}},
};

static field_path older_groups = {.names = "replica_groups"};

static field_path *path_of(const hlo_op *op, attribute id) {
  for (size_t i = 0; i < COUNT_OF(exceptions); i++)
    if (exceptions[i].code == op->opcode && exceptions[i].id == id) return &exceptions[i].path;
  return &attribute_fields[id];
}

static const bound_record window_record = {BINDINGS(
    window_dimension, BIND(window_dimension, size, "size"),
    BIND(window_dimension, stride, "stride"), BIND(window_dimension, padding_low, "padding_low"),
    BIND(window_dimension, padding_high, "padding_high"),
    BIND(window_dimension, window_dilation, "window_dilation"),
    BIND(window_dimension, base_dilation, "base_dilation"),
    BIND(window_dimension, reversal, "window_reversal"))};

static const bound_record labels_record = {
    BINDINGS(convolution_labels, BIND(convolution_labels, input_batch, "input_batch_dimension"),
             BIND(convolution_labels, input_feature, "input_feature_dimension"),
             BIND(convolution_labels, input_spatial, "input_spatial_dimensions"),
             BIND(convolution_labels, kernel_input_feature, "kernel_input_feature_dimension"),
             BIND(convolution_labels, kernel_output_feature, "kernel_output_feature_dimension"),
             BIND(convolution_labels, kernel_spatial, "kernel_spatial_dimensions"),
             BIND(convolution_labels, output_batch, "output_batch_dimension"),
             BIND(convolution_labels, output_feature, "output_feature_dimension"),
             BIND(convolution_labels, output_spatial, "output_spatial_dimensions"))};

static const bound_record slice_record = {
    BINDINGS(slice_dimension, BIND(slice_dimension, start, "start"),
             BIND(slice_dimension, limit, "limit"), BIND(slice_dimension, stride, "stride"))};

static const bound_record padding_record = {
    BINDINGS(pad_dimension, BIND(pad_dimension, low, "edge_padding_low"),
             BIND(pad_dimension, high, "edge_padding_high"),
             BIND(pad_dimension, interior, "interior_padding"))};

static bound_member member_of(attribute id) {
  size_t offset = attribute_table[id].offset;
  switch (attribute_table[id].kind) {
  case HOLDS_BOOL: return (bound_member){offset, BOUND_BOOL, NULL};
  case HOLDS_FLOAT: return (bound_member){offset, BOUND_FLOAT, NULL};
  case HOLDS_STRING: return (bound_member){offset, BOUND_STRING, NULL};
  case HOLDS_BYTES: return (bound_member){offset, BOUND_BYTES, NULL};
  case HOLDS_INT_LISTS: return (bound_member){offset, BOUND_STRUCT, &int_list_record};
  case HOLDS_WINDOW: return (bound_member){offset, BOUND_STRUCT, &window_record};
  case HOLDS_SLICE: return (bound_member){offset, BOUND_STRUCT, &slice_record};
  case HOLDS_PADDING: return (bound_member){offset, BOUND_STRUCT, &padding_record};
  case HOLDS_LABELS: return (bound_member){offset, BOUND_POINTER, &labels_record};
  default: return (bound_member){offset, BOUND_INT, NULL};
  }
}

/* A comparison's enums are strings on the wire. */
static int64_t value_of_word(attribute id, const char *word) {
  const attribute_info *info = &attribute_table[id];
  if (!*word && !info->is_required) return info->default_value;
  for (size_t i = 0; i < COUNT_OF(info->words); i++)
    if (info->words[i] && strcmp(info->words[i], word) == 0) return (int64_t)i;
  fail(HLO_INVALID, "`%s` is not a comparison's %s", word, info->name);
}

static char *word_of_value(attribute id, int64_t value) {
  const char *word = attribute_table[id].words[value];
  return (char *)(word ? word : "");
}

/* Older releases of XLA have only the type, and today's writes only the order. */
static int64_t read_order(const Dynhlo__Instruction *message) {
  const char *word = message->comparison_order;
  if (!*word) return value_of_word(ATTRIBUTE_ORDER, message->comparison_type);
  for (size_t i = 0; i < COUNT_OF(order_words); i++)
    if (order_words[i] && strcmp(order_words[i], word) == 0) return (int64_t)i;
  fail(HLO_UNSUPPORTED, "the comparison_order `%s` is unknown", word);
}

static void write_order(const hlo_op *op, Dynhlo__Instruction *message) {
  int64_t order = op->compare.order;
  if (order != ORDER_WEAK) message->comparison_type = word_of_value(ATTRIBUTE_ORDER, order);
  if (compare_orders_nans(op)) message->comparison_order = (char *)order_words[order];
}

static const hlo_literal *read_literal(value_store *store, const Dynhlo__Literal *message) {
  return message ? literal_hold(store->memory, literal_from_message(store, message)) : NULL;
}

static int_lists read_pairs(arena *memory, const Dynhlo__Instruction *message) {
  int_list *pairs = NEW_ARRAY(memory, int_list, message->n_source_target_pairs);
  for (size_t i = 0; i < message->n_source_target_pairs; i++) {
    const Dynhlo__SourceTarget *pair = message->source_target_pairs[i];
    pairs[i] = int_list_copy(memory, (int64_t[]){pair->source, pair->target}, 2);
  }
  return (int_lists){pairs, message->n_source_target_pairs};
}

static void write_pairs(arena *memory, int_lists pairs, Dynhlo__Instruction *message) {
  message->n_source_target_pairs = pairs.count;
  message->source_target_pairs = NEW_ARRAY(memory, Dynhlo__SourceTarget *, pairs.count);
  for (size_t i = 0; i < pairs.count; i++) {
    if (pairs.at[i].count != 2) fail(HLO_INVALID, "a source-target pair must have two members");
    Dynhlo__SourceTarget *pair = message_new(memory, &dynhlo__source_target__descriptor);
    pair->source = pairs.at[i].at[0];
    pair->target = pairs.at[i].at[1];
    message->source_target_pairs[i] = pair;
  }
}

static void check_attribute(const hlo_op *op, attribute id) {
  const attribute_info *info = &attribute_table[id];
  if (info->kind == HOLDS_ONE_DIMENSION && op->dimensions.count > 1)
    fail(HLO_INVALID, "`%s` must be one number", info->name);
  if (info->kind != HOLDS_ENUM) return;
  int64_t value = *(const int64_t *)((const char *)op + info->offset);
  if (value < 0 || value >= (int64_t)COUNT_OF(info->words) ||
      (!info->words[value] && (info->is_required || value != info->default_value)))
    fail(HLO_INVALID, "%" PRId64 " is not a value of `%s`", value, info->name);
}

static void read_attribute(value_store *store, const Dynhlo__Instruction *message, hlo_op *op,
                           attribute id) {
  switch (id) {
  case ATTRIBUTE_PRED_IS_BYTE: return;
  case ATTRIBUTE_VALUE: op->literal = read_literal(store, message->literal); return;
  case ATTRIBUTE_CUSTOM_CALL_LITERAL:
    op->custom.literal = read_literal(store, message->literal);
    return;
  case ATTRIBUTE_DIRECTION:
    op->compare.direction = value_of_word(id, message->comparison_direction);
    return;
  case ATTRIBUTE_ORDER: op->compare.order = read_order(message); return;
  case ATTRIBUTE_SOURCE_TARGET_PAIRS:
    op->collective.groups = read_pairs(store->memory, message);
    return;
  case ATTRIBUTE_BACKEND_CONFIG:
    if (!message->backend_config_payload) break;
    op->custom.config = payload_read(store, message->backend_config_payload);
    return;
  case ATTRIBUTE_CUSTOM_CALL_TARGET: op->custom.target = ""; break;
  case ATTRIBUTE_CHANNEL_ID: op->collective.channel_id = message->all_reduce_id; break;
  case ATTRIBUTE_REPLICA_GROUPS:
    member_read(store, &older_groups, member_of(id), message, op);
    break;
  case ATTRIBUTE_INFERRED_DIMENSION:
    if (message->n_dimensions == 1 && message->dimensions[0] == -1) return;
    break;
  default: break;
  }
  member_read(store, path_of(op, id), member_of(id), message, op);
  check_attribute(op, id);
}

void attributes_from_message(value_store *store, const Dynhlo__Instruction *message, hlo_op *op) {
  if (message->sparsity_config.len)
    fail(HLO_UNSUPPORTED, "XLA's `sparsity_config` is not supported");
  if (message->block_scaling_config.len)
    fail(HLO_UNSUPPORTED, "XLA's `block_scaling_config` is not supported");
  for (const attribute *id = op_row(op)->attributes; *id; id++)
    read_attribute(store, message, op, *id);
}

static void write_attribute(arena *memory, const hlo_op *op, attribute id,
                            Dynhlo__Instruction *message) {
  switch (id) {
  case ATTRIBUTE_PRED_IS_BYTE: return;
  case ATTRIBUTE_VALUE:
    if (!op->literal) return;
    /* XLA wants the elements in the layout of the instruction. */
    message->literal = literal_to_message(
        memory, op->literal,
        shape_compatible(op->shape, &op->literal->shape) ? op->shape : &op->literal->shape);
    return;
  case ATTRIBUTE_CUSTOM_CALL_LITERAL:
    if (op->custom.literal)
      message->literal = literal_to_message(memory, op->custom.literal, &op->custom.literal->shape);
    return;
  case ATTRIBUTE_DIRECTION:
    message->comparison_direction = word_of_value(id, op->compare.direction);
    return;
  case ATTRIBUTE_ORDER: write_order(op, message); return;
  case ATTRIBUTE_SOURCE_TARGET_PAIRS: write_pairs(memory, op->collective.groups, message); return;
  case ATTRIBUTE_REPLICA_GROUPS:
    if (!annotations_of(op)->compact_groups) break;
    /* Older releases of XLA ignore the compact forms, which displace the usual field. */
    member_write(memory, &older_groups, member_of(id), op, message);
    return;
  case ATTRIBUTE_WINDOW:
    if (op->opcode == OP_CUSTOM_CALL && !op->window.count) return;
    break;
  default: break;
  }
  member_write(memory, path_of(op, id), member_of(id), op, message);
}

void attributes_to_message(arena *memory, const hlo_op *op, Dynhlo__Instruction *message) {
  for (const attribute *id = op_row(op)->attributes; *id; id++)
    write_attribute(memory, op, *id, message);
}
