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

/* Whether a computation holds if its static parameters are made dynamic: it was built here, and
 * nothing noted that it took a static size for granted. */
bool is_generic_in_sizes(const hlo_builder *builder, const hlo_computation *computation);
void note_static_size(hlo_builder *builder);

/* If the op has a check, keeps it though nothing needs its value. */
void keep_check(hlo_builder *builder, const hlo_op *op);

/* Whether checks are kept only while this op is needed, so that no shortcut may pass it by. */
bool holds_checks(const hlo_builder *builder, const hlo_op *op);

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

/* A slice leaves static what it makes 0 or 1 long. This gives dimension d, which was sliced from
 * `start`, the elements that x has there. */
hlo_op *restore_short_size(hlo_builder *builder, hlo_op *sliced, hlo_op *x, int64_t d,
                           int64_t start);

/* A slice in which every dynamic dimension gives just the elements that it has. */
hlo_op *slice_exactly(hlo_builder *builder, hlo_op *x, int64_t dimension, slice_dimension range);

/* These keep the dimension's size, as far as the new bound lets them. */
hlo_op *lower_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);
hlo_op *raise_bound_to(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);
hlo_op *change_bound(hlo_builder *builder, hlo_op *x, int64_t dimension, int64_t bound);

/* Removes a set of static dimensions of size 1. */
hlo_op *drop_dimensions(hlo_builder *builder, hlo_op *x, uint32_t dropped);

/* A broadcast to the bounds of `shape`, in which a static 1 expands. */
hlo_op *broadcast_at_bounds(hlo_builder *builder, hlo_op *x, const hlo_shape *shape,
                            const int64_t *dimensions);

/* ---- filler.c ---- */

/* Whether a dimension is static and made of broadcasts and iotas, and so adapts to a dynamic one.
 */
bool is_filler(const hlo_builder *builder, const hlo_op *x, int64_t dimension);
uint32_t filler_dimensions(const hlo_builder *builder, const hlo_op *x);

/* Makes a new op count as data in its other dimensions, whatever it is made of. Returns it. */
hlo_op *filler_only_along(hlo_builder *builder, hlo_op *x, uint32_t dimensions);

/* ---- checks.c ---- */

/* For an op with a size rule that is not element-wise: adds the checks that builder_checks asks
 * for, and then gives the operands the bounds that the op needs. add_matched also adds the op. */
void match_sizes(hlo_builder *builder, hlo_op *op, hlo_op **operands, size_t count);
hlo_op *add_matched(hlo_builder *builder, hlo_op *op, hlo_op *const *given, size_t count);

/* Fails the run unless two integer scalars, which are {0} and {1} in the message, are equal. */
void require_equal_sizes(hlo_builder *builder, hlo_op *a, hlo_op *b, const char *message);

/* The rule of a verified op, at the sizes that these operands declare; and the value of each of a
 * rule's terms, as an s64 scalar. Both are in scratch(). */
const size_rule *declared_size_rule(hlo_builder *builder, const hlo_op *op,
                                    hlo_op *const *operands);
hlo_op **size_rule_values(hlo_builder *builder, const size_rule *rule, hlo_op *const *operands);

/* ---- copy.c ---- */

/* Whether the op would tie otherwise if its operands had these shapes, which may have more `<=`. */
bool marks_change_meaning(const hlo_op *op, const hlo_shape *const *shapes);

/* A copy of such an op that still gives what the original does. */
hlo_op *copy_keeping_meaning(hlo_builder *builder, const hlo_op *op, hlo_op *const *given);

/* ---- The op families ---- */

/* An element-wise op, with implicit broadcasts and checks; and one that has no attributes. */
hlo_op *add_broadcasting(hlo_builder *builder, hlo_op *op, hlo_op *const *given, size_t count);
hlo_op *add_elementwise(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count);

/* An order that says nothing of the operands' type, as a total one of integers, is dropped. */
hlo_op *add_comparison(hlo_builder *builder, hlo_op *x, hlo_op *y, int64_t direction,
                       int64_t order);

/* The scalar that a reduction by an opcode such as "add" starts from. */
hlo_op *starting_value(hlo_builder *builder, const char *opcode, hlo_type type);

/* A scatter's combiner that keeps the updates of `count` inputs. */
const hlo_computation *overwriter(hlo_builder *builder, hlo_op *const *inputs, size_t count);

/* hlo_call, with derivative rules or NULL. */
hlo_op *add_call(hlo_builder *builder, const hlo_computation *callee, hlo_op *const *given,
                 size_t count, const derivative_rules *rules);

/* A computation that only calls `callee`, with these rules. */
const hlo_computation *with_rules(hlo_builder *builder, const hlo_computation *callee,
                                  const derivative_rules *rules);

/* What selects a branch: a pred scalar, and an s32 one. add_conditional takes either. */
hlo_op *checked_predicate(const hlo_builder *builder, hlo_op *predicate);
hlo_op *checked_branch_index(const hlo_builder *builder, hlo_op *index);
hlo_op *add_conditional(hlo_builder *builder, hlo_op *selector,
                        const hlo_computation *const *branches, hlo_op *const *given, size_t count);

/* Whether `given` has a `<=` that the compatible shape `declared` lacks. */
bool varies_more(const hlo_shape *given, const hlo_shape *declared);

/* A copy in scratch() of a call's operands, with the bounds of the callee's parameters. */
hlo_op **fitted_arguments(hlo_builder *builder, const hlo_computation *callee, hlo_op *const *given,
                          size_t count);

/* A callee that takes as static what these operands have dynamic is built again for them. */
const hlo_computation *callee_for(hlo_builder *builder, const hlo_computation *callee,
                                  hlo_op *const *operands, size_t count);

/* `shape`, with the bound of `other` in each dimension that is dynamic in both. */
const hlo_shape *with_bounds_of(const hlo_shape *shape, const hlo_shape *other, bool may_lower);

/* The callee, followed by hlo_conform if it has another result. */
const hlo_computation *conformed_callee(hlo_builder *builder, const hlo_computation *callee,
                                        const hlo_shape *result);

/* A conditional's branches, in scratch(), each with the `<=` marks that its operand gives it. Fits
 * the operands to them. */
const hlo_computation **checked_branches(hlo_builder *builder,
                                         const hlo_computation *const *branches, hlo_op **operands,
                                         size_t count);

/* Integers as s32 or s64, without wrapping. */
hlo_op *as_index(hlo_builder *builder, hlo_op *x, hlo_type type);

/* HLO's own dynamic-update-slice, in which a dynamic update with the bound of x imposes its size.
 */
hlo_op *add_update(hlo_builder *builder, hlo_op *x, hlo_op *update, hlo_op *const *starts,
                   size_t rank);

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
