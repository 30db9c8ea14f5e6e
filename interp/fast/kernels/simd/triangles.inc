/* The triangle_kernels of one element type, T. */
#define MASK TYPED(mask)
typedef T_BITS MASK __attribute__((vector_size(VECTOR_BYTES)));

/* Callers give constant `rows` and `vectors`, so that the sums stay in registers. */
ALWAYS_INLINE int64_t TYPED(eliminate_tile)(const elimination *task, int64_t first, int rows,
                                            int vectors) {
  const matrix_view factors = task->factors;
  const int64_t stride = task->panel.stride, end = lesser(first, task->end_known);
  T *const panel = task->panel.data;
  V sums[TILE_ROWS][PANEL_VECTORS];
  UNROLLED for (int r = 0; r < rows; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (V){0};
  }
  for (int64_t k = task->first_known; k < end; k++) {
    V known[PANEL_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) known[v] = AT(panel + k * stride + v * LANES);
    UNROLLED for (int r = 0; r < rows; r++) {
      V factor = SPLAT(CELL(factors, first + r, k));
      UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = FUSED(factor, known[v], sums[r][v]);
    }
  }
  bool is_in_triangle = first < task->end_known;
  diagonal_use diagonal = task->diagonal;
  UNROLLED for (int r = 0; r < rows; r++) {
    T *row = panel + (first + r) * stride;
    V rest[PANEL_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
      rest[v] = AT(row + v * LANES) - sums[r][v];
      AT(row + v * LANES) = rest[v];
    }
    if (!is_in_triangle) continue;
    if (diagonal != DIAGONAL_OF_ONES) {
      T pivot = CELL(factors, first + r, first + r);
      if (diagonal == DIAGONAL_IS_ROOTED && pivot <= 0) return first + r + 1;
      if (diagonal == DIAGONAL_IS_ROOTED) pivot = ROOT(pivot);
      UNROLLED for (int v = 0; v < vectors; v++) AT(row + v * LANES) = rest[v] /= pivot;
      if (diagonal == DIAGONAL_IS_ROOTED) CELL(factors, first + r, first + r) = pivot;
    }
    UNROLLED for (int below = r + 1; below < rows; below++) {
      V factor = SPLAT(CELL(factors, first + below, first + r));
      UNROLLED for (int v = 0; v < vectors; v++) sums[below][v] =
          FUSED(factor, rest[v], sums[below][v]);
    }
  }
  return 0;
}

ALWAYS_INLINE int64_t TYPED(eliminate_rows)(const elimination *task, int vectors) {
  int64_t status = 0;
  for (int64_t row = task->first_row, rows; row < task->end_row && !status; row += rows) {
    int64_t end = row < task->end_known ? lesser(task->end_known, task->end_row) : task->end_row;
    rows = end - row < TILE_ROWS ? 1 : TILE_ROWS;
    status = rows == 1 ? TYPED(eliminate_tile)(task, row, 1, vectors)
                       : TYPED(eliminate_tile)(task, row, TILE_ROWS, vectors);
  }
  return status;
}

static int64_t TYPED(eliminate)(const elimination *given) {
  const elimination task = *given; /* No store to the panel can change a copy. */
  switch (divide_up(task.panel.columns, LANES)) {
  case 1: return TYPED(eliminate_rows)(&task, 1);
  case 2: return TYPED(eliminate_rows)(&task, 2);
#if PANEL_VECTORS > 3
  case 3: return TYPED(eliminate_rows)(&task, 3);
#endif
  default: return TYPED(eliminate_rows)(&task, PANEL_VECTORS);
  }
}

static void TYPED(swap_rows)(matrix_panel panel, int64_t first, int64_t end,
                             const int32_t *pivots) {
  for (int64_t row = first; row < end; row++) {
    T *upper = (T *)panel.data + row * panel.stride;
    T *lower = (T *)panel.data + (pivots[row] - 1) * panel.stride;
    for (int64_t c = 0; c < panel.columns; c += LANES) {
      V held = AT(upper + c);
      AT(upper + c) = AT(lower + c);
      AT(lower + c) = held;
    }
  }
}

/* The first row that has the largest magnitude in a column. */
ALWAYS_INLINE int64_t TYPED(pivot_row)(const T *column, int64_t stride, int64_t first,
                                       int64_t end) {
  int64_t best = first;
  T largest = MAGNITUDE(column[first * stride]);
  for (int64_t row = first + 1; row < end; row++) {
    T magnitude = MAGNITUDE(column[row * stride]);
    best = magnitude > largest ? row : best;
    largest = magnitude > largest ? magnitude : largest;
  }
  return best;
}

