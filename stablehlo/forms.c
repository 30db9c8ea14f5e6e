#include "stablehlo/forms.h"

static const char *const distributions[MAX_FIELD_WORDS] = {NULL, "UNIFORM", "NORMAL"},
                         *const generators[MAX_FIELD_WORDS] = {"DEFAULT", "THREE_FRY", "PHILOX"};

#define FIELD(spelling, id, marks)                                                                 \
  { .name = spelling, .attribute = ATTRIBUTE_##id, .flags = marks }
#define NUMBER(spelling, id) FIELD(spelling, id, FIELD_REQUIRED)
#define DIMENSION(spelling, id) FIELD(spelling, id, FIELD_REQUIRED | FIELD_SINGLE)
#define RECORDED(spelling, id) FIELD(spelling, id, FIELD_IN_RECORD)
#define PAIRED(spelling, id) FIELD(spelling, id, FIELD_IN_RECORD | FIELD_PAIRED)
#define CHOICE(spelling, id, kind, names)                                                          \
  { spelling, ATTRIBUTE_##id, FIELD_REQUIRED, 0, kind, names }
#define COLUMN(spelling, id, marks, type, member)                                                  \
  { spelling, ATTRIBUTE_##id, marks, offsetof(type, member), NULL, NULL }
#define OF_SLICE(spelling, member) COLUMN(spelling, SLICE, FIELD_REQUIRED, slice_dimension, member)
#define OF_PAD(spelling, member) COLUMN(spelling, PADDING, FIELD_REQUIRED, pad_dimension, member)
#define OF_WINDOW(spelling, marks, member) COLUMN(spelling, WINDOW, marks, window_dimension, member)

#define SLIDING                                                                                    \
  OF_WINDOW("window_strides", 0, stride), OF_WINDOW("padding", FIELD_EDGES, padding_low)
#define PRODUCT                                                                                    \
  RECORDED("lhs_batching_dimensions", LHS_BATCH_DIMS),                                             \
      PAIRED("rhs_batching_dimensions", RHS_BATCH_DIMS),                                           \
      RECORDED("lhs_contracting_dimensions", LHS_CONTRACTING_DIMS),                                \
      PAIRED("rhs_contracting_dimensions", RHS_CONTRACTING_DIMS)
#define NORMALIZING NUMBER("epsilon", EPSILON), NUMBER("feature_index", FEATURE_INDEX)
#define GLOBAL_IDS FIELD("use_global_device_ids", USE_GLOBAL_DEVICE_IDS, FIELD_UNIT)
#define DYNAMIC_ROOT FIELD("has_dynamic_root", HAS_DYNAMIC_ROOT, FIELD_UNIT)
#define FORM(id, spelling, ...) [OP_##id] = {.name = spelling, .fields = {__VA_ARGS__}}
#define BARE(id, spelling) [OP_##id] = {.name = spelling}
#define WITH_RECORD(id, spelling, record, kind, ...)                                               \
  [OP_##id] = {spelling, {__VA_ARGS__}, record, kind}

/* clang-format off */
const op_form op_forms[OPCODE_COUNT] = {
    FORM(ALL_GATHER, "stablehlo.all_gather", DIMENSION("all_gather_dim", DIMENSIONS), GLOBAL_IDS),
    FORM(ALL_REDUCE, "stablehlo.all_reduce", GLOBAL_IDS),
    FORM(ALL_TO_ALL, "stablehlo.all_to_all", DIMENSION("split_dimension", OPTIONAL_DIMENSIONS)),
    FORM(BATCH_NORM_GRAD, "stablehlo.batch_norm_grad", NORMALIZING),
    FORM(BATCH_NORM_INFERENCE, "stablehlo.batch_norm_inference", NORMALIZING),
    FORM(BATCH_NORM_TRAINING, "stablehlo.batch_norm_training", NORMALIZING),
    BARE(BITCAST_CONVERT, "stablehlo.bitcast_convert"),
    FORM(BROADCAST, "stablehlo.broadcast_in_dim",
         FIELD("broadcast_dimensions", DIMENSIONS, FIELD_PER_DIMENSION)),
    FORM(CHOLESKY, "stablehlo.cholesky", FIELD("lower", LOWER, 0)),
    BARE(CLAMP, "stablehlo.clamp"),
    FORM(COLLECTIVE_BROADCAST, "stablehlo.collective_broadcast", DYNAMIC_ROOT),
    BARE(COLLECTIVE_PERMUTE, "stablehlo.collective_permute"),
    FORM(COLLECTIVE_REDUCE, "stablehlo.collective_reduce", GLOBAL_IDS, DYNAMIC_ROOT),
    FORM(COMPARE, "stablehlo.compare",
         CHOICE("comparison_direction", DIRECTION, "comparison_direction", NULL)),
    FORM(CONCATENATE, "stablehlo.concatenate", DIMENSION("dimension", DIMENSIONS)),
    BARE(CONVERT, "stablehlo.convert"),
    FORM(CONVOLUTION, "stablehlo.convolution", SLIDING,
         OF_WINDOW("lhs_dilation", 0, base_dilation),
         OF_WINDOW("rhs_dilation", 0, window_dilation),
         OF_WINDOW("window_reversal", FIELD_NARROW, reversal),
         FIELD("feature_group_count", FEATURE_GROUP_COUNT, 0),
         FIELD("batch_group_count", BATCH_GROUP_COUNT, 0)),
    WITH_RECORD(DOT, "stablehlo.dot_general", "dot_dimension_numbers", "#stablehlo.dot", PRODUCT),
    FORM(DYNAMIC_SLICE, "stablehlo.dynamic_slice",
         FIELD("slice_sizes", DYNAMIC_SLICE_SIZES, FIELD_PER_DIMENSION)),
    BARE(DYNAMIC_UPDATE_SLICE, "stablehlo.dynamic_update_slice"),
    FORM(FFT, "stablehlo.fft", CHOICE("fft_type", FFT_TYPE, "fft_type", NULL),
         FIELD("fft_length", FFT_LENGTH, 0)),
    BARE(FMA, "stablehlo.fma"),
    WITH_RECORD(GATHER, "stablehlo.gather", "dimension_numbers", "#stablehlo.gather",
         RECORDED("offset_dims", OFFSET_DIMS),
         RECORDED("collapsed_slice_dims", COLLAPSED_SLICE_DIMS),
         RECORDED("operand_batching_dims", OPERAND_BATCHING_DIMS),
         PAIRED("start_indices_batching_dims", START_INDICES_BATCHING_DIMS),
         RECORDED("start_index_map", START_INDEX_MAP),
         RECORDED("index_vector_dim", INDEX_VECTOR_DIM),
         FIELD("slice_sizes", SLICE_SIZES, 0),
         FIELD("indices_are_sorted", INDICES_ARE_SORTED, 0)),
    FORM(IOTA, "stablehlo.iota", DIMENSION("iota_dimension", IOTA_DIMENSION)),
    FORM(MAP, "stablehlo.map", FIELD("dimensions", OPTIONAL_DIMENSIONS, 0)),
    BARE(OPT_BARRIER, "stablehlo.optimization_barrier"),
    FORM(PAD, "stablehlo.pad", OF_PAD("edge_padding_low", low), OF_PAD("edge_padding_high", high),
         OF_PAD("interior_padding", interior)),
    BARE(PARTITION_ID, "stablehlo.partition_id"),
    WITH_RECORD(RAGGED_DOT, "chlo.ragged_dot", "ragged_dot_dimension_numbers", "#chlo.ragged_dot",
         PRODUCT, RECORDED("lhs_ragged_dimensions", LHS_RAGGED_DIMS),
         RECORDED("rhs_group_dimensions", RHS_GROUP_DIMS)),
    FORM(RECV, "stablehlo.recv", FIELD("is_host_transfer", IS_HOST_TRANSFER, 0)),
    FORM(REDUCE, "stablehlo.reduce", FIELD("dimensions", DIMENSIONS, 0)),
    FORM(REDUCE_PRECISION, "stablehlo.reduce_precision",
         FIELD("exponent_bits", EXPONENT_BITS, FIELD_REQUIRED | FIELD_NARROW),
         FIELD("mantissa_bits", MANTISSA_BITS, FIELD_REQUIRED | FIELD_NARROW)),
    FORM(REDUCE_SCATTER, "stablehlo.reduce_scatter", DIMENSION("scatter_dimension", DIMENSIONS),
         GLOBAL_IDS),
    FORM(REDUCE_WINDOW, "stablehlo.reduce_window", OF_WINDOW("window_dimensions", 0, size), SLIDING,
         OF_WINDOW("base_dilations", 0, base_dilation),
         OF_WINDOW("window_dilations", 0, window_dilation)),
    BARE(REPLICA_ID, "stablehlo.replica_id"),
    BARE(RESHAPE, "stablehlo.reshape"),
    FORM(REVERSE, "stablehlo.reverse", FIELD("dimensions", DIMENSIONS, FIELD_REQUIRED)),
    FORM(RNG, "stablehlo.rng",
         CHOICE("rng_distribution", DISTRIBUTION, "rng_distribution", distributions)),
    FORM(RNG_BIT_GENERATOR, "stablehlo.rng_bit_generator",
         CHOICE("rng_algorithm", ALGORITHM, "rng_algorithm", generators)),
    WITH_RECORD(SCATTER, "stablehlo.scatter", "scatter_dimension_numbers", "#stablehlo.scatter",
         RECORDED("update_window_dims", UPDATE_WINDOW_DIMS),
         RECORDED("inserted_window_dims", INSERTED_WINDOW_DIMS),
         RECORDED("input_batching_dims", INPUT_BATCHING_DIMS),
         PAIRED("scatter_indices_batching_dims", SCATTER_INDICES_BATCHING_DIMS),
         RECORDED("scatter_dims_to_operand_dims", SCATTER_DIMS_TO_OPERAND_DIMS),
         RECORDED("index_vector_dim", INDEX_VECTOR_DIM),
         FIELD("indices_are_sorted", INDICES_ARE_SORTED, 0),
         FIELD("unique_indices", UNIQUE_INDICES, 0)),
    BARE(SELECT, "stablehlo.select"),
    FORM(SELECT_AND_SCATTER, "stablehlo.select_and_scatter",
         OF_WINDOW("window_dimensions", 0, size), SLIDING),
    FORM(SEND, "stablehlo.send", FIELD("is_host_transfer", IS_HOST_TRANSFER, 0)),
    FORM(SLICE, "stablehlo.slice", OF_SLICE("start_indices", start),
         OF_SLICE("limit_indices", limit), OF_SLICE("strides", stride)),
    FORM(SORT, "stablehlo.sort", FIELD("dimension", DIMENSIONS, FIELD_SINGLE),
         FIELD("is_stable", IS_STABLE, 0)),
    FORM(TOPK, "chlo.top_k", NUMBER("k", K)),
    FORM(TRANSPOSE, "stablehlo.transpose", FIELD("permutation", DIMENSIONS, 0)),
    FORM(TRIANGULAR_SOLVE, "stablehlo.triangular_solve", NUMBER("left_side", LEFT_SIDE),
         NUMBER("lower", LOWER), NUMBER("unit_diagonal", UNIT_DIAGONAL),
         CHOICE("transpose_a", TRANSPOSE_A, "transpose", NULL)),
    BARE(WHILE, "stablehlo.while"),
};
/* clang-format on */

/* An integer result wraps alike whether its factors have or not. */
hlo_type type_of_factors(hlo_type left, hlo_type right, hlo_type result) {
  bool wraps =
      type_is(left, KINDS_BITS) && type_is(right, KINDS_BITS) && type_is(result, KINDS_INTEGER);
  return wraps && left != right ? result : type_for_product(left, right);
}

const char *field_word(const op_field *field, int64_t value) {
  size_t count = field->words ? MAX_FIELD_WORDS : COUNT_OF(field_row(field)->words);
  if ((uint64_t)value >= count) return NULL;
  return (field->words ? field->words : field_row(field)->words)[value];
}
