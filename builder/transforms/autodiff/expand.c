/* Ops written out as others, for their derivatives. A function of scalars is applied to whole
 * arrays, so a reduction takes a logarithmic number of rounds, whatever its reducer is. */
#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/flat/indexing.h"
#include "builder/transforms/vmap/batching.h"

/* The operands have equal sizes. */
static op_vector apply_to_elements(sketch *sk, const hlo_computation *callee, op_vector operands) {
  const hlo_shape *shape = operands.at[0]->shape;
  for (int d = shape->rank; d--;)
    callee = batched_computation(
        sk->builder, callee,
        &(batch_plan){.size = shape->dims[d], .is_dynamic = dim_is_dynamic(shape, d)});
  return leaves_of(sk, hlo_inline(sk->builder, callee, operands.at, operands.count));
}

const hlo_computation *expand_map(hlo_builder *builder, const equation *s) {
  op_vector x;
  sketch *sk = sketch_with_parameters(builder, "map", s->inputs, &x);
  hlo_op *joint = NULL;
  for (size_t i = 0; i < x.count; i++) {
    hlo_op *flags = converted(sk, filled_as(sk, x.at[i], 0), HLO_PRED);
    joint = joint ? hlo_or(sk->builder, joint, flags) : flags;
  }
  for (size_t i = 0; i < x.count; i++)
    if (!same_sizes(sk, x.at[i], joint)) x.at[i] = hlo_select(sk->builder, joint, x.at[i], x.at[i]);
  return sketch_close(sk, apply_to_elements(sk, s->op->callees[0], x));
}

/* Partial results are lists of arrays, the last of which says where the others have a value. An
 * initial value need not be an identity, so it cannot stand in for none. */
static op_vector with_presence(sketch *sk, op_vector arrays) {
  form sizes = form_of(sk, arrays.at[0]);
  sizes.shape.type = HLO_PRED;
  APPEND(arrays, filled_form(sk, &sizes, 1));
  return arrays;
}

static op_vector combine(sketch *sk, const hlo_op *op, op_vector first, op_vector second) {
  hlo_builder *b = sk->builder;
  size_t count = first.count - 1;
  hlo_op *has_first = first.at[count], *has_second = resize_as(sk, second.at[count], has_first);
  /* The reducer sees only real elements, lest its derivative elsewhere be NaN. */
  op_vector operands = op_vector_new(2 * count);
  for (size_t i = 0; i < count; i++) {
    hlo_op *other = resize_as(sk, second.at[i], has_first);
    operands.at[i] = hlo_select(b, has_first, first.at[i], other);
    operands.at[count + i] = hlo_select(b, has_second, other, first.at[i]);
  }
  op_vector results = apply_to_elements(sk, op->callees[0], operands);
  for (size_t i = 0; i < count; i++)
    results.at[i] = hlo_select(b, hlo_and(b, has_first, has_second), results.at[i], operands.at[i]);
  APPEND(results, hlo_or(b, has_first, has_second));
  return results;
}

/* Cuts the arrays, in place, to the least sizes among them. */
static op_vector tied(sketch *sk, op_vector arrays) {
  for (size_t i = 1; i < arrays.count; i++)
    arrays.at[0] = hlo_tie(sk->builder, arrays.at[0], arrays.at[i]);
  for (size_t i = 1; i < arrays.count; i++)
    arrays.at[i] = resize_as(sk, arrays.at[i], arrays.at[0]);
  return arrays;
}

static op_vector elements_of(sketch *sk, op_vector parameters) {
  return with_presence(sk, tied(sk, op_range(parameters, 0, parameters.count / 2)));
}

static const hlo_computation *finish_reduction(sketch *sk, const hlo_op *op, op_vector parameters,
                                               op_vector partial) {
  op_vector initial = op_vector_new(parameters.count / 2);
  form sizes = form_of(sk, partial.at[0]);
  for (size_t i = 0; i < initial.count; i++)
    initial.at[i] = broadcast_to_form(sk, parameters.at[initial.count + i], (int_list){0}, &sizes);
  if (partial.count == initial.count) {
    op_vector_extend(&initial, partial);
    return sketch_close(sk, apply_to_elements(sk, op->callees[0], initial));
  }
  return sketch_close(
      sk, op_range(combine(sk, op, with_presence(sk, initial), partial), 0, initial.count));
}

