#include "interp/fast/codegen/liveness.h"

bool is_immediate(const ssa *f, const ssa_instruction *at, int operand) {
  int64_t number;
  return operand == 1 && ssa_is_constant(f, at->in[1], &number) && number == (int8_t)number &&
         f->target->takes_immediate(at, number);
}

uint32_t phis_after(const liveness *l, uint32_t position) {
  uint32_t end = position + 1;
  while (end < l->code.count && ssa_at(l->f, l->code.at[end])->op == SSA_PHI) end++;
  return end - position - 1;
}

static void keep_needed(liveness *l) {
  const ssa *f = l->f;
  ssa_values all = f->scopes.at[0].code, waiting = {0};
  bool *is_needed = NEW_ARRAY(scratch(), bool, f->values.count);
  for (size_t i = 0; i < all.count; i++)
    if ((is_needed[all.at[i]] = !ssa_type_of(f, all.at[i]).width))
      PUSH(scratch(), waiting, all.at[i]);
  while (waiting.count) {
    ssa_value v = waiting.at[--waiting.count];
    const ssa_value *in = ssa_at(f, v)->in;
    if (v && ssa_at(f, v)->op == SSA_UNKNOWN) fail(HLO_INVALID, "generated code needs an unknown");
    for (int i = 0; i < SSA_OPERANDS; i++) {
      if (!is_needed[in[i]]) PUSH(scratch(), waiting, in[i]);
      is_needed[in[i]] = true;
    }
  }
  PUSH(scratch(), l->code, 0);
  for (size_t i = 0; i < all.count; i++) {
    if (!is_needed[all.at[i]]) continue;
    l->of[all.at[i]].defined = (uint32_t)l->code.count;
    PUSH(scratch(), l->code, all.at[i]);
  }
}

static void find_spans(liveness *l) {
  VECTOR(control_span) open = {0};
  l->spans = NEW_ARRAY(scratch(), control_span, l->code.count);
  for (uint32_t p = 1; p < l->code.count; p++) {
    ssa_op op = ssa_at(l->f, l->code.at[p])->op;
    if (op == SSA_LOOP || op == SSA_IF) PUSH(scratch(), open, (control_span){.begin = p});
    if (op == SSA_EXIT || op == SSA_ELSE) open.at[open.count - 1].middle = p;
    if (op != SSA_REPEAT && op != SSA_END) continue;
    control_span span = open.at[--open.count];
    span.end = p;
    l->spans[span.begin] = l->spans[span.middle] = l->spans[p] = span;
  }
}

typedef VECTOR(control_span) span_vector;

/* `loops` are those around the use, outermost first. */
static void add_use(liveness *l, span_vector loops, ssa_value v, uint32_t position) {
  value_life *life = &l->of[v];
  PUSH(scratch(), l->uses, (value_use){position, life->first_use});
  life->first_use = (uint32_t)l->uses.count - 1;
  size_t i = 0;
  while (i < loops.count && loops.at[i].begin < life->defined) i++;
  if (i < loops.count) position = loops.at[i].end;
  if (position > life->last) life->last = position;
}

static void add_phi_uses(liveness *l, span_vector loops, uint32_t after, int operand,
                         uint32_t position) {
  for (uint32_t i = phis_after(l, after); i > 0; i--) {
    ssa_value phi = l->code.at[after + i], v = ssa_at(l->f, phi)->in[operand];
    add_use(l, loops, v, position);
    if (operand) l->of[v].phi = phi;
  }
}

void liveness_find(liveness *l, const ssa *f) {
  *l = (liveness){.f = f, .of = NEW_ARRAY(scratch(), value_life, f->values.count)};
  keep_needed(l);
  find_spans(l);
  PUSH(scratch(), l->uses, (value_use){0});
  span_vector loops = {0};
  for (uint32_t p = (uint32_t)l->code.count - 1; p > 0; p--) {
    const ssa_instruction *at = ssa_at(f, l->code.at[p]);
    control_span span = l->spans[p];
    if (at->op == SSA_REPEAT) PUSH(scratch(), loops, span);
    if (at->op == SSA_LOOP) loops.count--;
    if (at->op == SSA_LOOP || at->op == SSA_REPEAT)
      add_phi_uses(l, loops, span.begin, at->op == SSA_REPEAT, p);
    if (at->op == SSA_EXIT || at->op == SSA_ELSE || at->op == SSA_END)
      add_phi_uses(l, loops, span.end, at->op == SSA_END, p);
    for (int i = 0; at->op != SSA_PHI && i < SSA_OPERANDS; i++)
      if (at->in[i] && !is_immediate(f, at, i)) add_use(l, loops, at->in[i], p);
  }
}

int span_pressure(const liveness *l, control_span span, ssa_bank bank) {
  int *endings = NEW_ARRAY(scratch(), int, span.end - span.begin + 1), held = 0, most = 0;
  for (uint32_t p = span.begin; p < span.end; p++) {
    ssa_value v = l->code.at[p];
    ssa_type type = ssa_type_of(l->f, v);
    held -= endings[p - span.begin];
    if (!type.width || type.bank != bank) continue;
    if (++held > most) most = held;
    endings[(l->of[v].last < span.end ? l->of[v].last : span.end) - span.begin]++;
  }
  return most;
}
