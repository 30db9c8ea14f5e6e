/* Shape rules of the ops that move elements to places known before the run. */
#include "hlo/rules/rules.h"

static void check_one_per_dimension(const shape_query *q, const char *name, size_t count) {
  CHECK(q, count == (size_t)q->in[0].rank, "%s has %zu entries, but the operand has rank %d", name,
        count, q->in[0].rank);
}

void iota_rule(shape_query *q) {
  *q->out = *declared_array(q);
  q->out->dynamic = 0;
  sole_dimension(q, q->out->rank);
}

void broadcast_rule(shape_query *q) {
  int_list places = q->op->dimensions;
  *q->out = *declared_array(q);
  q->out->type = q->in[0].type;
  q->out->dynamic = 0;
  check_one_per_dimension(q, "dimensions", places.count);
  check_dimensions(q, "dimensions", places, q->out->rank, 0);
  for (int d = 0; d < q->in[0].rank; d++) {
    CHECK(q, q->in[0].dims[d] == q->out->dims[places.at[d]],
          "dimension %d of the operand must equal dimension %" PRId64 " of %s", d, places.at[d],
          shape_string(q->op->shape));
    shape_set_dim(q->out, places.at[d], q->in[0].dims[d], dim_is_dynamic(&q->in[0], d));
  }
}

void transpose_rule(shape_query *q) {
  check_one_per_dimension(q, "dimensions", q->op->dimensions.count);
  check_dimensions(q, "dimensions", q->op->dimensions, q->in[0].rank, 0);
  q->out->type = q->in[0].type;
  for (int d = 0; d < q->in[0].rank; d++) append_like(q->out, &q->in[0], q->op->dimensions.at[d]);
}

void reverse_rule(shape_query *q) {
  check_dimensions(q, "dimensions", q->op->dimensions, q->in[0].rank, 0);
  *q->out = q->in[0];
}

void concatenate_rule(shape_query *q) {
  int64_t d = sole_dimension(q, q->in[0].rank), total = 0;
  bool dynamic = false;
  tie_operands(q, 0, q->op->operand_count, UINT32_C(1) << d);
  for (size_t i = 0; i < q->op->operand_count; i++) {
    check_same_type(q, 0, i);
    total += q->in[i].dims[d];
    dynamic |= dim_is_dynamic(&q->in[i], d);
    CHECK(q, total <= MAX_ELEMENTS, "the result is too large");
  }
  *q->out = q->in[0];
  shape_set_dim(q->out, d, total, dynamic);
}

static bool is_moderate(int64_t amount) {
  return amount >= -MAX_ELEMENTS && amount <= MAX_ELEMENTS;
}

void pad_rule(shape_query *q) {
  check_scalar(q, 1, q->in[0].type);
  check_one_per_dimension(q, "padding", q->op->padding.count);
  *q->out = q->in[0];
  for (int d = 0; d < q->out->rank; d++) {
    pad_dimension pad = q->op->padding.at[d];
    int64_t size = q->in[0].dims[d], gaps = size > 1 ? size - 1 : 0;
    CHECK(q, pad.interior >= 0, "interior padding cannot be negative");
    CHECK(q,
          is_moderate(pad.low) && is_moderate(pad.high) &&
              pad.interior <= MAX_ELEMENTS / (gaps ? gaps : 1),
          "the padding of dimension %d is too large", d);
    size += pad.low + pad.high + gaps * pad.interior;
    CHECK(q, size >= 0, "the padding makes dimension %d negative", d);
    q->out->dims[d] = size < 0 ? 0 : size;
  }
}

static int64_t slice_length(slice_dimension range, int64_t size) {
  int64_t span = (range.limit < size ? range.limit : size) - range.start;
  return span > 0 ? (span - 1) / range.stride + 1 : 0;
}

void slice_rule(shape_query *q) {
  check_one_per_dimension(q, "slice", q->op->slice.count);
  q->out->type = q->in[0].type;
  for (int d = 0; d < q->in[0].rank; d++) {
    slice_dimension range = q->op->slice.at[d];
    int64_t bound = operand_bound(q, 0, d);
    CHECK(q, range.start >= 0 && range.start <= range.limit && range.limit <= bound,
          "[%" PRId64 ":%" PRId64 "] does not lie within dimension %d", range.start, range.limit,
          d);
    CHECK(q, range.stride >= 1 && range.stride <= MAX_ELEMENTS,
          "the stride of dimension %d must be positive and at most 2^56", d);
    int64_t longest = slice_length(range, bound);
    if (longest == 1) read_at_least(q, 0, d, range.start + 1);
    shape_append(q->out, slice_length(range, q->in[0].dims[d]),
                 longest > 1 && dim_is_dynamic(&q->in[0], d));
  }
}
