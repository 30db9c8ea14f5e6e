/* Arrays that grow together. If follower - factor * leader never rises from one trip to the next,
 * the leader's bound gives the follower one. */
#include "builder/dynamic/loop.h"

/* Arrays that start equal stay so if a trip multiplies both, by up to this. */
enum { MOST_SCALE = 4 };

/* A loop's value, as one builder has it. */
typedef struct loop_value {
  hlo_builder *builder;
  hlo_op **arrays;
} loop_value;

static loop_value value_of(hlo_builder *builder, hlo_op *op) {
  return (loop_value){builder, value_leaves(builder, op)};
}

typedef struct trip {
  loop_value initial, before, after;
} trip;

static hlo_op *size_in(loop_value value, leaf_dimension place) {
  return wide_size(value.builder, value.arrays[place.leaf], place.dimension);
}

static hlo_op *less_multiple(hlo_builder *builder, hlo_op *a, int64_t factor, hlo_op *b) {
  return hlo_sub(builder, a, hlo_mul(builder, b, wide_constant(builder, factor)));
}

static hlo_op *gap_in(loop_value value, size_tie tie) {
  hlo_op *follower = size_in(value, tie.follower);
  return less_multiple(value.builder, follower, tie.factor, size_in(value, tie.leader));
}

static int_range step_of(const trip *t, leaf_dimension place) {
  hlo_builder *builder = t->before.builder;
  hlo_op *before = size_in(t->before, place);
  return known_range(builder, hlo_sub(builder, size_in(t->after, place), before));
}

/* Sets the tie's offset, if it holds. */
static bool holds(const trip *t, size_tie *tie) {
  hlo_builder *builder = t->before.builder;
  hlo_op *before = gap_in(t->before, *tie), *after = gap_in(t->after, *tie);
  tie->offset = known_range(t->initial.builder, gap_in(t->initial, *tie)).upper;
  for (int64_t scale = 1; scale <= (tie->offset > 0 ? 1 : MOST_SCALE); scale++)
    if (known_range(builder, less_multiple(builder, after, scale, before)).upper <= 0) return true;
  return false;
}

/* A leader may shrink, as a work list does, which gives a negative factor. */
static bool finds_factor(const trip *t, size_tie *tie) {
  int64_t most = step_of(t, tie->follower).upper;
  int_range lead = step_of(t, tie->leader);
  int64_t paces[] = {most, lead.upper, lead.lower, -most};
  for (size_t i = 0; most > 0 && (lead.lower || lead.upper) && i < COUNT_OF(paces); i++) {
    if (!paces[i]) continue;
    tie->factor = (most - 1) / paces[i] + (paces[i] > 0 ? 1 : -1);
    if (holds(t, tie)) return true;
  }
  return false;
}

static bool finds_leader(const trip *t, leaves arrays, size_tie *tie) {
  FOR_EACH_DIMENSION (arrays, i, d) {
    tie->leader = (leaf_dimension){i, d};
    if (dim_is_dynamic(&arrays.at[i], d) && arrays.at[i].dims[d] < FAR_BOUND &&
        finds_factor(t, tie))
      return true;
  }
  return false;
}

size_ties find_ties(const loop *job, built_function body) {
  trip t = {value_of(job->builder, job->initial), value_of(body.builder, body.parameter),
            value_of(body.builder, body.result)};
  leaves arrays = shape_leaves(body.parameter->shape);
  size_ties ties = {0};
  FOR_EACH_DIMENSION (arrays, i, d) {
    size_tie tie = {.follower = {i, d}};
    if (dim_is_dynamic(&arrays.at[i], d) && arrays.at[i].dims[d] >= FAR_BOUND &&
        finds_leader(&t, arrays, &tie))
      PUSH(builder_workspace(job->builder), ties, tie);
  }
  return ties;
}
