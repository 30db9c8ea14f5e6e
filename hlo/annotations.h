/* What XLA's formats say about a module beyond its meaning. We keep it only to write it back. It is
 * plain data in the module's arena, with XLA's numbers for enums. Zero and NULL mean "not given",
 * and any string may be NULL. */
#ifndef HLO_ANNOTATIONS_H
#define HLO_ANNOTATIONS_H

#include "hlo/ir.h"

#define LIST_OF(type)                                                                              \
  struct {                                                                                         \
    type const *at;                                                                                \
    size_t count;                                                                                  \
  }

typedef struct layout_split {
  int64_t dimension;
  int_list indices;
} layout_split;

typedef struct layout_details {
  int_lists tiles;        /* INT64_MIN is the combined dimension, `*` in text. */
  int64_t tail_alignment; /* 0 and 1 both mean none. */
  int64_t index_type, pointer_type, element_bits, memory_space, metadata_prefix_bytes;
  LIST_OF(layout_split) splits;
  const hlo_shape *physical_shape; /* An array whose layout has no physical shape itself. */
} layout_details;

typedef struct op_metadata {
  const char *op_type, *op_name, *source_file, *deduplicated_name, *scheduling_name;
  int64_t source_line, source_end_line, source_column, source_end_column; /* Each fits an int32. */
  int64_t stack_frame_id;                                                 /* So does this. */
  int_list profile_type;
  byte_string metadata_payload;
} op_metadata;

typedef struct string_pair {
  const char *key, *value;
} string_pair;

/* Frontend attributes. */
typedef LIST_OF(string_pair) string_pairs;

typedef struct mesh_axis {
  const char *name;
  int64_t size;
} mesh_axis;

/* With no axes and one device, a mesh stands for that device. */
typedef struct device_mesh {
  LIST_OF(mesh_axis) axes;
  int_list device_ids; /* Empty for 0, 1, 2 and so on, and where the iota lists give them. */
  int_list iota_dims, iota_permutation;
} device_mesh;

typedef struct axis_reference {
  int64_t axis;
  int64_t pre_size, size; /* Of a sub-axis; 0 for the whole axis. */
} axis_reference;

typedef LIST_OF(axis_reference) axis_references;

typedef struct dimension_sharding {
  axis_references axes;
  bool is_closed;
} dimension_sharding;

typedef struct named_sharding {
  device_mesh mesh;
  LIST_OF(dimension_sharding) dimensions;
  axis_references replicated_axes, unreduced_axes, manual_axes;
  int64_t reduction; /* That the unreduced axes await: a sum, maximum or minimum. */
} named_sharding;

enum {
  SHARDING_REPLICATED,
  SHARDING_MAXIMAL,
  SHARDING_TUPLE,
  SHARDING_TILED,
  SHARDING_MANUAL,
  SHARDING_UNKNOWN,
  SHARDING_UNREDUCED
};
enum { SHARD_AS, SHARD_LIKE };

typedef struct sharding {
  int64_t type;
  int_list tile_dims;
  int_list devices; /* Empty where the iota lists give them. A maximal sharding has one. */
  int_list iota_dims, iota_permutation;
  bool replicate_on_last_tile_dim;
  int_list last_tile_dims; /* Sharding types. */
  bool is_shard_group;
  int64_t shard_group_id, shard_group_type;
  LIST_OF(op_metadata) metadata;     /* A named sharding's too. */
  LIST_OF(struct sharding) elements; /* One per leaf of a tuple; never tuples themselves. */
  const named_sharding *named;
} sharding;

/* Replica groups in a compact form: by mesh axes if the mesh has any, else as an iota. */
typedef struct compact_groups {
  int64_t group_count, group_size;
  int_list iota_dims, iota_permutation;
  device_mesh mesh;
  axis_references axes;
} compact_groups;

typedef struct result_accuracy {
  bool has_tolerance; /* Otherwise it has a mode. */
  int64_t mode, ulps;
  double atol, rtol;
} result_accuracy;

enum { ALIAS_MAY = 1, ALIAS_MUST };

/* Part of a result that shares memory with part of an operand or parameter, the `source`. A buffer
 * donor has only a source and its index. */
typedef struct buffer_alias {
  int_list output_index;
  int64_t source;
  int_list source_index;
  int64_t kind; /* In modules only. */
} buffer_alias;

typedef LIST_OF(buffer_alias) buffer_aliases;

typedef struct statistic {
  const char *name;
  double value;
} statistic;

/* A leaf of an op's result, and the array that it was before XLA's passes. */
typedef struct original_array {
  int_list position;       /* The leaf's shape index. */
  const char *instruction; /* NULL where it is not known. */
  int_list shape_index;
} original_array;

typedef struct original_value {
  bool is_synthetic_call;
  LIST_OF(original_array) leaves;
  const char *call_hierarchy;
} original_value;

/* A proto without the flag is unstable to today's XLA, but was stable to older ones, which cannot
 * parse the flag in text. So it stays unsaid in both formats. */
enum { TOPK_STABLE, TOPK_UNSTABLE, TOPK_UNSAID };

