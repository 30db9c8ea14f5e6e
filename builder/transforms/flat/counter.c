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

static const variable *before_widening(const routine *r, const variable *v) {
  const equation *maker = v->shape->type == HLO_S64 ? maker_of(r, v) : NULL;
  return maker && maker->op->opcode == OP_CONVERT ? maker->inputs.at[0] : v;
}

static void count_uses(map *uses, variable_list variables) {
  for (size_t i = 0; i < variables.count; i++) {
    size_t *count = map_get_pointer(uses, variables.at[i]);
    if (count) ++*count;
  }
}

const bool *written_at_counter(const equation *loop, loop_counter counter) {
  const routine *body = &loop->routines[1];
  size_t *counts = NEW_ARRAY(scratch(), size_t, body->inputs.count);
  map uses = {.memory = scratch()};
  for (size_t i = 0; i < body->inputs.count; i++)
    *map_pointer_slot(&uses, body->inputs.at[i]) = &counts[i];
  for (size_t i = 0; i < body->equations.count; i++)
    count_uses(&uses, body->equations.at[i].inputs);
  count_uses(&uses, body->outputs);

  bool *is_written = NEW_ARRAY(scratch(), bool, body->inputs.count);
  for (size_t i = 0; i < body->equations.count; i++) {
    const equation *s = &body->equations.at[i];
    if (s->op->opcode != OP_DYNAMIC_UPDATE_SLICE || !s->op->shape->rank) continue;
    const size_t *count = map_get_pointer(&uses, s->inputs.at[0]);
    if (count && *count == 1 && body->outputs.at[count - counts] == s->outputs.at[0])
      is_written[count - counts] =
          s->inputs.at[1]->shape->dims[0] == 1 &&
          before_widening(body, s->inputs.at[2]) == body->inputs.at[counter.index];
  }
  return is_written;
}
