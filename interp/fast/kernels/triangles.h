/* Elimination, to which Cholesky and LU factors and triangular solves all come down. */
#ifndef INTERP_FAST_KERNELS_TRIANGLES_H
#define INTERP_FAST_KERNELS_TRIANGLES_H

#include "interp/fast/kernels/isa.h"

/* Some of a matrix's columns, copied so that each row is a few whole vectors. */
typedef struct matrix_panel {
  void *data;
  int64_t stride, columns;
} matrix_panel;

typedef enum diagonal_use {
  DIAGONAL_OF_ONES,
  DIAGONAL_DIVIDES,
  DIAGONAL_IS_ROOTED /* The factors are the panel's own, transposed, and are found on the way. */
} diagonal_use;

/* From each row r of the panel, takes factors[r][k] times row k, for each k in first_known..
 * end_known that is less than r. A row in that range is then divided by factors[r][r]. */
typedef struct elimination {
  matrix_panel panel;
  matrix_view factors;
  int64_t first_row, end_row, first_known, end_known;
  diagonal_use diagonal;
} elimination;

/* Matrices up to this size need no panel. */
enum { TINY_MATRIX = 8 };

/* Up to this size, a batch of square matrices is factored with one in each lane. */
enum { LANE_MATRIX = 16, MOST_LANES = 16 };

/* Up to a vector's worth of a batch: where each matrix is read, and where it is written. */
typedef struct lane_matrices {
  int64_t count, size;
  const void *from[MOST_LANES];
  void *to[MOST_LANES];
  int64_t from_strides[2], to_strides[2];
} lane_matrices;

/* Functions that give a status give 0, or the row that failed, counted from 1. */
struct triangle_kernels {
  size_t size;
  int64_t lanes, panel_width;
  int64_t (*eliminate)(const elimination *task);
  /* LU with row swaps, of the rows first..end of a panel whose diagonal starts at row `first`. */
  int64_t (*pivot_panel)(matrix_panel panel, int64_t first, int64_t end, int32_t *pivots);
  void (*swap_rows)(matrix_panel panel, int64_t first, int64_t end, const int32_t *pivots);
  void (*copy_upper)(matrix_view to, matrix_view from, int64_t size);
  /* Solves for x in place. The factors' rows or columns are contiguous, and `spare` is as long. */
  void (*solve_vector)(void *x, void *spare, const matrix_view *factors, int64_t size, bool lower,
                       bool divides);

  /* These read `from` and write `to`, one element at a time. The factors are a lower triangle, and
   * Cholesky's an upper one, below which go zeros or else what `from` has. */
  void (*solve_tiny)(const matrix_view *to, const matrix_view *from, const matrix_view *factors,
                     int64_t size, int64_t columns, bool divides);
  int64_t (*cholesky_tiny)(const matrix_view *to, const matrix_view *from, int64_t size,
                           bool clears);
  int64_t (*lu_tiny)(void *to, const matrix_view *from, int64_t rows, int64_t columns,
                     int32_t *pivots);

  /* The same arithmetic. They give the set of lanes that failed, which must be done again. */
  uint32_t (*cholesky_lanes)(const lane_matrices *matrices, bool clears);
  uint32_t (*lu_lanes)(const lane_matrices *matrices, int32_t *pivots);
};

/* NULL but for f32 and f64. */
static inline const triangle_kernels *triangle_kernels_for(const kernel_isa *isa, hlo_type type) {
  return type == HLO_F32 || type == HLO_F64 ? isa->triangles[type == HLO_F64] : NULL;
}

/* The matrices in the last two dimensions of an array. */
typedef struct matrix_batch {
  array_view batch;
  matrix_view first;
  size_t size;
} matrix_batch;

static inline matrix_view matrix_transposed(matrix_view matrix) {
  return (matrix_view){matrix.data, matrix.column_stride, matrix.row_stride};
}

static inline matrix_view matrix_from(matrix_view matrix, int64_t row, int64_t column,
                                      size_t size) {
  matrix.data =
      element_at(matrix.data, row * matrix.row_stride + column * matrix.column_stride, size);
  return matrix;
}

static inline void matrix_batch_of(matrix_batch *matrices, const array_view *array, bool transposed,
                                   size_t size) {
  int rank = array->rank - 2;
  view_begin(&matrices->batch, NULL, array->type);
  for (int d = 0; d < rank; d++) view_append_from(&matrices->batch, array, d);
  if (rank > 1) view_simplify(&matrices->batch);
  matrices->first = (matrix_view){array->data, array->strides[rank + transposed],
                                  array->strides[rank + !transposed]};
  matrices->size = size;
}

static inline matrix_view matrix_in_batch(const matrix_batch *matrices, int64_t index) {
  matrix_view matrix = matrices->first;
  matrix.data = element_at(matrix.data, view_offset(&matrices->batch, index), matrices->size);
  return matrix;
}

static inline matrix_view panel_view(matrix_panel panel) {
  return (matrix_view){panel.data, panel.stride, 1};
}

/* Copies rows in, with zeros in the rest of their last vector. */
static inline void panel_fill(const triangle_kernels *kernels, matrix_panel panel, matrix_view from,
                              int64_t rows) {
  if (panel.columns & (kernels->lanes - 1))
    memset(panel.data, 0, (size_t)(rows * panel.stride) * kernels->size);
  copy_matrix(kernels->size, panel_view(panel), from, rows, panel.columns);
}

/* About how many additions a number of multiply-adds in panels costs. */
static inline int64_t elimination_cost(const triangle_kernels *kernels, int64_t multiply_adds) {
  return multiply_adds / 16 * (int64_t)kernels->size;
}

#endif
