/* The planned program, and the workspace in which one run executes it. */
#ifndef INTERP_FAST_RUN_PROGRAM_H
#define INTERP_FAST_RUN_PROGRAM_H

#include "interp/fast/graph/graph.h"
#include "interp/fast/run/blocks.h"

/* Where an array is. Constants, arguments and what lives in the frame have no owner. */
typedef struct cell {
  char *data;
  block *owner;
} cell;

typedef struct step_time {
  uint64_t calls;
  double seconds;
} step_time;

typedef struct workspace {
  cell *cells;    /* By slot. */
  int64_t *terms; /* By slot. */
  char *frame;    /* Every small array, at a fixed offset. */
  block_pool *pool;
  block *temporaries; /* Of the current step. */
  kernel_context kernels;
  step_time *times;         /* By step, if the run is profiled. */
  const hlo_op *allocating; /* The op that is asking for memory, for errors. */
} workspace;

/* An array's first element, without a look at its node. */
typedef struct place {
  uint32_t cell, offset, element_size;
} place;

typedef struct step step;
typedef void step_function(workspace *w, const step *self);
typedef VECTOR(step) sequence;

struct step {
  step_function *run;
  node *node;
  const void *detail; /* Whatever `run` needs. */
  place in[3];
  uint32_t frame_in[3], frame_out; /* For steps that work within the frame. */
  int64_t count;                   /* Of elements, bytes, parts or steps, as `run` needs. */
  node_vector released;            /* What nothing reads after this step. */
  /* An input whose memory the result takes over, unless another array shares it at run time. */
  node *overwritten;
  const char *kind; /* For profiles. NULL for loops and branches, whose steps are timed. */
  size_t index;
  node_vector reads, writes; /* While scheduling only. */
};

/* The detail of a loop's step. That of a branch's is one sequence per branch. */
enum { LOOP_TEST, LOOP_BODY, LOOP_HOISTED, LOOP_EXIT, LOOP_PARTS };

static inline size_t step_part_count(const step *s) {
  return s->node->kind == NODE_LOOP ? LOOP_PARTS : s->node->region_count;
}

typedef struct program {
  graph graph;
  sequence entry;
  size_t step_count, cell_count, term_count, frame_size;
} program;

/* schedule.c */

/* Makes the steps of a fused graph. */
void program_schedule(program *p, int threads);

/* lifetimes.c */

/* Notes that a step reads or writes the array, if that is one whose memory comes and goes. */
void note_access(node_vector *accesses, node *array);

/* Sets each step's `released`, and clears its `overwritten` if a later step reads that. */
void program_find_lifetimes(program *p);

/* workspace.c */

/* Rounds bytes up to whole cache lines. */
static inline size_t whole_lines(size_t size) { return (size + 63) & ~(size_t)63; }

workspace *workspace_new(const program *p);
size_t workspace_size(const program *p);
void workspace_free(workspace *w);

/* Lets go of every block, as after a run or a failure. */
void workspace_clear(workspace *w, const program *p);

/* Memory that lasts until release_temporaries. */
void *workspace_temporary(void *owner, size_t size);
void release_temporaries(workspace *w);

static inline int64_t term_value(const workspace *w, const node *term) {
  return w->terms[term->slot];
}

static inline char *place_address(const workspace *w, place at) {
  return w->cells[at.cell].data + w->terms[at.offset] * at.element_size;
}

place place_of(const graph *g, const node *array);

/* Whether the array is at a fixed offset in the frame. */
bool find_in_frame(const node *array, uint32_t *offset);

char *array_address(const workspace *w, const node *array);
int64_t terms_count(const workspace *w, node *const *terms, int count);
void array_view_of(const workspace *w, const node *array, array_view *view);

/* Gives the array new memory for `count` elements, unless it lives in the frame. */
char *array_allocate_elements(workspace *w, const node *array, int64_t count);

static inline char *array_allocate(workspace *w, const node *array) {
  if (array->is_in_frame) return w->cells[array->slot].data;
  return array_allocate_elements(w, array, terms_count(w, array->dims, array->rank));
}

/* Makes `to` the memory of `from`, a dense array outside the frame. */
void array_share(workspace *w, const node *to, const node *from);

/* If the step may overwrite its input, makes that its result and returns its address; or NULL. */
char *array_take_over(workspace *w, const step *s, const node *result);

static inline void cell_release(cell *held) {
  if (held->owner) block_release(held->owner);
  held->owner = NULL;
}

/* steps.c */

void run_sequence(workspace *w, const sequence *steps);

/* copy_steps.c: copies what fits, and fills the rest of the dense `to` with zeros. May change both
 * views. */
void copy_fitted(workspace *w, array_view *to, array_view *from);

/* Each of these sets a step's function and whatever that needs, given its node. */
void prepare_control(step *s);                    /* steps.c */
void prepare_term(graph *g, step *s);             /* size_steps.c */
void prepare_move(graph *g, step *s, node *from); /* copy_steps.c */
void prepare_copy(graph *g, step *s);             /* copy_steps.c */
void prepare_small(graph *g, step *s);            /* small_steps.c */
void prepare_kernel(graph *g, step *s);           /* call_steps.c */
void prepare_pack(step *s);                       /* call_steps.c */
void prepare_reference(const graph *g, step *s);  /* call_steps.c */
void prepare_chain(graph *g, step *s);            /* chain_builder.c */

/* small_steps.c: makes the step call a tile kernel on the first inputs of its node. */
void prepare_tile_call(graph *g, step *s, const tile_kernel *kernel);

/* chain_builder.c: whether the chain's step runs the group's producer too. */
bool runs_as_epilogue(const group *fused);

/* size_steps.c: how many terms a node sets. */
size_t terms_set_by(const node *n);

/* call_steps.c */

/* Runs a NODE_KERNEL whose results are yet to be allocated, unless `result` is given. */
void call_kernel(workspace *w, const node *n, kernel_call *call, char *result);

/* Turns a NODE_PACK of a constant into the constant that it makes. */
void pack_constant(graph *g, node *n, int threads);

/* literals.c */

/* Sets a node's outputs and their sizes to the arrays in `values`; borrowed, or else copied. */
void outputs_from_literals(workspace *w, const node *producer, hlo_literal *const *values,
                           size_t count, bool borrows);

typedef hlo_literal *literal_maker(workspace *w, const node *array);

/* A value of this shape, made from the arrays at `*next`, which it moves past them. */
hlo_literal *literal_of_arrays(workspace *w, const hlo_shape *shape, node *const **next,
                               literal_maker *make);

/* A copy; a literal that is valid only during the step; and one that takes over the memory. */
literal_maker literal_copied, literal_borrowed, literal_handed_over;

#endif
