/* Turns steps into SSA. Slots and terms become values, so copies and moves leave no code. Whatever
 * cannot be generated raises, and stays with the interpreter. */
#ifndef INTERP_FAST_CODEGEN_TRANSLATOR_H
#define INTERP_FAST_CODEGEN_TRANSLATOR_H

#include "hlo/base/map.h"
#include "interp/fast/codegen/arrays.h"
#include "interp/fast/codegen/passage.h"

/* What a slot or a term holds at this point of the code. A term is an s64 scalar. */
typedef struct holding {
  array *value; /* NULL if it is as the run has it on entry, or is released. */
  bool is_released;
  bool is_moved; /* It was set by a move, and so may be read on a loop's next pass. */
} holding;

typedef struct variable {
  bool is_term;
  uint32_t index;
  array *on_entry; /* Once it has been asked for. */
  holding now;
} variable;

typedef struct translator {
  ssa *f;
  const plan *plan;
  const slot_uses *uses;
  arena *memory;
  map by_key;
  VECTOR(variable *) variables;
  VECTOR(argument_source) arguments;
  VECTOR(const step *) checks;
  int64_t most_elements; /* In an array that a step makes or reads whole. */
  size_t copied_holdings;
  ssa_value frame;
  uint32_t terms;  /* Their area. */
  ssa_value guard; /* Or 0: a truth without which no check fails. */
} translator;

/* variables.c */

void translator_start(translator *t);
variable *variable_of(translator *t, bool is_term, uint32_t index);
bool variable_is_pooled(const translator *t, const variable *v);
array *variable_value(translator *t, variable *v, hlo_type type);

/* Stores a term or a frame slot where the interpreter has it. */
void variable_write_back(translator *t, const variable *v, array *value);

/* How many slots hold the array that is in this memory. */
int storage_holders(const translator *t, const storage *memory);

ssa_value term_value(translator *t, term_ref term);
void set_term(translator *t, term_ref term, ssa_value word);

/* These refuse sizes that are not constants, and more than `most_elements` or MOST_UNROLLED. */
int64_t fixed_size(const translator *t, term_ref term);
int64_t fixed_count(const translator *t, const term_ref *dims, int rank);
int64_t unrolled_count(const translator *t, const term_ref *dims, int rank);

/* The whole of the slot that `ref` is a view of. */
array *slot_value(translator *t, const array_ref *ref);
bool is_whole_slot(const translator *t, const array_ref *ref);

void set_array(translator *t, const array_ref *ref, array *value);

/* views.c */

/* The offset of element i of `shape`, along the strides of `ref`, from its first element. */
typedef struct element_offset {
  ssa_value index; /* Or 0. */
  int64_t constant;
} element_offset;
element_offset offset_in(translator *t, const array_ref *ref, const term_ref *shape, int64_t i);

/* A view's elements, in row-major order. */
array *read_array(translator *t, const array_ref *ref);
number read_scalar(translator *t, const array_ref *ref);

/* The sizes `shape` along the strides of `ref`, which must be constants. It has no data. */
void fixed_view(const translator *t, const array_ref *ref, const term_ref *shape, array_view *view);

/* Have a kernel copy from or to a view whose first element is at `index` in `whole`. */
array *read_view(translator *t, const array_view *view, array *whole, ssa_value index);
void write_view(translator *t, const array_view *view, array *whole, ssa_value index, array *from);

/* steps.c: any step but a loop or a branch. */
void translate_step(translator *t, const step *s);

/* movement.c */
void translate_copy(translator *t, const step *s);
void translate_concatenate(translator *t, const step *s);
void translate_pad(translator *t, const step *s);
void translate_update(translator *t, const step *s);

/* A copy in local memory that may be written again. */
array *own_copy(translator *t, array *a);

/* chains.c */
void translate_chain(translator *t, const step *s);

/* reductions.c */
array *reduce_array(translator *t, const small_reduction *r, array *in, number initial);
void translate_kernel(translator *t, const step *s);

/* products.c */
void translate_dot(translator *t, const step *s);

/* control.c */
void translate_steps(translator *t, sequence steps);

/* A loop's passes, from its test until that fails. */
void translate_passes(translator *t, const step *loop);

#endif
