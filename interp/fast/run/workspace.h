/* The memory in which one run executes a plan. */
#ifndef INTERP_FAST_RUN_WORKSPACE_H
#define INTERP_FAST_RUN_WORKSPACE_H

#include "interp/fast/plan/plan.h"
#include "interp/fast/run/blocks.h"

/* Where a slot's array is now. Constants, arguments and what lives in the frame have no owner. */
typedef struct slot_memory {
  char *data;
  block *owner;
} slot_memory;

typedef struct step_time {
  uint64_t calls;
  double seconds;
} step_time;

typedef struct workspace {
  slot_memory *slots;
  const hlo_literal **arguments; /* By slot: the array whose memory it borrows, or NULL. */
  int64_t *terms;
  char *frame;
  const plan *plan;
  struct generator *generator; /* NULL if no code is generated. */
  block_pool *pool;
  block *temporaries; /* Of the current step. */
  kernel_context kernels;
  step_time *times;         /* By step, if the run is profiled. */
  const hlo_op *allocating; /* The op that is asking for memory, for errors. */
} workspace;

/* Rounds bytes up to whole cache lines. */
static inline size_t whole_lines(size_t size) { return (size + 63) & ~(size_t)63; }

workspace *workspace_new(const plan *p);
size_t workspace_size(const plan *p);
void workspace_free(workspace *w);

/* Lets go of every block, as after a run or a failure. */
void workspace_clear(workspace *w);

/* Memory that lasts until release_temporaries. */
void *workspace_temporary(void *owner, size_t size);
void release_temporaries(workspace *w);

static inline int64_t terms_count(const workspace *w, const term_ref *terms, int count) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) product *= w->terms[terms[i]];
  return product;
}

static inline char *array_address(const workspace *w, const array_ref *array) {
  /* The offset of a view that has no elements may be anything. */
  uintptr_t bytes = (uintptr_t)w->terms[array->offset] * array->element_size;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return (char *)((uintptr_t)w->slots[array->slot].data + bytes);
}

void array_view_of(const workspace *w, const array_ref *array, array_view *view);

/* Gives the array new memory for `count` elements, unless it lives in the frame. */
char *array_allocate_elements(workspace *w, const array_ref *array, int64_t count);

static inline char *array_allocate(workspace *w, const array_ref *array) {
  if (array->is_in_frame) return w->frame + array->frame;
  return array_allocate_elements(w, array, terms_count(w, array->dims, array->rank));
}

/* Makes `to` the memory of `from`, a dense array outside the frame. */
void array_share(workspace *w, const array_ref *to, const array_ref *from);

/* If the step may overwrite its input, makes that its result and returns its address; or NULL. */
char *array_take_over(workspace *w, const step *s);

static inline void slot_release(slot_memory *held) {
  if (held->owner) block_release(held->owner);
  held->owner = NULL;
}

#endif
