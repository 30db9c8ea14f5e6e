/* What the shape rules share. Each rule is written once, for declared shapes and actual sizes. */
#ifndef HLO_RULES_RULES_H
#define HLO_RULES_RULES_H

#include "hlo/shape_rule.h"

#include <inttypes.h>

typedef struct shape_query {
  const hlo_op *op;
  /* The operands, at their bounds or at their actual sizes. A dimension is marked dynamic if it is
   * declared so or is short. A rule changes them to the sizes at which the op reads them. */
  hlo_shape *in;
  hlo_shape *out;
  bool actual, strict;
  const int64_t *sizes;   /* With actual sizes: the values of the size operands. */
  arena *memory;          /* With declared shapes: where tuples go. */
  const hlo_shape *whole; /* With declared shapes: the result, if it is not `out`. */
} shape_query;

/* With declared shapes, raises unless the condition holds. A verified op needs no checks. */
#define CHECK(q, condition, ...)                                                                   \
  ((q)->actual || (condition) ? (void)0 : fail_at((q)->op, HLO_INVALID, __VA_ARGS__))

/* op->shape, for a rule that cannot do without it; and the same where it must be an array. */
const hlo_shape *declared_result(const shape_query *q);
const hlo_shape *declared_array(const shape_query *q);

static inline int64_t operand_bound(const shape_query *q, size_t operand, int64_t dimension) {
  return operand_shape(q->op, operand)->dims[dimension];
}

/* Makes the op read a dimension at its bound, or at no less than `size`. */
void read_whole(shape_query *q, size_t operand, int64_t dimension);
void read_at_least(shape_query *q, size_t operand, int64_t dimension, int64_t size);

/* Gives `to` a new last dimension like one of `from`. */
void append_like(hlo_shape *to, const hlo_shape *from, int64_t dimension);

/* Makes two dimensions equal: their bounds must be, and their actual sizes are cut to the lesser.
 */
void tie(shape_query *q, size_t a, int64_t a_dimension, size_t b, int64_t b_dimension);

/* Ties `count` operands from `first` on, in every dimension outside the set `except`. */
void tie_operands(shape_query *q, size_t first, size_t count, uint32_t except);

/* Raises if an actual size is above the result's bound. */
void require_within_bound(const shape_query *q, int64_t dimension, int64_t size);

/* Checks that a list holds distinct dimensions below `rank`, none of them in the set `taken`.
 * Returns `taken` with them added. */
uint32_t check_dimensions(const shape_query *q, const char *name, int_list list, int64_t rank,
                          uint32_t taken);

/* The one entry of op->dimensions, checked against a rank. */
int64_t sole_dimension(const shape_query *q, int rank);

void check_operand_count(const shape_query *q, size_t count);
void check_scalar(const shape_query *q, size_t operand, hlo_type type);
void check_integer_scalar(const shape_query *q, size_t operand);
void check_same_type(const shape_query *q, size_t a, size_t b);

/* Checks that a callee takes and returns the given shapes. `result` may be NULL for any. */
void check_callee(const shape_query *q, size_t callee, const hlo_shape *const *parameters,
                  size_t count, const hlo_shape *result);

/* Checks that a callee takes scalars of the first `count` operands' types twice over, and returns
 * them once: bare if there is one, else as a tuple. */
void check_reducer(const shape_query *q, size_t callee, size_t count);

/* Makes the result of a variadic op: `out` for each of the first `count` operands' types. */
void result_per_operand(shape_query *q, size_t count);

/* With declared shapes, makes the result a tuple of these. */
void result_tuple(shape_query *q, const hlo_shape *elements, size_t count);

/* Checks op->window, which must have `count` dimensions. */
void check_window(const shape_query *q, size_t count);

/* The checked window_count of one dimension of the window over one of operand 0. */
int64_t count_windows(const shape_query *q, size_t index, int64_t dimension, int64_t window_size);

#define OP(id, name, arity, callees, kinds, flags, rule, ...) void rule##_rule(shape_query *q);
#include "hlo/ops.def"

#endif
