/* What a routine computes for an idle element is dropped, but a derivative would still find 0 * NaN
 * there. So such elements compute with the values of an active one; and if there is none, the
 * routine is cut off from its inputs. Ops that only move elements need neither, so what is guarded
 * is the row that they read, and not the array. */
#include "builder/transforms/vmap/batching.h"

batch_axis with_activity(batch_axis axis, hlo_op *is_active, bool may_be_none,
                         variable_list results) {
  const activity *outer = axis.activity;
  activity *now = axis.activity = NEW(scratch(), activity);
  *now = (activity){outer ? hlo_and(axis.sk->builder, is_active, outer->is_active) : is_active,
                    may_be_none, .first_op = sketch_ops(axis.sk).count,
                    .guarded = {.memory = scratch()},
                    .updated = outer ? outer->updated : NEW(scratch(), map)};
  now->updated->memory = scratch();
  for (size_t i = 0; i < results.count; i++)
    now->has_derivative |= type_is(results.at[i]->shape->type, KINDS_INEXACT);
  return axis;
}

hlo_op *select_elements(sketch *sk, hlo_op *takes_first, hlo_op *first, hlo_op *second) {
  form whole = form_of(sk, first);
  return hlo_select(sk->builder, broadcast_to_form(sk, takes_first, INTS(0), &whole), first,
                    second);
}

static hlo_op *taker_of(batch_axis axis) {
  activity *now = axis.activity;
  if (now->taker) return now->taker;
  hlo_builder *b = axis.sk->builder;
  form elements = form_of(axis.sk, now->is_active);
  hlo_op *places =
      hlo_select(b, now->is_active, iota_of_form(axis.sk, &elements, 0), s32_constant(b, -1));
  return now->taker = hlo_reduce_by(b, places, "maximum", DIMS(0));
}

static hlo_op *has_taker(batch_axis axis) {
  return hlo_ge(axis.sk->builder, taker_of(axis), s32_constant(axis.sk->builder, 0));
}

static hlo_op *cut_off(batch_axis axis, hlo_op *x) {
  hlo_builder *b = axis.sk->builder;
  if (!axis.activity->may_be_none || !type_is(x->shape->type, KINDS_INEXACT)) return x;
  return assume_sizes(axis.sk, hlo_select(b, has_taker(axis), x, filled_as(axis.sk, x, 0)), x);
}

static bool is_guarded(batch_axis axis, const hlo_op *x) {
  return map_get_pointer(&axis.activity->guarded, x) == x;
}

static hlo_op *guarded(batch_axis axis, const variable *v) {
  map *known = &axis.activity->guarded;
  hlo_op *x = v->value, *safe = map_get_pointer(known, x);
  if (safe) return safe;
  if (is_mapped(v)) {
    hlo_op *borrowed = cut_off(axis, row_stack_get(axis.sk, x, taker_of(axis)));
    form whole = form_of(axis.sk, x);
    borrowed = broadcast_to_form(axis.sk, borrowed,
                                 dimensions_in(first_dimensions(v->shape->rank) << 1), &whole);
    safe = select_elements(axis.sk, axis.activity->is_active, x, borrowed);
  } else {
    safe = cut_off(axis, x);
  }
  *map_pointer_slot(known, safe) = safe;
  return *map_pointer_slot(known, x) = safe;
}

/* Whether an input is only moved, or goes on to routines that guard it themselves. */
static bool is_only_moved(const equation *s, size_t input) {
  switch (s->op->opcode) {
  case OP_CONCATENATE:
  case OP_CONDITIONAL:
  case OP_COPY:
  case OP_DYNAMIC_RESHAPE:
  case OP_DYNAMIC_SLICE:
  case OP_DYNAMIC_UPDATE_SLICE:
  case OP_GATHER:
  case OP_GET_DIMENSION_SIZE:
  case OP_PAD:
  case OP_RESHAPE:
  case OP_REVERSE:
  case OP_SET_DIMENSION_SIZE:
  case OP_SLICE:
  case OP_TRANSPOSE: return true;
  case OP_SCATTER: return input < s->outputs.count && s->op->indexing.index_map.count;
  default: return s->op->range_check;
  }
}

