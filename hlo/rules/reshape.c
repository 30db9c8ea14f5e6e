/* Shape rules of the ops that keep elements in order and change how they are grouped. */
#include "hlo/rules/rules.h"

static int64_t product(const hlo_shape *shape, int start, int end) {
  int64_t total = 1;
  for (int d = start; d < end; d++) total *= shape->dims[d];
  return total;
}

bool next_reshape_group(const hlo_shape *in, const hlo_shape *out, reshape_group *at) {
  int i = at->in_start = at->in_end, o = at->out_start = at->out_end;
  bool more_in = i < in->rank, more_out = o < out->rank;
  if (!more_in && !more_out) return false;
  if (more_in && more_out && in->dims[i] == out->dims[o]) {
    i++, o++;
  } else if (more_in && in->dims[i] == 1) {
    i++;
  } else if (more_out && out->dims[o] == 1) {
    o++;
  } else if (shape_element_count(in) == 0) {
    i = in->rank, o = out->rank;
  } else {
    int64_t in_product = in->dims[i++], out_product = out->dims[o++];
    while (in_product != out_product)
      if (in_product < out_product)
        in_product *= in->dims[i++];
      else
        out_product *= out->dims[o++];
  }
  at->in_end = i;
  at->out_end = o;
  return true;
}

/* The result dimension that takes up a group's actual size; -1 if it has none. */
static int varying_dimension(const hlo_op *op, reshape_group at) {
  if (at.out_end - at.out_start == 1) return at.out_start;
  int first = -1, first_dynamic = -1;
  for (int d = at.out_end - 1; d >= at.out_start; d--) {
    if (op->shape->dims[d] == 1) continue;
    if (op->dimensions.count && op->dimensions.at[0] == d) return d;
    if (dim_is_dynamic(op->shape, d)) first_dynamic = d;
    first = d;
  }
  return first_dynamic >= 0 ? first_dynamic : first;
}

uint32_t reshape_dropped_dimensions(const hlo_op *op) {
  uint32_t dropped = 0;
  for (reshape_group at = {0}; next_reshape_group(operand_shape(op, 0), op->shape, &at);)
    for (int d = at.in_start; d < at.in_end && varying_dimension(op, at) < 0; d++)
      dropped |= (uint32_t)(operand_shape(op, 0)->dims[d] == 1) << d;
  return dropped;
}

static dim count_elements(shape_query *q, int start, int end) {
  dim count = dim_fixed(q, 1);
  for (int d = start; d < end; d++) count = dim_apply(q, SIZE_MULTIPLY, count, read_size(q, 0, d));
  return count;
}

/* Gives the result these sizes, which checks require to hold all of the operand's elements. */
static void regroup(shape_query *q, const dim *sizes) {
  q->out->type = input(q, 0)->type;
  for (int d = 0; d < q->op->shape->rank; d++) result_append(q, sizes[d]);
  if (q->checks < SIZES_CHECKED) return;
  dim count = dim_fixed(q, 1);
  for (int d = 0; d < q->out->rank; d++) count = dim_apply(q, SIZE_MULTIPLY, count, sizes[d]);
  REQUIRE(q, SIZES_CHECKED, count_elements(q, 0, input(q, 0)->rank), SIZES_EQUAL, count,
          "the operand has {0} elements, but the result would have {1}", 0);
}

static void check_same_elements(const shape_query *q) {
  if (q->is_verified) return;
  const hlo_shape *declared = declared_array(q);
  shape_check(declared);
  CHECK(q, shape_element_count(declared) == shape_element_count(input(q, 0)),
        "%s has %" PRId64 " elements, but the operand has %" PRId64, shape_string(declared),
        shape_element_count(declared), shape_element_count(input(q, 0)));
}

