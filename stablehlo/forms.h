/* How StableHLO spells HLO's ops and their attributes. The reader and the writer share it. */
#ifndef STABLEHLO_FORMS_H
#define STABLEHLO_FORMS_H

#include "hlo/ir.h"

enum {
  FIELD_REQUIRED = 1,
  FIELD_IN_RECORD = 2,     /* It is written inside the op's record. */
  FIELD_SINGLE = 4,        /* A number, which HLO holds as a list of one. */
  FIELD_PER_DIMENSION = 8, /* A list with an entry for each dimension of the first operand. */
  FIELD_PAIRED = 16,       /* A list as long as the one before it. */
  FIELD_NARROW = 32,       /* An i32, or a list of i1. */
  FIELD_UNIT = 64,         /* A flag that is true by being there. */
  FIELD_EDGES = 128        /* Two columns, written as rows of low and high. */
};

typedef struct op_field {
  const char *name;
  attribute attribute;
  int flags;
  size_t column; /* Of a slice, padding or window: its offset in each dimension's struct. */
  const char *enumeration;  /* As in #stablehlo<comparison_direction GE>. */
  const char *const *words; /* Its enumerators by value, if HLO text has others. */
} op_field;

enum { MAX_OP_FIELDS = 8, MAX_FIELD_WORDS = 3 };

typedef struct op_form {
  const char *name; /* With its dialect; NULL if it is not one op of StableHLO or CHLO. */
  op_field fields[MAX_OP_FIELDS + 1];    /* Ends with one that has no name. */
  const char *record_name, *record_kind; /* NAME = KIND<fields> */
} op_form;

/* Element-wise functions have only the name that ops.def gives them. */
extern const op_form op_forms[OPCODE_COUNT];

static inline const attribute_info *field_row(const op_field *field) {
  return &attribute_table[field->attribute];
}

static inline bool field_is_column(const op_field *field) {
  attribute_kind kind = field_row(field)->kind;
  return kind == HOLDS_SLICE || kind == HOLDS_PADDING || kind == HOLDS_WINDOW;
}

/* The one type that both operands of a product can take, which StableHLO may ask for. */
hlo_type type_of_factors(hlo_type left, hlo_type right, hlo_type result);

/* NULL if the value has no enumerator. */
const char *field_word(const op_field *field, int64_t value);

#endif