/* Shared weights get nothing from a product whose other factor and result are cut off. */
static bool is_product_with_weights(const equation *s) {
  return (s->op->opcode == OP_DOT || s->op->opcode == OP_CONVOLUTION) &&
         is_mapped(s->inputs.at[0]) != is_mapped(s->inputs.at[1]);
}

void guard_inputs(batch_axis axis, const equation *s) {
  if (!axis.activity || !axis.activity->has_derivative) return;
  for (size_t i = 0; i < s->inputs.count; i++) {
    variable *v = s->inputs.at[i];
    if (is_product_with_weights(s) && is_mapped(v))
      v->value = cut_off(axis, guarded(axis, v));
    else if (!is_product_with_weights(s) && !is_only_moved(s, i))
      v->value = guarded(axis, v);
  }
}

void guard_outputs(batch_axis axis, const equation *s) {
  if (!axis.activity || !axis.activity->has_derivative) return;
  bool is_safe = s->op->opcode != OP_CONDITIONAL && s->op->opcode != OP_SCATTER &&
                 s->op->opcode != OP_DYNAMIC_UPDATE_SLICE && !s->op->range_check;
  for (size_t i = 0; i < s->inputs.count; i++) {
    const variable *v = s->inputs.at[i];
    bool matters = is_mapped(v) || type_is(v->shape->type, KINDS_INEXACT);
    is_safe &= !is_only_moved(s, i) || !matters || is_guarded(axis, v->value);
  }
  for (size_t i = 0; is_safe && i < s->outputs.count; i++) {
    variable *v = s->outputs.at[i];
    if (is_product_with_weights(s)) v->value = cut_off(axis, v->value);
    *map_pointer_slot(&axis.activity->guarded, v->value) = v->value;
  }
}

hlo_op *batch_active_check(const batch_site *s) {
  bool has_axis = is_mapped(s->equation->outputs.at[0]);
  hlo_op *operands[3], *zero = hlo_constant_int(s->b, s->op->shape->type, 0);
  for (size_t i = 0; i < COUNT_OF(operands); i++)
    operands[i] = has_axis ? mapped_input(s, i) : input_value(s, i);
  form whole = form_of(s->sk, operands[1]);
  for (size_t i = 0; i < COUNT_OF(operands); i++) {
    hlo_op *x = operands[i];
    if (has_axis && x->shape->rank < whole.shape.rank)
      x = broadcast_to_form(s->sk, x, INTS(0), &whole);
    operands[i] = has_axis ? select_elements(s->sk, s->axis.activity->is_active, x, zero)
                           : hlo_select(s->b, has_taker(s->axis), x, zero);
  }
  hlo_op op = *s->op;
  op.shape = operands[1]->shape;
  return builder_add_on(s->b, &op, operands, COUNT_OF(operands));
}

hlo_op *active_indices(batch_axis axis, hlo_op *indices) {
  if (!axis.activity) return indices;
  if (indices->shape->type != HLO_S32) indices = as_index(axis.sk->builder, indices, HLO_S64);
  return select_elements(axis.sk, axis.activity->is_active, indices,
                         filled_as(axis.sk, indices, -1));
}

hlo_op *as_update_of(batch_axis axis, hlo_op *result, hlo_op *array) {
  if (axis.activity) *map_pointer_slot(axis.activity->updated, result) = array;
  return result;
}

hlo_op *updated_array(const activity *now, hlo_op *x, size_t first_op, const hlo_op *stop) {
  while (x != stop && x->index >= first_op && map_get_pointer(now->updated, x))
    x = map_get_pointer(now->updated, x);
  return x;
}
