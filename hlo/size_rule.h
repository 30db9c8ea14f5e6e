/* An op's size rule, as data: its sizes as terms over those of its operands, and what it requires
 * of them. The engines, value inference, the builder and the transforms each fold over this.
 * docs/dynamic-shapes.md numbers the rules. */
#ifndef HLO_SIZE_RULE_H
#define HLO_SIZE_RULE_H

#include "hlo/ir.h"

/* The comments call a term's inputs a, b, c and d. */
typedef enum size_kind {
  SIZE_CONSTANT,  /* `least`. Every term whose `least` is its `most` is of this kind. */
  SIZE_DIMENSION, /* The size of a dimension of an operand. */
  SIZE_OPERAND,   /* The value of a size operand, or 0 if that is negative. */
  SIZE_ADD,
  SIZE_SUBTRACT,
  SIZE_MULTIPLY,
  SIZE_DIVIDE, /* Rounded down; a is not negative, and b is a positive constant. */
  SIZE_MINIMUM,
  SIZE_MAXIMUM,
  SIZE_REPEAT, /* The lesser, except that a 1 gives way to the other. */
  SIZE_WITHIN, /* The lesser, where b is a constant and the run fails if a is above it. */
  SIZE_CHOICE  /* a < b ? c : d */
} size_kind;

typedef struct size_term {
  size_kind kind;
  size_t index; /* In its rule's `terms`. */
  const struct size_term *in[4];
  size_t operand;
  int dimension;
  int64_t least, most;
} size_term;

/* A term of any kind from SIZE_ADD on, given the values of its inputs. */
int64_t size_compute(size_kind kind, const int64_t *in);

typedef enum size_relation { SIZES_EQUAL, SIZES_EQUAL_OR_ONE, SIZE_AT_MOST } size_relation;

static inline bool size_relation_holds(size_relation relation, int64_t a, int64_t b) {
  if (relation == SIZE_AT_MOST) return a <= b;
  return a == b || (relation == SIZES_EQUAL_OR_ONE && (a == 1 || b == 1));
}

typedef struct size_requirement {
  size_relation relation;
  const size_term *a, *b;
  bool is_bound;       /* The op itself enforces it, whatever is checked. */
  const char *message; /* {0} and {1} stand for a and b, and {2} on for `numbers`. */
  int64_t numbers[4];
} size_requirement;

/* Raises HLO_RUN_FAILED, for values of a and b that do not meet the requirement. */
_Noreturn void size_requirement_fail(const hlo_op *op, const size_requirement *unmet, int64_t a,
                                     int64_t b);

/* The size at which an op reads a dimension of an operand. */
typedef struct size_read {
  const size_term *term;
  int64_t bound;
} size_read;

/* An engine fits each operand to the sizes in `reads`, and runs the static op. A smaller size cuts
 * the operand. A larger one repeats a dimension of size 1 for ELEMENTWISE ops, and for others
 * extends the operand with zeros. The static op takes these from the shapes, not from attributes:
 *  - slice: how many elements; dynamic-slice and gather: the slice sizes (collapsed ones are 1);
 *  - convolution: the window's size, which is the kernel's; select-and-scatter: how many windows;
 *  - set-dimension-size: all, since its fitted operand is its result;
 *  - dynamic-reshape: the first elements in row-major order, then zeros; reshape: reshape_groups.
 * No term counts on a requirement being met, so fitting is safe before they are looked at. */
typedef struct size_rule {
  VECTOR(const size_term *) terms; /* Each after its inputs. */
  VECTOR(size_requirement) requirements;
  const size_read **reads; /* By operand, then by dimension. */
  /* Of each array for a variadic op or topk, of the first for batch-norm, and of the bits for
   * rng-bit-generator. */
  const size_term *result[MAX_RANK];
} size_rule;

/* What a client knows of an operand's size, which makes the terms simpler. */
typedef struct known_size {
  int64_t least, most;
  const void *identity; /* Sizes that share one are equal. May be NULL. */
  /* A dimension that is not declared `<=` and is at its bound adapts to a shorter one that it ties
   * with, and meets any check. With this set it is checked like any other. */
  bool is_data;
} known_size;

enum { OPERAND_VALUE = -1 };

typedef struct size_question {
  /* Asked of each dimension of each operand, and of the OPERAND_VALUE of each size operand. */
  known_size (*know)(const void *context, size_t operand, int dimension);
  const void *context;
  size_checks checks; /* The op's own count too. */
  /* The op is yet to be verified, and dynamic dimensions that it ties may differ in their bounds.
   * `reads` then has the bounds that its operands need. */
  bool is_draft;
} size_question;

/* Whether the op maps arrays to an array, or to a tuple of arrays. The others (tuples, control
 * flow, copies, custom-calls, feeds, collectives) pass sizes along with their values. */
static inline bool op_has_size_rule(const hlo_op *op) {
  return op_row(op)->flags & (ELEMENTWISE | SIZED);
}

/* Whether its later operands are sizes. Any other op has full results if it has full operands. */
static inline bool op_takes_sizes(const hlo_op *op) {
  return op->opcode == OP_SET_DIMENSION_SIZE || op->opcode == OP_DYNAMIC_RESHAPE;
}

/* The shape whose sizes the rule gives. */
static inline const hlo_shape *sized_result(const hlo_op *op) {
  if (!shape_is_tuple(op->shape)) return op->shape;
  return op->shape->elements[op->opcode == OP_RNG_BIT_GENERATOR];
}

/* In scratch(). */
const size_rule *size_rule_of(const hlo_op *op, const size_question *question);

/* Ranges of operand and result dimensions whose bounds have the same product. */
typedef struct reshape_group {
  int in_start, in_end, out_start, out_end;
} reshape_group;

/* Moves on to the smallest next group, from {0}. Bound-1 dimensions pair up or stand alone. */
bool next_reshape_group(const hlo_shape *in, const hlo_shape *out, reshape_group *at);

/* A reshape views its operand as an array with one dimension per group, of sizes `held`; fits that
 * to sizes `kept`; and views what is left as the result. Unless a size fails to divide, the two are
 * equal. Returns the number of groups, at most MAX_RANK. */
int reshape_groups(const hlo_op *op, const hlo_shape *actual_operand,
                   const hlo_shape *actual_result, int64_t *held, int64_t *kept);

/* The dimensions of bound 1 that a reshape drops. An empty one empties the result's first `<=`. */
uint32_t reshape_dropped_dimensions(const hlo_op *op);

#endif
