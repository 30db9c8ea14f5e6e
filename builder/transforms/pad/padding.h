/* The padder: each value becomes a static array at its bounds, and a scalar for each short size.
 * Sizes come from the size rules, so an op's own rule says only what it must do about padding. */
#ifndef BUILDER_TRANSFORMS_PAD_PADDING_H
#define BUILDER_TRANSFORMS_PAD_PADDING_H

#include "builder/transforms/flat/flat.h"

/* An array or a token. Sizes are s32 scalars within 0..bound, and equal ones are mostly one op. */
typedef struct padded {
  hlo_op *data;
  hlo_op *sizes[MAX_RANK]; /* NULL where the size is the bound. */
  uint32_t dirty;          /* The dimensions past whose size there may be other than zeros. */
} padded;

typedef VECTOR(padded *) padded_list;

/* What all the computations of one padded function share. */
typedef struct pad_job {
  work_tally flattened;
  size_t steps;        /* Equations padded so far. Those of loops may be padded several times. */
  int64_t last_status; /* The number of the latest check. */
  map callees;         /* From a reducer or the like to its padded form. */
} pad_job;

/* One computation that is being written. */
typedef struct padder {
  pad_job *job;
  sketch *sk;
  hlo_builder *b;
  hlo_op *status; /* NULL while no check can have failed. */
  map known;      /* Ops that are made once; see known_op. */
} padder;

/* An op with a size rule. Its inputs have the sizes that they came with. */
typedef struct pad_site {
  padder *p;
  const hlo_op *op;
  padded *const *inputs;
  const size_rule *rule;
  hlo_op **terms;
  hlo_op *sizes[MAX_RANK]; /* The result's. */
  uint32_t dirty;          /* The result's. A rule may clear dimensions. */
} pad_site;

/* Gives the op's static value, which may be a tuple. */
typedef hlo_op *pad_rule(pad_site *site);

/* ---- walk.c ---- */

padder *padder_of(pad_job *job, sketch *sk);
padded_list pad_routine(padder *p, const routine *r, padded_list inputs);

/* Every op with a size rule has one, unless flattening lowers it. */
pad_rule *pad_rule_of(opcode code);

/* For an op with a size rule. */
padded_list pad_array_op(padder *p, const hlo_op *op, padded *const *inputs);

/* A prototype of the op at its bounds, with no checks, and with its callees padded. */
hlo_op static_prototype(padder *p, const hlo_op *op);

/* Copies an op that has no rule, and raises if it has dynamic operands or results. */
padded_list pad_opaque(padder *p, const equation *s, padded_list inputs);

/* The input, at the sizes at which the op reads it; and the data of all inputs, likewise. */
padded *fitted_input(const pad_site *site, size_t index);
op_vector fitted_data(const pad_site *site);

/* The op itself, on these operands. */
hlo_op *add_static(const pad_site *site, op_vector operands);

/* ---- sizes.c ---- */

static inline bool is_size_like(const hlo_shape *shape) {
  return shape->rank == 0 && (shape->type == HLO_S32 || shape->type == HLO_S64);
}

/* Where the op for a key is kept, until the next such call. */
hlo_op **known_op(padder *p, opcode code, const void *a, const void *b, int64_t c);

/* An element-wise op of two integer scalars of one type. */
hlo_op *scalar_op(padder *p, opcode code, hlo_op *a, hlo_op *b);
hlo_op *scalar_as(padder *p, hlo_op *integer, hlo_type type);

bool is_constant_of(const hlo_op *x, int64_t value);
bool is_at_most(padder *p, const hlo_op *a, const hlo_op *b);
int_range scalar_range(padder *p, const hlo_op *integer);

/* As an op even where it is the bound. */
hlo_op *size_along(padder *p, const padded *x, int64_t dimension);

/* An integer scalar as a size: s32, and within 0..bound. NULL if it is always the bound. */
hlo_op *as_size(padder *p, hlo_op *integer, int64_t bound);

/* Sets the site's rule, terms and sizes, and adds the rule's checks. */
void apply_size_rule(pad_site *site);

/* As a `sizes` entry. */
hlo_op *read_size_of(const pad_site *site, size_t input, int64_t dimension);

/* ---- masks.c ---- */

padded *padded_new(hlo_op *data, hlo_op *const *sizes, uint32_t dirty);
uint32_t short_dimensions(const padded *x);
hlo_op *zero_of(padder *p, hlo_type type);
bool is_zero_constant(const hlo_op *scalar);

/* 0, 1, 2... along one dimension of an array with the bounds of `like`. */
hlo_op *positions_along(padder *p, const hlo_shape *like, hlo_type type, int64_t dimension);

/* Whether each element lies within x's sizes in the given dimensions. NULL if all do. */
hlo_op *presence(padder *p, const padded *x, uint32_t dimensions);
hlo_op *both_hold(padder *p, hlo_op *a, hlo_op *b); /* NULL is true. */

/* x's data with a scalar in the padding of these dimensions. */
hlo_op *masked_with(padder *p, padded *x, uint32_t dimensions, hlo_op *filler);

/* The same with zeros, which x then keeps for its later users. */
hlo_op *zeroed(padder *p, padded *x, uint32_t dimensions);

/* Cuts a dimension, or extends it with zeros. */
padded *resized(padder *p, padded *x, int64_t dimension, hlo_op *size);

/* x with another bound, which its size is not above. */
padded *rebounded(padder *p, padded *x, int64_t dimension, int64_t bound);

/* `length` elements of a static array from `start` on, with zeros outside it. `start` is an s32
 * scalar within `range`. */
hlo_op *window_of(padder *p, hlo_op *x, int64_t dimension, hlo_op *start, int_range range,
                  int64_t length);

/* ---- status.c ---- */

enum { ARGUMENT_STATUS = 1 };

/* Gives a new status to runs in which any element of `fails` is true and nothing failed before.
 * `numbers` stand for {0}, {1}... in the message; those that are not constant become `?`. */
void add_check(padder *p, const hlo_op *op, hlo_op *fails, const char *message, op_vector numbers);

/* Checks that an integer scalar is not above a bound, and gives it as_size. */
hlo_op *checked_as_size(padder *p, const hlo_op *op, hlo_op *size, int64_t dimension,
                        int64_t bound);

hlo_op *status_of(padder *p);

/* The final status, given a pred array that says which of the arguments' sizes are not allowed. */
hlo_op *status_with_arguments(padder *p, hlo_op *is_refused);

/* ---- The rules ---- */

pad_rule pad_elementwise, pad_placing, pad_slice, pad_reverse, pad_concatenate, pad_pad,
    pad_reshape, pad_dynamic_reshape, pad_dynamic_slice, pad_dynamic_update_slice, pad_gather,
    pad_scatter, pad_reduce, pad_reduce_window, pad_select_and_scatter, pad_sort, pad_topk, pad_dot,
    pad_convolution, pad_triangular;

padded_list pad_while(padder *p, const equation *s, padded_list inputs);
padded_list pad_conditional(padder *p, const equation *s, padded_list inputs);
padded_list pad_custom_call(padder *p, const equation *s, padded_list inputs);
padded_list pad_lapack(padder *p, const equation *s, padded_list inputs);
padded_list pad_convolution_gradient(padder *p, const hlo_op *op, padded_list inputs);

hlo_op *reversed(padder *p, const padded *x, uint32_t dimensions);

/* Square matrices with a scalar, or one for each, on the padding's diagonal and zeros beside it. */
hlo_op *with_diagonal(padder *p, padded *matrices, hlo_op *value);

#endif
