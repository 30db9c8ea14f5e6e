/* Reverse mode for a branch or a loop's body. Its values and cotangents are first written to one
 * sketch, which is then split in two. Residuals are what the second part needs of the first. */
#ifndef BUILDER_TRANSFORMS_AUTODIFF_PULLBACK_H
#define BUILDER_TRANSFORMS_AUTODIFF_PULLBACK_H

#include "builder/transforms/autodiff/derivatives.h"

/* A size of an input that is the same on every trip. The second part is given it from outside. */
typedef struct steady_size {
  hlo_op *array; /* Outside. */
  int dimension;
  bool is_read;
  size_t position; /* Among the values that are read again. */
} steady_size;

/* All these ops are the sketch's. */
typedef struct pullback {
  sketch *sk;
  op_vector inputs, outputs;
  op_vector seeds;      /* By output: a placeholder for its cotangent, or NULL if it is inactive. */
  op_vector sums;       /* By input: a placeholder for what its cotangent is added to, or NULL. */
  op_vector cotangents; /* By input, or NULL if it is inactive. */
  op_vector residuals;
  bool *is_read_again; /* By input: the second part needs it, and it is no residual. */
  VECTOR(steady_size *) steady;
  map steady_by_size; /* From the sketch's run_size. */
  size_t boundary;    /* Where the second part starts. */
} pullback;

/* How a routine is entered. All is by input. */
typedef struct routine_entry {
  hlo_op *const *given;   /* The site's values. */
  const uint32_t *steady; /* For a loop, the dimensions whose sizes no trip changes. */
  const bool *takes_sum;  /* For a branch. */
} routine_entry;

/* `results` has the variables that the routine's outputs become. */
pullback pullback_of(jvp_site *s, const routine *r, routine_entry entry, variable_list results);

static inline steady_size *steady_size_of(const pullback *p, const run_size *size) {
  return size ? map_get_pointer(&p->steady_by_size, size) : NULL;
}

/* Copies the first part, and gives the outputs and then the residuals. */
op_vector pullback_forward(sketch *to, const pullback *p, op_vector inputs);

/* Copies the second part, and gives the cotangents by input. The inputs that are read again, the
 * residuals and the seeds of the active outputs are dense; the sums are by input. */
op_vector pullback_backward(sketch *to, const pullback *p, op_vector read_again,
                            op_vector residuals, op_vector seeds, op_vector sums);

/* Those of `given` that the second part reads again, and then the steady sizes that it reads. */
op_vector inputs_read_again(sketch *outer, const pullback *p, hlo_op *const *given);

/* Sets the site's outputs to `values`, with a placeholder for each active variable's tangent. */
hlo_op *site_outputs_from(jvp_site *s, op_vector values, variable_list variables);

/* The cotangents of those placeholders, densely, with zeros written out. */
op_vector output_cotangents(sketch *sk, op_vector tangents);

#endif
