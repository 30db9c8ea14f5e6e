/* JAX's LAPACK targets: what each takes and gives, and how it calls its routine on one matrix. */
#ifndef INTERP_CUSTOM_CALLS_LAPACK_H
#define INTERP_CUSTOM_CALLS_LAPACK_H

#include "interp/run_context.h"

enum { LAPACK_MOST_ARRAYS = 6, LAPACK_MOST_OPTIONS = 4 };

/* Elements. Up to the first, any thread has stack enough; below the second, the library's own
 * threads cost more than they gain. */
enum { LAPACK_SMALL_MATRIX = 64 * 64, LAPACK_WORTH_THREADS = 256 * 256 };

/* One problem of a batch. Matrices are column-major and not empty; operands may be overwritten. */
typedef struct lapack_call {
  run_context *run;
  const hlo_op *op;
  void *symbol;
  hlo_type type;
  int m, n, k, t, w; /* The sizes that signatures name. */
  int workspace;     /* What the routine asked for at these sizes, or 0 before it has been asked. */
  /* If `lent` is set, the routine takes memory from there and not from scratch(). `taken` counts
   * it. */
  char *lent;
  size_t taken;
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

/* Whether the elements begin..end are, in both parts if they are complex. */
bool lapack_are_finite(hlo_type type, const void *array, int64_t begin, int64_t end);

/* lapack.c */

typedef struct lapack_words {
  const char *at[LAPACK_MOST_ARRAYS];
  size_t count;
} lapack_words;

/* An op read against its routine's signature. Its sizes are left for whoever runs it to set. */
typedef struct lapack_problem {
  const lapack_routine *routine;
  lapack_call call;
  lapack_words operands, results;
  hlo_shape batch;
  int64_t m, n, t, w;
} lapack_problem;

/* Raises if the op does not fit its routine, or the library lacks that. */
lapack_problem lapack_read(const hlo_op *op);

/* Which of m, n, t, w, k and p a word has as its dimension, counted from after the batch ones. */
char lapack_size_name(const lapack_problem *p, const char *word, int dimension);

/* Sets m, n, t and w from the sizes of operands that agree. */
void lapack_take_sizes(lapack_problem *p, const int64_t *const *operand_dims);

/* Readies `call` for matrices that are not empty, given the elements in the largest array of one
 * problem, and holds the library to its threads. Raises if the elements are too many. */
void lapack_begin(lapack_problem *p, run_context *run, int threads, int64_t largest);

/* Solves the problem that `call` points to, or returns false if its values ruled that out. Results
 * that are no operand must start as zeros. After one small problem has been solved, others of its
 * batch do not raise if they are lent what that one took; except for trsm. */
bool lapack_solve(lapack_problem *p);

/* factorizations.c: the call that does what one of XLA's own factorizations does. */
hlo_op lapack_stand_in(const hlo_op *op);

/* lapack_library.c */

/* Opens the library on first need. Raises, naming the op, if it or the symbol is missing. */
void *lapack_symbol(const hlo_op *op, const char *name);

/* Holds the library to so many threads, until scratch() is rewound. */
void lapack_hold_threads(int threads);

#endif
