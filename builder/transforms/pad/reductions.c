/* Ops that combine or order elements, and so must pass over padding. */
#include "builder/transforms/pad/padding.h"

static hlo_op *scalar_parameter(hlo_builder *b, int64_t number, hlo_type type) {
  return hlo_parameter(b, number, &(hlo_shape){.type = type}, NULL);
}

/* Adding 0 changes only a sum of -0, which one that starts from 0 never is. */
static bool passes_over_zeros(const hlo_op *op, const hlo_op *initial) {
  opcode code = reducer_opcode(op->callees[0]);
  hlo_type type = initial->shape->type;
  if (!type_is(type, KINDS_INEXACT)) return code == OP_ADD || code == OP_OR || code == OP_XOR;
  return code == OP_ADD && is_zero_constant(initial) && type_table[type].style != FLOAT_EXPONENT;
}

static hlo_op *reduce_skipping(pad_site *site, uint32_t reached) {
  padder *p = site->p;
  size_t count = site->op->operand_count / 2;
  padded *first = fitted_input(site, 0);
  op_vector operands = fitted_data(site);
  if (!(reached & short_dimensions(first))) return add_static(site, operands);
  if (passes_over_zeros(site->op, operands.at[count])) {
    operands.at[0] = zeroed(p, first, reached);
    return add_static(site, operands);
  }
  hlo_op op = static_prototype(p, site->op), *present = presence(p, first, reached);
  reduction r = {op.callees[0], operands.at, operands.at + count, count};
  hlo_op **neutral = neutral_elements(p->b, &r);
  op_vector masked = op_vector_new(2 * r.count);
  for (size_t i = 0; i < r.count; i++) {
    masked.at[i] = i < count ? hlo_select(p->b, present, r.inputs[i], neutral[i]) : present;
    masked.at[r.count + i] = r.initial[i];
  }
  op.callees = &r.reducer;
  op.shape = NULL;
  return first_results(p->b, builder_add_on(p->b, &op, masked.at, masked.count), count);
}

hlo_op *pad_reduce(pad_site *site) {
  return reduce_skipping(site, dimension_set(site->op->dimensions));
}

/* Only there does an actual window reach past the actual elements. */
static uint32_t padded_at_end(window of) {
  uint32_t set = 0;
  for (size_t d = 0; d < of.count; d++)
    if (of.at[d].padding_high > 0) set |= only_dimension((int64_t)d);
  return set;
}

hlo_op *pad_reduce_window(pad_site *site) {
  return reduce_skipping(site, padded_at_end(site->op->window));
}

/* Reduces pairs of a value and its place, which is negative for one that is absent. */
static const hlo_computation *selecting_place(padder *p, const hlo_computation *select,
                                              hlo_type values, hlo_type places) {
  hlo_builder *b = sketch_under(p->b, "select_place")->builder;
  hlo_op *x = scalar_parameter(b, 0, values), *x_place = scalar_parameter(b, 1, places);
  hlo_op *y = scalar_parameter(b, 2, values), *y_place = scalar_parameter(b, 3, places);
  hlo_op *zero = hlo_constant_int(b, places, 0);
  hlo_op *keeps = hlo_or(b, hlo_lt(b, y_place, zero),
                         hlo_and(b, hlo_ge(b, x_place, zero), hlo_inline(b, select, OPS(x, y))));
  return hlo_build_computation(
      b, hlo_tuple(b, OPS(hlo_select(b, keeps, x, y), hlo_select(b, keeps, x_place, y_place))));
}

