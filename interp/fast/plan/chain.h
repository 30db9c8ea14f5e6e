/* Fused ops as a list of instructions, which run over one tile after another. A tile is a range of
 * the chain's elements in row-major order; in a chain with rows, it is of whole rows. */
#ifndef INTERP_FAST_PLAN_CHAIN_H
#define INTERP_FAST_PLAN_CHAIN_H

#include "interp/fast/kernels/argmax.h"
#include "interp/fast/plan/plan.h"

typedef enum instruction_kind {
  LOAD,        /* Reads `source`, which has the chain's sizes or those of its rows. */
  LOAD_SCALAR, /* The same for a view of one element, once for all tiles. */
  COUNT,       /* Writes out `source`, a view of an iota. */
  /* Takes places along `axis` of the dense table `source`, at the clamped `indices`. Those are its
   * operand's tile if it has one, and are otherwise dense. */
  LOOK_UP,
  JOIN,         /* Reads the concatenation or the pad `joined` from its inputs. */
  COMPUTE,      /* `formula` */
  EXPAND,       /* Repeats each row's value along its row. */
  REDUCE_ROWS,  /* By `formula.code`, from the initial value `source`. */
  BEST_OF_ROWS, /* An argmax by `finder`, from the initial value `source`. */
  PLACE,        /* Writes its operand to the chain's part of the array that `joins` began. */
} instruction_kind;

/* Where the last dimensions are long, a tile lies within them, and what does not vary along them
 * is one element. Which form applies depends on the actual sizes. */
enum { NARROW, WIDE };

typedef struct instruction {
  instruction_kind kind;
  hlo_type type;
  hlo_type operand_type; /* What it takes its last operand's bits for. */
  bool is_per_row;
  bool is_scalar[2];              /* By form. */
  bool keeps_register;            /* It may load the same for many tiles in a row. */
  int operands[3], operand_count; /* Earlier instructions. */
  int register_index, axis;
  int64_t element_size;
  const array_ref *stored; /* Or NULL: where its tiles go, in place of a register. */
  const array_ref *source, *indices;
  const step *joined; /* It is in no sequence. */
  formula formula;
  const tile_kernel *kernels[2]; /* By form. A reduction's applies the initial value. */
  const tile_reducer *reducer;
  const best_of_rows *finder;
} instruction;

/* A reduction of the dimensions from `axis` on that its result lacks, which adds up the tiles of
 * the instruction `source` as they come. */
typedef struct fold {
  opcode code;
  int source, axis;
  array_ref result, initial;
  const tile_reducer *reducer;
  _Alignas(16) char identity[16];
} fold;

typedef struct chain {
  const instruction *code;
  size_t length;
  const term_ref *dims;
  int rank;
  int row_rank;    /* The first so many dimensions count rows; negative if nothing is per row. */
  int column_rank; /* The first of the last dimensions. */
  int register_count, view_count;
  int64_t tile_capacity;
  int64_t widest, cost; /* In bytes, and per element as parallel_for counts it. */
  const fold *fold;     /* Or NULL. */
  const step *producer; /* Or NULL: a STEP_KERNEL that runs with the chain as its epilogue. */
  const step *joins;    /* Or NULL: a STEP_BEGIN_CONCATENATE or a STEP_BEGIN_PAD. */
  size_t part;          /* Which of its inputs the chain computes. */
  const hlo_op *const *origins;
  size_t origin_count;
} chain;

static inline bool instruction_needs_register(const instruction *at) {
  return at->kind == LOAD ? !at->source->is_dense
                          : at->kind != LOAD_SCALAR && at->kind != PLACE && !at->stored;
}

#endif
