/* What is known of a while loop: which parts of its state never change, how often it runs, and the
 * ranges of the parts that do change. */
#include "builder/inference/facts.h"
#include "hlo/base/integers.h"

enum { MOST_ROUNDS = 8, MOST_GUESSES = 3 };

/* A part of the state that is followed on its own: a size, an element of a small integer array, or
 * else all the elements of an array at once. */
typedef struct slot {
  enum { SLOT_SIZE, SLOT_ELEMENT, SLOT_ARRAY } kind;
  hlo_type type;
  bool varies;
  bool is_exact; /* It moves by one fixed amount per trip, so `final` cannot be bettered. */
  cell initial;
  cell before, after; /* At the start and the end of one trip. */
  interval always;    /* Holds at every test of the condition. */
  cell final;
} slot;

typedef struct loop {
  inference *known;
  const hlo_op *op;
  const facts *initial;
  VECTOR(slot) slots;
  size_t next;        /* The slot that a walk over the state has come to. */
  size_t old_symbols; /* How many symbols there were before the loop. */
  cell trips;
  int64_t reserve; /* Steps set aside for its own ops, which inner loops would otherwise use up. */
} loop;

int64_t steps_for_loop(const hlo_op *op) {
  return 2 * MOST_ROUNDS * (int64_t)(op->callees[0]->op_count + op->callees[1]->op_count);
}

static const facts *call_on(loop *run, const hlo_computation *callee, const facts *state) {
  int64_t share = lesser(run->reserve, (int64_t)callee->op_count);
  run->reserve -= share;
  run->known->steps += share;
  return infer_call(run->known, callee, &state);
}

static bool is_followed(const slot *part) {
  return part->varies && type_is(part->type, KINDS_BITS);
}

static int64_t element_slots(const facts *array) {
  int64_t count = shape_element_count(array->shape);
  bool separate = type_is(array->shape->type, KINDS_BITS) && count <= SYMBOLIC_ELEMENTS;
  return separate ? count : 0;
}

static void add_slots(loop *run, const facts *value) {
  const hlo_shape *shape = value->shape;
  arena *memory = run->known->memory;
  for (size_t i = 0; i < shape->count; i++) add_slots(run, value->elements[i]);
  if (!shape_is_array(shape)) return;
  for (int d = 0; d < shape->rank; d++)
    PUSH(memory, run->slots,
         (slot){SLOT_SIZE, SIZE_TYPE, .initial = facts_size(value, d),
                .always = {0, shape->dims[d]}});
  interval any = type_is(shape->type, KINDS_BITS) ? type_range(shape->type) : interval_of(0);
  for (int64_t i = 0; i < element_slots(value); i++)
    PUSH(memory, run->slots,
         (slot){SLOT_ELEMENT, shape->type, .initial = facts_cell(value, i), .always = any});
  if (!element_slots(value))
    PUSH(memory, run->slots, (slot){SLOT_ARRAY, shape->type, .initial = value->all, .always = any});
}

/* The state in which each slot that varies has its `before`. */
static const facts *assemble(loop *run, const facts *initial) {
  const hlo_shape *shape = initial->shape;
  inference *known = run->known;
  if (!shape_is_array(shape)) {
    const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
    for (size_t i = 0; i < shape->count; i++) elements[i] = assemble(run, initial->elements[i]);
    return facts_of_tuple(known, shape, elements);
  }
  int64_t separate = element_slots(initial), count = shape->rank + (separate ? separate : 1);
  const slot *parts = &run->slots.at[run->next];
  run->next += (size_t)count;
  bool varies = false;
  for (int64_t i = 0; i < count; i++) varies |= parts[i].varies;
  if (!varies) return initial;
  cell *cells = NEW_ARRAY(known->memory, cell, (size_t)count);
  for (int64_t i = 0; i < count; i++)
    cells[i] = parts[i].varies ? parts[i].before : parts[i].initial;
  return facts_finish(known, facts_new(known, shape, cells, cells[shape->rank]),
                      separate ? cells + shape->rank : NULL);
}

static const facts *current_state(loop *run) {
  run->next = 0;
  return assemble(run, run->initial);
}

/* Notes each slot's `after`. Returns whether one that was taken to be invariant is not. */
static bool read_state(loop *run, const facts *initial, const facts *value) {
  const hlo_shape *shape = initial->shape;
  bool surprised = false, resized = false;
  for (size_t i = 0; i < shape->count; i++)
    surprised |= read_state(run, initial->elements[i], value->elements[i]);
  if (!shape_is_array(shape)) return surprised;
  int64_t separate = element_slots(initial);
  for (int64_t i = -shape->rank; i < (separate ? separate : 1); i++) {
    slot *part = &run->slots.at[run->next++];
    part->after = i < 0      ? facts_size(value, shape->rank + i)
                  : separate ? facts_cell(value, i)
                             : value->all;
    bool same = value == initial || (part->kind != SLOT_ARRAY && !(resized && i >= 0) &&
                                     cell_same(&run->known->ring, part->initial, part->after));
    surprised |= !same && !part->varies;
    part->varies |= !same;
    resized |= i < 0 && part->varies;
  }
  return surprised;
}