/* In one vector's columns: leaves multipliers in `lane`, and eliminates in the lanes after it. */
static void TYPED(eliminate_lanes)(T *columns, int64_t stride, int64_t lane, int64_t pivot_row,
                                   int64_t end) {
  MASK numbers;
  UNROLLED for (int i = 0; i < LANES; i++) numbers[i] = i;
  MASK before = numbers < (T_BITS)lane, own = numbers == (T_BITS)lane;
  V negated = -AT(columns + pivot_row * stride);
  T pivot = columns[pivot_row * stride + lane], divisor = pivot == 0 ? 1 : pivot;
  for (int64_t row = pivot_row + 1; row < end; row++) {
    V old = AT(columns + row * stride), factor = SPLAT(columns[row * stride + lane] / divisor);
    V rest = FUSED(factor, negated, old);
    AT(columns + row * stride) = BLEND(before, old, BLEND(own, factor, rest));
  }
}

static int64_t TYPED(pivot_panel)(matrix_panel panel, int64_t first, int64_t end, int32_t *pivots) {
  int64_t status = 0, stride = panel.stride, steps = lesser(panel.columns, end - first);
  for (int64_t done = 0; done < steps; done += LANES) {
    T *columns = (T *)panel.data + done;
    int64_t top = first + done, lanes = lesser(LANES, steps - done);
    for (int64_t lane = 0, row = top; lane < lanes; lane++, row++) {
      pivots[row] = 1 + (int32_t)TYPED(pivot_row)(columns + lane, stride, row, end);
      TYPED(swap_rows)(panel, row, row + 1, pivots);
      if (!status && columns[row * stride + lane] == 0) status = row + 1;
      TYPED(eliminate_lanes)(columns, stride, lane, row, end);
    }
    if (done + LANES >= panel.columns) break;
    T *corner = columns + top * stride;
    elimination rest = {{corner + LANES, stride, panel.columns - done - LANES},
                        {corner, stride, 1},
                        .end_row = end - top,
                        .end_known = lanes};
    TYPED(eliminate)(&rest);
  }
  return status;
}

static void TYPED(copy_upper)(matrix_view to, matrix_view from, int64_t size) {
  for (int64_t row = 0; row < size; row++)
    for (int64_t column = row; column < size; column++)
      CELL(to, row, column) = CELL(from, row, column);
}

ALWAYS_INLINE void TYPED(substitute)(matrix_view to, matrix_view from, matrix_view factors,
                                     int64_t size, int64_t columns, bool divides) {
  for (int64_t row = 0; row < size; row++)
    for (int64_t column = 0; column < columns; column++) {
      T rest = CELL(from, row, column);
      for (int64_t k = 0; k < row; k++) rest -= CELL(factors, row, k) * CELL(to, k, column);
      CELL(to, row, column) = divides ? rest / CELL(factors, row, row) : rest;
    }
}

/* A constant `size` keeps a column in registers. */
ALWAYS_INLINE void TYPED(substitute_few)(matrix_view to, matrix_view from, matrix_view factors,
                                         int size, int64_t columns, bool divides) {
  for (int64_t column = 0; column < columns; column++) {
    T x[TINY_MATRIX];
    UNROLLED for (int row = 0; row < size; row++) {
      T rest = CELL(from, row, column);
      UNROLLED for (int k = 0; k < row; k++) rest -= CELL(factors, row, k) * x[k];
      CELL(to, row, column) = x[row] = divides ? rest / CELL(factors, row, row) : rest;
    }
  }
}

static void TYPED(solve_tiny)(const matrix_view *to, const matrix_view *from,
                              const matrix_view *factors, int64_t size, int64_t columns,
                              bool divides) {
  switch (size) {
  case 2: TYPED(substitute_few)(*to, *from, *factors, 2, columns, divides); break;
  case 3: TYPED(substitute_few)(*to, *from, *factors, 3, columns, divides); break;
  case 4: TYPED(substitute_few)(*to, *from, *factors, 4, columns, divides); break;
  case 8: TYPED(substitute_few)(*to, *from, *factors, 8, columns, divides); break;
  default: TYPED(substitute)(*to, *from, *factors, size, columns, divides);
  }
}

static void TYPED(subtract)(T *restrict x, const T *restrict sums, int64_t count) {
  EACH_LANE for (int64_t i = 0; i < count; i++) x[i] -= sums[i];
}

