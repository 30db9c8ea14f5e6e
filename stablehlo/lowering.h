/* Lowers the tree of MLIR ops onto the builder, with one rule per op. Calls are inlined, so value
 * inference sees each size at the place where it is used. A rule simply raises: the reader adds the
 * op's place in the text. */
#ifndef STABLEHLO_LOWERING_H
#define STABLEHLO_LOWERING_H

#include "builder/builder.h"
#include "builder/inference/inference.h"
#include "hlo/annotations.h"
#include "stablehlo/mlir/mlir.h"

#include <string.h>

/* What an MLIR value has become. A region may name one that belongs to an outer builder. */
typedef struct lowered_value {
  hlo_op *op;
  const hlo_builder *builder;
} lowered_value;

typedef struct lowering {
  mlir_module *module;
  const char *name;
  const char *file;      /* The source of ops that have no location. */
  lowered_value *values; /* By number. Nothing recurses, so each has one meaning at a time. */
  map rules, functions, symbols; /* By name. The last are a module's other ops. */
  VECTOR(const char *) rule_names;
  VECTOR(const mlir_op *) public_functions;
  const mlir_region *open_regions[MAX_CALL_DEPTH]; /* Those being lowered, outermost first. */
  int depth;                                       /* How many there are. */
  size_t ops_left;
  bool is_jax_export;   /* Then it checks its own sizes, and its loops keep them. */
  bool has_initializer; /* An op that sets globals before any function runs. */
  int64_t replica_count, partition_count;
  hlo_builder *entry;
} lowering;

typedef struct lowering_rule lowering_rule;

/* The op that a rule is to lower. */
typedef struct site {
  lowering *lowering;
  hlo_builder *builder;
  const mlir_op *op;
  const lowering_rule *rule;
  hlo_op **in; /* The operands. */
  size_t count;
  int depth; /* How many regions are open around it. */
} site;

/* For a rule's operand count. With UNLOWERED the rule gets no `in`. */
#define AT_LEAST(count) (-2 - (count))
enum { UNLOWERED = -1 };

struct lowering_rule {
  const char
      *name; /* Without the dialect for stablehlo, chlo and mhlo; @TARGET for custom-calls. */
  int operand_count;
  hlo_op *(*lower)(const site *at); /* Gives a tuple, unless the op has exactly one result. */
  hlo_op *(*unary)(hlo_builder *builder, hlo_op *x);
  hlo_op *(*binary)(hlo_builder *builder, hlo_op *x, hlo_op *y);
  bool infers_type;    /* Its pretty form does not write its result's type. */
  bool is_elementwise; /* Its operands have one shape, but those in `may_be_scalar`. */
  uint32_t may_be_scalar;
};

/* Each ends with a row that has no name. */
extern const lowering_rule collective_lowerings[], constant_lowerings[], einsum_lowerings[],
    expectation_lowerings[], mhlo_lowerings[], tensor_lowerings[], control_lowerings[],
    custom_call_lowerings[], effect_lowerings[], elementwise_lowerings[], algebra_lowerings[],
    movement_lowerings[], indexing_lowerings[], random_lowerings[], reduction_lowerings[],
    size_lowerings[], special_lowerings[], window_lowerings[];

/* lowering.c */

void lowering_start(lowering *state, mlir_module *module, const char *file);

/* Calls and aliases let a short text stand for endless work, so all work that the text does not
 * spell out is counted, in ops. These raise HLO_LIMIT once there is too much. */
void spend_ops(lowering *state, size_t count);
void spend_on_bytes(lowering *state, size_t bytes);
void spend_on_types(lowering *state, mlir_values values);

/* Makes this the op that errors and new HLO ops name, and closes any region inside it. A rule calls
 * it where lowering goes on after an error was caught. */
void return_to_site(const site *at);

/* NULL if there is none. */
const lowering_rule *lowering_rule_named(const lowering *state, const char *name);

/* Checks the operand count, and runs the rule. */
hlo_op *apply_lowering_rule(site at, const lowering_rule *rule);

const mlir_region *function_body(const lowering *state, const char *name);

typedef struct op_list {
  hlo_op **at;
  size_t count;
} op_list;

/* An op's operands, in this builder. */
op_list lowered_operands(lowering *state, hlo_builder *builder, const mlir_op *op);

bool is_return(const mlir_op *op);
void lower_all_but_last(lowering *state, hlo_builder *builder, const mlir_region *block);

/* Adds a region's ops to the builder, and gives what it returns. */
op_list lower_region(lowering *state, hlo_builder *builder, const mlir_region *region,
                     const lowered_value *arguments, size_t count);

/* The same for arguments of that builder's. */
op_list lower_region_on(lowering *state, hlo_builder *builder, const mlir_region *region,
                        op_list arguments);

/* A computation with a parameter per argument, such as a reducer. */
const hlo_computation *lower_computation(const site *at, const mlir_region *region);

/* One value as itself, and any other number as a tuple; and back. */
hlo_op *packed_results(hlo_builder *builder, op_list values);
op_list tuple_elements(hlo_builder *builder, hlo_op *tuple);

