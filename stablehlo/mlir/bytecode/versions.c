/* All that differs between VHLO, at any version, and today's StableHLO. */
#include "stablehlo/mlir/bytecode/reader.h"

#include <stdlib.h>

const char newest_vhlo_version[] = "1.25";

/* An op's attributes, in the alphabetical order in which bytecode stores them without names.
 *
 *   name=VALUE   is left out if it, or all that it holds, has this value; `name=` if it is empty
 *   name>OTHER   has another name in the tree
 *   -name        is always left out
 *
 * What an old version lacks is simply absent, as it may be in text. An op that has no row has no
 * attributes, and only version 1. */
typedef struct versioned_op {
  const char *name;
  int first, last; /* The versions that have these attributes. */
  const char *attributes;
} versioned_op;

#define CHANNEL "channel_id>handle=0 "
#define TRANSFER "channel_id>handle channel_type>type is_host_transfer=0"
#define CONVOLUTION(padding)                                                                       \
  "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "           \
  "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "       \
  "kernel_spatial_dimensions lhs_dilation=1 output_batch_dimension output_feature_dimension "      \
  "output_spatial_dimensions " padding " precision_config=DEFAULT rhs_dilation=1 "                 \
  "window_reversal=0 window_strides=1"
#define CUSTOM_CALL                                                                                \
  "api_version=1 backend_config= call_target_name called_computations= has_side_effect=0 "         \
  "operand_layouts= output_operand_aliases= result_layouts="
#define GATHER "collapsed_slice_dims= index_vector_dim indices_are_sorted=0 offset_dims= "
#define ACCURACY "-result_accuracy"

static const versioned_op versioned_ops[] = {
    {"all_gather", 1, 2, "all_gather_dim " CHANNEL "replica_groups use_global_device_ids=0"},
    {"all_reduce", 1, 2, CHANNEL "replica_groups use_global_device_ids=0"},
    {"all_to_all", 1, 2, CHANNEL "concat_dimension replica_groups split_count split_dimension"},
    {"batch_norm_grad", 1, 1, "epsilon feature_index"},
    {"batch_norm_inference", 1, 1, "epsilon feature_index"},
    {"batch_norm_training", 1, 1, "epsilon feature_index"},
    {"broadcast", 1, 1, "broadcast_sizes"},
    {"broadcast_in_dim", 1, 1, "broadcast_dimensions"},
    {"call", 1, 1, "callee"},
    {"cbrt", 2, 2, ACCURACY},
    {"cholesky", 1, 1, "lower=0"},
    {"collective_broadcast", 1, 1, CHANNEL "replica_groups"},
    {"collective_broadcast", 2, 2, CHANNEL "has_dynamic_root=0 replica_groups"},
    {"collective_permute", 1, 1, CHANNEL "source_target_pairs"},
    {"collective_reduce", 1, 1,
     CHANNEL "has_dynamic_root=0 replica_groups use_global_device_ids=0"},
    {"compare", 1, 1, "compare_type=NOTYPE comparison_direction"},
    {"composite", 1, 2, "composite_attributes= decomposition name version=0"},
    {"concatenate", 1, 1, "dimension"},
    {"constant", 1, 1, "value"},
    {"convolution", 1, 1, CONVOLUTION("padding=0")},
    {"cosine", 2, 2, ACCURACY},
    {"cross-replica-sum", 1, 1, "replica_groups"},
    {"custom_call", 1, 1, CUSTOM_CALL},
    {"custom_call", 2, 2, CUSTOM_CALL " result_tilings="},
    {"dot", 1, 1, "precision_config=DEFAULT"},
    {"dot_general", 1, 1,
     "lhs_batching_dimensions= lhs_contracting_dimensions= precision_config=DEFAULT "
     "rhs_batching_dimensions= rhs_contracting_dimensions="},
    {"dot_general", 2, 2,
     "-accumulation_type -allow_imprecise_accumulation lhs_batching_dimensions= "
     "-lhs_component_count lhs_contracting_dimensions= -lhs_precision_type "
     "-num_primitive_operations precision_config=DEFAULT rhs_batching_dimensions= "
     "-rhs_component_count rhs_contracting_dimensions= -rhs_precision_type"},
    {"dynamic_broadcast_in_dim", 1, 1,
     "broadcast_dimensions known_expanding_dimensions= known_nonexpanding_dimensions="},
    {"dynamic_conv", 1, 1, CONVOLUTION("-padding")},
    {"dynamic_conv", 2, 2, CONVOLUTION("")},
    {"dynamic_gather", 1, 1, GATHER "start_index_map="},
    {"dynamic_gather", 2, 2,
     GATHER "operand_batching_dims= start_index_map= start_indices_batching_dims="},
    {"dynamic_iota", 1, 1, "iota_dimension"},
    {"dynamic_slice", 1, 1, "slice_sizes"},
    {"einsum", 1, 1, "einsum_config"},
    {"exp2", 1, 1, ACCURACY},
    {"exponential", 2, 2, ACCURACY},
    {"exponential_minus_one", 2, 2, ACCURACY},
    {"fft", 1, 1, "fft_length fft_type"},
    {"func", 1, 1, "arg_attrs= -function_type res_attrs= sym_name sym_visibility="},
    {"gather", 1, 1, GATHER "slice_sizes start_index_map="},
    {"gather", 2, 2,
     GATHER "operand_batching_dims= slice_sizes start_index_map= start_indices_batching_dims="},
    {"get_dimension_size", 1, 1, "dimension"},
    {"get_tuple_element", 1, 1, "index"},
    {"infeed", 1, 1, "infeed_config= layout="},
    {"iota", 1, 1, "iota_dimension"},
    {"log", 2, 2, ACCURACY},
    {"log2", 1, 1, ACCURACY},
    {"log_plus_one", 2, 2, ACCURACY},
    {"logistic", 2, 2, ACCURACY},
    {"map", 1, 1, "dimensions"},
    {"outfeed", 1, 1, "outfeed_config="},
    {"pad", 1, 1, "edge_padding_high edge_padding_low interior_padding"},
    {"recv", 1, 1, TRANSFER},
    {"recv", 2, 2, TRANSFER " source_target_pairs="},
    {"reduce", 1, 1, "dimensions"},
    {"reduce_precision", 1, 1, "exponent_bits mantissa_bits"},
    {"reduce_scatter", 1, 1, CHANNEL "replica_groups scatter_dimension use_global_device_ids=0"},
    {"reduce_window", 1, 1,
     "base_dilations=1 padding=0 window_dilations=1 window_dimensions window_strides=1"},
    {"reverse", 1, 1, "dimensions"},
    {"rng", 1, 1, "rng_distribution"},
    {"rng_bit_generator", 1, 1, "rng_algorithm"},
    {"rsqrt", 2, 2, ACCURACY},
    {"scatter", 1, 1,
     "index_vector_dim indices_are_sorted=0 inserted_window_dims= scatter_dims_to_operand_dims= "
     "unique_indices=0 update_window_dims="},
    {"scatter", 2, 2,
     "index_vector_dim indices_are_sorted=0 input_batching_dims= inserted_window_dims= "
     "scatter_dims_to_operand_dims= scatter_indices_batching_dims= unique_indices=0 "
     "update_window_dims="},
    {"select_and_scatter", 1, 1, "padding=0 window_dimensions window_strides=1"},
    {"send", 1, 1, TRANSFER},
    {"send", 2, 2, TRANSFER " source_target_pairs="},
    {"set_dimension_size", 1, 1, "dimension"},
    {"sine", 2, 2, ACCURACY},
    {"slice", 1, 1, "limit_indices start_indices strides"},
    {"sort", 1, 1, "dimension=-1 is_stable=0"},
    {"sqrt", 2, 2, ACCURACY},
    {"tan", 2, 2, ACCURACY},
    {"tanh", 2, 2, ACCURACY},
    {"torch_index_select", 1, 1, "batch_dims dim"},
    {"transpose", 1, 1, "permutation"},
    {"triangular_solve", 1, 1, "left_side lower transpose_a unit_diagonal"},
    {"unary_einsum", 1, 1, "einsum_config"},
};

