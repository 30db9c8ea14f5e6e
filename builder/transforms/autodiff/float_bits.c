/* frexp, copysign and the like change a float's sign or exponent as an integer. What keeps the
 * mantissa's lowest bit still moves with that float, by one unit in the last place for each of its
 * units. All else that passes through integers is constant in pieces. */
#include "builder/transforms/autodiff/patterns.h"

typedef struct search {
  const survey *known;
  hlo_type type; /* Of both floats. */
  int visits_left;
} search;

static const equation *visit(search *in, const variable *v) {
  return --in->visits_left >= 0 ? definition_of(in->known, v) : NULL;
}

static uint64_t mantissa_mask(hlo_type type) {
  return (UINT64_C(1) << type_table[type].mantissa_bits) - 1;
}

/* Whether v repeats one integer, and then that. */
static bool is_number(const search *in, const variable *v, uint64_t *number) {
  const hlo_literal *value = constant_behind(in->known, v);
  if (!value || type_is(value->shape.type, KINDS_INEXACT) || !shape_element_count(&value->shape))
    return false;
  *number = literal_get(value, 0).u;
  for (int64_t i = shape_element_count(&value->shape); i--;)
    if (literal_get(value, i).u != *number) return false;
  return true;
}

static bool has_no_mantissa(search *in, const variable *v) {
  uint64_t number;
  if (is_number(in, v, &number)) return !(number & mantissa_mask(in->type));
  const equation *e = visit(in, v);
  if (!e) return false;
  variable *const *x = e->inputs.at;
  switch (e->op->opcode) {
  case OP_SHIFT_LEFT:
    return is_number(in, x[1], &number) && number >= (uint64_t)type_table[in->type].mantissa_bits;
  case OP_AND: return has_no_mantissa(in, x[1]) || has_no_mantissa(in, x[0]);
  case OP_ADD:
  case OP_OR:
  case OP_SUBTRACT:
  case OP_XOR: return has_no_mantissa(in, x[0]) && has_no_mantissa(in, x[1]);
  case OP_SELECT: return has_no_mantissa(in, x[1]) && has_no_mantissa(in, x[2]);
  default: return false;
  }
}

/* Whether the op hands on the mantissa of one operand, given the other. */
static bool keeps_mantissa(search *in, const equation *e, int side) {
  const variable *other = e->inputs.at[1 - side];
  uint64_t number;
  switch (e->op->opcode) {
  case OP_AND: return is_number(in, other, &number) && !(~number & mantissa_mask(in->type));
  case OP_OR:
  case OP_XOR: return has_no_mantissa(in, other);
  case OP_ADD: return is_number(in, other, &number) || has_no_mantissa(in, other);
  case OP_SUBTRACT: return !side && (is_number(in, other, &number) || has_no_mantissa(in, other));
  default: return false;
  }
}

/* The float whose mantissa an integer has, if any. */
typedef struct origin {
  variable *of;
  hlo_op *where; /* Where selects let that through; NULL is everywhere. */
} origin;

static origin origin_of(search *in, const variable *v, hlo_builder *b);

static origin origin_of_select(search *in, const equation *e, hlo_builder *b) {
  origin sides[] = {origin_of(in, e->inputs.at[1], b), origin_of(in, e->inputs.at[2], b)};
  origin joined = {sides[0].of ? sides[0].of : sides[1].of, NULL};
  if (sides[1].of && sides[1].of != joined.of) return (origin){0};
  for (int i = 0; b && joined.of && i < 2; i++) {
    if (!sides[i].of) continue;
    hlo_op *is_taken = i ? hlo_not(b, e->inputs.at[0]->value) : e->inputs.at[0]->value;
    if (sides[i].where) is_taken = hlo_and(b, is_taken, sides[i].where);
    joined.where = joined.where ? hlo_or(b, joined.where, is_taken) : is_taken;
  }
  return joined;
}

/* Without a builder, `where` is left out. */
static origin origin_of(search *in, const variable *v, hlo_builder *b) {
  const equation *e = visit(in, v);
  if (!e) return (origin){0};
  if (e->op->opcode == OP_SELECT) return origin_of_select(in, e, b);
  if (e->op->opcode == OP_BITCAST_CONVERT)
    return (origin){e->inputs.at[0]->shape->type == in->type ? e->inputs.at[0] : NULL, NULL};
  for (int side = 0; e->inputs.count == 2 && side < 2; side++) {
    if (!keeps_mantissa(in, e, side)) continue;
    origin found = origin_of(in, e->inputs.at[side], b);
    if (found.of) return found;
  }
  return (origin){0};
}

static origin origin_of_float(const survey *known, const equation *e, hlo_builder *b) {
  if (e->op->opcode != OP_BITCAST_CONVERT) return (origin){0};
  hlo_type from = e->inputs.at[0]->shape->type, to = e->op->shape->type;
  if (!type_is(to, KIND_FLOAT) || type_is(from, KINDS_INEXACT) || type_table[to].bits < 16 ||
      type_table[from].bits != type_table[to].bits)
    return (origin){0};
  return origin_of(&(search){known, to, MOST_VISITS}, e->inputs.at[0], b);
}

void connect_through_bits(const survey *known, const routine *r) {
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *e = &r->equations.at[i];
    for (size_t k = 0; k < e->routine_count; k++) connect_through_bits(known, &e->routines[k]);
    variable *x = origin_of_float(known, e, NULL).of;
    if (x) flow_join(x, e->outputs.at[0]);
  }
}

/* The power of two, with x's sign, to which its unit in the last place is in proportion. */
static hlo_op *scale_of(hlo_builder *b, hlo_op *x, hlo_type integers) {
  hlo_type type = x->shape->type;
  hlo_op *one = hlo_constant_int(b, integers, 1), *bits = hlo_bitcast_convert_type(b, x, integers);
  hlo_op *width = hlo_constant_int(b, integers, type_table[type].mantissa_bits);
  hlo_op *upper = hlo_shift_right_logical(b, bits, width);
  hlo_op *exponents = hlo_constant_int(b, integers, (1 << type_table[type].exponent_bits) - 1);
  hlo_op *is_subnormal = hlo_lt(b, hlo_and(b, upper, exponents), one);
  upper = hlo_select(b, is_subnormal, hlo_or(b, upper, one), upper);
  return hlo_bitcast_convert_type(b, hlo_shift_left(b, upper, width), type);
}

hlo_op *jvp_float_from_bits(jvp_site *s) {
  hlo_builder *b = s->b;
  origin x = origin_of_float(s->mode.survey, s->equation, b);
  if (!x.of || !x.of->tangent) return NULL;
  hlo_type integers = s->x[0]->shape->type;
  hlo_op *slope =
      hlo_div(b, scale_of(b, site_result(s), integers), scale_of(b, x.of->value, integers));
  if (x.where) slope = hlo_select(b, x.where, slope, filled_as(s->sk, slope, 0));
  return hlo_mul(b, x.of->tangent, slope);
}
