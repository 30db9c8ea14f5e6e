/* One run of a chain, at actual sizes and addresses. */
#ifndef INTERP_FAST_RUN_CHAIN_RUN_H
#define INTERP_FAST_RUN_CHAIN_RUN_H

#include "interp/fast/codegen/generator.h"
#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/pieces.h"
#include "interp/fast/run/steps.h"

typedef enum action {
  DO_NOTHING,
  POINT_DENSE,   /* The tile is already in memory. */
  POINT_STRIDED, /* The same, at a place that takes divisions to find. */
  POINT_AT_ROW,
  GATHER,
  GATHER_PERIODIC, /* The register may hold the tile from last time. */
  JOIN_PIECES,
  WRITE_IOTA,
  COPY_ROWS,
  CALL_KERNEL,
  CALL_SEGMENT, /* Generated code, for this instruction and the next few. */
  REPEAT_ROWS,
  CALL_REDUCER,
  FIND_BEST,
  WRITE_WINDOW
} action;

/* An instruction at actual sizes. */
typedef struct binding {
  action action;
  bool has_gaps;      /* Its tile is not one array: its lines lie apart, or are single elements. */
  bool goes_by_lines; /* It reads such a tile. */
  char *data;         /* What it loads, or where it is stored. */
  array_view *view;   /* Simplified. */
  int64_t start;      /* An iota's first value. */
  int64_t period, span; /* Within each span, the view repeats with this period. */
  const void *initial;
  const piece_list *pieces;
} binding;

typedef struct chain_run {
  const workspace *w;
  const chain *chain;
  const segmented_chain *segmented; /* Or NULL. If set, `chain` is its own. */
  binding *bindings;
  int64_t *pitches; /* By instruction: the bytes from one line of its tile to the next. */
  int form;
  int64_t total, columns;
  /* Views are read in place, along lines of this many elements, which lie evenly within a band. A
   * tile is whole lines or a part of one, and crosses no multiple of `band` or of `tile`. */
  int64_t line, band, tile;
  char *workers;
  size_t worker_size, tables_size, register_size;
  /* A fold sees the elements as [outer, length, inner], and reduces the middle. */
  int64_t outer, length, inner, parts, chunks, part_stride;
  int64_t stretch;    /* Rows between uses of the cascade. */
  size_t levels_size; /* Its memory, which follows a worker's registers. */
  char *totals;
} chain_run;

/* What the register of a periodic view holds. */
typedef struct held_tile {
  int64_t span_start, count;
} held_tile;

/* One thread's memory. */
typedef struct worker {
  const void **tiles; /* By instruction. */
  held_tile *held;    /* By instruction. */
  char *registers, *segment_memory;
  char *totals;
  task_watch watch; /* A part of a fold, or one row, can be of any length. */
} worker;

/* Both `firsts` and `counts` give elements, then rows. */
typedef struct tile_range {
  int64_t firsts[2], counts[2], lines;
} tile_range;

/* chain_binding.c: chooses the tiles, allocates the results, and sets all up to `tile`. */
void chain_bind(workspace *w, const step *s, chain_run *r);

/* chain_tile.c: runs every instruction on one tile. Returns false if the run is ending. */
bool chain_run_tile(const chain_run *r, worker *self, const tile_range *range);

#endif
