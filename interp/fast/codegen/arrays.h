/* A small array while code is generated: single numbers, vectors or memory, whichever its maker
 * left. Its uses convert as they need. It never changes. */
#ifndef INTERP_FAST_CODEGEN_ARRAYS_H
#define INTERP_FAST_CODEGEN_ARRAYS_H

#include "interp/fast/codegen/arithmetic.h"

/* An array of more than MOST_UNROLLED elements is a splat or in memory, and no code is written out
 * for each of them. From FEWEST_IN_VECTORS on, arrays go by vectors; shorter ones do if they came
 * from vectors, of at least FEWEST_LANES. */
enum { MOST_UNROLLED = 256, FEWEST_IN_VECTORS = 16, FEWEST_LANES = 4 };

/* Memory that is written again once the array in it is dead. */
typedef struct storage {
  uint32_t slot; /* The pooled slot that the run finds it in, or NOWHERE if it is local. */
  bool is_written;
} storage;

typedef struct array {
  hlo_type type;
  int64_t count; /* -1 if only the run knows; it is then in memory. */
  /* Or NULL. If `lanes` is 0, one number stands for all. The last vector overlaps the one before
   * it, unless the count is a multiple of `lanes`. */
  const number *numbers;
  int lanes;
  bool is_in_memory;
  ssa_place place;
  storage *reused;  /* Or NULL, if that memory lasts as long as the array. */
  const char *data; /* Of a constant. */
} array;

_Noreturn void refuse(const char *what);

array *array_of_numbers(hlo_type type, int64_t count, const number *numbers, int lanes);
array *array_splat(number value, int64_t count);
array *array_at(hlo_type type, int64_t count, ssa_place place, storage *reused);

/* Arrays of one length, one after another. */
array *array_of_rows(ssa *f, array *const *rows, int64_t count);

/* The same elements in vectors, if they suit any. */
array *array_in_vectors(ssa *f, array *a);

static inline bool array_is_splat(const array *a) { return a->numbers && !a->lanes; }

/* Uninitialized local memory. */
ssa_place array_room(ssa *f, hlo_type type, int64_t count);

/* `index` is a word that counts elements, or 0 for none. */
ssa_place place_of_element(ssa *f, ssa_place start, hlo_type type, ssa_value index, int64_t offset);

number array_element(ssa *f, array *a, int64_t i);
number array_element_at(ssa *f, array *a, ssa_value index, int64_t offset);

/* The same bits, as another type of that size. */
array *array_as(ssa *f, array *a, hlo_type type);

/* `count` elements in a row. */
array *array_stretch(ssa *f, array *a, ssa_value index, int64_t count);

/* The same elements, apart from any memory that may change. */
array *array_loaded(ssa *f, array *a);

/* Where it is in memory, once it has been stored. */
ssa_place array_place(ssa *f, array *a);
void array_write(ssa *f, ssa_place to, array *a);

/* The innermost of the scopes that compute it. */
uint32_t array_scope(const ssa *f, const array *a);

/* Whether it is computed outside the innermost loop. */
bool array_is_invariant(const ssa *f, const array *a);

/* Applies a formula to each element. `kernel` does the same, and takes operand i as one element if
 * bit i of `scalars` is set. Without it the op must be one that is generated. */
typedef struct operation {
  const formula *how;
  hlo_type type;
  int arity;
  const tile_kernel *kernel;
  unsigned scalars;
} operation;

array *array_compute(ssa *f, const operation *op, array *const *in);
array *array_binary(ssa *f, opcode code, array *a, array *b);

/* Calls a kernel for `count` elements, on operands that it reads whole, and on the memory of `out`.
 */
void array_call(ssa *f, const tile_kernel *kernel, int64_t count, const array *out,
                array *const *in, int arity);

/* Has a kernel make an array of `count` elements from operands that it reads whole. */
array *array_by_kernel(ssa *f, const tile_kernel *kernel, hlo_type type, int64_t count,
                       array *const *in, int arity);

#endif
