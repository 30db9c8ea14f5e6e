/* Sanitizers cannot see generated code, so nothing is emitted that has not passed here. */
#include "interp/fast/codegen/processor.h"
#include "interp/fast/kernels/strides.h"

static bool range_by_rule(const ssa *f, const ssa_instruction *at, ssa_range *out) {
  int first = at->op == SSA_CHOOSE ? 2 : 0;
  ssa_range a = ssa_at(f, at->in[first])->range, b = ssa_at(f, at->in[first + 1])->range;
  bool is_shift = b.least == b.most && b.least >= 0 && b.least < 8 * at->type.width - 1;
  switch (at->op) {
  case SSA_ADD:
    return !__builtin_add_overflow(a.least, b.least, &out->least) &&
           !__builtin_add_overflow(a.most, b.most, &out->most);
  case SSA_SUBTRACT:
    return !__builtin_sub_overflow(a.least, b.most, &out->least) &&
           !__builtin_sub_overflow(a.most, b.least, &out->most);
  case SSA_SHIFT_LEFT:
    if (!is_shift) return false;
    b.least = b.most = INT64_C(1) << b.least;
    /* Falls through. */
  case SSA_MULTIPLY:
    return b.least == b.most &&
           !__builtin_mul_overflow(b.least < 0 ? a.most : a.least, b.least, &out->least) &&
           !__builtin_mul_overflow(b.least < 0 ? a.least : a.most, b.least, &out->most);
  case SSA_AND: *out = (ssa_range){0, b.most}; return b.least >= 0;
  case SSA_MIN_UNSIGNED: *out = (ssa_range){0, b.most}; return b.least >= 0;
  case SSA_MIN_SIGNED:
    *out = (ssa_range){lesser(a.least, b.least), lesser(a.most, b.most)};
    return true;
  case SSA_MAX_SIGNED:
    *out = (ssa_range){greater(a.least, b.least), greater(a.most, b.most)};
    return true;
  case SSA_COUNTER: *out = (ssa_range){0, at->number - 1}; return true;
  case SSA_CHOOSE:
    *out = (ssa_range){lesser(a.least, b.least), greater(a.most, b.most)};
    return true;
  case SSA_EXTEND_UNSIGNED: *out = a.least < 0 ? (ssa_range){0, UINT32_MAX} : a; return true;
  case SSA_EXTEND_SIGNED:
  case SSA_NARROW: *out = a; return true;
  case SSA_COMPARE: *out = (ssa_range){0, 1}; return true;
  default: return false;
  }
}

ssa_range ssa_range_of(const ssa *f, const ssa_instruction *at) {
  if (at->op == SSA_CONSTANT) return (ssa_range){at->number, at->number};
  ssa_range found, any = {INT64_MIN, INT64_MAX};
  if (at->type.width == 4) any = (ssa_range){INT32_MIN, INT32_MAX};
  bool is_known = at->type.bank == GENERAL && range_by_rule(f, at, &found);
  return is_known && found.least >= any.least && found.most <= any.most ? found : any;
}

bool ssa_is_in_bounds(const ssa *f, const ssa_instruction *at) {
  if (at->area >= f->areas.count) return false;
  const ssa_area *area = &f->areas.at[at->area];
  const ssa_instruction *index = ssa_at(f, at->in[1]);
  int lanes = at->op == SSA_STORE ? ssa_type_of(f, at->in[2]).lanes : at->type.lanes;
  if (at->in[0] != area->base || ssa_at(f, area->base)->op != SSA_ARGUMENT ||
      at->number < area->start || at->number > INT32_MAX)
    return false;
  int64_t room = area->size - (at->number - area->start) - (int64_t)at->extent * lanes;
  if (room < 0 || !at->in[1]) return room >= 0;
  if (!ssa_same_type(index->type, SSA_WORD)) return false;
  if (area->last && index->op == SSA_MIN_UNSIGNED && index->in[1] == area->last) return true;
  return index->range.least >= 0 && index->range.most <= room / area->unit;
}

