/* What the builder's op families share. Everything here raises. */
#ifndef BUILDER_PARTS_H
#define BUILDER_PARTS_H

#include "builder/builder.h"
#include "hlo/base/integers.h"

#include <inttypes.h>

static inline uint32_t only_dimension(int64_t dimension) { return UINT32_C(1) << dimension; }

static inline hlo_op op_calling(opcode code, const hlo_computation *const *callees, size_t count) {
  hlo_op op = op_blank(code);
  op.callees = callees;
  op.callee_count = count;
  return op;
}

/* ---- builder.c ---- */

/* Where the builder keeps an op that is made once for a key; valid until the next such call. */
typedef struct op_key {
  uint64_t words[4];
} op_key;
hlo_op **remembered_op(hlo_builder *builder, op_key key);

/* The same, under the whole root, for a computation by a description of it. */
const hlo_computation **remembered_computation(hlo_builder *builder, const char *description);

/* ---- add.c ---- */

/* A copy without layouts that modules can share. */
const hlo_shape *own_shape(hlo_builder *builder, const hlo_shape *shape);
const op_source *own_source(hlo_builder *builder, const op_source *source);

/* An op with no attributes; and one with only `dimensions`. */
hlo_op *add_plain(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count);
hlo_op *add_along(hlo_builder *builder, opcode code, int_list dimensions, hlo_op *const *operands,
                  size_t count);

/* ---- arguments.c: each checks what a caller has passed. ---- */

void check_array_argument(const void *array, size_t count, size_t most, const char *what);
void check_type(hlo_type type);

/* A list with no more entries than an array can have dimensions. */
int_list checked_list(const int64_t *values, size_t count);

/* A list of distinct dimensions below `rank`. */
int_list checked_dimensions(const int64_t *dimensions, size_t count, int rank);

/* Raises unless x is an array of that rank. */
const hlo_shape *checked_rank(const hlo_builder *builder, const hlo_op *x, size_t rank);

/* A copy of the operands in scratch(), with room for `spare` more. */
hlo_op **checked_operands(const hlo_builder *builder, hlo_op *const *operands, size_t count,
                          size_t spare);

/* ---- bounds.c: changes of bounds and marks that need no value inference. ---- */

hlo_op *s32_constant(hlo_builder *builder, int64_t value);

/* A slice in which every dynamic dimension gives just the elements that it has. */
hlo_op *slice_exactly(hlo_builder *builder, hlo_op *x, int64_t dimension, slice_dimension range);

/* These keep the dimension's size, as far as the new bound lets them. */
hlo_op *lower_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);
hlo_op *raise_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);
hlo_op *change_bound(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);

/* Slice dimensions that must be equal to the least bound among them. What is wrong in other ways,
 * such as static sizes that differ, is left for the op's shape rule to report. */
void match_pair(hlo_builder *builder, hlo_op **a, int64_t a_dimension, hlo_op **b,
                int64_t b_dimension);
void match_operands(hlo_builder *builder, hlo_op **operands, size_t count, uint32_t except);

/* Removes a set of static dimensions of size 1. */
hlo_op *drop_dimensions(hlo_builder *builder, hlo_op *x, uint32_t dropped);

/* A broadcast to the bounds of `shape`, in which a static 1 expands. */
hlo_op *broadcast_at_bounds(hlo_builder *builder, hlo_op *x, const hlo_shape *shape,
                            const int64_t *dimensions);

/* ---- The op families ---- */

/* Any element-wise op with no attributes, with implicit broadcasts. */
hlo_op *add_elementwise(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count);

/* A scatter's combiner that keeps the updates of `count` inputs. */
const hlo_computation *overwriter(hlo_builder *builder, hlo_op *const *inputs, size_t count);

/* What selects a branch: a pred scalar, and an s32 one. add_conditional takes either. */
hlo_op *checked_predicate(const hlo_builder *builder, hlo_op *predicate);
hlo_op *checked_branch_index(const hlo_builder *builder, hlo_op *index);
hlo_op *add_conditional(hlo_builder *builder, hlo_op *selector,
                        const hlo_computation *const *branches, hlo_op *const *given, size_t count);

/* A conditional's branches, in scratch(), each with the `<=` marks that its operand gives it. */
const hlo_computation **checked_branches(hlo_builder *builder,
                                         const hlo_computation *const *branches,
                                         hlo_op *const *operands, size_t count);

indexing_attributes read_indexing(const hlo_indexing *indexing);
hlo_op *add_gather(hlo_builder *builder, hlo_op *x, hlo_op *indices,
                   const indexing_attributes *map);

/* `count` dimensions of a window, in scratch(). `sizes` replaces the window's own unless NULL. */
window_dimension *read_window(const hlo_window *given, size_t count, const int64_t *sizes,
                              bool *same_padding);

/* ---- same_padding.c: each is builder_add_on for an op whose window is to have SAME padding at the
 * actual sizes. ---- */

hlo_op *add_same_reduce_window(hlo_builder *builder, const hlo_op *prototype,
                               hlo_op *const *operands, size_t count);
hlo_op *add_same_convolution(hlo_builder *builder, const hlo_op *prototype, hlo_op *input,
                             hlo_op *kernel);

/* Sets SAME padding, and returns the dimensions in which it depends on the actual size. */
uint32_t set_same_paddings(window_dimension *dimensions, const hlo_shape *shape);

/* Adds a select-and-scatter of a tuple of operands, whose `dimensions` set_same_paddings has set.
 */
hlo_op *scatter_by_padding(hlo_builder *builder, hlo_op *op, window_dimension *dimensions,
                           uint32_t varying, hlo_op *operands);

#endif