/* No value is sure to lose to every other, so each window's choice is found by place. */
hlo_op *pad_select_and_scatter(pad_site *site) {
  padder *p = site->p;
  const padded *x = site->inputs[0], *source = fitted_input(site, 1);
  if (!short_dimensions(x) && !short_dimensions(source)) return add_static(site, fitted_data(site));
  const hlo_shape *whole = x->data->shape;
  int64_t count = shape_element_count(whole);
  hlo_shape line = shape_array(count > INT32_MAX ? HLO_S64 : HLO_S32, &count, 1);
  hlo_op *absent = hlo_constant_int(p->b, line.type, -1), *initial = site->inputs[2]->data;
  hlo_op *places = hlo_reshape(p->b, hlo_iota(p->b, &line, 0), whole->dims, (size_t)whole->rank);
  places = masked_with(p, padded_new(places, x->sizes, UINT32_MAX), UINT32_MAX, absent);

  const hlo_computation *const *callees = static_prototype(p, site->op).callees;
  const hlo_computation *chooser = selecting_place(p, callees[0], whole->type, line.type);
  hlo_op choose = op_calling(OP_REDUCE_WINDOW, &chooser, 1);
  choose.window = site->op->window;
  hlo_op *chosen = hlo_get_tuple_element(
      p->b, builder_add_on(p->b, &choose, OPS(x->data, places, initial, absent)), 1);
  chosen = masked_with(p, padded_new(chosen, source->sizes, UINT32_MAX), UINT32_MAX, absent);

  hlo_op scatter = op_calling(OP_SCATTER, &callees[1], 1);
  scatter.indexing = (indexing_attributes){
      .collapsed_dims = INTS(0), .index_map = INTS(0), .index_vector_dim = whole->rank};
  hlo_op *result = builder_add_on(
      p->b, &scatter, OPS(broadcast_at_bounds(p->b, initial, &line, NULL), chosen, source->data));
  return hlo_reshape(p->b, result, whole->dims, (size_t)whole->rank);
}

/* The comparator with a last pred on each side, which says whether that side is present. */
static const hlo_computation *absent_last(padder *p, const hlo_computation *comparator) {
  hlo_builder *b = sketch_under(p->b, "padding_last")->builder;
  size_t count = comparator->parameter_count;
  op_vector values = op_vector_new(count);
  for (size_t i = 0; i < count; i++)
    values.at[i] = scalar_parameter(b, (int64_t)i, comparator->parameters[i]->shape->type);
  hlo_op *has_first = scalar_parameter(b, (int64_t)count, HLO_PRED);
  hlo_op *has_second = scalar_parameter(b, (int64_t)count + 1, HLO_PRED);
  hlo_op *precedes = hlo_or(b, hlo_not(b, has_second), hlo_inline(b, comparator, values.at, count));
  return hlo_build_computation(b, hlo_and(b, has_first, precedes));
}

hlo_op *pad_sort(pad_site *site) {
  padder *p = site->p;
  op_vector operands = fitted_data(site);
  hlo_op *present = presence(p, fitted_input(site, 0), dimension_set(site->op->dimensions));
  if (!present) return add_static(site, operands);
  hlo_op op = static_prototype(p, site->op);
  const hlo_computation *comparator = absent_last(p, op.callees[0]);
  op.callees = &comparator;
  op.shape = NULL;
  op.is_stable = true;
  APPEND(operands, present);
  return first_results(p->b, builder_add_on(p->b, &op, operands.at, operands.count),
                       operands.count - 1);
}

/* An end of the total order, which for floats is a NaN with every bit of its payload set. */
static hlo_op *extreme(padder *p, hlo_type type, bool is_lowest) {
  if (!type_is(type, KIND_FLOAT)) return (is_lowest ? hlo_min_value : hlo_max_value)(p->b, type);
  hlo_type bits = type_of_kind(KIND_SIGNED, type_table[type].bits);
  return hlo_bitcast_convert_type(
      p->b, is_lowest ? hlo_constant_int(p->b, bits, -1) : hlo_max_value(p->b, bits), type);
}

/* Padding that ties with an element comes after it, by its position. */
hlo_op *pad_topk(pad_site *site) {
  padder *p = site->p;
  const padded *x = site->inputs[0];
  hlo_type type = x->data->shape->type;
  int last = x->data->shape->rank - 1;
  hlo_op *present = presence(p, x, only_dimension(last));
  if (!present) return add_static(site, fitted_data(site));
  bool lacks_nans = type_is(type, KIND_FLOAT) && type_table[type].bits < 16;
  hlo_op *keys = converted(p->sk, x->data, lacks_nans ? HLO_F32 : type);
  keys = hlo_select(p->b, present, keys, extreme(p, keys->shape->type, site->op->topk.largest));
  op_vector found =
      leaves_of(p->sk, hlo_top_k(p->b, keys, site->op->topk.k, site->op->topk.largest));
  hlo_op *positions = positions_along(p, found.at[0]->shape, HLO_S32, last);
  hlo_op *is_held = hlo_lt(p->b, positions, x->sizes[last]);
  return hlo_tuple(
      p->b, OPS(hlo_select(p->b, is_held, converted(p->sk, found.at[0], type), zero_of(p, type)),
                hlo_select(p->b, is_held, found.at[1], positions)));
}
