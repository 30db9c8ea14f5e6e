/* What is known of one op's value, and the rules that find it from what is known of its operands.
 */
#ifndef BUILDER_INFERENCE_FACTS_H
#define BUILDER_INFERENCE_FACTS_H

#include "builder/inference/cell.h"
#include "builder/inference/inference.h"

/* The elements of an array this small have symbols, as a vector of sizes needs. */
enum { SYMBOLIC_ELEMENTS = MAX_RANK };

/* Elements are numbered by their row-major position within the bounds. What is said of a position
 * holds on the runs in which the array reaches that far. */
typedef struct facts {
  const hlo_shape *shape;
  const struct facts **elements; /* Tuples. */
  const hlo_op *assumed_of;      /* The op whose assumptions may change this tuple in place. */
  const cell *sizes;             /* One per dimension; NULL if all are at their bounds. */
  const hlo_literal *constant;   /* The whole value, if it is known and kept. */
  const cell *cells;             /* Otherwise one per position; or NULL. */
  cell all;                      /* Holds of every element. With a form, they are all equal. */
} facts;

struct inference {
  arena *memory;
  algebra ring;
  map of_op;        /* Facts of the ops that have been asked about, and of their operands. */
  map computations; /* Whether each computation met so far can be folded. */
  /* Budgets, which keep the whole linear: each op met earns steps, and each one evaluated in a
   * callee spends one. When either runs out, answers get coarser. */
  int64_t steps, cells;
  int64_t detail; /* The largest array to follow element by element, unless its operand is. */
};

const facts *facts_unknown(inference *known, const hlo_shape *shape, bool may_be_short);
const facts *facts_of_literal(inference *known, const hlo_shape *shape, const hlo_literal *literal);
const facts *facts_of_scalar(inference *known, const hlo_shape *shape, cell value);
const facts *facts_of_tuple(inference *known, const hlo_shape *shape, const facts **elements);

/* An array of which `all` is known; it is taken to hold of each element separately. */
facts *facts_new(inference *known, const hlo_shape *shape, const cell *sizes, cell all);

/* Cells for the caller to fill and pass to facts_finish; NULL if the array is too large to follow.
 * `source` is an operand whose detail it may match, or NULL. */
cell *facts_new_cells(inference *known, const hlo_shape *shape, const facts *source);

/* Takes `cells`, which may be NULL, sums them up, and names the elements of a small array. */
const facts *facts_finish(inference *known, facts *array, cell *cells);

/* One or the other. */
const facts *facts_join(inference *known, const facts *a, const facts *b);

cell facts_cell(const facts *array, int64_t position);
cell facts_size(const facts *array, int64_t dimension);
static inline bool facts_are_detailed(const facts *array) {
  return array->cells || array->constant;
}

/* Whether any array in it may be smaller than its bounds. */
bool facts_may_be_short(const facts *value);

/* The whole value, held by scratch(), if it is known and has at most `limit` elements. */
hlo_literal *facts_literal(const facts *value, int64_t limit);

/* Spends from the budget of cells, if that many are left. */
bool afford(inference *known, int64_t cells);

/* Earns the steps that a computation is due, the first time that it is met. Returns whether it
 * gives the same value on every run. */
bool meet_computation(inference *known, const hlo_computation *computation);

/* The steps that cover a loop's own ops while its invariants and trip count are found. */
int64_t steps_for_loop(const hlo_op *op);

/* The rules. Each takes what is known of the operands. */
const facts *infer_op(inference *known, const hlo_op *op, const facts *const *in);
const facts *infer_call(inference *known, const hlo_computation *callee, const facts *const *in);
const facts *infer_loop(inference *known, const hlo_op *op, const facts *initial, cell *trips,
                        uint32_t *steady);

/* The sizes of the sized_result of an op that has a size rule. */
const cell *infer_sizes(inference *known, const hlo_op *op, const facts *const *in);

/* See inference_size_rule and inference_proofs. */
const size_rule *size_rule_given(const hlo_op *op, const facts *const *in);
const bool *prove_requirements(inference *known, const size_rule *rule, const facts *const *in);

/* A size operand, as the size that it sets. */
cell size_from_operand(inference *known, cell operand, int64_t bound);

/* NULL for an op that is not of their kind. */
const facts *infer_movement(inference *known, const hlo_op *op, const facts *const *in,
                            const cell *sizes);
const facts *infer_reduction(inference *known, const hlo_op *op, const facts *const *in,
                             const cell *sizes);

/* An array cut, or extended with zeros, to other sizes. */
const facts *facts_resized(inference *known, const facts *array, const hlo_shape *shape,
                           const cell *sizes);

/* Runs the op on the reference interpreter. NULL if it fails or takes too long; else held by
 * scratch(). */
hlo_literal *try_evaluate(const hlo_op *op, hlo_literal *const *operands, int64_t work_limit);

static inline cell size_apply(inference *known, opcode code, cell a, cell b) {
  return integer_apply(&known->ring, code, SIZE_TYPE, a, b);
}

#endif
