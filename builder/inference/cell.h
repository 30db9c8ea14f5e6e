/* A cell is what is known of one element, or of one size. */
#ifndef BUILDER_INFERENCE_CELL_H
#define BUILDER_INFERENCE_CELL_H

#include "builder/inference/polynomial.h"
#include "hlo/ir.h"

typedef struct cell {
  union {
    interval range; /* Integers and pred. */
    struct {        /* Floats, NaN aside. A complex constant keeps its two parts here. */
      double low, high;
    };
  };
  /* Integers: a polynomial equal to the value, or NULL; constants need none. If `wraps`, the two
   * are equal only modulo 2^bits, which is enough to see that `p + (n - p)` is n. */
  const polynomial *form;
  bool wraps;
  bool is_constant;
  bool may_be_nan;
} cell;

/* The type in which sizes and counts are reckoned. */
enum { SIZE_TYPE = HLO_S64 };

interval type_range(hlo_type type);

cell cell_unknown(hlo_type type);
cell cell_of_scalar(hlo_type type, scalar value);
cell cell_of_range(interval range);
static inline cell cell_of_integer(wide value) { return cell_of_range(interval_of(value)); }

static inline cell cell_without_form(cell value) {
  value.form = NULL;
  value.wraps = false;
  return value;
}

/* The least or greatest value; a constant's value either way. */
scalar cell_lower(hlo_type type, cell value);
scalar cell_upper(hlo_type type, cell value);

/* An integer with a new symbol, unless it has a form already or is constant. */
cell cell_named(algebra *ring, cell value);

/* A polynomial that equals an integer: exactly, or modulo 2^bits. NULL if there is none. */
const polynomial *cell_form(algebra *ring, cell value);
const polynomial *cell_form_modulo(algebra *ring, cell value);

/* The integer of `type` that a polynomial with the given range wraps to. */
cell cell_wrapped(algebra *ring, hlo_type type, interval range, const polynomial *form);

/* An integer of which more has been learnt. */
cell cell_restricted(algebra *ring, cell value, interval range);

/* Anything from one to the other. With a NULL `ring` it has no form, and so may stand for many
 * elements at once. */
cell cell_join(algebra *ring, hlo_type type, cell a, cell b);

/* The range of a - b, without wrapping. */
interval cell_excess(algebra *ring, cell a, cell b);

/* Whether two integers are provably equal. */
bool cell_same(algebra *ring, cell a, cell b);

/* An op on integers of one type; a unary op ignores `b`. */
cell integer_apply(algebra *ring, opcode code, hlo_type type, cell a, cell b);

/* The range of an op that has no symbolic rule. It lies outside the type's if the op may wrap. */
interval integer_range(opcode code, hlo_type type, interval a, interval b);

/* An element-wise op that has a float operand or result. */
cell float_apply(const hlo_op *op, const cell *operands);

/* Any element-wise op but map. */
cell cell_apply(algebra *ring, const hlo_op *op, const cell *operands);

#endif