typedef struct construct {
  ssa_op awaited;
  size_t first_defined; /* In `defined`. */
  size_t begin;         /* In the code. */
  size_t middle_count;  /* How many were defined at the EXIT. */
} construct;

typedef struct verifier {
  ssa *f;
  ssa_values code;
  bool *is_visible; /* By value. */
  ssa_values defined;
  VECTOR(construct) open;
} verifier;

static void require(bool holds, ssa_value v, const char *fault) {
  if (!holds) fail(HLO_INVALID, "generated instruction %u %s", v, fault);
}

static bool is_available(const verifier *c, ssa_value v) {
  return v && v < c->f->values.count && (c->is_visible[v] || ssa_at(c->f, v)->op <= SSA_ARGUMENT);
}

static int operand_count(ssa_op op) {
  if (op == SSA_CALL) return SSA_OPERANDS;
  if (op == SSA_CHOOSE) return 4;
  if (op == SSA_MULTIPLY_ADD || op == SSA_BLEND || op == SSA_STORE) return 3;
  if (op >= SSA_SQUARE_ROOT && op <= SSA_COUNTER) return 1;
  return op < SSA_PHI || op == SSA_EXIT || op == SSA_IF ? 2 : 0;
}

static bool has_right_types(const ssa *f, const ssa_instruction *at) {
  ssa_type a = ssa_type_of(f, at->in[0]), b = ssa_type_of(f, at->in[1]);
  ssa_type c = ssa_type_of(f, at->in[2]), d = ssa_type_of(f, at->in[3]), type = at->type;
  switch (at->op) {
  case SSA_EXTEND_SIGNED:
  case SSA_EXTEND_UNSIGNED: return type.width == 8 && ssa_same_type(a, ssa_with_width(type, 4));
  case SSA_NARROW: return type.width == 4 && ssa_same_type(a, ssa_with_width(type, 8));
  case SSA_FLOAT_RESIZE: return ssa_same_type(a, ssa_with_width(type, 12 - type.width));
  case SSA_TRANSFER: return a.bank != type.bank && ssa_bytes(a) == ssa_bytes(type);
  case SSA_SPLAT: return a.bank == VECTORS && a.width == type.width && a.lanes == 1;
  case SSA_TO_FLOAT: return type.bank == VECTORS && a.lanes == type.lanes;
  case SSA_TO_INTEGER: return a.bank == VECTORS && a.lanes == type.lanes;
  case SSA_COMPARE:
    return ssa_same_type(a, b) && ssa_same_type(type, a.bank == GENERAL ? SSA_INT : a);
  case SSA_CHOOSE:
    if (type.bank != GENERAL || !ssa_same_type(c, type) || !ssa_same_type(d, type)) return false;
    /* Falls through. */
  case SSA_EXIT:
  case SSA_IF: return a.bank == GENERAL && ssa_same_type(a, b) && at->condition < FLOAT_IS_EQUAL;
  case SSA_LOAD: return at->extent <= type.width;
  case SSA_STORE: return at->extent <= c.width;
  default:
    for (int i = 0; at->op < SSA_ADDRESS && i < operand_count(at->op); i++)
      if (!ssa_same_type(ssa_type_of(f, at->in[i]), type)) return false;
    return true;
  }
}

static void check_instruction(const verifier *c, ssa_value v) {
  const ssa_instruction *at = ssa_at(c->f, v);
  bool is_access = at->op >= SSA_ADDRESS && at->op <= SSA_STORE;
  for (int i = 0; i < SSA_OPERANDS; i++)
    require(i < operand_count(at->op)
                ? is_available(c, at->in[i]) || (is_access && i == 1 && !at->in[i])
                : !at->in[i],
            v, "has an operand that may not have been computed");
  require(has_right_types(c->f, at), v, "has an operand of the wrong type");
  require(at->op >= SSA_ADDRESS || has_encoding(c->f, at), v, "has no encoding");
  require(!is_access || ssa_is_in_bounds(c->f, at), v, "may be out of bounds");
  for (int i = 0; at->op == SSA_CALL && i < SSA_OPERANDS; i++) {
    const ssa_instruction *argument = ssa_at(c->f, at->in[i]);
    bool is_pointer = i > 0 && i < SSA_OPERANDS - 1;
    require(argument->op == SSA_CONSTANT ? !is_pointer || !argument->number
                                         : is_pointer && argument->op == SSA_ADDRESS,
            v, "passes what is no checked address");
  }
}