static void assume(loop *run, slot *part, interval range) {
  part->before = type_is(part->type, KINDS_BITS) ? cell_of_range(range) : cell_unknown(part->type);
  if (part->kind != SLOT_ARRAY) part->before = cell_named(&run->known->ring, part->before);
}

static bool take_one_trip(loop *run) {
  const facts *after = call_on(run, run->op->callees[1], current_state(run));
  run->next = 0;
  return read_state(run, run->initial, after);
}

/* Supposes that nothing changes, and withdraws that wherever a trip shows otherwise. */
static void find_invariants(loop *run) {
  for (int round = 0;; round++) {
    for (size_t i = 0; i < run->slots.count; i++) {
      slot *part = &run->slots.at[i];
      part->varies |= round == MOST_ROUNDS;
      if (part->varies) assume(run, part, part->always);
    }
    if (!take_one_trip(run)) return;
  }
}

/* What one trip adds to a slot, modulo its type's width. */
static cell step_of(loop *run, const slot *part) {
  algebra *ring = &run->known->ring;
  const polynomial *form = polynomial_add(ring, cell_form_modulo(ring, part->after), -1,
                                          cell_form_modulo(ring, part->before));
  interval range = polynomial_range(ring, form);
  if (!form) range = interval_subtract(part->after.range, part->before.range);
  cell step = cell_of_range(range);
  if (!step.is_constant && polynomial_predates(ring, form, run->old_symbols)) step.form = form;
  return step;
}

static const cell endless = {.range = {0, INT64_MAX}};

static cell ceiling_ratio(inference *known, cell distance, wide step) {
  cell ahead = size_apply(known, OP_MAXIMUM, distance, cell_of_integer(0));
  if (!interval_within(interval_add(ahead.range, interval_of(step)), endless.range)) return endless;
  return size_apply(known, OP_DIVIDE, size_apply(known, OP_ADD, ahead, cell_of_integer(step - 1)),
                    cell_of_integer(step));
}

/* How long `gap > 0` lasts, if the gap is a counter, or its negation, plus an invariant. */
static cell trips_by_counter(loop *run, const slot *part, const polynomial *gap,
                             bool must_hit_zero) {
  algebra *ring = &run->known->ring;
  int64_t sign = polynomial_coefficient(gap, part->before.form);
  if (sign != 1 && sign != -1) return endless;
  const polynomial *rest = polynomial_add(ring, gap, -sign, part->before.form);
  if (!polynomial_predates(ring, rest, run->old_symbols)) return endless;
  interval step = step_of(run, part).range, closing = interval_multiply(step, interval_of(-sign));
  const polynomial *start = polynomial_add(ring, rest, sign, cell_form(ring, part->initial));
  interval at_start =
      interval_meet(polynomial_range(ring, start),
                    interval_add(polynomial_range(ring, rest),
                                 interval_multiply(part->initial.range, interval_of(sign))));
  if (closing.lower < 1 || (must_hit_zero && (closing.upper > 1 || at_start.lower < 0)))
    return endless;
  /* The counter must not wrap on the step that should take it past its limit. */
  interval last_gap = {1 - closing.upper, 0};
  interval last = interval_multiply(interval_subtract(last_gap, polynomial_range(ring, rest)),
                                    interval_of(sign));
  interval limits = type_range(part->type);
  if (sign < 0 ? last.upper > limits.upper : last.lower < limits.lower) return endless;
  cell distance = cell_wrapped(ring, SIZE_TYPE, at_start, start);
  if (distance.wraps || closing.upper > INT64_MAX) return endless;
  return cell_join(ring, SIZE_TYPE, ceiling_ratio(run->known, distance, closing.upper),
                   ceiling_ratio(run->known, distance, closing.lower));
}

/* How many tests in a row find a predicate true. */
static cell trips_while(loop *run, const polynomial *truth, int depth) {
  algebra *ring = &run->known->ring;
  symbol test = polynomial_as_symbol(ring, truth);
  if (test.kind == SYMBOL_MINIMUM && depth > 0)
    return size_apply(run->known, OP_MINIMUM, trips_while(run, test.a, depth - 1),
                      trips_while(run, test.b, depth - 1));
  if (test.kind != SYMBOL_POSITIVE && test.kind != SYMBOL_NONZERO) return endless;
  bool must_hit_zero = test.kind == SYMBOL_NONZERO;
  const polynomial *gaps[] = {test.a,
                              polynomial_add(ring, polynomial_constant(ring, 0), -1, test.a)};
  for (size_t i = 0; i < run->slots.count; i++) {
    const slot *part = &run->slots.at[i];
    for (int k = 0; is_followed(part) && part->before.form && k <= must_hit_zero && gaps[k]; k++) {
      cell trips = trips_by_counter(run, part, gaps[k], must_hit_zero);
      if (trips.range.upper < INT64_MAX) return trips;
    }
  }
  return endless;
}

static cell condition_on(loop *run, const facts *state) {
  return call_on(run, run->op->callees[0], state)->all;
}

