/* Traces how a row of probabilities is made from a row of a dot. */
#ifndef INTERP_FAST_GRAPH_SCORE_TRACE_H
#define INTERP_FAST_GRAPH_SCORE_TRACE_H

#include "interp/fast/graph/sources.h"
#include "interp/fast/kernels/attention.h"

/* Every view here has the same sizes, of which the last counts keys. */
typedef struct score_trace {
  graph *g;
  node *dot;    /* Given. */
  node *scores; /* The one view of it that is read. */
  score_program program;
  node *views[MOST_SCORE_OPS];         /* By op: what it gives. NULL for one of our own. */
  const node *origins[MOST_SCORE_OPS]; /* By op: the element-wise node that it computes. */
  dimension_split wanted;
  int visits;
} score_trace;

/* The dot from whose every element the array is computed, by way of an exponential; or NULL. */
node *scores_behind(graph *g, node *array);

/* False if anything but element-wise ops and reductions along the keys lies between. */
bool trace_scores(score_trace *t, node *probabilities);

/* Finishes the program, and appends the arrays that it reads to `inputs`. */
void finish_trace(score_trace *t, node **inputs, size_t *count);

#endif
