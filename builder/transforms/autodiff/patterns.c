#include "builder/transforms/autodiff/patterns.h"

void note_definitions(survey *known, const routine *r) {
  for (size_t i = 0; i < r->equations.count; i++) {
    equation *s = &r->equations.at[i];
    for (size_t k = 0; k < s->outputs.count; k++)
      *map_pointer_slot(&known->definitions, s->outputs.at[k]) = s;
    for (size_t k = 0; k < s->routine_count; k++) note_definitions(known, &s->routines[k]);
  }
}

const equation *definition_of(const survey *known, const variable *v) {
  return map_get_pointer(&known->definitions, v);
}

const equation *made_by(const survey *known, const variable *v, opcode code) {
  const equation *e = definition_of(known, v);
  return e && e->op->opcode == code ? e : NULL;
}

static bool only_repeats(const equation *e) {
  opcode code = e->op->opcode;
  return code == OP_BROADCAST || code == OP_COPY || code == OP_SET_DIMENSION_SIZE ||
         code == OP_RESHAPE || code == OP_DYNAMIC_RESHAPE || code == OP_SLICE;
}

const hlo_literal *constant_behind(const survey *known, const variable *v) {
  const equation *e = definition_of(known, v);
  for (int step = 0; e && step < MOST_STEPS && (only_repeats(e) || e->op->opcode == OP_CONVERT);
       step++)
    e = definition_of(known, e->inputs.at[0]);
  return e && e->op->opcode == OP_CONSTANT ? e->op->literal : NULL;
}

bool is_zero(const survey *known, const variable *v) {
  const hlo_literal *value = constant_behind(known, v);
  if (!value || type_is(value->shape.type, KIND_COMPLEX)) return false;
  for (int64_t i = shape_element_count(&value->shape); i--;)
    if (type_is(value->shape.type, KIND_FLOAT) ? literal_get(value, i).f != 0
                                               : literal_get(value, i).u != 0)
      return false;
  return true;
}

/* Frontends repeat a broadcast or a constant for each of its uses. */
bool are_equal(const survey *known, const variable *a, const variable *b) {
  for (int step = 0; a != b && step < MOST_STEPS; step++) {
    const equation *first = definition_of(known, a), *second = definition_of(known, b);
    if (!first || !second || !op_attributes_equal(first->op, second->op)) break;
    opcode code = first->op->opcode;
    if (code == OP_CONSTANT) return true;
    if (!only_repeats(first) && code != OP_CONVERT && code != OP_NEGATE && code != OP_ABS) break;
    a = first->inputs.at[0];
    b = second->inputs.at[0];
  }
  return a == b || (is_zero(known, a) && is_zero(known, b));
}
