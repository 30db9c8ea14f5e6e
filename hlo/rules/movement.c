/* Shape rules of the ops that move elements to places known before the run. */
#include "hlo/rules/rules.h"

static void check_one_per_dimension(const shape_query *q, const char *name, size_t count) {
  CHECK(q, count == (size_t)input(q, 0)->rank, "%s has %zu entries, but the operand has rank %d",
        name, count, input(q, 0)->rank);
}

void iota_rule(shape_query *q) {
  result_full(q, declared_array(q));
  sole_dimension(q, q->out->rank);
}

void broadcast_rule(shape_query *q) {
  int_list places = q->op->dimensions;
  result_full(q, declared_array(q));
  q->out->type = input(q, 0)->type;
  check_one_per_dimension(q, "dimensions", places.count);
  check_dimensions(q, "dimensions", places, q->out->rank, 0);
  for (int d = 0; d < input(q, 0)->rank; d++) {
    CHECK(q, input(q, 0)->dims[d] == q->out->dims[places.at[d]],
          "dimension %d of the operand must equal dimension %" PRId64 " of %s", d, places.at[d],
          shape_string(q->op->shape));
    result_set(q, places.at[d], read_size(q, 0, d));
  }
}

void transpose_rule(shape_query *q) {
  check_one_per_dimension(q, "dimensions", q->op->dimensions.count);
  check_dimensions(q, "dimensions", q->op->dimensions, input(q, 0)->rank, 0);
  q->out->type = input(q, 0)->type;
  for (int d = 0; d < input(q, 0)->rank; d++)
    result_append(q, read_size(q, 0, q->op->dimensions.at[d]));
}

void reverse_rule(shape_query *q) {
  check_dimensions(q, "dimensions", q->op->dimensions, input(q, 0)->rank, 0);
  result_like(q, 0);
}

void concatenate_rule(shape_query *q) {
  int64_t d = sole_dimension(q, input(q, 0)->rank);
  tie_operands(q, 0, q->op->operand_count, UINT32_C(1) << d);
  dim total = dim_fixed(q, 0);
  for (size_t i = 0; i < q->op->operand_count; i++) {
    check_same_type(q, 0, i);
    total = dim_apply(q, SIZE_ADD, total, read_size(q, i, d));
    CHECK(q, total.bound <= MAX_ELEMENTS, "the result is too large");
  }
  result_like(q, 0);
  result_set(q, d, total);
}

static bool is_moderate(int64_t amount) {
  return amount >= -MAX_ELEMENTS && amount <= MAX_ELEMENTS;
}

dim spread(shape_query *q, dim size, int64_t gap) {
  dim gaps = dim_with(q, SIZE_MAXIMUM, dim_with(q, SIZE_SUBTRACT, size, 1), 0);
  return dim_apply(q, SIZE_ADD, size, dim_with(q, SIZE_MULTIPLY, gaps, gap));
}

dim steps_within(shape_query *q, dim span, int64_t stride) {
  span = dim_with(q, SIZE_MAXIMUM, span, 0);
  return dim_with(q, SIZE_DIVIDE, dim_with(q, SIZE_ADD, span, stride - 1), stride);
}

void pad_rule(shape_query *q) {
  check_scalar(q, 1, input(q, 0)->type);
  check_one_per_dimension(q, "padding", q->op->padding.count);
  result_like(q, 0);
  for (int d = 0; d < q->out->rank; d++) {
    pad_dimension pad = q->op->padding.at[d];
    dim size = read_size(q, 0, d);
    CHECK(q, pad.interior >= 0, "interior padding cannot be negative");
    CHECK(q,
          is_moderate(pad.low) && is_moderate(pad.high) &&
              pad.interior <= MAX_ELEMENTS / (size.bound > 1 ? size.bound - 1 : 1),
          "the padding of dimension %d is too large", d);
    size = spread(q, size, pad.interior);
    if (pad.low + pad.high < 0)
      REQUIRE(q, SIZES_CHECKED, dim_fixed(q, -pad.low - pad.high), SIZE_AT_MOST, size,
              "the padding takes {0} elements from dimension {2}, which has {1}", d);
    size = dim_with(q, SIZE_ADD, size, pad.low + pad.high);
    CHECK(q, size.bound >= 0, "the padding makes dimension %d negative", d);
    result_set(q, d, dim_with(q, SIZE_MAXIMUM, size, 0));
  }
}

void slice_rule(shape_query *q) {
  check_one_per_dimension(q, "slice", q->op->slice.count);
  q->out->type = input(q, 0)->type;
  for (int d = 0; d < input(q, 0)->rank; d++) {
    slice_dimension range = q->op->slice.at[d];
    int64_t bound = input(q, 0)->dims[d];
    CHECK(q, range.start >= 0 && range.start <= range.limit && range.limit <= bound,
          "[%" PRId64 ":%" PRId64 "] does not lie within dimension %d", range.start, range.limit,
          d);
    CHECK(q, range.stride >= 1 && range.stride <= MAX_ELEMENTS,
          "the stride of dimension %d must be positive and at most 2^56", d);
    dim end = dim_with(q, SIZE_MINIMUM, read_size(q, 0, d), range.limit);
    dim length = steps_within(q, dim_with(q, SIZE_SUBTRACT, end, range.start), range.stride);
    /* A slice of a whole dimension of bound 1 does not ask for an element. */
    if (length.bound == 1 && bound > 1) require_elements(q, SIZES_CHECKED, 0, d, range.start + 1);
    if (length.bound == 1) read_at_least(q, 0, d, range.start + 1);
    result_append(q, length.bound > 1 ? length : dim_fixed(q, length.bound));
  }
}
