/* What the shape rules share. Each rule is written once. Its arithmetic is done on bounds, which
 * gives the declared shape, and at the same time on terms, if a size rule is asked for. */
#ifndef HLO_RULES_RULES_H
#define HLO_RULES_RULES_H

#include "hlo/shape_rule.h"

#include <inttypes.h>

typedef struct dim {
  int64_t bound;
  bool is_dynamic;
  bool adapts;           /* At its bound, it is cut to what it ties with, and never checked. */
  const size_term *term; /* NULL unless a size rule is asked for. */
} dim;

/* A dimension of an operand. Those that tie form a tree, whose root has their size. */
typedef struct operand_dim {
  struct operand_dim *parent;
  dim size;
  bool has_static; /* One in the tree is static, and its size is `static_size`. */
  int64_t static_size;
} operand_dim;

typedef struct recent_leaf {
  const void *identity;
  const size_term *term;
} recent_leaf;

typedef struct shape_query {
  const hlo_op *op;
  bool is_verified;
  operand_dim **dims; /* By operand, then by dimension. */
  hlo_shape *out;
  arena *memory;          /* Where tuples go. */
  const hlo_shape *whole; /* The result, if it is not `out`. */

  size_rule *rule; /* NULL if only the declared shape is wanted; so are the rest. */
  const size_question *question;
  size_checks checks;
  recent_leaf recent[8];
  size_t recent_count;
} shape_query;

#define CHECK(q, condition, ...)                                                                   \
  ((q)->is_verified || (condition) ? (void)0 : fail_at((q)->op, HLO_INVALID, __VA_ARGS__))

static inline const hlo_shape *input(const shape_query *q, size_t operand) {
  return operand_shape(q->op, operand);
}

/* Whether the builder has yet to give tied dimensions one bound. */
static inline bool is_draft(const shape_query *q) { return q->rule && q->question->is_draft; }

/* ---- sizes.c ---- */

dim dim_fixed(shape_query *q, int64_t size);
dim dim_apply(shape_query *q, size_kind kind, dim a, dim b);
dim dim_if_below(shape_query *q, dim a, int64_t limit, dim below, dim otherwise);

static inline dim dim_with(shape_query *q, size_kind kind, dim a, int64_t b) {
  return dim_apply(q, kind, a, dim_fixed(q, b));
}

/* A new term for a dimension's own size, or for the OPERAND_VALUE. */
dim dim_of_operand(shape_query *q, size_t operand, int dimension);

/* Lists a requirement on a and b, if checks are at least as strict as `from`. */
void require(shape_query *q, size_checks from, dim a, dim b, size_requirement requirement);
#define REQUIRE(q, from, a, holds, b, text, ...)                                                   \
  require(q, from, a, b,                                                                           \
          (size_requirement){.relation = (holds), .message = (text), .numbers = {__VA_ARGS__}})

/* ---- query.c ---- */

/* op->shape, for a rule that cannot do without it; and the same where it must be an array. */
const hlo_shape *declared_result(const shape_query *q);
const hlo_shape *declared_array(const shape_query *q);

/* The size at which the op reads a dimension and all that tie with it; and an operand at those. */
dim read_size(shape_query *q, size_t operand, int64_t dimension);
hlo_shape read_shape(shape_query *q, size_t operand);
void read_at(shape_query *q, size_t operand, int64_t dimension, dim size);

/* Makes the op read a dimension at its bound, which is then the only size that passes a check. */
void read_whole(shape_query *q, size_t operand, int64_t dimension);

/* Requires that a dimension have `count` elements, under checks as strict as `from`. */
void require_elements(shape_query *q, size_checks from, size_t operand, int64_t dimension,
                      int64_t count);

/* Makes the op find zeros for those of `count` elements that a dimension lacks. */
void read_at_least(shape_query *q, size_t operand, int64_t dimension, int64_t count);

/* The size as checks see it beside another: one that adapts is cut to that. */
dim adapted(shape_query *q, dim size, dim other);

/* Makes two dimensions equal: their bounds must be, and their sizes are cut to the lesser. */
void tie(shape_query *q, size_t a, int64_t a_dimension, size_t b, int64_t b_dimension);

/* Ties `count` operands from `first` on, in every dimension outside the set `except`. */
void tie_operands(shape_query *q, size_t first, size_t count, uint32_t except);

/* A size for a dimension of the result, which fails the run if it is above the bound. */
dim within_bound(shape_query *q, int64_t dimension, dim size, int64_t bound);

void result_set(shape_query *q, int64_t dimension, dim size);
void result_append(shape_query *q, dim size);

/* Makes the result like an operand as it is read; and a static array with a shape's bounds. */
void result_like(shape_query *q, size_t operand);
void result_full(shape_query *q, const hlo_shape *shape);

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

/* Makes the result a tuple of these. */
void result_tuple(shape_query *q, const hlo_shape *elements, size_t count);

/* Checks op->window, which must have `count` dimensions. */
void check_window(const shape_query *q, size_t count);

/* The extent of `size` elements with `gap` between neighbours. */
dim spread(shape_query *q, dim size, int64_t gap);

/* How many steps of `stride` start within `span`. */
dim steps_within(shape_query *q, dim span, int64_t stride);

/* How many windows of `window_size` fit along a dimension of operand 0, padded and dilated as
 * dimension `index` of the window says. */
dim count_windows(shape_query *q, size_t index, int64_t dimension, dim window_size);

#define OP(id, name, arity, callees, kinds, flags, rule, ...) void rule##_rule(shape_query *q);
#include "hlo/ops.def"

#endif
