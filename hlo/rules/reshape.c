/* Shape rules of the ops that keep elements in order and change how they are grouped. */
#include "hlo/rules/rules.h"

/* Ranges of operand and result dimensions whose bounds have the same product. */
typedef struct group {
  int in_start, in_end, out_start, out_end;
} group;

static int64_t product(const hlo_shape *shape, int start, int end) {
  int64_t total = 1;
  for (int d = start; d < end; d++) total *= shape->dims[d];
  return total;
}

/* Moves on to the smallest next group. Bound-1 dimensions pair up or stand alone. */
static bool next_group(const hlo_shape *in, const hlo_shape *out, group *at) {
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
static int varying_dimension(const hlo_op *op, group at) {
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

reshape_sources reshape_find_sources(const hlo_op *op) {
  reshape_sources sources = {0};
  for (group at = {0}; next_group(operand_shape(op, 0), op->shape, &at);) {
    uint32_t members = (uint32_t)((UINT64_C(1) << at.in_end) - (UINT64_C(1) << at.in_start));
    int d = varying_dimension(op, at);
    if (d < 0) {
      sources.dropped |= members;
      continue;
    }
    int64_t others = product(op->shape, at.out_start, d) * product(op->shape, d + 1, at.out_end);
    /* An array that is empty at its bounds says nothing about the sizes in its group. */
    int64_t held = product(operand_shape(op, 0), at.in_start, at.in_end);
    if (!held || held != others * op->shape->dims[d]) continue;
    sources.dimensions[d] = members;
    sources.divisors[d] = others;
  }
  return sources;
}

static int64_t product_over(const hlo_shape *shape, uint32_t dimensions) {
  int64_t total = 1;
  for (; dimensions; dimensions &= dimensions - 1) total *= shape->dims[__builtin_ctz(dimensions)];
  return total;
}

static void reshape_sizes(const hlo_op *op, const hlo_shape *in, hlo_shape *out) {
  reshape_sources sources = reshape_find_sources(op);
  *out = *op->shape;
  out->dynamic = 0;
  for (int d = 0; d < out->rank; d++)
    if (sources.dimensions[d])
      shape_set_dim(out, d, product_over(in, sources.dimensions[d]) / sources.divisors[d],
                    in->dynamic & sources.dimensions[d]);
  int64_t dropped = product_over(in, sources.dropped);
  if (op->shape->dynamic && (dropped == 0 || in->dynamic & sources.dropped)) {
    int first = __builtin_ctz(op->shape->dynamic);
    shape_set_dim(out, first, out->dims[first] * dropped, true);
  }
}

static void check_same_elements(const shape_query *q) {
  if (q->actual) return;
  const hlo_shape *declared = declared_array(q);
  shape_check(declared);
  CHECK(q, shape_element_count(declared) == shape_element_count(&q->in[0]),
        "%s has %" PRId64 " elements, but the operand has %" PRId64, shape_string(declared),
        shape_element_count(declared), shape_element_count(&q->in[0]));
}

void reshape_rule(shape_query *q) {
  check_same_elements(q);
  if (q->op->dimensions.count) sole_dimension(q, q->op->shape->rank);
  reshape_sizes(q->op, &q->in[0], q->out);
  q->out->type = q->in[0].type;
}

int reshape_groups(const hlo_op *op, const hlo_shape *actual_operand, int64_t *held,
                   int64_t *kept) {
  hlo_shape out;
  reshape_sizes(op, actual_operand, &out);
  if (shape_element_count(actual_operand) == 0) {
    held[0] = 0;
    kept[0] = shape_element_count(&out);
    return 1;
  }
  int count = 0;
  for (group at = {0}; next_group(operand_shape(op, 0), op->shape, &at);) {
    if (at.in_start == at.in_end) continue;
    held[count] = product(actual_operand, at.in_start, at.in_end);
    kept[count++] = product(&out, at.out_start, at.out_end);
  }
  return count;
}

static int64_t checked_size(const shape_query *q, int64_t dimension, int64_t size) {
  require_within_bound(q, dimension, size);
  return size < 0 ? 0 : size;
}

void dynamic_reshape_rule(shape_query *q) {
  check_same_elements(q);
  *q->out = *q->op->shape;
  q->out->type = q->in[0].type;
  check_operand_count(q, 1 + (size_t)q->out->rank);
  for (int d = 0; d < q->out->rank; d++) {
    check_integer_scalar(q, 1 + (size_t)d);
    if (q->actual) q->out->dims[d] = checked_size(q, d, q->sizes[d]);
  }
}

void get_dimension_size_rule(shape_query *q) {
  int64_t d = sole_dimension(q, q->in[0].rank);
  CHECK(q, q->in[0].dims[d] <= MAX_DYNAMIC_BOUND, "the size does not fit in s32");
  q->out->type = HLO_S32;
}

void set_dimension_size_rule(shape_query *q) {
  int64_t d = sole_dimension(q, q->in[0].rank);
  check_integer_scalar(q, 1);
  shape_set_dim(&q->in[0], d, q->actual ? checked_size(q, d, q->sizes[0]) : q->in[0].dims[d], true);
  *q->out = q->in[0];
}

void bitcast_convert_rule(shape_query *q) {
  hlo_type to = declared_array(q)->type;
  int from_bits = type_table[q->in[0].type].bits, to_bits = type_table[to].bits;
  int last = q->in[0].rank - 1;
  *q->out = q->in[0];
  q->out->type = to;
  if (from_bits > to_bits) shape_append(q->out, from_bits / to_bits, false);
  if (from_bits >= to_bits) return;
  CHECK(q, last >= 0 && q->in[0].dims[last] == to_bits / from_bits,
        "to make %s its last dimension must be %d", type_name(to), to_bits / from_bits);
  read_whole(q, 0, last);
  shape_set_dim(q->out, --q->out->rank, 0, false);
}

static bool is_tiled(const hlo_shape *shape) { return shape->layout && shape->layout->details; }

void bitcast_rule(shape_query *q) {
  const hlo_shape *from = operand_shape(q->op, 0), *to = declared_array(q);
  /* Tiles pad an array, so a dump from another device may cast between different sizes. */
  if (shape_byte_size(from) != shape_byte_size(to) &&
      (q->actual || !(is_tiled(from) || is_tiled(to))))
    fail_at(q->op, q->actual ? HLO_UNSUPPORTED : HLO_INVALID, "%s takes another number of bytes",
            shape_string(to));
  for (int d = 0; d < from->rank; d++) read_whole(q, 0, d);
  *q->out = *to;
  q->out->dynamic = 0;
}
