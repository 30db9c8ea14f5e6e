/* The code generator's input: machine-like instructions in SSA form, with structured control. The
 * builder folds, shares and hoists as it goes. docs/codegen.md gives the whole picture. */
#ifndef INTERP_FAST_CODEGEN_SSA_H
#define INTERP_FAST_CODEGEN_SSA_H

#include "hlo/base/trap.h"
#include "interp/fast/kernels/tiles.h"

typedef struct processor processor;

/* An instruction's number. 0 is no value: what the processor cannot compute, or anything computed
 * from that. */
typedef uint32_t ssa_value;

/* Single integers are in general registers. Floats, and all vectors, are in the others. */
typedef enum ssa_bank { GENERAL, VECTORS, BANKS } ssa_bank;

typedef struct ssa_type {
  uint8_t bank, width, lanes; /* The width is 4 or 8 bytes. It is 0 if there is no result. */
} ssa_type;

#define SSA_WORD ((ssa_type){GENERAL, 8, 1})
#define SSA_INT ((ssa_type){GENERAL, 4, 1})

/* The comments call an instruction's operands a, b, c and d. */
typedef enum ssa_op {
  SSA_UNKNOWN,  /* Only in code that nothing needs. */
  SSA_CONSTANT, /* `number`, in every lane. */
  SSA_ARGUMENT, /* The word `number` of those that the caller binds. */

  SSA_ADD,
  SSA_SUBTRACT,
  SSA_MULTIPLY,
  SSA_HIGH_SIGNED, /* The upper half of a product. For vectors, b is a constant. */
  SSA_HIGH_UNSIGNED,
  SSA_DIVIDE_SIGNED, /* b is neither 0 nor -1. */
  SSA_DIVIDE_UNSIGNED,
  SSA_AND,
  SSA_OR,
  SSA_XOR,
  SSA_SHIFT_LEFT, /* A shift by the width or more gives any value. */
  SSA_SHIFT_RIGHT,
  SSA_SHIFT_SIGNED,
  SSA_ROTATE_LEFT, /* b is a constant. */
  SSA_MIN_SIGNED,
  SSA_MAX_SIGNED,
  SSA_MIN_UNSIGNED,
  SSA_MAX_UNSIGNED,

  SSA_FLOAT_ADD,
  SSA_FLOAT_SUBTRACT,
  SSA_FLOAT_MULTIPLY,
  SSA_FLOAT_DIVIDE,
  SSA_FLOAT_MINIMUM, /* As in HLO. */
  SSA_FLOAT_MAXIMUM,
  SSA_FLOAT_LESSER,  /* a < b ? a : b */
  SSA_FLOAT_GREATER, /* a > b ? a : b */

  SSA_SQUARE_ROOT,
  SSA_ROUND_EVEN,
  SSA_ROUND_DOWN,
  SSA_ROUND_UP,
  SSA_ROUND_TO_ZERO,

  SSA_EXTEND_SIGNED,
  SSA_EXTEND_UNSIGNED,
  SSA_NARROW,
  SSA_TRANSFER, /* The same bits in the other bank. */
  SSA_SPLAT,
  SSA_FLOAT_RESIZE,
  SSA_TO_FLOAT,   /* From a signed integer. */
  SSA_TO_INTEGER, /* Signed. What is too low gives the least; NaN or too high, any value. */

  SSA_COUNTER,      /* a, straight after an EXIT unless that is below `number`. */
  SSA_MULTIPLY_ADD, /* a * b + c, rounded once. */
  SSA_COMPARE,      /* A truth: 0 or 1 in a general register, and else 0 or all ones. */
  SSA_CHOOSE,       /* a `condition` b ? c : d, in general registers. */
  SSA_BLEND,        /* a ? b : c, in the others. */

  /* Within `area`, whose base is a, at `number` bytes plus the index b if there is one. */
  SSA_ADDRESS, /* Of `extent` bytes. */
  SSA_LOAD,    /* Each lane takes `extent` bytes in memory. */
  SSA_STORE,   /* Of c. */
  SSA_CALL,    /* The arguments of a tile_function. */

  SSA_PHI,    /* Follows a LOOP: a, then b. A REPEAT: a, as at the EXIT. An END: a or b, by arm. */
  SSA_LOOP,   /* LOOP, EXIT and REPEAT come in that order, as do IF, ELSE and END. */
  SSA_EXIT,   /* Unless a `condition` b. */
  SSA_REPEAT, /* Draws `number` from the budget. */
  SSA_IF,     /* a `condition` b. */
  SSA_ELSE,
  SSA_END,
  SSA_RETURN, /* With the outcome `number`. */
} ssa_op;