static op_vector every_nth(sketch *sk, op_vector arrays, int d, int64_t start, int64_t stride) {
  op_vector taken = op_vector_new(arrays.count);
  for (size_t i = 0; i < taken.count; i++)
    taken.at[i] = slice_exactly(sk->builder, arrays.at[i], d,
                                (slice_dimension){start, arrays.at[i]->shape->dims[d], stride});
  return taken;
}

const hlo_computation *expand_reduce(hlo_builder *builder, const equation *s) {
  op_vector parameters;
  sketch *sk = sketch_with_parameters(builder, "reduce", s->inputs, &parameters);
  op_vector partial = elements_of(sk, parameters);
  uint32_t reduced = dimension_set(s->op->dimensions);
  for (int d = partial.at[0]->shape->rank; d--;) {
    if (!set_has(reduced, d)) continue;
    while (partial.at[0]->shape->dims[d] > 1)
      partial =
          combine(sk, s->op, every_nth(sk, partial, d, 0, 2), every_nth(sk, partial, d, 1, 2));
    for (size_t i = 0; i < partial.count; i++)
      partial.at[i] = drop_dimensions(sk->builder, resize_along(sk, partial.at[i], d, 1, NULL),
                                      only_dimension(d));
  }
  return finish_reduction(sk, s->op, parameters, partial);
}

static op_vector padded(sketch *sk, op_vector arrays, int d, pad_dimension amount) {
  pad_dimension padding[MAX_RANK] = {0};
  padding[d] = amount;
  op_vector results = op_vector_new(arrays.count);
  for (size_t i = 0; i < results.count; i++)
    results.at[i] = pad_with_zeros(sk, arrays.at[i], padding);
  return results;
}

/* Joins results for windows that cover `first_span` and `second_span` elements, end to end. */
static op_vector join_windows(sketch *sk, const hlo_op *op, int d, op_vector first,
                              int64_t first_span, op_vector second, int64_t second_span) {
  return combine(sk, op, padded(sk, first, d, (pad_dimension){.high = -second_span}),
                 padded(sk, second, d, (pad_dimension){.low = -first_span}));
}

/* How partial results are joined along a line, which may have been turned round. */
typedef struct line {
  sketch *sk;
  const hlo_op *op;
  int dimension;
  bool is_reversed;
  bool has_presence;
} line;

static op_vector join_along(const line *along, op_vector first, op_vector second) {
  op_vector operands = {0};
  for (size_t i = 0; i < first.count; i++)
    first.at[i] = resize_as(along->sk, first.at[i], second.at[0]);
  op_vector left = along->is_reversed ? second : first, right = along->is_reversed ? first : second;
  if (along->has_presence) return combine(along->sk, along->op, left, right);
  op_vector_extend(&operands, left);
  op_vector_extend(&operands, right);
  return apply_to_elements(along->sk, along->op->callees[0], operands);
}

static op_vector alternate(const line *along, op_vector x, int64_t start) {
  op_vector taken = every_nth(along->sk, x, along->dimension, start, 2);
  for (size_t i = 1; i < taken.count; i++) assume_sizes(along->sk, taken.at[i], taken.at[0]);
  return taken;
}

/* Every prefix, in twice the work of one. Those that end at odd places are the prefixes of pairs,
 * and the others are one element longer. Recursion halves the bound. */
static op_vector prefixes(const line *along, op_vector x) {
  sketch *sk = along->sk;
  hlo_builder *b = sk->builder;
  int d = along->dimension;
  form whole = form_of(sk, x.at[0]);
  if (whole.shape.dims[d] < 2) return x;
  op_vector odd =
      prefixes(along, join_along(along, alternate(along, x, 0), alternate(along, x, 1)));
  op_vector spread_odd = padded(sk, odd, d, (pad_dimension){1, 1, 1});
  op_vector even =
      whole.shape.dims[d] == 2
          ? spread_odd
          : padded(sk, join_along(along, odd, alternate(along, x, 2)), d, (pad_dimension){2, 1, 1});
  form places = {.shape = shape_scalar(HLO_S32)};
  form_append(&places, &whole, d);
  hlo_op *place = iota_of_form(sk, &places, 0), *zero = s32_constant(b, 0);
  hlo_op *is_first = broadcast_to_form(sk, hlo_eq(b, place, zero), INTS(d), &whole);
  hlo_op *is_even = broadcast_to_form(sk, hlo_eq(b, hlo_and(b, place, s32_constant(b, 1)), zero),
                                      INTS(d), &whole);
  op_vector results = op_vector_new(x.count);
  for (size_t i = 0; i < x.count; i++) {
    hlo_op *later = hlo_select(b, is_even, resize_to_form(sk, even.at[i], &whole),
                               resize_to_form(sk, spread_odd.at[i], &whole));
    results.at[i] = assume_sizes(sk, hlo_select(b, is_first, x.at[i], later), x.at[0]);
  }
  return results;
}

