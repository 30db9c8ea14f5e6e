/* Each of these writes the elements first..first+count of an array that is not in memory. */
#ifndef INTERP_FAST_RUN_TILE_SOURCES_H
#define INTERP_FAST_RUN_TILE_SOURCES_H

#include "interp/fast/plan/chain.h"
#include "interp/fast/run/workspace.h"

/* `view` is simplified, and starts at the value `start`. */
void iota_tile(const array_view *view, int64_t start, int64_t first, int64_t count, char *out);

/* `indices` is their tile, if the lookup is element-wise; otherwise NULL. */
void look_up_tile(const workspace *w, const instruction *lookup, const void *indices, int64_t first,
                  int64_t count, char *out);

/* Fills each row with its value. */
void repeated_rows_tile(hlo_type type, const void *values, int64_t rows, int64_t columns,
                        void *out);

#endif