static bool follows_its_test(const verifier *c, size_t position) {
  const ssa_instruction *counter = ssa_at(c->f, c->code.at[position]);
  const ssa_instruction *test = ssa_at(c->f, position ? c->code.at[position - 1] : 0);
  int64_t limit;
  return test->op == SSA_EXIT && test->condition == IS_BELOW && test->in[0] == counter->in[0] &&
         ssa_is_constant(c->f, test->in[1], &limit) && limit > 0 && limit == counter->number;
}

/* Checks one operand of each phi that follows the instruction at `position`. */
static void check_phis(const verifier *c, size_t position, int operand) {
  while (++position < c->code.count && ssa_at(c->f, c->code.at[position])->op == SSA_PHI) {
    ssa_value v = c->code.at[position];
    const ssa_instruction *phi = ssa_at(c->f, v);
    require(is_available(c, phi->in[operand]) &&
                ssa_same_type(ssa_type_of(c->f, phi->in[operand]), phi->type),
            v, "merges a value that is missing or of another type");
  }
}

static void hide_from(verifier *c, size_t first) {
  while (c->defined.count > first) c->is_visible[c->defined.at[--c->defined.count]] = false;
}

static size_t find_end(const verifier *c, size_t position) {
  for (int depth = 1; ++position < c->code.count;) {
    ssa_op op = ssa_at(c->f, c->code.at[position])->op;
    if (!(depth += (op == SSA_IF) - (op == SSA_END))) break;
  }
  return position;
}

static void check_control(verifier *c, size_t position, ssa_op op) {
  if (op == SSA_LOOP || op == SSA_IF) {
    if (op == SSA_LOOP) check_phis(c, position, 0);
    PUSH(scratch(), c->open, (construct){op + 1, c->defined.count, position, 0});
    return;
  }
  require(c->open.count && c->open.at[c->open.count - 1].awaited == op, c->code.at[position],
          "is out of place");
  construct *inner = &c->open.at[c->open.count - 1];
  inner->awaited++;
  if (op == SSA_EXIT) {
    inner->middle_count = c->defined.count;
    return;
  }
  if (op == SSA_REPEAT) {
    check_phis(c, inner->begin, 1);
    hide_from(c, inner->middle_count);
  }
  check_phis(c, op == SSA_ELSE ? find_end(c, position) : position, op == SSA_END);
  hide_from(c, inner->first_defined);
  if (op != SSA_ELSE) c->open.count--;
}

void ssa_verify(ssa *f) {
  verifier c = {f, f->scopes.at[0].code, .is_visible = NEW_ARRAY(scratch(), bool, f->values.count)};
  bool takes_phis = false;
  for (size_t i = 0; i < c.code.count; i++) {
    ssa_value v = c.code.at[i];
    ssa_instruction *at = &f->values.at[v];
    if (at->op == SSA_PHI) {
      require(takes_phis, v, "is out of place");
    } else {
      check_instruction(&c, v);
      require(at->op != SSA_COUNTER || follows_its_test(&c, i), v,
              "counts on a test that is missing");
      takes_phis = at->op == SSA_LOOP || at->op == SSA_REPEAT || at->op == SSA_END;
    }
    if (at->op >= SSA_LOOP && at->op <= SSA_END) check_control(&c, i, at->op);
    at->range = ssa_range_of(f, at);
    c.is_visible[v] = at->type.width;
    PUSH(scratch(), c.defined, v);
  }
  require(!c.open.count && !f->current, 0, "leaves a loop or branch open");
}