/* site.c: each raises if the op lacks what is asked for. */

const mlir_region *site_region(const site *at, size_t index);
const hlo_shape *site_type(const site *at, size_t result);

/* A result's type, in which every dimension must have a size or a bound. */
const hlo_shape *site_bounded_type(const site *at, size_t result);

/* An operand, which must be an array. */
const hlo_shape *site_array(const site *at, size_t operand);

const mlir_attribute *site_attribute(const site *at, const char *name);
int64_t site_integer(const site *at, const char *name);
int64_t site_integer_or(const site *at, const char *name, int64_t fallback);
bool site_flag(const site *at, const char *name); /* False if it is absent. */
const char *site_text(const site *at, const char *name);
const char *site_text_or(const site *at, const char *name, const char *fallback);

/* The one function in `called_computations`. */
const hlo_computation *site_callee(const site *at);

/* Raises if the op's syntax gave an attribute that its rule did not ask for. */
void require_attributes_read(const site *at);

/* Empty if it is absent. */
int_list site_list(const site *at, const char *name);

/* Exactly `count` integers; site_list_or gives `fallback` for each if the attribute is absent. */
const int64_t *site_list_of(const site *at, const char *name, size_t count);
const int64_t *site_list_or(const site *at, const char *name, size_t count, int64_t fallback);

/* The value of an enumerator that the attribute table spells the same way. */
int64_t site_enumerator(const site *at, const char *name, attribute table_row);

/* rules/attributes.c: an HLO op with the attributes that the table of forms gives it, but for its
 * slice, padding or window. Those come a column at a time, named by a member's offset; NULL if the
 * op has no such column. */
hlo_op site_attributes(const site *at, opcode code);
const int64_t *site_column(const site *at, opcode code, size_t column, size_t count);

string_pairs site_frontend_attributes(const site *at);

/* For a form that requires one dimension. */
static inline int64_t site_dimension(const site *at, opcode code) {
  return site_attributes(at, code).dimensions.at[0];
}

/* sizes.c */

/* Whether an integer scalar is known, and then its value. */
bool known_integer(hlo_builder *builder, hlo_op *value, int64_t *known);
int64_t upper_bound_of(hlo_builder *builder, hlo_op *value);

/* The entries of an integer vector, which must have `count`. */
hlo_op **vector_entries(hlo_builder *builder, hlo_op *vector, size_t count);

/* A size for one dimension of a result, with what its type says: a constant, or a bound. */
hlo_op *size_within_type(hlo_builder *builder, hlo_op *size, const hlo_shape *type, int dimension);

/* The same for a vector of all the result's sizes, each of which then has some bound. */
hlo_op *sizes_within_type(hlo_builder *builder, hlo_op *vector, const hlo_shape *type);

/* A size that valid programs keep within one dimension of x, made provably so. */
hlo_op *size_within_operand(hlo_builder *builder, hlo_op *size, hlo_op *x, int dimension);

/* Gives x a size in one dimension. */
hlo_op *resized_in(hlo_builder *builder, hlo_op *x, hlo_op *size, int64_t dimension);

/* Raises if any dimension in it is `?` without a bound. */
void require_bounded_type(const hlo_shape *type);

/* Checks a value against its declared type, and makes static what that says is static. */
hlo_op *fitted_to_type(const lowering *state, hlo_builder *builder, hlo_op *value,
                       const hlo_shape *type);

/* The builder would broadcast operands that StableHLO wants to be of one shape. */
void require_equal_shapes(hlo_builder *builder, hlo_op *const *operands, size_t count,
                          uint32_t may_be_scalar);

/* rules/blocks.c: the rest of a region, from the branch that ends its first block. */
op_list lower_later_blocks(const site *at, const mlir_region *region);

/* rules/conventions.c */

/* Gives a new custom-call the API, layouts and aliases by which XLA would have to call it. */
void keep_calling_convention(const site *at, hlo_op *call, bool is_typed);

/* rules/constants.c */
hlo_op *constant_of(const site *at, const mlir_attribute *attribute);

/* rules/control.c: whether a computation inside the site's can get the value only as a parameter.
 */
bool must_be_passed(const site *at, const mlir_value *value);

/* rules/size_dialects.c: the sizes that arrays of these sizes broadcast to. */
hlo_op *broadcast_sizes(hlo_builder *builder, hlo_op *const *vectors, size_t count);

/* Fails a run in which a size is neither 1 nor the one that it is broadcast to. */
void assert_broadcastable(hlo_builder *builder, hlo_op *const *vectors, size_t count);

/* rules/reductions.c: converts `count` arrays to the types that a reducer takes, which may be
 * wider. */
hlo_op **promoted_for(hlo_builder *builder, const hlo_computation *reducer, hlo_op *const *arrays,
                      size_t count);

/* The first operands of a site, promoted: arrays, and then an initial value for each. */
reduction reduction_of(const site *at, const hlo_computation *reducer, size_t operand_count);

/* rules/algebra.c: a product's two operands, converted to one type that holds both. */
typedef struct factors {
  hlo_op *lhs, *rhs;
} factors;

factors factors_of(const site *at);

#endif
