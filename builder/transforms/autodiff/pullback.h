/* Reverse mode for a branch or a loop's body. Its values and cotangents are first written to one
 * sketch, which is then split in two. Residuals are what the second part needs of the first. */
#ifndef BUILDER_TRANSFORMS_AUTODIFF_PULLBACK_H
#define BUILDER_TRANSFORMS_AUTODIFF_PULLBACK_H

#include "builder/transforms/autodiff/derivatives.h"

/* All these ops are the sketch's. */
typedef struct pullback {
  sketch *sk;
  op_vector inputs, outputs;
  op_vector seeds;      /* By output: a placeholder for its cotangent, or NULL if it is inactive. */
  op_vector cotangents; /* By input, or NULL if it is inactive. */
  op_vector residuals;
  bool *is_read_again; /* By input: the second part needs it, and it is no residual. */
  size_t boundary;     /* Where the second part starts. */
} pullback;

/* `given` has the site's values for the routine's inputs. `results` has the variables that its
 * outputs become. */
pullback pullback_of(jvp_site *s, const routine *r, hlo_op *const *given, variable_list results);

/* Copies the first part, and gives the outputs and then the residuals. */
op_vector pullback_forward(sketch *to, const pullback *p, op_vector inputs);

/* Copies the second part, and gives the cotangents by input. The arguments are dense: the inputs
 * that are read again, the residuals, and the seeds of the active outputs. */
op_vector pullback_backward(sketch *to, const pullback *p, op_vector read_again,
                            op_vector residuals, op_vector seeds);

/* Those of `given` that the second part reads again. */
op_vector inputs_read_again(const pullback *p, hlo_op *const *given);

/* Sets the site's outputs to `values`, with a placeholder for each active variable's tangent. */
hlo_op *site_outputs_from(jvp_site *s, op_vector values, variable_list variables);

/* The cotangents of those placeholders, densely, with zeros written out. */
op_vector output_cotangents(sketch *sk, op_vector tangents);

#endif
