/* Padding that a reducer passes over. An initial value need not be an identity, so it cannot serve.
 */
#include "builder/parts.h"

#include <string.h>

/* NULL unless the reducer is a lone op with an identity that leaves even infinities alone. */
static hlo_op *known_identity(hlo_builder *builder, const hlo_computation *reducer) {
  const hlo_op *single = computation_as_binary_op(reducer);
  int_list codes = INTS(OP_ADD, OP_AND, OP_MAXIMUM, OP_MINIMUM, OP_MULTIPLY, OP_OR, OP_XOR);
  if (!single || int_list_find(codes, single->opcode) < 0) return NULL;
  hlo_type type = single->shape->type;
  if (!type_is(type, KINDS_REAL) || type_table[type].style == FLOAT_EXPONENT) return NULL;
  return builder_scalar(builder, type, reduction_identity(single->opcode, type));
}

/* The reducer with a last pred on each side, which says whether that side is present. */
static const hlo_computation *skipping_absent(hlo_builder *parent, const reduction *r) {
  hlo_builder *b = hlo_builder_new("skip_padding", parent);
  size_t count = r->count;
  hlo_op **values = NEW_ARRAY(scratch(), hlo_op *, 2 * count), *has[2];
  hlo_op **chosen = NEW_ARRAY(scratch(), hlo_op *, count + 1);
  for (size_t side = 0, number = 0; side < 2; side++) {
    for (size_t i = 0; i < count; i++)
      values[side * count + i] = hlo_parameter(b, (int64_t)number++, r->initial[i]->shape, NULL);
    has[side] = hlo_parameter(b, (int64_t)number++, &(hlo_shape){.type = HLO_PRED}, NULL);
  }
  hlo_op *both = hlo_inline(b, r->reducer, values, 2 * count);
  for (size_t i = 0; i < count; i++) {
    hlo_op *joined =
        shape_is_tuple(both->shape) ? hlo_get_tuple_element(b, both, (int64_t)i) : both;
    chosen[i] = hlo_select(b, has[1], hlo_select(b, has[0], joined, values[count + i]), values[i]);
  }
  chosen[count] = hlo_or(b, has[0], has[1]);
  return hlo_build_computation(b, hlo_tuple(b, chosen, count + 1));
}

static hlo_op **followed_by(hlo_op *const *ops, size_t count, hlo_op *last) {
  hlo_op **longer = memcpy(NEW_ARRAY(scratch(), hlo_op *, count + 1), ops, count * sizeof *ops);
  longer[count] = last;
  return longer;
}

hlo_op **neutral_elements(hlo_builder *builder, reduction *r) {
  check_computation(builder, r->reducer);
  hlo_op *identity = r->count == 1 ? known_identity(builder, r->reducer) : NULL;
  if (identity) return arena_copy(scratch(), &identity, 1, sizeof identity);
  for (size_t i = 0; i < r->count; i++) checked_rank(builder, r->initial[i], 0);
  hlo_op *yes = hlo_constant_int(builder, HLO_PRED, 1);
  hlo_op **absent = followed_by(r->initial, r->count, hlo_constant_int(builder, HLO_PRED, 0));
  *r = (reduction){
      skipping_absent(builder, r),
      followed_by(r->inputs, r->count, hlo_broadcast_like(builder, yes, r->inputs[0], NULL)),
      followed_by(r->initial, r->count, yes), r->count + 1};
  return absent;
}

hlo_op *first_results(hlo_builder *builder, hlo_op *results, size_t count) {
  if (!shape_is_tuple(results->shape) || results->shape->count == count) return results;
  hlo_op **kept = NEW_ARRAY(scratch(), hlo_op *, count);
  for (size_t i = 0; i < count; i++) kept[i] = hlo_get_tuple_element(builder, results, (int64_t)i);
  return count == 1 ? kept[0] : hlo_tuple(builder, kept, count);
}
