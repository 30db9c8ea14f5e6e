/* Translates loops and branches. Where paths join, a few numbers become phis, and a longer array
 * has one piece of memory that every path leaves it in. */
#include "interp/fast/codegen/translator.h"

enum { MOST_UNROLLED_TRIPS = 8, MOST_UNROLLED_STEPS = 1024 };

typedef struct merged {
  variable *of;
  hlo_type type;
  int64_t count;
  array *home; /* NULL if it goes by phis. */
} merged;

typedef struct join {
  VECTOR(merged) members;
} join;

typedef struct snapshot {
  holding *holdings;
  size_t count;
} snapshot;

/* Each loop and branch copies every variable, so a long run of them is cut into several passages.
 */
static snapshot take_snapshot(translator *t) {
  enum { MOST_HOLDINGS = 1 << 19 };
  if ((t->copied_holdings += t->variables.count) > MOST_HOLDINGS) refuse("so many branches");
  snapshot taken = {NEW_ARRAY(scratch(), holding, t->variables.count), t->variables.count};
  for (size_t i = 0; i < taken.count; i++) taken.holdings[i] = t->variables.at[i]->now;
  return taken;
}

static void go_back(translator *t, snapshot to) {
  for (size_t i = 0; i < t->variables.count; i++)
    t->variables.at[i]->now = i < to.count ? to.holdings[i] : (holding){0};
}

static variable *target_of(translator *t, const step *move) {
  return move->out_count ? variable_of(t, false, move->out->slot)
                         : variable_of(t, true, move->target);
}

/* Its members are what the moves at the end of a sequence set. */
static join join_after(translator *t, sequence steps) {
  join made = {0};
  for (size_t i = steps.count; i > 0 && steps.at[i - 1].is_move; i--) {
    const step *move = &steps.at[i - 1];
    PUSH(scratch(), made.members,
         (merged){target_of(t, move), .type = move->out_count ? move->out->type : HLO_S64});
  }
  return made;
}

/* An array keeps its memory if nothing else holds that. */
static void choose_homes(translator *t, join *j) {
  for (merged *m = j->members.at; m < j->members.at + j->members.count; m++) {
    array *value = variable_value(t, m->of, m->type);
    m->count = value->count;
    if (m->count >= 0 && m->count < FEWEST_IN_VECTORS) continue;
    bool is_alone = value->reused && storage_holders(t, value->reused) == 1;
    m->home = m->of->now.value = is_alone ? value : own_copy(t, value);
  }
}

/* Puts each member in its home, and returns the values for the phis. */
static ssa_values arrive(translator *t, const join *j) {
  ssa *f = t->f;
  ssa_values values = {0};
  array **moving = NEW_ARRAY(scratch(), array *, j->members.count);
  for (size_t i = 0; i < j->members.count; i++) {
    const merged *m = &j->members.at[i];
    array *value = variable_value(t, m->of, m->type);
    if (value->count != m->count) refuse("a size that varies");
    if (m->home && value->reused != m->home->reused) moving[i] = array_loaded(f, value);
    for (int64_t k = 0; !m->home && k < m->count; k++) {
      number element = array_element(f, value, k);
      if (m->type == HLO_PRED) element.part[0] = ssa_truth_as(f, SSA_INT, element.part[0]);
      for (int p = 0; p < type_parts(m->type); p++) PUSH(scratch(), values, element.part[p]);
    }
  }
  for (size_t i = 0; i < j->members.count; i++) {
    if (!moving[i]) continue;
    j->members.at[i].home->reused->is_written = true;
    array_write(f, j->members.at[i].home->place, moving[i]);
  }
  return values;
}

/* Makes the members what they are past the join. */
static void depart(translator *t, const join *j, const ssa_value *phis) {
  for (const merged *m = j->members.at; m < j->members.at + j->members.count; m++) {
    m->of->now = (holding){.is_moved = true};
    if (m->home) {
      ssa_place place = {.area = ssa_area_renewed(t->f, m->home->place.area)};
      m->of->now.value = array_at(m->type, m->count, place, m->home->reused);
      continue;
    }
    number *numbers = NEW_ARRAY(scratch(), number, (size_t)m->count);
    for (int64_t k = 0; k < m->count; k++) {
      numbers[k].type = m->type;
      for (int p = 0; p < type_parts(m->type); p++) numbers[k].part[p] = *phis++;
    }
    m->of->now.value = array_of_numbers(m->type, m->count, numbers, 1);
  }
}

static ssa_value translate_test(translator *t, const step *loop) {
  translate_steps(t, loop->parts[LOOP_TEST]);
  return read_scalar(t, loop->in).part[0];
}

static bool is_scalar_slot(const translator *t, const array_ref *ref) {
  return !ref->rank && is_whole_slot(t, ref);
}

/* -1 unless it is a constant from 0 to 2^30, of which no two overflow. */
static int32_t modest_constant(const translator *t, const array_ref *ref) {
  const void *data = is_scalar_slot(t, ref) ? t->plan->slots[ref->slot].data : NULL;
  int64_t known = data ? scalar_load_index(ref->type, data, 0) : -1;
  return known >= 0 && known <= 1 << 30 ? (int32_t)known : -1;
}

static const step *setter_of(sequence steps, uint32_t slot) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++)
    if (s->out_count == 1 && s->out->slot == slot) return s;
  return NULL;
}

/* The scalar that a loop raises from a constant, by a constant, while it is less than `limit`; or
 * NULL. It is never negative, so indices that are made of it need no clamping. */
