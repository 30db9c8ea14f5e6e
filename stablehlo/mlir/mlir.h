/* MLIR as a tree of ops in their generic form, whichever form they were written in. The tree lives
 * in scratch(), and must not outlive the source. A place is a count of bytes into the source. */
#ifndef STABLEHLO_MLIR_MLIR_H
#define STABLEHLO_MLIR_MLIR_H

#include "hlo/base/map.h"
#include "hlo/ir.h"
#include "hlo/unbounded.h"

/* Types are shapes. A `?` is a dynamic dimension, of this size unless the type gives it a bound. */
enum { MLIR_UNBOUNDED = UNBOUNDED };

/* In a list of offsets or sizes: the entry is the next of the op's operands. */
#define MLIR_FROM_OPERAND INT64_MIN

typedef enum mlir_kind {
  MLIR_OPAQUE, /* Of no concern to us. */
  MLIR_UNIT,   /* A name without a value. */
  MLIR_NUMBER,
  MLIR_TEXT, /* A string, symbol, keyword or enumerator. */
  MLIR_LIST,
  MLIR_DICTIONARY,
  MLIR_RECORD, /* As in #stablehlo.gather<...>. An op takes its fields as its own attributes. */
  MLIR_ELEMENTS
} mlir_kind;

typedef struct mlir_elements {
  const hlo_shape *type;
  const hlo_literal *literal; /* A scalar where all are the same; NULL if they were left out. */
} mlir_elements;

typedef struct mlir_attribute mlir_attribute;
typedef VECTOR(mlir_attribute) mlir_attributes;

struct mlir_attribute {
  const char *name; /* NULL in a list. */
  mlir_kind kind;
  bool must_be_read; /* It is part of its op's syntax, and no rule has yet asked for it. */
  size_t weight;     /* About its bytes of text with aliases written out; 0 for MLIR_ELEMENTS. */
  size_t at;
  byte_string written;   /* Its spelling, if the source is text. */
  hlo_type type;         /* Numbers. Booleans are HLO_PRED. */
  uint64_t bits;         /* Numbers, stored as an element of their type is. */
  byte_string text;      /* Text, which a NUL follows. */
  mlir_attributes items; /* Lists, dictionaries and records. */
  const mlir_elements *elements;
};

/* What a location says itself, and the alias that says the rest. */
typedef struct mlir_location {
  op_source source;
  const struct mlir_location *alias; /* Empty until, and unless, the text defines it. */
} mlir_location;

typedef struct mlir_value {
  const hlo_shape *type;
  size_t number;              /* Below the module's value_count. */
  byte_string name;           /* Arguments in text only. */
  mlir_location location;     /* Arguments only. */
  mlir_attributes attributes; /* Arguments of functions only. */
} mlir_value;

typedef VECTOR(mlir_value *) mlir_values;

/* Its first block, and any others in the same form. */
typedef struct mlir_region {
  mlir_values arguments;
  VECTOR(struct mlir_op *) ops;
  byte_string label;
  VECTOR(struct mlir_region) later_blocks;
} mlir_region;

typedef struct mlir_op {
  const char *name; /* With its dialect. */
  size_t at;
  int32_t line; /* 0 in bytecode. */
  mlir_values operands, results;
  mlir_values captures; /* Values from outside that its regions use. */
  mlir_attributes attributes;
  VECTOR(mlir_region) regions;
  VECTOR(byte_string) successors; /* Labels. Their blocks' arguments are the last operands. */
  mlir_location location;
} mlir_op;

typedef struct mlir_module {
  byte_string source;
  volatile size_t place; /* What is being worked on, for whoever catches an error. */
  mlir_region top;
  size_t value_count;
  size_t text_size; /* For bytecode, about what it would be. */
} mlir_module;

bool mlir_is_bytecode(byte_string source);

/* Given a module's source, text or bytecode, these fill in the rest. */
void mlir_parse(mlir_module *module);
void mlir_decode(mlir_module *module);

/* The op at a place, or NULL. Never raises. */
const mlir_op *mlir_op_at(const mlir_region *region, size_t place);

/* Whether the text is a dictionary and nothing more. */
bool mlir_is_dictionary(byte_string source);

/* Sets the module's `place`, and raises. */
_Noreturn void mlir_fail(mlir_module *module, size_t at, hlo_code code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The outermost name and the innermost line of a location, where it has them. */
op_source mlir_locate(mlir_location location);

/* Adds attributes to an op; a record adds its fields. */
void mlir_add_attributes(mlir_op *op, mlir_attributes attributes);

/* NULL if there is none. */
mlir_attribute *mlir_find(mlir_attributes attributes, const char *name);

/* These raise on an attribute of another kind. Booleans count as integers, and lists of lists and
 * arrays are flattened. */
int64_t mlir_integer(mlir_module *module, const mlir_attribute *attribute);
int_list mlir_integers(mlir_module *module, const mlir_attribute *attribute);
double mlir_float(mlir_module *module, const mlir_attribute *attribute);
const char *mlir_text(mlir_module *module, const mlir_attribute *attribute);

/* A number counts as a scalar. NULL for any other kind. */
const mlir_elements *mlir_elements_of(const mlir_attribute *attribute);

/* As in "f32[?,3]", in scratch(). */
const char *mlir_type_string(const hlo_shape *type);

#endif
