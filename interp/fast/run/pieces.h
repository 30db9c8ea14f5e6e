/* Tiles of a concatenation or a pad, read from its inputs. */
#ifndef INTERP_FAST_RUN_PIECES_H
#define INTERP_FAST_RUN_PIECES_H

#include "interp/fast/run/workspace.h"

typedef struct piece_list piece_list;

/* In a temporary. A pad must have no negative or interior padding. */
const piece_list *pieces_of(workspace *w, const step *s);

/* Returns where the elements are: at `out`, or if `may_point`, perhaps within an input. */
const void *pieces_tile(const piece_list *list, int64_t first, int64_t count, char *out,
                        bool may_point);

#endif
