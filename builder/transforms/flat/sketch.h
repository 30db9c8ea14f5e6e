/* A computation that a transform is writing: a sub-builder, and what is known about its ops.
 * Chiefly that is which run-time sizes are the same, so that most sizes cost no op at all. */
#ifndef BUILDER_TRANSFORMS_FLAT_SKETCH_H
#define BUILDER_TRANSFORMS_FLAT_SKETCH_H

#include "builder/parts.h"
#include "hlo/base/map.h"

typedef VECTOR(hlo_op *) op_vector;

/* A run-time size. Dimensions that share one are equal in every run. */
typedef struct run_size {
  hlo_op *array; /* An array that has it, in `dimension`. */
  int dimension;
  hlo_op *value;            /* As an s32 scalar, once something has needed it. */
  struct run_size *tied[2]; /* If it is the element-wise tie of two others. */
} run_size;

/* An array's shape with its run-time sizes, which are NULL where it is static. */
typedef struct form {
  hlo_shape shape;
  run_size *sizes[MAX_RANK];
} form;

typedef struct sketch_notes {
  run_size **sizes;  /* NULL unless the op is a dynamic array. */
  run_size *as_size; /* A scalar that serves as a size. */
  /* Reverse mode: the op depends on a tangent. It is transposed, and never runs. */
  bool is_linear;
  hlo_op *cotangent; /* The sum so far; NULL is zero. */
  hlo_op *support;   /* If not NULL: selects have made the cotangent 0 where this is false. */
  VECTOR(struct waiting_part) parts; /* What is still to be added to it in place. */
  bool has_sum;                      /* It is sure to have one before any op is transposed. */
  struct linear_call *call;
} sketch_notes;

typedef struct sketch {
  hlo_builder *builder;
  const op_source *outer_source;
  VECTOR(sketch_notes *) notes; /* By op index. */
  bool repeats; /* Reverse mode: it is in a loop, so it must not touch more of an array than it
                   uses. */
  map ties;     /* From a pair of sizes. */
} sketch;

/* Transforms write plain HLO, so this also ends checks for the rest of the public call. Those of
 * the function are copied with its ops. */
sketch *sketch_under(hlo_builder *parent, const char *name);

/* A sketch whose one parameter is a flat tuple with the shapes of `like`; gives its elements. */
sketch *sketch_open(hlo_builder *parent, const char *name, op_vector like, op_vector *elements);

/* Finishes it, with a flat tuple for a root. */
const hlo_computation *sketch_close(sketch *sk, op_vector results);

sketch_notes *notes_of(sketch *sk, const hlo_op *op);

/* A value that stands for one to come, and must not be left in a finished computation. */
hlo_op *sketch_placeholder(sketch *sk, const hlo_shape *shape);

/* Copies into `to` what `roots` need, and the side effects and checks among the first
 * `effects_end`. `images` has an entry per op of `from`: those that are set are not copied, and
 * copies are added.
 */
void sketch_copy(sketch *to, sketch *from, hlo_op **images, op_vector roots, size_t effects_end);

/* The ops so far, in order. Valid until the next is added. */
op_vector sketch_ops(sketch *sk);

/* ---- Lists and tuples ---- */

op_vector op_vector_new(size_t count); /* Of NULLs. */
void op_vector_extend(op_vector *list, op_vector more);
static inline op_vector op_range(op_vector list, size_t first, size_t count) {
  return (op_vector){count ? list.at + first : NULL, count, count};
}
#define APPEND(list, op) PUSH(scratch(), list, op)

/* The arrays and tokens in a value, at any depth. */
op_vector leaves_of(sketch *sk, hlo_op *value);

/* The reverse: takes leaves from `*next` on, and nests them as `structure` does. */
hlo_op *nest_leaves(sketch *sk, const hlo_shape *structure, op_vector leaves, size_t *next);

/* A while over a flat state. */
op_vector flat_while(sketch *sk, const hlo_computation *condition, const hlo_computation *body,
                     op_vector state);

/* A conditional whose branches each take a flat tuple and return one. */
op_vector flat_conditional(sketch *sk, hlo_op *selector, const hlo_computation *const *branches,
                           const op_vector *operands, size_t count);

/* The number of the branch that each selector in an array takes. */
hlo_op *branch_numbers(sketch *sk, hlo_op *selectors, size_t count);

/* ---- Sizes ---- */

