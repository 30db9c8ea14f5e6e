#include "conformance/generator/generator.h"

/* An exact op of two arrays, which stays exact when it is repeated a few times. */
static hlo_op *combine(generator *g, hlo_builder *b, hlo_op *x, hlo_op *y) {
  hlo_type type = hlo_shape_type(hlo_op_shape(x));
  if (type == HLO_PRED) return hlo_xor(b, x, y);
  if (sums_exactly(type)) return (draw_integer(g, 0, 1) ? hlo_add : hlo_sub)(b, x, y);
  return (draw_integer(g, 0, 1) ? hlo_max : hlo_min)(b, x, y);
}

/* From a pair of arrays to one. */
static const hlo_computation *combiner(generator *g, hlo_op *pair) {
  hlo_builder *b = hlo_builder_new("combine", g->builder);
  hlo_op *both = hlo_parameter(b, 0, hlo_op_shape(pair), "pair");
  int64_t first = draw_integer(g, 0, 1);
  hlo_op *x = hlo_get_tuple_element(b, both, first), *y = hlo_get_tuple_element(b, both, 1 - first);
  return hlo_build_computation(b, draw_integer(g, 0, 3) ? combine(g, b, x, y) : x);
}

static hlo_op *pair_with_partner(generator *g, const term *x) {
  return hlo_tuple(g->builder, (hlo_op *[]){x->op, partner(g, x->form)}, 2);
}

static hlo_op *calling(generator *g, const term *x) {
  hlo_op *pair = pair_with_partner(g, x);
  return hlo_call(g->builder, combiner(g, pair), &pair, 1);
}

static hlo_op *branching(generator *g, const term *x) {
  hlo_op *pair = pair_with_partner(g, x);
  const hlo_computation *branches[3];
  int64_t count = draw_integer(g, 2, 3);
  for (int64_t i = 0; i < count; i++) branches[i] = combiner(g, pair);
  if (count == 2)
    return hlo_conditional(g->builder, scalar_input(g, HLO_PRED, draw_integer(g, 0, 1)), pair,
                           branches[0], pair, branches[1]);
  return hlo_switch(g->builder, scalar_input(g, HLO_S32, draw_integer(g, -1, 3)), branches,
                    (hlo_op *[]){pair, pair, pair}, 3);
}

static hlo_op *looping(generator *g, const term *x) {
  hlo_op *trips = scalar_input(g, HLO_S32, draw_integer(g, 0, 3));
  hlo_op *initial = hlo_tuple(g->builder, (hlo_op *[]){trips, x->op, partner(g, x->form)}, 3);

  hlo_builder *b = hlo_builder_new("goes_on", g->builder);
  hlo_op *left = hlo_get_tuple_element(b, hlo_parameter(b, 0, hlo_op_shape(initial), "state"), 0);
  const hlo_computation *condition =
      hlo_build_computation(b, hlo_gt(b, left, hlo_constant_int(b, HLO_S32, 0)));

  b = hlo_builder_new("trip", g->builder);
  hlo_op *state = hlo_parameter(b, 0, hlo_op_shape(initial), "state"), *parts[3];
  for (int64_t i = 0; i < 3; i++) parts[i] = hlo_get_tuple_element(b, state, i);
  parts[0] = hlo_sub(b, parts[0], hlo_constant_int(b, HLO_S32, 1));
  parts[1] = combine(g, b, parts[1], parts[2]);
  const hlo_computation *body = hlo_build_computation(b, hlo_tuple(b, parts, 3));
  return hlo_get_tuple_element(g->builder, hlo_while(g->builder, condition, body, initial), 1);
}

move *const control_moves[] = {calling, branching, looping, NULL};