enum { API_VERSION_ORIGINAL = 1, API_VERSION_TYPED_FFI = 4 };
enum { TRI_STATE_TRUE = 1, TRI_STATE_FALSE };

typedef struct op_annotations {
  bool stands_alone; /* It is only a custom-call's convention, which holds in any module. */

  /* On any op. */
  op_metadata metadata;
  const sharding *sharding;
  string_pairs frontend_attributes;
  byte_string backend_config; /* But a custom-call's is an attribute. */
  LIST_OF(hlo_op *) control_predecessors;
  LIST_OF(statistic) statistics;
  int64_t statistic_to_visualize;
  const original_value *original_value;

  const char *fusion_kind; /* As in "kLoop", which is the default. */
  int_list operand_precision;
  int64_t precision_algorithm;
  const result_accuracy *result_accuracy;
  int_list parameter_replication; /* 0 or 1 for each leaf. */

  int64_t api_version; /* Text that gives none means API_VERSION_ORIGINAL, and so does 0. */
  int64_t custom_call_schedule;
  buffer_aliases output_aliasing;
  bool constrain_layout; /* Collectives; and custom-calls that have `operand_layouts`. */
  LIST_OF(const hlo_shape *) operand_layouts;

  const compact_groups *compact_groups;       /* The op also has them written out. */
  int_lists permute_slice_sizes;              /* A collective-permute in place. */
  byte_string feed_config;                    /* infeed_config or outfeed_config */
  const hlo_shape *outfeed_shape;             /* The default is its operand's. */
  const sharding *domain_entry, *domain_exit; /* The operand's side, and the users'. */
  const char *async_thread;                   /* The default is "main". */
  bool is_composite;
  bool has_prefetch_index; /* copy-start */
  int64_t prefetch_index;
  int64_t is_associative; /* scan: a TRI_STATE. */
  int64_t convolution_kind;
  int64_t topk_stability; /* Ours is stable, whatever this says. */

  byte_string unknown_fields; /* Of its proto, as wire_unknown_fields gives them. */
} op_annotations;

typedef struct computation_annotations {
  const char *execution_thread; /* The default is "main". */
  byte_string backend_config, unknown_fields;
} computation_annotations;

/* Ids count from 1, and 0 is none. They need not be in range. */
typedef struct file_location {
  int64_t file_name_id, function_name_id, line, end_line, column, end_column;
} file_location;

typedef struct stack_frame {
  int64_t file_location_id, parent_frame_id;
} stack_frame;

typedef struct stack_frame_tables {
  LIST_OF(const char *) file_names, function_names;
  LIST_OF(file_location) locations;
  LIST_OF(stack_frame) frames;
} stack_frame_tables;

typedef struct module_annotations {
  bool is_scheduled; /* Each computation's schedule is the order of its ops. */
  buffer_aliases aliases, donors;
  /* entry_computation_layout, or host_program_shape; given if `entry_result` is. */
  LIST_OF(const hlo_shape *) entry_parameters;
  const hlo_shape *entry_result;
  string_pairs frontend_attributes;
  stack_frame_tables stack_frames;
  byte_string backend_config;

  /* The header's other attributes, which XLA's module proto has no place for, as they were written:
   * replica_count, num_partitions, allow_spmd_sharding_propagation_to_output and so on. */
  string_pairs text_only;

  /* Fields of the module proto that text has no place for, as they were serialized. */
  byte_string proto_only;
} module_annotations;

/* Whether a key of `text_only` says how many devices run the module. */
bool is_device_count(const char *key);

/* An op's or a module's annotations, or blank ones. */
const op_annotations *annotations_of(const hlo_op *op);
const module_annotations *annotations_of_module(const hlo_module *module);

/* What a writer says of an op: the annotations that were read, or else its convention, and its
 * source, checks and rules in their form. In scratch(). */
op_annotations annotations_to_write(const hlo_op *op);

/* Sets the checks that a read op's frontend attributes ask for. */
void read_checks(hlo_op *op);

/* The frontend attribute of a call that names each of its stored rules. */
extern const char *const rule_keys[RULE_KINDS];

/* The rules that a call's frontend attributes name, in scratch(); NULL if they name none. `find`
 * gives a computation by its name, or NULL. */
const derivative_rules *
rules_named_by(string_pairs pairs, const hlo_computation *(*find)(void *context, const char *name),
               void *context);

/* Gives each call of a read module those rules. */
void read_derivative_rules(hlo_module *module);

/* Whether a finished module's entry has the parameters and result that its header gives, if any. */
bool entry_layout_fits(const hlo_module *module);

/* Where metadata says that an op came from, or NULL if it does not say. */
const op_source *source_from_metadata(arena *memory, const op_metadata *metadata,
                                      const stack_frame_tables *tables);

/* The most devices that compact groups may name. */
enum { MAX_GROUPED_DEVICES = 1 << 20 };

/* The groups written out. Equal groups share one copy through `known`, a map that starts empty and
 * lasts as long as the reader. Raises if they are malformed, or if `known` grows past the limit. */
struct map;
int_lists compact_groups_expand(arena *memory, struct map *known, const compact_groups *groups);

#endif
