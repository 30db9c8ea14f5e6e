/* JAX's LAPACK targets: what each takes and gives, and how it calls its routine on one matrix. */
#ifndef INTERP_CUSTOM_CALLS_LAPACK_H
#define INTERP_CUSTOM_CALLS_LAPACK_H

#include "interp/run_context.h"

enum { LAPACK_MOST_ARRAYS = 6, LAPACK_MOST_OPTIONS = 4 };

/* One problem of a batch. Matrices are column-major and not empty; operands may be overwritten. */
typedef struct lapack_call {
  run_context *run;
  const hlo_op *op;
  void *symbol;
  hlo_type type;
  int m, n, k, t, w; /* The sizes that signatures name. */
  int options[LAPACK_MOST_OPTIONS];
  void *in[LAPACK_MOST_ARRAYS], *out[LAPACK_MOST_ARRAYS];
} lapack_call;

/* A signature has a word per array: its type (T the target's, R its real and C its complex
 * counterpart, I s32), then a letter for each dimension after the batch ones.
 *   m, n, t, w  as the operands have them   k  the lesser of m and n   p  n - 1
 *   s        m on the left side, else n  u, v  m and n for full singular vectors, else k
 * A result written =N is operand N, overwritten. */
typedef struct lapack_routine {
  const char *real_name, *complex_name;
  const char *operands, *real_results, *complex_results; /* The last is NULL if it is the same. */
  struct {
    const char *name, *letters; /* No letters: any number, or a truth value. */
  } options[LAPACK_MOST_OPTIONS];
  /* It iterates, and on NaNs or infinities may never end, or end the process. Its last result is
   * its status. */
  bool needs_finite;
  void (*call)(lapack_call *);
} lapack_routine;

/* Ends with a row that has no names. */
extern const lapack_routine lapack_routines[];

#endif
