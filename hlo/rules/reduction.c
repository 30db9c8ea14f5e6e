/* Shape rules of the ops that combine or order elements. */
#include "hlo/base/integers.h"
#include "hlo/rules/rules.h"

/* Arrays, then one initial value each. Returns how many arrays there are. */
static size_t tie_reduced_arrays(shape_query *q) {
  CHECK(q, q->op->operand_count % 2 == 0, "it takes arrays, and one initial value per array");
  size_t count = q->op->operand_count / 2;
  for (size_t i = 0; i < count; i++) check_scalar(q, count + i, q->in[i].type);
  check_reducer(q, 0, count);
  tie_operands(q, 0, count, 0);
  return count;
}

void reduce_rule(shape_query *q) {
  size_t count = tie_reduced_arrays(q);
  uint32_t reduced = check_dimensions(q, "dimensions", q->op->dimensions, q->in[0].rank, 0);
  for (int d = 0; d < q->in[0].rank; d++)
    if (!set_has(reduced, d)) append_like(q->out, &q->in[0], d);
  result_per_operand(q, count);
}

int64_t window_count(const window_dimension *dimension, int64_t size, int64_t window_size) {
  int64_t padded =
      dilated(size, dimension->base_dilation) + dimension->padding_low + dimension->padding_high;
  int64_t reach = dilated(window_size, dimension->window_dilation);
  return padded <= 0 || reach > padded ? 0 : (padded - reach) / dimension->stride + 1;
}

static bool lies_between(int64_t value, int64_t lowest) {
  return value >= lowest && value <= MAX_ELEMENTS;
}

void check_window(const shape_query *q, size_t count) {
  CHECK(q, q->op->window.count == count, "its window has %zu dimensions, but needs %zu",
        q->op->window.count, count);
  for (size_t i = 0; !q->actual && i < count; i++) {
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

int64_t count_windows(const shape_query *q, size_t index, int64_t dimension, int64_t window_size) {
  const window_dimension *w = &q->op->window.at[index];
  int64_t size = q->in[0].dims[dimension];
  CHECK(q, size <= MAX_ELEMENTS / w->base_dilation, "the dilated operand is too large");
  return window_count(w, size, window_size);
}

void reduce_window_rule(shape_query *q) {
  size_t count = tie_reduced_arrays(q);
  check_window(q, (size_t)q->in[0].rank);
  *q->out = q->in[0];
  for (int d = 0; d < q->out->rank; d++)
    q->out->dims[d] = count_windows(q, (size_t)d, d, q->op->window.at[d].size);
  result_per_operand(q, count);
}

/* A comparator takes two scalars from each of the first `count` operands. */
static void check_comparator(const shape_query *q, size_t count) {
  if (q->actual) return;
  const hlo_shape **scalars = NEW_ARRAY(scratch(), const hlo_shape *, 2 * count);
  for (size_t i = 0; i < count; i++)
    scalars[2 * i] = scalars[2 * i + 1] = shape_keep(scratch(), shape_scalar(q->in[i].type));
  check_callee(q, 0, scalars, 2 * count, &(hlo_shape){.type = HLO_PRED});
}

void select_and_scatter_rule(shape_query *q) {
  hlo_shape *source = &q->in[1];
  check_same_type(q, 0, 1);
  check_scalar(q, 2, q->in[0].type);
  check_comparator(q, 1);
  check_reducer(q, 1, 1);
  check_window(q, (size_t)q->in[0].rank);
  CHECK(q, source->rank == q->in[0].rank, "the source and the operand differ in rank");
  for (int d = 0; d < source->rank; d++) {
    int64_t windows = count_windows(q, (size_t)d, d, q->op->window.at[d].size);
    bool both_dynamic = dim_is_dynamic(source, d) && dim_is_dynamic(&q->in[0], d);
    if (windows != source->dims[d] && (!q->actual || (q->strict && both_dynamic)))
      fail_at(q->op, q->actual ? HLO_RUN_FAILED : HLO_INVALID,
              "dimension %d has %" PRId64 " windows, but the source has %" PRId64 " elements", d,
              windows, source->dims[d]);
    if (windows < source->dims[d]) source->dims[d] = windows;
  }
  *q->out = q->in[0];
}

void sort_rule(shape_query *q) {
  sole_dimension(q, q->in[0].rank);
  check_comparator(q, q->op->operand_count);
  tie_operands(q, 0, q->op->operand_count, 0);
  *q->out = q->in[0];
  result_per_operand(q, q->op->operand_count);
}

void topk_rule(shape_query *q) {
  int last = q->in[0].rank - 1;
  int64_t k = q->op->topk.k;
  CHECK(q, last >= 0 && k >= 0 && k <= q->in[0].dims[last],
        "k=%" PRId64 " does not fit the operand's last dimension", k);
  CHECK(q, q->in[0].dims[last] <= INT32_MAX, "its indices do not fit in s32");
  read_at_least(q, 0, last, k);
  *q->out = q->in[0];
  shape_set_dim(q->out, last, k, false);
  hlo_shape results[] = {*q->out, *q->out};
  results[1].type = HLO_S32;
  result_tuple(q, results, 2);
}

void batch_norm_rule(shape_query *q) {
  const hlo_op *op = q->op;
  int64_t feature = op->batch_norm.feature_index;
  bool is_gradient = op->opcode == OP_BATCH_NORM_GRAD;
  size_t vectors_end = op->operand_count - is_gradient;
  CHECK(q, feature >= 0 && feature < q->in[0].rank, "feature_index is out of range");
  for (size_t i = 1; i < op->operand_count; i++) {
    int rank = i < vectors_end ? 1 : q->in[0].rank;
    check_same_type(q, 0, i);
    CHECK(q, q->in[i].rank == rank, "operand %zu must have rank %d", i, rank);
  }
  /* The second pass takes the least size back to the operands tied before it was seen. */
  for (int pass = 0; pass < 2; pass++, q->strict = false) {
    for (size_t i = 1; i < vectors_end; i++) tie(q, 0, feature, i, 0);
    for (int d = 0; is_gradient && d < q->in[0].rank; d++) tie(q, 0, d, vectors_end, d);
  }
  *q->out = q->in[0];
  if (op->opcode != OP_BATCH_NORM_INFERENCE)
    result_tuple(q, (hlo_shape[]){q->in[0], q->in[1], q->in[1]}, 3);
}
