/* What the parts of the reader of MLIR bytecode share. A file is tables of strings, op names,
 * attributes and types, and ops that refer to them by index. An entry is decoded when first used.
 */
#ifndef STABLEHLO_MLIR_BYTECODE_READER_H
#define STABLEHLO_MLIR_BYTECODE_READER_H

#include "stablehlo/mlir/tree.h"

/* The versions of MLIR's encoding, each named for what it brought. */
enum {
  BYTECODE_DIALECT_VERSIONS = 1,
  BYTECODE_REGION_SECTIONS = 2,
  BYTECODE_USE_ORDERS = 3,
  BYTECODE_OPTIONAL_LOCATIONS = 4,
  BYTECODE_PROPERTIES = 5,
  BYTECODE_NEWEST = 6
};

#define BYTECODE_DYNAMIC INT64_MIN /* A size or a bound that is `?`. */

typedef enum bytecode_section {
  SECTION_STRINGS,
  SECTION_DIALECTS,
  SECTION_ENTRIES,
  SECTION_ENTRY_SIZES,
  SECTION_OPS,
  SECTION_RESOURCES,
  SECTION_RESOURCE_SIZES,
  SECTION_DIALECT_VERSION,
  SECTION_PROPERTIES,
  SECTION_COUNT
} bytecode_section;

/* Some of the source, and how far it has been read. */
typedef struct cursor {
  mlir_module *module;
  const char *what; /* For errors, as in "the strings". */
  size_t at, end;
} cursor;

typedef struct bytecode_entry {
  const char *dialect;
  size_t at, end;
  bool is_text; /* Its dialect has no encoding for it. */
  bool is_open; /* It is being decoded. */
  const mlir_attribute *attribute;
  const mlir_location *location;
  const hlo_shape *type;
} bytecode_entry;

typedef struct bytecode_op_name {
  const char *dialect, *name;
  bool is_registered;         /* Its writer knew it, and so left out its properties' names. */
  const struct op_form *form; /* Once it has been used. */
} bytecode_op_name;

typedef struct bytecode_reader {
  mlir_module *module;
  uint64_t version;
  const char *producer;
  VECTOR(byte_string) strings;
  VECTOR(bytecode_op_name) op_names;
  VECTOR(bytecode_entry) attributes, types;
  VECTOR(cursor) properties;
  int nesting;
  size_t copies_left;
} bytecode_reader;

#define BAD_BYTECODE(in, at, ...) mlir_fail((in)->module, at, HLO_INVALID, __VA_ARGS__)

/* cursor.c: each raises at the cursor's end. */

byte_string take_bytes(cursor *in, uint64_t size);
uint8_t take_byte(cursor *in);
uint64_t take_varint(cursor *in);
int64_t take_signed(cursor *in);

/* A number whose lowest bit is a flag. */
uint64_t take_flagged(cursor *in, bool *flag);

/* The length of a list whose items take a byte or more each. */
size_t take_count(cursor *in);
size_t checked_count(const cursor *in, uint64_t count);

/* An index into a table of `count` things, such as "type". */
size_t take_index(cursor *in, size_t count, const char *thing);
size_t checked_index(const cursor *in, uint64_t index, size_t count, const char *thing);

cursor take_part(cursor *in, uint64_t size, const char *what);
cursor take_section(cursor *in, bytecode_section *id);
cursor take_section_of(cursor *in, bytecode_section id);
void require_end(const cursor *in);

/* tables.c */

/* Reads all but the ops, and gives their section. */
cursor bytecode_open(bytecode_reader *reader, mlir_module *module);
byte_string take_string(const bytecode_reader *reader, cursor *in);

cursor enter_entry(bytecode_reader *reader, bytecode_entry *entry, const char *what);
void leave_entry(bytecode_reader *reader, bytecode_entry *entry);

/* Counts one more level of nesting; the caller takes it off again. */
void bytecode_nest(bytecode_reader *reader, size_t at);

/* Many ops can name one long dictionary, so what they copy is counted. */
void spend_copies(bytecode_reader *reader, size_t at, size_t count);

/* Refuses something, such as "the op vhlo.add_v9", that a later StableHLO may have brought. */
_Noreturn void fail_as_unknown(const bytecode_reader *reader, size_t at, const char *thing);

/* types.c, attributes.c and locations.c: `take` reads an index, and gives what it names. */

const hlo_shape *bytecode_type(bytecode_reader *reader, const cursor *from, uint64_t index);
const hlo_shape *take_type(bytecode_reader *reader, cursor *in);

mlir_attribute bytecode_attribute(bytecode_reader *reader, const cursor *from, uint64_t index);
mlir_attribute take_attribute(bytecode_reader *reader, cursor *in);
mlir_attribute take_attribute_of(bytecode_reader *reader, cursor *in, mlir_kind kind);

mlir_location take_location(bytecode_reader *reader, cursor *from);

/* versions.c */

/* An attribute that belongs to an op. */
typedef struct op_property {
  const char *stored_name;
  const char *name;  /* In the tree; NULL if it is left out. */
  const char *usual; /* The value at which text leaves it out; or NULL. */
} op_property;

typedef struct op_form {
  const char *name; /* In the tree. */
  VECTOR(op_property) properties;
} op_form;

/* What a VHLO op, such as "gather_v1", is in today's StableHLO. NULL if it is too new. */
const op_form *vhlo_form(const char *versioned_name);

/* Gives the op the attribute as its text would have it, if at all. */
void add_property(mlir_op *op, const op_property *property, mlir_attribute value);

extern const char newest_vhlo_version[];

#endif