static op_vector turned(const line *along, op_vector x) {
  op_vector results = op_vector_new(x.count);
  for (size_t i = 0; i < x.count; i++)
    results.at[i] =
        along->is_reversed ? hlo_rev(along->sk->builder, x.at[i], DIMS(along->dimension)) : x.at[i];
  return results;
}

int cumulative_direction(const hlo_op *op, int d) {
  window_dimension w = op->window.at[d];
  int64_t bound = operand_shape(op, 0)->dims[d];
  if (w.size <= 2 || w.base_dilation != 1 || w.window_dilation != 1) return 0;
  if (w.padding_low > 0 && w.size >= bound + w.padding_high) return 1;
  return -(w.padding_high > 0 && w.size >= bound + w.padding_low);
}

/* The window's padding, less what only lets it reach the line's end. */
static pad_dimension shift_of_prefixes(window_dimension w, bool is_reversed) {
  return (pad_dimension){w.padding_low - (is_reversed ? 0 : w.size - 1),
                         w.padding_high - (is_reversed ? w.size - 1 : 0), 0};
}

static op_vector cumulated(sketch *sk, const hlo_op *op, int d, op_vector x) {
  line along = {sk, op, d, cumulative_direction(op, d) < 0, x.count > op->operand_count / 2};
  pad_dimension shift = shift_of_prefixes(op->window.at[d], along.is_reversed);
  x = padded(sk, x, d, (pad_dimension){greater(shift.low, 0), greater(shift.high, 0), 0});
  for (size_t i = 1; i < x.count; i++) assume_sizes(sk, x.at[i], x.at[0]);
  x = turned(&along, prefixes(&along, turned(&along, x)));
  return padded(sk, x, d, (pad_dimension){lesser(shift.low, 0), lesser(shift.high, 0), 0});
}

/* Windows of twice the taps are made from two, and those of any size from such. */
static op_vector slid(sketch *sk, const hlo_op *op, int d, op_vector partial) {
  window_dimension w = op->window.at[d];
  op_vector doubled =
      padded(sk, partial, d, (pad_dimension){w.padding_low, w.padding_high, w.base_dilation - 1});
  for (int64_t taps = 1, done = 0; done < w.size; taps *= 2) {
    int64_t span = taps * w.window_dilation;
    if (w.size & taps) {
      partial = done ? join_windows(sk, op, d, partial, done * w.window_dilation, doubled, span)
                     : doubled;
      done += taps;
    }
    if (done < w.size) doubled = join_windows(sk, op, d, doubled, span, doubled, span);
  }
  return partial;
}

/* Whether every window is a prefix that has an element, as in a cumulative product. */
static bool has_no_gaps(const hlo_op *op) {
  for (int d = 0; d < (int)op->window.count; d++) {
    window_dimension w = op->window.at[d];
    int direction = cumulative_direction(op, d);
    pad_dimension shift = shift_of_prefixes(w, direction < 0);
    if (shift.low > 0 || shift.high > 0 || (!direction && (w.size > 1 || w.base_dilation > 1)))
      return false;
  }
  return true;
}

const hlo_computation *expand_reduce_window(hlo_builder *builder, const equation *s) {
  op_vector parameters;
  sketch *sk = sketch_with_parameters(builder, "reduce_window", s->inputs, &parameters);
  op_vector partial = elements_of(sk, parameters);
  partial.count -= has_no_gaps(s->op);
  for (int d = partial.at[0]->shape->rank; d--;) {
    partial = (cumulative_direction(s->op, d) ? cumulated : slid)(sk, s->op, d, partial);
    partial = every_nth(sk, partial, d, 0, s->op->window.at[d].stride);
  }
  return finish_reduction(sk, s->op, parameters, partial);
}

/* As scatter_by takes it. */
static const char *combiner_of_array(const hlo_op *op, size_t index) {
  const hlo_computation *combiner = op->callees[0];
  const hlo_op *old = combiner->parameters[index],
               *update = combiner->parameters[op->operand_count / 2 + index];
  const hlo_op *own = combiner->root->opcode == OP_TUPLE ? combiner->root->operands[index] : old;
  if (own == update) return NULL;
  bool is_plain = op_row(own)->flags & COMMUTATIVE &&
                  (own->operands[0] == old || own->operands[1] == old) &&
                  (own->operands[0] == update || own->operands[1] == update);
  if (!is_plain) refuse_derivative(op, " unless it combines each of its arrays by itself");
  return op_row(own)->name;
}

