/* Bounds on the integer scalars that a loop carries, for use while its body is being built. They
 * start as a guess, and are widened until the body's result stays within them. */
#include "builder/dynamic/counters.h"

static const int_range any_value = {INT64_MIN, INT64_MAX};

static void add_inequalities(inequalities *found, const hlo_op *holds, int depth) {
  enum { DEEPEST = 8 };
  for (size_t i = 0; holds->opcode == OP_AND && depth < DEEPEST && i < 2; i++)
    add_inequalities(found, holds->operands[i], depth + 1);
  if (holds->opcode != OP_COMPARE || holds->compare.direction <= COMPARE_NE ||
      !type_is(operand_shape(holds, 0)->type, KINDS_INTEGER))
    return;
  int64_t direction = holds->compare.direction;
  bool is_reversed = direction == COMPARE_GE || direction == COMPARE_GT;
  PUSH(scratch(), *found,
       (inequality){holds->operands[is_reversed], holds->operands[!is_reversed],
                    direction == COMPARE_LT || direction == COMPARE_GT});
}

inequalities inequalities_of(hlo_builder *builder, hlo_op *predicate) {
  inequalities found = {0};
  add_inequalities(&found, checked_predicate(builder, predicate), 0);
  return found;
}

typedef VECTOR(hlo_op *) scalars;

static void add_scalars(scalars *found, hlo_builder *builder, hlo_op *value) {
  const hlo_shape *shape = value->shape;
  if (type_is(shape->type, KINDS_INTEGER) && !shape->rank) PUSH(scratch(), *found, value);
  for (size_t i = 0; i < shape->count; i++)
    add_scalars(found, builder, hlo_get_tuple_element(builder, value, (int64_t)i));
}

/* The builder makes each element of a tuple once, so these are the ops that a function uses. */
static scalars integer_scalars(hlo_builder *builder, hlo_op *value) {
  scalars found = {0};
  add_scalars(&found, builder, value);
  return found;
}

/* A guess that a counter is a constant would make sizes static that are not. */
static int_range first_guess(int_range start, const hlo_op *counter, inequalities tests) {
  bool is_limit = false;
  for (size_t i = 0; i < tests.count; i++) {
    if (tests.at[i].small == counter) return (int_range){start.lower, INT64_MAX};
    is_limit |= tests.at[i].large == counter;
  }
  if (start.lower < start.upper) return start;
  return is_limit && start.lower > INT64_MIN ? (int_range){start.lower - 1, start.upper}
                                             : any_value;
}

counter_ranges counters_at_start(hlo_builder *builder, hlo_op *initial, built_function condition) {
  scalars starts = integer_scalars(builder, initial);
  scalars counters = integer_scalars(condition.builder, condition.parameter);
  inequalities tests = inequalities_of(condition.builder, condition.result);
  counter_ranges ranges = {NEW_ARRAY(builder_workspace(builder), int_range, starts.count),
                           starts.count};
  for (size_t i = 0; i < starts.count; i++)
    ranges.at[i] = first_guess(known_range(builder, starts.at[i]), counters.at[i], tests);
  return ranges;
}

counter_ranges counters_passing(counter_ranges ranges, built_function condition) {
  scalars counters = integer_scalars(condition.builder, condition.parameter);
  inequalities tests = inequalities_of(condition.builder, condition.result);
  ranges.at = arena_copy(scratch(), ranges.at, ranges.count, sizeof *ranges.at);
  for (size_t i = 0; i < ranges.count; i++) {
    int_range *range = &ranges.at[i];
    for (size_t t = 0; t < tests.count; t++) {
      const inequality *test = &tests.at[t];
      int64_t most = known_range(condition.builder, test->large).upper;
      int64_t least = known_range(condition.builder, test->small).lower;
      if (test->small == counters.at[i] && most > INT64_MIN && most < INT64_MAX)
        range->upper = lesser(range->upper, most - test->is_strict);
      if (test->large == counters.at[i] && least < range->upper)
        range->lower = greater(range->lower, least + test->is_strict);
    }
    /* If no value passes, the body never runs, and any one will do. */
    range->lower = greater(range->lower, known_range(condition.builder, counters.at[i]).lower);
    range->upper = greater(range->upper, range->lower);
  }
  return ranges;
}

bool counters_assume(counter_ranges ranges, hlo_builder *builder, hlo_op *parameter) {
  if (!ranges.count) return false;
  scalars counters = integer_scalars(builder, parameter);
  bool has_assumed = false;
  for (size_t i = 0; i < ranges.count; i++) {
    /* "Below the largest s32" would pass for a bound, where an error should ask for one. */
    if (ranges.at[i].upper > INT32_MAX / 2) continue;
    inference_assume_range(builder_inference(builder), counters.at[i], ranges.at[i]);
    has_assumed = true;
  }
  return has_assumed;
}

bool counters_widen(counter_ranges ranges, built_function body) {
  scalars results = integer_scalars(body.builder, body.result);
  bool has_widened = false;
  for (size_t i = 0; i < ranges.count; i++) {
    int_range next = known_range(body.builder, results.at[i]), *range = &ranges.at[i];
    has_widened |= next.lower < range->lower || next.upper > range->upper;
    if (next.lower < range->lower) range->lower = any_value.lower;
    if (next.upper > range->upper) range->upper = any_value.upper;
  }
  return has_widened;
}

void counters_widen_like(counter_ranges ranges, counter_ranges earlier) {
  for (size_t i = 0; ranges.count == earlier.count && i < ranges.count; i++) {
    if (earlier.at[i].lower == any_value.lower) ranges.at[i].lower = any_value.lower;
    if (earlier.at[i].upper == any_value.upper) ranges.at[i].upper = any_value.upper;
  }
}