typedef enum ssa_condition {
  IS_EQUAL,
  IS_UNEQUAL,
  IS_LESS,
  IS_AT_MOST,
  IS_BELOW, /* These two are unsigned. */
  IS_NOT_ABOVE,
  FLOAT_IS_EQUAL,
  FLOAT_IS_LESS,
  FLOAT_IS_AT_MOST,
  FLOAT_IS_UNEQUAL,
  FLOAT_IS_UNORDERED,
} ssa_condition;

/* Of a single integer, read as signed. */
typedef struct ssa_range {
  int64_t least, most;
} ssa_range;

enum { SSA_OPERANDS = 6 };

typedef struct ssa_instruction {
  uint8_t op, condition;
  ssa_type type;
  bool is_signed; /* A load that extends. */
  uint32_t area, extent;
  ssa_value in[SSA_OPERANDS];
  int64_t number;
  /* The builder's own. */
  uint32_t scope;
  ssa_value next_alike;
  ssa_range range;
} ssa_instruction;

/* Memory that code may touch: `size` bytes from `start` past the argument `base`. If it has an
 * argument `last`, the caller vouches for `size` bytes at every index up to that.
 *
 * An area stands for one state of its memory, so loads are shared and hoisted like arithmetic.
 * After stores, load from ssa_area_renewed. */
typedef struct ssa_area {
  ssa_value base, last;
  int64_t start, size;
  int unit;       /* The bytes that an index counts: 1, 2, 4 or 8. */
  uint32_t scope; /* Where it came to be in this state. */
} ssa_area;

typedef VECTOR(ssa_value) ssa_values;

typedef struct ssa_scope {
  ssa_values code;
  uint32_t outer, depth;
  bool is_open, is_loop;
  int64_t work; /* Of the kernels that it calls. */
} ssa_scope;

/* It lives in scratch(). The builder raises HLO_LIMIT if it grows too large. */
typedef struct ssa {
  const processor *target;
  VECTOR(ssa_instruction) values;
  VECTOR(ssa_area) areas;
  VECTOR(ssa_scope) scopes; /* The first holds all the code, once the others are closed. */
  uint32_t current; /* May be set to an outer scope for a while, to add code ahead of a loop. */
  ssa_value *buckets;
  ssa_value locals; /* The first argument, which the caller does not bind. */
  size_t argument_count, local_size;
} ssa;

static inline const ssa_instruction *ssa_at(const ssa *f, ssa_value v) { return &f->values.at[v]; }
static inline ssa_type ssa_type_of(const ssa *f, ssa_value v) { return ssa_at(f, v)->type; }
static inline int ssa_bytes(ssa_type type) { return type.width * type.lanes; }
static inline bool ssa_same_type(ssa_type a, ssa_type b) {
  return a.bank == b.bank && a.width == b.width && a.lanes == b.lanes;
}
static inline ssa_type ssa_with_width(ssa_type type, int width) {
  return (ssa_type){type.bank, (uint8_t)width, type.lanes};
}

/* Whether what the scope computes is at hand in the current one. */
static inline bool ssa_scope_is_visible(const ssa *f, uint32_t scope) {
  return f->scopes.at[scope].is_open && scope <= f->current;
}

/* The number is sign-extended from the type's width. */
static inline bool ssa_is_constant(const ssa *f, ssa_value v, int64_t *number) {
  *number = ssa_at(f, v)->number;
  return v && ssa_at(f, v)->op == SSA_CONSTANT;
}

