/* The parts of HLO text. Each file holds the reader and the writer of one part side by side. */
#ifndef HLO_TEXT_SYNTAX_H
#define HLO_TEXT_SYNTAX_H

#include "hlo/annotations.h"
#include "hlo/text/hlo_text.h"
#include "hlo/text/names.h"
#include "hlo/text/scanner.h"

/* Makes a LIST_OF hold what a VECTOR does. */
#define SET_LIST(list, vector) ((list).at = (vector).at, (list).count = (vector).count)

/* fields.c: plain values, and structs written as `key=value`. */

void emit_integer(text *out, int64_t value);
void emit_separator(text *out, const char *separator, size_t index); /* Unless index is 0. */
void emit_integers(text *out, const char *brackets, int_list list);  /* Brackets may be "". */
void emit_choice(text *out, int64_t value, const char *const *words, size_t count);
void emit_string(text *out, const char *string);
void emit_bytes_or_dictionary(text *out, byte_string bytes);

typedef struct value_syntax {
  void (*read)(scanner *in, void *value);
  void (*write)(text *out, const void *value);
  bool (*is_given)(const void *value); /* If not, it is left out. */
} value_syntax;

bool integer_is_given(const void *value);
bool pointer_is_given(const void *value);
bool list_is_given(const void *value);

extern const value_syntax integer_syntax, int32_syntax, bool_syntax, double_syntax, string_syntax,
    bytes_syntax, config_syntax, int_list_syntax, int_lists_syntax;

/* A table of fields ends with one that has no name, and has at most 64. */
typedef struct field_syntax {
  const char *name;
  const value_syntax *syntax;
  size_t offset;
  const opcode *owners; /* For annotations of only some ops; ends at OPCODE_COUNT. */
} field_syntax;

const field_syntax *field_named(const field_syntax *fields, byte_string key);

/* Raises if bit `index` of `seen` is set, and sets it. */
void scan_once(scanner *in, byte_string key, uint64_t *seen, size_t index);

/* `name=`, for one of the fields that has not been seen. */
const field_syntax *scan_field_key(scanner *in, const field_syntax *fields, uint64_t *seen);

/* `{a=1 b=2}`, with or without commas. Fields that are not given are written only if `whole`. */
void scan_fields(scanner *in, const field_syntax *fields, void *record);
void emit_fields(text *out, const field_syntax *fields, const void *record, const char *separator,
                 bool whole);
bool any_field_is_given(const field_syntax *fields, const void *record);

/* `, name=value`, if it is given. */
void emit_attribute(text *out, const field_syntax *field, const void *record);

/* elements.c */

void scan_element(scanner *in, hlo_type type, void *data, int64_t index);

/* shapes.c */

void check_room_for_tuple(int depth); /* Raises if one there would nest too deep. */
bool scan_is_at_shape(scanner *in);
const hlo_shape *scan_shape(scanner *in);
hlo_shape scan_array_shape(scanner *in); /* Up to its layout. */
const layout *scan_layout(scanner *in, const hlo_shape *shape);
void emit_shape(text *out, const hlo_shape *shape); /* With layouts. */
void emit_shapes(text *out, const char *brackets, const hlo_shape *const *shapes, size_t count);

/* literals.c. Literals are held by the scanner's memory. */

const hlo_literal *scan_constant(scanner *in, const hlo_shape *shape); /* NULL for `{...}` */
void emit_constant(text *out, const hlo_literal *literal);
extern const value_syntax literal_syntax;

/* attributes.c: the attributes of attributes.def. */

void scan_op_attribute(scanner *in, attribute which, hlo_op *op);
void emit_op_attribute(text *out, attribute which, const hlo_op *op); /* As emit_attribute does. */

/* The attributes that name an op's callees: one each, or all in a list. Any may be NULL. */
typedef struct callee_keys {
  const char *each[2], *list;
} callee_keys;

callee_keys callee_keys_of(opcode code);

/* shardings.c */

extern const value_syntax sharding_syntax;
const compact_groups *scan_compact_groups(scanner *in);
void emit_compact_groups(text *out, const compact_groups *groups);

/* op_annotations.c */

extern const field_syntax op_annotation_fields[], computation_fields[];
extern const value_syntax metadata_syntax, frontend_attributes_syntax, aliases_syntax,
    donors_syntax;

bool field_belongs_on(const field_syntax *field, opcode code);

/* header.c: from `HloModule` to the first computation. */

void scan_module_header(scanner *in, hlo_module *module, module_annotations *notes);
void emit_module_header(text *out, const hlo_module *module);

#endif
