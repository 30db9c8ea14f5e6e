/* Writes a static module as StableHLO text, with ops in their generic form. Tuples are taken apart,
 * so the value of an HLO op is a list of MLIR values, one for each array or token in it. */
#ifndef STABLEHLO_WRITE_WRITER_H
#define STABLEHLO_WRITE_WRITER_H

#include "builder/builder.h"
#include "hlo/annotations.h"
#include "hlo/base/map.h"

typedef struct written_value {
  const char *name;
  const hlo_shape *type;
} written_value;

typedef VECTOR(written_value) value_list;
typedef VECTOR(const hlo_shape *) type_list;

typedef struct writer {
  text *out;
  const hlo_module *module;
  int indent;
  size_t value_count; /* In the function that is being written. */
  map uses;           /* From a computation to how many ops name it. */
  map symbols;        /* From a computation to its function's name. */
  map symbol_names;
  VECTOR(const hlo_computation *) functions; /* Those that have a symbol. */
  const hlo_op *annotated;                   /* The last op whose annotations were written. */
  hlo_builder *builder;                      /* For expansions. */
} writer;

/* A computation as a region. It has arguments, unless it is given `outer` values for them. */
typedef struct written_region {
  const hlo_computation *computation;
  const value_list *outer;
} written_region;

/* One MLIR op. */
typedef struct statement {
  const char *name;
  const hlo_op *origin; /* Gives the location. */
  bool is_annotated;    /* It also takes its origin's sharding and frontend attributes. */
  value_list operands;
  type_list results;
  VECTOR(written_region) regions;
  text attributes; /* Without braces. */
} statement;

/* An HLO op, with the values of its operands. */
typedef struct written_op {
  writer *writer;
  const hlo_op *op;
  const value_list *in;
} written_op;

/* syntax.c */

void write_element_type(text *out, hlo_type type);
void write_type(text *out, const hlo_shape *type);
void write_types(text *out, type_list types);
void write_quoted(text *out, byte_string bytes);
void write_string(text *out, const char *string);
void write_integers(text *out, int_list list); /* Separated by commas. */
void write_float(text *out, hlo_type type, double value);
void write_location(text *out, const op_source *source);

/* `dense<...> : type`. A NULL literal stands for elements that were left out. */
void write_elements(text *out, const hlo_literal *literal, const hlo_shape *type);

/* Starts `name = ` in a dictionary's text, and returns that text. */
text *add_key(text *attributes, const char *name);

/* statements.c */

/* The arrays and tokens in a shape, at any depth. */
type_list leaf_types(const hlo_shape *shape);
type_list types_of(value_list values);
value_list value_range(value_list values, size_t first, size_t count);
void append_values(value_list *values, value_list more);
value_list all_operands(const written_op *at);

/* A helper op, with no attributes yet. */
statement start_statement(const hlo_op *origin, const char *name, value_list operands,
                          type_list results);

/* The op as the table of forms has it, with its operands, results, callees and annotations. */
statement statement_of(const written_op *at);

value_list write_statement(writer *w, const statement *op);
value_list write_constant(writer *w, const hlo_op *origin, const hlo_literal *literal,
                          const hlo_shape *shape);

/* module.c */

/* Writes a computation's ops where the writer stands, given its parameters' values in a row. */
value_list write_ops(writer *w, const hlo_computation *computation, value_list arguments);
void write_region(writer *w, written_region region);

/* As in `@name`. The function is written later. */
const char *symbol_of(writer *w, const hlo_computation *computation);

/* From the module's header: "replica_count" or "num_partitions". */
int64_t device_count(const hlo_module *module, const char *key);

/* attributes.c */

/* The attributes of the op's form, and its hints on precision. */
void add_form_attributes(text *attributes, const hlo_op *op);

/* A sharding of as many leaves as there are `results`, or else that of one of them. */
void add_sharding(text *attributes, const sharding *split, size_t results);
const sharding *leaf_sharding(const sharding *split, size_t leaf);
void add_frontend_attributes(text *attributes, string_pairs pairs);

/* ops.c */

value_list write_op(const written_op *at);
_Noreturn void refuse_dynamic(const hlo_op *op);

/* effects.c, custom_calls.c */

value_list write_collective(const written_op *at);
value_list write_transfer(const written_op *at);
value_list write_custom_call(const written_op *at);

/* expansions.c: a computation of other ops, on the leaves of the op's operands. NULL if StableHLO
 * has the op itself. */
const hlo_computation *expansion_of(writer *w, const hlo_op *op);

#endif
