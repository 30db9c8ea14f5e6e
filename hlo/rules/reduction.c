/* Shape rules of the ops that combine or order elements. */
#include "hlo/rules/rules.h"

/* Arrays, then one initial value each. Returns how many arrays there are. */
static size_t tie_reduced_arrays(shape_query *q) {
  CHECK(q, q->op->operand_count % 2 == 0, "it takes arrays, and one initial value per array");
  size_t count = q->op->operand_count / 2;
  for (size_t i = 0; i < count; i++) check_scalar(q, count + i, input(q, i)->type);
  check_reducer(q, 0, count);
  tie_operands(q, 0, count, 0);
  return count;
}

void reduce_rule(shape_query *q) {
  size_t count = tie_reduced_arrays(q);
  uint32_t reduced = check_dimensions(q, "dimensions", q->op->dimensions, input(q, 0)->rank, 0);
  for (int d = 0; d < input(q, 0)->rank; d++)
    if (!set_has(reduced, d)) result_append(q, read_size(q, 0, d));
  result_per_operand(q, count);
}

static bool lies_between(int64_t value, int64_t lowest) {
  return value >= lowest && value <= MAX_ELEMENTS;
}

void check_window(const shape_query *q, size_t count) {
  CHECK(q, q->op->window.count == count, "its window has %zu dimensions, but needs %zu",
        q->op->window.count, count);
  for (size_t i = 0; !q->is_verified && i < count; i++) {
    const window_dimension *w = &q->op->window.at[i];
    CHECK(q,
          lies_between(w->size, q->op->opcode != OP_CONVOLUTION) && lies_between(w->stride, 1) &&
              lies_between(w->window_dilation, 1) && lies_between(w->base_dilation, 1),
          "the size, stride and dilations of window dimension %zu must be positive", i);
    CHECK(q,
          lies_between(w->padding_low, -MAX_ELEMENTS) &&
              lies_between(w->padding_high, -MAX_ELEMENTS) &&
              w->size <= MAX_ELEMENTS / w->window_dilation,
          "window dimension %zu is too large", i);
  }
}

dim count_windows(shape_query *q, size_t index, int64_t dimension, dim window_size) {
  const window_dimension *w = &q->op->window.at[index];
  dim size = read_size(q, 0, dimension);
  CHECK(q, size.bound <= MAX_ELEMENTS / w->base_dilation, "the dilated operand is too large");
  dim padded = dim_with(q, SIZE_ADD, spread(q, size, w->base_dilation - 1),
                        w->padding_low + w->padding_high);
  dim reach = spread(q, window_size, w->window_dilation - 1);
  dim starts = dim_with(q, SIZE_ADD, dim_apply(q, SIZE_SUBTRACT, padded, reach), 1);
  dim count = steps_within(q, starts, w->stride);
  /* Not even an empty window fits into nothing. */
  dim if_empty = dim_if_below(q, padded, 1, dim_with(q, SIZE_MULTIPLY, count, 0), count);
  return dim_if_below(q, reach, 1, if_empty, count);
}

void reduce_window_rule(shape_query *q) {
  size_t count = tie_reduced_arrays(q);
  check_window(q, (size_t)input(q, 0)->rank);
  for (int d = 0; d < input(q, 0)->rank; d++)
    result_append(q, count_windows(q, (size_t)d, d, dim_fixed(q, q->op->window.at[d].size)));
  result_per_operand(q, count);
}

/* A comparator takes two scalars from each of the first `count` operands. */
static void check_comparator(const shape_query *q, size_t count) {
  if (q->is_verified) return;
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, 2 * count);
  for (size_t i = 0; i < count; i++)
    scalars[2 * i] = scalars[2 * i + 1] = shape_keep(scratch(), shape_scalar(input(q, i)->type));
  check_callee(q, 0, scalars, 2 * count, &(hlo_shape){.type = HLO_PRED});
}

void select_and_scatter_rule(shape_query *q) {
  check_same_type(q, 0, 1);
  check_scalar(q, 2, input(q, 0)->type);
  check_comparator(q, 1);
  check_reducer(q, 1, 1);
  check_window(q, (size_t)input(q, 0)->rank);
  CHECK(q, input(q, 1)->rank == input(q, 0)->rank, "the source and the operand differ in rank");
  for (int d = 0; d < input(q, 0)->rank; d++) {
    dim windows = count_windows(q, (size_t)d, d, dim_fixed(q, q->op->window.at[d].size));
    dim source = read_size(q, 1, d), first = adapted(q, windows, source);
    CHECK(q,
          windows.bound == source.bound ||
              (is_draft(q) && (windows.is_dynamic || source.is_dynamic)),
          "dimension %d has %" PRId64 " windows, but the source has %" PRId64 " elements", d,
          windows.bound, source.bound);
    REQUIRE(q, SIZES_STRICT, first, SIZES_EQUAL, adapted(q, source, first),
            "dimension {2} has {0} windows, but the source has {1} elements", d);
    windows.term = dim_apply(q, SIZE_MINIMUM, windows, source).term;
    read_at(q, 1, d, windows);
  }
  result_like(q, 0);
}

void sort_rule(shape_query *q) {
  sole_dimension(q, input(q, 0)->rank);
  check_comparator(q, q->op->operand_count);
  tie_operands(q, 0, q->op->operand_count, 0);
  result_like(q, 0);
  result_per_operand(q, q->op->operand_count);
}

void topk_rule(shape_query *q) {
  int last = input(q, 0)->rank - 1;
  int64_t k = q->op->topk.k;
  CHECK(q, last >= 0 && k >= 0 && k <= input(q, 0)->dims[last],
        "k=%" PRId64 " does not fit the operand's last dimension", k);
  CHECK(q, input(q, 0)->dims[last] <= INT32_MAX, "its indices do not fit in s32");
  require_elements(q, SIZES_EXACT, 0, last, k);
  result_like(q, 0);
  result_set(q, last, dim_fixed(q, k));
  hlo_shape results[] = {*q->out, *q->out};
  results[1].type = HLO_S32;
  result_tuple(q, results, 2);
}

void batch_norm_rule(shape_query *q) {
  const hlo_op *op = q->op;
  int64_t feature = op->batch_norm.feature_index;
  bool is_gradient = op->opcode == OP_BATCH_NORM_GRAD;
  size_t vectors_end = op->operand_count - is_gradient;
  CHECK(q, feature >= 0 && feature < input(q, 0)->rank, "feature_index is out of range");
  for (size_t i = 1; i < op->operand_count; i++) {
    int rank = i < vectors_end ? 1 : input(q, 0)->rank;
    check_same_type(q, 0, i);
    CHECK(q, input(q, i)->rank == rank, "operand %zu must have rank %d", i, rank);
  }
  for (size_t i = 1; i < vectors_end; i++) tie(q, 0, feature, i, 0);
  for (int d = 0; is_gradient && d < input(q, 0)->rank; d++) tie(q, 0, d, vectors_end, d);
  result_like(q, 0);
  if (op->opcode != OP_BATCH_NORM_INFERENCE)
    result_tuple(q, (hlo_shape[]){*q->out, read_shape(q, 1), read_shape(q, 1)}, 3);
}