static const array_ref *counter_of(const translator *t, const step *loop, int32_t *limit) {
  const step *test = loop->parts[LOOP_TEST].at;
  if (loop->parts[LOOP_TEST].count != 1 || test->kind != STEP_COMPUTE ||
      test->out->slot != loop->in->slot || test->compute.formula.code != OP_COMPARE ||
      test->compute.formula.attributes->compare.direction != COMPARE_LT)
    return NULL;
  const array_ref *counter = test->in;
  hlo_type type = counter->type;
  if ((type != HLO_S32 && type != HLO_S64) || !is_scalar_slot(t, counter)) return NULL;
  const step *start = t->uses[counter->slot].first_move,
             *next = setter_of(loop->parts[LOOP_BODY], counter->slot);
  if (!next || !next->is_move || start == next || start->in->type != type ||
      modest_constant(t, start->in) < 0 || !is_scalar_slot(t, next->in))
    return NULL;
  const step *sum = setter_of(loop->parts[LOOP_BODY], next->in->slot);
  bool counts = sum && sum->kind == STEP_COMPUTE && sum->compute.formula.form == FORMULA_SINGLE &&
                sum->compute.formula.code == OP_ADD && sum->out->type == type &&
                sum->in->slot == counter->slot && modest_constant(t, &sum->in[1]) >= 0;
  return counts && (*limit = modest_constant(t, &test->in[1])) > 0 ? counter : NULL;
}

void translate_passes(translator *t, const step *loop) {
  int32_t limit;
  const array_ref *counter = counter_of(t, loop, &limit);
  join state = join_after(t, loop->parts[LOOP_BODY]);
  choose_homes(t, &state);
  ssa_values phis = arrive(t, &state);
  snapshot before = take_snapshot(t);
  ssa_loop(t->f, phis.at, phis.count);
  depart(t, &state, phis.at);
  if (counter) {
    ssa_value within = ssa_exit_unless_below(t->f, read_scalar(t, counter).part[0], limit);
    variable_of(t, false, counter->slot)->now.value =
        array_splat((number){counter->type, {within}}, 1);
    translate_steps(t, loop->parts[LOOP_TEST]);
  } else {
    ssa_exit_unless(t->f, translate_test(t, loop));
  }
  translate_steps(t, loop->parts[LOOP_BODY]);

  ssa_repeat(t->f, phis.at, arrive(t, &state).at, phis.count);
  go_back(t, before);
  depart(t, &state, phis.at);
}

/* How many passes to write out: all of a short counted loop, such as ThreeFry's. */
static int64_t trips_to_unroll(translator *t, const step *loop) {
  sequence test = loop->parts[LOOP_TEST];
  int64_t first, limit, trips;
  if (test.count != 1 || test.at->kind != STEP_COMPUTE ||
      test.at->compute.formula.code != OP_COMPARE ||
      !ssa_is_constant(t->f, read_scalar(t, test.at->in).part[0], &first) ||
      !ssa_is_constant(t->f, read_scalar(t, &test.at->in[1]).part[0], &limit) ||
      __builtin_sub_overflow(limit, first, &trips))
    return 0;
  return trips > 0 && trips <= MOST_UNROLLED_TRIPS && trips * loop->count <= MOST_UNROLLED_STEPS
             ? trips
             : 0;
}

static bool has_check(sequence steps) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++)
    if (s->kind == STEP_CHECK_SIZES || s->kind == STEP_CHECK_RANGE || s->kind == STEP_ASSERT)
      return true;
  return false;
}

/* What is hoisted runs even if the body does not, which only a check could show. */
static void translate_loop(translator *t, const step *loop) {
  if (has_check(loop->parts[LOOP_HOISTED])) {
    snapshot before = take_snapshot(t);
    t->guard = translate_test(t, loop);
    go_back(t, before);
  }
  translate_steps(t, loop->parts[LOOP_HOISTED]);
  t->guard = 0;
  int64_t trips = trips_to_unroll(t, loop), goes_on = true;
  for (int64_t i = 0; trips && i <= trips && goes_on; i++) {
    if (!ssa_is_constant(t->f, translate_test(t, loop), &goes_on))
      goes_on = i = trips;
    else if (goes_on)
      translate_steps(t, loop->parts[LOOP_BODY]);
  }
  if (goes_on) translate_passes(t, loop);
  translate_steps(t, loop->parts[LOOP_EXIT]);
}

/* Translates the branches from `first` on, and returns the values for the phis. */
static ssa_values translate_arms(translator *t, const step *s, number chooser, size_t first,
                                 join *results) {
  ssa *f = t->f;
  bool is_last = first + 1 == s->part_count;
  snapshot before = take_snapshot(t);
  if (!is_last)
    ssa_if(f, chooser.type == HLO_PRED ? chooser.part[0]
                                       : ssa_compare(f, IS_EQUAL, number_as_index(f, chooser),
                                                     ssa_constant(f, SSA_WORD, (int64_t)first)));
  translate_steps(t, s->parts[first]);
  if (!first) choose_homes(t, results);
  ssa_values values = arrive(t, results);
  go_back(t, before);
  if (is_last) return values;
  ssa_else(f);
  ssa_end(f, values.at, translate_arms(t, s, chooser, first + 1, results).at, values.count);
  return values;
}

static void translate_branch(translator *t, const step *s) {
  join results = join_after(t, s->parts[0]);
  depart(t, &results, translate_arms(t, s, read_scalar(t, s->in), 0, &results).at);
}

void translate_steps(translator *t, sequence steps) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++) {
    if (s->kind == STEP_LOOP)
      translate_loop(t, s);
    else if (s->kind == STEP_BRANCH)
      translate_branch(t, s);
    else
      translate_step(t, s);
    if (s->is_move) target_of(t, s)->now.is_moved = true;
    for (size_t i = 0; i < s->released_count; i++)
      variable_of(t, false, s->released[i])->now = (holding){.is_released = true};
  }
}
