/* The interpreter of steps. */
#ifndef INTERP_FAST_RUN_STEPS_H
#define INTERP_FAST_RUN_STEPS_H

#include "interp/fast/plan/routines.h"
#include "interp/fast/run/workspace.h"

#include <string.h>

typedef void step_function(workspace *w, const step *s);

/* steps.c */
void run_sequence(workspace *w, const sequence *steps);

/* size_steps.c */
step_function run_sum, run_product, run_function, run_repeat, run_clamp, run_outside, run_move_term,
    run_from_term, run_check_sizes, run_check_range;

/* small_steps.c */
#define DECLARE_PLAIN(name, ...) step_function run_##name;
PLAIN_OPS(DECLARE_PLAIN)
step_function run_kernel_in_frame, run_tile_kernel, run_small_reduce, run_small_copy,
    run_small_gather, run_small_concatenate;

void reduce_small(const small_reduction *r, char *out, const char *in, const char *initial,
                  int64_t element_size);

/* copy_steps.c */
step_function run_copy, run_share, run_concatenate, run_pad, run_update, run_contiguous_update;

/* extend_step.c */
step_function run_extend;

/* The window of a concatenation's or a pad's result that one of its inputs fills. */
void window_of_part(const workspace *w, const step *s, size_t part, array_view *window);

/* Copies what fits, and fills the rest of the dense `to` with zeros. May change both views. */
void copy_fitted(workspace *w, array_view *to, array_view *from);

static inline void copy_bytes(char *to, const char *from, int64_t size) {
  if (size == 4)
    memcpy(to, from, 4);
  else if (size == 8)
    memcpy(to, from, 8);
  else
    memcpy(to, from, (size_t)size);
}

/* chain.c */
step_function run_chain;

/* call_steps.c */
step_function run_kernel, run_pack, run_reference, run_assert;

/* Runs a STEP_KERNEL whose results are yet to be allocated, unless `result` is given. */
void call_kernel(workspace *w, const step *s, kernel_call *call, char *result);

/* literals.c */

/* Sets the plan's arguments. It takes the memory of those that the run may write, and borrows the
 * others'. */
void bind_arguments(workspace *w, hlo_literal *const *arguments, size_t count);

/* Sets a step's outputs and their sizes to copies of the arrays in `value`. */
void outputs_from_literal(workspace *w, const step *s, const hlo_literal *value);

typedef hlo_literal *literal_maker(workspace *w, const array_ref *array);

/* A value of this shape, made from the arrays at `*next`, which it moves past them. */
hlo_literal *literal_of_arrays(workspace *w, const hlo_shape *shape, const array_ref **next,
                               literal_maker *make);

/* A copy; a literal that is valid only during the step; and one that takes over the memory of one
 * of the plan's results. */
literal_maker literal_copied, literal_borrowed, literal_handed_over;

#endif