form form_of(sketch *sk, const hlo_op *array);
void form_append(form *to, const form *from, int64_t dimension);
void form_set(form *target, int64_t dimension, int64_t bound, run_size *size);

/* The run-time size of an s32 scalar that is not negative. */
run_size *run_size_of(sketch *sk, hlo_op *size);

/* A dimension's size, as an s32 scalar. */
hlo_op *form_size(sketch *sk, const form *of, int64_t dimension);

/* Appends to `to` one dimension that merges those of `from` in first..end-1. */
void form_append_merged(sketch *sk, form *to, const form *from, int first, int end);

/* Notes that `array` has the sizes of `like` wherever both are dynamic, and returns it. */
hlo_op *assume_sizes(sketch *sk, hlo_op *array, const hlo_op *like);

/* Whether two arrays are known to have the same bounds, marks and sizes. */
bool same_sizes(sketch *sk, const hlo_op *a, const hlo_op *b);

/* ---- Arrays of exact forms ---- */

/* Cuts x, or extends it with zeros, to the bounds, marks and sizes of a form or of an array. */
hlo_op *resize_to_form(sketch *sk, hlo_op *x, const form *target);
hlo_op *resize_as(sketch *sk, hlo_op *x, const hlo_op *like);

/* The same for one dimension; a NULL `size` makes it static. */
hlo_op *resize_along(sketch *sk, hlo_op *x, int64_t dimension, int64_t bound, run_size *size);

/* x's elements in row-major order, under a form with as many at its bounds. */
hlo_op *reshape_to_form(sketch *sk, hlo_op *x, const form *target);

/* Dimension i of x becomes `dimensions.at[i]` of the form. */
hlo_op *broadcast_to_form(sketch *sk, hlo_op *x, int_list dimensions, const form *target);
hlo_op *iota_of_form(sketch *sk, const form *target, int64_t dimension);
hlo_op *filled_form(sketch *sk, const form *target, double value);

/* `like` may be a token, which gives a new one. */
hlo_op *filled_as(sketch *sk, const hlo_op *like, double value);

/* Zeros of a shape, with size 0 in every dynamic dimension. */
hlo_op *empty_array(sketch *sk, const hlo_shape *shape);

/* x, declared dynamic at least where `shape` is. */
hlo_op *with_marks(sketch *sk, hlo_op *x, const hlo_shape *shape);

hlo_op *move_dimension(sketch *sk, hlo_op *x, int64_t from, int64_t to);
hlo_op *sum_dimensions(sketch *sk, hlo_op *x, uint32_t dimensions);
hlo_op *converted(sketch *sk, hlo_op *x, hlo_type type);
hlo_op *pad_with_zeros(sketch *sk, hlo_op *x, const pad_dimension *padding);

/* An op like `op`, to change and to add on other operands. */
hlo_op prototype_of(const hlo_op *op);

/* The opcode of a reducer that is one op on its two parameters; else OPCODE_COUNT. */
opcode reducer_opcode(const hlo_computation *reducer);

/* Raises unless an option can be the size of a dimension. */
void check_count(const char *what, int64_t count);

/* The members of a set of dimensions, in scratch(). */
int_list dimensions_in(uint32_t set);
static inline uint32_t first_dimensions(int count) {
  return (uint32_t)((UINT64_C(1) << count) - 1);
}

/* ---- Stacks: arrays whose rows are written one per iteration ---- */

/* `rows` gives the first dimension. Where the row is dynamic, the stack starts with no width. */
form row_stack_form(sketch *sk, const hlo_shape *row, int64_t bound, run_size *rows);
static inline hlo_op *row_stack_new(sketch *sk, const hlo_shape *row, int64_t bound,
                                    run_size *rows) {
  form stack = row_stack_form(sk, row, bound, rows);
  return filled_form(sk, &stack, 0);
}

/* A dimension's size if that is enough, or else at least twice it, which keeps the copies that
 * growth costs in proportion to the elements. */
hlo_op *size_to_hold(sketch *sk, const form *array, int64_t dimension, hlo_op *needed);

/* Extends a narrow row with zeros. A wide one widens the stack: by size_to_hold if `ahead`. */
hlo_op *row_stack_put(sketch *sk, hlo_op *stack, hlo_op *index, hlo_op *row, bool ahead);

/* A row of any array, with the sizes that the array has. */
hlo_op *row_stack_get(sketch *sk, hlo_op *stack, hlo_op *index);

#endif