void reshape_rule(shape_query *q) {
  check_same_elements(q);
  const hlo_op *op = q->op;
  if (op->dimensions.count) sole_dimension(q, op->shape->rank);
  dim sizes[MAX_RANK];
  for (int d = 0; d < op->shape->rank; d++) sizes[d] = dim_fixed(q, op->shape->dims[d]);
  for (reshape_group at = {0}; next_reshape_group(input(q, 0), op->shape, &at);) {
    int d = varying_dimension(op, at);
    if (d < 0) continue;
    int64_t others = product(op->shape, at.out_start, d) * product(op->shape, d + 1, at.out_end);
    dim held = count_elements(q, at.in_start, at.in_end);
    /* An array that is empty at its bounds says nothing about the sizes in its group. */
    if (held.bound && held.bound == others * op->shape->dims[d])
      sizes[d] = dim_with(q, SIZE_DIVIDE, held, others);
  }
  uint32_t dropped = op->shape->dynamic ? reshape_dropped_dimensions(op) : 0;
  for (; dropped; dropped &= dropped - 1) {
    dim *first = &sizes[__builtin_ctz(op->shape->dynamic)];
    *first = dim_apply(q, SIZE_MULTIPLY, *first, read_size(q, 0, __builtin_ctz(dropped)));
  }
  regroup(q, sizes);
}

int reshape_groups(const hlo_op *op, const hlo_shape *actual_operand,
                   const hlo_shape *actual_result, int64_t *held, int64_t *kept) {
  if (shape_element_count(actual_operand) == 0) {
    held[0] = 0;
    kept[0] = shape_element_count(actual_result);
    return 1;
  }
  int count = 0;
  for (reshape_group at = {0}; next_reshape_group(operand_shape(op, 0), op->shape, &at);) {
    if (at.in_start == at.in_end) continue;
    held[count] = product(actual_operand, at.in_start, at.in_end);
    kept[count++] = product(actual_result, at.out_start, at.out_end);
  }
  return count;
}

void dynamic_reshape_rule(shape_query *q) {
  check_same_elements(q);
  const hlo_shape *declared = q->op->shape;
  check_operand_count(q, 1 + (size_t)declared->rank);
  dim sizes[MAX_RANK];
  for (int d = 0; d < declared->rank; d++) {
    check_integer_scalar(q, 1 + (size_t)d);
    sizes[d] =
        within_bound(q, d, dim_of_operand(q, 1 + (size_t)d, OPERAND_VALUE), declared->dims[d]);
    sizes[d].is_dynamic = dim_is_dynamic(declared, d);
  }
  regroup(q, sizes);
}

void get_dimension_size_rule(shape_query *q) {
  int64_t d = sole_dimension(q, input(q, 0)->rank);
  CHECK(q, input(q, 0)->dims[d] <= MAX_DYNAMIC_BOUND, "the size does not fit in s32");
  q->out->type = HLO_S32;
}

void set_dimension_size_rule(shape_query *q) {
  int64_t d = sole_dimension(q, input(q, 0)->rank);
  check_integer_scalar(q, 1);
  read_at(q, 0, d, within_bound(q, d, dim_of_operand(q, 1, OPERAND_VALUE), input(q, 0)->dims[d]));
  result_like(q, 0);
}

void bitcast_convert_rule(shape_query *q) {
  hlo_type to = declared_array(q)->type;
  int from_bits = bitcast_width(q->op, input(q, 0)->type), to_bits = bitcast_width(q->op, to);
  CHECK(q, from_bits % to_bits == 0 || to_bits % from_bits == 0,
        "the widths of %s and %s do not divide each other", type_name(input(q, 0)->type),
        type_name(to));
  int last = input(q, 0)->rank - 1;
  result_like(q, 0);
  q->out->type = to;
  if (from_bits > to_bits) result_append(q, dim_fixed(q, from_bits / to_bits));
  if (from_bits >= to_bits) return;
  CHECK(q, last >= 0 && input(q, 0)->dims[last] == to_bits / from_bits,
        "to make %s its last dimension must be %d", type_name(to), to_bits / from_bits);
  read_whole(q, 0, last);
  shape_set_dim(q->out, --q->out->rank, 0, false);
}

static bool is_tiled(const hlo_shape *shape) { return shape->layout && shape->layout->details; }

void bitcast_rule(shape_query *q) {
  const hlo_shape *from = operand_shape(q->op, 0), *to = declared_array(q);
  /* Tiles pad an array, so a dump from another device may cast between different sizes. */
  CHECK(q, shape_byte_size(from) == shape_byte_size(to) || is_tiled(from) || is_tiled(to),
        "%s takes another number of bytes", shape_string(to));
  for (int d = 0; d < from->rank; d++) read_whole(q, 0, d);
  result_full(q, to);
}