/* The slot's value after `trips` trips; unknown if it may wrap on the way. */
static cell advanced(loop *run, const slot *part, cell step, cell trips) {
  interval moved = interval_multiply(step.range, trips.range);
  interval reached = interval_add(part->initial.range, moved);
  interval signed_limits = type_range(SIZE_TYPE);
  if (part->kind == SLOT_ARRAY || run->trips.range.upper == INT64_MAX ||
      !interval_within(reached, type_range(part->type)) ||
      !interval_within(interval_hull(moved, interval_hull(reached, step.range)), signed_limits))
    return cell_of_range(part->always);
  if (!step.is_constant && !step.form) return cell_of_range(reached);
  cell start = part->initial.wraps ? cell_without_form(part->initial) : part->initial;
  return size_apply(run->known, OP_ADD, start, size_apply(run->known, OP_MULTIPLY, step, trips));
}

/* Tightens each slot by what the last trip showed, and readies it for another. Returns whether one
 * more trip might show more. */
static bool narrow(loop *run) {
  bool worth_another = false;
  cell earlier_trips = cell_of_range((interval){0, wide_max(run->trips.range.upper - 1, 0)});
  for (size_t i = 0; i < run->slots.count; i++) {
    slot *part = &run->slots.at[i];
    if (!is_followed(part)) continue;
    cell step = step_of(run, part);
    interval reached = interval_meet(part->after.range, part->always);
    part->always = interval_meet(interval_hull(part->initial.range, reached), part->always);
    if (!part->is_exact) {
      part->final = advanced(run, part, step, run->trips);
      part->is_exact = part->final.is_constant || part->final.form;
    }
    part->final = cell_restricted(&run->known->ring, part->final,
                                  run->trips.range.lower > 0 ? reached : part->always);
    worth_another |= !part->is_exact;
    assume(run, part, interval_meet(advanced(run, part, step, earlier_trips).range, part->always));
  }
  return worth_another;
}

/* Works up from the initial values to ranges that a trip preserves, as for a running maximum. */
static void guess_ranges(loop *run) {
  interval *proven = NEW_ARRAY(run->known->memory, interval, run->slots.count);
  for (size_t i = 0; i < run->slots.count; i++) {
    slot *part = &run->slots.at[i];
    proven[i] = part->before.range;
    if (is_followed(part) && !part->is_exact) assume(run, part, part->initial.range);
  }
  for (int round = 0; round < MOST_ROUNDS; round++) {
    bool preserved = true;
    take_one_trip(run);
    for (size_t i = 0; i < run->slots.count; i++) {
      slot *part = &run->slots.at[i];
      if (!is_followed(part) || part->is_exact) continue;
      interval grown =
          interval_hull(part->before.range, interval_meet(part->after.range, proven[i]));
      if (interval_within(grown, part->before.range)) continue;
      if (round >= MOST_GUESSES - 1 && grown.lower < part->before.range.lower)
        grown.lower = proven[i].lower;
      if (round >= MOST_GUESSES - 1 && grown.upper > part->before.range.upper)
        grown.upper = proven[i].upper;
      assume(run, part, grown);
      preserved = false;
    }
    if (preserved) {
      narrow(run);
      return;
    }
  }
}

static uint32_t *note_steady_sizes(loop *run, const facts *value, uint32_t *steady) {
  const hlo_shape *shape = value->shape;
  for (size_t i = 0; i < shape->count; i++)
    steady = note_steady_sizes(run, value->elements[i], steady);
  if (!shape_is_array(shape)) return steady + !shape_is_tuple(shape);
  for (int d = 0; d < shape->rank; d++)
    if (!run->slots.at[run->next++].varies) *steady |= UINT32_C(1) << d;
  run->next += (size_t)greater(element_slots(value), 1);
  return steady + 1;
}

const facts *infer_loop(inference *known, const hlo_op *op, const facts *initial, cell *trips,
                        uint32_t *steady) {
  loop run = {
      .known = known, .op = op, .initial = initial, .old_symbols = known->ring.symbols.count};
  interval enters = condition_on(&run, initial).range;
  *trips = cell_of_integer(0);
  if (enters.upper == 0) return initial;
  meet_computation(known, op->callees[1]);
  run.reserve = lesser(known->steps, steps_for_loop(op));
  known->steps -= run.reserve;
  add_slots(&run, initial);
  find_invariants(&run);
  run.next = 0;
  if (steady) note_steady_sizes(&run, initial, steady);
  cell truth = condition_on(&run, current_state(&run));
  run.trips = trips_while(&run, truth.form, MOST_ROUNDS);
  *trips = run.trips =
      cell_restricted(&known->ring, run.trips, (interval){enters.lower, INT64_MAX});
  if (narrow(&run)) {
    take_one_trip(&run);
    if (narrow(&run)) guess_ranges(&run);
  }
  for (size_t i = 0; i < run.slots.count; i++) {
    slot *part = &run.slots.at[i];
    if (is_followed(part))
      part->before = part->kind == SLOT_ARRAY ? part->final : cell_named(&known->ring, part->final);
  }
  known->steps += run.reserve;
  return current_state(&run);
}
