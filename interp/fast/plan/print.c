/* A plan as text. docs/command.md explains the notation. */
#include "interp/fast/plan/chain.h"

#include <inttypes.h>

typedef struct printer {
  text *out;
  const plan *p;
  int depth;
  bool follows; /* The list that is being written has an item. */
} printer;

static void begin_line(printer *to) {
  text_printf(to->out, "%*s", 2 * to->depth, "");
  to->follows = false;
}

static void begin_item(printer *to) {
  if (to->follows) text_add(to->out, ", ");
  to->follows = true;
}

static void print_term(printer *to, term_ref term) {
  if (to->p->terms[term].is_constant)
    text_printf(to->out, "%" PRId64, to->p->terms[term].value);
  else
    text_printf(to->out, "t%" PRIu32, term);
}

static void print_terms(printer *to, const term_ref *terms, int count, const char *brackets) {
  text_add_char(to->out, brackets[0]);
  for (int i = 0; i < count; i++) {
    if (i) text_add_char(to->out, ',');
    print_term(to, terms[i]);
  }
  text_add_char(to->out, brackets[1]);
}

/* Returns whether the array is one constant, real element. */
static bool print_constant(printer *to, const array_ref *array) {
  const slot_info *slot = &to->p->slots[array->slot];
  term_info offset = to->p->terms[array->offset];
  if (!slot->data || !slot->size || !array->is_splat || !offset.is_constant ||
      type_is(array->type, KIND_COMPLEX))
    return false;
  scalar value = scalar_load(array->type, slot->data, offset.value);
  if (type_is(array->type, KIND_FLOAT))
    text_printf(to->out, "%g", value.f);
  else
    text_printf(to->out, type_is(array->type, KIND_SIGNED) ? "%" PRId64 : "%" PRIu64, value.u);
  return true;
}

static void print_array(printer *to, const array_ref *array) {
  begin_item(to);
  if (array->slot == NOWHERE) {
    text_add(to->out, "_");
    return;
  }
  text_add(to->out, type_name(array->type));
  print_terms(to, array->dims, array->rank, "[]");
  text_add_char(to->out, ' ');
  if (print_constant(to, array)) return;
  const slot_info *slot = &to->p->slots[array->slot];
  if (slot->kind == SLOT_IOTA)
    text_add(to->out, "iota");
  else
    text_printf(to->out, "%c%" PRIu32, slot->data ? 'c' : 'a', array->slot);
  if (!to->p->terms[array->offset].is_constant || to->p->terms[array->offset].value) {
    text_add_char(to->out, '+');
    print_term(to, array->offset);
  }
  if (!array->is_dense) print_terms(to, array->strides, array->rank, "{}");
}

static void print_arrays(printer *to, const array_ref *arrays, size_t count) {
  for (size_t i = 0; i < count; i++) print_array(to, &arrays[i]);
}

static void print_formula(printer *to, const formula *f) {
  if (f->form == FORMULA_SHIFTS)
    text_add(to->out, "shifts-or");
  else
    text_add(to->out, f->form == FORMULA_ROTATE ? "rotate" : op_table[f->code].name);
  if (f->form == FORMULA_PAIR || f->form == FORMULA_ROTATE)
    text_printf(to->out, "+%s", op_table[f->then].name);
}

static void print_instruction(printer *to, const chain *c, size_t index) {
  const instruction *at = &c->code[index];
  static const char *const names[] = {[LOAD] = "load",
                                      [LOAD_SCALAR] = "scalar",
                                      [COUNT] = "count",
                                      [LOOK_UP] = "look-up",
                                      [JOIN] = "",
                                      [COMPUTE] = "",
                                      [EXPAND] = "expand",
                                      [REDUCE_ROWS] = "reduce-rows ",
                                      [BEST_OF_ROWS] = "best-of-rows",
                                      [PLACE] = "place"};
  begin_line(to);
  text_printf(to->out, "v%zu = %s", index, names[at->kind]);
  if (at->kind == COMPUTE || at->kind == REDUCE_ROWS) print_formula(to, &at->formula);
  if (at->joined) text_add(to->out, step_label(at->joined));
  text_add_char(to->out, ' ');
  if (at->joined) print_arrays(to, at->joined->in, at->joined->in_count);
  for (int i = 0; i < at->operand_count; i++) {
    begin_item(to);
    text_printf(to->out, "v%d", at->operands[i]);
  }
  if (at->indices && !at->operand_count) print_array(to, at->indices);
  if (at->source) print_array(to, at->source);
  const array_ref *target = at->kind == PLACE ? c->joins->out : at->stored;
  if (target) text_printf(to->out, " -> a%" PRIu32, target->slot);
  text_add_char(to->out, '\n');
}

