/* Random dynamic programs whose results every correct backend agrees on.
 *
 * A program grows by moves, each of which adds a few ops to a value made earlier. Every value is
 * computed at once, so a move knows the actual sizes and can keep to what XLA defines. Floats that
 * later moves may use are whole numbers below EXACT_LIMIT, which makes their arithmetic exact in
 * any order and at any extra precision.
 *
 * C leaves the order of a call's arguments open, so no expression may draw twice. */
#ifndef CONFORMANCE_GENERATOR_GENERATOR_H
#define CONFORMANCE_GENERATOR_GENERATOR_H

#include "conformance/subject.h"
#include "dynhlo/dynamic.h"

enum { MOST_RANK = 4, MOST_MOVES = 64, MOST_ELEMENTS = 2048, EXACT_LIMIT = 256 };

typedef struct extent {
  int64_t bound, size;
  hlo_op *size_op; /* NULL if static. */
} extent;

typedef struct form {
  hlo_type type;
  int64_t rank;
  extent dims[MOST_RANK];
} form;

typedef struct term {
  hlo_op *op;
  form form;
  bool is_used;
} term;

typedef struct generator {
  uint64_t state;
  bool has_dynamic_entry;
  hlo_builder *builder;
  term terms[MOST_MOVES + 1];
  size_t term_count;
  VECTOR(hlo_literal *) arguments;
  VECTOR(hlo_op *) results;
} generator;

/* From `least` to `most`, both included. */
int64_t draw_integer(generator *g, int64_t least, int64_t most);
#define DRAW_FROM(g, choices) (choices)[draw_integer(g, 0, sizeof(choices) / sizeof *(choices)-1)]

hlo_type draw_type(generator *g);

/* Most often dynamic, with a size of 0, 1, the bound or one less. */
extent draw_extent(generator *g);

int64_t draw_dimension(generator *g, const term *x);

extent fixed_extent(int64_t size);
form with_type(form shape, hlo_type type);

/* New parameters, which hold whole numbers in a range, or else any that suit the type. */
hlo_op *input_between(generator *g, form shape, int64_t least, int64_t most);
hlo_op *new_input(generator *g, form shape);
hlo_op *scalar_input(generator *g, hlo_type type, int64_t value);

/* An earlier value or a new parameter, with exactly this type, these bounds and these sizes. */
hlo_op *partner(generator *g, form shape);

/* Makes a value part of the result. */
void add_result(generator *g, hlo_op *value);

/* Whether the type's sums and products of a few thousand values are exact, or wrap exactly. */
bool sums_exactly(hlo_type type);

/* An element-wise op of two operands that can be folded in any order. */
const char *draw_reducer(generator *g, hlo_type type);

/* Returns a new value made from x, or NULL, before it has added a parameter, if x does not suit. */
typedef hlo_op *move(generator *g, const term *x);

/* Each ends at NULL. */
extern move *const elementwise_moves[], *const movement_moves[], *const reduction_moves[],
                                                                     *const control_moves[];

typedef struct generated_case {
  hlo_module *module;
  hlo_literal *arguments, *result;
} generated_case;

/* The case in the convention of hlo_padded. The result is laid out from the original's. */
generated_case padded_case(generated_case original);

#endif
