/* The IR. Readers, the builder, value inference and both engines all work on these structs. What
 * an op points to is immutable and outlives it, so a struct copy of an op is a whole copy. */
#ifndef HLO_IR_H
#define HLO_IR_H

#include "dynhlo/module.h"
#include "hlo/base/trap.h"
#include "hlo/literal.h"
#include "hlo/op_table.h"

typedef struct window_dimension {
  int64_t size, stride, padding_low, padding_high, window_dilation, base_dilation;
  int64_t reversal; /* 0 or 1. */
} window_dimension;

typedef struct window {
  const window_dimension *at;
  size_t count;
} window;

typedef struct slice_dimension {
  int64_t start, limit, stride;
} slice_dimension;

typedef struct slice_list {
  const slice_dimension *at;
  size_t count;
} slice_list;

typedef struct pad_dimension {
  int64_t low, high, interior;
} pad_dimension;

typedef struct pad_list {
  const pad_dimension *at;
  size_t count;
} pad_list;

typedef struct int_lists {
  const int_list *at;
  size_t count;
} int_lists;

typedef struct convolution_labels {
  int64_t input_batch, input_feature, kernel_input_feature, kernel_output_feature;
  int64_t output_batch, output_feature;
  int_list input_spatial, kernel_spatial, output_spatial;
} convolution_labels;

/* Values of the enumerated attributes, with XLA's numbers where its protos have them. */
enum { COMPARE_EQ, COMPARE_NE, COMPARE_GE, COMPARE_GT, COMPARE_LE, COMPARE_LT };
enum { ORDER_DEFAULT, ORDER_FLOAT, ORDER_TOTAL, ORDER_SIGNED, ORDER_UNSIGNED, ORDER_WEAK };
enum { FFT_FORWARD, FFT_INVERSE, FFT_REAL, FFT_INVERSE_REAL };
enum { TRANSPOSE_NONE = 1, TRANSPOSE_PLAIN, TRANSPOSE_ADJOINT };
enum { DISTRIBUTION_UNIFORM = 1, DISTRIBUTION_NORMAL };
enum { GENERATOR_DEFAULT, GENERATOR_THREE_FRY, GENERATOR_PHILOX };
enum { PADDING_NONE, PADDING_VALID, PADDING_SAME };

/* What becomes of sizes that the static op would refuse. Each level checks all that the one before
 * it does. */
typedef enum size_checks {
  SIZES_CUT,     /* Nothing: they are cut to fit, as in XLA. */
  SIZES_STRICT,  /* The compile option: dynamic sizes that tie must be equal. */
  SIZES_CHECKED, /* Built programs: no element is dropped or made up, but by clamped windows. */
  SIZES_EXACT    /* StableHLO: windows must fit too, and a size of 1 does not repeat. */
} size_checks;

/* Where an op came from, with any stack frame already looked up. Strings may be NULL. */
typedef struct op_source {
  const char *name, *file;
  int32_t line, column;
} op_source;

/* Gather and scatter are mirror images, and share these. The comments give XLA's two names. */
typedef struct indexing_attributes {
  int_list window_dims;      /* offset_dims, update_window_dims */
  int_list collapsed_dims;   /* collapsed_slice_dims, inserted_window_dims */
  int_list index_map;        /* start_index_map, scatter_dims_to_operand_dims */
  int_list operand_batching; /* operand_batching_dims, input_batching_dims */
  int_list index_batching;   /* start_indices_batching_dims, scatter_indices_batching_dims */
  int_list slice_sizes;      /* Gather only. */
  int64_t index_vector_dim;
  bool indices_are_sorted, unique_indices;
} indexing_attributes;

typedef struct dot_attributes {
  int_list lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;
  int_list lhs_ragged, rhs_group; /* ragged-dot only. */
} dot_attributes;

enum { RULE_JVP, RULE_VJP, RULE_KINDS };

/* What transforms take for a call's derivative, in place of its callee's. Nothing else reads it. A
 * call has one of the three, or none if a reader did not find what it names. */
typedef struct derivative_rules {
  const hlo_computation *stored[RULE_KINDS]; /* Those of hlo_custom_derivative; one may be NULL. */
  const char *function;                      /* The special function that the callee computes. */
  const struct rule_source *source;          /* Makes rules when asked. It is not written. */
} derivative_rules;

