/* Decides when code is generated, and keeps it for all the runs of one executable. */
#ifndef INTERP_FAST_CODEGEN_GENERATOR_H
#define INTERP_FAST_CODEGEN_GENERATOR_H

#include "interp/fast/codegen/passage.h"
#include "interp/fast/codegen/segments.h"

typedef struct generator generator;

/* By the option `codegen`. Generates nothing yet. NULL if it never will. */
generator *generator_new(arena *memory, const plan *p, const char *mode);

typedef struct generated_loop {
  const passage *passes; /* Or NULL: all that are left, once the test has held. */
  /* The loop's own, in which steps with the routine ROUTINE_PASSAGE may stand for several. The
   * `parts` of such a step is a passage. */
  sequence parts[LOOP_PARTS];
} generated_loop;

/* Each counts the work that is about to be interpreted, and returns NULL until code for it is worth
 * making and has been made. Any number of runs may call them at once. They raise only if code is
 * forced, and then only for a fault of the generator's own or for want of memory. */
const generated_loop *generator_loop(generator *g, const step *loop);
const sequence *generator_entry(generator *g);
const segmented_chain *generator_chain(generator *g, const step *s, int form, int64_t elements);

#endif
