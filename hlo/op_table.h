/* The op table: one row per opcode in ops.def, one per attribute in attributes.def, and one per
 * built-in custom-call target in targets.def. */
#ifndef HLO_OP_TABLE_H
#define HLO_OP_TABLE_H

#include "hlo/type.h"

typedef enum opcode {
#define OP(id, ...) OP_##id,
#include "hlo/ops.def"
  OPCODE_COUNT
} opcode;

typedef enum attribute {
  ATTRIBUTE_NONE,
#define ATTRIBUTE(id, ...) ATTRIBUTE_##id,
#include "hlo/attributes.def"
#undef ATTRIBUTE
  ATTRIBUTE_COUNT
} attribute;

/* How an attribute is held in an hlo_op, and so how it is written. */
typedef enum attribute_kind {
  HOLDS_INT,           /* int64_t */
  HOLDS_ENUM,          /* int64_t, written as one of `words` */
  HOLDS_BOOL,          /* bool */
  HOLDS_FLOAT,         /* double */
  HOLDS_INT_LIST,      /* int_list */
  HOLDS_ONE_DIMENSION, /* int_list of at most one, written as a bare number */
  HOLDS_INT_LISTS,     /* int_lists */
  HOLDS_STRING,        /* const char * */
  HOLDS_BYTES,         /* byte_string */
  HOLDS_LITERAL,       /* const hlo_literal *, or NULL */
  HOLDS_WINDOW,        /* window */
  HOLDS_LABELS,        /* const convolution_labels *, or NULL */
  HOLDS_SLICE,         /* slice_list */
  HOLDS_PADDING        /* pad_list */
} attribute_kind;

typedef struct attribute_info {
  const char *name; /* In HLO text; NULL for those in the parentheses, or that shapes imply. */
  attribute_kind kind;
  size_t offset;         /* In hlo_op. */
  bool is_required;      /* Otherwise it is left out of text when it has its default. */
  int64_t default_value; /* For numbers, enums and bools. */
  const char *words[6];  /* By value; NULL where a value has no spelling. */
} attribute_info;

enum {
  ELEMENTWISE = 1,    /* Operands tie as element-wise ones do. */
  COMMUTATIVE = 2,    /* Its two operands may be swapped. */
  SIDE_EFFECT = 4,    /* Runs even when unused, and is never merged or moved. */
  COLLECTIVE = 8,     /* Talks to other devices, unless its group is of one. */
  COMPILER_ONLY = 16, /* Made by XLA's passes, so the builder has no function for it. */
  SIZED = 32,         /* Not element-wise, but also a function of arrays that has a size rule. */
  IDENTITY = 64,      /* Its value is its first operand's. */
  MONOTONIC = 128,    /* On all floats, in each operand. */
  APPROXIMATE = 256   /* XLA lets a module ask for its accuracy. */
};

enum { ANY_COUNT = -1, MAX_OP_ATTRIBUTES = 10 };

typedef struct op_info {
  const char *name;
  int arity, callee_count; /* Or ANY_COUNT. */
  int kinds;               /* The type kinds that its first operand may have; 0 for any shape. */
  int flags;
  attribute attributes[MAX_OP_ATTRIBUTES + 1]; /* Ends at ATTRIBUTE_NONE. */
} op_info;

typedef enum target_id {
  TARGET_NONE, /* Not a custom-call, or not a built-in one. */
#define TARGET(id, ...) TARGET_##id,
#include "hlo/targets.def"
#undef TARGET
  TARGET_COUNT
} target_id;

enum {
  ANNOTATION = 1,    /* Returns its operands. */
  CHECKS_VALUES = 2, /* May fail the run, so it runs even when unused. */
  TAKES_SIZES = 4,   /* Reads its result's sizes from operands. */
  LAPACK = 8
};

typedef struct target_info {
  const char *name;
  int flags;
} target_info;

extern const target_info target_table[TARGET_COUNT];
extern const op_info op_table[OPCODE_COUNT];
extern const attribute_info attribute_table[ATTRIBUTE_COUNT];

/* OPCODE_COUNT if there is none. */
opcode opcode_named(const char *name, size_t length);

target_id target_named(const char *name);

/* The identity of add, multiply, maximum, minimum or a bitwise op, on a real type. */
scalar reduction_identity(opcode code, hlo_type type);

#endif