struct hlo_op {
  opcode opcode;
  const char *name; /* May be NULL in a builder. */
  const hlo_shape *shape;
  hlo_op *const *operands;
  size_t operand_count;
  /* while: condition, body. conditional: its branches, true first. select-and-scatter: select,
   * scatter. */
  const hlo_computation *const *callees;
  size_t callee_count;

  const hlo_computation *parent;
  size_t index;    /* parent->ops[index] is this op. */
  size_t last_use; /* The index of its last user; its own if it has none; op_count for the root. */

  /* Both may be NULL. Annotations (annotations.h) are kept for XLA and change no result; they make
   * sense only in the module that they were read into. */
  const op_source *source;
  const struct op_annotations *annotations;

  /* Checks that the module asks for. They are stored as frontend attributes, which XLA ignores. */
  size_checks size_checks; /* On element-wise ops and LAPACK's calls. */
  /* On a clamp, which then fails the run rather than change a value. In this message {0}, {1} and
   * {2} stand for the value and its lower and upper limits. */
  const char *range_check;

  /* The attributes that give the op its meaning; its row in the op table says which it has. */
  int_list dimensions; /* Also iota's one dimension, and reshape's inferred one, if it has one. */
  union {
    int64_t parameter_number;
    int64_t tuple_index;
    int64_t delta;                 /* rng-get-and-update-state */
    int64_t distribution;          /* rng */
    int64_t generator;             /* rng-bit-generator */
    const hlo_literal *literal;    /* constant; NULL where the text had `{...}` */
    const derivative_rules *rules; /* call; may be NULL, and is stored as frontend attributes */
    slice_list slice;
    pad_list padding;
    int_list slice_sizes; /* dynamic-slice */
    bool is_stable;       /* sort */
    bool pred_is_byte;    /* bitcast-convert, where its declared shapes say so */
    dot_attributes dot;
    indexing_attributes indexing;
    struct {
      int64_t direction, order;
    } compare;
    struct {
      int64_t exponent_bits, mantissa_bits;
    } precision;
    struct {
      int64_t k;
      bool largest;
    } topk;
    struct {
      int64_t type;
      int_list length;
    } fft;
    struct {
      bool left_side, lower, unit_diagonal; /* cholesky has only `lower`. */
      int64_t transpose;
    } triangular;
    struct {
      double epsilon;
      int64_t feature_index;
    } batch_norm;
    struct {
      int64_t carry_count;
      bool is_reverse;
    } scan;
    struct {
      int_lists groups;   /* replica_groups, written out; or source_target_pairs. */
      int64_t channel_id; /* 0 for none. */
      bool use_global_device_ids, is_host_transfer;
      bool has_dynamic_root; /* The last operand then gives each other one's root. */
    } collective;
    struct { /* convolution, reduce-window, select-and-scatter and custom-call */
      window window;
      const convolution_labels *labels;
      int64_t feature_group_count, batch_group_count;
      struct {
        const char *target;
        byte_string config; /* backend_config; on other ops that is an annotation. */
        const hlo_literal *literal;
        int64_t padding_type;
        bool has_side_effect;
        target_id builtin; /* What `target` names. */
      } custom;
    };
  };
};

struct hlo_computation {
  const char *name;
  hlo_op **ops; /* Each after its operands. */
  size_t op_count;
  hlo_op *root;
  const struct computation_annotations *annotations;

  /* Set by computation_finish. */
  hlo_op **parameters; /* By number. */
  size_t parameter_count;
  int depth; /* 1, and as many levels of calls as lie below. */
  bool has_side_effect, has_foreign_call, has_check;

  size_t index; /* In a module, module->computations[index] is this computation. */
};

struct hlo_module {
  atomic_size_t references;
  arena memory; /* Owns, or holds references to, all that the module points to. */
  const char *name;
  hlo_computation **computations; /* Each after those that it calls or has as rules. */
  size_t computation_count;
  const hlo_computation *entry;
  const struct module_annotations *annotations;
  const struct rule_source *rule_source; /* Of the entry's derivatives; may be NULL. */
  const hlo_module *as_read;        /* What HLO's writers write, if module_finish added converts. */
  const hlo_op *volatile faulty_op; /* If module_finish raises: the op that failed to verify. */
};

/* An op whose attributes have their defaults, such as group counts of 1. */
hlo_op op_blank(opcode code);

static inline const op_info *op_row(const hlo_op *op) { return &op_table[op->opcode]; }
static inline const hlo_shape *operand_shape(const hlo_op *op, size_t index) {
  return op->operands[index]->shape;
}