const hlo_computation *expand_scatter(hlo_builder *builder, const equation *s) {
  op_vector x;
  sketch *sk = sketch_with_parameters(builder, "scatter", s->inputs, &x);
  size_t count = x.count / 2;
  op_vector arrays = tied(sk, op_range(x, 0, count)),
            updates = tied(sk, op_range(x, count + 1, count));
  for (size_t i = 0; i < count; i++)
    arrays.at[i] = scatter_by(sk, combiner_of_array(s->op, i), arrays.at[i], x.at[count],
                              updates.at[i], &s->op->indexing);
  return sketch_close(sk, arrays);
}

/* The dimensions of a ragged-dot's left operand that its group sizes have, and then `last`. */
static int_list group_size_dimensions(const hlo_op *op, int64_t last) {
  const dot_attributes *dot = &op->dot;
  uint32_t free = first_dimensions((int)last) & ~dimension_set(dot->lhs_batch) &
                  ~dimension_set(dot->lhs_contracting);
  int_list own = set_has(free, dot->lhs_ragged.at[0]) ? dimensions_in(free) : dot->lhs_contracting;
  size_t count = (size_t)operand_shape(op, 2)->rank, batches = dot->lhs_batch.count;
  int64_t places[MAX_RANK];
  for (size_t i = 0; i + 1 < count; i++)
    places[i] = i < batches ? dot->lhs_batch.at[i] : own.at[i - batches];
  places[count - 1] = last;
  return int_list_copy(scratch(), places, count);
}

static hlo_op *copy_per_group(sketch *sk, const hlo_op *op, hlo_op *left, hlo_op *sizes) {
  hlo_builder *b = sk->builder;
  int rank = left->shape->rank, last = sizes->shape->rank - 1;
  form copies = form_of(sk, left), groups = form_of(sk, sizes);
  form_append(&copies, &groups, last);
  sizes = hlo_clamp(b, hlo_constant_int(b, HLO_S64, 0), as_index(sk->builder, sizes, HLO_S64),
                    hlo_constant_int(b, HLO_S64, INT32_MAX));
  hlo_op *ends = hlo_cumsum(b, sizes, last, false), *starts = hlo_sub(b, ends, sizes);
  hlo_op *position = converted(sk, iota_of_form(sk, &copies, op->dot.lhs_ragged.at[0]), HLO_S64);
  int_list places = group_size_dimensions(op, rank);
  hlo_op *is_member =
      hlo_and(b, hlo_ge(b, position, broadcast_to_form(sk, starts, places, &copies)),
              hlo_lt(b, position, broadcast_to_form(sk, ends, places, &copies)));
  return hlo_select(b, is_member,
                    broadcast_to_form(sk, left, dimensions_in(first_dimensions(rank)), &copies),
                    filled_form(sk, &copies, 0));
}

static int_list list_with_last(int_list list, int64_t last) {
  int64_t values[MAX_RANK + 1];
  for (size_t i = 0; i < list.count; i++) values[i] = list.at[i];
  values[list.count] = last;
  return int_list_copy(scratch(), values, list.count + 1);
}

const hlo_computation *expand_ragged_dot(hlo_builder *builder, const equation *s) {
  op_vector x;
  sketch *sk = sketch_with_parameters(builder, "ragged_dot", s->inputs, &x);
  hlo_op dot = prototype_of(s->op);
  dot.opcode = OP_DOT;
  int64_t rank = x.at[0]->shape->rank, ragged = dot.dot.lhs_ragged.at[0];
  bool splits_depth = int_list_find(dot.dot.lhs_contracting, ragged) >= 0;
  if (int_list_find(dot.dot.lhs_batch, ragged) < 0)
    x.at[0] = copy_per_group(sk, s->op, x.at[0], x.at[2]);
  if (dot.dot.rhs_group.count) {
    dot.dot.lhs_contracting = list_with_last(dot.dot.lhs_contracting, rank);
    dot.dot.rhs_contracting = list_with_last(dot.dot.rhs_contracting, dot.dot.rhs_group.at[0]);
  }
  hlo_op *result = builder_add_on(sk->builder, &dot, x.at, 2);
  if (splits_depth)
    result = move_dimension(sk, result, rank - (int64_t)dot.dot.lhs_contracting.count, 0);
  return hlo_build_computation(sk->builder, result);
}
