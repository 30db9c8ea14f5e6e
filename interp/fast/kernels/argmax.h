/* An argmax or argmin along the rows of a tile, for chains. */
#ifndef INTERP_FAST_KERNELS_ARGMAX_H
#define INTERP_FAST_KERNELS_ARGMAX_H

#include "interp/fast/kernels/kernels.h"

typedef struct best_of_rows best_of_rows;

/* The value (`result` 0) or the index (1) that the kernel of an argmax gives, where its indices
 * count along each row, from the element `initial_index`. NULL if the values would need converting.
 */
const best_of_rows *prepare_best_of_rows(arena *memory, const array_kernel *argmax, int result,
                                         const void *initial_index);

/* Workers may call it. */
void find_best_of_rows(const best_of_rows *self, void *out, const void *in, const void *initial,
                       int64_t rows, int64_t columns);

#endif