static inline const derivative_rules *rules_of(const hlo_op *op) {
  return op->opcode == OP_CALL ? op->rules : NULL;
}
static inline const hlo_computation *stored_rule(const hlo_op *op, int kind) {
  return rules_of(op) ? op->rules->stored[kind] : NULL;
}

/* The callees, and then RULE_KINDS stored rules, which may be NULL. */
static inline const hlo_computation *callee_or_rule(const hlo_op *op, size_t index) {
  return index < op->callee_count ? op->callees[index]
                                  : stored_rule(op, (int)(index - op->callee_count));
}

/* The width of a bitcast-convert's operand or result type. */
static inline int bitcast_width(const hlo_op *op, hlo_type type) {
  return type == HLO_PRED && !op->pred_is_byte ? 1 : type_table[type].bits;
}

/* Whether a comparison orders floats otherwise than C's operators do. */
static inline bool compare_orders_nans(const hlo_op *op) {
  return op->compare.order == ORDER_TOTAL || op->compare.order == ORDER_WEAK;
}

/* XLA's words for an order, by ORDER_; the attribute table has those for its older `type`. */
extern const char *const order_words[ORDER_WEAK + 1];

/* Makes a comparison's order ORDER_DEFAULT if its operands' type has that order anyway. */
void drop_usual_order(hlo_op *op);

/* Whether the op must run, in its place in the order, even if nothing uses its value. */
bool op_has_side_effect(const hlo_op *op);

/* Whether the op, or one in its callees, is a custom-call whose target is not built in. */
bool op_has_foreign_call(const hlo_op *op);

/* Whether it, or what it calls, has `size_checks`, a `range_check` or a target that checks. */
bool op_has_check(const hlo_op *op);

static inline bool op_stays_if_unused(const hlo_op *op) {
  return op_has_side_effect(op) || op_has_check(op);
}

/* The built-in target that the op names. An engine asks custom_call_builtin instead, since a
 * registered function of that name comes first. */
static inline target_id op_target(const hlo_op *op) {
  return op->opcode == OP_CUSTOM_CALL ? op->custom.builtin : TARGET_NONE;
}

static inline bool target_is(target_id id, int flags) { return target_table[id].flags & flags; }

/* Adds the elements of the tuples that an op takes and gives to a module's `total`, and raises past
 * MAX_MODULE_TUPLE_LEAVES. A few bytes can name a huge tuple, which every pass then walks. */
void op_count_tuple_leaves(const hlo_op *op, size_t *total);

/* Whether two ops have one opcode and equal attributes; operands, callees and shapes aside. */
bool op_attributes_equal(const hlo_op *a, const hlo_op *b);

/* If the computation is just `root = OPCODE(parameter 0, parameter 1)`, or has them swapped where
 * the order is immaterial, returns that root; else NULL. */
const hlo_op *computation_as_binary_op(const hlo_computation *computation);

/* As in "sum = add(f32[2], f32[3]) at model.py:12", in scratch(). */
const char *op_description(const hlo_op *op);

/* Raises an error that starts with op_description. */
_Noreturn void fail_at(const hlo_op *op, hlo_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A message with {0}, {1}... replaced by words, or by numbers; in scratch(). */
const char *message_of_words(const char *message, const char *const *words, size_t count);
const char *message_of_numbers(const char *message, int_list numbers);

/* Raises unless the value meets the op's `range_check`. */
void range_check_apply(const hlo_op *op, int64_t low, int64_t value, int64_t high);

/* Given a computation's name, ops (in order) and root, and finished callees, sets the rest of it
 * and each op's parent, index and last_use. Raises on an op that comes before its operand, on
 * missing or repeated parameter numbers, and past MAX_CALL_DEPTH. */
void computation_finish(arena *memory, hlo_computation *computation);

/* An empty module, held by scratch(). */
hlo_module *module_new(void);

/* Adds a reference that `memory` holds. */
void module_hold(arena *memory, const hlo_module *module);

/* For readers. Given a module's entry and its computations, each with its name, ops and root, in
 * any order: puts ops and computations in order (keeping the given one where it is valid), finishes
 * each computation, verifies the whole and looks up custom-calls' targets. Raises on cycles. */
void module_finish(hlo_module *module);

/* A module, held by scratch(), of struct copies of what `entry` needs, with unique names and only
 * the annotations that stand alone. The caller makes its arena hold whatever owns the originals. */
hlo_module *module_extract(const char *name, const hlo_computation *entry);

#endif