/* ssa.c: memory and control. */

void ssa_start(ssa *f, const processor *target);

/* An instruction without effects: an equal one in scope, or else a new one, outside any loops that
 * it does not depend on. */
ssa_value ssa_pure(ssa *f, ssa_instruction made);

ssa_value ssa_constant(ssa *f, ssa_type type, int64_t number);
ssa_value ssa_new_argument(ssa *f);
uint32_t ssa_new_area(ssa *f, ssa_area area);

uint32_t ssa_area_renewed(ssa *f, uint32_t area);

/* Makes what follows go ahead of the loops within `scope`. Returns what to set `current` back to.
 */
uint32_t ssa_leave_loops(ssa *f, uint32_t scope);

/* Memory of the code's own, aligned to 64 bytes. */
uint32_t ssa_local_area(ssa *f, int64_t size, int unit);

/* `index` is a word, or 0 for none. It is clamped unless it is known to be in the area. */
typedef struct ssa_place {
  uint32_t area;
  ssa_value index;
  int64_t offset; /* In the area's units. */
} ssa_place;

ssa_value ssa_load(ssa *f, ssa_type type, ssa_place from, bool is_signed);
void ssa_store(ssa *f, ssa_place to, ssa_value value);
ssa_value ssa_address(ssa *f, ssa_place at, int64_t extent);

/* `addresses` has the result's, then three operands' or 0. The kernel outlives the code. */
void ssa_call(ssa *f, const tile_kernel *kernel, const ssa_value *addresses, int64_t count);

/* Replaces each of `values` with a phi that starts as that. */
void ssa_loop(ssa *f, ssa_value *values, size_t count);
void ssa_exit_unless(ssa *f, ssa_value truth);

/* Exits unless 0 <= counter < limit, and returns the counter with that range. */
ssa_value ssa_exit_unless_below(ssa *f, ssa_value counter, int32_t limit);

/* Gives the phis their next values, and replaces each with what it is after the loop. */
void ssa_repeat(ssa *f, ssa_value *phis, const ssa_value *next, size_t count);

void ssa_if(ssa *f, ssa_value truth);
void ssa_else(ssa *f);

/* Replaces each of the first arm's values with a phi of it and the second's. */
void ssa_end(ssa *f, ssa_value *first, const ssa_value *second, size_t count);

/* The outcome is positive. Code that reaches its end gives 0. */
void ssa_return(ssa *f, int outcome);

/* simplify.c: arithmetic, in the forms that the processor has. */

ssa_value ssa_unary(ssa *f, ssa_op op, ssa_value a);
ssa_value ssa_binary(ssa *f, ssa_op op, ssa_value a, ssa_value b);
ssa_value ssa_with_number(ssa *f, ssa_op op, ssa_value a, int64_t b);
ssa_value ssa_convert(ssa *f, ssa_op op, ssa_type type, ssa_value a);
ssa_value ssa_multiply_add(ssa *f, ssa_value a, ssa_value b, ssa_value c);
ssa_value ssa_compare(ssa *f, ssa_condition condition, ssa_value a, ssa_value b);
ssa_value ssa_select(ssa *f, ssa_value truth, ssa_value a, ssa_value b);
ssa_value ssa_not(ssa *f, ssa_value truth);

/* The same truth in another type, of as many lanes. */
ssa_value ssa_truth_as(ssa *f, ssa_type type, ssa_value truth);

/* Sets the condition and the first two operands of an instruction that tests the truth. */
void ssa_test(ssa *f, ssa_value truth, ssa_instruction *user);

/* verify.c */

/* What an instruction's result lies within, given its operands' `range`. */
ssa_range ssa_range_of(const ssa *f, const ssa_instruction *at);

/* Whether a memory instruction stays in its area, whatever the data. */
bool ssa_is_in_bounds(const ssa *f, const ssa_instruction *at);

/* Raises HLO_INVALID unless control nests, each operand is of the right type and is computed on
 * every path to its use, the processor has each op, and each access is in bounds. */
void ssa_verify(ssa *f);

#endif
