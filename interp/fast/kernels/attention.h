/* Attention: scores are queries times keys, a short program turns each row of them into
 * probabilities, and those mix the values. Only a block of rows is held at a time. */
#ifndef INTERP_FAST_KERNELS_ATTENTION_H
#define INTERP_FAST_KERNELS_ATTENTION_H

#include "interp/fast/kernels/weights.h"

enum { MOST_SCORE_OPS = 48, MOST_FEATURES = 256 };

/* The kernel's operands. Each begins with the dimensions that count rows of scores, and its result
 * is those and the values' features. */
enum {
  ATTENTION_QUERIES, /* Then contiguous features. */
  ATTENTION_KEYS,    /* Then keys and features. */
  ATTENTION_VALUES,  /* Likewise. */
  ATTENTION_INPUTS,  /* Then keys. From here on they are what the program reads. */
};

typedef enum score_op_kind {
  SCORE_PRODUCT, /* The row of scores, in f32. */
  SCORE_INPUT,   /* The kernel's operand `input`. */
  SCORE_COMPUTE, /* `kernel` */
  SCORE_MAXIMUM, /* These two by `reducer`. */
  SCORE_SUM,
  SCORE_SOFTMAX,
} score_op_kind;

typedef struct score_op {
  score_op_kind kind;
  hlo_type type;
  bool is_per_row; /* It has one element. */
  int operands[3], operand_count, input;
  const tile_kernel *kernel;
  const tile_reducer *reducer;
} score_op;

/* Its last op gives a row of f32. */
typedef struct score_program {
  score_op ops[MOST_SCORE_OPS];
  int count;
  /* Or negative: a pred that the ops `mask_ops` compute without the scores. Among the keys at which
   * it is not `shown`, a row's last op is the same, and so is the operand of each reduction. */
  int mask;
  uint64_t mask_ops;
  bool shown;
  /* The mask is added, so those only follow the score, one way, up to a softmax. */
  bool needs_bounds;
} score_program;

const array_kernel *prepare_attention_kernel(arena *memory, const kernel_isa *isa,
                                             const score_program *program, hlo_type result);

/* attention_scores.c */

/* An operand's rows, as heads and queries. `heads.data` is its memory. */
typedef struct row_layout {
  array_view heads, queries;
  int64_t key_stride;
} row_layout;

/* A program at actual sizes. */
typedef struct score_rows {
  const kernel_isa *isa;
  const score_program *program;
  const row_layout *inputs; /* By operand. */
  int64_t keys;
} score_rows;

enum { SAMPLED_KEYS = 2 };

typedef struct key_range {
  int64_t first, end;
  /* Unless it has all keys: the first of SAMPLED_KEYS of its own that the mask hides from every
   * row. */
  int64_t hidden;
} key_range;

/* Queries of one head, at most QUERY_BLOCK. */
enum { QUERY_BLOCK = 8 * PRODUCT_ROWS };
typedef struct query_block {
  int64_t head, first, count;
} query_block;

/* The bytes of `registers` below. */
size_t score_registers_size(const score_rows *rows);

/* Whole panels of keys, outside which the mask hides all from the block. */
key_range shown_keys(const score_rows *rows, query_block block, char *registers);

/* Turns the block's scores over the range into probabilities. Returns false if the keys outside the
 * range turn out to count, as in a row that is wholly masked. With `needs_bounds`, the
 * sampled keys' scores must have been set to the least and the greatest that any could have. */
bool weigh_scores(const score_rows *rows, query_block block, key_range range, float_rows scores,
                  char *registers);

#endif
