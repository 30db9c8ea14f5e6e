/* Folds elements of an op's inputs, which its initial values follow, into its outputs. Running
 * floats are kept in more precision than their type's, and rounded as they are stored. */
#ifndef INTERP_REFERENCE_FOLD_H
#define INTERP_REFERENCE_FOLD_H

#include "interp/reference/scalar_function.h"
#include "interp/reference/static_ops.h"

typedef struct fold {
  const static_op *task;
  size_t count;
  hlo_literal **outputs;
  scalar_function *reducer; /* Its first arguments are the running values. */
  bool is_plain_sum;        /* Of narrow floats, which needs no call. */
} fold;

fold fold_new(const static_op *task);

/* Sets the running values to the initial ones, folds in an element, and writes a result. */
void fold_start(fold *state);
void fold_in(fold *state, int64_t offset);
void fold_store(fold *state, int64_t offset);

/* Computes a reduce-window whose windows all reach one end of their line, such as a cumulative sum,
 * in linear time. Returns whether it has. */
bool fold_cumulatively(fold *state);

#endif
