/* The copy that a resident array keeps for kernels, such as a packed matrix. Parts of an array,
 * such as the layers of a stack, may each have their own, until those cover as much as the array.
 */
#ifndef HLO_DERIVED_H
#define HLO_DERIVED_H

#include "hlo/literal.h"

typedef struct derivation {
  /* Compared as bytes, so zero any padding. It must say all that the copy depends on, but for the
   * array and the place in it of the first element: the layout, sizes, strides, types and ISA. It
   * must hold no pointer into an executable, since they share copies. */
  const void *form;
  size_t form_size;
  size_t size; /* Of the copy, in bytes. */
  /* Fills the copy, which is aligned to 64 bytes from 1 KiB up. It may raise. */
  void (*make)(void *job, void *copy);
  void *job;
} derivation;

/* The copy of the `covered` bytes that are read from `first` on, valid as long as the array. It is
 * made now if another run has asked for one before, so an array that is used once costs nothing.
 * NULL if not, or if the array has its copy in another form, or memory is short. `*run` identifies
 * the run, and starts at 0. Several threads may ask at once. */
const void *derived_copy_of(const hlo_literal *array, const void *first, size_t covered,
                            const derivation *wanted, uint32_t *run);

/* For the holder of the only reference. */
void derived_drop(hlo_literal *array);

/* The bytes that all copies take. */
size_t derived_bytes(void);

#endif
