/* What value inference knows, as text. What is returned is held by the session. */
#ifndef CLI_INFERRED_H
#define CLI_INFERRED_H

#include "cli/values.h"
#include "dynhlo/inference.h"

hlo_inference *new_inference(void);

/* Whether the op's value is an array of integers or predicates. */
bool holds_integers(const hlo_op *op);

/* Integers of any type, in 64 bits. */
typedef struct integers {
  const uint64_t *at;
  int64_t count;
  bool is_signed;
} integers;

integers infer_bound(hlo_inference *inference, const hlo_op *op, hlo_question question);

/* The ranges of an op that holds integers, as in "0..8"; "?" is unknown. */
const char *values_text(hlo_inference *inference, const hlo_op *op);

/* As in "[0..8, 3]"; "" for a static shape. */
const char *sizes_text(hlo_inference *inference, const hlo_op *op);

#endif
