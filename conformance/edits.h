/* Smaller variants of a module and of its arguments. */
#ifndef CONFORMANCE_EDITS_H
#define CONFORMANCE_EDITS_H

#include "conformance/subject.h"

typedef struct specimen {
  hlo_module *module;
  hlo_literal *arguments; /* A tuple, or NULL. */
} specimen;

typedef enum edit_kind {
  NO_EDIT,     /* Only drops the ops and parameters that nothing needs, as every edit does. */
  RETURN_OP,   /* The op becomes the entry's root. */
  CUT_OPS,     /* `amount` ops from this one become parameters, or zeros outside the entry. */
  DROP_RESULT, /* The entry's root, a tuple, loses operand `amount`. */
  BYPASS_OP,   /* The op gives way to its operand `amount`. */
  INLINE_OP,   /* A call, conditional or while gives way to the ops of its callee `amount`. */
  LOWER_BOUND  /* Every dimension of the size or bound `old_bound` gets `amount`. */
} edit_kind;

typedef struct edit {
  edit_kind kind;
  size_t op; /* By number. */
  size_t amount;
  int64_t old_bound;
} edit;

typedef struct original {
  const hlo_module *module;
  const size_t *first_op; /* See first_op_numbers. */
  hlo_literal *arguments;
  hlo_literal **values; /* Of the entry's ops, where there are arguments and a run reaches them. */
} original;

/* Held by scratch(). Its module is NULL if the edit does not apply or gives no valid module. */
specimen apply_edit(const original *from, edit change);

#endif
