/* A fused group as a list of instructions, which run over one tile after another. A tile is a range
 * of the group's elements in row-major order; in a group with rows, it is of whole rows. */
#ifndef INTERP_FAST_RUN_CHAIN_H
#define INTERP_FAST_RUN_CHAIN_H

#include "interp/fast/run/program.h"

typedef enum instruction_kind {
  LOAD,        /* Reads the view `node`. */
  LOAD_SCALAR, /* The same for a view of one element, once for all tiles. */
  COUNT,       /* Writes out a view of an iota. */
  LOOK_UP,
  COMPUTE,
  EXPAND, /* Repeats each row's value along its row. */
  REDUCE_ROWS,
} instruction_kind;

/* Where the last dimensions are long, a tile lies within them, and what does not vary along them
 * is one element. Which form applies depends on the actual sizes. */
enum { NARROW, WIDE };

typedef struct instruction {
  instruction_kind kind;
  bool is_per_row;
  bool is_scalar[2]; /* By form. */
  bool is_stored;
  bool keeps_register; /* It may load the same for many tiles in a row. */
  int operands[3], operand_count, last_use, register_index;
  int64_t element_size;
  const node *node;
  const tile_kernel *kernels[2]; /* By form. A reduction's applies the initial value. */
  const tile_reducer *reducer;
} instruction;

typedef struct chain {
  const group *group;
  VECTOR(instruction) code;
  int column_rank; /* The first of the last dimensions. */
  int register_count, view_count;
  int64_t tile_capacity;
  int64_t widest, cost; /* In bytes, and per element as parallel_for counts it. */
  /* If the group folds: the instruction whose tiles it adds up, and how. */
  int folded;
  const tile_reducer *reducer;
  _Alignas(8) char identity[8];
} chain;

/* tile_sources.c: each writes the elements first..first+count of an array that is not in memory. */

/* `view` is simplified, and starts at the value `start`. */
void iota_tile(const array_view *view, int64_t start, int64_t first, int64_t count, char *out);

/* `indices` is their tile, if the lookup is element-wise; otherwise NULL. */
void look_up_tile(const workspace *w, const node *lookup, const void *indices, int64_t first,
                  int64_t count, char *out);

/* Fills each row with its value. */
void repeated_rows_tile(hlo_type type, const void *values, int64_t rows, int64_t columns,
                        void *out);

/* The second runs the group's producer, with the chain as its epilogue. */
step_function run_chain, run_chain_after_kernel;

#endif
