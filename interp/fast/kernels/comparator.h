/* Recognizes comparators that order elements by keys: `f(a) < f(b)` for any element-wise f, and
 * lexicographic chains of those. */
#ifndef INTERP_FAST_KERNELS_COMPARATOR_H
#define INTERP_FAST_KERNELS_COMPARATOR_H

#include "interp/fast/kernels/ordering.h"

typedef struct comparator comparator;

/* NULL for any other comparator. */
const comparator *comparator_recognize(arena *memory, const kernel_isa *isa,
                                       const hlo_computation *computation);

int comparator_word_count(const comparator *keys);
bool comparator_reads(const comparator *keys, size_t operand);

/* Fills the space's items and words for one line of the sort's operands. False as for key_words,
 * and if the task must stop. */
bool comparator_words(const comparator *keys, const array_view *operands, int axis, int64_t line,
                      sort_space space);

#endif
