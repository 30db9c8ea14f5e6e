/* What a loop's condition and body say of the integers that it carries. Everything here raises. */
#ifndef BUILDER_DYNAMIC_COUNTERS_H
#define BUILDER_DYNAMIC_COUNTERS_H

#include "builder/dynamic/closure.h"

typedef struct inequality {
  const hlo_op *small, *large;
  bool is_strict;
} inequality;

typedef VECTOR(inequality) inequalities;

/* Those between integers that hold if a predicate such as `i < n && k >= 0` does, in scratch(). */
inequalities inequalities_of(hlo_builder *builder, hlo_op *predicate);

/* A range for each integer scalar in a loop's value, in order. Zeroed, it says nothing. */
typedef struct counter_ranges {
  int_range *at;
  size_t count;
} counter_ranges;

/* A guess at what holds whenever the condition is tested, in the builder's workspace. */
counter_ranges counters_at_start(hlo_builder *builder, hlo_op *initial, built_function condition);

/* What is left of the ranges once the condition has held, in scratch(). */
counter_ranges counters_passing(counter_ranges ranges, built_function condition);

/* Tells value inference of the ranges that could bound a size. Returns whether there are any. */
bool counters_assume(counter_ranges ranges, hlo_builder *builder, hlo_op *parameter);

/* Opens each end of a range that the body's result may pass. Returns whether there was one. */
bool counters_widen(counter_ranges ranges, built_function body);

/* Opens the ends that were open for the same loop before, which saves finding them again. */
void counters_widen_like(counter_ranges ranges, counter_ranges earlier);

#endif