static void print_name(printer *to, const step *s) {
  static const char *const names[STEP_KIND_COUNT] = {[STEP_SUM] = "sum",
                                                     [STEP_PRODUCT] = "product",
                                                     [STEP_REPEAT] = "repeat",
                                                     [STEP_CLAMP] = "clamp",
                                                     [STEP_OUTSIDE] = "outside",
                                                     [STEP_FROM_TERM] = "from-term",
                                                     [STEP_CHECK_SIZES] = "check-sizes",
                                                     [STEP_CHECK_RANGE] = "check-range",
                                                     [STEP_ASSERT] = "assert",
                                                     [STEP_ARGUMENTS] = "arguments",
                                                     [STEP_BRANCH] = "branch",
                                                     [STEP_LOOP] = "loop"};
  static const char *const functions[SIZE_CHOICE + 1] = {[SIZE_DIVIDE] = "divide",
                                                         [SIZE_MINIMUM] = "minimum",
                                                         [SIZE_MAXIMUM] = "maximum",
                                                         [SIZE_REPEAT] = "tie",
                                                         [SIZE_CHOICE] = "choice"};
  const char *name = s->kind == STEP_FUNCTION ? functions[s->function] : names[s->kind];
  text_printf(to->out, "%s ", name ? name : step_label(s));
  if (s->kind == STEP_COMPUTE) {
    print_formula(to, &s->compute.formula);
    text_add_char(to->out, ' ');
  }
  if (s->kind == STEP_SMALL_REDUCE)
    text_printf(to->out, "reduce %s ", op_table[s->reduction->code].name);
  if (s->kind == STEP_PRODUCT && s->factor != 1) text_printf(to->out, "%" PRId64 ", ", s->factor);
}

static void print_notes(printer *to, const step *s) {
  if (s->overwritten) text_printf(to->out, "; reuses a%" PRIu32, s->overwritten->slot);
  for (size_t i = 0; i < s->released_count; i++)
    text_printf(to->out, "%s a%" PRIu32, i ? "" : "; frees", s->released[i]);
  size_t count;
  const hlo_op *const *ops = step_origins(s, &count);
  for (size_t i = 0; i < count; i++) text_printf(to->out, "%s %s", i ? "" : "  #", ops[i]->name);
  text_add_char(to->out, '\n');
}

static void print_chain(printer *to, const chain *c) {
  for (size_t i = 0; i < c->length; i++) print_instruction(to, c, i);
  if (!c->fold) return;
  begin_line(to);
  text_printf(to->out, "fold %s v%d, ", op_table[c->fold->code].name, c->fold->source);
  print_array(to, &c->fold->initial);
  text_printf(to->out, " -> a%" PRIu32 "\n", c->fold->result.slot);
}

static void print_sequence(printer *to, sequence steps);

static void print_parts(printer *to, const step *s) {
  static const int loop_order[] = {LOOP_TEST, LOOP_HOISTED, LOOP_BODY, LOOP_EXIT};
  static const char *const loop_names[] = {"test", "once", "body", "exit"};
  for (size_t i = 0; i < s->part_count; i++) {
    sequence part = s->parts[s->kind == STEP_LOOP ? (size_t)loop_order[i] : i];
    if (!part.count) continue;
    begin_line(to);
    if (s->kind == STEP_LOOP)
      text_printf(to->out, "%s:\n", loop_names[i]);
    else
      text_printf(to->out, "case %zu:\n", i);
    to->depth++;
    print_sequence(to, part);
    to->depth--;
  }
}

static void print_step(printer *to, const step *s) {
  begin_line(to);
  if (s->kind <= STEP_MOVE_TERM) print_term(to, s->target), to->follows = true;
  if (s->kind != STEP_LOOP) print_arrays(to, s->out, s->out_count);
  if (to->follows) text_add(to->out, " = ");
  to->follows = false;
  print_name(to, s);
  if (s->kind == STEP_CHAIN && s->chain->producer)
    print_arrays(to, s->chain->producer->in, s->chain->producer->in_count);
  else if (s->kind == STEP_CHAIN)
    print_terms(to, s->chain->dims, s->chain->rank, "[]");
  else
    print_arrays(to, s->in, s->in_count);
  for (size_t i = 0; i < s->term_count; i++) begin_item(to), print_term(to, s->terms[i]);
  if (to->out->at[to->out->size - 1] == ' ') to->out->size--;
  print_notes(to, s);
  to->depth++;
  if (s->kind == STEP_CHAIN) print_chain(to, s->chain);
  print_parts(to, s);
  to->depth--;
}

static void print_sequence(printer *to, sequence steps) {
  for (size_t i = 0; i < steps.count; i++) print_step(to, &steps.at[i]);
}

void plan_print(text *out, const plan *p) {
  printer to = {out, p, 0, false};
  if (p->arguments.out_count) print_step(&to, &p->arguments);
  print_sequence(&to, p->steps);
  begin_line(&to);
  text_add(out, p->result_count ? "return " : "return");
  print_arrays(&to, p->results, p->result_count);
  text_add_char(out, '\n');
}