/* Rows take what is known before their block is solved; columns give it to the rest after. */
static void TYPED(solve_vector)(void *values, void *sums, const matrix_view *given, int64_t size,
                                bool lower, bool divides) {
  const product_kernels *products = &PER_ISA(TYPED(products));
  const matrix_view factors = *given;
  bool by_rows = factors.column_stride == 1;
  T *x = values;
  for (int64_t done = 0; done < size; done += VECTOR_BLOCK) {
    int64_t count = lesser(VECTOR_BLOCK, size - done), left_over = size - done - count;
    int64_t first = lower ? done : left_over, after = first + count;
    int64_t known = lower ? 0 : after, unknown = lower ? after : 0;
    if (by_rows && done) {
      memset(sums, 0, (size_t)count * sizeof(T));
      products->by_rows(sums, x + known, &CELL(factors, first, known), count, done,
                        factors.row_stride);
      TYPED(subtract)(x + first, sums, count);
    }
    int64_t start = lower ? first : after - 1, step = lower ? 1 : -1;
    matrix_view part = {x + start, step, 0};
    matrix_view block = {&CELL(factors, start, start), step * factors.row_stride,
                         step * factors.column_stride};
    TYPED(solve_tiny)(&part, &part, &block, count, 1, divides);
    if (by_rows || !left_over) continue;
    memset(sums, 0, (size_t)left_over * sizeof(T));
    products->by_columns(sums, x + first, &CELL(factors, unknown, first), left_over, count,
                         factors.column_stride);
    TYPED(subtract)(x + unknown, sums, left_over);
  }
}

ALWAYS_INLINE int64_t TYPED(cholesky_of)(matrix_view to, matrix_view from, int64_t size,
                                         bool clears) {
  T u[TINY_MATRIX][TINY_MATRIX];
  int64_t status = 0;
  for (int64_t row = 0; row < size; row++) {
    for (int64_t column = 0; column < row; column++)
      CELL(to, row, column) = clears ? 0 : CELL(from, row, column);
    T pivot = 1;
    for (int64_t column = row; column < size; column++) {
      T rest = CELL(from, row, column);
      if (!status) {
        for (int64_t k = 0; k < row; k++) rest -= u[k][row] * u[k][column];
        if (column > row)
          rest /= pivot;
        else if (rest <= 0)
          status = row + 1;
        else
          rest = pivot = ROOT(rest);
      }
      CELL(to, row, column) = u[row][column] = rest;
    }
  }
  return status;
}

static int64_t TYPED(cholesky_tiny)(const matrix_view *to, const matrix_view *from, int64_t size,
                                    bool clears) {
  switch (size) {
  case 2: return TYPED(cholesky_of)(*to, *from, 2, clears);
  case 3: return TYPED(cholesky_of)(*to, *from, 3, clears);
  case 4: return TYPED(cholesky_of)(*to, *from, 4, clears);
  default: return TYPED(cholesky_of)(*to, *from, size, clears);
  }
}

ALWAYS_INLINE int64_t TYPED(lu_of)(T *restrict a, matrix_view from, int64_t rows, int64_t columns,
                                   int32_t *restrict pivots) {
  for (int64_t row = 0; row < rows; row++)
    for (int64_t column = 0; column < columns; column++)
      a[row * columns + column] = CELL(from, row, column);
  int64_t status = 0;
  for (int64_t step = 0; step < lesser(rows, columns); step++) {
    int64_t best = TYPED(pivot_row)(a + step, columns, step, rows);
    pivots[step] = 1 + (int32_t)best;
    T *upper = a + step * columns, *lower = a + best * columns;
    for (int64_t column = 0; column < columns; column++) {
      T held = upper[column];
      upper[column] = lower[column];
      lower[column] = held;
    }
    T divisor = upper[step] == 0 ? 1 : upper[step];
    if (!status && upper[step] == 0) status = step + 1;
    for (int64_t row = step + 1; row < rows; row++) {
      T factor = a[row * columns + step] /= divisor;
      for (int64_t column = step + 1; column < columns; column++)
        a[row * columns + column] -= factor * upper[column];
    }
  }
  return status;
}

static int64_t TYPED(lu_tiny)(void *to, const matrix_view *from, int64_t rows, int64_t columns,
                              int32_t *pivots) {
  switch (rows == columns ? rows : 0) {
  case 2: return TYPED(lu_of)(to, *from, 2, 2, pivots);
  case 3: return TYPED(lu_of)(to, *from, 3, 3, pivots);
  case 4: return TYPED(lu_of)(to, *from, 4, 4, pivots);
  default: return TYPED(lu_of)(to, *from, rows, columns, pivots);
  }
}

#include "interp/fast/kernels/simd/triangle_lanes.inc"

const triangle_kernels PER_ISA(TYPED(triangles)) = {
    .size = sizeof(T),
    .lanes = LANES,
    .panel_width = PANEL_VECTORS * LANES,
    .eliminate = TYPED(eliminate),
    .pivot_panel = TYPED(pivot_panel),
    .swap_rows = TYPED(swap_rows),
    .copy_upper = TYPED(copy_upper),
    .solve_vector = TYPED(solve_vector),
    .solve_tiny = TYPED(solve_tiny),
    .cholesky_tiny = TYPED(cholesky_tiny),
    .lu_tiny = TYPED(lu_tiny),
    .cholesky_lanes = TYPED(cholesky_lanes),
    .lu_lanes = TYPED(lu_lanes),
};

#undef T
#undef T_BITS
#undef ROOT
#undef MAGNITUDE