/* Ends `word` at the mark, and gives what followed; or NULL. */
static char *split_at(char *word, char mark) {
  char *found = strchr(word, mark);
  if (found) *found++ = 0;
  return found;
}

static void read_row(op_form *form, const char *attributes) {
  char *rest = arena_string(scratch(), attributes, strlen(attributes));
  for (char *word; (word = strtok_r(rest, " ", &rest));) {
    const char *usual = split_at(word, '='), *name = split_at(word, '>');
    PUSH(scratch(), form->properties,
         *word == '-' ? (op_property){word + 1, NULL, NULL}
                      : (op_property){word, name ? name : word, usual});
  }
}

const op_form *vhlo_form(const char *versioned_name) {
  size_t size = strlen(versioned_name), suffix = strlen("_v1");
  if (size <= suffix || memcmp(versioned_name + size - suffix, "_v", 2) != 0) return NULL;
  int version = versioned_name[size - 1] - '0';
  const char *name = arena_string(scratch(), versioned_name, size - suffix);
  op_form *form = NEW(scratch(), op_form);
  bool is_func = !strcmp(name, "func") || !strcmp(name, "call");
  form->name = arena_printf(scratch(), "%s.%s", is_func ? "func" : "stablehlo", name);
  for (const versioned_op *row = versioned_ops; row < versioned_ops + COUNT_OF(versioned_ops);
       row++)
    if (!strcmp(row->name, name) && row->first <= version && version <= row->last) {
      read_row(form, row->attributes);
      return form;
    }
  return version == 1 ? form : NULL;
}

static bool are_integers(hlo_type type, const void *data, int64_t count, const char *digits) {
  if (!*digits || !type_is(type, KINDS_BITS) || count > 2 * MAX_RANK) return false;
  while (count--)
    if (scalar_load(type, data, count).s != strtol(digits, NULL, 10)) return false;
  return true;
}

static bool is_usual(const mlir_attribute *value, const char *usual) {
  if (value->kind == MLIR_NUMBER) return are_integers(value->type, &value->bits, 1, usual);
  if (value->kind == MLIR_TEXT) return spells(value->text, usual);
  if (value->kind == MLIR_ELEMENTS) {
    const hlo_literal *literal = value->elements->literal;
    return !shape_element_count(value->elements->type) ||
           (literal && are_integers(literal->shape.type, literal->data,
                                    shape_element_count(&literal->shape), usual));
  }
  for (size_t i = 0; i < value->items.count; i++)
    if (!*usual || !spells(value->items.at[i].text, usual)) return false;
  return value->kind != MLIR_OPAQUE && value->kind != MLIR_UNIT;
}

void add_property(mlir_op *op, const op_property *property, mlir_attribute value) {
  if (!property->name || (property->usual && is_usual(&value, property->usual))) return;
  value.name = property->name;
  value.at = op->at;
  PUSH(scratch(), op->attributes, value);
}
