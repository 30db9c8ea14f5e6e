/* Loops whose value grows or shrinks. A loop checks its sizes against its bounds as it runs, so
 * bounds that prove too low give an error, never a wrong result. Everything here raises. */
#ifndef BUILDER_DYNAMIC_LOOP_H
#define BUILDER_DYNAMIC_LOOP_H

#include "builder/dynamic/counters.h"

/* A body that brings this bound down limits the size itself. */
enum { FAR_BOUND = 1 << 24 };

/* The arrays of a shape, in order. */
typedef VECTOR(hlo_shape) leaves;

#define FOR_EACH_DIMENSION(arrays, i, d)                                                           \
  for (size_t i = 0; i < (arrays).count; i++)                                                      \
    for (int d = 0; d < (arrays).at[i].rank; d++)

typedef struct leaf_dimension {
  size_t leaf;
  int dimension;
} leaf_dimension;

/* At every test of the condition, follower <= factor * leader + offset. */
typedef struct size_tie {
  leaf_dimension follower, leader;
  int64_t factor, offset;
} size_tie;

typedef VECTOR(size_tie) size_ties;

typedef struct least_size {
  leaf_dimension place;
  int64_t least;
} least_size;

typedef struct loop {
  hlo_builder *builder;
  hlo_op *initial;
  hlo_build_function condition, body;
  void *context;
  const hlo_shape *given; /* The caller's bounds, or NULL. */

  struct loop_history *history;
  bool may_guess; /* At the shapes of inner loops. */
  built_function last_body;
  counter_ranges counters; /* `at` is NULL until the body is first built. */

  const hlo_shape *start; /* The initial value's shape, under the given bounds. */
  int64_t most_trips;     /* INT64_MAX if no limit is known. */
  size_ties ties;
  VECTOR(least_size) least_sizes; /* What the condition requires, if the body is told. */
} loop;

/* ---- loop_parts.c ---- */

leaves shape_leaves(const hlo_shape *shape);
hlo_op **value_leaves(hlo_builder *builder, hlo_op *value); /* In scratch(). */
const hlo_shape *shape_from(const loop *job, leaves arrays);

/* Ends a trap around a guess, which may pass a limit or not suit the body. False if so. */
bool guess_held(trap *attempt);

built_function condition_for(const loop *job, const hlo_shape *shape, counter_ranges counters);
built_function body_for(loop *job, const hlo_shape *shape);
const hlo_shape *with_result(const loop *job, const hlo_shape *shape, const hlo_op *result);

/* `builder` is the job's, or one that can capture from it. */
hlo_op *add_loop(loop *job, hlo_builder *builder, hlo_op *initial, const hlo_shape *shape);

/* What is kept of a loop from one build of the body around it to the next. */
typedef struct loop_history {
  VECTOR(struct loop_history *) inner; /* In the order in which the body adds them. */
  counter_ranges counters;
  /* If it has grown: a bound n of its initial value becomes max(limit, n + gain). */
  leaves limits, gains;
  bool is_known;
  size_t guesses; /* How many stand-ins the builds of its body have held. */
} loop_history;

/* One build of a loop's body. */
typedef struct body_draft {
  loop_history *history;
  size_t loops;   /* So far. */
  bool may_guess; /* It may hold stand-ins for them, and then serves only for its shape. */
} body_draft;

/* ---- loop_bounds.c ---- */

const hlo_shape *find_bounds(loop *job);

/* with_result, under the given bounds. */
const hlo_shape *with_trip(const loop *job, const hlo_shape *shape, const hlo_op *result);

/* A shape that holds `shape`, and what one trip makes of a value within `from`. */
const hlo_shape *after_trip(loop *job, const hlo_shape *shape, const hlo_shape *from);

/* ---- lock_step.c ---- */

/* Ties each size whose bound has reached FAR_BOUND to one whose bound has not, where it can. */
size_ties find_ties(const loop *job, built_function body);

#endif
