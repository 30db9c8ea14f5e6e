#include "builder/transforms/flat/counter.h"

/* The op that makes a routine's variable, as its only output; or NULL. */
static const equation *maker_of(const routine *r, const variable *v) {
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *s = &r->equations.at[i];
    if (s->outputs.count == 1 && s->outputs.at[0] == v) return s;
  }
  return NULL;
}

static bool adds_one(const routine *body, size_t index) {
  const equation *sum = maker_of(body, body->outputs.at[index]);
  for (size_t side = 0; sum && sum->op->opcode == OP_ADD && side < 2; side++) {
    const equation *step = maker_of(body, sum->inputs.at[!side]);
    if (sum->inputs.at[side] == body->inputs.at[index] && step && step->op->opcode == OP_CONSTANT &&
        step->op->literal)
      return literal_get(step->op->literal, 0).s == 1;
  }
  return false;
}

static bool is_same_on_every_trip(const routine *condition, const routine *body,
                                  const variable *v) {
  map changing = {.memory = scratch()};
  for (size_t i = 0; i < body->inputs.count; i++)
    if (!is_invariant(body, i)) *map_pointer_slot(&changing, condition->inputs.at[i]) = &changing;
  for (size_t i = 0; i < condition->equations.count; i++) {
    const equation *s = &condition->equations.at[i];
    bool changes = false;
    for (size_t k = 0; k < s->inputs.count; k++)
      changes |= map_get_pointer(&changing, s->inputs.at[k]) != NULL;
    for (size_t k = 0; changes && k < s->outputs.count; k++)
      *map_pointer_slot(&changing, s->outputs.at[k]) = &changing;
  }
  return !map_get_pointer(&changing, v);
}

loop_counter counter_of(const equation *loop) {
  const routine *condition = &loop->routines[0], *body = &loop->routines[1];
  const equation *test = maker_of(condition, condition->outputs.at[0]);
  loop_counter none = {0};
  if (condition->must_not_idle || !test || test->op->opcode != OP_COMPARE ||
      test->op->compare.direction != COMPARE_LT)
    return none;
  const variable *counter = test->inputs.at[0], *limit = test->inputs.at[1];
  size_t index = 0;
  while (index < loop->inputs.count && condition->inputs.at[index] != counter) index++;
  bool is_scalar = !counter->shape->rank && type_is(counter->shape->type, KIND_SIGNED);
  if (index == loop->inputs.count || !is_scalar || !adds_one(body, index) ||
      !is_same_on_every_trip(condition, body, limit))
    return none;
  return (loop_counter){index, limit};
}

hlo_op *trips_to_come(sketch *sk, const equation *loop, loop_counter counter) {
  hlo_builder *b = sk->builder;
  const routine *condition = &loop->routines[0];
  hlo_op *span = hlo_sub(b, converted(sk, counter.limit->value, HLO_S64),
                         converted(sk, condition->inputs.at[counter.index]->value, HLO_S64));
  return hlo_select(b, condition->outputs.at[0]->value, span, hlo_constant_int(b, HLO_S64, 0));
}
