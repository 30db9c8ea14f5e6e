/* Value inference: what holds of an op's value on every execution that does not fail. It works on
 * the ops of modules and of unfinished builders alike, remembers what it has found, and raises only
 * when memory runs out. */
#ifndef BUILDER_INFERENCE_INFERENCE_H
#define BUILDER_INFERENCE_INFERENCE_H

#include "hlo/size_rule.h"

typedef struct inference inference;

/* `memory` owns the inference and all that it finds. */
inference *inference_new(arena *memory);

/* The same, but it follows arrays of up to a million elements one by one, which takes longer. */
inference *inference_new_thorough(arena *memory);

/* Inclusive. Where nothing is known these are the type's limits; u64 saturates at INT64_MAX. */
typedef struct int_range {
  int64_t lower, upper;
} int_range;

/* One element of an integer or pred array, by its row-major position within the bounds. */
int_range inference_element(inference *known, const hlo_op *op, int64_t position);

/* The actual size of one dimension of an array. */
int_range inference_size(inference *known, const hlo_op *op, int dimension);

/* Whether a dimension's size provably equals an element of `sizes`. */
bool inference_size_is(inference *known, const hlo_op *array, int dimension, const hlo_op *sizes,
                       int64_t position);

/* Whether two dimensions provably have one size. */
bool inference_same_size(inference *known, const hlo_op *a, int a_dimension, const hlo_op *b,
                         int b_dimension);

/* Whether no element of one integer array is ever above any of another's. */
bool inference_is_at_most(inference *known, const hlo_op *a, const hlo_op *b);

/* Whether the op's value may be short in a dimension that it does not declare `<=`. */
bool inference_hides_marks(inference *known, const hlo_op *op);

/* The size rule of a verified op, made as simple as what is known of its operands allows. */
const size_rule *inference_size_rule(inference *known, const hlo_op *op);

/* For each requirement of an op's size rule, whether it is met on every run; in scratch(). Only the
 * op's operands need exist. */
const bool *inference_proofs(inference *known, const hlo_op *op, const size_rule *rule);

/* The op's whole value if it is known, sizes included; else NULL. Held by scratch(). */
hlo_literal *inference_constant(inference *known, const hlo_op *op);

/* How often a while runs its body; `upper` is INT64_MAX if no limit is known. Unless it is
 * NULL, `steady` has a zero for each array and token of the state, and gets the dimensions whose
 * sizes no trip changes. */
int_range inference_trip_count(inference *known, const hlo_op *loop, uint32_t *steady);

/* A computation that is still being built has no caller yet. These give what its one future caller
 * guarantees about `op` (a parameter, or an element of one), before anything is asked of its users.
 * `source` belongs to another computation. The first says that they are equal; the second, that
 * only their sizes are; the third bounds every element of an integer op. */
void inference_assume_equal(inference *known, const hlo_op *op, const hlo_op *source);
void inference_assume_sizes(inference *known, const hlo_op *op, const hlo_op *source);
void inference_assume_range(inference *known, const hlo_op *op, int_range range);

/* Likewise: the size of one of its dimensions is at least this. */
void inference_assume_length(inference *known, const hlo_op *op, int dimension, int64_t least);

typedef enum inference_question {
  ASK_LOWER,     /* The op's type; its lowest value where nothing is known. */
  ASK_UPPER,     /* Likewise. */
  ASK_CONSTANT,  /* The op's type; zero where no constant is known. */
  ASK_IS_DYNAMIC /* pred: whether no constant is known. */
} inference_question;

/* One answer per element, in the op's shape at its bounds, tuples included. Held by scratch(). */
hlo_literal *inference_answer(inference *known, const hlo_op *op, inference_question question);

#endif
